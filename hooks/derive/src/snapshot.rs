//! `#[derive(Snapshot)]`.

use proc_macro2::{TokenStream, TokenTree};
use quote::{ToTokens, format_ident, quote};
use syn::ext::IdentExt;
use syn::{Attribute, Data, DeriveInput, Fields, LitStr, Result, parse_quote};

#[derive(Default)]
struct Options {
    skip: bool,
    rename: Option<String>,
}

impl Options {
    fn parse(attributes: &[Attribute], is_field: bool) -> Result<Self> {
        let mut options = Self::default();
        for attribute in attributes.iter().filter(|attribute| attribute.path().is_ident("snapshot")) {
            attribute.parse_nested_meta(|meta| {
                if meta.path.is_ident("rename") {
                    options.rename = Some(meta.value()?.parse::<LitStr>()?.value());
                } else if meta.path.is_ident("skip") && is_field {
                    options.skip = true;
                } else {
                    return Err(meta.error("expected `rename = \"name\"`, or on a field `skip`"));
                }
                Ok(())
            })?;
        }
        Ok(options)
    }
}

fn name(attributes: &[Attribute], ident: &syn::Ident) -> Result<String> {
    Ok(Options::parse(attributes, false)?.rename.unwrap_or_else(|| ident.unraw().to_string()))
}

pub fn derive(mut input: DeriveInput) -> Result<TokenStream> {
    let type_name = name(&input.attrs, &input.ident)?;
    let full_name = quote!(::core::concat!(::core::module_path!(), "::", #type_name));
    let mut captured_types = Vec::new();
    let arms = match &input.data {
        Data::Struct(data) => vec![object_arm(
            &quote!(Self),
            &data.fields,
            &full_name,
            &quote!(::core::option::Option::None),
            &mut captured_types,
        )?],
        Data::Enum(data) => {
            let arm = |variant: &syn::Variant| {
                let (ident, name) = (&variant.ident, name(&variant.attrs, &variant.ident)?);
                if variant.fields.is_empty() {
                    return Ok(quote!(Self::#ident { .. } => walker.constant(#name),));
                }
                let (own_name, parent) = (
                    quote!(::core::concat!(#full_name, "::", #name)),
                    quote!(::core::option::Option::Some(#full_name)),
                );
                object_arm(&quote!(Self::#ident), &variant.fields, &own_name, &parent, &mut captured_types)
            };
            data.variants.iter().map(arm).collect::<Result<_>>()?
        }
        Data::Union(data) => {
            return Err(syn::Error::new(
                data.union_token.span,
                "a union has no snapshot: its active field is unknown",
            ));
        }
    };
    // A parameter that only skipped fields use, such as a hasher, needs no bound.
    for parameter in input.generics.type_params_mut() {
        if captured_types.iter().any(|captured| mentions(captured.clone(), &parameter.ident, &input.ident)) {
            parameter.bounds.push(parse_quote!(::embee::Snapshot));
        }
    }
    let (ident, (generics, arguments, clause)) = (&input.ident, input.generics.split_for_impl());
    Ok(quote! {
        #[automatically_derived]
        impl #generics ::embee::Snapshot for #ident #arguments #clause {
            fn snapshot(&self, walker: &mut ::embee::Walker) -> ::embee::Value {
                match *self { #(#arms)* }
            }
        }
    })
}

fn object_arm(
    path: &TokenStream,
    fields: &Fields,
    name: &TokenStream,
    parent: &TokenStream,
    captured_types: &mut Vec<TokenStream>,
) -> Result<TokenStream> {
    let (mut patterns, mut additions) = (Vec::new(), Vec::new());
    for (position, (field, member)) in fields.iter().zip(fields.members()).enumerate() {
        let options = Options::parse(&field.attrs, true)?;
        if !options.skip {
            let own_name = field
                .ident
                .as_ref()
                .map_or_else(|| format!("_{position}"), |ident| ident.unraw().to_string());
            let (name, binding) = (options.rename.unwrap_or(own_name), format_ident!("field_{position}"));
            patterns.push(quote!(#member: ref #binding));
            additions.push(quote!(_fields.add(#name, #binding);));
            captured_types.push(field.ty.to_token_stream());
        }
    }
    Ok(
        quote!(#path { #(#patterns,)* .. } => walker.object(self, #name, #parent, |_fields| { #(#additions)* }),),
    )
}

/// Whether a field's type uses the parameter, other than by passing it to the derived type itself.
fn mentions(tokens: TokenStream, parameter: &syn::Ident, derived: &syn::Ident) -> bool {
    let (mut follows_derived, mut depth) = (false, 0);
    tokens.into_iter().any(|token| {
        let opens_arguments = std::mem::replace(&mut follows_derived, false);
        match token {
            TokenTree::Punct(punct) if punct.as_char() == '<' && (opens_arguments || depth > 0) => depth += 1,
            TokenTree::Punct(punct) if punct.as_char() == '>' && depth > 0 => depth -= 1,
            _ if depth > 0 => {}
            TokenTree::Ident(ident) if ident == *parameter => return true,
            TokenTree::Ident(ident) => follows_derived = ident == *derived,
            TokenTree::Group(group) => return mentions(group.stream(), parameter, derived),
            _ => {}
        }
        false
    })
}
