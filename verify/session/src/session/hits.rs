//! The hits of a running program, some of which say only what has changed.

use std::ops::ControlFlow;
use std::time::Instant;

use embee_engine::Engine;
use embee_heap::Source;
use embee_heap::kept::ChangeError;
use embee_mapping::{Evidence, Extent, Mapped};
use embee_spec::Severity;

use super::Session;
use crate::live::{Advance, BaseKey, Hit, Live};
use crate::ordered::map_in_order;
use crate::prepare::{Prepared, Scope, prepare};
use crate::{DumpOutcome, states};

/// Whole dumps wait to be checked side by side until they have so many bytes.
const MOST_WAITING_BYTES: u64 = 8 << 20;

impl Session<'_> {
    /// As [`Self::check`]. Fails at a change that does not fit its base.
    ///
    /// With `wants_details`, every hit is checked whole, so that the summary has the warnings of these hits.
    pub fn check_hits(
        &mut self,
        live: &mut Live,
        hits: Vec<Hit>,
        wants_details: bool,
        outcomes: &mut Vec<DumpOutcome>,
    ) -> Result<ControlFlow<()>, ChangeError> {
        let settings = &self.verifier.settings;
        let is_alone = self.contracts.is_none() && self.runs.is_none();
        let may_skip =
            is_alone && !wants_details && !settings.keep_states && settings.check.engine == Engine::Planned;
        let (mut waiting, mut bytes) = (Vec::new(), 0);
        for mut hit in hits {
            // The verdict on a base's state decides how its next is checked.
            let key = hit.key().filter(|_| may_skip);
            if (key.is_some() || bytes > MOST_WAITING_BYTES) && !waiting.is_empty() {
                bytes = 0;
                if self.check_whole(live, &std::mem::take(&mut waiting), None, outcomes).is_break() {
                    return Ok(ControlFlow::Break(()));
                }
            }
            let started = Instant::now();
            let advance = live.advance(self.verifier, &mut hit, may_skip);
            if advance.is_err() && self.check_whole(live, &waiting, None, outcomes).is_break() {
                return Ok(ControlFlow::Break(()));
            }
            match advance? {
                Advance::Conforms { objects, scope, origin } => {
                    let mut outcome = DumpOutcome::new(&hit.name, self.summary.dumps_listed);
                    (outcome.objects, outcome.scope, outcome.origin) = (objects, scope, origin);
                    outcome.timing.check = started.elapsed();
                    self.summary.dumps_listed += 1;
                    self.make_latest(outcome, None, outcomes);
                }
                Advance::Whole(dump) => {
                    let source = Source::from_bytes(hit.name, dump, live.limits());
                    if key.is_none() {
                        bytes += source.size();
                        waiting.push(source);
                    } else if self.check_whole(live, &[source], key, outcomes).is_break() {
                        return Ok(ControlFlow::Break(()));
                    }
                }
            }
        }
        Ok(self.check_whole(live, &waiting, None, outcomes))
    }

    /// With a `key`, there is one dump, and that is the present state of this base.
    fn check_whole(
        &mut self,
        live: &mut Live,
        dumps: &[Source],
        key: Option<BaseKey>,
        outcomes: &mut Vec<DumpOutcome>,
    ) -> ControlFlow<()> {
        let dumps: Vec<_> = (self.summary.dumps_listed..).zip(dumps).collect();
        self.summary.dumps_listed += dumps.len();
        let (verifier, scope) = (self.verifier, self.scope.clone());
        let prepare = |&(index, source): &(usize, &Source)| {
            prepare(verifier, &scope, index, source.name(), || states::read(source))
        };
        map_in_order(&dumps, prepare, |prepared| {
            let conforming = match &prepared {
                Prepared::Dump(outcome, Some(loaded)) if outcome.verdict().conforms() => {
                    loaded.mapped.as_ref()
                }
                _ => None,
            };
            // A hook's check is compared with no earlier one.
            let needs_none = conforming.is_some() || !matches!(scope, Scope::All(_));
            if let Some((name, heap)) = live.last_conforming(needs_none) {
                self.last_conforming.set(name, heap);
            }
            match (key.zip(conforming), &scope) {
                (Some((key, mapped)), Scope::All(coverage)) => live.approve(verifier, coverage, key, mapped),
                (Some((key, mapped)), Scope::Hook(suite)) if self.passes_review(mapped) => {
                    live.approve(verifier, &suite.coverage, key, mapped);
                }
                _ => {}
            }
            self.accept(prepared, outcomes)
        })
    }

    /// A hook's verdict rests on the evidence of its one state.
    fn passes_review(&self, mapped: &Mapped) -> bool {
        let evidence = Evidence::new(self.verifier.mapping());
        evidence.note(mapped);
        evidence.review(Extent::Part).items.iter().all(|item| item.severity != Severity::Error)
    }
}
