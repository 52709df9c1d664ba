//! Alloy's relevance types, which settle overloading. The context wants only part of an expression's type, and so
//! only part of each operand's type. In `list.next`, only a `next` that starts at a `List` is relevant.

use super::types::{Type, combine, combined_arity, meet, meet_products};
use crate::{BinaryOp, Kind, TypedSpec, UnaryOp};

/// What is wanted of each operand, given what is wanted of the result.
pub fn binary(spec: &TypedSpec, op: BinaryOp, a: &Type, b: &Type, wanted: &Type) -> (Type, Type) {
    if matches!(op, BinaryOp::Union | BinaryOp::Override | BinaryOp::Difference) {
        let (a, b) = (a.with_arities_of(b), b.with_arities_of(a));
        let left = narrowed(spec, &a, wanted);
        let right = narrowed(spec, &b, if op == BinaryOp::Difference { &left } else { wanted });
        return (left, right);
    }
    contributing(spec, op, a, b, wanted)
        .or_else(|| contributing(spec, op, a, b, &a.binary(spec, op, b).with_arities_of(wanted)))
        .unwrap_or_else(|| by_arity(spec, op, a, b, wanted))
}

/// The part within `wanted`, or failing that the part of a wanted arity.
pub fn narrowed(spec: &TypedSpec, ty: &Type, wanted: &Type) -> Type {
    let common = ty.intersection(spec, wanted);
    if common.has_tuples() { common } else { ty.with_arities_of(wanted) }
}

fn contributing(spec: &TypedSpec, op: BinaryOp, a: &Type, b: &Type, wanted: &Type) -> Option<(Type, Type)> {
    let (mut left, mut right) = (Type::default(), Type::default());
    for (a, b) in a.products.iter().flat_map(|a| b.products.iter().map(move |b| (a, b))) {
        let Some(whole) = combine(spec, op, a, b) else { continue };
        for part in wanted.products.iter().filter_map(|wanted| meet_products(spec, &whole, wanted)) {
            let (from_a, from_b) = match op {
                BinaryOp::Join => {
                    let (front, back) = part.split_at(a.len() - 1);
                    let joint = [meet(spec, a[a.len() - 1], b[0])?];
                    ([front, &joint].concat(), [&joint, back].concat())
                }
                BinaryOp::Product => (part[..a.len()].to_vec(), part[a.len()..].to_vec()),
                BinaryOp::DomainRestriction => (part[..1].to_vec(), part),
                BinaryOp::RangeRestriction => (part.clone(), part[part.len() - 1..].to_vec()),
                _ => (part.clone(), part),
            };
            left.add(spec, from_a);
            right.add(spec, from_b);
        }
    }
    left.has_tuples().then_some((left, right))
}

fn by_arity(spec: &TypedSpec, op: BinaryOp, a: &Type, b: &Type, wanted: &Type) -> (Type, Type) {
    let (mut left, mut right) = (Type::default(), Type::default());
    for (m, n) in a.arities().flat_map(|m| b.arities().map(move |n| (m, n))) {
        if combined_arity(op, m, n).is_some_and(|arity| wanted.has_arity(arity)) {
            left = left.merged(spec, &Type::empty(m));
            right = right.merged(spec, &Type::empty(n));
        }
    }
    if left.is_faulty() {
        (a.relations(), b.relations())
    } else {
        (a.with_arities_of(&left), b.with_arities_of(&right))
    }
}

pub fn unary(spec: &TypedSpec, op: UnaryOp, operand: &Type, wanted: &Type) -> Type {
    let pairs = operand.with_arities_of(&Type::empty(2));
    if op == UnaryOp::Transpose {
        return narrowed(spec, &pairs, &wanted.unary(spec, op).merged(spec, &Type::empty(2)));
    }
    let paths = pairs.unary(spec, UnaryOp::Closure);
    let mut on_a_path = Type::default();
    for ends in wanted.products.iter().filter(|product| product.len() == 2) {
        let (source, target) = (Type::set(ends[0]), Type::set(ends[1]));
        let reached = source.binary(spec, BinaryOp::Join, &paths).merged(spec, &source);
        let reaching = paths.binary(spec, BinaryOp::Join, &target).merged(spec, &target);
        let touches = |set: &Type, kind: Kind| set.intersects(spec, &Type::set(kind));
        for edge in
            pairs.products.iter().filter(|edge| touches(&reached, edge[0]) && touches(&reaching, edge[1]))
        {
            on_a_path.add(spec, edge.clone());
        }
    }
    if on_a_path.has_tuples() { on_a_path } else { pairs }
}
