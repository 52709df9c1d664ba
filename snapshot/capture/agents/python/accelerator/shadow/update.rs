//! One hit: brings the records up to date, and writes the members of its base or its change.

use std::mem;

use super::reach::RecordSearch;
use super::record::{RecordIndex, Referent, ShadowKey};
use super::text::separate;
use super::{Shadow, UpdateHalt};
use crate::class::Authorship;
use crate::cpython::{PyResult, Strong};

/// What only a hit's arguments reach is kept from so many records on, in case they come again.
const MANY_PASSING: usize = 64;

pub struct HitRoots<'a> {
    /// Each with its name as a JSON string.
    pub named: &'a [(&'a [u8], &'a Strong)],
    /// The roots whose objects stay in the shadow.
    pub kept: &'a [Strong],
    /// The objects that passed at a call's entry, and are sent again at its exit.
    pub earlier: &'a [Strong],
    /// Whether the line is sent only after the one before, so that it need not repeat what that has.
    pub follows: bool,
    pub lists_objects: bool,
}

/// The records that only the other roots reach. They are sent, and mostly not kept.
pub(super) struct PassingRecords {
    pub records: Vec<RecordIndex>,
    pub is_keepable: bool,
}

/// The objects of a state, and those of them that only passed.
pub type ListedObjects = [Strong; 2];

impl Shadow {
    /// Appends the members to `out`. After a failure the shadow is of no further use.
    pub fn update(
        &mut self,
        roots: &HitRoots<'_>,
        out: &mut Vec<u8>,
    ) -> Result<Option<ListedObjects>, UpdateHalt> {
        if mem::replace(&mut self.is_broken, true) {
            return Err(UpdateHalt::Stale);
        }
        (self.stamp, self.is_resending, self.reached) = (self.stamp + 1, !roots.follows, None);
        self.objects.clear();
        let listed = self.update_kept(roots.kept).and_then(|()| self.write_line(roots, out));
        // Python code must not run while an exception is set. The agent does this itself after one.
        if !matches!(listed, Err(UpdateHalt::Raised)) && mem::take(&mut self.has_used_agent) {
            self.table.encoder.fallback()?.finish.call(&[])?;
        }
        if matches!(listed, Err(UpdateHalt::Stale)) {
            self.table.release_waiting();
        }
        self.is_broken = listed.is_err();
        listed
    }

    fn update_kept(&mut self, kept: &[Strong]) -> Result<(), UpdateHalt> {
        let old_roots = mem::take(&mut self.roots);
        self.table.release_all(old_roots);
        // The anchor's getters go first, since they may change other objects.
        if self.table.classes.iter().any(|class| class.recipe.has_getters)
            && let Some(anchor) = self.table.find(ShadowKey::Object(self.anchor))
        {
            let record = &mut self.table[anchor];
            if record.authorship == Authorship::Always {
                record.waiting = record.object().map(|object| Strong::clone(&object));
                self.rewrite(anchor)?;
            }
        }
        let mut due = Vec::new();
        self.table.scan(self.stamp, &mut due)?;
        self.waiting.extend(due);
        for root in kept {
            let referent = self.referent(root)?;
            self.roots.push(referent);
        }
        // Where that costs little, new objects get their ids in the order of a whole walk.
        if self.waiting.len() > 1 && self.stamp > 1 && self.is_cheap_to_search() {
            let mut search = RecordSearch::new(&self.table, self.roots.iter().filter_map(Referent::record));
            while let Some(index) = search.next(&self.table) {
                self.rewrite(index)?;
            }
        }
        self.rewrite_waiting()?;
        self.table.remove_unreferenced();
        if !self.traits.is_harmless(self.is_small()) {
            return Err(UpdateHalt::Stale);
        }
        self.version += u64::from(mem::take(&mut self.types.has_changed) || !self.objects.is_empty());
        for index in if self.is_resending { self.unsent.clone() } else { Vec::new() } {
            if self.table.get(index).is_some_and(|it| it.is_unsent && it.written_at != self.stamp) {
                self.write_whole(index);
            }
        }
        Ok(())
    }

    fn rewrite_waiting(&mut self) -> Result<(), UpdateHalt> {
        while let Some(index) = self.waiting.pop_front() {
            self.rewrite(index)?;
        }
        Ok(())
    }

    fn write_line(
        &mut self,
        roots: &HitRoots<'_>,
        out: &mut Vec<u8>,
    ) -> Result<Option<ListedObjects>, UpdateHalt> {
        let traits = mem::take(&mut self.traits);
        self.passing = Some(PassingRecords { records: Vec::new(), is_keepable: true });
        let values = roots.named.iter().map(|(_, value)| *value).chain(roots.earlier);
        let referents = values.map(|value| self.referent(value)).collect::<Result<Vec<_>, _>>()?;
        self.rewrite_waiting()?;
        self.write_members(roots.named, &referents, out);

        let watched = self.table.classes.iter().filter(|class| class.recipe.is_watched);
        self.instances = watched.map(|class| class.instances).sum();
        let passing = self.passing.take().expect("it was set above");
        self.starts.clear();
        self.starts.extend(referents[..roots.named.len()].iter().filter_map(Referent::record));
        self.table.take_in_forgotten();
        let listed = roots.lists_objects.then(|| self.list_objects(&passing.records)).transpose()?;
        self.table.release_all(referents);
        self.passed.clear();
        let is_plain = |&index: &RecordIndex| self.table[index].authorship != Authorship::Always;
        let is_large = passing.records.len() >= MANY_PASSING;
        let holds_objects = mem::replace(&mut self.traits, traits).holds_objects;
        if !(is_large && passing.is_keepable && !holds_objects && passing.records.iter().all(is_plain)) {
            self.drop_passing(passing.records);
        }
        self.table.remove_unreferenced();
        self.starts.retain(|&index| self.table.get(index).is_some());
        self.types.has_changed = false;
        Ok(listed)
    }

    fn write_members(&mut self, named: &[(&[u8], &Strong)], referents: &[Referent], out: &mut Vec<u8>) {
        let mut types = Vec::new();
        self.types.write(self.is_resending, &mut types);
        let is_base = self.stamp == 1;
        if is_base {
            [br#""types":{"#, &types[..], b"},"].iter().for_each(|part| out.extend_from_slice(part));
        }
        out.extend_from_slice(br#""roots":{"#);
        self.this.clear();
        for ((name, _), referent) in named.iter().zip(referents) {
            separate(out);
            out.extend_from_slice(name);
            out.push(b':');
            let start = out.len();
            self.table.write_referent(referent, out);
            if *name == br#""this""# {
                self.this.extend_from_slice(&out[start..]);
            }
        }
        out.push(b'}');
        if !is_base && !types.is_empty() {
            [br#","types":{"#, &types[..], b"}"].iter().for_each(|part| out.extend_from_slice(part));
        }
        [br#","objects":["#, &self.objects[..], b"]"].iter().for_each(|part| out.extend_from_slice(part));
    }

    fn list_objects(&self, passing: &[RecordIndex]) -> PyResult<ListedObjects> {
        let object = |&index: &RecordIndex| {
            let record = &self.table[index];
            record.object().filter(|_| record.number != 0).map(|object| Ok(Strong::clone(&object)))
        };
        let all = self.table.objects_from(self.starts.iter().copied());
        Ok([Strong::list(all.iter().filter_map(object))?, Strong::list(passing.iter().filter_map(object))?])
    }

    /// The search for what the hit reached then starts from the kept records that those referred to.
    fn drop_passing(&mut self, records: Vec<RecordIndex>) {
        for &index in &records {
            let record = &self.table[index];
            self.starts.extend(record.children());
            match record.key {
                ShadowKey::Object(address) => self.passed.push((address, None)),
                ShadowKey::Content(_) => self.passed.push((record.address, record.content.clone())),
                ShadowKey::Value(_) => {}
                ShadowKey::Statics(_) => {
                    let class = record.class as usize;
                    let class = &mut self.table.classes[class];
                    (class.is_described, class.statics) = (false, None);
                    self.types.remove(&class.recipe.name);
                }
            }
            self.table.empty(index);
        }
        records.into_iter().for_each(|index| self.table.remove(index));
        let dead = mem::take(&mut self.table.dead);
        self.table.dead = dead.into_iter().filter(|&index| self.table.get(index).is_some()).collect();
    }
}
