//! Reads a mapping file into rules.
//!
//! Invariant: every table and key in the file means something. A misspelled `[feild]`, or a line for a
//! signature that the specification lacks, is an error with its place. The errors of all lines are reported
//! together.

use std::collections::BTreeSet;
use std::sync::Arc;

use embee_spec::{Diagnostic, Diagnostics, FieldId, Kind, SigId, SigKind, SourceFile, TypedSpec};
use toml::de::DeTable;

use super::entry::{self, TomlEntry};
use super::{Attributes, LengthRule, Line, MappingRule, MappingRules, Tag};
use crate::names;

const TABLES: [&str; 7] = ["sig", "field", "key", "equal", "order", "length", "contract"];

impl MappingRules {
    pub fn parse(spec: Arc<TypedSpec>, name: &str, text: &str) -> Result<Self, Diagnostics> {
        let mut rules = Self { text: text.to_owned(), ..Self::defaults(spec) };
        let source = SourceFile { name: name.to_owned(), text: text.to_owned(), builtin: false };
        let file = rules.sources.add(source);
        let document = DeTable::parse(text).map_err(|error| {
            let place = entry::span(file, error.span().unwrap_or(0..0));
            rules.fail(Diagnostic::error("the mapping is not valid TOML").at(place, error.message()))
        })?;
        let mut tables = entry::entries(file, document.get_ref());
        // A contract's parameters are looked up through the keys.
        tables.sort_by_key(|table| table.key == "contract");
        let mut errors = Vec::new();
        for table in &tables {
            match lines_of(table) {
                Ok(lines) => {
                    errors.extend(lines.iter().filter_map(|line| rules.read(&table.key, line).err()))
                }
                Err(error) => errors.push(error),
            }
        }
        rules.aim_fields();
        let expressions = rules.lines().filter(|line| !names::is_identifier(&line.text));
        let line_names: BTreeSet<_> = expressions.flat_map(Line::names).map(str::to_owned).collect();
        rules.line_names = line_names.into_iter().collect();
        if errors.is_empty() { Ok(rules) } else { Err(Diagnostics { sources: rules.sources, items: errors }) }
    }

    fn read(&mut self, table: &str, entry: &TomlEntry<'_>) -> Result<(), Diagnostic> {
        match table {
            "sig" => self.read_sig(entry),
            "field" => self.read_field(entry),
            "key" => self.attributes(entry).map(|key| self.keys.push(key)),
            "equal" if entry.says("identity") => self.find_sig(entry).map(|sig| self.by_identity.push(sig)),
            "equal" => self.attributes(entry).map(|equal| self.equals.push(equal)),
            "order" => self.read_order(entry),
            "length" => self.read_length(entry),
            _ => self.read_contract(entry),
        }
    }

    fn read_sig(&mut self, entry: &TomlEntry<'_>) -> Result<(), Diagnostic> {
        let sig = self.find_sig(entry)?;
        let refuse =
            |why: &str| Err(Diagnostic::error(format!("`{}` {why}", entry.key)).at(entry.key_span, ""));
        match self.spec[sig].kind {
            SigKind::Subset { exact: true, .. } => return refuse("is defined by the specification"),
            SigKind::Subset { .. } => {}
            _ if entry.is_free() => return refuse("cannot be free: only a signature declared with `in` can"),
            _ => {}
        }
        let rule = match entry.sole().filter(|tag| tag.key != "free") {
            Some(tag) => MappingRule::Tagged(Tag {
                value: tag.scalar().ok_or_else(|| tag.expected("a string, an integer or a Boolean"))?,
                member: Line { text: tag.key, span: tag.key_span },
            }),
            None => self.rule(entry)?,
        };
        replace(&mut self.sigs[sig.index()], rule, entry)
    }

    fn read_field(&mut self, entry: &TomlEntry<'_>) -> Result<(), Diagnostic> {
        let field = self.find_field(entry)?;
        if self.spec[field].definition.is_some() || self.is_order(field) {
            let error = Diagnostic::error(format!("`{}` is defined by the specification", entry.key));
            return Err(error.at(entry.key_span, "").at(self.spec[field].span, "defined here"));
        }
        let rule = match entry.call() {
            Some(call) => self.read_call(&call)?,
            None => self.rule(entry)?,
        };
        replace(&mut self.fields[field.index()], rule, entry)
    }

    /// A capture stores the result of calling `total` as the field `total()`.
    fn read_call(&mut self, call: &TomlEntry<'_>) -> Result<MappingRule, Diagnostic> {
        let Line { text, span } = call.line(&mut self.sources)?;
        let name = text.strip_suffix("()").unwrap_or(&text);
        if !names::is_identifier(name) {
            let message = "`call` takes the name of a getter, or of a method with no arguments";
            return Err(Diagnostic::error(message).at(span, ""));
        }
        Ok(MappingRule::Line(Line { text: format!("{name}()"), span }))
    }

    fn rule(&mut self, entry: &TomlEntry<'_>) -> Result<MappingRule, Diagnostic> {
        if entry.is_free() {
            Ok(MappingRule::Free)
        } else {
            entry.line(&mut self.sources).map(MappingRule::Line)
        }
    }

    fn attributes(&mut self, entry: &TomlEntry<'_>) -> Result<Attributes, Diagnostic> {
        Ok(Attributes { sig: self.find_sig(entry)?, lines: entry.lines(&mut self.sources)? })
    }

    fn read_order(&mut self, entry: &TomlEntry<'_>) -> Result<(), Diagnostic> {
        let sig = self.find_sig(entry)?;
        if !self.spec.orderings.iter().any(|ordering| ordering.elements == Kind::Sig(sig)) {
            let error = Diagnostic::error(format!("the specification does not order `{}`", entry.key));
            return Err(error
                .at(entry.key_span, "")
                .help(format!("add `open util/ordering[{}]`", entry.key)));
        }
        if entry.is_free() {
            self.free_orders.push(sig);
        } else {
            let order = self.attributes(entry)?;
            self.orders.push(order);
        }
        Ok(())
    }

    fn read_length(&mut self, entry: &TomlEntry<'_>) -> Result<(), Diagnostic> {
        let (owner, field) = entry.key.rsplit_once('.').ok_or_else(|| undotted(entry, "type"))?;
        let field = Line { text: field.to_owned(), span: entry.key_span };
        let length = entry.line(&mut self.sources)?;
        if !names::is_identifier(length.text.trim_start_matches('#')) {
            let error = Diagnostic::error("a length must be the name of a field of the same object");
            return Err(error.at(length.span, ""));
        }
        self.lengths.push(LengthRule { owner: owner.to_owned(), field, length });
        Ok(())
    }

    /// The root module's signature wins over another module's of the same name.
    fn find_sig(&self, entry: &TomlEntry<'_>) -> Result<SigId, Diagnostic> {
        let spec = &self.spec;
        let label = if entry.key.contains('/') { entry.key.clone() } else { format!("this/{}", entry.key) };
        let labelled = spec.sig_ids().find(|&sig| spec[sig].label == label);
        let named: Vec<_> = spec.sig_ids().filter(|&sig| spec[sig].name == entry.key).collect();
        match (labelled, &named[..]) {
            (Some(sig), _) | (None, &[sig]) => Ok(sig),
            (None, []) => {
                let own = spec.sig_ids().filter(|&sig| !self.is_builtin(sig));
                Err(entry.unknown("signature", &own.map(|sig| spec[sig].name.as_str()).collect::<Vec<_>>()))
            }
            (None, _) => {
                let labels = names::listing(named.iter().map(|&sig| &spec[sig].label));
                let error = Diagnostic::error(format!("several modules declare `{}`", entry.key));
                Err(error.at(entry.key_span, "").help(format!("write one of {labels}, in quotes")))
            }
        }
    }

    fn find_field(&self, entry: &TomlEntry<'_>) -> Result<FieldId, Diagnostic> {
        let spec = &self.spec;
        let (owner, name) = entry.key.rsplit_once('.').ok_or_else(|| undotted(entry, "signature"))?;
        let mut owner_entry = entry.clone();
        owner_entry.key = owner.to_owned();
        let owner = self.find_sig(&owner_entry)?;
        let declared = |sig| spec.field_ids().find(|&id| spec[id].owner == sig && spec[id].name == name);
        declared(owner).ok_or_else(|| {
            let own = spec.fields.iter().filter(|field| field.owner == owner);
            let own: Vec<_> = own.map(|field| field.name.as_str()).collect();
            let help = match spec.ancestry(owner).find_map(declared) {
                Some(inherited) => format!("it is inherited: write `{}`", spec.field_name(inherited)),
                None => names::suggestion(name, &own, "fields"),
            };
            let message = format!("`{}` declares no field `{name}`", spec[owner].name);
            Diagnostic::error(message).at(entry.key_span, "").help(help)
        })
    }
}

fn lines_of<'a>(table: &TomlEntry<'a>) -> Result<Vec<TomlEntry<'a>>, Diagnostic> {
    let entries = || table.table().ok_or_else(|| table.expected("a table"));
    match table.key.as_str() {
        "contract" => table.items().ok_or_else(|| table.expected("written `[[contract]]`")),
        "field" | "length" => Ok(entries()?.into_iter().flat_map(TomlEntry::flatten).collect()),
        key if TABLES.contains(&key) => entries(),
        _ => Err(table.unknown("table", &TABLES)),
    }
}

fn undotted(entry: &TomlEntry<'_>, owner: &str) -> Diagnostic {
    Diagnostic::error(format!("`{}` needs its {owner} in front", entry.key))
        .at(entry.key_span, "")
        .help(format!("write it like `Node.{}`", entry.key))
}

fn replace(slot: &mut MappingRule, rule: MappingRule, entry: &TomlEntry<'_>) -> Result<(), Diagnostic> {
    let error = Diagnostic::error(format!("`{}` is mapped twice", entry.key)).at(entry.key_span, "");
    match std::mem::replace(slot, rule) {
        MappingRule::ByName => Ok(()),
        MappingRule::Line(earlier) => Err(error.at(earlier.span, "first mapped here")),
        MappingRule::Free | MappingRule::Tagged(_) => Err(error),
    }
}
