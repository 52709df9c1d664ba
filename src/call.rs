//! The two states of a call under `#[invariant(contract)]`.

use std::any::Any;
use std::collections::BTreeSet;
use std::panic::{self, AssertUnwindSafe};
use std::task::Poll;

use embee_heap::{Event, Heap};
use embee_mapping::Contract;

use crate::assertion::require;
use crate::snapshot::{Kept, ObjectIds};
use crate::{Error, Report, Spec, Value, Walker};

/// The entry state of a call.
pub struct Call {
    spec: Spec,
    at: &'static str,
    params: Vec<String>,
    ids: ObjectIds,
    entry: Result<Heap, Error>,
    /// The addresses of the shared objects that the exit must reach, since nothing keeps hold of them.
    unkept: BTreeSet<usize>,
}

/// Reads the receiver, an argument or the result.
pub type ReadFn<'r, 'a> = &'r dyn Fn(&mut Walker, &mut Kept<'a>) -> Value;

impl Call {
    /// The first root is the receiver, and the others are the arguments.
    pub fn enter<'a>(spec: Spec, at: &'static str, roots: &[(&str, ReadFn<'_, 'a>)]) -> (Self, Kept<'a>) {
        let params: Vec<_> = roots.iter().skip(1).map(|&(name, _)| name.to_owned()).collect();
        let (mut walker, mut kept) = start(&spec, ObjectIds::noting_movable_types(), roots);
        kept.release_unshared();
        describe(&mut walker, at, &params, Event::Entry);
        let (entry, ids) = walker.finish();
        (Self { spec, at, params, ids, entry, unkept: BTreeSet::new() }, kept)
    }

    /// As [`Self::enter`], for an `async` method. It keeps nothing, so that its future can still be sent.
    pub fn enter_async<'a>(spec: Spec, at: &'static str, roots: &[(&str, ReadFn<'_, 'a>)]) -> Self {
        let (call, kept) = Self::enter(spec, at, roots);
        Self { unkept: kept.shared_addresses(), ..call }
    }

    /// `borrowed` reads the arguments that are references, which are still there.
    pub fn leave<'a>(
        self,
        kept: &Kept<'_>,
        roots: &[(&str, ReadFn<'_, 'a>)],
        borrowed: &[ReadFn<'_, 'a>],
    ) -> Result<Report, Error> {
        if self.contracts().next().is_none() {
            return Err(Error::new(format!("the mapping has no [[contract]] with at = \"{}\"", self.at)));
        }
        self.end(Event::Exit, kept, roots, borrowed)
    }

    /// For a call that has panicked. The panic goes on, unless it breaks the contract's `throws`.
    #[track_caller]
    pub fn unwind<'a>(
        self,
        panic: Box<dyn Any + Send>,
        kept: &Kept<'_>,
        this: ReadFn<'_, 'a>,
        borrowed: &[ReadFn<'_, 'a>],
    ) -> ! {
        if self.contracts().any(|contract| contract.throws.is_some()) {
            let text = panic.downcast_ref::<String>().map(String::as_str);
            let message = text.or_else(|| panic.downcast_ref::<&str>().copied());
            let exception: ReadFn<'_, 'a> = &|walker, _| walker.text_or_unknown(message);
            require(self.end(Event::Throw, kept, &[("this", this), ("exception", exception)], borrowed));
        }
        panic::resume_unwind(panic)
    }

    fn contracts(&self) -> impl Iterator<Item = &Contract> {
        let is_ours = |at: &str| format!(".{}", at.replace("::", ".")).ends_with(&format!(".{}", self.at));
        self.spec.0.verifier.mapping().contracts().iter().filter(move |contract| is_ours(&contract.at))
    }

    fn end<'a>(
        self,
        event: Event,
        kept: &Kept<'_>,
        roots: &[(&str, ReadFn<'_, 'a>)],
        borrowed: &[ReadFn<'_, 'a>],
    ) -> Result<Report, Error> {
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
        describe(&mut walker, self.at, &self.params, event);
        Ok(self.spec.check_heaps(vec![self.entry?, walker.finish().0?]))
    }
}

/// Runs a method's body, and catches its panic. What the panic leaves behind is just what is to be checked.
pub fn attempt<R>(body: impl FnOnce() -> R) -> std::thread::Result<R> {
    panic::catch_unwind(AssertUnwindSafe(body))
}

pub async fn attempt_async<R>(body: impl Future<Output = R>) -> std::thread::Result<R> {
    let mut body = std::pin::pin!(body);
    std::future::poll_fn(|context| match attempt(|| body.as_mut().poll(context)) {
        Ok(progress) => progress.map(Ok),
        Err(panic) => Poll::Ready(Err(panic)),
    })
    .await
}

fn start<'a>(spec: &Spec, ids: ObjectIds, roots: &[(&str, ReadFn<'_, 'a>)]) -> (Walker, Kept<'a>) {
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
