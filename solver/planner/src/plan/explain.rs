//! Shows a program as text, with its estimated and actual rows, and words the warning for a slow one.
//!
//! The invariant is that only the loops which ran are shown, each of them once. A warning is about the loop
//! that had the most rows, and those around it.
//!
//! Before: a step that scans `Node`, whose counter is 250. After: `scan n: n in Node  [250 rows, estimated 300]`.

use embee_spec::{Diagnostic, ExprId, TypedSpec, with_stack};

use super::print::Printer;
use super::{
    Action, Branch, BulkForm, Join, LoopStep, Nodes, PlanTerm, PlanTest, Program, Subquery, ViewCall,
};
use crate::form::{FormVar, Op, Origin};

/// Plans of larger formulas are cut short.
const MAX_LINES: usize = 200;

/// A loop, with the others that it lies in.
#[derive(Clone)]
struct Nest<'a> {
    branch: &'a Branch,
    at: usize,
}

pub struct PlanExplainer<'a> {
    printer: Printer<'a>,
    counters: &'a [u64],
    lines: Vec<String>,
    open: Vec<Nest<'a>>,
    /// The loop with the most actual rows, inside those that call it.
    busiest: (u64, Vec<Nest<'a>>),
    /// The first counters of the joins that have been shown.
    shown: Vec<usize>,
}

impl<'a> PlanExplainer<'a> {
    pub fn new(spec: &'a TypedSpec, program: &'a Program, counters: &'a [u64]) -> Self {
        let mut explainer = Self {
            printer: Printer::new(spec),
            counters,
            lines: Vec::new(),
            open: Vec::new(),
            busiest: (0, Vec::new()),
            shown: Vec::new(),
        };
        let root = &program.normal_form;
        let whole = match root.as_small() {
            Some(truth) => format!("{}, by the measured shape of the state", truth == 1),
            None => explainer.printer.node(if root.op == Op::If { &root.args[0] } else { root }),
        };
        explainer.line(0, whole);
        explainer.term(&program.root, 0);
        for function in &program.functions {
            explainer.line(0, format!("each call of {}", spec[function.func].name));
            explainer.term(&function.body, 1);
        }
        explainer
    }

    pub fn text(mut self, estimate: f64, steps: u64) -> String {
        if self.lines.len() > MAX_LINES {
            let more = self.lines.len() - MAX_LINES;
            self.lines.splice(MAX_LINES.., [format!("({more} more lines)")]);
        }
        self.lines.push(format!("{steps} steps, estimated {}", rough(estimate)));
        self.lines.join("\n")
    }

    pub fn warning(mut self, formula: ExprId, estimate: f64) -> Diagnostic {
        let nest = std::mem::take(&mut self.busiest.1);
        let spec = self.printer.spec;
        let mut sizes = Vec::new();
        let mut reason = "its variables are tied only by conditions that no index can answer, so every combination is tried";
        for Nest { branch, at } in nest {
            for position in 1..=at {
                let (step, fan) =
                    (&branch.steps[position], branch.steps[position].rows / branch.steps[position - 1].rows);
                let declared = bound_by(branch, position).iter().filter_map(|var| match var.origin {
                    Origin::Declared(var) if fan > 1.0 => Some(&spec[var]),
                    _ => None,
                });
                sizes.extend(declared.map(|var| format!("`{}` takes about {} values", var.name, rough(fan))));
                reason = match step.action {
                    Action::Walk(_) if step.rows > fan => "it walks a closure again for each of many sources",
                    Action::Probe { .. } if fan > 1.0 => {
                        "many rows share each key, and every pair of them is tried"
                    }
                    Action::Guess(_) | Action::Range { .. } => "it tries a long range of integers",
                    _ => reason,
                };
            }
        }
        Diagnostic::warning(format!("this is slow by nature: it may take {} steps", rough(estimate)))
            .at(spec[formula].span, sizes.join(", "))
            .help(reason)
            .help("`--timeout` limits the wait; a constraint that runs out of time is undecided")
    }

    fn line(&mut self, depth: usize, text: String) {
        self.lines.push(format!("{}{text}", "  ".repeat(depth)));
    }

    fn actual(&self, counter: usize) -> u64 {
        self.counters.get(counter).copied().unwrap_or(0)
    }

    /// Shows a join under a heading, if it ran and has not been shown.
    fn join(&mut self, heading: impl FnOnce(&mut Printer) -> String, join: &'a Join, depth: usize) {
        let Some(first) = join.branches.first().map(|branch| branch.first_counter) else { return };
        if self.actual(first) == 0 || self.shown.contains(&first) {
            return;
        }
        self.shown.push(first);
        let heading = heading(&mut self.printer);
        let runs = self.actual(first);
        self.line(depth, if runs == 1 { heading } else { format!("{heading}  [{runs} times]") });
        for (position, branch) in join.branches.iter().enumerate() {
            if position > 0 {
                self.line(depth, "and then".to_owned());
            }
            with_stack(|| self.branch(branch, depth + 1));
        }
    }

    fn branch(&mut self, branch: &'a Branch, depth: usize) {
        for (at, step) in branch.steps.iter().enumerate() {
            let actual = self.actual(branch.first_counter + at);
            self.open.push(Nest { branch, at });
            if actual > self.busiest.0 {
                self.busiest = (actual, self.open.clone());
            }
            if at > 0 {
                let action = self.action(branch, at);
                self.line(depth, format!("{action}  [{actual} rows, estimated {}]", rough(step.rows)));
                self.inside_action(step, depth + 1);
            }
            for (test, literal) in step.tests.iter().zip(&step.tested) {
                let literal = self.printer.node(literal);
                self.line(depth, format!("if {literal}"));
                self.test(test, depth + 1);
            }
            if at + 1 == branch.steps.len() {
                self.terms(&branch.terms, depth);
            }
            self.open.pop();
        }
    }

    fn action(&mut self, branch: &Branch, at: usize) -> String {
        let step = &branch.steps[at];
        let vars = self.printer.vars(bound_by(branch, at));
        let source = step.source.as_ref().map(|source| self.printer.node(source)).unwrap_or_default();
        match &step.action {
            Action::Start | Action::Bind { .. } => format!("let {vars} = {source}"),
            Action::Scan { .. } | Action::Members { .. } => format!("scan {vars}: {source}"),
            Action::Probe { key, .. } if key.is_empty() => format!("list {vars}: {source}"),
            Action::Probe { .. } => format!("look up {vars}: {source}"),
            Action::Walk(walk) if walk.shared.is_some() => format!("shared walk {vars}: {source}"),
            Action::Walk(_) => format!("walk {vars}: {source}"),
            Action::Nodes { which: Nodes::OnCycle, .. } => format!("cycles {vars}: {source}"),
            Action::Nodes { .. } => format!("nodes {vars}: {source}"),
            Action::Range { .. } => format!("range {vars}"),
            Action::Guess(_) => format!("guess {vars}"),
            Action::Distinct { .. } => "drop repeats".to_owned(),
        }
    }

    fn inside_action(&mut self, step: &'a LoopStep, depth: usize) {
        match &step.action {
            Action::Bind { term, .. } | Action::Members { set: term, .. } => self.term(term, depth),
            Action::Scan { prefix: terms, .. } | Action::Distinct { key: terms, .. } => {
                self.terms(terms, depth)
            }
            Action::Probe { table, args, key } => {
                self.terms(args, depth);
                self.terms(key, depth);
                self.join(|_| "table".to_owned(), &table.join, depth);
            }
            Action::Walk(walk) => self.view(&walk.view, depth),
            Action::Nodes { view, .. } => self.view(view, depth),
            Action::Range { lows, highs } => {
                [lows, highs].into_iter().for_each(|bounds| self.terms(bounds, depth))
            }
            Action::Start | Action::Guess(_) => {}
        }
    }

    fn view(&mut self, view: &'a ViewCall, depth: usize) {
        self.join(|printer| format!("graph of {}", printer.view(&view.plan.edges)), &view.plan.join, depth);
    }

    fn subquery(&mut self, subquery: &'a Subquery, depth: usize) {
        let query = &*subquery.query;
        self.terms(&subquery.args, depth);
        self.join(|printer| format!("probe {}", printer.node(&query.node)), &query.probe, depth);
        for bulk in &query.bulks {
            let (form, mut params) = match &bulk.form {
                BulkForm::Group => ("group", Vec::new()),
                BulkForm::Sweep { param, .. } => ("sweep", vec![query.node.free[*param]]),
                BulkForm::Boxes(region) => {
                    ("boxes", region.params.iter().map(|&param| query.node.free[param]).collect())
                }
                BulkForm::Fold { param, .. } => ("fold", vec![query.node.free[*param]]),
            };
            params.extend(bulk.keys.iter().map(|&key| query.node.free[key]));
            self.join(
                |printer| format!("{form} {} by {}", printer.node(&query.node), printer.vars(&params)),
                &bulk.join,
                depth,
            );
        }
    }

    fn terms(&mut self, terms: &'a [PlanTerm], depth: usize) {
        terms.iter().for_each(|term| self.term(term, depth));
    }

    fn term(&mut self, term: &'a PlanTerm, depth: usize) {
        match term {
            PlanTerm::Register(_) | PlanTerm::Value(_) | PlanTerm::Literal(..) | PlanTerm::Only(_) => {}
            PlanTerm::Follow(_, operand)
            | PlanTerm::AsInt(operand)
            | PlanTerm::Operand(_, _, operand)
            | PlanTerm::Rank(_, operand, _) => self.term(operand, depth),
            PlanTerm::Lookup(_, operands)
            | PlanTerm::Builtin(_, _, operands)
            | PlanTerm::Call(_, _, operands) => self.terms(operands, depth),
            PlanTerm::Arithmetic(_, _, operands) => self.terms(&**operands, depth),
            PlanTerm::If(parts) => {
                self.test(&parts.0, depth);
                self.term(&parts.1, depth);
                self.term(&parts.2, depth);
            }
            PlanTerm::Subquery(subquery) => self.subquery(subquery, depth),
            PlanTerm::Lone(subqueries) => {
                subqueries.iter().for_each(|subquery| self.subquery(subquery, depth))
            }
        }
    }

    fn test(&mut self, test: &'a PlanTest, depth: usize) {
        match test {
            PlanTest::All(tests) | PlanTest::Any(tests) => {
                tests.iter().for_each(|test| self.test(test, depth))
            }
            PlanTest::Iff(tests) => tests.iter().for_each(|test| self.test(test, depth)),
            PlanTest::Not(test) => self.test(test, depth),
            PlanTest::Defined(term)
            | PlanTest::Truth(term)
            | PlanTest::IsInt(term)
            | PlanTest::InKind(_, term)
            | PlanTest::InUniv(term) => self.term(term, depth),
            PlanTest::In(_, term) | PlanTest::Member(term, _) => self.term(term, depth),
            PlanTest::Is(a, b) | PlanTest::Equal(a, b) | PlanTest::Less(a, b) => {
                [a, b].into_iter().for_each(|term| self.term(term, depth))
            }
            PlanTest::Stored(_, terms) => self.terms(terms, depth),
            PlanTest::Reach(path) => self.view(&path.0, depth),
            PlanTest::OnGraph(view, _) => self.view(view, depth),
            PlanTest::Summary(summary) => {
                self.subquery(&summary.subquery, depth);
                let excluded = summary.excluded.iter().map(|excluded| &excluded.term);
                excluded
                    .chain(summary.bounds.iter().map(|(bound, _)| bound))
                    .for_each(|term| self.term(term, depth));
            }
            PlanTest::Unknown(..) => {}
        }
    }
}

fn bound_by(branch: &Branch, at: usize) -> &[FormVar] {
    let end = branch.steps.get(at + 1).map_or(branch.registers.len(), |next| next.register);
    &branch.registers[branch.steps[at].register..end]
}

/// A number to one significant figure, as estimates deserve.
fn rough(number: f64) -> String {
    let text = format!("{:.0e}", number.max(1.0));
    text.parse::<f64>().ok().filter(|&rounded| rounded < 1e7).map_or(text, |rounded| rounded.to_string())
}
