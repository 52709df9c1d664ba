//! Chooses the order of a conjunction's loops, by branch and bound on their estimated cost.
//!
//! A move adds one loop, or tests a group of variables as a nested search. The invariant is that after each
//! move, every test that can run has been placed, and every variable with just one possible value is bound.
//!
//! Before: `b in Node and a->b in kids and a = Tree.root`.
//! After: bind `a`, scan its `kids` for `b`, and test `b in Node`.

use std::rc::Rc;

use embee_spec::with_stack;
use foldhash::HashMap;

use super::compile::weight;
use super::partial::PartialPlan;
use super::scope::PlanScope;
use super::{Action, Branch, Join, PlanCompiler, PlanTerm};
use crate::form::{Aggregate, Cardinality, Conjunction, FormVar, Node, Op, components};
use crate::shape::Measurement;

/// Tests are taken to let most rows through, so that no plan counts on luck.
const PASSING: f64 = 0.9;
const PASSING_EQUALITY: f64 = 0.5;

/// The cheapest finished plan, and the best cost and rows with which each state was reached.
struct PlanSearch {
    kind: Aggregate,
    best: Option<(PartialPlan, Vec<PlanTerm>)>,
    reached: HashMap<(Vec<Node>, Vec<FormVar>), (f64, f64)>,
}

impl PlanCompiler<'_> {
    /// Lists the rows of a closed aggregate. The parameters in `keys` are unbound, and lead each row.
    pub(super) fn join(&mut self, node: &Node, keys: &[usize], scope: PlanScope) -> Join {
        let kind = node.as_aggregate().map_or(Aggregate::Tuples, |(kind, _)| kind);
        self.join_of(kind, with_keys(Conjunction::of(node), node, keys), scope)
    }

    pub(super) fn join_of(&mut self, kind: Aggregate, all: Conjunction, scope: PlanScope) -> Join {
        let distinct = vec![0.0; all.terms.len()];
        let mut join = Join { branches: Vec::new(), cost: 0.0, rows: 0.0, distinct, guesses: false };
        for branch in self.branches(kind, all) {
            let mut start = PartialPlan::new(scope.clone(), branch.literals, branch.terms);
            self.add_implied(&mut start);
            self.place_tests(&mut start);
            let mut search = PlanSearch { kind, best: None, reached: HashMap::default() };
            self.explore(start, &mut search);
            let (best, terms) = search.best.expect("every variable can at least be guessed");
            for (distinct, term) in join.distinct.iter_mut().zip(&*best.terms) {
                *distinct += self.distinct(term, &best.scope);
            }
            join.cost += best.cost;
            join.rows += best.scope.rows;
            join.guesses |= best.guesses > 0;
            self.counters += best.steps.len();
            let mut branch = Branch {
                first_counter: self.counters - best.steps.len(),
                registers: best.scope.bound.iter().map(|bound| bound.var).collect(),
                steps: best.steps.into_iter().map(Rc::unwrap_or_clone).collect(),
                terms,
                seen_sets: best.seen_sets,
            };
            if !self.form.shape.is_tiny() {
                branch.plan_prefetch();
            }
            join.branches.push(branch);
        }
        join
    }

    fn explore(&mut self, partial: PartialPlan, search: &mut PlanSearch) {
        let is_beaten = |partial: &PartialPlan, search: &PlanSearch| {
            search.best.as_ref().is_some_and(|(best, _)| best.cost <= partial.cost)
        };
        if is_beaten(&partial, search) {
            return;
        }
        let unbound = partial.unbound();
        if unbound.is_empty() {
            let finished = self.finish(partial, search.kind);
            if !is_beaten(&finished.0, search) {
                search.best = Some(finished);
            }
            return;
        }
        let state = (partial.pending.clone(), unbound.clone());
        if search
            .reached
            .get(&state)
            .is_some_and(|&(cost, rows)| cost <= partial.cost && rows <= partial.scope.rows)
        {
            return;
        }
        search.reached.insert(state, (partial.cost, partial.scope.rows));
        let mut moves = self.moves(&partial, &unbound, search.kind);
        let score = |next: &PartialPlan| next.cost + next.scope.rows * 4.0;
        moves.sort_by(|a, b| score(a).total_cmp(&score(b)));
        for next in moves {
            with_stack(|| self.explore(next, search));
            if !self.is_thorough() {
                break;
            }
        }
    }

    /// Every way to take one more step, each with the tests that it makes possible.
    fn moves(&mut self, partial: &PartialPlan, unbound: &[FormVar], kind: Aggregate) -> Vec<PartialPlan> {
        let groups = components(unbound, &partial.pending);
        let mut moves: Vec<_> =
            groups.iter().filter_map(|group| self.nest(partial, group, groups.len())).collect();
        let is_greedy = !self.is_thorough();
        moves.extend(self.best_side(partial, unbound));
        if moves.is_empty() || !self.form.shape.is_tiny() || groups.len() == 1 {
            for position in 0..partial.pending.len() {
                moves.extend(self.loops_over(partial, position));
            }
            moves.extend(self.index_moves(partial, &groups));
        }
        if moves.is_empty() {
            moves = self.guesses(partial, unbound, kind);
        }
        // A guess may leave undecided what any other loop would settle, however cheap it looks.
        let fewest_guesses = moves.iter().map(|next| next.guesses).min();
        moves.retain(|next| Some(next.guesses) == fewest_guesses);
        self.effort += moves.len();
        if is_greedy {
            // Compiling a test can mean planning a whole nested search, so only the cheapest moves get that far.
            moves.sort_by(|a, b| a.cost.total_cmp(&b.cost));
            moves.truncate(if self.form.shape.is_tiny() { 1 } else { 3 });
        }
        moves.iter_mut().for_each(|next| self.place_tests(next));
        moves
    }

    /// The move that turns a group of variables into a nested test, if the terms read none of them. It then only
    /// matters whether the group has a solution, and not how many.
    fn nest(&mut self, partial: &PartialPlan, group: &[FormVar], groups: usize) -> Option<PartialPlan> {
        let (inside, outside): (Vec<_>, Vec<_>) =
            partial.pending.iter().cloned().partition(|literal| literal.reads_any(group));
        let is_whole = groups == 1 && partial.terms.is_empty();
        let is_worthwhile = match is_whole {
            true => !partial.choices.is_empty() && partial.scope.rows >= 2.0 && self.may_speculate(),
            false => groups > 1 || self.may_speculate(),
        };
        let is_guarded = self.is_in_function && partial.pending.iter().any(|literal| literal.has_call);
        if !is_worthwhile || is_guarded || partial.terms.iter().any(|term| term.reads_any(group)) {
            return None;
        }
        let nested = Node::aggregate(Aggregate::Exists, group, &inside, &[]);
        if self.under_way.contains(&self.close(&nested).0) || self.speculation > 8 {
            return None;
        }
        let mut next = PartialPlan { pending: outside, ..partial.clone() };
        let test = self.speculate(|compiler| compiler.exists(&nested, &next.scope, &mut next.cost));
        next.add_test(test, nested, PASSING);
        Some(next)
    }

    /// Places every test that can run, and binds every variable that has just one possible value.
    fn place_tests(&mut self, partial: &mut PartialPlan) {
        loop {
            let is_ready = |position: &usize| {
                let literal = &partial.pending[*position];
                partial.scope.can_evaluate(literal)
                    && (!literal.has_call || !self.is_in_function || *position == 0)
            };
            let ready = (0..partial.pending.len())
                .filter(is_ready)
                .min_by_key(|&position| weight(&partial.pending[position]));
            let is_cheap = ready.is_some_and(|position| weight(&partial.pending[position]) == 0);
            if !is_cheap && self.bind_determined(partial) {
                continue;
            }
            let Some(position) = ready else { return };
            let literal = partial.pending.remove(position);
            let test = self.test(&literal, &partial.scope, &mut partial.cost);
            let passing = if matches!(literal.op, Op::Is | Op::Equal) { PASSING_EQUALITY } else { PASSING };
            partial.add_test(test, literal, passing);
        }
    }

    fn bind_determined(&mut self, partial: &mut PartialPlan) -> bool {
        let determined = (0..partial.pending.len()).find_map(|position| {
            let (var, term) = self.determined_by(&partial.pending[position], &partial.scope)?;
            partial.may_generate(position).then_some((Some(position), var, term))
        });
        let solved = || self.solved_integer(partial).map(|(var, term)| (None, var, term));
        let Some((position, var, node)) = determined.or_else(solved) else { return false };
        let literal = position.map(|position| partial.pending.remove(position));
        let must_be_one = var.cardinality == Cardinality::One
            || literal.as_ref().is_some_and(|literal| literal.op != Op::Equal);
        let distinct = self.distinct(&node, &partial.scope);
        let term = self.term(&node, &partial.scope, &mut partial.cost);
        let rows = partial.scope.rows;
        partial.push(Action::Bind { term, must_be_one }, Some(&node), rows);
        partial.cost -= rows;
        partial.bind(var, distinct);
        true
    }

    fn determined_by(&self, literal: &Node, scope: &PlanScope) -> Option<(FormVar, Node)> {
        let unbound = |term: &Node| term.as_var().filter(|&var| !scope.binds(var));
        match (&literal.op, &literal.args[..]) {
            (Op::Is | Op::Equal, [a, b]) => match (unbound(a), unbound(b)) {
                (Some(var), _) if scope.can_evaluate(b) => Some((var, b.clone())),
                (_, Some(var)) if scope.can_evaluate(a) => Some((var, a.clone())),
                _ => None,
            },
            (&Op::Stored(source), [prefix @ .., last]) if !prefix.is_empty() => {
                let var = unbound(last).filter(|_| prefix.iter().all(|term| scope.can_evaluate(term)))?;
                self.form
                    .shape
                    .knows(&Measurement::Functional(source))
                    .then(|| (var, Node::new(Op::Lookup(source), prefix.to_vec())))
            }
            _ => None,
        }
    }

    /// Before a loop that multiplies the rows by `fan`, drops those that differ only in variables which nothing
    /// reads any more.
    pub(super) fn drop_repeats(&mut self, partial: &mut PartialPlan, fan: f64) {
        let Some(step) = partial.first_repeat(|var| partial.is_live(var)) else { return };
        let rows = partial.scope.combinations(|var| partial.is_live(var));
        if rows * 2.0 > partial.scope.rows && fan <= 16.0 {
            return;
        }
        let vars = partial.live_since(step);
        let key: Vec<_> = vars.iter().map(|&var| Node::var(var)).collect();
        self.add_distinct(partial, step, &key, rows);
        partial.told_apart_by(step, &vars);
    }

    fn add_distinct(&mut self, partial: &mut PartialPlan, since: usize, key: &[Node], rows: f64) {
        let key = self.terms(key, &partial.scope, &mut partial.cost);
        partial.cost += partial.scope.rows * (1 + key.len()) as f64;
        let slot = partial.seen_set(Some(since));
        partial.push(Action::Distinct { slot, key }, None, rows);
    }

    /// Compiles the terms of a row, after a step that drops duplicates if the aggregate would count them.
    fn finish(&mut self, mut partial: PartialPlan, kind: Aggregate) -> (PartialPlan, Vec<PlanTerm>) {
        debug_assert!(partial.pending.is_empty(), "every literal is enforced");
        let terms = partial.terms.clone();
        let counted = &terms[..terms.len() - usize::from(kind.is_sum())];
        let is_counted = |var| counted.iter().any(|term| term.as_var() == Some(var));
        if let Some(step) = partial.first_repeat(is_counted).filter(|_| kind.counts_duplicates()) {
            let varying = partial.live_since(step);
            let key: Vec<_> = counted.iter().filter(|term| term.reads_any(&varying)).cloned().collect();
            let rows = partial.scope.rows;
            self.add_distinct(&mut partial, step, &key, rows);
        }
        let terms = self.terms(&terms, &partial.scope, &mut partial.cost);
        (partial, terms)
    }
}

/// The conjunction with these parameters of `node` as variables of its own, at the head of each row.
pub(super) fn with_keys(mut all: Conjunction, node: &Node, keys: &[usize]) -> Conjunction {
    all.vars.extend(keys.iter().map(|&param| node.free[param]));
    all.terms.splice(..0, keys.iter().map(|&param| Node::var(node.free[param])));
    all
}
