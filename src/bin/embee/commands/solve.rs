//! `embee solve`.

use std::io::{self, Write};
use std::num::NonZeroUsize;
use std::path::PathBuf;

use embee_report::{SourcePlace, count};
use embee_search::{Conflict, Instance, SearchSettings, Sizes, SolveRequest, Solved, WrapAround};
use embee_spec::{Command, CommandKind, ExprKind, Scope, Sort, Span, TypedSpec};
use serde_json::{Value, json};

use crate::exit::{Exit, Failure};
use crate::instance::{instance_json, write_instance};
use crate::json::{constraint_json, write_json};
use crate::options::{PlainFormat, load_spec};
use crate::output::Sink;
use crate::progress::Progress;
use crate::searching::{SearchOptions, reason};

/// Decide a specification's `run` and `check` commands, as Alloy does
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The Alloy specification
    spec: PathBuf,

    /// Only these commands: a position, counting from 0, or a name, in which * and ? are wildcards
    #[arg(long, value_name = "PATTERN")]
    command: Option<String>,

    /// Show up to this many instances of each command
    #[arg(long, value_name = "N", conflicts_with = "dimacs")]
    repeat: Option<NonZeroUsize>,

    /// Rule out the instances that depend on an integer that overflows, as Alloy's window does by default
    #[arg(long)]
    prevent_overflows: bool,

    /// Write the command's formula in DIMACS form instead of solving it
    #[arg(long, value_name = "FILE", conflicts_with = "instance")]
    dimacs: Option<PathBuf>,

    /// Give the size of the formulas, and the time to encode and to solve them
    #[arg(long)]
    timings: bool,

    #[command(flatten)]
    search: SearchOptions,
}

const EXAMPLES: &str = "\
Examples:
  embee solve list.als
  embee solve list.als --command 1 --instance counterexample.xml
  embee solve list.als --command 'Show*' --repeat 5 --prevent-overflows
  embee solve list.als --command Acyclic --dimacs acyclic.cnf

Exit status:
  0  every outcome is as expected                2  bad input or usage
  1  a counterexample, or an unmet `expect`      3  neither, but a command stayed undecided";

impl Args {
    pub fn run(self) -> Result<Exit, Failure> {
        let mut spec = load_spec(&self.spec)?;
        if spec.commands.is_empty() {
            add_default_command(&mut spec);
        }
        let chosen = self.choose(&spec)?;
        let options = self.search.limits.start();
        let further = self.repeat.map_or(0, |count| count.get() - 1);
        let request = SolveRequest { prevent_overflows: self.prevent_overflows, further, explain: true };
        if let Some(path) = &self.dimacs {
            let mut sink = Sink::open(Some(path))?;
            let settings = SearchSettings { options, ..SearchSettings::default() };
            if let Err(stop) =
                embee_search::write_dimacs(&spec, &spec.commands[chosen[0]], request, settings, &mut sink)
            {
                crate::output::note(format!("undecided: {}", reason(&spec, &stop)?));
                return Ok(Exit::Undecided);
            }
            return sink.finish().map(|()| Exit::Success);
        }
        let mut sink = self.search.report.sink()?;
        let progress = Progress::start("solving", Some(chosen.len() as u64));
        let (mut reports, mut failed, mut undecided) = (Vec::new(), false, false);
        for index in chosen {
            let command = &spec.commands[index];
            let say = |doing: &str| progress.say(format!("{}: {doing}", command.label));
            let solved =
                embee_search::solve(&spec, command, request, SearchSettings { options, progress: &say });
            let solved = solved.map_err(|fault| Failure::at(fault, &spec.sources))?;
            match self.search.report.format {
                PlainFormat::Text => self.write_text(&mut sink, &spec, command, &solved)?,
                PlainFormat::Json => reports.push(to_json(&spec, index, &solved)?),
            }
            self.search.save(
                &spec,
                solved.instance.as_ref().ok().and_then(Option::as_ref),
                &title(command),
            )?;
            failed |= solved.fails(command);
            undecided |= solved.instance.is_err();
            progress.advance(1);
        }
        if self.search.report.format == PlainFormat::Json {
            write_json(&mut sink, &json!({"embee": 1, "commands": reports}))?;
        }
        sink.finish()?;
        Ok(if failed {
            Exit::Violation
        } else if undecided {
            Exit::Undecided
        } else {
            Exit::Success
        })
    }

    /// The positions of the commands to decide, whose scopes are all valid.
    fn choose(&self, spec: &TypedSpec) -> Result<Vec<usize>, Failure> {
        let is_wanted = |&index: &usize| {
            self.command.as_ref().is_none_or(|wanted| {
                matches_pattern(wanted, &spec.commands[index].label) || wanted.parse() == Ok(index)
            })
        };
        let chosen: Vec<usize> = (0..spec.commands.len()).filter(is_wanted).collect();
        let list = || {
            spec.commands
                .iter()
                .enumerate()
                .map(|(index, command)| format!("\n  {index}  {}", title(command)))
                .collect::<String>()
        };
        if chosen.is_empty() {
            return Err(Failure::new(format!(
                "there is no command {}; the commands are:{}",
                self.command.as_deref().unwrap_or(""),
                list()
            )));
        }
        if chosen.len() > 1 && (self.dimacs.is_some() || self.search.instance.is_some()) {
            return Err(Failure::new(format!(
                "a file holds the result of one command; choose it with --command:{}",
                list()
            )));
        }
        for &index in chosen.iter().filter(|&&index| spec.commands[index].scope.unsupported.is_none()) {
            Sizes::derive(spec, &spec.commands[index].scope)
                .map_err(|fault| Failure::at(fault, &spec.sources))?;
        }
        Ok(chosen)
    }

    fn write_text(
        &self,
        out: &mut Sink,
        spec: &TypedSpec,
        command: &Command,
        solved: &Solved,
    ) -> Result<(), Failure> {
        let noun = if command.kind == CommandKind::Run { "instance" } else { "counterexample" };
        let outcome = match &solved.instance {
            Ok(Some(_)) => format!("{noun} found"),
            Ok(None) => format!("no {noun}"),
            Err(stop) => format!("undecided: {}", reason(spec, stop)?),
        };
        let expectation = match (command.expect, &solved.instance) {
            (Some(_), Ok(_)) if solved.fails(command) => ", which was not expected",
            (Some(_), Ok(_)) => ", as expected",
            _ => "",
        };
        writeln!(out, "{}: {outcome}{expectation} (scope: {})", title(command), solved.scope)?;
        let remarks = Remarks { spec, solved, noun, prevents_overflows: self.prevent_overflows };
        match &solved.instance {
            Ok(Some(instance)) => remarks.instance(out, instance, solved.wrap_around)?,
            Ok(None) => remarks.absence(out)?,
            Err(_) => {}
        }
        remarks.literals(out)?;
        for (index, (instance, wraps)) in solved.further.iter().enumerate() {
            writeln!(out, "{}: {noun} {}", title(command), index + 2)?;
            remarks.instance(out, instance, *wraps)?;
        }
        let found = solved.further.len() + 1;
        match (&solved.further_stop, &solved.instance, self.repeat) {
            (Some(stop), ..) => {
                writeln!(out, "{}: no further {noun} was found: {}", title(command), reason(spec, stop)?)?
            }
            (None, Ok(Some(_)), Some(wanted)) if found < wanted.get() => {
                writeln!(out, "{}: no further {noun}", title(command))?;
            }
            _ => {}
        }
        if self.timings {
            let cost = solved.statistics;
            let size = [(cost.variables, "variable"), (cost.gates, "gate"), (cost.clauses, "clause")]
                .map(|(number, noun)| count(number, noun));
            writeln!(out, "  {}; encoding {:.1?}, solving {:.1?}", size.join(", "), cost.encode, cost.solve)?;
        }
        Ok(out.flush()?)
    }
}

/// The lines under a command's outcome.
struct Remarks<'a> {
    spec: &'a TypedSpec,
    solved: &'a Solved,
    noun: &'a str,
    prevents_overflows: bool,
}

impl Remarks<'_> {
    fn instance(&self, out: &mut Sink, instance: &Instance, wraps: WrapAround) -> io::Result<()> {
        write_instance(out, self.spec, instance, "  ", true)?;
        let claim = format!("this {} depends on wrap-around, and is none with exact integers", self.noun);
        self.wrap_around(out, wraps, &claim)
    }

    fn absence(&self, out: &mut Sink) -> io::Result<()> {
        let (heading, positions) = match &self.solved.conflict {
            None => ("", &[][..]),
            Some(Conflict::Specification(positions)) => {
                ("  nothing in this scope satisfies the specification, because of:\n", &positions[..])
            }
            Some(Conflict::Body(positions)) if positions.is_empty() => {
                ("  the command's body cannot hold in this scope, whatever the facts say\n", &[][..])
            }
            Some(Conflict::Body(positions)) => ("  the command's body conflicts with:\n", &positions[..]),
            Some(Conflict::Unsettled) => ("  the search for the facts at fault did not finish\n", &[][..]),
        };
        write!(out, "{heading}")?;
        for constraint in positions.iter().map(|&index| &self.spec.constraints[index]) {
            writeln!(out, "    {} ({})", constraint.name, self.spec.sources.position(constraint.span))?;
        }
        let cause = if self.prevents_overflows { "the overflows that were ruled out" } else { "wrap-around" };
        let claim = format!("this depends on {cause}: with exact integers there is one");
        self.wrap_around(out, self.solved.wrap_around, &claim)
    }

    fn wrap_around(&self, out: &mut Sink, wraps: WrapAround, claim: &str) -> io::Result<()> {
        let bits = self.solved.bit_width;
        match wraps {
            WrapAround::Harmless => Ok(()),
            WrapAround::Decisive(place) => {
                writeln!(out, "  note: {claim}")?;
                // A literal that does not fit has a note of its own.
                match place.filter(|span| !self.solved.unfit_literals.contains(span)) {
                    Some(span) => writeln!(out, "  note: {} overflows {bits} bits", self.quote(span)),
                    None => Ok(()),
                }
            }
            WrapAround::Unsettled => {
                writeln!(
                    out,
                    "  note: a number may overflow {bits} bits, and whether that matters was not settled"
                )
            }
        }
    }

    fn literals(&self, out: &mut Sink) -> io::Result<()> {
        let bits = self.solved.bit_width;
        let fate = if self.prevents_overflows { "overflows" } else { "wraps around" };
        self.solved.unfit_literals.iter().try_for_each(|&span| {
            writeln!(
                out,
                "  note: {} does not fit {bits} bits, so it {fate}; raise the scope of Int",
                self.quote(span)
            )
        })
    }

    fn quote(&self, span: Span) -> String {
        let words: Vec<&str> = self.spec.sources.text(span).split_whitespace().collect();
        format!("`{}` ({})", words.join(" "), self.spec.sources.position(span))
    }
}

/// `*` stands for any text and `?` for any one character.
fn matches_pattern(pattern: &str, name: &str) -> bool {
    let name: Vec<char> = name.chars().collect();
    // Element `i` says whether the pattern so far matches the first `i` characters.
    let mut matched: Vec<bool> = (0..=name.len()).map(|length| length == 0).collect();
    for symbol in pattern.chars() {
        let extends = |length: usize| match symbol {
            '*' => matched[..=length].contains(&true),
            _ => length > 0 && matched[length - 1] && (symbol == '?' || symbol == name[length - 1]),
        };
        matched = (0..=name.len()).map(extends).collect();
    }
    matched[name.len()]
}

/// What Alloy runs for a specification without commands.
fn add_default_command(spec: &mut TypedSpec) {
    let goal = spec.add_expr(ExprKind::Bool(true), Sort::Formula, Span::default());
    spec.commands.push(Command {
        label: "Default".to_owned(),
        kind: CommandKind::Run,
        goal,
        scope: Scope::default(),
        expect: None,
        span: Span::default(),
    });
}

fn keyword(command: &Command) -> &'static str {
    if command.kind == CommandKind::Run { "run" } else { "check" }
}

fn title(command: &Command) -> String {
    format!("{} {}", keyword(command), command.label)
}

fn to_json(spec: &TypedSpec, index: usize, solved: &Solved) -> Result<Value, Failure> {
    let (command, cost) = (&spec.commands[index], solved.statistics);
    let listed = |positions: &[usize]| -> Vec<Value> {
        positions.iter().map(|&index| constraint_json(spec, &spec.constraints[index])).collect()
    };
    let (conflict, with_body) = match &solved.conflict {
        Some(Conflict::Specification(positions)) => (listed(positions), None),
        Some(Conflict::Body(positions)) => (Vec::new(), Some(listed(positions))),
        Some(Conflict::Unsettled) | None => (Vec::new(), None),
    };
    let place = |&span: &Span| SourcePlace::new(span, &spec.sources);
    let wrap_around = |wraps: WrapAround| match wraps {
        WrapAround::Harmless => json!({"decisive": false}),
        WrapAround::Decisive(span) => json!({"decisive": true, "at": span.as_ref().map(place)}),
        WrapAround::Unsettled => json!({"decisive": null}),
    };
    let further = solved.further.iter().map(|(instance, wraps)| {
        json!({"instance": instance_json(spec, instance), "wrap_around": wrap_around(*wraps)})
    });
    let stop = solved.instance.as_ref().err().or(solved.further_stop.as_ref());
    Ok(json!({
        "index": index,
        "label": command.label,
        "kind": keyword(command),
        "sat": solved.instance.as_ref().ok().map(Option::is_some),
        "expect": command.expect,
        "scope": solved.scope,
        "instance": solved.instance.iter().flatten().next().map(|instance| instance_json(spec, instance)),
        "further": further.collect::<Vec<_>>(),
        "conflict": conflict,
        "conflict_with_body": with_body,
        "wrap_around": wrap_around(solved.wrap_around),
        "unfit_literals": solved.unfit_literals.iter().map(place).collect::<Vec<_>>(),
        "reason": stop.map(|stop| reason(spec, stop)).transpose()?,
        "formula": {"variables": cost.variables, "gates": cost.gates, "clauses": cost.clauses},
        "timing_ms": {"encode": cost.encode.as_secs_f64() * 1e3, "solve": cost.solve.as_secs_f64() * 1e3},
    }))
}
