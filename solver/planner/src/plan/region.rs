//! Reads the literals that tie an aggregate to its parameters as a region of space.
//!
//! Each term of the rows that is compared with the parameters becomes an axis, so a row is a point.
//! The invariant is that a row passes those literals exactly when its point meets the condition.
//! `run/boxes.rs` then answers for whole boxes of points at once.
//!
//! Before, every `c` is tried for each `t` in `count{c | c.start <= t and minus[t, c.end] < 5}`.
//! After, the axes are `c.start` and `-c.end`, and the region is "not above `t` on the first, and below
//! `5 - t` on the second".

use embee_spec::ArithmeticOp;

use super::{PositionTest, RegionCondition};
use crate::form::{Aggregate, Cardinality, Conjunction, FormBuilder, FormVar, Node, Op, Origin, PathLength};

/// Each choice between terms doubles the comparisons, so reading stops after this many.
const MAX_COMPARISONS: usize = 400;

#[derive(Clone, PartialEq)]
pub(super) enum Scale {
    Ordered,
    Named,
    Path { edges: Node, args: Vec<Node>, span: PathLength, is_source: bool },
}

/// A region whose terms are not compiled yet.
pub(super) struct RegionDraft<'a> {
    form: &'a FormBuilder<'a>,
    bound: Vec<FormVar>,
    /// The parameters that only the region reads.
    pub linked: Vec<FormVar>,
    pub axes: Vec<(Scale, Node)>,
    /// Each compares an axis with a term of the parameters.
    pub bounds: Vec<(PositionTest, usize, Node)>,
    pub conditions: Vec<RegionCondition>,
    pub quantifiers: Vec<DraftQuantifier>,
    is_in_quantifier: bool,
    comparisons: usize,
}

/// A `RegionQuantifier` whose terms are not compiled yet.
pub(super) struct DraftQuantifier {
    pub vars: Vec<FormVar>,
    /// The set of the values that `vars` take together.
    pub members: Node,
    pub bounds: Vec<(PositionTest, usize, Node)>,
    pub condition: RegionCondition,
}

impl<'a> RegionDraft<'a> {
    /// The region over as many parameters as allow one, and the aggregate without its literals.
    pub fn of(form: &'a FormBuilder<'a>, node: &Node) -> Option<(Self, Conjunction)> {
        let mut all = Conjunction::of(node);
        let mut linked = node.free.to_vec();
        // An equality picks a group of rows, which is quicker than any search.
        let keys = all.literals.iter().filter(|literal| matches!(literal.op, Op::Is | Op::Equal));
        let unfit: Vec<_> = keys.chain(&all.terms).collect();
        linked.retain(|&param| !unfit.iter().any(|node| node.reads(param)));
        while !linked.is_empty() && !node.has_call {
            let mut draft = Self {
                form,
                bound: all.vars.clone(),
                linked: linked.clone(),
                axes: Vec::new(),
                bounds: Vec::new(),
                conditions: Vec::new(),
                quantifiers: Vec::new(),
                is_in_quantifier: false,
                comparisons: 0,
            };
            let Some(unread) = draft.read_all(&all.literals) else {
                all.literals.retain(|literal| !literal.reads_any(&linked));
                return Some((draft, all));
            };
            linked.retain(|&param| !unread.reads(param));
        }
        None
    }

    /// Adds a condition for each literal that reads a linked parameter. Gives the first one that has none.
    fn read_all<'n>(&mut self, literals: &'n [Node]) -> Option<&'n Node> {
        for literal in literals {
            if literal.reads_any(&self.linked) {
                let Some(condition) = self.condition(literal) else { return Some(literal) };
                self.conditions.push(condition);
            }
        }
        None
    }

    fn is_inner(&self, node: &Node) -> bool {
        !node.reads_any(&self.linked)
    }

    fn is_outer(&self, node: &Node) -> bool {
        !node.reads_any(&self.bound)
    }

    fn condition(&mut self, formula: &Node) -> Option<RegionCondition> {
        self.comparisons += 1;
        let as_number = || Node::new(Op::If, vec![formula.clone(), Node::number(1), Node::number(0)]);
        match formula.op {
            _ if self.comparisons > MAX_COMPARISONS => None,
            _ if self.is_outer(formula) => Some(self.bound(PositionTest::Given, 0, as_number())),
            Op::Not => Some(RegionCondition::Not(Box::new(self.condition(&formula.args[0])?))),
            Op::And => self.each(&formula.args).map(RegionCondition::All),
            Op::Or => self.each(&formula.args).map(RegionCondition::Any),
            _ if self.is_inner(formula) => {
                Some(self.compare(PositionTest::Equal, (Scale::Named, as_number()), Node::number(1)))
            }
            Op::Less | Op::Is | Op::Equal => self
                .between_sides(formula)
                .or_else(|| self.separated(formula))
                .or_else(|| self.by_cases(formula)),
            Op::Reach(..) => self.between_sides(formula),
            Op::Aggregate(Aggregate::Exists, _) if !self.is_in_quantifier => self.for_some(formula),
            _ => None,
        }
    }

    /// Reads `some{p | b->p in preds and c in p.*idom}`, where `b` is a parameter and `c` is the row.
    ///
    /// The literals that do not read the row say which values `p` takes. In the others, `p` is treated as
    /// one more parameter. This is how the common ancestors of a set become a region.
    fn for_some(&mut self, search: &Node) -> Option<RegionCondition> {
        let all = Conjunction::of(search);
        let (on_row, on_members): (Vec<_>, Vec<_>) =
            all.literals.into_iter().partition(|literal| literal.reads_any(&self.bound));
        let is_read_by = |literals: &[Node], var: FormVar| literals.iter().any(|literal| literal.reads(var));
        let vars: Vec<_> = all.vars.iter().copied().filter(|&var| is_read_by(&on_row, var)).collect();
        if vars.is_empty()
            || !vars.iter().all(|&var| var.cardinality == Cardinality::One && is_read_by(&on_members, var))
        {
            return None;
        }
        let (outer_bounds, outer_linked) = (std::mem::take(&mut self.bounds), self.linked.len());
        self.linked.extend(&vars);
        self.is_in_quantifier = true;
        let conditions = self.each(&on_row);
        self.is_in_quantifier = false;
        self.linked.truncate(outer_linked);
        let bounds = std::mem::replace(&mut self.bounds, outer_bounds);

        let terms: Vec<_> = vars.iter().map(|&var| Node::var(var)).collect();
        let members = Node::aggregate(Aggregate::Tuples, &all.vars, &on_members, &terms);
        self.quantifiers.push(DraftQuantifier {
            vars,
            members,
            bounds,
            condition: RegionCondition::All(conditions?),
        });
        Some(RegionCondition::ForSome(self.quantifiers.len() - 1))
    }

    fn each(&mut self, formulas: &[Node]) -> Option<Vec<RegionCondition>> {
        formulas.iter().map(|formula| self.condition(formula)).collect()
    }

    fn bound(&mut self, comparison: PositionTest, axis: usize, outer: Node) -> RegionCondition {
        RegionCondition::Bound(position_of(&mut self.bounds, (comparison, axis, outer)))
    }

    fn compare(&mut self, comparison: PositionTest, axis: (Scale, Node), outer: Node) -> RegionCondition {
        let axis = position_of(&mut self.axes, axis);
        self.bound(comparison, axis, outer)
    }

    /// A literal with a term of the row on one side, and a term of the parameters on the other.
    fn between_sides(&mut self, atom: &Node) -> Option<RegionCondition> {
        let side =
            (0..2).find(|&side| self.is_inner(&atom.args[side]) && self.is_outer(&atom.args[1 - side]))?;
        let (inner, outer) = (atom.args[side].clone(), atom.args[1 - side].clone());
        let (comparison, scale) = match &atom.op {
            Op::Less if inner.cardinality().max(outer.cardinality()) == Cardinality::Set => return None,
            Op::Less => (if side == 0 { PositionTest::Below } else { PositionTest::Above }, Scale::Ordered),
            Op::Is => (PositionTest::Is, Scale::Named),
            Op::Equal => (PositionTest::Equal, Scale::Named),
            Op::Reach(edges, span)
                if atom.args[2..].iter().all(|arg| self.is_inner(arg) && self.is_outer(arg)) =>
            {
                let (edges, args) = (edges.clone(), atom.args[2..].to_vec());
                (PositionTest::Joined, Scale::Path { edges, args, span: *span, is_source: side == 0 })
            }
            _ => return None,
        };
        Some(self.compare(comparison, (scale, inner), outer))
    }

    /// Moves the addends of a comparison to their sides, which is sound only if integers do not wrap.
    fn separated(&mut self, atom: &Node) -> Option<RegionCondition> {
        if atom.op != Op::Less || !self.form.is_exact() || !atom.args.iter().all(Node::is_integer) {
            return None;
        }
        let (mut inner, mut outer) = (Node::number(0), Node::number(0));
        let mut addends = vec![(&atom.args[0], true), (&atom.args[1], false)];
        let add = |sum: &Node, addend: &Node, is_added: bool| {
            let op = if is_added { ArithmeticOp::Add } else { ArithmeticOp::Subtract };
            self.form.arithmetic(op, Origin::Planner, sum, addend)
        };
        while let Some((addend, is_left)) = addends.pop() {
            match addend.op {
                _ if self.is_outer(addend) => outer = add(&outer, addend, !is_left),
                _ if self.is_inner(addend) => inner = add(&inner, addend, is_left),
                Op::Arithmetic(op @ (ArithmeticOp::Add | ArithmeticOp::Subtract), _) => addends.extend([
                    (&addend.args[0], is_left),
                    (&addend.args[1], is_left == (op == ArithmeticOp::Add)),
                ]),
                _ => return None,
            }
        }
        Some(self.compare(PositionTest::Below, (Scale::Ordered, inner), outer))
    }

    /// A term that chooses between the row and the parameters, as `max` does, is read case by case.
    fn by_cases(&mut self, atom: &Node) -> Option<RegionCondition> {
        let chooser = self.chooser(atom)?.clone();
        let form = self.form;
        let case = |value: &Node| form.replace(atom, &chooser, value);
        let choice = |parts| RegionCondition::Choice(Box::new(parts));
        if let (Op::If, [condition, then, otherwise]) = (&chooser.op, &chooser.args[..]) {
            let parts =
                [self.condition(condition)?, self.condition(&case(then))?, self.condition(&case(otherwise))?];
            return Some(choice(parts));
        }
        let [(has_first, first), (has_second, second)] = self.two_addends(&chooser)?;
        let with_first =
            [self.condition(&has_second)?, RegionCondition::Opaque, self.condition(&case(&first))?];
        let without = [
            self.condition(&has_second)?,
            self.condition(&case(&second))?,
            self.condition(&case(&Node::number(0)))?,
        ];
        Some(choice([self.condition(&has_first)?, choice(with_first), choice(without)]))
    }

    /// The first choice or sum among the operands that reads both the row and the parameters.
    fn chooser<'n>(&self, node: &'n Node) -> Option<&'n Node> {
        node.args.iter().filter(|arg| !self.is_inner(arg) && !self.is_outer(arg)).find_map(|arg| {
            match arg.op {
                Op::If | Op::Aggregate(Aggregate::Sum { is_whole: true }, _) => Some(arg),
                Op::AsInt | Op::Arithmetic(..) | Op::Operand(..) => self.chooser(arg),
                _ => None,
            }
        })
    }

    /// `max[a + b]`, read as a number, is a sum over those of `a` and `b` that pass a test. For each of the two,
    /// this gives the condition under which it counts, and what it adds.
    fn two_addends(&self, sum: &Node) -> Option<[(Node, Node); 2]> {
        let mut all = Conjunction::of(sum);
        let (&[var], [counted, addend]) = (&all.vars[..], &all.terms[..]) else { return None };
        let given = |choice: &Node| {
            let side = choice.args.iter().position(|arg| arg == counted).filter(|_| choice.op == Op::Is)?;
            Some(choice.args[1 - side].clone())
                .filter(|value| !value.reads(var) && value.cardinality() != Cardinality::Set)
        };
        let (position, first, second) =
            all.literals.iter().enumerate().find_map(|(position, literal)| match &literal.args[..] {
                [a, b] if literal.op == Op::Or => Some((position, given(a)?, given(b)?)),
                _ => None,
            })?;
        all.literals.remove(position);
        let (form, rest) = (self.form, self.form.and(all.literals));
        let part = |value: &Node, is_new: Node| {
            let counts = form.and([form.defined(value), is_new, form.substitute(&rest, var, value)]);
            (counts, form.substitute(addend, var, value))
        };
        (counted.as_var() == Some(var))
            .then(|| [part(&first, Node::truth(true)), part(&second, form.not(&form.is(&first, &second)))])
    }
}

/// Where the item stands in the list, to which it is added if it is new.
fn position_of<T: PartialEq>(list: &mut Vec<T>, item: T) -> usize {
    list.iter().position(|known| *known == item).unwrap_or_else(|| {
        list.push(item);
        list.len() - 1
    })
}
