//! Objects that have left the run cost no time.
//!
//! An absent object is in no relation, so two with the same past and the same obligations fare alike
//! until one comes back. One of them stands for the rest. One that is like a stranger is forgotten.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use embee_state::Atom;

use crate::atoms::{Atoms, Key, STRANGER};
use crate::frames::Frames;
use crate::term::Term;

/// All that can tell an absent object from another: its past, and its obligations by property.
type Traits = (Vec<bool>, Vec<(usize, Term)>);

/// Frees what atoms it can of those last seen before `step`. With `remember`, no object is forgotten.
pub fn retire<K: Key>(
    atoms: &mut Atoms<K>,
    frames: &mut Frames,
    terms: &mut [Term],
    step: usize,
    remember: bool,
) {
    let mut absent: Vec<_> = atoms.last_seen().filter(|&(_, seen)| seen < step).collect();
    // Whichever stands for the most objects stays, so that few have to be moved.
    absent.sort_by_key(|&(atom, seen)| (Reverse(atoms.double_count(atom)), seen));
    let mut obligations = obligations_of(absent.iter().map(|&(atom, _)| atom).collect(), terms);
    let mut stand_ins: BTreeMap<Traits, Atom> = BTreeMap::new();
    let mut retired = BTreeSet::new();
    for (atom, _) in absent {
        let Some(mut own) = obligations.remove(&atom) else { continue };
        own.sort();
        let past = frames.past_of(atom);
        let is_like_a_stranger = own.is_empty() && !past.contains(&true);
        let stand_in =
            (remember || !is_like_a_stranger).then(|| *stand_ins.entry((past, own)).or_insert(atom));
        if stand_in != Some(atom) {
            atoms.retire(atom, stand_in);
            retired.insert(atom);
        }
    }
    if retired.is_empty() {
        return;
    }
    frames.copy_past(&retired.iter().map(|&atom| (STRANGER, atom)).collect::<Vec<_>>());
    let is_kept = |conjunct: &&Term| !mentions(conjunct, |atom| retired.contains(&atom));
    for term in terms.iter_mut().filter(|term| mentions(term, |atom| retired.contains(&atom))) {
        *term = Term::join(true, term.conjuncts().iter().filter(is_kept).cloned());
    }
}

/// For each absent atom that shares no conjunct with another: its conjuncts, about the stranger instead.
fn obligations_of(absent: BTreeSet<Atom>, terms: &[Term]) -> BTreeMap<Atom, Vec<(usize, Term)>> {
    let mut obligations: BTreeMap<_, _> = absent.iter().map(|&atom| (atom, Vec::new())).collect();
    for (property, term) in terms.iter().enumerate() {
        for conjunct in term.conjuncts() {
            let mut mentioned = BTreeSet::new();
            conjunct.for_each_atom(|atom| mentioned.extend(absent.get(&atom)));
            for &atom in &mentioned {
                match obligations.get_mut(&atom) {
                    Some(own) if mentioned.len() == 1 => {
                        own.push((property, conjunct.renamed(atom, STRANGER)))
                    }
                    _ => drop(obligations.remove(&atom)),
                }
            }
        }
    }
    obligations
}

/// Gives the second atom of each pair a copy of the first one's past and obligations.
pub fn split(frames: &mut Frames, terms: &mut [Term], pairs: &[(Atom, Atom)]) {
    if pairs.is_empty() {
        return;
    }
    frames.copy_past(pairs);
    for &(from, to) in pairs {
        for term in terms.iter_mut() {
            let shared = term.conjuncts().iter().filter(|conjunct| mentions(conjunct, |atom| atom == from));
            let copies: Vec<_> = shared.map(|conjunct| conjunct.renamed(from, to)).collect();
            *term = Term::join(true, [std::mem::replace(term, Term::True)].into_iter().chain(copies));
        }
    }
}

fn mentions(term: &Term, is_sought: impl Fn(Atom) -> bool) -> bool {
    let mut found = false;
    term.for_each_atom(|atom| found |= is_sought(atom));
    found
}
