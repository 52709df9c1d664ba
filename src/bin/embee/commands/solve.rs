//! `embee solve`.

use std::io::Write;
use std::path::PathBuf;

use embee_report::count;
use embee_search::{Settings, Sizes, Solved};
use embee_spec::{Command, CommandKind, ExprKind, Scope, Sort, Span, Spec};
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

    /// Only this command: its position, counting from 0, or its name
    #[arg(long, value_name = "N")]
    command: Option<String>,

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
        if let Some(path) = &self.dimacs {
            let mut sink = Sink::open(Some(path))?;
            let settings = Settings { options, ..Settings::default() };
            if let Err(stop) =
                embee_search::write_dimacs(&spec, &spec.commands[chosen[0]], settings, &mut sink)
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
            let solved = embee_search::solve(&spec, command, Settings { options, progress: &say });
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
    fn choose(&self, spec: &Spec) -> Result<Vec<usize>, Failure> {
        let is_wanted = |&index: &usize| {
            self.command
                .as_ref()
                .is_none_or(|wanted| *wanted == spec.commands[index].label || wanted.parse() == Ok(index))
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
        spec: &Spec,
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
        if let Ok(Some(instance)) = &solved.instance {
            write_instance(out, spec, instance, "  ", true)?;
        }
        if !solved.conflict.is_empty() {
            writeln!(out, "  nothing in this scope satisfies the specification, because of:")?;
        }
        for constraint in solved.conflict.iter().map(|&index| &spec.constraints[index]) {
            writeln!(out, "    {} ({})", constraint.name, spec.sources.position(constraint.span))?;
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

/// What Alloy runs for a specification without commands.
fn add_default_command(spec: &mut Spec) {
    let goal = spec.add_expr(ExprKind::Bool(true), Sort::Formula, Span::default());
    let scope = Scope { overall: Some(4), ..Scope::default() };
    spec.commands.push(Command {
        label: "Default".to_owned(),
        kind: CommandKind::Run,
        goal,
        scope,
        expect: Some(true),
        span: Span::default(),
    });
}

fn keyword(command: &Command) -> &'static str {
    if command.kind == CommandKind::Run { "run" } else { "check" }
}

fn title(command: &Command) -> String {
    format!("{} {}", keyword(command), command.label)
}

fn to_json(spec: &Spec, index: usize, solved: &Solved) -> Result<Value, Failure> {
    let (command, cost) = (&spec.commands[index], solved.statistics);
    let conflict = solved.conflict.iter().map(|&index| &spec.constraints[index]);
    let conflict = conflict.map(|constraint| constraint_json(spec, constraint));
    Ok(json!({
        "index": index,
        "label": command.label,
        "kind": keyword(command),
        "sat": solved.instance.as_ref().ok().map(Option::is_some),
        "expect": command.expect,
        "scope": solved.scope,
        "instance": solved.instance.iter().flatten().next().map(|instance| instance_json(spec, instance)),
        "conflict": conflict.collect::<Vec<_>>(),
        "reason": solved.instance.as_ref().err().map(|stop| reason(spec, stop)).transpose()?,
        "formula": {"variables": cost.variables, "gates": cost.gates, "clauses": cost.clauses},
        "timing_ms": {"encode": cost.encode.as_secs_f64() * 1e3, "solve": cost.solve.as_secs_f64() * 1e3},
    }))
}
