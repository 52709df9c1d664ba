//! Walks the containers that a field unfolds into rows.
//!
//! Invariant: a container is read in part only if each of its items gives its rows by itself. An entry of a map
//! does. An item of a `seq` does so with its index, so removing the second of five items takes the last four.
//! Below the outermost container, only a map in an unchanged entry of such a map is read in part.

use embee_heap::kept::{ChosenItem, RecordForm, Slot, WantedItems, entry_parts};

use super::walk::{FootprintWalk, Found};
use crate::kept::change::BOTH;
use crate::kept::trail::DEEPEST;
use crate::lost::Lost;
use crate::target::ColumnTarget;

/// The columns that a value may still fill.
#[derive(Clone, Copy)]
pub(super) struct ColumnsLeft<'t> {
    /// At most so many.
    pub columns: usize,
    /// The last of them. `None` within a tuple or an array in place, which may be compared as a whole.
    pub last: Option<&'t ColumnTarget>,
}

impl<'t> ColumnsLeft<'t> {
    pub fn of(targets: &'t [ColumnTarget]) -> Self {
        Self { columns: targets.len(), last: targets.last() }
    }

    pub fn within(self) -> Self {
        Self { columns: self.columns.max(2) - 1, ..self }
    }

    pub fn inline(self) -> Self {
        Self { last: None, ..self }
    }
}

impl FootprintWalk<'_> {
    /// The whole value of a field.
    pub fn value(&mut self, found: Found<'_>, targets: &[ColumnTarget]) -> Result<(), Lost> {
        let is_steady = found.is_steady && self.base.reference(found.text).is_some();
        for object in self.change.references(found.text) {
            match found.is_inline() {
                true => self.unfold(object, ColumnsLeft::of(targets).inline(), found.through, 0)?,
                false => self.whole(object, targets, is_steady, found.through)?,
            }
        }
        Ok(())
    }

    /// An object that is the whole value of a field.
    pub fn whole(
        &mut self,
        object: Slot,
        targets: &[ColumnTarget],
        is_steady: bool,
        through: Slot,
    ) -> Result<(), Lost> {
        match targets {
            [only] if self.is_one_atom(object, only) => self.cell(object, false, through),
            _ => self.container(object, targets, is_steady, through),
        }
    }

    /// As [`Self::whole`], for an object that may stand for its items.
    pub fn container(
        &mut self,
        object: Slot,
        targets: &[ColumnTarget],
        is_steady: bool,
        through: Slot,
    ) -> Result<(), Lost> {
        let (form, room) = (self.form(object), ColumnsLeft::of(targets));
        if form == RecordForm::Plain || !self.may_unfold(object, room.columns) {
            return self.unfold(object, room, through, 0);
        }
        let is_bare = matches!(form, RecordForm::List | RecordForm::Set) && !self.layout(object).has_fields();
        if matches!(targets, [only] if !(only.many && is_bare)) {
            self.cell(object, false, through)?;
        }
        self.open(object, through)?;
        let is_steady = is_steady && self.setting.standings.is_same(object);
        let wanted = if is_steady { self.separable(object, form, targets)? } else { WantedItems::All };
        self.unfold_items(object, wanted, room, 0)
    }

    /// Whether the object fills the last column as one atom, even if it is a container.
    pub fn is_one_atom(&self, object: Slot, target: &ColumnTarget) -> bool {
        if !self.may_unfold(object, 1) {
            return true;
        }
        let claimants = self.claimants(object);
        let takes = |top: &embee_spec::SigId| {
            let family = &self.layouts.plan.families[top.index()];
            let adopts_any = family.is_open && !family.needs_members && target.keys.is_empty();
            claimants.contains(top)
                || adopts_any && claimants.is_empty() && self.form(object) != RecordForm::Opaque
        };
        !target.many && target.tops.iter().any(takes)
    }

    /// Whether the mapping may look into the object with so many columns left to fill.
    fn may_unfold(&self, object: Slot, columns: usize) -> bool {
        match self.form(object) {
            RecordForm::Map => columns > 1,
            RecordForm::Plain => columns > 1 && self.layout(object).is_record,
            _ => true,
        }
    }

    /// The fewest items from which the change in a container's rows can be told.
    fn separable(
        &self,
        container: Slot,
        form: RecordForm,
        targets: &[ColumnTarget],
    ) -> Result<WantedItems, Lost> {
        // Gives these items if none of them is written in place, or is a container of such a form.
        let unless_any = |items: WantedItems, forms: &[RecordForm]| -> Result<WantedItems, Lost> {
            let (choice, mut is_found) = (self.change.choice(container, items, self.setting.held)?, false);
            for when in BOTH {
                self.base.each_item(container, when, &choice, |item| {
                    is_found |= item.text.contains(&b'[');
                    self.base.each_reference(item.text, |it| {
                        is_found |= forms.contains(&self.base.form(it, when))
                    });
                });
            }
            Ok(if is_found { WantedItems::All } else { items })
        };
        let is_numbered =
            |index: &ColumnTarget| index.tops.iter().any(|top| self.layouts.numbered.contains(top));
        match (form, targets) {
            (RecordForm::Map | RecordForm::Set, [_, _, ..]) => Ok(WantedItems::Edited),
            // A list that occurs twice within another is unfolded once.
            (RecordForm::List | RecordForm::Set, [only]) if only.many => {
                unless_any(WantedItems::Edited, &[RecordForm::List, RecordForm::Set, RecordForm::Opaque])
            }
            (RecordForm::List, [index, _, ..]) if index.seq => Ok(WantedItems::Moved),
            // A tuple in a list may be a row by itself, which it never is in the map that stands for the list.
            (RecordForm::List, [index, _, ..]) if index.int => {
                unless_any(WantedItems::Moved, &[RecordForm::Opaque])
            }
            (RecordForm::List, [index, _, ..]) if is_numbered(index) => {
                unless_any(WantedItems::Moved, &[RecordForm::Opaque, RecordForm::List])
            }
            _ => Ok(WantedItems::All),
        }
    }

    /// An object that may be a cell, or a container whose items all count.
    pub fn unfold(
        &mut self,
        object: Slot,
        room: ColumnsLeft<'_>,
        through: Slot,
        depth: usize,
    ) -> Result<(), Lost> {
        self.cell(object, room.last.is_none(), through)?;
        let is_atom = room.columns == 1 && room.last.is_some_and(|last| self.is_one_atom(object, last));
        if is_atom || !self.may_unfold(object, room.columns) {
            return Ok(());
        }
        Lost::DEEP.unless(depth < DEEPEST)?;
        let through = self.open(object, through)?;
        if self.form(object) != RecordForm::Plain {
            return self.unfold_items(object, WantedItems::All, room, depth);
        }
        let fields = self.base.fields(object, self.when);
        self.change.spend(fields.len() / 8)?;
        let room = if fields.contains(&b'[') { room.within().inline() } else { room.within() };
        self.change
            .references(fields)
            .into_iter()
            .try_for_each(|it| self.unfold(it, room, through, depth + 1))
    }

    fn unfold_items(
        &mut self,
        container: Slot,
        wanted: WantedItems,
        room: ColumnsLeft<'_>,
        depth: usize,
    ) -> Result<(), Lost> {
        let items = self.items(container, wanted)?;
        self.unfold_each(container, &items, room, depth)
    }

    fn unfold_each(
        &mut self,
        container: Slot,
        items: &[ChosenItem<'_>],
        room: ColumnsLeft<'_>,
        depth: usize,
    ) -> Result<(), Lost> {
        // An entry of a map has a bracket of its own.
        let own_brackets = usize::from(self.form(container) == RecordForm::Map);
        for item in items {
            if let Some(inner) = self.steady_map(container, item, room) {
                self.cell(inner, false, container)?;
                self.open(inner, container)?;
                // An empty map gives a row of its own, with its key and nulls.
                let items = self.edited_items_and_one(inner)?;
                self.unfold_each(inner, &items, room.within(), depth + 1)?;
                continue;
            }
            let is_inline = || item.text.iter().filter(|&&byte| byte == b'[').count() > own_brackets;
            for object in self.change.references(item.text) {
                let room = if is_inline() { room.within().inline() } else { room.within() };
                self.unfold(object, room, container, depth + 1)?;
            }
        }
        Ok(())
    }

    /// The value of an entry, if that is a map whose rows start with the same one cell in both states.
    fn steady_map(&self, outer: Slot, entry: &ChosenItem<'_>, room: ColumnsLeft<'_>) -> Option<Slot> {
        if !entry.is_steady || room.columns < 3 || self.form(outer) != RecordForm::Map {
            return None;
        }
        let [key, value] = entry_parts(entry.text)?;
        let is_same = |object| self.setting.standings.is_same(object) && !self.is_compared(object);
        // A tuple may fill several columns.
        let is_one_cell = match self.base.reference(key) {
            Some(key) => self.form(key) == RecordForm::Plain && is_same(key),
            None => !matches!(key[0], b'{' | b'['),
        };
        let is_map = |&inner: &Slot| self.form(inner) == RecordForm::Map && is_same(inner);
        self.base.reference(value).filter(|inner| is_one_cell && is_map(inner))
    }
}
