//! What a property still asks of the rest of a run: obligations, joined by `and` and `or`.
//!
//! The invariant is that the parts of a junction are sorted and distinct, and that none is true, false or a junction
//! of the same kind. So joining `b`, `true` and `(a and b)` with `and` gives `a and b`.

use std::cmp::Ordering;
use std::sync::Arc;

use embee_spec::VarId;
use embee_state::{Atom, StateValue, Stop};
use smallvec::SmallVec;

use crate::compile::{MonitorProgram, NodeId};

pub type BoundValues = SmallVec<[StateValue; 2]>;

/// A node that must hold at a step, with values for its free variables.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Obligation {
    pub node: NodeId,
    pub step: usize,
    pub values: BoundValues,
    /// The dump at which it arose, if that was an earlier one.
    pub since: Remark<Option<Arc<str>>>,
}

impl Obligation {
    pub fn scope(&self, program: &MonitorProgram) -> Vec<(VarId, StateValue)> {
        program[self.node].free.iter().copied().zip(self.values.iter().copied()).collect()
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Residual {
    True,
    /// With the obligation that was broken.
    False(Remark<Option<Obligation>>),
    /// An evaluation gave no answer.
    Unknown(Remark<Stop>),
    Owed(Obligation),
    /// A conjunction, or else a disjunction.
    Junction {
        all: bool,
        parts: Vec<Residual>,
    },
}

/// For reports only: terms that differ just in this are the same.
#[derive(Clone, Debug)]
pub struct Remark<T>(pub T);

impl<T> PartialEq for Remark<T> {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl<T> Eq for Remark<T> {}

impl<T> PartialOrd for Remark<T> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl<T> Ord for Remark<T> {
    fn cmp(&self, _: &Self) -> Ordering {
        Ordering::Equal
    }
}

impl Residual {
    pub fn constant(truth: bool) -> Self {
        if truth { Self::True } else { Self::False(Remark(None)) }
    }

    pub fn truth(&self) -> Option<bool> {
        match self {
            Self::True => Some(true),
            Self::False(_) => Some(false),
            _ => None,
        }
    }

    /// Takes no more terms once one decides the whole. A false disjunction blames what failed last.
    pub fn join(all: bool, terms: impl IntoIterator<Item = Self>) -> Self {
        let mut neutral = Self::constant(all);
        // Most junctions come down to one part, for which nothing is allocated.
        let (mut only, mut parts) = (None, Vec::new());
        let mut terms = terms.into_iter();
        while let Some(term) = terms.next() {
            match term {
                _ if term.truth() == Some(!all) => return term,
                Self::True | Self::False(_) if term.failed_at() >= neutral.failed_at() => neutral = term,
                Self::True | Self::False(_) => {}
                _ if only.is_none() && parts.is_empty() => only = Some(term),
                _ => {
                    parts.reserve(terms.size_hint().0 + 2);
                    for term in only.take().into_iter().chain([term]) {
                        match term {
                            Self::Junction { all: inner, parts: mut more } if inner == all => {
                                parts.append(&mut more)
                            }
                            _ => parts.push(term),
                        }
                    }
                }
            }
        }
        // Of equal obligations the first stays, which is the older.
        parts.sort();
        parts.dedup();
        if parts.len() > 1 { Self::Junction { all, parts } } else { parts.pop().or(only).unwrap_or(neutral) }
    }

    fn failed_at(&self) -> Option<usize> {
        if let Self::False(Remark(Some(broken))) = self { Some(broken.step) } else { None }
    }

    pub fn conjuncts(&self) -> &[Self] {
        match self {
            Self::True => &[],
            Self::Junction { all: true, parts } => parts,
            _ => std::slice::from_ref(self),
        }
    }

    pub fn map_obligations(self, replace: &mut impl FnMut(Obligation) -> Self) -> Self {
        match self {
            Self::Owed(obligation) => replace(obligation),
            Self::Junction { all, parts } => {
                Self::join(all, parts.into_iter().map(|part| part.map_obligations(replace)))
            }
            settled => settled,
        }
    }

    pub fn renamed(&self, from: Atom, to: Atom) -> Self {
        self.clone().map_obligations(&mut |mut obligation| {
            for value in obligation.values.iter_mut().filter(|value| **value == StateValue::atom(from)) {
                *value = StateValue::atom(to);
            }
            Self::Owed(obligation)
        })
    }

    /// The first result that `pick` gives for a part that is no junction.
    pub fn find<'t, T>(&'t self, pick: &mut impl FnMut(&'t Self) -> Option<T>) -> Option<T> {
        match self {
            Self::Junction { parts, .. } => parts.iter().find_map(|part| part.find(pick)),
            _ => pick(self),
        }
    }

    pub fn for_each_obligation(&self, mut visit: impl FnMut(&Obligation)) {
        self.find::<()>(&mut |part| {
            if let Self::Owed(obligation) = part {
                visit(obligation);
            }
            None
        });
    }

    pub fn for_each_atom(&self, mut visit: impl FnMut(Atom)) {
        self.for_each_obligation(|it| {
            it.values.iter().filter_map(|value| value.as_atom()).for_each(&mut visit)
        });
    }

    /// The number of its parts that are no junctions.
    pub fn size(&self) -> usize {
        match self {
            Self::Junction { parts, .. } => parts.iter().map(Self::size).sum(),
            _ => 1,
        }
    }

    pub fn depth(&self) -> usize {
        match self {
            Self::Junction { parts, .. } => 1 + parts.iter().map(Self::depth).max().unwrap_or(0),
            _ => 0,
        }
    }

    /// Drops what repeats a part of an enclosing junction: `a and (b or (a and c))` is `a and (b or c)`.
    /// Without this, an `until` of temporal operands would nest deeper with every step.
    pub fn simplified(&self) -> Self {
        self.simplified_within(&mut Vec::new())
    }

    fn simplified_within<'t>(&'t self, enclosing: &mut Vec<(bool, &'t [Self])>) -> Self {
        let Self::Junction { all, parts } = self else { return self.clone() };
        debug_assert!(parts.is_sorted_by(|a, b| a < b), "the search below needs sorted parts");
        let outer = enclosing.len();
        enclosing.push((*all, parts));
        let simplified = parts.iter().map(|part| {
            let assumed =
                enclosing[..outer].iter().find(|(_, siblings)| siblings.binary_search(part).is_ok());
            assumed.map(|&(truth, _)| truth).map_or_else(|| part.simplified_within(enclosing), Self::constant)
        });
        let simplified = Self::join(*all, simplified);
        enclosing.pop();
        simplified
    }
}
