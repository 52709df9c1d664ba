//! Numbers the objects that refuse weak references, as `Identities.of_held` does.
//!
//! Most of those that a hit meets for the first time only pass: the dict of its keyword arguments, or the iterator that it
//! returns. Such an object is *young*. It is held here, and freed a hit or two later, without an entry in the keeper's
//! tables.
//!
//! Invariant: between updates no shadow has a record of a young object. The young *grow up*, and get their entries,
//! before anything else numbers an object or searches for garbage.

use std::cell::RefCell;

use crate::cpython::{PyResult, Strong};

const MOST_YOUNG: usize = 16;

pub struct HeldObjects {
    /// The keeper's table, and that of the numbers of what it holds.
    kept: Strong,
    numbers: Strong,
    next_number: Strong,
    /// Each with its number, the oldest first.
    young: RefCell<Vec<(Strong, Strong)>>,
}

impl HeldObjects {
    pub fn new([kept, numbers, next_number]: [Strong; 3]) -> Self {
        Self { kept, numbers, next_number, young: RefCell::default() }
    }

    pub fn number(&self, value: &Strong, may_be_young: bool) -> PyResult<u64> {
        if !may_be_young || self.young.borrow().len() == MOST_YOUNG {
            self.grow_up()?;
        }
        if let Some((_, number)) = self.young.borrow().iter().find(|it| it.0.address() == value.address()) {
            return number.to_int();
        }
        if let Some(known) = self.numbers.with_entry(&value.address().to_python()?, Strong::to_int)? {
            return known;
        }
        let number = self.next_number.call(&[])?;
        match may_be_young {
            true => self.young.borrow_mut().push((value.clone(), number.clone())),
            false => self.enter(value, &number)?,
        }
        number.to_int()
    }

    fn enter(&self, value: &Strong, number: &Strong) -> PyResult<()> {
        let key = value.address().to_python()?;
        self.kept.set_entry(&key, value).and_then(|()| self.numbers.set_entry(&key, number))
    }

    pub fn grow_up(&self) -> PyResult<()> {
        self.young.borrow_mut().drain(..).try_for_each(|(value, number)| self.enter(&value, &number))
    }

    /// Frees the young objects to which nothing else refers. That may run the program's finalisers.
    pub fn free_young(&self) {
        let take_unreferenced = || {
            let mut young = self.young.borrow_mut();
            young.iter().position(|(value, _)| value.count() == 1).map(|place| young.remove(place))
        };
        std::iter::from_fn(take_unreferenced).for_each(drop);
    }
}
