//! Lists dumps on a thread of its own, a bounded way ahead of their checks.
//!
//! Whatever has arrived is handed over at once, so a running program's dumps never wait for more.

use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::thread;

use embee_heap::Input;

use crate::Hit;

const MAX_WAITING_FILES: usize = 1024;
/// A program and its checker each have slow stretches, in which the other should go on.
const MAX_WAITING_HITS: usize = 1 << 14;
/// Waking the consumer costs more than a cheap input does, so inputs that are at hand gather up to this number.
const BATCH: usize = 256;
/// A dump this large uses every core by itself, and two of them would double the memory.
const MAX_WAITING_BYTES: u64 = 8 << 20;

struct Queue<T> {
    waiting: Vec<T>,
    bytes: u64,
    /// By the producer at the end of its input, or by the consumer when it leaves.
    closed: bool,
    /// The consumer has not been woken for what is waiting.
    is_untold: bool,
}

struct SharedQueue<T> {
    queue: Mutex<Queue<T>>,
    changed: Condvar,
}

impl<T> SharedQueue<T> {
    fn wait_until(&self, ready: impl Fn(&Queue<T>) -> bool) -> MutexGuard<'_, Queue<T>> {
        let queue = self.queue.lock().unwrap_or_else(PoisonError::into_inner);
        self.changed
            .wait_while(queue, |queue| !queue.closed && !ready(queue))
            .unwrap_or_else(PoisonError::into_inner)
    }

    fn close(&self) {
        self.wait_until(|_| true).closed = true;
        self.changed.notify_all();
    }
}

/// Yields the inputs in their order, in groups.
pub struct Feed<T = Input> {
    shared: Arc<SharedQueue<T>>,
    producer: Option<thread::JoinHandle<()>>,
}

struct CloseOnDrop<T>(Arc<SharedQueue<T>>);

impl<T> Drop for CloseOnDrop<T> {
    fn drop(&mut self) {
        self.0.close();
    }
}

impl Feed {
    pub fn new(inputs: impl Iterator<Item = Input> + Send + 'static) -> Self {
        let size = |input: &Input| if let Input::Source(source) = input { source.size() } else { 0 };
        Self::start(inputs, size, MAX_WAITING_FILES, |_| false)
    }
}

impl Feed<Hit> {
    /// The lower bound of [`Iterator::size_hint`] must count only hits that come without a wait for the program.
    pub fn of_hits(hits: impl Iterator<Item = Hit> + Send + 'static) -> Self {
        Self::start(hits, |hit| hit.bytes.len() as u64, MAX_WAITING_HITS, |hits| hits.size_hint().0 > 0)
    }
}

impl<T: Send + 'static> Feed<T> {
    /// `size` gives the bytes that an input holds.
    fn start<Inputs: Iterator<Item = T> + Send + 'static>(
        mut inputs: Inputs,
        size: fn(&T) -> u64,
        most: usize,
        has_more_at_hand: fn(&Inputs) -> bool,
    ) -> Self {
        let queue = Mutex::new(Queue { waiting: Vec::new(), bytes: 0, closed: false, is_untold: false });
        let shared = Arc::new(SharedQueue { queue, changed: Condvar::new() });
        let producer = CloseOnDrop(Arc::clone(&shared));
        let producer = thread::spawn(move || {
            while let Some(input) = inputs.next() {
                let size = size(&input);
                let has_room = |queue: &Queue<T>| {
                    queue.waiting.is_empty()
                        || queue.waiting.len() < most && queue.bytes + size <= MAX_WAITING_BYTES
                };
                let mut queue = producer.0.wait_until(|queue| queue.is_untold || has_room(queue));
                if !has_room(&queue) {
                    queue.is_untold = false;
                    drop(queue);
                    producer.0.changed.notify_all();
                    queue = producer.0.wait_until(has_room);
                }
                if queue.closed {
                    break;
                }
                queue.bytes += size;
                queue.waiting.push(input);
                // The consumer waits only while there is nothing.
                queue.is_untold |= queue.waiting.len() == 1;
                if queue.is_untold && (queue.waiting.len() >= BATCH || !has_more_at_hand(&inputs)) {
                    queue.is_untold = false;
                    drop(queue);
                    producer.0.changed.notify_all();
                }
            }
        });
        Self { shared, producer: Some(producer) }
    }
}

impl<T> Iterator for Feed<T> {
    type Item = Vec<T>;

    fn next(&mut self) -> Option<Vec<T>> {
        let mut queue = self.shared.wait_until(|queue| !queue.waiting.is_empty());
        let group = std::mem::take(&mut queue.waiting);
        (queue.bytes, queue.is_untold) = (0, false);
        drop(queue);
        self.shared.changed.notify_all();
        // A listing that died must not pass for one that ended.
        if group.is_empty()
            && let Some(Err(panic)) = self.producer.take().map(thread::JoinHandle::join)
        {
            std::panic::resume_unwind(panic);
        }
        (!group.is_empty()).then_some(group)
    }
}

impl<T> Drop for Feed<T> {
    /// The producer may be blocked on standard input, so it is told to stop and not waited for.
    fn drop(&mut self) {
        self.shared.close();
    }
}
