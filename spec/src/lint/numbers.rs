//! Sets that are read as numbers, and numbers that are read as sets.

use std::collections::BTreeSet;

use foldhash::{HashMap, HashSet};

use super::{Lint, is_users, quote};
use crate::analysis::Binder;
use crate::check::Type;
use crate::{
    BinaryOp, Builtin, Comparison, Diagnostic, ExprId, ExprKind, FieldId, Kind, Multiplicities, Multiplicity,
    Operand, Quantifier, TypedSpec, Types, with_stack,
};

type FieldSet = BTreeSet<FieldId>;

/// What an expression holds, and how many.
struct NumberShapes<'a> {
    types: Types<'a>,
    counts: Multiplicities<'a>,
}

pub fn check(spec: &TypedSpec, roots: Vec<ExprId>) -> Vec<Diagnostic> {
    let shapes = NumberShapes { types: Types::new(spec), counts: Multiplicities::new(spec) };
    let is_written = |&node: &ExprId| !spec[node].synthetic && is_users(spec, spec[node].span);
    let nodes = spec.reachable(roots.iter().copied()).into_iter().filter(is_written);
    let mut found: Vec<Diagnostic> = nodes
        .filter_map(|node| {
            union_of_numbers(spec, &shapes, node).or_else(|| count_of_string(spec, &shapes, node))
        })
        .collect();
    let (tested, seen) = Default::default();
    let mut absences = Absences { spec, shapes: &shapes, tested, seen, found: &mut found };
    let required = absences.required_by_facts();
    roots.into_iter().for_each(|root| absences.visit(root, &required));
    found
}

fn is_one_number(spec: &TypedSpec, shapes: &NumberShapes<'_>, expr: ExprId) -> bool {
    let ty = shapes.types.of(expr);
    let is_number = |product: &Vec<Kind>| matches!(product[..], [Kind::Int | Kind::SeqInt | Kind::Decimal]);
    spec[expr].sort == crate::Sort::Int
        || shapes.counts.is_at_most_one(expr)
            && (matches!(spec[expr].kind, ExprKind::Singleton(_) | ExprKind::Literal(_))
                && ty.fits_integer(spec)
                || ty.has_tuples() && ty.products.iter().all(is_number))
}

/// `total = net + tax` says that `total` is the set of two numbers.
fn union_of_numbers(spec: &TypedSpec, shapes: &NumberShapes<'_>, node: ExprId) -> Option<Diagnostic> {
    let equation = if let ExprKind::Not(inner) = spec[node].kind { inner } else { node };
    let ExprKind::Equal(a, b) = spec[equation].kind else { return None };
    [(a, b), (b, a)].into_iter().find_map(|(side, other)| {
        let ExprKind::Binary(op @ (BinaryOp::Union | BinaryOp::Difference), ..) = spec[side].kind else {
            return None;
        };
        let meant =
            as_arithmetic(spec, shapes, side).filter(|_| as_arithmetic(spec, shapes, other).is_some())?;
        let message = match op {
            BinaryOp::Union => "`+` is the union of two sets, not addition",
            _ => "`-` is the difference of two sets, not subtraction",
        };
        let span = spec[side].span;
        Some(
            Lint::UnionOfNumbers
                .warning(message)
                .at(span, "")
                .help(format!("write `{meant}`"))
                .fix(span, meant),
        )
    })
}

/// The text with `plus` and `minus`, if it is made of single numbers, `+` and `-`.
fn as_arithmetic(spec: &TypedSpec, shapes: &NumberShapes<'_>, expr: ExprId) -> Option<String> {
    let (name, a, b) = match spec[expr].kind {
        ExprKind::Binary(BinaryOp::Union, a, b) => ("plus", a, b),
        ExprKind::Binary(BinaryOp::Difference, a, b) => ("minus", a, b),
        _ => return is_one_number(spec, shapes, expr).then(|| quote(spec, spec[expr].span)),
    };
    // An operand from a macro has its text elsewhere.
    [a, b].iter().all(|&side| spec[expr].span.contains(spec[side].span)).then_some(())?;
    with_stack(|| {
        Some(format!("{name}[{}, {}]", as_arithmetic(spec, shapes, a)?, as_arithmetic(spec, shapes, b)?))
    })
}

fn count_of_string(spec: &TypedSpec, shapes: &NumberShapes<'_>, node: ExprId) -> Option<Diagnostic> {
    let ExprKind::Count(set) = spec[node].kind else { return None };
    (shapes.counts.is_at_most_one(set) && shapes.types.of(set) == Type::set(Kind::String)).then(|| {
        let (span, string) = (spec[node].span, quote(spec, spec[set].span));
        let warning = Lint::CountOfString
            .warning("`#` counts strings, not characters, so this is at most 1")
            .at(span, "");
        let length = format!("length[{string}]");
        if spec.sources.files().any(|(_, file)| file.builtin && file.name == "embee/string.als") {
            warning.help(format!("write `{length}`")).fix(span, length)
        } else {
            warning.help(format!("add `open embee/string`, and write `{length}`"))
        }
    })
}

/// Finds `lone` fields that are read as numbers where nothing nearby asks whether they have a value.
///
/// It errs on the side of silence: any mention of the field, other than as a number, counts as such a
/// question if it is in a condition, a sibling formula or a domain around the reading.
struct Absences<'a> {
    spec: &'a TypedSpec,
    shapes: &'a NumberShapes<'a>,
    tested: HashMap<ExprId, FieldSet>,
    seen: HashSet<ExprId>,
    found: &'a mut Vec<Diagnostic>,
}

impl Absences<'_> {
    /// The operands that this node reads as numbers.
    fn numbers(&self, expr: ExprId) -> Vec<ExprId> {
        match &self.spec[expr].kind {
            ExprKind::SumOfSet(set) => vec![*set],
            ExprKind::Builtin(builtin, args) => {
                let operands = args.iter().zip(builtin.operands());
                operands.filter(|(_, operand)| **operand == Operand::Number).map(|(&arg, _)| arg).collect()
            }
            _ => Vec::new(),
        }
    }

    /// The fields that an expression mentions, other than as numbers.
    fn tested(&mut self, expr: ExprId) -> FieldSet {
        if let Some(known) = self.tested.get(&expr) {
            return known.clone();
        }
        // A recursive function reaches this node again, and then finds this entry instead of looping.
        self.tested.insert(expr, FieldSet::new());
        let (kind, numbers) = (&self.spec[expr].kind, self.numbers(expr));
        let mut parts: Vec<ExprId> =
            kind.children().into_iter().filter(|child| !numbers.contains(child)).collect();
        let mut fields = FieldSet::new();
        match *kind {
            ExprKind::Field(field) => fields.extend([field]),
            ExprKind::Call { func, .. } => parts.push(self.spec[func].body),
            ExprKind::Var(var) => parts.extend(self.let_value(var)),
            _ => {}
        }
        parts.into_iter().for_each(|part| fields.extend(with_stack(|| self.tested(part))));
        self.tested.insert(expr, fields.clone());
        fields
    }

    fn let_value(&self, var: crate::VarId) -> Option<ExprId> {
        if let Some(Binder::Let(value)) = self.shapes.counts.binder(var) { Some(value) } else { None }
    }

    /// The fields that a fact such as `all o: Order | some o.total` gives a value everywhere.
    fn required_by_facts(&mut self) -> FieldSet {
        let stated = self.spec.constraints.iter().filter(|constraint| !self.spec.is_background(constraint));
        let mut pending: Vec<ExprId> = stated.map(|constraint| constraint.formula).collect();
        let (mut fields, mut seen) = (FieldSet::new(), HashSet::default());
        while let Some(formula) = pending.pop() {
            match self.spec[formula].kind {
                _ if !seen.insert(formula) => {}
                ExprKind::And(ref parts) => pending.extend(parts),
                ExprKind::Quantified { quantifier: Quantifier::All, body, .. }
                | ExprKind::Temporal(_, body) => pending.push(body),
                ExprKind::Test(Multiplicity::Some | Multiplicity::One, set) => {
                    fields.extend(self.tested(set))
                }
                _ => {}
            }
        }
        fields
    }

    fn visit(&mut self, expr: ExprId, guards: &FieldSet) {
        if !is_users(self.spec, self.spec[expr].span) || !self.seen.insert(expr) {
            return;
        }
        let kind = &self.spec[expr].kind;
        self.examine(expr, guards);
        let mut children = kind.children();
        let conditions = match *kind {
            ExprKind::And(_)
            | ExprKind::Or(_)
            | ExprKind::Implies(..)
            | ExprKind::Iff(..)
            | ExprKind::TemporalPair(..) => children.len(),
            ExprKind::Quantified { ref decls, .. }
            | ExprKind::Comprehension { ref decls, .. }
            | ExprKind::Sum { ref decls, .. } => decls.len(),
            ExprKind::If { .. } => 1,
            ExprKind::Call { func, .. } => {
                children.push(self.spec[func].body);
                0
            }
            _ => 0,
        };
        // A formula does not guard itself, so each field is counted by how many conditions mention it.
        let tested: Vec<FieldSet> =
            children[..conditions].iter().map(|&condition| self.tested(condition)).collect();
        let mut mentions: HashMap<FieldId, usize> = HashMap::default();
        tested.iter().flatten().for_each(|&field| *mentions.entry(field).or_default() += 1);
        for (index, child) in children.into_iter().enumerate() {
            let own = |field: &FieldId| usize::from(tested.get(index).is_some_and(|own| own.contains(field)));
            let others =
                mentions.iter().filter(|&(field, &count)| count > own(field)).map(|(&field, _)| field);
            let guards: FieldSet = others.chain(guards.iter().copied()).collect();
            with_stack(|| self.visit(child, &guards));
        }
    }

    fn examine(&mut self, expr: ExprId, guards: &FieldSet) {
        let spec = self.spec;
        let compared = match spec[expr].kind {
            ExprKind::Compare(comparison, a, b) if comparison != Comparison::Equal => {
                // A cast is examined here, where the comparison is known, and not again by itself.
                let is_cast =
                    |&side: &ExprId| spec[side].synthetic && matches!(spec[side].kind, ExprKind::SumOfSet(_));
                let casts: Vec<ExprId> = [a, b].into_iter().filter(is_cast).collect();
                let sets: Vec<ExprId> = casts.iter().flat_map(|&cast| self.numbers(cast)).collect();
                for (cast, &set) in casts.into_iter().zip(&sets) {
                    self.seen.insert(cast);
                    self.visit(set, guards);
                }
                sets
            }
            ExprKind::Builtin(Builtin::Compare(_), _) => self.numbers(expr),
            // Whoever writes `sum` expects 0 for nothing.
            ExprKind::SumOfSet(_) | ExprKind::Builtin(Builtin::Sum, _) if !spec[expr].synthetic => return,
            _ => return self.numbers(expr).into_iter().for_each(|set| self.in_arithmetic(set, guards)),
        };
        compared.into_iter().for_each(|set| self.in_comparison(expr, set, guards));
    }

    /// The `lone` fields on the path that nothing asks about, the last one first.
    fn unguarded(&self, set: ExprId, guards: &FieldSet) -> Vec<FieldId> {
        let counts = &self.shapes.counts;
        let mut pending =
            Vec::from_iter((counts.is_at_most_one(set) && !counts.is_exactly_one(set)).then_some(set));
        let (mut fields, mut seen) = (Vec::new(), HashSet::default());
        while let Some(expr) = pending.pop() {
            match self.spec[expr].kind {
                _ if !seen.insert(expr) => {}
                ExprKind::Binary(BinaryOp::Join, a, b) => pending.extend([a, b]),
                ExprKind::Next(inner) => pending.push(inner),
                ExprKind::Var(var) => pending.extend(self.let_value(var)),
                ExprKind::Field(field) if !guards.contains(&field) => {
                    let is_lone = matches!(&self.spec[field].columns[..], [only] if only.multiplicity == Some(Multiplicity::Lone));
                    fields.extend(is_lone.then_some(field));
                }
                _ => {}
            }
        }
        fields
    }

    fn warning(&self, set: ExprId, field: FieldId) -> (Diagnostic, String) {
        let (span, text) = (self.spec[set].span, quote(self.spec, self.spec[set].span));
        let warning = Lint::AbsentNumber
            .warning(format!("`{text}` may be absent, and then it counts as 0"))
            .at(span, "")
            .at(self.spec[field].span, "declared `lone` here");
        (warning, text)
    }

    fn in_comparison(&mut self, comparison: ExprId, set: ExprId, guards: &FieldSet) {
        let Some(&field) = self.unguarded(set, guards).first() else { return };
        let (warning, text) = self.warning(set, field);
        let (span, whole) = (self.spec[comparison].span, quote(self.spec, self.spec[comparison].span));
        let [required, optional] = [format!("(some {text} and {whole})"), format!("(no {text} or {whole})")];
        let warning = warning
            .help(format!("if it must be there, write `{required}`"))
            .help(format!("if it need not be, write `{optional}`"));
        let is_in_place = span.contains(self.spec[set].span);
        self.found.push(if is_in_place { warning.fix(span, required).fix(span, optional) } else { warning });
    }

    /// `plus[n.left.size, n.right.size]` counts on a missing child being 0, so only the number's own field matters.
    fn in_arithmetic(&mut self, set: ExprId, guards: &FieldSet) {
        let holds_number =
            |field: &FieldId| Type::of_field(self.spec, *field).column(self.spec, 1).fits_integer(self.spec);
        let Some(field) = self.unguarded(set, guards).into_iter().find(holds_number) else { return };
        let (warning, text) = self.warning(set, field);
        let warning = warning
            .help(format!("if it must be there, say `some {text}` as well"))
            .help(format!("if 0 is meant, write `sum[{text}]`"));
        self.found.push(warning.fix(self.spec[set].span, format!("sum[{text}]")));
    }
}
