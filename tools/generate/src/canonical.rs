//! A fingerprint of a state that does not change when its atoms are renamed.
//!
//! It uses individualisation and refinement, as tools for graph isomorphism do. Atoms are coloured by the
//! tuples that they occur in, until no colour splits further. While several atoms share a colour, each in
//! turn gets a colour of its own, and refinement goes on. The least of the results is the fingerprint.
//!
//! For example, `next = {a->b, b->c}` and `next = {c->a, a->b}` both colour their atoms as first, middle and
//! last, so their fingerprints are equal.

use embee_state::StateValue;

/// A tuple, with a number for the relation that holds it.
pub(crate) type LabelledTuple<'a> = (u32, &'a [StateValue]);

/// Two states that no renaming makes equal have one fingerprint with a chance of 2^-128.
pub(crate) fn fingerprint(facts: &[LabelledTuple<'_>], atom_count: usize) -> u128 {
    let mut is_used = vec![false; atom_count];
    facts
        .iter()
        .flat_map(|fact| fact.1)
        .filter_map(|value| value.as_atom())
        .for_each(|atom| is_used[atom as usize] = true);
    let used = (0..atom_count).filter(|&atom| is_used[atom]).collect();
    let mut search = CanonicalSearch { facts, used, path: Vec::new(), leaves: Vec::new() };
    search.descend(vec![0; atom_count]);
    search.leaves.iter().map(|leaf| leaf.0).min().unwrap_or(0)
}

struct CanonicalSearch<'a> {
    facts: &'a [LabelledTuple<'a>],
    used: Vec<usize>,
    /// The atoms that were singled out.
    path: Vec<usize>,
    leaves: Vec<(u128, Vec<usize>)>,
}

impl CanonicalSearch<'_> {
    /// Returns the depth at which to go on. Two equal leaves show a symmetry, so the branch in which
    /// the second lies holds nothing new.
    fn descend(&mut self, mut colours: Vec<u64>) -> usize {
        let depth = self.path.len();
        let sorted = self.refine(&mut colours);
        let Some(shared) = sorted.windows(2).find(|pair| pair[0] == pair[1]).map(|pair| pair[0]) else {
            let leaf = self.certificate(&colours);
            if let Some((_, earlier)) = self.leaves.iter().find(|known| known.0 == leaf) {
                return earlier.iter().zip(&self.path).take_while(|(a, b)| a == b).count();
            }
            self.leaves.push((leaf, self.path.clone()));
            return depth;
        };
        for atom in self.used.clone().into_iter().filter(|&atom| colours[atom] == shared) {
            let mut singled_out = colours.clone();
            singled_out[atom] = mix(shared, depth as u64 + 1);
            self.path.push(atom);
            let resume = self.descend(singled_out);
            self.path.pop();
            if resume < depth {
                return resume;
            }
        }
        depth
    }

    /// Returns the colours in use, sorted.
    fn refine(&self, colours: &mut [u64]) -> Vec<u64> {
        let mut distinct = 0;
        loop {
            let mut seen = vec![0_u64; colours.len()];
            for &fact in self.facts {
                let hash = hash(fact, colours, 0);
                for (column, atom) in
                    (0..).zip(fact.1).filter_map(|(column, value)| Some((column, value.as_atom()? as usize)))
                {
                    seen[atom] = seen[atom].wrapping_add(mix(hash, column));
                }
            }
            colours.iter_mut().zip(seen).for_each(|(colour, seen)| *colour = mix(*colour, seen));
            let mut sorted: Vec<u64> = self.used.iter().map(|&atom| colours[atom]).collect();
            sorted.sort_unstable();
            let now = sorted.chunk_by(|a, b| a == b).count();
            if now <= distinct || now == sorted.len() {
                return sorted;
            }
            distinct = now;
        }
    }

    /// The state with its atoms named by their colours, which are all different.
    fn certificate(&self, colours: &[u64]) -> u128 {
        let wide = |&fact: &LabelledTuple<'_>| {
            u128::from(hash(fact, colours, 1)) << 64 | u128::from(hash(fact, colours, 2))
        };
        self.facts.iter().map(wide).fold(0, u128::wrapping_add)
    }
}

fn hash((relation, tuple): LabelledTuple<'_>, colours: &[u64], seed: u64) -> u64 {
    let colour = |value: &StateValue| value.as_atom().map_or(value.bits(), |atom| colours[atom as usize]);
    tuple.iter().map(colour).fold(mix(seed, relation.into()), mix)
}

/// The finaliser of SplitMix64, so that the order of results is the same on every machine.
fn mix(a: u64, b: u64) -> u64 {
    let mut x =
        (a.rotate_left(23) ^ 0x2545_f491_4f6c_dd1d).wrapping_mul(0x9e37_79b9_7f4a_7c15).wrapping_add(b);
    x = (x ^ (x >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    x = (x ^ (x >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    x ^ (x >> 31)
}
