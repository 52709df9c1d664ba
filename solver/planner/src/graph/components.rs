//! Strongly connected components, each named by one of its nodes, its leader.

use super::{Adjacency, BATCH, NONE};

pub struct Components {
    /// The leaders, each before those that it reaches.
    order: Vec<u32>,
    cycles: Option<Cycles>,
}

struct Cycles {
    leaders: Vec<u32>,
    is_cyclic: Vec<bool>,
    condensed: Adjacency,
}

impl Components {
    pub fn new(edges: &Adjacency) -> Self {
        let order = peel(edges);
        if order.len() == edges.len() {
            return Self { order, cycles: None };
        }
        let (leaders, mut order) = tarjan(edges);
        order.reverse();
        let between = || edges.edges().map(|(from, to)| (leaders[from as usize], leaders[to as usize]));
        let mut is_cyclic = vec![false; edges.len()];
        between().filter(|(from, to)| from == to).for_each(|(leader, _)| is_cyclic[leader as usize] = true);
        let condensed = Adjacency::new(edges.len(), || between().filter(|(from, to)| from != to));
        Self { order, cycles: Some(Cycles { leaders, is_cyclic, condensed }) }
    }

    pub fn order(&self) -> &[u32] {
        &self.order
    }

    pub fn is_acyclic(&self) -> bool {
        self.cycles.is_none()
    }

    #[inline]
    pub fn leader(&self, node: u32) -> u32 {
        self.cycles.as_ref().map_or(node, |cycles| cycles.leaders[node as usize])
    }

    /// Whether the node lies on a cycle.
    #[inline]
    pub fn is_cyclic(&self, node: u32) -> bool {
        self.cycles.as_ref().is_some_and(|cycles| cycles.is_cyclic[self.leader(node) as usize])
    }

    /// The edges between leaders, unless those are the graph's own.
    pub fn edges(&self) -> Option<&Adjacency> {
        self.cycles.as_ref().map(|cycles| &cycles.condensed)
    }
}

/// Takes away nodes that nothing enters, for as long as there are any. Only cycles stop it early.
fn peel(edges: &Adjacency) -> Vec<u32> {
    let mut degrees = edges.in_degrees();
    let mut order = Vec::with_capacity(edges.len());
    order.extend((0..edges.len() as u32).filter(|&node| degrees[node as usize] == 0));
    let mut next = 0;
    while let Some(&node) = order.get(next) {
        if let Some(batch) = order.get(next..next + BATCH).filter(|_| next % BATCH == 0) {
            edges.touch(batch.iter().copied(), |to| degrees[to as usize].into());
        }
        next += 1;
        for &to in edges.row(node) {
            degrees[to as usize] -= 1;
            if degrees[to as usize] == 0 {
                order.push(to);
            }
        }
    }
    order
}

/// Each node's leader, and the leaders with those that they reach first.
fn tarjan(edges: &Adjacency) -> (Vec<u32>, Vec<u32>) {
    struct Visit {
        node: u32,
        next_edge: u32,
        /// The earliest position in `open` that it reaches.
        low: u32,
    }
    let (mut leaders, mut order) = (vec![NONE; edges.len()], Vec::new());
    let mut positions = vec![NONE; edges.len()];
    let (mut open, mut path) = (Vec::new(), Vec::<Visit>::new());
    for root in 0..edges.len() as u32 {
        let mut entering = (positions[root as usize] == NONE).then_some(root);
        loop {
            if let Some(node) = entering.take() {
                positions[node as usize] = open.len() as u32;
                path.push(Visit { node, next_edge: 0, low: open.len() as u32 });
                open.push(node);
            }
            let Some(visit) = path.last_mut() else { break };
            if let Some(&to) = edges.row(visit.node).get(visit.next_edge as usize) {
                visit.next_edge += 1;
                if positions[to as usize] == NONE {
                    entering = Some(to);
                } else if leaders[to as usize] == NONE {
                    visit.low = visit.low.min(positions[to as usize]);
                }
                continue;
            }
            let (node, low) = (visit.node, visit.low);
            path.pop();
            if low == positions[node as usize] {
                open.drain(low as usize..).for_each(|member| leaders[member as usize] = node);
                order.push(node);
            } else if let Some(parent) = path.last_mut() {
                parent.low = parent.low.min(low);
            }
        }
    }
    (leaders, order)
}
