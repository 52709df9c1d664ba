//! Checks a draft, chooses its integers, and turns its violations into lessons.

mod rules;
mod witness;

use std::time::Duration;

use embee_engine::Checker;
use embee_state::{Deadline, Evaluator, Observation, Stop};
use foldhash::HashSet;
use num_bigint::BigInt;
pub(crate) use witness::Witness;

use self::rules::Rules;
use self::witness::{Claim, Descent};
use crate::integers::Chooser;
use crate::lesson::Lesson;
use crate::provenance::{Grounds, Tracer};
use crate::state::{Draft, Space};

/// A violation that says nothing about other values would otherwise have the holes guessed for ever.
const MOST_GUESSES: usize = 24;
const TIME_FOR_INTEGERS: Duration = Duration::from_secs(5);

/// Work is counted in tuples looked at. This much goes into checking even an empty state.
const OVERHEAD: usize = 300;
/// An explanation that takes more than this many passes over the state gives way to a coarse one.
const PASSES_PER_LESSON: usize = 200;

/// How much to learn from one draft.
#[derive(Clone, Copy)]
pub(crate) struct Appetite {
    per_rule: usize,
    /// Once a rule has given a lesson, it gets this many passes over the state, and this much more work.
    passes: usize,
    work: usize,
    goes_on: bool,
}

impl Appetite {
    /// Only the verdict, unless holes or tolerated faults make it depend on the witnesses.
    pub const NONE: Self = Self { per_rule: 0, ..Self::ONE };
    pub const ONE: Self = Self { per_rule: 1, passes: 0, work: 0, goes_on: false };
    pub const FEW: Self = Self { per_rule: 4, passes: 8, work: 0, goes_on: true };
    pub const ALL: Self = Self { per_rule: 100_000, passes: 20, work: 1_000_000, goes_on: true };
}

pub(crate) enum Finding {
    /// With the holes as they now are.
    Conforms,
    /// It does not conform. Each lesson holds of every draft that makes its premises.
    Lessons(Vec<Lesson>),
    /// No values of the holes help, and every repair that extends this draft meets the lesson.
    Stuck(Lesson),
    /// The draft may conform. If it does not, the lesson leads on.
    Doubtful(Stop, Lesson),
}

pub(crate) struct Examiner<'a> {
    space: &'a Space,
    rules: Rules,
    /// Of the specification in which the rules are written out.
    rule_checker: Checker,
    checker: &'a Checker,
    limits: embee_sat::Options,
    /// The rule that failed last comes first.
    order: Vec<usize>,
    /// By rule: it holds in the original state.
    held: Vec<bool>,
    /// Faults that are left for later.
    pub tolerated: HashSet<Witness>,
    /// The work of one pass over the state.
    pub size: usize,
    pub work: usize,
}

/// The grounds of a draft's violations, and the reason if a rule was undecided.
type Survey = (Vec<Grounds>, Option<(Stop, usize)>);

impl<'a> Examiner<'a> {
    pub fn new(space: &'a Space, checker: &'a Checker, limits: embee_sat::Options) -> Self {
        let rules = Rules::new(space);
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
    pub fn faults(&mut self, draft: &Draft<'_>, limit: usize) -> Result<Vec<Witness>, Stop> {
        let state = draft.state().into();
        let session = self.rule_checker.evaluator(&state, 0, self.limits.deadline);
        let mut faults = Vec::new();
        for rule in 0..self.rules.rules.len() {
            faults.extend(self.witnesses(rule, &state, &session, limit)?);
        }
        self.work += self.size + OVERHEAD * faults.len();
        Ok(faults)
    }

    pub fn examine(&mut self, draft: &mut Draft<'_>, mut appetite: Appetite) -> Result<Finding, Stop> {
        if appetite.per_rule == 0 {
            if draft.holes.is_empty() && self.tolerated.is_empty() && self.surely_fails(draft) {
                return Ok(Finding::Lessons(Vec::new()));
            }
            appetite = Appetite::ONE;
        }
        let universe = &self.space.original.universe;
        let guesses =
            (0..draft.holes.len()).map(|hole| universe.as_integer(draft.guess(hole)).unwrap_or_default());
        let mut chooser =
            Chooser::new(guesses.collect(), draft.holes.iter().map(|hole| hole.home.clone()).collect());
        let mut ways_out = Vec::new();
        for _ in 0..MOST_GUESSES {
            let (grounds, undecided) = self.survey(draft, appetite)?;
            let (uncertain, plain): (Vec<_>, Vec<_>) =
                grounds.into_iter().partition(|grounds| grounds.reads_holes);
            if !plain.is_empty() {
                return Ok(Finding::Lessons(plain.into_iter().map(|grounds| grounds.lesson).collect()));
            }
            if uncertain.is_empty() {
                return Ok(undecided.map_or(Finding::Conforms, |(stop, rule)| {
                    Finding::Doubtful(stop, self.coarse(rule, &mut self.tracer(draft)).lesson)
                }));
            }
            for Grounds { lesson, conditions, .. } in uncertain {
                chooser.avoid(conditions);
                ways_out.push(lesson);
            }
            let is_taken = |number: &BigInt| draft.mentions(universe.integer(number)) > 0;
            match chooser.choose(&is_taken, self.limits_for_integers()) {
                Ok(None) => (0..draft.holes.len())
                    .for_each(|hole| draft.set_guess(hole, universe.integer(&chooser.values[hole]))),
                Ok(Some(traps)) => {
                    return Ok(Finding::Stuck(Lesson::union(traps.iter().map(|&t| &ways_out[t]), draft)));
                }
                Err(_) => break,
            }
        }
        self.limits.deadline.check()?;
        let stop = Stop::undecided("no integers were found for one candidate, though some may fit");
        Ok(Finding::Doubtful(stop, Lesson::union(&ways_out, draft)))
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

    fn limits_for_integers(&self) -> embee_sat::Options {
        let time =
            self.limits.deadline.remaining().map_or(TIME_FOR_INTEGERS, |left| left.min(TIME_FOR_INTEGERS));
        embee_sat::Options { deadline: Deadline::after(Some(time)), ..self.limits }
    }

    fn tracer<'t>(&'t self, draft: &'t Draft<'_>) -> Tracer<'t> {
        Tracer::new(&self.rules.spec, &self.rules.definitions, draft)
    }

    fn survey(&mut self, draft: &Draft<'_>, appetite: Appetite) -> Result<Survey, Stop> {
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
                match self.witnesses(rule, &state, &session, appetite.per_rule + self.tolerated.len()) {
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
                witnesses.truncate(appetite.per_rule);
                grounds.extend(self.learn(rule, &witnesses, appetite, &mut tracer)?);
                self.order[..=place].rotate_right(1);
                // A guess is better for knowing every rule that bears on it.
                if !appetite.goes_on && grounds.iter().any(|grounds: &Grounds| !grounds.reads_holes) {
                    break;
                }
            }
        }
        self.work += self.size + tracer.work();
        Ok((grounds, undecided))
    }

    /// None if the rule holds.
    fn witnesses(
        &self,
        rule: usize,
        state: &Observation,
        session: &dyn Evaluator,
        limit: usize,
    ) -> Result<Vec<Witness>, Stop> {
        let unexplained = || vec![vec![Claim::Fails(rule)]];
        let verdict = self.rules.rules[rule].formula.map(|formula| (formula, session.holds(formula, &[])));
        let formula = match verdict {
            Some((_, Ok(true))) => return Ok(Vec::new()),
            Some((formula, Ok(false))) => formula,
            Some((_, Err(stop @ (Stop::Timeout | Stop::Error(_))))) => return Err(stop),
            _ => return Ok(if self.ask_checker(rule, state)? { Vec::new() } else { unexplained() }),
        };
        let (claims, bindings, found) = Default::default();
        let mut descent = Descent { rules: &self.rules, evaluator: session, limit, claims, bindings, found };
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
        witnesses: &[Witness],
        appetite: Appetite,
        tracer: &mut Tracer<'_>,
    ) -> Result<Vec<Grounds>, Stop> {
        let (mut learned, work_limit) =
            (Vec::new(), tracer.work() + appetite.passes * self.size + appetite.work);
        for witness in witnesses {
            for backward in [false, true] {
                self.limits.deadline.check()?;
                tracer.start(backward, PASSES_PER_LESSON * self.size);
                match witness::explain(&self.rules, witness, tracer) {
                    Ok(()) => learned.push(tracer.finish()),
                    Err(_) if learned.is_empty() => return Ok(vec![self.coarse(rule, tracer)]),
                    Err(_) => {}
                }
                if !(tracer.met_cut() && appetite.goes_on) {
                    break;
                }
            }
            if tracer.work() > work_limit {
                break;
            }
        }
        Ok(learned)
    }

    /// Something that the rule reads must change.
    fn coarse(&self, rule: usize, tracer: &mut Tracer<'_>) -> Grounds {
        tracing::debug!(
            "repair: no finer lesson for {}",
            self.space.spec.constraints[self.rules.rules[rule].constraints[0]].name
        );
        tracer.start(false, 0);
        tracer.rest_on_everything(&self.rules.rules[rule].tables);
        tracer.finish()
    }
}
