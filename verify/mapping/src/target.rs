//! What a declared column accepts.

use embee_spec::{Column, Kind, Multiplicity, SigId, SigKind, Spec};

#[derive(Clone, Debug, Default)]
pub(crate) struct Target {
    pub int: bool,
    /// The index of a `seq`.
    pub seq: bool,
    pub string: bool,
    /// Many atoms may follow one prefix, so a list unfolds here.
    pub many: bool,
    /// The top-level signatures, in ascending order.
    pub tops: Vec<SigId>,
    /// The `[key]` lines through which a scalar here is looked up.
    pub keys: Vec<usize>,
    /// As the user would write the column.
    pub label: String,
}

impl Target {
    pub fn new(spec: &Spec, column: &Column, keyed: &[SigId]) -> Self {
        let has = |kinds: &[Kind]| column.kinds.iter().any(|kind| kinds.contains(kind));
        let related =
            |a: SigId, b: SigId| spec.ancestry(a).any(|s| s == b) || spec.ancestry(b).any(|s| s == a);
        let is_keyed = |&key: &usize| {
            column.kinds.iter().any(|kind| matches!(kind, Kind::Sig(sig) if related(*sig, keyed[key])))
        };
        let labels: Vec<_> = column.kinds.iter().map(|&kind| kind_name(spec, kind)).collect();
        Self {
            int: has(&[Kind::Int, Kind::SeqInt, Kind::Univ]),
            seq: has(&[Kind::SeqInt]),
            string: has(&[Kind::String, Kind::Univ]),
            many: matches!(column.multiplicity, None | Some(Multiplicity::Some)),
            tops: tops(spec, &column.kinds),
            keys: (0..keyed.len()).filter(is_keyed).collect(),
            label: labels.join(" + "),
        }
    }

    pub fn is_only_int(&self) -> bool {
        self.int && !self.string && self.tops.is_empty()
    }
}

fn kind_name(spec: &Spec, kind: Kind) -> &str {
    match kind {
        Kind::Sig(sig) => &spec[sig].name,
        Kind::Int | Kind::SeqInt => "Int",
        Kind::String => "String",
        Kind::Decimal | Kind::Instant | Kind::Univ => spec.kind_name(kind),
    }
}

/// The top-level signatures that the atoms of these kinds lie in, in ascending order.
pub(crate) fn tops(spec: &Spec, kinds: &[Kind]) -> Vec<SigId> {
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
