//! Chooses how each closure is kept.
//!
//! | The path | Becomes |
//! |---|---|
//! | From a node to itself: `n in n.^next` | False, while ranks prove that there is no cycle |
//! | The same, in a graph of rings | That the node has an edge, while each has as many in as out |
//! | From or to few places: `n in l.head.*next` | A row of the nodes that each group of seeds reaches |
//! | Tested along one chain: `lt[a.key, b.key]` | A comparison of ranks |
//! | Any other | A walk, which a later rule may turn into a fold |
//!
//! A view must bound its own variables, and `n.^next` does not bound `n`. So each function is given the
//! literals that hold wherever the subformula matters, and may copy some into a view as guards.
//!
//! Invariant: a replacement is equivalent to the path for as long as its view is unbroken, and a broken view
//! puts its constraint in doubt.

use super::Rewriter;
use crate::form::*;
use crate::query::{DirectedEdges, QueryHalt, QueryResult};
use crate::store::{KeptTableId, Time};

/// A closure whose edges are in a table.
struct ClosurePath {
    edges: KeptTableId,
    params: LiveVars,
    /// The start and the finish, in the direction of the table.
    ends: [LiveNode; 2],
    is_reflexive: bool,
    /// The end that the closure was written to start from.
    origin: usize,
}

type Rewritten<T = LiveNode> = Result<T, Unsupported>;

impl Rewriter<'_> {
    pub(super) fn closures(&mut self, node: &LiveNode, known: &[LiveNode]) -> Rewritten {
        match &node.op {
            _ if !node.has_path => Ok(node.clone()),
            LiveOp::Exists(vars) => self.conjunction(vars, node.args[0].conjuncts(), known),
            LiveOp::And | LiveOp::Closure { .. } => self.conjunction(&[], node.conjuncts(), known),
            LiveOp::Not if matches!(node.args[0].op, LiveOp::Closure { .. }) => {
                let path = self.path(&node.args[0], known)?;
                let kept = self.kept(&path, &[], &mut Vec::new(), known).or_else(|| self.by_rank(&path));
                Ok(not(&kept.unwrap_or_else(|| walked(&path))))
            }
            LiveOp::Aggregate(..) => {
                let body = self.closures(&node.args[0], known)?;
                let value = self.closures(&node.args[1], &[known, body.conjuncts()].concat())?;
                Ok(make(&node.op, vec![body, value]))
            }
            op => {
                Ok(make(op, node.args.iter().map(|arg| self.closures(arg, known)).collect::<Rewritten<_>>()?))
            }
        }
    }

    fn conjunction(&mut self, vars: &[LiveVar], literals: &[LiveNode], known: &[LiveNode]) -> Rewritten {
        let (pending, mut done): (Vec<_>, Vec<_>) = literals.iter().cloned().partition(|it| it.has_path);
        for (at, literal) in pending.iter().enumerate() {
            let known = [known, &done].concat();
            let rewritten = if matches!(literal.op, LiveOp::Closure { .. }) {
                let path = self.path(literal, &known)?;
                let is_settled = |var: &LiveVar| !pending[at + 1..].iter().any(|later| later.reads(*var));
                let settled: LiveVars = vars.iter().copied().filter(is_settled).collect();
                self.kept(&path, &settled, &mut done, &known).unwrap_or_else(|| walked(&path))
            } else {
                self.closures(literal, &known)?
            };
            done.push(rewritten);
        }
        Ok(exists(vars, and(done)))
    }

    fn path(&mut self, closure: &LiveNode, known: &[LiveNode]) -> Rewritten<ClosurePath> {
        let LiveOp::Closure { ends: mut vars, is_reflexive } = closure.op else {
            unreachable!("it is a closure")
        };
        let edge = self.closures(&closure.args[0], known)?;
        let edge = self.aggregates(&edge);
        let mut ends = [self.closures(&closure.args[1], known)?, self.closures(&closure.args[2], known)?];
        // The edges of `~f` need no table of their own.
        let is_transposed =
            matches!(edge.op, LiveOp::Row(..)) && edge.args.ends_with(&nodes(&[vars[1], vars[0]]));
        if is_transposed {
            vars.reverse();
            ends.reverse();
        }
        let params: LiveVars = edge.free.iter().copied().filter(|var| !vars.contains(var)).collect();
        let edges = self.guarded_rows(&[&params[..], &vars].concat(), &edge, known);
        let edges = edges.map_err(|_| Unsupported("the edges of a closure are too many to keep"))?;
        Ok(ClosurePath { edges, params, ends, is_reflexive, origin: is_transposed.into() })
    }

    fn guarded_rows(
        &mut self,
        head: &[LiveVar],
        body: &LiveNode,
        known: &[LiveNode],
    ) -> QueryResult<KeptTableId> {
        match self.factory.rows(head, body) {
            Err(QueryHalt::Unbounded) => {
                self.factory.rows(head, &and([body.clone(), self.guards(head, known)]))
            }
            outcome => outcome,
        }
    }

    /// What the known literals say of the variables in `head`.
    pub(super) fn guards(&self, head: &[LiveVar], known: &[LiveNode]) -> LiveNode {
        let is_guard = |literal: &&LiveNode| {
            literal.reads_any(head)
                && !literal.has_path
                && (matches!(literal.op, LiveOp::Row(..))
                    || matches!(literal.op, LiveOp::Exists(_) | LiveOp::Or) && literal.reads_only(head))
        };
        and(known.iter().filter(is_guard).map(|literal| {
            let others: LiveVars = literal.free.iter().copied().filter(|var| !head.contains(var)).collect();
            let (others, args) = LiveNode::new(LiveOp::Exists(others), vec![literal.clone()])
                .opened(&self.factory.scratch.fresh);
            exists(&others, args[0].clone())
        }))
    }

    /// The path as a formula that takes no walk. It may absorb one of `vars`, with the siblings that read it.
    fn kept(
        &mut self,
        path: &ClosurePath,
        vars: &[LiveVar],
        siblings: &mut Vec<LiveNode>,
        known: &[LiveNode],
    ) -> Option<LiveNode> {
        let [from, to] = &path.ends;
        if from == to && path.is_reflexive {
            return Some(defined(from));
        } else if from == to && !from.is_partial {
            return self.on_cycle(path);
        }
        let is_attribute = |end: &LiveNode| end.as_var().is_none() && !end.free.is_empty();
        if path.ends.iter().all(is_attribute)
            && from.free != to.free
            && let Some(comparison) = self.by_rank(path)
        {
            return Some(comparison);
        }
        // Seeds that stay in one group when they change come first: `l.head` for each `l`, not `n` for each `n`.
        let sides = self.options.keeps_reachable_sets.then_some([path.origin, 1 - path.origin])?;
        for side in sides {
            let (near, far) = (&path.ends[side], &path.ends[1 - side]);
            let Some(var) = near.as_var() else {
                if let Some(member) = self.seeded_by_term(path, side, known) {
                    return Some(member);
                }
                continue;
            };
            let seeds = and(siblings.iter().filter(|it| it.reads(var)).cloned());
            let is_shared = path.params.contains(&var) || far.reads(var) || seeds.reads_any(&far.free);
            if vars.contains(&var)
                && !is_shared
                && let Some(member) = self.seeded(path, side, var, &seeds, known)
            {
                siblings.retain(|it| !it.reads(var));
                return Some(member);
            }
        }
        let sides = sides.into_iter().filter(|&side| path.ends[side].as_var().is_some());
        let members: Vec<_> = sides.filter_map(|side| self.seeded_by_term(path, side, known)).collect();
        let size = |member: &LiveNode| {
            if let LiveOp::Row(table, _) = member.op { self.factory.store[table].len() } else { 0 }
        };
        members.into_iter().min_by_key(size)
    }

    fn on_cycle(&mut self, path: &ClosurePath) -> Option<LiveNode> {
        if let Ok(ranks) = self.factory.ranks(path.edges, false) {
            self.assumed.push(ranks);
            return Some(truth(false));
        }
        self.assumed.push(self.factory.circuits(path.edges).ok()?);
        let next = self.factory.scratch.fresh.var();
        Some(exists(
            &[next],
            row(path.edges, [nodes(&path.params), vec![path.ends[0].clone(), next.into()]].concat()),
        ))
    }

    fn seeded_by_term(&mut self, path: &ClosurePath, side: usize, known: &[LiveNode]) -> Option<LiveNode> {
        let seed = self.factory.scratch.fresh.var();
        self.seeded(path, side, seed, &is(&path.ends[side], &seed.into()), known)
    }

    /// That the path's other end is reached from some `seed` for which `seeds` holds.
    fn seeded(
        &mut self,
        path: &ClosurePath,
        side: usize,
        seed: LiveVar,
        seeds: &LiveNode,
        known: &[LiveNode],
    ) -> Option<LiveNode> {
        let graph = DirectedEdges { edges: path.edges, is_forward: side == 0 };
        let others = seeds.free.iter().filter(|var| **var != seed && !path.params.contains(var));
        let group: LiveVars = path.params.iter().chain(others).copied().collect();
        let (first, seeds) = if path.is_reflexive {
            (seed, seeds.clone())
        } else {
            // What lies one or more steps away is what the successors reach in any number.
            let next = self.factory.scratch.fresh.var();
            let step = if graph.is_forward { [seed, next] } else { [next, seed] };
            let step = row(path.edges, nodes(&[&path.params[..], &step].concat()));
            (next, exists(&[seed], and([seeds.clone(), step])))
        };
        let seeds = self.aggregates(&seeds);
        let seeds = self.guarded_rows(&[&group[..], &[first]].concat(), &seeds, known).ok()?;
        let reached = self.factory.rooted(graph, seeds).ok()?;
        Some(row(reached, [nodes(&group), vec![path.ends[1 - side].clone()]].concat()))
    }

    fn by_rank(&mut self, path: &ClosurePath) -> Option<LiveNode> {
        if !path.params.is_empty() || self.factory.store[path.edges].len() < 2 {
            return None;
        }
        let ranks = self.factory.ranks(path.edges, true).ok()?;
        let [from, to] = path.ends.clone().map(|end| lookup(ranks, vec![end]));
        let are_same = and([truth(path.is_reflexive), is(&path.ends[0], &path.ends[1])]);
        Some(or([are_same, less(&from, &to, false)]))
    }
}

fn walked(path: &ClosurePath) -> LiveNode {
    let op = LiveOp::Reach { edges: path.edges, time: Time::New, is_reflexive: path.is_reflexive };
    LiveNode::new(op, [&nodes(&path.params)[..], &path.ends].concat())
}
