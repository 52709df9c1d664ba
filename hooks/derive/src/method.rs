//! The parts of a method that the attribute's code is built from.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::{Expr, FnArg, Ident, ImplItemFn, Pat, ReturnType, Type};

use crate::outcome::{is_mutable_reference, is_own};

/// The expression for the `Spec` that the attribute names.
pub fn loaded(spec: &Expr) -> TokenStream {
    quote!(::embee::__private::IntoSpec::to_spec(&#spec, ::core::option_env!("CARGO_MANIFEST_DIR")))
}

/// The body as a closure or a future, so that `return` and `?` leave only it.
pub fn deferred_body(method: &ImplItemFn) -> TokenStream {
    let block = &method.block;
    let result = match &method.sig.output {
        ReturnType::Default => quote!(()),
        ReturnType::Type(_, ty) => ty.to_token_stream(),
    };
    match method.sig.asyncness {
        Some(_) => quote!(async { let embee_result: #result = #block; embee_result }),
        None => quote!(|| -> #result #block),
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Receiver {
    Mutable,
    Shared,
    Owned,
    None,
}

pub fn receiver(method: &ImplItemFn, own: &Type) -> Receiver {
    match method.sig.receiver().map(|receiver| &*receiver.ty) {
        Some(Type::Reference(to)) if to.mutability.is_some() => Receiver::Mutable,
        Some(Type::Reference(to)) if is_own(&to.elem, own) => Receiver::Shared,
        Some(ty) if is_own(ty, own) => Receiver::Owned,
        _ => Receiver::None,
    }
}

/// The parameters of the type `&mut Self` that can be lent to the body and read afterwards.
pub fn other_instances(method: &ImplItemFn, own: &Type) -> Vec<Ident> {
    let name = |input: &FnArg| {
        let FnArg::Typed(typed) = input else { return None };
        let (Pat::Ident(name), Type::Reference(to)) = (&*typed.pat, &*typed.ty) else { return None };
        let is_plain = to.lifetime.is_none() && name.mutability.is_none();
        (is_plain && is_mutable_reference(&typed.ty, own)).then(|| name.ident.clone())
    };
    method.sig.inputs.iter().filter_map(name).collect()
}
