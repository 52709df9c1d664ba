//! A specification made ready to check.

use std::path::Path;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use embee_engine::{Checker, Findings};
use embee_mapping::Mapping;
use embee_spec::{Constraint, Diagnostic, Diagnostics, SigId, TypedSpec};
use embee_state::Deadline;

use crate::input::message;
use crate::run::RunRules;
use crate::{Baseline, DumpOrigin, LoadedState, VerifierSettings, default_mapping, properties};

/// It never changes, so what it says of one input does not depend on the inputs before.
pub struct Verifier {
    pub(crate) checker: Arc<Checker>,
    pub(crate) mapping: Arc<Mapping>,
    pub(crate) settings: VerifierSettings,
    /// Present if the dumps are the steps of a run.
    pub(crate) run_rules: Option<RunRules>,
    /// What cannot mean what was intended, such as arithmetic on sets.
    pub(crate) mistakes: Vec<Diagnostic>,
    /// The same, but only in a state where the signature has several atoms.
    pub(crate) mistakes_if_several: Vec<(SigId, Diagnostic)>,
    /// Present if the specification's properties would not be checked.
    pub(crate) unchecked: Option<Diagnostic>,
    /// What the specification leaves unchecked, and the lints about numbers in what it checks.
    pub(crate) warnings: Vec<Diagnostic>,
    instance_constraints: Vec<Constraint>,
    instance_checker: OnceLock<Checker>,
    pub(crate) parse_time: Duration,
    pub(crate) mapping_time: Duration,
}

impl Verifier {
    /// Without a mapping in the settings, the one beside the specification is used.
    pub fn load(spec: &Path, mut settings: VerifierSettings) -> Result<Self, Diagnostics> {
        let started = Instant::now();
        let loaded = embee_spec::load(spec)?;
        let parse_time = started.elapsed();
        settings.mapping = settings.mapping.or_else(|| default_mapping(spec));
        Ok(Self { parse_time, ..Self::new(loaded, settings)? })
    }

    pub fn new(spec: TypedSpec, settings: VerifierSettings) -> Result<Self, Diagnostics> {
        let file = settings.mapping.clone();
        Self::with_mapping(spec, |spec| Mapping::load(spec, file.as_deref()), settings)
    }

    /// `mapping` is given the specification once the chosen predicates and assertions are part of it.
    pub fn with_mapping(
        mut spec: TypedSpec,
        mapping: impl FnOnce(Arc<TypedSpec>) -> Result<Mapping, Diagnostics>,
        settings: VerifierSettings,
    ) -> Result<Self, Diagnostics> {
        let instance_constraints = properties::for_instances(&mut spec, &settings)?;
        spec.constraints = properties::for_programs(&mut spec, &settings)?;
        let spec = Arc::new(spec);
        let started = Instant::now();
        let mapping = Arc::new(mapping(Arc::clone(&spec))?);
        let mapping_time = started.elapsed();
        let run_rules = RunRules::new(&mapping);
        if settings.shard.is_some() && (run_rules.is_some() || !mapping.contracts().is_empty()) {
            return Err(message(
                "--shard cannot split these dumps: runs and contracts need all of them, in order",
            ));
        }
        if !settings.exempt.is_empty() && run_rules.iter().any(|rules| !rules.relating_steps.is_empty()) {
            return Err(message(
                "--exempt cannot leave steps out of a run whose facts relate one step to another",
            ));
        }
        let formulas = properties::formulas(&mapping);
        Ok(Self {
            mistakes: properties::mistakes(&spec, &formulas),
            mistakes_if_several: embee_spec::mistakes_if_several(&spec, &formulas),
            unchecked: properties::unchecked(&mapping),
            warnings: properties::warnings(&spec).chain(embee_spec::number_lints(&spec, &formulas)).collect(),
            checker: Arc::new(
                Checker::new(spec, settings.check.clone())
                    .with_baseline(settings.baseline.as_ref().map(Baseline::known))
                    .only_listing_cases(matches!(settings.baseline, Some(Baseline::Record))),
            ),
            mapping,
            settings,
            run_rules,
            instance_constraints,
            instance_checker: OnceLock::new(),
            parse_time: Duration::ZERO,
            mapping_time,
        })
    }

    /// Its constraints are those of a program's states.
    pub fn spec(&self) -> &Arc<TypedSpec> {
        self.checker.spec()
    }

    pub fn mapping(&self) -> &Arc<Mapping> {
        &self.mapping
    }

    /// The checker that gives this state its meaning: a program's, or else Alloy's own.
    pub fn checker_of(&self, loaded: &LoadedState) -> &Checker {
        if loaded.mapped.is_some() {
            return &self.checker;
        }
        self.instance_checker.get_or_init(|| {
            let mut spec = TypedSpec::clone(self.spec());
            spec.constraints.clone_from(&self.instance_constraints);
            Checker::new(Arc::new(spec), self.settings.check.clone())
        })
    }

    /// Fails if no state of a program could get a verdict. Only Alloy's instances can then be checked.
    pub fn require_checkable(&self) -> Result<(), Diagnostics> {
        self.refuse(self.mistakes.iter().chain(&self.unchecked).cloned())
    }

    /// As [`Self::require_checkable`], for a program that will give several states.
    pub fn require_checkable_run(&self) -> Result<(), Diagnostics> {
        self.require_checkable()?;
        self.refuse(self.run_rules.iter().flat_map(|rules| rules.unchecked_at(1)))
    }

    /// The refusals and warnings that say only that too little would be checked. Other options or inputs may
    /// avoid them.
    pub fn too_little_checked(&self) -> impl Iterator<Item = Diagnostic> {
        let of_long_runs = self.run_rules.iter().flat_map(|rules| rules.unchecked_at(usize::MAX));
        let warnings = self.warnings.iter().filter(|warning| warning.lint.is_none());
        self.unchecked.iter().chain(warnings).cloned().chain(of_long_runs)
    }

    /// Fails if there are any errors. Their places are in the specification or the mapping.
    pub(crate) fn refuse(&self, errors: impl IntoIterator<Item = Diagnostic>) -> Result<(), Diagnostics> {
        let errors: Vec<_> = errors.into_iter().collect();
        if errors.is_empty() { Ok(()) } else { Err(self.diagnostics(errors)) }
    }

    pub(crate) fn diagnostics(&self, items: Vec<Diagnostic>) -> Diagnostics {
        Diagnostics { sources: self.mapping.sources().clone(), items }
    }

    /// The position of the first exemption that covers a dump taken there.
    pub(crate) fn exemption_of(&self, origin: &DumpOrigin) -> Option<usize> {
        self.settings.exempt.iter().position(|rule| rule.covers(origin))
    }

    /// What one state decides without the others. The rest is left to the monitor.
    pub(crate) fn check_alone(&self, loaded: &LoadedState, deadline: Deadline) -> Findings {
        let rules = self.run_rules.as_ref().filter(|_| loaded.mapped.is_some());
        let is_ours = |index: usize| rules.is_none_or(|rules| !rules.is_monitored[index]);
        self.checker_of(loaded).check_until(&loaded.observation, deadline, is_ours)
    }

    /// Everything but the dumps that a verdict depends on. A checkout may change line ends, so they are left out.
    pub(crate) fn rules(&self) -> String {
        let files = self.spec().sources.files().chain(self.mapping.sources().files());
        let lines = files.filter(|(_, file)| !file.builtin).flat_map(|(_, file)| file.text.lines());
        let names = self.spec().constraints.iter().map(|constraint| constraint.name.as_str());
        lines.chain(names).collect::<Vec<_>>().join("\n")
    }
}
