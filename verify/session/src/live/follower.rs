//! One base, and the cheapest way to a verdict on its next state.

use embee_engine::Coverage;
use embee_heap::Limits;
use embee_heap::kept::{Base, ChangeError, LazyBase, When};
use embee_mapping::Mapped;

use super::recheck::{Recheck, Rechecked};
use super::{Advance, Routes};
use crate::{Origin, Verifier};

/// The fixed costs of a whole check and of starting a kept state, each as so many objects.
const CHECK_COST: u64 = 64;
const START_COST: u64 = 512;
/// A start costs about as much as this many whole checks, so it waits until those have been spent.
const LEAST_PATIENCE: u64 = 3;
const MOST_PATIENCE: u64 = 1 << 12;
/// A kept state that lasts for fewer hits has not paid for itself.
const SHORT_LIFE: u64 = 32;

pub(super) struct Follower {
    base: LazyBase,
    /// The scope of the base's present state, if that is known to conform.
    conforming: Option<usize>,
    recheck: Option<Box<Recheck>>,
    /// What whole checks have cost since the last start, in objects.
    spent: u64,
    /// It doubles with each start that was in vain, so those take an ever smaller share of the time.
    patience: u64,
}

impl Follower {
    pub fn new(dump: Vec<u8>, is_eager: bool) -> Self {
        let patience = if is_eager { 0 } else { LEAST_PATIENCE };
        Self { base: LazyBase::Text(dump), conforming: None, recheck: None, spent: 0, patience }
    }

    pub fn base(&self) -> Option<&Base> {
        if let LazyBase::Read(base) = &self.base { Some(base) } else { None }
    }

    pub fn into_base(self) -> Option<Box<Base>> {
        if let LazyBase::Read(base) = self.base { Some(base) } else { None }
    }

    /// Whether it is worth finding out how a whole dump differs from the base.
    pub fn takes_whole_dumps(&self) -> bool {
        self.recheck.is_some() && self.base().is_some_and(|base| !base.is_worn())
    }

    pub fn advance(
        &mut self,
        verifier: &Verifier,
        line: &[u8],
        is_change: bool,
        may_skip: bool,
        limits: Limits,
        routes: &mut Routes,
    ) -> Result<Advance, ChangeError> {
        let base = self.base.read(limits)?;
        if may_skip {
            base.track();
        }
        let earlier = self.conforming.take().filter(|_| may_skip && base.step().is_some());
        if is_change { base.apply(line) } else { base.replace(line) }?;
        let (is_still, objects) = base.step().map_or((false, 0), |step| (step.is_still(), step.object_count));
        if is_still && earlier.is_some() && verifier.mapping.ignores_roots_of(base) {
            routes.unchanged += 1;
            self.conforming = earlier;
        } else if let Some(recheck) = &mut self.recheck {
            match recheck.follow(base, earlier.is_some()) {
                Ok(Rechecked::Unsure) => {}
                Ok(route) => {
                    *if route == Rechecked::Holds { &mut routes.by_change } else { &mut routes.by_query } +=
                        1;
                    self.conforming = Some(recheck.scope());
                }
                Err(lost) => {
                    tracing::debug!("the kept state is dropped: {lost}");
                    self.patience = next_patience(self.patience, recheck.age >= SHORT_LIFE);
                    self.recheck = None;
                }
            }
        }
        let origin = Origin::of(base.metadata());
        // An exempt hit gets no verdict, and no violation is compared with it.
        Ok(match self.conforming.filter(|_| verifier.exemption_of(&origin).is_none()) {
            Some(scope) => Advance::Conforms { objects, scope, origin },
            None => Advance::Whole(if is_change { base.dump(When::After) } else { line.to_vec() }),
        })
    }

    pub fn approve(&mut self, verifier: &Verifier, coverage: &Coverage, whole: &Mapped) {
        self.conforming = Some(whole.state.scope(verifier.spec()));
        if self.recheck.as_mut().is_some_and(|recheck| recheck.approve(coverage, whole)) {
            return;
        }
        self.recheck = None;
        // One array may be the whole structure, and an object has about four tuples.
        let tuples: usize = whole.state.fields.iter().map(embee_state::Relation::len).sum();
        let objects = u64::from(whole.heap.object_count()).max(tuples as u64 / 4);
        self.spent += objects + CHECK_COST;
        let Some(base) = self.base().filter(|_| self.spent >= self.patience * (objects + START_COST)) else {
            return;
        };
        match Recheck::new(verifier, coverage, base, whole) {
            Ok(recheck) => self.recheck = Some(Box::new(recheck)),
            Err(lost) => {
                if self.patience == LEAST_PATIENCE {
                    tracing::info!("each state that has changed is checked whole: {lost}");
                }
                self.patience = next_patience(self.patience, false);
            }
        }
        self.spent = 0;
    }
}

fn next_patience(patience: u64, has_paid: bool) -> u64 {
    if has_paid { patience.min(LEAST_PATIENCE) } else { (2 * patience).min(MOST_PATIENCE) }
}
