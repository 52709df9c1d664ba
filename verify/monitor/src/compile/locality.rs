//! Finds the formulas that a step can change only for the values in its changed tuples.
//!
//! `c.phase = Waiting` reads `phase` only in the tuples that have `c`, and reads `Waiting` whole. The invariant is that
//! such a formula has the same truth for a value as one step earlier, unless one of the steps that it reads has
//! changed a tuple with that value, or anything that it reads whole. So when one client among 10,000 starts to wait,
//! the formula is evaluated for that client alone.

use embee_spec::{BinaryOp, Constant, ExprId, ExprKind, Quantifier, Sort, UnaryOp, VarId, with_stack};
use foldhash::{HashMap, HashSet};

use super::index::Range;
use super::program::{FormulaKind, MonitorProgram, NodeId, RequiredCount, WakeCondition};
use super::shapes::{Claim, PastRead};
use super::window::WindowSource;

/// What some formulas with one variable read. The sources are positions in [`Localities::sources`].
pub struct LocalReads {
    pub var: VarId,
    /// Only the tuples that have the variable's value are read.
    pub at_value: Vec<usize>,
    pub whole: Vec<usize>,
    /// The greatest age of a step that is read.
    pub depth: usize,
}

/// A search for the values in a range that make a claim true.
pub struct LocalSearch {
    pub reads: LocalReads,
    /// The formula that the variable is in the range.
    pub in_range: ExprId,
    pub claim: Claim,
}

#[derive(Default)]
pub struct Localities {
    /// All that the formulas below read.
    pub sources: Vec<WindowSource>,
    /// By table, for its operands.
    pub tables: HashMap<usize, LocalReads>,
    /// By scan, for its wake condition.
    pub wakers: HashMap<NodeId, LocalReads>,
    /// By closed quantifier or comprehension.
    pub searches: HashMap<ExprId, LocalSearch>,
    /// By quantifier that is demanded at every step: all that its rows and its body read. For a value at which none of
    /// that has changed, it asks only what it asked one step earlier.
    pub demands: HashMap<NodeId, LocalReads>,
}

/// Where a node stands in its property.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum NodeStanding {
    FirstStep,
    EveryStep,
    Conditional,
}

impl Localities {
    pub fn new(program: &MonitorProgram) -> Self {
        let mut found = Self::default();
        for (index, table) in program.tables.iter().enumerate() {
            if let [var] = table.vars[..]
                && let Some(reads) = found.reads(program, var, |walk| walk.table(index, 0))
            {
                found.tables.insert(index, reads);
            }
        }
        for (id, node) in (0..).map(NodeId).zip(&program.nodes) {
            if let (Some(watch), &[var]) = (&node.watch, &node.free[..])
                && let Some(reads) = found.reads(program, var, |walk| walk.condition(&watch.condition))
            {
                found.wakers.insert(id, reads);
            }
        }
        program.queries.iter().for_each(|query| found.add_searches(program, query.expr));
        for id in demanded_at_every_step(program) {
            if let FormulaKind::Quantifier { demand: RequiredCount::All, vars, .. } = &program[id].kind
                && let [var] = vars[..]
                && let Some(reads) = found.reads(program, var, |walk| walk.demand(id))
            {
                found.demands.insert(id, reads);
            }
        }
        found
    }

    fn add_searches(&mut self, program: &MonitorProgram, expr: ExprId) {
        let (decls, claim) = match &program.spec[expr].kind {
            _ if !program.exprs[expr].free.is_empty() => return,
            kind @ (ExprKind::And(_) | ExprKind::Not(_)) => {
                return kind
                    .children()
                    .into_iter()
                    .for_each(|it| with_stack(|| self.add_searches(program, it)));
            }
            ExprKind::Quantified { quantifier: Quantifier::All, decls, body } => (decls, (*body, false)),
            ExprKind::Quantified { quantifier: Quantifier::Some | Quantifier::No, decls, body }
            | ExprKind::Comprehension { decls, body } => (decls, (*body, true)),
            _ => return,
        };
        if let [decl] = &decls[..]
            && let Some(Range::Member(in_range)) = program.exprs.range(decl)
            && let Some(reads) =
                self.reads(program, decl.var, |walk| walk.value(in_range, 0).and(walk.value(claim.0, 0)))
        {
            self.searches.insert(expr, LocalSearch { reads, in_range, claim });
        }
    }

    fn reads(
        &mut self,
        program: &MonitorProgram,
        var: VarId,
        visit: impl FnOnce(&mut LocalityWalk<'_>) -> Option<()>,
    ) -> Option<LocalReads> {
        let mut walk = LocalityWalk { program, var, read: Vec::new(), depth: 0, seen: HashSet::default() };
        visit(&mut walk)?;
        // No older frame is kept, and an object that has been gone for longer may have lost its atom.
        (walk.depth <= program.width).then_some(())?;
        let mut reads = LocalReads { var, at_value: Vec::new(), whole: Vec::new(), depth: walk.depth };
        for (source, is_whole) in walk.read {
            let place = self.sources.iter().position(|known| *known == source).unwrap_or_else(|| {
                self.sources.push(source);
                self.sources.len() - 1
            });
            if is_whole { reads.whole.push(place) } else { reads.at_value.push(place) }
        }
        Some(reads)
    }
}

/// The nodes that are conjuncts of a property's own `always`, and are used nowhere else.
fn demanded_at_every_step(program: &MonitorProgram) -> Vec<NodeId> {
    use NodeStanding::{Conditional, EveryStep, FirstStep};
    let mut pending: Vec<_> = program.properties.iter().map(|&(_, root)| (root, FirstStep)).collect();
    let mut seen = HashSet::default();
    while let Some((id, standing)) = pending.pop() {
        if !seen.insert((id, standing)) {
            continue;
        }
        match program[id].kind {
            FormulaKind::Junction { all, ref parts } => {
                pending.extend(parts.iter().map(|&part| (part, if all { standing } else { Conditional })));
            }
            FormulaKind::Scan(scan) => {
                let is_own = standing == FirstStep && program.is_always(scan);
                pending.push((scan.goal, if is_own { EveryStep } else { Conditional }));
                pending.push((scan.meanwhile, Conditional));
            }
            FormulaKind::Quantifier { body: operand, .. }
            | FormulaKind::Next(operand)
            | FormulaKind::Before { operand, .. } => pending.push((operand, Conditional)),
            FormulaKind::Constant | FormulaKind::Leaf(_) | FormulaKind::Whole { .. } => {}
        }
    }
    let is_demanded = |&id: &NodeId| {
        [FirstStep, EveryStep, Conditional].map(|standing| seen.contains(&(id, standing)))
            == [false, true, false]
    };
    (0..program.nodes.len() as u32).map(NodeId).filter(is_demanded).collect()
}

/// Each visit gives `None` if it meets something whose changes are not followed. An `age` is added to all ages below.
struct LocalityWalk<'a> {
    program: &'a MonitorProgram,
    var: VarId,
    /// Each source, with whether it is read whole.
    read: Vec<(WindowSource, bool)>,
    depth: usize,
    seen: HashSet<(ExprId, usize)>,
}

impl LocalityWalk<'_> {
    fn demand(&mut self, id: NodeId) -> Option<()> {
        let program = self.program;
        let FormulaKind::Quantifier { rows, body, .. } = program[id].kind else { return None };
        let ExprKind::Comprehension { ref decls, body: test } = program.spec[program[rows].expr].kind else {
            return None;
        };
        let Range::Member(in_range) = program.exprs.range(&decls[0])? else { return None };
        (program[id].delay == 0).then_some(())?;
        self.value(in_range, 0)?;
        self.value(test, 0)?;
        self.steady_node(body)
    }

    /// Accepts only a node that cannot tell a step from its repetition, so none that looks one step ahead.
    fn steady_node(&mut self, id: NodeId) -> Option<()> {
        let program = self.program;
        with_stack(|| match &program[id].kind {
            _ if program[id].delay > 0 || program[id].expiry.is_some() => None,
            FormulaKind::Constant => Some(()),
            FormulaKind::Leaf(leaf) => self.value(program[leaf.query].expr, 0),
            FormulaKind::Junction { parts, .. } => parts.iter().try_for_each(|&part| self.steady_node(part)),
            FormulaKind::Scan(scan) if scan.forward => {
                self.steady_node(scan.meanwhile)?;
                self.steady_node(scan.goal)
            }
            _ => None,
        })
    }

    fn condition(&mut self, condition: &WakeCondition) -> Option<()> {
        match condition {
            &WakeCondition::Formula(formula, _) => self.value(formula, 0),
            WakeCondition::All(parts) | WakeCondition::Any(parts) => {
                parts.iter().try_for_each(|part| self.condition(part))
            }
            WakeCondition::Threshold(_) | WakeCondition::Overdue(..) => None,
        }
    }

    /// An entry stays as it is for a value at which the operands have kept their truths.
    fn table(&mut self, index: usize, age: usize) -> Option<()> {
        let table = &self.program.tables[index];
        (table.best.is_none() && table.vars.iter().all(|&var| var == self.var)).then_some(())?;
        self.depth = self.depth.max(age + table.age);
        table.removals.iter().chain([&table.additions]).try_for_each(|change| self.value(change.whole.0, age))
    }

    fn stored(&mut self, (source, own_age): (WindowSource, usize), age: usize, is_whole: bool) -> Option<()> {
        self.depth = self.depth.max(age + own_age);
        match source {
            WindowSource::Part(_) | WindowSource::Arrived if !self.read.contains(&(source, is_whole)) => {
                self.read.push((source, is_whole));
            }
            WindowSource::Part(_) | WindowSource::Arrived | WindowSource::Exists => {}
            WindowSource::Strings | WindowSource::OwnStrings | WindowSource::Entry(_) => return None,
        }
        Some(())
    }

    /// Whether each tuple of the relation has the variable's value.
    fn has_var(&self, relation: ExprId) -> bool {
        match self.program.spec[relation].kind {
            ExprKind::Var(var) => var == self.var,
            ExprKind::Binary(BinaryOp::Product, a, b) => with_stack(|| self.has_var(a) || self.has_var(b)),
            _ => false,
        }
    }

    fn is_set(&self, relation: ExprId) -> bool {
        self.program.spec[relation].sort == Sort::Relation(1)
    }

    /// Visits an expression whose whole value matters.
    fn value(&mut self, expr: ExprId, age: usize) -> Option<()> {
        let program = self.program;
        if !self.seen.insert((expr, age)) {
            return Some(());
        }
        if let Some(stored) = program.exprs[expr].stored {
            return self.stored(stored, age, true);
        }
        with_stack(|| match program.spec[expr].kind {
            ExprKind::Constant(Constant::Univ | Constant::Iden | Constant::String)
            | ExprKind::Unary(UnaryOp::ReflexiveClosure, _) => None,
            ExprKind::Call { func, .. } => match program.exprs[expr].past_read? {
                PastRead::Before => self.value(program.spec[func].body, age),
                PastRead::Entry { table, age: own_age, .. } => self.table(table, age + own_age),
            },
            ExprKind::In(a, b) if self.has_var(a) => self.value(a, age).and(self.slice(b, age)),
            ExprKind::Binary(BinaryOp::Intersection, a, b)
            | ExprKind::Binary(BinaryOp::Intersection, b, a)
                if self.has_var(a) =>
            {
                self.value(a, age).and(self.slice(b, age))
            }
            ExprKind::Binary(BinaryOp::Join, a, b) | ExprKind::Binary(BinaryOp::Join, b, a)
                if self.is_set(a) && self.has_var(a) =>
            {
                self.slice(b, age)
            }
            ExprKind::Quantified { ref decls, .. }
            | ExprKind::Comprehension { ref decls, .. }
            | ExprKind::Sum { ref decls, .. }
                if decls.iter().any(|decl| decl.var == self.var) =>
            {
                None
            }
            ref kind => kind.children().into_iter().try_for_each(|operand| self.value(operand, age)),
        })
    }

    /// Visits a relation of which only the tuples with the variable's value matter.
    fn slice(&mut self, relation: ExprId, age: usize) -> Option<()> {
        if let Some(stored) = self.program.exprs[relation].stored {
            return self.stored(stored, age, false);
        }
        with_stack(|| match self.program.spec[relation].kind {
            ExprKind::Unary(UnaryOp::Transpose, pairs) => self.slice(pairs, age),
            ExprKind::Binary(BinaryOp::Union | BinaryOp::Intersection | BinaryOp::Difference, a, b) => {
                self.slice(a, age).and(self.slice(b, age))
            }
            // A join with a set takes all the cells of its result from the other operand.
            ExprKind::Binary(BinaryOp::Join, set, other) | ExprKind::Binary(BinaryOp::Join, other, set)
                if self.is_set(set) =>
            {
                self.value(set, age).and(self.slice(other, age))
            }
            _ => self.value(relation, age),
        })
    }
}
