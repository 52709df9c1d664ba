//! Finds the processes that a run started, however they were forked.
//!
//! The program stays in the caller's process group, or it could not read the terminal. So its processes are
//! found as its descendants, and by a variable in their environment, which orphans keep too.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;
use std::process::Command;
use std::thread::sleep;
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process};

/// Holds the run's folder, for the agents to find.
pub(crate) const VARIABLE: &str = "EMBEE_CAPTURE";

/// How long a process has to act on each signal.
const GRACE: Duration = Duration::from_secs(2);

struct ProcessEntry {
    id: i32,
    parent: i32,
}

/// The living processes among `known`, those that carry `folder`, and the descendants of both.
pub(crate) fn members(known: &BTreeSet<i32>, folder: &Path) -> BTreeSet<i32> {
    let marker = [VARIABLE.as_bytes(), b"=", folder.as_os_str().as_encoded_bytes()].concat();
    let is_marked = |id| {
        fs::read(format!("/proc/{id}/environ"))
            .is_ok_and(|environment| environment.split(|&byte| byte == 0).any(|entry| entry == marker))
    };
    let living = living_from_proc().unwrap_or_else(living_from_ps);
    let ids = living.iter().map(|process| process.id);
    let mut family: BTreeSet<i32> = ids.filter(|&id| known.contains(&id) || is_marked(id)).collect();
    loop {
        let before = family.len();
        for process in &living {
            if family.contains(&process.parent) {
                family.insert(process.id);
            }
        }
        if family.len() == before {
            return family;
        }
    }
}

/// Asks the family to end, kills what is left, and returns once it is gone.
pub(crate) fn end(child: Option<i32>, folder: &Path) {
    let mut family = members(&child.into_iter().collect(), folder);
    for signal in [Signal::TERM, Signal::KILL] {
        let deadline = Instant::now() + GRACE;
        let mut signalled = BTreeSet::new();
        while !family.is_empty() && Instant::now() < deadline {
            for id in family.iter().filter(|&&id| signalled.insert(id)).filter_map(|&id| Pid::from_raw(id)) {
                // Failure means that the process has ended by itself.
                let _ = kill_process(id, signal);
            }
            sleep(Duration::from_millis(10));
            family = members(&family, folder);
        }
    }
}

fn living_from_proc() -> Option<Vec<ProcessEntry>> {
    let read = |entry: fs::DirEntry| {
        let id = entry.file_name().to_str()?.parse().ok()?;
        let stat = fs::read(entry.path().join("stat")).ok()?;
        let stat = String::from_utf8_lossy(&stat);
        living(id, stat.rsplit_once(')')?.1)
    };
    let processes: Vec<_> = fs::read_dir("/proc").ok()?.flatten().filter_map(read).collect();
    (!processes.is_empty()).then_some(processes)
}

fn living_from_ps() -> Vec<ProcessEntry> {
    let listing = Command::new("ps").args(["-A", "-o", "pid=", "-o", "state=", "-o", "ppid="]).output();
    let read = |line: &str| {
        let (id, rest) = line.trim_start().split_once(' ')?;
        living(id.parse().ok()?, rest)
    };
    listing.map_or(Vec::new(), |ps| String::from_utf8_lossy(&ps.stdout).lines().filter_map(read).collect())
}

fn living(id: i32, state_and_parent: &str) -> Option<ProcessEntry> {
    let mut words = state_and_parent.split_whitespace();
    words.next().filter(|state| !state.starts_with(['Z', 'X']))?;
    Some(ProcessEntry { id, parent: words.next()?.parse().ok()? })
}
