//! Decides where each signature gets its atoms. Each has exactly one [`SigSource`], and parents are decided
//! before their extensions.
//!
//! ```text
//! sig Node {}            and a type Node exists    the objects of that type
//! one sig Empty {}       and no such type          a constant
//! sig Red in Node {}     and no such type          the nodes whose field `red` is true
//! sig Key {}             and no such type          open: whatever reaches it through a field
//! ```

use embee_heap::TypeIndex;
use embee_spec::{Diagnostic, Kind, Multiplicity, SigId, SigKind};

use super::{Drafter, EnumChoice, ValueSource};
use crate::datum::Datum;
use crate::member::Member;
use crate::names;
use crate::raw::{NameUse, RawQuery};
use crate::rules::{Line, MappingRule, Tag};
use crate::types::Selection;

#[derive(Debug)]
pub(crate) enum SigSource {
    Types(Vec<TypeIndex>),
    Expression(RawQuery),
    /// The objects whose member has the value.
    Tagged(Member, Datum<'static>),
    /// One atom, which takes the enum value, string or Boolean of this name.
    Constant(String),
    /// The atoms of its parents whose Boolean field is true.
    Flag(Member),
    /// Whatever reaches it through a field.
    Open,
    /// Declared with `=`: all of its parents.
    Parents,
    Free,
    /// Only the atoms of its extensions.
    Nothing,
}

impl SigSource {
    /// Whether it says by itself which objects the signature has.
    pub fn takes_objects(&self) -> bool {
        matches!(self, Self::Types(_) | Self::Expression(_) | Self::Tagged(..))
    }
}

/// What the atoms of one top-level signature are made from.
#[derive(Debug, Default)]
pub(crate) struct Family {
    /// Ordered so that the objects of each extension lie together.
    pub types: Vec<TypeIndex>,
    pub constants: Vec<(String, SigId)>,
    pub is_open: bool,
    /// It reads a field of its own objects, which a bare container or a tuple cannot have.
    pub needs_members: bool,
    pub merging: Merging,
}

/// Which equal objects of a value type are one atom.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Merging {
    #[default]
    Never,
    /// The signature is only ever held in sets, so equal items of one list stay apart.
    AcrossLists,
    Always,
    /// Equal copies are one atom too: the objects of JSON and serde, which have no identity to keep.
    WithCopies,
}

impl Drafter<'_> {
    /// `earlier` has the sources of the signatures before this one, its ancestors among them.
    pub(super) fn sig_source(&mut self, sig: SigId, earlier: &[SigSource]) -> Result<SigSource, Diagnostic> {
        let declared = &self.rules.spec[sig];
        let (name, span, selection) = match &self.rules.sigs[sig.index()] {
            MappingRule::Free => return Ok(SigSource::Free),
            _ if matches!(declared.kind, SigKind::Subset { exact: true, .. }) => {
                return Ok(SigSource::Parents);
            }
            MappingRule::Tagged(Tag { member, value }) => {
                return Ok(SigSource::Tagged(
                    Member::find(self.types.heap, &member.text, member.span),
                    value.clone(),
                ));
            }
            MappingRule::ByName if self.rules.is_builtin(sig) => {
                (&declared.name, declared.span, Selection::default())
            }
            MappingRule::ByName => {
                let opened: Vec<_> = self.rules.named_types().collect();
                (&declared.name, declared.span, self.types.by_default(&declared.name, &opened))
            }
            MappingRule::Line(line) => match self.types_on(line) {
                Some(selection) => (&line.text, line.span, selection),
                None => return Ok(SigSource::Expression(self.program().set(line)?)),
            },
        };
        let classes = selection.types.clone();
        let types = self.set_enums_apart(sig, selection, (name, span))?;
        let has_objects = types.iter().any(|&ty| !self.types.heap.types()[ty].objects().is_empty());
        if !has_objects && self.is_constant(sig, &classes, earlier) {
            (self.classes[sig.index()], self.enums[sig.index()]) = (classes, EnumChoice::default());
            return Ok(SigSource::Constant(name.clone()));
        }
        if types.is_empty() && self.enums[sig.index()].types.is_empty() {
            self.inherit_enums(sig, name);
        }
        Ok(if !types.is_empty() || !self.enums[sig.index()].types.is_empty() {
            SigSource::Types(types)
        } else if matches!(declared.kind, SigKind::Subset { .. }) {
            let plain = Member::find(self.types.heap, name, span);
            let asking = Member::find(self.types.heap, &format!("is{name}"), span);
            SigSource::Flag(if !plain.exists() && asking.exists() { asking } else { plain })
        } else if self.may_be_open(sig) {
            SigSource::Open
        } else {
            SigSource::Nothing
        })
    }

    /// The types that a line names, or `None` if it is an expression.
    fn types_on(&self, line: &Line) -> Option<Selection> {
        let text = line.text.as_str();
        if let Some(ty) = self.types.heap.find_type(text).filter(|_| !names::is_identifier(text)) {
            return Some(self.types.exactly(self.types.heap.types()[ty].name()));
        }
        let is_path = text.ends_with('>')
            || text.split(['.', '/', ':']).all(|p| p.is_empty() || names::is_identifier(p));
        if !is_path || text.contains("raw/") {
            return None;
        }
        let selection = self.types.named(text, false);
        if !selection.types.is_empty() {
            return Some(selection);
        }
        // `Graph.vertices` is a join, and `demo.Node` a type that this heap may lack.
        let is_join = text.rsplit_once('.').is_some_and(|(_, last)| !last.starts_with(char::is_uppercase));
        (!is_join).then(|| self.types.named(text, true))
    }

    /// A `one sig` that needs nothing from an object is an atom in its own right.
    fn is_constant(&self, sig: SigId, classes: &[TypeIndex], earlier: &[SigSource]) -> bool {
        let spec = &*self.rules.spec;
        let takes_objects = |ancestor: SigId| {
            let source = &earlier[ancestor.index()];
            source.takes_objects() && !spec[ancestor].is_abstract
        };
        let needs_object = |field: embee_spec::FieldId| {
            let (name, span) = match &self.rules.fields[field.index()] {
                MappingRule::Line(line) if line.called().is_some() => return true,
                MappingRule::Line(line) if !names::is_identifier(&line.text) => return line.mentions("this"),
                MappingRule::Line(line) if line.text.starts_with(char::is_uppercase) => return false,
                MappingRule::Line(line) => (&line.text, line.span),
                _ => (&spec[field].name, spec[field].span),
            };
            let member = Member::find(self.types.heap, name, span);
            self.rules.is_read(field) && !classes.iter().any(|&ty| member.is_static(ty))
        };
        let mut fields = spec.field_ids().filter(|&field| spec.ancestry(sig).any(|s| s == spec[field].owner));
        spec[sig].multiplicity == Some(Multiplicity::One)
            && !matches!(spec[sig].kind, SigKind::Subset { .. })
            && spec.extensions(sig).next().is_none()
            && !spec.ancestry(sig).skip(1).any(takes_objects)
            && !fields.any(needs_object)
    }

    fn may_be_open(&self, sig: SigId) -> bool {
        let spec = &self.rules.spec;
        let is_partitioned = spec[sig].is_abstract && spec.extensions(sig).next().is_some();
        spec[sig].kind == SigKind::TopLevel
            && !is_partitioned
            && matches!(self.rules.sigs[sig.index()], MappingRule::ByName)
    }

    /// By signature and then by type: whether it or an extension takes the type's objects.
    pub(super) fn memberships(&self, sigs: &[SigSource]) -> Vec<Vec<bool>> {
        let spec = &*self.rules.spec;
        let mut takes = vec![vec![false; self.types.heap.types().len()]; sigs.len()];
        let mut is_claimed = vec![false; self.types.heap.types().len()];
        let (subsets, others): (Vec<_>, Vec<_>) =
            spec.sig_ids().partition(|&sig| matches!(spec[sig].kind, SigKind::Subset { .. }));
        for sig in others.into_iter().chain(subsets) {
            let SigSource::Types(types) = &sigs[sig.index()] else { continue };
            for &ty in types {
                // A type that only a subset signature matches belongs to its parent too.
                let parent = match &spec[sig].kind {
                    SigKind::Subset { parents, .. } if !is_claimed[ty] => match parents[..] {
                        [Kind::Sig(parent)] => Some(parent),
                        _ => None,
                    },
                    _ => None,
                };
                let holders = spec.ancestry(sig).chain(parent.into_iter().flat_map(|p| spec.ancestry(p)));
                holders.for_each(|holder| takes[holder.index()][ty] = true);
                is_claimed[ty] = true;
            }
        }
        takes
    }

    /// The lines that name a type. One that is missing may be a misspelling of a type that nothing takes.
    pub(super) fn type_uses(&self, sigs: &[SigSource], takes: &[Vec<bool>]) -> Vec<NameUse> {
        let types = self.types.heap.types().iter().enumerate();
        let spare = types.filter(|&(ty, _)| !takes.iter().any(|taken| taken[ty]));
        let spare = spare.map(|(_, ty)| names::simple_name(ty.name()));
        let used = |(rule, source): (&MappingRule, &SigSource)| {
            let MappingRule::Line(Line { text, span }) = rule else { return None };
            let is_vouched = match source {
                SigSource::Types(_) | SigSource::Constant(_) => true,
                SigSource::Flag(member) => member.exists(),
                SigSource::Nothing => false,
                _ => return None,
            };
            let near = embee_spec::nearest(names::simple_name(text), spare.clone().filter(|_| !is_vouched));
            let near = near.into_iter().map(str::to_owned).collect();
            Some(NameUse { name: text.clone(), span: *span, is_field: false, is_vouched, near, part: None })
        };
        self.rules.sigs.iter().zip(sigs).filter_map(used).collect()
    }

    /// A signature with no fields that another's field leads to takes any value, and looks for no records.
    pub(super) fn wanted_records(&self, sigs: &[SigSource]) -> Vec<(SigId, String)> {
        let (rules, spec) = (self.rules, &*self.rules.spec);
        let is_constant = |sig: SigId| matches!(sigs[sig.index()], SigSource::Constant(_));
        let wanted = |sig: SigId| {
            let is_unmatched = match &sigs[sig.index()] {
                SigSource::Open | SigSource::Nothing => true,
                SigSource::Flag(member) => !member.exists(),
                _ => false,
            };
            let is_value =
                !rules.has_fields(sig) && (rules.is_reached(sig) || spec.extensions(sig).any(is_constant));
            let has_class = spec.ancestry(sig).any(|above| sigs[above.index()].takes_objects());
            match &rules.sigs[sig.index()] {
                _ if !is_unmatched || rules.is_builtin(sig) => None,
                MappingRule::Line(line) => Some((sig, line.text.clone())),
                _ if is_value || has_class => None,
                _ => Some((sig, spec[sig].name.clone())),
            }
        };
        spec.sig_ids().filter_map(wanted).collect()
    }

    pub(super) fn family(
        &self,
        top: SigId,
        sigs: &[SigSource],
        takes: &[Vec<bool>],
        fields: &[Option<ValueSource>],
    ) -> Family {
        let spec = &*self.rules.spec;
        if spec[top].kind != SigKind::TopLevel {
            return Family::default();
        }
        let members: Vec<_> = spec.sig_ids().filter(|&sig| spec.ancestry(sig).any(|s| s == top)).collect();
        let heap_types = self.types.heap.types();
        let is_taken = |&ty: &usize| takes[top.index()][ty] && !heap_types[ty].objects().is_empty();
        let mut types: Vec<_> = (0..heap_types.len()).filter(is_taken).collect();
        types.sort_by_cached_key(|&ty| -> Vec<SigId> {
            members.iter().copied().filter(|sig| takes[sig.index()][ty]).collect()
        });
        let constants = members.iter().filter_map(|&sig| match &sigs[sig.index()] {
            SigSource::Constant(name) => Some((name.clone(), sig)),
            _ => None,
        });
        let mut own_fields = spec.fields.iter().zip(fields).filter(|(field, _)| field.owner == top);
        Family {
            types,
            constants: constants.collect(),
            is_open: matches!(sigs[top.index()], SigSource::Open),
            needs_members: own_fields
                .any(|(_, source)| source.as_ref().is_some_and(ValueSource::reads_member)),
            merging: Merging::Never,
        }
    }
}
