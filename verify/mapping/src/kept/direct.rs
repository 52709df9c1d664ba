//! Maps the commonest owners straight from the text of a base, which saves building an excerpt.
//!
//! It knows fields that hold numbers, strings and objects, maps of those to any depth, and the keys or the values
//! of a map. Invariant: what it enters adds up to what the mapping of the footprint's excerpts would, or it enters
//! nothing. So the two may take turns.
//!
//! ```text
//! sig Graph { adj: Node -> Node -> Data }, where Node and Data are open, and the chosen items are {1: {2: d}}
//! graph -> 1 -> 2 -> d    with one count each for 1 and 2 in Node, and for d in Data
//! ```

use embee_heap::Heap;
use embee_heap::kept::{RecordForm, Slot, WantedItems, When, entry_parts};
use embee_spec::{FieldId, Kind, SigId};
use embee_state::{Part, StateValue};
use smallvec::SmallVec;

use super::change::HeapChange;
use super::footprint::Footprint;
use super::keys::LedgerTuple;
use super::layouts::Layouts;
use super::ledger::Ledger;
use super::literal::PlainLiteral;
use super::page::Page;
use super::standings::Standings;
use crate::build::{ExcerptSink, Mark, ShapeFacts, Skipped};
use crate::lookup::Lookup;
use crate::lost::Lost;
use crate::member::Member;
use crate::plan::{MappingPlan, SigSource, ValueSource};
use crate::raw::{HopKind, Route};
use crate::redaction::Redaction;
use crate::rules::MappingRules;
use crate::target::ColumnTarget;

/// Whether an owner's atom and signatures follow from its type and its standing, and only its fields are asked.
pub(super) fn is_direct(rules: &MappingRules, plan: &MappingPlan, facts: &ShapeFacts, heap: &Heap) -> bool {
    let spec = &*rules.spec;
    let is_selected =
        |sig: SigId| spec[sig].is_subset() || matches!(plan.sigs[sig.index()], SigSource::Tagged(..));
    let has_lines = !(rules.keys.is_empty() && rules.equals.is_empty() && rules.lengths.is_empty());
    !has_lines
        && !facts.owners_need_planner
        && !spec.sig_ids().any(is_selected)
        && spec.orderings.iter().all(|it| matches!(it.elements, Kind::Sig(sig) if spec[sig].is_enum))
        && Redaction::of(heap).is_none()
}

/// A value in its column, with the open signature that has it only for that reason.
type DirectCell = (StateValue, Option<SigId>);

/// The key and the value, and whether both states have the entry at the end of the same way.
type ChosenEntry<'a> = ([&'a [u8]; 2], bool);

/// Each method gives `None` at the first thing for which it has no rule.
struct DirectMapping<'a> {
    change: &'a HeapChange<'a>,
    layouts: &'a Layouts,
    standings: &'a Standings,
    footprint: &'a Footprint,
    when: When,
    ledger: &'a mut Ledger,
    /// The owner, and the cells so far.
    row: SmallVec<[DirectCell; 6]>,
    given: DirectRows,
}

/// What the owners of one state give.
#[derive(Default)]
struct DirectRows {
    tuples: Vec<(Part, LedgerTuple)>,
    /// A field for each owner that has its member.
    members: SmallVec<[FieldId; 8]>,
    lookups: Vec<Lookup>,
}

/// Each of the `sides` is a state, with 1 to add what its owners give or -1 to take that back. Says whether it has
/// entered them all. Both states must be among them if the footprint has steady items.
pub(super) fn map_directly(
    change: &HeapChange<'_>,
    standings: &Standings,
    footprint: &Footprint,
    sides: &[(When, i64)],
    ledger: &mut Ledger,
) -> Result<bool, Lost> {
    let mut gathered = SmallVec::<[DirectRows; 2]>::new();
    for &(when, _) in sides {
        let layouts = change.layouts[when as usize];
        if !layouts.is_direct || ledger.names.is_wanted || footprint.has_constants(when) {
            return Ok(false);
        }
        let (row, given) = Default::default();
        let mut mapping = DirectMapping { change, layouts, standings, footprint, when, ledger, row, given };
        if footprint.owners(when).try_for_each(|(owner, skipped)| mapping.owner(owner, skipped)).is_none() {
            return Ok(false);
        }
        gathered.push(mapping.given);
    }
    for (&(_, sign), DirectRows { tuples, members, lookups }) in sides.iter().zip(&gathered) {
        let mut page = Page::new(ledger, sign, &[]);
        tuples.iter().try_for_each(|(part, tuple)| page.tuple(*part, tuple))?;
        members.iter().for_each(|&field| page.mark(Mark::Member(Part::Field(field)), 1));
        lookups.iter().for_each(|lookup| page.lookup(lookup));
    }
    Ok(true)
}

impl<'a> DirectMapping<'a> {
    fn owner(&mut self, object: Slot, skipped: Skipped) -> Option<()> {
        let (rules, plan) = (&*self.layouts.rules, &*self.layouts.plan);
        let (ty, standing) =
            (self.change.layout(object, self.when).ty, self.standings.get(object, self.when));
        (self.is_itself(object) && standing.adopted.is_empty()).then_some(())?;
        let has = |sig: SigId| {
            plan.takes[sig.index()][ty] || standing.given.iter().any(|&lower| rules.spec.is_under(lower, sig))
        };
        for sig in rules.spec.sig_ids().filter(|&sig| has(sig)) {
            let atom = StateValue::atom(self.ledger.atoms.of_object(rules.tops[sig.index()][0], object));
            self.given.tuples.push((Part::Sig(sig), LedgerTuple::from_slice(&[atom])));
            for field in rules.spec.field_ids().filter(|&it| rules.spec[it].owner == sig && !skipped.has(it))
            {
                self.row.clear();
                self.row.push((atom, None));
                match &plan.fields[field.index()] {
                    None => {}
                    Some(ValueSource::Member(member)) => {
                        self.given.members.push(field);
                        self.fill(field, self.member(object, member)?, true)?;
                    }
                    Some(ValueSource::Expression(query)) if !query.routes.is_empty() => {
                        query.routes.iter().try_for_each(|route| self.route(field, object, route))?;
                    }
                    Some(_) => return None,
                }
            }
        }
        Some(())
    }

    /// Whether nothing but the object's identity makes its atom, and its fields are no entries.
    fn is_itself(&self, object: Slot) -> bool {
        let layout = self.change.layout(object, self.when);
        !layout.may_be_value && !layout.is_record
    }

    fn member(&self, object: Slot, member: &Member) -> Option<&'a [u8]> {
        let place = self.change.layout(object, self.when).place(member)?;
        Some(self.change.base.field(object, self.when, place))
    }

    /// Whether an entry that ends its rows gives the same in both states, so that it need be mapped in neither.
    fn cancels_out(&self, &(parts, is_steady): &ChosenEntry<'_>) -> bool {
        let is_inert = |text: &&[u8]| match self.change.base.reference(text) {
            // An object that may stand for its items may have changed within.
            Some(object) => {
                let is_atom =
                    matches!(self.change.base.form(object, self.when), RecordForm::Plain | RecordForm::Map);
                is_atom && self.is_itself(object) && self.standings.is_same(object)
            }
            None => !matches!(text[0], b'{' | b'['),
        };
        is_steady && parts.iter().all(is_inert)
    }

    /// Those that the footprint has chosen.
    fn entries(&self, map: Slot) -> Option<SmallVec<[ChosenEntry<'a>; 8]>> {
        let (base, choice) = (self.change.base, self.footprint.choice(map)?);
        (base.form(map, self.when) == RecordForm::Map && choice.items != WantedItems::Moved).then_some(())?;
        let (mut entries, mut is_read) = (SmallVec::new(), true);
        base.each_item(map, self.when, choice, |item| match entry_parts(item.text) {
            Some(parts) => entries.push((parts, item.is_steady)),
            None => is_read = false,
        });
        is_read.then_some(entries)
    }

    fn route(&mut self, field: FieldId, mut object: Slot, route: &Route) -> Option<()> {
        let (base, (last, earlier)) = (self.change.base, route.hops.split_last()?);
        let column = match (&last.kind, &self.layouts.rules.targets[field.index()][..]) {
            (HopKind::Keys, [_]) => 0,
            (HopKind::Elems, [_]) => 1,
            _ => return None,
        };
        for hop in earlier {
            let HopKind::Member(member) = &hop.kind else { return None };
            object = base.reference(self.member(object, member)?)?;
        }
        let spans = route.hops.iter().filter_map(|hop| hop.span);
        self.given.lookups.extend(spans.map(|span| Lookup::found(span, Some(Part::Field(field)))));
        for chosen @ (entry, _) in self.entries(object)? {
            if self.cancels_out(&chosen) {
                continue;
            }
            // The part that is not wanted must have been captured too.
            let other = entry[1 - column];
            (!matches!(other[0], b'{' | b'[')
                || base.reference(other).is_some()
                || PlainLiteral::of(other).is_some())
            .then_some(())?;
            self.fill(field, entry[column], false)?;
        }
        Some(())
    }

    /// Spreads a value over the columns that are left. With `is_whole`, it is all that the field holds.
    fn fill(&mut self, field: FieldId, text: &'a [u8], is_whole: bool) -> Option<()> {
        let (target, later) =
            self.layouts.rules.targets[field.index()][self.row.len() - 1..].split_first()?;
        if text == b"null" {
            self.end_row(None);
        } else if later.is_empty() {
            let cell = self.cell(text, target, is_whole)?;
            self.row.push(cell);
            self.end_row(Some(field));
            self.row.pop();
        } else {
            let entries = self.entries(self.change.base.reference(text)?)?;
            if entries.is_empty() {
                self.end_row(None);
            }
            for chosen @ ([key, value], _) in entries {
                if later.len() == 1 && self.cancels_out(&chosen) {
                    continue;
                }
                let cell = self.cell(key, target, false)?;
                self.row.push(cell);
                self.fill(field, value, false)?;
                self.row.pop();
            }
        }
        Some(())
    }

    /// A row that ends early is no tuple of a field, but its cells still count as values of their columns.
    fn end_row(&mut self, field: Option<FieldId>) {
        for &(value, adopter) in &self.row {
            self.given.tuples.extend(adopter.map(|top| (Part::Sig(top), LedgerTuple::from_slice(&[value]))));
        }
        self.given
            .tuples
            .extend(field.map(|field| (Part::Field(field), self.row.iter().map(|cell| cell.0).collect())));
    }

    fn cell(&mut self, text: &[u8], target: &ColumnTarget, is_whole: bool) -> Option<DirectCell> {
        (!target.is_ordered).then_some(())?;
        if let Some(object) = self.change.base.reference(text) {
            return self.object_cell(object, target, is_whole);
        }
        match PlainLiteral::of(text)? {
            PlainLiteral::Integer(number) if target.int => Some((StateValue::small(number)?, None)),
            PlainLiteral::Text(text) if target.string && !target.int && target.tops.is_empty() => {
                Some((self.ledger.universe.string(text), None))
            }
            // A tuple that is the whole value may stand for its items.
            PlainLiteral::Tuple(_) if is_whole => None,
            literal => {
                let top = self.adopter(target)?;
                Some((
                    StateValue::atom(self.ledger.atoms.of_value(top, false, literal.into_datum())),
                    Some(top),
                ))
            }
        }
    }

    fn object_cell(&mut self, object: Slot, target: &ColumnTarget, is_whole: bool) -> Option<DirectCell> {
        let (layout, standing) =
            (self.change.layout(object, self.when), self.standings.get(object, self.when));
        let form = self.change.base.form(object, self.when);
        let is_unclaimed = layout.tops.is_empty() && standing.given.is_empty();
        // In any other case a container stands for its items, or is refused.
        let is_one = match form {
            RecordForm::Plain => true,
            RecordForm::Map => !(is_whole && target.many),
            _ => !target.many && !is_unclaimed && layout.has_fields(),
        };
        (is_one && self.is_itself(object)).then_some(())?;
        let tops = &self.layouts.rules.tops;
        let has = |top: &&SigId| {
            layout.tops.contains(top) || standing.given.iter().any(|sig| tops[sig.index()][0] == **top)
        };
        let top = if is_unclaimed { self.adopter(target)? } else { *target.tops.iter().find(has)? };
        Some((StateValue::atom(self.ledger.atoms.of_object(top, object)), is_unclaimed.then_some(top)))
    }

    /// The open signature that takes any value of the column as an atom, and reads nothing of it.
    fn adopter(&self, target: &ColumnTarget) -> Option<SigId> {
        let &[top] = &target.tops[..] else { return None };
        let family = &self.layouts.plan.families[top.index()];
        let takes_scalars = target.int || target.string || target.decimal || target.instant;
        let is_asked = family.needs_members || self.layouts.facts.reads_adopted[top.index()];
        (family.is_open && family.constants.is_empty() && !takes_scalars && !is_asked).then_some(top)
    }
}
