//! One hash-consed Boolean circuit, with constants folded as it is built.
//!
//! A node's operands are older than the node. Gates never fail: past the budget they return a
//! meaningless literal and the circuit stays exhausted, which every reader of a result checks.

mod bits;
mod counting;
mod overflow;
mod template;
mod unary;

use std::hash::BuildHasher;
use std::ops::{Not, Range};

pub use bits::Bits;
use embee_spec::Diagnostic;
use embee_state::Stop;
use foldhash::HashMap;
use foldhash::fast::FixedState;
use hashbrown::HashTable;
use smallvec::SmallVec;
pub(crate) use template::Template;

/// A node of a circuit, or its negation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Lit(u32);

impl Lit {
    pub const FALSE: Self = Self(0);
    pub const TRUE: Self = Self(1);

    pub fn as_constant(self) -> Option<bool> {
        (self.node() == 0).then_some(self == Self::TRUE)
    }

    /// The literal itself if `positive`, or else its negation.
    #[must_use]
    pub fn signed(self, positive: bool) -> Self {
        Self(self.0 ^ u32::from(!positive))
    }

    pub(crate) fn of_node(node: usize) -> Self {
        Self((node as u32) << 1)
    }

    pub(crate) fn node(self) -> usize {
        (self.0 >> 1) as usize
    }

    pub(crate) fn is_positive(self) -> bool {
        self.0 & 1 == 0
    }

    pub(crate) fn code(self) -> usize {
        self.0 as usize
    }
}

impl From<bool> for Lit {
    fn from(value: bool) -> Self {
        Self(u32::from(value))
    }
}

impl Not for Lit {
    type Output = Self;

    fn not(self) -> Self {
        Self(self.0 ^ 1)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Gate {
    False,
    Input,
    /// Kleene's third value: what the translation could not work out.
    Unknown,
    And,
    /// Condition, then, otherwise.
    Ite,
    /// The body, then the inputs that it binds: true if some values of those make the body true.
    Exists,
}

#[derive(Clone, Copy)]
struct GateNode {
    gate: Gate,
    /// It depends on an unknown.
    doubtful: bool,
    /// It depends on an `Exists` gate.
    quantified: bool,
    /// How many gates read it, up to 255.
    readers: u8,
    start: u32,
    end: u32,
}

pub struct Circuit {
    nodes: Vec<GateNode>,
    operands: Vec<Lit>,
    shared: HashTable<u32>,
    /// Each unknown with the reason for it.
    unknowns: Vec<(Lit, Diagnostic)>,
    /// The memo of [`Self::despite_overflows`]. Each overflow is entered when it is made.
    despite_overflows: HashMap<Lit, Lit>,
    /// The totalizer behind each number that is a small count.
    counts: HashMap<Bits, Vec<Lit>>,
    inputs: usize,
    budget: usize,
}

impl Circuit {
    /// `budget` limits the number of inputs and operands.
    pub(crate) fn new(budget: usize) -> Self {
        let constant =
            GateNode { gate: Gate::False, doubtful: false, quantified: false, readers: 0, start: 0, end: 0 };
        Self {
            nodes: vec![constant],
            operands: Vec::new(),
            shared: HashTable::new(),
            unknowns: Vec::new(),
            despite_overflows: HashMap::default(),
            counts: HashMap::default(),
            inputs: 0,
            budget: budget.min(1 << 30),
        }
    }

    /// A new variable.
    pub fn input(&mut self) -> Lit {
        if self.is_exhausted() {
            return Lit::FALSE;
        }
        self.inputs += 1;
        self.push(Gate::Input, &[])
    }

    pub fn and(&mut self, a: Lit, b: Lit) -> Lit {
        let (low, high) = if a < b { (a, b) } else { (b, a) };
        if low == Lit::TRUE || low == high {
            high
        } else if low == Lit::FALSE || (low == !high && !self.is_doubtful(low)) {
            Lit::FALSE
        } else {
            self.absorbed(low, high).unwrap_or_else(|| self.share(Gate::And, &[low, high]))
        }
    }

    /// The conjunction in a simpler form, if the newer literal is a small gate that reads the older.
    fn absorbed(&mut self, older: Lit, newer: Lit) -> Option<Lit> {
        let (Gate::And, &[x, y], false) = (self.gate(newer), self.operands(newer), self.is_doubtful(newer))
        else {
            return None;
        };
        let (same, other) =
            [(x, y), (y, x)].into_iter().find(|(operand, _)| operand.node() == older.node())?;
        Some(match (newer.is_positive(), same == older) {
            (true, true) => newer,
            (true, false) => Lit::FALSE,
            (false, true) => self.and(older, !other),
            (false, false) => older,
        })
    }

    pub fn or(&mut self, a: Lit, b: Lit) -> Lit {
        !self.and(!a, !b)
    }

    pub fn implies(&mut self, a: Lit, b: Lit) -> Lit {
        self.or(!a, b)
    }

    pub fn iff(&mut self, a: Lit, b: Lit) -> Lit {
        self.ite(a, b, !b)
    }

    pub fn xor(&mut self, a: Lit, b: Lit) -> Lit {
        !self.iff(a, b)
    }

    pub fn all(&mut self, lits: impl IntoIterator<Item = Lit>) -> Lit {
        let mut lits: SmallVec<[Lit; 16]> = lits.into_iter().filter(|&lit| lit != Lit::TRUE).collect();
        lits.sort_unstable();
        lits.dedup();
        match lits[..] {
            [] => Lit::TRUE,
            [only] => only,
            [Lit::FALSE, ..] => Lit::FALSE,
            _ if lits.windows(2).any(|pair| pair[0] == !pair[1] && !self.is_doubtful(pair[0])) => Lit::FALSE,
            _ => self.share(Gate::And, &lits),
        }
    }

    pub fn any(&mut self, lits: impl IntoIterator<Item = Lit>) -> Lit {
        !self.all(lits.into_iter().map(Not::not))
    }

    pub fn ite(&mut self, condition: Lit, then: Lit, otherwise: Lit) -> Lit {
        if condition == Lit::TRUE || then == otherwise {
            return then;
        }
        if !condition.is_positive() {
            return self.ite(!condition, otherwise, then);
        }
        let folds = |lit: Lit| lit.node() == 0 || lit.node() == condition.node();
        if self.is_doubtful(condition) {
            // The clauses of an `Ite` gate assume a two-valued condition.
            let (yes, no) = (self.and(condition, then), self.and(!condition, otherwise));
            self.or(yes, no)
        } else if condition == Lit::FALSE {
            otherwise
        } else if folds(then) {
            let holds = then == Lit::TRUE || then == condition;
            if holds { self.or(condition, otherwise) } else { self.and(!condition, otherwise) }
        } else if folds(otherwise) {
            let holds = otherwise == Lit::TRUE || otherwise == !condition;
            if holds { self.or(!condition, then) } else { self.and(condition, then) }
        } else if then == !otherwise && then < condition && !self.is_doubtful(then) {
            self.ite(then, condition, !condition)
        } else {
            let sign = then.is_positive();
            self.share(Gate::Ite, &[condition, then.signed(sign), otherwise.signed(sign)]).signed(sign)
        }
    }

    /// True if some values of the `bound` inputs make `body` true. Nothing else may read them.
    pub(crate) fn exists(&mut self, bound: &[Lit], body: Lit) -> Lit {
        if bound.is_empty() || body.as_constant().is_some() {
            return body;
        }
        self.share(Gate::Exists, &[&[body], bound].concat())
    }

    pub(crate) fn unknown(&mut self, reason: Diagnostic) -> Lit {
        if let Some(&(lit, _)) = self.unknowns.iter().find(|(_, known)| *known == reason) {
            return lit;
        }
        let lit = self.push(Gate::Unknown, &[]);
        self.unknowns.push((lit, reason));
        lit
    }

    /// Why a literal may be unknown: the reason for one of the unknowns that it depends on.
    pub(crate) fn doubt(&self, mut lit: Lit) -> Stop {
        while let Some(&operand) = self.operands(lit).iter().find(|&&operand| self.is_doubtful(operand)) {
            lit = operand;
        }
        let known = self.unknowns.iter().find(|(unknown, _)| unknown.node() == lit.node());
        let reason = known.map(|(_, reason)| reason.clone());
        Stop::Undecided(Box::new(reason.unwrap_or_else(|| Diagnostic::error("the value is unknown"))))
    }

    pub(crate) fn gate(&self, lit: Lit) -> Gate {
        self.nodes[lit.node()].gate
    }

    pub(crate) fn operands(&self, lit: Lit) -> &[Lit] {
        &self.operands[self.nodes[lit.node()].range()]
    }

    pub(crate) fn is_doubtful(&self, lit: Lit) -> bool {
        self.nodes[lit.node()].doubtful
    }

    /// Whether the literal has no unknown and no quantifier, so that unit propagation decides it once the
    /// inputs have values.
    pub(crate) fn is_plain(&self, lit: Lit) -> bool {
        !self.is_doubtful(lit) && !self.nodes[lit.node()].quantified
    }

    pub(crate) fn is_shared(&self, lit: Lit) -> bool {
        self.nodes[lit.node()].readers > 1
    }

    pub(crate) fn node_count(&self) -> usize {
        self.nodes.len()
    }

    pub(crate) fn input_count(&self) -> usize {
        self.inputs
    }

    pub(crate) fn gate_count(&self) -> usize {
        self.shared.len()
    }

    pub(crate) fn budget(&self) -> usize {
        self.budget
    }

    /// Fails unless `more` inputs or operands still fit.
    pub(crate) fn reserve(&self, more: usize) -> Result<(), Stop> {
        if self.size().saturating_add(more) <= self.budget { Ok(()) } else { Err(too_large(self.budget)) }
    }

    pub(crate) fn size(&self) -> usize {
        self.inputs + self.operands.len()
    }

    fn is_exhausted(&self) -> bool {
        self.size() > self.budget
    }

    fn share(&mut self, gate: Gate, operands: &[Lit]) -> Lit {
        let hash = |gate: Gate, operands: &[Lit]| FixedState::default().hash_one((gate, operands));
        let wanted = hash(gate, operands);
        let same = |&index: &u32| {
            let node = &self.nodes[index as usize];
            node.gate == gate && self.operands[node.range()] == *operands
        };
        if let Some(&index) = self.shared.find(wanted, same) {
            return Lit::of_node(index as usize);
        }
        if self.is_exhausted() {
            return Lit::FALSE;
        }
        let lit = self.push(gate, operands);
        self.shared.insert_unique(wanted, lit.node() as u32, |&index| {
            let node = &self.nodes[index as usize];
            hash(node.gate, &self.operands[node.range()])
        });
        lit
    }

    fn push(&mut self, gate: Gate, operands: &[Lit]) -> Lit {
        let (mut doubtful, mut quantified) = (gate == Gate::Unknown, gate == Gate::Exists);
        for operand in operands {
            let node = &mut self.nodes[operand.node()];
            node.readers = node.readers.saturating_add(1);
            doubtful |= node.doubtful;
            quantified |= node.quantified;
        }
        let start = self.operands.len() as u32;
        self.operands.extend_from_slice(operands);
        let end = self.operands.len() as u32;
        self.nodes.push(GateNode { gate, doubtful, quantified, readers: 0, start, end });
        Lit::of_node(self.nodes.len() - 1)
    }
}

impl GateNode {
    fn range(&self) -> Range<usize> {
        self.start as usize..self.end as usize
    }
}

pub(crate) fn too_large(budget: usize) -> Stop {
    let message = format!("the Boolean formula is too large: it passes the limit of {budget}");
    let help = "use a smaller scope or state, or raise the limit with --max-circuit";
    Stop::Undecided(Box::new(Diagnostic::error(message).help(help)))
}
