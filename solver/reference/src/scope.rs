//! Where an expression is read: the step, and what its variables stand for.

use std::cell::RefCell;
use std::rc::Rc;

use embee_spec::{Decl, ExprId, VarId};
use embee_state::StateValue;

use crate::halt::{Evaluated, Halt};
use crate::set::Set;
use crate::term::EvalTerm;

#[derive(Clone)]
pub struct EvalScope {
    pub step: usize,
    /// Some variable stands for many values at once, so the result is only used to skip work.
    pub tentative: bool,
    /// The binary logarithm of how many subsets the enclosing quantifiers try.
    pub subset_bits: usize,
    innermost: Option<Rc<ScopeLink>>,
}

struct ScopeLink {
    var: VarId,
    meaning: ScopeValue,
    outer: Option<Rc<ScopeLink>>,
}

pub enum ScopeValue {
    Value(EvalTerm),
    /// Bound by name: read in `scope`, but at the step of each use.
    Name {
        expr: ExprId,
        scope: EvalScope,
        by_step: RefCell<Vec<(usize, EvalTerm)>>,
    },
}

impl EvalScope {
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

    pub fn bind(&self, var: VarId, term: EvalTerm) -> Self {
        self.with(var, ScopeValue::Value(term))
    }

    pub fn bind_value(&self, var: VarId, value: StateValue) -> Self {
        self.bind(var, EvalTerm::Set(Set::singleton(value)))
    }

    pub fn bind_name(&self, var: VarId, expr: ExprId, scope: &Self) -> Self {
        self.with(var, ScopeValue::Name { expr, scope: scope.clone(), by_step: RefCell::default() })
    }

    fn with(&self, var: VarId, meaning: ScopeValue) -> Self {
        Self { innermost: Some(Rc::new(ScopeLink { var, meaning, outer: self.innermost.clone() })), ..*self }
    }

    pub fn lookup(&self, var: VarId) -> Option<&ScopeValue> {
        let mut links = std::iter::successors(self.innermost.as_deref(), |link| link.outer.as_deref());
        links.find(|link| link.var == var).map(|link| &link.meaning)
    }

    /// The one value that each of these variables has.
    pub fn row(&self, decls: &[Decl]) -> Evaluated<Vec<StateValue>> {
        let value = |decl: &Decl| match self.lookup(decl.var) {
            Some(ScopeValue::Value(EvalTerm::Set(set))) => {
                set.table().cells().first().copied().ok_or(Halt::Indefinite)
            }
            _ => Err(Halt::Indefinite),
        };
        decls.iter().map(value).collect()
    }
}
