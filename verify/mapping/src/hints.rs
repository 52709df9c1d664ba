//! What a capture must add to its dumps for a mapping to work.
//!
//! A capture runs before any heap exists, so the hints come from the specification and the mapping alone. For
//! example, `Order.total = { call = "total" }` asks the capture to call `total`, and the literal `"open"` in
//! a fact asks redaction to spare that string.
//!
//! Invariant: a hint may ask for more than the mapping will read, but never for less.

use embee_spec::{Multiplicity, SigId};

use crate::datum::Datum;
use crate::names;
use crate::rules::{Line, MappingRule, MappingRules, Tag};

/// They are drawn from the text alone, so some may fit nothing in the program.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct CaptureHints {
    /// Types whose own fields are wanted, even if they belong to a library.
    pub internals: Vec<String>,
    pub lengths: Vec<LengthHint>,
    /// Static fields, each as `Type.field`.
    pub statics: Vec<String>,
    /// Strings that the specification or the mapping compares with.
    pub literals: Vec<String>,
    /// Names that a string or a key may spell, in any case and with any separators.
    pub names: Vec<String>,
    pub calls: Vec<GetterHint>,
}

/// A getter or a method without arguments, whose result is wanted as the field `name()`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct GetterHint {
    /// `None` for any type that has it.
    pub owner: Option<String>,
    pub name: String,
}

/// The array `owner.field` has as many items as `owner.length` says.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LengthHint {
    pub owner: String,
    pub field: String,
    pub length: String,
}

impl CaptureHints {
    pub(crate) fn new(rules: &MappingRules) -> Self {
        let mut hints = Self { literals: rules.literals.clone(), ..Self::default() };
        rules.lines().for_each(|line| hints.scan(line));
        for rule in &rules.lengths {
            let [field, length] = [&rule.field, &rule.length].map(|line| line.text.clone());
            hints.lengths.push(LengthHint { owner: rule.owner.clone(), field, length });
            hints.internals.push(rule.owner.clone());
        }
        hints.add_singletons(rules);
        hints.add_calls(rules);
        let spec = &rules.spec;
        for rule in &rules.sigs {
            if let MappingRule::Tagged(Tag { value: Datum::Text(text), .. }) = rule {
                hints.literals.push(text.to_string());
            }
        }
        let sigs = spec.sig_ids().filter(|&sig| !rules.is_builtin(sig)).map(|sig| &spec[sig].name);
        let fields = spec.field_ids().filter(|&field| rules.is_read(field)).map(|field| &spec[field].name);
        hints.names.extend(sigs.chain(fields).cloned());
        for list in [&mut hints.internals, &mut hints.statics, &mut hints.literals, &mut hints.names] {
            list.sort_unstable();
            list.dedup();
        }
        hints
    }

    fn scan(&mut self, line: &Line) {
        self.literals.extend(line.literals().map(str::to_owned));
        self.names.extend(line.names().map(str::to_owned));
        for path in line.paths().filter(|path| !path.starts_with("this.")) {
            let parts: Vec<_> = path.split('.').collect();
            let is_type = |part: &&str| names::simple_name(part).starts_with(char::is_uppercase);
            let Some(last) = parts.iter().position(is_type) else { continue };
            let ty = parts[..=last].join(".");
            self.statics.extend(parts.get(last + 1).map(|field| format!("{ty}.{field}")));
            self.internals.push(ty);
        }
    }

    fn add_calls(&mut self, rules: &MappingRules) {
        let spec = &rules.spec;
        let type_name = |sig: SigId| match &rules.sigs[sig.index()] {
            _ if spec[sig].is_subset() => None,
            MappingRule::ByName => Some(spec[sig].name.clone()),
            MappingRule::Line(line) if line.is_type_name() => Some(line.text.clone()),
            _ => None,
        };
        for (field, rule) in spec.fields.iter().zip(&rules.fields) {
            let MappingRule::Line(line) = rule else { continue };
            let Some(name) = line.called() else { continue };
            let owners = spec.sig_ids().filter(|&sig| spec.is_under(sig, field.owner));
            self.calls.extend(owners.map(|sig| GetterHint { owner: type_name(sig), name: name.to_owned() }));
        }
        self.calls.sort_unstable();
        self.calls.dedup();
    }

    /// A `one sig` may be a class of static fields.
    fn add_singletons(&mut self, rules: &MappingRules) {
        let spec = &rules.spec;
        let text = |rule: &MappingRule, name: &str| {
            if let MappingRule::Line(line) = rule { line.text.clone() } else { name.to_owned() }
        };
        for sig in spec
            .sig_ids()
            .filter(|&sig| spec[sig].multiplicity == Some(Multiplicity::One) && !rules.is_builtin(sig))
        {
            let name = text(&rules.sigs[sig.index()], &spec[sig].name);
            let fields = spec.field_ids().filter(|&field| spec[field].owner == sig && rules.is_read(field));
            let fields = fields.map(|field| text(&rules.fields[field.index()], &spec[field].name));
            self.statics.extend(
                fields.filter(|field| names::is_identifier(field)).map(|field| format!("{name}.{field}")),
            );
        }
    }
}
