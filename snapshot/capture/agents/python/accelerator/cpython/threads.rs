//! What else might run in the middle of the accelerator's work.

use super::ffi;

/// Whether the interpreter has no thread but this one. One that has been started counts before it runs.
pub fn is_only_thread() -> bool {
    // SAFETY: The interpreter's lock is held, so no thread's state is freed meanwhile.
    unsafe {
        ffi::PyThreadState_Next(ffi::PyInterpreterState_ThreadHead(ffi::PyInterpreterState_Get())).is_null()
    }
}

/// While it lasts, making an object starts no garbage collection, and so runs no finaliser.
pub struct CollectorPause {
    was_enabled: bool,
}

impl CollectorPause {
    pub fn start() -> Self {
        // SAFETY: It only sets a flag.
        Self { was_enabled: unsafe { ffi::PyGC_Disable() } != 0 }
    }
}

impl Drop for CollectorPause {
    fn drop(&mut self) {
        if self.was_enabled {
            // SAFETY: It only sets a flag.
            unsafe { ffi::PyGC_Enable() };
        }
    }
}

/// Lets a static hold what only a thread with the main interpreter's lock ever touches.
pub struct UnderLock<T>(pub T);

// SAFETY: The module loads only in the main interpreter, and runs only while it holds the lock.
unsafe impl<T> Sync for UnderLock<T> {}

impl<T> std::ops::Deref for UnderLock<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}
