//! Finds the objects that a value holds, directly or through containers that have no fields.
//!
//! Invariant: walking a value in both states gives the difference of what it holds, each object once for each
//! way to it. If the list `[a, [b]]` gains `c`, the walk before gives nothing and the walk after gives `c`.

use embee_heap::kept::{RecordForm, Slot, WantedItems, When};

use super::change::HeapChange;
use super::readers::ObjectRead;
use crate::lost::Lost;

/// Lists within lists may form a cycle.
pub(super) const DEEPEST: usize = 16;

pub(super) struct Trail<'a> {
    change: &'a HeapChange<'a>,
    when: When,
    held: &'a [Slot],
    /// Says of a container with no fields whether to go through it.
    enters: &'a dyn Fn(Slot, When) -> bool,
    pub owner: Slot,
    pub reads: Vec<ObjectRead>,
    pub leaves: Vec<TrailLeaf>,
    /// How many items it has looked at.
    pub visited: usize,
}

pub(super) struct TrailLeaf {
    pub object: Slot,
    /// The container that holds it.
    pub through: Slot,
    /// No value on the way to it can have had two readings.
    pub is_plain: bool,
}

/// Where a value stands.
#[derive(Clone, Copy)]
pub(super) struct TrailPosition {
    /// It is the same in both states, and is walked in both.
    pub is_steady: bool,
    pub through: Slot,
    is_plain: bool,
    depth: usize,
}

impl TrailPosition {
    pub fn new(is_steady: bool, through: Slot) -> Self {
        Self { is_steady, through, is_plain: true, depth: 0 }
    }
}

impl<'a> Trail<'a> {
    pub fn new(
        change: &'a HeapChange<'a>,
        when: When,
        held: &'a [Slot],
        enters: &'a dyn Fn(Slot, When) -> bool,
    ) -> Self {
        Self { change, when, held, enters, owner: 0, reads: Vec::new(), leaves: Vec::new(), visited: 0 }
    }

    pub fn open(&mut self, opened: Slot, through: Slot) {
        self.reads.push(ObjectRead { opened, owner: self.owner, through });
    }

    pub fn value(&mut self, text: &[u8], way: TrailPosition) -> Result<(), Lost> {
        let (change, objects) = (self.change, self.change.references(text));
        let is_tag = |word: &[u8]| matches!(word, b"instant" | b"number" | b"text" | b"plain" | b"into");
        let is_plain = way.is_plain && (objects.is_empty() || !text.split(|&byte| byte == b'"').any(is_tag));
        let is_steady = way.is_steady && change.base.reference(text).is_some();
        for object in objects {
            let is_bare = change.base.form(object, self.when) != RecordForm::Plain
                && !change.layout(object, self.when).has_fields();
            if is_bare && (self.enters)(object, self.when) {
                self.open(object, way.through);
                self.items(object, TrailPosition { is_steady, is_plain, ..way })?;
            } else {
                self.leaves.push(TrailLeaf { object, through: way.through, is_plain });
            }
        }
        Ok(())
    }

    pub fn items(&mut self, container: Slot, way: TrailPosition) -> Result<(), Lost> {
        Lost::DEEP.unless(way.depth < DEEPEST)?;
        let choice = self.change.choice(
            container,
            if way.is_steady { WantedItems::Edited } else { WantedItems::All },
            self.held,
        )?;
        let is_opaque = self.change.base.form(container, self.when) == RecordForm::Opaque;
        for item in self.change.items(container, self.when, &choice)? {
            let is_understood =
                !is_opaque || item.text.starts_with(b"{\"tuple\"") || !item.text.contains(&b'[');
            Lost::UNREAD.unless(is_understood)?;
            self.visited += 1;
            self.value(
                item.text,
                TrailPosition { is_steady: item.is_steady, through: container, depth: way.depth + 1, ..way },
            )?;
        }
        Ok(())
    }
}
