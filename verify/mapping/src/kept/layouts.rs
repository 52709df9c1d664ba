//! How the mapping reads the objects of one shape of heap, if it reads each without the rest.

use std::fmt::Write;
use std::sync::Arc;

use embee_heap::kept::{Base, Items, LayoutIndex, Shape, Skeleton, Step, When};
use embee_heap::{Heap, TypeIndex};
use embee_spec::{FieldId, SigId};
use foldhash::HashMap;

use super::Lost;
use super::roots::has_line_name;
use crate::plan::{Family, Member, Merging, Plan, SigSource, Source};
use crate::raw::Locality;
use crate::reader::is_record;
use crate::rules::Rules;
use crate::{Mapped, Mapping, names};

/// Each has an object in every excerpt.
const MOST_LAYOUTS: usize = 512;

pub(super) struct Layouts {
    pub shape: Shape,
    pub skeleton: Skeleton,
    pub plan: Arc<Plan>,
    pub rules: Arc<Rules>,
    layouts: HashMap<LayoutIndex, Layout>,
    digest: Digest,
}

pub(super) struct Layout {
    pub ty: TypeIndex,
    /// For each of its fields, the place in the type.
    places: Vec<usize>,
    /// Some signature takes its objects by their type.
    pub is_owner: bool,
    /// Its objects can serve as maps from the names of their fields.
    pub is_record: bool,
    /// The fields of the specification that its objects may have. The flag is set if they surely do.
    pub fields: Vec<(FieldId, bool)>,
    /// The members that decide on a subset, a tag or a sort key.
    pub attributes: Vec<Member>,
}

impl Layout {
    /// The place among its fields of the one that the name means.
    pub fn place(&self, member: &Member) -> Option<usize> {
        let in_type = member.place(self.ty)?;
        self.places.iter().position(|&place| place == in_type)
    }
}

/// A plan in words that mean the same for any heap.
struct Digest {
    common: String,
    by_type: HashMap<String, String>,
}

impl Layouts {
    pub fn new(mapping: &Mapping, base: &Base, shape: &Shape) -> Result<Self, Lost> {
        if shape.len() > MOST_LAYOUTS {
            return Err(Lost("the objects have too many different sets of fields"));
        }
        let (rules, skeleton) = (Arc::clone(&mapping.rules), base.skeleton(shape).ok_or(Lost::UNREAD)?);
        let heap = skeleton.heap();
        let plan = mapping.plan(heap, None).map_err(|_| Lost::TYPES)?;
        require_locality(&rules, &plan, heap)?;
        let digest = Digest::new(&rules, &plan, heap)?;
        let layout =
            |(index, ty, places): (_, _, &[usize])| (index, Layout::new(&rules, &plan, heap, ty, places));
        let layouts = skeleton.layouts().map(layout).collect();
        Ok(Self { shape: shape.clone(), skeleton, plan, rules, layouts, digest })
    }

    pub fn get(&self, layout: LayoutIndex) -> &Layout {
        &self.layouts[&layout]
    }

    /// Whether the objects that heaps of both shapes have are mapped in the same way.
    pub fn reads_alike(&self, other: &Self) -> bool {
        self.digest.fits(&other.digest)
    }

    pub fn agrees_with(&self, whole: &Mapped) -> bool {
        Digest::new(&self.rules, &whole.census.plan, &whole.heap)
            .is_ok_and(|digest| self.digest.fits(&digest))
    }

    /// Whether the change brings something that an expression would take into account wherever it stands:
    /// a string that spells one of its names, or a value that was not captured.
    pub fn is_alarmed_by(&self, base: &Base, step: &Step) -> bool {
        if self.plan.program.is_none() {
            return false;
        }
        let is_unknown =
            |text: &[u8]| text.split(|&byte| byte == b'"').any(|tag| tag == b"unknown" || tag == b"cut");
        let alarms = |text: &[u8]| is_unknown(text) || has_line_name(&self.rules, text);
        let changed = step.changed.iter().map(|&object| (object, Items::Edited));
        let mut objects = changed.chain(step.entered.iter().map(|&object| (object, Items::All)));
        has_line_name(&self.rules, base.roots(When::After))
            || objects.any(|(object, items)| {
                let mut is_alarmed = alarms(base.fields(object, When::After));
                base.each_item(object, When::After, items, &[], |item| is_alarmed |= alarms(item));
                is_alarmed
            })
    }
}

impl Layout {
    fn new(rules: &Rules, plan: &Plan, heap: &Heap, ty: TypeIndex, places: &[usize]) -> Self {
        let spec = &*rules.spec;
        let may_be_in = |sig: SigId| rules.tops[sig.index()].iter().any(|top| plan.takes[top.index()][ty]);
        let read = spec
            .field_ids()
            .filter(|&field| plan.fields[field.index()].is_some() && may_be_in(spec[field].owner));
        let is_sure = |owner: SigId| plan.takes[owner.index()][ty] && !spec[owner].is_subset();
        let attributes = attributes(rules, plan).filter(|&(sig, _)| may_be_in(sig));
        Self {
            ty,
            places: places.to_vec(),
            is_owner: spec.top_level_sigs().any(may_be_in),
            is_record: is_record(heap, &heap.types()[ty]),
            fields: read.map(|field| (field, is_sure(spec[field].owner))).collect(),
            attributes: attributes.map(|(_, member)| member.clone()).collect(),
        }
    }
}

/// Each with the signature whose objects it is asked of.
fn attributes<'a>(rules: &'a Rules, plan: &'a Plan) -> impl Iterator<Item = (SigId, &'a Member)> {
    let of_sigs = rules.spec.sig_ids().zip(&plan.sigs).filter_map(|(sig, source)| match source {
        SigSource::Flag(member) | SigSource::Tagged(member, _) => Some((sig, member)),
        _ => None,
    });
    let of_orders = rules.orders.iter().zip(&plan.orders).flat_map(|(rule, sources)| {
        sources
            .iter()
            .filter_map(|source| if let Source::Member(it) = source { Some((rule.sig, it)) } else { None })
    });
    of_sigs.chain(of_orders)
}

fn require_locality(rules: &Rules, plan: &Plan, heap: &Heap) -> Result<(), Lost> {
    let spec = &*rules.spec;
    let refuse = |is_so: bool, reason| if is_so { Err(Lost(reason)) } else { Ok(()) };
    let has_tables = !rules.keys.is_empty() || !rules.equals.is_empty() || !rules.lengths.is_empty();
    refuse(has_tables, "the mapping has [key], [equal] or [length]")?;
    refuse(plan.families.iter().any(|family| family.merging == Merging::WithCopies), Lost::BY_VALUE.0)?;
    refuse(heap.types().iter().any(|ty| !ty.pointers().is_empty()), "the program has raw pointers")?;
    refuse(!plan.orders.iter().flatten().all(|source| matches!(source, Source::Member(_))), Lost::ORDER.0)?;
    for (sig, source) in spec.sig_ids().zip(&plan.sigs) {
        let tops = &rules.tops[sig.index()];
        let is_among_types = || tops.iter().all(|top| matches!(plan.sigs[top.index()], SigSource::Types(_)));
        let is_chosen = match source {
            SigSource::Tagged(..) => !is_among_types() || spec[sig].is_subset(),
            source => matches!(source, SigSource::Expression(_)),
        };
        refuse(is_chosen, "an expression or a tag chooses the atoms of a signature")?;
    }
    for (field, source) in spec.field_ids().zip(&plan.fields) {
        let Some(source) = source else { continue };
        let is_global = matches!(source, Source::Expression(query) if query.locality.is_none());
        refuse(is_global, "an expression reads more than its owner leads to in a few steps")?;
        let owner = spec[field].owner;
        let mut constants =
            rules.tops[owner.index()].iter().flat_map(|top| &plan.families[top.index()].constants);
        let is_static =
            constants.any(|&(_, constant)| spec[owner].is_subset() || spec.is_under(constant, owner));
        refuse(is_static, "a signature with no object has fields")?;
        // Which of them takes a value would depend on what other columns hold.
        let is_shared =
            |tops: &[SigId]| tops.len() > 1 && tops.iter().any(|top| plan.families[top.index()].is_open);
        let has_shared = rules.targets[field.index()].iter().any(|target| is_shared(&target.tops));
        refuse(has_shared, "a column has an open signature beside another")?;
    }
    // A signature that matches no type would take the dictionaries under any member of its name.
    let is_wanted =
        |member: &str| plan.wanted_records.iter().any(|(_, name)| names::fits_member(member, name));
    let may_place = |ty: &embee_heap::Type| {
        let is_map = |(_, word): (u32, embee_heap::Word)| word.kind() == embee_heap::Kind::Map;
        let mut members =
            ty.fields().map(|(name, _)| name).chain(ty.statics().iter().map(|(name, _)| &name[..]));
        is_record(heap, ty)
            || ty.contents().is_some_and(|it| it.present().any(is_map))
            || members.any(is_wanted)
    };
    let has_records =
        !plan.wanted_records.is_empty() && (is_wanted("Root") || heap.types().iter().any(may_place));
    refuse(has_records, "a signature matches no type, and may take dictionaries")
}

impl Digest {
    fn new(rules: &Rules, plan: &Plan, heap: &Heap) -> Result<Self, Lost> {
        let mut common = format!("{:?}", plan.wanted_records);
        for (source, family) in plan.sigs.iter().zip(&plan.families) {
            let (kind, Family { constants, is_open, needs_members, .. }) =
                (std::mem::discriminant(source), family);
            let _ = write!(common, "{kind:?} {constants:?} {is_open} {needs_members};");
        }
        let mut members: Vec<_> = attributes(rules, plan).map(|(sig, member)| (Some(sig), member)).collect();
        let mut tests = Vec::new();
        for (field, source) in rules.spec.fields.iter().zip(&plan.fields) {
            let _ = write!(common, "{:?};", source.as_ref().map(std::mem::discriminant));
            match source {
                Some(Source::Member(member)) => members.push((Some(field.owner), member)),
                Some(Source::Expression(query)) => {
                    let Locality { members: read, tests: made, reads_items, steps, .. } =
                        query.locality.as_deref().ok_or(Lost::TYPES)?;
                    let _ = write!(common, "{reads_items} {steps} {};", made.len());
                    members.extend(read.iter().map(|member| (None, member)));
                    tests.extend(made);
                }
                Some(Source::This) | None => {}
            }
        }
        common.extend(members.iter().flat_map(|(_, member)| [member.name.as_str(), ";"]));
        let mut by_type = HashMap::default();
        for (ty, described) in heap.types().iter().enumerate().filter(|(_, ty)| !ty.objects().is_empty()) {
            let takes: Vec<_> = plan.takes.iter().map(|takes| takes[ty]).collect();
            let passes: Vec<_> = tests.iter().map(|types| types.contains(&ty)).collect();
            let is_bare = described.contents().is_some() && described.fields().next().is_none();
            let mut words = format!("{takes:?} {passes:?} {is_bare} {}", plan.value_types.contains(&ty));
            let is_asked = |sig: SigId| rules.tops[sig.index()].iter().any(|top| takes[top.index()]);
            for (_, member) in members.iter().filter(|(sig, _)| sig.is_none_or(is_asked)) {
                words +=
                    &member.reading(heap, ty).ok_or(Lost("a field is static, or has several spellings"))?;
            }
            by_type.insert(described.name().to_owned(), words);
        }
        Ok(Self { common, by_type })
    }

    fn fits(&self, other: &Self) -> bool {
        let fits =
            |(name, words): (&String, &String)| other.by_type.get(name).is_none_or(|theirs| theirs == words);
        self.common == other.common && self.by_type.iter().all(fits)
    }
}
