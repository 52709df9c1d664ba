//! Macros for Embee's Rust test hook. The `embee` crate exports and documents them.

mod contract;
mod invariant;
mod method;
mod outcome;
mod snapshot;

use proc_macro::TokenStream;
use syn::parse_macro_input;

#[proc_macro_derive(Snapshot, attributes(snapshot))]
pub fn derive_snapshot(input: TokenStream) -> TokenStream {
    snapshot::derive(parse_macro_input!(input)).unwrap_or_else(syn::Error::into_compile_error).into()
}

#[proc_macro_attribute]
pub fn invariant(spec: TokenStream, item: TokenStream) -> TokenStream {
    invariant::expand(&parse_macro_input!(spec), parse_macro_input!(item))
        .unwrap_or_else(syn::Error::into_compile_error)
        .into()
}
