//! The contents of a mapping file, checked against its specification.
//!
//! Invariant: rules do not depend on any heap. In `Node.next = "succ"`, the left side is resolved here, to a
//! field of the specification. The right side stays text until a plan resolves it. A signature or field with
//! no line has the rule [`MappingRule::ByName`].

mod contract;
mod entry;
mod read;
mod summed;

use std::sync::{Arc, OnceLock};

use embee_spec::{Diagnostic, Diagnostics, ExprKind, FieldId, Kind, SigId, Sources, Span, TypedSpec};

pub(crate) use contract::ParameterOrigin;
pub use contract::{Contract, ContractClause, ContractParameter};

use crate::datum::Datum;
use crate::names;
use crate::target::{self, ColumnTarget};

/// The text of a TOML string, and a span that holds exactly that text.
#[derive(Clone, Debug)]
pub(crate) struct Line {
    pub text: String,
    pub span: Span,
}

impl Line {
    /// The names that it holds outside string literals, with their `.` and `/`.
    pub fn paths(&self) -> impl Iterator<Item = &str> {
        let is_part = |c: char| c.is_alphanumeric() || matches!(c, '_' | '$' | '.' | '/');
        let code = self.text.split('"').step_by(2);
        code.flat_map(move |code| code.split(move |c| !is_part(c))).filter(|path| !path.is_empty())
    }

    /// The method of `{ call = "total" }`.
    pub fn called(&self) -> Option<&str> {
        self.text.strip_suffix("()").filter(|name| names::is_identifier(name))
    }

    /// Whether it can only be the name of a type. `demo.Node` is one, and `Graph.vertices` may be a join.
    pub fn is_type_name(&self) -> bool {
        let is_path = names::segments(&self.text).into_iter().all(names::is_identifier);
        let is_join =
            self.text.rsplit_once('.').is_some_and(|(_, last)| !last.starts_with(char::is_uppercase));
        is_path && !is_join && !self.text.starts_with("raw/")
    }

    /// The string literals in it.
    pub fn literals(&self) -> impl Iterator<Item = &str> {
        self.text.split('"').skip(1).step_by(2)
    }

    /// Each name in it. A line such as `max-age` is also one name as a whole.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        let parts = self.paths().flat_map(|path| path.split(['.', '/'])).chain([self.text.as_str()]);
        parts.filter(|part| !part.is_empty() && !part.contains(['.', '/', '"']))
    }

    pub fn mentions(&self, name: &str) -> bool {
        self.paths().any(|path| path.split('.').any(|part| part == name))
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) enum MappingRule {
    #[default]
    ByName,
    Line(Line),
    /// The objects whose tag member has a value.
    Tagged(Tag),
    /// Left for the solver to choose.
    Free,
}

/// `Circle = { kind = "circle" }` under `[sig]`.
#[derive(Clone, Debug)]
pub(crate) struct Tag {
    pub member: Line,
    pub value: Datum<'static>,
}

/// A line of `[key]`, `[equal]` or `[order]`.
#[derive(Debug)]
pub(crate) struct Attributes {
    pub sig: SigId,
    pub lines: Vec<Line>,
}

#[derive(Debug)]
pub(crate) struct LengthRule {
    pub owner: String,
    pub field: Line,
    pub length: Line,
}

pub(crate) struct MappingRules {
    pub spec: Arc<TypedSpec>,
    /// The specification's, and then the mapping file.
    pub sources: Sources,
    /// The mapping file's text, or nothing.
    pub text: String,
    pub sigs: Vec<MappingRule>,
    pub fields: Vec<MappingRule>,
    pub keys: Vec<Attributes>,
    pub equals: Vec<Attributes>,
    /// The signatures whose objects stay apart, although their type is equal by value.
    pub by_identity: Vec<SigId>,
    pub orders: Vec<Attributes>,
    /// The signatures whose order is left for the solver to choose.
    pub free_orders: Vec<SigId>,
    pub lengths: Vec<LengthRule>,
    pub contracts: Vec<Contract>,
    /// By field, its columns after the owner.
    pub targets: Vec<Vec<ColumnTarget>>,
    /// By signature, the top-level signatures that its atoms lie in.
    pub tops: Vec<Vec<SigId>>,
    /// The specification's string literals, sorted.
    pub literals: Vec<String>,
    /// The fields whose members some formula adds up, each with such a place.
    pub summed: foldhash::HashMap<embee_spec::FieldId, Span>,
    /// The names in the lines that are expressions, sorted.
    pub line_names: Vec<String>,
    /// The modules that expressions may use. Reading them costs more than the rest of a plan, so it is done once.
    pub prelude: OnceLock<TypedSpec>,
}

impl MappingRules {
    pub fn defaults(spec: Arc<TypedSpec>) -> Self {
        let texts = spec.exprs.iter().filter_map(|expr| match &expr.kind {
            ExprKind::Text(text) => Some(text.clone()),
            _ => None,
        });
        let mut literals: Vec<_> = texts.collect();
        literals.sort_unstable();
        literals.dedup();
        let mut rules = Self {
            sources: spec.sources.clone(),
            text: String::new(),
            sigs: vec![MappingRule::ByName; spec.sigs.len()],
            fields: vec![MappingRule::ByName; spec.fields.len()],
            keys: Vec::new(),
            equals: Vec::new(),
            by_identity: Vec::new(),
            orders: Vec::new(),
            free_orders: Vec::new(),
            lengths: Vec::new(),
            contracts: Vec::new(),
            targets: Vec::new(),
            tops: spec.sig_ids().map(|sig| target::tops(&spec, &[Kind::Sig(sig)])).collect(),
            literals,
            summed: summed::summed_fields(&spec),
            line_names: Vec::new(),
            prelude: OnceLock::new(),
            spec,
        };
        rules.aim_fields();
        rules
    }

    fn aim_fields(&mut self) {
        self.targets = self.spec.fields.iter().map(|field| self.aim(&field.columns)).collect();
    }

    fn aim(&self, columns: &[embee_spec::DeclaredColumn]) -> Vec<ColumnTarget> {
        let keyed: Vec<_> = self.keys.iter().map(|key| key.sig).collect();
        columns.iter().map(|column| ColumnTarget::new(&self.spec, column, &keyed)).collect()
    }

    pub fn is_builtin(&self, sig: SigId) -> bool {
        let file = self.spec[sig].span.file;
        self.spec.sources.files().any(|(id, source)| id == file && source.builtin)
    }

    /// Every line that holds a name of the program or an expression.
    pub fn lines(&self) -> impl Iterator<Item = &Line> {
        let plain = self.sigs.iter().chain(&self.fields).filter_map(|rule| match rule {
            MappingRule::Line(line) | MappingRule::Tagged(Tag { member: line, .. }) => Some(line),
            _ => None,
        });
        let attributes = [&self.keys, &self.equals, &self.orders].into_iter().flatten();
        let parameters = self.contracts.iter().flat_map(Contract::parameters);
        let bound = parameters.filter_map(|parameter| match &parameter.origin {
            ParameterOrigin::Line(line) => Some(line),
            _ => None,
        });
        plain.chain(attributes.flat_map(|rule| &rule.lines)).chain(bound)
    }

    /// What the lines of `[sig]` name, whole and in parts.
    pub fn named_types(&self) -> impl Iterator<Item = &str> {
        let lines = self.sigs.iter().filter_map(|rule| match rule {
            MappingRule::Line(line) => Some(line),
            _ => None,
        });
        lines.flat_map(|line| line.paths().chain(line.paths().flat_map(|path| path.split('/'))))
    }

    /// Whether a field of another signature leads to this one.
    pub fn is_reached(&self, sig: SigId) -> bool {
        let mut others = self.spec.fields.iter().filter(|field| field.owner != sig);
        others.any(|field| field.columns.iter().any(|column| column.kinds.contains(&Kind::Sig(sig))))
    }

    /// Whether it, or a signature above or below it, declares a field.
    pub fn has_fields(&self, sig: SigId) -> bool {
        let spec = &self.spec;
        spec.fields.iter().any(|field| spec.is_under(sig, field.owner) || spec.is_under(field.owner, sig))
    }

    /// Whether the declarations allow the signature to have this constant.
    pub fn may_hold(&self, sig: SigId, constant: SigId) -> bool {
        let is_above = || self.tops[sig.index()].contains(&self.tops[constant.index()][0]);
        self.spec.is_under(constant, sig) || self.spec[sig].is_subset() && is_above()
    }

    pub fn is_order(&self, field: FieldId) -> bool {
        self.spec.orderings.iter().any(|order| order.first == field || order.next == field)
    }

    /// Whether the field's tuples come from the program.
    pub fn is_read(&self, field: FieldId) -> bool {
        let is_free = matches!(self.fields[field.index()], MappingRule::Free);
        !is_free && self.spec[field].definition.is_none() && !self.is_order(field)
    }

    /// Whether an `[equal]` line can make one atom of several values of this top-level signature.
    pub fn may_merge(&self, top: SigId) -> bool {
        self.equals.iter().any(|equal| self.tops[equal.sig.index()].contains(&top))
    }

    pub fn fail(&self, diagnostic: Diagnostic) -> Diagnostics {
        Diagnostics { sources: self.sources.clone(), items: vec![diagnostic] }
    }
}
