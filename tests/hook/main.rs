//! The library as a Rust program uses it. Programs written like these must keep compiling and passing.

mod api;
mod detached;
mod invariant;
mod looks;
mod moves;
mod readme;
mod serde_values;
mod shop;
mod snapshots;

/// The names of the constraints that are false. Anything but a pass or a violation fails the test.
fn broken(report: Result<embee::Report, embee::Error>) -> Vec<String> {
    let report = report.unwrap();
    assert!(matches!(report.verdict(), embee::Verdict::Conforms | embee::Verdict::Violation), "{report}");
    report.violations().into_iter().map(|violation| violation.constraint).collect()
}

fn panic_message(work: impl FnOnce()) -> String {
    let payload =
        std::panic::catch_unwind(std::panic::AssertUnwindSafe(work)).expect_err("it should have failed");
    payload.downcast_ref::<String>().unwrap().clone()
}
