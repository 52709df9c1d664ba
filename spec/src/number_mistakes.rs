//! Arithmetic that Alloy accepts, but that cannot mean what was intended.
//!
//! Alloy reads a set as a number by adding up its members. So `paid - refunded`, a set difference, is
//! `paid` unless the two are equal, and `sum items.price` adds two equal prices once. Each such reading is
//! a node of the IR. From there the search follows `let`, parameters and calls to the sets that can
//! arrive, and looks at how they were made.

use foldhash::{HashMap, HashSet};

use crate::analysis::Binder;
use crate::check::Type;
use crate::{
    BinaryOp, Builtin, Decl, Diagnostic, ExprId, ExprKind, FuncId, Kind, Most, Multiplicities, Operand,
    SigId, Sort, Span, TypedSpec, Types, with_stack,
};

/// The mistakes under `roots` and in the functions that they call, in source order.
///
/// They are mistakes only in a program's states. Alloy's own instances keep Alloy's meaning.
pub fn number_mistakes(spec: &TypedSpec, roots: &[ExprId]) -> Vec<Diagnostic> {
    find(spec, roots).into_iter().filter(|(sig, _)| sig.is_none()).map(|(_, mistake)| mistake).collect()
}

/// The mistakes that arise only in a state where the signature has several atoms.
///
/// `Account.balance >= 0` is sound for one account, and for more it adds up their distinct balances.
pub fn mistakes_if_several(spec: &TypedSpec, roots: &[ExprId]) -> Vec<(SigId, Diagnostic)> {
    find(spec, roots).into_iter().filter_map(|(sig, mistake)| Some((sig?, mistake))).collect()
}

fn find(spec: &TypedSpec, roots: &[ExprId]) -> Vec<(Option<SigId>, Diagnostic)> {
    let nodes = spec.reachable(roots.iter().copied());
    let mut search = MistakeSearch {
        spec,
        counts: Multiplicities::new(spec),
        calls: HashMap::default(),
        types: Types::new(spec),
        seen: HashSet::default(),
        found: Vec::new(),
    };
    for &node in &nodes {
        if let ExprKind::Call { func, .. } = spec[node].kind {
            search.calls.entry(func).or_default().push(node);
        }
    }
    for node in nodes {
        let is_written = !spec[node].synthetic;
        let (sets, is_explicit) = match spec[node].kind {
            ExprKind::SumOfSet(set) => (vec![set], is_written),
            ExprKind::Sum { ref decls, body } if adds_its_range(spec, decls, body) => {
                (vec![decls[0].domain], true)
            }
            ExprKind::Sum { body, .. } if spec[body].sort != Sort::Int => (vec![body], false),
            ExprKind::Builtin(builtin, ref args) => {
                let summed =
                    args.iter().zip(builtin.operands()).filter(|(_, operand)| **operand == Operand::Number);
                (summed.map(|(&arg, _)| arg).collect(), is_written && builtin == Builtin::Sum)
            }
            _ => continue,
        };
        let reading = NumericUse { is_explicit, place: spec[node].span };
        sets.into_iter().for_each(|set| search.follow(set, &[], reading));
    }
    let mut found = search.found;
    found.sort_by_key(|(sig, mistake)| (mistake.labels[0].span, *sig));
    found.dedup_by_key(|(_, mistake)| mistake.labels[0].span);
    found
}

/// Whether a `sum` quantifier is `sum n: numbers | n`, which is just `sum numbers`.
fn adds_its_range(spec: &TypedSpec, decls: &[Decl], body: ExprId) -> bool {
    let term = if let ExprKind::SumOfSet(set) = spec[body].kind { set } else { body };
    matches!(decls, [decl] if spec[term].kind == ExprKind::Var(decl.var))
}

/// A use of a set as a number.
#[derive(Clone, Copy)]
struct NumericUse {
    /// The text says `sum`, so its author expects several values.
    is_explicit: bool,
    /// The last place on the way that is in the user's own text.
    place: Span,
}

struct MistakeSearch<'a> {
    spec: &'a TypedSpec,
    counts: Multiplicities<'a>,
    /// The calls of each function that the roots reach.
    calls: HashMap<FuncId, Vec<ExprId>>,
    types: Types<'a>,
    seen: HashSet<(ExprId, Option<ExprId>, bool)>,
    found: Vec<(Option<SigId>, Diagnostic)>,
}

impl MistakeSearch<'_> {
    fn is_embedded(&self, span: Span) -> bool {
        self.spec.sources.file(span.file).builtin
    }

    /// Examines each expression whose value `set` can have. `stack` has the calls that led into it.
    fn follow(&mut self, set: ExprId, stack: &[ExprId], mut reading: NumericUse) {
        if !self.seen.insert((set, stack.last().copied(), reading.is_explicit)) {
            return;
        }
        let spec = self.spec;
        if !self.is_embedded(spec[set].span) {
            reading.place = spec[set].span;
        }
        let argument = |call: ExprId, index: usize| spec[call].kind.children()[index];
        with_stack(|| match spec[set].kind {
            ExprKind::Let { body: inner, .. } | ExprKind::Next(inner) => self.follow(inner, stack, reading),
            ExprKind::If { then, otherwise, .. } => {
                [then, otherwise].into_iter().for_each(|branch| self.follow(branch, stack, reading));
            }
            // An embedded function, such as `max`, does give what it declares. A user's may not.
            ExprKind::Call { func, .. }
                if self.is_embedded(spec[func].span) && self.counts.is_at_most_one(set) => {}
            ExprKind::Call { func, .. } => self.follow(spec[func].body, &[stack, &[set]].concat(), reading),
            ExprKind::Var(var) => match (self.counts.binder(var), stack.split_last()) {
                (Some(Binder::Let(value)), _) => self.follow(value, stack, reading),
                (Some(Binder::Param(_, index)), Some((&call, outer))) => {
                    self.follow(argument(call, index), outer, reading);
                }
                (Some(Binder::Param(func, index)), None) => {
                    for call in self.calls.get(&func).cloned().unwrap_or_default() {
                        self.follow(argument(call, index), &[], reading);
                    }
                }
                _ => self.examine(set, stack, reading),
            },
            _ => self.examine(set, stack, reading),
        });
    }

    fn examine(&mut self, set: ExprId, stack: &[ExprId], reading: NumericUse) {
        let ty = self.types.of(set);
        if !ty.fits_integer(self.spec) {
            return self.found.push((None, self.not_a_number(&ty, reading.place)));
        }
        let ExprKind::Binary(op, a, b) = self.spec[set].kind else { return };
        let is_filter = matches!(self.spec[b].kind, ExprKind::Constant(_) | ExprKind::Singleton(_));
        match op {
            BinaryOp::Union | BinaryOp::Difference if self.is_meant_as_number(set, reading) => {
                self.found.push((None, self.set_operator(set, op, reading.place)));
            }
            BinaryOp::Union => {
                for side in [a, b] {
                    if self.types.of(side).fits_integer(self.spec) {
                        self.follow(side, stack, reading);
                    }
                }
            }
            BinaryOp::Intersection | BinaryOp::Difference if is_filter => self.follow(a, stack, reading),
            BinaryOp::Join if self.spec[a].sort == Sort::Relation(1) => {
                if let Some(value) = self.defined_value(b) {
                    self.follow(value, &[], reading);
                }
                let condition = match self.owners(a, b) {
                    Most::One => return,
                    Most::Unsure if !reading.is_explicit => return,
                    Most::OnePer(sig) if !reading.is_explicit => Some(sig),
                    _ => None,
                };
                self.found.push((condition, self.drops_equal_values(set, [a, b], reading)));
            }
            _ => {}
        }
    }

    /// The right side of `field = ...`. Such a field stands in the IR as `{ this: Sig, value: ... | true }`.
    fn defined_value(&self, field: ExprId) -> Option<ExprId> {
        match &self.spec[field].kind {
            ExprKind::Comprehension { decls, .. } if self.spec[field].sort == Sort::Relation(2) => {
                Some(decls[1].domain).filter(|&value| self.spec.free_vars(value).contains(&decls[0].var))
            }
            _ => None,
        }
    }

    /// How many objects have their field read in `start.path`.
    fn owners(&self, start: ExprId, path: ExprId) -> Most {
        match self.spec[path].kind {
            ExprKind::Binary(BinaryOp::Join, front, _) if self.spec[front].sort == Sort::Relation(2) => {
                self.counts.most(start).max(self.counts.most(front))
            }
            // `univ.pair` is how the second half of a parameter that is one pair is read.
            ExprKind::Var(_) if self.spec[start].kind == Kind::Univ.into() => Most::Unsure,
            _ => self.counts.most(start),
        }
    }

    /// Whether the operands of these `+` and `-` are single numbers. Without the word `sum`, a field
    /// of several objects passes for one beside them, as in `o.total - o.refunds.amount > 0`.
    fn is_meant_as_number(&self, expr: ExprId, reading: NumericUse) -> bool {
        let mut has_single = false;
        let (mut pending, mut seen) = (vec![expr], HashSet::default());
        while let Some(expr) = pending.pop() {
            let binder =
                if let ExprKind::Var(var) = self.spec[expr].kind { self.counts.binder(var) } else { None };
            match (&self.spec[expr].kind, binder) {
                _ if !seen.insert(expr) => {}
                (&ExprKind::Binary(BinaryOp::Union | BinaryOp::Difference, a, b), _) => {
                    pending.extend([a, b])
                }
                (_, Some(Binder::Let(value))) => pending.push(value),
                _ => {
                    let (ty, most) = (self.types.of(expr), self.counts.most(expr));
                    let is_join = matches!(self.spec[expr].kind, ExprKind::Binary(BinaryOp::Join, ..));
                    let is_number = most == Most::One || is_join && !reading.is_explicit;
                    if !is_number || !ty.has_tuples() || !ty.fits_integer(self.spec) {
                        return false;
                    }
                    has_single |= most < Most::Many;
                }
            }
        }
        has_single
    }

    fn set_operator(&self, expr: ExprId, op: BinaryOp, place: Span) -> Diagnostic {
        let (message, label) = if op == BinaryOp::Union {
            ("`+` is the union of two sets, not addition", "this counts two equal numbers once")
        } else {
            (
                "`-` is the difference of two sets, not subtraction",
                "this is the left number, or 0 if the two are equal",
            )
        };
        Diagnostic::error(message).at(place, label).help(format!("write `{}`", self.with_functions(expr)))
    }

    fn with_functions(&self, expr: ExprId) -> String {
        let (name, a, b) = match self.spec[expr].kind {
            ExprKind::Binary(BinaryOp::Union, a, b) => ("plus", a, b),
            ExprKind::Binary(BinaryOp::Difference, a, b) => ("minus", a, b),
            _ => return self.spec.display(expr),
        };
        with_stack(|| format!("{name}[{}, {}]", self.with_functions(a), self.with_functions(b)))
    }

    fn drops_equal_values(
        &self,
        join: ExprId,
        [owners, field]: [ExprId; 2],
        reading: NumericUse,
    ) -> Diagnostic {
        let error = Diagnostic::error("this adds up a set of numbers, in which equal values count only once")
            .at(reading.place, "the values of several objects");
        if self.is_embedded(self.spec[join].span) || self.spec[owners].kind == Kind::SeqInt.into() {
            return error.help("to add every item of a sequence `s`, write `(sum i: s.inds | s[i])`");
        }
        let is_free = |name: &&str| self.spec.vars.iter().all(|var| var.name != *name);
        let var = ["x", "each", "item"].into_iter().find(is_free).unwrap_or("it");
        let (owners, path) = (self.spec.display(owners), self.spec.display(field));
        let value = match self.spec[field].kind {
            ExprKind::Field(_) => format!("{var}.{path}"),
            _ => format!("{var}.({path})"),
        };
        let error = error.help(format!("to add every value, write `(sum {var}: {owners} | {value})`"));
        if reading.is_explicit {
            return error;
        }
        error.help(format!("to say this of each object, write `all {var}: {owners} | ...` with `{value}`"))
    }

    fn not_a_number(&self, ty: &Type, place: Span) -> Diagnostic {
        let help = if ty.has_set_of(Kind::Instant) {
            "`elapsed[from, to]` gives the seconds between two instants"
        } else {
            "for numbers with a fraction, add `open embee/decimal` and declare the field as `Decimal`; \
             to count objects, write `#`"
        };
        Diagnostic::error("this is used as a number, but holds none, so it would always count as 0")
            .at(place, format!("this is {}", ty.describe(self.spec)))
            .help(help)
    }
}
