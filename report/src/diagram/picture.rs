//! A small part of a state, ready to be drawn.

#[derive(Clone, Debug, Default)]
pub struct Picture {
    pub nodes: Vec<PictureNode>,
    pub edges: Vec<PictureEdge>,
    /// Atoms of the state that are not shown.
    pub omitted: usize,
}

#[derive(Clone, Debug, Default)]
pub struct PictureNode {
    pub name: String,
    /// Its plain values and subset signatures: `key: 7`, `Red`.
    pub attributes: Vec<String>,
    pub type_name: String,
    /// The program's own fields that the specification reads.
    pub fields: Vec<(String, String)>,
    pub at_fault: bool,
    /// New since the previous dump, or with other attributes.
    pub changed: bool,
    /// It has links to or from atoms that are not shown.
    pub has_more: bool,
}

/// Between positions in [`Picture::nodes`].
#[derive(Clone, Debug)]
pub struct PictureEdge {
    pub from: usize,
    pub to: usize,
    pub label: String,
    pub at_fault: bool,
    pub history: History,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum History {
    Unchanged,
    Added,
    /// It was in the previous dump only.
    Removed,
}
