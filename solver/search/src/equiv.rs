//! Whether two specifications accept the same states.

use embee_spec::{Constraint, Diagnostics, ExprId, ExprKind, Scope, Sort, TemporalOp, TypedSpec};
use embee_state::Stop;

use crate::finder::{InstanceFinder, InstanceQuery};
use crate::merge::merge;
use crate::widening::Widening;
use crate::{Instance, SearchSettings, Sizes};

/// How the first specification stands to the second.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Strength {
    Equivalent,
    /// It accepts only states that the second does, and not all of them.
    Stronger,
    Weaker,
    Incomparable,
}

/// A smallest state that one specification accepts and the other does not.
pub struct Separation {
    pub instance: Instance,
    /// The other's constraints that it breaks.
    pub broken: Vec<Constraint>,
}

pub struct SpecComparison {
    /// Both specifications as one, which the instances and constraints here belong to.
    pub spec: TypedSpec,
    pub scope: String,
    pub only_first: Result<Option<Separation>, Stop>,
    pub only_second: Result<Option<Separation>, Stop>,
    /// Neither accepts any state in the scope, so their equivalence says nothing.
    pub is_vacuous: bool,
}

impl SpecComparison {
    /// `None` if either direction is undecided.
    pub fn strength(&self) -> Option<Strength> {
        Some(match (self.only_first.as_ref().ok()?, self.only_second.as_ref().ok()?) {
            (None, None) => Strength::Equivalent,
            (None, Some(_)) => Strength::Stronger,
            (Some(_), None) => Strength::Weaker,
            (Some(_), Some(_)) => Strength::Incomparable,
        })
    }
}

/// The scope is in the first specification's terms. Fails if the two do not declare the same signatures and fields.
pub fn compare(
    first: TypedSpec,
    second: &TypedSpec,
    scope: &Scope,
    settings: SearchSettings<'_>,
) -> Result<SpecComparison, Diagnostics> {
    let mut spec = first;
    let merged = merge(&mut spec, second).and_then(|theirs| Ok((theirs, Sizes::derive(&spec, scope)?)));
    let (theirs, sizes) =
        merged.map_err(|fault| Diagnostics { sources: spec.sources.clone(), items: vec![fault] })?;
    let ours = spec.constraints.clone();
    let goals = [some_is_broken(&mut spec, &theirs), some_is_broken(&mut spec, &ours)];
    let both: Vec<&Constraint> = ours.iter().chain(&theirs).collect();
    let widening = Widening::new(&spec, sizes, &both, &[], settings);
    let scope = widening.covered.describe(&spec);
    let finder = widening.finder(&spec, &widening.covered, &goals, settings);
    let finder = finder.as_ref().map_err(Stop::clone);
    let only_first = finder.clone().and_then(|finder| separate(finder, &ours, &theirs, goals[0]));
    let only_second = finder.clone().and_then(|finder| separate(finder, &theirs, &ours, goals[1]));
    let is_vacuous = matches!((&only_first, &only_second), (Ok(None), Ok(None)))
        && finder.and_then(|finder| finder.is_satisfiable(&ours.iter().collect::<Vec<_>>())) == Ok(false);
    Ok(SpecComparison { spec, scope, only_first, only_second, is_vacuous })
}

fn some_is_broken(spec: &mut TypedSpec, constraints: &[Constraint]) -> ExprId {
    let mut broken = Vec::new();
    for &Constraint { mut formula, every_step, span, .. } in constraints {
        if every_step && (spec.has_var() || spec.is_temporal(formula)) {
            formula = spec.add_expr(ExprKind::Temporal(TemporalOp::Always, formula), Sort::Formula, span);
        }
        broken.push(spec.add_expr(ExprKind::Not(formula), Sort::Formula, span));
    }
    let span = constraints.first().map(|constraint| constraint.span).unwrap_or_default();
    spec.add_expr(ExprKind::Or(broken), Sort::Formula, span)
}

fn separate(
    finder: &InstanceFinder<'_>,
    accepting: &[Constraint],
    rejecting: &[Constraint],
    goal: ExprId,
) -> Result<Option<Separation>, Stop> {
    let constraints: Vec<&Constraint> = accepting.iter().collect();
    let Some(mut instance) =
        finder.find(InstanceQuery { constraints: &constraints, goal: Some(goal), smallest: true })?
    else {
        return Ok(None);
    };
    instance.witnesses.clear();
    let mut broken = Vec::new();
    for constraint in rejecting {
        if !finder.judge(&instance).satisfies(constraint)? {
            broken.push(constraint.clone());
        }
    }
    Ok(Some(Separation { instance, broken }))
}
