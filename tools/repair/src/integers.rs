//! Chooses the integers that a repair adds.
//!
//! The search does not try integers one by one. It adds a tuple with a *hole*, which is an integer variable.
//! A violation that depends on holes yields the comparisons that it relied on. To *escape* the violation, at
//! least one of them must come out the other way. Likely values are tried first, and a SAT solver decides the
//! rest.
//!
//! Invariant: when [`Chooser::choose`] finds values, they escape every violation recorded so far.
//!
//! ```text
//! fact         all a: Account | a.balance >= 0
//! draft        replaces a balance of -5 by the hole h, whose first guess is -5
//! violation    relies on `h >= 0` being false
//! choice       h = 0, the nearest value that escapes
//! ```

use std::collections::BTreeSet;
use std::rc::Rc;

use embee_sat::{Bits, Bounds, Circuit, Lit, Problem, Satisfiability};
use embee_spec::{ArithmeticOp, Comparison, TypedSpec};
use embee_state::{Integers, State, Stop, Universe};
use foldhash::HashMap;
use num_bigint::BigInt;
use num_traits::{Signed, Zero};

/// How far from its old value a hole is tried before the solver is asked.
const NEARBY: i32 = 4;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum IntTerm {
    Constant(BigInt),
    Hole(usize),
    /// The operator is never a shift, because the encoding has no circuit for one.
    Operation(ArithmeticOp, Rc<[IntTerm; 2]>),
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

impl IntTerm {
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
pub(crate) struct HoleCondition {
    pub comparison: Comparison,
    pub sides: [IntTerm; 2],
    pub outcome: bool,
}

impl HoleCondition {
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
    preferred: Vec<BigInt>,
    /// Each violation's conditions, with the holes that they read.
    violations: Vec<(Vec<HoleCondition>, BTreeSet<usize>)>,
    /// For each hole, the indices of the violations that read it.
    violations_of: Vec<Vec<usize>>,
}

impl Chooser {
    pub fn new(values: Vec<BigInt>, preferred: Vec<BigInt>) -> Self {
        Self { violations_of: vec![Vec::new(); values.len()], values, preferred, violations: Vec::new() }
    }

    pub fn avoid(&mut self, conditions: Vec<HoleCondition>) {
        let mut holes = BTreeSet::new();
        for side in conditions.iter().flat_map(|condition| &condition.sides) {
            side.visit_leaves(&mut |leaf| {
                holes.extend(if let IntTerm::Hole(hole) = leaf { Some(*hole) } else { None })
            });
        }
        holes.iter().for_each(|&hole| self.violations_of[hole].push(self.violations.len()));
        self.violations.push((conditions, holes));
    }

    /// Sets values that escape every violation, and returns `None`. If there are no such values, it returns
    /// the indices of some violations that cannot all be escaped. `is_taken` says which numbers the state
    /// already holds.
    pub fn choose(
        &mut self,
        is_taken: &dyn Fn(&BigInt) -> bool,
        options: embee_sat::SatOptions,
    ) -> Result<Option<Vec<usize>>, Stop> {
        for violation in 0..self.violations.len() {
            let holes = self.violations[violation].1.clone();
            if self.is_escaped(violation)
                || holes.into_iter().rev().any(|hole| self.try_alone(hole, is_taken))
            {
                continue;
            }
            let (violations, holes) = self.connected(violation);
            if holes.is_empty() || !self.solve(&violations, &holes, options)? {
                return Ok(Some(violations));
            }
        }
        Ok(None)
    }

    fn is_escaped(&self, violation: usize) -> bool {
        self.violations[violation].0.iter().any(|condition| condition.is_escaped(&self.values))
    }

    /// Looks for a value of one hole that escapes all the violations which read it.
    fn try_alone(&mut self, hole: usize, is_taken: &dyn Fn(&BigInt) -> bool) -> bool {
        let before = self.values[hole].clone();
        for candidate in self.candidates(hole, is_taken) {
            self.values[hole] = candidate;
            if self.violations_of[hole].iter().all(|&violation| self.is_escaped(violation)) {
                return true;
            }
        }
        self.values[hole] = before;
        false
    }

    /// The values worth trying: those near the old value, and those where a comparison would flip if it were
    /// linear in the hole. If a violation came from two numbers being equal, numbers that the state does not
    /// hold come first.
    fn candidates(&mut self, hole: usize, is_taken: &dyn Fn(&BigInt) -> bool) -> Vec<BigInt> {
        let (preferred, mut has_clashed) = (&self.preferred[hole], false);
        let mut candidates: Vec<BigInt> = (-NEARBY..=NEARBY).map(|step| preferred + step).collect();
        for condition in self.violations_of[hole].iter().flat_map(|&violation| &self.violations[violation].0)
        {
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
            candidates.extend((1_u64..).map(|step| preferred + step).filter(is_free).take(NEARBY as usize));
        }
        candidates
            .sort_by_cached_key(|n| (has_clashed && is_taken(n), (n - preferred).abs(), n.is_negative(), -n));
        candidates.dedup();
        candidates
    }

    /// The violations and holes that are tied to this violation through shared holes.
    fn connected(&self, violation: usize) -> (Vec<usize>, BTreeSet<usize>) {
        let (mut violations, mut holes, mut pending) = (BTreeSet::new(), BTreeSet::new(), vec![violation]);
        while let Some(violation) = pending.pop() {
            if violations.insert(violation) {
                let met = self.violations[violation].1.iter().filter(|&&hole| holes.insert(hole));
                pending.extend(met.flat_map(|&hole| &self.violations_of[hole]));
            }
        }
        (violations.into_iter().collect(), holes)
    }

    /// Searches ever further from the old values, up to the square of the largest number involved.
    fn solve(
        &mut self,
        violations: &[usize],
        holes: &BTreeSet<usize>,
        options: embee_sat::SatOptions,
    ) -> Result<bool, Stop> {
        let mut bits = holes.iter().map(|&hole| self.preferred[hole].bits()).max().unwrap_or(0);
        for side in violations
            .iter()
            .flat_map(|&violation| &self.violations[violation].0)
            .flat_map(|condition| &condition.sides)
        {
            side.visit_leaves(&mut |leaf| {
                bits = bits.max(if let IntTerm::Constant(n) = leaf { n.bits() } else { 0 })
            });
        }
        let widest = width_for(bits);
        if !self.solve_within(violations, holes, widest, options)? {
            return Ok(false);
        }
        for width in [3, 6, 12].into_iter().filter(|&width| width < widest) {
            if self.solve_within(violations, holes, width, options)? {
                break;
            }
        }
        Ok(true)
    }

    fn solve_within(
        &mut self,
        violations: &[usize],
        holes: &BTreeSet<usize>,
        width: usize,
        options: embee_sat::SatOptions,
    ) -> Result<bool, Stop> {
        let spec = TypedSpec::default();
        let nothing = State::empty(&spec, Universe::named(Vec::new()).into(), Integers::Exact);
        let mut problem = Problem::new(&spec, &Bounds::between(nothing.clone(), nothing), options)?;
        let circuit = problem.circuit();
        let steps: Vec<Bits> = holes.iter().map(|_| (0..width).map(|_| circuit.input()).collect()).collect();
        let moved = |(&hole, step): (&usize, &Bits)| {
            (hole, circuit.add(&Bits::constant(&self.preferred[hole]), step))
        };
        let numbers: HashMap<usize, Bits> = holes.iter().zip(&steps).map(moved).collect();
        for &violation in violations {
            let escapes = self.violations[violation]
                .0
                .iter()
                .map(|condition| condition.escape(problem.circuit(), &numbers));
            let clause: Vec<Lit> = escapes.collect();
            problem.add_clause(&clause);
        }
        let is_found = problem.solve(&[])? == Satisfiability::Satisfiable;
        if is_found {
            for (&hole, step) in holes.iter().zip(&steps) {
                self.values[hole] = &self.preferred[hole] + step.read(|bit| problem.value(bit));
            }
        }
        Ok(is_found)
    }
}

/// The bits that a solver gets for a new integer, where the numbers around it have this many.
pub(crate) fn width_for(bits: u64) -> usize {
    2 * bits as usize + 6
}
