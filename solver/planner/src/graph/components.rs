//! Finds the strongly connected components of a graph. One node of each, its leader, stands for it.
//!
//! The invariant is that each leader comes in `order` before all the leaders that it reaches. Most graphs
//! have no cycle, and Kahn's topological sort settles those. Only the others need Tarjan's algorithm.
//!
//! Before: `a->b, b->c, c->b, c->d`. After: the order `a, b, d`, where `b` leads the cycle of `b` and `c`.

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
        let order = topological_order(edges);
        if order.len() == edges.len() {
            debug_assert!(is_topological(edges, &order));
            return Self { order, cycles: None };
        }
        let (leaders, mut order) = tarjan(edges);
        order.reverse();
        let between = || edges.edges().map(|(from, to)| (leaders[from as usize], leaders[to as usize]));
        let mut is_cyclic = vec![false; edges.len()];
        between().filter(|(from, to)| from == to).for_each(|(leader, _)| is_cyclic[leader as usize] = true);
        let condensed = Adjacency::new(edges.len(), || between().filter(|(from, to)| from != to));
        debug_assert!(is_topological(&condensed, &order));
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

    /// The edges between leaders. `None` if the graph has no cycle, since they are then its own edges.
    pub fn edges(&self) -> Option<&Adjacency> {
        self.cycles.as_ref().map(|cycles| &cycles.condensed)
    }
}

/// Whether every edge leads to a later node of the order.
fn is_topological(edges: &Adjacency, order: &[u32]) -> bool {
    let mut positions = vec![NONE; edges.len()];
    (0..).zip(order).for_each(|(position, &node)| positions[node as usize] = position);
    edges.edges().all(|(from, to)| positions[from as usize] < positions[to as usize])
}

/// Kahn's algorithm. It leaves out the nodes that lie on a cycle or are reached from one.
fn topological_order(edges: &Adjacency) -> Vec<u32> {
    let mut degrees = edges.in_degrees();
    let mut order = Vec::with_capacity(edges.len());
    order.extend((0..edges.len() as u32).filter(|&node| degrees[node as usize] == 0));
    let mut next = 0;
    while let Some(&node) = order.get(next) {
        if let Some(batch) = order.get(next..next + BATCH).filter(|_| next % BATCH == 0) {
            edges.prefetch(batch.iter().copied(), |to| degrees[to as usize].into());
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

/// Tarjan's algorithm, without recursion. Gives each node's leader, and the leaders in reverse topological order.
fn tarjan(edges: &Adjacency) -> (Vec<u32>, Vec<u32>) {
    struct TarjanFrame {
        node: u32,
        next_edge: u32,
        /// The earliest position in `open` that it reaches.
        low: u32,
    }
    let (mut leaders, mut order) = (vec![NONE; edges.len()], Vec::new());
    let mut positions = vec![NONE; edges.len()];
    let (mut open, mut path) = (Vec::new(), Vec::<TarjanFrame>::new());
    for root in 0..edges.len() as u32 {
        let mut entering = (positions[root as usize] == NONE).then_some(root);
        loop {
            if let Some(node) = entering.take() {
                positions[node as usize] = open.len() as u32;
                path.push(TarjanFrame { node, next_edge: 0, low: open.len() as u32 });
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
