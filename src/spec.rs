//! A loaded specification, and the ways to check something against it.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::time::Duration;

use embee_heap::kept::{ChangeError, DumpRole};
use embee_heap::{Heap, Input, Limits, Source};
use embee_session::{DumpOutcome, Feed, Hit, Live, Session, Suite, Verifier, VerifierSettings};
use embee_spec::{Diagnostic, Sources};
use serde::Serialize;

use crate::nesting::Unwatched;
use crate::replay::ReplayDumps;
use crate::review::Assertions;
use crate::{Error, Report, Review, Snapshot, serialize, snapshot};

/// What reports call a value or a dump that is in memory.
const IN_MEMORY: &str = "the checked value";
const INLINE_SPEC: &str = "spec.als";

/// An Alloy specification with its mapping. Clones share it, and it can be used from many threads.
#[derive(Clone)]
pub struct Spec(pub(crate) Arc<LoadedSpec>);

pub(crate) struct LoadedSpec {
    pub verifier: Verifier,
    pub recipe: SpecBuilder,
    /// Made at the first check of a value.
    suite: OnceLock<Suite>,
    /// The warnings that the engines have given and no report has taken yet.
    engine_warnings: Arc<Mutex<Vec<String>>>,
    pub assertions: Assertions,
}

impl LoadedSpec {
    pub fn review(&self) -> Review {
        Review { suite: self.suite().review(&self.verifier), methods: self.assertions.methods() }
    }

    fn suite(&self) -> &Suite {
        self.suite.get_or_init(|| Suite::new(&self.verifier))
    }
}

/// The options of `embee check`, for a [`Spec`].
///
/// ```
/// let spec = embee::Spec::from_text("sig Job { cost: Int }  pred cheap { Job.cost < 10 }").pred("cheap").load()?;
/// let dump = r#"{"embee": 1, "objects": [{"id": 1, "type": "Job", "fields": {"cost": 12}}]}"#;
/// assert_eq!(spec.check_dump(dump).verdict(), embee::Verdict::Violation);
/// # Ok::<(), embee::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct SpecBuilder {
    pub(crate) source: SpecSource,
    pub(crate) mapping: Option<PathBuf>,
    pub(crate) preds: Vec<String>,
    pub(crate) asserts: Vec<String>,
    timeout: Option<Duration>,
    strict: bool,
}

#[derive(Clone, Debug)]
pub(crate) enum SpecSource {
    File(PathBuf),
    Text(String),
}

impl SpecBuilder {
    fn new(source: SpecSource) -> Self {
        Self { source, mapping: None, preds: Vec::new(), asserts: Vec::new(), timeout: None, strict: false }
    }

    /// The mapping file. The default is the specification's name with `.toml`, if that exists.
    pub fn mapping(mut self, path: impl Into<PathBuf>) -> Self {
        self.mapping = Some(path.into());
        self
    }

    /// Also requires this predicate, for all values of its parameters.
    pub fn pred(mut self, name: impl Into<String>) -> Self {
        self.preds.push(name.into());
        self
    }

    /// Also requires this assertion.
    pub fn assertion(mut self, name: impl Into<String>) -> Self {
        self.asserts.push(name.into());
        self
    }

    /// What a state's check has not decided in this time is undecided.
    pub fn timeout(mut self, limit: Duration) -> Self {
        self.timeout = Some(limit);
        self
    }

    /// Makes it a failure if the checks, all together, never put some part of the specification to the test.
    /// See [`Spec::review`].
    pub fn strict(mut self, strict: bool) -> Self {
        self.strict = strict;
        self
    }

    /// Reads and type-checks the specification and its mapping.
    pub fn load(self) -> Result<Spec, Error> {
        let engine_warnings: Arc<Mutex<Vec<String>>> = Arc::default();
        let told = Arc::clone(&engine_warnings);
        let on_warning = move |warning: &Diagnostic, sources: &Sources| {
            told.lock().unwrap_or_else(PoisonError::into_inner).push(warning.render(sources, false));
        };
        let settings = VerifierSettings {
            mapping: self.mapping.clone(),
            preds: self.preds.clone(),
            asserts: self.asserts.clone(),
            check: embee_engine::CheckOptions {
                timeout: self.timeout,
                on_warning: Some(Arc::new(on_warning)),
                ..Default::default()
            },
            strict: self.strict,
            ..VerifierSettings::default()
        };
        let verifier = match &self.source {
            SpecSource::File(path) => Verifier::load(path, settings),
            SpecSource::Text(text) => {
                embee_spec::load_str(INLINE_SPEC, text).and_then(|spec| Verifier::new(spec, settings))
            }
        };
        let (verifier, suite, assertions) =
            (verifier.map_err(Error::new)?, OnceLock::new(), Assertions::default());
        Ok(Spec(Arc::new(LoadedSpec { verifier, recipe: self, suite, engine_warnings, assertions })))
    }
}

impl Spec {
    /// Loads a specification's file, and the mapping beside it if there is one.
    pub fn load(path: impl Into<PathBuf>) -> Result<Self, Error> {
        Self::from_file(path).load()
    }

    /// Loads a specification from its text.
    pub fn parse(text: impl Into<String>) -> Result<Self, Error> {
        Self::from_text(text).load()
    }

    /// As [`Spec::load`], with options.
    pub fn from_file(path: impl Into<PathBuf>) -> SpecBuilder {
        SpecBuilder::new(SpecSource::File(path.into()))
    }

    /// As [`Spec::parse`], with options.
    pub fn from_text(text: impl Into<String>) -> SpecBuilder {
        SpecBuilder::new(SpecSource::Text(text.into()))
    }

    /// Alloy's warnings, such as a join that is always empty, each with its source line.
    pub fn warnings(&self) -> Vec<String> {
        let spec = self.0.verifier.spec();
        spec.warnings.iter().map(|warning| warning.render(&spec.sources, false)).collect()
    }

    /// Checks a value as serde sees it: each struct is an object of its own, so nothing is shared.
    pub fn check<T: Serialize + ?Sized>(&self, value: &T) -> Result<Report, Error> {
        Ok(self.check_heaps(vec![self.serialized(value)?]))
    }

    pub(crate) fn serialized<T: Serialize + ?Sized>(&self, value: &T) -> Result<Heap, Error> {
        let _unwatched = Unwatched::enter();
        serialize::capture(value, self.0.verifier.spec())
    }

    /// Checks a value with its sharing and its cycles.
    pub fn check_snapshot<T: Snapshot + ?Sized>(&self, value: &T) -> Result<Report, Error> {
        Ok(self.check_heaps(vec![snapshot::capture(value, self.0.verifier.spec())?]))
    }

    /// Checks the text of one dump. Text that cannot be read gives the verdict [`crate::Verdict::Error`].
    pub fn check_dump(&self, dump: impl Into<Vec<u8>>) -> Report {
        let (dump, mut session, mut outcomes) = (dump.into(), self.hook_session(), Vec::new());
        let source = Source::from_bytes(IN_MEMORY, dump.clone(), Limits::default());
        let _ = session.check(vec![Input::Source(source)], &mut outcomes);
        self.report(session, outcomes, ReplayDumps::Texts(vec![dump]))
    }

    /// Checks a file or a folder of dumps, as `embee check` does.
    pub fn check_path(&self, path: impl AsRef<Path>) -> Report {
        let path = path.as_ref().to_owned();
        let (mut session, mut outcomes) = (self.0.verifier.session(), Vec::new());
        let mut groups = Feed::new(embee_heap::inputs(std::slice::from_ref(&path), Limits::default()));
        let _ = groups.try_for_each(|inputs| session.check(inputs, &mut outcomes));
        self.report(session, outcomes, ReplayDumps::Path(path))
    }

    /// What all the values and dumps checked so far show together: a signature that never matched an
    /// object, or a fact that was never put to the test.
    ///
    /// [`crate::assert_conforms!`] does this by itself when the specification is dropped, or the tests end.
    pub fn review(&self) -> Review {
        self.0.review()
    }

    /// Each line is a dump, a base or a change.
    pub(crate) fn check_lines(
        &self,
        live: &mut Live,
        lines: Vec<Vec<u8>>,
        wants_report: bool,
    ) -> Result<Report, ChangeError> {
        let (mut session, mut outcomes) = (self.hook_session(), Vec::new());
        // A failure saves all the dumps of its check, and a session can rebuild only the one before the last.
        let wants_details = wants_report || lines.len() > 2;
        live.take_dumps();
        // One at a time: threads would cost more than these small checks.
        for mut bytes in lines {
            let role = DumpRole::strip(&mut bytes)?;
            let hit = Hit { name: IN_MEMORY.to_owned(), process: 0, role, bytes, forgotten: Vec::new() };
            if session.check_hits(live, vec![hit], wants_details, &mut outcomes)?.is_break() {
                break;
            }
        }
        Ok(self.report(session, outcomes, ReplayDumps::Texts(live.take_dumps())))
    }

    pub(crate) fn check_heaps(&self, heaps: Vec<Heap>) -> Report {
        let heaps: Vec<_> = heaps.into_iter().map(Arc::new).collect();
        let (mut session, mut outcomes) = (self.hook_session(), Vec::new());
        let _ =
            heaps.iter().try_for_each(|heap| session.check_heap(IN_MEMORY, Arc::clone(heap), &mut outcomes));
        self.report(session, outcomes, ReplayDumps::Heaps(heaps))
    }

    fn hook_session(&self) -> Session<'_> {
        self.0.verifier.hook_session(self.0.suite())
    }

    fn report(&self, session: Session<'_>, mut outcomes: Vec<DumpOutcome>, dumps: ReplayDumps) -> Report {
        let summary = session.finish(None, &mut outcomes);
        let mut warnings =
            std::mem::take(&mut *self.0.engine_warnings.lock().unwrap_or_else(PoisonError::into_inner));
        warnings.extend(
            summary.warnings.items.iter().map(|warning| warning.render(&summary.warnings.sources, false)),
        );
        Report { spec: self.clone(), outcomes, summary, warnings, dumps }
    }
}

impl fmt::Debug for Spec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Spec").field(&self.0.recipe.source).finish()
    }
}
