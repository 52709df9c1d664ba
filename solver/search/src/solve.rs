//! The `run` and `check` commands of a specification.

use std::io;
use std::time::{Duration, Instant};

use embee_sat::{Arithmetic, Statistics};
use embee_spec::{Command, CommandKind, Constraint, Diagnostic, Span, TypedSpec};
use embee_state::{Deadline, Stop};

use crate::finder::{InstanceFinder, InstanceQuery};
use crate::wrapping::OverflowAnalysis;
use crate::{Instance, SatOptions, SearchSettings, Sizes, WrapAround};

/// Each explanation may take this much longer than the answer did.
const TIME_TO_EXPLAIN: Duration = Duration::from_secs(3);

/// What is wanted beyond Alloy's plain answer.
#[derive(Clone, Copy, Debug, Default)]
pub struct SolveRequest {
    pub prevent_overflows: bool,
    /// How many instances to look for after the first.
    pub further: usize,
    /// Look for conflicts, and for what depends on wrap-around.
    pub explain: bool,
}

/// Why there is no instance. The numbers are positions of constraints, none of which can be left out.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Conflict {
    /// Nothing in the scope satisfies these, whatever the command asks.
    Specification(Vec<usize>),
    /// These rule out the body of a `run`. With none, the body cannot hold in the scope at all.
    Body(Vec<usize>),
    /// The search for one did not finish.
    Unsettled,
}

pub struct Solved {
    /// For a `check`, an instance is a counterexample.
    pub instance: Result<Option<Instance>, Stop>,
    /// Whether this result depends on integers that wrap around.
    pub wrap_around: WrapAround,
    pub further: Vec<(Instance, WrapAround)>,
    /// Why the search for further instances ended early.
    pub further_stop: Option<Stop>,
    pub conflict: Option<Conflict>,
    /// The literals that the bit width does not hold.
    pub unfit_literals: Vec<Span>,
    pub bit_width: u32,
    pub scope: String,
    /// Summed over every formula that was made for the answer.
    pub statistics: Statistics,
}

impl Solved {
    fn unanswered(scope: String) -> Self {
        Self {
            instance: Ok(None),
            wrap_around: WrapAround::Harmless,
            further: Vec::new(),
            further_stop: None,
            conflict: None,
            unfit_literals: Vec::new(),
            bit_width: 0,
            scope,
            statistics: Statistics::default(),
        }
    }

    /// Whether the outcome is not the expected one. Without `expect`, that is only a counterexample.
    pub fn fails(&self, command: &Command) -> bool {
        let expected = command.expect.or((command.kind == CommandKind::Check).then_some(false));
        matches!((&self.instance, expected), (Ok(instance), Some(expected)) if instance.is_some() != expected)
    }
}

/// Fails if the command's scope is not a valid one.
pub fn solve(
    spec: &TypedSpec,
    command: &Command,
    request: SolveRequest,
    settings: SearchSettings<'_>,
) -> Result<Solved, Diagnostic> {
    if let Some(reason) = &command.scope.unsupported {
        let instance = Err(Stop::Undecided(Box::new(reason.clone())));
        return Ok(Solved { instance, ..Solved::unanswered("none".to_owned()) });
    }
    let sizes = Sizes::derive(spec, &command.scope)?;
    let constraints: Vec<&Constraint> = spec.constraints.iter().collect();
    let numbers = OverflowAnalysis { spec, sizes: &sizes, constraints: &constraints, goal: command.goal };
    let mut solved = Solved::unanswered(sizes.describe(spec));
    (solved.unfit_literals, solved.bit_width) = (numbers.unfit_literals(), sizes.bit_width());
    match finder(&numbers, request, settings) {
        Ok(finder) => answer(finder, &numbers, command.kind, request, &mut solved),
        Err(stop) => solved.instance = Err(stop),
    }
    Ok(solved)
}

fn finder<'a>(
    numbers: &OverflowAnalysis<'a>,
    request: SolveRequest,
    settings: SearchSettings<'a>,
) -> Result<InstanceFinder<'a>, Stop> {
    let mut finder = InstanceFinder::new(numbers.spec, numbers.sizes.clone(), &[numbers.goal], settings)?;
    if request.prevent_overflows {
        finder.arithmetic = Arithmetic::Prevented;
    }
    Ok(finder)
}

fn answer(
    mut finder: InstanceFinder<'_>,
    numbers: &OverflowAnalysis<'_>,
    kind: CommandKind,
    request: SolveRequest,
    solved: &mut Solved,
) {
    let (started, settings) = (Instant::now(), finder.settings);
    let query = InstanceQuery { constraints: numbers.constraints, goal: Some(numbers.goal), smallest: false };
    solved.instance = finder.find(query);
    solved.statistics = finder.statistics.get();
    // The answer stands whether or not there is time to explain it.
    let allowed = TIME_TO_EXPLAIN + started.elapsed();
    let briefly = || {
        let limit = settings.options.deadline.remaining().map_or(allowed, |left| left.min(allowed));
        SearchSettings {
            options: SatOptions { deadline: Deadline::after(Some(limit)), ..settings.options },
            ..settings
        }
    };
    let wrap_around = |instance: &Instance| match request.explain && !request.prevent_overflows {
        true => numbers.in_instance(instance, briefly()),
        false => WrapAround::Harmless,
    };
    match &solved.instance {
        Ok(Some(first)) => {
            solved.wrap_around = wrap_around(first);
            if request.further > 0 {
                let mut found = vec![first.clone()];
                solved.further_stop =
                    finder.find_more(query, request.further.saturating_add(1), &mut found).err();
                for instance in found.into_iter().skip(1) {
                    let wraps = wrap_around(&instance);
                    solved.further.push((instance, wraps));
                }
            }
        }
        Ok(None) if request.explain => {
            if finder.is_satisfiable(query.constraints) == Ok(false) {
                let conflict = finder.conflict(query.constraints, None);
                solved.conflict = Some(conflict.map_or(Conflict::Unsettled, Conflict::Specification));
            } else if kind == CommandKind::Run {
                finder.settings = briefly();
                let conflict = finder.conflict(query.constraints, query.goal);
                solved.conflict = Some(conflict.map_or(Conflict::Unsettled, Conflict::Body));
            }
            solved.wrap_around = numbers.in_absence(briefly());
        }
        _ => {}
    }
}

/// Writes a formula in DIMACS form that is satisfiable exactly when the command has an instance.
pub fn write_dimacs(
    spec: &TypedSpec,
    command: &Command,
    request: SolveRequest,
    settings: SearchSettings<'_>,
    out: &mut dyn io::Write,
) -> Result<(), Stop> {
    let fault = |diagnostic| Stop::Error(Box::new(diagnostic));
    let sizes = Sizes::derive(spec, &command.scope).map_err(fault)?;
    let constraints: Vec<&Constraint> = spec.constraints.iter().collect();
    let numbers = OverflowAnalysis { spec, sizes: &sizes, constraints: &constraints, goal: command.goal };
    let query = InstanceQuery { constraints: &constraints, goal: Some(command.goal), smallest: false };
    let written = finder(&numbers, request, settings)?.write_dimacs(query, out)?;
    written.map_err(|error| fault(Diagnostic::error(error.to_string()).at(command.span, "")))
}
