//! What the generators of text share: the names in scope, and their types.
//!
//! All text is well typed, and every compound part is in parentheses.

use embee_state::Integers;
use fastrand::Rng;

use crate::CaseOptions;

/// The type of one column.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ColumnType {
    Node,
    Owner,
    Rank,
    Color,
    Int,
    Text,
}

/// A signature, field, variable or function, as text to use.
#[derive(Clone)]
pub struct TypedName {
    pub text: String,
    pub columns: Vec<ColumnType>,
}

pub struct FormulaGenerator {
    pub rng: Rng,
    pub options: CaseOptions,
    pub declared: Vec<TypedName>,
    pub variables: Vec<TypedName>,
    /// Functions from a set of nodes to a set of nodes.
    pub functions: Vec<&'static str>,
    /// Predicates of two sets of nodes.
    pub predicates: Vec<&'static str>,
    pub has_ordering: bool,
    /// The text so far uses something that may be undecided.
    pub is_unbounded: bool,
    variables_made: usize,
}

impl FormulaGenerator {
    pub fn new(rng: Rng, options: CaseOptions) -> Self {
        Self {
            rng,
            options,
            declared: Vec::new(),
            variables: Vec::new(),
            functions: Vec::new(),
            predicates: Vec::new(),
            has_ordering: false,
            is_unbounded: false,
            variables_made: 0,
        }
    }

    /// A closed formula or expression, and whether it is bounded.
    pub fn probe(&mut self) -> (String, bool) {
        (self.is_unbounded, self.variables_made) = (false, 0);
        let depth = self.rng.usize(self.options.depth.div_ceil(2)..=self.options.depth);
        let text = match self.rng.u8(..20) {
            0..=5 => self.idiom(depth),
            6..=9 => self.quantified(depth),
            10..=14 => self.formula(depth),
            15 | 16 => self.integer(depth),
            _ => {
                let columns = self.columns();
                self.relation(&columns, depth)
            }
        };
        (text, !self.is_unbounded)
    }

    pub fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())].clone()
    }

    pub fn one_in(&mut self, chances: u8) -> bool {
        self.rng.u8(..chances) == 0
    }

    /// Whether something that may be undecided can be used here; if so, the caller must use it.
    pub fn use_unbounded(&mut self) -> bool {
        let is_finite = self.options.integers != Some(Integers::Exact);
        self.is_unbounded |= self.options.unbounded && !is_finite;
        self.options.unbounded || is_finite
    }

    pub fn column(&mut self) -> ColumnType {
        match self.rng.u8(..20) {
            0..=10 => ColumnType::Node,
            11..=13 => ColumnType::Owner,
            14..=16 => ColumnType::Int,
            17 => ColumnType::Rank,
            18 => ColumnType::Color,
            _ => ColumnType::Text,
        }
    }

    /// The type of a relation: mostly a set, and otherwise mostly that of a field.
    pub fn columns(&mut self) -> Vec<ColumnType> {
        match self.rng.u8(..10) {
            0..=5 => vec![self.column()],
            6 => vec![ColumnType::Node; 2],
            7 => vec![self.column(), self.column()],
            _ => self.declared[self.rng.usize(..self.declared.len())].columns.clone(),
        }
    }

    /// Brings a new variable into scope, until the enclosing [`Self::scoped`] ends.
    pub fn declare(&mut self, columns: &[ColumnType]) -> String {
        let text = format!("v{}", self.variables_made);
        self.variables_made += 1;
        self.variables.push(TypedName { text: text.clone(), columns: columns.to_vec() });
        text
    }

    pub fn scoped(&mut self, make: impl FnOnce(&mut Self) -> String) -> String {
        let outer = self.variables.len();
        let text = make(self);
        self.variables.truncate(outer);
        text
    }
}
