//! Runs the search: it narrows the gap between a proved lower bound and the cheapest repair found.
//!
//! [`level`] is an iterative deepening search. It raises the lower bound by one change at a time, and finds a
//! least repair when it gets there. Where that is slow, [`sweep`] and a fault-by-fault search give repairs
//! that may not be least, and [`whole`] decides a small state with a SAT solver.
//!
//! Invariant: no repair costs less than `lower_bound`, and `best` conforms. The search is done when the two
//! meet. Heuristic steps may improve `best`, but never raise the bound.
//!
//! ```text
//! first check    one clause: the lower bound is 1
//! level 1        no single change conforms: the lower bound is 2
//! level 2        a draft conforms, so it is a least repair
//! ```

mod bound;
mod level;
mod moves;
mod store;
mod sweep;
mod ties;
mod whole;

use std::rc::Rc;
use std::time::Duration;

use embee_engine::Checker;
use embee_spec::Diagnostic;
use embee_state::{Deadline, Stop};
use foldhash::HashSet;

use self::level::{LevelExit, LevelSearch};
use self::store::ClauseStore;
use self::ties::Ties;
use self::whole::SolverReply;
use crate::examine::{Diagnosis, Examiner, LearningBudget};
use crate::state::{Draft, DraftChange, RepairSpace};
use crate::{Edit, Method, RepairOptions};

/// A budget of work. It is the larger of a number of tuples looked at and a number of whole checks of the
/// state.
#[derive(Clone, Copy)]
struct WorkBudget(usize, usize);

const FIRST_TRY: WorkBudget = WorkBudget(1_000_000, 60);
const ONE_FAULT: WorkBudget = WorkBudget(5_000_000, 60);
const ALL_FAULTS: WorkBudget = WorkBudget(30_000_000, 400);
/// The budget for proving the least cost, when the user gave no deadline.
const PROOF_BUDGET: WorkBudget = WorkBudget(100_000_000, 400);
const SOLVER_TIME_LIMIT: Duration = Duration::from_secs(30);

/// With a lower bound above this, there are so many faults that a quick repair is looked for first.
const MANY_CHANGES: usize = 8;
/// A level's first pass tries only this many changes of each group, so that a group with thousands does not
/// delay the likely changes of the next group.
const FIRST_WIDTH: usize = 2;
const MOST_FAULTS: usize = 2_000;
const MOST_TIES: usize = 1_000;

#[derive(Default)]
pub(crate) struct SearchResult {
    /// All of one cost.
    pub repairs: Vec<Vec<Edit>>,
    pub lower_bound: usize,
    /// Why the search ended before it had proved all that was asked.
    pub unfinished: Option<Stop>,
}

/// What a search has learned about the drafts that extend one base.
#[derive(Default)]
struct Learning {
    store: ClauseStore,
    examined: HashSet<Vec<DraftChange>>,
    refuted: HashSet<Vec<DraftChange>>,
    /// Whether levels try only the likeliest changes. Such a level proves no lower bound.
    is_heuristic: bool,
}

/// How a level ended, if it was not halted.
struct Exhausted {
    was_cut: bool,
    doubt: Option<(usize, Stop)>,
}

struct RepairSearch<'a> {
    draft: Draft<'a>,
    examiner: Examiner<'a>,
    options: &'a RepairOptions,
    progress: &'a dyn Fn(&str),
    learning: Learning,
    best: Option<Vec<Edit>>,
    /// No repair is cheaper. It is `usize::MAX` once it is known that there is none.
    lower_bound: usize,
    /// The levels below this have no repair that the search can find.
    next_level: usize,
    /// Set once a draft was undecided. It may be a repair, so later levels do not raise the lower bound.
    doubt: Option<Stop>,
}

pub(crate) fn run(
    space: &RepairSpace,
    checker: &Checker,
    options: &RepairOptions,
    progress: &dyn Fn(&str),
) -> SearchResult {
    let mut search = RepairSearch {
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
    SearchResult { repairs: ties.repairs, lower_bound: search.lower_bound, unfinished }
}

fn out_of_budget() -> Stop {
    let reason = Diagnostic::error("the search did as much work as it does without a time limit");
    Stop::Undecided(Box::new(reason.help("with --timeout it goes on until then")))
}

impl RepairSearch<'_> {
    fn close_gap(&mut self) -> Result<(), Stop> {
        type Step<'a> = fn(&mut RepairSearch<'a>) -> Result<(), Stop>;
        let steps: &[Step<'_>] = match self.options.method {
            Method::Both => &[
                Self::begin,
                Self::try_levels,
                Self::look_ahead,
                Self::repair_quickly,
                Self::solve_whole,
                Self::finish_levels,
            ],
            Method::Clauses => {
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
        Err(self.doubt.take().unwrap_or_else(out_of_budget))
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

    fn work_limit(&self, WorkBudget(tuples, checks): WorkBudget) -> usize {
        self.examiner.work + tuples.max(checks * self.examiner.size)
    }

    fn last_work_limit(&self) -> usize {
        self.options.limits.deadline.remaining().map_or_else(|| self.work_limit(PROOF_BUDGET), |_| usize::MAX)
    }

    /// Learns clauses from the original state's violations, and takes a first lower bound from them.
    fn begin(&mut self) -> Result<(), Stop> {
        self.announce("checking");
        let clauses = match self.examiner.examine(&mut self.draft, LearningBudget::ALL)? {
            Diagnosis::Conflicts(clauses) => clauses,
            Diagnosis::Doubtful(stop, _) => return Err(stop),
            Diagnosis::Conforms | Diagnosis::Stuck(_) => {
                self.offer(Vec::new());
                return Ok(());
            }
        };
        let mut clauses: Vec<Rc<_>> =
            clauses.into_iter().map(|clause| self.learning.store.keep(&self.draft, clause)).collect();
        clauses.sort_by_key(|clause| clause.breadth);
        self.learning.examined.insert(Vec::new());
        if clauses.first().is_some_and(|clause| clause.breadth == 0) {
            self.raise(usize::MAX);
        } else {
            self.raise(bound::by_changes(self.draft.space, &clauses, usize::MAX));
            self.raise(bound::by_objects(&self.draft, &clauses));
        }
        Ok(())
    }

    fn try_levels(&mut self) -> Result<(), Stop> {
        if self.lower_bound > MANY_CHANGES { Ok(()) } else { self.climb(self.work_limit(FIRST_TRY)) }
    }

    /// Tries the likeliest changes of the next few levels, before this one is refuted.
    fn look_ahead(&mut self) -> Result<(), Stop> {
        let work_limit = self.work_limit(FIRST_TRY);
        let mut learning = Learning { is_heuristic: true, ..std::mem::take(&mut self.learning) };
        for limit in self.next_level.saturating_add(1)..=MANY_CHANGES {
            if limit >= self.upper_bound() {
                break;
            }
            if let Some(Ok(edits)) = self.first_at(&mut learning, limit, work_limit)? {
                self.offer(edits);
            }
        }
        self.learning = Learning { is_heuristic: false, ..learning };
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
            Err(LevelExit::Found | LevelExit::OverBudget) => Ok(found.map(Ok)),
            Err(LevelExit::Stopped(stop)) => Err(stop),
        }
    }

    fn level(
        &mut self,
        Learning { store, examined, refuted, is_heuristic }: &mut Learning,
        limit: usize,
        work_limit: usize,
        report: &mut dyn FnMut(Vec<Edit>) -> bool,
    ) -> Result<Exhausted, LevelExit> {
        let (draft, examiner) = (&mut self.draft, &mut self.examiner);
        let mut level = LevelSearch {
            draft,
            examiner,
            store,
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
        if level.was_narrowed && !*is_heuristic {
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
        let mut learning = Learning { store: ClauseStore::since(base), ..Learning::default() };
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
        let time = deadline.remaining().map_or(SOLVER_TIME_LIMIT, |left| left.mul_f64(0.8));
        match self.solve_levels(embee_sat::SatOptions {
            deadline: Deadline::after(Some(time)),
            ..self.options.limits
        }) {
            Err(stop @ Stop::Error(_)) => Err(stop),
            Ok(()) | Err(_) => deadline.check(),
        }
    }

    fn solve_levels(&mut self, limits: embee_sat::SatOptions) -> Result<(), Stop> {
        let mut is_bounded = self.best.is_some();
        while !self.is_settled() {
            self.announce("solving");
            let most = std::mem::replace(&mut is_bounded, true).then_some(self.lower_bound);
            match whole::solve(self.draft.space, most, limits) {
                Ok(SolverReply::Repair(edits)) => self.adopt(&edits)?,
                Ok(SolverReply::None) => self.raise(most.map_or(usize::MAX, |most| most + 1)),
                Ok(SolverReply::Unsure) => {}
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
            let finding = self.examiner.examine(&mut self.draft, LearningBudget::FEW);
            let edits = self.draft.edits();
            self.draft.undo_to(0);
            if let Diagnosis::Conforms = finding? {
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
            Err(LevelExit::Found) => {
                ties.repairs.truncate(MOST_TIES);
                Err(Stop::undecided(format!("there are more than {MOST_TIES} ties")))
            }
            Err(LevelExit::OverBudget) => Err(out_of_budget()),
            Err(LevelExit::Stopped(stop)) => Err(stop),
        }
    }
}
