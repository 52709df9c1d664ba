//! Induction: an invariant that holds at the start, and that every step keeps, holds in runs of any length.
//!
//! A step is taken from every state in the scope that satisfies the invariant, whether or not a run reaches it.

mod cases;
mod obligations;
mod premises;

use embee_spec::{Constraint, Diagnostic, ExprId, FuncId, Scope, Span, TypedSpec};
use embee_state::Stop;
use obligations::{Obligations, ProofObligation};
use premises::Premises;

use crate::finder::InstanceQuery;
use crate::widening::Widening;
use crate::{Instance, SearchSettings, Sizes};

pub struct Induction {
    pub invariant: FuncId,
    /// A step is any one of these.
    pub steps: Vec<FuncId>,
    pub init: Option<FuncId>,
    /// A measure that every step must lower.
    pub variant: Option<FuncId>,
}

pub struct Proof {
    pub scope: String,
    pub start: Option<InductionCase>,
    /// One for each operation that the step predicates choose between.
    pub steps: Vec<InductionCase>,
    /// The facts that were not assumed, because they speak of whole runs.
    pub left_out: Vec<String>,
}

pub struct InductionCase {
    pub label: String,
    pub span: Span,
    /// Nothing in the scope satisfies its premises, so its claims hold trivially.
    pub is_vacuous: bool,
    pub claims: Vec<InductionClaim>,
}

/// One conjunct of the invariant, or the fall of the variant.
pub struct InductionClaim {
    pub label: String,
    pub span: Span,
    /// A smallest state or step that breaks it.
    pub counterexample: Result<Option<Instance>, Stop>,
}

impl Proof {
    pub fn cases(&self) -> impl Iterator<Item = &InductionCase> {
        self.start.iter().chain(&self.steps)
    }

    /// `None` if no claim fails and some are undecided.
    pub fn holds(&self) -> Option<bool> {
        let results = || self.cases().flat_map(|case| &case.claims).map(|claim| &claim.counterexample);
        if results().any(|result| matches!(result, Ok(Some(_)))) {
            Some(false)
        } else {
            results().all(Result::is_ok).then_some(true)
        }
    }
}

/// Adds the formulas of the cases to `spec`. Fails if the predicates do not have the shapes that their roles need.
pub fn prove(
    spec: &mut TypedSpec,
    induction: &Induction,
    scope: &Scope,
    settings: SearchSettings<'_>,
) -> Result<Proof, Diagnostic> {
    let sizes = Sizes::derive(spec, scope)?;
    let mut obligations = Obligations::new(spec, induction)?;
    let start = induction.init.map(|init| obligations.start(init)).transpose()?;
    let steps = induction.steps.iter().map(|&step| obligations.steps(step)).collect::<Result<Vec<_>, _>>()?;
    let (is_temporal, states) = (obligations.is_temporal, obligations.state_sigs());
    let operations: Vec<FuncId> = induction.steps.iter().copied().chain(induction.init).collect();
    let premises =
        if is_temporal { Premises::of_trace(spec) } else { Premises::of_atoms(spec, &states, &operations) };

    let named = operations.iter().chain(&induction.variant).chain([&induction.invariant]);
    let roots = named.map(|&func| spec[func].body).collect();
    let assumed: Vec<&Constraint> =
        premises.of_states.iter().chain(&premises.of_the_start).chain(&premises.of_steps).collect();
    let failures = start.iter().chain(steps.iter().flatten()).flat_map(|obligation| &obligation.failures);
    let goals: Vec<ExprId> = failures.map(|failure| failure.formula).collect();
    let sizes = Sizes { steps: is_temporal.then_some(2..=2), ..sizes };
    let widening = Widening::new(spec, sizes, &assumed, &goals, settings);
    let prover = Prover { spec, widening, roots, settings, is_temporal };
    let at_the_start: Vec<&Constraint> = premises.of_states.iter().chain(&premises.of_the_start).collect();
    let in_a_step: Vec<&Constraint> = premises.of_states.iter().chain(&premises.of_steps).collect();
    Ok(Proof {
        scope: Sizes { steps: None, ..prover.widening.covered.clone() }.describe(prover.spec),
        start: start.map(|start| prover.decide(&start, &at_the_start, 1)),
        steps: steps.iter().flatten().map(|step| prover.decide(step, &in_a_step, 2)).collect(),
        left_out: premises.left_out.clone(),
    })
}

struct Prover<'a> {
    spec: &'a TypedSpec,
    widening: Widening,
    /// The formulas whose string literals are in every state.
    roots: Vec<ExprId>,
    settings: SearchSettings<'a>,
    is_temporal: bool,
}

impl Prover<'_> {
    fn decide(
        &self,
        obligation: &ProofObligation,
        constraints: &[&Constraint],
        states: u32,
    ) -> InductionCase {
        let progress = |doing: &str| (self.settings.progress)(&format!("{}: {doing}", obligation.label));
        let sizes =
            Sizes { steps: self.is_temporal.then_some(states..=states), ..self.widening.covered.clone() };
        let finder = self.widening.finder(
            self.spec,
            &sizes,
            &self.roots,
            SearchSettings { progress: &progress, ..self.settings },
        );
        let find = |goal, smallest| {
            finder.as_ref().map_err(Stop::clone)?.find(InstanceQuery {
                constraints,
                goal: Some(goal),
                smallest,
            })
        };
        let is_vacuous = matches!(find(obligation.enabled, false), Ok(None));
        let claims = obligation.failures.iter().map(|failure| InductionClaim {
            label: failure.label.clone(),
            span: failure.span,
            counterexample: if is_vacuous { Ok(None) } else { find(failure.formula, true) },
        });
        InductionCase {
            label: obligation.label.clone(),
            span: obligation.span,
            is_vacuous,
            claims: claims.collect(),
        }
    }
}
