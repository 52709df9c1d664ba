//! Gives a signature that matches no type the dictionaries that stand under its name.
//!
//! Invariant: a dictionary is given once for each way to it from a root, a field or an entry of that name.
//!
//! ```text
//! sig orders { qty: Int }
//! {"orders": [a]} becomes {"orders": [a, b]}    b is given to `orders`
//! ```

use embee_heap::kept::{ROOTS, RecordForm, Slot, WantedItems, When, entry_parts, plain_string};
use embee_spec::SigId;

use super::change::{BOTH, HeapChange, WHOLE_TYPES};
use super::layouts::Layouts;
use super::readers::{DIRECTLY, Readers};
use super::standings::Standings;
use super::support::tagged_parent;
use super::trail::{Trail, TrailPosition};
use super::watch::{WatchKind, has_dictionaries};
use crate::lookalike::hints_at;
use crate::lost::Lost;
use crate::plan::SigSource;

#[derive(Default)]
pub(super) struct Placements {
    readers: Readers,
    /// By watch.
    tallies: Vec<Tally>,
}

#[derive(Clone, Default)]
struct Tally {
    /// The members whose name only resembles the watched one, and those that have it exactly.
    members: [i64; 2],
    records: i64,
    /// It rises with each change that could alter what a whole check says of the signature's being empty.
    epoch: u64,
    was_empty: bool,
}

/// A root, a field or an entry whose name is watched.
struct WatchedValue<'a> {
    watch: usize,
    is_exact: bool,
    value: &'a [u8],
    way: TrailPosition,
}

impl Placements {
    pub fn follow(&mut self, change: &HeapChange<'_>, standings: &mut Standings) -> Result<(), Lost> {
        let layouts = change.layouts[When::After as usize];
        self.tallies.resize(layouts.watches.len(), Tally::default());
        if layouts.watches.is_empty() {
            return Ok(());
        }
        // Of a map, only whether it is a dictionary matters here.
        let is_map =
            |slot: Slot| slot != WHOLE_TYPES && change.base.form(slot, When::After) == RecordForm::Map;
        let is_same =
            |slot| is_dictionary(change, slot, When::Before) == is_dictionary(change, slot, When::After);
        let touched: Vec<_> =
            change.touched.iter().copied().filter(|&it| !(is_map(it) && is_same(it))).collect();
        let mut affected = self.readers.of(&touched);
        let roots = (change.is_first || !change.base.has_same_roots()).then_some(ROOTS);
        affected.add(change.changed.iter().copied().chain(roots), []);
        affected.owners.retain(|&owner| owner == ROOTS || change.is_lasting(owner));
        let enters = |object, when| change.base.form(object, when) != RecordForm::Map;
        let mut reads = [Vec::new(), Vec::new()];
        for when in BOTH.into_iter().filter(|&when| when == When::After || !change.is_first) {
            let mut trail = Trail::new(change, when, &affected.held, &enters);
            for (holder, is_lasting) in change.sides(&affected.owners, when) {
                trail.owner = holder;
                for member in self.members(change, holder, is_lasting, when, &affected.held)? {
                    self.place(change, &mut trail, &member, when, standings)?;
                }
            }
            reads[when as usize] = trail.reads;
        }
        self.readers.update(reads);
        self.require_clarity(layouts)
    }

    fn members<'a>(
        &mut self,
        change: &HeapChange<'a>,
        holder: Slot,
        is_lasting: bool,
        when: When,
        held: &[Slot],
    ) -> Result<Vec<WatchedValue<'a>>, Lost> {
        let (base, layouts) = (change.base, change.layouts[when as usize]);
        let field = |(watch, place, is_exact): (usize, usize, bool)| {
            let is_steady = is_lasting && !change.is_first && change.has_same_field(holder, place);
            WatchedValue {
                watch,
                is_exact,
                value: base.field(holder, when, place),
                way: TrailPosition::new(is_steady, DIRECTLY),
            }
        };
        if holder == ROOTS {
            let watches =
                layouts.watches.iter().enumerate().filter(|(_, it)| it.covers_fields() && it.fits_roots);
            let places = 0..base.values(ROOTS, when).count();
            let roots =
                watches.flat_map(|(index, it)| places.clone().map(move |at| (index, at, it.name == "Root")));
            return Ok(roots.map(field).collect());
        }
        let mut members: Vec<_> = change.layout(holder, when).watched.iter().copied().map(field).collect();
        if base.form(holder, when) != RecordForm::Map {
            return Ok(members);
        }
        let choice =
            change.choice(holder, if is_lasting { WantedItems::Edited } else { WantedItems::All }, held)?;
        for item in change.items(holder, when, &choice)? {
            let [key, value] = entry_parts(item.text).ok_or(Lost::UNREAD)?;
            let Some(name) = plain_string(key) else {
                require_unwatched(layouts, key)?;
                continue;
            };
            for (watch, it) in layouts.watches.iter().enumerate() {
                let way = TrailPosition::new(item.is_steady, holder);
                members.extend(it.fits(&name).then(|| WatchedValue {
                    watch,
                    is_exact: it.name == name,
                    value,
                    way,
                }));
                if let (WatchKind::Records(sig), Tally { was_empty: true, epoch, .. }) =
                    (it.kind, &mut self.tallies[watch])
                    && may_lack_type(layouts, sig)
                {
                    *epoch += u64::from(hints_at(&layouts.rules, &layouts.plan, sig, &name));
                }
            }
        }
        Ok(members)
    }

    fn place(
        &mut self,
        change: &HeapChange<'_>,
        trail: &mut Trail<'_>,
        member: &WatchedValue<'_>,
        when: When,
        standings: &mut Standings,
    ) -> Result<(), Lost> {
        let layouts = change.layouts[when as usize];
        let WatchKind::Records(sig) = layouts.watches[member.watch].kind else {
            return Err(Lost("an expression reads dictionaries by their name, or backwards"));
        };
        let (tally, sign) = (&mut self.tallies[member.watch], if when == When::After { 1 } else { -1 });
        let visited = trail.visited;
        trail.value(member.value, member.way)?;
        tally.members[usize::from(member.is_exact)] += sign;
        tally.epoch += u64::from(!member.way.is_steady || trail.visited > visited);
        for leaf in std::mem::take(&mut trail.leaves) {
            if change.base.form(leaf.object, when) == RecordForm::Map {
                trail.open(leaf.object, leaf.through);
            }
            if is_dictionary(change, leaf.object, when)? {
                Lost("a subset takes dictionaries by its name")
                    .unless(!layouts.rules.spec[sig].is_subset())?;
                tally.records += sign;
                standings.give(sig, leaf.object, sign);
            }
        }
        Ok(())
    }

    fn require_clarity(&self, layouts: &Layouts) -> Result<(), Lost> {
        // The exact name then hides the others, unless it holds no dictionaries.
        Lost("members of several spellings have the name of a signature")
            .unless(self.tallies.iter().all(|tally| tally.members.contains(&0)))?;
        let (rules, plan) = (&*layouts.rules, &*layouts.plan);
        let tagged =
            rules.spec.sig_ids().filter(|sig| matches!(plan.sigs[sig.index()], SigSource::Tagged(..)));
        let mut parents = tagged.filter_map(|sig| tagged_parent(rules, plan, sig));
        let has_objects =
            |sig: SigId| plan.sigs[sig.index()].takes_objects() || self.placed(layouts).any(|it| it == sig);
        Lost("a tag chooses among all objects").unless(parents.all(has_objects))
    }

    fn by_sig(&self, layouts: &Layouts) -> impl Iterator<Item = (SigId, &Tally)> {
        layouts.plan.wanted_records.iter().map(|&(sig, _)| sig).zip(&self.tallies)
    }

    /// The signatures that have some dictionary by their name.
    pub fn placed(&self, layouts: &Layouts) -> impl Iterator<Item = SigId> {
        self.by_sig(layouts).filter(|(_, tally)| tally.records > 0).map(|(sig, _)| sig)
    }

    /// A part of the state's profile: for each signature that is empty, its epoch. Must see each state.
    pub fn epochs(&mut self, layouts: &Layouts, is_empty: impl Fn(SigId) -> bool) -> Vec<u64> {
        let epoch = |(&(sig, _), tally): (&(SigId, String), &mut Tally)| {
            let was_empty = std::mem::replace(&mut tally.was_empty, is_empty(sig));
            // While it had atoms, nobody looked for the names of its lookalikes.
            let may_have_missed = || may_lack_type(layouts, sig) && has_dictionaries(layouts.skeleton.heap());
            tally.epoch += u64::from(tally.was_empty && !was_empty && may_have_missed());
            if tally.was_empty { tally.epoch } else { 0 }
        };
        layouts.plan.wanted_records.iter().zip(&mut self.tallies).map(epoch).collect()
    }
}

/// Whether a whole check may look for a type that the signature was meant to match.
fn may_lack_type(layouts: &Layouts, sig: SigId) -> bool {
    !layouts.plan.families[sig.index()].is_open || !layouts.rules.is_reached(sig)
}

/// A key that is no plain string may still have a reading that is one, or be an enum value.
fn require_unwatched(layouts: &Layouts, key: &[u8]) -> Result<(), Lost> {
    let words = || key.split(|&byte| byte == b'"').filter_map(|word| str::from_utf8(word).ok());
    let may_be_name = words().any(|word| word == "plain" || word == "enum");
    let is_watched =
        || key.contains(&b'\\') || words().any(|word| layouts.watches.iter().any(|it| it.fits(word)));
    Lost("a key that is no string may have the name of a signature").unless(!may_be_name || !is_watched())
}

fn is_dictionary(change: &HeapChange<'_>, object: Slot, when: When) -> Result<bool, Lost> {
    match change.base.form(object, when) {
        RecordForm::Plain => Ok(change.layout(object, when).is_record),
        RecordForm::Map => match change.first_key(object, when) {
            Some(key) if !key.starts_with(b"\"") => {
                let has_plain_reading = key.split(|&byte| byte == b'"').any(|word| word == b"plain");
                Lost("a map's first key has two readings").unless(!has_plain_reading).map(|()| false)
            }
            _ => Ok(true),
        },
        _ => Ok(false),
    }
}
