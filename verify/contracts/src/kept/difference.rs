//! The states in which a call's predicate is evaluated, as their differences from the kept state.
//!
//! These are the states that [`crate::scene`] builds from two dumps. Invariant: a tuple that is not listed is in all
//! of them or in none, as it is in the kept state. For a call that unlinks `b` from `a -> b -> c`, where `next` is
//! `var` and `Node` is not:
//!
//! | Tuple | Before | After | Kept | Why |
//! |---|---|---|---|---|
//! | `next: a -> b` | Yes | No | No | |
//! | `next: a -> c` | No | Yes | Yes | |
//! | `next: b -> c` | Yes | Yes | No | A detached object keeps its fields. |
//! | `Node: b` | Yes | Yes | No | What is not `var` has the atoms of both ends. |

use std::collections::BTreeMap;

use embee_incremental::TupleChange;
use embee_mapping::CallEnd;
use embee_spec::{SigKind, TypedSpec};
use embee_state::{Part, Relation, StateValue};
use foldhash::HashSet;

/// Which states have a tuple.
#[derive(Clone, Copy, Default)]
pub(super) struct Presence {
    /// The entry and the exit include the atoms that only the arguments bring.
    pub entry: bool,
    pub exit: bool,
    pub kept: bool,
    /// The exit with its detached objects has it, and its owner is one of those.
    detached: bool,
}

pub(super) struct TupleDifference<'a>(BTreeMap<(Part, &'a [StateValue]), Presence>);

/// A tuple, with whether the predicate is to see it before and after the call, and whether the kept state has it.
pub(super) struct ShownTuple<'a> {
    pub part: Part,
    pub tuple: &'a [StateValue],
    pub before: bool,
    pub after: bool,
    pub kept: bool,
}

impl<'a> TupleDifference<'a> {
    /// `changes` lead from the state at entry to the kept state, which is that of the exit.
    pub fn new(entry: &'a CallEnd, exit: &'a CallEnd, changes: &'a [TupleChange]) -> Self {
        let mut tuples = BTreeMap::<_, Presence>::new();
        for TupleChange { is_added, part, tuple } in changes {
            let first = Presence { entry: !is_added, ..Presence::default() };
            let presence = tuples.entry((*part, &tuple[..])).or_insert(first);
            (presence.exit, presence.kept) = (*is_added, *is_added);
        }
        for (sig, atom) in &entry.guests {
            tuples.entry((Part::Sig(*sig), std::slice::from_ref(atom))).or_default().entry = true;
        }
        for (sig, atom) in &exit.guests {
            tuples.entry((Part::Sig(*sig), std::slice::from_ref(atom))).or_default().exit = true;
        }
        for (part, tuple) in &exit.detached {
            tuples.entry((*part, &tuple[..])).or_default().detached = true;
        }
        Self(tuples)
    }

    /// Those of one part come together.
    pub fn tuples(&self) -> impl Iterator<Item = (Part, &'a [StateValue], Presence)> {
        self.0.iter().map(|(&(part, tuple), &presence)| (part, tuple, presence))
    }

    pub fn forget_detached(&mut self) {
        self.0.values_mut().for_each(|presence| presence.detached = false);
    }

    /// The strings that only one end or only an argument has, among others. The set `String` has them throughout.
    pub fn strings(&self, ends: [&CallEnd; 2]) -> Vec<StateValue> {
        let seen = self.0.iter().filter(|(_, it)| it.entry || it.exit || it.detached);
        let arguments = ends.iter().flat_map(|end| end.arguments.iter().flatten()).flat_map(Relation::cells);
        seen.flat_map(|((_, tuple), _)| tuple.iter().copied())
            .chain(arguments)
            .filter(|it| it.is_string())
            .collect()
    }

    pub fn at_entry(&self) -> Vec<ShownTuple<'a>> {
        self.shown(|_, _, it| (it.entry, it.entry))
    }

    /// `None` if the call has changed something that is not `var`.
    pub fn with_primes(&self, spec: &TypedSpec) -> Option<Vec<ShownTuple<'a>>> {
        self.keeps_what_is_not_var(spec, &self.passing_atoms(spec)).then(|| {
            self.shown(|part, _, it| match part {
                _ if is_order(spec, part) => (it.kept, it.kept),
                _ if !part.is_var(spec) => (it.entry || it.exit, it.entry || it.exit),
                Part::Sig(_) => (it.entry, it.exit),
                Part::Field(_) => (it.entry, it.exit || it.detached),
            })
        })
    }

    /// The exit, with the arguments that have left it. `None` as for [`Self::with_primes`], if anything is `var`.
    pub fn as_postcondition(&self, spec: &TypedSpec, entry: &CallEnd) -> Option<Vec<ShownTuple<'a>>> {
        let passing = self.passing_atoms(spec);
        if spec.has_var() && !self.keeps_what_is_not_var(spec, &passing) {
            return None;
        }
        let passed: HashSet<_> = entry.arguments.iter().flatten().flat_map(Relation::cells).collect();
        let detached: HashSet<_> =
            self.0.iter().filter(|(_, it)| it.detached).map(|((_, it), _)| it[0]).collect();
        let in_view = self.reached_among(&passed, &detached);
        Some(self.shown(|part, owner, it| {
            let has_own_fields = matches!(part, Part::Field(_)) && detached.contains(&owner);
            let is_shown = match has_own_fields {
                true => it.detached && in_view.contains(&owner),
                false => it.exit || it.entry && passing.contains(&owner) && passed.contains(&owner),
            };
            (is_shown, is_shown)
        }))
    }

    /// `states` is given the part, the first atom and the presence of a tuple. It says where to show that.
    fn shown(&self, states: impl Fn(Part, StateValue, Presence) -> (bool, bool)) -> Vec<ShownTuple<'a>> {
        let shown = |(&(part, tuple), &presence): (&(Part, &'a [StateValue]), &Presence)| {
            let (before, after) = states(part, tuple[0], presence);
            ShownTuple { part, tuple, before, after, kept: presence.kept }
        };
        self.0.iter().map(shown).collect()
    }

    /// The atoms that one of the two ends lacks.
    pub fn passing_atoms(&self, spec: &TypedSpec) -> HashSet<StateValue> {
        let is_top_level = |part| matches!(part, Part::Sig(sig) if spec[sig].kind == SigKind::TopLevel);
        let passing = self.0.iter().filter(|((part, _), it)| is_top_level(*part) && !(it.entry && it.exit));
        passing.map(|((_, tuple), _)| tuple[0]).collect()
    }

    fn keeps_what_is_not_var(&self, spec: &TypedSpec, passing: &HashSet<StateValue>) -> bool {
        let mut changed = self.0.iter().filter(|(_, it)| it.entry != it.exit);
        changed.all(|(&(part, tuple), _)| {
            part.is_var(spec) || is_order(spec, part) || passing.contains(&tuple[0])
        })
    }

    /// The detached atoms that are in `starts`, or that the fields of such atoms lead to.
    fn reached_among(
        &self,
        starts: &HashSet<StateValue>,
        detached: &HashSet<StateValue>,
    ) -> HashSet<StateValue> {
        let links = self.0.iter().filter(|(_, it)| it.detached).map(|(&(_, tuple), _)| tuple);
        crate::scene::reached_among(links, starts, detached)
    }
}

/// An order is of the atoms that are there, so it changes when they come and go.
fn is_order(spec: &TypedSpec, part: Part) -> bool {
    spec.orderings.iter().any(|ordering| [ordering.first, ordering.next].map(Part::Field).contains(&part))
}
