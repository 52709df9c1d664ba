//! The keeper's table, as `kept.py` has it. A dict with addresses for keys would cost more than all else that is done
//! with an object.
//!
//! Invariant: before an object is let go, each shadow that has a record of it is told. Its entry names those shadows, and
//! perhaps some that have dropped the record since.

use std::cell::RefCell;
use std::rc::{Rc, Weak};

use crate::cpython::export::{Definitions, Exported, method};
use crate::cpython::{AddressMap, PyAddress, PyResult, Strong};
use crate::shadow::SharedShadow;

/// What only passes at a hit, such as the iterator that a getter returns, is mostly among so many latest objects.
const RECENT: usize = 8;

/// Who knows an object, and by which number.
struct KeptUse {
    user: u64,
    number: u64,
    shadow: Weak<SharedShadow>,
}

struct KeptEntry {
    object: Strong,
    is_watched: bool,
    /// There is seldom more than one.
    first: Option<KeptUse>,
    others: Vec<KeptUse>,
}

impl KeptEntry {
    fn uses(&self) -> impl Iterator<Item = &KeptUse> {
        self.first.iter().chain(&self.others)
    }

    fn number(&self, user: u64) -> Option<u64> {
        self.uses().find(|known| known.user == user).map(|known| known.number)
    }

    fn add(&mut self, new: KeptUse) {
        let is_spare = |known: &&mut KeptUse| {
            let is_in_use = || known.shadow.upgrade().is_some_and(|shadow| !shadow.is_cleared());
            known.user == new.user && (known.shadow.ptr_eq(&new.shadow) || !is_in_use())
        };
        let Some(first) = &mut self.first else { return self.first = Some(new) };
        match std::iter::once(first).chain(&mut self.others).find(is_spare) {
            Some(spare) => *spare = new,
            None => self.others.push(new),
        }
    }

    fn is_unreferenced(&self) -> bool {
        self.object.count() == 1
    }
}

#[derive(Default)]
struct KeptEntries {
    /// In the order of their discovery, with holes.
    slots: Vec<Option<KeptEntry>>,
    places: AddressMap<PyAddress, usize>,
}

impl KeptEntries {
    fn get(&self, address: PyAddress) -> Option<&KeptEntry> {
        self.slots[*self.places.get(&address)?].as_ref()
    }

    fn hold(&mut self, object: &Strong) -> &mut KeptEntry {
        let place = *self.places.entry(object.address()).or_insert_with(|| {
            self.slots.push(None);
            self.slots.len() - 1
        });
        let new = || KeptEntry { object: object.clone(), is_watched: false, first: None, others: Vec::new() };
        self.slots[place].get_or_insert_with(new)
    }

    fn remove(&mut self, address: PyAddress) -> Option<KeptEntry> {
        let entry = self.slots[self.places.remove(&address)?].take();
        while self.slots.pop_if(|slot| slot.is_none()).is_some() {}
        entry
    }

    fn close_holes(&mut self) {
        if self.slots.len() > 2 * self.places.len() {
            self.slots.retain(Option::is_some);
            self.places.extend(self.slots.iter().flatten().map(|entry| entry.object.address()).zip(0..));
        }
    }
}

/// No method runs Python code while the entries are borrowed.
#[derive(Default)]
pub struct KeptTable(RefCell<KeptEntries>);

impl KeptTable {
    pub fn has(&self, address: PyAddress) -> bool {
        self.0.borrow().places.contains_key(&address)
    }

    /// Holds the object, and gives the number by which the user knows it. `fresh` is written in C, and gives a new one.
    pub fn number(
        &self,
        object: &Strong,
        user: u64,
        fresh: &Strong,
        shadow: &Weak<SharedShadow>,
    ) -> PyResult<u64> {
        let mut entries = self.0.borrow_mut();
        let entry = entries.hold(object);
        let number = entry.number(user).map_or_else(|| fresh.call(&[])?.to_int(), Ok)?;
        entry.add(KeptUse { user, number, shadow: shadow.clone() });
        Ok(number)
    }

    /// This may run the program's finalisers, as the next may.
    fn let_go(&self, address: PyAddress) {
        let entry = self.0.borrow_mut().remove(address);
        let shadows = entry.iter().flat_map(KeptEntry::uses).filter_map(|known| known.shadow.upgrade());
        shadows.for_each(|shadow| shadow.forget(address));
    }

    /// Lets go of the latest objects, as far as nothing else refers to them and they are not watched.
    pub fn sweep_recent(&self) {
        let find = || {
            let entries = self.0.borrow();
            let mut recent = entries.slots.iter().rev().take(RECENT).flatten();
            recent
                .find(|entry| entry.is_unreferenced() && !entry.is_watched)
                .map(|entry| entry.object.address())
        };
        std::iter::from_fn(find).for_each(|address| self.let_go(address));
    }

    pub fn has_unreferenced(&self) -> bool {
        self.0.borrow().slots.iter().flatten().any(KeptEntry::is_unreferenced)
    }

    fn sweep(&self, [release]: &[Strong; 1]) -> PyResult<Strong> {
        let mut next = 0;
        let find = || {
            let entries = self.0.borrow();
            let mut rest = entries.slots.iter().enumerate().skip(next);
            let (place, entry) = rest
                .find_map(|(place, slot)| Some((place, slot.as_ref().filter(|it| it.is_unreferenced())?)))?;
            next = place + 1;
            Some((entry.object.address(), entry.is_watched))
        };
        for (address, is_watched) in std::iter::from_fn(find) {
            match is_watched {
                true => drop(release.call(&[&address.to_python()?])?),
                false => self.let_go(address),
            }
        }
        self.0.borrow_mut().close_holes();
        Ok(Strong::none())
    }

    fn count(&self, []: &[Strong; 0]) -> PyResult<Strong> {
        Strong::int(self.0.borrow().places.len() as u64)
    }

    fn get(&self, [key]: &[Strong; 1]) -> PyResult<Strong> {
        Ok(self.0.borrow().get(key.to_address()?).map_or_else(Strong::none, |entry| entry.object.clone()))
    }

    fn copy(&self, []: &[Strong; 0]) -> PyResult<Strong> {
        let copy = Strong::dict()?;
        let enter = |entry: &KeptEntry| copy.set_entry(&entry.object.address().to_python()?, &entry.object);
        self.0.borrow().slots.iter().flatten().try_for_each(enter)?;
        Ok(copy)
    }

    fn watch(&self, [object]: &[Strong; 1]) -> PyResult<Strong> {
        self.0.borrow_mut().hold(object).is_watched = true;
        Ok(Strong::none())
    }

    fn known_number(&self, [object, user]: &[Strong; 2]) -> PyResult<Strong> {
        let user = user.to_int()?;
        let number = self.0.borrow().get(object.address()).and_then(|entry| entry.number(user));
        number.map_or(Ok(Strong::none()), Strong::int)
    }

    fn number_for_agent(&self, [object, user, fresh]: &[Strong; 3]) -> PyResult<Strong> {
        Strong::int(self.number(object, user.to_int()?, fresh, &Weak::new())?)
    }

    fn drop_all(&self, [keys]: &[Strong; 1]) -> PyResult<Strong> {
        keys.to_vec()?.iter().try_for_each(|key| key.to_address().map(|address| self.let_go(address)))?;
        Ok(Strong::none())
    }
}

impl Exported for KeptTable {
    const NAME: &std::ffi::CStr = c"_accelerator.Kept";

    fn create(_: &Strong) -> PyResult<Rc<Self>> {
        Ok(Rc::default())
    }

    fn methods() -> Definitions {
        vec![
            method!(c"count", KeptTable::count),
            method!(c"get", KeptTable::get),
            method!(c"copy", KeptTable::copy),
            method!(c"watch", KeptTable::watch),
            method!(c"known_number", KeptTable::known_number),
            method!(c"number", KeptTable::number_for_agent),
            method!(c"drop", KeptTable::drop_all),
            method!(c"sweep", KeptTable::sweep),
        ]
    }
}
