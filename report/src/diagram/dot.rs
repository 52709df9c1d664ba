//! For those who have Graphviz, or want its layouts.

use std::fmt::Write;

use super::picture::{History, Picture};

use crate::words::printable;

const AT_FAULT: &str = ", color=\"#c62828\", fontcolor=\"#c62828\", penwidth=2";

pub fn dot(picture: &Picture) -> String {
    let mut text = String::from(
        "digraph state {\n  node [shape=box, style=rounded, fontname=monospace];\n  edge [fontname=monospace];\n",
    );
    for (position, node) in picture.nodes.iter().enumerate() {
        let lines: Vec<_> =
            [&node.name].into_iter().chain(&node.attributes).map(|line| escaped(line)).collect();
        let _ = writeln!(
            text,
            "  n{position} [label=\"{}\"{}];",
            lines.join("\\n"),
            if node.at_fault { AT_FAULT } else { "" }
        );
    }
    for edge in picture.edges.iter().filter(|edge| edge.history != History::Removed) {
        let _ = writeln!(
            text,
            "  n{} -> n{} [label=\"{}\"{}];",
            edge.from,
            edge.to,
            escaped(&edge.label),
            if edge.at_fault { AT_FAULT } else { "" }
        );
    }
    text + "}\n"
}

fn escaped(text: &str) -> String {
    printable(text).replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;")
}
