//! What the fast path knows of one method.

use std::cell::Cell;

use super::frame::CallParameter;
use crate::cpython::{PyResult, Strong};
use crate::scalars;

/// A method and a class of receivers whose calls may be deferred: a `Shortcut` of `fastpath.py`.
pub struct PlainSite {
    pub token: Strong,
    pub point: u64,
    /// The counts of the breakpoint's calls, and this method's key there.
    calls: [Strong; 2],
    /// The calls that are not yet in those counts.
    pub uncounted: Cell<u64>,
    /// The receiver comes first. Each has its name as a root, and that as JSON.
    pub parameters: Vec<(CallParameter, Strong, Vec<u8>)>,
}

impl PlainSite {
    pub fn read(token: Strong) -> PyResult<Self> {
        let parameter = |parts: &Strong| {
            let ([index, name, root], mut quoted) = (parts.to_array()?, Vec::new());
            scalars::write(&root, &mut quoted);
            Ok((CallParameter { index: index.to_int()? as usize, name, is_rest: false }, root, quoted))
        };
        Ok(Self {
            point: token.named(c"point")?.to_int()?,
            calls: [token.named(c"calls")?, token.named(c"method")?],
            uncounted: Cell::new(0),
            parameters: token
                .named(c"parameters")?
                .to_vec()?
                .iter()
                .map(parameter)
                .collect::<PyResult<_>>()?,
            token,
        })
    }

    pub fn count_calls(&self) -> PyResult<()> {
        let [counts, method] = &self.calls;
        let count = counts.with_entry(method, Strong::to_int)?.transpose()?.unwrap_or(0);
        counts.set_entry(method, &Strong::int(count + self.uncounted.take())?)
    }
}
