//! Which records the roots reach, kept up to date at the cost of the change.
//!
//! Invariant: the reachable records are one tree under [`ROOTS`], whose links are references. Losing any
//! other reference costs nothing. Losing a link leaves an orphan, and a search goes backwards from it until
//! it meets the tree. If it never does, all that it met is garbage, cycles included.
//!
//! In the list `a ⇄ b ⇄ c` held at `a`, unlinking `b` orphans `b`. Nothing refers to it, so it leaves and
//! orphans `c`, whose first holder `a` is in the tree.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::forest::Forest;
use super::records::{ROOTS, Records};
use super::{Holders, Items, LayoutIndex, Slot, When};

/// The layouts of a state's objects and types, in ascending order. Equal shapes have the same types with
/// the same members.
pub type Shape = Arc<[LayoutIndex]>;

/// What one change did to the state.
#[derive(Default)]
pub struct Step {
    /// The objects that both states have, with different records.
    pub changed: Vec<Slot>,
    pub entered: Vec<Slot>,
    pub left: Vec<Slot>,
    /// Some type that both states have has another entry.
    pub has_changed_type: bool,
    /// By [`When`].
    pub shapes: [Shape; 2],
    pub object_count: usize,
}

impl Step {
    /// Whether the two states can differ only in their roots.
    pub fn is_still(&self) -> bool {
        let has_same_objects = self.changed.is_empty() && self.entered.is_empty() && self.left.is_empty();
        has_same_objects && !self.has_changed_type && self.shapes[0] == self.shapes[1]
    }
}

#[derive(Default)]
pub(super) struct Reach {
    is_reached: Vec<bool>,
    /// Only the reachable ones.
    holders: Vec<Holders>,
    tree: Forest,
    orphans: Vec<Slot>,
    /// How many reachable records have each layout.
    counts: Vec<u32>,
    /// Some count has been 0 during this step.
    may_have_new_shape: bool,
    pub step: Step,
}

impl Reach {
    pub fn new(records: &Records) -> Self {
        let mut reach = Self::default();
        reach.grow(records);
        reach.is_reached[ROOTS as usize] = true;
        let mut edges = Vec::new();
        records.each_edge(ROOTS, When::After, Items::All, |to| edges.push((ROOTS, to)));
        let always = records.types.iter().filter(|&&ty| records.is_always_listed(records.get(ty).layout));
        edges.extend(always.map(|&ty| (ROOTS, ty)));
        reach.add(records, edges);
        reach.conclude(records);
        reach
    }

    pub fn has(&self, slot: Slot) -> bool {
        self.is_reached[slot as usize]
    }

    fn grow(&mut self, records: &Records) {
        self.is_reached.resize(records.slot_count(), false);
        self.holders.resize_with(records.slot_count(), Holders::default);
        self.tree.grow(records.slot_count());
        self.counts.resize(records.layout_count(), 0);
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
                records.each_edge(slot, When::After, Items::Edited, |to| added.push((slot, to)));
                records.each_edge(slot, When::Before, Items::Edited, |to| removed.push((slot, to)));
            }
            if self.has(slot) && slot != ROOTS {
                self.count(layout, 1);
                self.count(undo.layout, -1);
                self.step.changed.push(slot);
            }
        }
        // A reference that merely stays is in both lists, and must not be missed in between.
        self.add(records, added);
        removed.into_iter().for_each(|(from, to)| self.remove(from, to));
        while let Some(orphan) = self.orphans.pop() {
            if self.has(orphan) && self.tree.parent(orphan).is_none() {
                self.rescue(records, orphan);
            }
        }
        self.conclude(records);
    }

    fn count(&mut self, layout: LayoutIndex, by: i32) {
        let count = &mut self.counts[layout as usize];
        self.may_have_new_shape |= *count == u32::from(by < 0);
        *count = count.wrapping_add_signed(by);
    }

    fn add(&mut self, records: &Records, edges: Vec<(Slot, Slot)>) {
        let mut edges = std::collections::VecDeque::from(edges);
        while let Some((from, to)) = edges.pop_front() {
            self.holders[to as usize].add(from);
            if !std::mem::replace(&mut self.is_reached[to as usize], true) {
                self.tree.link(to, from);
                self.count(records.get(to).layout, 1);
                self.step.entered.push(to);
                records.each_edge(to, When::After, Items::All, |next| edges.push_back((to, next)));
            }
        }
    }

    fn remove(&mut self, from: Slot, to: Slot) {
        if !self.holders[to as usize].remove(from) && self.tree.parent(to) == Some(from) {
            self.tree.cut(to);
            self.orphans.push(to);
        }
    }

    fn rescue(&mut self, records: &Records, orphan: Slot) {
        // For each record that was met, the next on its way to the orphan.
        let (mut onward, mut met, mut done) = (HashMap::default(), vec![orphan], 0);
        while let Some(&held) = met.get(done) {
            done += 1;
            for holder in self.holders[held as usize].iter() {
                if holder == orphan || onward.contains_key(&holder) {
                    continue;
                }
                if self.tree.root(holder) == ROOTS {
                    let (mut parent, mut next) = (holder, Some(held));
                    while let Some(child) = next {
                        self.tree.cut(child);
                        self.tree.link(child, parent);
                        (parent, next) = (child, onward.get(&child).copied());
                    }
                    return;
                }
                onward.insert(holder, held);
                met.push(holder);
            }
        }
        for slot in met {
            self.is_reached[slot as usize] = false;
            self.count(records.get(slot).layout, -1);
            self.step.left.push(slot);
            records.each_edge(slot, When::After, Items::All, |to| self.remove(slot, to));
        }
    }

    fn conclude(&mut self, records: &Records) {
        let Self { step, is_reached, .. } = self;
        let is_kept = |slot: &Slot| is_reached[*slot as usize];
        // What only garbage led to was never in a state.
        let passing: HashSet<_> = step.entered.iter().copied().filter(|slot| !is_kept(slot)).collect();
        step.left.retain(|&slot| records.is_object(slot) && !passing.contains(&slot));
        step.entered.retain(|slot| is_kept(slot) && records.is_object(*slot));
        step.changed.retain(is_kept);
        step.has_changed_type = step.changed.iter().any(|&slot| !records.is_object(slot));
        step.changed.retain(|&slot| records.is_object(slot));
        step.object_count = step.object_count + step.entered.len() - step.left.len();
        step.shapes[0] = step.shapes[1].clone();
        if std::mem::take(&mut self.may_have_new_shape) {
            step.shapes[1] =
                (0..).zip(&self.counts).filter(|&(_, &count)| count > 0).map(|(at, _)| at).collect();
        }
    }
}
