//! Dumps as the steps of runs. Each process of a program is a run of its own.
//!
//! The monitor takes whatever it is given for the next step. This module sees to it that this is so, and
//! refuses a run in which a property could not be tested as it is written.

mod dumpless;
mod forms;
mod moves;
mod receivers;
mod rules;
mod sequence;

use std::sync::Arc;
use std::time::Duration;

use embee_engine::Findings;
use embee_heap::{Process, Source};
use embee_mapping::{Identity, Mapped, Mapping};
use embee_monitor::{Conclusion, Ending, Monitor, MonitorStep, Property, Routine};
use embee_spec::{Diagnostic, Diagnostics};
use embee_state::{Answer, Evaluator, State, Zones};

use self::forms::{Forms, LineSize};
use self::receivers::Receivers;
pub use self::rules::RunRules;
use self::sequence::{Break, Sequence};
use crate::{LoadedState, Verifier, program};

pub struct ProcessRuns<'a> {
    verifier: &'a Verifier,
    rules: &'a RunRules,
    sequence: Sequence,
    runs: Vec<ProcessRun>,
    /// The position of the run that has taken the latest step.
    latest: usize,
    /// A step that was taken by its form, and has findings that its dump is still to describe.
    taken: Option<MonitorStep>,
}

struct ProcessRun {
    process: Option<Process>,
    monitor: Monitor,
    forms: Forms,
    receivers: Receivers,
    steps: usize,
    /// The latest step, in whose terms the end of the run is explained.
    last: Option<Arc<LoadedState>>,
    /// Those of [`RunRules::first_ranges`], by position, that have been empty at every step.
    empty_ranges: Vec<usize>,
    /// The kinds of time at every step so far, since a property may compare any two steps.
    zones: Zones,
    /// What the monitor asks of each further step, if that is always the same and the steps are a program's dumps.
    routine: Option<Routine>,
    /// The new strings of the steps that the monitor has not seen.
    passed_strings: Vec<String>,
    /// The monitor's latest step came as a change, so `last` is of an earlier one.
    has_taken_change: bool,
    /// That step, if its dump is still to come and to describe it.
    undescribed: Option<MonitorStep>,
}

/// Whether a property needs to know which object of one dump is which of the next.
pub fn follows_objects(mapping: &Mapping) -> bool {
    RunRules::new(mapping).is_some_and(|rules| !rules.followed.is_empty())
}

impl<'a> ProcessRuns<'a> {
    /// `None` if each dump is a state of its own.
    pub fn new(verifier: &'a Verifier) -> Option<Self> {
        let rules = verifier.run_rules.as_ref()?;
        Some(Self {
            verifier,
            rules,
            sequence: Sequence::default(),
            runs: Vec::new(),
            latest: 0,
            taken: None,
        })
    }

    fn position_of(&mut self, process: Option<&Process>) -> usize {
        let Verifier { checker, settings, .. } = self.verifier;
        self.runs.iter().position(|run| run.process.as_ref() == process).unwrap_or_else(|| {
            self.runs.push(ProcessRun {
                process: process.cloned(),
                monitor: Monitor::new(checker.spec(), settings.check.clone(), settings.ending),
                forms: Forms::default(),
                receivers: Receivers::default(),
                steps: 0,
                last: None,
                empty_ranges: (0..self.rules.first_ranges.len()).collect(),
                zones: Zones::default(),
                routine: None,
                passed_strings: Vec::new(),
                has_taken_change: false,
                undescribed: None,
            });
            self.runs.len() - 1
        })
    }

    /// For a trace that says itself where it loops. It must come before the first step.
    pub fn set_ending(&mut self, ending: Ending) {
        let position = self.position_of(None);
        self.runs[position].monitor.set_ending(ending);
    }

    /// A dump that could not be read may have been a step of any of the runs.
    pub fn skip(&mut self, name: &str) {
        if self.runs.is_empty() {
            self.position_of(None);
        }
        self.sequence.skip();
        for run in &mut self.runs {
            run.monitor.skip(name);
            (run.routine, run.has_taken_change) = (None, false);
        }
    }

    /// What becomes certain with this dump. After an error the runs cannot go on. `spent` is the time that the
    /// dump has already taken.
    pub fn step(
        &mut self,
        name: &str,
        own: &Arc<LoadedState>,
        mapped: &Mapped,
        spent: Duration,
    ) -> Result<MonitorStep, Diagnostics> {
        let (verifier, metadata) = (self.verifier, mapped.heap.metadata());
        let followed = self.sequence.check(metadata);
        self.sequence.record(metadata);
        verifier.refuse(followed.err().and_then(|fault| self.out_of_sequence(fault)))?;
        let position = self.position_of(metadata.process.as_ref());
        if self.runs[position].last.is_some() {
            verifier.refuse(self.rules.unchecked_at(self.runs[position].steps))?;
            verifier.refuse(self.without_identity(mapped))?;
        }

        self.latest = position;
        let run = &mut self.runs[position];
        let loaded = match run.receivers.carry_into(verifier.spec(), mapped) {
            Some(heap) => Arc::new(verifier.map(heap, verifier.checker.deadline_after(spent))?.into()),
            None => Arc::clone(own),
        };
        verifier.refuse(run.filled_range(verifier, self.rules, &loaded))?;
        verifier.refuse(run.mixed_zones(verifier, self.rules, &loaded))?;
        let whole = loaded.mapped.as_ref().unwrap_or(mapped);
        let earlier = run.last.as_ref().and_then(|last| last.mapped.as_ref());
        verifier.refuse(
            earlier.and_then(|earlier| moves::refusal(verifier.spec(), self.rules, earlier, whole)),
        )?;
        run.monitor.deduct(spent);
        let mut step = self.taken.take().unwrap_or_else(|| run.advance(verifier.spec(), name, whole));
        program::describe_objects(verifier.mapping(), whole, &mut step.findings.violations);
        if !Arc::ptr_eq(own, &loaded) {
            program::carry_atoms(whole, mapped, &mut step.findings.violations);
        }
        run.steps += 1;
        run.last = Some(loaded);
        Ok(step)
    }

    /// The one run of a log, if a step of it needs no check but the monitor's.
    fn log(&mut self) -> Option<&mut ProcessRun> {
        let [run] = &mut self.runs[..] else { return None };
        let is_plain = run.process.is_none() && run.empty_ranges.is_empty() && self.rules.is_endless();
        is_plain.then_some(run)
    }

    /// Takes the step of a line of a known form, and gives its operations and its size. With `None` the line is
    /// still to be passed to [`Self::step`], as is also the case if the monitor has found something there.
    pub fn step_by_form(&mut self, source: &Source) -> Option<(Vec<String>, LineSize)> {
        let run = self.log()?;
        let (step, size) = run.forms.step(source, &mut run.monitor)?;
        run.routine = None;
        if !step.findings.is_empty() {
            self.taken = Some(step);
            return None;
        }
        run.steps += 1;
        self.sequence = Sequence::default();
        Some((step.operations, size))
    }

    /// For a line that conformed by itself, and was the latest step.
    pub fn learn_form(&mut self, source: &Source, loaded: &Arc<LoadedState>, scope: usize) {
        let run = self.log().filter(|run| run.last.as_ref().is_some_and(|last| Arc::ptr_eq(last, loaded)));
        if let Some((run, mapped)) = run.zip(loaded.mapped.as_ref()) {
            run.forms.learn(source, mapped, scope, &mut run.monitor);
        }
    }

    pub fn latest_state(&mut self) -> Option<&State> {
        self.log()?.monitor.latest_state()
    }

    /// For the dump of a step that was taken by its form.
    pub fn replace_last(&mut self, loaded: &Arc<LoadedState>) {
        self.log().into_iter().for_each(|run| run.last = Some(Arc::clone(loaded)));
    }

    fn out_of_sequence(&self, fault: Break) -> Option<Diagnostic> {
        let constraints = &self.verifier.spec().constraints;
        match fault {
            Break::Order(why) => self.rules.is_monitored.contains(&true).then(|| {
                Diagnostic::error(format!("this dump is not the next step of the run: {why}"))
                    .help("give the dumps of one run, in the order of their `seq`")
            }),
            Break::Gap(why) => self.rules.relating_steps.first().map(|&index| {
                Diagnostic::error(format!("steps are missing before this dump: {why}"))
                    .at(constraints[index].span, "this relates one step to another, so it needs them all")
            }),
        }
    }

    fn without_identity(&self, mapped: &Mapped) -> Option<Diagnostic> {
        let spec = self.verifier.spec();
        let (sig, span) = self.rules.followed.iter().copied().rfind(|&(sig, _)| {
            let mut atoms = mapped.state[sig].cells().into_iter().filter_map(|value| value.as_atom());
            atoms.any(|atom| matches!(mapped.identity(atom), Identity::Position(_)))
        })?;
        let name = &spec[sig].name;
        let error = Diagnostic::error(format!(
            "the objects of `{name}` have no ids that last from one step to the next"
        ))
        .at(span, "this follows them over time")
        .help(format!(
            "name the field that tells them apart: write {name} = \"id\" under [key] in the mapping"
        ));
        Some(error)
    }

    /// Ends the runs. `ending` replaces the one that they were started with.
    pub fn finish(
        &mut self,
        ending: Option<Ending>,
        last_dump: Option<&Mapped>,
    ) -> Result<Conclusion, Diagnostic> {
        self.sequence = Sequence::default();
        let mut whole =
            Conclusion { findings: Findings::default(), properties: Vec::new(), notes: Vec::new() };
        for ProcessRun { mut monitor, last, .. } in std::mem::take(&mut self.runs) {
            ending.into_iter().for_each(|ending| monitor.set_ending(ending));
            let Conclusion { mut findings, properties, notes } =
                monitor.finish().map_err(|error| Diagnostic::error(error.to_string()))?;
            if let Some(mapped) = last.as_ref().and_then(|last| last.mapped.as_ref()) {
                program::describe_objects(self.verifier.mapping(), mapped, &mut findings.violations);
                last_dump
                    .into_iter()
                    .for_each(|dump| program::carry_atoms(mapped, dump, &mut findings.violations));
            }
            whole.findings.absorb(findings);
            properties.into_iter().for_each(|property| keep_worst(&mut whole.properties, property));
            whole.notes.extend(notes);
        }
        Ok(whole)
    }
}

impl ProcessRun {
    fn mixed_zones(
        &mut self,
        verifier: &Verifier,
        rules: &RunRules,
        loaded: &LoadedState,
    ) -> Option<Diagnostic> {
        let (constraints, states) = (&verifier.spec().constraints, &loaded.observation.trace.states);
        let mut monitored =
            constraints.iter().zip(&rules.is_monitored).filter(|&(_, &is_monitored)| is_monitored);
        monitored.find_map(|(constraint, _)| {
            verifier
                .checker
                .admit_times(&mut self.zones, constraint.formula, states, &[])
                .err()
                .map(|error| *error)
        })
    }

    /// Refuses a range that was empty in the first state, where it is read, and has objects now.
    fn filled_range(
        &mut self,
        verifier: &Verifier,
        rules: &RunRules,
        loaded: &LoadedState,
    ) -> Option<Diagnostic> {
        if self.empty_ranges.is_empty() {
            return None;
        }
        let (checker, spec) = (&verifier.checker, verifier.spec());
        let evaluator = checker.evaluator(&loaded.observation, 0, checker.deadline());
        let is_filled = |&mut position: &mut usize| {
            let range = evaluator.evaluate(rules.first_ranges[position].1, &[]);
            !matches!(range, Ok(Answer::Relation(members)) if members.is_empty())
        };
        let filled: Vec<_> = self.empty_ranges.extract_if(.., is_filled).collect();
        let (index, range) = rules.first_ranges[*filled.first().filter(|_| self.last.is_some())?];
        let name = &spec.constraints[index].name;
        let error = Diagnostic::error(format!(
            "`{name}` covers no object, since its range was empty in the first state"
        ))
        .at(spec[range].span, "this is read in the first state only, and was filled later")
        .help("to cover the objects of every step, put `always` before the quantifier");
        Some(error)
    }
}

/// Several runs are runs of the same properties.
pub fn keep_worst(properties: &mut Vec<Property>, property: Property) {
    let is_same =
        |known: &&mut Property| (&known.constraint, known.span) == (&property.constraint, property.span);
    match properties.iter_mut().find(is_same) {
        Some(known) if known.status < property.status => *known = property,
        Some(_) => {}
        None => properties.push(property),
    }
}
