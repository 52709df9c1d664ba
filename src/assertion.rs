//! How the macros check a captured value. One that is just like a value that conformed is not checked again.

use std::cell::RefCell;

use embee_heap::{Heap, JsonStyle};

use crate::nesting::InstanceKey;
use crate::{Error, Report, Saved, Spec};

thread_local! {
    /// The dump of this thread's last check, if that failed.
    static FAILED: RefCell<Option<String>> = const { RefCell::new(None) };
}

/// A value's dump, with the text by which it is compared.
pub struct Captured {
    key: InstanceKey,
    heap: Heap,
    pub(crate) text: String,
}

impl Captured {
    pub(crate) fn new(key: InstanceKey, heap: Heap) -> Self {
        Self { key, text: heap.to_json(JsonStyle::OneLine), heap }
    }

    /// Whether the test has been told of this state already, and has caught the panic.
    pub(crate) fn has_just_failed(&self) -> bool {
        FAILED.try_with(|failed| failed.borrow().as_ref() == Some(&self.text)).unwrap_or_default()
    }
}

#[track_caller]
pub fn require_value(spec: &Spec, captured: Result<Captured, Error>) {
    let Captured { key, heap, text } = match captured {
        Ok(captured) => captured,
        Err(error) => panic!("{error}"),
    };
    let _ = FAILED.try_with(RefCell::take);
    if spec.0.assertions.has_conformed(&text) {
        return;
    }
    let report = spec.check_heaps(vec![heap]);
    if report.conforms() {
        spec.0.assertions.note_conforming(key, text);
    } else {
        let _ = FAILED.try_with(|failed| failed.replace(Some(text)));
    }
    require(Ok(report));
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
