//! `#[invariant(SPEC)]` on an `impl` block.

use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote};
use syn::{
    Expr, FnArg, Ident, ImplItem, ImplItemFn, ItemImpl, Pat, Result, ReturnType, Type, Visibility,
    parse_quote,
};

use crate::outcome::{Outcome, is_mutable_reference, is_own};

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
    let (is_trait, own) = (block.trait_.is_some(), Type::clone(&block.self_ty));
    for (plain, item) in block.items.iter_mut().zip(&mut checked.items) {
        let (ImplItem::Fn(plain), ImplItem::Fn(method)) = (plain, item) else { continue };
        take_marker(plain)?;
        let marker = take_marker(method)?;
        let is_public = is_trait || !matches!(method.vis, Visibility::Inherited);
        if marker == Marker::Contract {
            check_contract(method, spec, &type_name)?;
        }
        if marker != Marker::Skip && is_public && method.sig.constness.is_none() {
            check_calls(method, spec, &own);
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

/// The body as an expression, so that `return` and `?` leave only it.
fn body(method: &ImplItemFn) -> TokenStream {
    let block = &method.block;
    let result = match &method.sig.output {
        ReturnType::Default => quote!(()),
        ReturnType::Type(_, ty) => ty.to_token_stream(),
    };
    match method.sig.asyncness {
        Some(_) => quote!(async { let embee_result: #result = #block; embee_result }.await),
        None => quote!(::embee::__private::once(|| -> #result #block)),
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Receiver {
    Mutable,
    Shared,
    Owned,
    None,
}

fn receiver(method: &ImplItemFn, own: &Type) -> Receiver {
    match method.sig.receiver().map(|receiver| &*receiver.ty) {
        Some(Type::Reference(to)) if to.mutability.is_some() => Receiver::Mutable,
        Some(Type::Reference(to)) if is_own(&to.elem, own) => Receiver::Shared,
        Some(ty) if is_own(ty, own) => Receiver::Owned,
        _ => Receiver::None,
    }
}

/// The parameters of the type `&mut Self` that can be lent to the body and read afterwards.
fn other_instances(method: &ImplItemFn, own: &Type) -> Vec<Ident> {
    let name = |input: &FnArg| {
        let FnArg::Typed(typed) = input else { return None };
        let (Pat::Ident(name), Type::Reference(to)) = (&*typed.pat, &*typed.ty) else { return None };
        let is_plain = to.lifetime.is_none() && name.mutability.is_none();
        (is_plain && is_mutable_reference(&typed.ty, own)).then(|| name.ident.clone())
    };
    method.sig.inputs.iter().filter_map(name).collect()
}

fn check_calls(method: &mut ImplItemFn, spec: &Expr, own: &Type) {
    let (receiver, outcome) = (receiver(method, own), Outcome::of(&method.sig.output, own));
    let (body, block, others) = (body(method), &method.block, other_instances(method, own));
    let private = quote!(::embee::__private);
    let check = |value: TokenStream| quote!(::embee::assert_conforms!(#spec, #value););
    let this = check(quote!(&*self));
    let is_borrowed = matches!(outcome, Outcome::Borrow { .. });
    let after = match (&outcome, receiver) {
        (Outcome::Receiver, _) => check(quote!(&*embee_result)),
        (Outcome::Instance(pattern, value), _) => {
            let (made, this) = (check(value.clone()), (receiver == Receiver::Mutable).then_some(&this));
            quote!(#this if let #pattern = &embee_result { #made })
        }
        (Outcome::Other, Receiver::Mutable) => this.clone(),
        _ => quote!(),
    };
    let before = match receiver {
        Receiver::Mutable => quote! {
            let embee_inside = #private::Inside::changing(&*self);
            if embee_inside.takes_over() { #this }
        },
        Receiver::Shared => quote! {
            let embee_inside = #private::Inside::sharing(self);
            if embee_inside.takes_over() { #this }
            let _embee_call = #private::SharedCall::enter(
                &embee_inside,
                self,
                { use #private::{WithWalk as _, WithoutWalk as _}; (&#private::Subject(self)).walk() },
                || #private::IntoSpec::to_spec(&#spec, ::core::option_env!("CARGO_MANIFEST_DIR")),
            );
        },
        Receiver::None if after.is_empty() && others.is_empty() => return,
        Receiver::Owned | Receiver::None => quote!(let embee_inside = #private::Inside::making::<Self>();),
    };
    let others = if is_borrowed || matches!(outcome, Outcome::Receiver) { Vec::new() } else { others };
    let checks_of_others = others.iter().map(|name| check(quote!(&*#name)));
    method.block = if method.sig.asyncness.is_some() {
        // A task may move between threads, so an async method cannot tell whether it is the outermost.
        if after.is_empty() {
            return;
        }
        parse_quote!({ let embee_result = #body; #after embee_result })
    } else if after.is_empty() && others.is_empty() {
        // Through a mutable borrow, the caller may well go on to change the value by hand.
        let waits = receiver == Receiver::Mutable && matches!(outcome, Outcome::Borrow { is_mutable: false });
        let (put_off, statements) = (waits.then(|| quote!(embee_inside.put_off();)), &block.stmts);
        parse_quote!({ #before #put_off #(#statements)* })
    } else {
        parse_quote!({
            #before
            let embee_result = {
                #(let _embee_other = #private::Inside::changing(&*#others); let #others = &mut *#others;)*
                #body
            };
            if embee_inside.is_outermost { #after #(#checks_of_others)* }
            embee_result
        })
    };
    method.attrs.push(parse_quote!(#[allow(
        clippy::redundant_closure_call, clippy::let_unit_value, clippy::unused_unit, clippy::needless_borrow,
        irrefutable_let_patterns, unused_braces, unused_imports, unused_variables
    )]));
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
