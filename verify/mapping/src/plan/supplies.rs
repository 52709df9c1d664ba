//! Decides which root of a call each parameter of a contract takes.
//!
//! For a contract on `withdraw(amount)`, the predicate's parameters `[a, amount, result]` take the receiver,
//! the argument and the returned value. Invariant: when a parameter's name and its position point to
//! different roots in a way that leaves its meaning unclear, that is an error and not a guess.

use embee_heap::Heap;
use embee_spec::{Diagnostic, Span};

use super::Drafter;
use crate::raw::{RawQuery, call_root};
use crate::rules::{Contract, Line, ParameterOrigin};
use crate::{ContractParameter, names};

/// Where a contract's parameter comes from.
#[derive(Debug)]
pub(crate) enum ArgumentSource {
    Root(String),
    Expression(Box<RawQuery>),
    /// The call is not over, so it has no outcome yet.
    Later,
}

impl Drafter<'_> {
    pub(super) fn supplies(&mut self, contract: &Contract) -> Result<Vec<ArgumentSource>, Diagnostic> {
        let heap = self.types.heap;
        let is_entry = heap.metadata().event == Some(embee_heap::Event::Entry);
        let supply = |parameter: &ContractParameter| match &parameter.origin {
            _ if parameter.is_outcome && is_entry => Ok(ArgumentSource::Later),
            ParameterOrigin::Root(name) => Ok(ArgumentSource::Root(name.clone())),
            ParameterOrigin::Line(line) => match call_root(heap, line.text.trim_end_matches('\'')) {
                Some(root) => Ok(ArgumentSource::Root(root.to_owned())),
                None => {
                    let query = self.program().argument(line, parameter.targets.len())?;
                    Ok(ArgumentSource::Expression(Box::new(query)))
                }
            },
            ParameterOrigin::Position { place, names, taken } => match argument(heap, *place, names, taken) {
                Ok(root) => Ok(ArgumentSource::Root(root.to_owned())),
                Err(fault) => Err(fault.diagnostic(contract, parameter.span, &names[*place])),
            },
        };
        contract.parameters().map(supply).collect()
    }
}

/// Why a parameter has no root.
enum ArgumentFault<'h> {
    /// Its name and its position disagree, because of this argument. The second root is the likelier meaning.
    Unclear(&'h str, &'h str),
    NoneLeft,
}

impl ArgumentFault<'_> {
    fn diagnostic(&self, contract: &Contract, parameter: Span, name: &str) -> Diagnostic {
        let (message, help) = match self {
            Self::Unclear(other, root) => (
                format!("has an argument `{other}`, so it is unclear what `{name}` stands for"),
                format!("say it in the contract, as in bind = {{ {name} = \"{root}\" }}"),
            ),
            Self::NoneLeft => (
                format!("has no argument left for `{name}`"),
                "parameters take the receiver and then the arguments; `bind` can say otherwise".to_owned(),
            ),
        };
        let error = Diagnostic::error(format!("`{}` {message}", contract.at));
        error.at(parameter, "").at(contract.span, "the contract").help(help)
    }
}

/// The root for the parameter at `place` among `parameters`.
///
/// A parameter takes the argument of its own name, and otherwise the root at its position. For
/// `withdraw(day, amount)`, the parameters `[a, amount]` take `this` and `amount`. With `[a, amount, n]`,
/// the position of `n` is that of the argument `amount`, so the two rules disagree and neither is trusted.
fn argument<'h>(
    heap: &'h Heap,
    place: usize,
    parameters: &[String],
    taken: &[Line],
) -> Result<&'h str, ArgumentFault<'h>> {
    let arguments = heap.metadata().params.iter().map(String::as_str).filter(|&name| name != "this");
    let arguments: Vec<_> = arguments.collect();
    let namesake = |parameter: &String| match names::best_members(parameter, &arguments)[..] {
        [found] => Some(arguments[found]),
        _ => None,
    };
    let roots = heap.root("this").map(|_| "this").into_iter().chain(arguments.iter().copied());
    let by_position = roots.filter(|root| !taken.iter().any(|line| names_root(heap, line, root))).nth(place);
    let name = &parameters[place];
    let unclear = |other: &'h str| ArgumentFault::Unclear(other, by_position.unwrap_or(other));
    match (namesake(name), by_position) {
        (Some(root), Some("this")) => Err(unclear(root)),
        (Some(root), _) => Ok(root),
        (None, Some(root)) if parameters.iter().any(|other| namesake(other) == Some(root)) => {
            Err(unclear(root))
        }
        (None, Some(root)) => Ok(root),
        (None, None) => Err(ArgumentFault::NoneLeft),
    }
}

fn names_root(heap: &Heap, line: &Line, root: &str) -> bool {
    line.paths().filter_map(|path| call_root(heap, path.split('.').next()?)).any(|named| named == root)
}
