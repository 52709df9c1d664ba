//! Runs one command under a time and a memory limit.

use std::fs::File;
use std::io::{self, Read, Seek};
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Mutex, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process_group};
use wait4::Wait4;

use crate::PerfError;

const POLL: Duration = Duration::from_millis(20);

#[derive(Clone, Copy)]
pub struct ProcessLimits {
    pub time: Duration,
    /// Resident bytes. Address space would be unfair to runtimes that reserve much and use little.
    pub memory: u64,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ProcessEnding {
    Exited(i32),
    Killed,
    OutOfTime,
    OutOfMemory,
}

pub struct Measured {
    pub ending: ProcessEnding,
    pub time: Duration,
    pub peak_bytes: u64,
    pub stdout: String,
    pub stderr: String,
}

pub struct Runner {
    limits: ProcessLimits,
    running: Mutex<Running>,
}

#[derive(Default)]
struct Running {
    group: Option<Pid>,
    stopped: bool,
}

impl Runner {
    pub fn new(limits: ProcessLimits) -> Self {
        Self { limits, running: Mutex::default() }
    }

    /// Kills the current run with its children, and starts no other. For Ctrl-C.
    pub fn stop(&self) {
        self.with_running(|running| running.stopped = true);
        self.kill();
    }

    fn with_running<T>(&self, work: impl FnOnce(&mut Running) -> T) -> T {
        work(&mut self.running.lock().unwrap_or_else(PoisonError::into_inner))
    }

    fn kill(&self) {
        self.with_running(|running| running.group.map(|group| kill_process_group(group, Signal::KILL)));
    }

    pub(crate) fn measure(&self, command: &mut Command) -> io::Result<Measured> {
        self.run(command, self.limits)
    }

    /// For preparations, which have no limits.
    pub(crate) fn prepare(&self, command: &mut Command) -> Result<String, PerfError> {
        let program = command.get_program().to_string_lossy().into_owned();
        let ran = self
            .run(command, ProcessLimits { time: Duration::MAX, memory: u64::MAX })
            .map_err(PerfError::io("run", &program))?;
        match ran.ending {
            ProcessEnding::Exited(0) => Ok(ran.stdout),
            _ => Err(PerfError::PreparationFailed { program, stderr: ran.stderr }),
        }
    }

    fn run(&self, command: &mut Command, limits: ProcessLimits) -> io::Result<Measured> {
        let (stdout, stderr) = (tempfile::tempfile()?, tempfile::tempfile()?);
        command.stdin(Stdio::null()).stdout(stdout.try_clone()?).stderr(stderr.try_clone()?).process_group(0);
        let started = Instant::now();
        let mut child = self.with_running(|running| {
            let child =
                if running.stopped { Err(io::ErrorKind::Interrupted.into()) } else { command.spawn() }?;
            running.group = Some(Pid::from_child(&child));
            io::Result::Ok(child)
        })?;
        let ((ended, end), id) = (mpsc::channel::<()>(), child.id());
        let (usage, time, cut_off) = thread::scope(|scope| {
            let watchdog = scope.spawn(move || {
                while end.recv_timeout(POLL) == Err(RecvTimeoutError::Timeout) {
                    if let Some(ending) = exceeded(limits, started.elapsed(), resident_bytes(id)) {
                        self.kill();
                        return Some(ending);
                    }
                }
                None
            });
            let (usage, time) = (child.wait4(), started.elapsed());
            drop(ended);
            (usage, time, watchdog.join().unwrap_or(None))
        });
        self.kill();
        self.with_running(|running| running.group = None);
        let usage = usage?;
        let own_ending = usage.status.code().map_or(ProcessEnding::Killed, ProcessEnding::Exited);
        let ending = cut_off.or(exceeded(limits, time, usage.rusage.maxrss)).unwrap_or(own_ending);
        Ok(Measured {
            ending,
            time,
            peak_bytes: usage.rusage.maxrss,
            stdout: text(stdout)?,
            stderr: text(stderr)?,
        })
    }
}

fn exceeded(limits: ProcessLimits, time: Duration, bytes: u64) -> Option<ProcessEnding> {
    if time > limits.time {
        Some(ProcessEnding::OutOfTime)
    } else if bytes > limits.memory {
        Some(ProcessEnding::OutOfMemory)
    } else {
        None
    }
}

/// Without `/proc` this is 0, and the limit is applied when the run has ended.
fn resident_bytes(process: u32) -> u64 {
    let status = std::fs::read_to_string(format!("/proc/{process}/status")).unwrap_or_default();
    let kilobytes = status
        .lines()
        .find_map(|line| line.strip_prefix("VmRSS:")?.split_whitespace().next()?.parse::<u64>().ok());
    kilobytes.unwrap_or(0) * 1024
}

fn text(mut file: File) -> io::Result<String> {
    const MAX_KEPT: u64 = 64 << 20;
    let mut bytes = Vec::new();
    file.rewind()?;
    file.take(MAX_KEPT).read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}
