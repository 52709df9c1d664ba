//! Builds a state from a heap and its plan, in four steps.
//!
//! 1. The *census* finds every atom and numbers it (`discover`, `choose`, `equal`).
//!
//! 2. Each signature's members and keys are listed (`members`, `keys`).
//!
//! 3. Each field is converted in one pass over its owners (`fetch`, `unfold`, `convert`).
//!
//! 4. The orders are set, and what depends on an unknown part is marked unknown too (`order`, `notes`).
//!
//! Invariant: no atom is added after step 1. So a field needs no other field, and large heaps convert their
//! fields in parallel.

mod census;
mod choose;
mod constants;
mod convert;
mod discover;
mod equal;
mod excerpt;
mod expressions;
mod fetch;
mod keys;
mod members;
mod misfit;
mod notes;
mod order;
mod reading;
mod routes;
mod shortcut;
mod sink;
mod supply;
mod surroundings;
mod unfold;

use std::sync::{Arc, Mutex, OnceLock};

use embee_heap::Heap;
use embee_spec::Diagnostic;
use embee_state::{Deadline, Integers, Part, Relation, State, Universe};
use rayon::prelude::*;

pub(crate) use census::Census;
pub(crate) use constants::exact_spelling;
pub(crate) use excerpt::{Skipped, map_arguments, map_owners};
pub(crate) use notes::Spelled;
pub(crate) use order::{SortKeys, mixes_zones, set_order};
pub(crate) use sink::{ArgumentSink, Atomic, ExcerptSink, KeyedCell, LineKey, Mark, NameKind};
pub(crate) use supply::ask_suppliers;
pub(crate) use surroundings::{ShapeFacts, Surroundings};

use self::convert::Converter;
use self::expressions::Expressions;
use self::fetch::MappingJob;
use self::notes::Notes;
use crate::lookup::Lookup;
use crate::plan::MappingPlan;
use crate::raw::RawInstance;
use crate::reader::HeapReader;
use crate::relations::{HeapStrings, PARALLEL_FROM, strings_of};
use crate::rules::{Contract, MappingRule, MappingRules};
use crate::{ContractArgument, Mapped};

pub(crate) struct MappingRequest<'a> {
    pub rules: &'a Arc<MappingRules>,
    pub plan: Arc<MappingPlan>,
    pub contract: Option<&'a Contract>,
    pub deadline: Deadline,
}

impl MappingRequest<'_> {
    fn open(&self, heap: &Arc<Heap>) -> (Arc<HeapReader>, Option<RawInstance>) {
        let mut reader = HeapReader::new(heap.clone(), self.plan.limits.lengths(heap));
        reader.set_value_types(&self.plan.value_types);
        let reader = Arc::new(reader);
        let instance = self.plan.program.as_ref().map(|program| RawInstance::new(program, &reader));
        (reader, instance)
    }

    fn open_excerpt(
        &self,
        heap: &Arc<Heap>,
        shape: &ShapeFacts,
        needs_planner: bool,
    ) -> (Arc<HeapReader>, Option<RawInstance>) {
        // An array with an id has only the items that are in use, and perhaps not all of those.
        let mut lengths = self.plan.limits.lengths(heap);
        lengths.retain(|array, _| array.as_object().is_none());
        let mut reader = HeapReader::new(heap.clone(), lengths);
        reader.set_value_types(&shape.value_types);
        let program = self.plan.program.as_ref().filter(|_| needs_planner);
        reader.placeholders.clone_from(&shape.placeholders);
        let reader = Arc::new(reader);
        let instance = program.map(|program| RawInstance::new(program, &reader));
        (reader, instance)
    }

    fn job<'a>(
        &'a self,
        reader: &'a HeapReader,
        instance: Option<&'a RawInstance>,
        surroundings: Option<&'a Surroundings<'a>>,
    ) -> MappingJob<'a> {
        let (rules, plan) = (&**self.rules, &*self.plan);
        let expressions = plan.program.as_ref().zip(instance).map(|(program, instance)| Expressions {
            program,
            instance,
            session: program.planner.session(&instance.state, self.deadline),
        });
        let in_records = plan.uses.iter().filter(|used| instance.is_some_and(|it| it.has(used)));
        let in_records =
            in_records.filter(|used| !used.is_vouched).map(|used| Lookup::found(used.span, None));
        MappingJob {
            rules,
            plan,
            reader,
            expressions,
            surroundings,
            lookups: Mutex::new(in_records.collect()),
        }
    }
}

pub(crate) fn build(request: &MappingRequest<'_>, heap: Arc<Heap>) -> Result<Mapped, Diagnostic> {
    let (rules, plan) = (&**request.rules, &*request.plan);
    let (reader, instance) = request.open(&heap);
    let job = request.job(&reader, instance.as_ref(), None);
    let mut notes = Notes::default();

    let given = job.supplies(request.contract)?;
    let mut census = Census::new(request.rules.clone(), request.plan.clone(), reader.clone());
    job.discover(&mut census, &given, &mut notes)?;
    let census = Arc::new(census);
    let universe = Arc::new(Universe::new(census.clone(), Some(Arc::new(HeapStrings(heap.clone())))));

    let members = job.members(&census, &mut notes)?;
    let keys = job.keys(&census, &members, &mut notes)?;
    let converter = Converter { job: &job, census: &census, universe: &universe, keys: &keys };
    let convert = |index: usize| converter.field(embee_spec::FieldId(index as u32), &members);
    let converted: Vec<_> = if heap.object_count() < PARALLEL_FROM {
        (0..plan.fields.len()).map(convert).collect()
    } else {
        (0..plan.fields.len()).into_par_iter().map(convert).collect()
    };
    let (mut fields, mut failures) = (Vec::with_capacity(converted.len()), Vec::new());
    for (field, result) in rules.spec.field_ids().zip(converted) {
        let (relation, field_notes) = result.unwrap_or_else(|error| {
            failures.push((field, error));
            (Relation::empty(rules.spec[field].columns.len() + 1), Notes::default())
        });
        fields.push(relation);
        notes.absorb(field_notes);
    }
    let arguments: Vec<_> = given.iter().map(|given| converter.argument(given)).collect::<Result<_, _>>()?;

    let sigs = rules.spec.sig_ids().map(|sig| converter.sig(sig, &members[sig.index()])).collect();
    let strings = Relation::empty(1);
    let mut state =
        State { universe, integers: Integers::Exact, sigs, fields, strings, open: free_parts(rules) };
    let holds_strings = |field: usize| rules.targets[field].iter().any(|target| target.string);
    state.strings = strings_of(&state, holds_strings, rules.literals.iter().map(String::as_str));
    state.strings = with_strings_of(state.strings, &arguments);
    let sort_keys = job.order(&census, &members, &mut state, &mut notes)?;
    reader.redaction.iter().for_each(|redaction| notes.doubt_tokens(rules, redaction, &state));
    notes.spread(rules, plan, &reader);
    let Notes { defects, unknown, spellings } = notes;
    let lookups = job.take_lookups();
    let keys = keys.into_iter().map(|index| index.identifying).collect();
    let known = OnceLock::new();
    Ok(Mapped {
        state,
        heap,
        defects,
        unknown,
        arguments,
        census,
        sort_keys,
        keys,
        known,
        lookups,
        spellings,
        failures,
    })
}

/// An argument is in `String` although no field may hold it, as when a key is looked up in vain.
fn with_strings_of(strings: Relation, arguments: &[Option<ContractArgument>]) -> Relation {
    let cells = arguments.iter().flatten().flat_map(|argument| argument.value.cells());
    let more: Vec<_> = cells.filter(|&cell| cell.is_string() && !strings.contains(&[cell])).collect();
    if more.is_empty() { strings } else { Relation::from_cells(1, [strings.cells(), more].concat()) }
}

fn free_parts(rules: &MappingRules) -> Vec<Part> {
    let sigs = rules.spec.sig_ids().map(Part::Sig).zip(&rules.sigs);
    let fields = rules.spec.field_ids().map(Part::Field).zip(&rules.fields);
    sigs.chain(fields).filter(|(_, rule)| matches!(rule, MappingRule::Free)).map(|(part, _)| part).collect()
}
