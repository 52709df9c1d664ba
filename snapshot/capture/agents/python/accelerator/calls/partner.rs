//! What the fast path reads and calls of the agent.

use std::rc::Rc;

use super::frame::CallFrame;
use super::site::PlainSite;
use crate::cpython::{PyAddress, PyResult, Strong};
use crate::kept::KeptTable;

/// The attributes of a `Partner` of `fastpath.py`.
pub struct FastPathPartner {
    pub exclusion: Strong,
    pub owner: Strong,
    pub thread: Strong,
    pub rival: [Strong; 2],
    pub calls_by_frame: Strong,
    pub calls_by_thread: Strong,
    /// The names of what is read of a `Call`.
    call_attributes: [Strong; 2],
    pub hits: Strong,
    pub kept: Rc<KeptTable>,
    pub conditions: Vec<[Strong; 2]>,
    pub origin: Strong,
    pub catch_up: Strong,
    pub tidy: Strong,
    pub audit: Option<Strong>,
}

impl FastPathPartner {
    pub fn read(given: &Strong) -> PyResult<Self> {
        Ok(Self {
            exclusion: given.named(c"exclusion")?,
            owner: Strong::name(c"owner")?,
            thread: given.named(c"thread")?,
            rival: given.named(c"rival")?.to_array()?,
            calls_by_frame: given.named(c"calls_by_frame")?,
            calls_by_thread: given.named(c"calls_by_thread")?,
            call_attributes: [Strong::name(c"covers")?, Strong::name(c"frame")?],
            hits: given.named(c"hits")?,
            kept: given.named(c"kept")?.exported()?,
            conditions: given
                .named(c"conditions")?
                .to_vec()?
                .iter()
                .map(Strong::to_array)
                .collect::<PyResult<_>>()?,
            origin: given.named(c"origin")?,
            catch_up: given.named(c"catch_up")?,
            tidy: given.named(c"tidy")?,
            audit: given.named(c"audit")?.if_present(),
        })
    }

    /// Whether a call is within the agent's outermost one, and that is a hit of the same breakpoint on the same receiver.
    pub fn encloses(&self, site: &PlainSite, frame: &CallFrame, receiver: &Strong) -> PyResult<bool> {
        let mut outermost = None;
        self.calls_by_thread.with_entry(&self.thread, |calls| {
            calls.all_entries(|_, call| {
                outermost = Some(call.clone());
                false
            })
        })?;
        let Some(call) = outermost else { return Ok(false) };
        let [covers, own_frame] = &self.call_attributes;
        let Some(covered) = call.get(covers)?.if_present() else { return Ok(false) };
        let covered = [0, 1].map(|at| covered.item(&Strong::int(at)?)?.to_int());
        let is_same = matches!(covered, [Ok(point), Ok(key)] if point == site.point && key == receiver.address().0 as u64);
        Ok(is_same && frame.is_within(call.get(own_frame)?.address()))
    }

    /// Whether the agent has a call in progress in the frame at this address.
    pub fn follows(&self, frame: PyAddress) -> PyResult<bool> {
        let calls = &self.calls_by_frame;
        Ok(calls.dict_length() > 0 && calls.with_entry(&frame.to_python()?, |_| ())?.is_some())
    }
}
