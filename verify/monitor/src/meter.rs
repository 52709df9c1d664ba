//! Counts the work that the monitor does, and stops it at the time limit.
//!
//! Reading the clock costs more than most operations, so it is read once in a few thousand of them. The invariant
//! is that once an operation has been refused, so is every later one, until the meter is restarted.
//!
//! For example, a query that starts just before its deadline does up to 4,096 operations and then fails.

use embee_state::{Deadline, Stop};

const WORK_BETWEEN_CLOCK_READS: u64 = 1 << 12;

#[derive(Clone, Copy, Debug)]
pub struct OutOfTime;

impl From<OutOfTime> for Stop {
    fn from(_: OutOfTime) -> Self {
        Self::Timeout
    }
}

#[derive(Default)]
pub struct WorkMeter {
    work: u64,
    /// The amount of work at which the clock is read next.
    next_reading: u64,
    deadline: Deadline,
}

impl WorkMeter {
    /// All the operations so far.
    pub fn work(&self) -> u64 {
        self.work
    }

    /// Grants a few operations even past the deadline, so that a slow property does not starve the quick ones.
    pub fn restart(&mut self, deadline: Deadline) {
        (self.deadline, self.next_reading) = (deadline, self.work + WORK_BETWEEN_CLOCK_READS);
    }

    #[inline]
    pub fn spend(&mut self, work: usize) -> Result<(), OutOfTime> {
        self.work += work as u64;
        if self.work < self.next_reading { Ok(()) } else { self.read_clock() }
    }

    #[cold]
    fn read_clock(&mut self) -> Result<(), OutOfTime> {
        self.deadline.check().map_err(|_| OutOfTime)?;
        self.restart(self.deadline);
        Ok(())
    }
}
