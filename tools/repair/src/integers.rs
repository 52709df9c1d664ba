//! Chooses the integers that a repair adds.
//!
//! A violation that depends on holes gives conditions on them, of which one must come out the other
//! way. Likely values are tried first, and a SAT solver decides the rest.

use std::collections::BTreeSet;
use std::rc::Rc;

use embee_sat::{Bits, Bounds, Circuit, Lit, Outcome, Problem};
use embee_spec::{ArithmeticOp, Comparison, Spec};
use embee_state::{Integers, State, Stop, Universe};
use foldhash::HashMap;
use num_bigint::BigInt;
use num_traits::{Signed, Zero};

/// How far from its old value a hole is tried before the solver is asked.
const NEARBY: i32 = 4;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Term {
    Constant(BigInt),
    Hole(usize),
    /// Never a shift.
    Operation(ArithmeticOp, Rc<[Term; 2]>),
}

/// `None` for a shift.
pub(crate) fn calculate(op: ArithmeticOp, a: &BigInt, b: &BigInt) -> Option<BigInt> {
    Some(match op {
        ArithmeticOp::Add => a + b,
        ArithmeticOp::Subtract => a - b,
        ArithmeticOp::Multiply => a * b,
        ArithmeticOp::Divide if b.is_zero() => -a.signum(),
        ArithmeticOp::Divide => a / b,
        ArithmeticOp::Remainder if b.is_zero() => a.clone(),
        ArithmeticOp::Remainder => a % b,
        ArithmeticOp::ShiftLeft | ArithmeticOp::ShiftRight | ArithmeticOp::ShiftRightLogical => return None,
    })
}

pub(crate) fn compare(comparison: Comparison, a: &BigInt, b: &BigInt) -> bool {
    match comparison {
        Comparison::Equal => a == b,
        Comparison::Less => a < b,
        Comparison::LessOrEqual => a <= b,
        Comparison::Greater => a > b,
        Comparison::GreaterOrEqual => a >= b,
    }
}

impl Term {
    /// `None` for a shift.
    pub fn combine(op: ArithmeticOp, a: Self, b: Self) -> Option<Self> {
        match (&a, &b) {
            (Self::Constant(a), Self::Constant(b)) => calculate(op, a, b).map(Self::Constant),
            _ => calculate(op, &BigInt::ZERO, &BigInt::ZERO).map(|_| Self::Operation(op, Rc::new([a, b]))),
        }
    }

    /// A balanced tree, with the constants added up.
    pub fn sum(terms: &[Self]) -> Self {
        match terms {
            [] => Self::Constant(BigInt::ZERO),
            [only] => only.clone(),
            _ => {
                let (left, right) = terms.split_at(terms.len() / 2);
                Self::combine(ArithmeticOp::Add, Self::sum(left), Self::sum(right))
                    .expect("a sum is no shift")
            }
        }
    }

    pub fn is_constant(&self) -> bool {
        matches!(self, Self::Constant(_))
    }

    fn value(&self, holes: &[BigInt]) -> BigInt {
        match self {
            Self::Constant(number) => number.clone(),
            Self::Hole(hole) => holes[*hole].clone(),
            Self::Operation(op, sides) => {
                calculate(*op, &sides[0].value(holes), &sides[1].value(holes)).unwrap_or_default()
            }
        }
    }

    fn visit_leaves(&self, visit: &mut impl FnMut(&Self)) {
        match self {
            Self::Operation(_, sides) => sides.iter().for_each(|side| side.visit_leaves(visit)),
            leaf => visit(leaf),
        }
    }

    fn encode(&self, circuit: &mut Circuit, holes: &HashMap<usize, Bits>) -> Bits {
        let (op, sides) = match self {
            Self::Constant(number) => return Bits::constant(number),
            Self::Hole(hole) => return holes[hole].clone(),
            Self::Operation(op, sides) => (op, sides),
        };
        let (a, b) = (sides[0].encode(circuit, holes), sides[1].encode(circuit, holes));
        match op {
            ArithmeticOp::Add => circuit.add(&a, &b),
            ArithmeticOp::Subtract => circuit.subtract(&a, &b),
            ArithmeticOp::Multiply => circuit.multiply(&a, &b, usize::MAX),
            ArithmeticOp::Divide => circuit.divide(&a, &b).0,
            _ => circuit.divide(&a, &b).1,
        }
    }
}

/// A comparison that had this outcome in a violation.
#[derive(Clone, Debug)]
pub(crate) struct Condition {
    pub comparison: Comparison,
    pub sides: [Term; 2],
    pub outcome: bool,
}

impl Condition {
    fn is_escaped(&self, holes: &[BigInt]) -> bool {
        compare(self.comparison, &self.sides[0].value(holes), &self.sides[1].value(holes)) != self.outcome
    }

    fn gap(&self, holes: &[BigInt]) -> BigInt {
        self.sides[0].value(holes) - self.sides[1].value(holes)
    }

    fn escape(&self, circuit: &mut Circuit, holes: &HashMap<usize, Bits>) -> Lit {
        let [a, b] = [0, 1].map(|side| self.sides[side].encode(circuit, holes));
        circuit.compare(self.comparison, &a, &b).signed(!self.outcome)
    }
}

/// The holes' values, and the violations that they must all escape.
pub(crate) struct Chooser {
    pub values: Vec<BigInt>,
    homes: Vec<BigInt>,
    /// Each violation's conditions, with the holes that they read.
    traps: Vec<(Vec<Condition>, BTreeSet<usize>)>,
    /// By hole.
    traps_of: Vec<Vec<usize>>,
}

impl Chooser {
    pub fn new(values: Vec<BigInt>, homes: Vec<BigInt>) -> Self {
        Self { traps_of: vec![Vec::new(); values.len()], values, homes, traps: Vec::new() }
    }

    pub fn avoid(&mut self, conditions: Vec<Condition>) {
        let mut holes = BTreeSet::new();
        for side in conditions.iter().flat_map(|condition| &condition.sides) {
            side.visit_leaves(&mut |leaf| {
                holes.extend(if let Term::Hole(hole) = leaf { Some(*hole) } else { None })
            });
        }
        holes.iter().for_each(|&hole| self.traps_of[hole].push(self.traps.len()));
        self.traps.push((conditions, holes));
    }

    /// Moves to values that escape every violation, or gives some, by position, that no values escape.
    /// `is_taken` says which numbers the state already holds.
    pub fn choose(
        &mut self,
        is_taken: &dyn Fn(&BigInt) -> bool,
        options: embee_sat::Options,
    ) -> Result<Option<Vec<usize>>, Stop> {
        for trap in 0..self.traps.len() {
            let holes = self.traps[trap].1.clone();
            if self.is_escaped(trap) || holes.into_iter().rev().any(|hole| self.try_alone(hole, is_taken)) {
                continue;
            }
            let (traps, holes) = self.connected(trap);
            if holes.is_empty() || !self.solve(&traps, &holes, options)? {
                return Ok(Some(traps));
            }
        }
        Ok(None)
    }

    fn is_escaped(&self, trap: usize) -> bool {
        self.traps[trap].0.iter().any(|condition| condition.is_escaped(&self.values))
    }

    /// Looks for a value of one hole that escapes all the violations which read it.
    fn try_alone(&mut self, hole: usize, is_taken: &dyn Fn(&BigInt) -> bool) -> bool {
        let before = self.values[hole].clone();
        for candidate in self.candidates(hole, is_taken) {
            self.values[hole] = candidate;
            if self.traps_of[hole].iter().all(|&trap| self.is_escaped(trap)) {
                return true;
            }
        }
        self.values[hole] = before;
        false
    }

    /// The numbers near the old value, and those around the points where a condition would turn if it
    /// were linear. After a clash with one number, numbers that nothing holds come first.
    fn candidates(&mut self, hole: usize, is_taken: &dyn Fn(&BigInt) -> bool) -> Vec<BigInt> {
        let (home, mut has_clashed) = (&self.homes[hole], false);
        let mut candidates: Vec<BigInt> = (-NEARBY..=NEARBY).map(|step| home + step).collect();
        for condition in self.traps_of[hole].iter().flat_map(|&trap| &self.traps[trap].0) {
            has_clashed |= condition.comparison == Comparison::Equal && condition.outcome;
            let gap = condition.gap(&self.values);
            self.values[hole] += 1;
            let slope = condition.gap(&self.values) - &gap;
            self.values[hole] -= 1;
            if !slope.is_zero() {
                let root = &self.values[hole] - gap / slope;
                candidates.extend([&root - 1, &root + 1, root]);
            }
        }
        if has_clashed {
            let is_free = |number: &BigInt| !is_taken(number) && !self.values.contains(number);
            candidates.extend((1_u64..).map(|step| home + step).filter(is_free).take(NEARBY as usize));
        }
        candidates
            .sort_by_cached_key(|n| (has_clashed && is_taken(n), (n - home).abs(), n.is_negative(), -n));
        candidates.dedup();
        candidates
    }

    /// The violations and holes that are tied to this violation through shared holes.
    fn connected(&self, trap: usize) -> (Vec<usize>, BTreeSet<usize>) {
        let (mut traps, mut holes, mut pending) = (BTreeSet::new(), BTreeSet::new(), vec![trap]);
        while let Some(trap) = pending.pop() {
            if traps.insert(trap) {
                let met = self.traps[trap].1.iter().filter(|&&hole| holes.insert(hole));
                pending.extend(met.flat_map(|&hole| &self.traps_of[hole]));
            }
        }
        (traps.into_iter().collect(), holes)
    }

    /// Searches ever further from the old values, up to the square of the largest number involved.
    fn solve(
        &mut self,
        traps: &[usize],
        holes: &BTreeSet<usize>,
        options: embee_sat::Options,
    ) -> Result<bool, Stop> {
        let mut bits = holes.iter().map(|&hole| self.homes[hole].bits()).max().unwrap_or(0);
        for side in traps.iter().flat_map(|&trap| &self.traps[trap].0).flat_map(|condition| &condition.sides)
        {
            side.visit_leaves(&mut |leaf| {
                bits = bits.max(if let Term::Constant(n) = leaf { n.bits() } else { 0 })
            });
        }
        let widest = width_for(bits);
        if !self.solve_within(traps, holes, widest, options)? {
            return Ok(false);
        }
        for width in [3, 6, 12].into_iter().filter(|&width| width < widest) {
            if self.solve_within(traps, holes, width, options)? {
                break;
            }
        }
        Ok(true)
    }

    fn solve_within(
        &mut self,
        traps: &[usize],
        holes: &BTreeSet<usize>,
        width: usize,
        options: embee_sat::Options,
    ) -> Result<bool, Stop> {
        let spec = Spec::default();
        let nothing = State::empty(&spec, Universe::named(Vec::new()).into(), Integers::Exact);
        let mut problem = Problem::new(&spec, &Bounds::between(nothing.clone(), nothing), options)?;
        let circuit = problem.circuit();
        let steps: Vec<Bits> = holes.iter().map(|_| (0..width).map(|_| circuit.input()).collect()).collect();
        let moved =
            |(&hole, step): (&usize, &Bits)| (hole, circuit.add(&Bits::constant(&self.homes[hole]), step));
        let numbers: HashMap<usize, Bits> = holes.iter().zip(&steps).map(moved).collect();
        for &trap in traps {
            let escapes =
                self.traps[trap].0.iter().map(|condition| condition.escape(problem.circuit(), &numbers));
            let clause: Vec<Lit> = escapes.collect();
            problem.add_clause(&clause);
        }
        let is_found = problem.solve(&[])? == Outcome::Satisfiable;
        for (&hole, step) in holes.iter().zip(&steps).filter(|_| is_found) {
            self.values[hole] = &self.homes[hole] + step.read(|bit| problem.value(bit));
        }
        Ok(is_found)
    }
}

/// The bits that a solver gets for a new integer, where the numbers around it have this many.
pub(crate) fn width_for(bits: u64) -> usize {
    2 * bits as usize + 6
}
