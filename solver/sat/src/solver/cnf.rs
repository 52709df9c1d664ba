//! Turns a circuit into clauses, by the Plaisted-Greenbaum encoding.
//!
//! Each literal that is used gets a DIMACS number. Invariant: the number implies the literal. The converse
//! gets clauses only if the negated literal is used too. So `g = a and b` gives `(-g a)` and `(-g b)`, and
//! only a use of `not g` adds `(g -a -b)`.
//!
//! A doubtful gate has one variable for each sign, because it may be neither true nor false. Every unknown,
//! of either sign, is the variable [`OPTIMISTIC`]. Assuming it false leaves the models that are certain, and
//! assuming it true gives all that are possible.

use embee_spec::with_stack;
use smallvec::SmallVec;

use crate::circuit::{Circuit, Gate, Lit};

pub(super) const OPTIMISTIC: i32 = 1;

/// A gate is written into its only reader's clauses unless that repeats more literals than this.
const LONGEST_REPEATED_PREFIX: usize = 3;

type CnfClause = SmallVec<[i32; 8]>;

#[derive(Default)]
pub(super) struct Cnf {
    /// By literal: its number, or 0.
    numbers: Vec<i32>,
    /// By literal: its number is known to imply it.
    defined: Vec<bool>,
    variables: i32,
    /// Clauses not yet taken, each ended by 0.
    pub written: Vec<i32>,
    pub clause_count: usize,
    /// Numbered literals whose clauses are still to be written.
    pending: Vec<Lit>,
    /// Negated `Exists` gates. No clauses say what they mean, so every model is tested against them.
    pub universals: Vec<Lit>,
    pub first_unknown: Option<Lit>,
}

impl Cnf {
    pub fn variable_count(&self) -> usize {
        (self.variables + OPTIMISTIC) as usize
    }

    pub fn known_number(&self, lit: Lit) -> Option<i32> {
        self.numbers.get(lit.code()).copied().filter(|&number| number != 0)
    }

    /// A number that implies the literal.
    pub fn encode(&mut self, circuit: &Circuit, lit: Lit) -> i32 {
        self.grow(circuit);
        let number = self.number(circuit, lit);
        self.finish(circuit);
        number
    }

    /// One of the `numbers` or of the `lits` holds.
    pub fn add_clause(&mut self, circuit: &Circuit, numbers: &[i32], lits: &[Lit]) {
        if lits.contains(&Lit::TRUE) {
            return;
        }
        self.grow(circuit);
        let lits: Vec<Lit> = lits.iter().copied().filter(|&lit| lit != Lit::FALSE).collect();
        match (numbers, &lits[..]) {
            ([], &[only]) => self.assert(circuit, only),
            _ => self.write(circuit, numbers.into(), &lits),
        }
        self.finish(circuit);
    }

    fn grow(&mut self, circuit: &Circuit) {
        self.numbers.resize(2 * circuit.node_count(), 0);
        self.defined.resize(2 * circuit.node_count(), false);
    }

    /// Splits conjunctions, so that what is asserted needs no variables of its own.
    fn assert(&mut self, circuit: &Circuit, root: Lit) {
        let mut asserted = vec![root];
        while let Some(lit) = asserted.pop() {
            match (circuit.gate(lit), self.is_private(circuit, lit)) {
                (Gate::And, true) if lit.is_positive() => asserted.extend(circuit.operands(lit).iter().rev()),
                _ => self.write(circuit, CnfClause::new(), &[lit]),
            }
        }
    }

    fn finish(&mut self, circuit: &Circuit) {
        while let Some(lit) = self.pending.pop() {
            let prefix = CnfClause::from_slice(&[-self.numbers[lit.code()]]);
            self.define(circuit, prefix, lit);
        }
    }

    fn number(&mut self, circuit: &Circuit, lit: Lit) -> i32 {
        if circuit.gate(lit) == Gate::Unknown {
            self.first_unknown.get_or_insert(lit);
            return OPTIMISTIC;
        }
        if self.numbers[lit.code()] == 0 {
            self.variables += 1;
            let variable = self.variables + OPTIMISTIC;
            if circuit.is_doubtful(lit) {
                self.numbers[lit.code()] = variable;
            } else {
                let positive = Lit::of_node(lit.node());
                self.numbers[positive.code()] = variable;
                self.numbers[(!positive).code()] = -variable;
            }
        }
        if !std::mem::replace(&mut self.defined[lit.code()], true) && circuit.gate(lit) != Gate::Input {
            self.pending.push(lit);
        }
        self.numbers[lit.code()]
    }

    /// Clauses for "`prefix` or `lit`", from the gate's meaning.
    fn define(&mut self, circuit: &Circuit, prefix: CnfClause, lit: Lit) {
        let (operands, positive) = (circuit.operands(lit), lit.is_positive());
        match circuit.gate(lit) {
            Gate::False if positive => self.write(circuit, prefix, &[]),
            Gate::And if positive => {
                for &operand in operands {
                    self.write(circuit, prefix.clone(), &[operand]);
                }
            }
            Gate::And => {
                let negated: SmallVec<[Lit; 8]> = operands.iter().map(|&operand| !operand).collect();
                self.write(circuit, prefix, &negated);
            }
            Gate::Ite => {
                for (condition, branch) in [(!operands[0], operands[1]), (operands[0], operands[2])] {
                    let mut clause = prefix.clone();
                    clause.extend([condition, branch.signed(positive)].map(|lit| self.number(circuit, lit)));
                    self.write(circuit, clause, &[]);
                }
            }
            Gate::Exists if positive => self.write(circuit, prefix, &operands[..1]),
            Gate::Exists => self.universals.push(lit),
            Gate::False | Gate::Input | Gate::Unknown => {}
        }
    }

    /// Writes "`clause` or one of `lits`", with the gates that nothing else reads opened in place.
    fn write(&mut self, circuit: &Circuit, mut clause: CnfClause, lits: &[Lit]) {
        let mut disjuncts: SmallVec<[Lit; 8]> = lits.into();
        let mut conjunctions: SmallVec<[Lit; 8]> = SmallVec::new();
        while let Some(lit) = disjuncts.pop() {
            match (circuit.gate(lit), self.is_private(circuit, lit)) {
                (Gate::And, true) if !lit.is_positive() => {
                    disjuncts.extend(circuit.operands(lit).iter().map(|&operand| !operand));
                }
                (Gate::And | Gate::Ite, true) => conjunctions.push(lit),
                _ => clause.push(self.number(circuit, lit)),
            }
        }
        if let [only] = conjunctions[..]
            && clause.len() <= LONGEST_REPEATED_PREFIX
        {
            return with_stack(|| self.define(circuit, clause, only));
        }
        clause.extend(conjunctions.iter().map(|&lit| self.number(circuit, lit)));
        self.written.extend_from_slice(&clause);
        self.written.push(0);
        self.clause_count += 1;
    }

    fn is_private(&self, circuit: &Circuit, lit: Lit) -> bool {
        !circuit.is_shared(lit) && self.numbers[lit.code()] == 0
    }
}
