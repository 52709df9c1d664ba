//! `#[invariant(contract)]` on a method.

use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote};
use syn::{Expr, FnArg, ImplItemFn, Pat, Result, Type, parse_quote};

use crate::method::{deferred_body, loaded};

pub fn check_contract(method: &mut ImplItemFn, spec: &Expr, type_name: &str) -> Result<()> {
    if method.sig.receiver().is_none_or(|receiver| receiver.reference.is_none()) {
        return Err(syn::Error::new_spanned(
            &method.sig,
            "a method under contract takes `&self` or `&mut self`",
        ));
    }
    let read = |value: TokenStream| quote!(&|walker, kept| ::embee::Snapshot::snapshot_keeping(&#value, walker, kept));
    let read_moved =
        |value: TokenStream| quote!(&|walker, kept| ::embee::Walker::movable(walker, &#value, kept));
    let (this, result) = (read(quote!(*self)), read_moved(quote!(embee_result)));
    let (mut arguments, mut saved, mut reborrowed, mut borrowed) =
        (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    for input in &method.sig.inputs {
        let FnArg::Typed(typed) = input else { continue };
        let Pat::Ident(pattern) = &*typed.pat else {
            return Err(syn::Error::new_spanned(
                &typed.pat,
                "a method under contract needs a name for each parameter",
            ));
        };
        let (ident, name) = (&pattern.ident, pattern.ident.to_string());
        let argument = read_moved(ident.to_token_stream());
        arguments.push(quote!((#name, #argument)));
        // The body gets a loan of each reference, so that the exit can still read what it points to. A
        // result may go on borrowing only from a reference whose lifetime has a name.
        if let Type::Reference(to) = &*typed.ty
            && (to.mutability.is_none() || to.lifetime.is_none())
        {
            let (own, binding, pointer) =
                (format_ident!("embee_{}", ident), &pattern.mutability, &to.mutability);
            saved.push(quote!(let #own = #ident;));
            reborrowed.push(quote!(let #binding #ident = &#pointer *#own;));
            borrowed.push(read(quote!(*#own)));
        }
    }
    let (at, body) = (format!("{type_name}.{}", method.sig.ident), deferred_body(method));
    let spec = loaded(spec);
    let entry = quote!((
        #spec,
        #at,
        &[("this", #this), #(#arguments),*],
    ));
    let (enter, kept, attempt) = match method.sig.asyncness {
        Some(_) => (
            quote!(let embee_call = ::embee::__private::Call::enter_async #entry;),
            quote!(::embee::__private::Kept::nothing()),
            quote!(::embee::__private::attempt_async(#body).await),
        ),
        None => (
            quote!(let (embee_call, embee_kept) = ::embee::__private::Call::enter #entry;),
            quote!(embee_kept),
            quote!(::embee::__private::attempt(#body)),
        ),
    };
    method.attrs.push(parse_quote!(
        #[allow(clippy::redundant_closure_call, clippy::let_unit_value, clippy::unused_unit, clippy::borrow_deref_ref, unused_mut, unused_variables)]
    ));
    method.block = parse_quote!({
        #enter
        #(#saved)*
        #(#reborrowed)*
        let embee_outcome = #attempt;
        let embee_result = match embee_outcome {
            ::core::result::Result::Ok(embee_result) => embee_result,
            ::core::result::Result::Err(embee_panic) => embee_call.unwind(embee_panic, &#kept, #this, &[#(#borrowed),*]),
        };
        ::embee::__private::require(embee_call.leave(&#kept, &[("this", #this), ("result", #result)], &[#(#borrowed),*]));
        embee_result
    });
    Ok(())
}
