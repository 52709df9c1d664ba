//! [`Snapshot`] for the standard library's types.

use std::borrow::Cow;
use std::cell::{Cell, OnceCell, RefCell};
use std::collections::{BTreeMap, BTreeSet, BinaryHeap, HashMap, HashSet, LinkedList, VecDeque};
use std::marker::PhantomData;
use std::rc::{self, Rc};
use std::sync::{self, Arc, Mutex, OnceLock, RwLock, TryLockError, TryLockResult, atomic};

use embee_heap::Word;

use super::{Snapshot, Value, Walker};

/// `[generics] Type => |value, walker| word;`
macro_rules! snapshot {
    ($([$($generics:tt)*] $type:ty => |$value:pat_param, $walker:pat_param| $word:expr;)*) => {$(
        impl<$($generics)*> Snapshot for $type {
            fn snapshot(&self, $walker: &mut Walker) -> Value {
                let $value = self;
                Value($word)
            }
        }
    )*};
}

macro_rules! integers {
    ($($type:ty)*) => { snapshot! { $([] $type => |&number, walker| walker.builder.integer(number as i128);)* } };
}

macro_rules! atomics {
    ($($type:ident)*) => {
        snapshot! { $([] atomic::$type => |atomic, walker| atomic.load(atomic::Ordering::SeqCst).snapshot(walker).0;)* }
    };
}

macro_rules! pointers {
    ($($type:ty),*) => { snapshot! { $([T: Snapshot + ?Sized] $type => |pointer, walker| T::snapshot(pointer, walker).0;)* } };
}

macro_rules! tuples {
    ($(($($item:ident $index:tt)*))*) => {
        snapshot! {$([$($item: Snapshot),*] ($($item,)*) => |tuple, walker| {
            walker.entered_lock = None;
            let words = [$(tuple.$index.snapshot(walker).0),*];
            walker.builder.tuple(&words)
        };)*}
    };
}

integers!(i8 i16 i32 i64 i128 isize u8 u16 u32 u64 usize);
atomics!(AtomicBool AtomicI32 AtomicI64 AtomicIsize AtomicU8 AtomicU32 AtomicU64 AtomicUsize);
pointers!(&T, &mut T, Box<T>, Rc<T>, Arc<T>);
tuples!((A 0) (A 0 B 1) (A 0 B 1 C 2) (A 0 B 1 C 2 D 3) (A 0 B 1 C 2 D 3 E 4) (A 0 B 1 C 2 D 3 E 4 F 5));

snapshot! {
    [] () => |(), _| Word::NULL;
    [T: ?Sized] PhantomData<T> => |_, _| Word::NULL;
    [] bool => |&truth, _| Word::bool(truth);
    [] u128 => |&number, walker| walker.builder.big_integer(&number.into());
    [] f32 => |&number, walker| walker.builder.float(number.into());
    [] f64 => |&number, walker| walker.builder.float(number);
    [] char => |letter, walker| walker.builder.string(letter.encode_utf8(&mut [0; 4]));
    [] str => |text, walker| walker.builder.string(text);
    [] String => |text, walker| walker.builder.string(text);
    [] std::path::Path => |path, walker| walker.builder.string(&path.to_string_lossy());
    [] std::path::PathBuf => |path, walker| path.as_path().snapshot(walker).0;

    [T: Snapshot] Option<T> => |option, walker| option.as_ref().map_or(Word::NULL, |value| value.snapshot(walker).0);
    [T: Snapshot + ToOwned + ?Sized] Cow<'_, T> => |cow, walker| T::snapshot(cow, walker).0;
    [T: Snapshot] std::cmp::Reverse<T> => |reversed, walker| reversed.0.snapshot(walker).0;
    [T: Snapshot + ?Sized] rc::Weak<T> => |weak, walker| weak.upgrade().snapshot(walker).0;
    [T: Snapshot + ?Sized] sync::Weak<T> => |weak, walker| weak.upgrade().snapshot(walker).0;
    [T: Snapshot] OnceCell<T> => |cell, walker| cell.get().snapshot(walker).0;
    [T: Snapshot] OnceLock<T> => |cell, walker| cell.get().snapshot(walker).0;
    [T: Snapshot + Copy] Cell<T> => |cell, walker| copied(cell, walker);
    [T: Snapshot + ?Sized] RefCell<T> => |cell, walker| cell.try_borrow().map_or(Word::CUT, |value| value.snapshot(walker).0);
    [T: Snapshot + ?Sized] Mutex<T> => |lock, walker| walker.through_lock(lock, guard(lock.try_lock()).as_deref()).0;
    [T: Snapshot + ?Sized] RwLock<T> => |lock, walker| walker.through_lock(lock, guard(lock.try_read()).as_deref()).0;

    [T: Snapshot] [T] => |items, walker| list(items, walker);
    [T: Snapshot, const N: usize] [T; N] => |items, walker| list(items, walker);
    [T: Snapshot] Vec<T> => |items, walker| list(items, walker);
    [T: Snapshot] VecDeque<T> => |items, walker| list(items, walker);
    [T: Snapshot] LinkedList<T> => |items, walker| list(items, walker);
    [T: Snapshot] BinaryHeap<T> => |items, walker| list(items, walker);
    [T: Snapshot] BTreeSet<T> => |items, walker| set(items, walker);
    [T: Snapshot, S] HashSet<T, S> => |items, walker| set(items, walker);
    [K: Snapshot, V: Snapshot] BTreeMap<K, V> => |entries, walker| map(entries, walker);
    [K: Snapshot, V: Snapshot, S] HashMap<K, V, S> => |entries, walker| map(entries, walker);
}

fn list<'a, T: Snapshot + 'a>(items: impl IntoIterator<Item = &'a T>, walker: &mut Walker) -> Word {
    let words = walker.words(items);
    walker.builder.list(&words)
}

fn set<'a, T: Snapshot + 'a>(items: impl IntoIterator<Item = &'a T>, walker: &mut Walker) -> Word {
    let words = walker.words(items);
    walker.builder.set(&words)
}

fn map<'a, K: Snapshot + 'a, V: Snapshot + 'a>(
    entries: impl IntoIterator<Item = (&'a K, &'a V)>,
    walker: &mut Walker,
) -> Word {
    walker.entered_lock = None;
    let pairs: Vec<_> =
        entries.into_iter().map(|(key, value)| [key.snapshot(walker).0, value.snapshot(walker).0]).collect();
    walker.builder.map(&pairs)
}

fn copied<T: Snapshot + Copy>(cell: &Cell<T>, walker: &mut Walker) -> Word {
    let copy = cell.get();
    let start = std::ptr::from_ref(&copy).addr();
    let outer = walker.copy.replace((start..start + size_of::<T>(), cell.as_ptr().addr()));
    let Value(word) = copy.snapshot(walker);
    walker.copy = outer;
    word
}

/// A poisoned lock still has its data, and a broken invariant is what a checker is for.
fn guard<G>(attempt: TryLockResult<G>) -> Option<G> {
    match attempt {
        Ok(guard) => Some(guard),
        Err(TryLockError::Poisoned(poisoned)) => Some(poisoned.into_inner()),
        Err(TryLockError::WouldBlock) => None,
    }
}
