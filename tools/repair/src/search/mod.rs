//! Closes the gap between the cheapest repair found and the fewest changes proved necessary.
//!
//! [`level`] raises the lower bound one change at a time, and finds a least repair when it gets
//! there. Where that is slow, [`sweep`] and a fault-by-fault search give repairs that may not be
//! least, and [`whole`] decides a small state with a SAT solver.

mod bound;
mod level;
mod memory;
mod moves;
mod sweep;
mod ties;
mod whole;

use std::rc::Rc;
use std::time::Duration;

use embee_engine::Checker;
use embee_spec::Diagnostic;
use embee_state::{Deadline, Stop};
use foldhash::HashSet;

use self::level::{Halt, Level};
use self::memory::Memory;
use self::ties::Ties;
use self::whole::Reply;
use crate::examine::{Appetite, Examiner, Finding};
use crate::state::{Change, Draft, Space};
use crate::{Edit, Method, Options};

/// An allowance of work: so many tuples looked at, but at least so many checks of the state.
#[derive(Clone, Copy)]
struct Effort(usize, usize);

const FIRST_TRY: Effort = Effort(1_000_000, 60);
const ONE_FAULT: Effort = Effort(5_000_000, 60);
const ALL_FAULTS: Effort = Effort(30_000_000, 400);
/// Without a deadline, the proof is given up after this.
const PATIENCE: Effort = Effort(100_000_000, 400);
const SOLVER_PATIENCE: Duration = Duration::from_secs(30);

/// With a lower bound above this, there are so many faults that a quick repair is looked for first.
const MANY_CHANGES: usize = 8;
/// A level first tries only this many changes of each kind, so that one kind with thousands does not
/// keep the likely ones of the next waiting.
const FIRST_WIDTH: usize = 2;
const MOST_FAULTS: usize = 2_000;
const MOST_TIES: usize = 1_000;

#[derive(Default)]
pub(crate) struct Conclusion {
    /// All of one cost.
    pub repairs: Vec<Vec<Edit>>,
    pub lower_bound: usize,
    /// Why the search ended before it had proved all that was asked.
    pub unfinished: Option<Stop>,
}

/// What a search has learned about the drafts that extend one base.
#[derive(Default)]
struct Learning {
    memory: Memory,
    examined: HashSet<Vec<Change>>,
    refuted: HashSet<Vec<Change>>,
    /// Levels try only the likeliest changes, and so prove nothing.
    is_hasty: bool,
}

/// How a level ended, if it was not halted.
struct Exhausted {
    was_cut: bool,
    doubt: Option<(usize, Stop)>,
}

struct Search<'a> {
    draft: Draft<'a>,
    examiner: Examiner<'a>,
    options: &'a Options,
    progress: &'a dyn Fn(&str),
    learning: Learning,
    best: Option<Vec<Edit>>,
    /// No repair is cheaper. It is `usize::MAX` once it is known that there is none.
    lower_bound: usize,
    /// The levels below this have no repair that the search can find.
    next_level: usize,
    /// Why the lower bound cannot follow the levels.
    doubt: Option<Stop>,
}

pub(crate) fn run(
    space: &Space,
    checker: &Checker,
    options: &Options,
    progress: &dyn Fn(&str),
) -> Conclusion {
    let mut search = Search {
        draft: Draft::new(space),
        examiner: Examiner::new(space, checker, options.limits),
        options,
        progress,
        learning: Learning::default(),
        best: None,
        lower_bound: 0,
        next_level: 0,
        doubt: None,
    };
    let mut unfinished = search.close_gap().err();
    let mut ties = Ties::default();
    search.best.iter().for_each(|edits| ties.add(space, edits.clone()));
    if options.all && unfinished.is_none() {
        unfinished = search.list_ties(&mut ties).err();
    }
    Conclusion { repairs: ties.repairs, lower_bound: search.lower_bound, unfinished }
}

fn out_of_patience() -> Stop {
    let reason = Diagnostic::error("the search did as much work as it does without a time limit");
    Stop::Undecided(Box::new(reason.help("with --timeout it goes on until then")))
}

impl Search<'_> {
    fn close_gap(&mut self) -> Result<(), Stop> {
        type Step<'a> = fn(&mut Search<'a>) -> Result<(), Stop>;
        let steps: &[Step<'_>] = match self.options.method {
            Method::Both => &[
                Self::begin,
                Self::try_levels,
                Self::look_ahead,
                Self::repair_quickly,
                Self::solve_whole,
                Self::finish_levels,
            ],
            Method::Lessons => {
                &[Self::begin, Self::try_levels, Self::look_ahead, Self::repair_quickly, Self::finish_levels]
            }
            Method::Formula => &[Self::solve_whole],
        };
        for step in steps {
            step(self)?;
            if self.is_settled() {
                return Ok(());
            }
        }
        Err(self.doubt.take().unwrap_or_else(out_of_patience))
    }

    fn upper_bound(&self) -> usize {
        self.best.as_ref().map_or(usize::MAX, Vec::len)
    }

    fn is_settled(&self) -> bool {
        self.lower_bound >= self.upper_bound()
    }

    fn offer(&mut self, edits: Vec<Edit>) {
        if edits.len() < self.upper_bound() {
            self.best = Some(edits);
        }
    }

    fn raise(&mut self, lower_bound: usize) {
        self.lower_bound = self.lower_bound.max(lower_bound);
        self.next_level = self.next_level.max(lower_bound);
    }

    fn announce(&self, doing: &str) {
        let found = self.best.as_ref().map_or(String::new(), |edits| format!(", {} are enough", edits.len()));
        let message = format!("{doing}: at least {} changes{found}", self.lower_bound);
        tracing::debug!("repair: {message}; work so far {}", self.examiner.work);
        (self.progress)(&message);
    }

    fn work_limit(&self, Effort(tuples, checks): Effort) -> usize {
        self.examiner.work + tuples.max(checks * self.examiner.size)
    }

    fn last_work_limit(&self) -> usize {
        self.options.limits.deadline.remaining().map_or_else(|| self.work_limit(PATIENCE), |_| usize::MAX)
    }

    /// Learns all that the original state's faults teach.
    fn begin(&mut self) -> Result<(), Stop> {
        self.announce("checking");
        let lessons = match self.examiner.examine(&mut self.draft, Appetite::ALL)? {
            Finding::Lessons(lessons) => lessons,
            Finding::Doubtful(stop, _) => return Err(stop),
            Finding::Conforms | Finding::Stuck(_) => {
                self.offer(Vec::new());
                return Ok(());
            }
        };
        let mut lessons: Vec<Rc<_>> =
            lessons.into_iter().map(|lesson| self.learning.memory.keep(&self.draft, lesson)).collect();
        lessons.sort_by_key(|lesson| lesson.breadth);
        self.learning.examined.insert(Vec::new());
        if lessons.first().is_some_and(|lesson| lesson.breadth == 0) {
            self.raise(usize::MAX);
        } else {
            self.raise(bound::by_changes(self.draft.space, &lessons, usize::MAX));
            self.raise(bound::by_objects(&self.draft, &lessons));
        }
        Ok(())
    }

    fn try_levels(&mut self) -> Result<(), Stop> {
        if self.lower_bound > MANY_CHANGES { Ok(()) } else { self.climb(self.work_limit(FIRST_TRY)) }
    }

    /// Tries the likeliest changes of the next few levels, before this one is refuted.
    fn look_ahead(&mut self) -> Result<(), Stop> {
        let work_limit = self.work_limit(FIRST_TRY);
        let mut learning = Learning { is_hasty: true, ..std::mem::take(&mut self.learning) };
        for limit in self.next_level.saturating_add(1)..=MANY_CHANGES {
            if limit >= self.upper_bound() {
                break;
            }
            if let Some(Ok(edits)) = self.first_at(&mut learning, limit, work_limit)? {
                self.offer(edits);
            }
        }
        self.learning = Learning { is_hasty: false, ..learning };
        Ok(())
    }

    fn finish_levels(&mut self) -> Result<(), Stop> {
        self.climb(self.last_work_limit())
    }

    fn climb(&mut self, work_limit: usize) -> Result<(), Stop> {
        while self.next_level < self.upper_bound() {
            self.announce("searching");
            let mut learning = std::mem::take(&mut self.learning);
            let outcome = self.first_at(&mut learning, self.next_level, work_limit);
            self.learning = learning;
            match outcome? {
                Some(Ok(edits)) => self.offer(edits),
                Some(Err(Exhausted { was_cut, doubt })) => {
                    self.doubt = self.doubt.take().or(doubt.map(|(_, stop)| stop));
                    self.next_level = if was_cut { self.next_level + 1 } else { usize::MAX };
                    if self.doubt.is_none() {
                        self.raise(self.next_level);
                    }
                }
                None => break,
            }
        }
        Ok(())
    }

    /// A repair within the limit, or the proof that there is none. `None` if the work ran out.
    fn first_at(
        &mut self,
        learning: &mut Learning,
        limit: usize,
        work_limit: usize,
    ) -> Result<Option<Result<Vec<Edit>, Exhausted>>, Stop> {
        let mut found = None;
        match self.level(learning, limit, work_limit, &mut |edits| found.replace(edits).is_none()) {
            Ok(exhausted) => Ok(Some(Err(exhausted))),
            Err(Halt::Found | Halt::Tired) => Ok(found.map(Ok)),
            Err(Halt::Stopped(stop)) => Err(stop),
        }
    }

    fn level(
        &mut self,
        Learning { memory, examined, refuted, is_hasty }: &mut Learning,
        limit: usize,
        work_limit: usize,
        report: &mut dyn FnMut(Vec<Edit>) -> bool,
    ) -> Result<Exhausted, Halt> {
        let (draft, examiner) = (&mut self.draft, &mut self.examiner);
        let mut level = Level {
            draft,
            examiner,
            memory,
            examined,
            refuted,
            limit,
            work_limit,
            report,
            width: FIRST_WIDTH,
            was_narrowed: false,
            was_cut: false,
            doubt: None,
            barred: HashSet::default(),
        };
        level.visit()?;
        if level.was_narrowed && !*is_hasty {
            level.width = usize::MAX;
            level.visit()?;
        }
        Ok(Exhausted { was_cut: level.was_cut, doubt: level.doubt })
    }

    fn repair_quickly(&mut self) -> Result<(), Stop> {
        if self.upper_bound() <= self.next_level.saturating_add(1) {
            return Ok(());
        }
        self.announce("repairing all faults at once");
        if let Some(edits) = sweep::sweep(&mut self.draft, &mut self.examiner)? {
            self.offer(edits);
        }
        if self.is_settled() {
            return Ok(());
        }
        self.announce("repairing one fault at a time");
        let outcome = self.repair_stepwise();
        self.draft.undo_to(0);
        self.examiner.tolerated.clear();
        match outcome {
            Ok(edits) => edits.into_iter().for_each(|edits| self.offer(edits)),
            Err(stop @ (Stop::Timeout | Stop::Error(_))) => return Err(stop),
            Err(_) => {}
        }
        Ok(())
    }

    /// Mends one fault with the fewest changes that cause no new one, keeps those, and repeats.
    fn repair_stepwise(&mut self) -> Result<Option<Vec<Edit>>, Stop> {
        let work_limit = self.work_limit(ALL_FAULTS);
        'faults: while self.draft.cost() < self.upper_bound() {
            let faults = self.examiner.faults(&self.draft, MOST_FAULTS)?;
            if faults.is_empty() {
                return Ok(Some(self.draft.edits()));
            }
            for fault in &faults {
                if faults.len() >= MOST_FAULTS || self.examiner.work > work_limit {
                    break;
                }
                self.examiner.tolerated = faults.iter().filter(|&other| other != fault).cloned().collect();
                if let Some(edits) = self.mend(work_limit.min(self.work_limit(ONE_FAULT)))? {
                    self.draft.replay(&edits);
                    if self.examiner.faults(&self.draft, MOST_FAULTS)?.len() < faults.len() {
                        continue 'faults;
                    }
                    return Ok(None);
                }
            }
            break;
        }
        Ok(None)
    }

    fn mend(&mut self, work_limit: usize) -> Result<Option<Vec<Edit>>, Stop> {
        let base = self.draft.cost();
        let mut learning = Learning { memory: Memory::since(base), ..Learning::default() };
        for limit in base + 1..self.upper_bound() {
            match self.first_at(&mut learning, limit, work_limit)? {
                Some(Ok(edits)) => return Ok(Some(edits)),
                Some(Err(Exhausted { was_cut: true, .. })) => {}
                _ => break,
            }
        }
        Ok(None)
    }

    fn solve_whole(&mut self) -> Result<(), Stop> {
        if !whole::applies(self.draft.space) {
            return Ok(());
        }
        let deadline = self.options.limits.deadline;
        let time = deadline.remaining().map_or(SOLVER_PATIENCE, |left| left.mul_f64(0.8));
        match self
            .solve_levels(embee_sat::Options { deadline: Deadline::after(Some(time)), ..self.options.limits })
        {
            Err(stop @ Stop::Error(_)) => Err(stop),
            Ok(()) | Err(_) => deadline.check(),
        }
    }

    fn solve_levels(&mut self, limits: embee_sat::Options) -> Result<(), Stop> {
        let mut is_bounded = self.best.is_some();
        while !self.is_settled() {
            self.announce("solving");
            let most = std::mem::replace(&mut is_bounded, true).then_some(self.lower_bound);
            match whole::solve(self.draft.space, most, limits) {
                Ok(Reply::Repair(edits)) => self.adopt(&edits)?,
                Ok(Reply::None) => self.raise(most.map_or(usize::MAX, |most| most + 1)),
                Ok(Reply::Unsure) => {}
                Err(Stop::Undecided(_)) if most.is_none() => {}
                Err(stop) => return Err(stop),
            }
        }
        Ok(())
    }

    /// Takes a solver's repair, with integers near the old ones where such are found.
    fn adopt(&mut self, edits: &[Edit]) -> Result<(), Stop> {
        for frees_integers in [true, false] {
            self.draft.replay_with(edits, frees_integers);
            let finding = self.examiner.examine(&mut self.draft, Appetite::FEW);
            let edits = self.draft.edits();
            self.draft.undo_to(0);
            if let Finding::Conforms = finding? {
                self.offer(edits);
                return Ok(());
            }
        }
        Err(Stop::undecided("the solver's repair was not confirmed"))
    }

    fn list_ties(&mut self, ties: &mut Ties) -> Result<(), Stop> {
        let Some(cost) = self.best.as_ref().map(Vec::len) else { return Ok(()) };
        self.announce("listing the ties");
        let (space, mut learning) = (self.draft.space, std::mem::take(&mut self.learning));
        let mut report = |edits: Vec<Edit>| {
            ties.add(space, edits);
            ties.repairs.len() > MOST_TIES
        };
        match self.level(&mut learning, cost, self.last_work_limit(), &mut report) {
            Ok(Exhausted { doubt, .. }) => doubt.map_or(Ok(()), |(_, stop)| Err(stop)),
            Err(Halt::Found) => {
                ties.repairs.truncate(MOST_TIES);
                Err(Stop::undecided(format!("there are more than {MOST_TIES} ties")))
            }
            Err(Halt::Tired) => Err(out_of_patience()),
            Err(Halt::Stopped(stop)) => Err(stop),
        }
    }
}
