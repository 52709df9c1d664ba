//! What a specification's temporal properties need of the dumps that are to be their steps.

use embee_engine::Inliner;
use embee_mapping::Mapping;
use embee_spec::{Constraint, Diagnostic, ExprId, ExprKind, Kind, Quantifier, SigId, Sort, Span, TypedSpec};
use embee_spec::{TemporalOp, Types, with_stack};
use foldhash::HashMap;

pub struct RunRules {
    /// By constraint: whether it is for the monitor, and not for each dump alone.
    pub is_monitored: Vec<bool>,
    /// If no fact looks further than a few primes: the last step that any reads, and why a longer run is refused.
    horizon: Option<(usize, Vec<Diagnostic>)>,
    /// The constraints, by position, that relate one step to another, and so need every step in order.
    pub relating_steps: Vec<usize>,
    /// The signatures whose objects are followed from one step to another, each with a place where that is done.
    pub followed: Vec<(SigId, Span)>,
    /// The ranges of the outermost `all`s around temporal operators, each with its constraint's position.
    pub first_ranges: Vec<(usize, ExprId)>,
}

impl RunRules {
    /// `None` if each dump is a state of its own.
    pub fn new(mapping: &Mapping) -> Option<Self> {
        let spec = &**mapping.spec();
        let is_temporal = |constraint: &Constraint| spec.is_temporal(constraint.formula);
        let has_temporal = spec.constraints.iter().any(is_temporal);
        // Under contracts, `var` is there for the primes of their predicates.
        if !has_temporal && (!spec.has_var() || !mapping.contracts().is_empty()) {
            return None;
        }
        let is_monitored: Vec<_> =
            spec.constraints.iter().map(|constraint| embee_monitor::is_monitored(spec, constraint)).collect();
        let monitored = || spec.constraints.iter().enumerate().filter(|&(index, _)| is_monitored[index]);
        let ranges = |(index, constraint): (usize, &Constraint)| {
            let ranges =
                if constraint.every_step { Vec::new() } else { first_ranges(spec, constraint.formula) };
            ranges.into_iter().map(move |range| (index, range))
        };
        let horizon = primes_at_most(spec)
            .map(|primes| (primes, monitored().map(|(_, found)| first_states_only(found, primes)).collect()));
        Some(Self {
            horizon,
            relating_steps: monitored()
                .filter(|(_, constraint)| !is_invariant(spec, constraint.formula))
                .map(|(index, _)| index)
                .collect(),
            followed: followed(spec, monitored().map(|(_, constraint)| constraint.formula)),
            first_ranges: monitored().flat_map(ranges).collect(),
            is_monitored,
        })
    }

    /// Whether a run may have any number of steps.
    pub fn is_endless(&self) -> bool {
        self.horizon.is_none()
    }

    /// Why the run is refused once it has this step, counted from 0: no fact would look at it.
    pub fn unchecked_at(&self, step: usize) -> Vec<Diagnostic> {
        let passed = self.horizon.as_ref().filter(|&&(last, _)| step > last);
        passed.map(|(_, refusals)| refusals.clone()).unwrap_or_default()
    }
}

/// How many steps ahead the constraints look, if the prime is their only temporal operator. `n'' > n` gives 2.
fn primes_at_most(spec: &TypedSpec) -> Option<usize> {
    fn depth(spec: &TypedSpec, expr: ExprId, known: &mut HashMap<ExprId, Option<usize>>) -> Option<usize> {
        if !spec.is_temporal(expr) {
            return Some(0);
        }
        // The entry is `None` while it is worked out, so a recursive call has no bound.
        if let Some(found) = known.insert(expr, None) {
            known.insert(expr, found);
            return found;
        }
        let kind = &spec[expr].kind;
        let mut inner = |part| with_stack(|| depth(spec, part, known));
        let own = match *kind {
            ExprKind::Next(_) => 1,
            ExprKind::Call { func, .. } => inner(spec[func].body)?,
            _ if kind.is_temporal() => return None,
            _ => 0,
        };
        let below = kind.children().into_iter().try_fold(0, |most, part| Some(inner(part)?.max(most)))?;
        known.insert(expr, Some(own + below));
        Some(own + below)
    }
    let mut known = HashMap::default();
    spec.constraints.iter().try_fold(0, |most, found| Some(depth(spec, found.formula, &mut known)?.max(most)))
}

fn first_states_only(constraint: &Constraint, primes: usize) -> Diagnostic {
    let (states, why) = match primes {
        0 => ("state".to_owned(), "it reads something `var`, and no fact has a temporal operator"),
        _ => (format!("{} states", primes + 1), "a prime looks one step ahead, and no fact has `always`"),
    };
    Diagnostic::error(format!("`{}` would be checked in the first {states} only", constraint.name))
        .at(constraint.span, why)
        .help("to check it at every step, put its body in `always { ... }`")
}

/// Whether the formula only asks for something of each state alone. If it is false in some of the steps,
/// it is then false in all of them together.
fn is_invariant(spec: &TypedSpec, formula: ExprId) -> bool {
    let is_static = |expr: ExprId| !spec.is_temporal(expr);
    is_static(formula)
        || with_stack(|| match spec[formula].kind {
            ExprKind::Temporal(TemporalOp::Always, body) => is_invariant(spec, body),
            ExprKind::And(ref parts) => parts.iter().all(|&part| is_invariant(spec, part)),
            ExprKind::Implies(given, body) | ExprKind::Let { value: given, body, .. } => {
                is_static(given) && is_invariant(spec, body)
            }
            ExprKind::Quantified { quantifier: Quantifier::All, ref decls, body } => {
                decls.iter().all(|decl| is_static(decl.domain)) && is_invariant(spec, body)
            }
            ExprKind::Call { func, ref args } if !spec[func].is_recursive => {
                args.iter().all(|&arg| is_static(arg)) && is_invariant(spec, spec[func].body)
            }
            _ => false,
        })
}

/// The ranges that are read in the first state alone: `Job` in `all j: Job | always j.cost > 0`, if it is `var`.
fn first_ranges(spec: &TypedSpec, formula: ExprId) -> Vec<ExprId> {
    with_stack(|| match spec[formula].kind {
        ExprKind::And(ref lines) => lines.iter().flat_map(|&line| first_ranges(spec, line)).collect(),
        ExprKind::Call { func, ref args } if args.is_empty() && !spec[func].is_recursive => {
            first_ranges(spec, spec[func].body)
        }
        ExprKind::Quantified { quantifier: Quantifier::All | Quantifier::No, ref decls, body }
            if spec.is_temporal(body) =>
        {
            let is_closed = |range: ExprId| spec.free_vars(range).is_empty() && !spec.is_temporal(range);
            let ranges = decls.iter().map(|decl| decl.domain);
            let varying = ranges.filter(|&range| is_closed(range) && !embee_monitor::is_static(spec, range));
            varying.chain(first_ranges(spec, body)).collect()
        }
        _ => Vec::new(),
    })
}

/// An object crosses from one step to another in two ways: as the value of a variable that is used under a
/// temporal operator, or in a primed relation. `#Job'` and `some Job'` only count the objects, so they are free.
fn followed(spec: &TypedSpec, formulas: impl Iterator<Item = ExprId>) -> Vec<(SigId, Span)> {
    let mut inliner = Inliner::new(spec);
    let roots: Vec<_> = formulas.map(|formula| inliner.inline(formula)).collect();
    let spec = &inliner.spec;
    let (types, nodes) = (Types::new(spec), spec.reachable(roots));
    let only_counted = |primed: ExprId| {
        let mut users = nodes.iter().filter(|&&user| spec[user].kind.children().contains(&primed));
        users.all(|&user| matches!(spec[user].kind, ExprKind::Count(_) | ExprKind::Test(..)))
    };
    let mut followed: Vec<(SigId, Span)> = Vec::new();
    for &node in nodes.iter().filter(|&&node| spec[node].kind.is_temporal()) {
        let free = spec.free_vars(node);
        let is_free = |&inner: &ExprId| matches!(spec[inner].kind, ExprKind::Var(var) if free.contains(&var));
        let mut crossing: Vec<_> = spec.reachable([node]).into_iter().filter(is_free).collect();
        crossing.extend((spec[node].sort != Sort::Formula && !only_counted(node)).then_some(node));
        let holds = |expr: ExprId, sig: SigId| match spec[expr].sort {
            Sort::Relation(arity) => (0..arity).any(|column| types.may_hold(expr, column, Kind::Sig(sig))),
            _ => false,
        };
        for sig in spec.primary_sigs().filter(|&sig| crossing.iter().any(|&expr| holds(expr, sig))) {
            if followed.iter().all(|&(known, _)| known != sig) {
                followed.push((sig, spec[node].span));
            }
        }
    }
    followed
}
