//! Turns formulas into nodes, and pushes each negation down to the leaves.
//!
//! The largest parts that one query can answer become the leaves. The invariant is that a node holds exactly if
//! its formula has the node's `truth`. So `not always (p and after q)` becomes `eventually` of one leaf, which
//! says that `p and after q` is false, and which is evaluated one step late.

use embee_spec::{
    Decl, ExprId, ExprKind, Multiplicity, Quantifier, SigId, Sort, TemporalOp, TemporalPairOp, with_stack,
};

use super::MonitorCompiler;
use super::program::{FormulaKind, FormulaNode, Leaf, NodeId, RequiredCount, TemporalScan};
use super::window::WindowSource;
use crate::constraints::{is_static, reads_strings};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum FormulaPosition {
    /// Under no temporal operator.
    Outermost,
    /// A line of a property's own `always`, where a disjunction lists operations.
    EveryStep,
    Inner,
}

/// A formula, with whether it is to be true or false.
#[derive(Clone, Copy)]
struct Signed {
    formula: ExprId,
    truth: bool,
}

/// A claim about the bindings of some variables: that `demand` of them make `body` so.
#[derive(Clone, Copy)]
struct Quantification<'a> {
    claim: Signed,
    demand: RequiredCount,
    decls: &'a [Decl],
    body: Signed,
    place: FormulaPosition,
}

impl MonitorCompiler {
    pub(super) fn root(&mut self, formula: ExprId, every_step: bool) -> NodeId {
        let claim = Signed { formula, truth: true };
        // What is static holds throughout if it holds at all, but a program can break it at any step.
        if every_step || is_static(&self.window.spec, formula) {
            let operand = self.node(formula, true, FormulaPosition::EveryStep);
            return self.scan(claim, None, operand, false, true);
        }
        if let Some(commuted) = super::invariants::commuted(&mut self.window.spec, formula) {
            self.window.note_best_values(commuted);
            return self.node(commuted, true, FormulaPosition::Outermost);
        }
        match self.window.spec[formula].kind.clone() {
            ExprKind::And(lines) => {
                let parts = lines.into_iter().map(|line| with_stack(|| self.root(line, false))).collect();
                self.junction(claim, true, parts)
            }
            _ => self.node(formula, true, FormulaPosition::Outermost),
        }
    }

    fn node(&mut self, formula: ExprId, truth: bool, place: FormulaPosition) -> NodeId {
        if let Some(&known) = self.compiled.get(&(formula, truth, place)) {
            return known;
        }
        let node = with_stack(|| self.compile(Signed { formula, truth }, place));
        self.compiled.insert((formula, truth, place), node);
        node
    }

    fn add(&mut self, claim: Signed, kind: FormulaKind, delay: usize) -> NodeId {
        let looks_back = self.window.reach(claim.formula).past_depth > 0;
        let spec = &self.window.spec;
        let free = spec.free_vars(claim.formula);
        let Signed { formula, truth } = claim;
        self.nodes.push(FormulaNode {
            kind,
            free,
            delay,
            formula,
            span: spec[formula].span,
            truth,
            looks_back,
            watch: None,
            expiry: None,
        });
        NodeId(self.nodes.len() as u32 - 1)
    }

    fn junction(&mut self, claim: Signed, all: bool, parts: Vec<NodeId>) -> NodeId {
        self.add(claim, FormulaKind::Junction { all, parts }, 0)
    }

    fn compile(&mut self, claim: Signed, place: FormulaPosition) -> NodeId {
        let Signed { formula, truth } = claim;
        let kind = self.window.spec[formula].kind.clone();
        let delay = self.window.reach(formula).delay();
        let has_lines = place == FormulaPosition::EveryStep && truth && matches!(kind, ExprKind::And(_));
        if let Some(delay) = delay.filter(|&delay| delay == 0 || !has_lines) {
            return self.leaf(claim, delay, place);
        }
        let within =
            if place == FormulaPosition::EveryStep && !has_lines { FormulaPosition::Inner } else { place };
        match kind {
            ExprKind::Not(a) => self.node(a, !truth, within),
            ExprKind::And(ref parts) | ExprKind::Or(ref parts) => {
                let parts = parts.iter().map(|&part| self.node(part, truth, within)).collect();
                self.junction(claim, matches!(kind, ExprKind::And(_)) == truth, parts)
            }
            ExprKind::Implies(a, b) => {
                let parts = vec![self.node(a, !truth, within), self.node(b, truth, within)];
                self.junction(claim, !truth, parts)
            }
            ExprKind::Iff(a, b) => self.cases(claim, a, [(b, truth), (b, !truth)], within),
            ExprKind::If { condition, then, otherwise } => {
                self.cases(claim, condition, [(then, truth), (otherwise, truth)], within)
            }
            ExprKind::Quantified { quantifier, decls, body } => {
                self.quantified(claim, quantifier, &decls, body, within).unwrap_or_else(|| self.whole(claim))
            }
            ExprKind::Next(a) => {
                let operand = self.node(a, truth, FormulaPosition::Inner);
                self.add(claim, FormulaKind::Next(operand), 0)
            }
            ExprKind::Temporal(op, a) => self.temporal(claim, op, a, place),
            ExprKind::TemporalPair(op, a, b) => {
                let [meanwhile, goal] =
                    [a, b].map(|operand| self.node(operand, truth, FormulaPosition::Inner));
                let strong = matches!(op, TemporalPairOp::Until | TemporalPairOp::Since) == truth;
                self.scan(
                    claim,
                    Some(meanwhile),
                    goal,
                    strong,
                    matches!(op, TemporalPairOp::Until | TemporalPairOp::Releases),
                )
            }
            _ => self.whole(claim),
        }
    }

    fn leaf(&mut self, claim: Signed, delay: usize, place: FormulaPosition) -> NodeId {
        let Signed { formula, truth } = claim;
        let aged = self.window.aged(formula, delay);
        let early = (0..delay)
            .map(|age| self.window.may_be(formula, truth, age).map(|bound| self.query(bound)))
            .collect();
        let lists_operations = place == FormulaPosition::EveryStep && truth && delay == 1;
        let leaf = Leaf {
            query: self.query(aged),
            claim: self.window.may_be(formula, truth, delay).unwrap_or(aged),
            early,
            operations: if lists_operations { self.operations(formula) } else { Vec::new() },
        };
        self.add(claim, FormulaKind::Leaf(leaf), delay)
    }

    fn whole(&mut self, claim: Signed) -> NodeId {
        let ahead = self.window.reach(claim.formula).ahead;
        self.add(claim, FormulaKind::Whole { formula: claim.formula, ahead }, 0)
    }

    /// The first claim if the condition holds, and otherwise the second.
    fn cases(
        &mut self,
        claim: Signed,
        condition: ExprId,
        branches: [(ExprId, bool); 2],
        place: FormulaPosition,
    ) -> NodeId {
        let implications = branches.into_iter().zip([true, false]).map(|((branch, truth), holds)| {
            let parts = vec![self.node(condition, !holds, place), self.node(branch, truth, place)];
            self.junction(claim, false, parts)
        });
        let parts = implications.collect();
        self.junction(claim, true, parts)
    }

    fn temporal(&mut self, claim: Signed, op: TemporalOp, operand: ExprId, place: FormulaPosition) -> NodeId {
        let is_invariant = op == TemporalOp::Always
            && place != FormulaPosition::Inner
            && self.window.spec.free_vars(operand).is_empty();
        let operand = self.node(
            operand,
            claim.truth,
            if is_invariant { FormulaPosition::EveryStep } else { FormulaPosition::Inner },
        );
        if op == TemporalOp::Before {
            return self.add(claim, FormulaKind::Before { operand, at_start: !claim.truth }, 0);
        }
        let strong = matches!(op, TemporalOp::Eventually | TemporalOp::Once) == claim.truth;
        self.scan(claim, None, operand, strong, matches!(op, TemporalOp::Always | TemporalOp::Eventually))
    }

    fn scan(
        &mut self,
        claim: Signed,
        meanwhile: Option<NodeId>,
        goal: NodeId,
        strong: bool,
        forward: bool,
    ) -> NodeId {
        let meanwhile = meanwhile
            .unwrap_or_else(|| self.add(Signed { truth: strong, ..claim }, FormulaKind::Constant, 0));
        self.add(
            claim,
            FormulaKind::Scan(TemporalScan { meanwhile, goal, strong, forward, for_arrivals: false }),
            0,
        )
    }

    /// `None` unless one query can list the bindings.
    fn quantified(
        &mut self,
        claim: Signed,
        quantifier: Quantifier,
        decls: &[Decl],
        body: ExprId,
        place: FormulaPosition,
    ) -> Option<NodeId> {
        if decls.iter().any(|decl| decl.higher_order || self.window.reach(decl.domain).delay().is_none()) {
            return None;
        }
        let mut demand = |demand, truth| {
            self.quantifier(Quantification {
                claim,
                demand,
                decls,
                body: Signed { formula: body, truth },
                place,
            })
        };
        Some(match (quantifier, claim.truth) {
            (Quantifier::All, true) => demand(RequiredCount::All, true),
            (Quantifier::All, false) => demand(RequiredCount::One, false),
            (Quantifier::Some, true) | (Quantifier::No, false) => demand(RequiredCount::One, true),
            (Quantifier::Some, false) | (Quantifier::No, true) => demand(RequiredCount::All, false),
            (Quantifier::Lone, true) => demand(RequiredCount::AllButOne, false),
            (Quantifier::Lone, false) => demand(RequiredCount::Two, true),
            (Quantifier::One, true) => {
                let parts = vec![demand(RequiredCount::One, true), demand(RequiredCount::AllButOne, false)];
                self.junction(claim, true, parts)
            }
            (Quantifier::One, false) => {
                let parts = vec![demand(RequiredCount::All, false), demand(RequiredCount::Two, true)];
                self.junction(claim, false, parts)
            }
        })
    }

    fn quantifier(&mut self, of: Quantification<'_>) -> NodeId {
        let Quantification { claim, demand, decls, body, place } = of;
        let present = self.over_rows(of, &[]);
        let is_lasting =
            place == FormulaPosition::Outermost && self.window.reach(body.formula).ahead.is_none();
        let growing: Vec<_> =
            decls.iter().copied().filter(|decl| is_lasting && self.may_grow(decl.domain)).collect();
        if growing.is_empty() {
            return present;
        }
        // A static signature holds every object of the run, and each is taken up when it appears.
        let strong = matches!(demand, RequiredCount::One | RequiredCount::Two);
        let arrived = self.over_rows(of, &growing);
        let later = self.scan(claim, None, arrived, strong, true);
        if let FormulaKind::Scan(scan) = &mut self.nodes[later.0 as usize].kind {
            scan.for_arrivals = true;
        }
        let later = self.add(claim, FormulaKind::Next(later), 0);
        self.junction(claim, !strong, vec![present, later])
    }

    /// It is static, and yet a program may add to it.
    fn may_grow(&self, domain: ExprId) -> bool {
        let spec = &self.window.spec;
        let is_fixed = |sig: SigId| spec[sig].is_enum || spec[sig].multiplicity == Some(Multiplicity::One);
        let reads = spec.reads(domain);
        let is_constant = reads.fields.is_empty() && reads.sigs.into_iter().all(is_fixed);
        is_static(spec, domain) && (!is_constant || reads_strings(spec, domain))
    }

    /// With `arriving`, only over the bindings in which one of those variables is a new object.
    fn over_rows(&mut self, of: Quantification<'_>, arriving: &[Decl]) -> NodeId {
        let Quantification { claim, demand, decls, body, place } = of;
        let span = self.window.spec[claim.formula].span;
        let delay = decls.iter().filter_map(|decl| self.window.reach(decl.domain).delay()).max().unwrap_or(0);
        let mut tests = Vec::new();
        if !arriving.is_empty() {
            let any = arriving
                .iter()
                .map(|decl| self.window.is_in(decl.var, WindowSource::Arrived, delay, span))
                .collect();
            tests.push(self.window.formula(ExprKind::Or(any), span));
        }
        let counts_failures = matches!(demand, RequiredCount::All | RequiredCount::AllButOne);
        tests.extend(self.window.may_be(body.formula, body.truth != counts_failures, delay));
        let rows = ExprKind::Comprehension {
            decls: self.window.aged_decls(decls, delay).expect("the delay covers every domain"),
            body: self.window.formula(ExprKind::And(tests), span),
        };
        let rows = self.window.spec.add_expr(rows, Sort::Relation(decls.len()), span);
        let kind = FormulaKind::Quantifier {
            demand,
            vars: decls.iter().map(|decl| decl.var).collect(),
            rows: self.query(rows),
            body: self.node(body.formula, body.truth, place),
        };
        self.add(claim, kind, delay)
    }
}
