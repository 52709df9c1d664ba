//! Ending a run from any thread.
//!
//! Processes are started and files written only under this module's lock, and never after a stop. So when
//! [`StopHandle::stop`] returns, the caller may exit at once and leave nothing behind.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::{CaptureError, family};

/// A handle that ends a run early. Its clones are the same handle; it serves one run at a time.
#[derive(Clone, Debug, Default)]
pub struct StopHandle(Arc<StopState>);

#[derive(Debug, Default)]
struct StopState {
    stopped: AtomicBool,
    owned: Mutex<Owned>,
}

/// What must not outlive the run.
#[derive(Debug, Default)]
struct Owned {
    folder: Option<PathBuf>,
    /// Forgotten when it is reaped, since its id may then pass to a stranger.
    child: Option<Child>,
    status: Option<ExitStatus>,
}

impl StopHandle {
    /// Ends every process of the run and removes its temporary files, before returning.
    pub fn stop(&self) {
        self.0.stopped.store(true, Ordering::SeqCst);
        self.clean_up();
    }

    pub fn is_stopped(&self) -> bool {
        self.0.stopped.load(Ordering::SeqCst)
    }

    /// Does `work` whole, or not at all.
    pub(crate) fn unless_stopped<T>(
        &self,
        work: impl FnOnce() -> Result<T, CaptureError>,
    ) -> Result<T, CaptureError> {
        let _owned = self.lock_unless_stopped()?;
        work()
    }

    /// Creates the run's folder, which only its user can enter.
    pub(crate) fn create_folder(&self) -> Result<PathBuf, CaptureError> {
        use std::os::unix::fs::PermissionsExt;
        let mut owned = self.lock_unless_stopped()?;
        let folder = tempfile::Builder::new()
            .prefix("embee-")
            .permissions(fs::Permissions::from_mode(0o700))
            .tempdir()
            .map_err(CaptureError::io("create a folder in", std::env::temp_dir()))?;
        Ok(owned.folder.insert(folder.keep()).clone())
    }

    /// Starts the run's one child. An earlier one must have ended.
    pub(crate) fn spawn(&self, command: &mut Command, folder: &Path) -> Result<(), CaptureError> {
        let mut owned = self.lock_unless_stopped()?;
        let child = command.env(family::VARIABLE, folder).spawn();
        owned.child = Some(child.map_err(CaptureError::io("start", command.get_program()))?);
        owned.status = None;
        Ok(())
    }

    /// The child's process id, until it has ended.
    pub(crate) fn child_id(&self) -> Option<i32> {
        self.lock().child.as_ref()?.id().try_into().ok()
    }

    /// How the child ended, once it has.
    pub(crate) fn child_status(&self) -> Option<ExitStatus> {
        let mut owned = self.lock();
        if let Some(status) = owned.child.as_mut().and_then(|child| child.try_wait().ok()?) {
            owned.status = Some(status);
            owned.child = None;
        }
        owned.status
    }

    pub(crate) fn clean_up(&self) {
        let mut owned = self.lock();
        let Some(folder) = owned.folder.take() else { return };
        let child = owned.child.take();
        family::end(child.as_ref().and_then(|child| child.id().try_into().ok()), &folder);
        if let Some(mut child) = child {
            let _ = child.kill();
            owned.status = child.wait().ok();
        }
        if let Err(cause) = fs::remove_dir_all(&folder) {
            tracing::warn!("cannot remove {}: {cause}", folder.display());
        }
    }

    fn lock(&self) -> MutexGuard<'_, Owned> {
        self.0.owned.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn lock_unless_stopped(&self) -> Result<MutexGuard<'_, Owned>, CaptureError> {
        let owned = self.lock();
        if self.is_stopped() { Err(CaptureError::Stopped) } else { Ok(owned) }
    }
}
