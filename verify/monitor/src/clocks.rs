//! The times of the steps, by which a deadline is seen to have passed.
//!
//! `eventually (reply and elapsed[t, Root.time] <= 5)` could be fulfilled by a later event with an earlier time.
//! The invariant is that a clock is trusted not to do that only while it has never gone back. So with `t` at
//! 10:00:00, the obligation fails at the first event after 10:00:05.

use embee_state::StateValue;

use crate::evaluator::WindowEvaluator;

pub struct Clocks {
    /// By clock: its latest time, which is empty before the first. `None` once it has gone back.
    latest: Vec<Option<StateValue>>,
    /// By clock: whether it is trusted, and the newest step has a time.
    pub running: Vec<bool>,
    pub notes: Vec<String>,
}

impl Clocks {
    pub fn new(count: usize) -> Self {
        Self { latest: vec![Some(StateValue::EMPTY); count], running: vec![false; count], notes: Vec::new() }
    }

    /// Reads each clock at the newest step.
    pub fn read(&mut self, evaluator: &mut WindowEvaluator) {
        let (program, step) = (evaluator.program, evaluator.frames.len() - 1);
        let frame = evaluator.frames.at(step);
        for ((&clock, latest), is_running) in
            program.clocks.iter().zip(&mut self.latest).zip(&mut self.running)
        {
            let times = evaluator.cells(clock, &[], step);
            *is_running = false;
            let (Some(before), Ok(&[now])) = (*latest, times.as_deref()) else { continue };
            *is_running = before.is_empty() || frame.state.universe.order(before, now).is_le();
            *latest = is_running.then_some(now);
            if !*is_running {
                let (clock, name) = (program.spec.display(clock), &frame.name);
                let note = format!(
                    "`{clock}` goes back at {name}, so from there on a late `eventually` is only pending"
                );
                self.notes.extend((!self.notes.contains(&note)).then_some(note));
            }
        }
    }
}
