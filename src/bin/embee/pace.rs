//! How a long run is getting on. The program owns the terminal, so this is a line now and then, and no bar.

use std::collections::HashMap;
use std::io::IsTerminal;
use std::time::{Duration, Instant};

use embee_session::{DumpOutcome, PhaseTimes, Routes};
use indicatif::HumanCount;

use crate::output;

const FIRST_LINE: Duration = Duration::from_secs(5);
const LONGEST_SILENCE: Duration = Duration::from_secs(60);

pub struct RunPace {
    started: Instant,
    /// The time since the start, and the count of hits, at the last line.
    told: (Duration, u64),
    hits: u64,
    /// The checker's time, by the method or line that was reached.
    costs: HashMap<String, Duration>,
    is_shown: bool,
}

impl RunPace {
    pub fn start() -> Self {
        let is_shown = std::io::stderr().is_terminal() || tracing::enabled!(tracing::Level::INFO);
        Self { started: Instant::now(), told: (Duration::ZERO, 0), hits: 0, costs: HashMap::new(), is_shown }
    }

    pub fn add(&mut self, outcome: &DumpOutcome) {
        let Some(at) = outcome.origin.at.as_ref().filter(|_| self.is_shown) else { return };
        let PhaseTimes { read, map, encode, check } = outcome.timing;
        let cost = read + map + encode + check;
        match self.costs.get_mut(at) {
            Some(total) => *total += cost,
            None => drop(self.costs.insert(at.clone(), cost)),
        }
        self.hits += 1;
    }

    /// Prints a line if one is due. The intervals grow, so that even a run of hours prints only a few.
    pub fn tell(&mut self) {
        let now = self.started.elapsed();
        if self.is_shown && now - self.told.0 >= self.told.0.clamp(FIRST_LINE, LONGEST_SILENCE) {
            output::note(self.line(now));
            self.told = (now, self.hits);
        }
    }

    fn line(&self, now: Duration) -> String {
        let rate = (self.hits - self.told.1) as f64 / (now - self.told.0).as_secs_f64();
        let mut line = format!(
            "embee: {} hits checked, {} a second",
            HumanCount(self.hits),
            HumanCount(rate.round() as u64)
        );
        let total: Duration = self.costs.values().sum();
        if let Some((at, cost)) = self.costs.iter().max_by_key(|&(_, cost)| cost)
            && !total.is_zero()
        {
            let share = 100.0 * cost.div_duration_f64(total);
            line += &format!(
                "; the costliest breakpoint is {}, with {share:.0}% of the checking",
                at.escape_debug()
            );
        }
        line
    }

    pub fn finish(self, Routes { unchanged, by_change, by_query, whole }: Routes) {
        let time: Duration = self.costs.values().sum();
        tracing::info!(
            "hits unchanged: {unchanged}, checked by their change: {by_change}, with a query of the whole state: \
             {by_query}, checked whole: {whole}; checking took {time:.1?}"
        );
    }
}
