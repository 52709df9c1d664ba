//! Evaluates the calls that were not inlined, such as recursive ones, and remembers each result.
//!
//! The invariant is that only a few calls nest on the machine's stack. Past that depth the evaluation
//! unwinds, and leaves its calls on a list. They are then run again from the innermost, and each finds the
//! results of its callees remembered.
//!
//! Before: `length[n]` on a list of 50,000 nodes needs as many frames. After: it needs 64 at a time.

use embee_spec::{Sort, with_stack};
use embee_state::{StateValue, Stop};

use super::shared::ArgValues;
use super::worker::EvalResult;
use super::{EvalFault, Worker};
use crate::form::Origin;
use crate::numbering::Numbering;

const MAX_NESTING: u32 = 64;
/// Calls may nest this deep, and two deeper for each tuple of the state.
const BASE_DEPTH: usize = 50_000;
const CALLS_SHOWN: usize = 8;
const TUPLES_SHOWN: usize = 4;

#[derive(Clone, Copy)]
enum CallStatus {
    NotStarted,
    UnderWay,
    Finished(EvalResult<StateValue>),
}

/// A function's position in the program, and the number that its tuple of arguments was given.
type NumberedCall = (u32, u32);

#[derive(Default)]
pub struct CallMemo {
    /// By function.
    known: Vec<(Numbering, Vec<CallStatus>)>,
    under_way: Vec<NumberedCall>,
    nesting: u32,
    /// The error of a recursion that went too deep. No new call starts until that recursion has unwound.
    runaway: Option<EvalFault>,
    words: usize,
}

impl CallMemo {
    pub fn is_under_way(&self) -> bool {
        !self.under_way.is_empty()
    }

    fn status(&mut self, (function, id): NumberedCall) -> &mut CallStatus {
        &mut self.known[function as usize].1[id as usize]
    }

    fn args(&self, (function, id): NumberedCall) -> &[StateValue] {
        self.known[function as usize].0.key(id)
    }
}

impl Worker<'_> {
    pub(super) fn call(
        &mut self,
        function: usize,
        site: Origin,
        args: &[StateValue],
    ) -> EvalResult<StateValue> {
        self.tick(1)?;
        if self.calls.known.is_empty() {
            let widths = self.functions.iter().map(|function| self.shared.spec[function.func].params.len());
            self.calls.known = widths.map(|width| (Numbering::new(width), Vec::new())).collect();
        }
        if self.calls.words > self.shared.max_words() {
            return Err(self.undecided("this recursion makes too many different calls to remember", site));
        }
        let (numbering, statuses) = &mut self.calls.known[function];
        let (id, is_new) = numbering.intern(args);
        if is_new {
            statuses.push(CallStatus::NotStarted);
            self.calls.words += args.len() + 3;
        }
        let call = (function as u32, id);
        match *self.calls.status(call) {
            CallStatus::Finished(outcome) => return outcome,
            CallStatus::UnderWay => return Err(self.endless(call, site)),
            CallStatus::NotStarted => self.enter(call, site)?,
        }
        match self.calls.nesting {
            0 => self.finish_all(),
            MAX_NESTING.. => Err(EvalFault::Deeper),
            _ => self.finish_innermost(),
        }
    }

    fn enter(&mut self, call: NumberedCall, site: Origin) -> EvalResult<()> {
        let depth = self.calls.under_way.len();
        if self.calls.runaway.is_none() && depth >= BASE_DEPTH + 2 * self.stored.total {
            let message =
                format!("calls of `{}` nest more than {depth} deep, and may never end", self.name(call));
            self.calls.runaway = Some(self.chain_error(message, 0, call, site));
        }
        if let Some(fault) = self.calls.runaway {
            return Err(fault);
        }
        *self.calls.status(call) = CallStatus::UnderWay;
        self.calls.under_way.push(call);
        Ok(())
    }

    fn finish_innermost(&mut self) -> EvalResult<StateValue> {
        let call = self.calls.under_way[self.calls.under_way.len() - 1];
        let (args, functions) = (ArgValues::from(self.calls.args(call)), self.functions);
        self.calls.nesting += 1;
        let outcome = with_stack(|| self.term(&functions[call.0 as usize].body, &args));
        self.calls.nesting -= 1;
        if matches!(outcome, Ok(_) | Err(EvalFault::Unknown(_))) {
            self.calls.under_way.pop();
            *self.calls.status(call) = CallStatus::Finished(outcome);
        }
        outcome
    }

    fn finish_all(&mut self) -> EvalResult<StateValue> {
        loop {
            let outcome = self.finish_innermost();
            if matches!(outcome, Err(EvalFault::Timeout | EvalFault::OverBudget)) {
                while let Some(call) = self.calls.under_way.pop() {
                    *self.calls.status(call) = CallStatus::NotStarted;
                }
            }
            if !self.calls.is_under_way() {
                self.calls.runaway = None;
                return outcome;
            }
        }
    }

    fn name(&self, (function, _): NumberedCall) -> &str {
        &self.shared.spec[self.functions[function as usize].func].name
    }

    #[cold]
    fn endless(&mut self, call: NumberedCall, site: Origin) -> EvalFault {
        let first = self.calls.under_way.iter().rposition(|&earlier| earlier == call).unwrap_or(0);
        let message =
            format!("`{}` calls itself with the same arguments, and would never end", self.name(call));
        self.chain_error(message, first, call, site)
    }

    fn chain_error(&mut self, message: String, first: usize, last: NumberedCall, site: Origin) -> EvalFault {
        let length = self.calls.under_way.len() - first;
        let mut shown: Vec<_> =
            (0..length.min(CALLS_SHOWN)).map(|at| self.show_call(self.calls.under_way[first + at])).collect();
        if length > CALLS_SHOWN {
            shown.push(format!("({} more)", length - CALLS_SHOWN));
        }
        shown.push(self.show_call(last));
        let error = self
            .diagnostic(message, site, "in this call")
            .help(format!("the chain of calls: {}", shown.join(" -> ")));
        self.record_unknown(Stop::Error(Box::new(error)))
    }

    fn show_call(&mut self, call: NumberedCall) -> String {
        let spec = self.shared.spec;
        let params = &spec[self.functions[call.0 as usize].func].params;
        let arities = params
            .iter()
            .map(|param| if let Sort::Relation(arity) = spec[param.decl.var].sort { arity } else { 1 });
        let args: Vec<_> = ArgValues::from(self.calls.args(call))
            .into_iter()
            .zip(arities)
            .map(|(arg, arity)| self.show_set(arg, arity))
            .collect();
        format!("{}[{}]", self.name(call), args.join(", "))
    }

    fn show_set(&mut self, set: StateValue, arity: usize) -> String {
        let (universe, cells) = (self.numbers.universe, self.interned(set));
        let cells = cells.as_deref().unwrap_or(std::slice::from_ref(&set));
        let tuple = |tuple: &[StateValue]| {
            tuple.iter().map(|&value| universe.name(value)).collect::<Vec<_>>().join("->")
        };
        let mut shown: Vec<_> = cells.chunks(arity).take(TUPLES_SHOWN).map(tuple).collect();
        shown.extend((cells.len() > arity * TUPLES_SHOWN).then(|| "...".to_owned()));
        shown.join(" + ")
    }
}
