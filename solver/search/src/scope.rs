//! Alloy's rules for the bounds that a scope leaves unsaid.

use std::ops::RangeInclusive;

use embee_spec::{Diagnostic, Multiplicity, Scope, SigId, SigKind, SigScope, TypedSpec};
use embee_state::Integers;

const DEFAULT_SIZE: u32 = 3;
const DEFAULT_BIT_WIDTH: u32 = 4;
const DEFAULT_MAX_SEQ: u32 = 4;
const DEFAULT_STEPS: u32 = 10;
const WIDEST: u32 = 30;

/// A scope with nothing left to derive.
#[derive(Clone, Debug)]
pub struct Sizes {
    /// By signature: the most atoms that it may have. `None` for a subset signature.
    pub most: Vec<Option<u32>>,
    pub exact: Vec<bool>,
    pub integers: Integers,
    /// `String` has at least this many atoms.
    pub strings: u32,
    /// How many states a trace may have; `None` if nothing is `var`.
    pub steps: Option<RangeInclusive<u32>>,
}

impl Sizes {
    pub fn derive(spec: &TypedSpec, scope: &Scope) -> Result<Self, Diagnostic> {
        if let Some(reason) = &scope.unsupported {
            return Err(reason.clone());
        }
        let steps = scope.steps.clone().unwrap_or(1..=DEFAULT_STEPS);
        let most_steps = (*steps.end()).max(1);
        let mut sizes = Self {
            most: vec![None; spec.sigs.len()],
            exact: vec![false; spec.sigs.len()],
            integers: integers(scope)?,
            strings: scope.strings.unwrap_or(0),
            steps: spec.has_var().then(|| (*steps.start()).clamp(1, most_steps)..=most_steps),
        };
        scope.sigs.iter().try_for_each(|entry| sizes.state(spec, entry))?;
        for sig in spec.primary_sigs().filter(|&sig| !spec[sig].is_var) {
            if matches!(spec[sig].multiplicity, Some(Multiplicity::One | Multiplicity::Lone)) {
                sizes.most[sig.index()].get_or_insert(1);
                sizes.exact[sig.index()] |= spec[sig].multiplicity == Some(Multiplicity::One);
            }
        }
        while sizes.share_out_abstract(spec) || sizes.apply_overall(spec, scope)? || sizes.inherit(spec) {}
        for sig in spec.primary_sigs() {
            sizes.exact[sig.index()] |= spec[sig].is_exact;
        }
        sizes.make_room_for_exact_extensions(spec);
        Ok(sizes)
    }

    fn state(&mut self, spec: &TypedSpec, entry: &SigScope) -> Result<(), Diagnostic> {
        let (sig, count) = (&spec[entry.sig], entry.count);
        let fault = match (sig.multiplicity, sig.is_var, self.most[entry.sig.index()]) {
            _ if sig.is_subset() => "is a subset signature, so it takes no scope".to_owned(),
            _ if sig.is_enum => "is an enum, so it takes no scope".to_owned(),
            (Some(Multiplicity::One), false, _) if count != 1 => {
                "is declared `one`, so its scope must be 1".to_owned()
            }
            (Some(Multiplicity::Lone), false, _) if count > 1 => {
                "is declared `lone`, so its scope must be 0 or 1".to_owned()
            }
            (Some(Multiplicity::One | Multiplicity::Some), ..) if count == 0 => {
                "cannot be empty, so its scope must be at least 1".to_owned()
            }
            (.., Some(earlier)) if earlier != count => format!("already has a scope of {earlier}"),
            _ => {
                self.most[entry.sig.index()] = Some(count);
                self.exact[entry.sig.index()] |= entry.exact;
                return Ok(());
            }
        };
        Err(Diagnostic::error(format!("`{}` {fault}", sig.name)).at(entry.span, ""))
    }

    /// An abstract signature is the sum of its extensions, so all but one of those sizes give the last.
    fn share_out_abstract(&mut self, spec: &TypedSpec) -> bool {
        let mut changed = false;
        for parent in
            spec.primary_sigs().filter(|&sig| spec[sig].is_abstract && spec.extensions(sig).next().is_some())
        {
            let missing: Vec<SigId> =
                spec.extensions(parent).filter(|sig| self.most[sig.index()].is_none()).collect();
            let sum =
                spec.extensions(parent).filter_map(|sig| self.most[sig.index()]).fold(0, u32::saturating_add);
            match (self.most[parent.index()], &missing[..]) {
                (None, []) => self.most[parent.index()] = Some(sum),
                (Some(total), [last]) => self.most[last.index()] = Some(total.saturating_sub(sum)),
                _ => continue,
            }
            changed = true;
        }
        changed
    }

    fn apply_overall(&mut self, spec: &TypedSpec, scope: &Scope) -> Result<bool, Diagnostic> {
        let names_none = scope.sigs.is_empty() && scope.strings.is_none();
        let overall = scope.overall.or(names_none.then_some(DEFAULT_SIZE));
        let is_unbounded =
            |sig: &SigId| spec[*sig].kind == SigKind::TopLevel && self.most[sig.index()].is_none();
        let unbounded: Vec<SigId> = spec.sig_ids().filter(is_unbounded).collect();
        for &sig in &unbounded {
            let size = if spec[sig].is_enum { Some(0) } else { overall };
            self.most[sig.index()] = Some(size.ok_or_else(|| {
                let name = &spec[sig].name;
                Diagnostic::error(format!("the scope does not bound `{name}`")).at(scope.span, "").help(
                    format!(
                        "add a number for it, as in `3 {name}`, or one for all the rest, as in `3 but ...`"
                    ),
                )
            })?);
        }
        Ok(!unbounded.is_empty())
    }

    fn inherit(&mut self, spec: &TypedSpec) -> bool {
        let mut changed = false;
        for sig in spec.sig_ids() {
            if let (SigKind::Extends(parent), None) = (&spec[sig].kind, self.most[sig.index()]) {
                self.most[sig.index()] = self.most[parent.index()];
                changed |= self.most[sig.index()].is_some();
            }
        }
        changed
    }

    fn make_room_for_exact_extensions(&mut self, spec: &TypedSpec) {
        let mut needed = vec![0_u32; spec.sigs.len()];
        for sig in spec.primary_sigs().rev() {
            let most = self.most[sig.index()].unwrap_or(0).max(needed[sig.index()]);
            self.most[sig.index()] = Some(most);
            if let SigKind::Extends(parent) = spec[sig].kind {
                let certain = if self.exact[sig.index()] { most } else { needed[sig.index()] };
                needed[parent.index()] = needed[parent.index()].saturating_add(certain);
            }
        }
    }

    pub fn bit_width(&self) -> u32 {
        match self.integers {
            Integers::Wrapping { bit_width, .. } => bit_width,
            Integers::Exact => 0,
        }
    }

    pub(crate) fn with_bit_width(&self, bits: u32) -> Self {
        let mut sizes = self.clone();
        if let Integers::Wrapping { bit_width, .. } = &mut sizes.integers {
            *bit_width = bits;
        }
        sizes
    }

    /// Every limit on a result, as in `3 Node, exactly 2 Key, 4-bit Int`.
    pub fn describe(&self, spec: &TypedSpec) -> String {
        let is_telling = |&sig: &SigId| match spec[sig].kind {
            _ if spec[sig].is_enum
                || (spec[sig].multiplicity == Some(Multiplicity::One) && !spec[sig].is_var) =>
            {
                false
            }
            SigKind::Extends(parent) => {
                self.exact[sig.index()] || self.most[sig.index()] < self.most[parent.index()]
            }
            _ => true,
        };
        let bound = |sig: SigId| {
            let exactly = if self.exact[sig.index()] { "exactly " } else { "" };
            format!("{exactly}{} {}", self.most[sig.index()].unwrap_or(0), spec[sig].name)
        };
        let mut parts: Vec<String> = spec.primary_sigs().filter(is_telling).map(bound).collect();
        if let Integers::Wrapping { bit_width, max_seq } = self.integers {
            parts.push(format!("{bit_width}-bit Int"));
            let has_seq = spec
                .fields
                .iter()
                .flat_map(|field| field.products.iter().flatten())
                .any(|&kind| kind == embee_spec::Kind::SeqInt);
            if has_seq {
                parts.push(format!("{max_seq} seq"));
            }
        }
        if self.strings > 0 {
            parts.push(format!("{} String", self.strings));
        }
        parts.extend(self.steps.as_ref().map(|steps| match (*steps.start(), *steps.end()) {
            (least, u32::MAX) => format!("{least}.. steps"),
            (1, most) => format!("{most} steps"),
            (least, most) => format!("{least}..{most} steps"),
        }));
        parts.join(", ")
    }
}

fn integers(scope: &Scope) -> Result<Integers, Diagnostic> {
    let bit_width = scope.bit_width.unwrap_or(DEFAULT_BIT_WIDTH);
    if bit_width > WIDEST {
        return Err(Diagnostic::error(format!("`Int` may have at most {WIDEST} bits")).at(scope.span, ""));
    }
    let greatest = ((1_u32 << bit_width) / 2).saturating_sub(1);
    let max_seq = scope.max_seq.unwrap_or(scope.overall.unwrap_or(DEFAULT_MAX_SEQ).min(greatest));
    if max_seq > greatest {
        let message = format!("with {bit_width}-bit integers a sequence has at most {greatest} elements");
        return Err(Diagnostic::error(message).at(scope.span, "").help("raise the scope of `Int`"));
    }
    Ok(Integers::Wrapping { bit_width, max_seq })
}
