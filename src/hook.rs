//! What the macros expand to, and what `embee serve` shares with them.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use embee_heap::kept::ChangeError;
use embee_session::Live;
use serde::Serialize;

use crate::{Error, Report, Review, Saved, Snapshot, Spec};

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
    fn check_against(&self, spec: &Spec) -> Result<Report, Error>;
}

impl<T: Snapshot + ?Sized> BySnapshot for Subject<'_, T> {
    fn check_against(&self, spec: &Spec) -> Result<Report, Error> {
        spec.check_snapshot(self.0)
    }
}

pub trait BySerialize {
    fn check_against(&self, spec: &Spec) -> Result<Report, Error>;
}

impl<T: Serialize + ?Sized> BySerialize for &Subject<'_, T> {
    fn check_against(&self, spec: &Spec) -> Result<Report, Error> {
        spec.check(self.0)
    }
}

#[track_caller]
pub fn require(report: Result<Report, Error>) {
    report.iter().for_each(|report| crate::review::note_assertion(&report.spec, &report.warnings));
    match report {
        Ok(report) if report.conforms() => {}
        Ok(report) => panic!("{}", failure_text(&report, &report.save(None))),
        Err(error) => panic!("{error}"),
    }
}

pub fn failure_text(report: &Report, saved: &Result<Saved, Error>) -> String {
    match saved {
        Ok(saved) => {
            format!("{report}\nthe dump is {}; to check it again:\n  {}", saved.path.display(), saved.replay)
        }
        Err(error) => format!("{report}\n{error}"),
    }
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
    review.0.verdict.word()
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
