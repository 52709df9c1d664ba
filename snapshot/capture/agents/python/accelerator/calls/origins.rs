//! Remembers the text that says where a hit was taken, since many hits share one.

use std::cell::RefCell;
use std::ffi::c_int;
use std::rc::Rc;

use super::filter::AgentCall;
use super::frame::CallFrame;
use super::partner::FastPathPartner;
use super::site::PlainSite;
use crate::cpython::{AddressMap, PyAddress, PyResult, Strong};

const MOST_ORIGINS: usize = 4096;

pub struct HitOrigin {
    /// The site and the caller's code. They are held so that their addresses stay their own.
    _subjects: (Rc<PlainSite>, Option<Strong>),
    /// An `Origin` of `headers.py`.
    pub origin: Strong,
    pub text: Vec<u8>,
}

#[derive(Default)]
pub struct OriginCache {
    /// By the site, the caller's code and the place in that.
    known: RefCell<AddressMap<(usize, PyAddress, c_int), Rc<HitOrigin>>>,
    /// They hold while the partner's conditions have these values.
    conditions: RefCell<Vec<Option<Strong>>>,
}

impl OriginCache {
    /// That of a function that is starting.
    pub fn of(
        &self,
        partner: &FastPathPartner,
        site: &Rc<PlainSite>,
        frame: &CallFrame,
        ask: AgentCall<'_>,
    ) -> PyResult<Rc<HitOrigin>> {
        self.conditions.borrow_mut().resize(partner.conditions.len(), None);
        for ([table, key], known) in partner.conditions.iter().zip(self.conditions.borrow_mut().iter_mut()) {
            if table.with_entry(key, Strong::address)? != known.as_ref().map(Strong::address) {
                *known = table.with_entry(key, Strong::clone)?;
                drop(self.known.take());
            }
        }
        let (code, offset) = frame.call_site().unzip();
        let key = (
            Rc::as_ptr(site) as usize,
            code.as_ref().map(Strong::address).unwrap_or_default(),
            offset.unwrap_or(0),
        );
        if let Some(known) = self.known.borrow().get(&key) {
            return Ok(Rc::clone(known));
        }
        let caller = frame.callers().next().unwrap_or_else(Strong::none);
        let [origin, text, is_lasting] = ask(&|| partner.origin.call(&[&site.token, &caller]))?.to_array()?;
        let made =
            Rc::new(HitOrigin { _subjects: (Rc::clone(site), code), origin, text: text.to_utf8()?.to_vec() });
        if self.known.borrow().len() >= MOST_ORIGINS {
            drop(self.known.take());
        }
        if is_lasting.is_true() {
            self.known.borrow_mut().insert(key, Rc::clone(&made));
        }
        Ok(made)
    }

    pub fn clear(&self) {
        drop((self.known.take(), self.conditions.take()));
    }
}
