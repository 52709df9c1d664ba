//! Reads what a source gives each owner, as program values.

use embee_heap::Word;
use embee_planner::Session;
use embee_spec::{Diagnostic, ExprId, SigId};
use embee_state::{Answer, Binding, Evaluator, Relation, Stop, Value};

use crate::names;
use crate::plan::{Cursor, Member, Plan, Source, Supply};
use crate::raw::{Instance, Program, Query};
use crate::reader::{Item, Reader};
use crate::rules::{Contract, Parameter, Rules};

/// The work on one heap.
pub(super) struct Job<'a> {
    pub rules: &'a Rules,
    pub plan: &'a Plan,
    pub reader: &'a Reader,
    pub expressions: Option<Expressions<'a>>,
}

pub(super) struct Expressions<'a> {
    pub program: &'a Program,
    pub instance: &'a Instance,
    pub session: Session<'a>,
}

/// The tuples of an expression's value, in the raw instance.
#[derive(Default)]
pub(super) struct Tuples {
    cells: Vec<Value>,
    arity: usize,
    /// Why they may be wrong.
    pub doubt: Option<String>,
}

/// The value of a contract's parameter, before it meets its columns.
pub(super) struct Given<'a> {
    pub parameter: &'a Parameter,
    /// `None` while the call has no outcome.
    pub rows: Option<Vec<Vec<Item>>>,
    pub doubt: Option<String>,
}

pub(super) enum Fetch<'a> {
    Member { cursor: Cursor<'a>, reader: &'a Reader, is_found: bool },
    This,
    Table { instance: &'a Instance, tuples: Tuples, next: usize, row: Vec<Item> },
}

impl Fetch<'_> {
    /// Visits the owner's rows. The last item of a row may be a container that fills further columns.
    #[inline]
    pub fn rows(&mut self, owner: Item, mut visit: impl FnMut(&[Item])) {
        match self {
            Self::Member { cursor, reader, is_found } => {
                let word = cursor.get(owner);
                *is_found |= word != Word::ABSENT;
                visit(&[reader.item(word)]);
            }
            Self::This => visit(&[owner]),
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
        if let Self::Table { tuples, .. } = self { tuples.doubt.clone() } else { None }
    }
}

impl Tuples {
    fn get(&self, index: usize) -> Option<&[Value]> {
        self.cells.get(index * self.arity..(index + 1) * self.arity)
    }

    /// The first tuple that does not come before `owner`. Owners mostly ascend, so `hint` is tried first.
    fn seek(&self, owner: Value, hint: usize) -> usize {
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

impl Expressions<'_> {
    fn evaluate(
        &self,
        query: &Query,
        owners: Option<Relation>,
        is_guarded: bool,
    ) -> Result<Tuples, Diagnostic> {
        let mut tuples = Tuples { arity: 1, ..Tuples::default() };
        if owners.as_ref().is_some_and(Relation::is_empty) {
            return Ok(tuples);
        }
        if query.reads.iter().any(|part| self.instance.incomplete.contains(part)) {
            tuples.doubt =
                Some("its expression in the mapping reads a value that was not captured".to_owned());
        }
        let bindings: Vec<_> =
            owners.into_iter().map(|set| (self.program.owners, Answer::Relation(set))).collect();
        for guard in query.guards.iter().filter(|_| is_guarded) {
            if self.answer(guard.is_asked, &bindings, &mut tuples.doubt)? == Some(Answer::Bool(true)) {
                return Err(guard.error.clone());
            }
        }
        if let Some(Answer::Relation(relation)) = self.answer(query.expr, &bindings, &mut tuples.doubt)? {
            (tuples.cells, tuples.arity) = (relation.cells(), relation.arity());
        }
        Ok(tuples)
    }

    fn answer(
        &self,
        expr: ExprId,
        bindings: &[Binding],
        doubt: &mut Option<String>,
    ) -> Result<Option<Answer>, Diagnostic> {
        let reason = match self.session.evaluate(expr, bindings) {
            Ok(answer) => return Ok(Some(answer)),
            Err(Stop::Error(error)) => {
                return Err(Diagnostic::error(error.message).at(self.program.spec[expr].span, ""));
            }
            Err(Stop::Timeout) => "time ran out".to_owned(),
            Err(Stop::Undecided(reason) | Stop::NeedsSolver(reason)) => reason.message,
        };
        let place = self.program.spec.sources.position(self.program.spec[expr].span);
        *doubt = Some(format!("the expression at {place} has no value: {reason}"));
        Ok(None)
    }
}

impl<'a> Job<'a> {
    fn expressions(&self) -> &Expressions<'a> {
        self.expressions.as_ref().expect("a plan with a query has a program")
    }

    /// Only `owners` may be asked about afterwards.
    pub fn fetch(
        &self,
        source: &'a Source,
        owners: impl Iterator<Item = Item>,
    ) -> Result<Fetch<'a>, Diagnostic> {
        Ok(match source {
            Source::Member(member) => Fetch::Member {
                cursor: member.cursor(&self.reader.heap),
                reader: self.reader,
                is_found: false,
            },
            Source::This => Fetch::This,
            Source::Expression(query) => {
                let instance = self.expressions().instance;
                let owners =
                    Relation::from_cells(1, owners.filter_map(|owner| instance.value(owner)).collect());
                self.table(self.expressions().evaluate(query, Some(owners), true)?)
            }
        })
    }

    /// Any owner but an integer or a string may be asked about afterwards.
    pub fn fetch_for_all(&self, query: &Query) -> Result<Fetch<'a>, Diagnostic> {
        let owners = self.expressions().instance.all_atoms();
        Ok(self.table(self.expressions().evaluate(query, Some(owners), false)?))
    }

    fn table(&self, tuples: Tuples) -> Fetch<'a> {
        Fetch::Table { instance: self.expressions().instance, tuples, next: 0, row: Vec::new() }
    }

    /// The items of an expression without an owner, laid end to end, with its arity and any doubt.
    pub fn whole(&self, query: &Query) -> Result<(Vec<Item>, usize, Option<String>), Diagnostic> {
        let Tuples { cells, arity, doubt } = self.expressions().evaluate(query, None, true)?;
        Ok((cells.into_iter().map(|value| self.expressions().instance.item(value)).collect(), arity, doubt))
    }

    pub fn supplies(&self, contract: Option<&'a Contract>) -> Result<Vec<Given<'a>>, Diagnostic> {
        let give = |(parameter, supply): (&'a Parameter, &Supply)| {
            let (rows, doubt) = match supply {
                Supply::Later => (None, None),
                Supply::Root(name) => {
                    let word = self.reader.heap.root(name).unwrap_or(Word::NULL);
                    (Some(vec![vec![self.reader.item(word)]]), None)
                }
                Supply::Expression(query) => {
                    let (items, arity, doubt) = self.whole(query)?;
                    (Some(items.chunks(arity).map(<[Item]>::to_vec).collect()), doubt)
                }
            };
            Ok(Given { parameter, rows, doubt })
        };
        contract.into_iter().flat_map(Contract::parameters).zip(&self.plan.supplies).map(give).collect()
    }

    /// After a fetch has served all its owners: a name that none of them has is an error.
    pub fn close<Owners: Iterator<Item = Item>>(
        &self,
        fetch: &Fetch<'_>,
        source: &Source,
        sig: SigId,
        owners: impl Fn() -> Owners,
    ) -> Result<(), Diagnostic> {
        let heap = &self.reader.heap;
        let lacked = match (fetch, source) {
            (Fetch::Member { cursor, is_found, .. }, Source::Member(member)) => {
                cursor.ambiguous.and_then(|ty| member.ambiguity(heap, ty)).map_or(Ok(()), Err)?;
                (!is_found).then_some(member)
            }
            (_, Source::Expression(query)) => query.asks.iter().find(|member| {
                let mut cursor = member.cursor(heap);
                owners().all(|owner| cursor.get(owner) == Word::ABSENT)
            }),
            _ => None,
        };
        match lacked
            .filter(|_| !heap.metadata().truncated)
            .and_then(|member| Some((member, owners().next()?)))
        {
            Some((member, first)) => Err(self.lacking(member, sig, first, owners())),
            None => Ok(()),
        }
    }

    fn lacking(
        &self,
        member: &Member,
        sig: SigId,
        first: Item,
        owners: impl Iterator<Item = Item>,
    ) -> Diagnostic {
        let heap = &self.reader.heap;
        let mut types: Vec<_> = owners.filter_map(Item::as_object).map(|o| heap.type_index(o)).collect();
        types.sort_unstable();
        types.dedup();
        let types = types.into_iter().map(|ty| &heap.types()[ty]);
        let mut fields: Vec<_> = types.clone().flat_map(|ty| ty.fields().map(|(name, _)| name)).collect();
        fields.sort_unstable();
        fields.dedup();
        let sig = &self.rules.spec[sig].name;
        let holds = match names::listing(types.map(embee_heap::Type::name)) {
            types if types.is_empty() => {
                format!("`{sig}` holds values such as {}", self.reader.describe(first))
            }
            types => format!("`{sig}` holds objects of {types}"),
        };
        let error =
            Diagnostic::error(format!("no `{sig}` has a field `{}`", member.name)).at(member.span, holds);
        match self.reader.container(first) {
            Some(_) if fields.is_empty() => {
                error.help("in a mapping, \"this\" gives a container's own content")
            }
            _ => error.help(names::suggestion(&member.name, &fields, "fields")),
        }
    }
}
