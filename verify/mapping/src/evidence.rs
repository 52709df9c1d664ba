//! Collects what several states show about a mapping, in order to catch misspelled names.
//!
//! One dump may lack a type or a field for good reason. If every dump lacks it, the name may be wrong, and
//! the constraints on it were never tested. Invariant: a name that any state had is never reported as
//! missing, whatever the order of the states.
//!
//! ```text
//! field `nxet`    lacking in dump 1, lacking in dump 2    an error
//! field `note`    lacking in dump 1, found in dump 2      accepted
//! ```

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use embee_heap::Heap;
use embee_spec::{Diagnostic, Diagnostics, Kind, SigId, SigKind, Span};
use embee_state::Part;

use crate::build::{Spelled, exact_spelling};
use crate::lookalike::Lookalike;
use crate::lookup::NameSite;
use crate::plan::SigSource;
use crate::raw::NameUse;
use crate::rules::{MappingRule, MappingRules, Tag};
use crate::types::TypeLineages;
use crate::{Mapped, Mapping, names};

/// What the states of one mapping have shown so far. It can be shared by threads.
pub struct Evidence {
    rules: Arc<MappingRules>,
    seen: Mutex<Gathered>,
}

/// How much of a program's states a review covers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Extent {
    /// These are all the states that there will be. A type that none of them had is an error, since a
    /// misspelling would look the same.
    Whole,
    /// There may be others, as after one call of a test hook. A missing type is an error only if
    /// another type could have been meant.
    Part,
}

#[derive(Clone)]
struct Gathered {
    has_state: bool,
    has_match: bool,
    /// By signature.
    has_atom: Vec<bool>,
    /// The program's names that the mapping uses, by their place in the source. `is_vouched` is set once any
    /// heap has had the name.
    uses: BTreeMap<Span, NameUse>,
    /// `None` for a name that some state had.
    lookups: BTreeMap<NameSite, Option<Diagnostic>>,
    /// For a signature that was empty in some state, what it may have been meant to match.
    lookalikes: BTreeMap<SigId, Lookalike>,
    /// Each way in which a field has written a constant.
    spellings: Vec<Spelled>,
}

impl Evidence {
    pub fn new(mapping: &Mapping) -> Self {
        let seen = Gathered {
            has_state: false,
            has_match: false,
            has_atom: vec![false; mapping.rules.sigs.len()],
            uses: BTreeMap::new(),
            lookups: BTreeMap::new(),
            lookalikes: BTreeMap::new(),
            spellings: Vec::new(),
        };
        Self { rules: mapping.rules.clone(), seen: Mutex::new(seen) }
    }

    /// The state must come from the same mapping. Noting it again changes nothing.
    pub fn note(&self, mapped: &Mapped) {
        let (plan, has_match) = (&mapped.census.plan, mapped.has_match() || !mapped.unknown.is_empty());
        let lookalikes = mapped.lookalikes();
        let mut seen = self.lock();
        seen.has_state = true;
        seen.has_match |= has_match;
        seen.add_atoms(mapped.state.sigs.iter().map(|atoms| !atoms.is_empty()));
        seen.add_uses(&plan.uses);
        seen.add_lookups(mapped.lookups.iter().map(|lookup| (&lookup.site, &lookup.lack)));
        seen.add_lookalikes(lookalikes);
        seen.add_spellings(&mapped.spellings);
    }

    /// Adds what the other has seen of the same mapping.
    pub fn absorb(&self, other: &Self) {
        // The copy keeps the two locks from being held together.
        let other = other.lock().clone();
        let mut seen = self.lock();
        seen.has_state |= other.has_state;
        seen.has_match |= other.has_match;
        seen.add_atoms(other.has_atom);
        seen.add_uses(other.uses.values());
        seen.add_lookups(&other.lookups);
        seen.add_lookalikes(other.lookalikes);
        seen.add_spellings(&other.spellings);
    }

    /// Warnings, and errors that forbid a pass.
    pub fn review(&self, extent: Extent) -> Diagnostics {
        Diagnostics { sources: self.rules.sources.clone(), items: self.lock().review(&self.rules, extent) }
    }

    /// Whether a name that the part reads was asked for, and was in no state.
    pub fn has_failed(&self, part: Part) -> bool {
        self.lock().lookups.iter().any(|(site, lack)| site.part == Some(part) && lack.is_some())
    }

    fn lock(&self) -> MutexGuard<'_, Gathered> {
        self.seen.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Gathered {
    fn add_atoms(&mut self, has_atom: impl IntoIterator<Item = bool>) {
        self.has_atom.iter_mut().zip(has_atom).for_each(|(known, new)| *known |= new);
    }

    fn add_uses<'a>(&mut self, uses: impl IntoIterator<Item = &'a NameUse>) {
        for used in uses {
            let known = self.uses.entry(used.span).or_insert_with(|| used.clone());
            known.is_vouched |= used.is_vouched;
            if known.near.is_empty() {
                known.near.clone_from(&used.near);
            }
        }
    }

    fn add_lookups<'a>(&mut self, lookups: impl IntoIterator<Item = (&'a NameSite, &'a Option<Diagnostic>)>) {
        for (&site, lack) in lookups {
            let known = self.lookups.entry(site).or_insert_with(|| lack.clone());
            if lack.is_none() {
                *known = None;
            }
        }
    }

    fn add_lookalikes(&mut self, lookalikes: impl IntoIterator<Item = (SigId, Lookalike)>) {
        for (sig, lookalike) in lookalikes {
            let is_better = |known: &Lookalike| match known {
                Lookalike::Namesake(_) => true,
                _ => known.is_weak() && !lookalike.is_weak(),
            };
            if self.lookalikes.get(&sig).is_none_or(is_better) {
                self.lookalikes.insert(sig, lookalike);
            }
        }
    }

    fn add_spellings(&mut self, spellings: &[Spelled]) {
        for new in spellings {
            if !self.spellings.iter().any(|known| known.has_same_place(new) && known.text == new.text) {
                self.spellings.push(new.clone());
            }
        }
    }

    fn review(&self, rules: &MappingRules, extent: Extent) -> Vec<Diagnostic> {
        let mut found: Vec<_> = self.lookups.values().flatten().cloned().collect();
        if !self.has_match {
            found.extend(self.has_state.then(|| no_match(rules, None)));
            return found;
        }
        let is_whole = extent == Extent::Whole;
        let was_found = |span| self.lookups.iter().any(|(site, lack)| site.span == span && lack.is_none());
        let unseen = self.uses.values().filter(|used| !used.is_vouched && !was_found(used.span));
        found.extend(unseen.map(|used| never_seen(used, is_whole && !self.had_no_candidate(rules, used))));
        for (place, second) in self.spellings.iter().enumerate() {
            let first = self.spellings[..place].iter().find(|first| first.has_same_place(second));
            found.extend(first.map(|first| two_spellings(rules, first, second)));
        }
        let empty = own_sigs(rules).filter(|&sig| !self.has_atom[sig.index()]);
        found.extend(empty.map(|sig| always_empty(rules, sig, self.telling_lookalike(rules, sig, is_whole))));
        found
    }

    /// What an empty signature is to be refused for. If `Card` had objects, `Cash` beside it is a class that
    /// did not occur, although some enum has a `CASH`.
    fn telling_lookalike(&self, rules: &MappingRules, sig: SigId, is_whole: bool) -> Option<&Lookalike> {
        let has_kin = rules.tops[sig.index()].iter().any(|top| self.has_atom[top.index()]);
        self.lookalikes.get(&sig).filter(|lookalike| match lookalike {
            Lookalike::Namesake(_) => is_whole && !has_kin,
            _ => is_whole || !lookalike.is_weak(),
        })
    }

    /// Whether the name is the line of a subset signature, with no object that could have had such a field.
    fn had_no_candidate(&self, rules: &MappingRules, used: &NameUse) -> bool {
        let is_empty = |parent: &Kind| matches!(*parent, Kind::Sig(parent) if !self.has_atom[parent.index()]);
        own_sigs(rules).filter(|&sig| place(rules, sig) == used.span).any(|sig| {
            matches!(&rules.spec[sig].kind, SigKind::Subset { parents, .. } if parents.iter().all(is_empty))
        })
    }
}

impl Mapped {
    /// A state with nothing of the program in it is an error, unless it is a step of something larger.
    pub(crate) fn require_match(&self) -> Result<(), Diagnostic> {
        let rules = &self.census.rules;
        let is_step = rules.spec.has_var()
            || !rules.contracts.is_empty()
            || self.heap.object_count() == 0 && self.heap.metadata().seq.is_some();
        if is_step || self.has_match() || !self.unknown.is_empty() {
            return Ok(());
        }
        Err(no_match(rules, Some(&self.heap)))
    }

    /// Whether the state holds anything that came from the program.
    pub(crate) fn has_match(&self) -> bool {
        let (plan, spec) = (&self.census.plan, &self.census.rules.spec);
        let is_matched = |sig: SigId| {
            let source = &plan.sigs[sig.index()];
            let constants = plan.families[sig.index()].constants.len();
            !matches!(source, SigSource::Constant(_) | SigSource::Nothing | SigSource::Parents)
                && self.state[sig].len() > constants
        };
        spec.sig_ids().any(is_matched)
            || !self.census.placed.is_empty()
            || spec
                .field_ids()
                .any(|field| plan.fields[field.index()].is_some() && !self.state[field].is_empty())
            || self.arguments.iter().flatten().any(|argument| !argument.value.is_empty())
    }
}

fn never_seen(NameUse { name, span, is_field, near, .. }: &NameUse, is_refused: bool) -> Diagnostic {
    let noun = if *is_field { "field" } else { "type" };
    let message = format!("no dump has a {noun} `{name}`");
    let escape = format!("if it may be absent, write raw/{noun}[\"{name}\"]");
    match &near[..] {
        [] if !is_field && !is_refused => Diagnostic::warning(message).at(*span, ""),
        [] => Diagnostic::error(message).at(*span, "").help(escape),
        near => Diagnostic::error(message)
            .at(*span, "")
            .help(format!("did you mean {}?", names::listing(near)))
            .help(escape),
    }
}

fn two_spellings(rules: &MappingRules, first: &Spelled, second: &Spelled) -> Diagnostic {
    let (field, constant) = (rules.spec.field_name(first.field), &rules.spec[first.constant].name);
    let texts = format!("{:?} in one dump and {:?} in another", first.text, second.text);
    Diagnostic::error(format!("`{field}` holds {texts}, and only one of them can be `{constant}`"))
        .at(rules.spec[first.field].span, "")
        .help(exact_spelling(constant))
}

fn always_empty(rules: &MappingRules, sig: SigId, lookalike: Option<&Lookalike>) -> Diagnostic {
    let name = &rules.spec[sig].name;
    let message = format!("`{name}` was empty in every dump");
    let refuse = |question: String, ty: &str| {
        Diagnostic::error(message.clone())
            .help(format!("{question} Then write {name} = \"{ty}\" under [sig] in the mapping"))
            .help(format!("if it may be absent, write {name} = 'raw/type[\"{name}\"]' there"))
    };
    let diagnostic = match lookalike {
        None => Diagnostic::warning(message),
        Some(Lookalike::Name(ty)) => refuse(format!("did you mean `{ty}`?"), ty),
        Some(Lookalike::Fields(ty)) => refuse(format!("did you mean `{ty}`, which has its fields?"), ty),
        Some(Lookalike::Inline(ty)) => Diagnostic::error(message)
            .help(format!("the program's `{ty}` is read as a plain value, which is no object and has no fields"))
            .help("declare a field that holds one, as an `Int`, a `String`, an `enum` or a signature with no fields"),
        Some(Lookalike::Constant(constant) | Lookalike::Namesake(constant)) => Diagnostic::error(message)
            .help(format!("the program's `{constant}` is a constant: declare `one sig {name}`, or an `enum`"))
            .help(format!("its atom always exists, so speak of the fields that hold it, as in `x.state != {name}`")),
        Some(Lookalike::Kind(tag)) => Diagnostic::error(message)
            .help(match tag {
                Some(tag) => format!("to choose its objects by a field, write {name} = {{ {tag} }} under [sig] in the mapping"),
                None => "objects of its parent have its fields: choose them by a tag or an expression under [sig] in the mapping".to_owned(),
            })
            .help(format!("if it may be absent, write {name} = 'raw/type[\"{name}\"]' there")),
        Some(Lookalike::Tag(tag)) => Diagnostic::error(message).help(format!("did you mean the tag {tag}?")),
    };
    diagnostic.at(place(rules, sig), "what is said of its atoms was not tested")
}

fn own_sigs(rules: &MappingRules) -> impl Iterator<Item = SigId> {
    rules
        .spec
        .sig_ids()
        .filter(|&sig| !rules.is_builtin(sig) && !matches!(rules.sigs[sig.index()], MappingRule::Free))
}

fn place(rules: &MappingRules, sig: SigId) -> Span {
    match &rules.sigs[sig.index()] {
        MappingRule::Line(line) | MappingRule::Tagged(Tag { member: line, .. }) => line.span,
        _ => rules.spec[sig].span,
    }
}

pub(crate) fn no_match(rules: &MappingRules, heap: Option<&Heap>) -> Diagnostic {
    let sigs = names::listing(own_sigs(rules).map(|sig| &rules.spec[sig].name));
    let mut error = Diagnostic::error(match sigs.as_str() {
        "" => "the specification has no signature, so it matches no object".to_owned(),
        sigs => format!("no signature matches any object; the signatures are {sigs}"),
    });
    let is_mapped = |sig: &SigId| matches!(rules.sigs[sig.index()], MappingRule::Line(_));
    if let Some(sig) = own_sigs(rules).find(is_mapped).or(own_sigs(rules).next()) {
        error = error.at(place(rules, sig), "");
    }
    let types = heap.map(|heap| TypeLineages::new(heap).simple_names()).unwrap_or_default();
    if types.is_empty() {
        return error;
    }
    let is_library = |name: &&str| {
        let mut types = heap.iter().flat_map(|heap| heap.types()).map(embee_heap::HeapType::name);
        types.any(|ty| names::is_standard(ty) && names::simple_name(ty) == *name)
    };
    let unmapped = own_sigs(rules).filter(|sig| !is_mapped(sig));
    let advice = match unmapped.map(|sig| rules.spec[sig].name.as_str()).find(is_library) {
        Some(name) => format!(
            "a library's type must be asked for: write {name} = \"{name}\" under [sig] in the mapping"
        ),
        None => "a mapping file can rename them: `embee map SPEC DUMP -o FILE` writes one".to_owned(),
    };
    error.help(format!("the dump has the types {}", names::listing(types))).help(advice)
}
