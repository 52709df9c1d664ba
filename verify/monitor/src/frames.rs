//! The steps of a run that may still be read, and the window onto them.

use std::collections::VecDeque;
use std::sync::Arc;

use embee_state::{Atom, Observation, Part, Relation, State, Trace, Unknown, Value};

use crate::atoms::STRANGER;
use crate::compile::{Program, Source};

#[derive(Clone)]
pub struct Frame {
    pub name: Arc<str>,
    pub state: State,
    /// Whatever the dump does not tell.
    pub unknown: Vec<Unknown>,
    /// The objects and strings that no earlier step had.
    pub arrived: Relation,
    /// `None` for one that could not be worked out.
    pub tables: Vec<Option<Table>>,
}

impl Frame {
    pub fn knows(&self, part: Part) -> bool {
        self.unknown.iter().all(|unknown| unknown.part != part)
    }
}

/// The value of a past operator for every object there is, was or will be.
#[derive(Clone)]
pub struct Table {
    pub usual: bool,
    /// The atoms for which it is otherwise.
    pub unusual: Relation,
}

impl Table {
    pub fn new(satisfying: Relation, atom_count: u32) -> Self {
        let usual = satisfying.contains(&[Value::atom(STRANGER)]);
        let others =
            || (0..atom_count).map(Value::atom).filter(|&atom| !satisfying.contains(&[atom])).collect();
        Self { usual, unusual: if usual { Relation::from_cells(1, others()) } else { satisfying } }
    }
}

#[derive(Default)]
pub struct Frames {
    kept: VecDeque<Frame>,
    forgotten: usize,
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
        &self.kept[step - self.forgotten]
    }

    pub fn last(&self) -> Option<&Frame> {
        self.kept.back()
    }

    pub fn push(&mut self, frame: Frame) {
        self.kept.push_back(frame);
    }

    pub fn record_tables(&mut self, tables: Vec<Option<Table>>) {
        if let Some(newest) = self.kept.back_mut() {
            newest.tables = tables;
        }
    }

    pub fn forget_before(&mut self, step: usize) {
        while self.forgotten < step && self.kept.pop_front().is_some() {
            self.forgotten += 1;
        }
    }

    /// All that the tables say of an atom.
    pub fn past_of(&self, atom: Atom) -> Vec<bool> {
        let tables = self.kept.iter().flat_map(|frame| frame.tables.iter().flatten());
        tables.map(|table| table.unusual.contains(&[Value::atom(atom)])).collect()
    }

    /// Gives the second atom of each pair the past of the first.
    pub fn copy_past(&mut self, pairs: &[(Atom, Atom)]) {
        for table in self.kept.iter_mut().flat_map(|frame| frame.tables.iter_mut().flatten()) {
            let mut unusual: std::collections::BTreeSet<_> = table.unusual.cells().into_iter().collect();
            for &(from, to) in pairs {
                match unusual.contains(&Value::atom(from)) {
                    true => unusual.insert(Value::atom(to)),
                    false => unusual.remove(&Value::atom(to)),
                };
            }
            table.unusual = Relation::from_cells(1, unusual.into_iter().collect());
        }
    }

    /// The window in which `step` is the newest.
    pub fn view(&self, program: &Program, step: usize) -> Observation {
        let mut state = self.at(step).state.clone();
        let mut unknown = self.at(step).unknown.clone();
        let empty = Relation::empty(1);
        let everything = Relation::range(0..state.universe.atom_count());
        let flag = |is_set: bool| if is_set { everything.clone() } else { empty.clone() };
        for &(part, source, age) in &program.added {
            let frame = step.checked_sub(age).map(|older| self.at(older));
            let relation = match (source, frame) {
                (Source::Part(original), None) => Some(Relation::empty(state[original].arity())),
                (_, None) => Some(empty.clone()),
                (Source::Part(original), Some(frame)) => {
                    let reasons = frame.unknown.iter().filter(|unknown| unknown.part == original);
                    unknown.extend(reasons.map(|unknown| Unknown { part, ..unknown.clone() }));
                    Some(frame.state[original].clone())
                }
                (Source::Strings, Some(frame)) => Some(frame.state.strings.clone()),
                (Source::Exists | Source::Atoms, Some(_)) => Some(everything.clone()),
                (Source::Arrived, Some(frame)) => Some(frame.arrived.clone()),
                (Source::Usual(table), Some(frame)) => {
                    frame.tables[table].as_ref().map(|table| flag(table.usual))
                }
                (Source::Unusual(table), Some(frame)) => {
                    frame.tables[table].as_ref().map(|table| table.unusual.clone())
                }
            };
            if relation.is_none() {
                unknown.push(Unknown {
                    part,
                    reason: format!("the past is not known at {}", self.at(step).name),
                });
            }
            let parts = if matches!(part, Part::Sig(_)) { &mut state.sigs } else { &mut state.fields };
            parts.push(relation.unwrap_or_else(|| empty.clone()));
        }
        Observation { unknown, ..state.into() }
    }

    /// The whole run, if none of it is forgotten. Without a loop, its last state stays.
    pub fn whole(&self, program: &Program) -> Observation {
        let views: Vec<_> = (0..self.len()).map(|step| self.view(program, step)).collect();
        let mut unknown: Vec<_> = views.iter().flat_map(|view| view.unknown.iter().cloned()).collect();
        unknown.sort_by_key(|unknown| unknown.part);
        unknown.dedup_by_key(|unknown| unknown.part);
        let states = views.into_iter().flat_map(|view| view.trace.states).collect();
        Observation { unknown, ..Trace { states, loop_start: self.len() - self.lap.unwrap_or(1) }.into() }
    }
}
