//! [`Snapshot`] for the standard library's types.

use std::borrow::Cow;
use std::cell::{Cell, OnceCell, RefCell};
use std::collections::{BTreeMap, BTreeSet, BinaryHeap, HashMap, HashSet, LinkedList, VecDeque};
use std::marker::PhantomData;
use std::net;
use std::num;
use std::rc::{self, Rc};
use std::sync::{self, Arc, LazyLock, Mutex, OnceLock, RwLock, TryLockError, TryLockResult, atomic};
use std::time::{Duration, Instant, SystemTime};

use embee_heap::Word;

use super::{Kept, Snapshot, Value, Walker};

/// For types that hold no objects: `[generics] Type => |value, walker| word;`
macro_rules! scalars {
    ($([$($generics:tt)*] $type:ty => |$value:pat_param, $walker:pat_param| $word:expr;)*) => {$(
        impl<$($generics)*> Snapshot for $type {
            fn snapshot(&self, $walker: &mut Walker) -> Value {
                let $value = self;
                Value($word)
            }
        }
    )*};
}

/// For types that may: `[generics] Type => |value, walker, kept| value;`
macro_rules! holders {
    ($([$($generics:tt)*] $type:ty => |$value:pat_param, $walker:pat_param, $kept:pat_param| $body:expr;)*) => {$(
        impl<$($generics)*> Snapshot for $type {
            fn snapshot(&self, walker: &mut Walker) -> Value {
                self.snapshot_keeping(walker, &mut Kept::nothing())
            }

            fn snapshot_keeping<'a>(&self, $walker: &mut Walker, $kept: &mut Kept<'a>) -> Value
            where
                Self: 'a,
            {
                let $value = self;
                $body
            }
        }
    )*};
}

macro_rules! integers {
    ($($type:ty)*) => { scalars! {$(
        [] $type => |&number, walker| walker.builder.integer(number as i128);
        [] num::NonZero<$type> => |number, walker| number.get().snapshot(walker).0;
    )*} };
}

macro_rules! atomics {
    ($($type:ident)*) => {
        scalars! {$([] atomic::$type => |atomic, walker| {
            walker.met.lock_or_atomic = true;
            walker.cell(Some(atomic.load(atomic::Ordering::SeqCst))).snapshot(walker).0
        };)*}
    };
}

macro_rules! addresses {
    ($($type:ident)*) => { scalars! { $([] net::$type => |address, walker| walker.builder.string(&address.to_string());)* } };
}

macro_rules! shared_pointers {
    ($($strong:ident $weak:ty),*) => { holders! {$(
        [T: Snapshot + ?Sized] $strong<T> => |pointer, walker, kept| {
            let owner = std::ptr::from_ref(pointer).addr();
            walker.met.other_owner |= $strong::strong_count(pointer) + $strong::weak_count(pointer) > 1;
            kept.share($strong::as_ptr(pointer).addr(), Some(owner), || $strong::downgrade(pointer));
            T::snapshot_keeping(pointer, walker, kept)
        };
        [T: Snapshot + ?Sized] $weak => |weak, walker, kept| weak.upgrade().map_or(Value(Word::NULL), |pointer| {
            walker.met.other_owner = true;
            kept.share(weak.as_ptr().addr(), None, || weak.clone());
            T::snapshot_keeping(&pointer, walker, kept)
        });
    )*} };
}

macro_rules! tuples {
    ($(($($item:ident $index:tt)*))*) => {
        holders! {$([$($item: Snapshot),*] ($($item,)*) => |tuple, walker, kept| {
            walker.entered_lock = None;
            let words = [$(tuple.$index.snapshot_keeping(walker, kept).0),*];
            Value(walker.builder.tuple(&words))
        };)*}
    };
}

integers!(i8 i16 i32 i64 i128 isize u8 u16 u32 u64 usize);
atomics!(AtomicBool AtomicI8 AtomicI16 AtomicI32 AtomicI64 AtomicIsize AtomicU8 AtomicU16 AtomicU32 AtomicU64 AtomicUsize);
addresses!(IpAddr Ipv4Addr Ipv6Addr SocketAddr SocketAddrV4 SocketAddrV6);
shared_pointers!(Rc rc::Weak<T>, Arc sync::Weak<T>);
tuples!((A 0) (A 0 B 1) (A 0 B 1 C 2) (A 0 B 1 C 2 D 3) (A 0 B 1 C 2 D 3 E 4) (A 0 B 1 C 2 D 3 E 4 F 5));

/// An `Instant` is only known beside another, so each is read as its seconds after this one.
static FIRST_INSTANT: LazyLock<Instant> = LazyLock::new(Instant::now);

scalars! {
    [] () => |(), _| Word::NULL;
    [T: ?Sized] PhantomData<T> => |_, _| Word::NULL;
    [] bool => |&truth, _| Word::bool(truth);
    [] u128 => |&number, walker| walker.builder.big_integer(&number.into());
    [] f32 => |&number, walker| walker.builder.float32(number);
    [] f64 => |&number, walker| walker.builder.float(number);
    [] char => |letter, walker| walker.builder.string(letter.encode_utf8(&mut [0; 4]));
    [] str => |text, walker| walker.builder.string(text);
    [] String => |text, walker| walker.builder.string(text);
    [] std::path::Path => |path, walker| path.to_str().map_or(Word::UNKNOWN, |text| walker.builder.string(text));
    [] std::path::PathBuf => |path, walker| path.as_path().snapshot(walker).0;
    [] Duration => |duration, walker| walker.seconds(nanoseconds(*duration)).0;
    [] Instant => |time, walker| {
        let (after, before) = (time.saturating_duration_since(*FIRST_INSTANT), FIRST_INSTANT.saturating_duration_since(*time));
        walker.seconds(nanoseconds(after) - nanoseconds(before)).0
    };
    [] SystemTime => |time, walker| {
        let since = time.duration_since(SystemTime::UNIX_EPOCH);
        let reading = walker.builder.instant(since.map_or_else(|before| -nanoseconds(before.duration()), nanoseconds));
        walker.read_as(reading).0
    };
}

holders! {
    [T: Snapshot + ?Sized] &T => |&reference, walker, kept| {
        kept.reference(reference);
        T::snapshot_keeping(reference, walker, kept)
    };
    [T: Snapshot + ?Sized] &mut T => |reference, walker, kept| T::snapshot_keeping(reference, walker, kept);
    [T: Snapshot + ?Sized] Box<T> => |pointer, walker, kept| T::snapshot_keeping(pointer, walker, kept);
    [T: Snapshot] Option<T> => |option, walker, kept| inside(option.as_ref(), Word::NULL, walker, kept);
    [T: Snapshot + ToOwned + ?Sized] Cow<'_, T> => |cow, walker, kept| T::snapshot_keeping(cow, walker, kept);
    [T: Snapshot] std::cmp::Reverse<T> => |reversed, walker, kept| reversed.0.snapshot_keeping(walker, kept);
    [T: Snapshot] OnceCell<T> => |cell, walker, kept| inside(walker.cell(Some(cell.get())).flatten(), Word::NULL, walker, kept);
    [T: Snapshot] OnceLock<T> => |cell, walker, kept| inside(walker.cell(Some(cell.get())).flatten(), Word::NULL, walker, kept);
    [T: Snapshot + Copy] Cell<T> => |cell, walker, kept| copied(cell, walker, kept);
    [T: Snapshot + ?Sized] RefCell<T> => |cell, walker, kept| inside(walker.cell(cell.try_borrow().ok()).as_deref(), Word::CUT, walker, kept);
    [T: Snapshot + ?Sized] Mutex<T> => |lock, walker, kept| walker.through_lock(lock, guard(lock.try_lock()).as_deref(), kept);
    [T: Snapshot + ?Sized] RwLock<T> => |lock, walker, kept| walker.through_lock(lock, guard(lock.try_read()).as_deref(), kept);

    [T: Snapshot] [T] => |items, walker, kept| list(items, walker, kept);
    [T: Snapshot, const N: usize] [T; N] => |items, walker, kept| list(items, walker, kept);
    [T: Snapshot] Vec<T> => |items, walker, kept| list(items, walker, kept);
    [T: Snapshot] VecDeque<T> => |items, walker, kept| list(items, walker, kept);
    [T: Snapshot] LinkedList<T> => |items, walker, kept| list(items, walker, kept);
    [T: Snapshot] BinaryHeap<T> => |items, walker, kept| list(items, walker, kept);
    [T: Snapshot] BTreeSet<T> => |items, walker, kept| set(items, walker, kept);
    [T: Snapshot, S] HashSet<T, S> => |items, walker, kept| set(items, walker, kept);
    [K: Snapshot, V: Snapshot] BTreeMap<K, V> => |entries, walker, kept| map(entries, walker, kept);
    [K: Snapshot, V: Snapshot, S] HashMap<K, V, S> => |entries, walker, kept| map(entries, walker, kept);
}

/// The longest duration has fewer than 95 bits.
fn nanoseconds(duration: Duration) -> i128 {
    duration.as_nanos() as i128
}

fn inside<'a, T: Snapshot + ?Sized + 'a>(
    content: Option<&T>,
    otherwise: Word,
    walker: &mut Walker,
    kept: &mut Kept<'a>,
) -> Value {
    content.map_or(Value(otherwise), |content| content.snapshot_keeping(walker, kept))
}

fn list<'a: 'i, 'i, T: Snapshot + 'a>(
    items: impl IntoIterator<Item = &'i T>,
    walker: &mut Walker,
    kept: &mut Kept<'a>,
) -> Value {
    let words = walker.words(items, kept);
    Value(walker.builder.list(&words))
}

fn set<'a: 'i, 'i, T: Snapshot + 'a>(
    items: impl IntoIterator<Item = &'i T>,
    walker: &mut Walker,
    kept: &mut Kept<'a>,
) -> Value {
    let words = walker.words(items, kept);
    Value(walker.builder.set(&words))
}

fn map<'a: 'i, 'i, K: Snapshot + 'a, V: Snapshot + 'a>(
    entries: impl IntoIterator<Item = (&'i K, &'i V)>,
    walker: &mut Walker,
    kept: &mut Kept<'a>,
) -> Value {
    walker.entered_lock = None;
    let pair = |(key, value): (&K, &V)| [walker.movable(key, kept).0, walker.movable(value, kept).0];
    let pairs: Vec<_> = entries.into_iter().map(pair).collect();
    Value(walker.builder.map(&pairs))
}

fn copied<'a, T: Snapshot + Copy + 'a>(cell: &Cell<T>, walker: &mut Walker, kept: &mut Kept<'a>) -> Value {
    let copy = cell.get();
    walker.met.cell = true;
    let start = std::ptr::from_ref(&copy).addr();
    let outer = walker.copy.replace((start..start + size_of::<T>(), cell.as_ptr().addr()));
    let value = copy.snapshot_keeping(walker, kept);
    walker.copy = outer;
    value
}

/// A poisoned lock still has its data, and a broken invariant is what a checker is for.
fn guard<G>(attempt: TryLockResult<G>) -> Option<G> {
    match attempt {
        Ok(guard) => Some(guard),
        Err(TryLockError::Poisoned(poisoned)) => Some(poisoned.into_inner()),
        Err(TryLockError::WouldBlock) => None,
    }
}
