//! Signatures and fields, and their text.

mod fields;
mod hierarchy;

use std::collections::BTreeSet;
use std::fmt::Write;

use crate::names::Taken;
use crate::survey::Survey;

pub type SigIndex = usize;

#[derive(Clone, Default)]
pub struct Schema {
    pub sigs: Vec<Sig>,
    pub fields: Vec<Field>,
    enums: Vec<(String, BTreeSet<String>)>,
    /// What has no declaration, and why.
    pub left_out: Vec<String>,
    taken: Taken,
}

#[derive(Clone)]
pub struct Sig {
    pub name: String,
    pub parent: Option<SigIndex>,
    /// The program's type, unless the signature only groups others or takes plain values.
    type_name: Option<String>,
    is_abstract: bool,
    is_one: bool,
}

#[derive(Clone)]
pub struct Field {
    pub owner: SigIndex,
    pub name: String,
    pub form: Form,
    pub target: Target,
    /// How many different integers its values could have been.
    pub integer_range: f64,
}

#[derive(Clone, PartialEq)]
pub enum Form {
    One,
    Lone,
    Set,
    Seq,
    Map { key: Target, many: bool },
}

#[derive(Clone, Copy, PartialEq)]
pub enum Target {
    Sig(SigIndex),
    Enum(usize),
    Int,
    Decimal,
    Instant,
    String,
    Bool,
}

impl Schema {
    pub fn new(survey: &Survey) -> Result<Self, String> {
        let mut schema = Self::default();
        // A signature of one of these names would hide the built-in one.
        ["Decimal", "Instant"].into_iter().for_each(|name| _ = schema.taken.claim(name));
        schema.add_hierarchy(survey);
        if schema.sigs.is_empty() {
            return Err("the dumps hold no object of a type that a signature can name".to_owned());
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

    pub fn overlap(&self, a: SigIndex, b: SigIndex) -> bool {
        self.ancestry(a).any(|sig| sig == b) || self.ancestry(b).any(|sig| sig == a)
    }

    pub fn target_name(&self, target: Target) -> &str {
        match target {
            Target::Sig(sig) => &self.sigs[sig].name,
            Target::Enum(index) => &self.enums[index].0,
            Target::Int => "Int",
            Target::Decimal => "Decimal",
            Target::Instant => "Instant",
            Target::String => "String",
            Target::Bool => "Bool",
        }
    }

    pub fn leave_out(&mut self, owner: SigIndex, field: &str, reason: &str) {
        self.left_out.push(format!("{}.{field}: {reason}", self.sigs[owner].name));
    }

    /// The same with integers for decimals and instants. They are ordered alike, and a solver can choose them.
    pub fn for_search(&self) -> Self {
        let mut schema = self.clone();
        for field in &mut schema.fields {
            let key = if let Form::Map { key, .. } = &mut field.form { Some(key) } else { None };
            for target in key.into_iter().chain([&mut field.target]) {
                if matches!(target, Target::Decimal | Target::Instant) {
                    *target = Target::Int;
                }
            }
        }
        schema
    }

    pub fn text(&self) -> String {
        let mut text = String::new();
        let uses = |target| {
            self.fields.iter().any(|field| {
                field.target == target || matches!(field.form, Form::Map { key, .. } if key == target)
            })
        };
        let modules = [
            (Target::Decimal, "embee/decimal"),
            (Target::Instant, "embee/time"),
            (Target::Bool, "util/boolean"),
        ];
        for (_, module) in modules.into_iter().filter(|&(target, _)| uses(target)) {
            let _ = writeln!(text, "open {module}");
        }
        if !text.is_empty() {
            text.push('\n');
        }
        for (_, (name, constants)) in
            self.enums.iter().enumerate().filter(|&(index, _)| uses(Target::Enum(index)))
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
        let is_unused = |sig: SigIndex| {
            self.sigs[sig].type_name.is_none() && !self.sigs[sig].is_abstract && !uses(Target::Sig(sig))
        };
        order.into_iter().filter(|&sig| !is_unused(sig)).for_each(|sig| text += &self.declaration(sig));
        if !self.left_out.is_empty() {
            text += "\n// Left out:\n";
            self.left_out.iter().for_each(|line| text += &format!("//   {}\n", line.escape_debug()));
        }
        text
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

    fn bound(&self, field: &Field) -> String {
        let target = self.target_name(field.target);
        match field.form {
            Form::One => format!("one {target}"),
            Form::Lone => format!("lone {target}"),
            Form::Set => format!("set {target}"),
            Form::Seq => format!("seq {target}"),
            Form::Map { key, many } => {
                format!("{} -> {} {target}", self.target_name(key), if many { "set" } else { "lone" })
            }
        }
    }
}
