//! Operations that say nothing of something `var`, and so allow any change to it.
//!
//! An operation is a predicate with a prime in it that is one of the alternatives of an `or`, or that
//! a contract or a command names. What is said beside it counts for it: in
//! `always (frozen' = frozen and (deposit or withdraw))`, neither of the two need mention `frozen`.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::{HashMap, HashSet};

use super::{Lint, is_users};
use crate::analysis::Binder;
use crate::{
    Diagnostic, ExprId, ExprKind, FieldId, FuncId, Multiplicities, Quantifier, SigId, SigKind, Span,
    SpecDraft, Symbols, TemporalOp, TypedSpec, with_stack,
};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum FramedPart {
    Sig(SigId),
    Field(FieldId),
}

type FramedParts = BTreeSet<FramedPart>;

struct FrameLint<'a> {
    spec: &'a TypedSpec,
    counts: Multiplicities<'a>,
    /// The arguments of every call, by the function and the parameter's position.
    arguments: HashMap<(FuncId, usize), Vec<ExprId>>,
    primed: HashMap<ExprId, FramedParts>,
    seen: HashSet<(ExprId, bool)>,
    /// Each operation, with what it or its surroundings constrain in the next state.
    operations: BTreeMap<FuncId, FramedParts>,
}

pub fn check(draft: &SpecDraft, symbols: &Symbols, named: &[FuncId]) -> Vec<Diagnostic> {
    let spec = &draft.spec;
    if !spec.has_var() {
        return Vec::new();
    }
    let (arguments, primed, seen, operations) = Default::default();
    let mut frames =
        FrameLint { spec, counts: Multiplicities::new(spec), arguments, primed, seen, operations };
    for expr in &spec.exprs {
        if let ExprKind::Call { func, args } = &expr.kind {
            args.iter()
                .enumerate()
                .for_each(|(index, &arg)| frames.arguments.entry((*func, index)).or_default().push(arg));
        }
    }
    let facts: Vec<ExprId> = spec.constraints.iter().map(|constraint| constraint.formula).collect();
    let settled = frames.settled_at_every_step();
    facts.iter().for_each(|&fact| frames.visit(fact, false, &settled));
    spec.commands
        .iter()
        .for_each(|command| frames.visit(command.goal, command.kind == crate::CommandKind::Run, &settled));
    named.iter().for_each(|&func| frames.enter(func, true, &settled));
    for func in spec.func_ids().filter(|&func| is_users(spec, spec[func].span)) {
        frames.visit(spec[func].body, false, &settled);
    }
    // A paragraph with a syntax error may constrain whatever it names.
    let is_known = |part: &FramedPart| !draft.skipped_text_has(frames.name(*part));
    let open = |(&func, constrained): (&FuncId, &FramedParts)| {
        let open: Vec<FramedPart> =
            frames.free_parts().filter(|part| !constrained.contains(part)).filter(is_known).collect();
        let calls_skipped =
            spec.reachable([spec[func].body]).iter().any(|&node| draft.is_skipped(spec[node].span));
        (!open.is_empty() && !calls_skipped).then(|| frames.warning(func, &open, symbols))
    };
    frames.operations.iter().filter_map(open).collect()
}

impl FrameLint<'_> {
    fn name(&self, part: FramedPart) -> &str {
        match part {
            FramedPart::Sig(sig) => &self.spec[sig].name,
            FramedPart::Field(field) => &self.spec[field].name,
        }
    }

    /// What is `var`, but for the signatures that their extensions or parents determine.
    fn free_parts(&self) -> impl Iterator<Item = FramedPart> {
        let spec = self.spec;
        let is_derived = |sig: SigId| {
            matches!(spec[sig].kind, SigKind::Subset { exact: true, .. })
                || spec[sig].is_abstract && spec.extensions(sig).next().is_some()
        };
        let sigs = spec.sig_ids().filter(move |&sig| spec[sig].is_var && !is_derived(sig));
        sigs.map(FramedPart::Sig)
            .chain(spec.field_ids().filter(|&field| spec[field].is_var).map(FramedPart::Field))
    }

    /// What the expressions read, also through the variables that stand for other expressions.
    fn parts(&self, mut pending: Vec<ExprId>) -> FramedParts {
        let (mut parts, mut seen) = (FramedParts::new(), HashSet::default());
        while let Some(expr) = pending.pop() {
            let kind = &self.spec[expr].kind;
            match *kind {
                _ if !seen.insert(expr) => continue,
                ExprKind::Sig(sig) => parts.extend([FramedPart::Sig(sig)]),
                ExprKind::Field(field) => parts.extend([FramedPart::Field(field)]),
                ExprKind::Call { func, .. } => pending.push(self.spec[func].body),
                ExprKind::Var(var) => match self.counts.binder(var) {
                    Some(Binder::Let(value)) => pending.push(value),
                    Some(Binder::Param(func, index)) => {
                        pending.extend(self.arguments.get(&(func, index)).into_iter().flatten())
                    }
                    _ => {}
                },
                _ => {}
            }
            pending.extend(kind.children());
        }
        parts
    }

    /// What a formula reads in the next state.
    fn primed(&mut self, formula: ExprId) -> FramedParts {
        if !self.primed.contains_key(&formula) {
            let operands =
                self.spec.reachable([formula]).into_iter().filter_map(|node| match self.spec[node].kind {
                    ExprKind::Next(operand) => Some(operand),
                    _ => None,
                });
            self.primed.insert(formula, self.parts(operands.collect()));
        }
        self.primed[&formula].clone()
    }

    /// What the facts say of every step, apart from their choices between operations. An equation
    /// such as `always size = #items` settles what stands alone on one of its sides.
    fn settled_at_every_step(&mut self) -> FramedParts {
        let spec = self.spec;
        let stated = spec.constraints.iter().filter(|constraint| !spec.is_background(constraint));
        let mut pending: Vec<(ExprId, bool)> =
            stated.map(|constraint| (constraint.formula, constraint.every_step)).collect();
        let (mut settled, mut seen) = (FramedParts::new(), HashSet::default());
        while let Some((formula, always)) = pending.pop() {
            match spec[formula].kind {
                _ if !seen.insert((formula, always)) => {}
                ExprKind::Temporal(TemporalOp::Always, body) => pending.push((body, true)),
                ExprKind::And(ref parts) => pending.extend(parts.iter().map(|&part| (part, always))),
                ExprKind::Quantified { quantifier: Quantifier::All, body, .. }
                | ExprKind::Let { body, .. } => {
                    pending.push((body, always));
                }
                ExprKind::Call { func, .. } => pending.push((spec[func].body, always)),
                _ if !always || self.chooses_operation(formula) => {}
                ExprKind::Equal(a, b) | ExprKind::Iff(a, b) if !spec.is_temporal(formula) => {
                    let changing = |side| -> FramedParts {
                        self.free_parts().filter(|part| self.parts(vec![side]).contains(part)).collect()
                    };
                    settled.extend(
                        [a, b].map(changing).into_iter().find(|parts| parts.len() == 1).into_iter().flatten(),
                    );
                }
                _ => settled.extend(self.primed(formula)),
            }
        }
        settled
    }

    /// Whether it is an `or` with a call of an operation among its alternatives.
    fn chooses_operation(&self, formula: ExprId) -> bool {
        let (mut pending, mut seen) = (vec![(formula, false)], HashSet::default());
        while let Some((formula, is_alternative)) = pending.pop() {
            match self.spec[formula].kind {
                _ if !seen.insert(formula) => {}
                ExprKind::Or(ref parts) => pending.extend(parts.iter().map(|&part| (part, true))),
                ExprKind::Quantified { body, .. } | ExprKind::Let { body, .. } => {
                    pending.push((body, is_alternative))
                }
                ExprKind::Call { func, .. }
                    if is_alternative && self.spec.is_temporal(self.spec[func].body) =>
                {
                    return true;
                }
                ExprKind::Call { func, .. } => pending.push((self.spec[func].body, false)),
                _ => {}
            }
        }
        false
    }

    /// `is_step` says that a predicate which is called here describes a whole step, with `beside`.
    fn visit(&mut self, formula: ExprId, is_step: bool, beside: &FramedParts) {
        if !self.seen.insert((formula, is_step)) {
            return;
        }
        with_stack(|| match self.spec[formula].kind {
            ExprKind::Or(ref parts) => parts.iter().for_each(|&part| self.visit(part, true, beside)),
            ExprKind::And(ref parts) => {
                let primed: Vec<FramedParts> = parts.iter().map(|&part| self.primed(part)).collect();
                for (index, &part) in parts.iter().enumerate() {
                    let others = primed.iter().enumerate().filter(|&(other, _)| other != index);
                    let beside: FramedParts =
                        others.flat_map(|(_, parts)| parts).chain(beside).copied().collect();
                    // Of several predicates with primes, none is the operation by itself.
                    let is_alone = primed.iter().filter(|parts| !parts.is_empty()).count() == 1;
                    self.visit(part, is_step && is_alone, &beside);
                }
            }
            ExprKind::Quantified { quantifier: Quantifier::Some | Quantifier::One, body, .. }
            | ExprKind::Let { body, .. } => {
                self.visit(body, is_step, beside);
            }
            ExprKind::Temporal(TemporalOp::Always, body) => self.visit(body, false, beside),
            ExprKind::Call { func, .. } => self.enter(func, is_step, beside),
            _ => {}
        });
    }

    fn enter(&mut self, func: FuncId, is_step: bool, beside: &FramedParts) {
        let (spec, body) = (self.spec, self.spec[func].body);
        let spans_a_run =
            |node: ExprId| matches!(spec[node].kind, ExprKind::Temporal(..) | ExprKind::TemporalPair(..));
        let primed = self.primed(body);
        if is_step
            && !primed.is_empty()
            && !self.chooses_operation(body)
            && !spec.reachable([body]).into_iter().any(spans_a_run)
        {
            self.operations.entry(func).or_insert(primed).extend(beside);
            // The alternatives inside an operation are only its cases.
            self.seen.insert((body, false));
        } else {
            self.visit(body, false, beside);
        }
    }

    fn warning(&self, func: FuncId, open: &[FramedPart], symbols: &Symbols) -> Diagnostic {
        let spec = self.spec;
        let frame = |&part: &FramedPart| match part {
            FramedPart::Field(field)
                if symbols.all().filter(|symbol| symbol.name == spec[field].name).count() > 1 =>
            {
                let whole = format!("({} <: {})", spec[spec[field].owner].name, spec[field].name);
                format!("{whole}' = {whole}")
            }
            _ => format!("{0}' = {0}", self.name(part)),
        };
        let frames: Vec<String> = open.iter().map(frame).collect();
        let names: Vec<String> = open.iter().map(|&part| format!("`{}`", self.name(part))).collect();
        let message = format!(
            "`{}` says nothing of {} in the next state, so it allows any change",
            spec[func].name,
            names.join(" or ")
        );
        let warning = Lint::UnconstrainedVar
            .warning(message)
            .at(spec[func].span, "")
            .help(format!("for no change, add `{}`", frames.join(" and ")));
        let Some(extent) = symbols.declared_at(spec[func].span).map(|symbol| symbol.extent) else {
            return warning;
        };
        let Some(inside) = spec.sources.text(extent).strip_suffix('}') else { return warning };
        let brace = Span { start: extent.end - 1, end: extent.end - 1, ..extent };
        let text = match inside.trim_end_matches([' ', '\t']).ends_with('\n') {
            true => frames.iter().map(|frame| format!("  {frame}\n")).collect(),
            false => format!(" {} ", frames.join("  ")),
        };
        warning.fix(brace, text)
    }
}
