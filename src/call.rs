//! The two states of a call under `#[invariant(contract)]`.

use std::collections::BTreeSet;

use embee_heap::{Event, Heap};

use crate::snapshot::{Ids, Kept};
use crate::{Error, Report, Spec, Value, Walker};

/// The entry state of a call.
pub struct Call {
    spec: Spec,
    at: &'static str,
    params: Vec<String>,
    ids: Ids,
    entry: Result<Heap, Error>,
    /// The addresses of the shared objects that the exit must reach, since nothing keeps hold of them.
    unkept: BTreeSet<usize>,
}

/// Reads the receiver, an argument or the result.
pub type Read<'r, 'a> = &'r dyn Fn(&mut Walker, &mut Kept<'a>) -> Value;

impl Call {
    /// The first root is the receiver, and the others are the arguments.
    pub fn enter<'a>(spec: Spec, at: &'static str, roots: &[(&str, Read<'_, 'a>)]) -> (Self, Kept<'a>) {
        let params: Vec<_> = roots.iter().skip(1).map(|&(name, _)| name.to_owned()).collect();
        let (mut walker, mut kept) = start(&spec, Ids::default(), roots);
        kept.release_unshared();
        describe(&mut walker, at, &params, Event::Entry);
        let (entry, ids) = walker.finish();
        (Self { spec, at, params, ids, entry, unkept: BTreeSet::new() }, kept)
    }

    /// As [`Self::enter`], for an `async` method. It keeps nothing, so that its future can still be sent.
    pub fn enter_async<'a>(spec: Spec, at: &'static str, roots: &[(&str, Read<'_, 'a>)]) -> Self {
        let (call, kept) = Self::enter(spec, at, roots);
        Self { unkept: kept.shared_addresses(), ..call }
    }

    /// `borrowed` reads the arguments that are references, which are still there.
    pub fn leave<'a>(
        self,
        kept: &Kept<'_>,
        roots: &[(&str, Read<'_, 'a>)],
        borrowed: &[Read<'_, 'a>],
    ) -> Result<Report, Error> {
        let is_ours = |at: &str| format!(".{}", at.replace("::", ".")).ends_with(&format!(".{}", self.at));
        if !self.spec.0.verifier.mapping().contracts().iter().any(|contract| is_ours(&contract.at)) {
            return Err(Error::new(format!("the mapping has no [[contract]] with at = \"{}\"", self.at)));
        }
        let (mut walker, mut met) = start(&self.spec, self.ids, roots);
        walker.start_detaching();
        borrowed.iter().for_each(|read| _ = read(&mut walker, &mut met));
        kept.walk(&mut walker);
        if !self.unkept.is_subset(&met.shared_addresses()) {
            return Err(Error::new(format!(
                "`{}` removed a shared object, which a contract can follow only in a method that is not `async`",
                self.at
            )));
        }
        describe(&mut walker, self.at, &self.params, Event::Exit);
        Ok(self.spec.check_heaps(vec![self.entry?, walker.finish().0?]))
    }
}

fn start<'a>(spec: &Spec, ids: Ids, roots: &[(&str, Read<'_, 'a>)]) -> (Walker, Kept<'a>) {
    let (mut walker, mut kept) = (Walker::new(ids, spec.0.verifier.spec()), Kept::everything());
    for (name, read) in roots {
        let value = read(&mut walker, &mut kept);
        walker.set_root(name, value);
    }
    (walker, kept)
}

fn describe(walker: &mut Walker, at: &str, params: &[String], event: Event) {
    let metadata = walker.metadata_mut();
    metadata.params = params.to_vec();
    (metadata.at, metadata.event, metadata.call) = (Some(at.to_owned()), Some(event), Some(1));
}
