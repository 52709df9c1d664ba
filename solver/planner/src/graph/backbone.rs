//! A longest path of an acyclic graph, which proves most long-range reachability in a narrow one.
//!
//! The invariant is that a node reaches every node of the path from its `entry` on, and is reached from
//! every one before its `exit`. So one node reaches another if its entry comes before the other's exit.
//!
//! In a history of commits with short branches, a test of ancestry would walk all the commits between
//! its ends. With the path, it is one comparison unless the two are a few commits apart.

use super::{Adjacency, NONE};

/// The entry and the exit of each node. `order` is a topological order.
pub fn entries_and_exits(edges: &Adjacency, order: &[u32]) -> Vec<(u32, u32)> {
    let mut heights = vec![0_u32; edges.len()];
    for &node in order.iter().rev() {
        heights[node as usize] =
            edges.row(node).iter().map(|&to| heights[to as usize] + 1).max().unwrap_or(0);
    }
    let highest = |nodes: &[u32]| nodes.iter().copied().max_by_key(|&node| heights[node as usize]);
    let mut links = vec![(NONE, 0); edges.len()];
    for (at, node) in (0..).zip(std::iter::successors(highest(order), |&node| highest(edges.row(node)))) {
        links[node as usize] = (at, at + 1);
    }
    for &node in order.iter().rev() {
        let entries = edges.row(node).iter().map(|&to| links[to as usize].0);
        links[node as usize].0 = entries.fold(links[node as usize].0, u32::min);
    }
    for &node in order {
        for &to in edges.row(node) {
            links[to as usize].1 = links[to as usize].1.max(links[node as usize].1);
        }
    }
    links
}
