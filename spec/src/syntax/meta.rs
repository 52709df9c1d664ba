//! Predicates and functions that take meta atoms, as `keepAllBut[Box$lid]` does.
//!
//! A set of meta atoms is worked out from the text, so such a predicate is expanded at each call, as a macro is.

use super::ast::{Expr, Func, Infix, Macro, SyntaxNode};
use crate::{BinaryOp, with_stack};

pub fn takes_meta_atoms(func: &Func) -> bool {
    func.params.iter().any(|decl| {
        let is_used_so = || decl.names.iter().any(|name| meets_meta_set(&func.body, &name.text, &[]));
        is_meta_set(&decl.bound, &[]) || decl.bound.mentions("univ") && is_used_so()
    })
}

pub fn as_macro(func: Func) -> Macro {
    let params = func.params.into_iter().flat_map(|decl| decl.names).collect();
    Macro { name: func.name, params, body: func.body, is_private: func.is_private }
}

/// `variables` are those that range over meta atoms.
fn is_meta_set(expr: &Expr, variables: &[&str]) -> bool {
    with_stack(|| match &*expr.node {
        SyntaxNode::Name(name) => name.contains('$') || variables.contains(&name.as_str()),
        SyntaxNode::Prefix(_, set) => is_meta_set(set, variables),
        SyntaxNode::Infix { op: Infix::Relational(BinaryOp::Join), left, right, .. } => {
            matches!(right.as_name(), Some("fields" | "subfields" | "parent")) && is_meta_set(left, variables)
        }
        SyntaxNode::Infix { op: Infix::Relational(_), left, .. } => is_meta_set(left, variables),
        _ => false,
    })
}

/// Whether the parameter is combined or compared with a set of meta atoms.
fn meets_meta_set<'a>(expr: &'a Expr, param: &str, variables: &[&'a str]) -> bool {
    let mut variables = variables.to_vec();
    match &*expr.node {
        SyntaxNode::Infix { op: Infix::Relational(_) | Infix::In | Infix::Equal, left, right, .. } => {
            let meets = |a: &Expr, b: &Expr| a.as_name() == Some(param) && is_meta_set(b, &variables);
            if meets(left, right) || meets(right, left) {
                return true;
            }
        }
        SyntaxNode::Bind { decls, .. } => {
            for decl in decls {
                if is_meta_set(&decl.bound, &variables) {
                    variables.extend(decl.names.iter().map(|name| name.text.as_str()));
                }
            }
        }
        _ => {}
    }
    with_stack(|| expr.node.operands().into_iter().any(|operand| meets_meta_set(operand, param, &variables)))
}
