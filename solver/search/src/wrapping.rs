//! Whether the result of a command depends on integers that wrap around.

use embee_sat::{Arithmetic, SatEvaluator};
use embee_spec::{Constraint, ExprId, ExprKind, Sort, Span, TypedSpec};
use embee_state::{Evaluator, Stop, Trace};

use crate::finder::{InstanceFinder, InstanceQuery};
use crate::widening::{Widening, nodes_of};
use crate::{Instance, SearchSettings, Sizes};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum WrapAround {
    /// Exact arithmetic gives the same result.
    #[default]
    Harmless,
    /// Exact arithmetic changes the result: it rejects the instance, or finds one where there was none. The
    /// span is that of a number that overflows.
    Decisive(Option<Span>),
    /// A number may overflow, and the search for the consequences did not finish.
    Unsettled,
}

/// One command, for the questions about its integers.
pub(crate) struct OverflowAnalysis<'a> {
    pub spec: &'a TypedSpec,
    pub sizes: &'a Sizes,
    pub constraints: &'a [&'a Constraint],
    pub goal: ExprId,
}

impl OverflowAnalysis<'_> {
    fn nodes(&self) -> Vec<ExprId> {
        nodes_of(self.spec, self.constraints, &[self.goal])
    }

    fn are_absent(&self) -> bool {
        self.nodes().iter().all(|&node| self.spec[node].sort != Sort::Int)
    }

    /// The user's literals that the bit width does not hold, in source order.
    pub fn unfit_literals(&self) -> Vec<Span> {
        let half = (1_i64 << self.sizes.bit_width()) / 2;
        let is_unfit = |&node: &ExprId| match &self.spec[node].kind {
            ExprKind::Number(number) => {
                !i64::try_from(number).is_ok_and(|number| (-half..half).contains(&number))
            }
            _ => false,
        };
        let written = self.nodes().into_iter().filter(is_unfit).filter(|&node| !self.spec[node].synthetic);
        let mut spans: Vec<Span> = written.map(|node| self.spec[node].span).collect();
        spans.retain(|span| !self.spec.sources.file(span.file).builtin);
        spans.sort_unstable();
        spans.dedup();
        spans
    }

    pub fn in_instance(&self, instance: &Instance, settings: SearchSettings<'_>) -> WrapAround {
        if self.are_absent() {
            return WrapAround::Harmless;
        }
        let Ok(place) = self.first_overflow(&instance.trace, settings) else { return WrapAround::Unsettled };
        for answer in self.answers(&instance.trace, Arithmetic::Exact, settings) {
            match answer {
                Ok(true) => {}
                Ok(false) => return WrapAround::Decisive(place),
                Err(_) if place.is_none() => {}
                Err(_) => return WrapAround::Unsettled,
            }
        }
        WrapAround::Harmless
    }

    /// For a command that has no instance.
    pub fn in_absence(&self, settings: SearchSettings<'_>) -> WrapAround {
        if self.are_absent() {
            return WrapAround::Harmless;
        }
        self.search_exactly(settings).unwrap_or(WrapAround::Unsettled)
    }

    fn search_exactly(&self, settings: SearchSettings<'_>) -> Result<WrapAround, Stop> {
        let Self { spec, sizes, constraints, goal } = *self;
        let widths =
            InstanceFinder::new(spec, sizes.clone(), &[goal], settings)?.measure(constraints, &[goal])?;
        if widths.computed <= sizes.bit_width() as usize {
            return Ok(WrapAround::Harmless);
        }
        let widening = Widening::new(spec, sizes.clone(), constraints, &[goal], settings);
        let finder = widening.finder(spec, &widening.covered, &[goal], settings)?;
        let query = InstanceQuery { constraints, goal: Some(goal), smallest: false };
        let Some((Instance { mut trace, .. }, _)) = finder.find_any(query)? else {
            return Ok(WrapAround::Harmless);
        };
        trace.states.iter_mut().for_each(|state| state.integers = sizes.integers);
        Ok(WrapAround::Decisive(self.first_overflow(&trace, settings).unwrap_or(None)))
    }

    fn first_overflow(&self, trace: &Trace, settings: SearchSettings<'_>) -> Result<Option<Span>, Stop> {
        for answer in self.answers(trace, Arithmetic::Prevented, settings) {
            match answer {
                Ok(_) => {}
                Err(Stop::Undecided(reason)) if reason.message == Arithmetic::OVERFLOW => {
                    return Ok(reason.labels.first().map(|label| label.span));
                }
                Err(Stop::Timeout) => return Err(Stop::Timeout),
                Err(_) => {}
            }
        }
        Ok(None)
    }

    /// The value of each formula that has a number in it: the goal, and each constraint at each step that it covers.
    fn answers(
        &self,
        trace: &Trace,
        arithmetic: Arithmetic,
        settings: SearchSettings<'_>,
    ) -> Vec<Result<bool, Stop>> {
        let spec = self.spec;
        let constraints =
            self.constraints.iter().map(|constraint| (constraint.formula, constraint.every_step));
        let has_number = |&(formula, _): &(ExprId, bool)| {
            spec.reachable([formula]).into_iter().any(|node| spec[node].sort == Sort::Int)
        };
        let formulas: Vec<_> =
            [(self.goal, false)].into_iter().chain(constraints).filter(has_number).collect();
        let mut answers = Vec::new();
        for step in 0..trace.states.len() {
            let evaluator =
                SatEvaluator::new(spec, trace, step, settings.options).with_arithmetic(arithmetic);
            let due = formulas.iter().filter(|&&(_, every_step)| every_step || step == 0);
            answers.extend(due.map(|&(formula, _)| evaluator.holds(formula, &[])));
        }
        answers
    }
}
