//! Walks all that is asked of one owner.
//!
//! Invariant: a field is skipped only if it gives the same rows in both states. When a node's `key` changes
//! and its `next` does not, only `key` is mapped again.

use embee_heap::kept::{ROOTS, RecordForm, Slot, WantedItems, When};
use embee_spec::{FieldId, SigId};

use super::expressions::End;
use super::walk::{FootprintWalk, Found, Owner, WalkSide};
use crate::build::Skipped;
use crate::kept::readers::DIRECTLY;
use crate::lost::Lost;
use crate::member::Member;
use crate::plan::{ArgumentSource, Merging, ValueSource};
use crate::target::ColumnTarget;

impl FootprintWalk<'_> {
    fn start(&mut self, owner: Slot) {
        // A length applies to an array in place only if the excerpt has both.
        let may_blank = owner == ROOTS || self.layout(owner).limits.is_empty();
        (self.owner, self.blanks, self.meets_open_equal) =
            (owner, if may_blank { u64::MAX } else { 0 }, false);
    }

    pub fn supplier(&mut self, object: Slot, is_lasting: bool) -> Result<(), Lost> {
        let (layouts, ty) = (self.layouts, self.layout(object).ty);
        if !self.layout(object).supplies && !layouts.listed_types.contains(&ty) {
            return Ok(());
        }
        self.start(object);
        let mut has_work = layouts.listed_types.contains(&ty);
        if has_work {
            self.contents(object, DIRECTLY, 0)?;
        }
        for (_, supplier) in layouts.plan.suppliers().filter(|(_, supplier)| supplier.types.contains(&ty)) {
            has_work = true;
            self.expression(object, &supplier.query, End::Nothing, is_lasting)?;
        }
        if has_work {
            self.side.owners.push(Owner { object, skipped: Skipped::default(), blanks: self.blanks });
        }
        self.change.spend(usize::from(has_work))
    }

    pub fn owner(&mut self, object: Slot, is_lasting: bool) -> Result<(), Lost> {
        self.start(object);
        if object == ROOTS {
            return self.constants(is_lasting);
        }
        let (layouts, layout, standings) = (self.layouts, self.layout(object), self.setting.standings);
        if layout.tops.is_empty() && standings.get(object, self.when).is_ordinary() {
            return Ok(());
        }
        let (adopted, mut tops) = (&standings.get(object, self.when).adopted, self.claimants(object));
        adopted.iter().for_each(|top| tops.extend((!tops.contains(top)).then_some(*top)));
        if tops.is_empty() {
            return Ok(());
        }
        let merges = |top: &SigId| {
            !layouts.duties[top.index()].likeness.is_empty()
                || layout.is_value && layouts.plan.families[top.index()].merging != Merging::Never
        };
        // A merged object may be another atom than it was, and must then give all its tuples anew.
        let is_merged = tops.iter().any(merges);
        if is_merged {
            self.meets_open_equal = !adopted.is_empty();
            self.cell(object, true, DIRECTLY)?;
        }
        let is_alike =
            is_lasting && !is_merged && self.base.keeps_places(object) && standings.is_same(object);
        let (mut skipped, mut has_work) = (Skipped::default(), !is_alike);
        for &top in &tops {
            let duties = &layouts.duties[top.index()];
            self.change.spend(1 + duties.fields.len())?;
            duties.attributes.iter().try_for_each(|attribute| self.attribute(object, attribute, DIRECTLY))?;
            has_work |= !duties.attributes.is_empty();
            // A container is adopted for its members only if it is a dictionary.
            if adopted.contains(&top)
                && layouts.plan.families[top.index()].needs_members
                && self.form(object) != RecordForm::Plain
            {
                has_work = true;
                self.items(object, WantedItems::All)?;
            }
            for &field in &duties.fields {
                let is_sure = self.is_surely_in(layouts.rules.spec[field].owner, top);
                has_work |= self.field(field, is_alike && is_sure, &mut skipped)?;
            }
        }
        if has_work {
            self.side.owners.push(Owner { object, skipped, blanks: self.blanks });
        }
        Ok(())
    }

    /// Whether the owner is in the signature by its type or its standing, whatever its fields hold.
    fn is_surely_in(&self, sig: SigId, top: SigId) -> bool {
        let (spec, ty) = (&self.layouts.rules.spec, self.layout(self.owner).ty);
        let mut given = self.setting.standings.get(self.owner, self.when).given.iter();
        let is_taken =
            self.layouts.plan.takes[sig.index()][ty] || given.any(|&lower| spec.is_under(lower, sig));
        sig == top || is_taken && !spec[sig].is_subset()
    }

    fn aim(&mut self, targets: &[ColumnTarget]) {
        let layouts = self.layouts;
        let mut tops = targets.iter().flat_map(|target| &target.tops);
        self.meets_open_equal = !layouts.rules.equals.is_empty()
            && tops.any(|top| layouts.plan.families[top.index()].is_open && layouts.rules.may_merge(*top));
    }

    /// With `is_steady`, the owner has this field in both states. Says whether it must be mapped.
    fn field(&mut self, field: FieldId, is_steady: bool, skipped: &mut Skipped) -> Result<bool, Lost> {
        let (layouts, owner) = (self.layouts, self.owner);
        let targets = &layouts.rules.targets[field.index()][..];
        self.aim(targets);
        let WalkSide { reads, opened, statics, counted, .. } = &*self.side;
        let (lens, blanks) = ([reads.len(), opened.len(), statics.len(), counted.len()], self.blanks);
        match &layouts.plan.fields[field.index()] {
            Some(ValueSource::Member(member))
                if is_steady && self.is_untouched(field, member) && skipped.add(field) =>
            {
                return Ok(false);
            }
            Some(ValueSource::Member(member)) => {
                for found in self.member(owner, member, is_steady, DIRECTLY)? {
                    self.value(found, targets)?;
                }
            }
            Some(ValueSource::This) => self.container(owner, targets, is_steady, DIRECTLY)?,
            Some(ValueSource::Expression(query)) => {
                self.expression(owner, query, End::Whole(targets), is_steady)?
            }
            None => {}
        }
        // A walk that meets nothing disturbed goes the same way in the other state, and finds the same rows.
        let WalkSide { reads, opened, statics, counted, .. } = &mut *self.side;
        let is_idle = self.setting.disturbed.filter(|_| is_steady).is_some_and(|disturbed| {
            let mut met = reads[lens[0]..].iter().map(|read| read.opened).chain([owner]);
            met.all(|record| disturbed.binary_search(&record).is_err())
        });
        if !(is_idle && skipped.add(field)) {
            return Ok(true);
        }
        reads.truncate(lens[0]);
        opened.truncate(lens[1]);
        statics.truncate(lens[2]);
        counted.truncate(lens[3]);
        self.blanks = blanks;
        Ok(false)
    }

    /// Whether the owner's own field has the same value in both states, and opens nothing.
    fn is_untouched(&self, field: FieldId, member: &Member) -> bool {
        let Some(place) = self.layout(self.owner).place(member) else { return false };
        let (text, targets) =
            (self.base.field(self.owner, When::After, place), &self.layouts.rules.targets[field.index()]);
        let is_inert = |&object: &Slot| {
            matches!(&targets[..], [only] if self.is_one_atom(object, only))
                && !self.is_compared(object)
                && self.setting.standings.is_same(object)
        };
        text == self.base.field(self.owner, When::Before, place)
            && !text.contains(&b'[')
            && self.change.references(text).iter().all(is_inert)
    }

    /// A parameter of a contract, which has these columns.
    pub fn argument(&mut self, source: &ArgumentSource, targets: &[ColumnTarget]) -> Result<(), Lost> {
        self.start(ROOTS);
        self.aim(targets);
        match source {
            ArgumentSource::Root(name) => {
                let text = self.base.root(name, self.when).unwrap_or_default();
                self.value(Found { text, is_steady: false, through: DIRECTLY }, targets)
            }
            ArgumentSource::Expression(query) => {
                let locality =
                    query.locality.as_deref().filter(|it| it.whole_types.is_empty() && it.absent.is_empty());
                let locality = locality.ok_or(Lost("a `bind` line reads what its roots do not lead to"))?;
                self.steps(None, locality, End::Whole(targets), DIRECTLY)
            }
            ArgumentSource::Later => Ok(()),
        }
    }

    /// A constant has static fields, and expressions that do not start from it.
    fn constants(&mut self, is_lasting: bool) -> Result<(), Lost> {
        let layouts = self.layouts;
        self.side.has_constants = !layouts.constants.is_empty();
        for &field in layouts.constants.iter().flat_map(|(_, fields)| fields) {
            let targets = &layouts.rules.targets[field.index()][..];
            self.aim(targets);
            match &layouts.plan.fields[field.index()] {
                Some(ValueSource::Member(member @ Member { class: Some(ty), .. })) => {
                    let found = self.static_value(member, *ty, is_lasting, DIRECTLY)?;
                    self.value(found, targets)?;
                }
                Some(ValueSource::Expression(query)) => {
                    let locality = query.locality.as_deref().ok_or(Lost::TYPES)?;
                    self.steps(None, locality, End::Whole(targets), DIRECTLY)?;
                }
                _ => {}
            }
        }
        Ok(())
    }
}
