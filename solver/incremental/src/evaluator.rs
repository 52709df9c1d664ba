//! A state that changes, and the constraints that each change puts in doubt.
//!
//! Invariant: each constraint that is not in doubt holds in the state of the last recheck. For example, with
//! `all n: Node | n.key > 0`, setting a key to 5 puts nothing in doubt. Setting it to 0 puts that fact in
//! doubt, until the caller confirms it in some later state.

use std::sync::Arc;

use embee_spec::{Constant, ExprId, ExprKind, TypedSpec, UnaryOp};
use embee_state::{Integers, Part, State, StateValue};

use crate::RecheckOptions;
use crate::rules::RecheckRules;
use crate::schedule::Schedule;
use crate::store::{KeptTableId, TableStore, TupleChanges};

/// A change of more tuples than this and a quarter of the state is quicker to check whole.
const SMALL_CHANGE: usize = 256;

/// Follows one state through its changes.
///
/// Call [`Self::insert`] and [`Self::remove`] for each changed tuple, and then [`Self::recheck`]. Run the
/// constraints that it returns on [`Self::state`], and [`Self::confirm`] those that hold.
pub struct Incremental {
    spec: Arc<TypedSpec>,
    options: RecheckOptions,
    /// Out of date for the tables that are `stale`.
    state: State,
    literals: Vec<StateValue>,
    changes: TupleChanges,
    /// By constraint.
    in_doubt: Vec<bool>,
    /// Made at the first change, since many runs have none.
    kept: Option<RecheckState>,
    steps: u64,
}

struct RecheckState {
    store: TableStore,
    /// By constraint, the stored tables that it might read, whatever the state.
    reads: Vec<Vec<KeptTableId>>,
    rules: Option<RecheckRules>,
    schedule: Schedule,
    /// By stored table.
    stale: Vec<bool>,
}

impl Incremental {
    /// Every constraint is taken to hold in `state`, but for those that are then passed to [`Self::doubt`].
    ///
    /// The set `String` is kept here: it is `literals` and the strings that fields hold. Each value must
    /// keep its meaning in the state's universe until the recheck after its last tuple has left.
    pub fn new(spec: Arc<TypedSpec>, state: State, literals: Vec<StateValue>) -> Self {
        let (in_doubt, options) = (vec![false; spec.constraints.len()], RecheckOptions::default());
        Self {
            spec,
            options,
            state,
            literals,
            changes: TupleChanges::default(),
            in_doubt,
            kept: None,
            steps: 0,
        }
    }

    #[must_use]
    pub fn with_options(self, options: RecheckOptions) -> Self {
        Self { options, ..self }
    }

    /// Relations are sets, so a tuple that is there already changes nothing. An atom must be inserted into
    /// each signature that holds it, ancestors too.
    pub fn insert(&mut self, part: Part, tuple: &[StateValue]) {
        self.write(part, true, tuple);
    }

    /// Removing an atom from its signatures does not remove the tuples that hold it.
    pub fn remove(&mut self, part: Part, tuple: &[StateValue]) {
        self.write(part, false, tuple);
    }

    fn write(&mut self, part: Part, is_inserted: bool, tuple: &[StateValue]) {
        assert_eq!(tuple.len(), self.state[part].arity(), "a tuple has the arity of its relation");
        self.changes.push(KeptTableId(part.index(&self.spec)), is_inserted, tuple);
    }

    /// Applies the changes in their order, and gives the positions of the constraints that are in doubt,
    /// ascending. All others hold. A constraint stays in doubt until it is confirmed.
    pub fn recheck(&mut self) -> Vec<usize> {
        if self.changes.len() > 0 {
            self.apply_changes();
            self.changes.clear();
        }
        (0..self.in_doubt.len()).filter(|&constraint| self.in_doubt[constraint]).collect()
    }

    fn apply_changes(&mut self) {
        let Self { spec, options, state, literals, changes, in_doubt, kept, steps } = self;
        let RecheckState { store, reads, rules, schedule, stale } =
            kept.get_or_insert_with(|| RecheckState::new(spec, state, literals, *options));
        let is_small = changes.len() <= SMALL_CHANGE + store.size() / 4;
        let is_plain = state.integers == Integers::Exact && state.open.is_empty() && !store.has_strays();
        if is_small && is_plain && schedule.is_due(store) {
            store.forget_queries();
            *rules = Some(RecheckRules::new(spec, store, reads));
        }
        if let Some(rules) = rules.as_mut().filter(|_| is_small) {
            rules.prepare(spec, store, &store.written_by(changes), in_doubt, *options);
        }
        store.apply(changes);
        if let Some(rules) = rules.as_mut().filter(|rules| is_small && rules.fit(store)) {
            let before = rules.steps();
            rules.recheck(store, in_doubt);
            *steps += rules.steps() - before;
            schedule.note_steps(rules.steps() - before);
            if rules.has_broken_views() {
                schedule.note_failure();
            }
        } else {
            for (is_in_doubt, reads) in in_doubt.iter_mut().zip(reads) {
                // What a state leaves open ties the constraints together.
                *is_in_doubt |=
                    !state.open.is_empty() || reads.iter().any(|&table| store[table].is_changed());
            }
            // Only views would have to follow the change. Triggers serve again after it.
            if rules.take_if(|rules| rules.has_views() || !rules.fit(store)).is_some() {
                store.forget_queries();
                schedule.note_failure();
            }
        }
        stale.iter_mut().zip(store.stored()).for_each(|(is_stale, table)| *is_stale |= table.is_changed());
        store.commit();
    }

    /// Records that the constraint holds in the state of the last recheck.
    pub fn confirm(&mut self, constraint: usize) {
        self.in_doubt[constraint] = false;
    }

    /// Records that the constraint is not known to hold.
    pub fn doubt(&mut self, constraint: usize) {
        self.in_doubt[constraint] = true;
    }

    /// The state as of the last recheck. Only the relations that changed since the last call are rebuilt.
    pub fn state(&mut self) -> &State {
        if let Some(RecheckState { store, stale, .. }) = &mut self.kept {
            let State { sigs, fields, strings, .. } = &mut self.state;
            let relations = sigs.iter_mut().chain(fields).chain([strings]);
            for ((relation, table), is_stale) in relations.zip(store.stored()).zip(stale) {
                if std::mem::take(is_stale) {
                    *relation = table.to_relation();
                }
            }
        }
        &self.state
    }

    /// The work of all rechecks so far, in rows visited. Building views is not counted.
    pub fn steps(&self) -> u64 {
        self.steps
    }
}

impl RecheckState {
    fn new(spec: &TypedSpec, state: &State, literals: &[StateValue], options: RecheckOptions) -> Self {
        let store = TableStore::new(spec, state, literals);
        let reads = spec.constraints.iter().map(|it| possible_reads(spec, it.formula, &store)).collect();
        let stale = vec![false; store.stored().len()];
        Self { store, reads, rules: None, schedule: Schedule::new(options.patience), stale }
    }
}

fn possible_reads(spec: &TypedSpec, formula: ExprId, store: &TableStore) -> Vec<KeptTableId> {
    let kinds: Vec<_> = spec.reachable([formula]).into_iter().map(|expr| &spec[expr].kind).collect();
    let mut reads = spec.reads(formula);
    reads.universe |= kinds.iter().any(|kind| matches!(kind, ExprKind::Unary(UnaryOp::ReflexiveClosure, _)));
    // With an `embee/` module, `univ` lists the decimals and instants of every field.
    let reads_all = reads.universe && spec.opens_value_modules();
    let reads_strings = reads.universe || kinds.contains(&&ExprKind::Constant(Constant::String));
    let parts = Part::all(spec).filter(|part| reads_all || part.is_read(spec, &reads));
    parts.map(|part| KeptTableId(part.index(spec))).chain(reads_strings.then(|| store.strings())).collect()
}
