//! What a method's result is to the type whose `impl` block it is in.

use proc_macro2::{TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::{GenericArgument, PathArguments, ReturnType, Type};

pub enum ReturnKind {
    /// It holds a value of the type: a pattern for a reference to the result, and the `&Self` that it gives.
    Instance(TokenStream, TokenStream),
    /// `&mut Self`, as a builder's methods return.
    Receiver,
    /// While it lives, a receiver that was borrowed mutably cannot be read.
    Borrow,
    Other,
}

impl ReturnKind {
    pub fn of(output: &ReturnType, own: &Type) -> Self {
        let ReturnType::Type(_, result) = output else { return Self::Other };
        let words = words(result.to_token_stream());
        let has = |wanted: &[&str]| words.iter().any(|word| wanted.contains(&word.as_str()));
        let is_static = |at: usize| words[at..].iter().take(3).any(|word| word == "static");
        let borrows = (0..words.len()).any(|at| matches!(&*words[at], "&" | "'") && !is_static(at));
        match instance(result, own) {
            _ if is_mutable_reference(result, own) => Self::Receiver,
            Some((pattern, value)) if is_own(result, own) || !(borrows || has(&["impl"])) => {
                Self::Instance(pattern, value)
            }
            _ if borrows || has(&["impl"]) => Self::Borrow,
            _ => Self::Other,
        }
    }
}

pub fn is_own(ty: &Type, own: &Type) -> bool {
    let text = ty.to_token_stream().to_string();
    text == "Self" || text == own.to_token_stream().to_string()
}

pub fn is_mutable_reference(ty: &Type, own: &Type) -> bool {
    matches!(ty, Type::Reference(to) if to.mutability.is_some() && is_own(&to.elem, own))
}

/// A pattern for a reference to `ty`, and the expression that then gives a `&Self`.
fn instance(ty: &Type, own: &Type) -> Option<(TokenStream, TokenStream)> {
    if is_own(ty, own) {
        return Some((quote!(embee_made), quote!(embee_made)));
    }
    let Type::Path(path) = ty else { return None };
    let last = path.path.segments.last()?;
    let PathArguments::AngleBracketed(arguments) = &last.arguments else { return None };
    let Some(GenericArgument::Type(inner)) = arguments.args.first() else { return None };
    let (pattern, value) = instance(inner, own)?;
    match last.ident.to_string().as_str() {
        "Option" => Some((quote!(::core::option::Option::Some(#pattern)), value)),
        "Result" => Some((quote!(::core::result::Result::Ok(#pattern)), value)),
        "Box" | "Rc" | "Arc" if is_own(inner, own) => Some((pattern, quote!(&**embee_made))),
        _ => None,
    }
}

fn words(tokens: TokenStream) -> Vec<String> {
    let of_tree = |tree| match tree {
        TokenTree::Group(group) => words(group.stream()),
        other => vec![other.to_string()],
    };
    tokens.into_iter().flat_map(of_tree).collect()
}
