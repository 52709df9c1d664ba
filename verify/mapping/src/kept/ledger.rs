//! Adds up what the owners give, and tells which tuples that adds to the state or removes.
//!
//! Invariant: after a settlement, the state has a tuple exactly if its count is positive. Counts are stored
//! only where they can pass 1: for the items of containers, for merged objects and for keys.
//!
//! ```text
//! bag: set Node     [a, a] becomes [a]    the count of `a` goes from 2 to 1, and nothing is told
//! next: lone Node   b becomes c           the tuple with `b` is removed, and that with `c` added
//! ```

use std::collections::BTreeSet;
use std::collections::hash_map::Entry;
use std::sync::Arc;

use embee_spec::{Kind, SigId, TypedSpec};
use embee_state::{Integers, Part, Relation, State, StateValue, Universe};
use foldhash::{HashMap, HashSet};

use super::adoption::Adoptions;
use super::atoms::LastingAtoms;
use super::keys::{KeyJoin, LedgerTuple};
use super::layouts::Layouts;
use super::names::ArrivalNames;
use super::orders::KeptOrder;
use super::uneven::UnevenSteps;
use crate::Mapped;
use crate::build::Mark;
use crate::datum::Datum;
use crate::lookup::NameSite;
use crate::lost::Lost;
use crate::plan::SigSource;
use crate::reader::Item;
use crate::relations::strings_of;
use crate::rules::MappingRules;

/// The universe may store so many strings and long numbers that the state does not need.
const SPARE_VALUES: usize = 1 << 16;

/// What settling a change has shown, beside its tuples.
#[derive(Default)]
pub(super) struct News {
    pub has_other_marks: bool,
    pub is_unsure: bool,
    pub may_only_lack_a_step: bool,
}

pub(super) struct Ledger {
    rules: Arc<MappingRules>,
    pub universe: Arc<Universe>,
    pub atoms: LastingAtoms,
    pub adoptions: Adoptions,
    pub keys: KeyJoin,
    /// By ordering, unless it is an enum's.
    pub chains: Vec<Option<KeptOrder>>,
    /// The steps of expressions that a whole state has found.
    pub found: HashSet<NameSite>,
    pub uneven: UnevenSteps,
    pub news: News,
    pub names: ArrivalNames,
    /// These three are by part. The last has the tuples of constants and of enums' orders, which never change.
    is_counted: Vec<bool>,
    lens: Vec<usize>,
    fixed_lens: Vec<usize>,
    /// By part, the cells of the first state while that is being built.
    first_cells: Option<Vec<Vec<StateValue>>>,
    counts: HashMap<(Part, LedgerTuple), u32>,
    marks: HashMap<Mark, i64>,
    pending: Vec<(Part, LedgerTuple, i64)>,
}

impl Ledger {
    pub fn new(layouts: &Layouts, whole: &Mapped) -> Result<Self, Lost> {
        Lost("a part of the state is left to the solver").unless(whole.state.open.is_empty())?;
        let (rules, atoms) = (Arc::clone(&layouts.rules), LastingAtoms::default());
        let is_counted: Vec<_> = Part::all(&rules.spec).map(|part| layouts.may_repeat(part)).collect();
        let (adoptions, keys, chains, found, news, counts, marks, pending) = Default::default();
        let mut ledger = Self {
            universe: Arc::new(Universe::new(atoms.numbers.clone(), None)),
            lens: vec![0; is_counted.len()],
            fixed_lens: Vec::new(),
            names: ArrivalNames::default(),
            uneven: UnevenSteps::default(),
            first_cells: Some(vec![Vec::new(); is_counted.len()]),
            rules,
            atoms,
            adoptions,
            keys,
            chains,
            found,
            news,
            is_counted,
            counts,
            marks,
            pending,
        };
        ledger.fix_constants(layouts, whole)?;
        ledger.fixed_lens.clone_from(&ledger.lens);
        Ok(ledger)
    }

    fn fix_constants(&mut self, layouts: &Layouts, whole: &Mapped) -> Result<(), Lost> {
        let (rules, spec, mut constants) = (&*layouts.rules, &*layouts.rules.spec, HashMap::default());
        for sig in
            spec.sig_ids().filter(|sig| matches!(layouts.plan.sigs[sig.index()], SigSource::Constant(_)))
        {
            let lasting = self.atoms.of_value(rules.tops[sig.index()][0], false, Datum::Constant(sig));
            self.atoms.set_present(lasting, true);
            let atoms = whole.census.atoms_of(Item::Constant(sig));
            constants.extend(atoms.map(|atom| (StateValue::atom(atom), StateValue::atom(lasting))));
        }
        for sig in spec.sig_ids() {
            let held = constants.iter().filter(|(atom, _)| whole.state[sig].contains(&[**atom]));
            held.for_each(|(_, &lasting)| self.add_first(Part::Sig(sig), &[lasting]));
        }
        let lasting = |relation: &Relation| -> Result<Vec<_>, Lost> {
            relation.cells().iter().map(|cell| constants.get(cell).copied().ok_or(Lost::ORDER)).collect()
        };
        for ordering in &spec.orderings {
            let Kind::Sig(sig) = ordering.elements else { return Err(Lost::ORDER) };
            let constant_count = self.len(Part::Sig(sig));
            if spec[sig].is_enum && constant_count == whole.state[sig].len() {
                for (field, arity) in [(ordering.first, 2), (ordering.next, 3)] {
                    let cells = lasting(&whole.state[field])?;
                    cells.chunks(arity).for_each(|tuple| self.add_first(Part::Field(field), tuple));
                }
                self.chains.push(None);
            } else if let ([holder], 0) = (&lasting(&whole.state[ordering.holder])?[..], constant_count) {
                self.chains.push(Some(KeptOrder::new(ordering, *holder)));
            } else {
                return Err(Lost::ORDER);
            }
        }
        Ok(())
    }

    pub fn spec(&self) -> &TypedSpec {
        &self.rules.spec
    }

    fn index(&self, part: Part) -> usize {
        part.index(&self.rules.spec)
    }

    fn add_first(&mut self, part: Part, tuple: &[StateValue]) {
        self.account(true, part, tuple);
        let index = self.index(part);
        self.first_cells.iter_mut().for_each(|cells| cells[index].extend_from_slice(tuple));
    }

    /// Moves what has been entered so far into the first state, but for keys and orders.
    pub fn gather_first(&mut self) -> Result<(), Lost> {
        let (mut cells, spec) = (self.first_cells.take().unwrap_or_default(), Arc::clone(&self.rules.spec));
        self.count_pending(&mut |is_added, part, tuple| {
            debug_assert!(is_added);
            cells[part.index(&spec)].extend_from_slice(tuple);
        })?;
        self.first_cells = Some(cells);
        Ok(())
    }

    pub fn first_state(&mut self) -> Result<State, Lost> {
        self.join_and_link()?;
        self.gather_first()?;
        self.atoms.release();
        self.uneven.settle();
        let (spec, cells) = (&*self.rules.spec, self.first_cells.take().unwrap_or_default());
        let mut state = State::empty(spec, Arc::clone(&self.universe), Integers::Exact);
        for (part, cells) in Part::all(spec).zip(cells) {
            state[part] = Relation::from_cells(state[part].arity(), cells);
        }
        let holds_strings = |field: usize| self.rules.targets[field].iter().any(|target| target.string);
        state.strings = strings_of(&state, holds_strings, self.rules.literals.iter().map(String::as_str));
        Ok(state)
    }

    pub fn literals(&self) -> Vec<StateValue> {
        self.rules.literals.iter().map(|text| self.universe.string(text)).collect()
    }

    pub fn len(&self, part: Part) -> usize {
        self.lens[self.index(part)]
    }

    /// How many tuples the state has.
    pub fn size(&self) -> usize {
        self.lens.iter().sum()
    }

    /// The universe's tables never shrink, and constraints add to them too.
    pub fn is_worn(&self) -> bool {
        self.universe.stored_values() > SPARE_VALUES + 4 * self.size()
    }

    pub fn marks(&self) -> BTreeSet<Mark> {
        self.marks.keys().cloned().collect()
    }

    /// For each signature, whether it has no atom of the program, one or several, since some arithmetic is
    /// refused only with several. Last comes whether any field has a tuple of the program.
    pub fn occupancy(&self) -> impl Iterator<Item = u64> {
        let own = |index: usize| (self.lens[index] - self.fixed_lens[index]) as u64;
        let sigs = self.rules.spec.sigs.len();
        let has_tuple = (sigs..self.lens.len()).any(|index| own(index) > 0);
        (0..sigs).map(move |index| own(index).min(2)).chain([u64::from(has_tuple)])
    }

    pub fn approve(&mut self, whole: &Mapped) -> Result<(), Lost> {
        let differs = |&part: &Part| self.len(part) != whole.state[part].len();
        if let Some(part) = Part::all(&self.rules.spec).find(differs) {
            debug_assert!(
                false,
                "the kept state differs from the whole one in {}",
                part.name(&self.rules.spec)
            );
            return Err(Lost("the kept state differs from the whole one"));
        }
        self.found
            .extend(whole.lookups.iter().filter(|lookup| lookup.lack.is_none()).map(|lookup| lookup.site));
        Ok(())
    }

    pub fn is_counted(&self, part: Part) -> bool {
        self.is_counted[self.index(part)]
    }

    pub fn is_summed(&self, part: Part) -> bool {
        let Part::Field(field) = part else { return false };
        self.rules.summed.contains_key(&field)
            && matches!(&self.rules.targets[field.index()][..], [only] if only.many)
    }

    pub fn enter(&mut self, part: Part, tuple: &[StateValue], sign: i64) {
        if self.first_cells.is_some() && !self.is_counted(part) {
            debug_assert!(sign > 0);
            self.add_first(part, tuple);
        } else {
            self.pending.push((part, LedgerTuple::from_slice(tuple), sign));
        }
    }

    pub fn mark(&mut self, mark: Mark, by: i64) {
        let before = self.marks.remove(&mark).unwrap_or(0);
        self.news.has_other_marks |= before == 0 || before + by == 0;
        self.marks.extend((before + by != 0).then_some((mark, before + by)));
    }

    /// Tells the tuples that the pages since the last call have added or removed.
    pub fn settle(&mut self, tell: &mut impl FnMut(bool, Part, &[StateValue])) -> Result<News, Lost> {
        self.join_and_link()?;
        self.count_pending(tell)?;
        if !self.atoms.is_holding {
            self.atoms.release();
        }
        Ok(News { may_only_lack_a_step: self.uneven.settle(), ..std::mem::take(&mut self.news) })
    }

    /// Makes tuples of the rows with keys, and of the orderings.
    fn join_and_link(&mut self) -> Result<(), Lost> {
        self.keys.settle(|part, tuple, by| self.pending.push((part, tuple, by)))?;
        for chain in self.chains.iter_mut().flatten() {
            chain.settle(|part, tuple, by| self.pending.push((part, tuple.into(), by)))?;
        }
        Ok(())
    }

    fn count_pending(&mut self, tell: &mut impl FnMut(bool, Part, &[StateValue])) -> Result<(), Lost> {
        let (mut pending, mut merged) = (std::mem::take(&mut self.pending), Vec::new());
        pending.sort_unstable_by(|a, b| (a.0, &a.1[..]).cmp(&(b.0, &b.1[..])));
        for same in pending.chunk_by(|a, b| (a.0, &a.1) == (b.0, &b.1)) {
            let (part, tuple, by) = (same[0].0, &same[0].1, same.iter().map(|&(.., by)| by).sum::<i64>());
            if by == 0 {
                continue;
            }
            if let (Part::Sig(_), Some(atom)) = (part, tuple[0].as_atom()) {
                merged.extend(self.atoms.merged_in(atom).map(|top| (top, tuple[0])));
            }
            if self.count(part, tuple, by)? {
                self.account(by > 0, part, tuple);
                tell(by > 0, part, tuple);
            }
        }
        pending.clear();
        pending.shrink_to(4096);
        self.pending = pending;
        Lost("objects that are one atom are in different signatures")
            .unless(merged.into_iter().all(|(top, atom)| self.is_uniform(top, atom)))
    }

    /// Says whether the tuple thereby comes or goes.
    fn count(&mut self, part: Part, tuple: &LedgerTuple, by: i64) -> Result<bool, Lost> {
        if !self.is_counted(part) {
            debug_assert!(by.abs() == 1, "a tuple that is not counted is given {by} times");
            return Lost::UNREAD.unless(by.abs() == 1).map(|()| true);
        }
        let is_summed = self.is_summed(part);
        let entry = self.counts.entry((part, LedgerTuple::from_slice(tuple)));
        let before = if let Entry::Occupied(count) = &entry { *count.get() } else { 0 };
        let after = u32::try_from(i64::from(before) + by);
        debug_assert!(after.is_ok(), "a tuple is taken back that was never given");
        let after = after.map_err(|_| Lost::UNREAD)?;
        Lost("a set that is added up has a number twice")
            .unless(!(after > 1 && is_summed && tuple[1].is_number()))?;
        match entry {
            Entry::Occupied(count) if after == 0 => drop(count.remove()),
            entry => *entry.or_default() = after,
        }
        Ok(before == 0 || after == 0)
    }

    /// Whether each signature has all the objects of a merged atom, or none. Otherwise a signature's fields
    /// would be read from objects that are not in it by themselves.
    fn is_uniform(&self, top: SigId, atom: StateValue) -> bool {
        let count = |sig| self.counts.get(&(Part::Sig(sig), LedgerTuple::from_slice(&[atom])));
        let mut lower =
            self.rules.spec.sig_ids().filter(|&it| it != top && self.rules.tops[it.index()].contains(&top));
        lower.all(|sig| count(sig).is_none_or(|own| Some(own) == count(top)))
    }

    fn account(&mut self, is_added: bool, part: Part, tuple: &[StateValue]) {
        let index = self.index(part);
        self.lens[index] = if is_added { self.lens[index] + 1 } else { self.lens[index] - 1 };
        if let (Part::Sig(sig), Some(atom)) = (part, tuple[0].as_atom())
            && self.rules.spec[sig].kind == embee_spec::SigKind::TopLevel
        {
            self.atoms.set_present(atom, is_added);
        }
    }
}
