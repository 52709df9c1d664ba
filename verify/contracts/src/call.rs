//! What a dump says about the call that it was taken in.

use embee_heap::{Event, Heap, Metadata, Process, Word};
use embee_mapping::{Contract, ContractClause, Mapped};
use embee_state::StateValue;

/// The entry and the exit of one call have the same key. Without a call number, calls that share a
/// key nest.
#[derive(PartialEq, Eq, Hash)]
pub(crate) struct CallKey {
    contract: usize,
    process: Option<Process>,
    pairing: CallPairing,
}

#[derive(PartialEq, Eq, Hash)]
enum CallPairing {
    /// A numbered call may end on another thread than it began on.
    ByNumber(u64),
    ByThread(Option<String>),
}

impl CallKey {
    pub fn new(contract: usize, heap: &Heap) -> Self {
        let metadata = heap.metadata();
        let pairing = metadata
            .call
            .map_or_else(|| CallPairing::ByThread(metadata.thread.clone()), CallPairing::ByNumber);
        Self { contract, process: metadata.process.clone(), pairing }
    }
}

/// The contracts, by index, whose method the dump was taken in.
pub(crate) fn contracts_of(contracts: &[Contract], metadata: &Metadata) -> Vec<usize> {
    let breakpoint = &metadata.breakpoint;
    let fitting = |fits: &dyn Fn(&str) -> bool| -> Vec<usize> {
        (0..contracts.len()).filter(|&index| fits(&contracts[index].at)).collect()
    };
    let exact = fitting(&|at| Some(at) == breakpoint.as_deref());
    // A capture numbers the calls whose entry it dumps too; its other breakpoints are not for contracts.
    let is_whole_call = breakpoint.is_none() || metadata.call.is_some();
    match &metadata.at {
        Some(method) if exact.is_empty() && is_whole_call => {
            let overload = parameters(method).or(breakpoint.as_deref().and_then(parameters));
            fitting(&|at| {
                names_method(at, method) && parameters(at).zip(overload.clone()).is_none_or(|(a, b)| a == b)
            })
        }
        _ => exact,
    }
}

/// Whether the dump is the entry or the exit of a call that one of the contracts is about.
pub fn is_under_contract(contracts: &[Contract], metadata: &Metadata) -> bool {
    matches!(metadata.event, Some(Event::Entry | Event::Exit | Event::Throw))
        && !contracts_of(contracts, metadata).is_empty()
}

/// The predicate that must hold of a call which ends with this dump.
pub(crate) fn clause_at_end<'a>(contract: &'a Contract, end: &Metadata) -> Option<&'a ContractClause> {
    if end.event == Some(Event::Throw) { contract.throws.as_ref() } else { contract.pred.as_ref() }
}

fn parts(name: &str) -> impl DoubleEndedIterator<Item = &str> {
    name.split(['.', '$', ':', '/']).map(str::trim).filter(|part| !part.is_empty())
}

/// Either name may leave out the package.
fn names_method(at: &str, method: &str) -> bool {
    let [at, method] = [at, method].map(|name| parts(name.split('(').next().unwrap_or(name)).rev());
    at.zip(method).enumerate().all(|(place, (a, b))| a == b || place == 0 && a == "*")
}

/// The simple names of an overload's parameter types.
fn parameters(method: &str) -> Option<Vec<&str>> {
    let list = method.split_once('(')?.1.trim_end_matches(')');
    Some(list.split(',').filter_map(|name| parts(name).next_back()).collect())
}

/// `Stack#1.push(item = 3)`. An argument for which `is_shown` is false is written as `_`.
pub fn describe(at: &str, mapped: &Mapped, is_shown: impl Fn(Word) -> bool) -> String {
    let heap = &mapped.heap;
    let method = heap.metadata().at.as_deref().unwrap_or(at);
    let method = method.split('(').next().unwrap_or(method);
    let names = heap.metadata().params.iter().filter(|&name| name != "this");
    let show = |word| if is_shown(word) { mapped.describe(word) } else { "_".to_owned() };
    let arguments: Vec<_> =
        names.filter_map(|name| Some(format!("{name} = {}", show(heap.root(name)?)))).collect();
    let callee = match (heap.root("this"), parts(method).next_back()) {
        (Some(receiver), Some(name)) => format!("{}.{name}", name_of(mapped, receiver)),
        _ => method.to_owned(),
    };
    format!("{callee}({})", arguments.join(", "))
}

/// A receiver that is a container goes by its name too, not by its content.
fn name_of(mapped: &Mapped, receiver: Word) -> String {
    let atom = receiver.as_object().and_then(|object| mapped.atom(object));
    atom.map_or_else(|| mapped.describe(receiver), |atom| mapped.state.universe.label(StateValue::atom(atom)))
}

/// How the call ended, as a heading and a value.
pub fn outcome(mapped: &Mapped, is_shown: impl Fn(Word) -> bool) -> Option<(&'static str, String)> {
    let root = |name| mapped.heap.root(name).filter(|&word| is_shown(word)).map(|word| mapped.describe(word));
    match mapped.heap.metadata().event {
        Some(Event::Throw) => Some(("threw", root("exception").unwrap_or_else(|| "an exception".to_owned()))),
        _ => root("result").map(|result| ("returned", result)),
    }
}
