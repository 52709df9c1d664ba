//! What is checked in a program's states, and the specifications that would pass without checking it.
//!
//! Alloy's own instances keep Alloy's meaning, so nothing here applies to them.

use embee_mapping::Mapping;
use embee_spec::{Assertion, Command, FuncId, Sort, Span, TypedSpec};
use embee_spec::{CommandKind, Constraint, ConstraintKind, Diagnostic, Diagnostics, ExprId, ExprKind};

use crate::VerifierSettings;

/// The constraints of a program's states: the specification's own, what its `check` commands assert,
/// and the predicates and assertions that the user chose.
pub fn for_programs(
    spec: &mut TypedSpec,
    settings: &VerifierSettings,
) -> Result<Vec<Constraint>, Diagnostics> {
    let mut constraints = spec.constraints.clone();
    for name in &settings.preds {
        constraints.push(spec.invariant_constraint(name)?);
    }
    let chosen = settings.asserts.iter().map(|name| spec.assert_constraint(name));
    for assertion in chosen.collect::<Result<Vec<_>, _>>()?.into_iter().chain(checked_by_commands(spec)) {
        if constraints.iter().all(|known| known.formula != assertion.formula) {
            constraints.push(assertion);
        }
    }
    Ok(constraints)
}

/// The constraints of an Alloy instance, where a predicate holds if it does for some arguments.
pub fn for_instances(
    spec: &mut TypedSpec,
    settings: &VerifierSettings,
) -> Result<Vec<Constraint>, Diagnostics> {
    let mut constraints = spec.constraints.clone();
    for name in &settings.preds {
        constraints.push(spec.pred_constraint(name)?);
    }
    for name in &settings.asserts {
        constraints.push(spec.assert_constraint(name)?);
    }
    Ok(constraints)
}

/// The `check` commands of the specification and of its modules.
fn checks(spec: &TypedSpec) -> impl Iterator<Item = &Command> {
    let commands = spec.commands.iter().chain(spec.other_checks.iter().flatten());
    commands.filter(|command| command.kind == CommandKind::Check)
}

/// Why no state of a program could get a right verdict, whatever it holds.
pub fn mistakes(spec: &TypedSpec, formulas: &[ExprId]) -> Vec<Diagnostic> {
    let faulty_checks = spec.other_checks.iter().filter_map(|check| check.as_ref().err());
    faulty_checks.cloned().chain(embee_spec::number_mistakes(spec, formulas)).collect()
}

/// A command with `expect 1` is there to show a counterexample, so its assertion is not meant to hold.
fn checked_by_commands(spec: &TypedSpec) -> impl Iterator<Item = Constraint> {
    checks(spec).filter(|command| command.expect != Some(true)).filter_map(|command| {
        let ExprKind::Not(formula) = spec[command.goal].kind else { return None };
        let assertion = spec.assertions.iter().find(|assertion| assertion.formula == formula);
        let (name, span) =
            assertion.map_or((&command.label, command.span), |found| (&found.name, found.span));
        Some(Constraint {
            name: name.clone(),
            kind: ConstraintKind::Assert,
            formula,
            every_step: false,
            span,
        })
    })
}

/// The predicates that the mapping's contracts name.
fn contract_predicates(mapping: &Mapping) -> impl Iterator<Item = FuncId> {
    let contracts = mapping.contracts().iter();
    let clauses = contracts.flat_map(|contract| [&contract.pred, &contract.requires, &contract.throws]);
    clauses.flatten().map(|clause| clause.func)
}

/// Every formula that a check evaluates.
pub fn formulas(mapping: &Mapping) -> Vec<ExprId> {
    let spec = mapping.spec();
    let of_contracts = contract_predicates(mapping).map(|func| spec[func].body);
    spec.constraints.iter().map(|constraint| constraint.formula).chain(of_contracts).collect()
}

/// How many facts, predicates, assertions and contracts there are.
pub fn count(mapping: &Mapping) -> usize {
    let spec = mapping.spec();
    spec.constraints.iter().filter(|constraint| !spec.is_background(constraint)).count()
        + mapping.contracts().len()
}

fn is_own(spec: &TypedSpec, span: Span) -> bool {
    !spec.sources.file(span.file).builtin
}

/// `pred show {}` is how Alloy's users ask for any instance. It states nothing.
fn says_something(spec: &TypedSpec, body: ExprId) -> bool {
    let is_trivial = |node: ExprId| matches!(spec[node].kind, ExprKind::And(_) | ExprKind::Bool(true));
    spec[body].sort == Sort::Formula && !spec.reachable([body]).into_iter().all(is_trivial)
}

/// The user's assertions that neither a command nor an option names.
fn unchecked_assertions(spec: &TypedSpec) -> impl Iterator<Item = &Assertion> {
    let is_named = |formula: ExprId| {
        spec.constraints.iter().any(|constraint| constraint.formula == formula)
            || checks(spec).any(|command| spec[command.goal].kind == ExprKind::Not(formula))
    };
    spec.assertions.iter().filter(move |found| {
        is_own(spec, found.span) && !is_named(found.formula) && says_something(spec, found.formula)
    })
}

fn how_to_check(assertion: &Assertion) -> String {
    format!("add the line `check {0}`, or give --assert {0}", assertion.name)
}

/// Beside facts that are checked, a reader might take these for checked too.
pub fn warnings(spec: &TypedSpec) -> impl Iterator<Item = Diagnostic> {
    unchecked_assertions(spec).map(|found| {
        Diagnostic::warning(format!("the assertion `{}` is not checked", found.name))
            .at(found.span, "no `check` command names this")
            .help(how_to_check(found))
    })
}

/// Refuses a specification that states its properties only where no check looks.
pub fn unchecked(mapping: &Mapping) -> Option<Diagnostic> {
    if count(mapping) > 0 {
        return None;
    }
    let spec = mapping.spec();
    let called = |roots: Vec<ExprId>| -> Vec<FuncId> {
        let calls = spec.reachable(roots).into_iter().map(|node| &spec[node].kind);
        calls
            .filter_map(|kind| if let ExprKind::Call { func, .. } = kind { Some(*func) } else { None })
            .collect()
    };
    let refusal = |noun: &str, name: &str, span, advice: String| {
        Diagnostic::error(format!("the {noun} `{name}` would not be checked, and there is no fact"))
            .at(span, "nothing uses this")
            .help(advice)
    };

    if let Some(found) = unchecked_assertions(spec).next() {
        return Some(refusal("assertion", &found.name, found.span, how_to_check(found)));
    }

    let (used, helpers) =
        (called(formulas(mapping)), called(spec.funcs.iter().map(|func| func.body).collect()));
    let unused = spec.func_ids().filter(|func| is_own(spec, spec[*func].span) && !used.contains(func));
    let func = &spec[unused
        .filter(|&func| says_something(spec, spec[func].body))
        .min_by_key(|func| helpers.contains(func))?];
    let advice = match func.params.is_empty() {
        true => format!("add the line `fact {{ {0} }}`, or give --pred {0}", func.name),
        false => format!("give --pred {}, or make it a [[contract]] in the mapping", func.name),
    };
    Some(refusal("predicate", &func.name, func.span, advice))
}
