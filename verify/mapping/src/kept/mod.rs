//! A state that follows a [`Base`] from change to change.
//!
//! A change can affect only the objects that it touches, and the owners whose fields read those. Each such
//! owner is mapped twice, on an excerpt of the heap before the change and on one after, and the difference
//! is the change of the state. When `a.next` goes from `b` to `c`, the first gives `a -> b` and the second
//! `a -> c`, and `b` and `c` need be there only as hollow objects of their types.
//!
//! A check of a whole state also looks at things that no tuple shows, such as which signatures are empty.
//! Those make up the state's *profile*, and a state is familiar only if one with its profile has passed.
//! Whatever has no rule here is [`Lost`], and is left to the mapping of the whole heap.

mod calls;
mod footprint;
mod layouts;
mod ledger;
mod orders;
mod roots;

use std::fmt;
use std::sync::Arc;

use embee_heap::kept::{Base, Shape, Slot, When};
use embee_spec::SigId;
use embee_state::{Deadline, Part, State, Value};
use foldhash::{HashMap, HashSet};

pub use self::calls::{CallEnd, CallProfile};
use self::footprint::{Footprint, Readers};
use self::layouts::Layouts;
use self::ledger::Ledger;
use crate::build::{Mark, Request, map_owners};
use crate::{Mapped, Mapping};

/// The first state is mapped in excerpts of so many owners.
const OWNERS_AT_A_TIME: usize = 4096;
/// A program that goes through more shapes or profiles than these starts again with none.
const MOST_SHAPES: usize = 64;
const MOST_PROFILES: usize = 4096;

/// Why a state cannot be kept.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Lost(pub(crate) &'static str);

impl Lost {
    pub(crate) const BY_VALUE: Self = Self("a signature has objects that are equal by value");
    pub(crate) const ORDER: Self = Self("an ordering has a sort key that cannot be followed");
    const LARGE: Self = Self("the change affects much of the state");
    const TYPES: Self = Self("the program's types have changed");
    const UNREAD: Self = Self("the change does not tell the whole story");
}

impl fmt::Display for Lost {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.0)
    }
}

/// What is known of the state after a change.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Progress {
    /// It passes if its constraints hold.
    Familiar,
    /// Its tuples are right, but only a check of the whole state can pass it.
    Novel,
}

type Profile = (Shape, Vec<(Mark, i64)>);

pub struct KeptState {
    mapping: Arc<Mapping>,
    shapes: HashMap<Shape, Arc<Layouts>>,
    layouts: Arc<Layouts>,
    readers: Readers,
    ledger: Ledger,
    approved: HashSet<Profile>,
    has_approved_profile: bool,
}

impl KeptState {
    /// `whole` is the mapping of the base's present dump, which has passed its check.
    ///
    /// Also gives the state, in the atoms that [`Self::follow`] will use.
    pub fn new(mapping: &Arc<Mapping>, base: &Base, whole: &Mapped) -> Result<(Self, State), Lost> {
        let shape = &base.step().ok_or(Lost::UNREAD)?.shapes[When::After as usize];
        let layouts = Arc::new(Layouts::new(mapping, base, shape)?);
        let mut kept = Self {
            mapping: Arc::clone(mapping),
            shapes: HashMap::from_iter([(shape.clone(), Arc::clone(&layouts))]),
            ledger: Ledger::new(&mapping.rules, &layouts, whole)?,
            layouts: Arc::clone(&layouts),
            readers: Readers::default(),
            approved: HashSet::default(),
            has_approved_profile: false,
        };
        let mut cells = HashMap::<Part, Vec<Value>>::default();
        let mut collect = |is_added: bool, part: Part, tuple: &[Value]| {
            // Only an ordering takes a tuple back, and those are read off at the end.
            if is_added {
                cells.entry(part).or_default().extend_from_slice(tuple);
            }
        };
        for owners in base.objects().chunks(OWNERS_AT_A_TIME) {
            let footprint = Footprint::of(base, [&layouts; 2], [&[], owners], 0, Vec::new(), usize::MAX)?;
            kept.map(base, &footprint, &layouts, When::After)?;
            kept.readers.update(footprint);
            kept.ledger.settle(&mut collect)?;
        }
        let state = kept.ledger.first_state(cells);
        kept.approve(whole).map(|()| (kept, state))
    }

    /// The specification's strings, as values of the state.
    pub fn literals(&self) -> Vec<Value> {
        self.ledger.literals()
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
        mut tell: impl FnMut(bool, Part, &[Value]),
    ) -> Result<Progress, Lost> {
        let step = base.step().ok_or(Lost::UNREAD)?;
        if step.has_changed_type || !step.changed.iter().all(|&object| base.has_same_outline(object)) {
            return Err(Lost::TYPES);
        }
        let before = Arc::clone(&self.layouts);
        if step.shapes[0] != step.shapes[1] {
            self.reshape(base, &step.shapes[1])?;
        }
        let after = Arc::clone(&self.layouts);

        let (mut lasting, held) = self.readers.of(&step.changed);
        let left: HashSet<Slot> = step.left.iter().copied().collect();
        lasting.retain(|owner| !left.contains(owner));
        let owners = [[&lasting[..], &step.left].concat(), [&lasting[..], &step.entered].concat()];
        let budget = self.budget();
        let footprint =
            Footprint::of(base, [&before, &after], [&owners[0], &owners[1]], lasting.len(), held, budget)?;
        self.map(base, &footprint, &after, When::After)?;
        self.map(base, &footprint, &before, When::Before)?;
        self.readers.update(footprint);
        let news = self.ledger.settle(&mut tell)?;
        if news.has_other_marks || step.shapes[0] != step.shapes[1] {
            self.has_approved_profile = self.approved.contains(&self.profile());
        }
        let is_sure = !news.is_unsure && !after.is_alarmed_by(base, step);
        Ok(if self.has_approved_profile && is_sure { Progress::Familiar } else { Progress::Novel })
    }

    /// `whole` is the mapping of the base's present dump, which has passed its check.
    pub fn approve(&mut self, whole: &Mapped) -> Result<(), Lost> {
        if !self.layouts.agrees_with(whole) {
            return Err(Lost("the mapping reads the whole heap otherwise than a part of it"));
        }
        self.ledger.approve(whole)?;
        if self.approved.len() == MOST_PROFILES {
            self.approved.clear();
        }
        self.approved.insert(self.profile());
        self.has_approved_profile = true;
        Ok(())
    }

    fn profile(&self) -> Profile {
        (self.layouts.shape.clone(), self.ledger.marks())
    }

    fn reshape(&mut self, base: &Base, shape: &Shape) -> Result<(), Lost> {
        if !self.shapes.contains_key(shape) {
            if self.shapes.len() == MOST_SHAPES {
                self.shapes.clear();
            }
            self.shapes.insert(shape.clone(), Arc::new(Layouts::new(&self.mapping, base, shape)?));
        }
        let before = std::mem::replace(&mut self.layouts, Arc::clone(&self.shapes[shape]));
        if before.reads_alike(&self.layouts) { Ok(()) } else { Err(Lost::TYPES) }
    }

    fn map(&mut self, base: &Base, footprint: &Footprint, layouts: &Layouts, when: When) -> Result<(), Lost> {
        let (wanted, skipped) = footprint.objects(when);
        if skipped.is_empty() {
            return Ok(());
        }
        let excerpt = base.excerpt(&layouts.skeleton, when, &wanted, &footprint.held).ok_or(Lost::UNREAD)?;
        let (rules, plan) = (&self.mapping.rules, Arc::clone(&layouts.plan));
        let request = Request { rules, plan, contract: None, deadline: Deadline::NONE };
        let mut page = self.ledger.page(when, &excerpt.slots);
        map_owners(&request, excerpt.heap, excerpt.objects.into_iter().zip(skipped), &mut page)
    }
}
