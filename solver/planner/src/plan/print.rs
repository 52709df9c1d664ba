//! Prints the normal form in a notation close to Alloy's, for `-v`.
//!
//! The invariant is that one printer gives a variable the same name throughout. The user's variables keep
//! their names, and the planner's own are numbered in the order in which they appear.
//!
//! Before: `Not(Stored(kids)(Var(n), Var(16777217)))`. After: `not n->_1 in kids`.

use embee_spec::{ArithmeticOp, TypedSpec, with_stack};
use embee_state::Part;

use crate::form::{Aggregate, DeferredConstant, FormVar, Node, Op, Origin, PathLength};
use crate::stored::StoredPart;

/// A nested aggregate past this size is shown by its kind alone.
const MAX_SHOWN: u32 = 60;

pub struct Printer<'a> {
    pub spec: &'a TypedSpec,
    /// Variables get their numbers as they first appear.
    unnamed: Vec<FormVar>,
}

impl<'a> Printer<'a> {
    pub fn new(spec: &'a TypedSpec) -> Self {
        Self { spec, unnamed: Vec::new() }
    }

    pub fn var(&mut self, var: FormVar) -> String {
        if let Origin::Declared(declared) = var.origin
            && !self.spec[declared].synthetic
        {
            return self.spec[declared].name.clone();
        }
        if !self.unnamed.contains(&var) {
            self.unnamed.push(var);
        }
        format!("_{}", self.unnamed.iter().take_while(|&&other| other != var).count() + 1)
    }

    pub fn vars(&mut self, vars: &[FormVar]) -> String {
        vars.iter().map(|&var| self.var(var)).collect::<Vec<_>>().join(", ")
    }

    fn source(&self, source: StoredPart) -> &str {
        match source {
            StoredPart::Part(Part::Sig(sig)) => &self.spec[sig].name,
            StoredPart::Part(Part::Field(field)) => &self.spec[field].name,
            StoredPart::Strings => "String",
        }
    }

    pub fn list(&mut self, nodes: &[Node], separator: &str) -> String {
        nodes.iter().map(|node| self.operand(node)).collect::<Vec<_>>().join(separator)
    }

    fn operand(&mut self, node: &Node) -> String {
        let is_open = matches!(node.op, Op::And | Op::Or | Op::Iff | Op::If) && node.args.len() > 1;
        if is_open { format!("({})", self.node(node)) } else { self.node(node) }
    }

    pub fn node(&mut self, node: &Node) -> String {
        let args = &node.args[..];
        with_stack(|| match &node.op {
            Op::Var(var) => self.var(*var),
            Op::Value(value) => {
                value.as_small().map_or_else(|| "none".to_owned(), |number| number.to_string())
            }
            Op::Literal(DeferredConstant::Big(number)) => number.to_string(),
            Op::Literal(DeferredConstant::Text(text)) => format!("{text:?}"),
            Op::Literal(DeferredConstant::Written(literal)) => literal.to_string(),
            Op::Lookup(source) => match args {
                [] => self.source(*source).to_owned(),
                [owner] => format!("{}.{}", self.operand(owner), self.source(*source)),
                [owner, rest @ ..] => format!(
                    "{}.{}[{}]",
                    self.operand(owner),
                    self.source(*source).to_owned(),
                    self.list(rest, ", ")
                ),
            },
            Op::AsInt | Op::Operand(..) | Op::Truth => self.node(&args[0]),
            Op::Builtin(builtin, _) => format!("{}[{}]", builtin.name(), self.list(args, ", ")),
            Op::Arithmetic(op, _) => format!("{}[{}]", arithmetic_name(*op), self.list(args, ", ")),
            Op::If => format!("{} => {}", self.operand(&args[0]), self.list(&args[1..], " else ")),
            Op::Aggregate(kind, _) if node.size > MAX_SHOWN => format!("{}{{..}}", aggregate_name(*kind)),
            Op::Aggregate(..) => self.aggregate(node),
            Op::Call(func, _) => format!("{}[{}]", self.spec[*func].name.clone(), self.list(args, ", ")),
            Op::Rank(..) => format!("rank[{}]", self.node(&args[0])),
            Op::And | Op::Or if args.is_empty() => (node.op == Op::And).to_string(),
            Op::And => self.list(args, " and "),
            Op::Or => self.list(args, " or "),
            Op::Iff => self.list(args, " iff "),
            Op::Not => format!("not {}", self.operand(&args[0])),
            Op::Defined => format!("one {}", self.operand(&args[0])),
            Op::Is | Op::Equal => self.list(args, " = "),
            Op::Less => self.list(args, " < "),
            Op::IsInt => format!("{} in Int", self.operand(&args[0])),
            Op::InKind(kind) => format!("{} in {}", self.operand(&args[0]), self.spec.kind_name(*kind)),
            Op::InUniv => format!("{} in univ", self.operand(&args[0])),
            Op::Stored(source) => format!("{} in {}", self.list(args, "->"), self.source(*source)),
            Op::Member => format!("{} in {}", self.list(&args[1..], "->"), self.operand(&args[0])),
            Op::Reach(edges, span) => {
                let closure = if *span == PathLength::OneOrMore { '^' } else { '*' };
                format!(
                    "{} in {}.{closure}{}",
                    self.operand(&args[1]),
                    self.operand(&args[0]),
                    self.view(edges)
                )
            }
            Op::OnGraph(edges) => format!("{} on {}", self.operand(&args[0]), self.view(edges)),
            Op::Unknown(..) => "unknown".to_owned(),
        })
    }

    fn aggregate(&mut self, node: &Node) -> String {
        let Some((kind, vars)) = node.as_aggregate() else { return self.node(node) };
        let head = if kind == Aggregate::Exists { self.vars(vars) } else { self.list(&node.args[1..], ", ") };
        format!("{}{{{head} | {}}}", aggregate_name(kind), self.node(&node.args[0]))
    }

    /// A view by the relations that it reads.
    pub fn view(&mut self, edges: &Node) -> String {
        let (mut names, mut waiting) = (Vec::new(), vec![edges]);
        while let Some(node) = waiting.pop() {
            if let Op::Lookup(source @ StoredPart::Part(Part::Field(_)))
            | Op::Stored(source @ StoredPart::Part(Part::Field(_))) = node.op
                && !names.contains(&self.source(source))
            {
                names.push(self.source(source));
            }
            waiting.extend(node.args.iter().rev());
        }
        format!("({})", names.join(", "))
    }
}

pub fn aggregate_name(kind: Aggregate) -> &'static str {
    match kind {
        Aggregate::Exists => "some",
        Aggregate::Count { .. } => "count",
        Aggregate::Sum { .. } => "sum",
        Aggregate::Tuples => "set",
        Aggregate::First => "first",
        Aggregate::Summary { greatest: Some(true), .. } => "max",
        Aggregate::Summary { greatest: Some(false), .. } => "min",
        Aggregate::Summary { greatest: None, .. } => "two",
    }
}

fn arithmetic_name(op: ArithmeticOp) -> &'static str {
    match op {
        ArithmeticOp::Add => "plus",
        ArithmeticOp::Subtract => "minus",
        ArithmeticOp::Multiply => "mul",
        ArithmeticOp::Divide => "div",
        ArithmeticOp::Remainder => "rem",
        ArithmeticOp::ShiftLeft => "shl",
        ArithmeticOp::ShiftRight => "sha",
        ArithmeticOp::ShiftRightLogical => "shr",
    }
}
