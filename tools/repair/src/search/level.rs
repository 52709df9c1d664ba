//! One level of the search: a depth-first search of the drafts that have at most `limit` changes.
//!
//! At each draft, it takes the narrowest conflict clause that is not met, and branches on the changes that
//! meet it. A change that one branch has tried is barred from the later branches, so no set of changes is
//! tried twice. A draft is checked when it meets all known clauses, or when those it does not meet are wide.
//! Its violations give new clauses.
//!
//! Invariant: only branches that hold no repair within the limit are pruned. So a level that ends with no
//! repair, no undecided draft and no branch left out for its `width` proves that there is none.
//!
//! ```text
//! clause      {remove p, remove q}
//! branch 1    remove p, and go on
//! branch 2    remove q, and go on with the removal of p barred
//! ```

use std::rc::Rc;

use embee_spec::with_stack;
use embee_state::Stop;
use foldhash::HashSet;

use super::bound;
use super::moves::{self, MoveGroup};
use super::store::ClauseStore;
use crate::Edit;
use crate::clause::{ConflictClause, admits};
use crate::examine::{Diagnosis, Examiner, LearningBudget};
use crate::region::{Region, Tuple, ValueSet};
use crate::state::{Draft, DraftChange, TableId};

/// A clause of at most this breadth is branched on at once, because that is cheaper than checking the draft
/// for a narrower one.
const NARROW: usize = 3;
/// In the units of [`Examiner::work`].
const WORK_PER_DRAFT: usize = 10;

pub(super) enum LevelExit {
    /// As many repairs as were wanted are found.
    Found,
    /// The work allowed for this attempt is done.
    OverBudget,
    Stopped(Stop),
}

impl From<Stop> for LevelExit {
    fn from(stop: Stop) -> Self {
        Self::Stopped(stop)
    }
}

pub(super) struct LevelSearch<'l, 'a> {
    pub draft: &'l mut Draft<'a>,
    pub examiner: &'l mut Examiner<'a>,
    pub store: &'l mut ClauseStore,
    /// The drafts without holes whose clauses the store has.
    pub examined: &'l mut HashSet<Vec<DraftChange>>,
    /// The drafts that were checked at the limit and failed, with no clause learned.
    pub refuted: &'l mut HashSet<Vec<DraftChange>>,
    /// The most changes that a draft may have.
    pub limit: usize,
    pub work_limit: usize,
    /// How many changes of each group to try.
    pub width: usize,
    /// Whether `width` left some change untried, in which case the level proves nothing.
    pub was_narrowed: bool,
    /// Is called with each repair, and returns true to end the search.
    pub report: &'l mut dyn FnMut(Vec<Edit>) -> bool,
    /// Whether the limit pruned some branch. If it pruned none, a higher limit would find nothing more.
    pub was_cut: bool,
    /// The cheapest draft that may conform, with the reason that this is not known.
    pub doubt: Option<(usize, Stop)>,
    pub barred: HashSet<DraftChange>,
}

/// The tuples that a search is adding to one table.
struct Additions<'r> {
    table: TableId,
    region: &'r Region,
    /// Only one more change fits, so it must meet every clause.
    is_last: bool,
    /// How many changes the draft had tried before these.
    start: usize,
}

impl LevelSearch<'_, '_> {
    pub fn visit(&mut self) -> Result<(), LevelExit> {
        let left = self.limit - self.draft.cost();
        let mut unmet = self.store.unmet(self.draft);
        self.examiner.spend(WORK_PER_DRAFT + unmet.len())?;
        if self.examiner.work > self.work_limit {
            return Err(LevelExit::OverBudget);
        }
        if self.is_hopeless(&mut unmet, left) {
            return Ok(());
        }
        if unmet.first().is_none_or(|narrowest| narrowest.breadth > NARROW && self.is_unseen()) {
            let Some(learned) = self.examine(left)? else { return Ok(()) };
            unmet.extend(learned);
            if self.is_hopeless(&mut unmet, left) {
                return Ok(());
            }
        }
        let mut tried = Vec::new();
        let outcome = with_stack(|| self.branch(&unmet, left, &mut tried));
        tried.iter().for_each(|change| _ = self.barred.remove(change));
        outcome
    }

    /// Whether the clauses cannot be met with `left` more changes. It also sorts them, the narrowest first.
    fn is_hopeless(&mut self, unmet: &mut [Rc<ConflictClause>], left: usize) -> bool {
        unmet.sort_by_key(|clause| clause.breadth);
        if unmet.first().is_some_and(|clause| clause.breadth == 0) {
            return true;
        }
        let is_over = unmet.len() > left && bound::by_changes(self.draft.space, unmet, left + 1) > left;
        self.was_cut |= is_over;
        is_over
    }

    fn key(&self) -> Vec<DraftChange> {
        let mut changes = self.draft.changes()[self.store.base()..].to_vec();
        changes.sort_unstable();
        changes
    }

    fn is_unseen(&mut self) -> bool {
        !self.draft.holes.is_empty() || self.examined.insert(self.key())
    }

    /// `None` if there is nowhere to go from this draft.
    fn examine(&mut self, left: usize) -> Result<Option<Vec<Rc<ConflictClause>>>, LevelExit> {
        if left == 0 && self.refuted.contains(&self.key()) {
            self.was_cut = true;
            return Ok(None);
        }
        // At the limit, a clause is useful only if it prunes sibling drafts. One learned after an addition
        // often does, and one learned after a removal seldom does.
        let budget = match self.draft.changes().last() {
            _ if left > 0 => LearningBudget::FEW,
            Some(DraftChange::Remove(..)) => LearningBudget::NONE,
            _ => LearningBudget::ONE,
        };
        Ok(Some(match self.examiner.examine(self.draft, budget)? {
            Diagnosis::Conforms if (self.report)(self.draft.edits()) => return Err(LevelExit::Found),
            Diagnosis::Conforms => return Ok(None),
            Diagnosis::Conflicts(clauses) if clauses.is_empty() => {
                self.refuted.insert(self.key());
                self.was_cut = true;
                return Ok(None);
            }
            Diagnosis::Conflicts(clauses) => {
                clauses.into_iter().map(|clause| self.store.keep(self.draft, clause)).collect()
            }
            Diagnosis::Stuck(clause) => vec![Rc::new(clause)],
            Diagnosis::Doubtful(stop, clause) => {
                if self.doubt.as_ref().is_none_or(|(cost, _)| self.draft.cost() < *cost) {
                    self.doubt = Some((self.draft.cost(), stop));
                }
                vec![Rc::new(clause)]
            }
        }))
    }

    fn branch(
        &mut self,
        unmet: &[Rc<ConflictClause>],
        left: usize,
        tried: &mut Vec<DraftChange>,
    ) -> Result<(), LevelExit> {
        let (space, is_last) = (self.draft.space, left == 1);
        // The last change must meet all the clauses. Changes that meet only some are skipped, though they
        // might lead to a repair under a higher limit.
        self.was_cut |= is_last && unmet.len() > 1;
        let others = if is_last { &unmet[1..] } else { &[] };
        for group in moves::groups(self.draft, &unmet[0]) {
            let start = tried.len();
            match group {
                MoveGroup::Removals(table, rows) => {
                    let changes = rows.into_iter().map(|row| DraftChange::Remove(table, row));
                    for change in
                        changes.filter(|change| others.iter().all(|other| other.is_met_by(space, change)))
                    {
                        if self.is_wide_enough(tried.len() - start) {
                            break;
                        }
                        self.attempt(change, tried)?;
                    }
                }
                MoveGroup::Additions(table, region) => {
                    let rivals: Vec<Vec<&Region>> =
                        others.iter().map(|other| other.regions(table).collect()).collect();
                    self.add(
                        &Additions { table, region, is_last, start },
                        &mut Tuple::new(),
                        &rivals,
                        tried,
                    )?;
                }
            }
        }
        Ok(())
    }

    /// Tries the tuples that begin with `prefix` and lie in a region of each of the `rivals`.
    fn add(
        &mut self,
        of: &Additions<'_>,
        prefix: &mut Tuple,
        rivals: &[Vec<&Region>],
        tried: &mut Vec<DraftChange>,
    ) -> Result<(), LevelExit> {
        let (space, column) = (self.draft.space, prefix.len());
        if rivals.iter().any(Vec::is_empty) {
            return Ok(());
        }
        if column == of.region.len() {
            return self.attempt(DraftChange::Add(of.table, prefix.clone()), tried);
        }
        if let Some(row) = moves::occupant(self.draft, of.table, prefix) {
            self.was_cut |= of.is_last;
            return if of.is_last { Ok(()) } else { self.attempt(DraftChange::Remove(of.table, row), tried) };
        }
        let size = |values: &&ValueSet| values.listed().map_or(usize::MAX, <[_]>::len);
        let sole = rivals.iter().filter(|regions| regions.len() == 1).map(|regions| &regions[0][column]);
        let narrowest = sole.fold(&of.region[column], |best, other| std::cmp::min_by_key(best, other, size));
        let mut cells = moves::cells(self.draft, of.table, prefix, narrowest);
        self.examiner.spend(cells.len() / 4)?;
        if narrowest != &of.region[column] {
            cells.retain(|&cell| admits(space, &of.region[column], cell));
        }
        cells.sort_by_cached_key(|&cell| {
            moves::occupant(self.draft, of.table, &[prefix, &[cell][..]].concat()).is_some()
        });
        for cell in cells {
            if self.is_wide_enough(tried.len() - of.start) {
                break;
            }
            let fit = |regions: &Vec<_>| {
                regions.iter().copied().filter(|r: &&Region| admits(space, &r[column], cell)).collect()
            };
            prefix.push(cell);
            self.add(of, prefix, &rivals.iter().map(fit).collect::<Vec<_>>(), tried)?;
            prefix.pop();
        }
        Ok(())
    }

    fn is_wide_enough(&mut self, tried: usize) -> bool {
        self.was_narrowed |= tried >= self.width;
        tried >= self.width
    }

    fn attempt(&mut self, change: DraftChange, tried: &mut Vec<DraftChange>) -> Result<(), LevelExit> {
        if self.barred.contains(&change) {
            return Ok(());
        }
        let mark = self.draft.cost();
        let is_allowed = self.draft.apply(&change)
            && !self.draft.changes()[mark..].iter().any(|made| self.barred.contains(made));
        let is_affordable = self.draft.cost() <= self.limit;
        self.was_cut |= is_allowed && !is_affordable;
        let outcome = if is_allowed && is_affordable { self.visit() } else { Ok(()) };
        self.draft.undo_to(mark);
        self.barred.insert(change.clone());
        tried.push(change);
        outcome
    }
}
