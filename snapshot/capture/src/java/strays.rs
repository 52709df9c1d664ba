//! Notices the JVMs of a run that started without the agent.
//!
//! The agent reaches a child through the environment, which a script on the way can clear. Such a JVM
//! tells nobody of itself, so the run's processes are polled. That needs Linux's `/proc`.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread;
use std::time::Duration;

use crate::family::VARIABLE;

/// Even the shortest JVM lives for more than two of these intervals, so it is seen twice.
const POLL: Duration = Duration::from_millis(15);

/// Polls until it is dropped.
pub(crate) struct Strays {
    found: Receiver<String>,
    _keep_polling: Sender<()>,
}

impl Strays {
    /// Watches the process `root` and its descendants.
    pub(crate) fn watch(root: i32, folder: &Path) -> Self {
        let (report, found) = mpsc::channel();
        let (keep_polling, is_dropped) = mpsc::channel();
        let mut search = JvmSearch::new(root, folder);
        thread::spawn(move || {
            while is_dropped.recv_timeout(POLL) == Err(RecvTimeoutError::Timeout) {
                if search.poll() {
                    let reason = format!(
                        "a JVM was started without the agent: what starts it must pass on JAVA_TOOL_OPTIONS and {VARIABLE}"
                    );
                    // Failure means that the run has ended.
                    let _ = report.send(reason);
                    return;
                }
            }
        });
        Self { found, _keep_polling: keep_polling }
    }

    /// The explanation, once, if there has been such a JVM.
    pub(crate) fn take(&self) -> Option<String> {
        self.found.try_recv().ok()
    }
}

struct JvmSearch {
    folder: PathBuf,
    /// For each living process, whether it belongs to the run.
    belongs: BTreeMap<i32, bool>,
    /// The JVMs that seemed to have no agent at the last poll.
    suspects: BTreeSet<i32>,
}

impl JvmSearch {
    fn new(root: i32, folder: &Path) -> Self {
        Self { folder: folder.to_owned(), belongs: BTreeMap::from([(root, true)]), suspects: BTreeSet::new() }
    }

    /// Whether a JVM had no agent twice running. A process shows no environment while it starts or ends.
    fn poll(&mut self) -> bool {
        let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
        let living: BTreeSet<i32> =
            entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect();
        for &id in &living {
            self.place(id);
        }
        self.belongs.retain(|id, _| living.contains(id));
        let members = self.belongs.iter().filter(|&(_, &belongs)| belongs).map(|(&id, _)| id);
        let suspects: BTreeSet<i32> = members.filter(|&id| self.lacks_agent(id) == Some(true)).collect();
        let is_confirmed = !suspects.is_disjoint(&self.suspects);
        self.suspects = suspects;
        is_confirmed
    }

    /// Whether a process belongs to the run. This is settled at first sight, as its parent may end before it.
    fn place(&mut self, id: i32) -> bool {
        if let Some(&belongs) = self.belongs.get(&id) {
            return belongs;
        }
        self.belongs.insert(id, false);
        let belongs = parent(id).is_some_and(|parent| self.place(parent));
        self.belongs.insert(id, belongs);
        belongs
    }

    /// `None` for a process that is no JVM, or cannot be read.
    fn lacks_agent(&self, id: i32) -> Option<bool> {
        fs::read_link(format!("/proc/{id}/exe")).ok().filter(|program| program.ends_with("java"))?;
        let read = |name| fs::read(format!("/proc/{id}/{name}")).ok();
        let environment = String::from_utf8_lossy(&read("environ")?).into_owned();
        let arguments =
            String::from_utf8_lossy(&read("cmdline").filter(|bytes| !bytes.is_empty())?).into_owned();
        let folder = self.folder.to_string_lossy();
        let option = format!("-javaagent:{folder}");
        let knows_folder = environment.split('\0').any(|entry| entry == format!("{VARIABLE}={folder}"));
        Some(!(knows_folder && (environment.contains(&option) || arguments.contains(&option))))
    }
}

fn parent(id: i32) -> Option<i32> {
    let stat = fs::read(format!("/proc/{id}/stat")).ok()?;
    String::from_utf8_lossy(&stat).rsplit_once(')')?.1.split_whitespace().nth(1)?.parse().ok()
}
