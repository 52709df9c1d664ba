//! Rewrites the constraints into *rules*, the form that `provenance` can explain.
//!
//! Calls are inlined, and temporal operators are removed. Invariant: in a single state that lasts for ever, a
//! rule has the same value as its constraints.
//!
//! ```text
//! before    pred ok[n: Node] { n.next != n }    fact { always all n: Node | ok[n] }
//! after     all n: Node | n.next != n
//! ```

use std::sync::Arc;

use embee_engine::Inliner;
use embee_spec::{BinaryOp, Constant, ExprId, ExprKind, SigKind, Sort, TemporalOp, TypedSpec, UnaryOp};
use embee_state::Part;
use foldhash::HashMap;

use crate::state::{RepairSpace, TableId, TableRole};

pub(super) struct SearchRule {
    /// Positions among the specification's constraints. Those that read what the state leaves open
    /// make one rule, since one choice must satisfy them all.
    pub constraints: Vec<usize>,
    /// `None` if only the checker can decide it.
    pub formula: Option<ExprId>,
    /// The tables whose changes can alter the rule's value.
    pub tables: Vec<TableId>,
}

pub(super) struct SearchRules {
    pub spec: Arc<TypedSpec>,
    pub rules: Vec<SearchRule>,
    /// For `a in b` and `a = b`: `a - b` and `b - a`.
    pub differences: HashMap<ExprId, [ExprId; 2]>,
    /// Each signature that is declared with `=`, as a union.
    pub definitions: Vec<(Part, ExprId)>,
}

impl SearchRules {
    pub fn new(space: &RepairSpace) -> Self {
        let mut inliner = Inliner::new(&space.spec);
        let (mut rules, mut open) = (Vec::new(), Vec::new());
        for (index, constraint) in space.spec.constraints.iter().enumerate() {
            if embee_sat::reads(&space.spec, constraint.formula, &space.original.open) {
                open.push(index);
                continue;
            }
            let formula = inliner.inline(constraint.formula);
            let formula = stop_time(&mut inliner.spec, formula).then_some(formula);
            rules.push(SearchRule {
                constraints: vec![index],
                formula,
                tables: tables_read(space, &[index]),
            });
        }
        if !open.is_empty() {
            rules.push(SearchRule { tables: tables_read(space, &open), constraints: open, formula: None });
        }
        let mut spec = inliner.spec;
        let differences = differences(&mut spec, &rules);
        let definitions = definitions(&mut spec);
        Self { spec: Arc::new(spec), rules, differences, definitions }
    }
}

/// In one state that lasts for ever, a temporal operator means its operand. Only `before` tells the
/// first step from the others. Returns whether the formula is now free of time.
fn stop_time(spec: &mut TypedSpec, formula: ExprId) -> bool {
    let mut nodes = spec.reachable([formula]);
    if nodes.iter().any(|&node| matches!(spec[node].kind, ExprKind::Temporal(TemporalOp::Before, _))) {
        return false;
    }
    nodes.sort_unstable();
    for node in nodes {
        if let ExprKind::Next(operand)
        | ExprKind::Temporal(_, operand)
        | ExprKind::TemporalPair(_, _, operand) = spec[node].kind
        {
            spec.exprs[node.index()].kind = spec[operand].kind.clone();
        }
    }
    true
}

fn differences(spec: &mut TypedSpec, rules: &[SearchRule]) -> HashMap<ExprId, [ExprId; 2]> {
    let mut differences = HashMap::default();
    for node in spec.reachable(rules.iter().filter_map(|rule| rule.formula)) {
        if let ExprKind::In(a, b) | ExprKind::Equal(a, b) = spec[node].kind {
            let (sort, span) = (spec[a].sort, spec[node].span);
            let subtract = |(a, b)| spec.add_expr(ExprKind::Binary(BinaryOp::Difference, a, b), sort, span);
            differences.insert(node, [(a, b), (b, a)].map(subtract));
        }
    }
    differences
}

fn definitions(spec: &mut TypedSpec) -> Vec<(Part, ExprId)> {
    let mut definitions = Vec::new();
    for sig in spec.sig_ids() {
        let SigKind::Subset { parents, exact: true } = spec[sig].kind.clone() else { continue };
        let span = spec[sig].span;
        let mut union = spec.add_expr(ExprKind::Constant(Constant::None), Sort::Relation(1), span);
        for parent in parents {
            let parent = spec.add_expr(parent.into(), Sort::Relation(1), span);
            union = spec.add_expr(ExprKind::Binary(BinaryOp::Union, union, parent), Sort::Relation(1), span);
        }
        definitions.push((Part::Sig(sig), union));
    }
    definitions
}

/// Every signature, the fields that the constraints name, and the fields that hold the strings or
/// plain values whose existence they may see.
fn tables_read(space: &RepairSpace, constraints: &[usize]) -> Vec<TableId> {
    let spec = &space.spec;
    let nodes = spec.reachable(constraints.iter().map(|&index| spec.constraints[index].formula));
    let sees_values = nodes.iter().any(|&node| match spec[node].kind {
        ExprKind::Sig(sig) => {
            matches!(space.tables[sig.index()].role, TableRole::Mentioned | TableRole::Defined)
        }
        ExprKind::Constant(Constant::Univ | Constant::Iden | Constant::String) => true,
        ExprKind::Unary(UnaryOp::ReflexiveClosure, _) => true,
        _ => false,
    });
    let is_read = |&table: &TableId| {
        let layout = &space.tables[table];
        let Part::Field(field) = layout.part else { return true };
        let mut supplies = layout.columns.iter().flat_map(|column| &column.supplies);
        nodes.iter().any(|&node| spec[node].kind == ExprKind::Field(field))
            || (sees_values && supplies.any(|&supply| !space.supplies[supply].is_object))
    };
    (0..space.tables.len()).filter(is_read).collect()
}
