//! Shortest paths in a binary relation, by breadth-first search.

use embee_state::{Relation, StateValue};
use foldhash::HashMap;

/// Atoms are their own node numbers; other values are numbered after them.
pub struct PathGraph {
    atoms: u32,
    others: Vec<StateValue>,
    other_numbers: HashMap<StateValue, u32>,
    forward: PathAdjacency,
    backward: PathAdjacency,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Direction {
    Forward,
    Backward,
}

impl Direction {
    pub fn reversed(self) -> Self {
        if self == Self::Forward { Self::Backward } else { Self::Forward }
    }
}

/// What a walk reached, nearest first.
pub struct WalkSummary {
    pub reached: usize,
    /// The first few reached values from which no edge leads on.
    pub dead_ends: Vec<StateValue>,
    pub dead_end_count: usize,
}

#[derive(Default)]
struct PathAdjacency {
    offsets: Vec<u32>,
    targets: Vec<u32>,
}

impl PathAdjacency {
    fn new(nodes: usize, edges: impl Iterator<Item = (u32, u32)> + Clone) -> Self {
        let mut offsets = vec![0; nodes + 2];
        edges.clone().for_each(|(from, _)| offsets[from as usize + 2] += 1);
        (1..offsets.len()).for_each(|node| offsets[node] += offsets[node - 1]);
        let mut targets = vec![0; offsets[nodes + 1] as usize];
        for (from, to) in edges {
            let slot = &mut offsets[from as usize + 1];
            targets[*slot as usize] = to;
            *slot += 1;
        }
        Self { offsets, targets }
    }

    fn of(&self, node: u32) -> &[u32] {
        &self.targets[self.offsets[node as usize] as usize..self.offsets[node as usize + 1] as usize]
    }
}

impl PathGraph {
    pub fn new(relation: &Relation, atoms: u32) -> Self {
        let (mut others, mut other_numbers) = (Vec::new(), HashMap::default());
        let mut number = |value: StateValue| {
            value.as_atom().unwrap_or_else(|| {
                *other_numbers.entry(value).or_insert_with(|| {
                    others.push(value);
                    atoms + others.len() as u32 - 1
                })
            })
        };
        let mut edges = Vec::with_capacity(relation.len());
        relation.for_each(|pair| edges.push((number(pair[0]), number(pair[1]))));
        let nodes = atoms as usize + others.len();
        let forward = PathAdjacency::new(nodes, edges.iter().copied());
        let backward = PathAdjacency::new(nodes, edges.iter().map(|&(from, to)| (to, from)));
        Self { atoms, others, other_numbers, forward, backward }
    }

    /// A shortest path of at least one edge, with both its ends.
    pub fn path(
        &self,
        sources: &[StateValue],
        target: StateValue,
        direction: Direction,
    ) -> Option<Vec<StateValue>> {
        let (edges, target) = (self.edges(direction), self.number(target)?);
        let (visits, last) = self.search(sources, direction, |node| edges.of(node).contains(&target));
        let back = std::iter::successors(last, |&visit| visits[visit].1.map(|parent| parent as usize));
        let nodes = std::iter::once(target).chain(back.map(|visit| visits[visit].0));
        let mut path: Vec<_> = nodes.map(|node| self.value(node)).collect();
        path.reverse();
        (path.len() > 1).then_some(path)
    }

    pub fn walk(&self, sources: &[StateValue], direction: Direction) -> WalkSummary {
        let mut walk = WalkSummary { reached: 0, dead_ends: Vec::new(), dead_end_count: 0 };
        self.search(sources, direction, |node| {
            walk.reached += 1;
            if self.edges(direction).of(node).is_empty() {
                walk.dead_end_count += 1;
                walk.dead_ends.extend((walk.dead_end_count <= 2).then(|| self.value(node)));
            }
            false
        });
        walk
    }

    pub fn neighbours(&self, value: StateValue, direction: Direction) -> impl Iterator<Item = StateValue> {
        let nodes = self.number(value).map_or(&[][..], |node| self.edges(direction).of(node));
        nodes.iter().map(|&node| self.value(node))
    }

    pub fn touches(&self, value: StateValue) -> bool {
        [Direction::Forward, Direction::Backward]
            .into_iter()
            .any(|way| self.neighbours(value, way).next().is_some())
    }

    /// The nodes that were met, each with its parent's position among them, and the position of the one
    /// that stopped the search. Going back by position reads memory in order.
    fn search(
        &self,
        sources: &[StateValue],
        direction: Direction,
        mut stop_at: impl FnMut(u32) -> bool,
    ) -> (Vec<(u32, Option<u32>)>, Option<usize>) {
        let mut seen = vec![false; self.atoms as usize + self.others.len()];
        let mut visits: Vec<_> =
            sources.iter().filter_map(|&source| Some((self.number(source)?, None))).collect();
        visits.iter().for_each(|&(source, _)| seen[source as usize] = true);
        let mut next = 0;
        while let Some(&(node, _)) = visits.get(next) {
            if stop_at(node) {
                return (visits, Some(next));
            }
            for &neighbour in self.edges(direction).of(node) {
                if !std::mem::replace(&mut seen[neighbour as usize], true) {
                    visits.push((neighbour, Some(next as u32)));
                }
            }
            next += 1;
        }
        (visits, None)
    }

    fn edges(&self, direction: Direction) -> &PathAdjacency {
        if direction == Direction::Forward { &self.forward } else { &self.backward }
    }

    fn number(&self, value: StateValue) -> Option<u32> {
        value.as_atom().or_else(|| self.other_numbers.get(&value).copied())
    }

    fn value(&self, node: u32) -> StateValue {
        node.checked_sub(self.atoms).map_or(StateValue::atom(node), |other| self.others[other as usize])
    }
}
