//! The lessons that a search has learned, and those that the declarations give for free.

use std::rc::Rc;

use embee_state::{Part, Value};
use foldhash::{HashMap, HashSet};

use crate::lesson::Lesson;
use crate::region::after;
use crate::state::{Change, Draft, Mark, Role, TableId};

/// Past this many tuples and listed values, lessons are used once and not kept.
const CAPACITY: usize = 20_000_000;

/// For drafts that share their changes before `base`.
#[derive(Default)]
pub(super) struct Memory {
    base: Mark,
    /// Each lesson is under the premise that was made last, if that is after the base.
    filed: HashMap<Option<Change>, Vec<Rc<Lesson>>>,
    known: HashSet<Rc<Lesson>>,
    size: usize,
}

impl Memory {
    pub fn since(base: Mark) -> Self {
        Self { base, ..Self::default() }
    }

    pub fn base(&self) -> Mark {
        self.base
    }

    pub fn keep(&mut self, draft: &Draft<'_>, lesson: Lesson) -> Rc<Lesson> {
        if let Some(known) = self.known.get(&lesson) {
            return known.clone();
        }
        let lesson = Rc::new(lesson);
        if self.size < CAPACITY {
            let sets = lesson.additions.iter().flat_map(|(_, region)| region);
            self.size += lesson.removals.len()
                + sets.map(|set| set.listed().unwrap_or(set.excluded()).len()).sum::<usize>();
            let last = draft.changes()[self.base..]
                .iter()
                .rfind(|change| lesson.premises.binary_search(change).is_ok());
            self.filed.entry(last.cloned()).or_default().push(lesson.clone());
            self.known.insert(lesson.clone());
        }
        lesson
    }

    /// The lessons whose premises the draft has made, and which it does not meet.
    pub fn unmet(&self, draft: &Draft<'_>) -> Vec<Rc<Lesson>> {
        let changes = &draft.changes()[self.base..];
        let shelves = [None].into_iter().chain(changes.iter().cloned().map(Some));
        let is_unmet = |lesson: &&Rc<Lesson>| {
            lesson.premises.iter().all(|premise| draft.has_made(premise))
                && !changes.iter().any(|change| lesson.is_met_by(draft.space, change))
        };
        let learned = shelves.filter_map(|shelf| self.filed.get(&shelf)).flatten().filter(is_unmet).cloned();
        learned.chain(changes.iter().flat_map(|change| debts(draft, change))).collect()
    }
}

/// The mandatory fields that a change leaves empty: each gets a value, or its owner goes.
fn debts(draft: &Draft<'_>, change: &Change) -> Vec<Rc<Lesson>> {
    let space = draft.space;
    let (owner, tables): (Value, Vec<TableId>) = match *change {
        Change::Remove(table, row) if space.tables[table].is_mandatory => {
            (draft.tables[table].tuple(row)[0], vec![table])
        }
        Change::Add(table, ref tuple) => match (space.tables[table].part, space.tables[table].role) {
            (Part::Sig(sig), Role::Objects) => (tuple[0], space.mandatory_fields(sig).collect()),
            _ => return Vec::new(),
        },
        Change::Remove(..) => return Vec::new(),
    };
    let Some((home, row)) = draft.object(owner) else { return Vec::new() };
    let is_owner = |table: TableId| match (space.tables[table].part, space.tables[home].part) {
        (Part::Field(field), Part::Sig(sig)) => space.spec.is_under(sig, space.spec[field].owner),
        _ => false,
    };
    let is_owed =
        |&table: &TableId| is_owner(table) && draft.tables[table].starting_with(&[owner]).next().is_none();
    let debt = |table: TableId| {
        let removals = Vec::from_iter(draft.tables[home].is_original(row).then_some((home, row)));
        Rc::new(
            Lesson { removals, additions: vec![(table, after(&[owner], 2))], ..Lesson::default() }
                .tidied(draft),
        )
    };
    tables.into_iter().filter(is_owed).map(debt).collect()
}
