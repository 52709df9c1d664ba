//! Which watched calls a thread is in. A value may be broken while one of its methods runs, so only a call
//! from outside is checked.

use std::any::type_name;
use std::cell::RefCell;
use std::collections::BTreeSet;

/// A value's type and address. A value that is still being made has no address yet.
pub(crate) type InstanceKey = (&'static str, Option<usize>);

pub(crate) fn key_of<T: ?Sized>(value: &T) -> InstanceKey {
    (type_name::<T>(), Some(std::ptr::from_ref(value).addr()))
}

#[derive(Default)]
struct Thread {
    open: Vec<InstanceKey>,
    /// How many [`Unwatched`] guards are alive.
    unwatched: usize,
    /// The values whose check had to wait, because a method's result borrowed from them.
    put_off: BTreeSet<InstanceKey>,
    /// The values that were seen to have no cell since the last change, so `&self` cannot change them.
    frozen: BTreeSet<InstanceKey>,
    /// The receiver that the last call took by value, until the next call starts.
    consumed: Option<InstanceKey>,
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
    /// Whether no other call on the value encloses this one.
    pub is_outermost: bool,
    /// Whether the thread was in no method of any watched block, so that no change can be under way.
    pub(crate) is_from_outside: bool,
    pub(crate) key: InstanceKey,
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

    /// For `drop`. A method that took the value may have left only its remains, and drops them as it returns.
    pub fn dropping<T: ?Sized>(value: &T) -> Self {
        let is_consumed = with_thread(|thread| thread.consumed) == Some(key_of(value));
        let mut inside = Self::changing(value);
        inside.is_from_outside &= !is_consumed;
        inside.is_outermost &= !is_consumed;
        inside
    }

    fn enter(key: InstanceKey, encloses: impl Fn(InstanceKey) -> bool) -> Self {
        let (is_outermost, is_from_outside) = with_thread(|thread| {
            let is_nested = thread.open.iter().copied().any(encloses);
            let is_from_outside = thread.open.is_empty() && thread.unwatched == 0;
            thread.open.push(key);
            thread.consumed = None;
            (!is_nested, is_from_outside)
        });
        Self { is_outermost, is_from_outside, key }
    }

    /// Leaves the check to the start of the value's next call.
    pub fn put_off(&self) {
        if self.is_outermost {
            with_thread(|thread| thread.put_off.insert(self.key));
        }
    }

    /// Whether an earlier call's check was put off until now.
    pub(crate) fn takes_over(&self) -> bool {
        self.is_outermost && with_thread(|thread| thread.unwatched == 0 && thread.put_off.remove(&self.key))
    }

    pub(crate) fn is_frozen(&self) -> bool {
        with_thread(|thread| thread.frozen.contains(&self.key))
    }

    pub(crate) fn freeze(&self) {
        with_thread(|thread| thread.frozen.insert(self.key));
    }
}

impl Drop for Inside {
    fn drop(&mut self) {
        with_thread(|thread| thread.open.pop());
    }
}

/// While it lives, the calls of this thread take no look at a value as they start. It is held by private and
/// skipped methods, which may be halfway through a change, and by a capture, which may call getters.
pub struct Unwatched(());

impl Unwatched {
    pub fn enter() -> Self {
        with_thread(|thread| thread.unwatched += 1);
        Self(())
    }
}

impl Drop for Unwatched {
    fn drop(&mut self) {
        with_thread(|thread| thread.unwatched -= 1);
    }
}

/// Held by a method that takes `self` by value. Rust drops `self` after the method's own variables.
pub struct Consuming(InstanceKey);

impl Consuming {
    pub fn enter<T>(value: &T) -> Self {
        Self(key_of(value))
    }
}

impl Drop for Consuming {
    fn drop(&mut self) {
        with_thread(|thread| thread.consumed = Some(self.0));
    }
}
