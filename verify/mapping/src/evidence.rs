//! What several states have shown together. One state may lack a type or a member; all of them may not.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use embee_heap::Heap;
use embee_spec::{Diagnostic, Diagnostics, Kind, SigId, SigKind, Span};

use crate::plan::{SigSource, Types};
use crate::raw::Use;
use crate::rules::{Rule, Rules};
use crate::{Mapped, Mapping, names};

/// What the states of one mapping have shown so far. It can be shared by threads.
pub struct Evidence {
    rules: Arc<Rules>,
    seen: Mutex<Seen>,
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
struct Seen {
    has_state: bool,
    has_match: bool,
    /// By signature.
    has_atom: Vec<bool>,
    /// The program's names in the mapping, by place. One is vouched for if it was in any heap.
    uses: BTreeMap<Span, Use>,
    /// For a signature that matched no type by name, a type of which it may be a misspelling.
    lookalikes: BTreeMap<SigId, String>,
}

impl Evidence {
    pub fn new(mapping: &Mapping) -> Self {
        let seen = Seen {
            has_state: false,
            has_match: false,
            has_atom: vec![false; mapping.rules.sigs.len()],
            uses: BTreeMap::new(),
            lookalikes: BTreeMap::new(),
        };
        Self { rules: mapping.rules.clone(), seen: Mutex::new(seen) }
    }

    /// The state must come from the same mapping. Noting it again changes nothing.
    pub fn note(&self, mapped: &Mapped) {
        let (plan, has_match) = (&mapped.census.plan, mapped.has_match() || !mapped.unknown.is_empty());
        let mut seen = self.lock();
        seen.has_state = true;
        seen.has_match |= has_match;
        seen.add_atoms(mapped.state.sigs.iter().map(|atoms| !atoms.is_empty()));
        seen.add_uses(&plan.uses);
        seen.add_lookalikes(plan.lookalikes.iter().map(|(sig, ty)| (sig, ty)));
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
        seen.add_lookalikes(&other.lookalikes);
    }

    /// Warnings, and errors that forbid a pass.
    pub fn review(&self, extent: Extent) -> Diagnostics {
        Diagnostics { sources: self.rules.sources.clone(), items: self.lock().review(&self.rules, extent) }
    }

    fn lock(&self) -> MutexGuard<'_, Seen> {
        self.seen.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Seen {
    fn add_atoms(&mut self, has_atom: impl IntoIterator<Item = bool>) {
        self.has_atom.iter_mut().zip(has_atom).for_each(|(known, new)| *known |= new);
    }

    fn add_uses<'a>(&mut self, uses: impl IntoIterator<Item = &'a Use>) {
        for used in uses {
            let known = self.uses.entry(used.span).or_insert_with(|| used.clone());
            known.is_vouched |= used.is_vouched;
            if known.near.is_empty() {
                known.near.clone_from(&used.near);
            }
        }
    }

    fn add_lookalikes<'a>(&mut self, lookalikes: impl IntoIterator<Item = (&'a SigId, &'a String)>) {
        for (&sig, ty) in lookalikes {
            self.lookalikes.entry(sig).or_insert_with(|| ty.clone());
        }
    }

    fn review(&self, rules: &Rules, extent: Extent) -> Vec<Diagnostic> {
        if !self.has_match {
            return self.has_state.then(|| no_match(rules, None)).into_iter().collect();
        }
        let is_whole = extent == Extent::Whole;
        let unseen = self.uses.values().filter(|used| !used.is_vouched);
        let unseen = unseen.map(|used| never_seen(used, is_whole && !self.had_no_candidate(rules, used)));
        let empty = own_sigs(rules).filter(|&sig| !self.has_atom[sig.index()]);
        unseen.chain(empty.map(|sig| always_empty(rules, sig, self.lookalikes.get(&sig)))).collect()
    }

    /// Whether the name is the line of a subset signature, with no object that could have had such a field.
    fn had_no_candidate(&self, rules: &Rules, used: &Use) -> bool {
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
            || spec
                .field_ids()
                .any(|field| plan.fields[field.index()].is_some() && !self.state[field].is_empty())
            || self.arguments.iter().flatten().any(|argument| !argument.value.is_empty())
    }
}

fn never_seen(Use { name, span, is_field, near, .. }: &Use, is_refused: bool) -> Diagnostic {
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

fn always_empty(rules: &Rules, sig: SigId, lookalike: Option<&String>) -> Diagnostic {
    let name = &rules.spec[sig].name;
    let message = format!("`{name}` was empty in every dump");
    let diagnostic = match lookalike {
        None => Diagnostic::warning(message),
        Some(ty) => Diagnostic::error(message)
            .help(format!("did you mean `{ty}`? Then write {name} = \"{ty}\" under [sig] in the mapping"))
            .help(format!("if it may be absent, write {name} = 'raw/type[\"{name}\"]' there")),
    };
    diagnostic.at(place(rules, sig), "what is said of its atoms was not tested")
}

fn own_sigs(rules: &Rules) -> impl Iterator<Item = SigId> {
    rules
        .spec
        .sig_ids()
        .filter(|&sig| !rules.is_builtin(sig) && !matches!(rules.sigs[sig.index()], Rule::Free))
}

fn place(rules: &Rules, sig: SigId) -> Span {
    if let Rule::Line(line) = &rules.sigs[sig.index()] { line.span } else { rules.spec[sig].span }
}

pub(crate) fn no_match(rules: &Rules, heap: Option<&Heap>) -> Diagnostic {
    let sigs = names::listing(own_sigs(rules).map(|sig| &rules.spec[sig].name));
    let mut error = Diagnostic::error(match sigs.as_str() {
        "" => "the specification has no signature, so it matches no object".to_owned(),
        sigs => format!("no signature matches any object; the signatures are {sigs}"),
    });
    let is_mapped = |sig: &SigId| matches!(rules.sigs[sig.index()], Rule::Line(_));
    if let Some(sig) = own_sigs(rules).find(is_mapped).or(own_sigs(rules).next()) {
        error = error.at(place(rules, sig), "");
    }
    let types = heap.map(|heap| Types::new(heap).simple_names()).unwrap_or_default();
    if types.is_empty() {
        return error;
    }
    let is_library = |name: &&str| {
        let mut types = heap.iter().flat_map(|heap| heap.types()).map(embee_heap::Type::name);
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
