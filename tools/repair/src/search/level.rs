//! Every way to meet the lessons within a number of changes.
//!
//! A draft takes its narrowest unmet lesson and tries each change that meets it, barring the changes
//! that it has tried from the later ones. Only a draft that no lesson rules out is checked, and what
//! it breaks is the next lesson. So a level that ends without a repair proves that there is none.

use std::rc::Rc;

use embee_spec::with_stack;
use embee_state::Stop;
use foldhash::HashSet;

use super::bound;
use super::memory::Memory;
use super::moves::{self, Group};
use crate::Edit;
use crate::examine::{Appetite, Examiner, Finding};
use crate::lesson::{Lesson, admits};
use crate::region::{Region, Tuple, Values};
use crate::state::{Change, Draft, TableId};

/// A check costs more than trying this many changes that known lessons suggest.
const NARROW: usize = 3;
/// In the units of [`Examiner::work`].
const WORK_PER_DRAFT: usize = 10;

pub(super) enum Halt {
    /// As many repairs as were wanted are found.
    Found,
    /// The work allowed for this attempt is done.
    Tired,
    Stopped(Stop),
}

impl From<Stop> for Halt {
    fn from(stop: Stop) -> Self {
        Self::Stopped(stop)
    }
}

pub(super) struct Level<'l, 'a> {
    pub draft: &'l mut Draft<'a>,
    pub examiner: &'l mut Examiner<'a>,
    pub memory: &'l mut Memory,
    /// The drafts without holes whose lessons the memory has.
    pub examined: &'l mut HashSet<Vec<Change>>,
    /// The drafts that failed when no change was left, and taught nothing.
    pub refuted: &'l mut HashSet<Vec<Change>>,
    /// The most changes that a draft may have.
    pub limit: usize,
    pub work_limit: usize,
    /// How many changes of each group to try.
    pub width: usize,
    /// The width left some change out, so the level proves nothing.
    pub was_narrowed: bool,
    /// Told of each repair; says whether that is enough.
    pub report: &'l mut dyn FnMut(Vec<Edit>) -> bool,
    /// Some draft was given up only for want of more changes.
    pub was_cut: bool,
    /// The cheapest draft that may conform, with the reason that this is not known.
    pub doubt: Option<(usize, Stop)>,
    pub barred: HashSet<Change>,
}

/// The tuples that a search is adding to one table.
struct Additions<'r> {
    table: TableId,
    region: &'r Region,
    /// Only one more change fits, so it must meet every lesson.
    is_last: bool,
    /// How many changes the draft had tried before these.
    start: usize,
}

impl Level<'_, '_> {
    pub fn visit(&mut self) -> Result<(), Halt> {
        let left = self.limit - self.draft.cost();
        let mut unmet = self.memory.unmet(self.draft);
        self.examiner.spend(WORK_PER_DRAFT + unmet.len())?;
        if self.examiner.work > self.work_limit {
            return Err(Halt::Tired);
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

    /// Sorts the lessons, the narrowest first.
    fn is_hopeless(&mut self, unmet: &mut [Rc<Lesson>], left: usize) -> bool {
        unmet.sort_by_key(|lesson| lesson.breadth);
        if unmet.first().is_some_and(|lesson| lesson.breadth == 0) {
            return true;
        }
        let is_over = unmet.len() > left && bound::by_changes(self.draft.space, unmet, left + 1) > left;
        self.was_cut |= is_over;
        is_over
    }

    fn key(&self) -> Vec<Change> {
        let mut changes = self.draft.changes()[self.memory.base()..].to_vec();
        changes.sort_unstable();
        changes
    }

    fn is_unseen(&mut self) -> bool {
        !self.draft.holes.is_empty() || self.examined.insert(self.key())
    }

    /// `None` if there is nowhere to go from this draft.
    fn examine(&mut self, left: usize) -> Result<Option<Vec<Rc<Lesson>>>, Halt> {
        if left == 0 && self.refuted.contains(&self.key()) {
            self.was_cut = true;
            return Ok(None);
        }
        // What a last addition breaks may rule out the many like it. Removals have little in common.
        let appetite = match self.draft.changes().last() {
            _ if left > 0 => Appetite::FEW,
            Some(Change::Remove(..)) => Appetite::NONE,
            _ => Appetite::ONE,
        };
        Ok(Some(match self.examiner.examine(self.draft, appetite)? {
            Finding::Conforms if (self.report)(self.draft.edits()) => return Err(Halt::Found),
            Finding::Conforms => return Ok(None),
            Finding::Lessons(lessons) if lessons.is_empty() => {
                self.refuted.insert(self.key());
                self.was_cut = true;
                return Ok(None);
            }
            Finding::Lessons(lessons) => {
                lessons.into_iter().map(|lesson| self.memory.keep(self.draft, lesson)).collect()
            }
            Finding::Stuck(lesson) => vec![Rc::new(lesson)],
            Finding::Doubtful(stop, lesson) => {
                if self.doubt.as_ref().is_none_or(|(cost, _)| self.draft.cost() < *cost) {
                    self.doubt = Some((self.draft.cost(), stop));
                }
                vec![Rc::new(lesson)]
            }
        }))
    }

    fn branch(&mut self, unmet: &[Rc<Lesson>], left: usize, tried: &mut Vec<Change>) -> Result<(), Halt> {
        let (space, is_last) = (self.draft.space, left == 1);
        // The last change is chosen by more than this lesson, and the others might do with two.
        self.was_cut |= is_last && unmet.len() > 1;
        let others = if is_last { &unmet[1..] } else { &[] };
        for group in moves::groups(self.draft, &unmet[0]) {
            let start = tried.len();
            match group {
                Group::Removals(table, rows) => {
                    let changes = rows.into_iter().map(|row| Change::Remove(table, row));
                    for change in
                        changes.filter(|change| others.iter().all(|other| other.is_met_by(space, change)))
                    {
                        if self.is_wide_enough(tried.len() - start) {
                            break;
                        }
                        self.attempt(change, tried)?;
                    }
                }
                Group::Additions(table, region) => {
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
        tried: &mut Vec<Change>,
    ) -> Result<(), Halt> {
        let (space, column) = (self.draft.space, prefix.len());
        if rivals.iter().any(Vec::is_empty) {
            return Ok(());
        }
        if column == of.region.len() {
            return self.attempt(Change::Add(of.table, prefix.clone()), tried);
        }
        if let Some(row) = moves::occupant(self.draft, of.table, prefix) {
            self.was_cut |= of.is_last;
            return if of.is_last { Ok(()) } else { self.attempt(Change::Remove(of.table, row), tried) };
        }
        let size = |values: &&Values| values.listed().map_or(usize::MAX, <[_]>::len);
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

    fn attempt(&mut self, change: Change, tried: &mut Vec<Change>) -> Result<(), Halt> {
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
