//! The report for people. Each distinct finding is printed when it first occurs, and counted after that.

use std::io::{self, Write};
use std::sync::Arc;

use anstyle::{AnsiColor, Style};
use embee_engine::show;
use embee_session::{DumpOutcome, Property, PropertyStatus, SessionVerdict, Summary};
use embee_spec::TypedSpec;

use crate::baseline::allowances;
use crate::tally::FindingTally;
use crate::words::{self, count, printable};
use crate::{RenderOptions, ReportWriter, account_lines, violation};

/// More than these would not fit a screen.
const EXPLAINED: usize = 3;
const OPERATIONS_SHOWN: usize = 12;

pub struct TextReport {
    spec: Arc<TypedSpec>,
    options: RenderOptions,
    tally: FindingTally,
    /// The latest steps of a run, each an operation with how often it was taken in a row.
    operations: Vec<(String, usize)>,
    earlier_operations: bool,
}

impl TextReport {
    pub fn new(spec: Arc<TypedSpec>, options: RenderOptions) -> Self {
        Self {
            spec,
            options,
            tally: FindingTally::default(),
            operations: Vec::new(),
            earlier_operations: false,
        }
    }

    fn explained(&self) -> usize {
        if self.options.explain_all { usize::MAX } else { EXPLAINED }
    }

    fn record_operation(&mut self, operation: String) {
        match self.operations.last_mut() {
            Some((latest, times)) if *latest == operation => *times += 1,
            _ => self.operations.push((operation, 1)),
        }
        if self.operations.len() > OPERATIONS_SHOWN {
            self.operations.remove(0);
            self.earlier_operations = true;
        }
    }

    fn write_run(&self, properties: &[Property], out: &mut dyn Write) -> io::Result<()> {
        if !self.operations.is_empty() {
            let step = |(name, times): &(String, usize)| {
                if *times == 1 { name.clone() } else { format!("{name} (x{times})") }
            };
            let steps: Vec<_> = self.operations.iter().map(step).collect();
            writeln!(
                out,
                "steps: {}{}",
                if self.earlier_operations { "..., " } else { "" },
                printable(&steps.join(", "))
            )?;
        }
        let width = properties.iter().map(|property| property.constraint.chars().count()).max().unwrap_or(0);
        for property in properties {
            writeln!(out, "{:width$}  {}", property.constraint, printable(&standing(property)))?;
        }
        Ok(())
    }

    fn write_verdict(&self, summary: &Summary, out: &mut dyn Write) -> io::Result<()> {
        let color = match summary.verdict() {
            SessionVerdict::Conforms { .. } => AnsiColor::Green,
            SessionVerdict::Undecided => AnsiColor::Yellow,
            SessionVerdict::Violation | SessionVerdict::Error => AnsiColor::Red,
        };
        let style = if self.options.color { color.on_default().bold() } else { Style::new() };
        writeln!(
            out,
            "{style}{}{style:#}: {}",
            summary.verdict().word(),
            printable(&totals(&self.tally, summary))
        )?;
        let tally = &self.tally;
        let violations = tally
            .violations
            .iter()
            .map(|group| (&group.first.constraint, format!("false in {}", group.extent())));
        let undecided = tally
            .undecided
            .iter()
            .map(|group| (&group.first.constraint, format!("undecided in {}", group.extent())));
        let rows: Vec<_> = violations.chain(undecided).filter(|_| tally.dumps() > 1).collect();
        let width = rows.iter().map(|(name, _)| name.chars().count()).max().unwrap_or(0);
        rows.iter().try_for_each(|(name, extent)| writeln!(out, "  {name:width$}  {}", printable(extent)))
    }
}

/// "5 dumps checked, up to 9 objects; 3 facts checked".
pub fn totals(tally: &FindingTally, summary: &Summary) -> String {
    let mut parts = vec![format!("{} checked", count(tally.dumps(), "dump"))];
    if summary.verdict().conforms() && tally.dumps() > 0 {
        let up_to = if tally.dumps() > 1 { "up to " } else { "" };
        parts.push(format!("{up_to}{}", count(tally.most_objects, "object")));
    }
    let kinds = [
        (SessionVerdict::Violation, "with a violation"),
        (SessionVerdict::Undecided, "undecided"),
        (SessionVerdict::Error, "with an error"),
    ];
    for (verdict, words) in kinds.into_iter().filter(|&(verdict, _)| tally.with(verdict) > 0) {
        parts.push(format!("{} {words}", words::grouped(tally.with(verdict) as u64)));
    }
    let gaps = summary.gaps.as_ref().map(|gaps| format!("{} untested", count(gaps.len(), "part")));
    let failure = words::program_failure(summary);
    let shard = summary.shard.map(|shard| format!("shard {} of {}", shard.index, shard.count));
    let stopped = summary.stopped_early.then(|| "stopped at the first failure".to_owned());
    parts.extend([gaps, failure, shard, stopped].into_iter().flatten());
    let dumps = parts.join(", ");
    if summary.verdict() == SessionVerdict::Error {
        return dumps;
    }
    let facts = format!("{dumps}; {} checked", count(summary.facts, "fact"));
    let vacuous: Vec<_> = summary.vacuous_facts.iter().map(|gap| gap.constraint.as_str()).collect();
    if vacuous.is_empty() {
        facts
    } else {
        format!("{facts}, but the range was always empty in {}", vacuous.join(", "))
    }
}

pub fn standing(property: &Property) -> String {
    match property.status {
        PropertyStatus::Holding => "holding so far".to_owned(),
        PropertyStatus::FirstState => "true of the first state, and checked only there".to_owned(),
        PropertyStatus::Satisfied => "satisfied for good".to_owned(),
        PropertyStatus::Pending if property.owed.iter().any(|witness| !witness.is_empty()) => {
            let owed: Vec<_> = property.owed.iter().map(show::witness).collect();
            let more = property.owed_count.saturating_sub(owed.len());
            let more = if more > 0 { format!("; and {more} more") } else { String::new() };
            format!("pending, still owed for {}{more}", owed.join("; "))
        }
        status => words::status(status).to_owned(),
    }
}

impl ReportWriter for TextReport {
    fn dump(&mut self, dump: &DumpOutcome, out: &mut dyn Write) -> io::Result<()> {
        let (violations, undecided) = (self.tally.violations.len(), self.tally.undecided.len());
        self.tally.add(dump, &self.spec);
        if !dump.operations.is_empty() {
            self.record_operation(dump.operations.join(" or "));
        }
        let (sources, color) = (&self.spec.sources, self.options.color);
        for (position, group) in self.tally.violations.iter().enumerate().skip(violations) {
            let found = &group.first;
            if position < self.explained() {
                // Where the dump was taken and what changed is said once for it.
                let context = (position == violations).then_some(dump);
                writeln!(out, "{}", violation::explained(found, &dump.file, context, sources, color))?;
            } else {
                let (what, place) =
                    (words::constraint(&found.constraint, found.kind), sources.position(found.span));
                writeln!(
                    out,
                    "{}",
                    printable(&format!(
                        "violation: {what} is false in {} ({place}): {}",
                        dump.file, found.message
                    ))
                )?;
            }
        }
        for (position, group) in self.tally.undecided.iter().enumerate().skip(undecided) {
            let found = &group.first;
            if position < self.explained() {
                writeln!(out, "{}", violation::undecided(found, &dump.file, sources, color))?;
            } else {
                let what = words::constraint(&found.constraint, found.kind);
                writeln!(
                    out,
                    "{}",
                    printable(&format!("undecided: {what} in {}: {}", dump.file, found.reason.message))
                )?;
            }
        }
        let printed = (violations, undecided) != (self.tally.violations.len(), self.tally.undecided.len());
        if printed { out.flush() } else { Ok(()) }
    }

    fn finish(&mut self, summary: &Summary, out: &mut dyn Write) -> io::Result<()> {
        if self.tally.violations.len().max(self.tally.undecided.len()) > self.explained() {
            writeln!(out, "(--explain-all explains these too)\n")?;
        }
        for gap in summary.gaps.iter().flatten() {
            writeln!(out, "{}", violation::gap(gap, summary.strict, &self.spec.sources, self.options.color))?;
        }
        for line in account_lines(&summary.account, self.options.lists_methods) {
            writeln!(out, "{line}")?;
        }
        allowances(summary).iter().try_for_each(|line| writeln!(out, "{line}"))?;
        self.write_run(&summary.properties, out)?;
        summary.notes.iter().try_for_each(|note| writeln!(out, "{}", printable(note)))?;
        self.write_verdict(summary, out)
    }
}
