//! The options of `capture` and `run`, and the start of their program.

use std::ffi::OsString;
use std::num::NonZeroU64;
use std::path::Path;

use embee_capture::{
    AgentHints, AgentLength, Breakpoint, CallMoment, CaptureOutcome, CaptureRequest, CaptureRun,
    CaptureTarget, Keep, Language, StopHandle,
};
use embee_mapping::Mapping;
use embee_session::MethodAccount;

use crate::exit::Failure;
use crate::interrupt;

/// Which program to watch, and where.
#[derive(clap::Args)]
#[command(next_help_heading = "Capture")]
pub struct CaptureOptions {
    /// Class.method or function (on leaving it), the same with :entry, Class.*, or File.ext:LINE; repeats
    #[arg(long = "break", value_name = "WHERE")]
    breakpoints: Vec<String>,

    /// Add a static or a global to the roots of every dump; repeats
    #[arg(long = "root", value_name = "NAME")]
    roots: Vec<String>,

    /// Dump only every Nth hit of each breakpoint
    #[arg(long, value_name = "N", default_value = "1")]
    every: NonZeroU64,

    /// Dump at most N hits of each breakpoint in each process
    #[arg(long, value_name = "N")]
    max_hits: Option<NonZeroU64>,

    /// Cut each dump off after N objects; such a dump cannot conform
    #[arg(long, value_name = "N")]
    max_objects: Option<NonZeroU64>,

    /// Replace strings and the keys of tables by tokens, and leave out bytes
    #[arg(long)]
    redact: bool,

    /// Dump a library type's own fields as well as its content; repeats
    #[arg(long, value_name = "TYPE")]
    internals: Vec<String>,

    /// List the methods that were hit, never hit, and impossible to watch
    #[arg(long)]
    pub account: bool,

    /// Replace an earlier capture's dumps in the folder
    #[arg(long)]
    overwrite: bool,

    /// java, python, node or native [default: recognised from the command]
    #[arg(long, value_name = "LANGUAGE")]
    lang: Option<Language>,

    /// Watch a JVM that is running with JDWP on, and leave it running
    #[arg(long, value_name = "HOST:PORT", conflicts_with_all = ["command", "lang"])]
    attach: Option<String>,

    /// The program to run, and its arguments
    #[arg(last = true, value_name = "COMMAND", required_unless_present = "attach")]
    command: Vec<OsString>,
}

impl CaptureOptions {
    /// Adds what the mapping needs, the breakpoints of its contracts included. Dumps go to `keep`, if given.
    pub fn request(&self, mapping: Option<&Mapping>, keep: Option<&Path>) -> Result<CaptureRequest, Failure> {
        self.command.iter().try_for_each(|word| crate::files::will_read(Path::new(word)))?;
        let target = self
            .attach
            .clone()
            .map_or_else(|| CaptureTarget::Command(self.command.clone()), CaptureTarget::Attach);
        let mut hints = mapping.map(hints).unwrap_or_default();
        hints.internals.extend_from_slice(&self.internals);
        let mode = changes_mode()?;
        let changes = mode != ChangeMode::Off && self.max_objects.is_none();
        Ok(CaptureRequest {
            language: self.lang,
            roots: self.roots.clone(),
            every: self.every,
            max_hits: self.max_hits,
            max_objects: self.max_objects,
            redact: self.redact,
            follows: mapping.map(embee_session::follows_objects).filter(|&follows| follows || keep.is_none()),
            changes,
            audit: changes && mode == ChangeMode::Audit,
            hints,
            keep: keep.map(|folder| Keep { folder: folder.to_owned(), overwrite: self.overwrite }),
            ..CaptureRequest::new(target, self.breakpoints(mapping)?)
        })
    }

    fn breakpoints(&self, mapping: Option<&Mapping>) -> Result<Vec<Breakpoint>, Failure> {
        let contracts = mapping.map(Mapping::contracts).unwrap_or_default();
        let of_contracts = contracts.iter().map(|contract| Breakpoint::call(&contract.at));
        let mut distinct: Vec<Breakpoint> = Vec::new();
        for breakpoint in of_contracts.chain(self.breakpoints.iter().map(|text| text.parse())) {
            let new = breakpoint?;
            let covers =
                |old: &Breakpoint| old.text == new.text && [new.when, CallMoment::Call].contains(&old.when);
            if !distinct.iter().any(covers) {
                distinct.push(new);
            }
        }
        Ok(distinct)
    }
}

/// Whether agents and hooks may send only what has changed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ChangeMode {
    On,
    Off,
    Audit,
}

pub fn changes_mode() -> Result<ChangeMode, Failure> {
    match std::env::var_os("EMBEE_CHANGES").unwrap_or_default().to_str() {
        Some("" | "on") => Ok(ChangeMode::On),
        Some("off") => Ok(ChangeMode::Off),
        Some("audit") => Ok(ChangeMode::Audit),
        _ => Err(Failure::new("EMBEE_CHANGES must be `on`, `off` or `audit`")),
    }
}

fn hints(mapping: &Mapping) -> AgentHints {
    let embee_mapping::CaptureHints { internals, lengths, statics, literals, names, calls } = mapping.hints();
    let length = |embee_mapping::LengthHint { owner, field, length }| AgentLength { owner, field, length };
    let call = |embee_mapping::GetterHint { owner, name }| embee_capture::AgentGetter { owner, name };
    let (lengths, calls) = (lengths.into_iter().map(length).collect(), calls.into_iter().map(call).collect());
    AgentHints { internals, lengths, statics, calls, literals, names }
}

/// The methods of all the breakpoints, as reports take them.
pub fn account(CaptureOutcome { account, .. }: &CaptureOutcome) -> MethodAccount {
    MethodAccount {
        hit: account.hit().map(|(method, hits)| (method.to_owned(), hits)).collect(),
        never_hit: account.never_hit().map(str::to_owned).collect(),
        unwatchable: account.unwatchable().map(|(method, why)| (method.to_owned(), why.to_owned())).collect(),
        skipped: account.skipped(),
    }
}

/// Starts the program. While the guard lives, an interrupt ends it.
pub fn start(request: &CaptureRequest) -> Result<(CaptureRun, StopHandle, interrupt::CleanUpGuard), Failure> {
    let stop = StopHandle::default();
    let on_interrupt = stop.clone();
    let guard = interrupt::on_interrupt(move || on_interrupt.stop());
    Ok((CaptureRun::start(request, &stop)?, stop, guard))
}
