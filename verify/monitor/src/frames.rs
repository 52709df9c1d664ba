//! Keeps the steps of a run that may still be read, and shows them as a window.
//!
//! The invariant is that steps keep their numbers when older ones are forgotten. With a window of two steps, a run
//! of a thousand holds the frames 998 and 999.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::sync::Arc;

use embee_state::{Observation, Part, Relation, State, StateValue, Stop, Trace, Unknown};
use foldhash::HashMap;

use crate::compile::{MonitorProgram, WindowSource};
use crate::diagram::Diagram;
use crate::edits::for_each_difference;
use crate::store::OracleStore;

#[derive(Clone)]
pub struct Frame {
    pub name: Arc<str>,
    /// Its `strings` are those of this step alone.
    pub state: State,
    /// Whatever the dump does not tell.
    pub unknown: Vec<Unknown>,
    /// The objects and strings that no earlier step had.
    pub arrived: Relation,
    /// By table: the bindings for which it holds, or why they could not be worked out.
    pub entries: Vec<Result<Diagram, Stop>>,
    /// By source of [`crate::compile::Localities`]: the values in the tuples that differ from the step before. There
    /// are none for a small state, which is quicker to go through.
    pub differences: Option<Vec<Vec<StateValue>>>,
}

impl Frame {
    /// Of a step of which everything is known.
    pub fn new(name: Arc<str>, state: State, arrived: Relation) -> Self {
        Self { name, state, unknown: Vec::new(), arrived, entries: Vec::new(), differences: None }
    }

    pub fn tuple_count(&self) -> usize {
        self.state.sigs.iter().chain(&self.state.fields).map(Relation::len).sum()
    }

    /// `None` unless both frames are known throughout.
    pub fn differences_from(&self, before: &Self, sources: &[WindowSource]) -> Option<Vec<Vec<StateValue>>> {
        let of_source = |&source: &WindowSource| {
            let [old, new] = [before, self].map(|frame| match source {
                WindowSource::Part(part) => &frame.state[part],
                _ => &frame.arrived,
            });
            let mut values = Vec::new();
            for_each_difference(old, new, |(_, tuple)| values.extend_from_slice(tuple));
            values
        };
        (self.unknown.is_empty() && before.unknown.is_empty())
            .then(|| sources.iter().map(of_source).collect())
    }

    pub fn knows(&self, part: Part) -> bool {
        self.unknown.iter().all(|unknown| unknown.part != part)
    }
}

pub fn strings_of(state: &State) -> impl Iterator<Item = StateValue> {
    let relations = state.sigs.iter().chain(&state.fields).chain([&state.strings]);
    relations.flat_map(Relation::cells).filter(|value| value.is_string())
}

#[derive(Default)]
pub struct Frames {
    kept: VecDeque<Frame>,
    forgotten: usize,
    /// How many of those kept have something unknown.
    doubtful: usize,
    /// The strings of every step so far, if some property can see them, each with the first step that had it.
    strings: HashMap<StateValue, usize>,
    /// The same as a relation, when it was last asked for at the newest step.
    listed_strings: RefCell<Option<Relation>>,
    /// Once the run is closed into a loop: how many of the last steps repeat for ever.
    pub lap: Option<usize>,
}

impl Frames {
    /// The number of steps so far.
    pub fn len(&self) -> usize {
        self.forgotten + self.kept.len()
    }

    pub fn has(&self, step: usize) -> bool {
        step < self.len() || self.lap.is_some()
    }

    pub fn at(&self, step: usize) -> &Frame {
        let step = match self.lap {
            Some(lap) if step >= self.len() => self.len() - lap + (step - self.len()) % lap,
            _ => step,
        };
        debug_assert!(step >= self.forgotten, "no step is read after it is forgotten");
        &self.kept[step - self.forgotten]
    }

    pub fn last(&self) -> Option<&Frame> {
        self.kept.back()
    }

    pub fn kept(&self) -> usize {
        self.kept.len()
    }

    pub fn are_known(&self) -> bool {
        self.doubtful == 0
    }

    /// Its entries are empty until they are recorded.
    pub fn push(&mut self, mut frame: Frame, tables: usize) {
        self.doubtful += usize::from(!frame.unknown.is_empty());
        frame.entries = vec![Ok(Diagram::FALSE); tables];
        self.kept.push_back(frame);
    }

    /// Takes back the newest step.
    pub fn pop(&mut self) -> Option<Frame> {
        self.kept.pop_back().inspect(|frame| self.doubtful -= usize::from(!frame.unknown.is_empty()))
    }

    pub fn record_entry(&mut self, table: usize, entry: Result<Diagram, Stop>) {
        if let Some(newest) = self.kept.back_mut() {
            newest.entries[table] = entry;
        }
    }

    pub fn entry(&self, table: usize, step: usize) -> Result<Diagram, Stop> {
        self.at(step).entries[table].clone()
    }

    pub fn diagrams(&mut self) -> impl Iterator<Item = &mut Diagram> {
        self.kept.iter_mut().flat_map(|frame| frame.entries.iter_mut().flatten())
    }

    pub fn strings_in_use(&self) -> impl Iterator<Item = StateValue> {
        self.kept.iter().flat_map(|frame| strings_of(&frame.state))
    }

    pub fn forget_before(&mut self, step: usize) {
        while self.forgotten < step
            && let Some(frame) = self.kept.pop_front()
        {
            self.forgotten += 1;
            self.doubtful -= usize::from(!frame.unknown.is_empty());
        }
    }

    /// Notes the strings of the step that comes next. Gives those that no earlier step had.
    pub fn note_strings(&mut self, strings: &Relation) -> Vec<StateValue> {
        let (mut new, step) = (strings.cells(), self.len());
        new.retain(|text| !self.strings.contains_key(text));
        self.strings.extend(new.iter().map(|&text| (text, step)));
        self.listed_strings.get_mut().take_if(|_| !new.is_empty());
        new
    }

    /// Whether it is in the set `String` at this step.
    pub fn had_string(&self, text: StateValue, step: usize) -> bool {
        self.strings.get(&text).is_some_and(|&first| first <= step)
    }

    pub fn strings_at(&self, step: usize) -> Relation {
        let list = || {
            Relation::from_cells(
                1,
                self.strings.keys().copied().filter(|&it| self.had_string(it, step)).collect(),
            )
        };
        let is_latest = (step + 1..self.len()).all(|later| self.at(later).arrived.is_empty());
        if is_latest { self.listed_strings.borrow_mut().get_or_insert_with(list).clone() } else { list() }
    }

    /// The window in which `step` is the newest.
    pub fn view(&self, program: &MonitorProgram, store: &OracleStore, step: usize) -> Observation {
        let mut state = self.at(step).state.clone();
        let mut unknown = self.at(step).unknown.clone();
        if program.reads_strings {
            state.strings = self.strings_at(step);
        }
        let atoms = 0..state.universe.atom_count();
        for &(part, source, age) in &program.added {
            let frame = step.checked_sub(age).map(|older| self.at(older));
            let relation = match (source, frame) {
                (WindowSource::Part(original), None) => Relation::empty(state[original].arity()),
                (_, None) => Relation::empty(1),
                (WindowSource::Part(original), Some(frame)) => {
                    let reasons = frame.unknown.iter().filter(|unknown| unknown.part == original);
                    unknown.extend(reasons.map(|unknown| Unknown { part, ..unknown.clone() }));
                    frame.state[original].clone()
                }
                (WindowSource::Strings, Some(_)) if program.reads_strings => self.strings_at(step - age),
                (WindowSource::Strings | WindowSource::OwnStrings, Some(frame)) => {
                    frame.state.strings.clone()
                }
                (WindowSource::Exists, Some(_)) => Relation::range(atoms.clone()),
                (WindowSource::Arrived, Some(frame)) => frame.arrived.clone(),
                (WindowSource::Entry(table), Some(frame)) => {
                    let entry = frame.entries[table].as_ref().copied().unwrap_or_else(|_| {
                        let reason = format!("the past is not known at {}", self.at(step).name);
                        unknown.push(Unknown { part, reason });
                        Diagram::FALSE
                    });
                    let rank = program.tables[table].vars.first().map_or(0, |&var| program.exprs.rank(var));
                    let holds = |&atom: &StateValue| {
                        store.diagrams.given_first(entry, rank, store.ids.find(atom)) == Diagram::TRUE
                    };
                    Relation::from_cells(1, atoms.clone().map(StateValue::atom).filter(holds).collect())
                }
            };
            let parts = if matches!(part, Part::Sig(_)) { &mut state.sigs } else { &mut state.fields };
            parts.push(relation);
        }
        Observation { unknown, ..state.into() }
    }

    /// The whole run, if none of it is forgotten. Without a loop, its last state stays.
    pub fn whole(&self, program: &MonitorProgram, store: &OracleStore) -> Observation {
        let views: Vec<_> = (0..self.len()).map(|step| self.view(program, store, step)).collect();
        let mut unknown: Vec<_> = views.iter().flat_map(|view| view.unknown.iter().cloned()).collect();
        unknown.sort_by_key(|unknown| unknown.part);
        unknown.dedup_by_key(|unknown| unknown.part);
        let states = views.into_iter().flat_map(|view| view.trace.states).collect();
        Observation { unknown, ..Trace { states, loop_start: self.len() - self.lap.unwrap_or(1) }.into() }
    }
}
