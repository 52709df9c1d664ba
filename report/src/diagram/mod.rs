//! Object diagrams, as SVG and as DOT.

mod dot;
mod layout;
mod svg;

pub use dot::dot;
pub use svg::svg;
pub(crate) use svg::{STYLE, svg_element};
