//! Compiles a specification's temporal constraints into a [`MonitorProgram`]: nodes to step through, and queries.
//!
//! The invariant is that each node means the same as the formula that it was made from. Whatever one query over
//! the latest states can answer is a leaf, so the other nodes are only the operators that wait for the future. In
//! `always (p implies eventually q)`, `always`, `implies` and `eventually` are nodes, and `p` and `q` are leaves.

mod bounds;
mod extremes;
mod index;
mod invariants;
mod lifting;
mod locality;
mod nodes;
mod operations;
mod program;
mod ranges;
mod reach;
mod shapes;
mod updates;
mod waking;
mod window;

use std::sync::Arc;

use embee_engine::Inliner;
use embee_spec::{ExprId, ExprKind, Span, TypedSpec};
use embee_state::Universe;
use foldhash::HashMap;

pub use self::extremes::MonotoneSearch;
pub use self::index::{ExprIndex, Range};
pub use self::locality::{LocalReads, LocalSearch, Localities};
pub use self::program::{
    Expiry, FormulaKind, FormulaNode, Leaf, MonitorProgram, NodeId, Operation, QueryId, RequiredCount,
    WindowQuery,
};
pub use self::program::{TemporalScan, Threshold, WakeCondition};
pub use self::shapes::{Anchor, Claim, PastRead, VarUse};
pub use self::window::{TableChange, Window, WindowSource};
use crate::constraints::{is_monitored, reads_strings, value_checks};

struct MonitorCompiler {
    window: Window,
    /// The nodes that stand for calls of predicates.
    calls: HashMap<ExprId, Vec<ExprId>>,
    lifted_spans: Vec<Span>,
    nodes: Vec<FormulaNode>,
    compiled: HashMap<(ExprId, bool, nodes::FormulaPosition), NodeId>,
    queries: Vec<WindowQuery>,
    query_of: HashMap<ExprId, QueryId>,
}

impl MonitorProgram {
    pub fn new(spec: &TypedSpec, universe: &Universe) -> Self {
        let constraints: Vec<_> =
            spec.constraints.iter().filter(|constraint| is_monitored(spec, constraint)).collect();
        let reads_strings = constraints.iter().any(|constraint| reads_strings(spec, constraint.formula));
        let mut inliner = Inliner::new(spec);
        let formulas: Vec<_> =
            constraints.iter().map(|constraint| inliner.inline(constraint.formula)).collect();
        let value_checks =
            value_checks(spec).map(|checks| checks.into_iter().map(|it| inliner.inline(it)).collect());
        let mut compiler = MonitorCompiler {
            window: Window::new(spec, inliner.spec),
            calls: inliner.calls,
            lifted_spans: Vec::new(),
            nodes: Vec::new(),
            compiled: HashMap::default(),
            queries: Vec::new(),
            query_of: HashMap::default(),
        };
        let formulas: Vec<_> = formulas.into_iter().map(|it| compiler.rewritten(it)).collect();
        let past_depth =
            formulas.iter().map(|&formula| compiler.window.reach(formula).past_depth).max().unwrap_or(0);
        let roots = constraints.into_iter().zip(formulas);
        let properties = roots
            .map(|(constraint, formula)| (constraint.clone(), compiler.root(formula, constraint.every_step)))
            .collect();
        let clocks = compiler.add_watches();
        let operator_tables = compiler.window.tables.len();
        let watched = compiler.nodes.iter().filter_map(|node| Some((node.watch.as_ref()?, &node.free[..])));
        let wakers =
            watched.flat_map(|(watch, vars)| watch.condition.formulas().map(move |formula| (formula, vars)));
        let exprs = ExprIndex::new(&mut compiler.window, &wakers.collect::<Vec<_>>(), universe);
        // The tables that the index has added read no other.
        let table_order = (operator_tables..compiler.window.tables.len()).chain(0..operator_tables).collect();
        let ages = compiler.window.added.iter().map(|&(_, _, age)| age).chain(exprs.entry_ages());
        let width = ages.max().unwrap_or(0).max(1);
        // The report of a leaf names the step at which it started, even if it reads nothing there.
        let longest_delay = compiler.nodes.iter().map(|node| node.delay).max().unwrap_or(0);
        let memory = lag(&compiler.nodes).map(|lag| lag + width.max(longest_delay));
        let MonitorCompiler {
            window: Window { spec, added, tables, .. }, nodes, queries, lifted_spans, ..
        } = compiler;
        let program = Self {
            localities: Localities::default(),
            updates: updates::updates(&spec, &exprs),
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
            value_checks,
        };
        Self { localities: Localities::new(&program), ..program }
    }
}

/// How long after a step its nodes may still be expanded, if that is bounded.
fn lag(nodes: &[FormulaNode]) -> Option<usize> {
    let own = |node: &FormulaNode| match node.kind {
        _ if node.keeps_states() => None,
        FormulaKind::Before { .. } => Some(1),
        FormulaKind::Quantifier { .. } => Some(node.delay),
        _ => Some(0),
    };
    nodes.iter().map(own).sum()
}

impl MonitorCompiler {
    /// An equivalent formula of which more can be kept in tables.
    fn rewritten(&mut self, formula: ExprId) -> ExprId {
        let formula = self.with_premises(formula, &mut HashMap::default());
        let formula = self.lifted(formula, &mut HashMap::default());
        self.window.note_best_values(formula);
        formula
    }

    /// A changed node that is quoted, and named as an operation, like the original.
    fn copy_of(&mut self, original: ExprId, kind: ExprKind) -> ExprId {
        let copy = self.window.in_place_of(original, kind);
        self.calls.extend(self.calls.get(&original).cloned().map(|args| (copy, args)));
        copy
    }

    fn query(&mut self, expr: ExprId) -> QueryId {
        if let Some(&known) = self.query_of.get(&expr) {
            return known;
        }
        let id = QueryId(self.queries.len());
        self.queries.push(WindowQuery { expr });
        self.query_of.insert(expr, id);
        id
    }
}
