//! What all the heaps of a run have shown together. One heap may be empty; all of them may not.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, PoisonError};

use embee_heap::Heap;
use embee_spec::{Diagnostic, Kind, SigId, SigKind, Span};

use crate::plan::{Plan, SigSource, Types};
use crate::raw::Use;
use crate::rules::{Rule, Rules};
use crate::{Mapped, names};

pub(crate) struct Record {
    /// An empty state is one step of something larger.
    is_over_time: bool,
    has_heap: AtomicBool,
    has_match: AtomicBool,
    /// By signature.
    has_atom: Vec<AtomicBool>,
    /// The program's names in the mapping, by place. One is vouched for if it was in any heap.
    uses: Mutex<BTreeMap<Span, Use>>,
    /// For a signature that matched no type by name, a type of which it may be a misspelling.
    lookalikes: Mutex<BTreeMap<SigId, String>>,
}

/// What to make of a type that no heap had.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Absence {
    /// The heaps may be too few to have it.
    Tolerated,
    Refused,
}

/// Writes only once, so that threads do not fight over the cache line.
fn raise(flag: &AtomicBool) {
    if !is_raised(flag) {
        flag.store(true, Ordering::Relaxed);
    }
}

fn is_raised(flag: &AtomicBool) -> bool {
    flag.load(Ordering::Relaxed)
}

impl Record {
    pub fn new(rules: &Rules) -> Self {
        Self {
            is_over_time: rules.spec.has_var() || !rules.contracts.is_empty(),
            has_heap: AtomicBool::new(false),
            has_match: AtomicBool::new(false),
            has_atom: rules.sigs.iter().map(|_| AtomicBool::new(false)).collect(),
            uses: Mutex::default(),
            lookalikes: Mutex::default(),
        }
    }

    pub fn note_plan(&self, plan: &Plan) {
        self.lookalikes
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .extend(plan.lookalikes.iter().cloned());
        let mut uses = self.uses.lock().unwrap_or_else(PoisonError::into_inner);
        for used in &plan.uses {
            let known = uses.entry(used.span).or_insert_with(|| used.clone());
            known.is_vouched |= used.is_vouched;
            if known.near.is_empty() {
                known.near.clone_from(&used.near);
            }
        }
    }

    /// A state with nothing of the program in it is an error, unless it is a step of a run.
    pub fn note_state(&self, rules: &Rules, mapped: &Mapped) -> Result<(), Diagnostic> {
        let metadata = mapped.heap.metadata();
        if mapped.has_match() || !mapped.unknown.is_empty() {
            raise(&self.has_match);
        } else if !self.is_over_time && (mapped.heap.object_count() > 0 || metadata.seq.is_none()) {
            return Err(no_match(rules, Some(&mapped.heap)));
        }
        raise(&self.has_heap);
        let filled = self.has_atom.iter().zip(&mapped.state.sigs).filter(|(_, atoms)| !atoms.is_empty());
        filled.for_each(|(flag, _)| raise(flag));
        Ok(())
    }

    pub fn review(&self, rules: &Rules, absence: Absence) -> Vec<Diagnostic> {
        if !is_raised(&self.has_match) {
            return is_raised(&self.has_heap).then(|| no_match(rules, None)).into_iter().collect();
        }
        let uses = self.uses.lock().unwrap_or_else(PoisonError::into_inner);
        let lookalikes = self.lookalikes.lock().unwrap_or_else(PoisonError::into_inner);
        let is_refused = absence == Absence::Refused;
        let unseen = uses.values().filter(|used| !used.is_vouched);
        let unseen = unseen.map(|used| never_seen(used, is_refused && !self.had_no_candidate(rules, used)));
        let empty = own_sigs(rules).filter(|&sig| self.stayed_empty(sig));
        let empty = empty.map(|sig| always_empty(rules, sig, lookalikes.get(&sig).filter(|_| is_refused)));
        unseen.chain(empty).collect()
    }

    fn stayed_empty(&self, sig: SigId) -> bool {
        !is_raised(&self.has_atom[sig.index()])
    }

    /// Whether the name is the line of a subset signature, with no object that could have had such a field.
    fn had_no_candidate(&self, rules: &Rules, used: &Use) -> bool {
        let is_empty = |parent: &Kind| matches!(*parent, Kind::Sig(parent) if self.stayed_empty(parent));
        own_sigs(rules).filter(|&sig| place(rules, sig) == used.span).any(|sig| {
            matches!(&rules.spec[sig].kind, SigKind::Subset { parents, .. } if parents.iter().all(is_empty))
        })
    }
}

impl Mapped {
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
