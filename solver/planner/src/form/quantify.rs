//! Builds and simplifies aggregates, of which `some` is the commonest.
//!
//! Nested existentials are first merged into one conjunction, and variables that an equality fixes are
//! substituted away. Then whatever does not depend on the variables moves out. The invariant is that each
//! step keeps the set of distinct rows, and that no call moves out from behind its guards.
//!
//! Before: `some{a | a in A and p and some{b | b = a.next and b in B}}`.
//! After: `p and some{a | a in A and one a.next and a.next in B}`.

use super::{Aggregate, Cardinality, FormBuilder, FormVar, Node, Op};
use crate::Rule;

const MAX_BRANCHES: usize = 32;
/// Splitting copies the other literals into every branch.
const MAX_SPLIT_SIZE: usize = 8_000;
/// A larger term stays in its variable, so that it is worked out once.
const MAX_SUBSTITUTED_SIZE: u32 = 120;

/// The values of `terms` for the `vars` that satisfy all the `literals`.
#[derive(Clone)]
pub struct Conjunction {
    pub vars: Vec<FormVar>,
    pub literals: Vec<Node>,
    pub terms: Vec<Node>,
}

impl Conjunction {
    /// The parts of an aggregate.
    pub fn of(node: &Node) -> Self {
        let vars = node.as_aggregate().map_or_else(Vec::new, |(_, vars)| vars.to_vec());
        Self { vars, literals: node.args[0].conjuncts().to_vec(), terms: node.args[1..].to_vec() }
    }

    pub fn is_false(&self) -> bool {
        self.literals.iter().any(|literal| literal.as_truth() == Some(false))
    }

    /// Whether the literal is a disjunction that reads one of the variables and some other variable. Its
    /// branches may then need different loops.
    pub fn links(&self, literal: &Node) -> bool {
        literal.op == Op::Or && literal.free.len() > 1 && literal.reads_any(&self.vars) && !literal.has_call
    }

    /// The position of the first `chosen` disjunction, unless splitting all of them would give too many branches.
    pub fn to_split(&self, chosen: impl Fn(&Node) -> bool) -> Option<usize> {
        let widths = self.literals.iter().filter(|literal| chosen(literal)).map(branch_count);
        let branches = widths.fold(1, usize::saturating_mul);
        let size: usize = self.literals.iter().map(|literal| literal.size as usize).sum();
        let is_small = branches <= MAX_BRANCHES && branches * size <= MAX_SPLIT_SIZE;
        self.literals.iter().position(chosen).filter(|_| is_small)
    }

    /// The same with `literal` at this position.
    pub fn with(&self, position: usize, literal: Node) -> Self {
        let mut branch = self.clone();
        branch.literals[position] = literal;
        branch
    }
}

fn branch_count(formula: &Node) -> usize {
    let counts = formula.args.iter().map(branch_count);
    match formula.op {
        Op::Or if formula.free.len() > 1 => counts.fold(0, usize::saturating_add),
        Op::Or => formula.args.len(),
        Op::And => counts.fold(1, usize::saturating_mul),
        _ => 1,
    }
}

/// Splits `vars` into the groups that the literals connect.
pub fn components(vars: &[FormVar], literals: &[Node]) -> Vec<Vec<FormVar>> {
    let mut groups: Vec<Vec<FormVar>> = vars.iter().map(|&var| vec![var]).collect();
    for literal in literals.iter().filter(|literal| literal.free.len() > 1) {
        let Some(first) = groups.iter().position(|group| literal.reads_any(group)) else { continue };
        let joined: Vec<_> =
            groups.extract_if(first + 1.., |group| literal.reads_any(group)).flatten().collect();
        groups[first].extend(joined);
    }
    groups
}

impl FormBuilder<'_> {
    pub fn exists(&self, vars: Vec<FormVar>, body: Node) -> Node {
        self.aggregate(Aggregate::Exists, vars, body, Vec::new())
    }

    pub fn aggregate(&self, kind: Aggregate, vars: Vec<FormVar>, body: Node, terms: Vec<Node>) -> Node {
        let mut all = Conjunction { vars, literals: vec![body], terms };
        if kind.is_sum() {
            self.skip_zeros(&mut all);
        }
        let conjunction = self.simplified(all);
        match kind {
            Aggregate::Exists => self.miniscope(conjunction),
            _ => self.hoist_guards(kind, conjunction),
        }
    }

    fn simplified(&self, all: Conjunction) -> Conjunction {
        let mut all = self.prenex(all);
        let has_nested = self.nest_subtrees(&mut all);
        if self.name_extremes(&mut all) || has_nested { self.prenex(all) } else { all }
    }

    /// Turns `sum{c => x else 0 | p}` into `sum{x | p and c}`, so that a loop or an index can use `c`.
    fn skip_zeros(&self, all: &mut Conjunction) {
        while let Some(addend) = all.terms.last_mut()
            && let (Op::If, [condition, then, otherwise]) = (&addend.op, &addend.args[..])
        {
            let (guard, rest) = match (then.as_small(), otherwise.as_small()) {
                (_, Some(0)) => (condition.clone(), then.clone()),
                (Some(0), _) => (self.not(condition), otherwise.clone()),
                _ => return,
            };
            all.literals.push(guard);
            *addend = rest;
        }
    }

    /// Merges nested existentials into the conjunction, and substitutes its equalities.
    pub fn prenex(&self, mut all: Conjunction) -> Conjunction {
        loop {
            self.merge_existentials(&mut all);
            let Some((position, var, term)) = definition(&all) else { break };
            let is_strict = all.literals[position].op == Op::Is;
            all.literals[position] = if is_strict { self.defined(&term) } else { Node::truth(true) };
            for node in all.literals.iter_mut().chain(&mut all.terms) {
                *node = self.substitute(node, var, &term);
            }
            all.vars.retain(|&other| other != var);
        }
        self.drop_implied_disequalities(&mut all);
        all.vars.retain(|&var| all.literals.iter().chain(&all.terms).any(|node| node.reads(var)));
        all
    }

    fn merge_existentials(&self, all: &mut Conjunction) {
        let mut waiting: Vec<_> = all.literals.drain(..).rev().collect();
        let mut literals = Vec::new();
        while let Some(literal) = waiting.pop() {
            match &literal.op {
                Op::And => waiting.extend(literal.args.iter().rev().cloned()),
                // One formula can stand in two places, so its variables are renamed.
                Op::Aggregate(Aggregate::Exists, vars) if literal.reads_any(&all.vars) => {
                    let mut body = literal.args[0].clone();
                    for &var in vars {
                        let fresh = self.fresh(var.cardinality, var.origin);
                        body = body.with(&Node::var(var), &Node::var(fresh));
                        all.vars.push(fresh);
                    }
                    waiting.push(body);
                }
                _ => literals.push(literal),
            }
        }
        all.literals = self.and(literals).conjuncts().to_vec();
    }

    /// Drops `a != b` where another literal implies it, as `a.key < b.key` does.
    fn drop_implied_disequalities(&self, all: &mut Conjunction) {
        let literals = all.literals.clone();
        all.literals.retain(|literal| {
            let (equality, false) = literal.signed() else { return true };
            let (Op::Is, [a, b]) = (&equality.op, &equality.args[..]) else { return true };
            let (Some(first), Some(second)) = (a.as_var(), b.as_var()) else { return true };
            let implies = |other: &Node| {
                other != literal
                    && !other.has_aggregate
                    && other.signed().0.args.iter().any(|arg| arg.as_var().is_none())
                    && other.reads(first)
                    && other.reads(second)
                    && self.substitute(other, first, b).as_truth() == Some(false)
            };
            !literals.iter().any(implies)
        });
    }

    /// Gives each existential the smallest scope that it can have.
    ///
    /// A literal that reads none of the variables moves out, and variables that no literal connects get
    /// separate searches. So `some{a, b | p and a in A and b in B}`, which tries every pair, becomes
    /// `p and some{a | a in A} and some{b | b in B}`.
    fn miniscope(&self, all: Conjunction) -> Node {
        if all.is_false() || all.vars.is_empty() {
            return self.and(all.literals);
        }
        // A call stays behind the guards that were written before it.
        let groups = match all.literals.iter().any(|literal| literal.has_call) {
            true => vec![all.vars.clone()],
            false => components(&all.vars, &all.literals),
        };
        let is_inside = |literal: &Node, group: &[FormVar]| literal.has_call || literal.reads_any(group);
        let outside = all.literals.iter().filter(|literal| !is_inside(literal, &all.vars)).cloned();
        let searches = groups.into_iter().map(|vars| {
            let literals = all.literals.iter().filter(|literal| is_inside(literal, &vars)).cloned().collect();
            self.split(&Conjunction { vars, literals, terms: Vec::new() })
        });
        self.and(outside.chain(searches))
    }

    /// Turns `some{a | p and (q or r)}` into `some{a | p and q} or some{a | p and r}`, where that helps.
    fn split(&self, all: &Conjunction) -> Node {
        let position = match &all.literals[..] {
            [only] if only.op == Op::Or => Some(0),
            _ => all.to_split(|literal| all.links(literal)).filter(|_| self.uses(Rule::Split)),
        };
        let Some(position) = position else {
            return Node::aggregate(Aggregate::Exists, &all.vars, &all.literals, &[]);
        };
        let branches = all.literals[position].args.iter().map(|branch| all.with(position, branch.clone()));
        self.or(branches.map(|branch| self.miniscope(self.simplified(branch))))
    }

    /// Moves the literals that read no variable out of an aggregate that is a term.
    ///
    /// So `count{a | p and a in A}` becomes `p => count{a | a in A} else 0`. With no variable left there is
    /// at most one row, and no aggregate is needed.
    fn hoist_guards(&self, kind: Aggregate, all: Conjunction) -> Node {
        let nothing = kind.of_no_rows();
        if all.is_false() {
            return nothing;
        }
        let only_row = match (kind, &all.terms[..]) {
            _ if !all.vars.is_empty() => None,
            (Aggregate::Count { .. }, _) => Some(Node::number(1)),
            (Aggregate::Sum { .. }, [.., last]) | (Aggregate::Tuples | Aggregate::Summary { .. }, [last]) => {
                Some(last.clone())
            }
            _ => None,
        };
        let (inside, guards): (Vec<_>, Vec<_>) = (all.literals.into_iter())
            .partition(|literal| only_row.is_none() && (literal.has_call || literal.reads_any(&all.vars)));
        let result = only_row.unwrap_or_else(|| Node::aggregate(kind, &all.vars, &inside, &all.terms));
        self.choice(&self.and(guards), &result, &nothing)
    }
}

/// An equality that fixes a variable: its position, the variable and the term.
fn definition(all: &Conjunction) -> Option<(usize, FormVar, Node)> {
    let equalities =
        all.literals.iter().enumerate().filter(|(_, literal)| matches!(literal.op, Op::Is | Op::Equal));
    let sides = equalities.flat_map(|(position, literal)| {
        [(position, &literal.args[0], &literal.args[1]), (position, &literal.args[1], &literal.args[0])]
    });
    let definitions = sides.filter_map(|(position, side, term)| {
        let var = side.as_var().filter(|var| all.vars.contains(var) && !term.reads(*var))?;
        let is_cheap = !term.has_call && !term.has_unknown && term.size <= MAX_SUBSTITUTED_SIZE;
        (is_cheap && (var.cardinality != Cardinality::Set || !term.has_aggregate))
            .then_some((position, var, term))
    });
    // A variable that equals another, or an outer term, goes first. The user's own variables are kept
    // longest, so that plans and warnings can name them.
    let best = definitions.min_by_key(|&(_, var, term)| {
        (
            term.reads_any(&all.vars) && term.as_var().is_none(),
            matches!(var.origin, super::Origin::Declared(_)),
        )
    });
    best.map(|(position, var, term)| (position, var, term.clone()))
}
