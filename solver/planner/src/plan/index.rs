//! Offers loops over tables. A table holds the rows of some of the literals, stored by the outer terms that
//! they are matched with. It serves as a hash index, a reverse index, a union, or a filter that is run once.
//!
//! The invariant is that a table lists exactly the rows that pass its literals, so those need no later test.
//!
//! Before: `b in Node and b.key = a.key` scans `Node` for each `a`.
//! After: a table of the nodes by `key` is built once, and each `a` looks up its own rows.

use std::sync::Arc;

use super::compile::Demand;
use super::partial::PartialPlan;
use super::{Action, JoinTable, PlanCompiler};
use crate::Rule;
use crate::form::{Aggregate, FormVar, Node, Op};

const STORING_COST: f64 = 3.0;
/// Rows that are found by key come in no order, so all that follows them misses the cache.
const SCATTERING_COST: f64 = 4.0;
const TABLE_COST: f64 = 10.0;

/// Literals to put in one table.
#[derive(PartialEq)]
struct TablePart {
    literals: Vec<Node>,
    /// The answer may depend on having this table, because no other loop can list these literals.
    is_needed: bool,
}

impl PlanCompiler<'_> {
    pub(super) fn index_moves(&mut self, partial: &PartialPlan, groups: &[Vec<FormVar>]) -> Vec<PartialPlan> {
        let mut parts = Vec::new();
        for (position, literal) in partial.pending.iter().enumerate() {
            let vars: Vec<_> = partial.scope.unbound_in(literal).collect();
            if vars.is_empty() || !partial.may_generate(position) {
                continue;
            }
            let listed =
                if literal.op == Op::Or { Some(literal.clone()) } else { self.support(literal, partial) };
            if let Some(listed) = &listed {
                parts.extend(unions(partial, listed));
            }
            if self.may_speculate()
                && self.form.uses(Rule::Hash)
                && (is_key(literal, partial) || listed.is_some())
            {
                let group = groups.iter().find(|group| literal.reads_any(group)).unwrap_or(&vars);
                parts.extend([&vars, group].into_iter().flat_map(|vars| self.indexes(partial, vars)));
            }
        }
        if self.may_speculate() && self.form.uses(Rule::Hash) && partial.scope.rows > 1.0 {
            parts.extend(groups.iter().filter_map(|group| self.invariant(partial, group)));
        }
        let distinct = (0..parts.len())
            .filter(|&at| !parts[..at].iter().any(|part: &TablePart| part.literals == parts[at].literals));
        distinct.flat_map(|at| self.probes(partial, &parts[at])).collect()
    }

    /// The formula that an aggregate in the literal has a row, if the literal fails without one. From
    /// `count{b | a->b in r} > 2` it gives `some{b | a->b in r}`, which can list `a`.
    fn support(&self, literal: &Node, partial: &PartialPlan) -> Option<Node> {
        let (comparison, _) = literal.signed();
        if !matches!(comparison.op, Op::Is | Op::Equal | Op::Less | Op::Defined) || literal.has_call {
            return None;
        }
        comparison.args.iter().find_map(|side| {
            let aggregate = side.uncast();
            let (kind, vars) = aggregate.as_aggregate().filter(|_| !partial.scope.can_evaluate(aggregate))?;
            let nothing = kind.of_no_rows();
            (self.form.replace(literal, aggregate, &nothing).as_truth() == Some(false))
                .then(|| Node::aggregate(Aggregate::Exists, vars, &aggregate.args[..1], &[]))
        })
    }

    /// Two candidate tables for `vars`. The first has their own literals and their keys. The second adds the
    /// relations and paths that also read outer variables.
    fn indexes(&self, partial: &PartialPlan, vars: &[FormVar]) -> [TablePart; 2] {
        [false, true].map(|is_narrowed| {
            let belongs = |literal: &&Node| {
                let is_source = matches!(literal.op, Op::Stored(_) | Op::Member | Op::Reach(..) | Op::Or);
                let is_equality = matches!(literal.op, Op::Is | Op::Equal);
                let is_own = literal.free.iter().all(|var| vars.contains(var));
                is_on(literal, vars, partial)
                    && self.may_run_unguarded(literal)
                    && (is_own || is_key(literal, partial) || (is_narrowed && (is_source || is_equality)))
            };
            TablePart {
                literals: partial.pending.iter().filter(belongs).cloned().collect(),
                is_needed: false,
            }
        })
    }

    /// A table of the literals that read only this group, so that they are tested once and not for each outer row.
    fn invariant(&self, partial: &PartialPlan, group: &[FormVar]) -> Option<TablePart> {
        let is_own =
            |literal: &&Node| !literal.free.is_empty() && literal.free.iter().all(|var| group.contains(var));
        let literals: Vec<_> = partial
            .pending
            .iter()
            .filter(is_own)
            .filter(|literal| self.may_run_unguarded(literal))
            .cloned()
            .collect();
        (literals.len() > 1).then_some(TablePart { literals, is_needed: false })
    }

    /// One move for each choice of keys: none, the outer terms that are matched, or all of them.
    fn probes(&mut self, partial: &PartialPlan, part: &TablePart) -> Vec<PartialPlan> {
        let mut rest = partial.clone();
        rest.pending.retain(|literal| !part.literals.contains(literal));
        let reads = |var: &FormVar| part.literals.iter().any(|literal| literal.reads(*var));
        let vars: Vec<_> = partial.unbound().into_iter().filter(reads).collect();
        let outputs: Vec<_> =
            vars.iter().filter(|&&var| rest.is_live(var)).map(|&var| Node::var(var)).collect();
        if outputs.is_empty() {
            return Vec::new();
        }
        let (closed, args) = self.close(&Node::aggregate(Aggregate::Tuples, &vars, &part.literals, &outputs));
        let is_matched = |param: &usize| {
            let readers = || part.literals.iter().filter(|literal| literal.reads_any(&args[*param].free));
            readers().all(|literal| is_key(literal, partial))
                || readers()
                    .any(|literal| is_key(literal, partial) && literal.args.last() == Some(&args[*param]))
        };
        let mut key_choices = Vec::new();
        if part.is_needed || args.is_empty() || part.literals.iter().any(|literal| literal.op == Op::Or) {
            key_choices.push(Vec::new());
        }
        if self.may_speculate() && self.form.uses(Rule::Hash) && !(closed.has_call && self.is_in_function) {
            let keyed = [(0..args.len()).filter(is_matched).collect(), (0..args.len()).collect::<Vec<_>>()];
            key_choices.extend(keyed.into_iter().filter(|keys| !keys.is_empty()));
            key_choices.dedup();
        }
        let mut start = partial.clone();
        self.drop_repeats(&mut start, 1.0);
        start.pending = rest.pending;
        let demand = self.demand(&args, &start.scope);
        let source = Node::new(Op::And, part.literals.clone());
        let probe = |keys: Vec<usize>| {
            let table = self.table(&closed, &keys, &demand)?;
            Some(self.probe(start.clone(), table, &args, &keys, &outputs, &source))
        };
        key_choices.into_iter().filter_map(probe).collect()
    }

    fn table(&mut self, node: &Node, keys: &[usize], demand: &Demand) -> Option<Arc<JoinTable>> {
        let fixed: Vec<_> = (0..node.free.len()).filter(|param| !keys.contains(param)).collect();
        let memo = (node.clone(), keys.to_vec(), self.memo_key(demand));
        if let Some(known) = self.tables.get(&memo) {
            return known.clone();
        }
        if self.under_way.contains(node) || self.speculation > 24 {
            return None;
        }
        self.under_way.push(node.clone());
        let join = self.speculate(|compiler| compiler.join(node, keys, demand.scope(node, &fixed)));
        self.under_way.pop();
        let roles: Vec<_> =
            (0..node.free.len()).map(|param| u8::from(keys.contains(&param))).chain([u8::MAX]).collect();
        let table = (keys.is_empty() || !join.guesses).then(|| {
            let (slot, id) = (self.next_slot(), self.identities.of(node, &roles));
            Arc::new(JoinTable {
                slot,
                id,
                has_call: node.has_call,
                key_width: keys.len(),
                width: node.args.len() - 1,
                join,
            })
        });
        self.tables.insert(memo, table.clone());
        table
    }

    fn probe(
        &mut self,
        mut next: PartialPlan,
        table: Arc<JoinTable>,
        args: &[Node],
        keys: &[usize],
        outputs: &[Node],
        source: &Node,
    ) -> PartialPlan {
        let select = |is_key: bool| -> Vec<_> {
            (0..args.len())
                .filter(|param| keys.contains(param) == is_key)
                .map(|param| args[param].clone())
                .collect()
        };
        let (fixed, key) = (select(false), select(true));
        let (join, instances) = (&table.join, self.demand(&fixed, &next.scope).calls());
        let (key_values, output_values) = join.distinct.split_at(keys.len());
        let groups = (key_values.iter().product::<f64>() * instances).clamp(1.0, join.rows.max(1.0));

        let fan = (join.rows / groups).max(if keys.is_empty() { 0.0 } else { 1.0 });
        // Nothing measures the values of an aggregate, such as the root of a class, and many rows may share one.
        let is_unmeasured =
            |literal: &Node| matches!(literal.op, Op::Is | Op::Equal) && literal.has_aggregate;
        let may_crowd = !keys.is_empty() && source.args.iter().any(is_unmeasured);
        let fan = if may_crowd { fan.max((join.rows / instances).sqrt()) } else { fan };
        let row_cost = if keys.is_empty() { STORING_COST } else { STORING_COST + SCATTERING_COST };
        next.cost += join.cost + join.rows * row_cost + instances * TABLE_COST + next.scope.rows * 2.0;
        next.guesses += u32::from(join.guesses);
        let action = Action::Probe {
            args: self.terms(&fixed, &next.scope, &mut next.cost),
            key: self.terms(&key, &next.scope, &mut next.cost),
            table: table.clone(),
        };
        next.push(action, Some(source), next.scope.rows * fan);
        for (var, &distinct) in outputs.iter().filter_map(Node::as_var).zip(output_values) {
            next.choose(var, distinct);
        }
        next
    }
}

/// Whether the literal reads some of `vars`, and no other unbound variable.
fn is_on(literal: &Node, vars: &[FormVar], partial: &PartialPlan) -> bool {
    literal.reads_any(vars) && partial.scope.unbound_in(literal).all(|var| vars.contains(&var))
}

/// The tables that list a disjunction: one of it alone, and one with the bounds that its integers may need.
fn unions(partial: &PartialPlan, listed: &Node) -> Vec<TablePart> {
    let vars: Vec<_> = partial.scope.unbound_in(listed).collect();
    let is_bound = |literal: &&Node| {
        is_on(literal, &vars, partial)
            && matches!(literal.signed().0.op, Op::IsInt | Op::Less)
            && !literal.has_aggregate
            && !literal.has_call
    };
    let bounds: Vec<_> = partial.pending.iter().filter(is_bound).cloned().collect();
    let mut parts = vec![TablePart { literals: vec![listed.clone()], is_needed: true }];
    if bounds.iter().any(|literal| literal.op == Op::IsInt) {
        parts.push(TablePart { literals: [bounds, vec![listed.clone()]].concat(), is_needed: true });
    }
    parts
}

/// Whether the literal matches an outer term with unbound variables in a way that no scan can use.
fn is_key(literal: &Node, partial: &PartialPlan) -> bool {
    let is_outer = |term: &Node| partial.scope.can_evaluate(term) && !term.free.is_empty();
    let after_prefix =
        |tuple: &[Node]| tuple.iter().skip_while(|term| partial.scope.can_evaluate(term)).any(is_outer);
    match literal.op {
        Op::Is | Op::Equal => literal.args.iter().any(is_outer),
        Op::Stored(_) => after_prefix(&literal.args),
        Op::Member => after_prefix(&literal.args[1..]),
        _ => false,
    }
}
