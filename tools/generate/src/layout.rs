//! The tuples of a scope, in the order in which they are decided and compared.
//!
//! First comes which atoms exist, and then each atom's own tuples, atoms nearer to a root first. A
//! state must be no less in this order than its image under a swap of two neighbouring atoms. For
//! objects that a root reaches, that demands a breadth-first numbering, which leaves one state of
//! each kind. Elsewhere it leaves a few.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use embee_sat::{Lit, Problem};
use embee_spec::{SigKind, TypedSpec};
use embee_state::{Part, StateValue};
use foldhash::HashMap;

pub(crate) struct TupleEntry {
    pub part: Part,
    pub tuple: Vec<StateValue>,
    pub lit: Lit,
}

pub(crate) struct TupleOrder {
    pub fixed: Vec<TupleEntry>,
    /// In the order of decision.
    pub free: Vec<TupleEntry>,
    /// Atoms that no bound tells apart.
    classes: Vec<Vec<StateValue>>,
}

impl TupleOrder {
    pub fn new(spec: &TypedSpec, problem: &Problem<'_>) -> Self {
        let entries = Part::all(spec).flat_map(|part| {
            problem.tuples(part, 0).into_iter().map(move |(tuple, lit)| TupleEntry { part, tuple, lit })
        });
        let (fixed, mut free): (Vec<TupleEntry>, Vec<TupleEntry>) =
            entries.partition(|entry| entry.lit == Lit::TRUE);
        let classes = by_distance(classes(&fixed, &free), &free);
        let rank: HashMap<StateValue, usize> = classes.iter().flatten().copied().zip(0..).collect();
        free.sort_by_key(|entry| match entry.part {
            Part::Sig(sig) if spec[sig].kind == SigKind::TopLevel => None,
            _ => Some(rank.get(&entry.tuple[0]).copied().unwrap_or(usize::MAX)),
        });
        Self { fixed, free, classes }
    }

    pub fn break_symmetry(&self, problem: &mut Problem<'_>) {
        let positions: HashMap<(Part, &[StateValue]), usize> =
            self.free.iter().map(|entry| (entry.part, &entry.tuple[..])).zip(0..).collect();
        for pair in self.classes.iter().flat_map(|class| class.windows(2)) {
            let swap = |&value: &StateValue| {
                pair.iter().position(|&atom| atom == value).map_or(value, |side| pair[1 - side])
            };
            let moved = self
                .free
                .iter()
                .enumerate()
                .filter(|(_, entry)| entry.tuple.iter().any(|value| pair.contains(value)));
            let compared = moved.filter_map(|(position, entry)| {
                let image = positions[&(entry.part, &entry.tuple.iter().map(swap).collect::<Vec<_>>()[..])];
                (position < image).then(|| (entry.lit, self.free[image].lit))
            });
            let leads = problem.circuit().lexically_at_least(&compared.collect::<Vec<_>>());
            problem.add_clause(&[leads]);
        }
    }
}

/// A scope's bounds on fields are products of signatures, so atoms with the same bounds in every
/// signature are interchangeable, unless a fixed order names them.
fn classes(fixed: &[TupleEntry], free: &[TupleEntry]) -> Vec<Vec<StateValue>> {
    let mut marks: BTreeMap<StateValue, Vec<(Part, Option<StateValue>, bool)>> = BTreeMap::new();
    for entry in fixed.iter().chain(free) {
        let (is_field, is_fixed) = (matches!(entry.part, Part::Field(_)), entry.lit == Lit::TRUE);
        for &atom in entry.tuple.iter().filter(|value| value.as_atom().is_some() && (is_fixed || !is_field)) {
            marks.entry(atom).or_default().push((entry.part, is_field.then_some(atom), is_fixed));
        }
    }
    let mut classes: BTreeMap<_, Vec<StateValue>> = BTreeMap::new();
    marks.into_iter().for_each(|(atom, marks)| classes.entry(marks).or_default().push(atom));
    classes.into_values().collect()
}

/// Single atoms first, then the classes that nothing else points to, and after each what it points to.
fn by_distance(classes: Vec<Vec<StateValue>>, free: &[TupleEntry]) -> Vec<Vec<StateValue>> {
    let class_of: HashMap<StateValue, usize> = classes
        .iter()
        .enumerate()
        .flat_map(|(class, atoms)| atoms.iter().map(move |&atom| (atom, class)))
        .collect();
    let mut targets = vec![BTreeSet::new(); classes.len()];
    for entry in free {
        let Some(&owner) = class_of.get(&entry.tuple[0]) else { continue };
        targets[owner].extend(
            entry.tuple[1..]
                .iter()
                .filter_map(|value| class_of.get(value).copied())
                .filter(|&class| class != owner),
        );
    }
    let mut roots: Vec<usize> = (0..classes.len()).collect();
    roots.sort_by_cached_key(|class| {
        (classes[*class].len() > 1, targets.iter().any(|targets| targets.contains(class)))
    });
    let singles = roots.partition_point(|&class| classes[class].len() == 1);
    let (mut queue, mut roots): (VecDeque<usize>, _) =
        (roots[..singles].iter().copied().collect(), roots.iter().copied());
    let mut classes: Vec<Option<Vec<StateValue>>> = classes.into_iter().map(Some).collect();
    let mut ordered = Vec::new();
    while let Some(class) = queue.pop_front().or_else(|| roots.next()) {
        if let Some(atoms) = classes[class].take() {
            ordered.push(atoms);
            queue.extend(&targets[class]);
        }
    }
    ordered
}
