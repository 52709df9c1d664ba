//! Writes to the launcher's pipe, which the agent's channel has opened.
//!
//! A write costs more than a small hit does, so lines gather in an *outbox* first. That is a file which is mapped into
//! memory, so the launcher can read them there if the program pauses or is killed. `../../README.md` lays it down.

use std::cell::RefCell;
use std::ffi::{OsStr, c_int, c_void};
use std::fs::File;
use std::io::Write;
use std::mem::ManuallyDrop;
use std::os::fd::{AsRawFd, FromRawFd, RawFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::ptr::null_mut;
use std::rc::Rc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};

use crate::cpython::export::{Definitions, Exported, method};
use crate::cpython::{PyResult, Strong};

const OUTBOX_SIZE: usize = 1 << 15;
const CAPACITY: usize = OUTBOX_SIZE - size_of::<OutboxHead>();

unsafe extern "C" {
    fn mmap(
        at: *mut c_void,
        size: usize,
        rights: c_int,
        flags: c_int,
        file: c_int,
        offset: i64,
    ) -> *mut c_void;
    fn munmap(at: *mut c_void, size: usize) -> c_int;
}

const READ_AND_WRITE: c_int = 3;
const SHARED: c_int = 1;

#[repr(C)]
struct OutboxHead {
    /// How many bytes have gone into the pipe before those that are here.
    start: AtomicU64,
    length: AtomicU64,
    /// The launcher sets it before it reads for the last time.
    is_closed: AtomicU64,
}

struct MappedOutbox(*mut OutboxHead);

impl MappedOutbox {
    fn create(path: &[u8]) -> Option<Self> {
        let mut file = File::create_new(OsStr::from_bytes(path)).ok()?;
        // A write to a hole in the file would be a crash if the disk were full.
        file.write_all(&[0; OUTBOX_SIZE]).ok()?;
        // SAFETY: It makes a new mapping, of a file that has this size.
        let at = unsafe { mmap(null_mut(), OUTBOX_SIZE, READ_AND_WRITE, SHARED, file.as_raw_fd(), 0) };
        (at as isize != -1).then(|| Self(at.cast()))
    }

    fn head(&self) -> &OutboxHead {
        // SAFETY: The mapping starts with it, and any bytes are valid there.
        unsafe { &*self.0 }
    }

    fn held(&self) -> &[u8] {
        // SAFETY: The length is never above the capacity, and only this process writes these bytes.
        unsafe { std::slice::from_raw_parts(self.0.add(1).cast(), self.head().length.load(Relaxed) as usize) }
    }

    /// Gives false if there is no room.
    fn add(&mut self, bytes: &[u8]) -> bool {
        let (before, after) = (self.held().len(), self.held().len() + bytes.len());
        if after <= CAPACITY {
            // SAFETY: They fit into the mapping.
            unsafe { self.0.add(1).cast::<u8>().add(before).copy_from(bytes.as_ptr(), bytes.len()) };
            self.head().length.store(after as u64, SeqCst);
        }
        after <= CAPACITY
    }

    /// All that it holds has gone into the pipe, and so many bytes after that.
    fn empty(&mut self, further: usize) {
        let length = self.head().length.swap(0, SeqCst);
        self.head().start.fetch_add(length + further as u64, SeqCst);
    }
}

impl Drop for MappedOutbox {
    fn drop(&mut self) {
        // SAFETY: Nothing refers to the mapping any more.
        unsafe { munmap(self.0.cast(), OUTBOX_SIZE) };
    }
}

struct OpenPipe {
    descriptor: RawFd,
    inode: u64,
    outbox: Option<MappedOutbox>,
}

impl OpenPipe {
    fn send(&mut self, bytes: &[u8]) -> bool {
        // The launcher looks for an outbox only after it has heard from the process.
        if let Some(outbox) = self.outbox.as_mut().filter(|outbox| outbox.head().start.load(Relaxed) > 0)
            && outbox.add(bytes)
        {
            return outbox.head().is_closed.load(SeqCst) == 0;
        }
        // SAFETY: The file is never closed here, and is written only if it is still the pipe.
        let mut file = ManuallyDrop::new(unsafe { File::from_raw_fd(self.descriptor) });
        // A daemon closes every descriptor, and may have reused this one for a file of its own.
        let is_ours =
            file.metadata().is_ok_and(|file| file.file_type().is_fifo() && file.ino() == self.inode);
        let held = self.outbox.as_ref().map_or(&[][..], MappedOutbox::held);
        let is_sent = is_ours && [held, bytes].iter().all(|part| file.write_all(part).is_ok());
        self.outbox.iter_mut().filter(|_| is_sent).for_each(|outbox| outbox.empty(bytes.len()));
        is_sent
    }
}

/// It is empty once it is closed, or a line has not been taken.
pub struct LauncherPipe(RefCell<Option<OpenPipe>>);

impl LauncherPipe {
    /// Gives false if the launcher has gone, or the program has closed the pipe.
    pub fn send(&self, bytes: &[u8]) -> bool {
        let mut pipe = self.0.borrow_mut();
        pipe.take_if(|pipe| !pipe.send(bytes));
        pipe.is_some()
    }

    fn send_text(&self, [text]: &[Strong; 1]) -> PyResult<Strong> {
        Ok(Strong::flag(self.send(text.to_utf8()?)))
    }

    fn close(&self, []: &[Strong; 0]) -> PyResult<Strong> {
        drop(self.0.take());
        Ok(Strong::none())
    }
}

impl Exported for LauncherPipe {
    const NAME: &std::ffi::CStr = c"_accelerator.Pipe";

    fn create(arguments: &Strong) -> PyResult<Rc<Self>> {
        let [descriptor, inode, path] = arguments.to_array()?;
        let path = path.if_present();
        let outbox = path.as_ref().map(Strong::to_bytes).transpose()?.and_then(MappedOutbox::create);
        let pipe = OpenPipe { descriptor: descriptor.to_int()? as RawFd, inode: inode.to_int()?, outbox };
        Ok(Rc::new(Self(RefCell::new(Some(pipe)))))
    }

    fn methods() -> Definitions {
        vec![method!(c"send", LauncherPipe::send_text), method!(c"close", LauncherPipe::close)]
    }
}
