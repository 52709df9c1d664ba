//! Works on items in parallel while one thread takes the results in order.

use std::ops::ControlFlow;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc;

/// The calling thread does the `take`s, and joins in the `work` whenever the next result is not ready.
pub fn map_in_order<T: Sync, U: Send>(
    items: &[T],
    work: impl Fn(&T) -> U + Sync,
    mut take: impl FnMut(U) -> ControlFlow<()>,
) -> ControlFlow<()> {
    if let [] | [_] = items {
        return items.iter().map(work).try_for_each(take);
    }
    let unclaimed = AtomicUsize::new(0);
    let work_on_next = || {
        let position = unclaimed.fetch_add(1, Ordering::Relaxed);
        items.get(position).map(|item| (position, work(item)))
    };
    rayon::in_place_scope(|scope| {
        let (sender, results) = mpsc::channel();
        for _ in 1..rayon::current_num_threads().min(items.len()) {
            let (sender, work_on_next) = (sender.clone(), &work_on_next);
            scope.spawn(move |_| {
                drop(std::iter::from_fn(work_on_next).try_for_each(|done| sender.send(done)))
            });
        }
        drop(sender);
        let mut ready: Vec<Option<U>> = items.iter().map(|_| None).collect();
        for position in 0..items.len() {
            while ready[position].is_none() {
                // With no result to come a worker has panicked, and the scope passes that on.
                let Some((done, result)) =
                    results.try_recv().ok().or_else(work_on_next).or_else(|| results.recv().ok())
                else {
                    return ControlFlow::Break(());
                };
                ready[done] = Some(result);
            }
            ready[position].take().map_or(ControlFlow::Continue(()), &mut take)?;
        }
        ControlFlow::Continue(())
    })
}
