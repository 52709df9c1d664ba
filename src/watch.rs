//! Decides which calls of an `#[invariant]` block are checked, and when.
//!
//! A value may be broken while one of its methods runs, so only a call from outside is checked.

use std::any::type_name;
use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Mutex, PoisonError};

use embee_heap::{Heap, Layout};

use crate::hook::{Subject, require};
use crate::snapshot::Ids;
use crate::{Snapshot, Spec, Value, Walker};

/// A value's type and address. A value that is still being made has no address yet.
type Key = (&'static str, Option<usize>);

fn key_of<T: ?Sized>(value: &T) -> Key {
    (type_name::<T>(), Some(std::ptr::from_ref(value).addr()))
}

#[derive(Default)]
struct Thread {
    open: Vec<Key>,
    /// The values whose check had to wait, because a method's result borrowed from them.
    put_off: BTreeSet<Key>,
    /// The values that were seen to have no cell since the last change, so `&self` cannot change them.
    frozen: BTreeSet<Key>,
}

thread_local! {
    static THREAD: RefCell<Thread> = RefCell::default();
}

/// Does nothing in a destructor that runs after the thread's own state has gone.
fn with_thread<R: Default>(action: impl FnOnce(&mut Thread) -> R) -> R {
    THREAD.try_with(|thread| action(&mut thread.borrow_mut())).unwrap_or_default()
}

/// Marks a value as being inside one of its watched methods.
pub struct Inside {
    pub is_outermost: bool,
    key: Key,
}

impl Inside {
    /// For `&mut self`, and for a parameter of the type `&mut Self`.
    pub fn changing<T: ?Sized>(value: &T) -> Self {
        with_thread(|thread| thread.frozen.clear());
        let key = key_of(value);
        Self::enter(key, |open| open == key || open == (key.0, None))
    }

    /// For a constructor, and for a method that takes `self` by value.
    pub fn making<T: ?Sized>() -> Self {
        with_thread(|thread| thread.frozen.clear());
        Self::enter((type_name::<T>(), None), |open| open.0 == type_name::<T>())
    }

    /// For `&self`. Values with cells may share them, so a call on any value of the type encloses this one.
    pub fn sharing<T: ?Sized>(value: &T) -> Self {
        Self::enter(key_of(value), |open| open.0 == type_name::<T>())
    }

    fn enter(key: Key, encloses: impl Fn(Key) -> bool) -> Self {
        let is_outermost = with_thread(|thread| {
            let is_nested = thread.open.iter().copied().any(encloses);
            thread.open.push(key);
            !is_nested
        });
        Self { is_outermost, key }
    }

    /// Leaves the check to the start of the value's next call.
    pub fn put_off(&self) {
        if self.is_outermost {
            with_thread(|thread| thread.put_off.insert(self.key));
        }
    }

    /// Whether an earlier call's check was put off until now.
    pub fn takes_over(&self) -> bool {
        self.is_outermost && with_thread(|thread| thread.put_off.remove(&self.key))
    }
}

impl Drop for Inside {
    fn drop(&mut self) {
        with_thread(|thread| thread.open.pop());
    }
}

type Walk<T> = fn(&T, &mut Walker) -> Value;

/// Method lookup finds this before [`WithoutWalk`]. Serde has no walk, since it would wait for locks.
pub trait WithWalk<T: ?Sized> {
    fn walk(&self) -> Option<Walk<T>>;
}

impl<T: Snapshot + ?Sized> WithWalk<T> for Subject<'_, T> {
    fn walk(&self) -> Option<Walk<T>> {
        Some(T::snapshot)
    }
}

pub trait WithoutWalk<T: ?Sized> {
    fn walk(&self) -> Option<Walk<T>> {
        None
    }
}

impl<T: ?Sized> WithoutWalk<T> for &Subject<'_, T> {}

/// The `&self` calls of all threads on one value.
#[derive(Clone, Copy, Default, PartialEq)]
struct Callers {
    open: usize,
    started: u64,
}

/// Changes the callers of a value, and gives the result.
fn callers(key: Key, change: impl FnOnce(&mut Callers)) -> Callers {
    static CALLERS: Mutex<BTreeMap<Key, Callers>> = Mutex::new(BTreeMap::new());
    let mut all = CALLERS.lock().unwrap_or_else(PoisonError::into_inner);
    let mut callers = all.remove(&key).unwrap_or_default();
    change(&mut callers);
    all.extend((callers.open > 0).then_some((key, callers)));
    callers
}

/// Counts as a caller for as long as it lives.
struct Caller(Key);

impl Caller {
    fn new(key: Key) -> Self {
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
    walk: Walk<T>,
    spec: Spec,
    caller: Caller,
    /// The dump at the entry. A nested call has none, and only keeps other threads from looking.
    before: Option<String>,
}

impl<'a, T: ?Sized> SharedCall<'a, T> {
    /// Gives nothing if the call cannot be seen to change the value.
    pub fn enter(
        inside: &Inside,
        value: &'a T,
        walk: Option<Walk<T>>,
        spec: impl FnOnce() -> Spec,
    ) -> Option<Self> {
        let walk = walk.filter(|_| !with_thread(|thread| thread.frozen.contains(&inside.key)))?;
        let (caller, spec, mut before) = (Caller::new(inside.key), spec(), None);
        if inside.is_outermost {
            let walker = walked(value, walk, &spec);
            if !walker.met_cell {
                with_thread(|thread| thread.frozen.insert(inside.key));
                return None;
            }
            before = Some(walker.finish().0.map(|heap| text(&heap)).unwrap_or_default());
        }
        Some(Self { value, walk, spec, caller, before })
    }
}

impl<T: ?Sized> Drop for SharedCall<'_, T> {
    fn drop(&mut self) {
        let Some(before) = self.before.take().filter(|_| !std::thread::panicking()) else { return };
        let at_first = callers(self.caller.0, |_| {});
        let walker = walked(self.value, self.walk, &self.spec);
        // Another thread's call may be halfway through a change, and is checked when it ends.
        let is_alone = at_first.open == 1 && callers(self.caller.0, |_| {}) == at_first;
        if is_alone && !walker.met_busy_cell {
            let heap = walker.finish().0;
            if !heap.as_ref().is_ok_and(|heap| text(heap) == before) {
                require(heap.map(|heap| self.spec.check_heaps(vec![heap])));
            }
        }
    }
}

fn walked<T: ?Sized>(value: &T, walk: Walk<T>, spec: &Spec) -> Walker {
    let mut walker = Walker::new(Ids::default(), spec.0.verifier.spec());
    let root = walk(value, &mut walker);
    walker.set_root("value", root);
    walker
}

fn text(heap: &Heap) -> String {
    heap.to_json(Layout::OneLine)
}
