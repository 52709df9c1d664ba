//! Where an expression is read: the step, and what its variables stand for.

use std::cell::RefCell;
use std::rc::Rc;

use embee_spec::{Decl, ExprId, VarId};
use embee_state::Value;

use crate::halt::{Halt, Outcome};
use crate::set::Set;
use crate::term::Term;

#[derive(Clone)]
pub struct Scope {
    pub step: usize,
    /// Some variable stands for many values at once, so the result is only used to skip work.
    pub tentative: bool,
    /// The binary logarithm of how many subsets the enclosing quantifiers try.
    pub subset_bits: usize,
    innermost: Option<Rc<Link>>,
}

struct Link {
    var: VarId,
    meaning: Meaning,
    outer: Option<Rc<Link>>,
}

pub enum Meaning {
    Value(Term),
    /// Bound by name: read in `scope`, but at the step of each use.
    Name {
        expr: ExprId,
        scope: Scope,
        by_step: RefCell<Vec<(usize, Term)>>,
    },
}

impl Scope {
    pub fn at(step: usize) -> Self {
        Self { step, tentative: false, subset_bits: 0, innermost: None }
    }

    pub fn moved_to(&self, step: usize) -> Self {
        Self { step, ..self.clone() }
    }

    pub fn tentatively(&self) -> Self {
        Self { tentative: true, ..self.clone() }
    }

    pub fn without_variables(&self) -> Self {
        Self { innermost: None, ..*self }
    }

    pub fn bind(&self, var: VarId, term: Term) -> Self {
        self.with(var, Meaning::Value(term))
    }

    pub fn bind_value(&self, var: VarId, value: Value) -> Self {
        self.bind(var, Term::Set(Set::singleton(value)))
    }

    pub fn bind_name(&self, var: VarId, expr: ExprId, scope: &Self) -> Self {
        self.with(var, Meaning::Name { expr, scope: scope.clone(), by_step: RefCell::default() })
    }

    fn with(&self, var: VarId, meaning: Meaning) -> Self {
        Self { innermost: Some(Rc::new(Link { var, meaning, outer: self.innermost.clone() })), ..*self }
    }

    pub fn lookup(&self, var: VarId) -> Option<&Meaning> {
        let mut links = std::iter::successors(self.innermost.as_deref(), |link| link.outer.as_deref());
        links.find(|link| link.var == var).map(|link| &link.meaning)
    }

    /// The one value that each of these variables has.
    pub fn row(&self, decls: &[Decl]) -> Outcome<Vec<Value>> {
        let value = |decl: &Decl| match self.lookup(decl.var) {
            Some(Meaning::Value(Term::Set(set))) => {
                set.table().cells().first().copied().ok_or(Halt::Indefinite)
            }
            _ => Err(Halt::Indefinite),
        };
        decls.iter().map(value).collect()
    }
}
