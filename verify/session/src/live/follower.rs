//! One base, and the cheapest way to a verdict on its next state.

use embee_contracts::Passage;
use embee_contracts::call::is_under_contract;
use embee_heap::Limits;
use embee_heap::kept::{Base, ChangeError, LazyBase, ReachChange, When, first_type};

use super::groundwork::Groundwork;
use super::monitored::StepTaker;
use super::recheck::{Approval, Recheck};
use super::routes::Routes;
use super::steps::PassedStep;
use crate::{DumpOrigin, Verifier};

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
    /// That of the first dump.
    receiver_type: Box<[u8]>,
    /// The scope of the base's present state, if its own constraints are known to hold.
    conforming: Option<usize>,
    recheck: Option<Box<Recheck>>,
    /// What whole checks have cost since the last start, in objects.
    spent: u64,
    /// It doubles with each start that was in vain, so those take an ever smaller share of the time.
    patience: u64,
}

/// What a session allows of one hit.
#[derive(Clone, Copy)]
pub(crate) struct Terms<'a> {
    pub verifier: &'a Verifier,
    /// Whether any hit of the session may go without a whole check.
    pub may_skip: bool,
    /// Whether this one may, given the base that it has been applied to.
    pub may_pass: &'a dyn Fn(&Base) -> bool,
    /// It is called last, once nothing else stands in the hit's way.
    pub take_step: &'a StepTaker<'a>,
}

pub(crate) enum Advance {
    Conforms(Passed),
    Whole(Vec<u8>),
}

/// What a whole check would have reported of a hit that conforms.
pub(crate) struct Passed {
    pub objects: usize,
    pub scope: usize,
    pub origin: DumpOrigin,
    pub step: PassedStep,
}

impl Follower {
    pub fn new(dump: Vec<u8>, is_eager: bool) -> Self {
        let patience = if is_eager { 0 } else { LEAST_PATIENCE };
        let receiver_type = first_type(&dump).into();
        Self {
            base: LazyBase::Text(dump),
            receiver_type,
            conforming: None,
            recheck: None,
            spent: 0,
            patience,
        }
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

    pub fn follows(&self, receiver_type: &[u8]) -> bool {
        *self.receiver_type == *receiver_type
    }

    /// Whether another structure would get a kept state more cheaply from it than from a new start.
    pub fn is_worth_sparing(&self) -> bool {
        let is_small = |step: &ReachChange| step.object_count <= START_COST as usize;
        self.takes_whole_dumps()
            && self.recheck.as_ref().is_some_and(|recheck| recheck.stands_alone())
            && self.base().and_then(Base::step).is_some_and(is_small)
    }

    pub fn advance(
        &mut self,
        Terms { verifier, may_skip, may_pass, take_step }: Terms<'_>,
        line: &[u8],
        is_change: bool,
        limits: Limits,
        routes: &mut Routes,
    ) -> Result<Advance, ChangeError> {
        let base = self.base.read(limits)?;
        if may_skip {
            base.track();
        }
        let earlier = self.conforming.take().filter(|_| may_skip && base.step().is_some());
        if is_change {
            base.apply(line)?;
        } else {
            base.replace(line)?;
            // The number may have gone to another structure, and a new start is cheaper than taking a large one apart.
            let is_other = |step: &ReachChange| step.left.len() > step.object_count + START_COST as usize;
            self.recheck.take_if(|_| base.step().is_some_and(is_other));
            self.recheck.iter_mut().for_each(|recheck| recheck.forget_open_calls());
        }
        let (is_still, objects) = base.step().map_or((false, 0), |step| (step.is_still(), step.object_count));
        let is_unchanged = is_still && earlier.is_some() && verifier.mapping.ignores_roots_of(base);
        let mut alone = earlier.filter(|_| is_unchanged).map(|scope| (Passage::ByChange, scope));
        if let Some(recheck) = self.recheck.as_mut().filter(|_| !is_unchanged) {
            match recheck.follow(base, earlier.is_some()) {
                Ok(passage) => alone = passage.map(|passage| (passage, recheck.scope())),
                Err(lost) => {
                    tracing::debug!("the kept state is dropped: {lost}");
                    self.patience = next_patience(self.patience, recheck.age >= SHORT_LIFE);
                    self.recheck = None;
                }
            }
        }
        let alone = alone.filter(|_| base.detached().is_some());
        self.conforming = alone.map(|(_, scope)| scope);

        // An exempt hit gets no verdict, and no violation is compared with it.
        let origin = DumpOrigin::of(base.metadata());
        let may_pass = alone.is_some() && verifier.exemption_of(&origin).is_none() && may_pass(base);
        let related = match &mut self.recheck {
            Some(recheck) => recheck.relate(verifier, base, may_pass, take_step),
            None => {
                (may_pass && stands_alone(verifier, base)).then(|| (Passage::ByChange, PassedStep::default()))
            }
        };
        let Some(((of_state, scope), (of_rest, step))) = alone.zip(related) else {
            return Ok(Advance::Whole(if is_change { base.dump(When::After) } else { line.to_vec() }));
        };
        match of_state.max(of_rest) {
            Passage::ByChange if is_unchanged => routes.unchanged += 1,
            Passage::ByChange => routes.by_change += 1,
            Passage::ByQuery => routes.by_query += 1,
        }
        Ok(Advance::Conforms(Passed { objects, scope, origin, step }))
    }

    /// The dump must be the base's present one.
    pub fn approve(&mut self, approval: &Approval<'_>, groundwork: &mut Groundwork) {
        let &Approval { verifier, whole, .. } = approval;
        // Such a dump has more in it than the state that the base keeps.
        if self.base().is_some_and(|base| base.step().is_some() && base.detached().is_none()) {
            return;
        }
        self.conforming = Some(whole.state.scope(verifier.spec()));
        if self.recheck.as_mut().is_some_and(|recheck| recheck.approve(approval)) {
            return;
        }
        self.recheck = None;
        if verifier.run_rules.is_some() && approval.demand.is_none() {
            return;
        }
        // One array may be the whole structure, and an object has about four tuples.
        let tuples: usize = whole.state.fields.iter().map(embee_state::Relation::len).sum();
        let objects = u64::from(whole.heap.object_count()).max(tuples as u64 / 4);
        self.spent += objects + CHECK_COST;
        // Of a later start, little is left but to map the objects.
        let cost = if groundwork.is_laid { (objects + CHECK_COST) / 2 } else { objects + START_COST };
        let Some(base) = self.base().filter(|_| self.spent >= self.patience * cost) else { return };
        match Recheck::new(approval, base, groundwork) {
            Ok(recheck) => (self.recheck, groundwork.is_laid) = (Some(Box::new(recheck)), true),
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

/// Whether the hit's verdict rests on its own state and no other.
fn stands_alone(verifier: &Verifier, base: &Base) -> bool {
    verifier.run_rules.is_none() && !is_under_contract(verifier.mapping.contracts(), base.metadata())
}

fn next_patience(patience: u64, has_paid: bool) -> u64 {
    if has_paid { patience.min(LEAST_PATIENCE) } else { (2 * patience).min(MOST_PATIENCE) }
}
