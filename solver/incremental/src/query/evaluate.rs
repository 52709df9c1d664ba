//! The values of terms and the truth of formulas, once their variables are bound.
//!
//! Invariant: a term is one value or empty, and one that has no value halts the query. For example,
//! `key[left[n]]` is empty if `n` has no left child, and a division of decimals by zero halts.

use embee_state::StateValue;
use smallvec::SmallVec;

use super::code::AggregateCode;
use super::numbers::{arithmetic, combine, compare, neutral};

use super::{Code, QueryHalt, QueryResult, QueryRun};
use crate::form::{Fold, ValueClass};
use crate::store::KeptTuple;

impl QueryRun<'_> {
    #[inline]
    pub fn value(&mut self, term: &Code) -> QueryResult<StateValue> {
        match *term {
            Code::Var(var) => Ok(self.get(var)),
            Code::Value(value) => Ok(value),
            _ => self.computed(term),
        }
    }

    #[inline]
    pub(super) fn push_values(&mut self, terms: &[Code], values: &mut KeptTuple) -> QueryResult<()> {
        for term in terms {
            values.push(self.value(term)?);
        }
        Ok(())
    }

    /// What `read` makes of the terms' values. Short tuples are the rule, and get code of their own.
    #[inline]
    fn with_values<T>(&mut self, terms: &[Code], read: impl Fn(&[StateValue]) -> T) -> QueryResult<T> {
        match terms {
            [] => Ok(read(&[])),
            [a] => Ok(read(&[self.value(a)?])),
            [a, b] => Ok(read(&[self.value(a)?, self.value(b)?])),
            _ => {
                let mut values = KeptTuple::new();
                self.push_values(terms, &mut values)?;
                Ok(read(&values))
            }
        }
    }

    #[inline]
    fn pair(&mut self, [a, b]: &[Code; 2]) -> QueryResult<(StateValue, StateValue)> {
        Ok((self.value(a)?, self.value(b)?))
    }

    fn computed(&mut self, term: &Code) -> QueryResult<StateValue> {
        let (store, universe) = (self.store, &*self.store.universe);
        match term {
            &Code::Field(table, time, var) => Ok(store[table].get(&[self.get(var)], time)),
            Code::Lookup(table, time, key) => self.with_values(key, |key| store[*table].get(key, *time)),
            Code::AsInt(inner) => {
                self.value(inner).map(|it| if it.is_integer() { it } else { StateValue::index(0) })
            }
            Code::Arithmetic(op, args) => self.pair(args).and_then(|(a, b)| arithmetic(universe, *op, a, b)),
            Code::Operand(operand, inner) => {
                let value = Some(self.value(inner)?).filter(|value| !value.is_empty());
                universe.operand(*operand, value.as_slice()).map_err(|_| QueryHalt::Undefined)
            }
            Code::Builtin(builtin, args) => self
                .with_values(args, |args| universe.apply(*builtin, args))?
                .map_err(|_| QueryHalt::Undefined),
            Code::If(args) => {
                let branch = if self.holds(&args[0])? { &args[1] } else { &args[2] };
                self.value(branch)
            }
            Code::Combine(fold, args) => self.pair(args).and_then(|(a, b)| combine(universe, *fold, a, b)),
            Code::Aggregate(aggregate) => self.aggregate(aggregate),
            _ => unreachable!("a formula has no value"),
        }
    }

    #[inline(never)]
    fn aggregate(
        &mut self,
        AggregateCode { fold, vars, rows, value }: &AggregateCode,
    ) -> QueryResult<StateValue> {
        let (universe, mut total) = (&*self.store.universe, neutral(*fold));
        // Only a sum minds meeting a row twice.
        let mut summands = SmallVec::<[(KeptTuple, StateValue); 4]>::new();
        self.solve(rows, &mut |run| {
            let value = run.value(value)?;
            if *fold == Fold::Sum {
                summands.push((vars.iter().map(|&var| run.get(var)).collect(), value));
            } else {
                total = combine(universe, *fold, total, value)?;
            }
            Ok(false)
        })?;
        summands.sort_unstable();
        summands.dedup();
        summands.iter().try_fold(total, |total, &(_, value)| combine(universe, *fold, total, value))
    }

    pub fn holds(&mut self, formula: &Code) -> QueryResult<bool> {
        let store = self.store;
        match formula {
            Code::Not(inner) => self.holds(inner).map(|holds| !holds),
            Code::Row(table, time, tuple) => {
                self.with_values(tuple, |tuple| store[*table].find(tuple, *time).is_some())
            }
            Code::Is(args) => self.pair(args).map(|(a, b)| a == b && !a.is_empty()),
            Code::Same(args) => self.pair(args).map(|(a, b)| a == b),
            Code::Less(or_equal, args) => match self.pair(args)? {
                (StateValue::EMPTY, _) | (_, StateValue::EMPTY) => Ok(false),
                (a, b) => compare(&store.universe, a, b).map(|order| order.is_lt() || *or_equal && a == b),
            },
            Code::In(class, term) => self.value(term).map(|value| match class {
                ValueClass::Any => !value.is_empty(),
                ValueClass::Integer => value.is_integer(),
                ValueClass::Number => value.is_number(),
                ValueClass::Instant => value.is_instant(),
            }),
            Code::Settled(by, operands) => {
                let mut answer = Ok(!by);
                for operand in operands {
                    match self.holds(operand) {
                        Ok(holds) if holds == *by => return Ok(holds),
                        Ok(_) => {}
                        halted => answer = halted,
                    }
                }
                answer
            }
            Code::Exists(plan) => self.has_solution(plan),
            _ => self.holds_after_search(formula),
        }
    }

    #[inline(never)]
    fn holds_after_search(&mut self, formula: &Code) -> QueryResult<bool> {
        match *formula {
            Code::Reach { edges, time, is_reflexive, ref args } => {
                let mut values = KeptTuple::new();
                self.push_values(args, &mut values)?;
                match values[..] {
                    [.., from, to] if is_reflexive && from == to => Ok(!from.is_empty()),
                    _ => self.searches.get_or_insert_default().connect(
                        self.store,
                        edges,
                        time,
                        &values,
                        &mut self.scratch.meter,
                    ),
                }
            }
            Code::Remembered(ref node, ref test) => {
                let key = (node.address(), node.free.iter().map(|&var| self.get(var)).collect());
                if let Some(&holds) = self.scratch.answers.get(&key) {
                    return Ok(holds);
                }
                let before = self.scratch.meter.steps;
                let holds = self.holds(test)?;
                // A short search is as quick to do again as to remember.
                if self.scratch.meter.steps > before + 4 {
                    self.scratch.answers.insert(key, holds);
                }
                Ok(holds)
            }
            _ => unreachable!("a term is neither true nor false"),
        }
    }
}
