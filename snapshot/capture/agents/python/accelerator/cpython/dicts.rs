//! Tells which dicts may have changed, so that a scan need not read the others.
//!
//! Up to Python 3.11, every change of a dict gives it the next value of one counter as its version (PEP 509). From 3.12 the
//! interpreter calls a *watcher* instead, before each change of a dict that is watched.

use std::cell::{Cell, OnceCell, RefCell};
use std::collections::VecDeque;
use std::ffi::c_int;
use std::sync::LazyLock;

use super::ffi::{self, Raw};
use super::{PyAddress, PyResult, Raised, Strong, UnderLock};

/// So many of the latest changes are remembered.
const MOST_EVENTS: usize = 1 << 16;
const DEALLOCATED: c_int = 5;

type WatchCallback = unsafe extern "C" fn(c_int, Raw, Raw, Raw) -> c_int;

/// How a scan learns of the changes of plain dicts.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum DictNews {
    Versions,
    Watcher,
}

/// What has happened to the dicts since some moment.
pub enum DictChanges {
    /// These may have changed, and no others. One may come several times, and may be gone.
    Only(Vec<PyAddress>),
    Unknown,
}

struct DictHistory {
    /// How many changes there have been, or under versions how many times some were noticed.
    count: Cell<u64>,
    /// The dicts of the latest ones.
    events: RefCell<VecDeque<PyAddress>>,
    /// A dict whose version shows the counter, and that version.
    probe: OnceCell<Strong>,
    version: Cell<u64>,
}

static HISTORY: UnderLock<DictHistory> = UnderLock(DictHistory {
    count: Cell::new(0),
    events: RefCell::new(VecDeque::new()),
    probe: OnceCell::new(),
    version: Cell::new(0),
});

struct DictWatcher {
    id: c_int,
    watch: unsafe extern "C" fn(c_int, Raw) -> c_int,
}

/// An interpreter has room for only a few watchers.
// SAFETY: These are their types from Python 3.12.
static WATCHER: LazyLock<Option<DictWatcher>> = LazyLock::new(|| unsafe {
    let id = ffi::find::<unsafe extern "C" fn(WatchCallback) -> c_int>(c"PyDict_AddWatcher")?(note_event);
    if id < 0 {
        Raised.clear();
        return None;
    }
    Some(DictWatcher { id, watch: ffi::find(c"PyDict_Watch")? })
});

extern "C" fn note_event(event: c_int, dict: Raw, _key: Raw, _value: Raw) -> c_int {
    if event != DEALLOCATED {
        let mut events = HISTORY.events.borrow_mut();
        if events.len() == MOST_EVENTS {
            events.pop_front();
        }
        events.push_back(PyAddress::of(dict));
        HISTORY.count.set(HISTORY.count.get() + 1);
    }
    0
}

impl DictNews {
    /// Says whether there will be news of each change of this plain dict.
    pub fn follow(self, dict: &Strong) -> bool {
        // The interpreter may write the attributes of an instance without telling a watcher.
        // SAFETY: It is a dict, and the watcher has been added.
        let watch = |watcher: &DictWatcher| unsafe {
            !dict.is_split_dict() && (watcher.watch)(watcher.id, dict.raw()) == 0
        };
        self == Self::Versions || WATCHER.as_ref().is_some_and(watch)
    }

    /// Moves `moment` on to the present. Gives up rather than name more than `most` dicts.
    pub fn since(self, moment: &mut u64, most: usize) -> PyResult<DictChanges> {
        if self == Self::Versions {
            read_counter()?;
        }
        let now = HISTORY.count.get();
        let (count, events) = ((now - std::mem::replace(moment, now)) as usize, HISTORY.events.borrow());
        Ok(match events.len().checked_sub(count).filter(|_| count <= most) {
            Some(first) => DictChanges::Only(events.range(first..).copied().collect()),
            None => DictChanges::Unknown,
        })
    }
}

/// Counts a change unless the probe has got the very next version since the last time.
fn read_counter() -> PyResult<()> {
    if HISTORY.probe.get().is_none() {
        let _first = HISTORY.probe.set(Strong::dict()?);
    }
    let probe = HISTORY.probe.get().expect("it was set above");
    let value = probe.with_entry(&Strong::none(), Strong::is_true)?;
    probe.set_entry(&Strong::none(), &Strong::flag(value != Some(true)))?;
    // SAFETY: It is a dict.
    let version = unsafe { probe.address().dict_version() };
    let has_changed = version != HISTORY.version.replace(version) + 1;
    HISTORY.count.set(HISTORY.count.get() + u64::from(has_changed));
    Ok(())
}
