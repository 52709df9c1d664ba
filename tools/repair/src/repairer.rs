//! The entry points. They set the bounds of the search, run it, and confirm what it finds.
//!
//! Invariant: a repair is returned only after the checker has accepted its state. A repaired dump is returned
//! only after it has been mapped and checked again.
//!
//! A dump may hold *strays*: values that fit no column, such as a `Leaf` in a field `next: lone Node`. The
//! search cannot see them, so each adds 1 to both the cost and the lower bound.

use std::collections::BTreeMap;
use std::sync::Arc;

use embee_engine::Checker;
use embee_heap::Heap;
use embee_mapping::Mapped;
use embee_session::Verifier;
use embee_spec::{FieldId, TypedSpec};
use embee_state::{Part, State, StateValue, Stop};

use crate::state::{Draft, HeapTraits, RepairSpace};
use crate::{Edit, Repair, RepairOptions, RepairOutcome, Unwritable, change, dump, search};

/// Repairs a state that has no program behind it. `progress` is told what the search is doing.
pub fn repair_state(
    spec: Arc<TypedSpec>,
    state: &State,
    options: &RepairOptions,
    progress: &dyn Fn(&str),
) -> RepairOutcome {
    let space = RepairSpace::new(spec, state, HeapTraits::default(), options);
    Repairer { checker: checker(&space.spec, options), space: &space, program: None }.run(options, progress)
}

/// As [`repair_state`], and writes the repair into a copy of the heap.
pub fn repair_dump(
    verifier: &Verifier,
    mapped: &Mapped,
    options: &RepairOptions,
    progress: &dyn Fn(&str),
) -> RepairOutcome {
    let spec = verifier.spec();
    let space = RepairSpace::new(spec.clone(), &mapped.state, dump::traits(spec, mapped, options), options);
    match strays(&space, mapped) {
        Ok(strays) => {
            let program = Some(SourceDump { verifier, mapped, strays });
            Repairer { checker: checker(spec, options), space: &space, program }.run(options, progress)
        }
        Err(unfinished) => {
            RepairOutcome { repairs: Vec::new(), lower_bound: unfinished.as_ref().map(|_| 0), unfinished }
        }
    }
}

fn checker(spec: &Arc<TypedSpec>, options: &RepairOptions) -> Checker {
    let (timeout, max_circuit) = (options.limits.deadline.remaining(), options.limits.max_circuit);
    Checker::new(spec.clone(), embee_engine::CheckOptions { timeout, max_circuit, ..Default::default() })
}

/// The fields, by owner, that hold a value which has no place in the state. Every repair drops those.
/// Fails if that cannot be done, and with a reason if the dump does not even show what it holds.
fn strays(space: &RepairSpace, mapped: &Mapped) -> Result<Vec<(FieldId, StateValue)>, Option<Stop>> {
    if let Some(unknown) = mapped.unknown.first() {
        return Err(Some(Stop::undecided(format!(
            "the dump does not show the whole state: {}",
            unknown.reason
        ))));
    }
    let stray = |defect: &embee_mapping::Defect| match (defect.part, defect.owner) {
        (Part::Field(field), Some(owner)) if space.may_remove(space.table_of(defect.part), &[owner]) => {
            Ok((field, owner))
        }
        (Part::Field(_), Some(_)) => Err(None),
        _ => Err(Some(Stop::undecided(format!("no change of tuples mends this: {}", defect.message)))),
    };
    mapped.defects.iter().map(stray).collect()
}

struct SourceDump<'a> {
    verifier: &'a Verifier,
    mapped: &'a Mapped,
    strays: Vec<(FieldId, StateValue)>,
}

struct Repairer<'a> {
    space: &'a RepairSpace,
    checker: Checker,
    program: Option<SourceDump<'a>>,
}

impl Repairer<'_> {
    fn strays(&self) -> &[(FieldId, StateValue)] {
        self.program.as_ref().map_or(&[], |program| &program.strays)
    }

    fn run(&self, options: &RepairOptions, progress: &dyn Fn(&str)) -> RepairOutcome {
        let spec = &self.space.spec;
        let nodes = spec.reachable(spec.constraints.iter().map(|constraint| constraint.formula));
        if let Some(reason) = nodes.into_iter().find_map(|node| spec.why_unsearchable(node)) {
            let unfinished = Some(Stop::Undecided(Box::new(reason)));
            return RepairOutcome { repairs: Vec::new(), lower_bound: Some(0), unfinished };
        }
        let found = search::run(self.space, &self.checker, options, progress);
        let lower_bound = (found.lower_bound < usize::MAX).then(|| found.lower_bound + self.strays().len());
        let mut outcome = RepairOutcome { repairs: Vec::new(), lower_bound, unfinished: found.unfinished };
        progress("confirming");
        let mut draft = Draft::new(self.space);
        for edits in &found.repairs {
            draft.replay(edits);
            match self.confirmed(&draft, edits, outcome.repairs.is_empty()) {
                Ok(repair) => outcome.repairs.push(repair),
                Err(stop) => outcome.unfinished = Some(stop),
            }
            draft.undo_to(0);
        }
        outcome
    }

    fn confirmed(&self, draft: &Draft<'_>, edits: &[Edit], wants_dump: bool) -> Result<Repair, Stop> {
        let (space, state) = (self.space, draft.state());
        if !self.checker.check(&state.clone().into()).into_truth()? {
            return Err(Stop::undecided("the checker did not confirm a repair that the search found"));
        }
        let new_objects = self
            .program
            .as_ref()
            .map(|program| dump::new_objects(space, program.mapped, edits))
            .unwrap_or_default();
        let name = |value: StateValue| {
            let spare = || dump::spare_name(space, self.program.as_ref()?.mapped, value);
            new_objects
                .get(&value)
                .map(dump::NewObject::name)
                .or_else(spare)
                .unwrap_or_else(|| state.universe.name(value))
        };
        let strays = self.strays().iter().map(|&(field, owner)| change::stray(space, field, owner));
        let changes = strays.chain(change::describe(draft, edits, &name)).collect();
        let program = self.program.as_ref().filter(|_| wants_dump);
        let dump = program.map(|program| self.written(program, &state, edits, &new_objects));
        Ok(Repair { cost: edits.len() + self.strays().len(), changes, state, dump })
    }

    /// The repaired heap goes through a session, as a later check of it would.
    fn written(
        &self,
        program: &SourceDump<'_>,
        state: &State,
        edits: &[Edit],
        new_objects: &BTreeMap<StateValue, dump::NewObject>,
    ) -> Result<Arc<Heap>, Unwritable> {
        let heap =
            Arc::new(dump::write(self.space, program.mapped, state, edits, new_objects, &program.strays)?);
        let checked = program.verifier.check_heap("the repaired dump", Arc::clone(&heap));
        let checked = checked.map_err(Unwritable::Unmapped)?;
        let remapped = &checked.loaded.observation.trace.states[0];
        let is_faithful = edits.iter().all(|edit| remapped[edit.part].len() == state[edit.part].len());
        if is_faithful && checked.outcome.verdict().conforms() {
            Ok(heap)
        } else {
            Err(Unwritable::DifferentState)
        }
    }
}
