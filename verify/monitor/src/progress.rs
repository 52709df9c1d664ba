//! Expands obligations as far as the steps so far allow. What lies beyond them stays owed.
//!
//! The invariant is that an expansion means the same as what it replaces. Where `p` holds and `q` does not,
//! `always (p implies eventually q)` becomes `eventually q` and itself, both owed from the next step.

use std::ops::RangeInclusive;
use std::sync::Arc;

use embee_spec::{Diagnostic, ExprId, VarId, with_stack};
use embee_state::{StateValue, Stop};
use foldhash::HashMap;

use crate::compile::{Expiry, FormulaKind, Leaf, NodeId, QueryId, RequiredCount, TemporalScan};
use crate::evaluator::{WindowEvaluator, bindings, lookup};
use crate::term::{BoundValues, Obligation, Remark, Residual};

/// A term is given up as undecided beyond this.
const MAX_DEPTH: usize = 100;

/// For a scan and its variables' values: a stretch of steps, and the truth that the scan has at each of them.
pub type Settled = HashMap<(NodeId, BoundValues), (RangeInclusive<usize>, bool)>;

pub struct Progression<'a> {
    pub evaluator: WindowEvaluator<'a>,
    pub settled: &'a mut Settled,
    /// By clock: whether deadlines are measured by it at the newest step.
    running: &'a [bool],
    /// No further dump will come.
    pub is_over: bool,
    /// Those that fit the step to the newest dump.
    pub operations: Vec<String>,
    scope: Vec<(VarId, StateValue)>,
}

impl<'a> Progression<'a> {
    pub fn new(
        evaluator: WindowEvaluator<'a>,
        settled: &'a mut Settled,
        running: &'a [bool],
        is_over: bool,
    ) -> Self {
        Self { evaluator, settled, running, is_over, operations: Vec::new(), scope: Vec::new() }
    }

    pub fn advance(&mut self, term: Residual) -> Residual {
        let term = term.map_obligations(&mut |obligation| self.resume(obligation));
        match term.depth() {
            ..=1 => term,
            2..=MAX_DEPTH => {
                self.evaluator.count_work(term.size());
                term.simplified()
            }
            _ => undecided(Diagnostic::warning(format!("its obligations nest more than {MAX_DEPTH} deep"))),
        }
    }

    /// The clock by which it is too late, at the newest step, for the scan that is in scope.
    fn missed_deadline(&mut self, scan: NodeId) -> Option<ExprId> {
        let (program, newest) = (self.evaluator.program, self.evaluator.frames.len() - 1);
        let Expiry { comparison, truth, clock } = program[scan].expiry.filter(|it| self.running[it.clock])?;
        (self.evaluator.is_true(comparison, &self.scope, newest) == Ok(!truth)).then(|| program.clocks[clock])
    }

    /// The clock by which it is too late for this obligation, if it is.
    pub fn overdue_by(&mut self, obligation: &Obligation) -> Option<ExprId> {
        self.scope = obligation.scope(self.evaluator.program);
        self.missed_deadline(obligation.node)
    }

    fn resume(&mut self, Obligation { node: id, step, values, since }: Obligation) -> Residual {
        let node = &self.evaluator.program[id];
        self.scope.clear();
        self.scope.extend(node.free.iter().copied().zip(values));
        match node.kind {
            FormulaKind::Scan(scan) => self.scan(id, scan, step, since.0),
            _ => self.expand(id, step),
        }
    }

    fn obligation(&self, node: NodeId, step: usize, since: Option<Arc<str>>) -> Obligation {
        let mut values = BoundValues::new();
        self.evaluator.program[node].free.iter().for_each(|&var| values.push(lookup(&self.scope, var)));
        Obligation { node, step, values, since: Remark(since) }
    }

    fn owed(&self, node: NodeId, step: usize) -> Residual {
        Residual::Owed(self.obligation(node, step, None))
    }

    /// If it is false and nothing within it is to blame, this node is.
    fn blamed(&self, term: Residual, node: NodeId, step: usize, since: Option<Arc<str>>) -> Residual {
        match term {
            Residual::False(Remark(None)) => {
                Residual::False(Remark(Some(self.obligation(node, step, since))))
            }
            _ => term,
        }
    }

    fn expand(&mut self, id: NodeId, step: usize) -> Residual {
        let node = &self.evaluator.program[id];
        let term = match &node.kind {
            FormulaKind::Constant => return Residual::constant(node.truth),
            FormulaKind::Leaf(leaf) => self.leaf(id, leaf, step),
            FormulaKind::Junction { all, parts } => {
                with_stack(|| Residual::join(*all, parts.iter().map(|&part| self.expand(part, step))))
            }
            FormulaKind::Next(operand) => self.expand(*operand, step + 1),
            FormulaKind::Before { operand, at_start } => match step.checked_sub(1) {
                Some(earlier) => self.expand(*operand, earlier),
                None => Residual::constant(*at_start),
            },
            FormulaKind::Scan(scan) => with_stack(|| self.scan(id, *scan, step, None)),
            _ if !self.evaluator.frames.has(step + node.delay) => self.owed(id, step),
            FormulaKind::Quantifier { demand, vars, rows, body } => {
                self.quantifier(id, *demand, vars, *rows, *body, step)
            }
            FormulaKind::Whole { formula, ahead } => self.whole(id, *formula, *ahead, step),
        };
        self.blamed(term, id, step, None)
    }

    fn leaf(&mut self, id: NodeId, leaf: &Leaf, step: usize) -> Residual {
        let (node, frames) = (&self.evaluator.program[id], self.evaluator.frames);
        let ready = step + node.delay;
        if !frames.has(ready) {
            let newest = frames.len() - 1;
            let needed = newest.checked_sub(step).and_then(|age| leaf.early[age]);
            let is_broken =
                needed.is_some_and(|needed| self.evaluator.holds(needed, &self.scope, newest) == Ok(false));
            return if is_broken { Residual::constant(false) } else { self.owed(id, step) };
        }
        if leaf.operations.is_empty() {
            return settled(
                self.evaluator.holds(leaf.query, &self.scope, ready).map(|holds| holds == node.truth),
            );
        }
        let mut any = Residual::constant(false);
        for operation in &leaf.operations {
            let fits = self.evaluator.holds(operation.fits, &self.scope, ready);
            if fits == Ok(true) && !self.operations.contains(&operation.name) {
                self.operations.push(operation.name.clone());
            }
            any = Residual::join(false, [any, settled(fits)]);
        }
        any
    }

    fn quantifier(
        &mut self,
        id: NodeId,
        demand: RequiredCount,
        vars: &[VarId],
        rows: QueryId,
        body: NodeId,
        step: usize,
    ) -> Residual {
        let ready = step + self.evaluator.program[id].delay;
        let cells = match self.evaluator.rows_to_expand((id, rows), &self.scope, ready) {
            Ok(cells) => cells,
            Err(stop) => return Residual::Unknown(Remark(stop)),
        };
        let instances = cells.chunks_exact(vars.len()).map(|row| {
            self.scope.extend(vars.iter().copied().zip(row.iter().copied()));
            let instance = match self.evaluator.tick() {
                Ok(()) => with_stack(|| self.expand(body, step)),
                Err(stop) => Residual::Unknown(Remark(stop)),
            };
            self.scope.truncate(self.scope.len() - vars.len());
            instance
        });
        match demand {
            RequiredCount::All | RequiredCount::One => {
                Residual::join(demand == RequiredCount::All, instances)
            }
            RequiredCount::AllButOne | RequiredCount::Two => {
                pairs(demand == RequiredCount::AllButOne, &instances.collect::<Vec<_>>())
            }
        }
    }

    fn whole(&mut self, id: NodeId, formula: ExprId, ahead: Option<usize>, step: usize) -> Residual {
        let (node, frames) = (&self.evaluator.program[id], self.evaluator.frames);
        if !self.is_over || ahead.is_some_and(|ahead| !frames.has(step + ahead)) {
            return self.owed(id, step);
        }
        if ahead.is_none() && frames.lap.is_none() {
            let reason = Diagnostic::warning("this can be decided only for a whole run")
                .at(node.span, "it looks ahead without bound");
            return undecided(reason.help("say how the run ends, with --complete or --loop"));
        }
        let holds = self.evaluator.holds_in_whole(formula, &bindings(&self.scope), step);
        settled(holds.map(|holds| holds == node.truth))
    }

    /// Expands `a until b` by the law that it is `b or (a and after (a until b))`. Its dual, and the two that
    /// look back, have laws of the same form. There are three stages:
    ///
    /// 1. [`Self::walk`] goes from step to step, until one decides the scan or the known steps end.
    /// 2. If every step on the way was plain, the scan has the same truth at all of them, which is remembered.
    /// 3. The steps at which an operand is still owed are put back around the result, from the last to the first.
    fn scan(&mut self, id: NodeId, scan: TemporalScan, start: usize, since: Option<Arc<str>>) -> Residual {
        let frames = self.evaluator.frames;
        if !frames.has(start) {
            let is_moot = self.is_over && scan.for_arrivals;
            let term = if is_moot {
                Residual::constant(!scan.strong)
            } else {
                Residual::Owed(self.obligation(id, start, since))
            };
            return self.blamed(term, id, start, None);
        }
        let since = since.or_else(|| (scan.strong && scan.forward).then(|| frames.at(start).name.clone()));
        // Only a scan that may run far, and be asked for again, is worth remembering.
        let key =
            (!scan.forward || frames.lap.is_some()).then(|| (id, self.obligation(id, start, None).values));
        let known = key.as_ref().and_then(|key| self.settled.get(key)).cloned();

        // Stage 1.
        let mut walk = Walk { step: start, known, open_steps: Vec::new() };
        let mut rest = self.walk(id, scan, &since, &mut walk);

        // Stage 2.
        if let (Some(key), Some(truth), true) = (key, rest.truth(), walk.open_steps.is_empty()) {
            self.settled.insert(key, (start.min(walk.step)..=start.max(walk.step), truth));
        }

        // Stage 3.
        rest = self.blamed(rest, id, start, since);
        let is_long = walk.open_steps.len() > 1;
        for (goal, meanwhile) in walk.open_steps.into_iter().rev() {
            if is_long && let Err(stop) = self.evaluator.tick() {
                return Residual::Unknown(Remark(stop));
            }
            rest = Residual::join(!scan.strong, [goal, Residual::join(scan.strong, [meanwhile, rest])]);
            if rest.depth() > 2 {
                // This takes time for each part, and the parts may grow with every step.
                self.evaluator.count_work(rest.size());
                rest = rest.simplified();
            }
        }
        rest
    }

    /// What the scan is at the step where the walk stops.
    ///
    /// The invariant is that each step that was passed is among the open steps, or is plain: its operands are known,
    /// and leave the scan the same as at the next step. So a walk may stop at any step whose truth is remembered.
    /// In a loop it may also stop after one whole lap, since a goal that no step of the lap meets is never met.
    fn walk(
        &mut self,
        id: NodeId,
        scan: TemporalScan,
        since: &Option<Arc<str>>,
        walk: &mut Walk,
    ) -> Residual {
        let (frames, start) = (self.evaluator.frames, walk.step);
        let repeats_at = frames.lap.map(|lap| start.max(frames.len() - lap) + lap);
        loop {
            let step = walk.step;
            match &walk.known {
                Some((steps, truth)) if steps.contains(&step) => return Residual::constant(*truth),
                _ if scan.forward && Some(step) == repeats_at => return Residual::constant(!scan.strong),
                _ if !frames.has(step) => return self.scan(id, scan, step, since.clone()),
                _ => {}
            }
            // The first step is always taken, so that an `always` outlives a step that runs out of time.
            if step != start
                && let Err(stop) = self.evaluator.tick()
            {
                return Residual::Unknown(Remark(stop));
            }
            if step + 1 == frames.len() && self.missed_deadline(id).is_some() {
                return Residual::constant(false);
            }
            let goal = self.expand(scan.goal, step);
            if goal.truth() == Some(scan.strong) {
                return goal;
            }
            let meanwhile = self.expand(scan.meanwhile, step);
            if meanwhile.truth() == Some(!scan.strong) {
                return Residual::join(!scan.strong, [goal, meanwhile]);
            }
            if goal.truth().is_none() || meanwhile.truth().is_none() {
                walk.open_steps.push((goal, meanwhile));
            }
            match if scan.forward { Some(step + 1) } else { step.checked_sub(1) } {
                Some(further) => walk.step = further,
                None => return Residual::constant(!scan.strong),
            }
        }
    }
}

/// A scan's way through the steps.
struct Walk {
    step: usize,
    /// What an earlier walk has found.
    known: Option<(RangeInclusive<usize>, bool)>,
    /// The goal and the other operand, at each step that was passed where one of them is not yet true or false.
    open_steps: Vec<(Residual, Residual)>,
}

fn settled(truth: Result<bool, Stop>) -> Residual {
    truth.map_or_else(|stop| Residual::Unknown(Remark(stop)), Residual::constant)
}

fn undecided(reason: Diagnostic) -> Residual {
    Residual::Unknown(Remark(Stop::Undecided(Box::new(reason))))
}

/// With `all`, the term that one of every two holds. Otherwise, the term that some two both hold. Splitting the
/// terms into halves gives a size of n log n, where listing the pairs would give n².
fn pairs(all: bool, terms: &[Residual]) -> Residual {
    if terms.len() < 2 {
        return Residual::constant(all);
    }
    let (front, back) = terms.split_at(terms.len() / 2);
    let across = Residual::join(!all, [front, back].map(|half| Residual::join(all, half.iter().cloned())));
    Residual::join(all, [across, pairs(all, front), pairs(all, back)])
}
