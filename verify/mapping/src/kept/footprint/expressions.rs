//! Walks what an expression reads for one owner.
//!
//! Invariant: a union of routes is followed hop by hop, through only the items that changed. Any other
//! expression gets all that lies within its locality.
//!
//! ```text
//! this.index.raw/keys, and the map gains an entry    that entry
//! sum[this.index.raw/keys]                           all the entries
//! ```

use std::collections::VecDeque;

use embee_heap::kept::{RecordForm, Slot, WantedItems, entry_parts};
use foldhash::HashSet;

use super::containers::ColumnsLeft;
use super::walk::{FootprintWalk, Found};
use crate::kept::change::WHOLE_TYPES;
use crate::kept::readers::DIRECTLY;
use crate::lost::Lost;
use crate::raw::{HopKind, Locality, RawQuery, RouteHop};
use crate::target::ColumnTarget;

/// What becomes of an object that an expression gives.
#[derive(Clone, Copy)]
pub(super) enum End<'t> {
    Nothing,
    KeyPart,
    /// It is the whole value of a field with these columns.
    Whole(&'t [ColumnTarget]),
    /// It is one of several values.
    Among(ColumnsLeft<'t>),
}

impl<'t> End<'t> {
    fn with_room(self, change: impl FnOnce(ColumnsLeft<'t>) -> ColumnsLeft<'t>) -> Self {
        match self {
            Self::Whole(targets) => Self::Among(change(ColumnsLeft::of(targets))),
            Self::Among(room) => Self::Among(change(room)),
            Self::Nothing | Self::KeyPart => self,
        }
    }
}

/// The objects that an expression has reached, each with the steps that it may still take. Those never rise.
type Frontier = VecDeque<(Slot, usize)>;

impl FootprintWalk<'_> {
    pub fn expression(
        &mut self,
        owner: Slot,
        query: &RawQuery,
        end: End<'_>,
        is_steady: bool,
    ) -> Result<(), Lost> {
        if query.routes.is_empty() {
            return self.steps(Some(owner), query.locality.as_deref().ok_or(Lost::TYPES)?, end, DIRECTLY);
        }
        let end = if query.is_path { end } else { end.with_room(|room| room) };
        query.routes.iter().try_for_each(|route| self.route(owner, &route.hops, end, is_steady, DIRECTLY))
    }

    fn end(&mut self, object: Slot, end: End<'_>, is_steady: bool, through: Slot) -> Result<(), Lost> {
        match end {
            End::Nothing => Ok(()),
            End::KeyPart => self.key_part(object, through),
            End::Whole(targets) => self.whole(object, targets, is_steady, through),
            End::Among(room) => self.unfold(object, room, through, 0),
        }
    }

    fn route(
        &mut self,
        object: Slot,
        hops: &[RouteHop],
        end: End<'_>,
        is_steady: bool,
        through: Slot,
    ) -> Result<(), Lost> {
        let Some((RouteHop { kind, .. }, rest)) = hops.split_first() else {
            return self.end(object, end, is_steady, through);
        };
        if let HopKind::Member(member) = kind {
            let values = self.member(object, member, is_steady, through)?;
            return values.into_iter().try_for_each(|found| self.route_from(found, rest, end));
        }
        let form = self.form(object);
        if form == RecordForm::Plain && !self.layout(object).is_record {
            return Ok(());
        }
        let onward = self.open(object, through)?;
        let end = if let HopKind::At = kind { end.with_room(ColumnsLeft::within) } else { end };
        let (gives_keys, gives_items) =
            (!matches!(kind, HopKind::Elems), matches!(kind, HopKind::Elems | HopKind::At));
        let wanted = match (kind, form) {
            (_, RecordForm::Plain) => {
                let text = if gives_items { self.base.fields(object, self.when) } else { &[] };
                self.change.spend(self.base.values(object, self.when).count())?;
                return self.route_from(Found { text, is_steady: false, through: onward }, rest, end);
            }
            (HopKind::Count, RecordForm::List | RecordForm::Set) => {
                self.side.counted.push(object);
                return Ok(());
            }
            (HopKind::Count, _) | (_, RecordForm::Opaque) => WantedItems::All,
            _ if !is_steady => WantedItems::All,
            (HopKind::Elems, _) | (_, RecordForm::Map) => WantedItems::Edited,
            _ => WantedItems::Moved,
        };
        for item in self.items(object, wanted)? {
            let parts =
                if form == RecordForm::Map { entry_parts(item.text) } else { Some([&[][..], item.text]) };
            let [key, value] = parts.ok_or(Lost::UNREAD)?;
            for (text, is_given) in [(key, gives_keys), (value, gives_items)] {
                if is_given {
                    self.route_from(Found { text, is_steady: item.is_steady, through: object }, rest, end)?;
                }
            }
        }
        Ok(())
    }

    fn route_from(&mut self, found: Found<'_>, hops: &[RouteHop], end: End<'_>) -> Result<(), Lost> {
        let is_steady = found.is_steady && self.base.reference(found.text).is_some();
        for object in self.change.references(found.text) {
            if !found.is_inline() {
                self.route(object, hops, end, is_steady, found.through)?;
                continue;
            }
            // Any number of the hops may have been taken within the text.
            self.cell(object, true, found.through)?;
            for taken in 0..=hops.len() {
                self.route(object, &hops[taken..], end.with_room(ColumnsLeft::inline), false, found.through)?;
            }
        }
        Ok(())
    }

    /// A breadth-first walk of the locality. A constant is no `owner`.
    pub fn steps(
        &mut self,
        owner: Option<Slot>,
        locality: &Locality,
        end: End<'_>,
        through: Slot,
    ) -> Result<(), Lost> {
        let end = if locality.gives_objects { end.with_room(|room| room) } else { End::Nothing };
        let (mut frontier, mut seen) = (self.starts(owner, locality, through)?, HashSet::default());
        while let Some((object, steps)) = frontier.pop_front() {
            if !seen.insert(object) {
                continue;
            }
            self.change.spend(2)?;
            self.end(object, end, false, through)?;
            let Some(steps) = steps.checked_sub(1) else { continue };
            let mut values = Vec::new();
            for member in &locality.members {
                values.extend(self.member(object, member, false, through)?.iter().map(|found| found.text));
            }
            if locality.reads_items && self.form(object) != RecordForm::Plain {
                self.open(object, through)?;
                let is_map = self.form(object) == RecordForm::Map;
                for item in self.items(object, WantedItems::All)? {
                    match is_map {
                        true => values.extend(entry_parts(item.text).ok_or(Lost::UNREAD)?),
                        false => values.push(item.text),
                    }
                }
            } else if locality.reads_items && self.layout(object).is_record {
                self.open(object, through)?;
                values.push(self.base.fields(object, self.when));
            }
            values.into_iter().try_for_each(|text| self.reach(text, steps, through, &mut frontier))?;
        }
        Ok(())
    }

    fn starts(&mut self, owner: Option<Slot>, locality: &Locality, through: Slot) -> Result<Frontier, Lost> {
        let mut objects = Vec::new();
        if !locality.whole_types.is_empty() {
            self.depend_on(WHOLE_TYPES, through)?;
            self.change.spend(self.setting.in_whole_types.len())?;
            let present = self.setting.in_whole_types.iter().filter(|&&it| self.change.is_in(it, self.when));
            objects.extend(present.filter(|&&it| locality.whole_types.contains(&self.layout(it).ty)));
        }
        if let Some(owner) = owner.filter(|_| !locality.backward.is_empty()) {
            self.depend_on(owner, through)?;
            let holds = |&holder: &Slot| {
                let mut places =
                    locality.backward.iter().filter_map(|member| self.layout(holder).place(member));
                places.any(|place| {
                    self.change.references(self.base.field(holder, self.when, place)).contains(&owner)
                })
            };
            objects.extend(self.change.holders(owner, self.when)?.into_iter().filter(holds));
        }
        objects.iter().try_for_each(|&object| self.open(object, through).map(drop))?;
        let mut frontier = owner.into_iter().chain(objects).map(|object| (object, locality.steps)).collect();
        for (member, ty) in &locality.statics {
            let found = self.static_value(member, *ty, false, through)?;
            self.reach(found.text, locality.steps, through, &mut frontier)?;
        }
        for name in &locality.roots {
            self.reach(
                self.base.root(name, self.when).unwrap_or_default(),
                locality.steps,
                through,
                &mut frontier,
            )?;
        }
        Ok(frontier)
    }

    fn reach(
        &mut self,
        text: &[u8],
        steps: usize,
        through: Slot,
        frontier: &mut Frontier,
    ) -> Result<(), Lost> {
        for object in self.change.references(text) {
            // Equal tuples are one value, so the records within them must be there to be compared.
            if text.contains(&b'[') && self.layout(object).is_value {
                self.contents(object, through, 0)?;
            }
            frontier.push_back((object, steps));
        }
        Ok(())
    }
}
