//! Evaluates the calls that were not inlined, such as recursive ones, and remembers each result.
//!
//! The invariant is that only a few calls nest on the machine's stack. Past that depth the evaluation
//! unwinds, and leaves its calls on a list. They are then run again from the innermost, and each finds the
//! results of its callees remembered.
//!
//! Before: `length[n]` on a list of 50,000 nodes needs as many frames. After: it needs 64 at a time.

use embee_spec::{Sort, with_stack};
use embee_state::{Stop, Value};

use super::shared::Args;
use super::worker::Outcome;
use super::{Fault, Worker};
use crate::form::Origin;
use crate::numbering::Numbering;

const MAX_NESTING: u32 = 64;
/// Calls may nest this deep, and two deeper for each tuple of the state.
const BASE_DEPTH: usize = 50_000;
const CALLS_SHOWN: usize = 8;
const TUPLES_SHOWN: usize = 4;

#[derive(Clone, Copy)]
enum Status {
    NotStarted,
    UnderWay,
    Finished(Outcome<Value>),
}

/// A function's position in the program, and the number that its tuple of arguments was given.
type Call = (u32, u32);

#[derive(Default)]
pub struct Calls {
    /// By function.
    known: Vec<(Numbering, Vec<Status>)>,
    under_way: Vec<Call>,
    nesting: u32,
    /// The error of a recursion that went too deep. No new call starts until that recursion has unwound.
    runaway: Option<Fault>,
    words: usize,
}

impl Calls {
    pub fn is_under_way(&self) -> bool {
        !self.under_way.is_empty()
    }

    fn status(&mut self, (function, id): Call) -> &mut Status {
        &mut self.known[function as usize].1[id as usize]
    }

    fn args(&self, (function, id): Call) -> &[Value] {
        self.known[function as usize].0.key(id)
    }
}

impl Worker<'_> {
    pub(super) fn call(&mut self, function: usize, site: Origin, args: &[Value]) -> Outcome<Value> {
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
            statuses.push(Status::NotStarted);
            self.calls.words += args.len() + 3;
        }
        let call = (function as u32, id);
        match *self.calls.status(call) {
            Status::Finished(outcome) => return outcome,
            Status::UnderWay => return Err(self.endless(call, site)),
            Status::NotStarted => self.enter(call, site)?,
        }
        match self.calls.nesting {
            0 => self.finish_all(),
            MAX_NESTING.. => Err(Fault::Deeper),
            _ => self.finish_innermost(),
        }
    }

    fn enter(&mut self, call: Call, site: Origin) -> Outcome<()> {
        let depth = self.calls.under_way.len();
        if self.calls.runaway.is_none() && depth >= BASE_DEPTH + 2 * self.stored.total {
            let message =
                format!("calls of `{}` nest more than {depth} deep, and may never end", self.name(call));
            self.calls.runaway = Some(self.chain_error(message, 0, call, site));
        }
        if let Some(fault) = self.calls.runaway {
            return Err(fault);
        }
        *self.calls.status(call) = Status::UnderWay;
        self.calls.under_way.push(call);
        Ok(())
    }

    fn finish_innermost(&mut self) -> Outcome<Value> {
        let call = self.calls.under_way[self.calls.under_way.len() - 1];
        let (args, functions) = (Args::from(self.calls.args(call)), self.functions);
        self.calls.nesting += 1;
        let outcome = with_stack(|| self.term(&functions[call.0 as usize].body, &args));
        self.calls.nesting -= 1;
        if matches!(outcome, Ok(_) | Err(Fault::Unknown(_))) {
            self.calls.under_way.pop();
            *self.calls.status(call) = Status::Finished(outcome);
        }
        outcome
    }

    fn finish_all(&mut self) -> Outcome<Value> {
        loop {
            let outcome = self.finish_innermost();
            if matches!(outcome, Err(Fault::Timeout | Fault::OverBudget)) {
                while let Some(call) = self.calls.under_way.pop() {
                    *self.calls.status(call) = Status::NotStarted;
                }
            }
            if !self.calls.is_under_way() {
                self.calls.runaway = None;
                return outcome;
            }
        }
    }

    fn name(&self, (function, _): Call) -> &str {
        &self.shared.spec[self.functions[function as usize].func].name
    }

    #[cold]
    fn endless(&mut self, call: Call, site: Origin) -> Fault {
        let first = self.calls.under_way.iter().rposition(|&earlier| earlier == call).unwrap_or(0);
        let message =
            format!("`{}` calls itself with the same arguments, and would never end", self.name(call));
        self.chain_error(message, first, call, site)
    }

    fn chain_error(&mut self, message: String, first: usize, last: Call, site: Origin) -> Fault {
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

    fn show_call(&mut self, call: Call) -> String {
        let spec = self.shared.spec;
        let params = &spec[self.functions[call.0 as usize].func].params;
        let arities = params
            .iter()
            .map(|param| if let Sort::Relation(arity) = spec[param.decl.var].sort { arity } else { 1 });
        let args: Vec<_> = Args::from(self.calls.args(call))
            .into_iter()
            .zip(arities)
            .map(|(arg, arity)| self.show_set(arg, arity))
            .collect();
        format!("{}[{}]", self.name(call), args.join(", "))
    }

    fn show_set(&mut self, set: Value, arity: usize) -> String {
        let (universe, cells) = (self.numbers.universe, self.interned(set));
        let cells = cells.as_deref().unwrap_or(std::slice::from_ref(&set));
        let tuple =
            |tuple: &[Value]| tuple.iter().map(|&value| universe.name(value)).collect::<Vec<_>>().join("->");
        let mut shown: Vec<_> = cells.chunks(arity).take(TUPLES_SHOWN).map(tuple).collect();
        shown.extend((cells.len() > arity * TUPLES_SHOWN).then(|| "...".to_owned()));
        shown.join(" + ")
    }
}
