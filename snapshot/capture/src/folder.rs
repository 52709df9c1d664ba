//! A folder of dumps.
//!
//! It holds the dumps of one capture only. A lock on the folder keeps other captures out, and each file
//! appears whole, by a rename that replaces nothing.

use std::fs::{self, File};
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use rustix::fs::{FlockOperation, flock};
use rustix::io::Errno;

use crate::{CaptureError, Keep};

/// Endings of the files that would be read as states along with the dumps.
const STATE_ENDINGS: [&str; 7] = [".json", ".jsonl", ".ndjson", ".xml", ".hprof", ".heapsnapshot", ".gz"];

pub(crate) struct DumpFolder {
    path: PathBuf,
    /// An earlier capture's dumps, which stay until there is a new one to take their place.
    replaced: Vec<PathBuf>,
    _lock: File,
}

/// The name of the dump with this number.
pub(crate) fn file_name(seq: u64) -> String {
    format!("{seq:04}.json")
}

impl DumpFolder {
    pub fn open(keep: &Keep) -> Result<Self, CaptureError> {
        let path = keep.folder.clone();
        fs::create_dir_all(&path).map_err(CaptureError::io("create the folder", &path))?;
        let lock = File::open(&path).map_err(CaptureError::io("open", &path))?;
        // Where the file system has no locks, the renames still refuse a second writer.
        if flock(&lock, FlockOperation::NonBlockingLockExclusive) == Err(Errno::WOULDBLOCK) {
            return Err(CaptureError::FolderBusy(path));
        }
        let (dumps, others): (Vec<_>, Vec<_>) =
            state_files(&path)?.into_iter().partition(|name| is_dump(name));
        if let Some(file) = others.into_iter().next() {
            return Err(CaptureError::FolderHoldsOtherStates { folder: path, file });
        }
        if let Some(file) = dumps.first()
            && !keep.overwrite
        {
            return Err(CaptureError::FolderHoldsDumps { folder: path, file: file.clone() });
        }
        Ok(Self { replaced: dumps.iter().map(|name| path.join(name)).collect(), path, _lock: lock })
    }

    pub fn write(&mut self, seq: u64, dump: &[u8]) -> Result<PathBuf, CaptureError> {
        let path = self.path.join(file_name(seq));
        let mut file = tempfile::Builder::new()
            .prefix(".partial-")
            .permissions(fs::Permissions::from_mode(0o666))
            .tempfile_in(&self.path)
            .map_err(CaptureError::io("write", &path))?;
        file.as_file_mut().write_all(dump).map_err(CaptureError::io("write", &path))?;
        for earlier in self.replaced.drain(..) {
            fs::remove_file(&earlier).map_err(CaptureError::io("remove", &earlier))?;
        }
        file.persist_noclobber(&path).map_err(CaptureError::io("write", &path))?;
        Ok(path)
    }
}

fn state_files(folder: &Path) -> Result<Vec<String>, CaptureError> {
    let mut names = Vec::new();
    for entry in fs::read_dir(folder).map_err(CaptureError::io("read", folder))? {
        let name =
            entry.map_err(CaptureError::io("read", folder))?.file_name().to_string_lossy().into_owned();
        if !name.starts_with('.') && STATE_ENDINGS.iter().any(|ending| name.ends_with(ending)) {
            names.push(name);
        }
    }
    names.sort();
    Ok(names)
}

fn is_dump(name: &str) -> bool {
    name.strip_suffix(".json")
        .and_then(|number| number.parse().ok())
        .is_some_and(|seq| file_name(seq) == name)
}
