//! A shadow as the agent has it. `_accelerator.pyi` describes the methods.

use std::cell::{Cell, RefCell, RefMut};
use std::rc::Rc;

use super::reach::RecordSearch;
use super::record::{ShadowKey, ShadowRecord};
use super::table::RecordTable;
use super::{HitRoots, Shadow, UpdateHalt, key_of};
use crate::cpython::export::{Definitions, Exported, method};
use crate::cpython::{CollectorPause, PyAddress, PyResult, Strong};
use crate::encoder::ShadowEncoder;
use crate::scalars;

pub struct SharedShadow {
    /// That of its base.
    pub number: u64,
    /// Whether the fast path may use it: the launcher has all of it, and no other line is on its way.
    pub is_open: Cell<bool>,
    /// Whether the agent has done with its base.
    pub has_ended: Cell<bool>,
    /// `None` once it is cleared.
    shadow: RefCell<Option<Box<Shadow>>>,
    forgotten: Rc<RefCell<Vec<PyAddress>>>,
}

impl SharedShadow {
    /// `None` if it is cleared, or if a thread is updating it.
    pub fn borrow(&self) -> Option<RefMut<'_, Shadow>> {
        RefMut::filter_map(self.shadow.try_borrow_mut().ok()?, Option::as_deref_mut).ok()
    }

    /// Gives `None` to Python unless the records are those of a finished update.
    fn read(&self, read: impl FnOnce(&mut Shadow) -> PyResult<Strong>) -> PyResult<Strong> {
        let _pause = CollectorPause::start();
        let Some(mut shadow) = self.borrow().filter(|shadow| !shadow.is_broken) else {
            return Ok(Strong::none());
        };
        shadow.table.take_in_forgotten();
        read(&mut shadow)
    }

    pub fn is_cleared(&self) -> bool {
        self.shadow.try_borrow().is_ok_and(|shadow| shadow.is_none())
    }

    /// The keeper is about to let an object go.
    pub fn forget(&self, address: PyAddress) {
        match self.shadow.try_borrow_mut() {
            Ok(mut shadow) => shadow.iter_mut().for_each(|shadow| shadow.table.note_death(address)),
            Err(_) => self.forgotten.borrow_mut().push(address),
        }
    }

    fn update(&self, [roots, kept, earlier, follows, is_entry]: &[Strong; 5]) -> PyResult<Strong> {
        self.is_open.set(false);
        let _pause = CollectorPause::start();
        let mut pairs = Vec::new();
        roots.all_entries(|name, value| {
            let mut quoted = Vec::new();
            scalars::write(name, &mut quoted);
            pairs.push((quoted, value.clone()));
            true
        });
        let named: Vec<_> = pairs.iter().map(|(name, value)| (&name[..], value)).collect();
        let (kept, earlier, follows) = (&kept.to_vec()?, &earlier.to_vec()?, follows.is_true());
        let roots = HitRoots { named: &named, kept, earlier, follows, lists_objects: is_entry.is_true() };
        let (Some(mut shadow), mut members) = (self.borrow(), Vec::new()) else { return Ok(Strong::none()) };
        let [objects, passing] = match shadow.update(&roots, &mut members) {
            Ok(Some(listed)) => listed,
            Ok(None) => [Strong::list([])?, Strong::list([])?],
            Err(UpdateHalt::Stale) => return Ok(Strong::none()),
            Err(UpdateHalt::Raised) => return Err(crate::cpython::Raised),
        };
        let this = Strong::text(if shadow.this.is_empty() { b"null" } else { &shadow.this })?;
        Strong::tuple(&[&Strong::text(&members)?, &this, &objects, &passing, &shadow.summary().to_python()?])
    }

    fn confirm(&self, [stamp, may_open]: &[Strong; 2]) -> PyResult<Strong> {
        self.read(|shadow| {
            if shadow.stamp == stamp.to_int()? {
                shadow.confirm();
                self.is_open.set(may_open.is_true());
            }
            Ok(Strong::none())
        })
    }

    fn close(&self, []: &[Strong; 0]) -> PyResult<Strong> {
        self.has_ended.set(true);
        self.is_open.set(false);
        Ok(Strong::none())
    }

    fn clear(&self, []: &[Strong; 0]) -> PyResult<Strong> {
        // It is dropped after the borrow has ended, since that may run finalisers.
        let shadow = self.shadow.try_borrow_mut().ok().and_then(|mut shadow| shadow.take());
        drop(shadow);
        self.close(&[])
    }

    fn host(&self, []: &[Strong; 0]) -> PyResult<Strong> {
        self.borrow().and_then(|shadow| shadow.host).map_or(Ok(Strong::none()), Strong::int)
    }

    fn outline(&self, [key, stamp]: &[Strong; 2]) -> PyResult<Strong> {
        self.read(|shadow| {
            let Some(records) = shadow.outline(key.to_address()?, stamp.to_int()?) else {
                return Ok(Strong::none());
            };
            Strong::list(records.into_iter().map(|index| shadow.table.text(&shadow.table[index])))
        })
    }

    fn version(&self, []: &[Strong; 0]) -> PyResult<Strong> {
        self.read(|shadow| Strong::int(shadow.version))
    }

    fn is_worn(&self, []: &[Strong; 0]) -> PyResult<Strong> {
        self.read(|shadow| Ok(Strong::flag(shadow.is_worn())))
    }

    fn has_statics(&self, []: &[Strong; 0]) -> PyResult<Strong> {
        self.read(|shadow| Ok(Strong::flag(shadow.table.classes.iter().any(|class| class.statics.is_some()))))
    }

    fn holds_objects(&self, []: &[Strong; 0]) -> PyResult<Strong> {
        self.read(|shadow| Ok(Strong::flag(shadow.traits.holds_objects)))
    }

    fn is_intact(&self, [value]: &[Strong; 1]) -> PyResult<Strong> {
        self.read(|shadow| shadow.table.is_intact(value).map(Strong::flag))
    }

    fn leads_to_anchor(&self, [value]: &[Strong; 1]) -> PyResult<Strong> {
        self.read(|Shadow { table, anchor, .. }| {
            let Some(start) = table.find(ShadowKey::Object(value.address())) else {
                return Ok(Strong::none());
            };
            let mut search = RecordSearch::new(table, [start]);
            let mut met = std::iter::from_fn(|| search.next(table)).map(|index| &table[index]);
            let leads = met.any(|record| record.leads_to_anchor || record.address == *anchor);
            table[start].leads_to_anchor = leads;
            Ok(Strong::flag(leads))
        })
    }

    fn is_in_cycle(&self, [key]: &[Strong; 1]) -> PyResult<Strong> {
        self.read(|Shadow { table, .. }| {
            let Some(first) = table.listed(ShadowKey::Object(key.to_address()?)) else {
                return Ok(Strong::none());
            };
            let mut search = RecordSearch::new(table, table[first].children());
            Ok(Strong::flag(std::iter::from_fn(|| search.next(table)).any(|index| index == first)))
        })
    }

    fn has_reached(&self, [key]: &[Strong; 1]) -> PyResult<Strong> {
        self.read(|shadow| {
            let address = key.to_address()?;
            let Some(index) = shadow.table.listed(ShadowKey::Object(address)) else {
                return Ok(Strong::flag(
                    shadow.passed.iter().any(|passed| passed.0 == address && passed.1.is_none()),
                ));
            };
            let search =
                || RecordSearch::new(&shadow.table, shadow.starts.iter().copied()).finished(&shadow.table);
            Ok(Strong::flag(shadow.reached.get_or_insert_with(search).has_met(index)))
        })
    }

    fn reached(&self, []: &[Strong; 0]) -> PyResult<Strong> {
        self.read(|shadow| {
            let kept = shadow.table.objects_from(shadow.starts.iter().copied());
            let alive = kept.into_iter().filter(|&index| !shadow.table[index].is_dead);
            let passed = shadow.passed.iter().map(|(address, content)| key_of(*address, content.as_ref()));
            Strong::list(alive.map(|index| shadow.writer_key(index)).chain(passed))
        })
    }

    fn texts(&self, [key]: &[Strong; 1]) -> PyResult<Strong> {
        self.list_from(key, RecordTable::text)
    }

    fn objects(&self, [key]: &[Strong; 1]) -> PyResult<Strong> {
        self.list_from(key, |table, record| {
            let object = record.object().map_or_else(Strong::none, |object| Strong::clone(&object));
            let key = key_of(record.address, record.content.as_ref())?;
            Strong::tuple(&[&object, &Strong::int(record.number)?, &table.recipe(record).shape, &key])
        })
    }

    fn list_from(
        &self,
        key: &Strong,
        mut item: impl FnMut(&RecordTable, &ShadowRecord) -> PyResult<Strong>,
    ) -> PyResult<Strong> {
        self.read(|Shadow { table, .. }| {
            let Some(start) = table.start_at(key.to_address()?) else { return Ok(Strong::none()) };
            Strong::list(table.objects_from([start]).into_iter().map(|index| item(table, &table[index])))
        })
    }
}

impl Exported for SharedShadow {
    const NAME: &std::ffi::CStr = c"_accelerator.Shadow";

    fn create(arguments: &Strong) -> PyResult<Rc<Self>> {
        let [encoder, number, anchor, may_join] = arguments.to_array()?;
        let (encoder, forgotten) = (encoder.exported::<ShadowEncoder>()?, Rc::default());
        let (number, anchor) = (number.to_int()?, anchor.to_address()?);
        let shared = Rc::new_cyclic(|shared| {
            let table = RecordTable::new(Rc::clone(&encoder), shared.clone(), Rc::clone(&forgotten));
            let shadow = RefCell::new(Some(Box::new(Shadow::new(table, anchor, may_join.is_true()))));
            Self { number, is_open: Cell::new(false), has_ended: Cell::new(false), shadow, forgotten }
        });
        encoder.add_shadow(&shared);
        Ok(shared)
    }

    fn methods() -> Definitions {
        vec![
            method!(c"update", SharedShadow::update),
            method!(c"confirm", SharedShadow::confirm),
            method!(c"close", SharedShadow::close),
            method!(c"clear", SharedShadow::clear),
            method!(c"host", SharedShadow::host),
            method!(c"outline", SharedShadow::outline),
            method!(c"version", SharedShadow::version),
            method!(c"is_worn", SharedShadow::is_worn),
            method!(c"has_statics", SharedShadow::has_statics),
            method!(c"holds_objects", SharedShadow::holds_objects),
            method!(c"is_intact", SharedShadow::is_intact),
            method!(c"leads_to_anchor", SharedShadow::leads_to_anchor),
            method!(c"is_in_cycle", SharedShadow::is_in_cycle),
            method!(c"has_reached", SharedShadow::has_reached),
            method!(c"reached", SharedShadow::reached),
            method!(c"texts", SharedShadow::texts),
            method!(c"objects", SharedShadow::objects),
        ]
    }
}
