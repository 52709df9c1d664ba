//! Every conforming state within a scope once, up to the renaming of its atoms.
//!
//! Symmetry breaking only makes it fast. What makes it exact is that each state's fingerprint is kept.

mod canonical;
mod layout;

use std::ops::ControlFlow;

use canonical::{LabelledTuple, fingerprint};
use embee_sat::{Lit, Problem, SatOptions};
use embee_search::{Instance, InstanceJudge, SearchSpace, Sizes};
use embee_spec::{Constraint, Diagnostic, Scope, TypedSpec};
use embee_state::{Relation, State, Stop};
use fastrand::Rng;
use foldhash::HashSet;
use layout::{TupleEntry, TupleOrder};
use rayon::prelude::*;

/// Up to this many states, a sample is uniform.
const UNIFORM_SAMPLE_LIMIT: usize = 20_000;
/// How many random descents are made for each state of a sample, at most.
const DESCENTS_PER_STATE: usize = 20;
const LARGEST_BATCH: usize = 512;

pub struct StateGenerator<'s> {
    problem: Problem<'s>,
    decoder: StateDecoder<'s>,
    /// The bounds, as in `exactly 5 Node, 4-bit Int`.
    pub scope: String,
}

impl<'s> StateGenerator<'s> {
    /// Fails with [`Stop::Error`] if the scope is not valid, or if the specification has `var` parts.
    pub fn new(spec: &'s TypedSpec, scope: &Scope, options: SatOptions) -> Result<Self, Stop> {
        refuse_traces(spec)?;
        let sizes = Sizes::derive(spec, scope).map_err(|fault| Stop::Error(Box::new(fault)))?;
        let scope = sizes.describe(spec);
        let space = SearchSpace::new(spec, sizes, &[], options.max_circuit)?;
        let base = space.lower_bound().clone();
        let mut problem = space.problem(1, options)?;
        // A recursion over the state that ends visits no atom twice.
        problem.unroll_recursion(base.universe.atom_count() as usize + 1);
        for constraint in &spec.constraints {
            let holds = problem.constraint(constraint)?;
            problem.add_clause(&[holds]);
        }
        let layout = TupleOrder::new(spec, &problem);
        layout.break_symmetry(&mut problem);
        Ok(Self { problem, decoder: StateDecoder { spec, layout, base, options }, scope })
    }

    /// Calls `visit` once for each state, without building or confirming it.
    pub fn count(&mut self, mut visit: impl FnMut() -> ControlFlow<()>) -> Result<(), Stop> {
        self.decoder.for_each_new(&mut self.problem, |_| visit())
    }

    /// Visits each state once an evaluator has confirmed it. Those found before a stop are still visited.
    pub fn for_each(&mut self, mut visit: impl FnMut(&State) -> ControlFlow<()>) -> Result<(), Stop> {
        let mut flush = |batch: &mut Vec<Vec<bool>>| {
            let states: Vec<_> = batch.par_drain(..).map(|values| self.decoder.confirmed(&values)).collect();
            states.into_iter().try_for_each(|state| match state {
                Ok(state) => visit(&state).map_break(Ok),
                Err(stop) => ControlFlow::Break(Err(stop)),
            })
        };
        // Batches start small, so that the first states come at once.
        let (mut batch, mut size, mut ended) = (Vec::new(), 1, None);
        let walked = self.decoder.for_each_new(&mut self.problem, |values| {
            batch.push(values.to_vec());
            if batch.len() == size {
                size = (size + size / 4 + 1).min(LARGEST_BATCH);
                ended = flush(&mut batch).break_value();
            }
            if ended.is_some() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        });
        ended.or_else(|| flush(&mut batch).break_value()).unwrap_or(walked)
    }

    /// Visits `size` different confirmed states, or all if there are fewer. The same seed gives the same ones.
    ///
    /// Among few states each is equally likely. Among many, each is the first that a random descent meets.
    pub fn sample(
        &mut self,
        size: usize,
        seed: u64,
        mut visit: impl FnMut(&State) -> ControlFlow<()>,
    ) -> Result<(), Stop> {
        let mut random = Rng::with_seed(seed);
        let enough = UNIFORM_SAMPLE_LIMIT.max(size);
        let mut first: Vec<Vec<bool>> = Vec::new();
        let mut ended = self.decoder.for_each_new(&mut self.problem, |values| {
            first.push(values.to_vec());
            if first.len() > enough { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        });
        random.shuffle(&mut first);
        let mut descents = if first.len() > enough { size.saturating_mul(DESCENTS_PER_STATE) } else { 0 };
        let mut seen = HashSet::default();
        while seen.len() < size {
            let mut values = None;
            if descents > 0 && ended.is_ok() {
                descents -= 1;
                ended = self.descend(&mut random).map(|found| values = found);
            }
            let Some(values) = values.or_else(|| first.pop()) else { break };
            if seen.insert(self.decoder.fingerprint(&values))
                && visit(&self.decoder.confirmed(&values)?).is_break()
            {
                break;
            }
        }
        ended
    }

    fn descend(&mut self, random: &mut Rng) -> Result<Option<Vec<bool>>, Stop> {
        // One density for the whole descent gives both sparse and dense states.
        let density = random.u8(1..);
        let signs: Vec<bool> = self.decoder.layout.free.iter().map(|_| random.u8(..) < density).collect();
        let order: Vec<Lit> = self
            .decoder
            .layout
            .free
            .iter()
            .zip(&signs)
            .map(|(entry, &sign)| entry.lit.signed(sign))
            .collect();
        let mut found = None;
        self.problem.enumerate(&order, |values| {
            found = Some(values.iter().zip(&signs).map(|(value, sign)| value == sign).collect());
            ControlFlow::Break(())
        })?;
        Ok(found)
    }
}

fn refuse_traces(spec: &TypedSpec) -> Result<(), Stop> {
    let sigs = spec.sigs.iter().filter(|sig| sig.is_var).map(|sig| sig.span);
    let Some(span) =
        sigs.chain(spec.fields.iter().filter(|field| field.is_var).map(|field| field.span)).next()
    else {
        return Ok(());
    };
    let fault =
        Diagnostic::error("only single states are generated, and this specification describes traces");
    Err(Stop::Error(Box::new(fault.at(span, "this is `var`").help("`embee solve` finds a trace"))))
}

/// Reads values for the layout's free tuples.
struct StateDecoder<'s> {
    spec: &'s TypedSpec,
    layout: TupleOrder,
    base: State,
    options: SatOptions,
}

impl StateDecoder<'_> {
    fn for_each_new(
        &self,
        problem: &mut Problem<'_>,
        mut visit: impl FnMut(&[bool]) -> ControlFlow<()>,
    ) -> Result<(), Stop> {
        let order: Vec<Lit> = self.layout.free.iter().map(|entry| entry.lit).collect();
        let mut seen = HashSet::default();
        problem.enumerate(&order, |values| {
            if seen.insert(self.fingerprint(values)) { visit(values) } else { ControlFlow::Continue(()) }
        })
    }

    fn present(&self, values: &[bool]) -> impl Iterator<Item = &TupleEntry> {
        let chosen = self.layout.free.iter().zip(values).filter(|(_, value)| **value).map(|(entry, _)| entry);
        self.layout.fixed.iter().chain(chosen)
    }

    fn fingerprint(&self, values: &[bool]) -> u128 {
        let facts: Vec<LabelledTuple<'_>> = self
            .present(values)
            .map(|entry| (entry.part.index(self.spec) as u32, &entry.tuple[..]))
            .collect();
        fingerprint(&facts, self.base.universe.atom_count() as usize)
    }

    fn confirmed(&self, values: &[bool]) -> Result<State, Stop> {
        let mut state = self.base.clone();
        let mut cells = vec![Vec::new(); state.sigs.len() + state.fields.len()];
        self.present(values).for_each(|entry| cells[entry.part.index(self.spec)].extend(&entry.tuple));
        for (relation, cells) in state.sigs.iter_mut().chain(&mut state.fields).zip(cells) {
            *relation = Relation::from_cells(relation.arity(), cells);
        }
        let mut instance = Instance::new(self.spec, &state.into(), &[]);
        let constraints: Vec<&Constraint> = self.spec.constraints.iter().collect();
        InstanceJudge { spec: self.spec, instance: &instance, options: self.options }
            .confirm(&constraints, None)?;
        Ok(instance.trace.states.swap_remove(0))
    }
}
