//! Offers loops for a variable over `Int` or `univ`, which no stored relation lists.
//!
//! An equation gives it one value, and bounds on both sides give it a range. Failing those it is guessed,
//! from the integers near the ones that it is compared with. The invariant is that no solution is missed
//! silently: a guess that may miss one is marked as incomplete, and can then only find a witness.
//!
//! Before: `some{i | i in Int and plus[i, 3] = n.key}`. After: `i` is bound to `minus[n.key, 3]`, and tested.

use embee_spec::{ArithmeticOp, Builtin};
use embee_state::Integers;

use super::partial::PartialPlan;
use super::{Action, Guess, PlanCompiler};
use crate::form::{Aggregate, Cardinality, FormVar, Node, Op, Origin, PathLength};

/// The rows that a guess among exact integers is taken to yield, so that it comes last.
const GUESSED_ROWS: f64 = 1e9;
/// Each further variable that is compared with a guessed one doubles the neighbourhood to try.
const MAX_LINKED_GUESSES: usize = 5;

pub(super) fn integer_variables(partial: &PartialPlan) -> impl Iterator<Item = FormVar> {
    let integers = partial.pending.iter().filter(|literal| literal.op == Op::IsInt);
    integers.filter_map(|literal| literal.args[0].as_var()).filter(|&var| !partial.scope.binds(var))
}

/// Whether the term is the variable itself, perhaps read as an integer.
fn is_bare(term: &Node, var: FormVar) -> bool {
    (if term.op == Op::AsInt { &term.args[0] } else { term }).as_var() == Some(var)
}

/// Turns the sides of `plus[i, x] < y` into `i` and `minus[y, x]`, where `x` may have a fraction.
fn without_decimal_addend(var: FormVar, side: &Node, other: &Node) -> (Node, Node) {
    let (inner, undo, addend) = match (&side.op, &side.args[..]) {
        (Op::Builtin(Builtin::Plus, _), [a, b]) if !a.reads(var) => (b, Builtin::Minus, a),
        (Op::Builtin(Builtin::Plus, _), [a, b]) if !b.reads(var) => (a, Builtin::Minus, b),
        (Op::Builtin(Builtin::Minus, _), [a, b]) if !b.reads(var) => (a, Builtin::Plus, b),
        _ => return (side.clone(), other.clone()),
    };
    let other = Node::new(Op::Builtin(undo, Origin::Planner), vec![other.clone(), addend.clone()]);
    without_decimal_addend(var, inner, &other)
}

impl PlanCompiler<'_> {
    /// An integer variable that an equation fixes, and its only candidate.
    pub(super) fn solved_integer(&self, partial: &PartialPlan) -> Option<(FormVar, Node)> {
        integer_variables(partial).find_map(|var| {
            let equations =
                partial.pending.iter().filter(|literal| literal.op == Op::Is && !literal.has_call);
            let sides = equations.flat_map(|literal| {
                [(&literal.args[0], &literal.args[1]), (&literal.args[1], &literal.args[0])]
            });
            let solutions =
                sides.filter_map(|(side, value)| self.isolate(var, side, &self.form.as_int(value)));
            solutions
                .map(|(solution, _)| solution)
                .find(|solution| partial.scope.can_evaluate(solution))
                .map(|solution| (var, solution))
        })
    }

    /// Solves `side = value` for the variable. Also gives whether the variable falls as `side` rises, which
    /// turns a bound around.
    fn isolate(&self, var: FormVar, side: &Node, value: &Node) -> Option<(Node, bool)> {
        if is_bare(side, var) {
            return Some((value.clone(), false));
        }
        let (&Op::Arithmetic(op, _), [a, b]) = (&side.op, &side.args[..]) else { return None };
        let (inner, other) = if a.reads(var) { (a, b) } else { (b, a) };
        let apply = |op, a: &Node, b: &Node| self.form.arithmetic(op, Origin::Planner, a, b);
        let (value, flips) = match op {
            _ if other.reads(var) || !inner.reads(var) => return None,
            ArithmeticOp::Add => (apply(ArithmeticOp::Subtract, value, other), false),
            ArithmeticOp::Subtract if a.reads(var) => (apply(ArithmeticOp::Add, value, other), false),
            ArithmeticOp::Subtract => (apply(ArithmeticOp::Subtract, other, value), true),
            ArithmeticOp::Multiply if self.form.is_exact() => {
                let factor = other.as_small().filter(|&factor| factor != 0)?;
                (apply(ArithmeticOp::Divide, value, other), factor < 0)
            }
            _ => return None,
        };
        self.isolate(var, inner, &value).map(|(solution, flipped)| (solution, flipped != flips))
    }

    /// Inclusive bounds on one side of the variable, also through other unbound variables.
    pub(super) fn bounds(
        &self,
        partial: &PartialPlan,
        var: FormVar,
        upper: bool,
        visited: &mut Vec<FormVar>,
    ) -> Vec<Node> {
        visited.push(var);
        let mut bounds = Vec::new();
        for literal in partial.pending.iter().filter(|literal| literal.reads(var) && !literal.has_call) {
            let (comparison, is_positive) = literal.signed();
            let (Op::Less, [a, b]) = (&comparison.op, &comparison.args[..]) else { continue };
            let (low, high) = if is_positive { (a, b) } else { (b, a) };
            for (side, other, is_upper) in [(low, high, true), (high, low, false)] {
                // Under a bit width, moving a term across a comparison changes its meaning.
                let (side, other) = &without_decimal_addend(var, side, other);
                let isolated =
                    self.isolate(var, side, other).filter(|_| self.form.is_exact() || is_bare(side, var));
                let Some((bound, _)) = isolated.filter(|(_, flips)| (is_upper != *flips) == upper) else {
                    continue;
                };
                match bound.free[..] {
                    _ if partial.scope.can_evaluate(&bound) => bounds.push(bound),
                    [next] if is_bare(&bound, next) && !visited.contains(&next) => {
                        bounds.extend(self.bounds(partial, next, upper, visited));
                    }
                    _ => {}
                }
            }
        }
        bounds
    }

    pub(super) fn over_integers(&mut self, partial: &PartialPlan, position: usize) -> Option<PartialPlan> {
        let literal = &partial.pending[position];
        let var = literal.args[0].as_var()?;
        let [lows, highs] = [false, true].map(|upper| self.bounds(partial, var, upper, &mut Vec::new()));
        if literal.op != Op::IsInt || lows.is_empty() || highs.is_empty() {
            let is_finite = !self.form.is_exact();
            return is_finite.then(|| self.guess(partial, var, Aggregate::Exists));
        }
        let constant = |bounds: &[Node]| bounds.iter().find_map(Node::as_small);
        let length = constant(&lows)
            .zip(constant(&highs))
            .map_or(self.largest() * 2.0, |(low, high)| (high - low + 1) as f64);
        let length = length.min(self.integer_count());
        let mut next = partial.clone();
        self.drop_repeats(&mut next, length);
        let [lows, highs] = [lows, highs].map(|bounds| self.terms(&bounds, &next.scope, &mut next.cost));
        next.push(Action::Range { lows, highs }, Some(literal), next.scope.rows * length);
        next.choose(var, length);
        Some(next)
    }

    fn integer_count(&self) -> f64 {
        match self.form.integers {
            Integers::Wrapping { bit_width, .. } => 2f64.powi(bit_width as i32),
            Integers::Exact => f64::MAX,
        }
    }

    /// The last resort, when no literal can list any variable.
    pub(super) fn guesses(
        &mut self,
        partial: &PartialPlan,
        unbound: &[FormVar],
        kind: Aggregate,
    ) -> Vec<PartialPlan> {
        let is_ranged = |var: FormVar| {
            partial.pending.iter().any(|literal| {
                matches!(literal.op, Op::IsInt | Op::InKind(_) | Op::InUniv) && is_bare(&literal.args[0], var)
            })
        };
        let var =
            unbound.iter().copied().min_by_key(|&var| (var.cardinality != Cardinality::One, !is_ranged(var)));
        let guess = var.map(|var| self.guess(partial, var, kind));
        guess.map(|guess| PartialPlan { guesses: guess.guesses + 1, ..guess }).into_iter().collect()
    }

    fn guess(&mut self, partial: &PartialPlan, var: FormVar, kind: Aggregate) -> PartialPlan {
        let only_integers = integer_variables(partial).any(|integer| integer == var);
        let mut compared = Comparisons { partial, linked: vec![var], grounded: Vec::new(), near: Vec::new() };
        let unlisted = partial.pending.iter().find_map(|literal| match literal.op {
            Op::InKind(kind) if !only_integers && is_bare(&literal.args[0], var) => Some(kind),
            _ => None,
        });
        let is_complete = !self.form.is_exact() || compared.are_all_bare();
        let others = if only_integers { 0.0 } else { self.largest() * 4.0 };
        let rows = self.integer_count().min(GUESSED_ROWS) + others;
        let mut next = partial.clone();
        self.drop_repeats(&mut next, rows);
        let guess = Guess {
            var,
            only_integers,
            kind: unlisted,
            near: self.terms(&compared.near, &next.scope, &mut next.cost),
            radius: 1 << compared.linked.len(),
            is_complete,
            is_listed: kind != Aggregate::First
                && compared.linked.iter().any(|&var| partial.terms.iter().any(|term| term.reads(var))),
        };
        next.push(Action::Guess(guess), None, next.scope.rows * rows);
        next.choose(var, rows);
        next
    }
}

/// Finds what a guessed variable is compared with. If it is only ever looked up and compared, then
/// two integers behave alike unless one of those terms, or a stored integer, lies near or between them.
struct Comparisons<'a> {
    partial: &'a PartialPlan,
    /// The guessed variable, and those over `Int` that it is compared with.
    linked: Vec<FormVar>,
    /// Variables that take only stored values.
    grounded: Vec<FormVar>,
    near: Vec<Node>,
}

impl Comparisons<'_> {
    fn are_all_bare(&mut self) -> bool {
        let body = Node::new(Op::And, self.partial.pending.clone());
        self.find_grounded(&body);
        let (mut is_bare_everywhere, mut done) = (true, 0);
        while let Some(&var) = self.linked.get(done).filter(|_| done < MAX_LINKED_GUESSES) {
            is_bare_everywhere &= self.visit(&body, var);
            for term in self.partial.terms.iter().filter(|term| !is_bare(term, var)) {
                is_bare_everywhere &= self.visit(term, var);
            }
            done += 1;
        }
        let is_whole = done == self.linked.len();
        self.linked.truncate(MAX_LINKED_GUESSES);
        is_bare_everywhere && is_whole
    }

    fn find_grounded(&mut self, body: &Node) {
        for literal in body.conjuncts() {
            let mut operands = match literal.op {
                Op::Stored(_) => literal.args.iter().collect(),
                Op::Is | Op::Defined => {
                    literal.args.iter().filter(|arg| matches!(arg.op, Op::Lookup(_))).collect()
                }
                _ => Vec::new(),
            };
            while let Some(operand) = operands.pop() {
                self.grounded.extend(operand.as_var());
                operands.extend(operand.args.iter().filter(|_| matches!(operand.op, Op::Lookup(_))));
            }
        }
    }

    fn visit(&mut self, node: &Node, var: FormVar) -> bool {
        let is_binder = node.as_aggregate().is_some_and(|(_, vars)| vars.contains(&var));
        if !node.reads(var) && !is_binder && !node.has_aggregate {
            return true;
        }
        let outer = self.grounded.len();
        if node.as_aggregate().is_some() {
            self.find_grounded(&node.args[0]);
        }
        let mut is_bare_everywhere = node.as_var() != Some(var) && (node.is_exists() || !is_binder);
        for (at, arg) in node.args.iter().enumerate() {
            is_bare_everywhere &= match &node.op {
                _ if !is_bare(arg, var) => self.visit(arg, var),
                Op::Is | Op::Equal | Op::Less => self.compared_with(&node.args[1 - at]),
                Op::Stored(_) | Op::Lookup(_) | Op::IsInt | Op::InUniv | Op::Defined => true,
                // An edge may also end at a parameter, and an empty path ends where it starts.
                Op::Reach(edges, span) if at < 2 && joins_stored_values(edges) => {
                    let other_end = (*span != PathLength::OneOrMore).then(|| &node.args[1 - at]);
                    node.args[2..].iter().chain(other_end).all(|term| self.compared_with(term))
                }
                _ => false,
            };
        }
        self.grounded.truncate(outer);
        is_bare_everywhere
    }

    fn compared_with(&mut self, term: &Node) -> bool {
        if self.partial.scope.can_evaluate(term) && !term.has_call {
            self.near.push(term.clone());
            return true;
        }
        // The sum of a set is none of its members.
        let is_plain = term.op == Op::AsInt && term.args[0].cardinality() != Cardinality::Set;
        let term = if is_plain { &term.args[0] } else { term };
        if let Some(other) =
            term.as_var().filter(|var| !self.grounded.contains(var) && !self.linked.contains(var))
        {
            self.linked.push(other);
        }
        matches!(term.op, Op::Var(_) | Op::Lookup(_))
    }
}

/// Whether the view computes no values, so that its nodes all occur in the state or among its arguments.
fn joins_stored_values(edges: &Node) -> bool {
    fn is_stored(node: &Node) -> bool {
        !node.is_number()
            && !matches!(
                node.op,
                Op::IsInt | Op::InKind(_) | Op::InUniv | Op::Call(..) | Op::Builtin(..) | Op::Member
            )
            && node.args.iter().all(is_stored)
    }
    is_stored(edges)
}
