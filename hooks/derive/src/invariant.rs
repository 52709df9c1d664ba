//! `#[invariant(SPEC)]` on an `impl` block, or on a type.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::{
    Expr, Generics, Ident, ImplItem, ImplItemFn, Item, ItemImpl, Result, Type, Visibility, parse_quote,
};

use crate::contract::check_contract;
use crate::method::{Receiver, deferred_body, loaded, other_instances, receiver};
use crate::outcome::ReturnKind;

#[derive(PartialEq)]
enum Marker {
    None,
    Skip,
    Contract,
}

pub fn expand(spec: &Expr, item: Item) -> Result<TokenStream> {
    let when = (!cfg!(feature = "always")).then(|| quote!(#[cfg(test)]));
    let checked = match &item {
        Item::Impl(block) => {
            let (checked, plain) = (watch(spec, block.clone())?, without_markers(block.clone())?);
            let otherwise = when.is_some().then(|| quote!(#[cfg(not(test))] #plain));
            return Ok(quote!(#when #checked #otherwise));
        }
        Item::Struct(ty) => watch(spec, empty_drop(&ty.ident, &ty.generics))?,
        Item::Enum(ty) => watch(spec, empty_drop(&ty.ident, &ty.generics))?,
        _ => return Err(syn::Error::new_spanned(&item, "expected an `impl` block, a struct or an enum")),
    };
    Ok(quote!(#item #when #checked))
}

fn empty_drop(name: &Ident, generics: &Generics) -> ItemImpl {
    let (parameters, arguments, clause) = generics.split_for_impl();
    parse_quote!(impl #parameters ::core::ops::Drop for #name #arguments #clause { fn drop(&mut self) {} })
}

fn methods(block: &mut ItemImpl) -> impl Iterator<Item = &mut ImplItemFn> {
    block
        .items
        .iter_mut()
        .filter_map(|item| if let ImplItem::Fn(method) = item { Some(method) } else { None })
}

fn without_markers(mut block: ItemImpl) -> Result<ItemImpl> {
    methods(&mut block).try_for_each(|method| take_marker(method).map(drop))?;
    Ok(block)
}

fn watch(spec: &Expr, mut block: ItemImpl) -> Result<ItemImpl> {
    let last_name = |path: &syn::Path| path.segments.last().map(|segment| segment.ident.to_string());
    let type_name = match &*block.self_ty {
        Type::Path(path) => last_name(&path.path).unwrap_or_default(),
        other => other.to_token_stream().to_string(),
    };
    let trait_name = block.trait_.as_ref().and_then(|(_, path, _)| last_name(path));
    let (own, mut watched) = (Type::clone(&block.self_ty), Vec::new());
    for method in methods(&mut block) {
        let marker = take_marker(method)?;
        if marker == Marker::Contract {
            check_contract(method, spec, &type_name)?;
        }
        if method.sig.constness.is_some() {
            continue;
        }
        let is_public = trait_name.is_some() || !matches!(method.vis, Visibility::Inherited);
        if marker == Marker::Skip || !is_public {
            leave_unwatched(method, &own);
        } else if trait_name.as_deref() == Some("Drop") {
            look_last(method, spec);
        } else if let Some(after) = checks_after(method, spec, &own) {
            watched.push((format!("{type_name}.{}", method.sig.ident), method, after));
        }
    }
    let listed = watched.iter().map(|(name, method, _)| {
        let conditions = method.attrs.iter().filter(|attribute| attribute.path().is_ident("cfg"));
        quote!(#(#conditions)* #name)
    });
    let (listed, loaded) = (quote!(&[#(#listed),*]), loaded(spec));
    for (name, method, after) in watched {
        check_calls(
            method,
            spec,
            &own,
            &after,
            &quote!(::embee::__private::note_call(&#loaded, #name, #listed);),
        );
    }
    Ok(block)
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

fn check(spec: &Expr, value: &TokenStream) -> TokenStream {
    quote!(::embee::assert_conforms!(#spec, #value);)
}

/// The arguments with which a method's start looks at `value`.
fn look_arguments(spec: &Expr, value: &TokenStream) -> TokenStream {
    let (private, loaded) = (quote!(::embee::__private), loaded(spec));
    quote!((
        &embee_inside,
        #value,
        {
            use #private::{ReadByNothing as _, ReadBySerde as _, ReadBySnapshot as _};
            (&&&#private::Subject(#value)).reader()
        },
        || #loaded,
    ))
}

fn prepend(method: &mut ImplItemFn, start: &TokenStream) {
    let statements = &method.block.stmts;
    method.block = parse_quote!({ #start #(#statements)* });
    allow_lints(method);
}

fn allow_lints(method: &mut ImplItemFn) {
    method.attrs.push(parse_quote!(#[allow(
        clippy::redundant_closure_call, clippy::let_unit_value, clippy::unused_unit, clippy::needless_borrow,
        clippy::items_after_statements, irrefutable_let_patterns, unused_braces, unused_imports, unused_variables
    )]));
}

fn note_consuming(method: &ImplItemFn, own: &Type) -> Option<TokenStream> {
    (receiver(method, own) == Receiver::Owned)
        .then(|| quote!(let _embee_consuming = ::embee::__private::Consuming::enter(&self);))
}

/// A private or skipped method may call a public one while the value is broken.
fn leave_unwatched(method: &mut ImplItemFn, own: &Type) {
    if method.sig.asyncness.is_none() {
        let consuming = note_consuming(method, own);
        prepend(method, &quote!(let _embee_unwatched = ::embee::__private::Unwatched::enter(); #consuming));
    }
}

/// `drop` takes the value apart, so the look comes first.
fn look_last(method: &mut ImplItemFn, spec: &Expr) {
    let (arguments, this) = (look_arguments(spec, &quote!(&*self)), check(spec, &quote!(&*self)));
    let start = quote! {
        // This makes it an error, and not a look at nothing, if the type cannot be captured.
        if false { #this }
        let embee_inside = ::embee::__private::Inside::dropping(&*self);
        ::embee::__private::look #arguments;
    };
    prepend(method, &start);
}

/// The checks of the receiver and the result, once the body has run. `None` if the method is not watched at all.
fn checks_after(method: &ImplItemFn, spec: &Expr, own: &Type) -> Option<TokenStream> {
    let (receiver, this) = (receiver(method, own), check(spec, &quote!(&*self)));
    let after = match (ReturnKind::of(&method.sig.output, own), receiver) {
        (ReturnKind::Receiver, _) => check(spec, &quote!(&*embee_result)),
        (ReturnKind::Instance(pattern, value), _) => {
            let (made, this) = (check(spec, &value), (receiver == Receiver::Mutable).then_some(&this));
            quote!(#this if let #pattern = &embee_result { #made })
        }
        (ReturnKind::Other, Receiver::Mutable) => this,
        _ => quote!(),
    };
    let takes_instance = receiver != Receiver::None || !other_instances(method, own).is_empty();
    (!after.is_empty() || (takes_instance && method.sig.asyncness.is_none())).then_some(after)
}

/// `count` enters the call in the account.
fn check_calls(method: &mut ImplItemFn, spec: &Expr, own: &Type, after: &TokenStream, count: &TokenStream) {
    let (receiver, outcome) = (receiver(method, own), ReturnKind::of(&method.sig.output, own));
    let (private, body) = (quote!(::embee::__private), deferred_body(method));
    if method.sig.asyncness.is_some() {
        // A task may move between threads, so an async method cannot tell whether it is the outermost.
        method.block = parse_quote!({ #count let embee_result = #body.await; #after embee_result });
        return allow_lints(method);
    }
    let (borrowed, owned) = (look_arguments(spec, &quote!(&*self)), look_arguments(spec, &quote!(&self)));
    let consuming = note_consuming(method, own);
    let (inside, look) = match receiver {
        Receiver::Mutable => (quote!(changing(&*self)), quote!(#private::look #borrowed;)),
        Receiver::Shared => {
            (quote!(sharing(self)), quote!(let _embee_call = #private::SharedCall::enter #borrowed;))
        }
        Receiver::Owned => (quote!(making::<Self>()), quote!(#consuming #private::look #owned;)),
        Receiver::None => (quote!(making::<Self>()), quote!()),
    };
    let before = quote! {
        let embee_inside = #private::Inside::#inside;
        if embee_inside.is_outermost { #count }
        #look
    };
    let is_borrowed = matches!(outcome, ReturnKind::Borrow);
    let others = if is_borrowed || matches!(outcome, ReturnKind::Receiver) {
        Vec::new()
    } else {
        other_instances(method, own)
    };
    if after.is_empty() && others.is_empty() {
        let put_off = (receiver == Receiver::Mutable && is_borrowed).then(|| quote!(embee_inside.put_off();));
        return prepend(method, &quote!(#before #put_off));
    }
    let checks_of_others = others.iter().map(|name| check(spec, &quote!(&*#name)));
    method.block = parse_quote!({
        #before
        let embee_result = {
            #(let _embee_other = #private::Inside::changing(&*#others); let #others = &mut *#others;)*
            #private::once(#body)
        };
        if embee_inside.is_outermost { #after #(#checks_of_others)* }
        embee_result
    });
    allow_lints(method);
}
