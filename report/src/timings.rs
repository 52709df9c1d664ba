//! Where the time went: by phase, by constraint, and for the SAT engine's formula.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::time::Duration;

use embee_engine::FormulaSize;
use embee_session::{DumpOutcome, PhaseTimes, Summary};

use crate::words::{grouped, millis};

const COSTLIEST_SHOWN: usize = 8;

#[derive(Default)]
pub struct Timings {
    total: PhaseTimes,
    by_constraint: BTreeMap<String, (Duration, u64)>,
    largest_formula: Option<FormulaSize>,
    formulas_built: usize,
    solving: Duration,
}

impl Timings {
    pub fn add(&mut self, dump: &DumpOutcome) {
        self.total += dump.timing;
        for cost in &dump.findings.costs {
            let (time, steps) = self.by_constraint.entry(cost.constraint.clone()).or_default();
            *time += cost.time;
            *steps += cost.steps.unwrap_or(0);
        }
        if let Some(formula) = dump.findings.formula {
            self.formulas_built += usize::from(!formula.reused);
            self.solving += formula.solve;
            self.largest_formula =
                self.largest_formula.into_iter().chain([formula]).max_by_key(|size| size.gates);
        }
    }

    pub fn render(&self, summary: &Summary) -> String {
        let PhaseTimes { read, map, encode, check } = self.total;
        let mut text = String::from(
            "timings (dumps are checked in parallel, so parts can add up to more than the whole)\n",
        );
        let mut row = |name: &str, time: Duration, remark: &str| {
            let _ = writeln!(text, "  {name:28} {:>10.2} ms  {remark}", millis(time));
        };
        row("parse", summary.parse_time, "");
        row("phase 1: map", summary.mapping_time + map, "");
        row("phase 2: capture", summary.capture_time, "");
        row("phase 3: check", read + encode + check, "");
        row("  read", read, "");
        if let Some(FormulaSize { variables, gates, clauses, .. }) = self.largest_formula {
            let [variables, gates, clauses] = [variables, gates, clauses].map(grouped);
            let built = crate::count(self.formulas_built, "formula");
            row(
                "  encode",
                encode,
                &format!("{built}, the largest of {variables} variables, {gates} gates, {clauses} clauses"),
            );
            row("  solve", self.solving, "");
        }
        let mut costs: Vec<_> = self.by_constraint.iter().filter(|(_, (time, _))| !time.is_zero()).collect();
        costs.sort_by_key(|(_, cost)| std::cmp::Reverse(cost.0));
        for (name, &(time, steps)) in costs.into_iter().take(COSTLIEST_SHOWN) {
            row(
                &format!("  {name}"),
                time,
                &if steps > 0 { format!("{} steps", grouped(steps)) } else { String::new() },
            );
        }
        row("whole run", summary.total_time, "");
        text.lines().map(str::trim_end).collect::<Vec<_>>().join("\n")
    }
}
