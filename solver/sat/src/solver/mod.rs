//! Decides whether a circuit is satisfiable.
//!
//! `cnf` writes the clauses, and a back end solves them. A negated `Exists` gate is a universal quantifier,
//! which clauses cannot state, so it is handled by counterexample-guided refinement. Each model is tested
//! with a second solver. If that finds values which refute the quantifier, the body at those values is added
//! as a constraint, and the search goes on.
//!
//! Invariant: an answer holds whatever the circuit's unknowns are. "Satisfiable" needs a model with every
//! unknown against it, and "unsatisfiable" needs a refutation with every unknown in its favour.

mod backend;
mod cnf;
mod enumerate;
mod propagator;

use std::io;
use std::time::{Duration, Instant};

use backend::{Backend, Reply, Varisat};
use cnf::{Cnf, OPTIMISTIC};
use embee_spec::with_stack;
use embee_state::{Deadline, Stop};
use foldhash::{HashMap, HashSet};

use crate::circuit::{Circuit, Gate, Lit, Template};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Satisfiability {
    Satisfiable,
    /// With assumptions that cannot all hold, in the order given; not a minimal set.
    Unsatisfiable(Vec<Lit>),
}

pub(crate) struct Solver {
    cnf: Cnf,
    backend: Box<dyn Backend>,
    /// How much of the written clauses the back end has.
    loaded: usize,
    /// The value of each variable in the last model.
    model: Vec<bool>,
    templates: HashMap<Lit, Template>,
    pub time_solving: Duration,
}

impl Solver {
    pub fn new() -> Self {
        Self {
            cnf: Cnf::default(),
            backend: Box::new(Varisat::new(Deadline::NONE)),
            loaded: 0,
            model: Vec::new(),
            templates: HashMap::default(),
            time_solving: Duration::ZERO,
        }
    }

    pub fn clause_count(&self) -> usize {
        self.cnf.clause_count
    }

    pub fn add_clause(&mut self, circuit: &Circuit, lits: &[Lit]) {
        self.cnf.add_clause(circuit, &[], lits);
    }

    /// Makes every model give the literal its true value, which [`Self::assigned`] then reads.
    pub fn observe(&mut self, circuit: &Circuit, lit: Lit) {
        self.cnf.encode(circuit, lit);
        self.cnf.encode(circuit, !lit);
    }

    /// Hands the new clauses to the back end.
    pub fn load(&mut self, deadline: Deadline) -> Result<(), Stop> {
        deadline.check()?;
        if !self.backend.can_keep(deadline) {
            (self.backend, self.loaded) = (Box::new(Varisat::new(deadline)), 0);
        }
        for (index, clause) in self.cnf.written[self.loaded..].split_inclusive(|&lit| lit == 0).enumerate() {
            if index % 65_536 == 65_535 {
                deadline.check()?;
            }
            self.backend.add_clause(&clause[..clause.len() - 1]);
            self.loaded += clause.len();
        }
        Ok(())
    }

    pub fn solve(
        &mut self,
        circuit: &mut Circuit,
        assumptions: &[Lit],
        deadline: Deadline,
    ) -> Result<Satisfiability, Stop> {
        let outcome = self.solve_assuming(circuit, assumptions, false, deadline)?;
        match self.cnf.first_unknown {
            Some(unknown) if outcome != Satisfiability::Satisfiable => {
                match self.solve_assuming(circuit, assumptions, true, deadline)? {
                    Satisfiability::Satisfiable => {
                        let doubtful = assumptions.iter().copied().find(|&lit| circuit.is_doubtful(lit));
                        Err(circuit.doubt(doubtful.unwrap_or(unknown)))
                    }
                    refuted => Ok(refuted),
                }
            }
            _ => Ok(outcome),
        }
    }

    /// The value of an input or an observed literal in the last model. An input in no clause is false.
    pub fn assigned(&self, lit: Lit) -> bool {
        match self.cnf.known_number(lit) {
            Some(number) => (self.model.get(number.unsigned_abs() as usize) == Some(&true)) == (number > 0),
            None => !lit.is_positive(),
        }
    }

    /// The value that the last model's inputs give to a literal without quantifiers or unknowns.
    pub fn value(&self, circuit: &Circuit, lit: Lit) -> bool {
        if matches!(circuit.gate(lit), Gate::False | Gate::Input) {
            return self.assigned(lit);
        }
        let template = Template::new(circuit, lit);
        template.build(&mut Circuit::new(circuit.budget()), |_, input| self.assigned(input).into())
            == Lit::TRUE
    }

    /// Whether the clauses say all that the circuit does, as they must to be exported.
    pub fn is_propositional(&self) -> bool {
        self.cnf.universals.is_empty() && self.cnf.first_unknown.is_none()
    }

    pub fn write_dimacs(&self, out: &mut dyn io::Write) -> io::Result<()> {
        writeln!(out, "p cnf {} {}", self.cnf.variable_count(), self.cnf.clause_count)?;
        self.cnf
            .written
            .iter()
            .try_for_each(|&lit| if lit == 0 { writeln!(out, "0") } else { write!(out, "{lit} ") })
    }

    pub fn dimacs_number(&self, lit: Lit) -> Option<i32> {
        self.cnf.known_number(lit)
    }

    /// Solves with every unknown counted as satisfied if `optimistic`, and as violated if not.
    fn solve_assuming(
        &mut self,
        circuit: &mut Circuit,
        assumptions: &[Lit],
        optimistic: bool,
        deadline: Deadline,
    ) -> Result<Satisfiability, Stop> {
        circuit.reserve(0)?;
        let mut numbers: Vec<i32> = assumptions.iter().map(|&lit| self.cnf.encode(circuit, lit)).collect();
        numbers.push(if optimistic { OPTIMISTIC } else { -OPTIMISTIC });
        loop {
            self.load(deadline)?;
            let start = Instant::now();
            let reply = self.backend.solve(&numbers, deadline);
            self.time_solving += start.elapsed();
            match reply? {
                Reply::Core(core) => {
                    let core: HashSet<i32> = core.into_iter().collect();
                    let failed = assumptions.iter().zip(&numbers).filter(|(_, number)| core.contains(number));
                    return Ok(Satisfiability::Unsatisfiable(failed.map(|(&lit, _)| lit).collect()));
                }
                Reply::Model(true_variables) => {
                    self.model.clear();
                    self.model.resize(self.cnf.variable_count() + 1, false);
                    true_variables.iter().for_each(|&variable| self.model[variable as usize] = true);
                }
            }
            if !self.refine(circuit, optimistic, deadline)? {
                return Ok(Satisfiability::Satisfiable);
            }
        }
    }

    /// Looks for a counterexample to each universal quantifier that the model takes to be true, and adds a
    /// clause that excludes it. Returns whether it found any.
    fn refine(&mut self, circuit: &mut Circuit, optimistic: bool, deadline: Deadline) -> Result<bool, Stop> {
        let mut refined = false;
        let claimed: Vec<Lit> =
            self.cnf.universals.iter().copied().filter(|&universal| self.assigned(universal)).collect();
        for universal in claimed {
            self.templates
                .entry(universal)
                .or_insert_with(|| Template::new(circuit, circuit.operands(universal)[0]));
            let Some(witness) = self.find_witness(circuit, universal, !optimistic, deadline)? else {
                continue;
            };
            let replace = |_: &mut Circuit, input: Lit| witness.get(&input).copied().unwrap_or(input);
            let instance = self.templates[&universal].build(circuit, replace);
            circuit.reserve(0)?;
            let number = self.cnf.encode(circuit, universal);
            self.cnf.add_clause(circuit, &[-number], &[!instance]);
            refined = true;
        }
        Ok(refined)
    }

    /// Constants for the inputs that the gate binds, which make its body true in the current model.
    fn find_witness(
        &mut self,
        circuit: &Circuit,
        gate: Lit,
        optimistic: bool,
        deadline: Deadline,
    ) -> Result<Option<HashMap<Lit, Lit>>, Stop> {
        let mut scratch = Circuit::new(circuit.budget());
        let mut bound: HashMap<Lit, Lit> =
            circuit.operands(gate)[1..].iter().map(|&input| (input, scratch.input())).collect();
        let replace = |_: &mut Circuit, input: Lit| {
            bound.get(&input).copied().unwrap_or_else(|| self.assigned(input).into())
        };
        let body = self.templates[&gate].build(&mut scratch, replace);
        scratch.reserve(0)?;
        if body == Lit::FALSE {
            return Ok(None);
        }
        let mut inner = Self::new();
        inner.add_clause(&scratch, &[body]);
        let outcome = with_stack(|| inner.solve_assuming(&mut scratch, &[], optimistic, deadline));
        self.time_solving += inner.time_solving;
        if outcome? != Satisfiability::Satisfiable {
            return Ok(None);
        }
        bound.values_mut().for_each(|input| *input = inner.assigned(*input).into());
        Ok(Some(bound))
    }
}
