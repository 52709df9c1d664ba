//! What a test suite's checks show together, and how the macros come to report it.

use std::collections::{BTreeMap, HashSet, VecDeque};
use std::fmt;
use std::io::Write;
use std::sync::{Arc, Mutex, MutexGuard, Once, PoisonError, Weak};

use embee_session::SuiteReview;

use crate::nesting::InstanceKey;
use crate::spec::LoadedSpec;
use crate::{Spec, Verdict};

/// The exit status of a Rust test program that failed.
const TESTS_FAILED: i32 = 101;

/// Of so many values, the last dump that conformed is kept.
const MOST_REMEMBERED: usize = 16;

/// The result of [`Spec::review`]. `Display` gives each finding with its source line.
#[must_use]
pub struct Review {
    pub(crate) suite: SuiteReview,
    /// The watched methods, each with whether it was called from outside.
    pub(crate) methods: BTreeMap<&'static str, bool>,
}

impl Review {
    /// Untested parts are a violation only for a [strict](crate::SpecBuilder::strict) specification.
    pub fn verdict(&self) -> Verdict {
        Verdict::of(self.suite.verdict)
    }

    /// Whether there is nothing to report, not even a warning.
    pub fn is_empty(&self) -> bool {
        self.suite.findings.items.is_empty()
    }

    /// The methods under [`macro@crate::invariant`] that were never called from outside, as `Type.method`.
    /// A block is known once one of its methods has been called.
    pub fn never_hit(&self) -> Vec<&'static str> {
        self.methods.iter().filter(|&(_, &is_hit)| !is_hit).map(|(&method, _)| method).collect()
    }

    /// The line that counts the methods, if some were never hit.
    fn account(&self) -> Option<String> {
        let never = Some(self.never_hit()).filter(|never| !never.is_empty())?;
        let hit = self.methods.len() - never.len();
        let plural = if hit == 1 { "" } else { "s" };
        Some(format!("watched: {hit} method{plural} hit, {} never hit: {}", never.len(), never.join(", ")))
    }
}

impl fmt::Display for Review {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.suite.findings.fmt(f)
    }
}

impl fmt::Debug for Review {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// What has been done on a specification's behalf by the macros, which have no caller to hand warnings to.
pub(crate) struct Assertions {
    first: Once,
    warnings_shown: Mutex<HashSet<String>>,
    /// Dumps that conformed, the latest first. A value has one at most, however often it is checked.
    conforming: Mutex<VecDeque<(InstanceKey, String)>>,
    methods: Mutex<BTreeMap<&'static str, bool>>,
}

impl Default for Assertions {
    fn default() -> Self {
        let (warnings_shown, conforming, methods) = Default::default();
        Self { first: Once::new(), warnings_shown, conforming, methods }
    }
}

impl Assertions {
    pub fn has_conformed(&self, dump: &str) -> bool {
        lock(&self.conforming).iter().any(|(_, known)| known == dump)
    }

    pub fn note_conforming(&self, key: InstanceKey, dump: String) {
        let mut conforming = lock(&self.conforming);
        conforming.retain(|&(known, _)| known != key);
        conforming.push_front((key, dump));
        conforming.truncate(MOST_REMEMBERED);
    }

    pub fn note_call(&self, method: &'static str, of_its_block: &[&'static str]) {
        let mut methods = lock(&self.methods);
        if methods.insert(method, true) != Some(true) {
            of_its_block.iter().for_each(|&other| _ = methods.entry(other).or_default());
        }
    }

    pub fn methods(&self) -> BTreeMap<&'static str, bool> {
        lock(&self.methods).clone()
    }

    /// Those of the warnings that have not been shown yet.
    pub fn new_among(&self, warnings: &[String]) -> Vec<String> {
        warnings
            .iter()
            .filter(|&warning| lock(&self.warnings_shown).insert(warning.clone()))
            .cloned()
            .collect()
    }
}

/// A specification in a `static` is never dropped, so those that are still alive are reviewed at exit.
static ASSERTED: Mutex<Vec<Weak<LoadedSpec>>> = Mutex::new(Vec::new());

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Straight to the stream, because the test harness hides what a passing test prints.
fn show(text: &str) {
    let _ = writeln!(std::io::stderr(), "{text}");
}

/// Shows the warnings of an assertion, and sees to it that its specification is reviewed in the end.
pub(crate) fn note_assertion(spec: &Spec, warnings: &[String]) {
    static AT_EXIT: Once = Once::new();
    spec.0.assertions.first.call_once(|| {
        spec.warnings().iter().for_each(|warning| show(warning));
        let mut asserted = lock(&ASSERTED);
        asserted.retain(|earlier| earlier.strong_count() > 0);
        asserted.push(Arc::downgrade(&spec.0));
        AT_EXIT.call_once(|| {
            shutdown_hooks::add_shutdown_hook(review_at_exit);
        });
    });
    spec.0.assertions.new_among(warnings).iter().for_each(|warning| show(warning));
}

extern "C" fn review_at_exit() {
    let reviews: Vec<_> =
        lock(&ASSERTED).iter().filter_map(Weak::upgrade).map(|loaded| loaded.review()).collect();
    reviews.iter().filter(|review| !review.is_empty()).for_each(|review| show(&review.to_string()));
    reviews.iter().filter_map(Review::account).for_each(|line| show(&line));
    if reviews.iter().any(|review| review.verdict() != Verdict::Conforms) {
        // `std::process::exit` must not be called while the process is already exiting.
        signal_hook::low_level::exit(TESTS_FAILED);
    }
}

impl Drop for LoadedSpec {
    fn drop(&mut self) {
        if !self.assertions.first.is_completed() || std::thread::panicking() {
            return;
        }
        let review = self.review();
        assert!(review.verdict() == Verdict::Conforms, "{review}");
        if !review.is_empty() {
            eprintln!("{review}");
        }
    }
}
