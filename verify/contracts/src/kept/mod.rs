//! Checks calls on a kept state, at the cost of what they change.
//!
//! The changes since the entry of each open call are logged. At the exit they give the two states of the call
//! (`difference`), on which its predicate is decided (`clauses`). No dump is built.
//!
//! Invariant: a hit passes here only if [`crate::Contracts::accept`] would find nothing in it, and would learn
//! nothing new of the mapping. The second is ensured by the hit's *profile*: one with the same must have been
//! accepted before. An exit passes only if its entry did, so the caller knows where to find an entry's dump.

mod clauses;
mod difference;
mod twins;

use std::sync::Arc;

use embee_engine::Checker;
use embee_heap::Event;
use embee_heap::kept::Base;
use embee_incremental::TupleChange;
use embee_mapping::{CallEnd, CallProfile, KeptState, Mapping};
use embee_spec::SigId;
use embee_state::{State, StateValue};
use foldhash::{HashMap, HashSet};

use self::clauses::KeptClauses;
use crate::call;

/// Calls that stay open for so many hits and changed tuples are left to whole checks, to bound the log.
const LONGEST_CALL: usize = 1 << 16;
const MOST_PROFILES: usize = 4096;

/// How a hit was shown to conform.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Passage {
    /// Only what had changed was read.
    ByChange,
    /// Some formula was run on the whole of the kept state.
    ByQuery,
}

/// Atoms, each with its open signature.
type Guests = [(SigId, StateValue)];

/// One hit, which the kept state has followed already.
pub struct KeptHit<'a> {
    pub base: &'a Base,
    pub state: &'a mut KeptState,
    pub changes: &'a [TupleChange],
    /// Whether all else is in order, so that the contracts alone decide if the hit passes.
    pub may_pass: bool,
    /// Says whether the declarations of the fields would still hold with these atoms added to their signatures.
    pub admits: &'a mut dyn FnMut(&Guests) -> bool,
}

pub struct KeptCalls {
    mapping: Arc<Mapping>,
    clauses: KeptClauses,
    /// The changes since the oldest open call began.
    log: Vec<TupleChange>,
    hits_logged: usize,
    /// By the call's number.
    open: HashMap<u64, OpenCall>,
    /// The profiles of entries, each alone or with that of its exit.
    approved: HashSet<(CallProfile, Option<CallProfile>)>,
    /// Those of the latest hit.
    latest: Vec<(CallProfile, Option<CallProfile>)>,
}

struct OpenCall {
    /// Where its changes start in the log.
    since: usize,
    /// For each of its contracts, the index and the arguments at entry.
    entries: Vec<(usize, CallEnd)>,
    has_passed: bool,
}

impl KeptCalls {
    /// `state` is the present one of `kept`.
    pub fn new(
        mapping: &Arc<Mapping>,
        checker: &Checker,
        kept: &mut KeptState,
        state: &State,
        options: embee_incremental::RecheckOptions,
    ) -> Self {
        kept.hold_atoms();
        Self {
            clauses: KeptClauses::new(mapping.contracts(), checker, state, &kept.literals(), options),
            mapping: Arc::clone(mapping),
            log: Vec::new(),
            hits_logged: 0,
            open: HashMap::default(),
            approved: HashSet::default(),
            latest: Vec::new(),
        }
    }

    /// Leaves the exits of the open calls to whole checks.
    pub fn forget_open_calls(&mut self) {
        self.open.clear();
    }

    /// Must see each hit of the base. Gives `None` if the hit is to be checked whole.
    pub fn follow(&mut self, hit: KeptHit<'_>) -> Option<Passage> {
        self.record(hit.state, hit.changes);
        self.latest.clear();
        let metadata = hit.base.metadata();
        let contracts = call::contracts_of(self.mapping.contracts(), metadata);
        match metadata.event {
            Some(Event::Entry) if !contracts.is_empty() => self.enter(metadata.call?, &contracts, hit),
            Some(Event::Exit | Event::Throw) if !contracts.is_empty() => {
                self.leave(metadata.call?, &contracts, hit)
            }
            _ => hit.may_pass.then_some(Passage::ByChange),
        }
    }

    /// Records that the latest hit was checked whole, and conformed.
    pub fn approve(&mut self) {
        if self.approved.len() >= MOST_PROFILES {
            self.approved.clear();
        }
        self.approved.extend(self.latest.drain(..));
    }

    fn record(&mut self, state: &mut KeptState, changes: &[TupleChange]) {
        self.clauses.follow(changes);
        self.hits_logged += 1;
        if self.open.is_empty() || self.hits_logged + self.log.len() > LONGEST_CALL {
            self.open.clear();
            self.log.clear();
            self.hits_logged = 0;
            state.release_atoms();
        } else {
            self.log.extend_from_slice(changes);
        }
    }

    fn is_approved(&self) -> bool {
        self.latest.iter().all(|profile| self.approved.contains(profile))
    }

    fn enter(&mut self, number: u64, contracts: &[usize], mut hit: KeptHit<'_>) -> Option<Passage> {
        self.open.remove(&number);
        let entry = |&index: &usize| Some((index, hit.state.call_end(hit.base, index, &[]).ok()?));
        let entries = contracts.iter().map(entry).collect::<Option<Vec<_>>>()?;
        self.latest.extend(entries.iter().map(|(_, entry)| (entry.profile.clone(), None)));
        let passage = self.check_entries(&entries, &mut hit);
        self.open.insert(number, OpenCall { since: self.log.len(), entries, has_passed: passage.is_some() });
        passage
    }

    fn check_entries(&mut self, entries: &[(usize, CallEnd)], hit: &mut KeptHit<'_>) -> Option<Passage> {
        if !hit.may_pass || !self.is_approved() {
            return None;
        }
        let mut passage = Passage::ByChange;
        for (index, entry) in entries {
            if !(hit.admits)(&entry.guests) {
                return None;
            }
            if let Some(clause) = &self.mapping.contracts()[*index].requires {
                passage = passage.max(self.clauses.check_entry(clause, entry)?);
            }
        }
        Some(passage)
    }

    fn leave(&mut self, number: u64, contracts: &[usize], hit: KeptHit<'_>) -> Option<Passage> {
        let OpenCall { since, entries, has_passed } = self.open.remove(&number)?;
        if entries.iter().map(|(index, _)| index).ne(contracts) {
            return None;
        }
        let detached = hit.base.detached()?;
        let exit = |&index: &usize| hit.state.call_end(hit.base, index, &detached).ok();
        let exits = contracts.iter().map(exit).collect::<Option<Vec<_>>>()?;
        let calls = || entries.iter().zip(&exits);
        self.latest
            .extend(calls().map(|((_, entry), exit)| (entry.profile.clone(), Some(exit.profile.clone()))));

        if !hit.may_pass || !has_passed || !self.is_approved() {
            return None;
        }
        let mut passage = Passage::ByChange;
        for ((index, entry), exit) in calls() {
            let contract = &self.mapping.contracts()[*index];
            if let Some(clause) = call::clause_at_end(contract, hit.base.metadata()) {
                if !(hit.admits)(&exit.guests) {
                    return None;
                }
                passage = passage.max(self.clauses.check_call(
                    clause,
                    entry,
                    exit,
                    &self.log[since..],
                    hit.state,
                )?);
            }
        }
        Some(passage)
    }
}
