//! Gives records to the objects and values that an update meets for the first time.

use super::record::{GivenText, RecordIndex, Referent, ShadowKey, ShadowRecord, Tenure};
use super::{FEW_RECORDS, Shadow, UpdateHalt};
use crate::class::Authorship;
use crate::cpython::{Strong, ffi};
use crate::encoder::AgentText;
use crate::hold::ShadowHold;
use crate::scalars;

/// A view of a structure joins the shadow of that, if this has so many times its records.
const HOST_RATIO: usize = 2;

impl Shadow {
    /// A new object's record waits to be read.
    pub(super) fn referent(&mut self, value: &Strong) -> Result<Referent, UpdateHalt> {
        if scalars::is_scalar(value) {
            return Ok(Referent::Scalar(value.clone()));
        }
        let class = self.table.class_of(value)?;
        let index = match self.table.classes[class as usize].recipe.is_referred_to {
            true => self.object_record(value, class)?,
            false => self.value_record(value, class)?,
        };
        Ok(self.table.refer_to(index))
    }

    /// For the copy of an object whose text the agent writes. That text may leave the value out.
    pub(super) fn compared_referent(&mut self, value: &Strong) -> Referent {
        if scalars::is_scalar(value) {
            return Referent::Scalar(value.clone());
        }
        let keys = [ShadowKey::Object(value.address()), ShadowKey::Value(value.address())];
        if let Some(index) = keys.into_iter().find_map(|key| self.table.find(key)) {
            return self.table.refer_to(index);
        }
        self.traits.holds_objects |= value.is_tuple_or_frozen_set();
        Referent::Other(ShadowHold::new(value))
    }

    fn object_record(&mut self, value: &Strong, class: u32) -> Result<RecordIndex, UpdateHalt> {
        let key = ShadowKey::Object(value.address());
        if let Some(known) = self.table.find(key) {
            return Ok(known);
        }
        let recipe = &self.table.classes[class as usize].recipe;
        if recipe.is_watched && self.may_join && self.passing.is_none() && value.address() != self.anchor {
            let least = FEW_RECORDS.max(HOST_RATIO * self.table.count());
            let is_host = |other: &mut Shadow| other.anchor == value.address() && other.table.count() > least;
            self.host = self.table.encoder.shadows_that(is_host).pop();
            self.host.map_or(Ok(()), |_| Err(UpdateHalt::Stale))?;
        }
        let identity = self.table.encoder.identify(value, recipe, &self.table.owner)?;
        // The keeper may just have let go of an earlier object at this address.
        self.table.take_in_forgotten();
        let tenure = identity.reference.map_or(Tenure::Kept, Tenure::Weak);
        let index = self.add_object(key, value, tenure, class, identity.number)?;
        self.table[index].is_mortal = identity.is_mortal;
        Ok(index)
    }

    fn add_object(
        &mut self,
        key: ShadowKey,
        value: &Strong,
        tenure: Tenure,
        class: u32,
        number: u64,
    ) -> Result<RecordIndex, UpdateHalt> {
        let recipe = &self.table.classes[class as usize].recipe;
        // A getter must not run on an object that may have left the structure.
        if recipe.has_getters && value.address() != self.anchor {
            self.note_unkeepable()?;
        }
        let recipe = &self.table.classes[class as usize].recipe;
        let is_watched = !recipe.is_constant() || matches!(tenure, Tenure::Weak(_));
        let mut record = ShadowRecord::new(key, value, tenure, class, recipe.authorship);
        (record.number, record.waiting) = (number, Some(value.clone()));
        let index = self.add(record);
        if is_watched {
            self.table.watch(index, value);
        }
        self.waiting.push_back(index);
        Ok(index)
    }

    pub(super) fn add(&mut self, record: ShadowRecord) -> RecordIndex {
        let index = self.table.add(record);
        self.passing.iter_mut().for_each(|passing| passing.records.push(index));
        index
    }

    fn value_record(&mut self, value: &Strong, class: u32) -> Result<RecordIndex, UpdateHalt> {
        let key = ShadowKey::Value(value.address());
        if let Some(known) = self.table.find(key) {
            return Ok(known);
        }
        let (given, may_change) = match self.flat_tuple(value)? {
            Some(given) => (given, false),
            None => {
                let written = AgentText::read(&self.table.encoder.fallback()?.value.call(&[value])?)?;
                let may_change = written.changeable.iter().any(|it| it.address() == value.address());
                (self.adopt_text(written, Some(value))?, may_change)
            }
        };
        // A value that is an object too lives and changes with that object's record.
        let as_object = self.table.find(ShadowKey::Object(value.address()));
        let tenure = as_object
            .map_or_else(|| Tenure::Owned(ShadowHold::new(value)), |it| self.table[it].tenure.clone());
        let authorship = self.table.classes[class as usize].recipe.authorship;
        let mut record = ShadowRecord::new(key, value, tenure, class, authorship);
        (record.given, record.read_at) = (Some(Box::new(given)), self.stamp);
        let index = self.add(record);
        self.note_holding(index);
        if may_change && as_object.is_none() {
            self.table.watch(index, value);
            self.read_copy(index, value)?;
        }
        Ok(index)
    }

    /// The text of a tuple that has no other in it.
    fn flat_tuple(&mut self, value: &Strong) -> Result<Option<GivenText>, UpdateHalt> {
        let items = value.has_class(&raw const ffi::PyTuple_Type).then(|| value.to_vec()).transpose()?;
        let Some(items) = items.filter(|items| !items.iter().any(Strong::is_tuple_or_frozen_set)) else {
            return Ok(None);
        };
        let referents = items.iter().map(|item| self.referent(item)).collect::<Result<Vec<_>, _>>()?;
        let mut text = br#"{"tuple":["#.to_vec();
        self.table.write_list(&referents, &mut text);
        text.extend_from_slice(b"]}");
        Ok(Some(GivenText { text: text.into(), referents }))
    }

    /// Takes in all that a text of the agent's mentions. It may be the text of the value `own`.
    pub(super) fn adopt_text(
        &mut self,
        written: AgentText,
        own: Option<&Strong>,
    ) -> Result<GivenText, UpdateHalt> {
        self.has_used_agent = true;
        if !written.is_local {
            self.note_unkeepable()?;
        }
        for [name, text] in &written.types {
            self.types.set(name.to_utf8()?, text.to_utf8()?);
        }
        let mut referents = Vec::new();
        for [value, number, key] in &written.objects {
            let class = self.table.class_of(value)?;
            let index = match scalars::is_string(key) {
                true => self.content_record(value, class, number.to_int()?, key)?,
                false => self.object_record(value, class)?,
            };
            referents.push(self.table.refer_to(index));
        }
        for value in written.changeable.iter().filter(|it| Some(it.address()) != own.map(Strong::address)) {
            referents.push(self.referent(value)?);
        }
        Ok(GivenText { text: written.text, referents })
    }

    fn content_record(
        &mut self,
        value: &Strong,
        class: u32,
        number: u64,
        content: &Strong,
    ) -> Result<RecordIndex, UpdateHalt> {
        let key = ShadowKey::Content(number);
        if let Some(known) = self.table.find(key) {
            return Ok(known);
        }
        let index = self.add_object(key, value, Tenure::Owned(ShadowHold::new(value)), class, number)?;
        self.table[index].content = Some(content.clone());
        Ok(index)
    }

    /// Notes what a record that has just got its referents may keep alive.
    ///
    /// A search stops at a record that is marked, so all of them together visit each record once. It also stops at what
    /// the keeper holds, which is freed late in any case.
    pub(super) fn note_holding(&mut self, index: RecordIndex) {
        let record = &self.table[index];
        let is_owned =
            matches!(record.tenure, Tenure::Owned(_)) && !matches!(record.key, ShadowKey::Statics(_));
        let mut holders: Vec<_> = (is_owned || record.is_held).then_some(index).into_iter().collect();
        while let Some(holder) = holders.pop() {
            for child in self.table[holder].children().collect::<Vec<_>>() {
                let record = &self.table[child];
                // Classes and their like stay alive anyway.
                if record.is_held && self.passing.is_none() || self.table.recipe(record).is_definition {
                    continue;
                }
                self.traits.holds_objects |= !matches!(record.tenure, Tenure::Owned(_));
                // What only passes is let go before the program goes on.
                if matches!(record.tenure, Tenure::Weak(_)) && self.passing.is_none() {
                    self.traits.holds_instances = true;
                    self.traits.holds_mortals |= record.is_mortal;
                    self.table[child].is_held = true;
                    holders.push(child);
                }
            }
        }
    }

    /// The update has met something that a later one could not follow.
    fn note_unkeepable(&mut self) -> Result<(), UpdateHalt> {
        self.passing.as_mut().map(|passing| passing.is_keepable = false).ok_or(UpdateHalt::Stale)
    }

    /// Makes the entry of a class under `types`, unless it has one.
    pub(super) fn describe(&mut self, class: u32) -> Result<(), UpdateHalt> {
        let known = &mut self.table.classes[class as usize];
        if std::mem::replace(&mut known.is_described, true) {
            return Ok(());
        }
        let recipe = &known.recipe;
        if let Some(description) = &recipe.description {
            self.types.set_if_new(&recipe.name, description);
            return Ok(());
        }
        let (owner, key) = (recipe.class.clone(), ShadowKey::Statics(recipe.class.address()));
        let index = self.add(ShadowRecord::new(
            key,
            &owner,
            Tenure::Owned(ShadowHold::new(&owner)),
            class,
            Authorship::Always,
        ));
        self.table.classes[class as usize].statics = Some(index);
        self.table.watch(index, &owner);
        self.table[index].waiting = Some(owner);
        self.rewrite(index)
    }
}
