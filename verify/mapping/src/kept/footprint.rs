//! The objects that the mapping of some owners reads, beside the owners themselves.
//!
//! Of most objects that a field leads to, the mapping reads only the type. It *opens* the containers that it
//! unfolds, and the objects that an expression steps through. This may name more objects than are read, but
//! never fewer.
//!
//! Where the rows of a container are the sum of those of its items, only the items that changed are taken.
//! So a new entry in a map of a million costs one row.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use embee_heap::kept::{Base, Form, Items, Slot, Wanted, When};
use embee_spec::FieldId;
use foldhash::{HashMap, HashSet};

use super::Lost;
use super::layouts::{Layout, Layouts};
use crate::Contract;
use crate::build::Skipped;
use crate::plan::{ArgumentSource, Member, Source};
use crate::raw::Locality;
use crate::target::Target;

/// Lists within lists may form a cycle.
const DEEPEST: usize = 16;
const DIRECTLY: Slot = Slot::MAX;

/// An owner's mapping opens an object.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Read {
    opened: Slot,
    owner: Slot,
    /// The item of the owner's container that leads there, or [`DIRECTLY`].
    through: Slot,
}

/// Each read of the present state, with its count.
#[derive(Default)]
pub(super) struct Readers(BTreeMap<Read, u32>);

impl Readers {
    /// The objects that changed and the owners that read them, and the items through which those do.
    pub fn of(&self, changed: &[Slot]) -> (Vec<Slot>, Vec<Slot>) {
        let (mut owners, mut held) = (changed.to_vec(), Vec::new());
        for &opened in changed {
            let reads = self.0.range(Read { opened, owner: 0, through: 0 }..).map(|(read, _)| read);
            for read in reads.take_while(|read| read.opened == opened) {
                owners.push(read.owner);
                held.extend((read.through != DIRECTLY).then_some(read.through));
            }
        }
        for slots in [&mut owners, &mut held] {
            slots.sort_unstable();
            slots.dedup();
        }
        (owners, held)
    }

    pub fn update(&mut self, footprint: Footprint) {
        let [before, after] = footprint.sides;
        after.reads.into_iter().for_each(|read| *self.0.entry(read).or_default() += 1);
        for read in before.reads {
            if let Entry::Occupied(mut count) = self.0.entry(read) {
                *count.get_mut() -= 1;
                if *count.get() == 0 {
                    count.remove();
                }
            }
        }
    }
}

struct Owner {
    object: Slot,
    /// The fields of the specification that are sure to be the same in both states.
    skipped: Skipped,
    /// See [`Wanted::blanks`].
    blanks: u64,
}

#[derive(Default)]
struct Side {
    owners: Vec<Owner>,
    reads: Vec<Read>,
}

pub(super) struct Footprint {
    /// By [`When`].
    sides: [Side; 2],
    /// The items that are wanted of each container. They are the same in both states.
    items: HashMap<Slot, Items>,
    /// An item that holds one of these is wanted although it has not changed, since something within it has.
    pub held: Vec<Slot>,
}

struct Walk<'a> {
    base: &'a Base,
    layouts: &'a Layouts,
    when: When,
    footprint: &'a mut Footprint,
    owner: Slot,
    budget: usize,
    /// More items are wanted of a container than an earlier part of the walk has looked at.
    is_stale: bool,
}

impl Footprint {
    /// The first `lasting` candidates are the same in both states. Those that are no owners are passed over.
    pub fn of(
        base: &Base,
        layouts: [&Layouts; 2],
        candidates: [&[Slot]; 2],
        lasting: usize,
        held: Vec<Slot>,
        budget: usize,
    ) -> Result<Self, Lost> {
        let mut footprint = Self { sides: Default::default(), items: HashMap::default(), held };
        let mut is_stale = true;
        while std::mem::take(&mut is_stale) {
            footprint.sides = Default::default();
            for when in [When::Before, When::After] {
                let (layouts, footprint) = (layouts[when as usize], &mut footprint);
                let mut walk = Walk { base, layouts, when, footprint, owner: 0, budget, is_stale };
                for (place, &owner) in candidates[when as usize].iter().enumerate() {
                    walk.owner = owner;
                    walk.fields(place < lasting)?;
                }
                is_stale = walk.is_stale;
            }
        }
        Ok(footprint)
    }

    /// What the mapping opens for a contract's parameters, in the present state.
    pub fn of_arguments(
        base: &Base,
        layouts: &Layouts,
        contract: &Contract,
        sources: &[ArgumentSource],
        budget: usize,
    ) -> Result<Self, Lost> {
        let mut footprint = Self { sides: Default::default(), items: HashMap::default(), held: Vec::new() };
        let when = When::After;
        let mut walk =
            Walk { base, layouts, when, footprint: &mut footprint, owner: 0, budget, is_stale: false };
        let root = |name: &str| base.root(name, when).unwrap_or_default();
        for (parameter, source) in contract.parameters().zip(sources) {
            let targets = &parameter.targets;
            match source {
                ArgumentSource::Root(name) => {
                    let is_plain = !root(name).contains(&b'[');
                    walk.each_reference(root(name), |walk, object| {
                        match is_plain && walk.is_atom(object, targets) {
                            true => Ok(()),
                            false => walk.unfold(object, targets.len(), DIRECTLY, 0),
                        }
                    })?;
                }
                ArgumentSource::Expression(query) => {
                    let locality = query.locality.as_deref();
                    let locality =
                        locality.ok_or(Lost("a `bind` line reads more than a few steps from its roots"))?;
                    for name in &locality.roots {
                        walk.each_reference(root(name), |walk, object| {
                            walk.steps(object, locality, locality.steps, targets.len())
                        })?;
                    }
                }
                ArgumentSource::Later => {}
            }
        }
        Ok(footprint)
    }

    /// The distinct objects that an excerpt needs. The first are the owners, whose skipped fields come too.
    pub fn objects(&self, when: When) -> (Vec<Wanted>, Vec<Skipped>) {
        let Side { owners, reads } = &self.sides[when as usize];
        let mut opened: HashSet<_> = reads.iter().map(|read| read.opened).collect();
        let wanted = |object, blanks| Wanted {
            object,
            items: self.items.get(&object).copied().unwrap_or(Items::None),
            blanks,
        };
        let of_owner =
            |owner: &Owner| wanted(owner.object, if opened.remove(&owner.object) { 0 } else { owner.blanks });
        let mut objects: Vec<_> = owners.iter().map(of_owner).collect();
        objects.extend(
            reads.iter().filter(|read| opened.remove(&read.opened)).map(|read| wanted(read.opened, 0)),
        );
        (objects, owners.iter().map(|owner| owner.skipped).collect())
    }
}

impl<'a> Walk<'a> {
    fn layout(&self, object: Slot) -> &'a Layout {
        self.layouts.get(self.base.layout(object, self.when))
    }

    fn spend(&mut self, cost: usize) -> Result<(), Lost> {
        self.budget = self.budget.checked_sub(cost).ok_or(Lost::LARGE)?;
        Ok(())
    }

    fn fields(&mut self, is_lasting: bool) -> Result<(), Lost> {
        let (base, owner, layout) = (self.base, self.owner, self.layout(self.owner));
        if !layout.is_owner {
            return Ok(());
        }
        self.spend(1 + layout.fields.len())?;
        let (mut skipped, mut blanks, mut has_work) =
            (Skipped::default(), u64::MAX, !layout.attributes.is_empty());
        let mut read = |member: &Member| {
            blanks &= !layout.place(member).and_then(|place| 1_u64.checked_shl(place as u32)).unwrap_or(0);
        };
        layout.attributes.iter().for_each(&mut read);
        let is_map = base.form(owner, self.when) == Form::Map;
        for member in &layout.attributes {
            let mut is_compound = is_map && layout.place(member).is_none();
            let text = layout.place(member).map_or(&[][..], |place| base.field(owner, self.when, place));
            base.each_reference(text, |_| is_compound = true);
            if is_compound {
                return Err(Lost("a flag, a tag or a sort key lies outside its object's own fields"));
            }
        }
        let is_alike = is_lasting && base.layout(owner, When::Before) == base.layout(owner, When::After);
        for &(field, is_sure) in &layout.fields {
            if let Some(Source::Member(member)) = &self.layouts.plan.fields[field.index()] {
                if is_alike && is_sure && self.is_untouched(field, layout.place(member)) && skipped.add(field)
                {
                    continue;
                }
                read(member);
            }
            has_work = true;
            self.field(field, layout, is_alike && is_sure, is_map)?;
        }
        if has_work || !is_alike {
            self.footprint.sides[self.when as usize].owners.push(Owner { object: owner, skipped, blanks });
        }
        Ok(())
    }

    /// Whether the owner's field at this place has the same value in both states, and opens nothing.
    fn is_untouched(&self, field: FieldId, place: Option<usize>) -> bool {
        let Some(place) = place else { return false };
        let [before, after] =
            [When::Before, When::After].map(|when| self.base.field(self.owner, when, place));
        let mut is_untouched = before == after && !after.contains(&b'[');
        if is_untouched {
            let targets = &self.layouts.rules.targets[field.index()];
            self.base.each_reference(after, |object| is_untouched &= self.is_atom(object, targets));
        }
        is_untouched
    }

    /// With `is_steady`, the owner has this field of the specification in both states.
    fn field(&mut self, field: FieldId, layout: &Layout, is_steady: bool, is_map: bool) -> Result<(), Lost> {
        let (base, owner, layouts) = (self.base, self.owner, self.layouts);
        let targets = &layouts.rules.targets[field.index()];
        match &layouts.plan.fields[field.index()] {
            Some(Source::This) => self.container(owner, targets, is_steady),
            Some(Source::Expression(query)) => {
                let locality = query.locality.as_deref().ok_or(Lost::TYPES)?;
                self.steps(owner, locality, locality.steps, targets.len())
            }
            Some(Source::Member(member)) => match layout.place(member) {
                Some(place) => {
                    let text = base.field(owner, self.when, place);
                    let is_plain = !text.contains(&b'[');
                    let is_steady = || {
                        is_steady
                            && base.field(owner, When::Before, place) == base.field(owner, When::After, place)
                    };
                    self.each_reference(text, |walk, object| match is_plain {
                        true if walk.is_atom(object, targets) => Ok(()),
                        true => walk.container(object, targets, is_steady() && text.starts_with(b"{\"ref\"")),
                        false => walk.unfold(object, targets.len(), DIRECTLY, 0),
                    })
                }
                // The member may be any entry of a dictionary.
                None if is_map => {
                    self.items(owner, Items::All, |walk, item| walk.unfold(item, targets.len(), DIRECTLY, 0))
                }
                None => Ok(()),
            },
            None => Ok(()),
        }
    }

    fn each_reference(
        &mut self,
        text: &[u8],
        mut visit: impl FnMut(&mut Self, Slot) -> Result<(), Lost>,
    ) -> Result<(), Lost> {
        let mut outcome = Ok(());
        self.base.each_reference(text, |object| outcome = outcome.and_then(|()| visit(self, object)));
        outcome
    }

    /// Whether the object, as the whole value of a field, is one atom even if it is a container.
    fn is_atom(&self, object: Slot, targets: &[Target]) -> bool {
        let [target] = targets else { return false };
        let takes = |top: &embee_spec::SigId| self.layouts.plan.takes[top.index()][self.layout(object).ty];
        !self.is_unfolded(object, 1) || !target.many && target.tops.iter().any(takes)
    }

    /// Whether the mapping may look into the object with so many columns left to fill.
    fn is_unfolded(&self, object: Slot, columns: usize) -> bool {
        match self.base.form(object, self.when) {
            Form::Map => columns > 1,
            Form::Plain => columns > 1 && self.layout(object).is_record,
            _ => true,
        }
    }

    fn open(&mut self, opened: Slot, through: Slot) -> Result<(), Lost> {
        self.footprint.sides[self.when as usize].reads.push(Read { opened, owner: self.owner, through });
        self.spend(1)
    }

    /// Visits what the container's items refer to. Those are at least the `wanted` ones.
    fn items(
        &mut self,
        container: Slot,
        wanted: Items,
        mut visit: impl FnMut(&mut Self, Slot) -> Result<(), Lost>,
    ) -> Result<(), Lost> {
        let chosen = self.footprint.items.entry(container).or_insert(wanted);
        if *chosen != wanted && *chosen != Items::All {
            (*chosen, self.is_stale) = (Items::All, true);
        }
        let (chosen, held, mut outcome) = (*chosen, self.footprint.held.clone(), Ok(()));
        self.base.each_item(container, self.when, chosen, &held, |item| {
            outcome =
                outcome.and_then(|()| self.spend(1)).and_then(|()| self.each_reference(item, &mut visit));
        });
        outcome
    }

    /// The whole value of a field. With `is_steady` it is that in both states.
    fn container(&mut self, object: Slot, targets: &[Target], is_steady: bool) -> Result<(), Lost> {
        let form = self.base.form(object, self.when);
        if form == Form::Plain || !self.is_unfolded(object, targets.len()) {
            return self.unfold(object, targets.len(), DIRECTLY, 0);
        }
        self.open(object, DIRECTLY)?;
        let columns = targets.len().max(2) - 1;
        let wanted = if is_steady { self.separable(object, form, targets) } else { Items::All };
        self.items(object, wanted, |walk, item| walk.unfold(item, columns, item, 1))
    }

    /// The fewest items from which the change in a container's rows can be told.
    fn separable(&self, container: Slot, form: Form, targets: &[Target]) -> Items {
        let any_chosen = |chosen: Items, is_so: &dyn Fn(&[u8], Option<Form>) -> bool| {
            let mut is_found = false;
            for when in [When::Before, When::After] {
                self.base.each_item(container, when, chosen, &self.footprint.held, |item| {
                    is_found |= is_so(item, None);
                    self.base.each_reference(item, |object| {
                        is_found |= is_so(item, Some(self.base.form(object, when)))
                    });
                });
            }
            is_found
        };
        // A list that occurs twice within another is unfolded once.
        let is_nested = |text: &[u8], form| {
            text.contains(&b'[') || matches!(form, Some(Form::List | Form::Set | Form::Opaque))
        };
        // A tuple in a list may be a row by itself, which it never is in the map that stands for the list.
        let may_be_row = |text: &[u8], form| text.contains(&b'[') || form == Some(Form::Opaque);
        match (form, targets) {
            (Form::Map | Form::Set, [_, _, ..]) => Items::Edited,
            (Form::List | Form::Set, [only]) if only.many && !any_chosen(Items::Edited, &is_nested) => {
                Items::Edited
            }
            (Form::List, [index, _, ..])
                if index.seq || index.int && !any_chosen(Items::Moved, &may_be_row) =>
            {
                Items::Moved
            }
            _ => Items::All,
        }
    }

    fn unfold(&mut self, object: Slot, columns: usize, through: Slot, depth: usize) -> Result<(), Lost> {
        if !self.is_unfolded(object, columns) {
            return Ok(());
        }
        if depth == DEEPEST {
            return Err(Lost("containers are nested very deeply"));
        }
        self.open(object, through)?;
        let inner = |walk: &mut Self, item| walk.unfold(item, columns.max(2) - 1, through, depth + 1);
        match self.base.form(object, self.when) {
            Form::Plain => {
                let fields = self.base.fields(object, self.when);
                self.spend(fields.len() / 8)?;
                self.each_reference(fields, inner)
            }
            _ => self.items(object, Items::All, inner),
        }
    }

    /// An expression may take so many further steps from the object, or give it as a value.
    fn steps(&mut self, object: Slot, locality: &Locality, steps: usize, columns: usize) -> Result<(), Lost> {
        self.unfold(object, columns, DIRECTLY, 0)?;
        let Some(steps) = steps.checked_sub(1) else { return Ok(()) };
        self.open(object, DIRECTLY)?;
        let (base, layout, form) = (self.base, self.layout(object), self.base.form(object, self.when));
        let onward = |walk: &mut Self, next| walk.steps(next, locality, steps, columns);
        if locality.reads_items && layout.is_record {
            self.each_reference(base.fields(object, self.when), onward)?;
        }
        let mut places: Vec<_> = locality.members.iter().map(|member| layout.place(member)).collect();
        let reads_entries = form == Form::Map && places.contains(&None);
        places.sort_unstable();
        places.dedup();
        for place in places.into_iter().flatten() {
            self.each_reference(base.field(object, self.when, place), onward)?;
        }
        if form != Form::Plain && locality.reads_items || reads_entries {
            self.items(object, Items::All, onward)?;
        }
        Ok(())
    }
}
