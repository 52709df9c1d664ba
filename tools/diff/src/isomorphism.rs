//! Searches for a pairing of objects that turns one set of facts into another.
//!
//! The objects of both sets are coloured together, so that only objects of one colour can pair up.
//! An object's fingerprint sums up its facts in terms of colours, and a class whose fingerprints
//! differ is split. When nothing splits any more, one pair is tried. Every change is undone on
//! backtracking, and a pairing counts only once it has been checked fact by fact.

use std::hash::BuildHasher;

use embee_state::Deadline;
use foldhash::HashMap;
use foldhash::quality::FixedState;

use super::fact::{FactCell, ObservedTuple};

/// Only very regular structures that differ need many; they are undecided rather than endless.
const MOST_RETRIES: u32 = 100_000;

struct ColouredObject {
    side: usize,
    object: u32,
    colour: usize,
    /// Its place among its side's members of its class.
    place: usize,
    fingerprint: u64,
    facts: Vec<usize>,
}

/// A pair that is being tried.
struct PairChoice {
    first: usize,
    tried: usize,
    /// The other candidates, which are listed only once the first has failed.
    untried: Option<Vec<usize>>,
    trail_len: usize,
    class_count: usize,
}

pub(super) struct IsomorphismSearch {
    /// Here an object is the index of its node.
    facts: Vec<ObservedTuple>,
    first_side_facts: usize,
    nodes: Vec<ColouredObject>,
    /// By colour, the members on each side.
    classes: Vec<[Vec<usize>; 2]>,
    /// The nodes whose fingerprint has changed since their class was last split.
    touched: Vec<usize>,
    /// Each node that was recoloured, with its earlier colour.
    trail: Vec<(usize, usize)>,
}

impl IsomorphismSearch {
    pub fn new(sides: [&[ObservedTuple]; 2]) -> Self {
        let (mut facts, mut nodes, mut class) =
            (Vec::new(), Vec::<ColouredObject>::new(), [Vec::new(), Vec::new()]);
        for (side, given) in sides.into_iter().enumerate() {
            let mut indices = HashMap::default();
            for fact in given {
                for object in fact.objects() {
                    let index = *indices.entry(object).or_insert_with(|| {
                        let place = class[side].len();
                        class[side].push(nodes.len());
                        nodes.push(ColouredObject {
                            side,
                            object,
                            colour: 0,
                            place,
                            fingerprint: 0,
                            facts: Vec::new(),
                        });
                        nodes.len() - 1
                    });
                    if nodes[index].facts.last() != Some(&facts.len()) {
                        nodes[index].facts.push(facts.len());
                    }
                }
                facts.push(fact.renamed(|object| FactCell::Object(indices[&object] as u32)));
            }
        }
        let (touched, trail) = (Vec::new(), Vec::new());
        let mut search =
            Self { facts, first_side_facts: sides[0].len(), nodes, classes: vec![class], touched, trail };
        (0..search.facts.len()).for_each(|fact| search.weigh(fact, u64::wrapping_add));
        search
    }

    /// The pairs, each with the first set's object first; `None` if there is no pairing.
    pub fn run(mut self, deadline: Deadline) -> Result<Option<Vec<[u32; 2]>>, &'static str> {
        if !self.is_balanced(0) || !self.facts_match(|_| 0) || !self.refine() {
            return Ok(None);
        }
        let (mut choices, mut retries) = (Vec::<PairChoice>::new(), 0);
        loop {
            deadline.check().map_err(|_| "the time limit passed")?;
            let from = choices.last().map_or(0, |choice| choice.first);
            let is_open = |&node: &usize| self.classes[self.nodes[node].colour][0].len() > 1;
            let mut is_viable = match (from..self.nodes.len()).find(is_open) {
                Some(first) => {
                    let tried = self.classes[self.nodes[first].colour][1][0];
                    let (trail_len, class_count) = (self.trail.len(), self.classes.len());
                    choices.push(PairChoice { first, tried, untried: None, trail_len, class_count });
                    self.pair(first, tried)
                }
                None if self.facts_match(|node| self.nodes[node as usize].colour as u32) => {
                    return Ok(Some(self.pairs()));
                }
                None => false,
            };
            while !is_viable {
                retries += 1;
                if retries > MOST_RETRIES || deadline.check().is_err() {
                    return Err("there are too many ways to rename the objects to try them all");
                }
                let Some(choice) = choices.last_mut() else { return Ok(None) };
                match self.next_candidate(choice) {
                    Some(second) => is_viable = self.pair(choice.first, second),
                    None => drop(choices.pop()),
                }
            }
        }
    }

    fn next_candidate(&mut self, choice: &mut PairChoice) -> Option<usize> {
        for (node, colour) in self.trail.split_off(choice.trail_len).into_iter().rev() {
            self.recolour(node, colour);
        }
        self.classes.truncate(choice.class_count);
        self.touched.clear();
        let members = self.classes[self.nodes[choice.first].colour][1].iter().copied();
        choice.untried.get_or_insert_with(|| members.filter(|&node| node != choice.tried).collect()).pop()
    }

    fn pair(&mut self, first: usize, second: usize) -> bool {
        self.split_off(&[first, second]) && self.refine()
    }

    /// False as soon as a class has more members on one side.
    fn refine(&mut self) -> bool {
        while !self.touched.is_empty() {
            let mut touched = std::mem::take(&mut self.touched);
            touched
                .sort_unstable_by_key(|&node| (self.nodes[node].colour, self.nodes[node].fingerprint, node));
            touched.dedup();
            let mut leaving: Vec<&[usize]> = Vec::new();
            for class in touched.chunk_by(|&a, &b| self.nodes[a].colour == self.nodes[b].colour) {
                let mut groups: Vec<_> =
                    class.chunk_by(|&a, &b| self.nodes[a].fingerprint == self.nodes[b].fingerprint).collect();
                // If no member is untouched, the largest group keeps the colour.
                if class.len()
                    == self.classes[self.nodes[class[0]].colour].iter().map(Vec::len).sum::<usize>()
                {
                    groups.sort_by_key(|group| group.len());
                    groups.pop();
                }
                leaving.extend(groups);
            }
            if !leaving.into_iter().all(|group| self.split_off(group)) {
                return false;
            }
        }
        true
    }

    fn split_off(&mut self, group: &[usize]) -> bool {
        let colour = self.classes.len();
        self.classes.push(Default::default());
        for &node in group {
            self.trail.push((node, self.nodes[node].colour));
            self.recolour(node, colour);
        }
        self.is_balanced(colour)
    }

    fn is_balanced(&self, colour: usize) -> bool {
        self.classes[colour][0].len() == self.classes[colour][1].len()
    }

    fn recolour(&mut self, node: usize, colour: usize) {
        let facts = std::mem::take(&mut self.nodes[node].facts);
        facts.iter().for_each(|&fact| self.weigh(fact, u64::wrapping_sub));
        let ColouredObject { side, place, colour: earlier, .. } = self.nodes[node];
        let members = &mut self.classes[earlier][side];
        members.swap_remove(place);
        if let Some(&moved) = members.get(place) {
            self.nodes[moved].place = place;
        }
        (self.nodes[node].colour, self.nodes[node].place) = (colour, self.classes[colour][side].len());
        self.classes[colour][side].push(node);
        facts.iter().for_each(|&fact| self.weigh(fact, u64::wrapping_add));
        self.nodes[node].facts = facts;
    }

    /// Adds a fact to the fingerprints of its objects, or takes it away.
    fn weigh(&mut self, fact: usize, apply: fn(u64, u64) -> u64) {
        let (fact, hasher) = (&self.facts[fact], FixedState::default());
        let colour = |cell: FactCell| {
            if let FactCell::Object(node) = cell {
                FactCell::Object(self.nodes[node as usize].colour as u32)
            } else {
                cell
            }
        };
        let start = hasher.hash_one((fact.step, fact.relation));
        let hash = fact.cells.iter().fold(start, |hash, &cell| hasher.hash_one((hash, colour(cell))));
        for (position, node) in fact.objects().enumerate() {
            let fingerprint = &mut self.nodes[node as usize].fingerprint;
            *fingerprint = apply(*fingerprint, hasher.hash_one((hash, position)));
            self.touched.push(node as usize);
        }
    }

    /// Whether the two sets are equal once each node is replaced by its name.
    fn facts_match(&self, name: impl Fn(u32) -> u32) -> bool {
        let (first, second) = self.facts.split_at(self.first_side_facts);
        let [first, second] = [first, second].map(|facts| {
            let mut named: Vec<_> =
                facts.iter().map(|fact| fact.renamed(|node| FactCell::Object(name(node)))).collect();
            named.sort_unstable();
            named
        });
        first == second
    }

    fn pairs(&self) -> Vec<[u32; 2]> {
        let classes = self.classes.iter().filter(|class| !class[0].is_empty());
        classes.map(|class| [0, 1].map(|side| self.nodes[class[side][0]].object)).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn graph(edges: impl IntoIterator<Item = (u32, u32)>) -> Vec<ObservedTuple> {
        let edge = |(from, to)| ObservedTuple {
            step: 0,
            relation: 0,
            cells: vec![FactCell::Object(from), FactCell::Object(to)],
        };
        let mut facts: Vec<_> = edges.into_iter().map(edge).collect();
        facts.sort();
        facts.dedup();
        facts
    }

    fn are_alike(first: &[ObservedTuple], second: &[ObservedTuple]) -> bool {
        IsomorphismSearch::new([first, second]).run(Deadline::NONE).unwrap().is_some()
    }

    fn rings(sizes: &[u32]) -> Vec<ObservedTuple> {
        let ring = |(index, &size): (usize, &u32)| {
            let base = 100 * index as u32;
            (0..size).map(move |node| (base + node, base + (node + 1) % size))
        };
        graph(sizes.iter().enumerate().flat_map(ring))
    }

    #[test]
    fn rings_that_look_alike_locally_are_told_apart() {
        assert!(!are_alike(&rings(&[6]), &rings(&[3, 3])));
        assert!(are_alike(&rings(&[3, 6, 4]), &rings(&[6, 4, 3])));
    }

    #[test]
    fn a_long_chain_is_paired_with_its_mirror_image() {
        let chain = graph((0..5000).map(|node| (node, node + 1)));
        assert!(are_alike(&chain, &graph((0..5000).map(|node| (node + 1, node)))));
    }

    #[test]
    fn agrees_with_trying_every_renaming() {
        const NODES: u32 = 4;
        let scale: u64 = std::env::var("EMBEE_TEST_SCALE").map_or(1, |scale| scale.parse().unwrap());
        let renamings: Vec<Vec<u32>> = (0..NODES.pow(NODES))
            .map(|code| (0..NODES).map(|node| code / NODES.pow(node) % NODES).collect())
            .filter(|renaming: &Vec<u32>| (0..NODES).all(|node| renaming.contains(&node)))
            .collect();
        for seed in 0..2000 * scale {
            let mut random = fastrand::Rng::with_seed(seed);
            let count = random.usize(0..6);
            let [first, second]: [Vec<_>; 2] =
                [(); 2].map(|()| (0..count).map(|_| (random.u32(..NODES), random.u32(..NODES))).collect());
            let renamed = |to: &Vec<u32>| graph(first.iter().map(|&(a, b)| (to[a as usize], to[b as usize])));
            let second =
                if seed % 2 == 0 { graph(second) } else { renamed(random.choice(&renamings).unwrap()) };
            let expected = renamings.iter().any(|to| renamed(to) == second);
            assert_eq!(are_alike(&graph(first), &second), expected, "seed {seed}");
        }
    }
}
