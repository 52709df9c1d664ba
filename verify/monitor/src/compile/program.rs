//! The compiled form of a specification's temporal constraints.
//!
//! Nodes refer only to earlier nodes, and no query has a temporal operator. `always (p implies eventually q)` is:
//!
//! ```text
//! Scan (weak, forward)            always
//!   Junction (any)
//!     Leaf                        not p
//!     Scan (strong, forward)      eventually
//!       Leaf                      q
//! ```

use std::ops::Index;
use std::sync::Arc;

use embee_spec::{Constraint, ExprId, Span, TypedSpec, VarId};
use embee_state::Part;

use super::index::ExprIndex;
use super::locality::Localities;
use super::updates::Updates;
use super::window::{PastTable, WindowSource};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct NodeId(pub u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct QueryId(pub usize);

/// A formula with negation pushed down to its leaves.
pub struct FormulaNode {
    pub kind: FormulaKind,
    pub free: Vec<VarId>,
    /// How many later steps must be known before it can be expanded.
    pub delay: usize,
    /// The node says that this formula, whose text is at `span`, is `truth`.
    pub formula: ExprId,
    pub span: Span,
    pub truth: bool,
    /// It has a past operator.
    pub looks_back: bool,
    /// For a scan whose obligations can sleep: what wakes them.
    pub watch: Option<WakeWatch>,
    /// For a scan that has a deadline.
    pub expiry: Option<Expiry>,
}

impl FormulaNode {
    /// Whether it may read any earlier step, so that none can be forgotten.
    pub fn keeps_states(&self) -> bool {
        matches!(
            self.kind,
            FormulaKind::Scan(TemporalScan { forward: false, .. }) | FormulaKind::Whole { .. }
        )
    }
}

pub enum FormulaKind {
    Constant,
    Leaf(Leaf),
    /// A conjunction, or else a disjunction.
    Junction {
        all: bool,
        parts: Vec<NodeId>,
    },
    /// `rows` leaves out the bindings that are sure to make no difference.
    Quantifier {
        demand: RequiredCount,
        vars: Vec<VarId>,
        rows: QueryId,
        body: NodeId,
    },
    Next(NodeId),
    /// At the first step, which has none before it, it is `at_start`.
    Before {
        operand: NodeId,
        at_start: bool,
    },
    Scan(TemporalScan),
    /// It cannot be taken step by step, so the engines evaluate it once the whole run is known.
    Whole {
        formula: ExprId,
        ahead: Option<usize>,
    },
}

pub struct Leaf {
    pub query: QueryId,
    /// A formula that is false exactly when the leaf is.
    pub claim: ExprId,
    /// For each number of steps short of the delay: what must hold by then.
    pub early: Vec<Option<QueryId>>,
    /// If there are any, the leaf is their disjunction.
    pub operations: Vec<Operation>,
}

/// For how many bindings a quantifier's body must hold.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum RequiredCount {
    All,
    AllButOne,
    One,
    Two,
}

/// An operator that goes through the steps until it finds its goal. It is `meanwhile until goal` if it is
/// `forward`, and otherwise `since`. Unless it is `strong`, it is their dual, `releases` or `triggered`.
#[derive(Clone, Copy)]
pub struct TemporalScan {
    pub meanwhile: NodeId,
    pub goal: NodeId,
    pub strong: bool,
    pub forward: bool,
    /// It only waits for further objects of a static signature, so it ends with the run.
    pub for_arrivals: bool,
}

/// An expression over the window.
pub struct WindowQuery {
    pub expr: ExprId,
}

pub struct MonitorProgram {
    /// The original, with the window's signatures, fields and expressions added.
    pub spec: Arc<TypedSpec>,
    pub added: Vec<(Part, WindowSource, usize)>,
    pub exprs: ExprIndex,
    pub nodes: Vec<FormulaNode>,
    pub queries: Vec<WindowQuery>,
    pub tables: Vec<PastTable>,
    pub localities: Localities,
    pub updates: Updates,
    /// The tables in the order in which a step works them out.
    pub table_order: Vec<usize>,
    /// The times of the steps, as expressions, that deadlines are measured by.
    pub clocks: Vec<ExprId>,
    pub properties: Vec<(Constraint, NodeId)>,
    /// The greatest age of a step that may still be read, if there is one.
    pub memory: Option<usize>,
    /// The greatest age in the window.
    pub width: usize,
    pub past_depth: usize,
    /// Whether some property can see the set `String`.
    pub reads_strings: bool,
    /// The places of the past operators that were rewritten, and whose parts are no longer the user's.
    pub lifted_spans: Vec<Span>,
    /// What [`crate::constraints::value_checks`] gives, ready to be evaluated.
    pub value_checks: Option<Vec<ExprId>>,
}

impl Index<NodeId> for MonitorProgram {
    type Output = FormulaNode;

    fn index(&self, id: NodeId) -> &FormulaNode {
        &self.nodes[id.0 as usize]
    }
}

impl Index<QueryId> for MonitorProgram {
    type Output = WindowQuery;

    fn index(&self, id: QueryId) -> &WindowQuery {
        &self.queries[id.0]
    }
}

impl MonitorProgram {
    pub fn is_always(&self, scan: TemporalScan) -> bool {
        let meanwhile = &self[scan.meanwhile];
        scan.forward && !scan.strong && matches!(meanwhile.kind, FormulaKind::Constant) && !meanwhile.truth
    }

    /// Whether objects must be told from newcomers after they have gone.
    pub fn watches_arrivals(&self) -> bool {
        self.added.iter().any(|&(_, source, _)| source == WindowSource::Arrived)
    }
}

/// One of the alternatives of a step.
/// All its expressions are over the window, at the older of two steps.
pub struct Operation {
    /// The predicate's, or else the text.
    pub name: String,
    pub span: Span,
    pub fits: QueryId,
    /// The variables of the enclosing `some`s, and all their values if there are any.
    pub vars: Vec<VarId>,
    pub arguments: Option<ExprId>,
    pub lines: Vec<OperationLine>,
}

pub struct OperationLine {
    pub formula: ExprId,
    /// For a line that compares relations across the step: the tuples by which it fails.
    pub wrong_tuples: Option<ExprId>,
}

/// The bindings for which a step may change a waiting obligation.
pub enum WakeCondition {
    /// For the bindings under which a formula over the window has this truth.
    Formula(ExprId, bool),
    Threshold(Threshold),
    /// The same, but only while this clock runs.
    Overdue(usize, Threshold),
    Any(Vec<WakeCondition>),
    All(Vec<WakeCondition>),
}

/// A comparison that has this truth for the least values of its one variable, or else for the greatest.
#[derive(Clone, Copy)]
pub struct Threshold {
    pub comparison: ExprId,
    pub truth: bool,
    pub var: VarId,
}

pub struct WakeWatch {
    pub condition: WakeCondition,
    /// It is `always` of a threshold alone, so two obligations imply all those between them.
    pub extremes_suffice: bool,
}

/// A comparison that the goal needs to have this truth, and that loses it for good as the clock advances.
#[derive(Clone, Copy)]
pub struct Expiry {
    pub comparison: ExprId,
    pub truth: bool,
    pub clock: usize,
}

impl WakeCondition {
    fn leaves(&self) -> Vec<&Self> {
        match self {
            Self::Any(parts) | Self::All(parts) => parts.iter().flat_map(Self::leaves).collect(),
            _ => vec![self],
        }
    }

    pub fn formulas(&self) -> impl Iterator<Item = ExprId> {
        self.leaves()
            .into_iter()
            .filter_map(|leaf| if let Self::Formula(it, _) = leaf { Some(*it) } else { None })
    }

    /// The variables by whose order it holds.
    pub fn ordered_vars(&self) -> impl Iterator<Item = VarId> {
        self.leaves().into_iter().filter_map(|leaf| match leaf {
            Self::Threshold(threshold) | Self::Overdue(_, threshold) => Some(threshold.var),
            _ => None,
        })
    }
}
