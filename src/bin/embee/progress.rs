//! One progress bar on standard error, on a terminal only, and only once the work has taken a while.

use std::io::IsTerminal;
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};

use crate::interrupt;

const QUIET_START: Duration = Duration::from_millis(400);
const TICK: Duration = Duration::from_millis(100);

static SHOWN: Mutex<Option<ProgressBar>> = Mutex::new(None);

fn shown() -> MutexGuard<'static, Option<ProgressBar>> {
    SHOWN.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Takes the bar off the screen while `print` runs.
pub fn suspend<T>(print: impl FnOnce() -> T) -> T {
    let bar = shown().clone();
    match bar {
        Some(bar) => bar.suspend(print),
        None => print(),
    }
}

fn clear() {
    if let Some(bar) = shown().take() {
        bar.finish_and_clear();
    }
}

/// Clears itself when dropped.
pub struct Progress {
    bar: ProgressBar,
    ticker: Option<(Sender<()>, JoinHandle<()>, interrupt::CleanUpGuard)>,
}

impl Progress {
    /// A bar if the `total` is known, and otherwise a spinner with a count.
    pub fn start(message: impl Into<String>, total: Option<u64>) -> Self {
        let bar =
            ProgressBar::with_draw_target(total, ProgressDrawTarget::hidden()).with_message(message.into());
        if !std::io::stderr().is_terminal() {
            return Self { bar, ticker: None };
        }
        let template = match total {
            Some(_) => "{spinner} {msg} {wide_bar} {human_pos}/{human_len} {elapsed}",
            None => "{spinner} {msg} {count}{elapsed}",
        };
        let style =
            ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_spinner());
        bar.set_style(style.with_key(
            "count",
            |state: &indicatif::ProgressState, out: &mut dyn std::fmt::Write| {
                if state.pos() > 0 {
                    let _ = write!(out, "{} ", indicatif::HumanCount(state.pos()));
                }
            },
        ));
        *shown() = Some(bar.clone());
        let (stop, stopped) = mpsc::channel();
        let ticking = bar.clone();
        let ticker = thread::spawn(move || {
            if stopped.recv_timeout(QUIET_START) == Err(RecvTimeoutError::Timeout) {
                ticking.set_draw_target(ProgressDrawTarget::stderr());
                while stopped.recv_timeout(TICK) == Err(RecvTimeoutError::Timeout) {
                    ticking.tick();
                }
            }
        });
        Self { bar, ticker: Some((stop, ticker, interrupt::on_interrupt(clear))) }
    }

    pub fn advance(&self, done: u64) {
        self.bar.inc(done);
    }

    pub fn set_total(&self, total: u64) {
        self.bar.set_length(total);
    }

    pub fn say(&self, message: impl Into<String>) {
        self.bar.set_message(message.into());
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        if let Some((stop, ticker, _guard)) = self.ticker.take() {
            drop(stop);
            let _ = ticker.join();
            clear();
        }
    }
}
