//! Decides the predicates of contracts on a copy of the kept state.
//!
//! Invariant: between two checks, the copy together with its pending writes is the kept state. A check first
//! writes the tuples in which the call's entry differs from that, then those of the exit, and last takes both back.

use embee_engine::Checker;
use embee_incremental::{Transitions, TupleChange};
use embee_mapping::{CallEnd, Contract, ContractClause, KeptState};
use embee_monitor::TwoStates;
use embee_spec::{ExprId, FuncId, Kind, TypedSpec};
use embee_state::{Answer, Binding, Evaluator, Observation, Part, Relation, State, StateValue};
use foldhash::HashMap;

use super::Passage;
use super::difference::{ShownTuple, TupleDifference};
use super::twins::Twins;
use crate::scene::Style;

/// The copy catches up with the kept state once it lags by so many tuples.
const MOST_PENDING: usize = 128;

pub(super) struct KeptClauses {
    /// The original specification.
    spec: std::sync::Arc<TypedSpec>,
    /// For the specification in which each part has a copy for the entry.
    checker: Checker,
    transitions: Transitions,
    /// By predicate, and by which of its parameters are read at the exit.
    plans: HashMap<(FuncId, Vec<bool>), ClausePlan>,
}

struct ClausePlan {
    /// The declarations of the parameters, and then the body. None has a prime.
    formulas: Vec<ExprId>,
    /// The fields and the elements of each ordering that these read.
    orders: Vec<Part>,
    /// All the parts that they may read.
    read: Vec<Part>,
}

impl KeptClauses {
    pub fn new(
        contracts: &[Contract],
        checker: &Checker,
        state: &State,
        literals: &[StateValue],
        options: embee_incremental::RecheckOptions,
    ) -> Self {
        let spec = checker.spec();
        let clauses = || contracts.iter().flat_map(|it| [&it.requires, &it.pred, &it.throws]).flatten();
        let with_primes = clauses().filter(|clause| Style::of(spec, clause) == Style::Primes);
        let two_states =
            TwoStates::new(spec, &with_primes.flat_map(|it| formulas(spec, it)).collect::<Vec<_>>());
        let copies = two_states.copies().expect("a formula that looks back in time is given no copy");
        Self {
            plans: clauses()
                .filter_map(|it| Some((key(it), ClausePlan::new(spec, &two_states, it)?)))
                .collect(),
            transitions: Transitions::new(&two_states.spec, &copies, state, literals, options),
            checker: Checker::new(two_states.spec, checker.options().clone()),
            spec: spec.clone(),
        }
    }

    pub fn follow(&mut self, changes: &[TupleChange]) {
        // The latest change stays pending, since the next check may well take it back.
        if self.transitions.pending() > MOST_PENDING {
            self.transitions.settle();
        }
        changes.iter().for_each(|it| self.transitions.write(it.is_added, it.part, &it.tuple));
    }

    /// Checks `requires`. Gives `None` unless it surely holds.
    pub fn check_entry(&mut self, clause: &ContractClause, entry: &CallEnd) -> Option<Passage> {
        let difference = TupleDifference::new(entry, entry, &[]);
        self.check(clause, [entry, entry], &difference, &difference.at_entry(), &Twins::default())
    }

    /// Checks `pred` or `throws`, given the changes since the entry. Gives `None` unless it surely holds.
    pub fn check_call(
        &mut self,
        clause: &ContractClause,
        entry: &CallEnd,
        exit: &CallEnd,
        changes: &[TupleChange],
        state: &mut KeptState,
    ) -> Option<Passage> {
        let (mut difference, mut twins) = (TupleDifference::new(entry, exit, changes), Twins::default());
        let scene;
        let shown = match Style::of(&self.spec, clause) {
            Style::Primes => difference.with_primes(&self.spec)?,
            Style::Postcondition => difference.as_postcondition(&self.spec, entry)?,
            Style::TwoAtoms => {
                difference.forget_detached();
                self.transitions.settle();
                twins = Twins::new(clause, exit, state)?;
                let read = &self.plans.get(&key(clause))?.read;
                scene = twins.scene(&self.spec, &difference, read, &self.transitions)?;
                scene.shown()
            }
        };
        self.check(clause, [entry, exit], &difference, &shown, &twins)
    }

    fn check(
        &mut self,
        clause: &ContractClause,
        ends: [&CallEnd; 2],
        difference: &TupleDifference<'_>,
        shown: &[ShownTuple<'_>],
        twins: &Twins,
    ) -> Option<Passage> {
        // A whole check orders the atoms of both states together, which the kept order does not.
        let plan = self
            .plans
            .get(&key(clause))
            .filter(|plan| shown.iter().all(|it| !plan.orders.contains(&it.part)))?;
        let params = self.spec[clause.func].params.iter().zip(&clause.parameters);
        let bindings = params.map(|(param, parameter)| {
            let value = ends[usize::from(parameter.at_exit)].arguments[parameter.slot].as_ref()?;
            let value = match parameter.at_exit {
                true => Relation::from_cells(value.arity(), twins.at_exit(&value.cells())),
                false => value.clone(),
            };
            Some((param.decl.var, Answer::Relation(value)))
        });
        let bindings: Vec<Binding> = bindings.collect::<Option<_>>()?;

        let (transitions, strings) = (&mut self.transitions, difference.strings(ends));
        strings.iter().for_each(|&string| transitions.pin(true, string));
        shown.iter().for_each(|it| transitions.write(it.before, it.part, it.tuple));
        transitions.settle();
        let differing = shown.iter().filter(|it| it.before != it.after);
        differing.for_each(|it| transitions.write(it.after, it.part, it.tuple));
        let passage = decide(transitions, &self.checker, &plan.formulas, &bindings);
        let unlike_kept = shown.iter().filter(|it| it.after != it.kept);
        unlike_kept.for_each(|it| transitions.write(it.kept, it.part, it.tuple));
        strings.iter().for_each(|&string| transitions.pin(false, string));
        passage
    }
}

/// Applies the pending writes. Gives `None` unless all the formulas hold of that change.
fn decide(
    transitions: &mut Transitions,
    checker: &Checker,
    formulas: &[ExprId],
    bindings: &[Binding],
) -> Option<Passage> {
    let (mut step, mut in_doubt) = (transitions.step(), Vec::new());
    for &formula in formulas {
        match step.holds(formula, bindings) {
            Some(true) => {}
            Some(false) => return None,
            None => in_doubt.push(formula),
        }
    }
    if in_doubt.is_empty() {
        return Some(Passage::ByChange);
    }
    let state = Observation::from(step.state());
    let queries = checker.evaluator(&state, 0, checker.deadline());
    in_doubt.iter().all(|&formula| queries.holds(formula, bindings) == Ok(true)).then_some(Passage::ByQuery)
}

impl ClausePlan {
    /// `None` if a formula looks anywhere but at the two ends of the call.
    fn new(spec: &TypedSpec, two_states: &TwoStates, clause: &ContractClause) -> Option<Self> {
        let (written, has_primes) = (formulas(spec, clause), Style::of(spec, clause) == Style::Primes);
        let at_exit = clause.parameters.iter().map(|parameter| parameter.at_exit).chain([false]);
        let without_primes = |(&formula, at_exit): (&ExprId, bool)| match has_primes && !at_exit {
            true => two_states.formula(formula),
            false => (!spec.is_temporal(formula)).then_some(formula),
        };
        let reads: Vec<_> = written.iter().map(|&formula| spec.reads(formula)).collect();
        let read: Vec<_> = reads.iter().flat_map(|it| &it.fields).copied().collect();
        let mut orders = Vec::new();
        for ordering in spec.orderings.iter().filter(|it| read.contains(&it.first) || read.contains(&it.next))
        {
            let Kind::Sig(elements) = ordering.elements else { return None };
            orders.extend([Part::Field(ordering.first), Part::Field(ordering.next), Part::Sig(elements)]);
        }
        Some(Self {
            formulas: written.iter().zip(at_exit).map(without_primes).collect::<Option<_>>()?,
            orders,
            read: Part::all(spec)
                .filter(|part| reads.iter().any(|it| it.universe || part.is_read(spec, it)))
                .collect(),
        })
    }
}

fn key(clause: &ContractClause) -> (FuncId, Vec<bool>) {
    (clause.func, clause.parameters.iter().map(|parameter| parameter.at_exit).collect())
}

fn formulas(spec: &TypedSpec, clause: &ContractClause) -> Vec<ExprId> {
    let func = &spec[clause.func];
    func.params.iter().map(|param| param.conforms).chain([func.body]).collect()
}
