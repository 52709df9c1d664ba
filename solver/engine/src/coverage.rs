//! Finds the parts of constraints that no state ever put to the test, so that their passing shows nothing.
//!
//! Each such part gets a probe, which is a closed formula that is true when the part is reached. For the
//! premise of `all n: Node | n.red implies n.parent.black`, that is `some n: Node | n.red`. A probe is
//! evaluated until it has been true once, so coverage costs little after the first few states.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use embee_spec::{
    Constraint, ConstraintKind, Decl, ExprId, ExprKind, Multiplicity, Quantifier, Sort, Span, TemporalOp,
    TypedSpec, with_stack,
};
use embee_state::{Deadline, Evaluator, Observation};

use crate::Checker;
use crate::engines::Engines;
use crate::inline::{Inliner, is_library};
use crate::timing::with_grace;

/// Inlined `let`s can share one formula exponentially often.
const MAX_PARTS: usize = 10_000;

#[derive(Clone, Debug)]
pub struct Gap {
    /// The constraint, or the signature.
    pub constraint: String,
    pub span: Span,
    pub message: String,
}

/// How far into the constraints coverage looks.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Depth {
    /// Only at the outermost ranges of facts, which is cheap enough to do on every check.
    Ranges,
    /// At every signature, range, premise and branch.
    Parts,
}

pub struct Coverage {
    engines: Engines,
    probes: Vec<CoverageProbe>,
    /// The facts in which each line is an `all` or a `no`. Each has its report, and a probe for each line's range.
    ranged_facts: Vec<(Gap, Vec<usize>)>,
}

struct CoverageProbe {
    formula: ExprId,
    /// What to report if it is never reached. The probes of `ranged_facts` are reported by their fact.
    gap: Option<Gap>,
    /// The probe of the enclosing part. While that is unreached, this one says nothing new.
    within: Option<usize>,
    reached: AtomicBool,
}

impl Coverage {
    pub fn new(checker: &Checker, depth: Depth) -> Self {
        let spec = checker.spec();
        let mut inliner = Inliner::new(spec);
        let is_wanted = |constraint: &&Constraint| match depth {
            Depth::Ranges => !spec.is_background(constraint),
            Depth::Parts => !is_library(spec, constraint.span),
        };
        let written = spec.constraints.iter().filter(is_wanted);
        let formulas: Vec<_> =
            written.map(|constraint| (constraint, inliner.inline(constraint.formula))).collect();
        let mut finder =
            ProbeFinder { spec: inliner.spec, probes: Vec::new(), context: Vec::new(), parts_left: 0 };
        let mut ranged_facts = Vec::new();
        for &(constraint, formula) in
            formulas.iter().filter(|(constraint, _)| !spec.is_background(constraint))
        {
            finder.parts_left = MAX_PARTS;
            let probes = finder.probe_ranges(formula).filter(|probes| !probes.is_empty());
            ranged_facts.extend(probes.map(|probes| (vacuous(constraint), probes)));
        }
        if depth == Depth::Parts {
            finder.probe_signatures();
            for (constraint, formula) in formulas {
                finder.parts_left = MAX_PARTS;
                finder.visit(constraint, formula, None);
            }
        }
        Self { engines: checker.engines.for_spec(Arc::new(finder.spec)), probes: finder.probes, ranged_facts }
    }

    /// Whether no further state could add anything.
    pub fn is_complete(&self) -> bool {
        self.probes.iter().all(CoverageProbe::is_reached)
    }

    pub fn observe(&self, checker: &Checker, observation: &Observation) {
        self.observe_until(observation, checker.deadline());
    }

    /// As [`Self::observe`], in what is left of the time for this state.
    pub fn observe_until(&self, observation: &Observation, deadline: Deadline) {
        if self.is_complete() {
            return;
        }
        let (trace, deadline) = (&observation.trace, with_grace(deadline));
        for (step, state) in trace.states.iter().enumerate() {
            let evaluator = self.engines.planned(trace, step, deadline).guarded_by(observation);
            for probe in self.probes.iter().filter(|probe| !probe.is_reached() && self.is_exposed(probe)) {
                // What cannot be evaluated is not claimed as a gap.
                let open = embee_sat::reads(&self.engines.spec, probe.formula, &state.open);
                if open || evaluator.holds(probe.formula, &[]) != Ok(false) {
                    probe.reached.store(true, Ordering::Relaxed);
                }
            }
        }
    }

    /// The probes that the next state would be asked about.
    pub fn unreached(&self) -> Vec<usize> {
        let is_asked = |probe: &CoverageProbe| !probe.is_reached() && self.is_exposed(probe);
        (0..self.probes.len()).filter(|&index| is_asked(&self.probes[index])).collect()
    }

    /// The specification with a further fact for each of these probes, which says that it is not reached.
    /// A state that conforms to that has nothing to add to the coverage.
    pub fn forbidding(&self, probes: &[usize]) -> TypedSpec {
        let mut spec = TypedSpec::clone(&self.engines.spec);
        for probe in probes.iter().map(|&index| self.probes[index].formula) {
            let (name, span) = ("a probe of coverage".to_owned(), spec[probe].span);
            let formula = spec.add_expr(ExprKind::Not(probe), Sort::Formula, span);
            spec.constraints.push(Constraint {
                name,
                kind: ConstraintKind::Fact,
                formula,
                every_step: false,
                span,
            });
        }
        spec
    }

    /// The facts whose range was empty in every state, so that they could not fail.
    pub fn vacuous_facts(&self) -> Vec<Gap> {
        let is_vacuous = |probes: &[usize]| probes.iter().all(|&probe| !self.probes[probe].is_reached());
        self.ranged_facts
            .iter()
            .filter(|(_, probes)| is_vacuous(probes))
            .map(|(gap, _)| gap.clone())
            .collect()
    }

    /// A place that a constraint reaches by several calls is a gap only if none of them tests it.
    pub fn gaps(&self) -> Vec<Gap> {
        let same = |a: &Gap, b: &Gap| a.constraint == b.constraint && a.span == b.span;
        let with_gaps = || self.probes.iter().filter_map(|probe| Some((probe, probe.gap.as_ref()?)));
        let mut gaps: Vec<Gap> = Vec::new();
        for (_, gap) in with_gaps().filter(|(probe, _)| !probe.is_reached() && self.is_exposed(probe)) {
            let reached_elsewhere = with_gaps().any(|(probe, other)| probe.is_reached() && same(other, gap));
            if !reached_elsewhere && !gaps.iter().any(|other| same(other, gap)) {
                gaps.push(gap.clone());
            }
        }
        gaps
    }

    /// Whether the part around the probe has been reached, so that the probe is worth asking.
    fn is_exposed(&self, probe: &CoverageProbe) -> bool {
        probe.within.is_none_or(|outer| self.probes[outer].is_reached())
    }
}

fn vacuous(constraint: &Constraint) -> Gap {
    // A signature's fact has the signature's name, which alone would not say what is meant.
    let name = match constraint.kind {
        ConstraintKind::SignatureFact(_) => format!("the fact of {}", constraint.name),
        _ => constraint.name.clone(),
    };
    Gap { constraint: name, span: constraint.span, message: "its range was always empty".to_owned() }
}

impl CoverageProbe {
    fn new(formula: ExprId, gap: Option<Gap>, within: Option<usize>) -> Self {
        Self { formula, gap, within, reached: AtomicBool::new(false) }
    }

    fn is_reached(&self) -> bool {
        self.reached.load(Ordering::Relaxed)
    }
}

/// One of the conditions under which a part is evaluated at all.
#[derive(Clone)]
enum ProbeCondition {
    Exists(Vec<Decl>),
    Holds(ExprId),
}

struct ProbeFinder {
    spec: TypedSpec,
    probes: Vec<CoverageProbe>,
    context: Vec<ProbeCondition>,
    parts_left: usize,
}

impl ProbeFinder {
    /// If each line of the formula is an `all` or a `no` over some range, adds a probe for each range.
    fn probe_ranges(&mut self, formula: ExprId) -> Option<Vec<usize>> {
        self.parts_left = self.parts_left.checked_sub(1)?;
        let span = self.spec[formula].span;
        match self.spec[formula].kind.clone() {
            ExprKind::And(lines) => {
                let probes = lines.into_iter().map(|line| with_stack(|| self.probe_ranges(line)));
                Some(probes.collect::<Option<Vec<_>>>()?.concat())
            }
            ExprKind::Temporal(TemporalOp::Always, body) => self.probe_ranges(body),
            ExprKind::Quantified { quantifier: Quantifier::All | Quantifier::No, decls, body }
                if decls.iter().all(|decl| !decl.higher_order && !self.spec.is_temporal(decl.domain)) =>
            {
                let body = self.formula(ExprKind::And(self.lowered_guards(body)), span);
                let is_filled =
                    self.formula(ExprKind::Quantified { quantifier: Quantifier::Some, decls, body }, span);
                self.probes.push(CoverageProbe::new(is_filled, None, None));
                Some(vec![self.probes.len() - 1])
            }
            _ => None,
        }
    }

    fn probe_signatures(&mut self) {
        for sig in self.spec.sig_ids() {
            let (name, span) = (self.spec[sig].name.clone(), self.spec[sig].span);
            if !is_library(&self.spec, span) {
                let atoms = self.spec.add_expr(ExprKind::Sig(sig), Sort::Relation(1), span);
                let formula = self.formula(ExprKind::Test(Multiplicity::Some, atoms), span);
                let gap =
                    Gap { constraint: name, span, message: "this signature never had an object".to_owned() };
                self.probes.push(CoverageProbe::new(formula, Some(gap), None));
            }
        }
    }

    fn visit(&mut self, constraint: &Constraint, formula: ExprId, within: Option<usize>) {
        let node = self.spec[formula].clone();
        if self.parts_left == 0 || node.sort != Sort::Formula {
            return;
        }
        self.parts_left -= 1;
        let branch = |finder: &mut Self,
                      conditions: Vec<ProbeCondition>,
                      place: ExprId,
                      message: &str,
                      inner: ExprId| {
            finder.enter(
                constraint,
                conditions,
                (!node.synthetic).then_some((place, message)),
                inner,
                within,
            );
        };
        with_stack(|| match node.kind.clone() {
            ExprKind::Quantified { decls, body, .. } if decls.iter().all(|decl| !decl.higher_order) => {
                let place = decls.last().map_or(formula, |decl| decl.domain);
                let guards = self.lowered_guards(body);
                let message = if guards.is_empty() {
                    "this range was always empty"
                } else {
                    "this range never had enough distinct objects"
                };
                let conditions = [ProbeCondition::Exists(decls)]
                    .into_iter()
                    .chain(guards.into_iter().map(ProbeCondition::Holds));
                branch(self, conditions.collect(), place, message, body);
            }
            ExprKind::Quantified { .. } | ExprKind::Let { .. } | ExprKind::Call { .. } => {}
            ExprKind::Implies(premise, conclusion) => {
                self.visit(constraint, premise, within);
                branch(
                    self,
                    vec![ProbeCondition::Holds(premise)],
                    premise,
                    "this premise never held",
                    conclusion,
                );
            }
            ExprKind::If { condition, then, otherwise } => {
                let negated = self.formula(ExprKind::Not(condition), node.span);
                branch(
                    self,
                    vec![ProbeCondition::Holds(condition)],
                    then,
                    "this branch was never taken",
                    then,
                );
                branch(
                    self,
                    vec![ProbeCondition::Holds(negated)],
                    otherwise,
                    "this branch was never taken",
                    otherwise,
                );
            }
            other => other.children().into_iter().for_each(|child| self.visit(constraint, child, within)),
        });
    }

    /// The distinctness that `disj` puts in front of a quantifier's body.
    fn lowered_guards(&self, body: ExprId) -> Vec<ExprId> {
        let is_guard = |&part: &ExprId| self.spec[part].synthetic;
        match &self.spec[body].kind {
            &ExprKind::Implies(guard, _) if self.spec[body].synthetic && is_guard(&guard) => vec![guard],
            ExprKind::And(parts) if self.spec[body].synthetic => {
                parts.iter().rev().skip(1).copied().filter(is_guard).collect()
            }
            _ => Vec::new(),
        }
    }

    fn enter(
        &mut self,
        constraint: &Constraint,
        conditions: Vec<ProbeCondition>,
        gap: Option<(ExprId, &str)>,
        inner: ExprId,
        mut within: Option<usize>,
    ) {
        // A probe looks at one state, so it cannot follow a condition over time.
        let over_time = |condition: &ProbeCondition| match condition {
            ProbeCondition::Exists(decls) => decls.iter().any(|decl| self.spec.is_temporal(decl.domain)),
            ProbeCondition::Holds(formula) => self.spec.is_temporal(*formula),
        };
        if conditions.iter().any(over_time) {
            return;
        }
        let outer = self.context.len();
        self.context.extend(conditions);
        if let Some((place, message)) =
            gap.filter(|&(place, _)| !is_library(&self.spec, self.spec[place].span))
        {
            let gap = Gap {
                constraint: constraint.name.clone(),
                span: self.spec[place].span,
                message: message.to_owned(),
            };
            let formula = self.reached_formula(gap.span);
            self.probes.push(CoverageProbe::new(formula, Some(gap), within));
            within = Some(self.probes.len() - 1);
        }
        self.visit(constraint, inner, within);
        self.context.truncate(outer);
    }

    fn reached_formula(&mut self, span: Span) -> ExprId {
        let truth = self.formula(ExprKind::Bool(true), span);
        self.context.clone().into_iter().rev().fold(truth, |body, condition| match condition {
            ProbeCondition::Exists(decls) => {
                self.formula(ExprKind::Quantified { quantifier: Quantifier::Some, decls, body }, span)
            }
            ProbeCondition::Holds(formula) => self.formula(ExprKind::And(vec![formula, body]), span),
        })
    }

    fn formula(&mut self, kind: ExprKind, span: Span) -> ExprId {
        self.spec.add_expr(kind, Sort::Formula, span)
    }
}
