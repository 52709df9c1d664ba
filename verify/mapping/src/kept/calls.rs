//! What a contract reads of a hit beyond the kept state: the arguments, and the objects that the call has detached.
//!
//! Both are mapped on excerpts, by the rules that map a whole heap. For `remove(7)` on a map of a million entries,
//! the excerpt has the roots and a hollow copy of the map. Invariant: the kept state stays as it is.

use std::collections::BTreeSet;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use embee_heap::kept::{Base, LayoutSet, Slot, When};
use embee_spec::SigId;
use embee_state::{Deadline, Part, Relation, StateValue};

use super::aside::Extras;
use super::change::HeapChange;
use super::footprint::Footprint;
use super::{KeptState, Profile};
use crate::build::{MappingRequest, Mark, Surroundings, map_arguments};
use crate::lookup::NameSite;
use crate::lost::Lost;
use crate::plan::MappingPlan;
use crate::target::ColumnTarget;

/// The entry or the exit of a call, for one contract, in the atoms of the kept state.
pub struct CallEnd {
    /// By [`crate::ContractParameter::slot`]. An outcome is `None` at entry.
    pub arguments: Vec<Option<Relation>>,
    /// The atoms that an open signature has only because an argument is one.
    pub guests: Vec<(SigId, StateValue)>,
    /// The signatures and the fields of the detached objects.
    pub detached: Vec<(Part, Vec<StateValue>)>,
    pub profile: CallProfile,
}

/// All that a whole check takes into account at one end of a call, beside the tuples.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct CallProfile {
    state: (LayoutSet, Profile),
    /// It stands for the contract, the event and the names of the roots too.
    plan: SamePlan,
    lookups: BTreeSet<(NameSite, bool)>,
    sigs_with_guests: BTreeSet<SigId>,
    has_argument: bool,
    /// The slot and the column of each time among the arguments, with whether it has a zone.
    zones: BTreeSet<(usize, usize, bool)>,
    marks_of_detached: BTreeSet<Mark>,
}

/// Equal only to itself.
#[derive(Clone)]
struct SamePlan(Arc<MappingPlan>);

impl PartialEq for SamePlan {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Eq for SamePlan {}

impl Hash for SamePlan {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        Arc::as_ptr(&self.0).hash(hasher);
    }
}

impl KeptState {
    /// From now on, an atom that leaves the state keeps its number until [`Self::release_atoms`].
    pub fn hold_atoms(&mut self) {
        self.ledger.atoms.is_holding = true;
    }

    /// Frees the atoms that are not in the state. No earlier [`CallEnd`] may be used after this.
    pub fn release_atoms(&mut self) {
        self.ledger.atoms.release();
    }

    /// The atom that stands for an object at the exit, under a contract with two atoms. `None` for any other value.
    pub fn twin(&mut self, value: StateValue) -> Result<Option<StateValue>, Lost> {
        let Some(atom) = value.as_atom() else { return Ok(None) };
        Ok(self.ledger.atoms.twin(atom)?.map(StateValue::atom))
    }

    /// The base's latest hit, which this must have followed, as the contract of this index sees it.
    /// A failure leaves the state intact.
    pub fn call_end(&mut self, base: &Base, contract: usize, detached: &[Slot]) -> Result<CallEnd, Lost> {
        // A whole check traces such objects from one end of the call to the other.
        Lost("objects may move in memory").unless(!self.layouts.has_movable_type())?;
        let mut extras = Extras::default();
        let (plan, arguments) = self.map_arguments(base, contract, &mut extras)?;
        let (mut guests, lookups) =
            (std::mem::take(&mut extras.adopted), std::mem::take(&mut extras.lookups));
        guests.sort_unstable();
        guests.dedup();
        if !detached.is_empty() {
            self.map_detached(base, detached, &mut extras)?;
        }
        self.ledger.admit(&mut extras)?;
        let profile = CallProfile {
            state: (
                self.layouts.shape.clone(),
                Profile { marks: self.ledger.marks(), ..self.profile.clone() },
            ),
            plan: SamePlan(plan),
            lookups,
            sigs_with_guests: guests.iter().map(|&(sig, _)| sig).collect(),
            has_argument: arguments.iter().flatten().any(|argument| !argument.is_empty()),
            zones: zones(&arguments),
            marks_of_detached: extras.marks,
        };
        Ok(CallEnd { arguments, guests, detached: extras.tuples, profile })
    }

    fn map_arguments(
        &mut self,
        base: &Base,
        index: usize,
        extras: &mut Extras,
    ) -> Result<(Arc<MappingPlan>, Vec<Option<Relation>>), Lost> {
        let (rules, layouts) = (&self.mapping.rules, &*self.layouts);
        let contract = &rules.contracts[index];
        if !contract.parameters().all(|parameter| is_local(&layouts.plan, &parameter.targets)) {
            return Err(Lost("which atom an argument is may depend on the rest of the heap"));
        }
        let plan_of = |heap: &_| self.mapping.plan(heap, Some(index)).map_err(|_| Lost::TYPES);
        let mut excerpt = base.excerpt_with_roots(&layouts.skeleton, &[]).ok_or(Lost::UNREAD)?;
        let plan = plan_of(&excerpt.heap)?;
        let change = HeapChange::first(base, layouts, &[], self.budget());
        let opened = Footprint::of_arguments(self.setting(&change, &[]), contract, &plan.supplies)?;
        if !opened.is_empty() {
            excerpt = base.excerpt_with_roots(&layouts.skeleton, &opened).ok_or(Lost::UNREAD)?;
            // A string in what was opened may spell a name of the mapping, which is then read in another way.
            Arc::ptr_eq(&plan, &plan_of(&excerpt.heap)?).then_some(()).ok_or(Lost::TYPES)?;
        }
        let request = MappingRequest { rules, plan, contract: Some(contract), deadline: Deadline::NONE };
        let mut surroundings = Surroundings::new(&layouts.facts);
        self.add_standings(&excerpt, 0, When::After, &mut surroundings);
        let mut aside = self.ledger.aside(&excerpt.slots, extras);
        let arguments = map_arguments(&request, excerpt.heap, &surroundings, &mut aside)?;
        Ok((request.plan, arguments))
    }
}

/// Whether a parameter with these columns gets the same value on an excerpt as on the whole heap.
///
/// A column that has an open signature beside something else takes a value for an atom only if some field has made it
/// one. A row with a null adds its other cells to their open signatures, though no tuple shows them.
fn is_local(plan: &MappingPlan, targets: &[ColumnTarget]) -> bool {
    let is_open = |target: &ColumnTarget| target.tops.iter().any(|top| plan.families[top.index()].is_open);
    match targets {
        [only] if only.tops.len() == 1 && !(only.int || only.string || only.instant) => true,
        _ => !targets.iter().any(is_open),
    }
}

fn zones(arguments: &[Option<Relation>]) -> BTreeSet<(usize, usize, bool)> {
    let mut zones = BTreeSet::new();
    for (slot, argument) in arguments.iter().enumerate() {
        let mut note = |tuple: &[StateValue]| {
            zones.extend(
                tuple.iter().enumerate().filter_map(|(column, it)| Some((slot, column, it.has_zone()?))),
            );
        };
        argument.iter().for_each(|argument| argument.for_each(&mut note));
    }
    zones
}
