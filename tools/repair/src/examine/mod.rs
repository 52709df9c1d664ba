//! Checks a draft, chooses its integers, and turns its violations into conflict clauses.
//!
//! For each rule that a change may have broken, the planner finds witnesses, and `provenance` explains them.
//! If every explanation depends on the draft's holes, the holes get new values and the check runs again.
//!
//! Invariant: a draft is reported as conforming only if every rule was decided. When a violation cannot be
//! explained, the clause is coarse but still sound: something that the rule reads must change.
//!
//! ```text
//! rule       all n: Node | n.next != n
//! witness    n = a
//! clause     remove a->a, or one of the other tuples that the violation rests on
//! ```

mod rules;
mod witness;

use std::time::Duration;

use embee_engine::Checker;
use embee_state::{Deadline, Evaluator, Observation, Stop};
use foldhash::HashSet;
use num_bigint::BigInt;
pub(crate) use witness::FaultWitness;

use self::rules::SearchRules;
use self::witness::{WitnessClaim, WitnessDescent};
use crate::clause::ConflictClause;
use crate::integers::Chooser;
use crate::provenance::{Grounds, Tracer};
use crate::state::{Draft, RepairSpace};

/// The most sets of values that are tried for one draft's holes. Some violations rule out only the current
/// values, so without a limit the guessing might never end.
const MOST_GUESSES: usize = 24;
const TIME_FOR_INTEGERS: Duration = Duration::from_secs(5);

/// Work is counted in tuples looked at. This much goes into checking even an empty state.
const OVERHEAD: usize = 300;
/// An explanation that takes more than this many passes over the state gives way to a coarse one.
const PASSES_PER_CLAUSE: usize = 200;

/// Limits how many clauses are learned from one draft, and the work spent on them.
#[derive(Clone, Copy)]
pub(crate) struct LearningBudget {
    /// The most witnesses of one rule that are explained.
    per_rule: usize,
    /// Once a rule has given a clause, it gets this many passes over the state, and this much more work.
    passes: usize,
    work: usize,
    /// Whether to go on to the other rules after one has failed.
    goes_on: bool,
}

impl LearningBudget {
    /// Only the verdict, unless holes or tolerated faults make it depend on the witnesses.
    pub const NONE: Self = Self { per_rule: 0, ..Self::ONE };
    pub const ONE: Self = Self { per_rule: 1, passes: 0, work: 0, goes_on: false };
    pub const FEW: Self = Self { per_rule: 4, passes: 8, work: 0, goes_on: true };
    pub const ALL: Self = Self { per_rule: 100_000, passes: 20, work: 1_000_000, goes_on: true };
}

pub(crate) enum Diagnosis {
    /// The draft conforms, with the values that its holes have.
    Conforms,
    /// It does not conform. Each clause holds of every draft that makes its premises.
    Conflicts(Vec<ConflictClause>),
    /// No values of the holes help, and every repair that extends this draft meets the clause.
    Stuck(ConflictClause),
    /// The check was undecided. If the draft does not conform, a repair that extends it meets the clause.
    Doubtful(Stop, ConflictClause),
}

pub(crate) struct Examiner<'a> {
    space: &'a RepairSpace,
    rules: SearchRules,
    /// The checker for the rewritten specification that holds the rules.
    rule_checker: Checker,
    checker: &'a Checker,
    limits: embee_sat::SatOptions,
    /// The order in which to check the rules. The one that failed last comes first, as it is likely to fail
    /// again.
    order: Vec<usize>,
    /// For each rule, whether it is known to hold in the original state.
    held: Vec<bool>,
    /// Faults that are left for later.
    pub tolerated: HashSet<FaultWitness>,
    /// The work of one pass over the state.
    pub size: usize,
    pub work: usize,
}

/// The grounds of a draft's violations, and the reason if a rule was undecided.
type Violations = (Vec<Grounds>, Option<(Stop, usize)>);

impl<'a> Examiner<'a> {
    pub fn new(space: &'a RepairSpace, checker: &'a Checker, limits: embee_sat::SatOptions) -> Self {
        let rules = SearchRules::new(space);
        let tuples: usize =
            space.original.sigs.iter().chain(&space.original.fields).map(|part| part.len()).sum();
        Self {
            space,
            rule_checker: Checker::new(rules.spec.clone(), checker.options().clone()),
            checker,
            limits,
            order: (0..rules.rules.len()).collect(),
            held: vec![false; rules.rules.len()],
            rules,
            tolerated: HashSet::default(),
            size: tuples + OVERHEAD,
            work: 0,
        }
    }

    /// Counts work that the search did itself, and looks at the clock.
    pub fn spend(&mut self, work: usize) -> Result<(), Stop> {
        self.work += work;
        self.limits.deadline.check()
    }

    /// The first few faults, tolerated ones included.
    pub fn faults(&mut self, draft: &Draft<'_>, limit: usize) -> Result<Vec<FaultWitness>, Stop> {
        let state = draft.state().into();
        let session = self.rule_checker.evaluator(&state, 0, self.limits.deadline);
        let mut faults = Vec::new();
        for rule in 0..self.rules.rules.len() {
            faults.extend(self.witnesses(rule, &state, &session, limit)?);
        }
        self.work += self.size + OVERHEAD * faults.len();
        Ok(faults)
    }

    pub fn examine(&mut self, draft: &mut Draft<'_>, mut budget: LearningBudget) -> Result<Diagnosis, Stop> {
        if budget.per_rule == 0 {
            if draft.holes.is_empty() && self.tolerated.is_empty() && self.surely_fails(draft) {
                return Ok(Diagnosis::Conflicts(Vec::new()));
            }
            budget = LearningBudget::ONE;
        }
        let universe = &self.space.original.universe;
        let guesses =
            (0..draft.holes.len()).map(|hole| universe.as_integer(draft.guess(hole)).unwrap_or_default());
        let mut chooser =
            Chooser::new(guesses.collect(), draft.holes.iter().map(|hole| hole.preferred.clone()).collect());
        let mut alternatives = Vec::new();
        for _ in 0..MOST_GUESSES {
            let (grounds, undecided) = self.survey(draft, budget)?;
            let (uncertain, plain): (Vec<_>, Vec<_>) =
                grounds.into_iter().partition(|grounds| grounds.reads_holes);
            if !plain.is_empty() {
                return Ok(Diagnosis::Conflicts(plain.into_iter().map(|grounds| grounds.clause).collect()));
            }
            if uncertain.is_empty() {
                return Ok(undecided.map_or(Diagnosis::Conforms, |(stop, rule)| {
                    Diagnosis::Doubtful(stop, self.coarse(rule, &mut self.tracer(draft)).clause)
                }));
            }
            for Grounds { clause, conditions, .. } in uncertain {
                chooser.avoid(conditions);
                alternatives.push(clause);
            }
            let is_taken = |number: &BigInt| draft.mentions(universe.integer(number)) > 0;
            match chooser.choose(&is_taken, self.limits_for_integers()) {
                Ok(None) => (0..draft.holes.len())
                    .for_each(|hole| draft.set_guess(hole, universe.integer(&chooser.values[hole]))),
                Ok(Some(violations)) => {
                    return Ok(Diagnosis::Stuck(ConflictClause::union(
                        violations.iter().map(|&t| &alternatives[t]),
                        draft,
                    )));
                }
                Err(_) => break,
            }
        }
        self.limits.deadline.check()?;
        let stop = Stop::undecided("no integers were found for one candidate, though some may fit");
        Ok(Diagnosis::Doubtful(stop, ConflictClause::union(&alternatives, draft)))
    }

    fn surely_fails(&mut self, draft: &Draft<'_>) -> bool {
        let (state, changed) = (draft.state().into(), draft.changed_tables());
        let session = self.rule_checker.evaluator(&state, 0, self.limits.deadline);
        let fails = |&rule: &usize| {
            let formula = self.rules.rules[rule].formula.filter(|_| self.may_fail(rule, &changed));
            formula.is_some_and(|formula| session.holds(formula, &[]) == Ok(false))
        };
        let place = self.order.iter().position(fails);
        self.work += self.size / 2;
        place.inspect(|&place| self.order[..=place].rotate_right(1)).is_some()
    }

    fn may_fail(&self, rule: usize, changed: &[bool]) -> bool {
        !self.held[rule] || self.rules.rules[rule].tables.iter().any(|&table| changed[table])
    }

    fn limits_for_integers(&self) -> embee_sat::SatOptions {
        let time =
            self.limits.deadline.remaining().map_or(TIME_FOR_INTEGERS, |left| left.min(TIME_FOR_INTEGERS));
        embee_sat::SatOptions { deadline: Deadline::after(Some(time)), ..self.limits }
    }

    fn tracer<'t>(&'t self, draft: &'t Draft<'_>) -> Tracer<'t> {
        Tracer::new(&self.rules.spec, &self.rules.definitions, draft)
    }

    fn survey(&mut self, draft: &Draft<'_>, budget: LearningBudget) -> Result<Violations, Stop> {
        let (state, changed) = (draft.state().into(), draft.changed_tables());
        let session = self.rule_checker.evaluator(&state, 0, self.limits.deadline);
        let mut tracer = Tracer::new(&self.rules.spec, &self.rules.definitions, draft);
        let (mut grounds, mut undecided) = (Vec::new(), None);
        for place in 0..self.order.len() {
            let rule = self.order[place];
            if !self.may_fail(rule, &changed) {
                continue;
            }
            let mut witnesses =
                match self.witnesses(rule, &state, &session, budget.per_rule + self.tolerated.len()) {
                    Err(stop @ (Stop::Undecided(_) | Stop::NeedsSolver(_))) => {
                        undecided = Some((stop, rule));
                        continue;
                    }
                    witnesses => witnesses?,
                };
            self.work += OVERHEAD * witnesses.len() / 4;
            self.held[rule] |= witnesses.is_empty() && draft.cost() == 0;
            witnesses.retain(|witness| !self.tolerated.contains(witness));
            if !witnesses.is_empty() {
                witnesses.truncate(budget.per_rule);
                grounds.extend(self.learn(rule, &witnesses, budget, &mut tracer)?);
                self.order[..=place].rotate_right(1);
                // Stop at a violation that no value of the holes can mend. Otherwise go on, so that the next
                // guess takes every rule into account.
                if !budget.goes_on && grounds.iter().any(|grounds: &Grounds| !grounds.reads_holes) {
                    break;
                }
            }
        }
        self.work += self.size + tracer.work();
        Ok((grounds, undecided))
    }

    /// Up to `limit` witnesses of the rule's failure. The list is empty if the rule holds.
    fn witnesses(
        &self,
        rule: usize,
        state: &Observation,
        session: &dyn Evaluator,
        limit: usize,
    ) -> Result<Vec<FaultWitness>, Stop> {
        let unexplained = || vec![vec![WitnessClaim::Fails(rule)]];
        let verdict = self.rules.rules[rule].formula.map(|formula| (formula, session.holds(formula, &[])));
        let formula = match verdict {
            Some((_, Ok(true))) => return Ok(Vec::new()),
            Some((formula, Ok(false))) => formula,
            Some((_, Err(stop @ (Stop::Timeout | Stop::Error(_))))) => return Err(stop),
            _ => return Ok(if self.ask_checker(rule, state)? { Vec::new() } else { unexplained() }),
        };
        let (claims, bindings, found) = Default::default();
        let mut descent =
            WitnessDescent { rules: &self.rules, evaluator: session, limit, claims, bindings, found };
        match descent.descend(formula, false) {
            Err(stop @ (Stop::Timeout | Stop::Error(_))) => Err(stop),
            _ if descent.found.is_empty() => Ok(unexplained()),
            _ => Ok(descent.found),
        }
    }

    fn ask_checker(&self, rule: usize, state: &Observation) -> Result<bool, Stop> {
        let constraints = &self.rules.rules[rule].constraints;
        let findings = self.checker.check_only(state, |index| constraints.contains(&index));
        self.limits.deadline.check()?;
        findings.into_truth()
    }

    fn learn(
        &self,
        rule: usize,
        witnesses: &[FaultWitness],
        budget: LearningBudget,
        tracer: &mut Tracer<'_>,
    ) -> Result<Vec<Grounds>, Stop> {
        let (mut learned, work_limit) = (Vec::new(), tracer.work() + budget.passes * self.size + budget.work);
        for witness in witnesses {
            for backward in [false, true] {
                self.limits.deadline.check()?;
                tracer.start(backward, PASSES_PER_CLAUSE * self.size);
                match witness::explain(&self.rules, witness, tracer) {
                    Ok(()) => learned.push(tracer.finish()),
                    Err(_) if learned.is_empty() => return Ok(vec![self.coarse(rule, tracer)]),
                    Err(_) => {}
                }
                if !(tracer.met_cut() && budget.goes_on) {
                    break;
                }
            }
            if tracer.work() > work_limit {
                break;
            }
        }
        Ok(learned)
    }

    /// The fallback explanation, whose clause says only that something which the rule reads must change.
    fn coarse(&self, rule: usize, tracer: &mut Tracer<'_>) -> Grounds {
        tracing::debug!(
            "repair: no finer clause for {}",
            self.space.spec.constraints[self.rules.rules[rule].constraints[0]].name
        );
        tracer.start(false, 0);
        tracer.rest_on_everything(&self.rules.rules[rule].tables);
        tracer.finish()
    }
}
