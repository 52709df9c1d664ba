//! The search that every command is made of: an instance of some constraints and a goal, within a scope.

use std::cell::Cell;
use std::io;

use embee_sat::{Arithmetic, Lit, Problem, SatEvaluator, SatOptions, Satisfiability, Statistics, Widths};
use embee_spec::{Constraint, Diagnostic, ExprId, SigKind, TypedSpec};
use embee_state::{Evaluator, Integers, Part, Stop};

use crate::confirm::InstanceJudge;
use crate::{Instance, SearchSpace, Sizes};

/// How far a scope with no upper bound on its steps is searched.
const STEPS_WHEN_UNBOUNDED: u32 = 16;
/// The depths to which a recursion is followed, until one is enough.
const UNROLLINGS: [usize; 7] = [2, 4, 6, 8, 12, 20, 40];

#[derive(Clone, Copy)]
pub struct SearchSettings<'a> {
    pub options: SatOptions,
    /// Is called with a description of each stage of the search.
    pub progress: &'a dyn Fn(&str),
}

impl Default for SearchSettings<'_> {
    fn default() -> Self {
        Self { options: SatOptions::default(), progress: &|_| {} }
    }
}

#[derive(Clone, Copy)]
pub(crate) struct InstanceQuery<'a> {
    pub constraints: &'a [&'a Constraint],
    pub goal: Option<ExprId>,
    /// Of the shortest traces, one with the fewest atoms, and then the fewest tuples.
    pub smallest: bool,
}

pub(crate) struct InstanceFinder<'a> {
    spec: &'a TypedSpec,
    space: SearchSpace<'a>,
    pub settings: SearchSettings<'a>,
    pub arithmetic: Arithmetic,
    /// Why it proves nothing if no instance is found.
    pub shortfall: Option<Stop>,
    pub statistics: Cell<Statistics>,
}

impl<'a> InstanceFinder<'a> {
    pub fn new(
        spec: &'a TypedSpec,
        sizes: Sizes,
        goals: &[ExprId],
        settings: SearchSettings<'a>,
    ) -> Result<Self, Stop> {
        let space = SearchSpace::new(spec, sizes, goals, settings.options.max_circuit)?;
        let (arithmetic, statistics) = Default::default();
        Ok(Self { spec, space, settings, arithmetic, shortfall: None, statistics })
    }

    /// How many bits the numbers of these formulas need. A trace of two states is enough to measure primed
    /// expressions.
    pub fn measure(&self, constraints: &[&Constraint], goals: &[ExprId]) -> Result<Widths, Stop> {
        self.space.problem(self.lengths().1.min(2), self.settings.options)?.measure(|problem| {
            problem.unroll_recursion(UNROLLINGS[1]);
            for constraint in constraints {
                require(problem, constraint)?;
            }
            for &goal in goals {
                problem.goal(goal)?;
            }
            Ok(())
        })
    }

    /// A confirmed instance with as few steps as possible.
    ///
    /// A lasso can be unrolled into a longer one that means the same, so a length that has no
    /// instance rules out the shorter ones. Lengths double, and then the gap is halved.
    pub fn find(&self, query: InstanceQuery<'_>) -> Result<Option<Instance>, Stop> {
        let Some((mut best, mut least)) = self.find_any(query)? else { return Ok(None) };
        let mut length = best.trace.states.len();
        while least < length {
            let middle = least.midpoint(length);
            match self.find_of_length(query, middle) {
                Ok(Some(shorter)) => (best, length) = (shorter, middle),
                Ok(None) => least = middle + 1,
                Err(_) if !query.smallest => break,
                Err(stop) => return Err(stop),
            }
        }
        self.say("confirming", length);
        self.confirmed(best, query).map(Some)
    }

    /// Adds instances to `found`, each unlike those that are there, until it has `count` or there are no more.
    pub fn find_more(
        &self,
        query: InstanceQuery<'_>,
        count: usize,
        found: &mut Vec<Instance>,
    ) -> Result<(), Stop> {
        let (least, most) = self.lengths();
        let shortest = found.first().map_or(least, |first| first.trace.states.len());
        for length in shortest..=most {
            self.unrolling(|depth| {
                let mut problem = self.encode(query, length, depth)?;
                Ok(self.exhaust(&mut problem, query, count, found))
            })?;
            if found.len() >= count {
                return Ok(());
            }
        }
        self.refuse_unbounded(most)
    }

    fn exhaust(
        &self,
        problem: &mut Problem<'_>,
        query: InstanceQuery<'_>,
        count: usize,
        found: &mut Vec<Instance>,
    ) -> Result<(), Stop> {
        while found.len() < count && problem.solve(&[])? == Satisfiability::Satisfiable {
            let instance = self.confirmed(self.read(problem), query)?;
            problem.exclude_last();
            if !found.iter().any(|earlier| earlier.is_same_run(&instance)) {
                found.push(instance);
            }
        }
        Ok(())
    }

    /// The instance with its defined fields, if an evaluator agrees that it is one.
    fn confirmed(&self, instance: Instance, query: InstanceQuery<'_>) -> Result<Instance, Stop> {
        let confirm = |instance: &Instance| {
            self.judge(instance).confirm(query.constraints, query.goal)?;
            self.judge(instance).with_defined_fields()
        };
        match self.arithmetic {
            Arithmetic::Wrapping => confirm(&instance),
            // The reference evaluator does not pass over the values of a quantifier that overflow.
            Arithmetic::Prevented => confirm(&instance).or_else(|stop| {
                let holds = self.holds_without_overflow(&instance, query)?;
                if holds { self.judge(&instance).with_defined_fields() } else { Err(stop) }
            }),
            // A quantifier over all integers may be decided only at a bit width.
            Arithmetic::Exact => {
                let mut exact = instance.clone();
                exact.trace.states.iter_mut().for_each(|state| state.integers = Integers::Exact);
                confirm(&exact).or_else(|_| confirm(&instance)).map_err(|stop| match stop {
                    Stop::Undecided(_) => {
                        Stop::undecided("the only state that was found depends on where `Int` ends")
                    }
                    stop => stop,
                })
            }
        }
    }

    fn holds_without_overflow(&self, instance: &Instance, query: InstanceQuery<'_>) -> Result<bool, Stop> {
        for step in 0..instance.trace.states.len() {
            let evaluator = SatEvaluator::new(self.spec, &instance.trace, step, self.settings.options)
                .with_arithmetic(Arithmetic::Prevented);
            let due = query.constraints.iter().filter(|constraint| step == 0 || constraint.every_step);
            for formula in due.map(|constraint| constraint.formula).chain(query.goal.filter(|_| step == 0)) {
                if !evaluator.holds(formula, &[])? {
                    return Ok(false);
                }
            }
        }
        Ok(true)
    }

    pub fn is_satisfiable(&self, constraints: &[&Constraint]) -> Result<bool, Stop> {
        Ok(self.find_any(InstanceQuery { constraints, goal: None, smallest: false })?.is_some())
    }

    /// An instance, and the least length that is not ruled out.
    pub fn find_any(&self, query: InstanceQuery<'_>) -> Result<Option<(Instance, usize)>, Stop> {
        let (mut least, most) = self.lengths();
        let mut length = least;
        loop {
            match self.find_of_length(query, length)? {
                Some(instance) => return Ok(Some((instance, least))),
                None if length == most => {
                    self.refuse_unbounded(most)?;
                    return self.shortfall.clone().map_or(Ok(None), Err);
                }
                None => (least, length) = (length + 1, if length * 3 > most { most } else { length * 2 }),
            }
        }
    }

    fn lengths(&self) -> (usize, usize) {
        self.space.sizes().steps.as_ref().map_or((1, 1), |steps| match (*steps.start(), *steps.end()) {
            (least, u32::MAX) => (least as usize, least.max(STEPS_WHEN_UNBOUNDED) as usize),
            (least, most) => (least as usize, most as usize),
        })
    }

    fn refuse_unbounded(&self, most: usize) -> Result<(), Stop> {
        if self.space.sizes().steps.as_ref().is_none_or(|steps| *steps.end() != u32::MAX) {
            return Ok(());
        }
        let message = format!("there is none of up to {most} steps, and longer traces were not searched");
        Err(Stop::Undecided(Box::new(Diagnostic::error(message).help("give the steps an upper bound"))))
    }

    fn find_of_length(&self, query: InstanceQuery<'_>, length: usize) -> Result<Option<Instance>, Stop> {
        self.unrolling(|depth| {
            let mut problem = self.encode(query, length, depth)?;
            self.say("solving", length);
            let found = problem.solve(&[]).and_then(|outcome| match outcome {
                Satisfiability::Unsatisfiable(_) => Ok(None),
                Satisfiability::Satisfiable if query.smallest => self.shrink(&mut problem, length).map(Some),
                Satisfiability::Satisfiable => Ok(Some(self.read(&problem))),
            });
            self.record(&problem, length);
            Ok(found)
        })
    }

    pub fn judge<'i>(&'i self, instance: &'i Instance) -> InstanceJudge<'i> {
        InstanceJudge { spec: self.spec, instance, options: self.settings.options }
    }

    /// Repeats `attempt` with recursion unrolled ever deeper, while its inner result is undecided. An outer
    /// error ends the search at once.
    fn unrolling<T>(
        &self,
        mut attempt: impl FnMut(usize) -> Result<Result<T, Stop>, Stop>,
    ) -> Result<T, Stop> {
        let mut result = attempt(UNROLLINGS[0])?;
        if self.spec.funcs.iter().any(|func| func.is_recursive) {
            for depth in &UNROLLINGS[1..] {
                if matches!(result, Err(Stop::Undecided(_))) {
                    result = attempt(*depth)?;
                }
            }
        }
        result
    }

    fn encode(&self, query: InstanceQuery<'_>, length: usize, depth: usize) -> Result<Problem<'a>, Stop> {
        let (mut problem, mut lits) = self.translate(query.constraints, length, depth)?;
        lits.extend(query.goal.map(|goal| problem.goal(goal)).transpose()?);
        lits.into_iter().for_each(|lit| problem.add_clause(&[lit]));
        problem.break_symmetry()?;
        Ok(problem)
    }

    fn translate(
        &self,
        constraints: &[&Constraint],
        length: usize,
        depth: usize,
    ) -> Result<(Problem<'a>, Vec<Lit>), Stop> {
        self.say("encoding", length);
        let mut problem = self.space.problem(length, self.settings.options)?;
        problem.unroll_recursion(depth);
        problem.set_arithmetic(self.arithmetic);
        let lits = constraints.iter().map(|constraint| require(&mut problem, constraint));
        let lits = lits.collect::<Result<_, _>>()?;
        Ok((problem, lits))
    }

    fn read(&self, problem: &Problem<'_>) -> Instance {
        Instance::new(self.spec, &problem.trace(), &problem.witnesses())
    }

    /// Asks for fewer atoms until there is no such instance, and then for fewer tuples.
    fn shrink(&self, problem: &mut Problem<'_>, length: usize) -> Result<Instance, Stop> {
        let spec = self.spec;
        let is_top_level =
            |part: &Part| matches!(part, Part::Sig(sig) if spec[*sig].kind == SigKind::TopLevel);

        let (atoms, tuples): (Vec<Part>, Vec<Part>) = Part::all(spec).partition(is_top_level);
        for parts in [atoms, tuples] {
            let all = parts.iter().flat_map(|&part| (0..length).map(move |step| (part, step)));
            let mut lits: Vec<Lit> =
                all.flat_map(|(part, step)| problem.tuples(part, step)).map(|(_, lit)| lit).collect();
            lits.sort_unstable();
            lits.dedup();
            let count = |problem: &Problem<'_>| lits.iter().filter(|&&lit| problem.value(lit)).count();
            let mut size = count(problem);
            let more_than = problem.circuit().totalizer(&lits, size + 1);
            while size > 0 && problem.solve(&[!more_than[size - 1]])? == Satisfiability::Satisfiable {
                size = count(problem);
            }
            problem.add_clause(&[more_than.get(size).map_or(Lit::TRUE, |&lit| !lit)]);
        }
        // The last, failed attempt to shrink did not replace the solver's model.
        Ok(self.read(problem))
    }

    /// Positions of constraints that cannot all hold with the goal, though any fewer of them can.
    /// Declarations are taken as given, unless they are enough by themselves.
    pub fn conflict(&self, constraints: &[&Constraint], goal: Option<ExprId>) -> Result<Vec<usize>, Stop> {
        let is_given = |&index: &usize| self.spec.is_background(constraints[index]);
        let (given, stated): (Vec<usize>, Vec<usize>) = (0..constraints.len()).partition(is_given);
        self.unrolling(|depth| {
            let (mut problem, lits) = self.translate(constraints, self.lengths().1, depth)?;
            if let Some(goal) = goal {
                let holds = problem.goal(goal)?;
                problem.add_clause(&[holds]);
            }
            problem.break_symmetry()?;
            let pick = |indices: &[usize]| indices.iter().map(|&index| lits[index]).collect::<Vec<_>>();
            let mut among = |background: &[usize], candidates: &[usize]| -> Result<Vec<usize>, Stop> {
                let found =
                    problem.minimal_conflict(&pick(background), &pick(candidates))?.unwrap_or_default();
                Ok(found.into_iter().map(|position| candidates[position]).collect())
            };
            Ok(among(&given, &stated)
                .and_then(|found| if found.is_empty() { among(&[], &given) } else { Ok(found) }))
        })
    }

    /// The clauses for the longest traces, which are satisfiable exactly when there is an instance.
    pub fn write_dimacs(
        &self,
        query: InstanceQuery<'_>,
        out: &mut dyn io::Write,
    ) -> Result<io::Result<()>, Stop> {
        Ok(self.encode(query, self.lengths().1, UNROLLINGS[0])?.write_dimacs(out))
    }

    fn record(&self, problem: &Problem<'_>, length: usize) {
        let (mut total, last) = (self.statistics.get(), problem.statistics());
        let Statistics { variables, gates, clauses, encode, solve, .. } = last;
        tracing::info!(length, variables, gates, clauses, ?encode, ?solve, "formula");
        total += last;
        self.statistics.set(total);
    }

    fn say(&self, doing: &str, length: usize) {
        match self.space.sizes().steps {
            Some(_) => (self.settings.progress)(&format!("{doing}, {length} steps")),
            None => (self.settings.progress)(doing),
        }
    }
}

fn require(problem: &mut Problem<'_>, constraint: &Constraint) -> Result<Lit, Stop> {
    if constraint.every_step { problem.constraint(constraint) } else { problem.goal(constraint.formula) }
}
