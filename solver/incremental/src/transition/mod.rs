//! Decides formulas that relate the states before and after one change, such as `f' = f ++ x -> y`.
//!
//! The formulas come without primes. They read the earlier state through copies of its signatures and fields, so
//! `n.f' > n.f` is `n.f > n.old_f`. No copy is stored: each table shows its rows at both times, and a read of a
//! copy becomes a read of the old rows (`times`). A search that compares the two times starts from the changed
//! rows (`focus`).
//!
//! Invariant: an answer is the reference evaluator's. Where there is none, the caller runs the formula on
//! [`Transition::state`] with another engine.

mod focus;
mod question;
mod simplify;
mod times;

use std::sync::Arc;

use embee_spec::{ExprId, Kind, Sig, SigId, SigKind, Span, TypedSpec, VarId};
use embee_state::{Answer, Binding, Integers, Part, Relation, State, StateValue};
use foldhash::HashMap;

use self::question::{ArgumentKind, Planned, TransitionQuestion};
use crate::RecheckOptions;
use crate::query::{QueryRun, Scratch};
use crate::schedule::Schedule;
use crate::store::{KeptTableId, TableStore, Time, TupleChanges};
use crate::views::{ViewFactory, Views};

/// A change of more tuples than this and a quarter of the state is quicker to check whole.
const SMALL_CHANGE: usize = 256;
/// A query or a view may take this many steps, and two for each tuple of the state.
const FREE_STEPS: usize = 4000;

/// One tuple that has joined a signature or a field, or has left it.
#[derive(Clone, Debug)]
pub struct TupleChange {
    pub is_added: bool,
    pub part: Part,
    pub tuple: Vec<StateValue>,
}

/// A state that changes, with the plans of the formulas that have been asked of its changes.
pub struct Transitions {
    /// The caller's, with the signature `pinned` added.
    spec: TypedSpec,
    options: RecheckOptions,
    /// Its members are in the set `String` whether or not a field holds them.
    pinned: Part,
    /// Each copy, with the table whose old rows it stands for.
    copies: Vec<(KeptTableId, KeptTableId)>,
    store: TableStore,
    /// By stored table, the traits that its declaration promises. The plans take them for granted.
    declared_traits: Vec<u64>,
    changes: TupleChanges,
    schedule: Schedule,
    plans: Option<Plans>,
    free_vars: HashMap<ExprId, Vec<VarId>>,
    /// By stored table: its old and its new rows as relations, where those have been built.
    relations: Vec<[Option<Relation>; 2]>,
    steps: u64,
}

#[derive(Default)]
struct Plans {
    views: Views,
    scratch: Scratch,
    /// `None` stands for a question that has no plan.
    planned: HashMap<TransitionQuestion, Option<Planned>>,
    /// Views can be built only between two changes, so a new question waits here until then.
    wanted: Vec<TransitionQuestion>,
}

/// The two states around one change. Dropping it makes the later state the present one.
pub struct Transition<'a> {
    owner: &'a mut Transitions,
    had_strays: bool,
}

impl Transitions {
    /// `state` has every part of `spec` but the copies, which come last. Each of `copies` is given with the part
    /// whose earlier value it holds, or with `None` if that is the set `String`. `literals` are always in `String`.
    pub fn new(
        spec: &TypedSpec,
        copies: &[(Part, Option<Part>)],
        state: &State,
        literals: &[StateValue],
        options: RecheckOptions,
    ) -> Self {
        let mut spec = spec.clone();
        let pinned = add_set_of_strings(&mut spec);
        let mut padded = State::empty(&spec, Arc::clone(&state.universe), Integers::Exact);
        let blank = TableStore::new(&spec, &padded, literals);
        padded.sigs[..state.sigs.len()].clone_from_slice(&state.sigs);
        padded.fields[..state.fields.len()].clone_from_slice(&state.fields);
        let store = TableStore::new(&spec, &padded, literals);
        let table = |part: Part| KeptTableId(part.index(&spec));
        Self {
            copies: copies
                .iter()
                .map(|&(copy, of)| (table(copy), of.map_or(store.strings(), table)))
                .collect(),
            declared_traits: (0..blank.stored().len())
                .map(|table| blank.traits(KeptTableId(table)))
                .collect(),
            relations: vec![[None, None]; store.stored().len()],
            changes: TupleChanges::default(),
            schedule: Schedule::new(options.patience),
            plans: None,
            free_vars: HashMap::default(),
            steps: 0,
            spec,
            options,
            pinned,
            store,
        }
    }

    /// Adds to the next change. Of several writes of one tuple, the last counts.
    pub fn write(&mut self, is_added: bool, part: Part, tuple: &[StateValue]) {
        self.changes.push(KeptTableId(part.index(&self.spec)), is_added, tuple);
    }

    /// With the next change, keeps the string in the set `String` whatever the fields hold, or stops doing so.
    pub fn pin(&mut self, is_pinned: bool, string: StateValue) {
        self.write(is_pinned, self.pinned, &[string]);
    }

    /// How many writes the next change has so far.
    pub fn pending(&self) -> usize {
        self.changes.len()
    }

    /// Applies the writes so far as a change of which nothing is asked.
    pub fn settle(&mut self) {
        if self.pending() > 0 {
            drop(self.step());
        }
    }

    /// The tuples of the part that have the value in this column. No write may be pending.
    pub fn tuples_with(&self, part: Part, column: usize, value: StateValue) -> Vec<Vec<StateValue>> {
        debug_assert_eq!(self.pending(), 0);
        self.store[KeptTableId(part.index(&self.spec))].tuples_with(column, value)
    }

    /// Applies the writes so far as one change.
    pub fn step(&mut self) -> Transition<'_> {
        let had_strays = self.store.has_strays();
        if self.schedule.is_due(&self.store) {
            self.store.forget_queries();
            self.plans = Some(Plans::default());
        }
        let is_small = self.changes.len() <= SMALL_CHANGE + self.store.size() / 4;
        self.store.apply(&self.changes);
        self.changes.clear();
        for (relations, table) in self.relations.iter_mut().zip(self.store.stored()) {
            if table.is_changed() {
                *relations = [relations[1].take(), None];
            }
        }
        let mut traits = self.declared_traits.iter().enumerate();
        let fits = is_small && traits.all(|(table, &traits)| self.store.traits(KeptTableId(table)) == traits);
        if let Some(Plans { views, scratch, .. }) = self.plans.as_mut().filter(|_| fits) {
            let (before, allowed) = (scratch.meter.steps, allowed_steps(&self.store));
            views.update(&mut self.store, scratch, allowed);
            self.steps += scratch.meter.steps - before;
            if views.has_broken() {
                self.schedule.note_failure();
            }
        } else if self.plans.take().is_some() {
            self.store.forget_queries();
            self.schedule.note_failure();
        }
        Transition { owner: self, had_strays }
    }

    /// The work of all answers so far, in rows visited. Building views is not counted.
    pub fn steps(&self) -> u64 {
        self.steps
    }

    fn relation(&mut self, table: KeptTableId, time: Time) -> Relation {
        let (rows, [old, new]) = (&self.store[table], &mut self.relations[table.0]);
        if time == Time::New || !rows.is_changed() {
            return new.get_or_insert_with(|| rows.to_relation()).clone();
        }
        let old_rows = || Relation::from_tuples(rows.arity(), rows.all(Time::Old).map(|row| rows.tuple(row)));
        old.get_or_insert_with(old_rows).clone()
    }

    fn kind_of(&self, argument: StateValue) -> ArgumentKind {
        let has = |&table: &KeptTableId| {
            [Time::Old, Time::New].iter().all(|&time| self.store[table].find(&[argument], time).is_some())
        };
        if argument.is_empty() {
            return ArgumentKind::Empty;
        }
        let mut homes = self.spec.top_level_sigs().map(|sig| KeptTableId(sig.index()));
        homes.find(has).map_or(ArgumentKind::Other, ArgumentKind::MemberOf)
    }

    fn answer(&mut self, question: TransitionQuestion, arguments: &[StateValue]) -> Option<bool> {
        let Plans { views, scratch, planned, wanted } = self.plans.as_mut()?;
        let Some(known) = planned.get(&question) else {
            wanted.push(question);
            return None;
        };
        let planned = known.as_ref().filter(|planned| !views.is_any_broken(&planned.tables))?;
        let before = scratch.meter.steps;
        scratch.meter.allow(allowed_steps(&self.store));
        let answer = planned.answer(&mut QueryRun::new(&self.store, scratch), arguments);
        self.steps += scratch.meter.steps - before;
        self.schedule.note_steps(scratch.meter.steps - before);
        answer.inspect_err(|halt| tracing::debug!("a query over a step gave up: {halt:?}")).ok()
    }

    fn commit(&mut self) {
        self.store.commit();
        let Some(Plans { views, scratch, planned, wanted }) = &mut self.plans else { return };
        if wanted.is_empty() {
            return;
        }
        for question in wanted.drain(..) {
            planned.entry(question).or_insert_with_key(|question| {
                let factory = ViewFactory { store: &mut self.store, scratch, views };
                let planned = Planned::new(&self.spec, &self.copies, question, factory, self.options);
                planned.inspect_err(|cause| tracing::info!("a step's formula runs whole: {}", cause.0)).ok()
            });
        }
        views.sweep(&mut self.store);
    }
}

impl Transition<'_> {
    /// The truth of the formula, if its queries can tell. They take no argument that has several values.
    pub fn holds(&mut self, formula: ExprId, bindings: &[Binding]) -> Option<bool> {
        let owner = &mut *self.owner;
        let vars = owner.free_vars.entry(formula).or_insert_with(|| owner.spec.free_vars(formula)).clone();
        let value_of = |var: &VarId| match &bindings.iter().rfind(|(bound, _)| bound == var)?.1 {
            Answer::Relation(set) if set.arity() == 1 && set.len() <= 1 => {
                Some(set.cells().pop().unwrap_or(StateValue::EMPTY))
            }
            _ => None,
        };
        let values = vars.iter().map(value_of).collect::<Option<Vec<_>>>()?;
        let arguments = vars.into_iter().zip(values.iter().map(|&value| owner.kind_of(value))).collect();
        owner.answer(TransitionQuestion::Truth { formula, arguments }, &values)
    }

    /// As [`Self::holds`], for a closed formula that reads no copy and that held before the change.
    pub fn still_holds(&mut self, formula: ExprId) -> Option<bool> {
        let has_strays = self.had_strays || self.owner.store.has_strays();
        if has_strays { None } else { self.owner.answer(TransitionQuestion::StillHolds(formula), &[]) }
    }

    /// The state after the change, with the copies. Only the relations that have changed are built again.
    pub fn state(&mut self) -> State {
        let owner = &mut *self.owner;
        let mut sigs = Vec::new();
        for table in (0..owner.store.stored().len()).map(KeptTableId) {
            let original =
                owner.copies.iter().find(|(copy, _)| *copy == table).map(|&(_, original)| original);
            let (table, time) = original.map_or((table, Time::New), |original| (original, Time::Old));
            sigs.push(owner.relation(table, time));
        }
        let strings = sigs.pop().expect("the set `String` is the last stored table");
        let fields = sigs.split_off(owner.spec.sigs.len());
        // The last signature is `pinned`, which the caller's specification lacks.
        sigs.pop();
        let universe = Arc::clone(&owner.store.universe);
        State { universe, integers: Integers::Exact, sigs, fields, strings, open: Vec::new() }
    }
}

impl Drop for Transition<'_> {
    fn drop(&mut self) {
        self.owner.commit();
    }
}

fn allowed_steps(store: &TableStore) -> usize {
    FREE_STEPS + 2 * store.size()
}

fn add_set_of_strings(spec: &mut TypedSpec) -> Part {
    spec.sigs.push(Sig {
        name: "Pinned".to_owned(),
        label: "Pinned".to_owned(),
        kind: SigKind::Subset { parents: vec![Kind::String], exact: false },
        multiplicity: None,
        is_abstract: false,
        is_var: true,
        is_private: true,
        is_enum: false,
        is_exact: false,
        span: Span::default(),
    });
    Part::Sig(SigId(spec.sigs.len() as u32 - 1))
}
