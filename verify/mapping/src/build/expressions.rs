//! Evaluates the expressions of a mapping, and checks each of their steps with its probe.
//!
//! In Alloy a join with a missing field is just empty, so a mistake could pass for an empty result.
//! Invariant: a result is marked as doubtful if the expression read a value that was not captured, and a step
//! that no subject supports is recorded as lacking.
//!
//! ```text
//! this.header.szie    some owners have a header, but no header has `szie`: it is recorded as lacking
//! #this.items         counts the list and not its items: an error
//! ```

use embee_heap::{Word, WordKind};
use embee_planner::PlannerSession;
use embee_spec::{Diagnostic, ExprId, Span};
use embee_state::{Answer, Binding, Evaluator, Part, Relation, Stop};

use super::fetch::{MappingJob, QueryRows};
use crate::datum::Datum;
use crate::lookup::Lookup;
use crate::raw::{PathStep, RawInstance, RawProgram, RawQuery, StepProbe};
use crate::reader::{ContainerShape, Item};
use crate::{names, redaction};

pub(super) struct Expressions<'a> {
    pub program: &'a RawProgram,
    pub instance: &'a RawInstance,
    pub session: PlannerSession<'a>,
}

#[derive(Clone, Copy)]
pub(super) enum Purpose {
    /// Finding atoms. The expression is evaluated again for its value, and tested then.
    Discovery,
    /// The value of this part, or of a contract's parameter.
    Value(Option<Part>),
}

/// One evaluation of one query.
struct QueryEvaluation<'j, 'a> {
    job: &'j MappingJob<'a>,
    all_owners: Vec<Binding>,
    first_owner: Vec<Binding>,
    doubt: Option<String>,
    /// The query has been tested, and reads nothing that is unknown.
    is_exact: bool,
}

impl MappingJob<'_> {
    pub fn evaluate(
        &self,
        query: &RawQuery,
        owners: Option<Relation>,
        purpose: Purpose,
    ) -> Result<QueryRows, Diagnostic> {
        let mut tuples = QueryRows { arity: 1, ..QueryRows::default() };
        if owners.as_ref().is_some_and(Relation::is_empty) {
            return Ok(tuples);
        }
        let bind = |set| (self.expressions().program.owners, Answer::Relation(set));
        let first = owners.iter().map(|set| Relation::from_cells(1, set.cells()[..1].to_vec()));
        let first_owner = first.map(bind).collect();
        let all_owners = owners.into_iter().map(bind).collect();
        let mut evaluation =
            QueryEvaluation { job: self, all_owners, first_owner, doubt: None, is_exact: false };
        if let Purpose::Value(part) = purpose {
            evaluation.test(query, part)?;
            evaluation.is_exact = evaluation.doubt.is_none();
        }
        if let Some(relation) = evaluation.answer(query.expr, false)? {
            (tuples.cells, tuples.arity) = (relation.cells(), relation.arity());
        }
        tuples.doubt = evaluation.doubt;
        Ok(tuples)
    }
}

impl QueryEvaluation<'_, '_> {
    fn test(&mut self, query: &RawQuery, part: Option<Part>) -> Result<(), Diagnostic> {
        let Expressions { program, instance, .. } = self.job.expressions();
        if let Some((_, mistake)) = query.if_several.iter().find(|(sig, _)| instance.state[*sig].len() > 1) {
            return Err(mistake.clone());
        }
        if let Some((with_both, mistake)) = &query.set_arithmetic
            && self.answer(*with_both, false)?.is_some_and(|owners| !owners.is_empty())
        {
            return Err(mistake.clone());
        }
        let mut is_cut = query.reads_freely.iter().any(|part| instance.incomplete.contains(part));
        for probe in &query.probes {
            is_cut = is_cut || instance.incomplete.contains(&probe.part) && self.meets_unknown(probe)?;
        }
        if is_cut {
            self.doubt = Some("its expression in the mapping reads a value that was not captured".to_owned());
        } else if instance.is_spoiled(program, query.expr) {
            let reason = "its expression in the mapping needs a string that was redacted";
            self.doubt = Some(format!("{reason}; {}", redaction::ADVICE));
        }
        for probe in query.probes.iter().filter(|probe| !probe.is_optional) {
            self.probe(probe, part)?;
        }
        query.roots.iter().for_each(|(name, span)| self.look_for_root(name, *span, part));
        Ok(())
    }

    /// Whether this very step reads a value that was not captured.
    fn meets_unknown(&mut self, probe: &StepProbe) -> Result<bool, Diagnostic> {
        let reader = self.job.reader;
        let is_unknown = |word: &Word| reader.is_unknown(reader.item(*word));
        let subjects = self.items(probe.subjects, false)?;
        Ok(match &probe.step {
            PathStep::Member(member) => {
                let mut cursor = member.cursor(reader);
                subjects.into_iter().any(|owner| is_unknown(&cursor.get(owner))) || cursor.ambiguous.is_some()
            }
            PathStep::Contents => {
                subjects.into_iter().filter_map(|item| reader.container(item)).any(|container| {
                    let mut is_cut = container.is_open_ended;
                    reader.entries(container, |key, value| {
                        let inner = reader.container(value).filter(|_| probe.reads_items);
                        is_cut |= reader.is_unknown(key)
                            || reader.is_unknown(value)
                            || inner.is_some_and(|inner| inner.words.iter().any(is_unknown));
                    });
                    is_cut
                })
            }
            PathStep::Anywhere(_)
            | PathStep::Within
            | PathStep::Equal
            | PathStep::Sum
            | PathStep::Count { .. } => false,
        })
    }

    fn probe(&mut self, probe: &StepProbe, part: Option<Part>) -> Result<(), Diagnostic> {
        let (reader, instance) = (self.job.reader, self.job.expressions().instance);
        let gives = |subjects: &[Item]| match &probe.step {
            PathStep::Member(member) => {
                let mut cursor = member.cursor(reader);
                subjects.iter().any(|&owner| cursor.get(owner) != Word::ABSENT) || cursor.ambiguous.is_some()
            }
            PathStep::Contents => subjects.iter().any(|&item| reader.container(item).is_some()),
            _ => instance.is_present(probe.part),
        };
        match probe.step {
            PathStep::Count { is_single } => return self.refuse_counted_container(probe, is_single),
            PathStep::Within => return self.refuse_searched_container(probe),
            PathStep::Equal => return self.refuse_unsound_equality(probe),
            PathStep::Sum => return self.refuse_repeated_items(probe),
            _ => {}
        }
        // The first owner nearly always has the member, and trying it first saves a second pass over a large
        // heap.
        let is_excerpt = self.job.surroundings.is_some();
        let mut subjects = if is_excerpt { Vec::new() } else { self.items(probe.sample, true)? };
        if is_excerpt || !gives(&subjects) {
            subjects = self.items(probe.subjects, false)?;
        }
        if gives(&subjects) {
            let is_partial = is_excerpt && !subjects.chunks(1).all(gives);
            self.job.note(Lookup::found_in_some(probe.span, part, is_partial));
        } else if !subjects.is_empty() && self.doubt.is_none() && !reader.heap.metadata().truncated {
            self.job.note(Lookup::lacked(probe.span, part, self.lacking(probe, &subjects)));
        }
        Ok(())
    }

    fn lacking(&self, probe: &StepProbe, subjects: &[Item]) -> Diagnostic {
        let asked = format!("asked of {}", self.job.reader.describe_all(subjects));
        let (message, help, name) = match &probe.step {
            PathStep::Member(member) => {
                let message = format!("nothing that reaches this step has a field `{}`", member.name);
                (message, self.job.advice(&member.name, subjects), &member.name)
            }
            PathStep::Anywhere(member) => {
                let known = crate::types::TypeLineages::new(&self.job.reader.heap).member_names();
                let message = format!("the program has no field `{}`", member.name);
                (message, names::suggestion(&member.name, &known, "fields"), &member.name)
            }
            _ => {
                let error =
                    Diagnostic::error("nothing that reaches this step is a container").at(probe.span, asked);
                return match &self.job.reader.member_names(subjects)[..] {
                    [] => error,
                    fields => {
                        error.help(format!("go on through one of the fields {}", names::listing(fields)))
                    }
                };
            }
        };
        let escape = format!("if it may be absent everywhere, write (raw/field[\"{name}\"])");
        Diagnostic::error(message).at(probe.span, asked).help(help).help(escape)
    }

    fn refuse_counted_container(&mut self, probe: &StepProbe, is_single: bool) -> Result<(), Diagnostic> {
        let reader = self.job.reader;
        let is_collection = |item: &Item| match reader.container(*item).map(|container| container.shape) {
            None => false,
            Some(ContainerShape::Record(_) | ContainerShape::Map | ContainerShape::Tuple) => is_single,
            Some(ContainerShape::List | ContainerShape::Set) => {
                is_single || item.as_object().is_none_or(|object| reader.heap.fields(object).next().is_none())
            }
        };
        let Some(item) = self.items(probe.subjects, false)?.into_iter().find(is_collection) else {
            return Ok(());
        };
        let written = self.job.expressions().program.spec.sources.text(probe.span);
        Err(Diagnostic::error("`#` counts the container itself here, and not its items")
            .at(probe.span, format!("this counts {} as 1", reader.describe(item)))
            .help(format!("for the number of its items, write {written}.raw/keys")))
    }

    /// An expression compares atoms, and so would call two equal records or arrays different.
    fn refuse_unsound_equality(&mut self, probe: &StepProbe) -> Result<(), Diagnostic> {
        let reader = self.job.reader;
        let is_at_risk = |item: &Item| match item.as_object() {
            Some(object) => reader.is_value(object),
            None => matches!(item.kind(), None | Some(WordKind::List | WordKind::Set)),
        };
        let mut left = self.items(probe.sample, false)?;
        left.retain(is_at_risk);
        // The value that one of these would meet may belong to an owner outside the excerpt.
        if self.job.surroundings.is_some() && !self.all_owners.is_empty() {
            let right = self.items(probe.subjects, false)?.into_iter().filter(is_at_risk);
            let is_plain = |item| {
                matches!(reader.value_datum(item), Datum::Text(_) | Datum::Number(_) | Datum::Constant(_))
            };
            if !left.iter().copied().chain(right).all(is_plain) {
                self.job.note(Lookup::lacked(
                    probe.span,
                    None,
                    Diagnostic::error("may be compared by identity"),
                ));
            }
        }
        if left.is_empty() {
            return Ok(());
        }
        let zone =
            |datum: &Datum<'_>| if let Datum::Instant(time) = datum { Some(time.has_zone) } else { None };
        let mut alike = foldhash::HashMap::<_, Vec<Item>>::default();
        left.into_iter().for_each(|item| alike.entry(reader.value_datum(item)).or_default().push(item));
        let zones: foldhash::HashSet<_> = alike.keys().filter_map(zone).collect();
        for item in self.items(probe.subjects, false)?.into_iter().filter(is_at_risk) {
            let datum = reader.value_datum(item);
            if zone(&datum).is_some_and(|has_zone| zones.contains(&!has_zone)) {
                let error = Diagnostic::error("a time with a zone cannot be compared with one that has none");
                return Err(error.at(probe.span, "both kinds meet here"));
            }
            let is_compound = matches!(datum, Datum::Record(_) | Datum::Tuple(_) | Datum::Set(_));
            if is_compound && alike.get(&datum).is_some_and(|items| items[..] != [item]) {
                return Err(Diagnostic::error("this would compare equal values by identity, and call them different")
                    .at(probe.span, format!("such as {}", reader.describe(item)))
                    .help("compare their fields here, look the object up by a [key] line, or compare them in the specification"));
            }
        }
        Ok(())
    }

    fn refuse_repeated_items(&mut self, probe: &StepProbe) -> Result<(), Diagnostic> {
        let reader = self.job.reader;
        let mut seen = foldhash::HashSet::default();
        for item in self.items(probe.subjects, false)? {
            let (Some(container), mut repeats) = (reader.container(item), false) else { continue };
            seen.clear();
            reader.entries(container, |_, value| {
                repeats |= !value.is_nothing()
                    && !reader.is_unknown(value)
                    && value.as_object().is_none()
                    && !seen.insert(reader.by_value(value));
            });
            if repeats {
                return Err(Diagnostic::error(
                    "this adds up a set of items, in which equal ones count only once",
                )
                .at(probe.span, format!("{} has two equal items", reader.describe(item)))
                .help("to add every item of a container `c`, write `(sum k: c.raw/keys | c.raw/at[k])`"));
            }
        }
        Ok(())
    }

    /// `3 in this.items` compares 3 with the list itself, and so is never true.
    fn refuse_searched_container(&mut self, probe: &StepProbe) -> Result<(), Diagnostic> {
        let reader = self.job.reader;
        let is_container = |item: &Item| reader.container(*item).is_some();
        let sets = self.items(probe.subjects, false)?;
        let Some(&set) = sets.first().filter(|_| sets.iter().all(is_container)) else { return Ok(()) };
        let elements = self.items(probe.sample, false)?;
        let is_like_set = |item: &Item| {
            let shape =
                |item| reader.container(item).map(|container| std::mem::discriminant(&container.shape));
            shape(*item) == shape(set)
        };
        if elements.is_empty() || elements.iter().any(is_like_set) {
            return Ok(());
        }
        Err(Diagnostic::error("`in` compares with the container itself here, and not with its items")
            .at(probe.span, format!("this is {}", reader.describe(set)))
            .help("add `.raw/elems` for its items, or `.raw/keys` for its keys"))
    }

    fn look_for_root(&self, name: &str, span: Span, part: Option<Part>) {
        let heap = &self.job.reader.heap;
        if heap.root(name).is_some() {
            return self.job.note(Lookup::found(span, part));
        }
        let roots: Vec<_> = heap.roots().iter().map(|(root, _)| root.as_str()).collect();
        let error = Diagnostic::error(format!("no dump has a root `{name}`")).at(span, "");
        self.job.note(Lookup::lacked(span, part, error.help(names::suggestion(name, &roots, "roots"))));
    }

    fn items(&mut self, set: ExprId, for_first_owner: bool) -> Result<Vec<Item>, Diagnostic> {
        let cells = self.answer(set, for_first_owner)?.map(|set| set.cells()).unwrap_or_default();
        Ok(cells.into_iter().map(|value| self.job.expressions().instance.item(value)).collect())
    }

    fn answer(&mut self, expr: ExprId, for_first_owner: bool) -> Result<Option<Relation>, Diagnostic> {
        let Expressions { program, session, .. } = self.job.expressions();
        let (span, bindings) =
            (program.spec[expr].span, if for_first_owner { &self.first_owner } else { &self.all_owners });
        let reason = match session.evaluate(expr, bindings) {
            Ok(Answer::Relation(relation)) => return Ok(Some(relation)),
            Ok(_) => return Ok(None),
            Err(Stop::Error(error)) => return Err(Diagnostic { labels: Vec::new(), ..*error }.at(span, "")),
            Err(Stop::Timeout) => "time ran out".to_owned(),
            // With every value known, an expression that has none is a mistake, such as a sum of strings.
            Err(Stop::Undecided(reason)) if self.is_exact => {
                return Err(Diagnostic { labels: Vec::new(), ..*reason }.at(span, "so this has no value"));
            }
            Err(Stop::Undecided(reason) | Stop::NeedsSolver(reason)) => reason.message,
        };
        let place = program.spec.sources.position(span);
        self.doubt.get_or_insert(format!("the expression at {place} has no value: {reason}"));
        Ok(None)
    }
}
