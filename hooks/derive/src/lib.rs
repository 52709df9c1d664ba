//! Macros for Embee's Rust test hook. The `embee` crate exports and documents them.

mod invariant;
mod outcome;
mod snapshot;

use proc_macro::TokenStream;
use syn::parse_macro_input;

#[proc_macro_derive(Snapshot, attributes(snapshot))]
pub fn derive_snapshot(input: TokenStream) -> TokenStream {
    snapshot::derive(parse_macro_input!(input)).unwrap_or_else(syn::Error::into_compile_error).into()
}

#[proc_macro_attribute]
pub fn invariant(spec: TokenStream, block: TokenStream) -> TokenStream {
    invariant::watch(&parse_macro_input!(spec), parse_macro_input!(block))
        .unwrap_or_else(syn::Error::into_compile_error)
        .into()
}
