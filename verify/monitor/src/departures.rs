//! Sees to it that objects which have left the run cost no time.
//!
//! An absent object is in no relation, so two with the same obligations fare alike until one comes back, unless
//! those obligations look back. One of them then represents the rest. The invariant is that each represented object
//! has the obligations of its representative, and gets its own copy of them when either comes back.
//!
//! If a thousand finished jobs each owe `always j.cost' = j.cost`, that is checked once a step.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use embee_state::{Atom, StateValue};

use crate::atoms::{Atoms, FRESH, ObjectKey};
use crate::compile::MonitorProgram;
use crate::diagram::ValueIds;
use crate::term::Residual;

/// Frees what atoms it can of those last seen before `step`.
pub fn retire<K: ObjectKey>(
    atoms: &mut Atoms<K>,
    ids: &mut ValueIds,
    program: &MonitorProgram,
    terms: &mut [Residual],
    step: usize,
) {
    let mut absent: Vec<_> = atoms.last_seen().filter(|&(_, seen)| seen < step).collect();
    // Whichever stands for the most objects stays, so that few have to be moved.
    absent.sort_by_key(|&(atom, seen)| (Reverse(atoms.represented_count(atom)), seen));
    let mut obligations = obligations_of(absent.iter().map(|&(atom, _)| atom).collect(), terms);
    let mut representatives: BTreeMap<Vec<(usize, Residual)>, Atom> = BTreeMap::new();
    let mut retired = BTreeSet::new();
    for (atom, _) in absent {
        let Some(mut own) = obligations.remove(&atom) else { continue };
        own.sort();
        let mut looks_back = false;
        own.iter()
            .for_each(|(_, term)| term.for_each_obligation(|it| looks_back |= program[it.node].looks_back));
        if looks_back && ids.find(StateValue::atom(atom)).is_some() {
            continue;
        }
        let is_remembered = !own.is_empty() || program.watches_arrivals();
        let representative = is_remembered.then(|| *representatives.entry(own).or_insert(atom));
        if representative != Some(atom) {
            atoms.retire(atom, representative, ids);
            retired.insert(atom);
        }
    }
    if retired.is_empty() {
        return;
    }
    let is_kept = |conjunct: &&Residual| !mentions(conjunct, |atom| retired.contains(&atom));
    for term in terms.iter_mut().filter(|term| mentions(term, |atom| retired.contains(&atom))) {
        *term = Residual::join(true, term.conjuncts().iter().filter(is_kept).cloned());
    }
}

/// For each absent atom that shares no conjunct with another: its conjuncts, about the fresh value instead.
fn obligations_of(absent: BTreeSet<Atom>, terms: &[Residual]) -> BTreeMap<Atom, Vec<(usize, Residual)>> {
    let mut obligations: BTreeMap<_, _> = absent.iter().map(|&atom| (atom, Vec::new())).collect();
    for (property, term) in terms.iter().enumerate() {
        for conjunct in term.conjuncts() {
            let mut mentioned = BTreeSet::new();
            conjunct.for_each_atom(|atom| mentioned.extend(absent.get(&atom)));
            for &atom in &mentioned {
                match obligations.get_mut(&atom) {
                    Some(own) if mentioned.len() == 1 => own.push((property, conjunct.renamed(atom, FRESH))),
                    _ => drop(obligations.remove(&atom)),
                }
            }
        }
    }
    obligations
}

/// Gives the second atom of each pair a copy of the first one's obligations.
pub fn split(terms: &mut [Residual], pairs: &[(Atom, Atom)]) {
    for &(from, to) in pairs {
        for term in terms.iter_mut() {
            let shared = term.conjuncts().iter().filter(|conjunct| mentions(conjunct, |atom| atom == from));
            let copies: Vec<_> = shared.map(|conjunct| conjunct.renamed(from, to)).collect();
            *term = Residual::join(true, [std::mem::replace(term, Residual::True)].into_iter().chain(copies));
        }
    }
}

fn mentions(term: &Residual, is_sought: impl Fn(Atom) -> bool) -> bool {
    let mut found = false;
    term.for_each_atom(|atom| found |= is_sought(atom));
    found
}
