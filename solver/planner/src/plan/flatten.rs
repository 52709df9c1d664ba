//! Prepares an aggregate for planning. Disjunctions become branches, and look-ups become stored tuples.
//!
//! The invariant is that the rows of the branches together are those of the aggregate. Where a duplicate
//! would be counted, no row is in two branches.
//!
//! Before: `a.next.owner = l` can only be tested, once `a` and `l` are known.
//! After: `a->m in next and m->l in owner` can also list `a` from `l`.

use super::PlanCompiler;
use crate::Rule;
use crate::form::{Aggregate, Cardinality, Conjunction, FormBuilder, Node, Op, Origin};

impl PlanCompiler<'_> {
    /// Conjunctions whose rows together are those of `all`. They are disjoint if the aggregate counts duplicates.
    pub(super) fn branches(&self, kind: Aggregate, all: Conjunction) -> Vec<Conjunction> {
        let all = self.form.prenex(all);
        if all.is_false() {
            return Vec::new();
        }
        let Some(position) = self.position_to_split(kind, &all) else { return vec![flatten(self.form, all)] };
        let choices = &all.literals[position].args;
        let branch = |at: usize| {
            let earlier = choices[..if kind.counts_duplicates() { at } else { 0 }]
                .iter()
                .map(|choice| self.form.not(choice));
            all.with(position, self.form.and(earlier.chain([choices[at].clone()])))
        };
        (0..choices.len()).flat_map(|at| self.branches(kind, branch(at))).collect()
    }

    fn position_to_split(&self, kind: Aggregate, all: &Conjunction) -> Option<usize> {
        let is_open = |literal: &Node| literal.op == Op::Or && literal.reads_any(&all.vars);
        if kind == Aggregate::Tuples && matches!(&all.literals[..], [only] if is_open(only)) {
            return Some(0);
        }
        // Branches are disjoint only if they differ in what is counted.
        let keeps_apart = |literal: &Node| {
            let is_counted =
                |var| !all.vars.contains(var) || all.terms.iter().any(|term| term.as_var() == Some(*var));
            !literal.has_aggregate && literal.free.iter().all(is_counted)
        };
        let is_plain =
            |literal: &Node| literal.args.iter().all(|choice| !matches!(choice.op, Op::And | Op::Or));
        all.to_split(|literal| match kind {
            _ if !self.form.uses(Rule::Split) => false,
            Aggregate::Tuples => is_open(literal) && !literal.has_call,
            _ if kind.counts_duplicates() => all.links(literal) && keeps_apart(literal) && is_plain(literal),
            _ => all.links(literal),
        })
    }
}

/// Gives a variable to each look-up that must have a value, so that a loop over its relation can bind either end.
fn flatten(form: &FormBuilder, all: Conjunction) -> Conjunction {
    let mut waiting = all.literals.clone();
    waiting.reverse();
    let mut flattener =
        Flattener { form, waiting, done: Conjunction { literals: Vec::new(), ..all }, names: Vec::new() };
    while let Some(literal) = flattener.waiting.pop() {
        flattener.literal(&literal);
        flattener.use_names();
    }
    flattener.done
}

struct Flattener<'a> {
    form: &'a FormBuilder<'a>,
    waiting: Vec<Node>,
    done: Conjunction,
    /// Terms that the literal in hand has named.
    names: Vec<(Node, Node)>,
}

impl Flattener<'_> {
    fn is_open_lookup(&self, term: &Node) -> bool {
        matches!(term.op, Op::Lookup(_)) && term.reads_any(&self.done.vars)
    }

    fn literal(&mut self, literal: &Node) {
        let named = match (&literal.op, &literal.args[..]) {
            (Op::Defined, [term]) if term.as_var().is_some_and(|var| var.cardinality == Cardinality::One) => {
                return;
            }
            (Op::Defined, [term]) if self.is_open_lookup(term) => {
                self.name(term);
                return;
            }
            (Op::Is, [lookup, value]) | (Op::Is, [value, lookup])
                if self.is_open_lookup(lookup) && value.cardinality() != Cardinality::Set =>
            {
                let value = self.name(value);
                return self.relate(lookup, value);
            }
            (Op::IsInt | Op::InKind(_) | Op::InUniv, [term]) if self.is_open_lookup(term) => 0..1,
            (Op::Stored(_), tuple) => 0..tuple.len(),
            (Op::Member, operands) => 1..operands.len(),
            (Op::Reach(..), _) => 0..2,
            (Op::OnGraph(_), _) => 0..1,
            _ => 0..0,
        };
        let operand =
            |(at, arg): (usize, &Node)| if named.contains(&at) { self.name(arg) } else { arg.clone() };
        let args = literal.args.iter().enumerate().map(operand).collect();
        self.done.literals.push(literal.remade(args, &|op, args| Node::new(op.clone(), args)));
    }

    /// A variable that equals the term, unless the term is one already or can be worked out at once.
    fn name(&mut self, term: &Node) -> Node {
        if term.as_var().is_some() || !term.reads_any(&self.done.vars) {
            return term.clone();
        }
        if let Some((_, name)) = self.names.iter().find(|(named, _)| named == term) {
            return name.clone();
        }
        let var = self.form.fresh(Cardinality::One, Origin::Planner);
        self.done.vars.push(var);
        if self.is_open_lookup(term) {
            self.relate(term, Node::var(var));
        } else {
            self.done.literals.push(Node::new(Op::Is, vec![term.clone(), Node::var(var)]));
        }
        Node::var(var)
    }

    fn relate(&mut self, lookup: &Node, value: Node) {
        let Op::Lookup(source) = lookup.op else { return };
        let mut tuple: Vec<_> = lookup.args.iter().map(|arg| self.name(arg)).collect();
        tuple.push(value.clone());
        self.done.literals.push(Node::new(Op::Stored(source), tuple));
        self.names.push((lookup.clone(), value));
    }

    /// Puts the new variables in place of their terms. `a.f.g` goes before `a.f`, or it would no longer match.
    fn use_names(&mut self) {
        for (term, name) in self.names.drain(..).rev() {
            for node in self.waiting.iter_mut().chain(&mut self.done.literals).chain(&mut self.done.terms) {
                *node = node.with(&term, &name);
            }
        }
    }
}
