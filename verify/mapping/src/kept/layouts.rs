//! How the mapping reads the objects of one shape of heap, each by the set of fields that it has.
//!
//! Invariant: all this follows from the shape, and from which value types are recursive. For the layout
//! `Node { key, next }` it says that `Node` takes such objects, and that `next` is their second field.

use std::sync::Arc;

use embee_heap::kept::{Base, LayoutIndex, LayoutSet, Skeleton, SkeletonModel, Slot};
use embee_heap::{Heap, TypeIndex};
use embee_spec::{FieldId, SigId};
use embee_state::Part;

use super::digest::Digest;
use super::known::ApprovedProfiles;
use super::watch::WatchedName;
use super::{direct, reads, support};
use crate::build::ShapeFacts;
use crate::lost::Lost;
use crate::member::Member;
use crate::plan::{MappingPlan, Merging, ValueSource};
use crate::raw::{Locality, Route};
use crate::reader::is_record;
use crate::rules::MappingRules;
use crate::{Mapped, Mapping};

/// Each has an object in every excerpt.
const MOST_LAYOUTS: usize = 512;

/// A reading, with the numbers that one base has for the shape's layouts and types.
pub(super) struct Layouts {
    pub shape: LayoutSet,
    pub skeleton: Skeleton,
    pub reading: Arc<ShapeReading>,
}

/// It refers to nothing of any one base.
pub(super) struct ShapeReading {
    pub model: Arc<SkeletonModel>,
    pub approved: ApprovedProfiles,
    pub plan: Arc<MappingPlan>,
    pub rules: Arc<MappingRules>,
    pub facts: ShapeFacts,
    /// Its owners may be mapped without an excerpt.
    pub is_direct: bool,
    /// By signature. Only a top-level one has any.
    pub duties: Vec<ReadDuties>,
    pub watches: Vec<WatchedName>,
    /// The signatures to which an expression may give integers.
    pub numbered: Vec<SigId>,
    /// The value types that a signature takes which only sets hold.
    pub listed_types: Vec<TypeIndex>,
    /// The constants that have fields to be read, each with those fields.
    pub constants: Vec<(SigId, Vec<FieldId>)>,
    /// By rank.
    layouts: Vec<Option<MappedLayout>>,
    /// By type, the places of the static fields that the mapping may read.
    statics: Vec<Vec<usize>>,
    digest: Digest,
}

/// What may be read of an object in one top-level signature.
pub(super) struct ReadDuties {
    pub fields: Vec<FieldId>,
    /// What decides on its subsets and tags, and gives its keys and sort keys.
    pub attributes: Vec<Attribute>,
    /// What `[equal]` compares it by. Empty without such a line.
    pub likeness: Vec<Attribute>,
}

pub(super) enum Attribute {
    Member(Member),
    This,
    Steps(Box<Locality>),
}

pub(super) struct MappedLayout {
    pub ty: TypeIndex,
    /// For each of its fields, the place in the type.
    places: Vec<usize>,
    /// The top-level signatures that take its objects by their type.
    pub tops: Vec<SigId>,
    /// Its objects can serve as maps from the names of their fields.
    pub is_record: bool,
    /// The program compares its objects by value.
    pub may_be_value: bool,
    /// So does the mapping, since the type is not recursive.
    pub is_value: bool,
    /// Some expression reads all the objects of its type.
    pub is_in_whole_type: bool,
    /// The expression of some signature starts from its objects.
    pub supplies: bool,
    pub limits: Vec<ArrayLength>,
    /// The places of the fields that the mapping of another owner may read.
    pub stepped: Vec<usize>,
    /// The places of the fields that an expression reads backwards.
    pub backward: Vec<usize>,
    /// For each field whose name is watched: the place of the watch, that of the field, and whether the name
    /// is exact.
    pub watched: Vec<(usize, usize, bool)>,
}

/// The places of an array and of its length.
pub(super) struct ArrayLength {
    pub array: usize,
    pub length: Option<usize>,
}

impl std::ops::Deref for Layouts {
    type Target = ShapeReading;

    fn deref(&self) -> &ShapeReading {
        &self.reading
    }
}

impl Layouts {
    /// `recursive` has the records of the value types that hold themselves.
    pub fn new(mapping: &Mapping, base: &Base, shape: &LayoutSet, recursive: &[Slot]) -> Result<Self, Lost> {
        Lost("the objects have too many different sets of fields").unless(shape.len() <= MOST_LAYOUTS)?;
        let (rules, skeleton) = (Arc::clone(&mapping.rules), base.skeleton(shape).ok_or(Lost::UNREAD)?);
        let heap = skeleton.heap();
        let plan = mapping.plan(heap, None).map_err(|_| Lost::TYPES)?;
        support::require_support(&rules, &plan, heap)?;
        let is_flat =
            |&ty: &TypeIndex| skeleton.record_of(ty).is_none_or(|record| !recursive.contains(&record));
        let facts = ShapeFacts {
            value_types: plan.value_types.iter().copied().filter(is_flat).collect(),
            placeholders: heap.types().iter().map(|ty| ty.objects().len() as u32).collect(),
            reads_adopted: rules.spec.sig_ids().map(|top| reads::reads_adopted(&rules, &plan, top)).collect(),
            owners_need_planner: reads::owner_queries(&rules, &plan).any(|query| query.routes.is_empty()),
            suppliers_need_planner: plan.suppliers().any(|(_, supplier)| supplier.query.routes.is_empty()),
        };
        let watches = WatchedName::all(&rules, &plan, heap)?;
        let mapped = |(ty, places)| MappedLayout {
            is_value: facts.value_types.contains(&ty),
            ..MappedLayout::new(&rules, &plan, heap, &watches, ty, places)
        };
        let layouts = skeleton.model().layouts().map(|layout| layout.map(mapped)).collect();
        let listed = plan.families.iter().filter(|family| family.merging == Merging::AcrossLists);
        let listed_types =
            listed.flat_map(|family| &family.types).filter(|ty| facts.value_types.contains(ty));
        let reading = ShapeReading {
            digest: Digest::new(&rules, &plan, heap, &facts.value_types)?,
            duties: rules.spec.sig_ids().map(|top| ReadDuties::new(&rules, &plan, top)).collect(),
            numbered: rules
                .spec
                .sig_ids()
                .filter(|&sig| support::takes_numbers(&rules, &plan, sig))
                .collect(),
            listed_types: listed_types.copied().collect(),
            constants: constants_with_fields(&rules, &plan),
            statics: read_statics(&rules, &plan, heap),
            is_direct: direct::is_direct(&rules, &plan, &facts, heap),
            model: Arc::clone(skeleton.model()),
            approved: ApprovedProfiles::default(),
            plan,
            rules,
            facts,
            watches,
            layouts,
        };
        Ok(Self { shape: shape.clone(), skeleton, reading: Arc::new(reading) })
    }

    #[inline]
    pub fn get(&self, layout: LayoutIndex) -> &MappedLayout {
        let mapped = self.skeleton.rank(layout).and_then(|rank| self.layouts[rank].as_ref());
        mapped.expect("each object of a state has a layout of its shape")
    }

    /// Whether the roots, or some field, have a name that is watched.
    pub fn has_watched_member(&self) -> bool {
        self.watches.iter().any(|watch| watch.fits_roots)
            || self.layouts.iter().flatten().any(|it| !it.watched.is_empty())
    }

    pub fn has_movable_type(&self) -> bool {
        self.skeleton.heap().types().iter().any(embee_heap::HeapType::is_movable)
    }

    pub fn read_statics(&self, record: Slot) -> &[usize] {
        let ty = (0..self.statics.len()).find(|&ty| self.skeleton.record_of(ty) == Some(record));
        ty.map_or(&[], |ty| &self.statics[ty])
    }

    /// Whether the objects that heaps of both shapes have are mapped in the same way.
    pub fn reads_alike(&self, other: &Self) -> bool {
        self.digest.fits(&other.digest)
    }

    pub fn agrees_with(&self, whole: &Mapped) -> bool {
        let (plan, heap) = (&whole.census.plan, &whole.heap);
        let is_value = |&ty: &TypeIndex| whole.census.reader.is_value(heap.types()[ty].objects().start);
        let value_types: Vec<_> = plan.value_types.iter().copied().filter(is_value).collect();
        Digest::new(&self.rules, plan, heap, &value_types).is_ok_and(|digest| self.digest.fits(&digest))
    }

    /// Whether several objects may be one atom of the top-level signature.
    pub fn merges(&self, top: SigId) -> bool {
        self.rules.may_merge(top) || self.plan.families[top.index()].merging != Merging::Never
    }

    /// Whether one tuple of the part may be given more than once, or by a part of a container.
    pub fn may_repeat(&self, part: Part) -> bool {
        let rules = &*self.rules;
        let field = match part {
            Part::Field(field) => field,
            Part::Sig(sig) => {
                let is_held = |top: SigId| {
                    self.plan.families[top.index()].is_open && !self.facts.reads_adopted[top.index()]
                };
                return rules.tops[sig.index()].iter().any(|&top| self.merges(top) || is_held(top));
            }
        };
        let has_several_ways = match &self.plan.fields[field.index()] {
            Some(ValueSource::Expression(query)) => {
                query.routes.len() > 1 || !query.routes.iter().all(Route::has_only_members)
            }
            Some(_) => false,
            None => true,
        };
        has_several_ways
            || !matches!(&rules.targets[field.index()][..], [only] if !only.many && only.keys.is_empty())
            || rules.tops[rules.spec[field].owner.index()].iter().any(|&top| self.merges(top))
    }
}

impl MappedLayout {
    fn new(
        rules: &MappingRules,
        plan: &MappingPlan,
        heap: &Heap,
        watches: &[WatchedName],
        ty: TypeIndex,
        places: &[usize],
    ) -> Self {
        let place = |member: &Member| places.iter().position(|&place| Some(place) == member.place(ty));
        let limits = plan.limits.lines().iter().filter(|limit| limit.types.contains(&ty));
        let limits =
            limits.filter_map(|it| Some(ArrayLength { array: place(&it.array)?, length: place(&it.length) }));
        // An owner's own mapping is redone whenever it changes, but a likeness is read for others too.
        let compared =
            reads::own_members(rules, plan).filter(|_| !rules.equals.is_empty()).map(|(_, member)| member);
        let backward = reads::localities(rules, plan).flat_map(|locality| &locality.backward);
        let names: Vec<_> = heap.types()[ty].fields().map(|(name, _)| name).collect();
        let mut watched = Vec::new();
        for (index, watch) in watches.iter().enumerate().filter(|(_, watch)| watch.covers_fields()) {
            let fitting = places.iter().enumerate().filter(|&(_, &in_type)| watch.fits(names[in_type]));
            watched.extend(fitting.map(|(place, &in_type)| (index, place, names[in_type] == watch.name)));
        }
        Self {
            ty,
            places: places.to_vec(),
            tops: rules.spec.top_level_sigs().filter(|top| plan.takes[top.index()][ty]).collect(),
            is_record: is_record(heap, &heap.types()[ty]),
            may_be_value: plan.value_types.contains(&ty),
            is_value: false,
            is_in_whole_type: reads::localities(rules, plan).any(|it| it.whole_types.contains(&ty)),
            supplies: plan.suppliers().any(|(_, supplier)| supplier.types.contains(&ty)),
            limits: limits.collect(),
            stepped: reads::stepped_members(rules, plan).chain(compared).filter_map(place).collect(),
            backward: backward.filter_map(place).collect(),
            watched,
        }
    }

    pub fn has_fields(&self) -> bool {
        !self.places.is_empty()
    }

    /// The place among its fields of the one that the name means.
    pub fn place(&self, member: &Member) -> Option<usize> {
        let in_type = member.place(self.ty)?;
        self.places.iter().position(|&place| place == in_type)
    }
}

impl ReadDuties {
    fn new(rules: &MappingRules, plan: &MappingPlan, top: SigId) -> Self {
        let is_within = |sig: SigId| rules.tops[sig.index()].contains(&top);
        let selectors = || {
            let within = reads::selectors(rules, plan).filter(|&(sig, _)| is_within(sig));
            within.map(|(_, member)| Attribute::Member(member.clone()))
        };
        let of_lines = |lines: &[crate::rules::Attributes], sources: &[Vec<ValueSource>]| -> Vec<Attribute> {
            let within = lines.iter().zip(sources).filter(|(rule, _)| is_within(rule.sig));
            within.flat_map(|(_, sources)| sources).map(Attribute::of).collect()
        };
        let is_read =
            |&field: &FieldId| plan.fields[field.index()].is_some() && is_within(rules.spec[field].owner);
        let of_keys =
            of_lines(&rules.keys, &plan.keys).into_iter().chain(of_lines(&rules.orders, &plan.orders));
        let mut likeness = of_lines(&rules.equals, &plan.equals);
        if !likeness.is_empty() {
            // A subset or a tag may decide which line applies.
            likeness.extend(selectors());
        }
        let fields = rules.spec.field_ids().filter(is_read).collect();
        Self { fields, attributes: selectors().chain(of_keys).collect(), likeness }
    }
}

impl Attribute {
    fn of(source: &ValueSource) -> Self {
        match source {
            ValueSource::Member(member) => Self::Member(member.clone()),
            ValueSource::This => Self::This,
            ValueSource::Expression(query) => Self::Steps(query.locality.clone().unwrap_or_default()),
        }
    }
}

fn constants_with_fields(rules: &MappingRules, plan: &MappingPlan) -> Vec<(SigId, Vec<FieldId>)> {
    let fields_of = |&(_, constant): &(String, SigId)| {
        let is_read = |&field: &FieldId| {
            plan.fields[field.index()].is_some() && rules.may_hold(rules.spec[field].owner, constant)
        };
        let fields: Vec<_> = rules.spec.field_ids().filter(is_read).collect();
        (!fields.is_empty()).then_some((constant, fields))
    };
    plan.families.iter().flat_map(|family| &family.constants).filter_map(fields_of).collect()
}

fn read_statics(rules: &MappingRules, plan: &MappingPlan, heap: &Heap) -> Vec<Vec<usize>> {
    let named = reads::localities(rules, plan).flat_map(|it| &it.statics).map(|(member, _)| member);
    let own = reads::own_members(rules, plan).map(|(_, member)| member);
    let members: Vec<_> = own.chain(reads::stepped_members(rules, plan)).chain(named).collect();
    (0..heap.types().len()).map(|ty| members.iter().filter_map(|it| it.static_place(ty)).collect()).collect()
}
