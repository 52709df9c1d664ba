//! A heap with the types and the members of a state, and none of its values.
//!
//! Invariant: a model follows from [`Base::shape_text`] alone, so bases that number their layouts and types
//! differently can share it.

use std::sync::Arc;

use super::records::RecordLayout;
use super::text::RecordKey;
use super::write::{write_entry, write_start};
use super::{Base, LayoutIndex, LayoutSet, RecordForm, Slot};
use crate::data::Data;
use crate::json::Scanner;
use crate::{Heap, Metadata, TypeIndex, dump};

/// A heap of one shape. It has one object of each layout, whose fields are null and which has no items.
///
/// A layout's *rank* is its place when those of the shape are sorted by their text.
pub struct SkeletonModel {
    heap: Heap,
    /// By rank: the type of a layout of objects, and the place there of each of its fields.
    places: Vec<Option<(TypeIndex, Vec<usize>)>>,
    /// By type, the rank of a layout that names it.
    namers: Vec<Option<usize>>,
}

/// A model, with the numbers that one base has for its layouts and types.
pub struct Skeleton {
    model: Arc<SkeletonModel>,
    /// By layout.
    ranks: Vec<u32>,
    /// By type, its record.
    records: Vec<Option<Slot>>,
}

impl SkeletonModel {
    /// By rank: for a layout of objects, its type and the place in the type of each of its fields.
    pub fn layouts(&self) -> impl Iterator<Item = Option<(TypeIndex, &[usize])>> {
        self.places.iter().map(|place| place.as_ref().map(|(ty, fields)| (*ty, &fields[..])))
    }
}

impl Skeleton {
    pub fn model(&self) -> &Arc<SkeletonModel> {
        &self.model
    }

    pub fn heap(&self) -> &Heap {
        &self.model.heap
    }

    /// The record whose fields are the type's statics.
    pub fn record_of(&self, ty: TypeIndex) -> Option<Slot> {
        self.records[ty]
    }

    /// `None` unless the shape has the layout.
    #[inline]
    pub fn rank(&self, layout: LayoutIndex) -> Option<usize> {
        self.ranks.get(layout as usize).filter(|&&rank| rank != u32::MAX).map(|&rank| rank as usize)
    }

    pub(super) fn place_of(&self, layout: LayoutIndex) -> Option<&(TypeIndex, Vec<usize>)> {
        self.model.places[self.rank(layout)?].as_ref()
    }
}

impl Base {
    fn ranked(&self, shape: &LayoutSet) -> Vec<(LayoutIndex, &RecordLayout)> {
        let mut layouts: Vec<_> = shape.iter().map(|&index| (index, self.records.layout(index))).collect();
        layouts.sort_unstable_by_key(|&(_, layout)| &layout.text);
        layouts
    }

    /// All that the model of the shape depends on.
    pub fn shape_text(&self, shape: &LayoutSet) -> Vec<u8> {
        let Metadata { redacted, spared, seq, .. } = &self.metadata;
        let mut text = vec![u8::from(*redacted), u8::from(seq.is_some())];
        let mut put = |tag: u8, part: &[u8]| {
            text.push(tag);
            text.extend_from_slice(&part.len().to_le_bytes());
            text.extend_from_slice(part);
        };
        self.ranked(shape).iter().for_each(|(_, layout)| put(0, &layout.text));
        spared.strings.iter().for_each(|string| put(1, string.as_bytes()));
        spared.names.iter().for_each(|name| put(2, name.as_bytes()));
        text
    }

    /// `None` if the reader refuses something in the layouts.
    pub fn skeleton(&self, shape: &LayoutSet) -> Option<Skeleton> {
        Some(self.skeleton_like(shape, Arc::new(self.model(shape)?)))
    }

    /// The model must be that of a shape with the same [`Self::shape_text`].
    pub fn skeleton_like(&self, shape: &LayoutSet, model: Arc<SkeletonModel>) -> Skeleton {
        let layouts = self.ranked(shape);
        let mut ranks = vec![u32::MAX; shape.last().map_or(0, |&last| last as usize + 1)];
        layouts.iter().zip(0..).for_each(|(&(index, _), rank)| ranks[index as usize] = rank);
        let record = |namer: &Option<usize>| self.records.find_type(&layouts[(*namer)?].1.ty);
        Skeleton { records: model.namers.iter().map(record).collect(), ranks, model }
    }

    fn model(&self, shape: &LayoutSet) -> Option<SkeletonModel> {
        let ranked = self.ranked(shape);
        let layouts = || ranked.iter().map(|&(_, layout)| layout).enumerate();
        let of_objects = || layouts().filter(|(_, layout)| !matches!(layout.form, RecordForm::Type { .. }));
        let nulls = || std::iter::repeat(&b"null"[..]);
        let mut out = br#"{"embee":1,"types":{"#.to_vec();
        layouts().for_each(|(_, layout)| write_entry(layout, nulls(), &mut out));
        out.extend_from_slice(br#"},"objects":["#);
        for (rank, layout) in of_objects() {
            // No agent gives a negative id.
            let id = RecordKey::Other(format!("-{}", rank + 1).into_bytes().into());
            write_start(&id, layout, nulls(), &mut out);
            match layout.form {
                RecordForm::Plain => {}
                RecordForm::Opaque => out.extend_from_slice(br#","value":[]"#),
                form => out.extend([&br#","value":"#[..], &form.brackets().concat()].concat()),
            }
            out.push(b'}');
        }
        out.extend_from_slice(b"]}");
        let mut heap = dump::read(Data::Memory(&out), &self.limits, dump::Tuning::default()).ok()?;
        let Metadata { redacted, spared, seq, .. } = self.metadata.clone();
        heap.metadata = Metadata { redacted, spared, seq, ..Metadata::default() };

        let unquoted = |name: &[u8]| Some(Scanner::new(name).string("a name").ok()?.into_owned());
        let mut places = vec![None; ranked.len()];
        for (rank, layout) in of_objects() {
            let ty = heap.find_type(&unquoted(&layout.ty)?)?;
            let place = |name: &[u8]| Some(heap.types[ty].field_names.find(&unquoted(name)?)? as usize);
            places[rank] = Some((ty, layout.names.iter().map(|name| place(name)).collect::<Option<_>>()?));
        }
        let mut namers = vec![None; heap.types.len()];
        for (rank, layout) in layouts() {
            if let Some(ty) = heap.find_type(&unquoted(&layout.ty)?) {
                namers[ty] = Some(rank);
            }
        }
        Some(SkeletonModel { heap, places, namers })
    }
}
