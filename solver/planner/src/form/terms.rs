//! Builds and simplifies terms, and the atomic formulas over them.
//!
//! The invariant is that each constructor gives a node with the same value as the plain operator would
//! have. It folds constants, gives both spellings of an equality one order, and stops a count early.
//!
//! Before: `count{k | n->k in kids} < 1`. After: `not some{k | n->k in kids}`.

use embee_spec::{ArithmeticOp, Operand};
use embee_state::{Integers, StateValue};
use num_bigint::BigInt;
use num_traits::ToPrimitive;

use super::connectives::is_strict_in;
use super::{Aggregate, Cardinality, DeferredConstant, FormBuilder, Node, Op, Origin, PathLength};
use crate::Rule;
use crate::integers::{small_arithmetic, wrap_big};
use crate::shape::Measurement;
use crate::stored::StoredPart;

impl FormBuilder<'_> {
    pub fn integer(&self, number: &BigInt) -> Node {
        let number = wrap_big(self.integers, number.clone());
        let small = number.to_i64().and_then(StateValue::small);
        small.map_or_else(|| Node::new(Op::Literal(DeferredConstant::Big(number)), Vec::new()), Node::value)
    }

    pub fn as_int(&self, term: &Node) -> Node {
        match (&term.op, &term.args[..]) {
            (Op::AsInt | Op::Arithmetic(..), _) => term.clone(),
            (Op::Value(value), _) => self.integer(&value.as_small().unwrap_or(0).into()),
            _ if self.is_exact() && term.is_integer() => term.clone(),
            (Op::If, [condition, a, b]) if b.as_value().is_some() => {
                self.choice(condition, &self.as_int(a), &self.as_int(b))
            }
            _ => Node::new(Op::AsInt, vec![term.clone()]),
        }
    }

    pub fn arithmetic(&self, op: ArithmeticOp, site: Origin, a: &Node, b: &Node) -> Node {
        let folded =
            a.as_small().zip(b.as_small()).and_then(|(a, b)| small_arithmetic(self.integers, op, a, b));
        folded.map_or_else(|| Node::new(Op::Arithmetic(op, site), vec![a.clone(), b.clone()]), Node::value)
    }

    pub fn choice(&self, condition: &Node, then: &Node, otherwise: &Node) -> Node {
        // `one a => a.key else 0` is just `a.key`, because a look-up in nothing is empty, which counts as 0.
        let guarded = match (otherwise.as_value(), &then.op) {
            (Some(StateValue::EMPTY), _) => Some(then),
            (Some(zero), Op::AsInt | Op::Operand(Operand::Number, _)) if zero == StateValue::index(0) => {
                Some(&then.args[0])
            }
            _ => None,
        };
        let is_needless = |guard: &&Node| {
            guard.op == Op::Defined
                && guarded.is_some_and(|term| {
                    term.cardinality() != Cardinality::Set && is_strict_in(term, &guard.args[0])
                })
        };
        let condition = self.and(condition.conjuncts().iter().filter(|guard| !is_needless(guard)).cloned());
        match condition.as_truth() {
            Some(true) => then.clone(),
            Some(false) => otherwise.clone(),
            None if then == otherwise => then.clone(),
            None => Node::new(Op::If, vec![condition, then.clone(), otherwise.clone()]),
        }
    }

    /// Moves a test into the branches of a choice whose second branch is a constant.
    fn through_choice(&self, term: &Node, test: impl Fn(&Node) -> Node) -> Option<Node> {
        let (Op::If, [condition, then, otherwise]) = (&term.op, &term.args[..]) else { return None };
        otherwise.as_value()?;
        let otherwise = test(otherwise);
        otherwise.as_truth().map(|_| self.either(condition, test(then), otherwise))
    }

    pub fn defined(&self, term: &Node) -> Node {
        match term.cardinality() {
            Cardinality::One => Node::truth(true),
            _ if term.as_value().is_some() => Node::truth(false),
            _ => (self.through_choice(term, |term| self.defined(term)))
                .unwrap_or_else(|| Node::new(Op::Defined, vec![term.clone()])),
        }
    }

    pub fn is(&self, a: &Node, b: &Node) -> Node {
        if a == b && !a.has_call && !a.has_aggregate {
            return self.defined(a);
        }
        if [a, b].iter().any(|term| term.as_value() == Some(StateValue::EMPTY)) {
            return Node::truth(false);
        }
        if let (Some(a), Some(b)) = (a.as_value(), b.as_value()) {
            return Node::truth(a == b);
        }
        let simpler = |a: &Node, b: &Node| {
            self.through_choice(a, |a| self.is(a, b)).or_else(|| self.count_is(a, b.as_small()?))
        };
        simpler(a, b).or_else(|| simpler(b, a)).unwrap_or_else(|| symmetric(Op::Is, a, b))
    }

    pub fn equal(&self, a: &Node, b: &Node) -> Node {
        let is_empty = |a: &Node, b: &Node| {
            a.cardinality() == Cardinality::Lone && b.as_value() == Some(StateValue::EMPTY)
        };
        if a.cardinality() == Cardinality::One || b.cardinality() == Cardinality::One {
            self.is(a, b)
        } else if a == b && !a.has_call && !a.has_aggregate {
            Node::truth(true)
        } else if is_empty(a, b) {
            self.not(&self.defined(a))
        } else if is_empty(b, a) {
            self.not(&self.defined(b))
        } else {
            symmetric(Op::Equal, a, b)
        }
    }

    pub fn less(&self, a: &Node, b: &Node) -> Node {
        let simpler = match (a.as_small(), b.as_small()) {
            (Some(a), Some(b)) => Some(Node::truth(a < b)),
            (Some(low), None) => {
                self.through_choice(b, |b| self.less(a, b)).or_else(|| self.count_exceeds(b, low))
            }
            (None, Some(high)) => (self.through_choice(a, |a| self.less(a, b)))
                .or_else(|| Some(self.not(&self.count_exceeds(a, high - 1)?))),
            (None, None) => (a == b && !a.has_call && !a.has_aggregate).then(|| Node::truth(false)),
        };
        simpler.unwrap_or_else(|| Node::new(Op::Less, vec![a.clone(), b.clone()]))
    }

    pub fn at_most(&self, a: &Node, b: &Node) -> Node {
        self.not(&self.less(b, a))
    }

    /// The count, made to stop one past `bound`. For a bound of 0 or less, it is the formula that there is a row.
    fn capped(&self, count: &Node, bound: i64) -> Option<Node> {
        let (Aggregate::Count { cap: None }, vars) = count.as_aggregate()? else { return None };
        let kind = match bound {
            ..=0 => return Some(self.exists(vars.to_vec(), count.args[0].clone())),
            _ => Aggregate::Count { cap: Some(u32::try_from(bound + 1).ok()?) },
        };
        Some(Node::new(Op::Aggregate(kind, vars.into()), count.args.clone()))
    }

    fn count_exceeds(&self, count: &Node, bound: i64) -> Option<Node> {
        let capped = self.capped(count, bound)?;
        Some(match bound {
            ..0 => Node::truth(true),
            0 => capped,
            _ => Node::new(Op::Less, vec![Node::value(StateValue::small(bound)?), capped]),
        })
    }

    fn count_is(&self, count: &Node, number: i64) -> Option<Node> {
        let capped = self.capped(count, number)?;
        Some(match number {
            ..0 => Node::truth(false),
            0 => self.not(&capped),
            _ => symmetric(Op::Is, &capped, &Node::value(StateValue::small(number)?)),
        })
    }

    pub fn is_int(&self, term: &Node) -> Node {
        self.within(Op::IsInt, term, Measurement::Integers)
    }

    pub fn in_univ(&self, term: &Node) -> Node {
        self.within(Op::InUniv, term, Measurement::InUniv)
    }

    /// The test that the term is in `Int` or `univ`, unless its operator or its column settles that.
    fn within(&self, op: Op, term: &Node, measured: fn(StoredPart, u8) -> Measurement) -> Node {
        let is_wrapped = matches!(term.op, Op::AsInt | Op::Arithmetic(..))
            && !matches!(self.integers, Integers::Wrapping { bit_width: 0, .. });
        match term.op {
            _ if is_wrapped || (self.is_exact() && term.is_integer()) => Node::truth(true),
            Op::Lookup(source) if self.measures(measured(source, term.args.len() as u8)) => {
                self.defined(term)
            }
            _ => Node::new(op, vec![term.clone()]),
        }
    }

    /// Whether the state has this shape, if shapes may be used.
    pub fn measures(&self, measurement: Measurement) -> bool {
        self.uses(Rule::Shape) && self.shape.holds(measurement)
    }

    /// Whether every value that a term can have lies in `univ`, so that `*r` joins each to itself.
    pub fn meets_only_univ(&self) -> bool {
        !self.binds_outside_univ && self.measures(Measurement::AllInUniv)
    }

    pub fn stored(&self, source: StoredPart, tuple: Vec<Node>) -> Node {
        if let [term] = &tuple[..]
            && let Op::Lookup(field) = term.op
            && self.measures(Measurement::Within(field, term.args.len() as u8, source))
        {
            return self.defined(term);
        }
        Node::new(Op::Stored(source), tuple)
    }

    pub fn member_of_value(&self, set: &Node, tuple: &[Node]) -> Node {
        match tuple {
            _ if set.as_value() == Some(StateValue::EMPTY) => Node::truth(false),
            [only] if set.cardinality() != Cardinality::Set => self.is(set, only),
            _ => Node::new(Op::Member, [std::slice::from_ref(set), tuple].concat()),
        }
    }

    pub fn reach(&self, view: &Node, span: PathLength, args: Vec<Node>) -> Node {
        let from = &args[0];
        let is_loop = *from == args[1];
        let has_empty_path = match span {
            PathLength::Any if is_loop => return self.defined(from),
            PathLength::AnyInUniv if is_loop => self.in_univ(from),
            _ => return Node::new(Op::Reach(view.clone(), span), args),
        };
        self.or([has_empty_path, Node::new(Op::Reach(view.clone(), PathLength::OneOrMore), args)])
    }
}

/// Orders the operands, so that both ways of writing an equality are one node.
fn symmetric(op: Op, a: &Node, b: &Node) -> Node {
    let rank = |term: &Node| (std::cmp::Reverse(term.size), term.free.first().map_or(u32::MAX, |var| var.id));
    let is_in_order = a.has_call || b.has_call || rank(a) <= rank(b);
    Node::new(op, if is_in_order { vec![a.clone(), b.clone()] } else { vec![b.clone(), a.clone()] })
}
