//! Reads each owner's value for a field or a key, as rows of program values.
//!
//! The source is a member of the owner, the owner itself, or an expression, and callers need not know which.
//! An expression is evaluated once for all owners. Invariant: its tuples are sorted by owner, so each owner's
//! rows are adjacent.
//!
//! ```text
//! Node.next = "succ"          one row for each owner, with its field `succ`
//! Node.all = "this.^succ"     one row for each node that the owner reaches
//! ```

use std::sync::{Mutex, PoisonError};

use embee_heap::Word;
use embee_spec::{Diagnostic, SigId};
use embee_state::{Part, Relation, StateValue};
use foldhash::HashMap;
use smallvec::SmallVec;

use super::expressions::{Expressions, Purpose};
use super::surroundings::Surroundings;
use crate::lookup::Lookup;
use crate::member::{Member, MemberCursor};
use crate::names;
use crate::plan::{ArgumentSource, MappingPlan, ValueSource};
use crate::raw::{RawInstance, RawQuery};
use crate::reader::{HeapReader, Item};
use crate::rules::{Contract, ContractParameter, MappingRules};

/// The work on one heap.
pub(super) struct MappingJob<'a> {
    pub rules: &'a MappingRules,
    pub plan: &'a MappingPlan,
    pub reader: &'a HeapReader,
    pub expressions: Option<Expressions<'a>>,
    /// Present if the heap is an excerpt.
    pub surroundings: Option<&'a Surroundings<'a>>,
    pub lookups: Mutex<Vec<Lookup>>,
}

/// The tuples of an expression's value, in the raw instance.
#[derive(Default)]
pub(super) struct QueryRows {
    pub cells: Vec<StateValue>,
    pub arity: usize,
    /// Why they may be wrong.
    pub doubt: Option<String>,
}

pub(super) type RouteRow = SmallVec<[Item; 2]>;

/// The rows of a union of routes, each as often as some way leads to it.
#[derive(Default)]
pub(super) struct RouteRows {
    pub by_owner: HashMap<Item, Vec<RouteRow>>,
    /// Some step read a value that was not captured.
    pub is_cut: bool,
}

/// The program values of a contract's parameter, before they are converted to atoms.
pub(super) struct Given<'a> {
    pub parameter: &'a ContractParameter,
    /// `None` while the call has no outcome.
    pub rows: Option<Vec<Vec<Item>>>,
    pub doubt: Option<String>,
}

pub(super) enum Fetch<'a> {
    Member { cursor: MemberCursor<'a>, reader: &'a HeapReader, is_found: bool },
    This,
    Table { instance: &'a RawInstance, tuples: QueryRows, next: usize, row: Vec<Item> },
    Routes(RouteRows),
}

impl Fetch<'_> {
    /// Visits the owner's rows. The last item of a row may be a container that fills further columns.
    #[inline]
    pub fn rows(&mut self, owner: Item, mut visit: impl FnMut(&[Item])) {
        match self {
            Self::Member { cursor, reader, is_found } => {
                let word = cursor.get(owner);
                *is_found |= word != Word::ABSENT;
                visit(&[reader.whole(word)]);
            }
            Self::This => visit(&[owner]),
            Self::Routes(rows) => rows.by_owner.get(&owner).into_iter().flatten().for_each(|row| visit(row)),
            Self::Table { instance, tuples, next, row } => {
                let Some(owner) = instance.value(owner) else { return };
                *next = tuples.seek(owner, *next);
                while let Some([head, rest @ ..]) = tuples.get(*next)
                    && *head == owner
                {
                    row.clear();
                    row.extend(rest.iter().map(|&value| instance.item(value)));
                    visit(row);
                    *next += 1;
                }
            }
        }
    }

    pub fn doubt(&self) -> Option<String> {
        match self {
            Self::Table { tuples, .. } => tuples.doubt.clone(),
            Self::Routes(rows) => rows.is_cut.then(|| "a value was not captured".to_owned()),
            Self::Member { .. } | Self::This => None,
        }
    }
}

impl QueryRows {
    fn get(&self, index: usize) -> Option<&[StateValue]> {
        self.cells.get(index * self.arity..(index + 1) * self.arity)
    }

    /// The first tuple that does not come before `owner`. Owners mostly ascend, so `hint` is tried first.
    fn seek(&self, owner: StateValue, hint: usize) -> usize {
        let is_before = |index: usize| self.get(index).is_some_and(|tuple| tuple[0] < owner);
        if !is_before(hint) && hint.checked_sub(1).is_none_or(is_before) {
            return hint;
        }
        let (mut low, mut high) = (0, self.cells.len() / self.arity);
        while low < high {
            let middle = low.midpoint(high);
            if is_before(middle) { low = middle + 1 } else { high = middle }
        }
        low
    }
}

impl<'a> MappingJob<'a> {
    pub fn expressions(&self) -> &Expressions<'a> {
        self.expressions.as_ref().expect("a plan with a query has a program")
    }

    pub fn note(&self, lookup: Lookup) {
        self.lookups.lock().unwrap_or_else(PoisonError::into_inner).push(lookup);
    }

    pub fn take_lookups(&self) -> Vec<Lookup> {
        std::mem::take(&mut *self.lookups.lock().unwrap_or_else(PoisonError::into_inner))
    }

    /// Only `owners` may be asked about afterwards.
    pub fn fetch(
        &self,
        source: &'a ValueSource,
        purpose: Purpose,
        owners: impl Iterator<Item = Item>,
    ) -> Result<Fetch<'a>, Diagnostic> {
        Ok(match source {
            ValueSource::Member(member) => {
                Fetch::Member { cursor: member.cursor(self.reader), reader: self.reader, is_found: false }
            }
            ValueSource::This => Fetch::This,
            ValueSource::Expression(query) => self.fetch_query(query, purpose, owners)?,
        })
    }

    /// As [`Self::fetch`].
    pub fn fetch_query(
        &self,
        query: &RawQuery,
        purpose: Purpose,
        owners: impl Iterator<Item = Item>,
    ) -> Result<Fetch<'a>, Diagnostic> {
        if self.surroundings.is_some() && !query.routes.is_empty() {
            // An object comes once for each top-level signature that has it.
            let mut seen = foldhash::HashSet::default();
            let owners: Vec<_> = owners.filter(|&owner| seen.insert(owner)).collect();
            let part = if let Purpose::Value(part) = purpose { part } else { None };
            return Ok(Fetch::Routes(self.follow_routes(&query.routes, part, &owners)));
        }
        let instance = self.expressions().instance;
        let owners = Relation::from_cells(1, owners.filter_map(|owner| instance.value(owner)).collect());
        Ok(self.table(self.evaluate(query, Some(owners), purpose)?))
    }

    /// Any owner but an integer or a string may be asked about afterwards.
    pub fn fetch_for_all(&self, query: &RawQuery) -> Result<Fetch<'a>, Diagnostic> {
        let owners = self.expressions().instance.all_atoms();
        Ok(self.table(self.evaluate(query, Some(owners), Purpose::Discovery)?))
    }

    fn table(&self, tuples: QueryRows) -> Fetch<'a> {
        Fetch::Table { instance: self.expressions().instance, tuples, next: 0, row: Vec::new() }
    }

    /// The items of an expression without an owner, laid end to end, with its arity and any doubt.
    pub fn whole(
        &self,
        query: &RawQuery,
        part: Option<Part>,
    ) -> Result<(Vec<Item>, usize, Option<String>), Diagnostic> {
        let QueryRows { cells, arity, doubt } = self.evaluate(query, None, Purpose::Value(part))?;
        Ok((cells.into_iter().map(|value| self.expressions().instance.item(value)).collect(), arity, doubt))
    }

    pub fn supplies(&self, contract: Option<&'a Contract>) -> Result<Vec<Given<'a>>, Diagnostic> {
        let give = |(parameter, supply): (&'a ContractParameter, &ArgumentSource)| {
            let (rows, doubt) = match supply {
                ArgumentSource::Later => (None, None),
                ArgumentSource::Root(name) => {
                    let word = self.reader.heap.root(name).unwrap_or(Word::NULL);
                    (Some(vec![vec![self.reader.whole(word)]]), None)
                }
                ArgumentSource::Expression(query) => {
                    let (items, arity, doubt) = self.whole(query, None)?;
                    (Some(items.chunks(arity).map(<[Item]>::to_vec).collect()), doubt)
                }
            };
            Ok(Given { parameter, rows, doubt })
        };
        contract.into_iter().flat_map(Contract::parameters).zip(&self.plan.supplies).map(give).collect()
    }

    /// After a fetch has served all its owners, notes whether any of them had the member.
    pub fn close<Owners: Iterator<Item = Item>>(
        &self,
        fetch: &Fetch<'_>,
        source: &ValueSource,
        (part, sig): (Part, SigId),
        owners: impl Fn() -> Owners,
    ) -> Result<(), Diagnostic> {
        let heap = &self.reader.heap;
        let (Fetch::Member { cursor, is_found, .. }, ValueSource::Member(member)) = (fetch, source) else {
            return Ok(());
        };
        cursor.ambiguous.and_then(|ty| member.ambiguity(heap, ty)).map_or(Ok(()), Err)?;
        if *is_found {
            self.note(Lookup::found(member.span, Some(part)));
        } else if owners().next().is_some() && !heap.metadata().truncated {
            let error = self.lacking(member, &self.rules.spec[sig].name, owners().collect());
            self.note(Lookup::lacked(member.span, Some(part), error));
        }
        Ok(())
    }

    fn lacking(&self, member: &Member, sig: &str, owners: Vec<Item>) -> Diagnostic {
        let holds = format!("`{sig}` holds {}", self.reader.describe_all(&owners));
        let error = Diagnostic::error(format!("no `{sig}` has a field `{}`", member.name));
        error.at(member.span, holds).help(self.advice(&member.name, &owners))
    }

    /// What to write instead of a member that none of the owners has.
    pub fn advice(&self, name: &str, owners: &[Item]) -> String {
        let fields = self.reader.member_names(owners);
        match owners.first().and_then(|&first| self.reader.container(first)) {
            _ if name.ends_with("()") => {
                "a call is made while the program is captured: use `embee run`, or `embee capture --spec`"
                    .to_owned()
            }
            Some(_) if fields.is_empty() => {
                "in a mapping, \"this\" gives a container's own content, and `.raw/elems` its items"
                    .to_owned()
            }
            _ => names::suggestion(name, &fields, "fields"),
        }
    }
}
