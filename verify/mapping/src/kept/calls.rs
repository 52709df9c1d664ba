//! What a contract reads of a hit beyond the kept state: the arguments, and the objects that the call has detached.
//!
//! Both are mapped on excerpts, by the rules that map a whole heap. For `remove(7)` on a map of a million entries,
//! the excerpt has the roots and a hollow copy of the map. Invariant: the kept state stays as it is.

use std::collections::BTreeSet;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use embee_heap::kept::{Base, Slot, When};
use embee_spec::SigId;
use embee_state::{Deadline, Part, Relation, Value};

use super::footprint::Footprint;
use super::ledger::Extras;
use super::{KeptState, Lost, Profile};
use crate::build::{Mark, Request, map_arguments, map_owners};
use crate::lookup::Site;
use crate::plan::Plan;
use crate::target::Target;

/// The entry or the exit of a call, for one contract, in the atoms of the kept state.
pub struct CallEnd {
    /// By [`crate::Parameter::slot`]. An outcome is `None` at entry.
    pub arguments: Vec<Option<Relation>>,
    /// The atoms that an open signature has only because an argument is one.
    pub guests: Vec<(SigId, Value)>,
    /// The signatures and the fields of the detached objects.
    pub detached: Vec<(Part, Vec<Value>)>,
    pub profile: CallProfile,
}

/// All that a whole check takes into account at one end of a call, beside the tuples.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct CallProfile {
    state: Profile,
    /// It stands for the contract, the event and the names of the roots too.
    plan: SamePlan,
    lookups: BTreeSet<(Site, bool)>,
    sigs_with_guests: BTreeSet<SigId>,
    has_argument: bool,
    /// The slot and the column of each time among the arguments, with whether it has a zone.
    zones: BTreeSet<(usize, usize, bool)>,
    marks_of_detached: BTreeSet<Mark>,
}

/// Equal only to itself.
#[derive(Clone)]
struct SamePlan(Arc<Plan>);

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
        self.ledger.hold_atoms();
    }

    /// Frees the atoms that are not in the state. No earlier [`CallEnd`] may be used after this.
    pub fn release_atoms(&mut self) {
        self.ledger.release_atoms();
    }

    /// The base's latest hit, which this must have followed, as the contract of this index sees it.
    /// A failure leaves the state intact.
    pub fn call_end(&mut self, base: &Base, contract: usize, detached: &[Slot]) -> Result<CallEnd, Lost> {
        let mut extras = Extras::default();
        let (plan, arguments) = self.map_arguments(base, contract, &mut extras)?;
        let (mut guests, lookups) =
            (std::mem::take(&mut extras.adopted), std::mem::take(&mut extras.lookups));
        guests.sort_unstable();
        guests.dedup();
        self.map_detached(base, detached, &mut extras)?;
        self.ledger.admit(&mut extras)?;
        let profile = CallProfile {
            state: self.profile(),
            plan: SamePlan(plan),
            lookups,
            sigs_with_guests: guests.iter().map(|&(sig, _)| sig).collect(),
            has_argument: arguments.iter().flatten().any(|argument| !argument.is_empty()),
            zones: zones(&arguments),
            marks_of_detached: extras.marks,
        };
        Ok(CallEnd { arguments, guests, detached: extras.tuples, profile })
    }

    /// How much of the heap one hit may read.
    pub(super) fn budget(&self) -> usize {
        256 + self.ledger.size() / 4
    }

    fn map_arguments(
        &mut self,
        base: &Base,
        index: usize,
        extras: &mut Extras,
    ) -> Result<(Arc<Plan>, Vec<Option<Relation>>), Lost> {
        let (rules, layouts) = (&self.mapping.rules, &*self.layouts);
        let contract = &rules.contracts[index];
        if !contract.parameters().all(|parameter| is_local(&layouts.plan, &parameter.targets)) {
            return Err(Lost("which atom an argument is may depend on the rest of the heap"));
        }
        let plan_of = |heap: &_| self.mapping.plan(heap, Some(index)).map_err(|_| Lost::TYPES);
        let mut excerpt = base.excerpt_with_roots(&layouts.skeleton, &[]).ok_or(Lost::UNREAD)?;
        let plan = plan_of(&excerpt.heap)?;
        let footprint = Footprint::of_arguments(base, layouts, contract, &plan.supplies, self.budget())?;
        let (opened, _) = footprint.objects(When::After);
        if !opened.is_empty() {
            excerpt = base.excerpt_with_roots(&layouts.skeleton, &opened).ok_or(Lost::UNREAD)?;
            // A string in what was opened may spell a name of the mapping, which is then read in another way.
            Arc::ptr_eq(&plan, &plan_of(&excerpt.heap)?).then_some(()).ok_or(Lost::TYPES)?;
        }
        let request = Request { rules, plan, contract: Some(contract), deadline: Deadline::NONE };
        let arguments =
            map_arguments(&request, excerpt.heap, &mut self.ledger.aside(&excerpt.slots, extras))?;
        Ok((request.plan, arguments))
    }

    fn map_detached(&mut self, base: &Base, detached: &[Slot], extras: &mut Extras) -> Result<(), Lost> {
        let layouts = &*self.layouts;
        if !detached.iter().all(|&object| layouts.shape.contains(&base.layout(object, When::After))) {
            return Err(Lost::TYPES);
        }
        let footprint = Footprint::of(base, [layouts; 2], [&[], detached], 0, Vec::new(), self.budget())?;
        let (wanted, skipped) = footprint.objects(When::After);
        if skipped.is_empty() {
            return Ok(());
        }
        let excerpt = base.excerpt(&layouts.skeleton, When::After, &wanted, &[]).ok_or(Lost::UNREAD)?;
        let (rules, plan) = (&self.mapping.rules, Arc::clone(&layouts.plan));
        let request = Request { rules, plan, contract: None, deadline: Deadline::NONE };
        let owners = excerpt.objects.into_iter().zip(skipped);
        map_owners(&request, excerpt.heap, owners, &mut self.ledger.aside(&excerpt.slots, extras))
    }
}

/// Whether a parameter with these columns gets the same value on an excerpt as on the whole heap.
///
/// A column that has an open signature beside something else takes a value for an atom only if some field has made it
/// one. A row with a null adds its other cells to their open signatures, though no tuple shows them.
fn is_local(plan: &Plan, targets: &[Target]) -> bool {
    let is_open = |target: &Target| target.tops.iter().any(|top| plan.families[top.index()].is_open);
    match targets {
        [only] if only.tops.len() == 1 && !(only.int || only.string || only.instant) => true,
        _ => !targets.iter().any(is_open),
    }
}

fn zones(arguments: &[Option<Relation>]) -> BTreeSet<(usize, usize, bool)> {
    let mut zones = BTreeSet::new();
    for (slot, argument) in arguments.iter().enumerate() {
        let mut note = |tuple: &[Value]| {
            zones.extend(
                tuple.iter().enumerate().filter_map(|(column, it)| Some((slot, column, it.has_zone()?))),
            );
        };
        argument.iter().for_each(|argument| argument.for_each(&mut note));
    }
    zones
}
