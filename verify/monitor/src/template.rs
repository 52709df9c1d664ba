//! Makes the state of a log's line from that of an earlier line of the same form, without mapping it.
//!
//! The invariant is that the result is the state that the mapping would have given, and that it conforms by itself.
//! The template's state did, so only the constraints that read a changed value are evaluated again. Giving an
//! object another identity changes no constraint on one state, as long as the objects stay distinct.
//!
//! ```text
//! template    op = {Root->"open"}     file = {Root->7}
//! line        op is "close", and file is 9
//! state       op = {Root->"close"}    file = {Root->9}
//! ```

use std::cell::OnceCell;
use std::sync::Arc;

use embee_mapping::{LineCell, LineValues, Mapped, RunKey};
use embee_spec::{ExprId, FieldId};
use embee_state::{Atom, Layout, Relation, State, StateValue};

use crate::frames::{Frame, strings_of};
use crate::run::{MonitorRun, evaluator_of};

/// The state of a step, of which later steps may be copies with a few other values.
pub struct StepTemplate {
    /// In the run's numbering as it was then.
    state: State,
    /// By the dump's own atom.
    atoms: Vec<TemplateAtom>,
    /// The constraints on one state that read a field which varies.
    checks: Vec<ExprId>,
}

struct TemplateAtom {
    atom: Atom,
    /// `None` for an object that is known only by its position, and so is a new one at each step.
    generation: Option<u64>,
    key: RunKey,
    name: String,
}

fn pair(owner: Atom, value: StateValue) -> Relation {
    Relation::new(2, Layout::Column { first: owner, values: vec![value] })
}

/// A binary relation in which the owner, which had some values, has these instead.
fn with_values(relation: &Relation, owner: Atom, cells: &[LineCell]) -> Relation {
    if let (1, [only]) = (relation.len(), cells) {
        return pair(owner, only.value);
    }
    let mut pairs: Vec<_> = cells.iter().flat_map(|cell| [StateValue::atom(owner), cell.value]).collect();
    relation.for_each(|tuple| pairs.extend(tuple.iter().filter(|_| tuple[0] != StateValue::atom(owner))));
    Relation::from_cells(2, pairs)
}

/// Gives the first atom of each pair the number of the second.
fn renumber(relation: &mut Relation, moved: &[(StateValue, StateValue)]) {
    let moved_to = |value: StateValue| moved.iter().find(|(from, _)| *from == value).map(|&(_, to)| to);
    let mut is_affected = false;
    relation.for_each(|tuple| is_affected |= tuple.iter().any(|&value| moved_to(value).is_some()));
    if !is_affected {
        return;
    }
    let mut cells = relation.cells();
    cells.iter_mut().for_each(|value| *value = moved_to(*value).unwrap_or(*value));
    *relation = match (relation.arity(), cells[0].as_atom(), &cells[1..]) {
        (2, Some(owner), &[value]) => pair(owner, value),
        (arity, ..) => Relation::from_cells(arity, cells),
    };
}

impl StepTemplate {
    fn key<'a>(&'a self, own: Atom, line: &'a LineValues) -> &'a RunKey {
        line.atoms.iter().find(|it| it.atom == own).map_or(&self.atoms[own as usize].key, |it| &it.key)
    }

    fn name<'a>(&'a self, own: Atom, line: &'a LineValues) -> &'a str {
        line.atoms.iter().find(|it| it.atom == own).map_or(&self.atoms[own as usize].name, |it| &it.name)
    }

    fn keeps_objects_distinct(&self, line: &LineValues) -> bool {
        let all = || 0..self.atoms.len() as Atom;
        line.atoms.iter().all(|it| all().all(|other| other == it.atom || *self.key(other, line) != it.key))
    }
}

impl MonitorRun<RunKey> {
    pub fn template(&mut self, mapped: &Mapped, varying: &[FieldId]) -> Option<StepTemplate> {
        let (step, spec) = (self.frames.len().checked_sub(1)?, &self.program.spec);
        let latest = self.frames.last().filter(|frame| frame.unknown.is_empty())?;
        debug_assert!(varying.is_empty() || self.program.value_checks.is_some());
        debug_assert_eq!(self.latest_atoms.len(), mapped.state.universe.atom_count() as usize);
        self.pinned.extend(strings_of(&latest.state));
        let atoms = (0..).zip(&self.latest_atoms).map(|(own, &atom)| {
            let (key, name) = (mapped.run_key(own, step), mapped.state.universe.label(StateValue::atom(own)));
            let generation = key.is_lasting().then(|| self.atoms.generation(atom));
            TemplateAtom { atom, generation, key, name }
        });
        let is_affected =
            |&check: &ExprId| spec.reads(check).fields.iter().any(|field| varying.contains(field));
        let checks = self.program.value_checks.iter().flatten().copied().filter(is_affected).collect();
        Some(StepTemplate { state: latest.state.clone(), atoms: atoms.collect(), checks })
    }

    /// `None` if the state might not conform by itself. The run is then as it was.
    pub fn frame_from(&mut self, name: &str, template: &StepTemplate, line: &LineValues) -> Option<Frame> {
        // A monitor that has been resumed has numbered everything afresh.
        Arc::ptr_eq(&template.state.universe, self.atoms.universe()).then_some(())?;
        let mut state = template.state.clone();
        for cells in line.cells.chunk_by(|a, b| (a.field, a.owner) == (b.field, b.owner)) {
            let relation = &mut state.fields[cells[0].field.index()];
            *relation = with_values(relation, template.atoms[cells[0].owner as usize].atom, cells);
        }
        if self.program.reads_strings {
            let strings = line.cells.iter().map(|cell| cell.value).filter(|value| value.is_string());
            state.strings = Relation::from_cells(1, strings.chain(state.strings.cells()).collect());
        }
        if !template.checks.is_empty() {
            state = self.checked(state, &template.checks)?;
        }
        template.keeps_objects_distinct(line).then_some(())?;
        let newcomers = self.admit_objects(template, line, &mut state);
        Some(self.known_frame(name, state, newcomers))
    }

    /// The state, if all the checks are true of it.
    fn checked(&mut self, state: State, checks: &[ExprId]) -> Option<State> {
        let (name, arrived) = self.frames.last().map(|last| (last.name.clone(), last.arrived.clone()))?;
        let trial = Frame::new(name, state, arrived);
        self.frames.push(trial, self.program.tables.len());
        let (view, step, deadline) = (OnceCell::new(), self.frames.len() - 1, self.checker.deadline());
        let mut evaluator = evaluator_of!(self, &view, deadline);
        let holds = checks.iter().all(|&check| evaluator.is_true(check, &[], step) == Ok(true));
        drop(evaluator);
        self.frames.pop().filter(|_| holds).map(|trial| trial.state)
    }

    /// Gives the objects in the state the atoms that they have now. Returns those that are new.
    fn admit_objects(
        &mut self,
        template: &StepTemplate,
        line: &LineValues,
        state: &mut State,
    ) -> Vec<StateValue> {
        let step = self.frames.len();
        let has_stayed = |it: &TemplateAtom| {
            it.generation.is_some_and(|generation| self.atoms.was_just_seen(it.atom, generation, step))
        };
        if line.atoms.is_empty() && template.atoms.iter().all(has_stayed) {
            self.latest_atoms.clear();
            self.latest_atoms.extend(template.atoms.iter().map(|it| it.atom));
            self.latest_atoms.iter().for_each(|&atom| self.atoms.see_again(atom, step));
            return Vec::new();
        }
        let key = |own: Atom| template.key(own, line).at_step(step);
        let admission =
            self.admit(template.atoms.len() as Atom, key, |own| template.name(own, line).to_owned());
        let moved = template.atoms.iter().zip(&admission.atoms).filter(|(old, new)| old.atom != **new);
        let moved: Vec<_> =
            moved.map(|(old, &new)| (StateValue::atom(old.atom), StateValue::atom(new))).collect();
        state.sigs.iter_mut().chain(&mut state.fields).for_each(|relation| renumber(relation, &moved));
        self.latest_atoms = admission.atoms;
        admission.newcomers
    }
}
