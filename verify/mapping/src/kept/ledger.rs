//! The lasting atoms of a kept state, and how often each of its tuples is given.
//!
//! Two items of a list may give one tuple, which stays until both have gone. So a tuple that can come from
//! a part of a container is counted. The others are given anew in full whenever their owner is mapped.

mod aside;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use embee_heap::kept::{Slot, When};
use embee_spec::{Kind, SigId};
use embee_state::{Atom, AtomNames, Integers, Part, Relation, State, Universe, Value};
use foldhash::{HashMap, HashSet};
use smallvec::SmallVec;

pub(super) use self::aside::Extras;
use super::Lost;
use super::layouts::Layouts;
use super::orders::Chain;
use crate::Mapped;
use crate::build::{Atomic, Mark, Sink, strings_of};
use crate::datum::Datum;
use crate::lookup::{Lookup, Site};
use crate::plan::SigSource;
use crate::reader::Item;
use crate::rules::Rules;

type Tuple = SmallVec<[Value; 3]>;

#[derive(Clone, PartialEq, Eq, Hash)]
enum Identity {
    Object(SigId, Slot),
    Value(SigId, Box<Datum<'static>>),
}

/// No report shows these atoms, since a violation is explained on the whole state.
struct Numbers(AtomicU32);

impl AtomNames for Numbers {
    fn count(&self) -> u32 {
        self.0.load(Ordering::Relaxed)
    }

    fn name(&self, atom: Atom) -> String {
        format!("Atom${atom}")
    }
}

/// What settling a change has shown, beside its tuples.
#[derive(Default)]
pub(super) struct News {
    pub has_other_marks: bool,
    pub is_unsure: bool,
}

pub(super) struct Ledger {
    rules: Arc<Rules>,
    numbers: Arc<Numbers>,
    universe: Arc<Universe>,
    atoms: HashMap<Identity, Atom>,
    /// By atom.
    identities: Vec<Option<Identity>>,
    free: Vec<Atom>,
    /// The atoms that are not in the state, but are not yet free. Absent if an atom is freed as it leaves.
    loose: Option<HashSet<Atom>>,
    /// By signature: it is open, and nothing is asked of its atoms.
    adopts: Vec<bool>,
    /// By signature: it is open.
    is_open: Vec<bool>,
    /// The cells of the constants' signatures and of the enums' orders.
    fixed: HashMap<Part, Vec<Value>>,
    /// By ordering, unless it is an enum's.
    chains: Vec<Option<Chain>>,
    counts: HashMap<(Part, Tuple), u32>,
    lens: HashMap<Part, usize>,
    marks: BTreeMap<Mark, i64>,
    /// The steps of expressions that a whole state has found.
    found: HashSet<Site>,
    pending: Vec<(Part, Tuple, i64)>,
    news: News,
    /// How many values have been put into the universe's tables, which never shrink.
    tabled: usize,
}

/// Enters what the owners of one excerpt give, for or against.
pub(super) struct Page<'a> {
    ledger: &'a mut Ledger,
    sign: i64,
    slots: &'a [Option<Slot>],
}

impl Ledger {
    pub fn new(rules: &Arc<Rules>, layouts: &Layouts, whole: &Mapped) -> Result<Self, Lost> {
        let (spec, plan, numbers) = (&*rules.spec, &*layouts.plan, Arc::new(Numbers(AtomicU32::new(0))));
        if !whole.state.open.is_empty() {
            return Err(Lost("a part of the state is left to the solver"));
        }
        let is_open: Vec<_> = plan.families.iter().map(|family| family.is_open).collect();
        let adopts = |top: SigId| {
            let mut read = spec.field_ids().filter(|field| plan.fields[field.index()].is_some());
            let mut subsets = spec.sig_ids().filter(|&sig| spec[sig].is_subset());
            !read.any(|field| spec[field].owner == top)
                && !subsets.any(|sig| rules.tops[sig.index()].contains(&top))
                && rules.orders.iter().all(|rule| rule.sig != top)
        };
        let mut ledger = Self {
            rules: Arc::clone(rules),
            universe: Arc::new(Universe::new(numbers.clone(), None)),
            numbers,
            atoms: HashMap::default(),
            identities: Vec::new(),
            free: Vec::new(),
            loose: None,
            adopts: spec.sig_ids().map(adopts).collect(),
            is_open,
            fixed: HashMap::default(),
            chains: Vec::new(),
            counts: HashMap::default(),
            lens: HashMap::default(),
            marks: BTreeMap::new(),
            found: HashSet::default(),
            pending: Vec::new(),
            news: News::default(),
            tabled: 0,
        };
        let mut constants = HashMap::default();
        for sig in spec.sig_ids().filter(|sig| matches!(plan.sigs[sig.index()], SigSource::Constant(_))) {
            let identity = Identity::Value(rules.tops[sig.index()][0], Box::new(Datum::Constant(sig)));
            let lasting = ledger.atom(identity);
            constants
                .extend(whole.census.atoms_of(Item::Constant(sig)).map(|atom| (Value::atom(atom), lasting)));
        }
        for sig in spec.sig_ids() {
            let held = constants.iter().filter(|(atom, _)| whole.state[sig].contains(&[**atom]));
            ledger.fix(Part::Sig(sig), held.map(|(_, &lasting)| lasting).collect(), 1);
        }
        for ordering in &spec.orderings {
            let Kind::Sig(sig) = ordering.elements else { return Err(Lost::ORDER) };
            let lasting = |relation: &Relation| -> Result<Vec<_>, Lost> {
                relation.cells().iter().map(|cell| constants.get(cell).copied().ok_or(Lost::ORDER)).collect()
            };
            if spec[sig].is_enum && ledger.len(Part::Sig(sig)) == whole.state[sig].len() {
                ledger.fix(Part::Field(ordering.first), lasting(&whole.state[ordering.first])?, 2);
                ledger.fix(Part::Field(ordering.next), lasting(&whole.state[ordering.next])?, 3);
                ledger.chains.push(None);
            } else if let ([holder], 0) =
                (&lasting(&whole.state[ordering.holder])?[..], ledger.len(Part::Sig(sig)))
            {
                ledger.chains.push(Some(Chain::new(ordering, *holder)));
            } else {
                return Err(Lost::ORDER);
            }
        }
        Ok(ledger)
    }

    fn fix(&mut self, part: Part, cells: Vec<Value>, arity: usize) {
        self.lens.insert(part, cells.len() / arity);
        self.fixed.insert(part, cells);
    }

    /// `cells` has what the first settlements have added.
    pub fn first_state(&mut self, mut cells: HashMap<Part, Vec<Value>>) -> State {
        let spec = &*self.rules.spec;
        self.fixed.drain().for_each(|(part, fixed)| cells.entry(part).or_default().extend(fixed));
        cells.extend(self.chains.iter().flatten().flat_map(Chain::cells));
        let mut state = State::empty(spec, Arc::clone(&self.universe), Integers::Exact);
        cells
            .into_iter()
            .for_each(|(part, cells)| state[part] = Relation::from_cells(state[part].arity(), cells));
        let holds_strings = |field: usize| self.rules.targets[field].iter().any(|target| target.string);
        state.strings = strings_of(&state, holds_strings, self.rules.literals.iter().map(String::as_str));
        self.tabled = 0;
        state
    }

    pub fn literals(&self) -> Vec<Value> {
        self.rules.literals.iter().map(|text| self.universe.string(text)).collect()
    }

    pub fn len(&self, part: Part) -> usize {
        self.lens.get(&part).copied().unwrap_or(0)
    }

    /// How many tuples the state has.
    pub fn size(&self) -> usize {
        self.lens.values().sum()
    }

    pub fn is_worn(&self) -> bool {
        self.tabled > (1 << 16) + 4 * self.size()
    }

    pub fn marks(&self) -> Vec<(Mark, i64)> {
        self.marks.iter().map(|(mark, &count)| (mark.clone(), coarse(mark, count))).collect()
    }

    pub fn approve(&mut self, whole: &Mapped) -> Result<(), Lost> {
        if Part::all(&self.rules.spec).any(|part| self.len(part) != whole.state[part].len()) {
            debug_assert!(false, "the kept state differs from the whole one");
            return Err(Lost("the kept state differs from the whole one"));
        }
        self.found
            .extend(whole.lookups.iter().filter(|lookup| lookup.lack.is_none()).map(|lookup| lookup.site));
        Ok(())
    }

    pub fn page<'a>(&'a mut self, when: When, slots: &'a [Option<Slot>]) -> Page<'a> {
        Page { ledger: self, sign: if when == When::After { 1 } else { -1 }, slots }
    }

    fn atom(&mut self, identity: Identity) -> Value {
        Value::atom(*self.atoms.entry(identity).or_insert_with_key(|identity| {
            let atom = self.free.pop().unwrap_or_else(|| {
                self.identities.push(None);
                self.numbers.0.fetch_add(1, Ordering::Relaxed)
            });
            self.identities[atom as usize] = Some(identity.clone());
            atom
        }))
    }

    fn mark(&mut self, mark: Mark, by: i64) {
        let before = self.marks.get(&mark).copied().unwrap_or(0);
        self.news.has_other_marks |= coarse(&mark, before) != coarse(&mark, before + by);
        let _ =
            if before + by == 0 { self.marks.remove(&mark) } else { self.marks.insert(mark, before + by) };
    }

    fn is_summed(&self, part: Part) -> bool {
        matches!(part, Part::Field(field) if self.rules.summed.contains_key(&field) && self.rules.targets[field.index()].len() == 1)
    }

    fn is_counted(&self, part: Part) -> bool {
        match part {
            Part::Sig(sig) => self.is_open[sig.index()],
            Part::Field(field) => {
                !matches!(&self.rules.targets[field.index()][..], [only] if !only.many)
                    || !self.rules.is_read(field)
            }
        }
    }

    /// Tells the tuples that the pages since the last call have added or removed.
    pub fn settle(&mut self, tell: &mut impl FnMut(bool, Part, &[Value])) -> Result<News, Lost> {
        let mut pending = std::mem::take(&mut self.pending);
        for chain in self.chains.iter_mut().flatten() {
            chain.settle(|part, tuple, by| pending.push((part, tuple.into(), by)))?;
        }
        pending.sort_unstable();
        for same in pending.chunk_by(|a, b| (a.0, &a.1) == (b.0, &b.1)) {
            let (part, tuple) = (same[0].0, &same[0].1);
            let (was, is) = match same.iter().map(|&(.., by)| by).sum::<i64>() {
                _ if !self.is_counted(part) => (same[0].2 < 0, same[same.len() - 1].2 > 0),
                0 => continue,
                by => {
                    let key = (part, tuple.clone());
                    let before = self.counts.remove(&key).unwrap_or(0);
                    let after = u32::try_from(i64::from(before) + by).map_err(|_| Lost::UNREAD)?;
                    if after > 1 && self.is_summed(part) && tuple[1].is_number() {
                        return Err(Lost("a set that is added up has a number twice"));
                    }
                    self.counts.extend((after > 0).then_some((key, after)));
                    (before > 0, after > 0)
                }
            };
            if was != is {
                self.account(is, part, tuple);
                tell(is, part, tuple);
            }
        }
        pending.clear();
        self.pending = pending;
        Ok(std::mem::take(&mut self.news))
    }

    fn account(&mut self, is_added: bool, part: Part, tuple: &[Value]) {
        let len = self.lens.entry(part).or_default();
        *len = if is_added { *len + 1 } else { *len - 1 };
        let Part::Sig(sig) = part else { return };
        self.mark(Mark::Atom(sig), if is_added { 1 } else { -1 });
        let Some(atom) = tuple[0].as_atom().filter(|_| self.rules.tops[sig.index()] == [sig]) else { return };
        match (&mut self.loose, is_added) {
            (Some(loose), true) => drop(loose.remove(&atom)),
            (Some(loose), false) => drop(loose.insert(atom)),
            (None, true) => {}
            (None, false) => self.release(atom),
        }
    }

    fn release(&mut self, atom: Atom) {
        self.identities[atom as usize].take().map(|identity| self.atoms.remove(&identity));
        self.free.push(atom);
    }
}

/// Some arithmetic is refused only where a signature has several atoms. Of the rest, any is as good as many.
fn coarse(mark: &Mark, count: i64) -> i64 {
    count.min(if matches!(mark, Mark::Atom(_)) { 2 } else { 1 })
}

impl Sink for Page<'_> {
    fn atom(&mut self, top: SigId, atomic: Atomic) -> Value {
        self.ledger.atom(match atomic {
            Atomic::Object(object) => Identity::Object(
                top,
                self.slots[object as usize].expect("nothing refers to the skeleton's objects"),
            ),
            Atomic::Value(datum) => Identity::Value(top, Box::new(datum)),
        })
    }

    fn scalar(&mut self, from: &Universe, value: Value) -> Value {
        if value.as_small().is_some() {
            return value;
        }
        self.ledger.tabled += usize::from(self.sign > 0);
        self.ledger.universe.adopt(from, value)
    }

    fn tuple(&mut self, part: Part, tuple: &[Value]) {
        self.ledger.pending.push((part, SmallVec::from_slice(tuple), self.sign));
    }

    fn adopted(&mut self, top: SigId, atom: Value) -> Result<(), Lost> {
        self.tuple(Part::Sig(top), &[atom]);
        if self.ledger.adopts[top.index()] {
            Ok(())
        } else {
            Err(Lost("an open signature has fields or subsets"))
        }
    }

    fn ranked(&mut self, ordering: usize, atom: Value, key: Datum<'static>) {
        match &mut self.ledger.chains[ordering] {
            Some(chain) => *chain.pending.entry((key, atom)).or_default() += self.sign,
            None => self.ledger.news.is_unsure = true,
        }
    }

    fn mark(&mut self, mark: Mark, count: usize) {
        if count > 0 {
            self.ledger.mark(mark, self.sign * count as i64);
        }
    }

    fn lookup(&mut self, lookup: &Lookup) {
        let is_known = lookup.lack.is_none() && self.ledger.found.contains(&lookup.site);
        self.ledger.news.is_unsure |= self.sign > 0 && !is_known;
    }

    fn near_tag(&mut self, sig: SigId) {
        self.ledger.news.is_unsure |= self.ledger.len(Part::Sig(sig)) == 0;
    }
}
