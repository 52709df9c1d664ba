//! A specification made ready to check, and the check of one state.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use embee_engine::{Checker, Findings, Shard, Undecided, Violation};
use embee_mapping::{Defect, Mapped, Mapping};
use embee_monitor::Ending;
use embee_spec::{Constraint, Diagnostic, Diagnostics, Spec};

use crate::batch::Batch;
use crate::load::{Loaded, message};

#[derive(Clone, Default)]
pub struct Settings {
    pub mapping: Option<PathBuf>,
    pub preds: Vec<String>,
    pub asserts: Vec<String>,
    pub check: embee_engine::Options,
    pub coverage: bool,
    /// Implies `coverage`.
    pub strict: bool,
    pub fail_fast: bool,
    pub shard: Option<Shard>,
    pub ending: Ending,
    pub pictures: bool,
    /// The report is read as it is written. So a failing step never waits to see if it is the run's last,
    /// and what the ending decides may come as a second outcome of that dump.
    pub is_live: bool,
}

/// The mapping file beside a specification, if there is one.
pub fn default_mapping(spec: &Path) -> Option<PathBuf> {
    Some(spec.with_extension("toml")).filter(|path| path.is_file())
}

pub struct Pipeline {
    pub(crate) checker: Arc<Checker>,
    pub(crate) mapping: Arc<Mapping>,
    pub(crate) settings: Settings,
    /// Dumps are the steps of one run.
    pub(crate) is_run: bool,
    /// By constraint: whether it is not for one dump alone to decide.
    spans_dumps: Vec<bool>,
    pub(crate) parse_time: Duration,
    pub(crate) mapping_time: Duration,
}

impl Pipeline {
    pub fn load(spec: &Path, settings: Settings) -> Result<Self, Diagnostics> {
        let started = Instant::now();
        let loaded = embee_spec::load(spec)?;
        let parse_time = started.elapsed();
        let file = settings.mapping.clone().or_else(|| default_mapping(spec));
        Ok(Self { parse_time, ..Self::new(loaded, |spec| Mapping::load(spec, file.as_deref()), settings)? })
    }

    /// `mapping` is given the specification once the chosen predicates and assertions are part of it.
    pub fn new(
        mut spec: Spec,
        mapping: impl FnOnce(Arc<Spec>) -> Result<Mapping, Diagnostics>,
        settings: Settings,
    ) -> Result<Self, Diagnostics> {
        for name in &settings.preds {
            let constraint = spec.pred_constraint(name)?;
            spec.constraints.push(constraint);
        }
        for name in &settings.asserts {
            let constraint = spec.assert_constraint(name)?;
            spec.constraints.push(constraint);
        }
        let spec = Arc::new(spec);
        let started = Instant::now();
        let mapping = Arc::new(mapping(Arc::clone(&spec))?);
        let mapping_time = started.elapsed();
        // Calls on different receivers are no run, so `var` alone does not make one of them.
        let is_run = match mapping.contracts() {
            [] => embee_monitor::is_run(&spec),
            _ => spec.constraints.iter().any(|constraint| spec.is_temporal(constraint.formula)),
        };
        if settings.shard.is_some() && (is_run || !mapping.contracts().is_empty()) {
            return Err(message(
                "--shard cannot split these dumps: runs and contracts need all of them, in order",
            ));
        }
        let spans_dumps = spec
            .constraints
            .iter()
            .map(|constraint| is_run && embee_monitor::is_monitored(&spec, constraint))
            .collect();
        let checker = Arc::new(Checker::new(spec, settings.check.clone()));
        Ok(Self { checker, mapping, settings, is_run, spans_dumps, parse_time: Duration::ZERO, mapping_time })
    }

    pub fn spec(&self) -> &Arc<Spec> {
        self.checker.spec()
    }

    pub fn mapping(&self) -> &Mapping {
        &self.mapping
    }

    /// Everything but the dumps that a verdict depends on. A checkout may change line ends, so they are left out.
    pub(crate) fn rules(&self) -> String {
        let files = self
            .spec()
            .sources
            .files()
            .chain(self.mapping.sources().files())
            .filter(|(_, file)| !file.builtin);
        let names = self.spec().constraints.iter().map(|constraint| constraint.name.as_str());
        files.flat_map(|(_, file)| file.text.lines()).chain(names).collect::<Vec<_>>().join("\n")
    }

    pub fn batch(&self) -> Batch<'_> {
        Batch::new(self, true)
    }

    /// For one state or one call out of a test's many.
    pub fn excerpt(&self) -> Batch<'_> {
        Batch::new(self, false)
    }

    pub fn check_state(&self, loaded: &Loaded) -> Findings {
        let Some(mapped) = &loaded.mapped else { return self.checker.check(&loaded.trace) };
        let unknown = self.undecidable(mapped);
        let mut findings = self.checker.check_only(&loaded.trace, |index| {
            !self.spans_dumps[index] && unknown.iter().all(|&(known, _)| known != Some(index))
        });
        findings.undecided.extend(unknown.into_iter().map(|(_, undecided)| undecided));
        self.add_defects(mapped, &mut findings);
        findings
    }

    /// The constraints that read what the dump does not hold, by position. A dump with such a part
    /// never conforms, even if no constraint reads it.
    fn undecidable(&self, mapped: &Mapped) -> Vec<(Option<usize>, Undecided)> {
        let spec = self.spec();
        let mut found: Vec<(Option<usize>, Undecided)> = Vec::new();
        for unknown in &mapped.unknown {
            let reason = Diagnostic::warning(&unknown.reason);
            let undecided = |Constraint { name, kind, span, .. }| Undecided {
                constraint: name,
                kind,
                span,
                reason: reason.clone(),
            };
            for index in self.checker.readers(&[unknown.part]) {
                if found.iter().all(|&(known, _)| known != Some(index)) {
                    found.push((Some(index), undecided(spec.constraints[index].clone())));
                }
            }
            if found.is_empty() {
                let part = unknown.part;
                let (constraint, kind, span) = (part.name(spec), part.declaration(), part.span(spec));
                found.push((None, Undecided { constraint, kind, span, reason }));
            }
        }
        found.sort_by_key(|&(index, _)| index);
        found
    }

    /// A value that does not fit its field breaks that declaration, and says more than the formula can.
    pub(crate) fn add_defects(&self, mapped: &Mapped, findings: &mut Findings) {
        for Defect { part, owner, message } in mapped.defects.iter().rev() {
            let (spec, kind) = (self.spec(), part.declaration());
            let mut violation = Violation::new(part.name(spec), kind, part.span(spec), message);
            violation.witness.extend(
                owner.map(|owner| {
                    ("this".to_owned(), embee_engine::show::value(&mapped.state.universe, owner))
                }),
            );
            violation.explanation.atoms.extend(*owner);
            findings.violations.retain(|other| other.kind != kind);
            findings.violations.insert(0, violation);
        }
    }
}
