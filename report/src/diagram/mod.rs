//! Object diagrams, as SVG and as DOT.

mod dot;
mod layout;
mod picture;
mod scene;
mod svg;

pub use dot::dot;
pub use picture::Picture;
pub(crate) use picture::PictureNode;
pub(crate) use scene::Album;
pub use scene::picture;
pub use svg::svg;
pub(crate) use svg::{STYLE, svg_element};
