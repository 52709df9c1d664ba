//! A formula taken apart into its disjuncts or conjuncts, through the predicates that it calls.

use embee_spec::{ExprId, ExprKind, Quantifier, Sort, Span, TypedSpec};

const DEEPEST: usize = 32;
const MOST_PIECES: usize = 256;
const LONGEST_LABEL: usize = 60;

#[derive(Clone)]
pub(super) struct FormulaPiece {
    pub label: String,
    pub span: Span,
    /// With the same free variables as the whole.
    pub formula: ExprId,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Joint {
    And,
    Or,
}

/// A formula that does not come apart is its only piece.
pub(super) fn pieces(spec: &mut TypedSpec, formula: ExprId, joint: Joint) -> Vec<FormulaPiece> {
    split(spec, formula, joint, DEEPEST)
}

fn split(spec: &mut TypedSpec, formula: ExprId, joint: Joint, depth: usize) -> Vec<FormulaPiece> {
    let span = spec[formula].span;
    let mut inside = match (spec[formula].kind.clone(), joint) {
        _ if depth == 0 => Vec::new(),
        (ExprKind::And(parts) | ExprKind::Or(parts), _) if parts.len() == 1 => {
            return split(spec, parts[0], joint, depth - 1);
        }
        (ExprKind::And(parts), Joint::And) | (ExprKind::Or(parts), Joint::Or) => {
            let mut all = Vec::new();
            for part in parts {
                if all.len() <= MOST_PIECES {
                    all.extend(split(spec, part, joint, depth - 1));
                }
            }
            all
        }
        (ExprKind::Quantified { quantifier: quantifier @ Quantifier::All, decls, body }, Joint::And)
        | (ExprKind::Quantified { quantifier: quantifier @ Quantifier::Some, decls, body }, Joint::Or) => {
            let inner = split(spec, body, joint, depth - 1);
            wrap(spec, inner, |body| ExprKind::Quantified { quantifier, decls: decls.clone(), body })
        }
        (ExprKind::Let { var, value, body }, _) => {
            let inner = split(spec, body, joint, depth - 1);
            wrap(spec, inner, |body| ExprKind::Let { var, value, body })
        }
        (ExprKind::Call { func, args }, _) if !spec[func].is_recursive => {
            let inner = split(spec, spec[func].body, joint, depth - 1);
            let params = spec[func].params.clone();
            params.iter().zip(args).fold(inner, |inner, (param, value)| {
                wrap(spec, inner, |body| ExprKind::Let { var: param.decl.var, value, body })
            })
        }
        _ => Vec::new(),
    };
    if (2..=MOST_PIECES).contains(&inside.len()) {
        return inside;
    }
    let label = match (&spec[formula].kind, inside.pop()) {
        (ExprKind::Call { func, .. }, _) => spec[*func].name.clone(),
        // The case `some x: X | add[x]` is reported under the name `add`.
        (_, Some(only)) if joint == Joint::Or && inside.is_empty() => only.label,
        _ => excerpt(spec.sources.text(span)),
    };
    vec![FormulaPiece { label, span, formula }]
}

fn wrap(
    spec: &mut TypedSpec,
    pieces: Vec<FormulaPiece>,
    around: impl Fn(ExprId) -> ExprKind,
) -> Vec<FormulaPiece> {
    let wrapped = |piece: FormulaPiece| FormulaPiece {
        formula: spec.add_expr(around(piece.formula), Sort::Formula, piece.span),
        ..piece
    };
    pieces.into_iter().map(wrapped).collect()
}

fn excerpt(text: &str) -> String {
    let line = text.split_whitespace().collect::<Vec<_>>().join(" ");
    match line.char_indices().nth(LONGEST_LABEL) {
        Some((end, _)) => format!("{}...", &line[..end]),
        None => line,
    }
}
