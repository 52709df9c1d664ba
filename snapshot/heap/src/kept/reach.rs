//! Works out what a change does to the state: which objects change, enter and leave it.
//!
//! Invariant: the state is the records that the roots reach. An agent does not say that an object has gone,
//! so when `a.next` goes from `b` to `c`, and nothing else holds `b`, the step has `a` changed and `b` left.

use std::sync::Arc;

use foldhash::HashSet;

use super::holders::Holders;
use super::records::{ROOTS, Records};
use super::spanning::SpanningTree;
use super::{LayoutIndex, RecordForm, Slot, WantedItems, When};

/// The layouts of a state's objects and types, in ascending order. Equal shapes have the same types with
/// the same members.
pub type LayoutSet = Arc<[LayoutIndex]>;

/// What one change did to the state.
#[derive(Default)]
pub struct ReachChange {
    /// The objects that both states have, with different records.
    pub changed: Vec<Slot>,
    pub entered: Vec<Slot>,
    pub left: Vec<Slot>,
    /// The types that both states have, with other values in their static fields.
    pub changed_statics: Vec<Slot>,
    /// Some type that both states have differs in more than those values. One that gains or loses its entry
    /// does not count if it has no static fields, and no object that both states have.
    pub has_changed_type: bool,
    /// By [`When`].
    pub shapes: [LayoutSet; 2],
    pub object_count: usize,
}

impl ReachChange {
    /// Whether the two states can differ only in their roots.
    pub fn is_still(&self) -> bool {
        let has_same_objects = self.changed.is_empty() && self.entered.is_empty() && self.left.is_empty();
        let has_same_types = !self.has_changed_type && self.changed_statics.is_empty();
        has_same_objects && has_same_types && self.shapes[0] == self.shapes[1]
    }
}

#[derive(Default)]
pub(super) struct ReachableSet {
    tree: SpanningTree,
    layouts: LayoutCounts,
    pub step: ReachChange,
}

#[derive(Default)]
struct LayoutCounts {
    /// How many reachable records have each layout.
    counts: Vec<u32>,
    /// Some count has been 0 during this step.
    may_have_new_shape: bool,
}

impl LayoutCounts {
    fn count(&mut self, layout: LayoutIndex, by: i32) {
        let count = &mut self.counts[layout as usize];
        self.may_have_new_shape |= *count == u32::from(by < 0);
        *count = count.wrapping_add_signed(by);
    }
}

impl ReachableSet {
    pub fn new(records: &Records) -> Self {
        let mut reach = Self::default();
        reach.grow(records);
        let mut edges = Vec::new();
        records.each_edge(ROOTS, When::After, WantedItems::All, |to| edges.push((ROOTS, to)));
        let always = records.types.iter().filter(|&&ty| records.is_always_listed(records.get(ty).layout));
        edges.extend(always.map(|&ty| (ROOTS, ty)));
        reach.add(records, edges);
        reach.conclude(records);
        reach
    }

    pub fn has(&self, slot: Slot) -> bool {
        self.tree.has(slot)
    }

    /// Only the reachable ones.
    pub fn holders(&self, slot: Slot) -> &Holders {
        self.tree.holders(slot)
    }

    fn grow(&mut self, records: &Records) {
        self.tree.grow(records.slot_count());
        self.layouts.counts.resize(records.layout_count(), 0);
    }

    pub fn update(&mut self, records: &Records) {
        self.grow(records);
        self.step.changed.clear();
        self.step.entered.clear();
        self.step.left.clear();
        let (mut added, mut removed) = (Vec::new(), Vec::new());
        for undo in &records.undos {
            let (slot, layout) = (undo.slot, records.get(undo.slot).layout);
            added.extend(records.is_always_listed(layout).then_some((ROOTS, slot)));
            removed.extend(records.is_always_listed(undo.layout).then_some((ROOTS, slot)));
            if self.has(slot) {
                records.each_edge(slot, When::After, WantedItems::Edited, |to| added.push((slot, to)));
                records.each_edge(slot, When::Before, WantedItems::Edited, |to| removed.push((slot, to)));
            }
            if self.has(slot) && slot != ROOTS {
                self.layouts.count(layout, 1);
                self.layouts.count(undo.layout, -1);
                self.step.changed.push(slot);
            }
        }
        // A reference that merely stays is in both lists, and must not be missed in between.
        self.add(records, added);
        removed.into_iter().for_each(|(from, to)| self.tree.remove(from, to));
        self.tree.collect(|slot, heads| {
            self.layouts.count(records.get(slot).layout, -1);
            self.step.left.push(slot);
            records.each_edge(slot, When::After, WantedItems::All, |to| heads.push(to));
        });
        self.conclude(records);
    }

    fn add(&mut self, records: &Records, edges: Vec<(Slot, Slot)>) {
        self.tree.add(edges, |slot, edges| {
            self.layouts.count(records.get(slot).layout, 1);
            self.step.entered.push(slot);
            records.each_edge(slot, When::After, WantedItems::All, |next| edges.push_back((slot, next)));
        });
    }

    fn conclude(&mut self, records: &Records) {
        let Self { step, tree, layouts } = self;
        let is_kept = |slot: &Slot| tree.has(*slot);
        // What only garbage led to was never in a state.
        let passing: HashSet<_> = step.entered.iter().copied().filter(|slot| !is_kept(slot)).collect();
        step.left.retain(|&slot| records.is_object(slot) && !passing.contains(&slot));
        step.entered.retain(|slot| is_kept(slot) && records.is_object(*slot));
        step.changed.retain(is_kept);
        step.changed_statics = step.changed.extract_if(.., |slot| !records.is_object(*slot)).collect();
        let has_other_layout = |&ty: &Slot| records.view(ty, When::Before).layout != records.get(ty).layout;
        // A supertype may have no entry until it has an object, and is then like any type that is new.
        let comes_or_goes = |&ty: &Slot| {
            let sides = [When::Before, When::After].map(|when| records.layout(records.view(ty, when).layout));
            let entered: HashSet<_> = step.entered.iter().collect();
            sides.iter().any(|it| matches!(it.form, RecordForm::Type { is_listed: false, .. }))
                && sides.iter().all(|it| it.names.is_empty())
                && tree.holders(ty).iter().all(|it| !records.is_object(it) || entered.contains(&it))
        };
        step.has_changed_type =
            step.changed_statics.iter().any(|ty| has_other_layout(ty) && !comes_or_goes(ty));
        step.object_count = step.object_count + step.entered.len() - step.left.len();
        step.shapes[0] = step.shapes[1].clone();
        if std::mem::take(&mut layouts.may_have_new_shape) {
            step.shapes[1] =
                (0..).zip(&layouts.counts).filter(|&(_, &count)| count > 0).map(|(at, _)| at).collect();
        }
    }
}
