//! The places where instants are compared for equality.
//!
//! A time with a zone may not be compared with one that has none. `<` and `elapsed` test their own
//! operands, but `=`, `in` and joins compare bits, often through an index that never brings the two kinds
//! together. So this finds which stored columns can meet at each such place, and a state is then asked
//! what kinds of time those columns hold.

use std::collections::BTreeSet;

use foldhash::HashMap;

use crate::analysis::Binder;
use crate::{
    BinaryOp, Builtin, ExprId, ExprKind, FieldId, Kind, Literal, Sort, Span, TypedSpec, UnaryOp, VarId,
    with_stack,
};

/// Where an instant can come from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum TimeSource {
    /// The owner is column 0.
    Column(FieldId, usize),
    Literal {
        has_zone: bool,
    },
    /// A column of a variable that the formula leaves free, as a contract does its parameters.
    Argument(VarId, usize),
}

type TimeSources = BTreeSet<TimeSource>;

/// An operator that tests the instants of one side for equality with those of the other.
#[derive(Clone, Debug)]
pub struct TimeEquality {
    pub span: Span,
    pub sides: [TimeSources; 2],
}

/// Those under `roots` and in the functions that they call.
pub fn time_equalities(spec: &TypedSpec, roots: &[ExprId]) -> Vec<TimeEquality> {
    if !spec.opens_module_of(Kind::Instant) {
        return Vec::new();
    }
    let mut flow = TimeFlow {
        spec,
        binders: spec.binders(),
        stack: Vec::new(),
        known: HashMap::default(),
        found: Vec::new(),
    };
    for &root in roots {
        flow.columns(root);
    }
    flow.found
}

struct TimeFlow<'a> {
    spec: &'a TypedSpec,
    binders: HashMap<VarId, Binder>,
    /// For each call that is being followed, its place in the user's text and its arguments' sources.
    stack: Vec<(Span, Vec<Vec<TimeSources>>)>,
    known: HashMap<(ExprId, Vec<Vec<TimeSources>>), Vec<TimeSources>>,
    found: Vec<TimeEquality>,
}

impl TimeFlow<'_> {
    /// The sources of each column of a relation. Anything else has one column, with none.
    fn columns(&mut self, expr: ExprId) -> Vec<TimeSources> {
        let key = (expr, self.stack.last().map(|(_, args)| args.clone()).unwrap_or_default());
        if let Some(known) = self.known.get(&key) {
            return known.clone();
        }
        let arity = if let Sort::Relation(arity) = self.spec[expr].sort { arity } else { 1 };
        // A recursive function reaches this node again, and then finds this entry instead of looping.
        self.known.insert(key.clone(), vec![TimeSources::new(); arity]);
        let mut columns = with_stack(|| self.columns_of_node(expr));
        columns.resize(arity, TimeSources::new());
        self.known.insert(key, columns.clone());
        columns
    }

    fn columns_of_node(&mut self, expr: ExprId) -> Vec<TimeSources> {
        let spec = self.spec;
        let mut operands: Vec<_> =
            spec[expr].kind.children().into_iter().map(|child| self.columns(child)).collect();
        match spec[expr].kind {
            ExprKind::Field(field) => {
                let may_hold = |column: usize| {
                    spec[field]
                        .products
                        .iter()
                        .any(|product| matches!(product[column], Kind::Instant | Kind::Univ))
                };
                let source = |column| {
                    TimeSources::from_iter(may_hold(column).then_some(TimeSource::Column(field, column)))
                };
                (0..=spec[field].columns.len()).map(source).collect()
            }
            ExprKind::Literal(Literal::Instant(instant)) => {
                vec![TimeSources::from([TimeSource::Literal { has_zone: instant.has_zone }])]
            }
            ExprKind::Var(var) => match (self.binders.get(&var), self.stack.last()) {
                (Some(&Binder::Param(_, index)), Some((_, args))) => {
                    args.get(index).cloned().unwrap_or_default()
                }
                (Some(&(Binder::Let(value) | Binder::Member(value) | Binder::Subset(value))), _) => {
                    self.columns(value)
                }
                _ => {
                    let arity = if let Sort::Relation(arity) = spec[expr].sort { arity } else { 0 };
                    (0..arity).map(|column| TimeSources::from([TimeSource::Argument(var, column)])).collect()
                }
            },
            ExprKind::Call { func, .. } => {
                self.stack.push((self.place_of(expr), operands));
                let columns = self.columns(spec[func].body);
                self.stack.pop();
                columns
            }
            ExprKind::Builtin(Builtin::Shift | Builtin::Instant, _) | ExprKind::Next(_) => operands.remove(0),
            ExprKind::Let { .. } => operands.remove(1),
            ExprKind::If { .. } => merged(&operands[1], &operands[2]),
            ExprKind::Comprehension { ref decls, .. } => operands[..decls.len()].concat(),
            ExprKind::Unary(UnaryOp::Transpose, _) => operands.remove(0).into_iter().rev().collect(),
            ExprKind::Unary(..) => vec![&operands[0][0] | &operands[0][1]; 2],
            // `f in S <: f`, which every field's declaration has, compares each tuple only with itself.
            ExprKind::In(whole, part) if matches!(spec[part].kind, ExprKind::Binary(BinaryOp::DomainRestriction, _, of) if of == whole) => {
                Vec::new()
            }
            ExprKind::In(..) | ExprKind::Equal(..) => {
                self.meet(expr, &operands[0], &operands[1]);
                Vec::new()
            }
            // A set counts equal times once, so its size compares them with each other.
            ExprKind::Count(_) if operands[0].len() == 1 => {
                self.meet(expr, &operands[0], &operands[0]);
                Vec::new()
            }
            ExprKind::Binary(op, ..) => self.binary(expr, op, &operands[0], &operands[1]),
            _ => Vec::new(),
        }
    }

    fn binary(
        &mut self,
        site: ExprId,
        op: BinaryOp,
        a: &[TimeSources],
        b: &[TimeSources],
    ) -> Vec<TimeSources> {
        let (front, last) = a.split_at(a.len() - 1);
        match op {
            BinaryOp::Product | BinaryOp::Union => {}
            BinaryOp::Join | BinaryOp::RangeRestriction => self.meet(site, last, b),
            BinaryOp::Override | BinaryOp::DomainRestriction => self.meet(site, &a[..1], b),
            BinaryOp::Intersection | BinaryOp::Difference => self.meet(site, a, b),
        }
        match op {
            BinaryOp::Product => [a, b].concat(),
            BinaryOp::Join => [front, &b[1..]].concat(),
            BinaryOp::Union | BinaryOp::Override | BinaryOp::Intersection => merged(a, b),
            BinaryOp::Difference | BinaryOp::RangeRestriction => a.to_vec(),
            BinaryOp::DomainRestriction => b.to_vec(),
        }
    }

    fn meet(&mut self, site: ExprId, left: &[TimeSources], right: &[TimeSources]) {
        for (left, right) in
            left.iter().zip(right).filter(|(left, right)| !left.is_empty() && !right.is_empty())
        {
            self.found.push(TimeEquality { span: self.place_of(site), sides: [left.clone(), right.clone()] });
        }
    }

    /// Inside an embedded module, that is the call which led there.
    fn place_of(&self, expr: ExprId) -> Span {
        let span = self.spec[expr].span;
        self.stack
            .last()
            .filter(|_| self.spec.sources.file(span.file).builtin)
            .map_or(span, |&(call, _)| call)
    }
}

fn merged(a: &[TimeSources], b: &[TimeSources]) -> Vec<TimeSources> {
    a.iter().zip(b).map(|(a, b)| a | b).collect()
}
