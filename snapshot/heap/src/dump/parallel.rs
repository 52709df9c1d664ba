//! Reads one array of objects on several threads.
//!
//! Each later thread starts at a guess: text that looks like the start of an object, but might lie in
//! a string or an ignored key. Its work counts only if the thread before it, whose own start is known
//! to be right, arrives at exactly that offset between two objects. So a wrong guess costs time only.

use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;

use super::Tuning;
use super::objects::{Objects, ObjectsEnd};
use crate::data::{BLOCK, ByteWindow, Data};
use crate::error::Scanned;
use crate::json::Scanner;
use crate::{HeapBuilder, Limits};

/// How many bytes a thread reads before it looks whether its work is still wanted.
const STRIDE: u64 = 1 << 20;
/// How many places in each block are tried as the start of an object.
const MAX_GUESSES: usize = 32;

struct ThreadPart {
    builder: HeapBuilder,
    stop: ObjectsEnd,
    end: u64,
}

/// Reads from the first object to the end of the array, and gives what other threads read, in order.
pub(super) fn read<'a>(
    data: Data<'a>,
    window: &mut ByteWindow<'a>,
    objects: &mut Objects,
    limits: &Limits,
    tuning: Tuning,
) -> Scanned<Vec<HeapBuilder>> {
    let starts = guess_starts(data, window.offset(), limits, tuning)?;
    if starts.is_empty() {
        return window.scan(|scanner| objects.read(scanner, u64::MAX)).map(|_| Vec::new());
    }
    let unwanted = &AtomicBool::new(false);
    let until = |part: usize| starts.get(part).copied().unwrap_or(u64::MAX);
    thread::scope(|scope| {
        let spawn = |part: usize| {
            let (window, until) = (ByteWindow::new(data, starts[part], tuning.block), until(part + 1));
            thread::Builder::new()
                .spawn_scoped(scope, move || read_part(window, until, limits, unwanted))
                .ok()
        };
        let threads: Vec<_> = (0..starts.len()).map(spawn).collect();
        let chain = || {
            let mut later = Vec::new();
            let mut stop = window.scan(|scanner| objects.read(scanner, until(0)))?;
            for (thread, &start) in threads.into_iter().zip(&starts) {
                let Some(thread) = thread.filter(|_| stop == ObjectsEnd::Object && window.offset() == start)
                else {
                    break;
                };
                let part = thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
                (*window, stop) = (ByteWindow::new(data, part.end, tuning.block), part.stop);
                later.push(part.builder);
            }
            Ok((later, stop))
        };
        let chained: Scanned<_> = chain();
        unwanted.store(true, Ordering::Relaxed);
        let (mut later, stop) = chained?;
        if stop == ObjectsEnd::Object {
            let mut rest = Objects::new(limits);
            window.scan(|scanner| rest.read(scanner, u64::MAX))?;
            later.push(rest.into_builder());
        }
        Ok(later)
    })
}

fn read_part(
    mut window: ByteWindow<'_>,
    until: u64,
    limits: &Limits,
    unwanted: &AtomicBool,
) -> Scanned<ThreadPart> {
    let mut objects = Objects::new(limits);
    objects.values.store.strings.defer_times();
    let mut stop = ObjectsEnd::Object;
    while stop == ObjectsEnd::Object && window.offset() < until && !unwanted.load(Ordering::Relaxed) {
        let pause = until.min(window.offset() + STRIDE);
        stop = window.scan(|scanner| objects.read(scanner, pause))?;
    }
    Ok(ThreadPart { builder: objects.into_builder(), stop, end: window.offset() })
}

fn guess_starts(data: Data<'_>, first: u64, limits: &Limits, tuning: Tuning) -> Scanned<Vec<u64>> {
    let len = data.len() - first;
    let parts = match len / tuning.least_part {
        0 | 1 => 1,
        most => most.min(tuning.threads.unwrap_or_else(|| rayon::current_num_threads().min(8) as u64)),
    };
    let mut starts: Vec<u64> = Vec::new();
    for part in 1..parts {
        // One large object can cover many blocks.
        for offset in (first + len / parts * part..first + len / parts * (part + 1)).step_by(BLOCK) {
            if let Some(start) = guess_start(&data.slice(offset, BLOCK as u64)?, limits) {
                let start = offset + start as u64;
                if starts.last().is_none_or(|&last| last < start) {
                    starts.push(start);
                }
                break;
            }
        }
    }
    Ok(starts)
}

fn guess_start(bytes: &[u8], limits: &Limits) -> Option<usize> {
    let is_object = |&start: &usize| Objects::new(limits).read(&mut Scanner::new(&bytes[start..]), 1).is_ok();
    let starts_like_value = |start: &usize| bytes[*start..].starts_with(b"{\"ref\"");
    memchr::memchr_iter(b'{', bytes)
        .filter(|start| !starts_like_value(start))
        .take(MAX_GUESSES)
        .find(is_object)
}
