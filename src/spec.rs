//! A loaded specification, and the ways to check something against it.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use embee_heap::{Heap, Input, Limits, Source};
use embee_mapping::Mapping;
use embee_session::{Feed, Pipeline, Settings};
use serde::Serialize;

use crate::replay::Dumps;
use crate::{Error, Report, Snapshot, serialize, snapshot};

/// What reports call a value or a dump that is in memory.
const IN_MEMORY: &str = "the checked value";
const INLINE_SPEC: &str = "spec.als";

/// An Alloy specification with its mapping. Clones share it, and it can be used from many threads.
#[derive(Clone)]
pub struct Spec(pub(crate) Arc<Loaded>);

pub(crate) struct Loaded {
    pub pipeline: Pipeline,
    pub recipe: SpecBuilder,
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
}

#[derive(Clone, Debug)]
pub(crate) enum SpecSource {
    File(PathBuf),
    Text(String),
}

impl SpecBuilder {
    fn new(source: SpecSource) -> Self {
        Self { source, mapping: None, preds: Vec::new(), asserts: Vec::new(), timeout: None }
    }

    /// The mapping file. The default is the specification's name with `.toml`, if that exists.
    pub fn mapping(mut self, path: impl Into<PathBuf>) -> Self {
        self.mapping = Some(path.into());
        self
    }

    /// Also requires this predicate.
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

    /// Reads and type-checks the specification and its mapping.
    pub fn load(self) -> Result<Spec, Error> {
        let settings = Settings {
            mapping: self.mapping.clone(),
            preds: self.preds.clone(),
            asserts: self.asserts.clone(),
            check: embee_engine::Options { timeout: self.timeout, ..Default::default() },
            ..Settings::default()
        };
        let pipeline = match &self.source {
            SpecSource::File(path) => Pipeline::load(path, settings),
            SpecSource::Text(text) => embee_spec::load_str(INLINE_SPEC, text).and_then(|spec| {
                Pipeline::new(spec, |spec| Mapping::load(spec, self.mapping.as_deref()), settings)
            }),
        };
        Ok(Spec(Arc::new(Loaded { pipeline: pipeline.map_err(Error::new)?, recipe: self })))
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
        let spec = self.0.pipeline.spec();
        spec.warnings.iter().map(|warning| warning.render(&spec.sources, false)).collect()
    }

    /// Checks a value as serde sees it: each struct is an object of its own, so nothing is shared.
    pub fn check<T: Serialize + ?Sized>(&self, value: &T) -> Result<Report, Error> {
        Ok(self.check_heaps(vec![serialize::capture(value)?]))
    }

    /// Checks a value with its sharing and its cycles.
    pub fn check_snapshot<T: Snapshot + ?Sized>(&self, value: &T) -> Result<Report, Error> {
        Ok(self.check_heaps(vec![snapshot::capture(value)?]))
    }

    /// Checks the text of one dump. Text that cannot be read gives the verdict [`crate::Verdict::Error`].
    pub fn check_dump(&self, dump: impl Into<Vec<u8>>) -> Report {
        self.check_dumps(vec![dump.into()])
    }

    /// Checks a file or a folder of dumps, as `embee check` does.
    pub fn check_path(&self, path: impl AsRef<Path>) -> Report {
        let paths = [path.as_ref().to_owned()];
        let source = |input| if let Input::Source(source) = input { Some(source) } else { None };
        let groups = Feed::new(embee_heap::inputs(&paths, Limits::default()))
            .map(|inputs| inputs.into_iter().filter_map(source).collect());
        let [path] = paths;
        self.check_sources(groups, Dumps::Path(path))
    }

    pub(crate) fn check_dumps(&self, dumps: Vec<Vec<u8>>) -> Report {
        // One at a time: threads would cost more than these small checks.
        let groups = dumps
            .clone()
            .into_iter()
            .map(|dump| vec![Source::from_bytes(IN_MEMORY, dump, Limits::default())]);
        self.check_sources(groups, Dumps::Texts(dumps))
    }

    fn check_sources(&self, mut groups: impl Iterator<Item = Vec<Source>>, dumps: Dumps) -> Report {
        let (pipeline, mut outcomes) = (&self.0.pipeline, Vec::new());
        let mut batch = if matches!(dumps, Dumps::Path(_)) { pipeline.batch() } else { pipeline.excerpt() };
        let _ = groups.try_for_each(|sources| batch.check(&sources, &mut outcomes));
        let (summary, _) = batch.finish(&mut outcomes);
        Report::new(self.clone(), outcomes, summary, dumps)
    }

    pub(crate) fn check_heaps(&self, heaps: Vec<Heap>) -> Report {
        let heaps: Vec<_> = heaps.into_iter().map(Arc::new).collect();
        let (mut batch, mut outcomes) = (self.0.pipeline.excerpt(), Vec::new());
        let _ =
            heaps.iter().try_for_each(|heap| batch.check_heap(IN_MEMORY, Arc::clone(heap), &mut outcomes));
        let (summary, _) = batch.finish(&mut outcomes);
        Report::new(self.clone(), outcomes, summary, Dumps::Heaps(heaps))
    }
}

impl fmt::Debug for Spec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Spec").field(&self.0.recipe.source).finish()
    }
}
