//! Chooses values for the parts that a state leaves open, such as a free ordering. The rest of the state is
//! constant.

use std::collections::BTreeSet;

use embee_spec::{
    Constraint, Diagnostic, ExprId, ExprKind, FieldId, Kind, Multiplicity, SigId, SigKind, TypedSpec,
};
use embee_state::{Binding, Integers, Part, Relation, State, StateValue, Stop, Trace};

use crate::bounds::{integers_of_width, products};
use crate::circuit::Lit;
use crate::options::UNROLLING;
use crate::{Bounds, Problem, SatOptions, Satisfiability, Statistics};

pub struct Completion {
    /// The completed trace. It satisfies every constraint that is in none of the conflicts.
    pub trace: Trace,
    /// Disjoint minimal sets of constraints, by position, that no choice satisfies.
    pub conflicts: Vec<Vec<usize>>,
    pub statistics: Statistics,
}

/// Whether the expression, or a function that it calls, reads one of the parts.
pub fn reads(spec: &TypedSpec, expr: ExprId, parts: &[Part]) -> bool {
    if parts.is_empty() {
        return false;
    }
    let reads = spec.reads(expr);
    parts.iter().any(|part| part.is_read(spec, &reads))
}

pub(crate) fn refuse_open(spec: &TypedSpec, expr: ExprId, trace: &Trace) -> Result<(), Stop> {
    if !reads(spec, expr, &trace.states[0].open) {
        return Ok(());
    }
    let reason = Diagnostic::error("this reads a part that the state leaves open").at(spec[expr].span, "");
    Err(Stop::NeedsSolver(Box::new(reason)))
}

/// Chooses what the trace leaves open so that the constraints hold.
///
/// Declarations and the facts of `util/` modules are taken as given, and are in a conflict only if
/// they clash among themselves.
pub fn complete(
    spec: &TypedSpec,
    trace: &Trace,
    constraints: &[&Constraint],
    bindings: &[Binding],
    options: SatOptions,
) -> Result<Completion, Stop> {
    let choices = OpenBounds::new(spec, trace, options.max_circuit)?;
    let search = || -> Result<Completion, Stop> {
        let mut problem = Problem::new(spec, &choices.bounds, options)?;
        problem.unroll_recursion(UNROLLING);
        problem.bind(bindings)?;
        let lits = constraints.iter().map(|constraint| problem.constraint(constraint));
        let lits: Vec<Lit> = lits.collect::<Result<_, _>>()?;
        let mut conflicts = Vec::new();
        if problem.solve(&lits)? != Satisfiability::Satisfiable {
            let (given, stated) = (0..lits.len()).partition(|&index| spec.is_background(constraints[index]));
            let given = set_aside_conflicts(&mut problem, &[], given, &lits, &mut conflicts)?;
            set_aside_conflicts(&mut problem, &given, stated, &lits, &mut conflicts)?;
        }
        Ok(Completion { trace: problem.trace(), conflicts, statistics: problem.statistics() })
    };
    let completion = search().map_err(suggest_mapping)?;
    let blamed = || completion.conflicts.iter().flatten().map(|&index| constraints[index]);
    match choices.partial.iter().find(|&&part| blamed().any(|blamed| reads(spec, blamed.formula, &[part]))) {
        Some(&part) => Err(suggest_mapping(not_all_tried(spec, part))),
        None => Ok(completion),
    }
}

/// Moves conflicts out of `members` until the rest can hold, and returns their literals. The problem
/// is left with an instance of them.
fn set_aside_conflicts(
    problem: &mut Problem<'_>,
    background: &[Lit],
    mut members: Vec<usize>,
    lits: &[Lit],
    conflicts: &mut Vec<Vec<usize>>,
) -> Result<Vec<Lit>, Stop> {
    loop {
        let candidates: Vec<Lit> = members.iter().map(|&index| lits[index]).collect();
        let Some(conflict) =
            problem.minimal_conflict(background, &candidates)?.filter(|found| !found.is_empty())
        else {
            return Ok(candidates);
        };
        let conflict: Vec<usize> = conflict.into_iter().map(|position| members[position]).collect();
        members.retain(|index| !conflict.contains(index));
        conflicts.push(conflict);
    }
}

fn not_all_tried(spec: &TypedSpec, part: Part) -> Stop {
    let (name, span) = (part.name(spec), part.span(spec));
    let message = format!("no value that was tried for `{name}` fits, but it has infinitely many");
    Stop::Undecided(Box::new(Diagnostic::error(message).at(span, "the state leaves this open")))
}

fn suggest_mapping(stop: Stop) -> Stop {
    let help = "the mapping can supply what is open: an order under [order], a field under [field]";
    match stop {
        Stop::Undecided(reason) => Stop::Undecided(Box::new(reason.help(help))),
        other => other,
    }
}

struct OpenBounds {
    bounds: Bounds,
    /// The parts that could also take values outside their bounds.
    partial: Vec<Part>,
}

impl OpenBounds {
    fn new(spec: &TypedSpec, trace: &Trace, limit: usize) -> Result<Self, Stop> {
        let mut choices = Self { bounds: Bounds::exactly(trace), partial: Vec::new() };
        let candidates = Candidates::new(spec, trace, limit)?;
        for &part in &trace.states[0].open {
            let (upper, partial) = match part {
                Part::Sig(sig) => {
                    let kind = Kind::Sig(sig);
                    let partial = spec[sig].kind == SigKind::TopLevel || candidates.is_partial(kind);
                    (Relation::from_cells(1, candidates.of(kind)), partial)
                }
                Part::Field(field) => {
                    let partial =
                        spec[field].products.iter().flatten().any(|&kind| candidates.is_partial(kind));
                    let width = candidates.free_width(field);
                    choices.bounds.free_integers.extend(width.map(|width| (field, width)));
                    (candidates.tuples(field, width.is_some(), limit).map_err(suggest_mapping)?, partial)
                }
            };
            if partial {
                choices.partial.push(part);
            }
            for (least, most) in &mut choices.bounds.steps {
                (least[part], most[part]) = (Relation::empty(upper.arity()), upper.clone());
            }
        }
        Ok(choices)
    }
}

/// The values that an open part may hold.
struct Candidates<'a> {
    spec: &'a TypedSpec,
    trace: &'a Trace,
    integers: Vec<StateValue>,
}

impl<'a> Candidates<'a> {
    fn new(spec: &'a TypedSpec, trace: &'a Trace, limit: usize) -> Result<Self, Stop> {
        let first = &trace.states[0];
        if let Integers::Wrapping { bit_width, .. } = first.integers {
            return Ok(Self { spec, trace, integers: integers_of_width(bit_width, limit)? });
        }
        // The candidates are the integers of the state and of the specification, and enough from 0 up to
        // number the objects.
        let mut integers: BTreeSet<StateValue> =
            (0..=first.scope(spec) as u32).map(StateValue::index).collect();
        for relation in trace.states.iter().flat_map(|state| state.sigs.iter().chain(&state.fields)) {
            relation.for_each(|tuple| integers.extend(tuple.iter().filter(|value| value.is_integer())));
        }
        integers.extend(spec.exprs.iter().filter_map(|expr| match &expr.kind {
            ExprKind::Number(number) => Some(first.universe.integer(number)),
            _ => None,
        }));
        Ok(Self { spec, trace, integers: integers.into_iter().collect() })
    }

    fn is_open(&self, sig: SigId) -> bool {
        self.trace.states[0].open.contains(&Part::Sig(sig))
    }

    fn is_partial(&self, kind: Kind) -> bool {
        match kind {
            Kind::Sig(sig) => {
                self.is_open(sig) && self.spec[sig].parents().into_iter().any(|kind| self.is_partial(kind))
            }
            Kind::String => false,
            Kind::Decimal | Kind::Instant => true,
            Kind::Int | Kind::SeqInt | Kind::Univ => self.trace.states[0].integers == Integers::Exact,
        }
    }

    fn of(&self, kind: Kind) -> Vec<StateValue> {
        let at_any_step =
            |get: &dyn Fn(&State) -> Vec<StateValue>| self.trace.states.iter().flat_map(get).collect();
        let values: BTreeSet<StateValue> = match kind {
            Kind::Sig(sig) if self.is_open(sig) => {
                self.spec[sig].parents().into_iter().flat_map(|kind| self.of(kind)).collect()
            }
            Kind::Sig(sig) => at_any_step(&|state| state[sig].cells()),
            Kind::String => at_any_step(&|state| state.strings.cells()),
            Kind::Int | Kind::SeqInt => return self.integers.clone(),
            Kind::Decimal | Kind::Instant => return Vec::new(),
            Kind::Univ => self
                .spec
                .top_level_sigs()
                .map(Kind::Sig)
                .chain([Kind::Int, Kind::String])
                .flat_map(|kind| self.of(kind))
                .collect(),
        };
        values.into_iter().collect()
    }

    /// For a field that ends in at most one exact integer: how many bits the solver gets to choose it with.
    fn free_width(&self, field: FieldId) -> Option<usize> {
        const HEADROOM: usize = 8;
        let last = self.spec[field].columns.last()?;
        let is_single = matches!(last.multiplicity, Some(Multiplicity::One | Multiplicity::Lone));
        let universe = &self.trace.states[0].universe;
        let widest = self
            .integers
            .iter()
            .filter_map(|&value| universe.as_integer(value))
            .map(|number| number.bits())
            .max();
        (is_single && last.kinds == [Kind::Int] && self.is_partial(Kind::Int))
            .then(|| widest.unwrap_or(0) as usize + HEADROOM)
    }

    fn tuples(&self, field: FieldId, ends_in_free_integer: bool, limit: usize) -> Result<Relation, Stop> {
        let field = &self.spec[field];
        let columns = |kinds: &Vec<Kind>| {
            let mut columns: Vec<Vec<StateValue>> = kinds.iter().map(|&kind| self.of(kind)).collect();
            if ends_in_free_integer {
                columns[kinds.len() - 1] = vec![StateValue::index(0)];
            }
            columns
        };
        products(field.columns.len() + 1, &field.products.iter().map(columns).collect::<Vec<_>>(), limit)
    }
}
