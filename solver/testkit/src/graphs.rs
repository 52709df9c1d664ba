//! Graphs of the shapes that engines treat specially.

use embee_state::StateValue;
use fastrand::Rng;

/// With `functional`, no node has two successors.
pub fn random_graph(nodes: &[StateValue], functional: bool, rng: &mut Rng) -> Vec<Vec<StateValue>> {
    let mut nodes = nodes.to_vec();
    // Graphs that keep the nodes' order stay acyclic when they are united.
    if rng.bool() {
        rng.shuffle(&mut nodes);
    }
    let count = nodes.len();
    let pairs = (0..count).flat_map(|from| (0..count).map(move |to| (from, to)));
    let mut edges: Vec<(usize, usize)> = match rng.u8(..if functional { 5 } else { 9 }) {
        0 => (1..count).map(|to| (to - 1, to)).collect(),
        1 => (0..count).map(|from| (from, (from + 1) % count)).collect(),
        2 => (1..count).map(|child| (child, rng.usize(..child))).collect(),
        3 => (1..count).map(|to| (to - 1, rng.usize(to..count))).collect(),
        4 => (0..count).map(|from| (from, rng.usize(..count))).collect(),
        5 | 6 => (1..count).map(|child| (rng.usize(..child), child)).collect(),
        7 => pairs.filter(|(from, to)| from < to && rng.bool()).collect(),
        _ => pairs.filter(|_| rng.usize(..count + 2) < 2).collect(),
    };
    if rng.bool() {
        edges.retain(|_| rng.u8(..4) > 0);
    }
    edges.into_iter().map(|(from, to)| vec![nodes[from], nodes[to]]).collect()
}
