//! Stores the learned conflict clauses, and finds those that a draft does not meet.
//!
//! As with a SAT solver's watched literals, each clause is indexed under one of its premises, the one that
//! was made last. Invariant: a clause can apply to a draft only if the draft has made that change, so a
//! look-up reads only the lists of the draft's own changes and the list of clauses that watch nothing.
//!
//! Declarations give further clauses without a check:
//!
//! ```text
//! declaration    sig Node { key: one Key }
//! draft          removes a->k from key
//! clause         add some a->_ to key, or delete a
//! ```

use std::rc::Rc;

use embee_state::{Part, StateValue};
use foldhash::{HashMap, HashSet};

use crate::clause::ConflictClause;
use crate::region::after;
use crate::state::{Draft, DraftChange, TableId, TableRole, UndoMark};

/// Past this many tuples and listed values, clauses are used once and not kept.
const CAPACITY: usize = 20_000_000;

/// The clauses for the drafts that share their first `base` changes.
#[derive(Default)]
pub(super) struct ClauseStore {
    base: UndoMark,
    /// The clauses by their watched premise. The key is `None` if no premise comes after the base.
    watch_lists: HashMap<Option<DraftChange>, Vec<Rc<ConflictClause>>>,
    known: HashSet<Rc<ConflictClause>>,
    size: usize,
}

impl ClauseStore {
    pub fn since(base: UndoMark) -> Self {
        Self { base, ..Self::default() }
    }

    pub fn base(&self) -> UndoMark {
        self.base
    }

    pub fn keep(&mut self, draft: &Draft<'_>, clause: ConflictClause) -> Rc<ConflictClause> {
        if let Some(known) = self.known.get(&clause) {
            return known.clone();
        }
        let clause = Rc::new(clause);
        if self.size < CAPACITY {
            let sets = clause.additions.iter().flat_map(|(_, region)| region);
            self.size += clause.removals.len()
                + sets.map(|set| set.listed().unwrap_or(set.excluded()).len()).sum::<usize>();
            let last = draft.changes()[self.base..]
                .iter()
                .rfind(|change| clause.premises.binary_search(change).is_ok());
            self.watch_lists.entry(last.cloned()).or_default().push(clause.clone());
            self.known.insert(clause.clone());
        }
        clause
    }

    /// The clauses whose premises the draft has made, and which it does not meet.
    pub fn unmet(&self, draft: &Draft<'_>) -> Vec<Rc<ConflictClause>> {
        let changes = &draft.changes()[self.base..];
        let watches = [None].into_iter().chain(changes.iter().cloned().map(Some));
        let is_unmet = |clause: &&Rc<ConflictClause>| {
            clause.premises.iter().all(|premise| draft.has_made(premise))
                && !changes.iter().any(|change| clause.is_met_by(draft.space, change))
        };
        let learned =
            watches.filter_map(|watch| self.watch_lists.get(&watch)).flatten().filter(is_unmet).cloned();
        learned.chain(changes.iter().flat_map(|change| mandatory_field_clauses(draft, change))).collect()
    }
}

/// One clause for each mandatory field that the change leaves empty: the field gets a value, or its owner is
/// deleted.
fn mandatory_field_clauses(draft: &Draft<'_>, change: &DraftChange) -> Vec<Rc<ConflictClause>> {
    let space = draft.space;
    let (owner, tables): (StateValue, Vec<TableId>) = match *change {
        DraftChange::Remove(table, row) if space.tables[table].is_mandatory => {
            (draft.tables[table].tuple(row)[0], vec![table])
        }
        DraftChange::Add(table, ref tuple) => match (space.tables[table].part, space.tables[table].role) {
            (Part::Sig(sig), TableRole::Objects) => (tuple[0], space.mandatory_fields(sig).collect()),
            _ => return Vec::new(),
        },
        DraftChange::Remove(..) => return Vec::new(),
    };
    let Some((home, row)) = draft.object(owner) else { return Vec::new() };
    let is_owner = |table: TableId| match (space.tables[table].part, space.tables[home].part) {
        (Part::Field(field), Part::Sig(sig)) => space.spec.is_under(sig, space.spec[field].owner),
        _ => false,
    };
    let is_missing =
        |&table: &TableId| is_owner(table) && draft.tables[table].starting_with(&[owner]).next().is_none();
    let clause_for = |table: TableId| {
        let removals = Vec::from_iter(draft.tables[home].is_original(row).then_some((home, row)));
        Rc::new(
            ConflictClause {
                removals,
                additions: vec![(table, after(&[owner], 2))],
                ..ConflictClause::default()
            }
            .tidied(draft),
        )
    };
    tables.into_iter().filter(is_missing).map(clause_for).collect()
}
