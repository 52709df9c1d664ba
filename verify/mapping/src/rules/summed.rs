//! The fields whose members the specification adds up.
//!
//! The list `[60, 60]` fills `prices: set Int` with one number, so its sum would be 60. That is harmless
//! until a list has a repeat, so this only says where to look for one.

use embee_spec::{BinaryOp, ExprId, ExprKind, FieldId, Operand, Span, TypedSpec, VarId};
use foldhash::{HashMap, HashSet};

/// Each such field, with a place where it is summed.
pub(super) fn summed_fields(spec: &TypedSpec) -> HashMap<FieldId, Span> {
    let is_own = |span: Span| !spec.sources.file(span.file).builtin;
    let formulas = spec.constraints.iter().map(|constraint| constraint.formula);
    let own_bodies = spec.funcs.iter().filter(|func| is_own(func.span)).map(|func| func.body);
    let (mut values, mut pending) = (HashMap::<VarId, Vec<ExprId>>::default(), Vec::new());
    for node in spec.reachable(formulas.chain(own_bodies)) {
        match &spec[node].kind {
            &ExprKind::SumOfSet(set) => pending.push(set),
            ExprKind::Sum { decls, .. } => pending.extend(decls.iter().map(|decl| decl.domain)),
            ExprKind::Builtin(builtin, args) => {
                let numbers = args.iter().zip(builtin.operands()).filter(|(_, it)| **it == Operand::Number);
                pending.extend(numbers.map(|(&arg, _)| arg));
            }
            &ExprKind::Let { var, value, .. } => values.entry(var).or_default().push(value),
            ExprKind::Call { func, args } => {
                for (param, &arg) in spec[*func].params.iter().zip(args) {
                    values.entry(param.decl.var).or_default().push(arg);
                }
            }
            _ => {}
        }
    }
    let (mut summed, mut seen) = (HashMap::default(), HashSet::default());
    while let Some(set) = pending.pop() {
        match spec[set].kind {
            _ if !seen.insert(set) => {}
            ExprKind::Field(field) => _ = summed.entry(field).or_insert(spec[set].span),
            ExprKind::Binary(BinaryOp::Join, _, last)
            | ExprKind::Next(last)
            | ExprKind::Let { body: last, .. } => pending.push(last),
            ExprKind::Binary(BinaryOp::Union, a, b) | ExprKind::If { then: a, otherwise: b, .. } => {
                pending.extend([a, b])
            }
            ExprKind::Binary(BinaryOp::Difference | BinaryOp::Intersection, first, _) => pending.push(first),
            ExprKind::Comprehension { ref decls, .. } => pending.extend(decls.iter().map(|decl| decl.domain)),
            ExprKind::Call { func, .. } if is_own(spec[func].span) => pending.push(spec[func].body),
            ExprKind::Var(var) => pending.extend(values.get(&var).into_iter().flatten()),
            _ => {}
        }
    }
    summed
}
