//! Describes which program values one column of a field accepts. It depends on the specification and the
//! `[key]` lines, and on no heap.
//!
//! ```text
//! sig Dir { entries: String -> lone File }
//! column 1    accepts strings
//! column 2    accepts at most one atom of File, or a key of one if File has a [key] line
//! ```
//!
//! Invariant: the top-level signatures of a column ascend, so a value that several have is the atom of the
//! first.

use embee_spec::{DeclaredColumn, Kind, Multiplicity, SigId, SigKind, TypedSpec};

#[derive(Clone, Debug, Default)]
pub(crate) struct ColumnTarget {
    pub int: bool,
    /// The index of a `seq`.
    pub seq: bool,
    pub string: bool,
    pub decimal: bool,
    pub instant: bool,
    /// One of its signatures is ordered.
    pub is_ordered: bool,
    /// Many atoms may follow one prefix, so a list unfolds here.
    pub many: bool,
    /// The top-level signatures, in ascending order.
    pub tops: Vec<SigId>,
    /// The `[key]` lines through which a scalar here is looked up.
    pub keys: Vec<usize>,
    /// As the user would write the column.
    pub label: String,
}

impl ColumnTarget {
    pub fn new(spec: &TypedSpec, column: &DeclaredColumn, keyed: &[SigId]) -> Self {
        let has = |kinds: &[Kind]| column.kinds.iter().any(|kind| kinds.contains(kind));
        let takes = |kind: Kind| has(&[kind]) || has(&[Kind::Univ]) && spec.opens_module_of(kind);
        let related =
            |a: SigId, b: SigId| spec.ancestry(a).any(|s| s == b) || spec.ancestry(b).any(|s| s == a);
        let is_keyed = |&key: &usize| {
            column.kinds.iter().any(|kind| matches!(kind, Kind::Sig(sig) if related(*sig, keyed[key])))
        };
        let labels: Vec<_> = column
            .kinds
            .iter()
            .map(|&kind| spec.kind_name(if kind == Kind::SeqInt { Kind::Int } else { kind }))
            .collect();
        Self {
            int: has(&[Kind::Int, Kind::SeqInt, Kind::Decimal, Kind::Univ]),
            decimal: takes(Kind::Decimal),
            instant: takes(Kind::Instant),
            is_ordered: spec.orderings.iter().any(|ordering| column.kinds.contains(&ordering.elements)),
            seq: has(&[Kind::SeqInt]),
            string: has(&[Kind::String, Kind::Univ]),
            many: matches!(column.multiplicity, None | Some(Multiplicity::Some)),
            tops: tops(spec, &column.kinds),
            keys: (0..keyed.len()).filter(is_keyed).collect(),
            label: labels.join(" + "),
        }
    }

    /// Whether it holds only numbers or times, so that anything else there is bad input.
    pub fn is_only_numeric(&self) -> bool {
        (self.int || self.instant) && !self.string && self.tops.is_empty()
    }
}

/// The top-level signatures that the atoms of these kinds lie in, in ascending order.
pub(crate) fn tops(spec: &TypedSpec, kinds: &[Kind]) -> Vec<SigId> {
    let (mut pending, mut found) = (kinds.to_vec(), Vec::new());
    while let Some(kind) = pending.pop() {
        match kind {
            Kind::Sig(sig) => match &spec[sig].kind {
                SigKind::TopLevel => found.push(sig),
                SigKind::Extends(parent) => pending.push(Kind::Sig(*parent)),
                SigKind::Subset { parents, .. } => pending.extend(parents),
            },
            Kind::Univ => found.extend(spec.sig_ids().filter(|&sig| spec[sig].kind == SigKind::TopLevel)),
            Kind::Int | Kind::SeqInt | Kind::String | Kind::Decimal | Kind::Instant => {}
        }
    }
    found.sort_unstable();
    found.dedup();
    found
}
