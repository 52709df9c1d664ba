//! A state that follows a [`Base`] from change to change.
//!
//! A change can affect only the objects that it touches, and the owners whose fields read those. Each such
//! owner is mapped twice, on an excerpt of the heap before the change and on one after, and the difference
//! is the change of the state. When `a.next` goes from `b` to `c`, the first gives `a -> b` and the second
//! `a -> c`, and `b` and `c` need be there only as hollow objects of their types.
//!
//! A change that the mapping can see at all (`passers`) goes through these steps.
//!
//! 1. Find what no single owner shows: which types of records are recursive (`nesting`), which objects a name
//!    or an expression gives to a signature (`placement`, `supplies`), and which equal records stay apart
//!    (`repeats`). The results are the objects' `standings`.
//! 2. Map the affected owners (`footprint`, then `direct` or `page`).
//! 3. Map the objects that an open signature thereby gains or loses (`adoption`).
//! 4. Add it all up, look up keys and relink orders (`ledger`, `keys`, `orders`).
//!
//! Invariant: the tuples that have been told are those that the whole mapping gives for the present heap.
//! Whatever has no rule here is [`Lost`], and is left to the whole mapping.
//!
//! A check of a whole state also looks at things that no tuple shows, such as which signatures are empty.
//! Those make up the state's *profile*, and a state is familiar only if one with its profile has passed.

mod adoption;
mod alarm;
mod aside;
mod atoms;
mod calls;
mod change;
mod detached;
mod digest;
mod direct;
mod footprint;
mod keys;
mod known;
mod layouts;
mod ledger;
mod literal;
mod names;
mod nesting;
mod orders;
mod owners;
mod page;
mod passers;
mod placement;
mod readers;
mod reads;
mod repeats;
mod roots;
mod standings;
mod supplies;
mod support;
mod trail;
mod uneven;
mod watch;

use std::sync::Arc;

use embee_heap::kept::{Base, Excerpt, LayoutSet, Slot, When};
use embee_spec::SigId;
use embee_state::{Deadline, Part, State, StateValue, Universe};
use foldhash::{HashMap, HashSet};

use self::alarm::Alarm;
pub use self::calls::{CallEnd, CallProfile};
use self::change::HeapChange;
use self::footprint::{ExcerptContents, Setting};
pub use self::known::KnownShapes;
use self::known::Profile;
use self::layouts::Layouts;
use self::ledger::Ledger;
use self::nesting::NestingGraph;
use self::placement::Placements;
use self::readers::Readers;
use self::repeats::Repeats;
use self::standings::Standings;
use self::supplies::GivenNumbers;
use crate::build::{MappingRequest, Surroundings};
use crate::lost::Lost;
use crate::plan::SigSource;
use crate::{Mapped, Mapping};

/// A program that goes through more shapes or profiles than these starts again with none.
const MOST_SHAPES: usize = 64;
const MOST_PROFILES: usize = 4096;
/// Any change may take so many steps, and one for every two tuples. More would cost what a whole check does, unless the
/// change itself is as large.
const FREE_STEPS: usize = 1024;
/// The first state may take so many steps for each object, item and tuple. What takes more is not linear.
const FIRST_STEPS: usize = 64;
/// A later change may take so many more for each object and item that it brings or drops.
const STEPS_PER_EDIT: usize = 8;

/// What is known of the state after a change.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Novelty {
    /// It passes if its constraints hold.
    Familiar,
    /// Its tuples are right, but only a check of the whole state can pass it.
    Novel,
}

pub struct KeptState {
    mapping: Arc<Mapping>,
    known: KnownShapes,
    shapes: HashMap<LayoutSet, Arc<Layouts>>,
    layouts: Arc<Layouts>,
    nesting: NestingGraph,
    placements: Placements,
    supply_readers: Readers,
    numbers: GivenNumbers,
    repeats: Repeats,
    standings: Standings,
    /// The objects whose whole type some expression reads.
    in_whole_types: HashSet<Slot>,
    readers: Readers,
    ledger: Ledger,
    alarm: Alarm,
    profile: Profile,
    approved: HashSet<(LayoutSet, Profile)>,
    has_approved_profile: bool,
    /// The evidence of earlier states does not count for the present one.
    stands_alone: bool,
}

impl KeptState {
    /// `whole` is the mapping of the base's present dump, which has passed its check.
    ///
    /// Also gives the state, in the atoms that [`Self::follow`] will use.
    pub fn new(
        mapping: &Arc<Mapping>,
        known: &KnownShapes,
        base: &Base,
        whole: &Mapped,
    ) -> Result<(Self, State), Lost> {
        let shape = &base.step().ok_or(Lost::UNREAD)?.shapes[When::After as usize];
        let (mut layouts, mut nesting) = (known.layouts(mapping, base, shape, &[])?, NestingGraph::default());
        let objects = base.objects();
        let size = objects.iter().map(|&object| 1 + base.item_count(object, When::After));
        let size: usize = size.chain(whole.state.fields.iter().map(embee_state::Relation::len)).sum();
        let budget = FREE_STEPS + FIRST_STEPS * size;
        nesting.follow(&HeapChange::first(base, &layouts, &objects, budget))?;
        if !nesting.recursive.is_empty() {
            layouts = known.layouts(mapping, base, shape, &nesting.recursive)?;
        }
        Lost::UNLIKE.unless(layouts.agrees_with(whole))?;
        let layouts = Arc::new(layouts);
        let mut kept = Self {
            mapping: Arc::clone(mapping),
            known: known.clone(),
            shapes: HashMap::from_iter([(shape.clone(), Arc::clone(&layouts))]),
            layouts: Arc::clone(&layouts),
            nesting,
            placements: Placements::default(),
            supply_readers: Readers::default(),
            numbers: GivenNumbers::default(),
            repeats: Repeats::default(),
            standings: Standings::default(),
            in_whole_types: HashSet::default(),
            readers: Readers::default(),
            ledger: Ledger::new(&layouts, whole)?,
            alarm: Alarm::new(&mapping.rules),
            profile: Profile::default(),
            approved: HashSet::default(),
            has_approved_profile: false,
            stands_alone: false,
        };
        let change = HeapChange::first(base, &layouts, &objects, budget);
        kept.follow_standings(&change)?;
        kept.map_first(&change, whole)?;
        let state = kept.ledger.first_state()?;
        kept.update_occupancy();
        kept.approve(whole).map(|()| (kept, state))
    }

    /// From now on, a state is familiar only if its own evidence would pass, as a hook's must.
    pub fn review_each_state(&mut self) {
        self.stands_alone = true;
    }

    /// The specification's strings, as values of the state.
    pub fn literals(&self) -> Vec<StateValue> {
        self.ledger.literals()
    }

    /// That of the tuples which are told.
    pub fn universe(&self) -> &Arc<Universe> {
        &self.ledger.universe
    }

    /// The most atoms in any one top-level signature.
    pub fn scope(&self) -> usize {
        let size = |top: SigId| self.ledger.len(Part::Sig(top));
        self.mapping.spec().top_level_sigs().map(size).max().unwrap_or(0)
    }

    /// Whether so many strings and long numbers have come and gone that a new state would be much smaller.
    pub fn is_worn(&self) -> bool {
        self.ledger.is_worn()
    }

    /// Must see each change of the base. Tells each tuple that is added or not, which is to say removed.
    pub fn follow(
        &mut self,
        base: &Base,
        mut tell: impl FnMut(bool, Part, &[StateValue]),
    ) -> Result<Novelty, Lost> {
        self.ledger.names.clear();
        let step = base.step().ok_or(Lost::UNREAD)?;
        Lost::TYPES
            .unless(!step.has_changed_type && step.changed.iter().all(|&it| base.has_same_outline(it)))?;
        let (before, has_other_shape) = (Arc::clone(&self.layouts), step.shapes[0] != step.shapes[1]);
        if has_other_shape {
            self.reshape(base, &step.shapes[1])?;
        }
        let after = Arc::clone(&self.layouts);
        if !passers::has_only_passers(base, step, [&before, &after]) {
            let budget = self.budget() + STEPS_PER_EDIT * base.edit_count(step);
            let change = HeapChange::new(base, [&before, &after], step, budget);
            self.nesting.follow(&change)?;
            self.follow_standings(&change)?;
            self.map_affected(&change)?;
            self.follow_adoptions(&change)?;
            self.standings.commit();
            for object in &step.left {
                self.in_whole_types.remove(object);
            }
        }
        let news = self.ledger.settle(&mut tell)?;
        // A tag that nearly fits is looked for only while none fits, and its object need not have changed.
        let is_emptied = |sig: SigId| {
            matches!(after.plan.sigs[sig.index()], SigSource::Tagged(..))
                && self.profile.occupancy[sig.index()] > 0
                && self.ledger.len(Part::Sig(sig)) == 0
        };
        let may_lack_evidence =
            self.stands_alone && (news.may_only_lack_a_step || self.mapping.spec().sig_ids().any(is_emptied));
        if self.update_occupancy() || news.has_other_marks || has_other_shape {
            self.profile.marks = self.ledger.marks();
            self.has_approved_profile = self.is_approved();
        }
        let is_alarmed = after.plan.program.is_some() && self.alarm.is_raised_by(base, step);
        let is_familiar = self.has_approved_profile && !news.is_unsure && !is_alarmed && !may_lack_evidence;
        Ok(if is_familiar { Novelty::Familiar } else { Novelty::Novel })
    }

    /// `whole` is the mapping of the base's present dump, which has passed its check.
    pub fn approve(&mut self, whole: &Mapped) -> Result<(), Lost> {
        Lost::UNLIKE.unless(self.layouts.agrees_with(whole))?;
        self.ledger.approve(whole)?;
        self.ledger.news = ledger::News::default();
        self.profile.marks = self.ledger.marks();
        self.alarm.approve(whole);
        if self.approved.len() == MOST_PROFILES {
            self.approved.clear();
        }
        let mut wanting = self.layouts.plan.wanted_records.iter();
        self.has_approved_profile =
            whole.unknown.is_empty() && !wanting.any(|&(sig, _)| whole.may_gain_lookalike(sig));
        if self.has_approved_profile {
            self.layouts.approved.add(&self.profile);
            self.approved.insert((self.layouts.shape.clone(), self.profile.clone()));
        }
        Ok(())
    }

    /// How many steps one change may take.
    fn budget(&self) -> usize {
        FREE_STEPS + self.ledger.size() / 2
    }

    fn follow_standings(&mut self, change: &HeapChange<'_>) -> Result<(), Lost> {
        let is_read = |object: &Slot| change.layout(*object, When::After).is_in_whole_type;
        self.in_whole_types.extend(change.entered.iter().copied().filter(is_read));
        self.placements.follow(change, &mut self.standings)?;
        let likenesses = self.follow_supplies(change)?;
        self.repeats.follow(change, likenesses, &mut self.standings)
    }

    fn setting<'a>(&'a self, change: &'a HeapChange<'a>, held: &'a [Slot]) -> Setting<'a> {
        Setting {
            change,
            standings: &self.standings,
            in_whole_types: &self.in_whole_types,
            held,
            disturbed: None,
        }
    }

    /// Says whether it has changed.
    fn update_occupancy(&mut self) -> bool {
        let epochs = self.placements.epochs(&self.layouts, |sig| self.ledger.len(Part::Sig(sig)) == 0);
        let Profile { occupancy, epochs: earlier, .. } = &mut self.profile;
        let has_changed = epochs != *earlier || !self.ledger.occupancy().eq(occupancy.iter().copied());
        if has_changed {
            (*occupancy, *earlier) = (self.ledger.occupancy().collect(), epochs);
        }
        has_changed
    }

    fn is_approved(&self) -> bool {
        self.layouts.approved.has(&self.profile)
            || self.approved.contains(&(self.layouts.shape.clone(), self.profile.clone()))
    }

    fn reshape(&mut self, base: &Base, shape: &LayoutSet) -> Result<(), Lost> {
        if !self.shapes.contains_key(shape) {
            if self.shapes.len() == MOST_SHAPES {
                self.shapes.clear();
            }
            let layouts = self.known.layouts(&self.mapping, base, shape, &self.nesting.recursive)?;
            self.shapes.insert(shape.clone(), Arc::new(layouts));
        }
        let before = std::mem::replace(&mut self.layouts, Arc::clone(&self.shapes[shape]));
        Lost::TYPES.unless(before.reads_alike(&self.layouts))
    }
}

fn request(layouts: &Layouts) -> MappingRequest<'_> {
    MappingRequest {
        rules: &layouts.rules,
        plan: Arc::clone(&layouts.plan),
        contract: None,
        deadline: Deadline::NONE,
    }
}

/// The surroundings say nothing of standings yet.
fn excerpt_of<'a>(
    change: &HeapChange<'a>,
    contents: &ExcerptContents<'_>,
    when: When,
) -> Result<(Excerpt, Surroundings<'a>), Lost> {
    let (base, layouts) = (change.base, change.layouts[when as usize]);
    let excerpt =
        base.excerpt(&layouts.skeleton, when, &contents.objects, contents.statics).ok_or(Lost::UNREAD)?;
    let (mut surroundings, counted) =
        (Surroundings::new(&layouts.facts), HashSet::from_iter(contents.counted));
    for (wanted, &list) in
        contents.objects.iter().zip(&excerpt.objects).filter(|(it, _)| counted.contains(&it.object))
    {
        let count = base.item_count(wanted.object, when).min(change.end_of(wanted.object, when)?);
        surroundings.item_counts.insert(list, count);
    }
    Ok((excerpt, surroundings))
}
