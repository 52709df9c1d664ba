//! `#[invariant(SPEC)]` on an `impl` block.

use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote};
use syn::{
    Expr, FnArg, ImplItem, ImplItemFn, ItemImpl, Pat, Result, ReturnType, Type, Visibility, parse_quote,
};

#[derive(PartialEq)]
enum Marker {
    None,
    Skip,
    Contract,
}

pub fn watch(spec: &Expr, mut block: ItemImpl) -> Result<TokenStream> {
    let type_name = match &*block.self_ty {
        Type::Path(path) => {
            path.path.segments.last().map(|segment| segment.ident.to_string()).unwrap_or_default()
        }
        other => other.to_token_stream().to_string(),
    };
    let mut checked = block.clone();
    let is_trait = block.trait_.is_some();
    for (plain, item) in block.items.iter_mut().zip(&mut checked.items) {
        let (ImplItem::Fn(plain), ImplItem::Fn(method)) = (plain, item) else { continue };
        take_marker(plain)?;
        let marker = take_marker(method)?;
        let is_public = is_trait || !matches!(method.vis, Visibility::Inherited);
        if marker == Marker::Contract {
            check_contract(method, spec, &type_name)?;
        }
        if marker != Marker::Skip && is_public && can_be_checked(method) {
            check_on_leaving(method, spec);
        }
    }
    Ok(if cfg!(feature = "always") {
        quote!(#checked)
    } else {
        quote!(#[cfg(test)] #checked #[cfg(not(test))] #block)
    })
}

fn take_marker(method: &mut ImplItemFn) -> Result<Marker> {
    let is_marker = |attribute: &syn::Attribute| {
        attribute.path().segments.last().is_some_and(|last| last.ident == "invariant")
    };
    let Some(position) = method.attrs.iter().position(is_marker) else { return Ok(Marker::None) };
    match method.attrs.remove(position).parse_args::<syn::Ident>()? {
        word if word == "skip" => Ok(Marker::Skip),
        word if word == "contract" => Ok(Marker::Contract),
        word => Err(syn::Error::new(word.span(), "expected `skip` or `contract`")),
    }
}

/// While a returned borrow lives, `self` cannot be read.
fn can_be_checked(method: &ImplItemFn) -> bool {
    let changes_self = method
        .sig
        .receiver()
        .is_some_and(|receiver| matches!(&*receiver.ty, Type::Reference(to) if to.mutability.is_some()));
    let result = method
        .sig
        .output
        .to_token_stream()
        .to_string()
        .replace("& 'static", "")
        .replace("&'static", "")
        .replace("'static", "");
    let may_borrow = result.contains(['&', '\'']) || result.contains("impl ");
    changes_self && !may_borrow && method.sig.constness.is_none()
}

/// The body as an expression, so that `return` and `?` leave only it.
fn body(method: &ImplItemFn) -> TokenStream {
    let block = &method.block;
    let result = match &method.sig.output {
        ReturnType::Default => quote!(()),
        ReturnType::Type(_, ty) => ty.to_token_stream(),
    };
    match method.sig.asyncness {
        Some(_) => quote!(async { let embee_result: #result = #block; embee_result }.await),
        None => quote!((|| -> #result #block)()),
    }
}

fn check_on_leaving(method: &mut ImplItemFn, spec: &Expr) {
    let body = body(method);
    let check = quote!(::embee::assert_conforms!(#spec, &*self));
    method.attrs.push(parse_quote!(#[allow(clippy::redundant_closure_call, clippy::let_unit_value, clippy::unused_unit, unused_braces)]));
    // A task may move between threads, so an async method cannot tell whether it is the outermost.
    method.block = match method.sig.asyncness {
        Some(_) => parse_quote!({ let embee_result = #body; #check; embee_result }),
        None => parse_quote!({
            let embee_inside = ::embee::__private::Inside::enter(&*self);
            let embee_result = #body;
            if embee_inside.is_outermost { #check }
            embee_result
        }),
    };
}

fn check_contract(method: &mut ImplItemFn, spec: &Expr, type_name: &str) -> Result<()> {
    if method.sig.receiver().is_none_or(|receiver| receiver.reference.is_none()) {
        return Err(syn::Error::new_spanned(
            &method.sig,
            "a method under contract takes `&self` or `&mut self`",
        ));
    }
    let read = |value: TokenStream| quote!(&|walker, kept| ::embee::Snapshot::snapshot_keeping(&#value, walker, kept));
    let (this, result) = (read(quote!(*self)), read(quote!(embee_result)));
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
        let argument = read(ident.to_token_stream());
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
    let (at, body) = (format!("{type_name}.{}", method.sig.ident), body(method));
    let entry = quote!((
        ::embee::__private::IntoSpec::to_spec(&#spec, ::core::option_env!("CARGO_MANIFEST_DIR")),
        #at,
        &[("this", #this), #(#arguments),*],
    ));
    let (enter, kept) = match method.sig.asyncness {
        Some(_) => (
            quote!(let embee_call = ::embee::__private::Call::enter_async #entry;),
            quote!(::embee::__private::Kept::nothing()),
        ),
        None => (
            quote!(let (embee_call, embee_kept) = ::embee::__private::Call::enter #entry;),
            quote!(embee_kept),
        ),
    };
    method.attrs.push(parse_quote!(
        #[allow(clippy::redundant_closure_call, clippy::let_unit_value, clippy::unused_unit, clippy::borrow_deref_ref, unused_mut, unused_variables)]
    ));
    method.block = parse_quote!({
        #enter
        #(#saved)*
        #(#reborrowed)*
        let embee_result = #body;
        ::embee::__private::require(embee_call.leave(&#kept, &[("this", #this), ("result", #result)], &[#(#borrowed),*]));
        embee_result
    });
    Ok(())
}
