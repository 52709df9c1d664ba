//! Signatures and fields, and their text.

mod concise;
mod fields;
mod hierarchy;

use std::collections::BTreeSet;
use std::fmt::Write;

use crate::InferError;
use crate::names::Taken;
use crate::survey::DumpSurvey;

pub type SigIndex = usize;

const LEFT_OUT_SHOWN: usize = 12;

#[derive(Clone, Default)]
pub struct Schema {
    pub sigs: Vec<InferredSig>,
    pub fields: Vec<InferredField>,
    enums: Vec<(String, BTreeSet<String>)>,
    /// What has no declaration, and why.
    pub left_out: Vec<String>,
    taken: Taken,
}

#[derive(Clone)]
pub struct InferredSig {
    pub name: String,
    pub parent: Option<SigIndex>,
    /// The program's type, unless the signature only groups others or takes plain values.
    type_name: Option<String>,
    is_abstract: bool,
    is_one: bool,
    /// Its line in the mapping, if it needs one.
    line: Option<String>,
    /// It is left out of the text.
    is_dropped: bool,
}

#[derive(Clone)]
pub struct InferredField {
    pub owner: SigIndex,
    pub name: String,
    pub form: FieldForm,
    pub target: FieldTarget,
    /// How many different integers its values could have been.
    pub integer_range: f64,
    /// Its line in the mapping, if it needs one.
    line: Option<String>,
}

#[derive(Clone, PartialEq)]
pub enum FieldForm {
    One,
    Lone,
    Set,
    Seq,
    /// A list of lists.
    Rows,
    Map {
        key: FieldTarget,
        many: bool,
    },
}

#[derive(Clone, Copy, PartialEq)]
pub enum FieldTarget {
    Sig(SigIndex),
    Enum(usize),
    Int,
    Decimal,
    Instant,
    String,
    Bool,
}

impl Schema {
    pub fn new(survey: &DumpSurvey) -> Result<Self, InferError> {
        let mut schema = Self::default();
        // A signature of one of these names would hide the built-in one.
        schema.taken.claim("Decimal");
        schema.taken.claim("Instant");
        schema.add_hierarchy(survey);
        if schema.sigs.is_empty() {
            return Err(InferError::NoTypes);
        }
        schema.add_fields(survey);
        Ok(schema)
    }

    /// The signature, then its ancestors.
    pub fn ancestry(&self, sig: SigIndex) -> impl Iterator<Item = SigIndex> + '_ {
        std::iter::successors(Some(sig), |&sig| self.sigs[sig].parent)
    }

    pub fn family(&self, sig: SigIndex) -> SigIndex {
        self.ancestry(sig).last().unwrap_or(sig)
    }

    /// Whether the signature matches no type, and takes whatever plain values reach it.
    pub fn is_open(&self, sig: SigIndex) -> bool {
        self.sigs[sig].type_name.is_none() && !self.sigs[sig].is_abstract
    }

    pub fn overlap(&self, a: SigIndex, b: SigIndex) -> bool {
        self.ancestry(a).any(|sig| sig == b) || self.ancestry(b).any(|sig| sig == a)
    }

    pub fn target_name(&self, target: FieldTarget) -> &str {
        match target {
            FieldTarget::Sig(sig) => &self.sigs[sig].name,
            FieldTarget::Enum(index) => &self.enums[index].0,
            FieldTarget::Int => "Int",
            FieldTarget::Decimal => "Decimal",
            FieldTarget::Instant => "Instant",
            FieldTarget::String => "String",
            FieldTarget::Bool => "Bool",
        }
    }

    /// The values of an enum or a Boolean, and none for any other target.
    pub fn constants(&self, target: FieldTarget) -> Vec<&str> {
        match target {
            FieldTarget::Enum(index) => self.enums[index].1.iter().map(String::as_str).collect(),
            FieldTarget::Bool => vec!["True", "False"],
            _ => Vec::new(),
        }
    }

    pub fn leave_out(&mut self, owner: SigIndex, field: &str, reason: &str) {
        self.left_out.push(format!("{}.{field}: {reason}", self.sigs[owner].name));
    }

    /// The same with integers for decimals and instants. They are ordered alike, and a solver can choose them.
    pub fn for_search(&self) -> Self {
        let mut schema = self.clone();
        for field in &mut schema.fields {
            let key = if let FieldForm::Map { key, .. } = &mut field.form { Some(key) } else { None };
            for target in key.into_iter().chain([&mut field.target]) {
                if matches!(target, FieldTarget::Decimal | FieldTarget::Instant) {
                    *target = FieldTarget::Int;
                }
            }
        }
        schema
    }

    pub fn text(&self) -> String {
        let mut text = String::new();
        let uses = |target| {
            self.fields.iter().any(|field| {
                field.target == target || matches!(field.form, FieldForm::Map { key, .. } if key == target)
            })
        };
        let modules = [
            (FieldTarget::Decimal, "embee/decimal"),
            (FieldTarget::Instant, "embee/time"),
            (FieldTarget::Bool, "util/boolean"),
        ];
        for (_, module) in modules.into_iter().filter(|&(target, _)| uses(target)) {
            let _ = writeln!(text, "open {module}");
        }
        if !text.is_empty() {
            text.push('\n');
        }
        for (_, (name, constants)) in
            self.enums.iter().enumerate().filter(|&(index, _)| uses(FieldTarget::Enum(index)))
        {
            let _ = writeln!(
                text,
                "enum {name} {{ {} }}",
                constants.iter().map(String::as_str).collect::<Vec<_>>().join(", ")
            );
        }
        let mut order: Vec<_> = (0..self.sigs.len()).collect();
        order.sort_by_key(|&sig| {
            self.ancestry(sig)
                .collect::<Vec<_>>()
                .into_iter()
                .rev()
                .map(|sig| &self.sigs[sig].name)
                .collect::<Vec<_>>()
        });
        let is_unused = |sig: SigIndex| self.is_open(sig) && !uses(FieldTarget::Sig(sig));
        for sig in order {
            if !is_unused(sig) && !self.sigs[sig].is_dropped {
                text += &self.declaration(sig);
            }
        }
        if !self.left_out.is_empty() {
            text += "\n// Left out:\n";
            for line in self.left_out.iter().take(LEFT_OUT_SHOWN) {
                let _ = writeln!(text, "//   {}", line.escape_debug());
            }
            if self.left_out.len() > LEFT_OUT_SHOWN {
                let _ = writeln!(text, "//   and {} more", self.left_out.len() - LEFT_OUT_SHOWN);
            }
        }
        text
    }

    /// The mapping file. It is empty if the defaults find everything.
    pub fn mapping(&self) -> String {
        let line = |name: String, line: &Option<String>| {
            Some(format!("{name} = {}\n", toml::Value::from(line.as_deref()?)))
        };
        let sigs = self
            .sigs
            .iter()
            .filter(|sig| !sig.is_dropped)
            .filter_map(|sig| line(sig.name.clone(), &sig.line));
        let fields = self.fields.iter();
        let fields = fields
            .filter_map(|field| line(format!("{}.{}", self.sigs[field.owner].name, field.name), &field.line));
        let tables = [("sig", sigs.collect::<String>()), ("field", fields.collect())];
        let tables = tables
            .iter()
            .filter(|(_, lines)| !lines.is_empty())
            .map(|(name, lines)| format!("[{name}]\n{lines}"));
        tables.collect::<Vec<_>>().join("\n")
    }

    fn declaration(&self, index: SigIndex) -> String {
        let sig = &self.sigs[index];
        let qualifier = if sig.is_abstract {
            "abstract "
        } else if sig.is_one {
            "one "
        } else {
            ""
        };
        let parent =
            sig.parent.map(|parent| format!(" extends {}", self.sigs[parent].name)).unwrap_or_default();
        let fields: Vec<_> = self
            .fields
            .iter()
            .filter(|field| field.owner == index)
            .map(|field| format!("  {}: {}", field.name, self.bound(field)))
            .collect();
        let body = if fields.is_empty() { String::new() } else { format!("\n{}\n", fields.join(",\n")) };
        format!("{qualifier}sig {}{parent} {{{body}}}\n", sig.name)
    }

    fn bound(&self, field: &InferredField) -> String {
        let target = self.target_name(field.target);
        match field.form {
            FieldForm::One => format!("one {target}"),
            FieldForm::Lone => format!("lone {target}"),
            FieldForm::Set => format!("set {target}"),
            FieldForm::Seq => format!("seq {target}"),
            FieldForm::Rows => format!("Int -> Int -> lone {target}"),
            FieldForm::Map { key, many } => {
                format!("{} -> {} {target}", self.target_name(key), if many { "set" } else { "lone" })
            }
        }
    }
}
