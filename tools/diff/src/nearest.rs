//! Pairs up the objects of two states that differ, so that few tuples are left to show.
//!
//! This only serves the explanation, so it is greedy.

use std::collections::BTreeMap;
use std::time::Duration;

use embee_state::Deadline;
use foldhash::{HashMap, HashSet};

use super::fact::{FactCell, ObjectPairing, ObservedTuple};
use super::isomorphism::IsomorphismSearch;
use super::observe::RESULT;

/// For an exact pairing of the states, which exists if only the results differ.
const EXACT_TIME: Duration = Duration::from_secs(1);

/// The facts of each side that the other lacks.
pub(super) fn differing(
    facts: [&[ObservedTuple]; 2],
    mut pairing: ObjectPairing,
) -> [Vec<&ObservedTuple>; 2] {
    // The state is the better guide: a wrong result should show as that, and not as wrong links.
    let states = facts.map(|facts| &facts[..facts.partition_point(|fact| fact.relation != RESULT)]);
    let pinned =
        [0, 1].map(|side| states[side].iter().map(|fact| pairing.apply(side, fact)).collect::<Vec<_>>());
    match IsomorphismSearch::new([&pinned[0], &pinned[1]]).run(Deadline::after(Some(EXACT_TIME))) {
        Ok(Some(pairs)) => pairs.into_iter().for_each(|pair| pairing.add(pair)),
        _ => pair_up(states, &mut pairing),
    }
    let paired = [0, 1].map(|side| {
        let paired = facts[side].iter().map(|fact| pairing.apply(side, fact));
        paired.filter(|fact| fact.objects().next().is_none()).collect::<HashSet<_>>()
    });
    [0, 1].map(|side| {
        facts[side].iter().filter(|fact| !paired[1 - side].contains(&pairing.apply(side, fact))).collect()
    })
}

fn pair_up(facts: [&[ObservedTuple]; 2], pairing: &mut ObjectPairing) {
    let incident = facts.map(|facts| {
        let mut incident: HashMap<u32, Vec<&ObservedTuple>> = HashMap::default();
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
fn candidates(
    facts: &[Vec<&ObservedTuple>; 2],
    pairing: &ObjectPairing,
) -> BTreeMap<ObservedTuple, [Vec<u32>; 2]> {
    let mut candidates: BTreeMap<ObservedTuple, [Vec<u32>; 2]> = BTreeMap::new();
    for (side, facts) in facts.iter().enumerate() {
        for fact in facts.iter().map(|fact| pairing.apply(side, fact)) {
            if let [object] = fact.objects().collect::<Vec<_>>()[..] {
                candidates.entry(fact.renamed(|_| FactCell::Object(0))).or_default()[side].push(object);
            }
        }
    }
    candidates
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wrong_result_is_not_blamed_on_the_links() {
        let fact = |relation, objects: &[u32]| ObservedTuple {
            step: 0,
            relation,
            cells: objects.iter().map(|&object| FactCell::Object(object)).collect(),
        };
        let state = |[head, tail]: [u32; 2]| vec![fact(2, &[head]), fact(2, &[tail]), fact(3, &[head, tail])];
        let first = [state([0, 1]), vec![fact(RESULT, &[1])]].concat();
        let second = [state([1, 0]), vec![fact(RESULT, &[1])]].concat();
        assert_eq!(differing([&first, &second], ObjectPairing::default()), [[&first[3]], [&second[3]]]);
    }
}
