//! The launcher's pipe, which the agent's channel has opened.

use std::fs::File;
use std::io::Write;
use std::mem::ManuallyDrop;
use std::os::fd::{FromRawFd, RawFd};
use std::os::unix::fs::{FileTypeExt, MetadataExt};

#[derive(Clone, Copy)]
pub struct LauncherPipe {
    pub descriptor: RawFd,
    pub inode: u64,
}

impl LauncherPipe {
    fn file(self) -> ManuallyDrop<File> {
        // SAFETY: The file is never closed here, and is written only after `is_ours`.
        ManuallyDrop::new(unsafe { File::from_raw_fd(self.descriptor) })
    }

    /// A daemon closes every descriptor, and may have reused this one for a file of its own.
    pub fn is_ours(self) -> bool {
        self.file().metadata().is_ok_and(|file| file.file_type().is_fifo() && file.ino() == self.inode)
    }

    /// Gives false if the launcher has gone.
    pub fn send(self, line: &[u8]) -> bool {
        self.file().write_all(line).is_ok()
    }
}
