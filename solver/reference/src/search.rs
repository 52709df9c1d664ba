//! Finding the bindings of some variables that pass a test.
//!
//! Every binding that passes is visited once, in a fixed order. Bindings are skipped only when the
//! test fails with their variables left unknown, and so fails for them all.

use std::ops::ControlFlow;

use embee_spec::{Decl, Diagnostic};
use embee_state::Stop;

use crate::Reference;
use crate::halt::{Doubt, Evaluated, Halt};
use crate::scope::EvalScope;
use crate::set::Set;
use crate::term::EvalTerm;

/// Nested quantifiers over sets try at most 2 to this power of subsets together.
const MAX_SUBSET_BITS: usize = 12;

pub type Flow = ControlFlow<()>;
pub type BindingTest<'t> = &'t dyn Fn(&EvalScope) -> Evaluated<bool>;
pub type BindingVisitor<'v> = &'v mut dyn FnMut(&EvalScope) -> Evaluated<Flow>;

/// The value of a speculative evaluation. Its failures are ignored, except for a timeout.
pub fn attempt<T>(outcome: Evaluated<T>) -> Evaluated<Option<T>> {
    match outcome {
        Err(timeout @ Halt::Stop(Stop::Timeout)) => Err(timeout),
        other => Ok(other.ok()),
    }
}

/// One variable of a search, with what is to be done once it has a value.
pub struct SearchLevel<'s> {
    pub decl: Decl,
    pub later: &'s [Decl],
    pub scope: &'s EvalScope,
    pub test: BindingTest<'s>,
    pub visit: BindingVisitor<'s>,
    pub doubt: Doubt,
}

impl Reference<'_> {
    /// Visits each binding that passes the test. If some test is undecided, so is the search, unless `visit`
    /// ends it early.
    pub(crate) fn search(
        &self,
        decls: &[Decl],
        scope: &EvalScope,
        test: BindingTest,
        visit: BindingVisitor,
    ) -> Evaluated<Flow> {
        let Some((&decl, later)) = decls.split_first() else {
            return if test(scope)? { visit(scope) } else { Ok(Flow::Continue(())) };
        };
        if later.len() >= 2 && attempt(test(&scope.tentatively()))? == Some(false) {
            return Ok(Flow::Continue(()));
        }
        let domain = self.term(decl.domain, scope)?;
        let mut perhaps = |_: &EvalScope| Err(Halt::Indefinite);
        let visit: BindingVisitor = if matches!(domain, EvalTerm::Set(_)) { visit } else { &mut perhaps };
        let mut level = SearchLevel { decl, later, scope, test, visit, doubt: Doubt::default() };
        let flow = if decl.higher_order {
            self.try_subsets(&mut level, domain.upper()?)?
        } else {
            self.try_members(&mut level, domain.upper()?)?
        };
        if flow.is_break() { Ok(flow) } else { level.doubt.or(flow) }
    }

    /// Goes on to the later variables, in a scope that binds this level's.
    pub(crate) fn descend(&self, level: &mut SearchLevel, scope: &EvalScope) -> Evaluated<Flow> {
        let flow = self.search(level.later, scope, level.test, level.visit);
        Ok(level.doubt.defer(flow)?.unwrap_or(Flow::Continue(())))
    }

    fn try_members(&self, level: &mut SearchLevel, domain: &Set) -> Evaluated<Flow> {
        let (listed, intervals) = domain.members(self.universe);
        for &member in listed.cells() {
            if self.descend(level, &level.scope.bind_value(level.decl.var, member))?.is_break() {
                return Ok(Flow::Break(()));
            }
        }
        for interval in intervals {
            if self.try_integers(level, &interval)?.is_break() {
                return Ok(Flow::Break(()));
            }
        }
        Ok(Flow::Continue(()))
    }

    fn try_subsets(&self, level: &mut SearchLevel, domain: &Set) -> Evaluated<Flow> {
        let tuples = domain.listed(self.universe)?;
        let mut scope = level.scope.clone();
        scope.subset_bits += tuples.len();
        if scope.subset_bits > MAX_SUBSET_BITS {
            let reason = Diagnostic::warning("this variable ranges over too many sets to try each")
                .at(self.spec[level.decl.var].span, format!("any subset of {} tuples", tuples.len()));
            return Err(Stop::NeedsSolver(Box::new(reason)).into());
        }
        for chosen in 0..1_u32 << tuples.len() {
            let mut bits = (0..).map(|position| chosen >> position & 1 == 1);
            let subset = EvalTerm::Set(tuples.filter(|_| bits.next() == Some(true)).into());
            if self.descend(level, &scope.bind(level.decl.var, subset))?.is_break() {
                return Ok(Flow::Break(()));
            }
        }
        Ok(Flow::Continue(()))
    }
}
