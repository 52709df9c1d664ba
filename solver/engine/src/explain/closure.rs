//! Explains a closure by its evidence: the cycle, the path, or the place where the path breaks off.
//!
//! For a true `n in n.^next`, the note is the cycle through `n`.

use embee_spec::{BinaryOp, Decl, ExprId, ExprKind, UnaryOp};
use embee_state::StateValue;

use super::Explainer;
use super::paths::{Direction, PathGraph};

/// Atoms shown at each end of a long path.
const SHOWN_AT_ENDS: usize = 3;
/// Operands searched for a closure, since shared subexpressions can make a small formula a huge tree.
const MAX_OPERANDS: usize = 64;

/// `sources.^step`, or with `Backward`, `^step.sources`.
struct ReachExpr {
    sources: ExprId,
    step: ExprId,
    direction: Direction,
}

impl Explainer<'_> {
    /// Shows the path by which `tuple` is in `expr`, if a closure puts it there.
    pub(super) fn trace_membership(&mut self, expr: ExprId, tuple: &[StateValue]) {
        for part in self.positive_parts(expr) {
            let query = match (tuple, self.closure_step(part), self.as_reach(part)) {
                (&[from, to], Some(step), _) => Some((vec![from], to, step, Direction::Forward)),
                (&[to], _, Some(reach)) => {
                    self.relation(reach.sources).map(|from| (from.cells(), to, reach.step, reach.direction))
                }
                _ => None,
            };
            let Some((sources, target, step, direction)) = query else { continue };
            let Some(graph) = self.graph(step) else { continue };
            if let Some(mut path) = graph.path(&sources, target, direction) {
                if direction == Direction::Backward {
                    path.reverse();
                }
                return self.show_path(&graph, step, path);
            }
        }
    }

    /// Shows both sides of the gap that keeps `tuple` out of `expr`, if that is a walk.
    pub(super) fn trace_absence(&mut self, expr: ExprId, tuple: &[StateValue]) -> Option<()> {
        let &[target] = tuple else { return None };
        let reach = self.positive_parts(expr).into_iter().find_map(|part| self.as_reach(part))?;
        let (graph, sources) = (self.graph(reach.step)?, self.relation(reach.sources)?);
        if graph.path(&sources.cells(), target, reach.direction).is_some() {
            return None;
        }
        let walk = graph.walk(&sources.cells(), reach.direction);
        if let ([end], 2..) = (&walk.dead_ends[..], walk.reached) {
            let (step, from) = (self.quote(reach.step), self.show_set(&sources));
            self.note(
                "walk",
                format!(
                    "{step} from {from} reaches {} objects and ends at {}",
                    walk.reached,
                    self.name(*end)
                ),
            );
            self.blame(*end);
        }
        self.show_origin(&graph, &reach, target);
        Some(())
    }

    /// For a false `some owner | x in owner.start.*step`, shows where the chain that leads to `x` begins.
    pub(super) fn explain_orphan(&mut self, decls: &[Decl], body: ExprId) -> Option<()> {
        let ExprKind::In(member, set) = self.spec[body].kind else { return None };
        let reach = self.positive_parts(set).into_iter().find_map(|part| self.as_reach(part))?;
        let reads_owner =
            |expr| self.spec.free_vars(expr).iter().any(|&var| decls.iter().any(|decl| decl.var == var));
        if reads_owner(member) || reads_owner(reach.step) {
            return None;
        }
        let &[target] = &self.relation(member)?.cells()[..] else { return None };
        self.show_origin(&self.graph(reach.step)?, &reach, target);
        Some(())
    }

    fn show_origin(&mut self, graph: &PathGraph, reach: &ReachExpr, target: StateValue) {
        let walk = graph.walk(&[target], reach.direction.reversed());
        let (step, name) = (self.quote(reach.step), self.name(target));
        let text = match walk.dead_ends[..] {
            [origin] if origin == target => format!("nothing leads to {name} by {step}"),
            [origin] => {
                format!("{name} hangs from {}, and nothing leads to that by {step}", self.name(origin))
            }
            [] if walk.reached > 0 => format!("{name} hangs from a cycle of {step}"),
            _ => return,
        };
        walk.dead_ends.iter().for_each(|&origin| self.blame(origin));
        self.note("cut off", text);
    }

    fn show_path(&mut self, graph: &PathGraph, step: ExprId, mut path: Vec<StateValue>) {
        let is_cycle = path.first() == path.last();
        if is_cycle {
            path.pop();
            let entry = self.entry_of_cycle(graph, &path).unwrap_or(0);
            path.rotate_left(entry);
            path.push(path[0]);
            // The link that closes the cycle is the likeliest bug.
            [path[path.len() - 2], path[0]].into_iter().for_each(|end| self.blame(end));
        }
        let links = path.len() - 1;
        let pieces = match path.len().checked_sub(2 * SHOWN_AT_ENDS) {
            Some(3..) => vec![&path[..SHOWN_AT_ENDS], &path[path.len() - SHOWN_AT_ENDS..]],
            _ => vec![&path[..]],
        };
        let names = |piece: &&[StateValue]| {
            piece.iter().map(|&value| self.name(value)).collect::<Vec<_>>().join(" -> ")
        };
        let text = pieces.iter().map(names).collect::<Vec<_>>().join(" -> ... -> ");
        let plural = if links == 1 { "" } else { "s" };
        self.note(
            if is_cycle { "cycle" } else { "path" },
            format!("{text} ({links} link{plural} of {})", self.quote(step)),
        );
        for piece in pieces {
            self.evidence().edges.extend(piece.windows(2).map(|link| (link[0], link[1])));
            piece.iter().for_each(|&value| self.blame(value));
        }
    }

    /// The position at which the rest of the state leads into the cycle: by the same relation if it
    /// can, and otherwise by any field of an owner outside it.
    fn entry_of_cycle(&self, graph: &PathGraph, cycle: &[StateValue]) -> Option<usize> {
        let mut on_cycle = vec![false; self.request.trace.states[0].universe.atom_count() as usize];
        cycle.iter().filter_map(|value| value.as_atom()).for_each(|atom| on_cycle[atom as usize] = true);
        let is_on_cycle = |value: StateValue| value.as_atom().is_some_and(|atom| on_cycle[atom as usize]);
        let entered =
            |&value: &StateValue| graph.neighbours(value, Direction::Backward).any(|from| !is_on_cycle(from));
        cycle.iter().position(entered).or_else(|| {
            let mut entry = None;
            for field in &self.request.trace.at(self.step).fields {
                field.for_each(|tuple| {
                    if entry.is_none() && !graph.touches(tuple[0]) {
                        entry = tuple.last().copied().filter(|&target| is_on_cycle(target));
                    }
                });
            }
            cycle.iter().position(|&value| Some(value) == entry)
        })
    }

    fn graph(&self, step: ExprId) -> Option<PathGraph> {
        Some(PathGraph::new(&self.relation(step)?, self.request.trace.states[0].universe.atom_count()))
    }

    /// `expr` and the operands from which its tuples come unchanged.
    fn positive_parts(&self, expr: ExprId) -> Vec<ExprId> {
        let mut parts = vec![expr];
        for next in 0..MAX_OPERANDS {
            let Some(&part) = parts.get(next) else { break };
            match self.spec[part].kind {
                ExprKind::Binary(BinaryOp::Union | BinaryOp::Intersection, a, b) => parts.extend([a, b]),
                ExprKind::Binary(BinaryOp::Difference | BinaryOp::RangeRestriction, kept, _)
                | ExprKind::Binary(BinaryOp::DomainRestriction, _, kept) => parts.push(kept),
                _ => {}
            }
        }
        parts
    }

    fn closure_step(&self, expr: ExprId) -> Option<ExprId> {
        match self.spec[expr].kind {
            ExprKind::Unary(UnaryOp::Closure | UnaryOp::ReflexiveClosure, step) => Some(step),
            _ => None,
        }
    }

    fn as_reach(&self, expr: ExprId) -> Option<ReachExpr> {
        let ExprKind::Binary(BinaryOp::Join, left, right) = self.spec[expr].kind else { return None };
        let reach = |sources: ExprId, closure, direction| {
            let step = self
                .closure_step(closure)
                .filter(|_| self.spec[sources].sort == embee_spec::Sort::Relation(1))?;
            Some(ReachExpr { sources, step, direction })
        };
        reach(left, right, Direction::Forward).or_else(|| reach(right, left, Direction::Backward))
    }
}
