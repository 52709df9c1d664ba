//! Chooses which of the specification's facts an induction may assume.
//!
//! It may assume only what holds at every point of every run. A fact such as `init[first]`, or one that
//! describes a whole trace, would confine the proof to the runs that fit in the scope.

use std::collections::BTreeSet;

use embee_spec::{Constraint, ExprId, ExprKind, FuncId, Kind, SigId, TemporalOp, TypedSpec};

use super::cases::{Joint, pieces};

#[derive(Default)]
pub(super) struct Premises {
    /// They hold of every state.
    pub of_states: Vec<Constraint>,
    /// They hold of the first state.
    pub of_the_start: Vec<Constraint>,
    /// They relate each state to the next.
    pub of_steps: Vec<Constraint>,
    /// The names of facts that are in none of these, in whole or in part.
    pub left_out: Vec<String>,
}

impl Premises {
    /// For a specification whose states are the steps of a trace.
    pub fn of_trace(spec: &mut TypedSpec) -> Self {
        let mut premises = Self::default();
        for constraint in spec.constraints.clone() {
            let mut pending = vec![(constraint.formula, constraint.every_step)];
            while let Some((formula, always)) = pending.pop() {
                let part = Constraint { formula, every_step: always, ..constraint.clone() };
                match (lookahead(spec, formula), always) {
                    (Some(0), _) if always || !reads_var(spec, formula) => premises.of_states.push(part),
                    (Some(0), _) => premises.of_the_start.push(part),
                    (Some(1), true) if calls_operation(spec, formula) => premises.leave_out(&constraint),
                    (Some(1), true) => premises.of_steps.push(Constraint { every_step: false, ..part }),
                    _ => match (spec[formula].kind.clone(), &pieces(spec, formula, Joint::And)[..]) {
                        (ExprKind::Temporal(TemporalOp::Always, body), _) => pending.push((body, true)),
                        (_, [only]) if only.formula == formula => premises.leave_out(&constraint),
                        (_, parts) => pending.extend(parts.iter().rev().map(|part| (part.formula, always))),
                    },
                }
            }
        }
        premises
    }

    /// For a specification whose states are atoms of the signatures in `states`.
    pub fn of_atoms(spec: &mut TypedSpec, states: &BTreeSet<SigId>, operations: &[FuncId]) -> Self {
        let related =
            |sig: SigId| states.iter().any(|&state| spec.is_under(state, sig) || spec.is_under(sig, state));
        let orders = spec
            .orderings
            .iter()
            .filter(|ordering| matches!(ordering.elements, Kind::Sig(sig) if related(sig)));
        let order_fields: Vec<_> = orders.flat_map(|ordering| [ordering.first, ordering.next]).collect();
        let lays_out_trace = |spec: &TypedSpec, formula: ExprId| {
            spec.reachable([formula]).into_iter().any(|node| match &spec[node].kind {
                ExprKind::Field(field) => order_fields.contains(field),
                ExprKind::Call { func, .. } => operations.contains(func),
                _ => false,
            })
        };
        let mut premises = Self::default();
        for constraint in spec.constraints.clone() {
            if spec.sources.file(constraint.span.file).builtin || !lays_out_trace(spec, constraint.formula) {
                premises.of_states.push(constraint);
                continue;
            }
            premises.leave_out(&constraint);
            // A call is not opened here, or the parts of `init[first]` would pass for facts of their own.
            if let ExprKind::And(parts) = &spec[constraint.formula].kind {
                let kept = parts.iter().filter(|&&part| !lays_out_trace(spec, part));
                premises.of_states.extend(kept.map(|&formula| Constraint { formula, ..constraint.clone() }));
            }
        }
        premises
    }

    fn leave_out(&mut self, constraint: &Constraint) {
        if !self.left_out.contains(&constraint.name) {
            self.left_out.push(constraint.name.clone());
        }
    }
}

/// A fact that lists the operations would hide the faults of any step that it does not list.
fn calls_operation(spec: &TypedSpec, formula: ExprId) -> bool {
    let is_operation = |node: ExprId| matches!(spec[node].kind, ExprKind::Call { func, .. } if spec.is_temporal(spec[func].body));
    spec.reachable([formula]).into_iter().any(is_operation)
}

fn reads_var(spec: &TypedSpec, formula: ExprId) -> bool {
    let reads = spec.reads(formula);
    reads.sigs.iter().any(|&sig| spec[sig].is_var)
        || reads.fields.iter().any(|&field| spec[field].is_var)
        || (reads.universe && spec.sigs.iter().any(|sig| sig.is_var))
}

/// 0 if it reads only the current state, 1 if also the next, and `None` if it may read any other.
pub(super) fn lookahead(spec: &TypedSpec, expr: ExprId) -> Option<usize> {
    let nodes = spec.reachable([expr]);
    let mut primed = Vec::new();
    for &node in &nodes {
        match &spec[node].kind {
            ExprKind::Temporal(..) | ExprKind::TemporalPair(..) => return None,
            ExprKind::Next(operand) => primed.push(*operand),
            _ => {}
        }
    }
    let depth = usize::from(!primed.is_empty());
    // Arguments are passed by name, so if a primed expression uses a variable, that variable's value is
    // primed too.
    loop {
        let values = nodes.iter().flat_map(|&node| match &spec[node].kind {
            ExprKind::Let { var, value, .. } => vec![(*var, *value)],
            ExprKind::Call { func, args } => {
                spec[*func].params.iter().map(|param| param.decl.var).zip(args.iter().copied()).collect()
            }
            _ => Vec::new(),
        });
        let primed_names = primed.iter().flat_map(|&operand| spec.free_vars(operand)).collect::<Vec<_>>();
        let more: Vec<ExprId> = values
            .filter(|&(var, value)| primed_names.contains(&var) && !primed.contains(&value))
            .map(|(_, value)| value)
            .collect();
        if more.is_empty() {
            break;
        }
        primed.extend(more);
    }
    spec.reachable(primed).iter().all(|&node| !matches!(spec[node].kind, ExprKind::Next(_))).then_some(depth)
}
