//! Turns program values into the tuples of relations, once the census has numbered the atoms.
//!
//! Invariant: a row becomes a tuple only if every cell fits its column. A null gives no tuple. Any other
//! value that does not fit is reported, as an error, a defect or an unknown part.
//!
//! ```text
//! sig Node { next: lone Node }
//! next: Node#2    a tuple
//! next: null      no tuple
//! next: Leaf#5    no tuple, and a defect
//! ```

use std::ops::Range;

use embee_heap::Word;
use embee_spec::{Diagnostic, FieldId, Instant, SigId, SigKind, Span};
use embee_state::{Atom, AtomNames, Part, Relation, StateValue, Universe};

use super::expressions::Purpose;
use super::fetch::{Fetch, Given, MappingJob};
use super::keys::KeyIndex;
use super::members::AtomRanges;
use super::misfit::Misfit;
use super::notes::Notes;
use super::shortcut::FastPath;
use super::unfold::{Arrival, UnfoldedRow, Unfolder};
use super::{Census, Spelled};
use crate::datum::Datum;
use crate::member::Member;
use crate::plan::{SigSource, ValueSource};
use crate::reader::Item;
use crate::relations::{RelationBuilder, scalar, set_of};
use crate::target::ColumnTarget;
use crate::{ContractArgument, names};

pub(super) struct Converter<'a> {
    pub job: &'a MappingJob<'a>,
    pub census: &'a Census,
    pub universe: &'a Universe,
    pub keys: &'a [KeyIndex],
}

/// The conversion of one field or argument.
struct Pass<'a> {
    converter: &'a Converter<'a>,
    targets: &'a [ColumnTarget],
    shortcuts: Vec<FastPath<'a>>,
    /// The first value that did not fit since the last report.
    misfit: Option<Misfit<'a>>,
    is_cut: bool,
    /// Each string that was taken for a constant, once, with its column.
    spelled: Vec<(usize, Item, SigId)>,
    /// The first owner of each entry of `spelled`. It is filled in after each owner.
    spelled_by: Vec<Atom>,
}

impl<'a> Pass<'a> {
    fn new(converter: &'a Converter<'a>, targets: &'a [ColumnTarget]) -> Self {
        let shortcuts = targets
            .iter()
            .map(|target| FastPath::new(converter.census, converter.universe, target))
            .collect();
        Self {
            converter,
            targets,
            shortcuts,
            misfit: None,
            is_cut: false,
            spelled: Vec::new(),
            spelled_by: Vec::new(),
        }
    }

    /// A row with a null or a misfit adds nothing, but all its cells are looked at.
    #[inline]
    fn push(&mut self, row: UnfoldedRow<'_>, cells: &mut Vec<StateValue>) {
        let Ok(row) = row.map_err(|fault| self.note(Misfit::Misshapen(fault))) else { return };
        let (start, mut is_whole) = (cells.len(), true);
        for (column, &item) in row.iter().enumerate() {
            let quick = item.as_word().and_then(|word| self.shortcuts[column].cell(word));
            let cell = quick.unwrap_or_else(|| self.look_up(item, column));
            is_whole &= !cell.is_empty();
            cells.push(cell);
        }
        if !is_whole {
            cells.truncate(start);
        }
    }

    fn look_up(&mut self, item: Item, column: usize) -> StateValue {
        let cell = self.converter.cell(item, &self.targets[column]);
        let cell = cell.inspect(|&value| self.shortcuts[column].remember(item, value));
        if let Some(Item::Constant(constant)) =
            cell.ok().and_then(StateValue::as_atom).map(|it| self.converter.census.item(it))
            && matches!(item.kind(), Some(embee_heap::WordKind::Str) | None)
            && !matches!(item, Item::Constant(_))
            && !self.spelled.contains(&(column, item, constant))
        {
            self.spelled.push((column, item, constant));
        }
        cell.map_err(|misfit| self.note(misfit)).unwrap_or(StateValue::EMPTY)
    }

    fn note(&mut self, misfit: Misfit<'a>) {
        match misfit {
            Misfit::NotCaptured => self.is_cut = true,
            _ => self.misfit = self.misfit.or(Some(misfit)),
        }
    }
}

impl<'a> Converter<'a> {
    #[inline]
    pub(super) fn cell<'t>(&self, item: Item, target: &'t ColumnTarget) -> Result<StateValue, Misfit<'t>> {
        let reader = self.job.reader;
        let indexes = || target.keys.iter().map(|&key| &self.keys[key]);
        let keyed = || {
            let keys = (!target.keys.is_empty()).then(|| reader.readings_as_key(item))?;
            keys.flat_map(|key| indexes().filter_map(move |index| index.table.get(reader, key))).next()
        };
        if reader.is_token(item) && (target.is_only_numeric() || self.census.may_hide_constant(target)) {
            return Err(Misfit::NotCaptured);
        }
        if let Some(atom) = self.census.find(item, target).or_else(keyed) {
            return Ok(StateValue::atom(atom));
        }
        if let Some(index) = item.as_text().filter(|_| target.string) {
            return Ok(StateValue::text(index));
        }
        let datum = reader.datum(item);
        let may_be_key =
            || indexes().any(|index| index.is_incomplete || index.has_number && reader.is_token(item));
        if datum.is_unknown() || may_be_key() {
            return Err(Misfit::NotCaptured);
        }
        self.scalar_in(&datum, target).ok_or(Misfit::Outside(item, target))
    }

    fn scalar_in(&self, datum: &Datum<'_>, target: &ColumnTarget) -> Option<StateValue> {
        let value = match datum {
            Datum::Text(text) if !target.string => {
                let number = target.decimal.then(|| self.universe.parse_decimal(text)).flatten();
                number.or_else(|| Instant::parse(text).map(|time| self.universe.instant(time)))
            }
            _ => scalar(self.universe, datum),
        };
        value.filter(|value| match value {
            _ if value.is_integer() => target.int,
            _ if value.is_fraction() => target.decimal,
            _ if value.is_instant() => target.instant,
            _ => target.string,
        })
    }

    /// A raw pointer shows only the first item of an array, until a `[length]` line says how many it has.
    fn refuse_pointer(&self, field: FieldId, member: &Member, owners: &AtomRanges) -> Result<(), Diagnostic> {
        let (reader, heap) = (self.job.reader, &self.job.reader.heap);
        let pointer = |ty: usize| {
            let (name, _) = member.column(heap, ty)?;
            heap.types()[ty].pointers().iter().find(|pointer| *pointer == name)
        };
        if (0..heap.types().len()).all(|ty| pointer(ty).is_none()) {
            return Ok(());
        }
        let mut cursor = member.cursor(reader);
        for owner in self.census.items(owners) {
            let (value, ty) =
                (reader.item(cursor.get(owner)), owner.as_object().map(|it| heap.type_index(it)));
            let is_single = !(value.is_nothing() || value.is_invalid() || reader.is_unknown(value));
            if let Some((ty, name)) = ty.and_then(|ty| Some((ty, pointer(ty)?)))
                && is_single
                && reader.container(value).is_none()
            {
                let ty = names::simple_name(heap.types()[ty].name());
                return Err(Diagnostic::error(format!(
                    "`{ty}.{name}` is a pointer, to one item or to an array"
                ))
                .at(self.job.rules.spec[field].span, "declared to hold many")
                .help(format!("for an array, name its length under [length], as in {ty}.{name} = \"count\""))
                .help("for one item, declare the field `lone` or `one`"));
            }
        }
        Ok(())
    }

    /// A set holds equal numbers once, so the sum at `place` would miss some of the program's.
    fn refuse_repeat(
        &self,
        field: FieldId,
        owner: Atom,
        cells: &[StateValue],
        place: Span,
    ) -> Result<(), Diagnostic> {
        let mut numbers: Vec<_> = cells.iter().copied().filter(|cell| cell.is_number()).collect();
        numbers.sort_unstable();
        let Some(pair) = numbers.windows(2).find(|pair| pair[0] == pair[1]) else { return Ok(()) };
        let (name, number) = (&self.job.rules.spec[field].name, self.universe.name(pair[0]));
        Err(Diagnostic::error(format!(
            "{}.{name} has {number} twice, which a set would add only once",
            self.census.name(owner)
        ))
        .at(place, "this is added up")
        .help(format!("declare `{name}` with `seq`, and write `(sum i: x.{name}.inds | x.{name}[i])`")))
    }

    pub fn field(&self, field: FieldId, members: &[AtomRanges]) -> Result<(Relation, Notes), Diagnostic> {
        let (declared, targets) = (&self.job.rules.spec[field], &self.job.rules.targets[field.index()]);
        let (owners, mut notes) = (&members[declared.owner.index()], Notes::default());
        let Some(source) = &self.job.plan.fields[field.index()] else {
            return Ok((Relation::empty(targets.len() + 1), notes));
        };
        if let ValueSource::Member(member) = source
            && (targets.len() > 1 || targets[0].many)
        {
            self.refuse_pointer(field, member, owners)?;
        }
        let mut fetch =
            self.job.fetch(source, Purpose::Value(Some(Part::Field(field))), self.census.items(owners))?;
        let mut rows = RelationBuilder::new(targets.len(), owners.iter().map(Range::len).sum());
        let (mut pass, mut unfolder) = (Pass::new(self, targets), Unfolder::new(self.census, targets));
        let summed = self.job.rules.summed.get(&field).filter(|_| targets.len() == 1 && targets[0].many);
        for mut atoms in owners.iter().cloned() {
            while !atoms.is_empty() {
                atoms.start += self.run(&mut fetch, source, &pass, atoms.clone(), &mut rows);
                let Some(atom) = atoms.next() else { break };
                let (cells, (_, population, place)) = (rows.of(atom), self.census.locate(atom));
                for owner in population.items(place) {
                    let start = cells.len();
                    let mut push = |row: UnfoldedRow<'_>| pass.push(row, cells);
                    fetch.rows(owner, |row| unfolder.unfold(row, Arrival::of(source), &mut push));
                    if let Some(&place) = summed {
                        self.refuse_repeat(field, atom, &cells[start..], place)?;
                    }
                }
                self.report(&mut pass, field, atom, &mut notes)?;
            }
        }
        self.job.close(&fetch, source, (Part::Field(field), declared.owner), || self.census.items(owners))?;
        for column in 0..targets.len() {
            let found = pass.spelled.iter().zip(&pass.spelled_by).filter(|((at, ..), _)| *at == column);
            let spelled = found.filter_map(|(&(_, item, constant), &owner)| {
                Some(Spelled {
                    field,
                    column,
                    constant,
                    owner,
                    text: self.job.reader.text(item)?.into_owned(),
                })
            });
            self.census.judge_spellings(&spelled.collect::<Vec<_>>(), &mut notes)?;
        }
        fetch.doubt().into_iter().for_each(|reason| notes.doubt(Part::Field(field), || reason));
        Ok((rows.finish(), notes))
    }

    /// The common case: copies a type's column for as long as its words need no look-up.
    #[inline]
    fn run(
        &self,
        fetch: &mut Fetch<'_>,
        source: &ValueSource,
        pass: &Pass<'_>,
        atoms: Range<Atom>,
        rows: &mut RelationBuilder,
    ) -> u32 {
        let (Fetch::Member { is_found: true, .. }, ValueSource::Member(member), [shortcut]) =
            (fetch, source, &pass.shortcuts[..])
        else {
            return 0;
        };
        let (_, population, place) = self.census.locate(atoms.start);
        let Some(block) = population.block_at(place) else { return 0 };
        let Some((_, column)) = member.column(&self.job.reader.heap, block.ty) else { return 0 };
        let places = (place - block.place..block.objects.len() as u32).take(atoms.len());
        let has_fallback = member.has_fallback(self.job.reader, block.ty);
        let words =
            places.map(|row| column.get(row)).take_while(|&word| !has_fallback || word != Word::ABSENT);
        rows.run(atoms.start, words.map_while(|word| shortcut.cell(word))) as u32
    }

    #[inline]
    fn report(
        &self,
        pass: &mut Pass<'_>,
        field: FieldId,
        owner: Atom,
        notes: &mut Notes,
    ) -> Result<(), Diagnostic> {
        let declared = &self.job.rules.spec[field];
        let holder = || format!("{}.{}", self.census.name(owner), declared.name);
        pass.spelled_by.resize(pass.spelled.len(), owner);
        if std::mem::take(&mut pass.is_cut) {
            notes.doubt(Part::Field(field), || format!("{} {}", holder(), self.why_unknown(field, owner)));
        }
        if let Some(misfit) = pass.misfit.take() {
            let message = misfit.complaint(self.job.reader, &holder(), declared.span)?;
            notes.defect(Part::Field(field), Some(StateValue::atom(owner)), || message);
        }
        Ok(())
    }

    fn why_unknown(&self, field: FieldId, owner: Atom) -> String {
        let reader = self.job.reader;
        let ty = self.census.item(owner).as_object().map(|object| reader.heap.type_index(object));
        match &self.job.plan.fields[field.index()] {
            Some(ValueSource::Member(member)) if ty.is_some_and(|ty| member.is_computed(ty)) => format!(
                "is computed or loaded on demand; to run that code, write {} = {{ call = \"{}\" }} under [field]",
                self.job.rules.spec.field_name(field),
                member.name.trim_end_matches("()")
            ),
            _ if reader.redaction.is_some() => "was redacted, or not captured".to_owned(),
            _ => "was not captured".to_owned(),
        }
    }

    pub fn argument(&self, given: &Given<'_>) -> Result<Option<ContractArgument>, Diagnostic> {
        let (Some(rows), parameter) = (&given.rows, given.parameter) else { return Ok(None) };
        let targets = &parameter.targets;
        let (mut pass, mut unfolder) = (Pass::new(self, targets), Unfolder::new(self.census, targets));
        let mut cells = Vec::new();
        rows.iter()
            .for_each(|row| unfolder.unfold(row, Arrival::Whole, &mut |row| pass.push(row, &mut cells)));
        let complain = |misfit: Misfit<'_>| {
            misfit.complaint(self.job.reader, &format!("`{}`", parameter.name), parameter.span)
        };
        Ok(Some(ContractArgument {
            value: Relation::from_cells(targets.len(), cells),
            defect: pass.misfit.map(complain).transpose()?,
            unknown: pass
                .is_cut
                .then_some(Misfit::NotCaptured)
                .map(complain)
                .transpose()?
                .or(given.doubt.clone()),
        }))
    }

    pub fn sig(&self, sig: SigId, members: &AtomRanges) -> Relation {
        let SigKind::Subset { parents, .. } = &self.job.rules.spec[sig].kind else { return set_of(members) };
        if matches!(self.job.plan.sigs[sig.index()], SigSource::Free) {
            return Relation::empty(1);
        }
        // A subset of `Int` or `String` holds the values themselves.
        let chosen =
            self.census.chosen.iter().filter(|(owner, ..)| *owner == sig).flat_map(|(.., items)| items);
        let column = embee_spec::DeclaredColumn { kinds: parents.clone(), multiplicity: None };
        let target = ColumnTarget::new(&self.job.rules.spec, &column, &[]);
        let scalars = chosen.filter_map(|&item| self.scalar_in(&self.job.reader.datum(item), &target));
        match scalars.collect::<Vec<_>>() {
            scalars if scalars.is_empty() => set_of(members),
            scalars => Relation::from_cells(1, [set_of(members).cells(), scalars].concat()),
        }
    }
}
