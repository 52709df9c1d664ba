//! The data types of a compiled program, which `plan` writes and `run` executes.
//!
//! The invariant is that a program is immutable and holds nothing of any one state, so threads and states
//! can share it. A `slot` numbers a place for a worker's own data within one program. An `id` names a cached
//! result across all the programs of a planner.
//!
//! Before: `some{n | n in Node and n.key < 0}`. After: a [`Query`] whose probe is a [`Join`] of one
//! [`Branch`]. That has a start, and one [`LoopStep`] with a `Scan` action and a `Less` test.

use std::sync::Arc;

use embee_spec::{ArithmeticOp, Builtin, FuncId, Kind, Operand};
use embee_state::StateValue;

use crate::form::{DeferredConstant, FormVar, Node, Origin, PathLength, Unknowable};
use crate::reducer::Reducer;
use crate::shape::{Measurement, RoundedSize};
use crate::stored::StoredPart;

/// The plan for one question. Its registers start as the values of the bound variables.
pub struct Program {
    pub root: PlanTerm,
    pub normal_form: Node,
    pub functions: Vec<Function>,
    pub measurements: Vec<(Measurement, RoundedSize)>,
    pub cost: f64,
}

pub struct Function {
    pub func: FuncId,
    pub body: PlanTerm,
}

pub type Register = usize;

#[derive(Clone)]
pub enum PlanTerm {
    Register(Register),
    Value(StateValue),
    Literal(usize, DeferredConstant),
    /// The member of a set that has at most one.
    Only(StoredPart),
    /// A look-up in a binary relation.
    Follow(StoredPart, Box<PlanTerm>),
    Lookup(StoredPart, Vec<PlanTerm>),
    AsInt(Box<PlanTerm>),
    Arithmetic(ArithmeticOp, Origin, Box<[PlanTerm; 2]>),
    Operand(Operand, Origin, Box<PlanTerm>),
    Builtin(Builtin, Origin, Vec<PlanTerm>),
    If(Box<(PlanTest, PlanTerm, PlanTerm)>),
    Subquery(Subquery),
    /// A set that usually has at most one member. The first query looks for two, and only if it finds them
    /// does the second list the whole set.
    Lone(Box<[Subquery; 2]>),
    Call(usize, Origin, Vec<PlanTerm>),
    Rank(Arc<ViewPlan>, Box<PlanTerm>, StateValue),
}

#[derive(Clone)]
pub enum PlanTest {
    All(Vec<PlanTest>),
    Any(Vec<PlanTest>),
    Not(Box<PlanTest>),
    Iff(Box<[PlanTest; 2]>),
    Defined(PlanTerm),
    Is(PlanTerm, PlanTerm),
    Equal(PlanTerm, PlanTerm),
    Less(PlanTerm, PlanTerm),
    Truth(PlanTerm),
    IsInt(PlanTerm),
    InKind(Kind, PlanTerm),
    InUniv(PlanTerm),
    In(StoredPart, PlanTerm),
    Stored(StoredPart, Vec<PlanTerm>),
    Member(PlanTerm, Vec<PlanTerm>),
    Reach(Box<(ViewCall, PathLength, [PlanTerm; 2])>),
    OnGraph(ViewCall, PlanTerm),
    Summary(Box<SummaryTest>),
    Unknown(Unknowable, Origin),
}

/// A query with the terms that give its parameters their values.
#[derive(Clone)]
pub struct Subquery {
    pub query: Arc<Query>,
    pub args: Vec<PlanTerm>,
}

/// Whether the best row of a summary passes all its comparisons with the outer row.
#[derive(Clone)]
pub struct SummaryTest {
    pub subquery: Subquery,
    /// Rows with this value do not count.
    pub excluded: Option<Excluded>,
    /// What the best value must beat, each with whether the comparison is strict.
    pub bounds: Vec<(PlanTerm, bool)>,
}

#[derive(Clone)]
pub struct Excluded {
    pub term: PlanTerm,
    /// It excludes nothing unless it is one value.
    pub must_be_one: bool,
}

#[derive(Clone)]
pub struct ViewCall {
    pub plan: Arc<ViewPlan>,
    pub args: Vec<PlanTerm>,
}

pub struct ViewPlan {
    pub slot: usize,
    pub id: u32,
    pub edges: Node,
    pub join: Join,
}

impl PartialEq for ViewPlan {
    fn eq(&self, other: &Self) -> bool {
        self.id == other.id
    }
}

/// A closed aggregate, with the ways to work it out.
pub struct Query {
    pub slot: usize,
    pub node: Node,
    /// `None` for a set of tuples.
    pub reducer: Option<Reducer>,
    /// Lists the rows for one value of the parameters.
    pub probe: Join,
    /// The ways to serve many values at once, the cheapest first.
    pub bulks: Vec<Bulk>,
    /// The steps to spend on probes before a bulk form is tried.
    pub probe_allowance: u64,
    pub cost: f64,
}

/// Rows are `keys`, then the positions if the form has any, then the aggregate's terms.
pub struct Bulk {
    pub id: u32,
    /// The parameters that stay fixed. They are the join's first registers.
    pub fixed: Vec<usize>,
    pub keys: Vec<usize>,
    pub form: BulkForm,
    pub join: Join,
    /// The estimated steps to build it for one value of the fixed parameters.
    pub build_cost: f64,
}

pub enum BulkForm {
    Group,
    /// Rows count if their position lies below the parameter, or else above.
    Sweep {
        param: usize,
        below: bool,
        strict: bool,
        /// A counted tuple may stand at several positions, and counts from the first.
        has_repeats: bool,
    },
    /// Rows count if their positions lie in the region.
    Boxes(Box<ParameterRegion>),
    /// Rows count if the parameter reaches their position, or else is reached from it.
    Fold {
        param: usize,
        view: ViewCall,
        span: PathLength,
        forward: bool,
        /// The rows are only those at the graph's nodes.
        is_partial: bool,
    },
}

/// The part of space that some parameters mark out.
pub struct ParameterRegion {
    pub params: Vec<usize>,
    pub axes: Vec<Axis>,
    /// The registers of their terms are all the query's parameters.
    pub bounds: Vec<AxisBound>,
    pub condition: RegionCondition,
    pub quantifiers: Vec<RegionQuantifier>,
    /// The rows are only those at the nodes of the paths' graphs.
    pub is_partial: bool,
}

/// How the axis with this number must compare with the term.
pub type AxisBound = (PositionTest, usize, PlanTerm);

/// A condition that must hold for some member of a set, which depends only on the parameters.
pub struct RegionQuantifier {
    pub members: Subquery,
    /// The registers of their terms are the query's parameters, and then the cells of one member.
    pub bounds: Vec<AxisBound>,
    /// It refers to these bounds, and has no quantifier of its own.
    pub condition: RegionCondition,
}

pub enum Axis {
    /// Its values are compared by `<`.
    Ordered,
    /// Its values are only tested for equality. The tree does not split on it if the region just excludes a value.
    Named { splits: bool },
    /// Its values are one end of a path.
    Path { view: ViewCall, span: PathLength, is_source: bool },
}

/// How a row's position must stand to a term.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum PositionTest {
    Below,
    Above,
    Is,
    Equal,
    Joined,
    /// The term is 1, whatever the row.
    Given,
}

#[derive(Clone)]
pub enum RegionCondition {
    Bound(usize),
    Not(Box<RegionCondition>),
    All(Vec<RegionCondition>),
    Any(Vec<RegionCondition>),
    /// If the first, then the second, else the third.
    Choice(Box<[RegionCondition; 3]>),
    /// The region's quantifier with this number holds.
    ForSome(usize),
    /// Only a probe can tell.
    Opaque,
}

impl Query {
    pub fn has_boxes(&self) -> bool {
        self.bulks.iter().any(|bulk| matches!(bulk.form, BulkForm::Boxes(_)))
    }
}

/// Rows of a join, stored by the first `key_width` of their cells.
pub struct JoinTable {
    pub slot: usize,
    pub id: u32,
    pub has_call: bool,
    pub key_width: usize,
    pub width: usize,
    pub join: Join,
}

/// Branches whose rows together are the result.
pub struct Join {
    pub branches: Vec<Branch>,
    /// Estimates for all calls together.
    pub cost: f64,
    pub rows: f64,
    /// The estimated number of values of each term.
    pub distinct: Vec<f64>,
    /// Some variable has no source, and tries every value.
    pub guesses: bool,
}

pub struct Branch {
    pub steps: Vec<LoopStep>,
    pub terms: Vec<PlanTerm>,
    /// What each register holds. The row's cells come after them.
    pub registers: Vec<FormVar>,
    pub seen_sets: usize,
    /// Numbers the first step among all those of the program.
    pub first_counter: usize,
}

/// One loop: it binds registers from `register` on, and passes on the rows that pass the tests.
#[derive(Clone)]
pub struct LoopStep {
    pub action: Action,
    pub register: Register,
    pub tests: Vec<PlanTest>,
    /// The seen sets that start afresh with this loop.
    pub resets: Vec<usize>,
    /// For each register that it binds, the memory that the later steps will read by its value.
    pub prefetch: Vec<Vec<Prefetch>>,
    /// For printing: the literal behind the action, those behind the tests, and the estimated rows.
    pub source: Option<Node>,
    pub tested: Vec<Node>,
    pub rows: f64,
}

#[derive(Clone)]
pub enum Action {
    Start,
    Bind { term: PlanTerm, must_be_one: bool },
    Scan { source: StoredPart, prefix: Vec<PlanTerm> },
    Members { set: PlanTerm, arity: usize, prefix: Vec<PlanTerm> },
    Probe { table: Arc<JoinTable>, args: Vec<PlanTerm>, key: Vec<PlanTerm> },
    Walk(Box<WalkAction>),
    Nodes { view: ViewCall, which: Nodes },
    Range { lows: Vec<PlanTerm>, highs: Vec<PlanTerm> },
    Guess(Guess),
    Distinct { slot: usize, key: Vec<PlanTerm> },
}

#[derive(Clone)]
pub struct WalkAction {
    pub view: ViewCall,
    pub from: PlanTerm,
    pub span: PathLength,
    pub forward: bool,
    /// Walks share their marks, in this seen set, for as long as these terms keep their values.
    pub shared: Option<(usize, Vec<PlanTerm>)>,
}

/// Tries every atom, string and integer. Of exact integers it tries those near the ones it meets.
#[derive(Clone)]
pub struct Guess {
    pub var: FormVar,
    pub only_integers: bool,
    /// `Decimal` or `Instant`, if that is what the variable ranges over.
    pub kind: Option<Kind>,
    pub near: Vec<PlanTerm>,
    pub radius: u32,
    /// Every other integer behaves as one of those tried.
    pub is_complete: bool,
    /// The result lists the variable's values. It is then unknown if a value that stands for many is a solution.
    pub is_listed: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Nodes {
    All,
    OnCycle,
    /// Those that an edge leaves.
    Sources,
}

/// A read to prefetch for a value, and the further reads for the value that it gives.
#[derive(Clone)]
pub struct Prefetch {
    pub hop: Hop,
    pub then: Vec<Prefetch>,
}

#[derive(Clone)]
pub enum Hop {
    Relation(StoredPart),
    /// A bulk form's result.
    Totals(Arc<Query>),
    /// The edges of a graph, going forward or backward. It gives the value and its neighbours.
    Edges(Arc<ViewPlan>, bool),
}

impl PlanTest {
    /// The test without an outer negation, and whether it had one.
    #[inline]
    pub fn signed(&self) -> (&Self, bool) {
        if let Self::Not(inner) = self { (inner, true) } else { (self, false) }
    }
}
