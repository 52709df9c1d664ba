//! Computes why a formula has its value in a draft: the tuples, present and absent, that the value rests on.
//! These are its *grounds*, and negating them gives a conflict clause.
//!
//! Invariant: the formula has the same value in any state that has the present tuples, lacks the absent ones
//! and meets the conditions on the holes. Formulas must have no calls and no `let`.
//!
//! Absent tuples are kept as regions, so the proof that a node is unreachable is one cut and not a list of
//! missing edges:
//!
//! ```text
//! formula    c in a.^next, which is false where next = {a->b}
//! absent     every tuple of next in {a, b} x Except{b}
//! clause     add a tuple of that region
//! ```

mod absence;
mod closure;
mod formulas;
mod numbers;
mod presence;
mod quantifiers;
mod rows;
mod stored;

use std::rc::Rc;

use embee_spec::{ExprId, ExprKind, Sort, TypedSpec, VarId};
use embee_state::{Part, StateValue, Universe};
use foldhash::{HashMap, HashSet};

use crate::clause::ConflictClause;
use crate::integers::{HoleCondition, IntTerm};
use crate::state::{Draft, RepairSpace, Row, TableId};

/// The expression is beyond this module: infinite, recursive, temporal, over sets, or too costly.
#[derive(Debug)]
pub(crate) struct Opaque;

pub(crate) type Traced<T> = Result<T, Opaque>;

/// What one violation rests on.
#[derive(Default)]
pub(crate) struct Grounds {
    pub clause: ConflictClause,
    pub conditions: Vec<HoleCondition>,
    /// Whether the grounds depend on holes. If so, the clause holds only of drafts with these holes, and only
    /// while the conditions hold.
    pub reads_holes: bool,
}

/// Where a cell of a present tuple comes from.
#[derive(Clone)]
pub(crate) enum CellOrigin {
    /// The tuple is there with just this value.
    Constant,
    /// It would be there with any integer.
    AnyInteger,
    /// It is there with whatever value the term has.
    IntTerm(IntTerm),
}

pub(crate) struct Tracer<'a> {
    spec: &'a TypedSpec,
    /// The defining expression of each part that is declared with `=`.
    definitions: &'a [(Part, ExprId)],
    draft: &'a Draft<'a>,
    space: &'a RepairSpace,
    universe: &'a Universe,
    /// The current value of each variable.
    values: Vec<StateValue>,
    /// The variables whose values depend on holes.
    terms: HashMap<VarId, IntTerm>,
    /// The variable of the innermost loop that is being explained.
    innermost: Option<VarId>,
    /// Whether a variable is bound to a generic spare. Only one may be, because two such variables might or
    /// might not be the same object.
    has_generic: bool,
    hole_rows: HashMap<(TableId, Row), Vec<usize>>,
    free_vars: HashMap<ExprId, Rc<[VarId]>>,
    walks: closure::Walks,
    /// What the grounds already cover, so that it is not explained twice. `(walk, Some(value))` is the edge
    /// by which that walk reached the value, and `(walk, None)` is the cut around all that it reached.
    explained: HashSet<(usize, Option<StateValue>)>,
    grounds: Grounds,
    /// Explain unreachability by the cut around the target, not by that around the source.
    backward: bool,
    met_cut: bool,
    work: usize,
    work_limit: usize,
}

impl<'a> Tracer<'a> {
    pub fn new(spec: &'a TypedSpec, definitions: &'a [(Part, ExprId)], draft: &'a Draft<'a>) -> Self {
        let mut hole_rows: HashMap<_, Vec<usize>> = HashMap::default();
        for (index, hole) in draft.holes.iter().enumerate() {
            hole_rows.entry((hole.table, hole.row)).or_default().push(index);
        }
        Self {
            spec,
            definitions,
            draft,
            space: draft.space,
            universe: &draft.space.original.universe,
            values: vec![StateValue::EMPTY; spec.vars.len()],
            terms: HashMap::default(),
            innermost: None,
            has_generic: false,
            hole_rows,
            free_vars: HashMap::default(),
            walks: closure::Walks::default(),
            explained: HashSet::default(),
            grounds: Grounds::default(),
            backward: false,
            met_cut: false,
            work: 0,
            work_limit: 0,
        }
    }

    /// Begins new grounds, which may take this much work.
    pub fn start(&mut self, backward: bool, allowance: usize) {
        self.grounds = Grounds::default();
        self.terms.clear();
        self.explained.clear();
        (self.backward, self.met_cut, self.has_generic, self.innermost) = (backward, false, false, None);
        self.work_limit = self.work + allowance;
    }

    pub fn finish(&mut self) -> Grounds {
        let grounds = std::mem::take(&mut self.grounds);
        Grounds { clause: grounds.clause.tidied(self.draft), ..grounds }
    }

    /// Whether the last grounds could have been given from the other end of a path.
    pub fn met_cut(&self) -> bool {
        self.met_cut
    }

    pub fn work(&self) -> usize {
        self.work
    }

    fn spend(&mut self, work: usize) -> Traced<()> {
        self.work = self.work.saturating_add(work);
        if self.work > self.work_limit { Err(Opaque) } else { Ok(()) }
    }

    /// Looks through a part that is declared with `=`.
    fn kind(&self, mut expr: ExprId) -> &'a ExprKind {
        for _ in 0..self.definitions.len() {
            let part = match self.spec[expr].kind {
                ExprKind::Sig(sig) => Part::Sig(sig),
                ExprKind::Field(field) => Part::Field(field),
                _ => break,
            };
            expr =
                self.definitions.iter().find(|(defined, _)| *defined == part).map_or(expr, |&(_, body)| body);
        }
        &self.spec[expr].kind
    }

    fn arity(&self, expr: ExprId) -> usize {
        if let Sort::Relation(arity) = self.spec[expr].sort { arity } else { 0 }
    }

    fn free_vars(&mut self, expr: ExprId) -> Rc<[VarId]> {
        self.free_vars.entry(expr).or_insert_with(|| self.spec.free_vars(expr).into()).clone()
    }

    fn bind(&mut self, var: VarId, value: StateValue) {
        self.values[var.index()] = value;
        if !self.terms.is_empty() {
            self.terms.remove(&var);
        }
    }
}
