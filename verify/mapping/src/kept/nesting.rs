//! Follows which value types hold which, since a recursive one is not compared by value.
//!
//! Invariant: `edges` counts how often the objects of one value type hold those of another, directly or in
//! collections. `Cons(1, null)` alone is a value. Once some `Cons` holds a `Cons`, each is a place in a list.

use embee_heap::kept::{RecordForm, Slot, When};
use foldhash::{HashMap, HashSet};

use super::change::{BOTH, HeapChange};
use super::readers::{DIRECTLY, Readers};
use super::trail::{Trail, TrailPosition};
use crate::lost::Lost;

/// The records of two types, and whether the whole mapping is sure to count this way of holding.
type Edge = (Slot, Slot, bool);

#[derive(Default)]
pub(super) struct NestingGraph {
    edges: HashMap<Edge, i64>,
    readers: Readers,
    /// The records of the recursive types, in ascending order.
    pub recursive: Vec<Slot>,
}

impl NestingGraph {
    /// Fails if a type becomes recursive or ceases to be, unless this is the first change.
    pub fn follow(&mut self, change: &HeapChange<'_>) -> Result<(), Lost> {
        if change.layouts.iter().all(|layouts| layouts.plan.value_types.is_empty()) {
            return Ok(());
        }
        let mut affected = self.readers.of(&change.touched);
        affected.add(change.changed.iter().copied(), []);
        affected.owners.retain(|&owner| change.is_lasting(owner));
        let enters = |object, when| !change.layout(object, when).may_be_value;
        let (mut reads, mut has_other_edges) = ([Vec::new(), Vec::new()], false);
        // Additions come first, so that an edge which stays is never seen to go.
        for when in BOTH.into_iter().rev() {
            let mut trail = Trail::new(change, when, &affected.held, &enters);
            let type_of = |object| {
                let layout = Some(change.layout(object, when)).filter(|layout| layout.may_be_value)?;
                change.layouts[when as usize].skeleton.record_of(layout.ty)
            };
            for (object, is_lasting) in change.sides(&affected.owners, when) {
                let Some(from) = type_of(object) else { continue };
                trail.owner = object;
                for (place, text) in change.base.values(object, when).enumerate() {
                    trail.value(
                        text,
                        TrailPosition::new(is_lasting && change.has_same_field(object, place), DIRECTLY),
                    )?;
                }
                if change.base.form(object, when) != RecordForm::Plain {
                    trail.items(object, TrailPosition::new(is_lasting, DIRECTLY))?;
                }
                for edge in
                    trail.leaves.drain(..).filter_map(|it| Some((from, type_of(it.object)?, it.is_plain)))
                {
                    has_other_edges |= self.count(edge, if when == When::After { 1 } else { -1 });
                }
            }
            reads[when as usize] = trail.reads;
        }
        self.readers.update(reads);
        if !has_other_edges {
            return Ok(());
        }
        let (surely, possibly) = (self.on_cycles(true), self.on_cycles(false));
        let is_steady = surely == possibly && (change.is_first || surely == self.recursive);
        self.recursive = surely;
        Lost("a type of records has become recursive, or has ceased to be").unless(is_steady)
    }

    /// Says whether the edge thereby comes or goes.
    fn count(&mut self, edge: Edge, by: i64) -> bool {
        let before = self.edges.remove(&edge).unwrap_or(0);
        debug_assert!(before + by >= 0);
        self.edges.extend((before + by != 0).then_some((edge, before + by)));
        before == 0 || before + by == 0
    }

    fn on_cycles(&self, only_sure: bool) -> Vec<Slot> {
        let edges = || self.edges.keys().filter(move |&&(.., is_sure)| is_sure || !only_sure);
        let holds_itself = |&start: &Slot| {
            let (mut pending, mut seen) = (vec![start], HashSet::default());
            while let Some(ty) = pending.pop() {
                pending.extend(
                    edges().filter(|edge| edge.0 == ty).map(|edge| edge.1).filter(|&to| seen.insert(to)),
                );
            }
            seen.contains(&start)
        };
        let mut types: Vec<_> = edges().map(|edge| edge.0).collect();
        types.sort_unstable();
        types.dedup();
        types.retain(holds_itself);
        types
    }
}
