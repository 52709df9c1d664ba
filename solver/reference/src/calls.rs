//! Calls, and the two ways in which recursion can fail to end.

use std::collections::HashMap;
use std::rc::Rc;

use embee_spec::{Diagnostic, ExprId, FuncId};
use embee_state::{Relation, Stop};

use crate::Reference;
use crate::halt::{Evaluated, Halt};
use crate::scope::EvalScope;
use crate::table::TupleTable;
use crate::term::EvalTerm;

/// Calls may nest this deep, and two deeper for each tuple of the state.
const BASE_DEPTH: usize = 50_000;
const CALLS_SHOWN: usize = 8;
const TUPLES_SHOWN: usize = 4;

/// A call of a recursive function, which determines its result.
#[derive(PartialEq, Eq, Hash)]
struct RecursiveCall {
    func: FuncId,
    step: usize,
    /// The values of the arguments at this step. If the function can read other steps, their values at every
    /// step follow.
    arguments: Vec<TupleTable>,
}

#[derive(Default)]
pub struct RecursionMemo {
    under_way: Vec<Rc<RecursiveCall>>,
    /// `None` while the call is under way.
    results: HashMap<Rc<RecursiveCall>, Option<EvalTerm>>,
}

impl Reference<'_> {
    pub(crate) fn call(
        &self,
        site: ExprId,
        func: FuncId,
        args: &[ExprId],
        scope: &EvalScope,
    ) -> Evaluated<EvalTerm> {
        let callee = &self.spec[func];
        let params = callee.params.iter().map(|param| param.decl.var);
        let by_name = || {
            (params.clone().zip(args))
                .fold(scope.without_variables(), |inner, (var, &arg)| inner.bind_name(var, arg, scope))
        };
        if !callee.is_recursive {
            return self.term(callee.body, &by_name());
        }
        // With a variable left unknown, the recursion's guard may be unknown too, and then it might never
        // stop.
        if scope.tentative && !self.calls.borrow().under_way.is_empty() {
            return Err(Halt::Indefinite);
        }
        let call = Rc::new(self.identify(func, args, scope)?);
        if let Some(known) = self.enter(&call, site)? {
            return Ok(known);
        }
        let mut inner = if self.analysis.reads_other_steps(callee.body) {
            by_name()
        } else {
            let values = call.arguments.iter().map(|table| EvalTerm::Set(table.clone().into()));
            params.zip(values).fold(scope.without_variables(), |inner, (var, value)| inner.bind(var, value))
        };
        inner.tentative = false;
        let result = self.term(callee.body, &inner);
        self.leave(call, &result);
        result
    }

    fn identify(&self, func: FuncId, args: &[ExprId], scope: &EvalScope) -> Evaluated<RecursiveCall> {
        let other_steps =
            if self.analysis.reads_other_steps(self.spec[func].body) { self.distinct_steps() } else { 0 };
        let mut arguments = Vec::new();
        for step in [scope.step].into_iter().chain(0..other_steps) {
            for &arg in args {
                arguments.push(self.set(arg, &scope.moved_to(step))?.listed(self.universe)?);
            }
        }
        Ok(RecursiveCall { func, step: scope.step, arguments })
    }

    /// The result if it is known; otherwise the call is now under way.
    fn enter(&self, call: &Rc<RecursiveCall>, site: ExprId) -> Evaluated<Option<EvalTerm>> {
        let mut calls = self.calls.borrow_mut();
        let name = &self.spec[call.func].name;
        let depth = calls.under_way.len();
        let (message, chain) = match calls.results.get(call) {
            Some(Some(known)) => return Ok(Some(known.clone())),
            Some(None) => {
                let first = calls.under_way.iter().position(|earlier| earlier == call).unwrap_or(0);
                (format!("`{name}` calls itself with the same arguments, and would never end"), first)
            }
            None if depth >= BASE_DEPTH && depth >= self.max_call_depth() => {
                (format!("calls of `{name}` nest more than {depth} deep, and may never end"), 0)
            }
            None => {
                calls.under_way.push(call.clone());
                calls.results.insert(call.clone(), None);
                return Ok(None);
            }
        };
        let error = Diagnostic::error(message)
            .at(self.spec[site].span, "in this call")
            .help(format!("the chain of calls: {}", self.show_chain(&calls.under_way[chain..], call)));
        Err(Stop::Error(Box::new(error)).into())
    }

    fn leave(&self, call: Rc<RecursiveCall>, result: &Evaluated<EvalTerm>) {
        let mut calls = self.calls.borrow_mut();
        calls.under_way.pop();
        match result {
            Ok(term) if term.is_definite() => calls.results.insert(call, Some(term.clone())),
            _ => calls.results.remove(&call),
        };
    }

    fn max_call_depth(&self) -> usize {
        let relations = self.trace.states.iter().flat_map(|state| state.sigs.iter().chain(&state.fields));
        BASE_DEPTH + 2 * relations.map(Relation::len).sum::<usize>()
    }

    fn show_chain(&self, earlier: &[Rc<RecursiveCall>], last: &RecursiveCall) -> String {
        let mut shown: Vec<_> = earlier.iter().take(CALLS_SHOWN).map(|call| self.show_call(call)).collect();
        if earlier.len() > CALLS_SHOWN {
            shown.push(format!("({} more)", earlier.len() - CALLS_SHOWN));
        }
        shown.push(self.show_call(last));
        shown.join(" -> ")
    }

    fn show_call(&self, call: &RecursiveCall) -> String {
        let func = &self.spec[call.func];
        let arguments: Vec<_> =
            call.arguments[..func.params.len()].iter().map(|table| self.show(table)).collect();
        format!("{}[{}]", func.name, arguments.join(", "))
    }

    fn show(&self, table: &TupleTable) -> String {
        let tuple =
            |tuple: &[_]| tuple.iter().map(|&value| self.universe.name(value)).collect::<Vec<_>>().join("->");
        let mut shown: Vec<_> = table.tuples().take(TUPLES_SHOWN).map(tuple).collect();
        match table.len() {
            0 => shown.push("none".to_owned()),
            count if count > TUPLES_SHOWN => shown.push("...".to_owned()),
            _ => {}
        }
        shown.join(" + ")
    }
}
