//! How the state of a lone JSON record depends on the values of its members.
//!
//! If the mapping only copies members into fields, two records with the same members have the same state but
//! for those fields. For `one sig Root { file: Int, level: Level }`, the member `file` is copied, `level`
//! chooses an atom, and `message` makes no difference.

use embee_heap::{Format, Scalar};
use embee_spec::{FieldId, Instant};
use embee_state::{Atom, Universe, Value};

use crate::plan::{Member, SigSource, Source};
use crate::target::Target;
use crate::{Identity, Mapped, names};

/// What a member's value does to the state.
pub enum Role {
    Unread,
    /// It is the record's one value in this field.
    Copied(FieldId, Column),
    Other,
}

/// A column that takes a JSON scalar without a look at anything else.
#[derive(Clone, Copy)]
pub enum Column {
    Int,
    Decimal,
    String,
    Instant,
}

impl Column {
    fn of(target: &Target) -> Option<Self> {
        (target.tops.is_empty() && target.keys.is_empty() && !target.seq).then_some(())?;
        match (target.int, target.decimal, target.string, target.instant) {
            (true, false, false, false) => Some(Self::Int),
            (true, true, false, false) => Some(Self::Decimal),
            (false, false, true, false) => Some(Self::String),
            (false, false, false, true) => Some(Self::Instant),
            _ => None,
        }
    }

    /// `None` for a scalar of which only the whole mapping can say what it is here.
    pub fn cell(self, scalar: &Scalar<'_>, universe: &Universe) -> Option<Value> {
        match (self, scalar) {
            (Self::Int, Scalar::Number(digits)) => Value::small(digits.parse().ok()?),
            (Self::Decimal, Scalar::Number(digits)) => universe.parse_decimal(digits),
            (Self::String, Scalar::Text(text)) => Some(universe.string(text)),
            (Self::Instant, Scalar::Text(text)) => Instant::parse(text).map(|time| universe.instant(time)),
            _ => None,
        }
    }
}

impl Mapped {
    /// The atom of the one object of a plain JSON document, if the mapping only reads its members by name.
    pub fn lone_record(&self) -> Option<Atom> {
        let (plan, rules) = (&self.census.plan, &self.census.rules);
        let is_plain = self.heap.metadata().format == Format::PlainJson
            && self.heap.object_count() == 1
            && plan.program.is_none()
            && [&rules.keys, &rules.equals, &rules.orders].iter().all(|lines| lines.is_empty())
            && rules.lengths.is_empty()
            && plan.fields.iter().flatten().all(|source| matches!(source, Source::Member(_)))
            && self.defects.is_empty()
            && self.unknown.is_empty();
        is_plain.then_some(())?;
        let mut atoms = self.census.atoms_of(crate::reader::Item::object(0));
        atoms
            .next()
            .filter(|&atom| atoms.next().is_none() && matches!(self.identity(atom), Identity::Object(_)))
    }

    /// For a member of [`Self::lone_record`].
    pub fn role_of(&self, record: Atom, name: &str) -> Role {
        let (plan, rules) = (&self.census.plan, &self.census.rules);
        let may_read = |member: &Member| {
            let is_stored =
                member.column(&self.heap, self.heap.type_index(0)).is_some_and(|(own, _)| own == name);
            is_stored || names::fits_member(name, &member.name)
        };
        let chooses =
            |sig: &SigSource| matches!(sig, SigSource::Flag(it) | SigSource::Tagged(it, _) if may_read(it));
        let reads =
            |field: &FieldId| matches!(&plan.fields[field.index()], Some(Source::Member(it)) if may_read(it));
        match rules.spec.field_ids().filter(reads).collect::<Vec<_>>()[..] {
            _ if plan.sigs.iter().any(chooses) => Role::Other,
            [] => Role::Unread,
            [field] if self.program_field(field, record) == Some(name) => {
                match &rules.targets[field.index()][..] {
                    [target] => Column::of(target).map_or(Role::Other, |column| Role::Copied(field, column)),
                    _ => Role::Other,
                }
            }
            _ => Role::Other,
        }
    }
}
