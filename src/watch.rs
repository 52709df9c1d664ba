//! What a method under `#[invariant]` checks as it starts, and what a `&self` method checks as it ends.
//!
//! The attribute cannot keep a reference to a value, so it sees a change from outside the block only when the
//! value is next passed to a method. Each call from outside therefore starts with a look.

use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};

use serde::Serialize;

use crate::assertion::{Captured, require_value};
use crate::hook::{BySerialize, Subject};
use crate::nesting::{Inside, InstanceKey, key_of};
use crate::snapshot::{Met, ObjectIds};
use crate::{Error, Snapshot, Spec, Value, Walker};

type WalkFn<T> = fn(&T, &mut Walker) -> Value;

/// How a value can be captured. A generic block may lack the bounds for either way, and must still compile.
pub enum Reader<T: ?Sized> {
    Snapshot(WalkFn<T>),
    Serde(fn(&T, &Spec) -> Result<Captured, Error>),
    None,
}

/// On `&&&Subject`, method lookup finds this before [`ReadBySerde`], and that before [`ReadByNothing`].
pub trait ReadBySnapshot<T: ?Sized> {
    fn reader(&self) -> Reader<T>;
}

impl<T: Snapshot + ?Sized> ReadBySnapshot<T> for &&Subject<'_, T> {
    fn reader(&self) -> Reader<T> {
        Reader::Snapshot(T::snapshot)
    }
}

pub trait ReadBySerde<T: ?Sized> {
    fn reader(&self) -> Reader<T>;
}

impl<T: Serialize + ?Sized> ReadBySerde<T> for &Subject<'_, T> {
    fn reader(&self) -> Reader<T> {
        Reader::Serde(|value, spec| (&Subject(value)).capture_for(spec))
    }
}

pub trait ReadByNothing<T: ?Sized> {
    fn reader(&self) -> Reader<T> {
        Reader::None
    }
}

impl<T: ?Sized> ReadByNothing<T> for Subject<'_, T> {}

/// Looks at a value that a starting call has to itself: by `&mut self`, by `self`, or to drop it.
pub fn look<T: ?Sized>(inside: &Inside, value: &T, reader: Reader<T>, spec: impl FnOnce() -> Spec) {
    let is_owed = inside.takes_over();
    if !is_owed && !inside.is_from_outside {
        return;
    }
    match reader {
        Reader::Snapshot(walk) => {
            let spec = spec();
            let (captured, met) = walked(value, walk, &spec);
            // Another thread may be halfway through a change of what it shares with this value.
            if !met.busy_cell && (is_owed || !(met.lock_or_atomic && met.other_owner)) {
                require_unless_reported(&spec, captured);
            }
        }
        Reader::Serde(capture) => {
            let spec = spec();
            require_unless_reported(&spec, capture(value, &spec));
        }
        Reader::None => {}
    }
}

/// A look blames no call, so it must not report a state a second time, nor abort a thread that is unwinding.
fn require_unless_reported(spec: &Spec, captured: Result<Captured, Error>) {
    if !std::thread::panicking() && !captured.as_ref().is_ok_and(Captured::has_just_failed) {
        require_value(spec, captured);
    }
}

/// The `&self` calls of all threads on one value.
#[derive(Clone, Copy, Default, PartialEq)]
struct Callers {
    open: usize,
    started: u64,
}

/// Changes the callers of a value, and gives the result.
fn callers(key: InstanceKey, change: impl FnOnce(&mut Callers)) -> Callers {
    static CALLERS: Mutex<BTreeMap<InstanceKey, Callers>> = Mutex::new(BTreeMap::new());
    let mut all = CALLERS.lock().unwrap_or_else(PoisonError::into_inner);
    let mut callers = all.remove(&key).unwrap_or_default();
    change(&mut callers);
    all.extend((callers.open > 0).then_some((key, callers)));
    callers
}

/// Counts as a caller for as long as it lives.
struct Caller(InstanceKey);

impl Caller {
    fn new(key: InstanceKey) -> Self {
        callers(key, |all| *all = Callers { open: all.open + 1, started: all.started + 1 });
        Self(key)
    }
}

impl Drop for Caller {
    fn drop(&mut self) {
        callers(self.0, |all| all.open -= 1);
    }
}

/// A call that has `&self`. When it is dropped, the value is checked if the call has changed it.
pub struct SharedCall<'a, T: ?Sized> {
    value: &'a T,
    walk: WalkFn<T>,
    spec: Spec,
    caller: Caller,
    /// The dump at the entry. A nested call has none, and only keeps other threads from looking.
    before: Option<String>,
}

impl<'a, T: ?Sized> SharedCall<'a, T> {
    /// Takes the look. Gives nothing if the call cannot be seen to change the value.
    pub fn enter(
        inside: &Inside,
        value: &'a T,
        reader: Reader<T>,
        spec: impl FnOnce() -> Spec,
    ) -> Option<Self> {
        let is_owed = inside.takes_over();
        let walk = match reader {
            Reader::Snapshot(walk) => walk,
            // Serde would wait for a lock that the caller holds, so it is used only after a `&mut self` call.
            Reader::Serde(capture) if is_owed => {
                let spec = spec();
                require_unless_reported(&spec, capture(value, &spec));
                return None;
            }
            _ => return None,
        };
        if !is_owed && !inside.is_from_outside && inside.is_frozen() {
            return None;
        }
        let (caller, spec, mut before) = (Caller::new(inside.key), spec(), None);
        if inside.is_outermost {
            let (captured, met) = walked(value, walk, &spec);
            before = Some(captured.as_ref().map(|captured| captured.text.clone()).unwrap_or_default());
            // With a lock or an atomic in it, another thread may be halfway through a change.
            if !met.busy_cell && (is_owed || inside.is_from_outside && !met.lock_or_atomic) {
                require_unless_reported(&spec, captured);
            }
            if !met.cell {
                inside.freeze();
                return None;
            }
        }
        Some(Self { value, walk, spec, caller, before })
    }
}

impl<T: ?Sized> Drop for SharedCall<'_, T> {
    fn drop(&mut self) {
        let Some(before) = self.before.take().filter(|_| !std::thread::panicking()) else { return };
        let at_first = callers(self.caller.0, |_| {});
        let (captured, met) = walked(self.value, self.walk, &self.spec);
        // Another thread's call may be halfway through a change, and is checked when it ends.
        let is_alone = at_first.open == 1 && callers(self.caller.0, |_| {}) == at_first;
        if is_alone && !met.busy_cell && !captured.as_ref().is_ok_and(|captured| captured.text == before) {
            require_value(&self.spec, captured);
        }
    }
}

fn walked<T: ?Sized>(value: &T, walk: WalkFn<T>, spec: &Spec) -> (Result<Captured, Error>, Met) {
    let mut walker = Walker::new(ObjectIds::default(), spec.0.verifier.spec());
    let root = walk(value, &mut walker);
    walker.set_root("value", root);
    let met = walker.met;
    (walker.finish().0.map(|heap| Captured::new(key_of(value), heap)), met)
}
