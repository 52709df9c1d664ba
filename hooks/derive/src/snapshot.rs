//! `#[derive(Snapshot)]`.

use proc_macro2::{TokenStream, TokenTree};
use quote::{ToTokens, format_ident, quote};
use syn::ext::IdentExt;
use syn::{Attribute, Data, DeriveInput, Fields, LitStr, Result, parse_quote};

#[derive(Clone, Copy, PartialEq)]
enum AttributeSite {
    Type,
    Variant,
    Field,
}

/// How a field is read.
#[derive(Default)]
enum FieldReading {
    #[default]
    Snapshot,
    Skip,
    Serde,
    With(syn::ExprPath),
}

#[derive(Default)]
struct SnapshotAttributes {
    rename: Option<String>,
    reading: FieldReading,
    calls: Vec<syn::Ident>,
    is_value: bool,
}

impl SnapshotAttributes {
    fn parse(attributes: &[Attribute], place: AttributeSite) -> Result<Self> {
        let mut options = Self::default();
        for attribute in attributes.iter().filter(|attribute| attribute.path().is_ident("snapshot")) {
            attribute.parse_nested_meta(|meta| {
                let text = || meta.value()?.parse::<LitStr>();
                match (meta.path.require_ident()?.to_string().as_str(), place) {
                    ("rename", _) => options.rename = Some(text()?.value()),
                    ("skip", AttributeSite::Field) => options.reading = FieldReading::Skip,
                    ("serde", AttributeSite::Field) => options.reading = FieldReading::Serde,
                    ("with", AttributeSite::Field) => options.reading = FieldReading::With(text()?.parse()?),
                    ("call", AttributeSite::Type) => options.calls.push(text()?.parse()?),
                    ("value", AttributeSite::Type) => options.is_value = true,
                    _ => return Err(meta.error(
                        "expected `rename = \"name\"`; on a field `skip`, `serde` or `with = \"function\"`; \
                         or on the type `call = \"method\"` or `value`",
                    )),
                }
                Ok(())
            })?;
        }
        Ok(options)
    }

    fn name(&self, ident: &syn::Ident) -> String {
        self.rename.clone().unwrap_or_else(|| ident.unraw().to_string())
    }

    /// The statements that the type's own options add to each of its objects.
    fn for_each_object(&self) -> TokenStream {
        let names = self.calls.iter().map(|method| format!("{}()", method.unraw()));
        let (methods, value) = (&self.calls, self.is_value.then(|| quote!(_fields.set_equal_by_value();)));
        quote!(#(_fields.add_with(#names, |walker| walker.owned(self.#methods()));)* #value)
    }
}

pub fn derive(mut input: DeriveInput) -> Result<TokenStream> {
    let options = SnapshotAttributes::parse(&input.attrs, AttributeSite::Type)?;
    let (type_name, extra) = (options.name(&input.ident), options.for_each_object());
    let full_name = quote!(::core::concat!(::core::module_path!(), "::", #type_name));
    let mut captured_types = Vec::new();
    let arms = match &input.data {
        Data::Struct(data) => vec![object_arm(
            &quote!(Self),
            &data.fields,
            &full_name,
            &quote!(::core::option::Option::None),
            &extra,
            &mut captured_types,
        )?],
        Data::Enum(data) => {
            let plain_enum = match data.variants.iter().all(|variant| variant.fields.is_empty()) {
                true => quote!(::core::option::Option::Some(#full_name)),
                false => quote!(::core::option::Option::None),
            };
            let arm = |variant: &syn::Variant| {
                let (ident, name) = (
                    &variant.ident,
                    SnapshotAttributes::parse(&variant.attrs, AttributeSite::Variant)?.name(&variant.ident),
                );
                if variant.fields.is_empty() {
                    return Ok(quote!(Self::#ident { .. } => walker.constant(#name, #plain_enum),));
                }
                let (own_name, parent) = (
                    quote!(::core::concat!(#full_name, "::", #name)),
                    quote!(::core::option::Option::Some(#full_name)),
                );
                object_arm(
                    &quote!(Self::#ident),
                    &variant.fields,
                    &own_name,
                    &parent,
                    &extra,
                    &mut captured_types,
                )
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
                ::embee::Snapshot::snapshot_keeping(self, walker, &mut ::embee::__private::Kept::nothing())
            }

            fn snapshot_keeping<'embee>(
                &self,
                walker: &mut ::embee::Walker,
                _kept: &mut ::embee::__private::Kept<'embee>,
            ) -> ::embee::Value
            where
                Self: 'embee,
            {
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
    extra: &TokenStream,
    captured_types: &mut Vec<TokenStream>,
) -> Result<TokenStream> {
    let (mut patterns, mut additions) = (Vec::new(), Vec::new());
    for (position, (field, member)) in fields.iter().zip(fields.members()).enumerate() {
        let options = SnapshotAttributes::parse(&field.attrs, AttributeSite::Field)?;
        let name = options.name(&field.ident.clone().unwrap_or_else(|| format_ident!("_{position}")));
        let binding = format_ident!("field_{position}");
        additions.push(match options.reading {
            FieldReading::Skip => continue,
            FieldReading::Serde => quote!(_fields.add_with(#name, |walker| walker.serde(#binding));),
            FieldReading::With(adapter) => {
                quote!(_fields.add_with(#name, |walker| walker.owned(#adapter(#binding)));)
            }
            FieldReading::Snapshot => {
                captured_types.push(field.ty.to_token_stream());
                quote!(_fields.add(#name, #binding, _kept);)
            }
        });
        patterns.push(quote!(#member: ref #binding));
    }
    Ok(
        quote!(#path { #(#patterns,)* .. } => walker.object(self, #name, #parent, |_fields| { #(#additions)* #extra }),),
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
