//! The interface to a SAT solver, and its implementation by varisat.

use std::cell::Cell;
use std::io;
use std::rc::Rc;

use embee_state::{Deadline, Stop};
use varisat::config::SolverConfigUpdate;
use varisat::{ExtendFormula, ProofFormat};

/// An incremental solver. Literals are numbered as in DIMACS: from 1, and negative if negated.
pub(crate) trait Backend {
    fn add_clause(&mut self, clause: &[i32]);

    /// Whether it can keep this deadline. If not, it is replaced.
    fn can_keep(&self, deadline: Deadline) -> bool;

    fn solve(&mut self, assumptions: &[i32], deadline: Deadline) -> Result<Reply, Stop>;
}

pub(crate) enum Reply {
    /// The variables that are true.
    Model(Vec<i32>),
    /// Assumptions that cannot all hold; not a minimal set.
    Core(Vec<i32>),
}

pub(crate) struct Varisat {
    solver: varisat::Solver<'static>,
    deadline: Rc<Cell<Deadline>>,
    has_alarm: bool,
    /// A timeout has left it unusable.
    spent: bool,
    buffer: Vec<varisat::Lit>,
}

/// Varisat has no interrupt, but it stops when its proof cannot be written.
struct DeadlineWriter(Rc<Cell<Deadline>>);

impl io::Write for DeadlineWriter {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.get().check().map(|()| bytes.len()).map_err(|_| io::ErrorKind::TimedOut.into())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Varisat {
    /// An alarm slows it a little, so it has one only if there is a deadline.
    pub fn new(expected: Deadline) -> Self {
        let has_alarm = expected.remaining().is_some();
        let deadline = Rc::new(Cell::new(Deadline::NONE));
        let mut solver = varisat::Solver::new();
        // Varisat's own intervals keep so many learnt clauses that small problems crawl.
        let mut config = SolverConfigUpdate::new();
        (config.reduce_locals_interval, config.reduce_mids_interval) = (Some(2000), Some(3000));
        solver.config(&config).expect("the intervals are positive");
        if has_alarm {
            // The DRAT formats refuse assumptions.
            solver.write_proof(DeadlineWriter(Rc::clone(&deadline)), ProofFormat::Varisat);
        }
        Self { solver, deadline, has_alarm, spent: false, buffer: Vec::new() }
    }

    fn load(&mut self, lits: &[i32]) {
        self.buffer.clear();
        self.buffer.extend(lits.iter().map(|&lit| varisat::Lit::from_dimacs(lit as isize)));
    }
}

impl Backend for Varisat {
    fn can_keep(&self, deadline: Deadline) -> bool {
        !self.spent && (self.has_alarm || deadline.remaining().is_none())
    }

    fn add_clause(&mut self, clause: &[i32]) {
        self.load(clause);
        self.solver.add_clause(&self.buffer);
    }

    fn solve(&mut self, assumptions: &[i32], deadline: Deadline) -> Result<Reply, Stop> {
        deadline.check()?;
        self.load(assumptions);
        self.solver.assume(&self.buffer);
        self.deadline.set(deadline);
        let outcome = self.solver.solve();
        self.deadline.set(Deadline::NONE);
        let number = |lit: &varisat::Lit| lit.to_dimacs() as i32;
        match outcome {
            Ok(true) => {
                let model = self.solver.model().unwrap_or_default();
                Ok(Reply::Model(model.iter().filter(|lit| lit.is_positive()).map(number).collect()))
            }
            Ok(false) => {
                Ok(Reply::Core(self.solver.failed_core().unwrap_or_default().iter().map(number).collect()))
            }
            Err(_) => {
                self.spent = true;
                Err(Stop::Timeout)
            }
        }
    }
}
