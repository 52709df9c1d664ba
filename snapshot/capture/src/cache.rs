//! Compiled agents, kept between runs.
//!
//! The cache holds code that will run as the user, so it is used only if nobody else can write to it.
//! An entry is named after its sources and appears by one rename, so concurrent runs need no lock.

use std::env;
use std::fs::{self, DirBuilder};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};

use crate::CaptureError;
use crate::launch::{AgentSources, Launch};

/// The contents of the entry for `sources`, which `build` makes if the cache has none that is `intact`.
pub(crate) fn cached(
    launch: &Launch,
    name: &str,
    sources: &AgentSources,
    intact: impl Fn(&[u8]) -> bool,
    build: impl FnOnce() -> Result<Vec<u8>, CaptureError>,
) -> Result<Vec<u8>, CaptureError> {
    let folder = match private_folder() {
        Ok(folder) => folder,
        Err(reason) => {
            tracing::warn!("the agent is compiled for this run only: {reason}");
            return build();
        }
    };
    let entry = entry(&folder, name, sources);
    if let Some(bytes) = fs::read(&entry).ok().filter(|bytes| intact(bytes)) {
        return Ok(bytes);
    }
    let bytes = build()?;
    if let Err(cause) = launch.stop.unless_stopped(|| Ok(store(&folder, &entry, &bytes)))? {
        tracing::warn!("cannot keep the compiled agent in {}: {cause}", folder.display());
    }
    Ok(bytes)
}

/// A file that has these bytes, unless there is no cache.
pub(crate) fn file_with(name: &str, bytes: &[u8]) -> Option<PathBuf> {
    let folder = private_folder().ok()?;
    let entry = entry(&folder, name, bytes);
    let is_there = fs::read(&entry).is_ok_and(|known| known == bytes);
    (is_there || store(&folder, &entry, bytes).is_ok()).then_some(entry)
}

/// A folder for what is compiled from these sources, unless there is no cache.
pub(crate) fn folder_for(name: &str, sources: &AgentSources) -> Option<PathBuf> {
    let entry = entry(&private_folder().ok()?, name, sources);
    fs::create_dir_all(&entry).ok().map(|()| entry)
}

fn entry(folder: &Path, name: &str, sources: impl Hash) -> PathBuf {
    let mut hasher = DefaultHasher::new();
    sources.hash(&mut hasher);
    folder.join(format!("{:016x}-{name}", hasher.finish()))
}

fn store(folder: &Path, entry: &Path, bytes: &[u8]) -> io::Result<()> {
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    file.write_all(bytes)?;
    file.persist(entry)?;
    Ok(())
}

#[derive(Debug, thiserror::Error)]
enum NoCache {
    #[error("neither XDG_CACHE_HOME nor HOME is set")]
    NoHome,
    #[error("cannot create {}: {cause}", .folder.display())]
    NotCreated { folder: PathBuf, cause: io::Error },
    #[error("other users can write to {}", .0.display())]
    NotPrivate(PathBuf),
}

fn private_folder() -> Result<PathBuf, NoCache> {
    let absolute = |variable| env::var_os(variable).map(PathBuf::from).filter(|path| path.is_absolute());
    let base = absolute("XDG_CACHE_HOME").or_else(|| Some(absolute("HOME")?.join(".cache")));
    let folder = base.ok_or(NoCache::NoHome)?.join("embee");
    let metadata = DirBuilder::new()
        .recursive(true)
        .mode(0o700)
        .create(&folder)
        .and_then(|()| fs::metadata(&folder))
        .map_err(|cause| NoCache::NotCreated { folder: folder.clone(), cause })?;
    if metadata.uid() != rustix::process::geteuid().as_raw() || metadata.mode() & 0o022 != 0 {
        return Err(NoCache::NotPrivate(folder));
    }
    Ok(folder)
}
