//! Expands obligations as far as the steps so far allow. What lies beyond them stays owed.
//!
//! An expansion means the same as what it replaces. At a step where `p` holds and `q` does not,
//! `always (p implies eventually q)` becomes `eventually q` and itself, both owed from the next step.

use std::ops::RangeInclusive;
use std::sync::Arc;

use embee_spec::{Diagnostic, ExprId, VarId, with_stack};
use embee_state::{Stop, Value};
use foldhash::HashMap;

use crate::compile::{Demand, Expiry, Leaf, NodeId, NodeKind, QueryId, Scan};
use crate::oracle::{Oracle, bindings, lookup};
use crate::term::{Obligation, Remark, Term, Values};

/// A term is given up as undecided beyond this.
const MAX_DEPTH: usize = 100;

/// For a scan and its variables' values: the steps at which it is known to have this truth.
pub type Settled = HashMap<(NodeId, Values), (RangeInclusive<usize>, bool)>;

pub struct Progress<'a> {
    pub oracle: Oracle<'a>,
    pub settled: &'a mut Settled,
    /// By clock: whether deadlines are measured by it at the newest step.
    running: &'a [bool],
    /// No further dump will come.
    pub is_over: bool,
    /// Those that fit the step to the newest dump.
    pub operations: Vec<String>,
    scope: Vec<(VarId, Value)>,
}

impl<'a> Progress<'a> {
    pub fn new(oracle: Oracle<'a>, settled: &'a mut Settled, running: &'a [bool], is_over: bool) -> Self {
        Self { oracle, settled, running, is_over, operations: Vec::new(), scope: Vec::new() }
    }

    pub fn advance(&mut self, term: Term) -> Term {
        let term = term.map_obligations(&mut |obligation| self.resume(obligation));
        match term.depth() {
            ..=1 => term,
            2..=MAX_DEPTH => term.simplified(),
            _ => undecided(Diagnostic::warning(format!("its obligations nest more than {MAX_DEPTH} deep"))),
        }
    }

    /// The clock by which it is too late, at the newest step, for the scan that is in scope.
    fn missed_deadline(&mut self, scan: NodeId) -> Option<ExprId> {
        let (program, newest) = (self.oracle.program, self.oracle.frames.len() - 1);
        let Expiry { comparison, truth, clock } = program[scan].expiry.filter(|it| self.running[it.clock])?;
        (self.oracle.is_true(comparison, &self.scope, newest) == Ok(!truth)).then(|| program.clocks[clock])
    }

    /// The clock by which it is too late for this obligation, if it is.
    pub fn overdue_by(&mut self, obligation: &Obligation) -> Option<ExprId> {
        self.scope = obligation.scope(self.oracle.program);
        self.missed_deadline(obligation.node)
    }

    fn resume(&mut self, Obligation { node: id, step, values, since }: Obligation) -> Term {
        let node = &self.oracle.program[id];
        self.scope.clear();
        self.scope.extend(node.free.iter().copied().zip(values));
        match node.kind {
            NodeKind::Scan(scan) => self.scan(id, scan, step, since.0),
            _ => self.expand(id, step),
        }
    }

    fn obligation(&self, node: NodeId, step: usize, since: Option<Arc<str>>) -> Obligation {
        let mut values = Values::new();
        self.oracle.program[node].free.iter().for_each(|&var| values.push(lookup(&self.scope, var)));
        Obligation { node, step, values, since: Remark(since) }
    }

    fn owed(&self, node: NodeId, step: usize) -> Term {
        Term::Owed(self.obligation(node, step, None))
    }

    /// If it is false and nothing within it is to blame, this node is.
    fn blamed(&self, term: Term, node: NodeId, step: usize, since: Option<Arc<str>>) -> Term {
        match term {
            Term::False(Remark(None)) => Term::False(Remark(Some(self.obligation(node, step, since)))),
            _ => term,
        }
    }

    fn expand(&mut self, id: NodeId, step: usize) -> Term {
        let node = &self.oracle.program[id];
        let term = match &node.kind {
            NodeKind::Constant => return Term::constant(node.truth),
            NodeKind::Leaf(leaf) => self.leaf(id, leaf, step),
            NodeKind::Junction { all, parts } => {
                with_stack(|| Term::join(*all, parts.iter().map(|&part| self.expand(part, step))))
            }
            NodeKind::Next(operand) => self.expand(*operand, step + 1),
            NodeKind::Before { operand, at_start } => match step.checked_sub(1) {
                Some(earlier) => self.expand(*operand, earlier),
                None => Term::constant(*at_start),
            },
            NodeKind::Scan(scan) => with_stack(|| self.scan(id, *scan, step, None)),
            _ if !self.oracle.frames.has(step + node.delay) => self.owed(id, step),
            NodeKind::Quantifier { demand, vars, rows, body } => {
                self.quantifier(*demand, vars, *rows, *body, step, node.delay)
            }
            NodeKind::Whole { formula, ahead } => self.whole(id, *formula, *ahead, step),
        };
        self.blamed(term, id, step, None)
    }

    fn leaf(&mut self, id: NodeId, leaf: &Leaf, step: usize) -> Term {
        let (node, frames) = (&self.oracle.program[id], self.oracle.frames);
        let ready = step + node.delay;
        if !frames.has(ready) {
            let newest = frames.len() - 1;
            let needed = newest.checked_sub(step).and_then(|age| leaf.early[age]);
            let is_broken =
                needed.is_some_and(|needed| self.oracle.holds(needed, &self.scope, newest) == Ok(false));
            return if is_broken { Term::constant(false) } else { self.owed(id, step) };
        }
        if leaf.operations.is_empty() {
            return settled(
                self.oracle.holds(leaf.query, &self.scope, ready).map(|holds| holds == node.truth),
            );
        }
        let mut any = Term::constant(false);
        for operation in &leaf.operations {
            let fits = self.oracle.holds(operation.fits, &self.scope, ready);
            if fits == Ok(true) && !self.operations.contains(&operation.name) {
                self.operations.push(operation.name.clone());
            }
            any = Term::join(false, [any, settled(fits)]);
        }
        any
    }

    fn quantifier(
        &mut self,
        demand: Demand,
        vars: &[VarId],
        rows: QueryId,
        body: NodeId,
        step: usize,
        delay: usize,
    ) -> Term {
        let cells = match self.oracle.cells(self.oracle.program[rows].expr, &self.scope, step + delay) {
            Ok(cells) => cells,
            Err(stop) => return Term::Unknown(Remark(stop)),
        };
        let instances = cells.chunks_exact(vars.len()).map(|row| {
            self.scope.extend(vars.iter().copied().zip(row.iter().copied()));
            let instance = with_stack(|| self.expand(body, step));
            self.scope.truncate(self.scope.len() - vars.len());
            instance
        });
        match demand {
            Demand::All | Demand::One => Term::join(demand == Demand::All, instances),
            Demand::AllButOne | Demand::Two => {
                pairs(demand == Demand::AllButOne, &instances.collect::<Vec<_>>())
            }
        }
    }

    fn whole(&mut self, id: NodeId, formula: ExprId, ahead: Option<usize>, step: usize) -> Term {
        let (node, frames) = (&self.oracle.program[id], self.oracle.frames);
        if !self.is_over || ahead.is_some_and(|ahead| !frames.has(step + ahead)) {
            return self.owed(id, step);
        }
        if ahead.is_none() && frames.lap.is_none() {
            let reason = Diagnostic::warning("this can be decided only for a whole run")
                .at(node.span, "it looks ahead without bound");
            return undecided(reason.help("say how the run ends, with --complete or --loop"));
        }
        let holds = self.oracle.holds_in_whole(formula, &bindings(&self.scope), step);
        settled(holds.map(|holds| holds == node.truth))
    }

    /// `a until b` is `b or (a and after (a until b))`, and likewise its dual and their mirror images.
    fn scan(&mut self, id: NodeId, scan: Scan, start: usize, since: Option<Arc<str>>) -> Term {
        let frames = self.oracle.frames;
        if !frames.has(start) {
            let is_moot = self.is_over && scan.for_arrivals;
            let term = if is_moot {
                Term::constant(!scan.strong)
            } else {
                Term::Owed(self.obligation(id, start, since))
            };
            return self.blamed(term, id, start, None);
        }
        let since = since.or_else(|| (scan.strong && scan.forward).then(|| frames.at(start).name.clone()));
        // Only a scan that may run far, and be asked for again, is worth remembering.
        let key =
            (!scan.forward || frames.lap.is_some()).then(|| (id, self.obligation(id, start, None).values));
        let known = key.as_ref().and_then(|key| self.settled.get(key)).cloned();
        let repeats_at = frames.lap.map(|lap| start.max(frames.len() - lap) + lap);
        let mut undecided_steps = Vec::new();
        let mut step = start;
        let mut rest = loop {
            match &known {
                Some((steps, truth)) if steps.contains(&step) => break Term::constant(*truth),
                _ if scan.forward && Some(step) == repeats_at => break Term::constant(!scan.strong),
                _ if !frames.has(step) => break self.scan(id, scan, step, since.clone()),
                _ => {}
            }
            if step + 1 == frames.len() && self.missed_deadline(id).is_some() {
                break Term::constant(false);
            }
            let goal = self.expand(scan.goal, step);
            if goal.truth() == Some(scan.strong) {
                break goal;
            }
            let meanwhile = self.expand(scan.meanwhile, step);
            if meanwhile.truth() == Some(!scan.strong) {
                break Term::join(!scan.strong, [goal, meanwhile]);
            }
            if goal.truth().is_none() || meanwhile.truth().is_none() {
                undecided_steps.push((goal, meanwhile));
            }
            match if scan.forward { Some(step + 1) } else { step.checked_sub(1) } {
                Some(further) => step = further,
                None => break Term::constant(!scan.strong),
            }
        };
        if let (Some(key), Some(truth), true) = (key, rest.truth(), undecided_steps.is_empty()) {
            self.settled.insert(key, (start.min(step)..=start.max(step), truth));
        }
        rest = self.blamed(rest, id, start, since);
        for (goal, meanwhile) in undecided_steps.into_iter().rev() {
            rest = Term::join(!scan.strong, [goal, Term::join(scan.strong, [meanwhile, rest])]);
            if rest.depth() > 2 {
                rest = rest.simplified();
            }
        }
        rest
    }
}

fn settled(truth: Result<bool, Stop>) -> Term {
    truth.map_or_else(|stop| Term::Unknown(Remark(stop)), Term::constant)
}

fn undecided(reason: Diagnostic) -> Term {
    Term::Unknown(Remark(Stop::Undecided(Box::new(reason))))
}

/// With `all`, that one of every two holds; otherwise that some two both do. By halves, to stay small.
fn pairs(all: bool, terms: &[Term]) -> Term {
    if terms.len() < 2 {
        return Term::constant(all);
    }
    let (front, back) = terms.split_at(terms.len() / 2);
    let across = Term::join(!all, [front, back].map(|half| Term::join(all, half.iter().cloned())));
    Term::join(all, [across, pairs(all, front), pairs(all, back)])
}
