//! Explains a comparison or a multiplicity by the values that make it true or false.
//!
//! For a false `n.size = #n.kids`, the remark gives the value of each side.

use embee_spec::{BinaryOp, ExprId, ExprKind, Multiplicity, Sort, UnaryOp};
use embee_state::{Answer, Relation};

use super::Explainer;
use crate::show;

impl Explainer<'_> {
    pub(super) fn explain_leaf(&mut self, formula: ExprId, is: bool) -> Option<()> {
        let remark = match self.spec[formula].kind {
            ExprKind::Test(multiplicity, set) => self.describe_size(multiplicity, set)?,
            ExprKind::In(part, whole) if is => self.describe_inclusion(part, whole)?,
            ExprKind::In(part, whole) => self.describe_exclusion(part, whole)?,
            ExprKind::Equal(left, right) if is => self.describe_equality(left, right)?,
            ExprKind::Equal(left, right) => self.describe_difference(left, right)?,
            ExprKind::Compare(_, left, right) => self.describe_sides(left, right, " and ")?,
            ExprKind::Builtin(_, ref args) => self.describe_sides(args[0], args[1], " and ")?,
            ExprKind::Call { ref args, .. } => {
                format!("{} is {is}: {}", self.quote(formula), self.single_values(args)?)
            }
            _ => return None,
        };
        self.conclude(formula, remark);
        Some(())
    }

    /// "`a` is 1 and `b` is 2", if no expression holds more than one value.
    pub(super) fn single_values(&mut self, exprs: &[ExprId]) -> Option<String> {
        let single = |&expr: &ExprId| {
            self.spec[expr].sort == Sort::Relation(1) && self.relation(expr).is_some_and(|set| set.len() <= 1)
        };
        if exprs.iter().all(single) { self.describe_values(exprs, " and ") } else { None }
    }

    /// Says what value each expression has. One whose text is its value, such as a literal, is left out.
    fn describe_values(&mut self, exprs: &[ExprId], separator: &str) -> Option<String> {
        let mut parts = Vec::new();
        for &expr in exprs {
            let answer = self.answer(expr)?;
            if let Answer::Relation(relation) = &answer {
                self.blame_tuples(relation);
            }
            self.blame_links(expr);
            let (text, value) = (self.quote(expr), self.show(&answer));
            if text.trim_matches('`') != value {
                parts.push(format!("{text} is {value}"));
            }
        }
        (!parts.is_empty()).then(|| parts.join(separator))
    }

    fn describe_sides(&mut self, left: ExprId, right: ExprId, separator: &str) -> Option<String> {
        let values = self.describe_values(&[left, right], separator);
        [left, right].into_iter().for_each(|side| self.describe_operands(side));
        values
    }

    fn describe_operands(&mut self, expr: ExprId) {
        let uncast = |expr: ExprId| match self.spec[expr].kind {
            ExprKind::Singleton(inner) | ExprKind::SumOfSet(inner) => inner,
            _ => expr,
        };
        let operation = &self.spec[uncast(uncast(expr))].kind;
        if matches!(operation, ExprKind::Arithmetic(..) | ExprKind::Builtin(..))
            && let Some(values) = self
                .describe_values(&operation.children().into_iter().map(uncast).collect::<Vec<_>>(), " and ")
        {
            self.note("where", values);
        }
    }

    /// Adds the links that `x.f.g` follows to the evidence.
    fn blame_links(&mut self, mut expr: ExprId) {
        let only = |this: &Self, set| {
            this.relation_if_small(set).filter(|set| set.len() == 1).map(|set| set.cells()[0])
        };
        while let ExprKind::Binary(BinaryOp::Join, owner, field) = self.spec[expr].kind
            && matches!(self.spec[field].kind, ExprKind::Field(_))
            && let Some(from) = only(self, owner)
        {
            let link = only(self, expr).filter(|to| to.as_atom().is_some()).map(|to| (from, to));
            self.evidence().edges.extend(link);
            self.blame(from);
            expr = owner;
        }
    }

    fn describe_size(&mut self, multiplicity: Multiplicity, set: ExprId) -> Option<String> {
        let found = self.relation(set)?;
        self.blame_tuples(&found);
        if let (Multiplicity::No | Multiplicity::Some, Some(tuple)) =
            (multiplicity, show::first_tuples(&found, 1).first())
        {
            self.trace_membership(set, tuple);
        }
        Some(match found.len() {
            0 => format!("{} is empty", self.quote(set)),
            2.. if matches!(multiplicity, Multiplicity::Lone | Multiplicity::One) => {
                format!("{} holds more than one: {}", self.quote(set), self.show_set(&found))
            }
            _ => format!("{} holds {}", self.quote(set), self.show_set(&found)),
        })
    }

    fn describe_inclusion(&mut self, part: ExprId, whole: ExprId) -> Option<String> {
        let found = self.relation(part)?;
        self.blame_tuples(&found);
        let Some(tuple) = show::first_tuples(&found, 1).pop() else {
            return Some(format!("{} is empty, and so lies in anything", self.quote(part)));
        };
        self.trace_membership(whole, &tuple);
        Some(format!("{} is in {}", self.subject(part, &found), self.quote(whole)))
    }

    fn describe_exclusion(&mut self, part: ExprId, whole: ExprId) -> Option<String> {
        let extra = self.missing_from(whole, part)?;
        let is_atom = self.relation_if_small(part).is_some_and(|all| all.len() == 1);
        if !is_atom {
            return Some(format!(
                "{} is in {} but not in {}",
                self.show_set(&extra),
                self.quote(part),
                self.quote(whole)
            ));
        }
        let few = self.relation_if_small(whole).filter(|set| set.len() <= 3).map(|set| self.show_set(&set));
        let few = few.filter(|value| self.quote(whole).trim_matches('`') != value);
        let which = few.map(|value| format!(", which is {value}")).unwrap_or_default();
        Some(format!("{} is not in {}{which}", self.subject(part, &extra), self.quote(whole)))
    }

    fn describe_equality(&mut self, left: ExprId, right: ExprId) -> Option<String> {
        let both = self.relation(left)?;
        self.blame_tuples(&both);
        let value = self.show_set(&both);
        let sides = [left, right].map(|side| self.quote(side));
        Some(match sides.iter().position(|side| side.trim_matches('`') == value) {
            Some(literal) => format!("{} is {value}", sides[1 - literal]),
            None => format!("{} and {} are both {value}", sides[0], sides[1]),
        })
    }

    fn describe_difference(&mut self, left: ExprId, right: ExprId) -> Option<String> {
        let is_single = |side| self.relation_if_small(side).is_some_and(|set| set.len() <= 1);
        if is_single(left) && is_single(right) {
            return self.describe_sides(left, right, ", but ");
        }
        let mut parts = Vec::new();
        for (has, lacks) in [(left, right), (right, left)] {
            if let Some(extra) = self.missing_from(lacks, has).filter(|extra| !extra.is_empty()) {
                parts.push(format!("only {} has {}", self.quote(has), self.show_set(&extra)));
            }
        }
        (!parts.is_empty()).then(|| parts.join("; "))
    }

    /// The tuples of `has` that `lacks` lacks, with the evidence for the first.
    fn missing_from(&mut self, lacks: ExprId, has: ExprId) -> Option<Relation> {
        let extra = self.relation(*self.outline.differences.get(&(has, lacks))?)?;
        self.blame_tuples(&extra);
        if let Some(tuple) = show::first_tuples(&extra, 1).first() {
            self.trace_membership(has, tuple);
            self.trace_absence(lacks, tuple);
        }
        Some(extra)
    }

    /// The value, if the expression is a set. A relation such as `Node -> Node` or `^next` may be quadratic.
    fn relation_if_small(&self, expr: ExprId) -> Option<Relation> {
        let node = &self.spec[expr];
        let is_closure =
            matches!(node.kind, ExprKind::Unary(UnaryOp::Closure | UnaryOp::ReflexiveClosure, _));
        (node.sort == Sort::Relation(1) && !is_closure).then(|| self.relation(expr)).flatten()
    }

    /// Names a variable by its value alone, and any other expression by its text and its value.
    fn subject(&self, expr: ExprId, value: &Relation) -> String {
        let (text, value) = (self.quote(expr), self.show_set(value));
        let plain = matches!(self.spec[expr].kind, ExprKind::Var(_)) || text.trim_matches('`') == value;
        if plain { value } else { format!("{text} ({value})") }
    }
}
