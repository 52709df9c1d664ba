//! Checks a program's hits at the cost of what each has changed.
//!
//! Only one thing is ever concluded here: that a hit conforms, as a check of its whole dump would find.
//! With any doubt the dump is rebuilt and checked as any other is. So violations, explanations and the
//! summary come from whole checks alone.

mod follower;
mod recheck;

use std::sync::Arc;

use embee_engine::Coverage;
use embee_heap::kept::{Base, ChangeError, Forgotten, Role, When};
use embee_heap::{Heap, Limits};
use embee_mapping::Mapped;
use foldhash::HashMap;

use self::follower::Follower;
use crate::{Origin, Verifier};

/// One line of an agent or a hook.
pub struct Hit {
    /// What reports call its dump.
    pub name: String,
    pub process: u64,
    pub role: Role,
    /// Without the mark of its role.
    pub bytes: Vec<u8>,
    /// The bases that were given up before it.
    pub forgotten: Vec<Forgotten>,
}

/// How many hits were decided in each way.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Routes {
    /// Nothing had changed since a state that conformed.
    pub unchanged: u64,
    /// Only what had changed was checked.
    pub by_change: u64,
    /// Only that was mapped, but some constraints were run on the whole state.
    pub by_query: u64,
    pub whole: u64,
}

/// A process, and the number of one of its bases.
pub(crate) type BaseKey = (u64, u32);

/// The bases of a run or of a hook, with what is known of each. It serves one [`Verifier`].
pub struct Live {
    limits: Limits,
    followers: HashMap<BaseKey, Follower>,
    unbuilt: Option<Unbuilt>,
    is_eager: bool,
    routes: Routes,
    /// Present if the caller wants the whole dumps that were checked.
    dumps: Option<Vec<Vec<u8>>>,
}

/// The last hit that conformed, if its dump was never built. The next violation is compared with it.
struct Unbuilt {
    name: String,
    key: BaseKey,
    when: When,
    /// Its base, once that is no longer the one under the key.
    retired: Option<Box<Base>>,
}

pub(crate) enum Advance {
    Conforms { objects: usize, scope: usize, origin: Origin },
    Whole(Vec<u8>),
}

impl Live {
    pub fn new(limits: Limits) -> Self {
        let (followers, routes) = Default::default();
        Self { limits, followers, unbuilt: None, is_eager: false, routes, dumps: None }
    }

    /// Keeps a state at the first chance, even where that cannot pay. This is for tests.
    #[must_use]
    pub fn eager(self) -> Self {
        Self { is_eager: true, ..self }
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
        let base = self.followers.remove(&key).and_then(Follower::into_base);
        if let Some(unbuilt) = self.unbuilt.as_mut().filter(|it| it.key == key && it.retired.is_none()) {
            unbuilt.retired = base;
        }
    }

    /// Applies the hit to its base. Unless it `may_skip` the whole check, it gives the whole dump.
    pub(crate) fn advance(
        &mut self,
        verifier: &Verifier,
        hit: &mut Hit,
        may_skip: bool,
    ) -> Result<Advance, ChangeError> {
        hit.forgotten.drain(..).for_each(|forgotten| self.forget(forgotten));
        let bytes = std::mem::take(&mut hit.bytes);
        let Some(key) = hit.key() else { return Ok(self.whole(bytes)) };
        let is_change = matches!(hit.role, Role::Change(_));
        let follower =
            self.followers.get_mut(&key).filter(|it| is_change || may_skip && it.takes_whole_dumps());
        let Some(follower) = follower else {
            return if is_change { Err(ChangeError::UnknownBase(key.1)) } else { Ok(self.renew(key, bytes)) };
        };
        if let Some(unbuilt) = self.unbuilt.as_mut().filter(|it| it.key == key && it.retired.is_none()) {
            unbuilt.when = When::Before;
        }
        let advance = follower.advance(verifier, &bytes, is_change, may_skip, self.limits, &mut self.routes);
        match advance {
            Ok(Advance::Whole(dump)) => Ok(self.whole(dump)),
            Ok(conforms) => {
                self.unbuilt =
                    Some(Unbuilt { name: hit.name.clone(), key, when: When::After, retired: None });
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

    /// The whole dump that the base has just given has passed its check, and `coverage` has seen it.
    pub(crate) fn approve(&mut self, verifier: &Verifier, coverage: &Coverage, key: BaseKey, whole: &Mapped) {
        if let Some(follower) = self.followers.get_mut(&key) {
            follower.approve(verifier, coverage, whole);
        }
    }

    /// A dump has been checked whole. If it failed, and the last that conformed was never built, gives that.
    pub(crate) fn last_conforming(&mut self, conforms: bool) -> Option<(String, Arc<Heap>)> {
        let Unbuilt { name, key, when, retired } = self.unbuilt.take().filter(|_| !conforms)?;
        let base = retired.as_deref().or_else(|| self.followers.get(&key)?.base())?;
        let heap = Heap::from_bytes(&name, &base.dump(when), &self.limits).ok()?;
        Some((name, Arc::new(heap)))
    }
}

impl Hit {
    pub(crate) fn key(&self) -> Option<BaseKey> {
        match self.role {
            Role::Alone => None,
            Role::Base(number) | Role::Change(number) => Some((self.process, number)),
        }
    }
}
