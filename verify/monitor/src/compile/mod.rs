//! A specification's temporal constraints as nodes to step through, and queries over a window.
//!
//! Whatever one query can answer is a leaf, so the nodes are only the operators that wait for the future. In
//! `always (p implies eventually q)`, `always`, `implies` and `eventually` are nodes, and `p` and `q` are leaves.

mod alarms;
mod bounds;
mod index;
mod invariants;
mod lifting;
mod nodes;
mod operations;
mod reach;
mod shapes;
mod window;

use std::ops::Index;
use std::sync::Arc;

use embee_engine::Inliner;
use embee_spec::{Constraint, ExprId, Span, Spec, VarId};
use embee_state::{Part, Universe};
use foldhash::HashMap;

pub use self::alarms::{Alarm, Expiry, Threshold, Watch};
pub use self::index::{ExprIndex, Range};
pub use self::operations::Operation;
pub use self::shapes::{Anchor, Recollection, Use};
pub use self::window::{Source, Table, Window};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct NodeId(pub u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct QueryId(pub usize);

/// A formula with negation pushed down to its leaves.
pub struct Node {
    pub kind: NodeKind,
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
    pub watch: Option<Watch>,
    /// For a scan that has a deadline.
    pub expiry: Option<Expiry>,
}

pub enum NodeKind {
    Constant,
    Leaf(Leaf),
    /// A conjunction, or else a disjunction.
    Junction {
        all: bool,
        parts: Vec<NodeId>,
    },
    /// `rows` leaves out the bindings that are sure to make no difference.
    Quantifier {
        demand: Demand,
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
    Scan(Scan),
    /// Beyond stepping through: left to the evaluator once the whole run is known.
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
pub enum Demand {
    All,
    AllButOne,
    One,
    Two,
}

/// `meanwhile until goal`, or `since`; unless `strong`, their duals `releases` and `triggered`.
#[derive(Clone, Copy)]
pub struct Scan {
    pub meanwhile: NodeId,
    pub goal: NodeId,
    pub strong: bool,
    pub forward: bool,
    /// It only waits for further objects of a static signature, so it ends with the run.
    pub for_arrivals: bool,
}

/// An expression over the window.
pub struct Query {
    pub expr: ExprId,
}

pub struct Program {
    /// The original, with the window's signatures, fields and expressions added.
    pub spec: Arc<Spec>,
    pub added: Vec<(Part, Source, usize)>,
    pub exprs: ExprIndex,
    pub nodes: Vec<Node>,
    pub queries: Vec<Query>,
    pub tables: Vec<Table>,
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
}

impl Index<NodeId> for Program {
    type Output = Node;

    fn index(&self, id: NodeId) -> &Node {
        &self.nodes[id.0 as usize]
    }
}

impl Index<QueryId> for Program {
    type Output = Query;

    fn index(&self, id: QueryId) -> &Query {
        &self.queries[id.0]
    }
}

struct Compiler {
    window: Window,
    /// The nodes that stand for calls of predicates.
    calls: HashMap<ExprId, Vec<ExprId>>,
    lifted_spans: Vec<Span>,
    nodes: Vec<Node>,
    compiled: HashMap<(ExprId, bool, nodes::Place), NodeId>,
    queries: Vec<Query>,
    query_of: HashMap<ExprId, QueryId>,
}

impl Program {
    pub fn new(spec: &Spec, universe: &Universe) -> Self {
        let constraints: Vec<_> =
            spec.constraints.iter().filter(|constraint| crate::is_monitored(spec, constraint)).collect();
        let reads_strings =
            constraints.iter().any(|constraint| crate::reads_strings(spec, constraint.formula));
        let mut inliner = Inliner::new(spec);
        let formulas: Vec<_> =
            constraints.iter().map(|constraint| inliner.inline(constraint.formula)).collect();
        let mut compiler = Compiler {
            window: Window::new(spec, inliner.spec),
            calls: inliner.calls,
            lifted_spans: Vec::new(),
            nodes: Vec::new(),
            compiled: HashMap::default(),
            queries: Vec::new(),
            query_of: HashMap::default(),
        };
        let formulas: Vec<_> =
            formulas.into_iter().map(|it| compiler.lifted(it, &mut HashMap::default())).collect();
        let past_depth =
            formulas.iter().map(|&formula| compiler.window.reach(formula).past_depth).max().unwrap_or(0);
        let roots = constraints.into_iter().zip(formulas);
        let properties = roots
            .map(|(constraint, formula)| (constraint.clone(), compiler.root(formula, constraint.every_step)))
            .collect();
        let clocks = compiler.add_watches();
        let operator_tables = compiler.window.tables.len();
        let exprs = ExprIndex::new(&mut compiler, universe);
        // The tables that the index has added read no other.
        let table_order = (operator_tables..compiler.window.tables.len()).chain(0..operator_tables).collect();
        let ages = compiler.window.added.iter().map(|&(_, _, age)| age).chain(exprs.entry_ages());
        let width = ages.max().unwrap_or(0).max(1);
        let memory = lag(&compiler.nodes).map(|lag| lag + width);
        let Compiler { window: Window { spec, added, tables, .. }, nodes, queries, lifted_spans, .. } =
            compiler;
        Self {
            spec: Arc::new(spec),
            added,
            exprs,
            table_order,
            clocks,
            nodes,
            queries,
            tables,
            properties,
            memory,
            width,
            past_depth,
            reads_strings,
            lifted_spans,
        }
    }

    /// Whether objects must be told from newcomers after they have gone.
    pub fn watches_arrivals(&self) -> bool {
        self.added.iter().any(|&(_, source, _)| source == Source::Arrived)
    }
}

/// How long after a step its nodes may still be expanded, if that is bounded.
fn lag(nodes: &[Node]) -> Option<usize> {
    let own = |node: &Node| match node.kind {
        NodeKind::Scan(Scan { forward: false, .. }) | NodeKind::Whole { .. } => None,
        NodeKind::Before { .. } => Some(1),
        NodeKind::Quantifier { .. } => Some(node.delay),
        _ => Some(0),
    };
    nodes.iter().map(own).sum()
}

impl Compiler {
    fn query(&mut self, expr: ExprId) -> QueryId {
        if let Some(&known) = self.query_of.get(&expr) {
            return known;
        }
        let id = QueryId(self.queries.len());
        self.queries.push(Query { expr });
        self.query_of.insert(expr, id);
        id
    }
}
