//! What the workers of one session share: measurements, graphs, tables, bulk results and interned sets.
//!
//! The invariant is that a cached result depends only on its id and its arguments. So any worker may build
//! it, and it may be dropped and built again. Results with arguments are dropped when they take too much room.
//!
//! For example, two constraints on different threads both need the graph of `next`. The first builds it while
//! the second waits, and both then read the same copy.

use std::rc::Rc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, TryLockError};

use embee_spec::TypedSpec;
use embee_state::{Deadline, State, StateValue};
use foldhash::HashMap;
use smallvec::SmallVec;

use super::Worker;
use super::bulk::Totals;
use super::sets::Sets;
use super::tables::JoinIndex;
use super::worker::EvalResult;
use crate::PlannerOptions;
use crate::graph::Graph;
use crate::plan::ViewPlan;
use crate::shape::{Measurement, RoundedSize, is_tiny};
use crate::stored::StoredState;

/// Results for particular parameters are dropped when they pass this many words and twice the state.
const CACHED_WORDS: usize = 1 << 22;
/// What an entry costs beside its contents.
const ENTRY_WORDS: usize = 32;
/// No one result may pass this many words and eight times the state.
const RESULT_WORDS: usize = 1 << 26;

pub type ArgValues = SmallVec<[StateValue; 4]>;

/// A shared result in one worker's hands. Cloning the outer `Rc` costs no atomic operation.
pub type ThreadRc<T> = Rc<Arc<T>>;

pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// About how much memory a cached result takes.
pub trait MemorySize {
    fn words(&self) -> usize;
}

type CacheEntry<T> = Arc<Mutex<Option<Arc<T>>>>;

pub struct Cache<T> {
    entries: Mutex<HashMap<(u32, ArgValues), CacheEntry<T>>>,
    words: AtomicUsize,
}

impl<T> Default for Cache<T> {
    fn default() -> Self {
        Self { entries: Mutex::default(), words: AtomicUsize::new(0) }
    }
}

impl<T: MemorySize> Cache<T> {
    /// The result, if it is ready.
    pub fn peek(&self, id: u32, args: &[StateValue]) -> Option<Arc<T>> {
        lock(&self.entries).get(&(id, args.into()))?.try_lock().ok()?.clone()
    }

    pub fn keep(&self, id: u32, args: &[StateValue], result: &Arc<T>, stored: &StoredState) {
        self.make_room(args, result, stored);
        lock(&self.entries).insert((id, args.into()), Arc::new(Mutex::new(Some(result.clone()))));
    }

    fn make_room(&self, args: &[StateValue], result: &T, stored: &StoredState) {
        let words = result.words() + ENTRY_WORDS;
        if !args.is_empty()
            && self.words.fetch_add(words, Ordering::Relaxed) > CACHED_WORDS + stored.total * 2
        {
            self.words.store(words, Ordering::Relaxed);
            lock(&self.entries).retain(|(_, args), _| args.is_empty());
        }
    }

    /// Builds the result once for all workers.
    ///
    /// Two workers that each hold a lock could wait for each other. So such a worker builds its own copy,
    /// unless `may_wait`. Graphs may wait, because building one needs only the graphs of smaller expressions.
    pub fn get_or_build<'a>(
        &self,
        worker: &mut Worker<'a>,
        (id, args): (u32, &[StateValue]),
        may_wait: bool,
        build: impl FnOnce(&mut Worker<'a>) -> EvalResult<T>,
    ) -> EvalResult<Arc<T>> {
        let entry = lock(&self.entries).entry((id, args.into())).or_default().clone();
        let mut place = match entry.try_lock() {
            Ok(place) => place,
            Err(TryLockError::WouldBlock) if !may_wait && worker.locks_held > 0 => {
                return build(worker).map(Arc::new);
            }
            Err(_) => lock(&entry),
        };
        if let Some(ready) = &*place {
            return Ok(ready.clone());
        }
        worker.locks_held += 1;
        let built = build(worker);
        worker.locks_held -= 1;
        let built = place.insert(Arc::new(built?)).clone();
        drop(place);
        self.make_room(args, &built, worker.stored);
        Ok(built)
    }
}

pub struct SharedState<'a> {
    pub spec: &'a TypedSpec,
    pub options: PlannerOptions,
    pub stored: StoredState<'a>,
    pub deadline: Deadline,
    pub(super) graphs: Cache<Graph>,
    pub(super) indexes: Cache<JoinIndex>,
    pub(super) totals: Cache<Totals>,
    pub(super) sets: Mutex<Sets>,
    /// It stays set, since a cached result may rest on such a comparison.
    pub(super) met_incomparables: AtomicBool,
    readings: Mutex<Vec<(Measurement, RoundedSize)>>,
}

impl<'a> SharedState<'a> {
    pub fn new(spec: &'a TypedSpec, options: PlannerOptions, state: &'a State, deadline: Deadline) -> Self {
        Self {
            spec,
            options,
            stored: StoredState::new(spec, state),
            deadline,
            graphs: Cache::default(),
            indexes: Cache::default(),
            totals: Cache::default(),
            sets: Mutex::default(),
            met_incomparables: AtomicBool::new(false),
            readings: Mutex::default(),
        }
    }

    /// Whether `<` has been given two values without an order, such as a time with a zone and one without.
    pub fn has_met_incomparables(&self) -> bool {
        self.met_incomparables.load(Ordering::SeqCst)
    }

    pub(super) fn max_words(&self) -> usize {
        self.options.max_words.unwrap_or(RESULT_WORDS + self.stored.total * 8)
    }

    /// Takes a measurement. On a large state the reading is kept for later plans.
    pub fn reading(&self, measurement: &Measurement) -> RoundedSize {
        let measure = || measurement.measure(self.spec, &self.stored, |view| self.graph_of(view));
        if is_tiny(&self.stored) {
            return measure();
        }
        let known =
            lock(&self.readings).iter().find(|(other, _)| other == measurement).map(|&(_, reading)| reading);
        known.unwrap_or_else(|| {
            let reading = measure();
            lock(&self.readings).push((measurement.clone(), reading));
            reading
        })
    }

    /// The graph of a view that has no parameters and makes no calls.
    fn graph_of(&self, view: &ViewPlan) -> Option<Arc<Graph>> {
        Worker::new(self, &[]).build_graph(view, &[]).ok()
    }
}
