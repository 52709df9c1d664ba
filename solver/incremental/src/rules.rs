//! The triggers of each constraint, with the views that they read.
//!
//! A constraint that held can fail only if a trigger of its violation holds. Its triggers and views are made
//! on the old state, when a change first touches a table that it reads. They rest on measurements of that
//! state, so when those no longer hold, the whole set is dropped and made again.
//!
//! Invariant: a constraint is left out of doubt only if it reads no table that changed, or if all its
//! triggers ran to the end and found nothing. For example, a change to `key` runs the triggers of `Sorted`,
//! and those of `Acyclic` are not even made.

use embee_spec::TypedSpec;

use crate::RecheckOptions;
use crate::form::{LiveNode, Unsupported, rises, violation};
use crate::query::{QueryHalt, QueryRun, Scratch, Triggers};
use crate::rewrite::with_views;
use crate::store::{KeptTableId, TableStore, Time};
use crate::views::{ViewFactory, Views};

/// A constraint or a view may take this many steps, and two for each tuple of the state. That is about what
/// running it whole costs.
const FREE_STEPS: usize = 4000;
const MAX_REST: u32 = 64;

enum Stage {
    Lowered(LiveNode),
    Ready(Ready),
    Whole,
}

struct Ready {
    triggers: Triggers,
    tables: Vec<KeptTableId>,
    /// After running out of steps, it is not tried for `rest` rechecks, and for longer if that happens again.
    rest: u32,
    next_rest: u32,
}

struct ConstraintCheck {
    /// The stored tables that can change the constraint's answer.
    reads: Vec<KeptTableId>,
    stage: Stage,
}

pub struct RecheckRules {
    checks: Vec<ConstraintCheck>,
    views: Views,
    scratch: Scratch,
    /// By stored table, what the lowering took for granted.
    traits: Vec<u64>,
}

impl RecheckRules {
    /// The store must have no strays. `reads` has, for each constraint, all that it might read.
    pub fn new(spec: &TypedSpec, store: &TableStore, reads: &[Vec<KeptTableId>]) -> Self {
        let scratch = Scratch::default();
        let checks = spec.constraints.iter().zip(reads).map(|(constraint, reads)| {
            match violation(spec, store, &scratch.fresh, constraint.formula) {
                Ok(formula) => ConstraintCheck { reads: formula.tables(), stage: Stage::Lowered(formula) },
                Err(cause) => ConstraintCheck { reads: reads.clone(), stage: whole(&constraint.name, cause) },
            }
        });
        let traits = (0..store.stored().len()).map(|table| store.traits(KeptTableId(table))).collect();
        Self { checks: checks.collect(), views: Views::default(), scratch, traits }
    }

    pub fn steps(&self) -> u64 {
        self.scratch.meter.steps
    }

    pub fn has_views(&self) -> bool {
        !self.views.is_empty()
    }

    pub fn has_broken_views(&self) -> bool {
        self.views.has_broken()
    }

    /// Whether the state is still one for which the constraints were lowered.
    pub fn fit(&self, store: &TableStore) -> bool {
        let is_kept = |(table, &traits): (usize, &u64)| {
            !store[KeptTableId(table)].is_changed() || store.traits(KeptTableId(table)) == traits
        };
        !store.has_strays() && self.traits.iter().enumerate().all(is_kept)
    }

    /// Makes ready the constraints that are not in doubt and read a table that is about to be written.
    pub fn prepare(
        &mut self,
        spec: &TypedSpec,
        store: &mut TableStore,
        written: &[bool],
        in_doubt: &[bool],
        options: RecheckOptions,
    ) {
        let Self { checks, views, scratch, .. } = self;
        for ((check, constraint), &is_in_doubt) in checks.iter_mut().zip(&spec.constraints).zip(in_doubt) {
            let Stage::Lowered(formula) = &check.stage else { continue };
            if is_in_doubt || !check.reads.iter().any(|table| written[table.0]) {
                continue;
            }
            let ready = with_views(formula, ViewFactory { store, scratch, views }, options).and_then(
                |(formula, tables)| {
                    let triggers = Triggers::new(rises(&formula, Time::New, &[], &scratch.fresh)?, &[]);
                    tracing::debug!("{} fails if {formula}", constraint.name);
                    views.keep(&tables);
                    Ok(Ready { triggers, tables, rest: 0, next_rest: 0 })
                },
            );
            check.stage = ready.map_or_else(|cause| whole(&constraint.name, cause), Stage::Ready);
        }
        views.sweep(store);
    }

    /// Given the sealed stored tables, updates the views and marks the constraints that may have failed.
    pub fn recheck(&mut self, store: &mut TableStore, in_doubt: &mut [bool]) {
        let steps = FREE_STEPS + 2 * store.size();
        self.views.update(store, &mut self.scratch, steps);
        let mut run = QueryRun::new(store, &mut self.scratch);
        for (ConstraintCheck { reads, stage }, is_in_doubt) in self.checks.iter_mut().zip(in_doubt) {
            if !*is_in_doubt && reads.iter().any(|&table| store[table].is_changed()) {
                run.scratch.meter.allow(steps);
                *is_in_doubt = match stage {
                    Stage::Ready(ready) => self.views.is_any_broken(&ready.tables) || !ready.holds(&mut run),
                    _ => true,
                };
            }
        }
    }
}

impl Ready {
    fn holds(&mut self, run: &mut QueryRun) -> bool {
        if self.rest > 0 {
            self.rest -= 1;
            return false;
        }
        let is_violated = run.any_holds(&self.triggers);
        if let Err(halt) = is_violated {
            tracing::debug!("a recheck gave up: {halt:?}");
        }
        (self.rest, self.next_rest) = match is_violated {
            Err(QueryHalt::TooCostly) => (self.next_rest, MAX_REST.min(2 * self.next_rest + 1)),
            _ => (0, self.next_rest / 2),
        };
        is_violated == Ok(false)
    }
}

fn whole(name: &str, Unsupported(reason): Unsupported) -> Stage {
    tracing::info!("{name} runs whole when it is touched: {reason}");
    Stage::Whole
}
