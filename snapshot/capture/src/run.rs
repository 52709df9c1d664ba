//! One run of a program under an agent.
//!
//! Every dump that an agent began is either handed over whole or reported as lost, and however the run
//! ends, none of its processes is left.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::io::Write;
use std::path::PathBuf;
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use embee_heap::kept::{Bases, DumpRole, Forgotten};
use memchr::memmem::Finder;

use crate::channel::{AgentLine, Channel};
use crate::folder::{self, DumpFolder};
use crate::launch::{Launch, UserProgram};
use crate::redact::Redactor;
use crate::tally::{HitTally, Message};
use crate::{
    CaptureAccount, CaptureError, CaptureRequest, CaptureTarget, Hits, Language, ProgramExit, StopHandle,
    audit, family, java,
};

const DUMP_START: &str = r#"{"embee":1,"#;

/// How long processes that outlive the command have to load the agent.
const LINGER: Duration = Duration::from_secs(2);

/// One complete dump.
#[derive(Debug)]
pub struct Dump {
    /// Counts from 1 over the whole run.
    pub seq: u64,
    /// An index into the request's breakpoints.
    pub breakpoint: usize,
    /// Counts from 0, in the order in which processes loaded the agent.
    pub process: u64,
    /// Where the dump was kept, or the bare name that it would have had.
    pub file: PathBuf,
    /// One line of JSON, without the mark of its role.
    pub bytes: Vec<u8>,
    /// Always [`DumpRole::Alone`], unless [`CaptureRequest::yields_changes`].
    pub role: DumpRole,
    /// The bases that were given up since the dump before.
    pub forgotten: Vec<Forgotten>,
}

/// The end of a run.
#[derive(Debug)]
#[must_use = "the dumps are complete only if the outcome has no errors"]
pub struct CaptureOutcome {
    /// Absent if the program was not left to end by itself.
    pub exit: Option<ProgramExit>,
    /// One for each of the request's breakpoints.
    pub hits: Vec<Hits>,
    /// The methods of all the breakpoints together.
    pub account: CaptureAccount,
    /// Whether watched code ran, or may have run, without the agent. The errors then say why.
    pub escaped: bool,
    /// Whether the program ended by itself and each of its hits was dumped: none was left out by `every`
    /// or `max_hits`, skipped or lost, and nothing escaped.
    pub saw_every_hit: bool,
    /// Breakpoints never hit, dumps lost, escapes, and failures of the capture itself. With any, nothing
    /// may pass.
    pub errors: Vec<CaptureError>,
}

/// A running program, as an iterator over its dumps. The program waits while they are not taken.
///
/// Dropping a run ends its processes.
pub struct CaptureRun {
    scope: RunGuard,
    channel: Channel,
    tally: HitTally,
    kept: Option<DumpFolder>,
    redactor: Option<Redactor>,
    /// Present if some change must be made a whole dump here.
    bases: Option<Bases>,
    yields_changes: bool,
    forgotten: Vec<Forgotten>,
    /// Present in an audit: for each process, its last dump with that one's number.
    audited: Option<BTreeMap<u64, (u64, Vec<u8>)>>,
    /// Present for a Java program.
    strays: Option<java::Strays>,
    seq: u64,
    exited: Option<(ProgramExit, Instant)>,
    told_of_waiting: bool,
    end: Option<RunEnd>,
}

enum RunEnd {
    Complete,
    Stopped,
    Failed(CaptureError),
}

/// Cleans up on every path out of a run.
struct RunGuard {
    stop: StopHandle,
    folder: PathBuf,
}

impl Drop for RunGuard {
    fn drop(&mut self) {
        self.stop.clean_up();
    }
}

impl CaptureRun {
    /// Starts the program, which shares this process's standard streams.
    pub fn start(request: &CaptureRequest, stop: &StopHandle) -> Result<Self, CaptureError> {
        if request.breakpoints.is_empty() {
            return Err(CaptureError::NoBreakpoint);
        }
        let scope = RunGuard { folder: stop.create_folder()?, stop: stop.clone() };
        let launch = Launch { folder: &scope.folder, stop };
        let (mut command, is_java) = match &request.target {
            CaptureTarget::Attach(address) => (java::attach_command(address, &launch)?, false),
            CaptureTarget::Command(words) => {
                let program = UserProgram::find(words)?;
                let language = request.language.map_or_else(|| Language::of(&program), Ok)?;
                (language.command(&program, &launch)?, language == Language::Java)
            }
        };
        let kept = request.keep.as_ref().map(DumpFolder::open).transpose()?;
        let channel = stop.unless_stopped(|| {
            let path = scope.folder.join("request.json");
            let json = serde_json::to_vec(request).map_err(CaptureError::io("write", &path))?;
            fs::write(&path, json).map_err(CaptureError::io("write", &path))?;
            Channel::create(&scope.folder)
        })?;
        tracing::debug!("starting {command:?}");
        stop.spawn(&mut command, &scope.folder)?;
        let strays = stop.child_id().filter(|_| is_java).map(|id| java::Strays::watch(id, &scope.folder));
        Ok(Self {
            strays,
            scope,
            channel,
            tally: HitTally::new(request),
            kept,
            redactor: request.redact.then(|| Redactor::new(&request.hints)),
            bases: (!request.yields_changes || request.audit || request.keep.is_some()).then(Bases::default),
            yields_changes: request.yields_changes,
            forgotten: Vec::new(),
            audited: request.audit.then(BTreeMap::new),
            seq: 0,
            exited: None,
            told_of_waiting: false,
            end: None,
        })
    }

    /// Says how the run went. If the iterator has not ended, this stops the program.
    pub fn finish(self) -> CaptureOutcome {
        let hits = self.tally.hits();
        // Cargo runs several programs under debuggers, and may fail although the last of them did not.
        let failed = self.tally.exit.filter(|exit| exit.code() != 0);
        let exit = failed.or(self.exited.map(|(exit, _)| exit));
        let mut account = CaptureAccount::default();
        hits.iter().for_each(|hits| account.merge(&hits.account));
        let (exit, saw_every_hit, errors) = match self.end {
            Some(RunEnd::Complete) => (exit, self.tally.saw_every_hit(), self.tally.errors()),
            Some(RunEnd::Failed(error)) => (None, false, vec![error]),
            Some(RunEnd::Stopped) | None => (None, false, Vec::new()),
        };
        CaptureOutcome { exit, hits, account, escaped: self.tally.has_escaped(), saw_every_hit, errors }
    }

    fn next_dump(&mut self) -> Result<Option<Dump>, CaptureError> {
        loop {
            while let Some(line) = self.channel.take_line() {
                if let Some(dump) = self.interpret(line)? {
                    return Ok(Some(dump));
                }
            }
            self.scope.stop.unless_stopped(|| self.channel.add_spare_pipes())?;
            // The last read comes after the last process has gone, so that nothing it wrote is missed.
            let was_over = self.is_over();
            if let Some(reason) = self.strays.as_ref().and_then(java::Strays::take) {
                self.tally.note_escape(reason);
            }
            if !self.channel.receive()? && was_over {
                return self.scope.stop.unless_stopped(|| Ok(None));
            }
        }
    }

    fn is_over(&mut self) -> bool {
        if self.exited.is_none() {
            self.exited = self.scope.stop.child_status().map(|status| (status.into(), Instant::now()));
        }
        let Some((_, since)) = self.exited else { return false };
        let has_lingered = since.elapsed() > LINGER;
        if !self.channel.is_connected() {
            return has_lingered || family::members(&BTreeSet::new(), &self.scope.folder).is_empty();
        }
        if has_lingered && !std::mem::replace(&mut self.told_of_waiting, true) {
            tracing::warn!("the command has ended; waiting for the processes that it left running");
        }
        false
    }

    fn interpret(
        &mut self,
        AgentLine { process, mut bytes }: AgentLine,
    ) -> Result<Option<Dump>, CaptureError> {
        let Some((breakpoint, start)) = dump_header(&bytes) else {
            return self.take_message(process, &bytes).map(|()| None);
        };
        if !bytes.ends_with(b"}\n") {
            self.tally.count_cut_dump(breakpoint, process)?;
            self.forget(Forgotten { process, base: None });
            return Ok(None);
        }
        let line = &bytes[start..];
        let (mut role, members) = match DumpRole::of(line)? {
            (DumpRole::Alone, _) => {
                (DumpRole::Alone, line.strip_prefix(DUMP_START.as_bytes()).ok_or_else(|| garbled(line))?)
            }
            (role, mark) => (role, &line[mark..]),
        };
        self.seq += 1;
        let mut dump = Vec::with_capacity(members.len() + 128);
        self.write_run_keys(breakpoint, process, &mut dump)?;
        if !is_last_look(members) {
            self.tally.count_dump(breakpoint, process)?;
        }
        dump.extend_from_slice(members);
        bytes = dump;
        if let Some(redactor) = &self.redactor {
            bytes = redactor.redact(&bytes);
        }
        let mut change = None;
        if let Some(bases) = &mut self.bases {
            change = self.yields_changes.then(|| bytes.clone());
            bytes = bases.whole(process, role, bytes)?;
            role = if self.yields_changes { role } else { DumpRole::Alone };
        }
        if let Some(audited) = &mut self.audited {
            audited.insert(process, (self.seq, bytes.clone()));
        }
        let file = match &mut self.kept {
            Some(folder) => self.scope.stop.unless_stopped(|| folder.write(self.seq, &bytes))?,
            None => folder::file_name(self.seq).into(),
        };
        let (bytes, forgotten) = (change.unwrap_or(bytes), std::mem::take(&mut self.forgotten));
        Ok(Some(Dump { seq: self.seq, breakpoint, process, file, bytes, role, forgotten }))
    }

    /// A line that is no dump.
    fn take_message(&mut self, process: u64, line: &[u8]) -> Result<(), CaptureError> {
        if line.is_empty() {
            self.tally.note_end(process);
            if let Some(audited) = &mut self.audited {
                audited.remove(&process);
            }
            self.forget(Forgotten { process, base: None });
            return Ok(());
        }
        if let Some(fresh) = line.strip_prefix(b"= ") {
            let last = self.audited.as_ref().and_then(|audited| audited.get(&process));
            let (seq, rebuilt) = last.ok_or_else(|| garbled(line))?;
            let fresh =
                self.redactor.as_ref().map_or_else(|| fresh.to_vec(), |redactor| redactor.redact(fresh));
            let failure = audit::difference(rebuilt, &fresh)
                .map(|difference| CaptureError::Audit { seq: *seq, difference });
            return failure.map_or(Ok(()), Err);
        }
        let message = serde_json::from_slice(line).map_err(|_| garbled(line))?;
        if let Message::Forget(base) = message {
            self.forget(Forgotten { process, base: Some(base) });
        }
        self.tally.take_message(process, message)
    }

    fn forget(&mut self, forgotten: Forgotten) {
        self.bases.iter_mut().for_each(|bases| bases.forget(forgotten));
        if self.yields_changes && !self.forgotten.contains(&forgotten) {
            self.forgotten.push(forgotten);
        }
    }

    /// The start of a dump, with the keys that no single agent can know.
    fn write_run_keys(&self, breakpoint: usize, process: u64, out: &mut Vec<u8>) -> Result<(), CaptureError> {
        // Nothing can fail in writing to memory.
        let _ = write!(out, r#"{DUMP_START}"seq":{},"break":"#, self.seq);
        let _ = serde_json::to_writer(&mut *out, &self.tally.breakpoint(breakpoint)?.text);
        out.push(b',');
        if process > 0 {
            let _ = write!(out, r#""process":{process},"#);
        }
        if self.tally.is_sampled(process) {
            out.extend_from_slice(br#""sampled":true,"#);
        }
        if let Some(redactor) = &self.redactor {
            out.extend_from_slice(redactor.keys().as_bytes());
        }
        Ok(())
    }
}

impl Iterator for CaptureRun {
    type Item = Dump;

    fn next(&mut self) -> Option<Dump> {
        if self.end.is_some() {
            return None;
        }
        self.end = Some(match self.next_dump() {
            Ok(Some(dump)) => return Some(dump),
            Ok(None) => RunEnd::Complete,
            Err(CaptureError::Stopped) => RunEnd::Stopped,
            Err(error) => RunEnd::Failed(error),
        });
        self.scope.stop.clean_up();
        None
    }

    /// It counts a dump only if that comes, or the run ends, without a wait for the program.
    fn size_hint(&self) -> (usize, Option<usize>) {
        let is_dump = |line: &[u8]| line.first().is_some_and(u8::is_ascii_digit) && line.ends_with(b"}\n");
        (usize::from(self.end.is_none() && self.channel.next_line().is_some_and(is_dump)), None)
    }
}

/// The breakpoint's index that starts a dump's line, and where the dump itself starts.
fn dump_header(line: &[u8]) -> Option<(usize, usize)> {
    let digits = line.iter().take_while(|byte| byte.is_ascii_digit()).count();
    Some((str::from_utf8(&line[..digits]).ok()?.parse().ok()?, digits + 1))
}

/// Whether the members of a dump have `"event": "end"`. Agents write it before any of the program's data.
fn is_last_look(members: &[u8]) -> bool {
    const DATA: [&[u8]; 4] = [b"\"roots\":", b"\"objects\":", b"\"types\":", b"\"detached\":"];
    // Hardly any dump has the word, and one search for it is quicker than a look at each key.
    static END: LazyLock<Finder<'static>> = LazyLock::new(|| Finder::new(b"\"end\""));
    if members.len() < 1 << 12 && END.find(members).is_none() {
        return false;
    }
    let from_each_quote = memchr::memchr_iter(b'"', members).map(|at| &members[at..]);
    from_each_quote
        .take_while(|rest| !DATA.iter().any(|key| rest.starts_with(key)))
        .find_map(|rest| rest.strip_prefix(b"\"event\":"))
        .is_some_and(|event| event.trim_ascii_start().starts_with(b"\"end\""))
}

fn garbled(line: &[u8]) -> CaptureError {
    let start = String::from_utf8_lossy(&line[..line.len().min(40)]);
    CaptureError::Agent(format!("the agent sent a line that cannot be read, starting {start:?}"))
}
