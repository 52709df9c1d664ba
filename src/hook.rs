//! What the macros expand to, and what `embee serve` shares with them.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use embee_heap::kept::ChangeError;
use embee_session::Live;
use serde::Serialize;

use crate::assertion::Captured;
use crate::nesting::key_of;
use crate::{Error, Report, Review, Snapshot, Spec, snapshot};

pub trait IntoSpec {
    #[track_caller]
    fn to_spec(&self, package: Option<&'static str>) -> Spec;
}

impl IntoSpec for Spec {
    fn to_spec(&self, _: Option<&'static str>) -> Spec {
        self.clone()
    }
}

impl<T: IntoSpec + ?Sized> IntoSpec for &T {
    fn to_spec(&self, package: Option<&'static str>) -> Spec {
        T::to_spec(self, package)
    }
}

impl IntoSpec for std::sync::LazyLock<Spec> {
    fn to_spec(&self, _: Option<&'static str>) -> Spec {
        Spec::clone(self)
    }
}

macro_rules! spec_from_path {
    ($($path:ty),*) => {$(
        impl IntoSpec for $path {
            fn to_spec(&self, package: Option<&'static str>) -> Spec {
                load_once(Path::new(package.unwrap_or_default()).join(self))
            }
        }
    )*};
}

spec_from_path!(str, String, Path, PathBuf);

#[track_caller]
fn load_once(path: PathBuf) -> Spec {
    static LOADED: Mutex<BTreeMap<std::ffi::OsString, Spec>> = Mutex::new(BTreeMap::new());
    let mut loaded = LOADED.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(spec) = loaded.get(path.as_os_str()) {
        return spec.clone();
    }
    match Spec::load(&path) {
        Ok(spec) => loaded.entry(path.into()).or_insert(spec).clone(),
        Err(error) => panic!("{error}"),
    }
}

/// Method lookup tries `Subject` before `&Subject`, so a snapshot is preferred to serde.
pub struct Subject<'a, T: ?Sized>(pub &'a T);

pub trait BySnapshot {
    fn capture_for(&self, spec: &Spec) -> Result<Captured, Error>;
}

impl<T: Snapshot + ?Sized> BySnapshot for Subject<'_, T> {
    fn capture_for(&self, spec: &Spec) -> Result<Captured, Error> {
        Ok(Captured::new(key_of(self.0), snapshot::capture(self.0, spec.0.verifier.spec())?))
    }
}

pub trait BySerialize {
    fn capture_for(&self, spec: &Spec) -> Result<Captured, Error>;
}

impl<T: Serialize + ?Sized> BySerialize for &Subject<'_, T> {
    fn capture_for(&self, spec: &Spec) -> Result<Captured, Error> {
        Ok(Captured::new(key_of(self.0), spec.serialized(self.0)?))
    }
}

/// Counts a call in the account. `methods` are all those that its block watches.
pub fn note_call(spec: &Spec, method: &'static str, methods: &[&'static str]) {
    spec.0.assertions.note_call(method, methods);
}

/// `live` must keep its dumps, and serve no other specification.
pub fn check_lines(
    spec: &Spec,
    live: &mut Live,
    lines: Vec<Vec<u8>>,
    wants_report: bool,
) -> Result<Report, ChangeError> {
    spec.check_lines(live, lines, wants_report)
}

pub fn verdict_word(report: &Report) -> &'static str {
    report.summary.verdict().word()
}

pub fn review_word(review: &Review) -> &'static str {
    review.suite.verdict.word()
}

pub fn report_value(report: &Report) -> serde_json::Value {
    embee_report::json_value(&report.outcomes, &report.summary, report.spec.0.verifier.spec())
}

/// Those of the report's warnings that its specification has not given before.
pub fn new_warnings(report: &Report) -> Vec<String> {
    report.spec.0.assertions.new_among(&report.warnings)
}

pub fn mapping(spec: &Spec) -> &embee_mapping::Mapping {
    spec.0.verifier.mapping()
}

/// Runs a method's body. As an `FnOnce` it may return a borrow of what it has captured.
pub fn once<R>(body: impl FnOnce() -> R) -> R {
    body()
}
