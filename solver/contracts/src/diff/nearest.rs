//! Pairs up the objects of two states that differ, so that few tuples are left to show.
//!
//! This only serves the explanation, so it is greedy.

use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};

use super::fact::{Cell, Fact, Pairing};
use super::observe::RESULT;

/// The facts of each side that the other lacks.
pub(super) fn differing(facts: [&[Fact]; 2], mut pairing: Pairing) -> [Vec<&Fact>; 2] {
    // The state is the better guide: a wrong result should show as that, and not as wrong links.
    let states = facts.map(|facts| &facts[..facts.partition_point(|fact| fact.relation != RESULT)]);
    pair_up(states, &mut pairing);
    let paired = [0, 1].map(|side| {
        let paired = facts[side].iter().map(|fact| pairing.apply(side, fact));
        paired.filter(|fact| fact.objects().next().is_none()).collect::<HashSet<_>>()
    });
    [0, 1].map(|side| {
        facts[side].iter().filter(|fact| !paired[1 - side].contains(&pairing.apply(side, fact))).collect()
    })
}

fn pair_up(facts: [&[Fact]; 2], pairing: &mut Pairing) {
    let incident = facts.map(|facts| {
        let mut incident: HashMap<u32, Vec<&Fact>> = HashMap::default();
        facts.iter().for_each(|fact| {
            fact.objects().for_each(|object| incident.entry(object).or_default().push(fact))
        });
        incident
    });
    let mut latest = facts.map(|facts| facts.iter().collect::<Vec<_>>());
    // Pairs that fit, but not uniquely. They wait until no certain one is left.
    let mut plausible = Vec::new();
    loop {
        let mut certain = Vec::new();
        for [first, second] in candidates(&latest, pairing).into_values() {
            let pairs = first.iter().zip(&second).map(|(&a, &b)| [a, b]);
            if first.len() == 1 && second.len() == 1 { &mut certain } else { &mut plausible }.extend(pairs);
        }
        latest = [Vec::new(), Vec::new()];
        while let Some(pair) =
            certain.pop().or_else(|| latest[0].is_empty().then(|| plausible.pop()).flatten())
        {
            if (0..2).all(|side| !pairing.0[side].contains_key(&pair[side])) {
                pairing.add(pair);
                (0..2).for_each(|side| latest[side].extend(&incident[side][&pair[side]]));
            }
        }
        if latest[0].is_empty() {
            break;
        }
    }
}

/// For each fact with one hole, the objects of each side that fill it.
fn candidates(facts: &[Vec<&Fact>; 2], pairing: &Pairing) -> BTreeMap<Fact, [Vec<u32>; 2]> {
    let mut candidates: BTreeMap<Fact, [Vec<u32>; 2]> = BTreeMap::new();
    for (side, facts) in facts.iter().enumerate() {
        for fact in facts.iter().map(|fact| pairing.apply(side, fact)) {
            if let [object] = fact.objects().collect::<Vec<_>>()[..] {
                candidates.entry(fact.renamed(|_| Cell::Object(0))).or_default()[side].push(object);
            }
        }
    }
    candidates
}
