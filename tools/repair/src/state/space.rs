//! The bounds of a repair: what may change, and the values that it may take.
//!
//! Every signature and field has a table. That of a signature which is no subset holds only the atoms
//! that are in none of its extensions, so creating or deleting an object is one change.
//!
//! ```text
//! sig File {}    sig Dir extends File {}    where File = {f, d} and Dir = {d}
//! the table of File holds f, and the table of Dir holds d
//! ```

use std::sync::Arc;

use embee_spec::{FieldId, Kind, Multiplicity, SigId, SigKind, TypedSpec};
use embee_state::{Integers, Part, Relation, State, StateValue};
use foldhash::HashSet;

use super::spares::{self, SpareDemand, SpareSupply};
use crate::RepairOptions;
use crate::region::ValueSet;

/// The signatures in order, and then the fields.
pub(crate) type TableId = usize;

/// A supply has as many spares as the state has atoms, within these limits.
const FEWEST_SPARES: u32 = 8;
const MOST_SPARES: u32 = 100_000;

/// What only the program behind a state can tell.
#[derive(Default)]
pub(crate) struct HeapTraits {
    /// Signatures of plain values, which hold just the values that fields hold.
    pub value_sigs: Vec<SigId>,
    /// Atoms that cannot be deleted.
    pub anchored: HashSet<StateValue>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum TableRole {
    /// A signature's own objects.
    Objects,
    /// A field, or a subset signature.
    Tuples,
    /// A signature of plain values, which holds whatever the fields hold. Like `Defined` and `Open` tables,
    /// it is never changed directly, so it adds nothing to the cost.
    Mentioned,
    /// Declared with `=`.
    Defined,
    /// Left open by the state.
    Open,
}

/// What may be added in one column.
#[derive(Default)]
pub(crate) struct Domain {
    /// Sorted.
    pub values: Vec<StateValue>,
    pub supplies: Vec<usize>,
    /// Any integer at all.
    pub has_integers: bool,
}

pub(crate) struct TableSchema {
    pub part: Part,
    pub role: TableRole,
    pub is_fixed: bool,
    /// At most one tuple has each prefix of all columns but the last.
    pub is_functional: bool,
    /// Every object of the owner's signature has a tuple.
    pub is_mandatory: bool,
    pub columns: Vec<Domain>,
}

pub(crate) struct RepairSpace {
    pub spec: Arc<TypedSpec>,
    /// Over a universe that has the spares.
    pub original: State,
    pub tables: Vec<TableSchema>,
    pub supplies: Vec<SpareSupply>,
    /// The strings that the specification spells out.
    pub literals: Vec<StateValue>,
    /// Objects whose fields are fixed.
    frozen: HashSet<StateValue>,
    anchored: HashSet<StateValue>,
}

impl RepairSpace {
    pub fn new(spec: Arc<TypedSpec>, state: &State, traits: HeapTraits, options: &RepairOptions) -> Self {
        let tables: Vec<TableSchema> =
            Part::all(&spec).map(|part| layout(&spec, state, &traits, options, part)).collect();
        let (original, supplies) = spares::widen(&spec, state, &demands(&spec, state, &tables, options));
        let texts = spec.string_literals(spec.constraints.iter().map(|constraint| constraint.formula));
        let literals = texts.into_iter().map(|text| original.universe.string(text)).collect();
        let frozen = fixed_sigs(&spec, options).flat_map(|sig| original[sig].cells()).collect();
        let mut space =
            Self { spec, original, tables, supplies, literals, frozen, anchored: traits.anchored };
        for table in 0..space.tables.len() {
            space.tables[table].columns = space.domains(table);
        }
        space
    }

    pub fn table_of(&self, part: Part) -> TableId {
        part.index(&self.spec)
    }

    pub fn field_tables(&self) -> std::ops::Range<TableId> {
        self.spec.sigs.len()..self.tables.len()
    }

    /// The tables whose union is the signature.
    pub fn tables_of(&self, sig: SigId) -> impl Iterator<Item = TableId> {
        let later = self.spec.sig_ids().skip(sig.index());
        later.filter(move |&lower| self.spec.is_under(lower, sig)).map(SigId::index)
    }

    pub fn initial(&self, table: TableId) -> Relation {
        let (part, role) = (self.tables[table].part, self.tables[table].role);
        let (Part::Sig(sig), TableRole::Objects) = (part, role) else { return self.original[part].clone() };
        let extensions: Vec<SigId> = self.spec.extensions(sig).collect();
        let mut own = self.original[sig].cells();
        own.retain(|&atom| extensions.iter().all(|&lower| !self.original[lower].contains(&[atom])));
        Relation::from_cells(1, own)
    }

    pub fn may_remove(&self, table: TableId, tuple: &[StateValue]) -> bool {
        let layout = &self.tables[table];
        let is_held = layout.role == TableRole::Objects && self.anchored.contains(&tuple[0]);
        !(layout.is_fixed || is_held || self.frozen.contains(&tuple[0]))
    }

    /// The supply that a value is a spare of, with its place there.
    pub fn spare(&self, value: StateValue) -> Option<(usize, u32)> {
        self.supplies.iter().enumerate().find_map(|(index, supply)| Some((index, supply.place(value)?)))
    }

    /// As [`ValueSet::contains`], where a generic spare stands for all of its supply.
    pub fn admits(&self, values: &ValueSet, value: StateValue) -> bool {
        let by_proxy = |(supply, _): (usize, u32)| values.contains(self.supplies[supply].generic());
        values.contains(value) || (values.listed().is_some() && self.spare(value).is_some_and(by_proxy))
    }

    /// The fields in which every object of the signature must have a tuple.
    pub fn mandatory_fields(&self, sig: SigId) -> impl Iterator<Item = TableId> {
        let is_own = move |&field: &FieldId| self.spec.is_under(sig, self.spec[field].owner);
        let tables = self.spec.field_ids().filter(is_own).map(|field| self.table_of(Part::Field(field)));
        tables.filter(|&table| self.tables[table].is_mandatory)
    }

    /// The fewest changes that give a new object of this supply.
    pub fn creation_cost(&self, supply: usize) -> usize {
        1 + self.supplies[supply].sig.map_or(0, |sig| self.mandatory_fields(sig).count())
    }

    fn domains(&self, table: TableId) -> Vec<Domain> {
        let layout = &self.tables[table];
        let mut columns = match layout.part {
            Part::Sig(sig) if layout.role == TableRole::Objects => {
                let own = (0..self.supplies.len()).filter(|&supply| self.supplies[supply].sig == Some(sig));
                vec![Domain { supplies: own.collect(), ..Domain::default() }]
            }
            Part::Sig(sig) => vec![self.domain(&[Kind::Sig(sig)])],
            Part::Field(field) => {
                let later = self.spec[field].columns.iter().map(|column| self.domain(&column.kinds));
                [self.domain(&[Kind::Sig(self.spec[field].owner)])].into_iter().chain(later).collect()
            }
        };
        if layout.role == TableRole::Tuples {
            columns[0].values.retain(|owner| !self.frozen.contains(owner));
        }
        columns
    }

    fn domain(&self, kinds: &[Kind]) -> Domain {
        let (mut domain, mut pending) = (Domain::default(), kinds.to_vec());
        let supplies = || 0..self.supplies.len();
        while let Some(kind) = pending.pop() {
            match (kind, self.original.integers) {
                (Kind::Sig(sig), _) => match &self.spec[sig].kind {
                    SigKind::Subset { parents, .. } => pending.extend(parents),
                    _ => {
                        domain.values.extend(self.original[sig].cells());
                        let fits = |&supply: &usize| {
                            self.supplies[supply].sig.is_some_and(|s| self.spec.is_under(s, sig))
                        };
                        domain.supplies.extend(supplies().filter(fits));
                    }
                },
                (Kind::String, _) => {
                    domain.values.extend(self.original.strings.cells());
                    domain.supplies.extend(supplies().filter(|&supply| self.supplies[supply].sig.is_none()));
                }
                // No search starts for a specification that has these.
                (Kind::Decimal | Kind::Instant, _) => {}
                (Kind::Univ, _) => {
                    pending.extend(self.spec.top_level_sigs().map(Kind::Sig).chain([Kind::Int, Kind::String]))
                }
                (Kind::Int | Kind::SeqInt, Integers::Exact) => domain.has_integers = true,
                (Kind::SeqInt, Integers::Wrapping { max_seq, .. }) => {
                    domain.values.extend((0..max_seq).map(StateValue::index))
                }
                (Kind::Int, Integers::Wrapping { bit_width, .. }) => {
                    domain.values.extend(
                        embee_sat::integers_of_width(bit_width, MOST_SPARES as usize).unwrap_or_default(),
                    );
                }
            }
        }
        domain.values.sort_unstable();
        domain.values.dedup();
        domain.supplies.sort_unstable();
        domain.supplies.dedup();
        domain
    }
}

/// The fixed signatures that own their objects, as a subset does not.
fn fixed_sigs(spec: &TypedSpec, options: &RepairOptions) -> impl Iterator<Item = SigId> {
    spec.primary_sigs().filter(|&sig| options.fixed.contains(&Part::Sig(sig)))
}

fn layout(
    spec: &TypedSpec,
    state: &State,
    traits: &HeapTraits,
    options: &RepairOptions,
    part: Part,
) -> TableSchema {
    let role = match part {
        _ if state.open.contains(&part) => TableRole::Open,
        Part::Field(field) if spec[field].definition.is_some() => TableRole::Defined,
        Part::Sig(sig) if matches!(spec[sig].kind, SigKind::Subset { exact: true, .. }) => TableRole::Defined,
        Part::Sig(sig) if traits.value_sigs.contains(&sig) && !options.fixed.contains(&part) => {
            TableRole::Mentioned
        }
        Part::Sig(sig) if !spec[sig].is_subset() => TableRole::Objects,
        _ => TableRole::Tuples,
    };
    let is_named = |sig: SigId| spec.ancestry(sig).any(|upper| options.fixed.contains(&Part::Sig(upper)));
    let (is_fixed, last) = match part {
        Part::Sig(sig) => {
            (is_named(sig) || (role == TableRole::Objects && !may_vary(spec, state, options, sig)), None)
        }
        Part::Field(field) => {
            let is_order = spec.orderings.iter().any(|ordering| ordering.holder == spec[field].owner);
            let is_fixed = is_order || is_named(spec[field].owner) || options.fixed.contains(&part);
            (is_fixed, spec[field].columns.last().and_then(|column| column.multiplicity))
        }
    };
    let is_total =
        matches!(part, Part::Field(f) if spec[f].columns.len() == 1 && !spec[spec[f].owner].is_subset());
    TableSchema {
        part,
        role,
        is_fixed: is_fixed || !matches!(role, TableRole::Objects | TableRole::Tuples),
        is_functional: matches!(last, Some(Multiplicity::One | Multiplicity::Lone)),
        is_mandatory: role == TableRole::Tuples
            && is_total
            && matches!(last, Some(Multiplicity::One | Multiplicity::Some)),
        columns: Vec::new(),
    }
}

/// Whether objects of just this signature may come and go. An order has no place for a new one.
fn may_vary(spec: &TypedSpec, state: &State, options: &RepairOptions, sig: SigId) -> bool {
    let is_settled = |upper: SigId| {
        let is_ordered = spec.orderings.iter().any(|ordering| {
            ordering.elements == Kind::Sig(upper) && !state.open.contains(&Part::Field(ordering.next))
        });
        is_ordered
            || (upper == sig && spec[sig].multiplicity == Some(Multiplicity::One) && state[sig].len() == 1)
    };
    options.objects_vary && !spec.ancestry(sig).any(is_settled)
}

fn demands(
    spec: &TypedSpec,
    state: &State,
    tables: &[TableSchema],
    options: &RepairOptions,
) -> Vec<SpareDemand> {
    let plenty = state.universe.atom_count().clamp(FEWEST_SPARES, MOST_SPARES);
    let of_sig = |(sig, layout): (SigId, &TableSchema)| {
        let is_concrete = !spec[sig].is_abstract || spec.extensions(sig).next().is_none();
        let is_object = layout.role == TableRole::Objects;
        let len =
            if is_object { options.most_new.map_or(plenty, |most| most.min(MOST_SPARES)) } else { plenty };
        let is_wanted = layout.role == TableRole::Mentioned || (is_object && is_concrete && !layout.is_fixed);
        (is_wanted && len > 0).then_some(SpareDemand { sig: Some(sig), is_object, len })
    };
    let mut kinds = spec.fields.iter().flat_map(|field| &field.columns).flat_map(|column| &column.kinds);
    let has_strings = kinds.any(|kind| matches!(kind, Kind::String | Kind::Univ))
        && state.integers == Integers::Exact
        && spec.orderings.iter().all(|ordering| ordering.elements != Kind::String);
    let strings = has_strings.then_some(SpareDemand { sig: None, is_object: false, len: plenty });
    spec.sig_ids().zip(tables).filter_map(of_sig).chain(strings).collect()
}
