//! Checks a program's hits at the cost of what each has changed.
//!
//! Only one thing is ever concluded here: that a hit conforms, as a check of its whole dump would find.
//! With any doubt the dump is rebuilt and checked as any other is. So violations and explanations come from
//! whole checks alone.
//!
//! Such a check may need earlier dumps that were never built: the last one that conformed, and the entry of its
//! call. Invariant: each of those can still be had from its base, or has been built before the base went.

mod follower;
mod groundwork;
mod monitored;
mod recheck;
mod routes;
mod spares;
mod steps;
mod strings;

use embee_contracts::call::is_under_contract;
use embee_heap::kept::{Base, ChangeError, DumpRole, Forgotten, When, first_type};
use embee_heap::{Event, Limits, Metadata, Process};
use embee_incremental::RecheckOptions;
use foldhash::HashMap;

use self::follower::Follower;
pub(crate) use self::follower::{Advance, Passed, Terms};
use self::groundwork::Groundwork;
pub(crate) use self::recheck::{Approval, RunDemand};
pub use self::routes::Routes;
use self::spares::SpareFollowers;
pub(crate) use self::steps::PassedStep;

/// One line of an agent or a hook.
pub struct Hit {
    /// What reports call its dump.
    pub name: String,
    pub process: u64,
    pub role: DumpRole,
    /// Without the mark of its role.
    pub bytes: Vec<u8>,
    /// The bases that were given up before it.
    pub forgotten: Vec<Forgotten>,
}

/// A process, and the number of one of its bases.
pub(crate) type BaseKey = (u64, u32);

/// The bases of a run or of a hook, with what is known of each. It serves one [`crate::Verifier`].
pub struct Live {
    limits: Limits,
    followers: HashMap<BaseKey, Follower>,
    spares: SpareFollowers,
    unbuilt: Option<Unbuilt>,
    /// The entries of calls under contract that passed without a dump, by their process and number.
    entries: HashMap<(Option<Process>, u64), PassedEntry>,
    is_eager: bool,
    groundwork: Groundwork,
    routes: Routes,
    /// Present if the caller wants the whole dumps that were checked.
    dumps: Option<Vec<Vec<u8>>>,
}

/// The last hit that conformed, if its dump was never built.
struct Unbuilt {
    name: String,
    key: BaseKey,
    when: When,
    /// Present once its base is no longer the one under the key.
    retired: Option<RetiredHit>,
}

enum RetiredHit {
    InBase(Box<Base>),
    Built(Vec<u8>),
}

enum PassedEntry {
    InBase(BaseKey),
    Built(Vec<u8>),
}

impl Live {
    pub fn new(limits: Limits) -> Self {
        let (followers, spares, entries, groundwork, routes) = Default::default();
        Self {
            limits,
            followers,
            spares,
            unbuilt: None,
            entries,
            is_eager: false,
            groundwork,
            routes,
            dumps: None,
        }
    }

    /// Keeps a state at the first chance, even where that cannot pay. This is for tests.
    #[must_use]
    pub fn eager(self) -> Self {
        Self { is_eager: true, ..self }
    }

    /// Keeps each view that a large state would have, however small the state is. This is for tests.
    #[must_use]
    pub fn with_all_views(mut self) -> Self {
        self.groundwork.options = RecheckOptions { cheap_steps: 0, patience: 1, ..self.groundwork.options };
        self
    }

    /// Keeps each dump that is checked whole, for [`Self::take_dumps`].
    #[must_use]
    pub fn keeping_dumps(self) -> Self {
        Self { dumps: Some(Vec::new()), ..self }
    }

    pub fn take_dumps(&mut self) -> Vec<Vec<u8>> {
        self.dumps.as_mut().map(std::mem::take).unwrap_or_default()
    }

    pub fn routes(&self) -> Routes {
        self.routes
    }

    pub fn limits(&self) -> Limits {
        self.limits
    }

    pub fn forget(&mut self, forgotten: Forgotten) {
        let keys: Vec<_> = self.followers.keys().copied().filter(|&key| forgotten.covers(key)).collect();
        keys.into_iter().for_each(|key| self.retire(key));
    }

    fn retire(&mut self, key: BaseKey) {
        self.build_entries(key);
        let Some(follower) = self.followers.remove(&key) else { return };
        let unbuilt = self.unbuilt.as_mut().filter(|it| it.key == key && it.retired.is_none());
        if follower.is_worth_sparing() {
            if let Some(unbuilt) = unbuilt {
                unbuilt.retired = follower.base().map(|base| RetiredHit::Built(base.dump(unbuilt.when)));
            }
            self.spares.add(follower);
        } else if let Some(unbuilt) = unbuilt {
            unbuilt.retired = follower.into_base().map(RetiredHit::InBase);
        }
    }

    /// A whole dump is about to become this base. Gives it a spare follower if its own is unlikely to serve.
    fn choose_follower(&mut self, key: BaseKey, receiver_type: &[u8]) {
        let own = self.followers.get(&key);
        if own.is_some_and(|own| own.follows(receiver_type) && own.takes_whole_dumps()) {
            return;
        }
        let spare = self.spares.take(receiver_type);
        if spare.is_some() || own.is_some_and(Follower::is_worth_sparing) {
            self.retire(key);
            self.followers.extend(spare.map(|spare| (key, spare)));
        }
    }

    pub(crate) fn base(&self, key: BaseKey) -> Option<&Base> {
        self.followers.get(&key)?.base()
    }

    /// Applies the hit to its base. Unless the hit passes on these terms, gives its whole dump.
    pub(crate) fn advance(&mut self, terms: Terms<'_>, hit: &mut Hit) -> Result<Advance, ChangeError> {
        hit.forgotten.drain(..).for_each(|forgotten| self.forget(forgotten));
        let bytes = std::mem::take(&mut hit.bytes);
        let Some(key) = hit.key() else { return Ok(self.whole(bytes)) };
        let is_change = matches!(hit.role, DumpRole::Change(_));
        if !is_change {
            self.build_entries(key);
            if terms.may_skip {
                self.choose_follower(key, first_type(&bytes));
            }
        }
        let follower =
            self.followers.get_mut(&key).filter(|it| is_change || terms.may_skip && it.takes_whole_dumps());
        let Some(follower) = follower else {
            return if is_change { Err(ChangeError::UnknownBase(key.1)) } else { Ok(self.renew(key, bytes)) };
        };
        if let Some(unbuilt) = self.unbuilt.as_mut().filter(|it| it.key == key && it.retired.is_none()) {
            unbuilt.when = When::Before;
        }
        // The entry of a call is checked in the same session as its exit.
        let is_paired = |metadata: &Metadata| {
            metadata.event == Some(Event::Entry)
                || metadata
                    .call
                    .is_some_and(|call| self.entries.contains_key(&(metadata.process.clone(), call)))
                || !is_under_contract(terms.verifier.mapping.contracts(), metadata)
        };
        let may_pass = &|base: &Base| is_paired(base.metadata()) && (terms.may_pass)(base);
        match follower.advance(Terms { may_pass, ..terms }, &bytes, is_change, self.limits, &mut self.routes)
        {
            Ok(Advance::Whole(dump)) => Ok(self.whole(dump)),
            Ok(conforms) => {
                let mut name = self.unbuilt.take().map(|earlier| earlier.name).unwrap_or_default();
                name.clone_from(&hit.name);
                self.unbuilt = Some(Unbuilt { name, key, when: When::After, retired: None });
                self.note_call(terms, key);
                Ok(conforms)
            }
            Err(error) => {
                // What is left of the base cannot be trusted to give any state.
                self.followers.remove(&key);
                self.unbuilt.take_if(|it| it.key == key && it.retired.is_none());
                if is_change { Err(error) } else { Ok(self.renew(key, bytes)) }
            }
        }
    }

    fn renew(&mut self, key: BaseKey, dump: Vec<u8>) -> Advance {
        self.retire(key);
        self.followers.insert(key, Follower::new(dump.clone(), self.is_eager));
        self.whole(dump)
    }

    fn whole(&mut self, dump: Vec<u8>) -> Advance {
        self.routes.whole += 1;
        self.dumps.iter_mut().for_each(|dumps| dumps.push(dump.clone()));
        Advance::Whole(dump)
    }

    /// The dump must be the one that the base has just given.
    pub(crate) fn approve(&mut self, key: BaseKey, approval: &Approval<'_>) {
        if let Some(follower) = self.followers.get_mut(&key) {
            follower.approve(approval, &mut self.groundwork);
        }
    }

    /// A dump is about to be checked whole. Gives the name and the dump of the hit before it, if that was never
    /// built and `is_wanted`.
    pub(crate) fn take_unbuilt(&mut self, is_wanted: bool) -> Option<(String, Vec<u8>)> {
        let Unbuilt { name, key, when, retired } = self.unbuilt.take().filter(|_| is_wanted)?;
        let dump = match retired {
            Some(RetiredHit::Built(dump)) => dump,
            Some(RetiredHit::InBase(base)) => base.dump(when),
            None => self.base(key)?.dump(when),
        };
        self.dumps.iter_mut().for_each(|dumps| dumps.insert(0, dump.clone()));
        Some((name, dump))
    }

    /// The base's latest hit has passed.
    fn note_call(&mut self, terms: Terms<'_>, key: BaseKey) {
        let Some(metadata) = self.followers.get(&key).and_then(Follower::base).map(Base::metadata) else {
            return;
        };
        let Some(call) = metadata.call else { return };
        if !is_under_contract(terms.verifier.mapping.contracts(), metadata) {
            return;
        }
        if metadata.event == Some(Event::Entry) {
            self.entries.insert((metadata.process.clone(), call), PassedEntry::InBase(key));
        } else {
            self.entries.remove(&(metadata.process.clone(), call));
        }
    }

    /// The base is about to lose its open calls.
    fn build_entries(&mut self, key: BaseKey) {
        let base = self.followers.get(&key).and_then(Follower::base);
        self.entries.retain(|&(_, call), entry| {
            if !matches!(*entry, PassedEntry::InBase(owner) if owner == key) {
                return true;
            }
            let Some(dump) = base.and_then(|base| base.entry_dump(call)) else { return false };
            *entry = PassedEntry::Built(dump);
            true
        });
    }

    /// A dump is about to be checked whole. Gives that of its call's entry, if the entry passed without one.
    pub(crate) fn take_entry(&mut self, metadata: &Metadata) -> Option<Vec<u8>> {
        let call = metadata.call?;
        match self.entries.remove(&(metadata.process.clone(), call))? {
            PassedEntry::InBase(key) => self.base(key)?.entry_dump(call),
            PassedEntry::Built(dump) => Some(dump),
        }
    }

    /// Keeps the calls of earlier sessions from being paired with those of the next.
    pub(crate) fn forget_entries(&mut self) {
        self.entries.clear();
    }
}

impl Hit {
    pub(crate) fn key(&self) -> Option<BaseKey> {
        match self.role {
            DumpRole::Alone => None,
            DumpRole::Base(number) | DumpRole::Change(number) => Some((self.process, number)),
        }
    }
}
