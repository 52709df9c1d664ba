//! Resolves the rules of a mapping against the types of a heap.
//!
//! The plan says where each signature gets its atoms, and where each field gets its values. Invariant: a plan
//! depends only on what [`MappingPlan::shape`] records, so it serves every heap of the same shape.
//!
//! ```text
//! specification    sig Node { nextNode: lone Node }
//! heap's types     demo.Node, with the field next_node
//! plan             Node takes the objects of demo.Node, and nextNode reads next_node
//! ```

mod enums;
mod equality;
mod limits;
mod sigs;
mod supplies;

use embee_heap::{Computed, Heap, TypeIndex};
use embee_spec::{Diagnostic, FieldId, SigId};

pub(crate) use enums::EnumChoice;
pub(crate) use limits::LengthLimits;
pub(crate) use sigs::{Family, Merging, SigSource};
pub(crate) use supplies::ArgumentSource;

pub(crate) use crate::member::Member;
use crate::names;
use crate::raw::{NameUse, QueryCompiler, RawProgram, RawQuery, Supplier, prelude};
use crate::rules::{Attributes, Contract, Line, MappingRule, MappingRules};
use crate::types::TypeLineages;

/// Where an owner's value for a field or a key comes from.
#[derive(Debug)]
pub(crate) enum ValueSource {
    Member(Member),
    /// The owner itself.
    This,
    Expression(RawQuery),
}

impl ValueSource {
    fn reads_member(&self) -> bool {
        match self {
            Self::Member(_) => true,
            Self::This => false,
            Self::Expression(query) => query.asks_owner,
        }
    }
}

pub(crate) struct MappingPlan {
    pub sigs: Vec<SigSource>,
    /// By signature and then by type: whether it or an extension takes the type's objects.
    pub takes: Vec<Vec<bool>>,
    /// By signature: the enum constants that it takes beside the objects of its types.
    pub enums: Vec<EnumChoice>,
    /// By signature. Only a top-level one has anything.
    pub families: Vec<Family>,
    /// `None` for a field that is not read from the program.
    pub fields: Vec<Option<ValueSource>>,
    /// The sources for the lines of `[key]`, in their order. The next two fields do the same for `[equal]`
    /// and `[order]`.
    pub keys: Vec<Vec<ValueSource>>,
    pub equals: Vec<Vec<ValueSource>>,
    pub orders: Vec<Vec<ValueSource>>,
    /// By [`crate::ContractParameter::slot`].
    pub supplies: Vec<ArgumentSource>,
    pub program: Option<RawProgram>,
    /// The signatures that found no type, each with the name under which its records may stand.
    pub wanted_records: Vec<(SigId, String)>,
    /// The types whose objects the program compares by value, in ascending order.
    pub value_types: Vec<TypeIndex>,
    pub limits: LengthLimits,
    /// The program's names that the mapping uses for types and in expressions.
    pub uses: Vec<NameUse>,
}

struct Drafter<'a> {
    rules: &'a MappingRules,
    types: &'a TypeLineages<'a>,
    compiler: Option<QueryCompiler<'a>>,
    /// By signature: the types without objects that a constant stands for.
    classes: Vec<Vec<TypeIndex>>,
    enums: Vec<EnumChoice>,
}

impl MappingPlan {
    pub fn new(rules: &MappingRules, heap: &Heap, contract: Option<&Contract>) -> Result<Self, Diagnostic> {
        let (spec, types) = (&*rules.spec, TypeLineages::new(heap));
        let classes = vec![Vec::new(); spec.sigs.len()];
        let enums = vec![EnumChoice::default(); spec.sigs.len()];
        let mut drafter = Drafter { rules, types: &types, compiler: None, classes, enums };
        let mut sigs = Vec::new();
        for sig in spec.sig_ids() {
            sigs.push(drafter.sig_source(sig, &sigs)?);
        }
        let fields =
            spec.field_ids().map(|field| drafter.field_source(field)).collect::<Result<Vec<_>, _>>()?;
        drafter.note_constant_owners(&sigs, &fields);
        let takes = drafter.memberships(&sigs);
        let value_types = drafter.value_types(&takes);
        let family = |top| {
            let family = drafter.family(top, &sigs, &takes, &fields);
            Family { merging: drafter.merging(top, &family, &value_types), ..family }
        };
        let mut plan = Self {
            uses: drafter.type_uses(&sigs, &takes),
            wanted_records: drafter.wanted_records(&sigs),
            families: spec.sig_ids().map(family).collect(),
            keys: drafter.attributes(&rules.keys)?,
            equals: drafter.attributes(&rules.equals)?,
            orders: drafter.attributes(&rules.orders)?,
            supplies: contract.map_or(Ok(Vec::new()), |contract| drafter.supplies(contract))?,
            limits: LengthLimits::new(rules, &types)?,
            program: drafter.compiler.map(QueryCompiler::finish),
            enums: drafter.enums,
            sigs,
            takes,
            value_types,
            fields,
        };
        plan.uses.extend(plan.program.iter().flat_map(|program| program.uses.clone()));
        Ok(plan)
    }

    /// Each with the signature that it supplies.
    pub fn suppliers(&self) -> impl Iterator<Item = (SigId, &Supplier)> {
        (0..).map(SigId).zip(&self.sigs).flat_map(|(sig, source)| {
            let suppliers =
                if let SigSource::Expression(query) = source { query.suppliers.as_deref() } else { None };
            suppliers.into_iter().flatten().map(move |supplier| (sig, supplier))
        })
    }

    /// Everything of a heap that a plan depends on.
    pub fn shape(rules: &MappingRules, heap: &Heap, contract: Option<usize>) -> Vec<u8> {
        let mut shape = Vec::with_capacity(256);
        // The separators are bytes that UTF-8 never holds.
        let mut put = |tag: u8, text: &str| {
            shape.push(0xF8 + tag);
            shape.extend_from_slice(text.as_bytes());
        };
        for ty in heap.types() {
            put(u8::from(ty.objects().is_empty()) + 2 * u8::from(ty.contents().is_some()), ty.name());
            ty.supers().iter().for_each(|name| put(4, name));
            ty.fields().for_each(|(name, _)| put(5, name));
            ty.statics().iter().for_each(|(name, _)| put(6, name));
            (0..ty.equality() as u8).for_each(|_| put(6, ""));
            ty.is_inline().then(|| put(5, ""));
            match ty.computed() {
                Computed::Any => put(7, ""),
                Computed::Names(names) => names.iter().for_each(|name| put(7, name)),
            }
        }
        // A name in an expression is read differently if it may be the key of a dictionary.
        let names = rules.line_names.iter().filter(|name| heap.strings().find(name).is_some());
        names.for_each(|name| put(4, name));
        let metadata = heap.metadata();
        if let Some(contract) = contract {
            put(7, &format!("{contract} {:?} {:?}", metadata.event, metadata.params));
            heap.roots().iter().for_each(|(name, _)| put(7, name));
        }
        shape.push(metadata.format as u8);
        shape
    }
}

impl<'a> Drafter<'a> {
    fn program(&mut self) -> &mut QueryCompiler<'a> {
        let Self { rules, types, .. } = *self;
        let prelude = || rules.prelude.get_or_init(|| prelude(rules.sources.clone())).clone();
        self.compiler.get_or_insert_with(|| QueryCompiler::new(rules, types, prelude()))
    }

    /// A constant is no value of the heap, so an expression can be asked about it only if it is given an atom.
    fn note_constant_owners(&mut self, sigs: &[SigSource], fields: &[Option<ValueSource>]) {
        let (rules, spec) = (self.rules, &*self.rules.spec);
        let is_asked = |constant: SigId| {
            let mut read = spec.fields.iter().zip(fields);
            read.any(|(field, source)| {
                matches!(source, Some(ValueSource::Expression(_))) && rules.may_hold(field.owner, constant)
            })
        };
        let constants = spec.sig_ids().filter(|sig| matches!(sigs[sig.index()], SigSource::Constant(_)));
        for constant in constants.filter(|&constant| is_asked(constant)) {
            self.program().constant_owners.push(constant);
        }
    }

    fn field_source(&mut self, field: FieldId) -> Result<Option<ValueSource>, Diagnostic> {
        let declared = &self.rules.spec[field];
        let mut source = match &self.rules.fields[field.index()] {
            _ if !self.rules.is_read(field) => return Ok(None),
            MappingRule::Line(line) => {
                let is_number = matches!(&self.rules.targets[field.index()][..], [only] if only.is_only_numeric() && !only.many);
                self.source(
                    line,
                    declared.columns.len(),
                    declared.columns[0].multiplicity.filter(|_| is_number),
                )?
            }
            _ => ValueSource::Member(Member::find(self.types.heap, &declared.name, declared.span)),
        };
        if let ValueSource::Member(member) = &mut source {
            let classes = &self.classes[declared.owner.index()];
            member.class = classes.iter().copied().find(|&ty| member.is_static(ty));
            member.enums = self.enums_around(declared.owner);
            let class = match &self.rules.sigs[declared.owner.index()] {
                MappingRule::Line(line) => &line.text,
                _ => &self.rules.spec[declared.owner].name,
            };
            member.seen_from(
                self.types.heap,
                class,
                matches!(self.rules.fields[field.index()], MappingRule::Line(_)),
            );
        }
        Ok(Some(source))
    }

    fn source(
        &mut self,
        line: &Line,
        columns: usize,
        number: Option<embee_spec::Multiplicity>,
    ) -> Result<ValueSource, Diagnostic> {
        let (heap, text) = (self.types.heap, line.text.as_str());
        if text == "this" {
            return Ok(ValueSource::This);
        }
        let member = Member::find(heap, text, line.span);
        let is_private = text.strip_prefix('#').is_some_and(|name| name.starts_with(char::is_lowercase));
        let is_name = names::is_identifier(text) || is_private && names::is_identifier(&text[1..]);
        // `max-age` may be a key that this heap lacks, or has in a dictionary.
        let is_key = text.split('-').all(names::is_identifier)
            && text.split_once('-').is_some_and(|(first, _)| {
                let is_difference =
                    Member::spelled(heap, first, line.span).exists() || self.program().knows_set(first);
                !is_difference || heap.strings().find(text).is_some()
            });
        let is_spelled = is_key || Member::spelled(heap, text, line.span).exists();
        let is_set = matches!(text, "true" | "false" | "none")
            || text.starts_with(char::is_uppercase) && self.program().knows_set(text);
        if is_spelled || line.called().is_some() || is_name && !is_set {
            return Ok(ValueSource::Member(member));
        }
        self.program().for_owner(line, columns, number).map(ValueSource::Expression)
    }

    fn attributes(&mut self, rules: &[Attributes]) -> Result<Vec<Vec<ValueSource>>, Diagnostic> {
        let mut source = |line: &Line| -> Result<ValueSource, Diagnostic> {
            Ok(match self.source(line, 1, None)? {
                // A route repeats its rows, which would change a key that is made of several values.
                ValueSource::Expression(query) => {
                    ValueSource::Expression(RawQuery { routes: Vec::new(), ..query })
                }
                source => source,
            })
        };
        rules.iter().map(|rule| rule.lines.iter().map(&mut source).collect()).collect()
    }
}
