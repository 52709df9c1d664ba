//! The shortest way from a root to an object: `this.root.left.right`.

use std::cell::OnceCell;

use embee_heap::{Heap, HeapValue, ObjectIndex, Word};

use super::members::{ReadMembers, for_each_target};
use super::spell::Speller;

/// Runs of one step that are spelled out at each end of a long path.
const RUNS_AT_ENDS: usize = 4;

pub struct Paths<'a> {
    heap: &'a Heap,
    members: ReadMembers<'a>,
    /// By object, once a path has led through a map.
    read_containers: OnceCell<Vec<bool>>,
    /// The objects in the order in which they were reached, each with its parent's position here.
    visits: Vec<(ObjectIndex, Option<u32>)>,
}

impl<'a> Paths<'a> {
    /// A dump without roots starts from the objects that nothing refers to.
    pub fn to(heap: &'a Heap, members: ReadMembers<'a>, wanted: &[ObjectIndex]) -> Self {
        let mut seen = vec![false; heap.object_count() as usize];
        let mut starts = if heap.roots().is_empty() { unreferenced(heap) } else { Vec::new() };
        heap.roots()
            .iter()
            .for_each(|&(_, word)| for_each_target(heap, word, &mut |target| starts.push(target)));
        starts.iter().for_each(|&start| seen[start as usize] = true);
        let mut visits: Vec<_> = starts.into_iter().map(|start| (start, None)).collect();
        let (mut next, mut missing) = (0, wanted);
        while let (Some(&(object, _)), [first, rest @ ..]) = (visits.get(next), missing) {
            if seen[*first as usize] {
                missing = rest;
                continue;
            }
            for word in heap.fields(object).map(|(_, word)| word).chain([heap.contents(object)]) {
                for_each_target(heap, word, &mut |target| {
                    if !std::mem::replace(&mut seen[target as usize], true) {
                        visits.push((target, Some(next as u32)));
                    }
                });
            }
            next += 1;
        }
        Self { heap, members, read_containers: OnceCell::new(), visits }
    }

    pub fn spell(&self, object: ObjectIndex, speller: &Speller<'_>) -> Option<String> {
        let (mut runs, mut omitted, mut route): (Vec<(String, usize)>, _, _) = (Vec::new(), 0, Vec::new());
        let (mut at, mut parent) = *self.visits.iter().find(|&&(visited, _)| visited == object)?;
        while let Some(position) = parent {
            let child = at;
            (at, parent) = self.visits[position as usize];
            route.push((at, child));
        }
        // Plain fields are compared by name first, so that a long chain is not spelled link by link.
        for &(parent, child) in route.iter().rev() {
            let repeats = runs
                .last()
                .and_then(|(step, _)| step.strip_prefix('.'))
                .is_some_and(|name| self.heap.field(parent, name) == Word::object(child));
            match runs.last_mut() {
                Some((_, times)) if repeats => *times += 1,
                _ => runs.push((self.step(parent, child, speller)?, 1)),
            }
            if runs.len() > 2 * RUNS_AT_ENDS {
                omitted += runs.remove(RUNS_AT_ENDS).1;
            }
        }
        let named =
            self.heap.roots().iter().find_map(|(name, word)| {
                Some(format!("{name}{}", self.inside(*word, at, &|_| "*".to_owned())?))
            });
        let mut text = named.or_else(|| (!runs.is_empty()).then(|| speller.object(at)))?;
        for (position, (step, times)) in runs.iter().enumerate() {
            if position == RUNS_AT_ENDS && omitted > 0 {
                text += &format!(".({omitted} more)");
            }
            text += &if *times > 2 { format!("{step}{{{times} times}}") } else { step.repeat(*times) };
        }
        Some(text)
    }

    /// A key is the program's data, so it is spelled out only where the specification reads its map.
    fn step(&self, parent: ObjectIndex, child: ObjectIndex, speller: &Speller<'_>) -> Option<String> {
        let spell_if = |is_read: bool, key: Word| if is_read { speller.word(key) } else { "*".to_owned() };
        let by_field = |(name, word): (&str, Word)| {
            let key = |key| spell_if(self.members.reads(parent, name), key);
            self.inside(word, child, &key).map(|place| [".", name, &place].concat())
        };
        let key = |key| {
            spell_if(self.read_containers.get_or_init(|| self.members.containers())[parent as usize], key)
        };
        self.heap
            .fields(parent)
            .find_map(by_field)
            .or_else(|| self.inside(self.heap.contents(parent), child, &key))
    }

    /// Where in a value the object is: nothing for a plain reference, `[3]`, `["key"]`, or `[*]` in a set.
    fn inside(&self, word: Word, target: ObjectIndex, spell_key: &dyn Fn(Word) -> String) -> Option<String> {
        let within = |&item: &Word| self.inside(item, target, spell_key);
        match self.heap.value(word) {
            HeapValue::Ref(object) | HeapValue::Interior { object, .. } => {
                (object == target).then(String::new)
            }
            HeapValue::List(items) | HeapValue::Tuple(items) => items
                .iter()
                .enumerate()
                .find_map(|(index, item)| within(item).map(|rest| format!("[{index}]{rest}"))),
            HeapValue::Set(items) => items.iter().find_map(within).map(|rest| format!("[*]{rest}")),
            HeapValue::Map(entries) => entries.iter().find_map(|[key, value]| {
                within(value)
                    .map(|rest| format!("[{}]{rest}", spell_key(*key)))
                    .or_else(|| within(key).map(|rest| format!(".keys[*]{rest}")))
            }),
            _ => None,
        }
    }
}

fn unreferenced(heap: &Heap) -> Vec<ObjectIndex> {
    let mut referenced = vec![false; heap.object_count() as usize];
    let columns =
        heap.types().iter().flat_map(|ty| ty.fields().map(|(_, column)| column).chain(ty.contents()));
    for (_, word) in columns.flat_map(embee_heap::Column::present) {
        for_each_target(heap, word, &mut |target| referenced[target as usize] = true);
    }
    (0..heap.object_count()).filter(|&object| !referenced[object as usize]).collect()
}
