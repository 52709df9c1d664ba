//! Closes an aggregate: the terms that it takes from its surroundings become numbered parameters.
//!
//! The invariant is that two aggregates which differ only in those terms, and in the names of their
//! variables, give equal closed nodes. They then share one plan, and one cache of results.
//!
//! Before: `count{n | n in t.root.*kids}`. After: `count{n | n in _0.*kids}` with the argument `t.root`.

use embee_spec::with_stack;

use super::{FormVar, FormVars, Node, Op, Origin};

/// The aggregate with its largest outer terms replaced by parameters, and those terms.
///
/// The closed node's free variables are its parameters, in the order of the terms. All variables are
/// numbered as they first occur. Calls are taken out only if `moves_calls`.
pub fn close(node: &Node, moves_calls: bool) -> (Node, Vec<Node>) {
    let mut closer = Closer { moves_calls, args: Vec::new(), bound: Vec::new(), next_bound: FIRST_BOUND };
    let closed = closer.visit(node, 0);
    debug_assert!(closed.free.iter().map(|var| var.id as usize).eq(0..closer.args.len()));
    (closed, closer.args)
}

/// Parameters are numbered below this.
const FIRST_BOUND: u32 = 1 << 16;

struct Closer {
    moves_calls: bool,
    args: Vec<Node>,
    /// The binders in scope, each with its new name once it has occurred.
    bound: Vec<(FormVar, Option<FormVar>)>,
    next_bound: u32,
}

impl Closer {
    /// `depth` counts the operators above, apart from conjunctions and negations.
    fn visit(&mut self, node: &Node, depth: u32) -> Node {
        let is_outer = !node.free.is_empty()
            && !node.free.iter().any(|var| self.bound.iter().any(|(bound, _)| bound == var));
        // An argument is evaluated before the aggregate's guards, and a call or an aggregate may have no value.
        // So those are taken out only as direct operands of a literal, where they can serve as keys.
        let is_movable =
            if node.has_call { self.moves_calls && depth == 2 } else { !node.has_aggregate || depth == 2 };
        if depth > 0 && is_outer && node.is_term() && is_movable && !node.has_unknown {
            return self.parameter(node);
        }
        let outer_scope = self.bound.len();
        match &node.op {
            Op::Var(var) => return Node::var(self.renamed(*var)),
            Op::Aggregate(_, vars) => self.bound.extend(vars.iter().map(|&var| (var, None))),
            _ if node.args.is_empty() => return node.clone(),
            _ => {}
        }
        let depth = depth + u32::from(!matches!(node.op, Op::And | Op::Not));
        let args = with_stack(|| node.args.iter().map(|arg| self.visit(arg, depth)).collect());
        let op = match &node.op {
            Op::Aggregate(kind, _) => {
                let mut vars: FormVars =
                    self.bound.drain(outer_scope..).filter_map(|(_, renamed)| renamed).collect();
                vars.sort_by_key(|var| var.id);
                Op::Aggregate(*kind, vars)
            }
            op => op.clone(),
        };
        Node::new(op, args)
    }

    fn parameter(&mut self, term: &Node) -> Node {
        let position = self.args.iter().position(|arg| arg == term).unwrap_or_else(|| {
            self.args.push(term.clone());
            self.args.len() - 1
        });
        let origin = term.as_var().map_or(Origin::Planner, |var| var.origin);
        Node::var(FormVar { id: position as u32, cardinality: term.cardinality(), origin })
    }

    fn renamed(&mut self, var: FormVar) -> FormVar {
        let Some((_, renamed)) = self.bound.iter_mut().rfind(|(bound, _)| *bound == var) else { return var };
        *renamed.get_or_insert_with(|| {
            self.next_bound += 1;
            FormVar { id: self.next_bound, ..var }
        })
    }
}
