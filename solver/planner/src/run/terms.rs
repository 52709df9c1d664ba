//! Evaluates terms and tests over the registers of one row.
//!
//! The invariant is that a term's value is one word: a value, empty, or the handle of a set. A look-up in
//! something empty is empty, and an empty term counts as 0.
//!
//! Before: `Follow(key, Follow(next, Register(0)))` with `a` in register 0. After: `7` if `a.next` is `b` and
//! `b.key` is 7, and empty if `a` has no `next`.

use embee_spec::{Operand, with_stack};
use embee_state::StateValue;

use super::Worker;
use super::sets::{is_handle, is_one};
use super::shared::ArgValues;
use super::worker::{EvalResult, slot};
use crate::form::{DeferredConstant, Origin};
use crate::plan::{PlanTerm, PlanTest, SummaryTest};
use crate::reducer::{Reducer, VACANT};
use crate::stored::Rest;

impl Worker<'_> {
    /// The commonest terms are handled here, so that they cost no function call.
    #[inline(always)]
    pub fn term(&mut self, term: &PlanTerm, registers: &[StateValue]) -> EvalResult<StateValue> {
        match term {
            PlanTerm::Register(at) => Ok(registers[*at]),
            PlanTerm::Value(value) => Ok(*value),
            _ => self.compound_term(term, registers),
        }
    }

    #[inline]
    pub(super) fn terms(&mut self, terms: &[PlanTerm], registers: &[StateValue]) -> EvalResult<ArgValues> {
        let mut values = ArgValues::new();
        for term in terms {
            values.push(self.term(term, registers)?);
        }
        Ok(values)
    }

    fn compound_term(&mut self, term: &PlanTerm, registers: &[StateValue]) -> EvalResult<StateValue> {
        match term {
            PlanTerm::Follow(source, owner) => Ok(self.stored.follow(*source, self.term(owner, registers)?)),
            PlanTerm::AsInt(operand) => match self.term(operand, registers)? {
                set if is_handle(set) => self.sum_of_set(set),
                value => Ok(self.numbers.as_int(value)),
            },
            PlanTerm::Operand(operand, site, set) => match self.term(set, registers)? {
                number if number.is_number() => Ok(number),
                set => self.operand(*operand, *site, set),
            },
            PlanTerm::Only(set) => Ok(self.stored.only(*set)),
            PlanTerm::Subquery(subquery) => self.value_of(subquery, registers),
            _ => self.rare_term(term, registers),
        }
    }

    #[inline(never)]
    fn rare_term(&mut self, term: &PlanTerm, registers: &[StateValue]) -> EvalResult<StateValue> {
        match term {
            PlanTerm::Literal(at, literal) => Ok(self.literal(*at, literal)),
            PlanTerm::Lookup(source, prefix) => {
                Ok(self.stored.lookup(*source, &self.terms(prefix, registers)?))
            }
            PlanTerm::Arithmetic(op, site, operands) => {
                let (a, b) = (self.term(&operands[0], registers)?, self.term(&operands[1], registers)?);
                self.numbers.apply(*op, a, b).map_err(|error| self.undecided(error.message(), *site))
            }
            PlanTerm::Builtin(builtin, site, args) => {
                let args = self.terms(args, registers)?;
                self.numbers.universe.apply(*builtin, &args).map_err(|cause| self.undefined(cause, *site))
            }
            PlanTerm::If(parts) => {
                let (condition, then, otherwise) = &**parts;
                let chosen = if self.test(condition, registers)? { then } else { otherwise };
                self.term(chosen, registers)
            }
            PlanTerm::Call(function, site, args) => {
                let args = self.terms(args, registers)?;
                self.call(*function, *site, &args)
            }
            PlanTerm::Lone(subqueries) => match self.total_of(&subqueries[0], Reducer::Two, registers)? {
                [VACANT, ..] => Ok(StateValue::EMPTY),
                [only, VACANT, ..] => Ok(only),
                _ => self.value_of(&subqueries[1], registers),
            },
            PlanTerm::Rank(view, of, absent) => {
                let value = self.term(of, registers)?;
                Ok(self.graph(view, &[])?.rank(value).map_or(*absent, StateValue::index))
            }
            _ => self.term(term, registers),
        }
    }

    #[inline(never)]
    fn operand(&mut self, operand: Operand, site: Origin, set: StateValue) -> EvalResult<StateValue> {
        let (interned, alone) = (self.interned(set), [set]);
        let members = interned.as_deref().unwrap_or(if set.is_empty() { &[] } else { &alone });
        self.tick(members.len() / 2)?;
        self.numbers.universe.operand(operand, members).map_err(|cause| self.undefined(cause, site))
    }

    fn literal(&mut self, at: usize, literal: &DeferredConstant) -> StateValue {
        let universe = self.numbers.universe;
        *slot(&mut self.literals, at).get_or_insert_with(|| match literal {
            DeferredConstant::Big(number) => universe.integer(number),
            DeferredConstant::Text(text) => universe.string(text),
            DeferredConstant::Written(literal) => universe.literal(literal),
        })
    }

    pub(super) fn test(&mut self, test: &PlanTest, registers: &[StateValue]) -> EvalResult<bool> {
        let (test, is_negated) = test.signed();
        let holds = match test {
            PlanTest::Defined(term) => is_one(self.term(term, registers)?),
            PlanTest::Is(a, b) => {
                let (a, b) = (self.term(a, registers)?, self.term(b, registers)?);
                a == b && is_one(a)
            }
            PlanTest::Equal(a, b) => self.term(a, registers)? == self.term(b, registers)?,
            PlanTest::Less(a, b) => {
                self.numbers.compare(self.term(a, registers)?, self.term(b, registers)?).is_lt()
            }
            PlanTest::Truth(term) => self.term(term, registers)? == StateValue::index(1),
            PlanTest::In(set, term) => self.stored.has(*set, self.term(term, registers)?),
            _ => self.rare_test(test, registers)?,
        };
        Ok(holds != is_negated)
    }

    #[inline(never)]
    fn rare_test(&mut self, test: &PlanTest, registers: &[StateValue]) -> EvalResult<bool> {
        Ok(match test {
            PlanTest::Not(test) => !self.test(test, registers)?,
            PlanTest::All(tests) => !self.any_is(false, tests, registers)?,
            PlanTest::Any(tests) => self.any_is(true, tests, registers)?,
            PlanTest::Iff(sides) => {
                with_stack(|| Ok(self.test(&sides[0], registers)? == self.test(&sides[1], registers)?))?
            }
            PlanTest::IsInt(term) => self.numbers.contains(self.term(term, registers)?),
            PlanTest::InKind(kind, term) => self.numbers.is_in(*kind, self.term(term, registers)?),
            PlanTest::InUniv(term) => self.stored.in_univ(self.term(term, registers)?),
            PlanTest::Stored(source, tuple) => self.stored.contains(*source, &self.terms(tuple, registers)?),
            PlanTest::Member(set, tuple) => {
                let (set, tuple) = (self.term(set, registers)?, self.terms(tuple, registers)?);
                match self.interned(set) {
                    Some(cells) => !Rest::all(&cells, tuple.len()).narrow(&tuple).cells.is_empty(),
                    None => !set.is_empty() && tuple[..] == [set],
                }
            }
            PlanTest::Reach(path) => {
                let (view, span, [from, to]) = &**path;
                let (from, to) = (self.term(from, registers)?, self.term(to, registers)?);
                (from == to && self.has_empty_path(*span, from)) || self.reaches(view, from, to, registers)?
            }
            PlanTest::OnGraph(view, term) => {
                self.graph_for(view, registers)?.node(self.term(term, registers)?).is_some()
            }
            PlanTest::Summary(summary) => self.summary_passes(summary, registers)?,
            PlanTest::Unknown(reason, site) => return Err(self.unknowable(*reason, *site)),
            _ => self.test(test, registers)?,
        })
    }

    /// Whether some test has the `wanted` value. An unknown test matters only if none has.
    #[inline]
    fn any_is(&mut self, wanted: bool, tests: &[PlanTest], registers: &[StateValue]) -> EvalResult<bool> {
        let mut unknown = None;
        for test in tests {
            match self.test(test, registers) {
                Ok(truth) if truth == wanted => return Ok(true),
                Ok(_) => {}
                Err(fault) => self.defer(&mut unknown, fault)?,
            }
        }
        unknown.map_or(Ok(false), Err)
    }

    fn summary_passes(&mut self, summary: &SummaryTest, registers: &[StateValue]) -> EvalResult<bool> {
        let Some(reducer) = summary.subquery.query.reducer else { return Ok(false) };
        let total = self.total_of(&summary.subquery, reducer, registers)?;
        if total[0] == VACANT {
            return Ok(false);
        }
        let mut excluded = VACANT;
        if let Some(exclusion) = &summary.excluded {
            let value = self.term(&exclusion.term, registers)?;
            excluded = if exclusion.must_be_one && !is_one(value) { VACANT } else { value };
        }
        let Some(best) = reducer.best(&total, excluded) else { return Ok(false) };
        for (bound, strict) in &summary.bounds {
            if !reducer.passes(best, self.term(bound, registers)?, *strict, self.numbers) {
                return Ok(false);
            }
        }
        Ok(true)
    }
}
