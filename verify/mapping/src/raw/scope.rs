//! What the names in an expression mean: a program's field, else its type, else a constant.
//!
//! Invariant: a name has one meaning in all the expressions of a plan. For example, `next` is the relation of
//! all fields of that name, `Node` the objects of that type, and `Red`, if the program has neither, the
//! constant of the specification.

use embee_heap::Heap;
use embee_spec::{
    DeclaredColumn, Diagnostic, ExprId, ExprKind, Field, FieldId, ForeignName, ForeignNames, Kind,
    Multiplicity, Sig, SigId, SigKind, Sort, Span, TypedSpec, VarId,
};
use embee_state::Part;

use super::{NameUse, RawMeaning};
use crate::member::Member;
use crate::names;
use crate::rules::{MappingRule, MappingRules};
use crate::types::TypeLineages;

/// What to take a name for when the heap has nothing of that name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum NameGuess {
    Function,
    Field,
    Type,
}

/// A name that needs a guess.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Unsure {
    name: String,
    /// It stands after a `.` or a closure.
    is_member: bool,
    /// The heap has a field of this name, which may name the type of what it holds too.
    is_both: bool,
}

impl Unsure {
    /// The likeliest first. A name that is both has already been tried as a field.
    pub fn guesses(&self) -> Vec<NameGuess> {
        if self.is_both {
            vec![NameGuess::Type, NameGuess::Field]
        } else if self.is_member || !self.name.starts_with(char::is_uppercase) {
            vec![NameGuess::Function, NameGuess::Field, NameGuess::Type]
        } else {
            vec![NameGuess::Type, NameGuess::Field]
        }
    }
}

#[derive(Clone, Copy)]
pub(super) enum NameContext {
    Plain,
    Owner(VarId),
    /// A `bind` line, which can name the roots of a call.
    Call,
}

/// One attempt to read one expression.
pub(super) struct NameScope<'a> {
    pub rules: &'a MappingRules,
    pub types: &'a TypeLineages<'a>,
    pub context: NameContext,
    pub guesses: &'a [(Unsure, NameGuess)],
    pub meanings: Vec<(Part, RawMeaning)>,
    /// Each use of a name, with its node.
    pub uses: Vec<(ExprId, NameUse)>,
    /// The first name that needs a guess and has none yet.
    pub unguessed: Option<Unsure>,
}

/// Adds a signature or a field to the raw specification.
pub(super) fn declare(spec: &mut TypedSpec, name: &str, arity: usize, span: Span) -> (Part, ExprId) {
    let name = name.to_owned();
    let (part, kind) = if arity == 1 {
        let subset = SigKind::Subset { parents: vec![Kind::Univ], exact: false };
        let kind = if spec.sigs.is_empty() { SigKind::TopLevel } else { subset };
        let sig = SigId(spec.sigs.len() as u32);
        spec.sigs.push(Sig {
            label: name.clone(),
            name,
            kind,
            multiplicity: None,
            is_abstract: false,
            is_var: false,
            is_private: false,
            is_enum: false,
            is_exact: false,
            span,
        });
        (Part::Sig(sig), ExprKind::Sig(sig))
    } else {
        let field = FieldId(spec.fields.len() as u32);
        spec.fields.push(Field {
            name,
            owner: SigId(0),
            columns: vec![DeclaredColumn { kinds: vec![Kind::Univ], multiplicity: None }; arity - 1],
            products: vec![vec![Kind::Univ; arity]],
            definition: None,
            is_var: false,
            is_private: false,
            span,
        });
        (Part::Field(field), ExprKind::Field(field))
    };
    (part, spec.add_expr(kind, Sort::Relation(arity), span))
}

pub(super) fn constant(rules: &MappingRules, name: &str) -> Option<RawMeaning> {
    let spec = &rules.spec;
    let is_named = |&sig: &SigId| spec[sig].name == name && spec[sig].multiplicity == Some(Multiplicity::One);
    let sig = spec.sig_ids().find(is_named)?;
    Some(match &rules.sigs[sig.index()] {
        MappingRule::Line(line) => RawMeaning::Constant(sig, line.text.trim_matches('"').to_owned()),
        _ => RawMeaning::Constant(sig, name.to_owned()),
    })
}

impl NameScope<'_> {
    /// Equal names share one relation.
    pub fn node(&mut self, spec: &mut TypedSpec, name: &str, meaning: RawMeaning, span: Span) -> ExprId {
        let arity = match meaning {
            RawMeaning::At | RawMeaning::Pairs => 3,
            RawMeaning::Member(_) | RawMeaning::Keys | RawMeaning::Elems => 2,
            _ => 1,
        };
        let sig = spec.sig_ids().find(|&sig| spec[sig].name == name).map(ExprKind::Sig);
        let field = spec.field_ids().find(|&field| spec[field].name == name).map(ExprKind::Field);
        if let Some(kind) = if arity == 1 { sig } else { field } {
            return spec.add_expr(kind, Sort::Relation(arity), span);
        }
        let (part, expr) = declare(spec, name, arity, span);
        // The checks of arithmetic need to know where there is at most one value.
        match (part, &meaning) {
            (Part::Field(field), RawMeaning::Member(_) | RawMeaning::At) => {
                spec.fields[field.index()].columns[arity - 2].multiplicity = Some(Multiplicity::Lone);
            }
            (Part::Sig(sig), RawMeaning::Root(_)) => {
                spec.sigs[sig.index()].multiplicity = Some(Multiplicity::Lone)
            }
            _ => {}
        }
        self.meanings.push((part, meaning));
        expr
    }

    fn built_in(&self, name: ForeignName<'_>) -> Option<RawMeaning> {
        let heap = self.types.heap;
        Some(match (name.name, name.argument) {
            ("raw/at", None) => RawMeaning::At,
            ("raw/pairs", None) => RawMeaning::Pairs,
            ("raw/keys", None) => RawMeaning::Keys,
            ("raw/elems", None) => RawMeaning::Elems,
            ("true", None) => RawMeaning::Bool(true),
            ("false", None) => RawMeaning::Bool(false),
            ("raw/root", Some(root)) => RawMeaning::Root(root.to_owned()),
            ("raw/field", Some(field)) => RawMeaning::Member(Member::spelled(heap, field, name.span)),
            ("raw/type", Some(ty)) => match self.types.spelled(ty) {
                types if types.is_empty() => RawMeaning::Records(ty.to_owned()),
                types => RawMeaning::Objects(types),
            },
            _ => return None,
        })
    }

    fn in_program(&self, name: &str, span: Span, is_member: bool) -> Result<Option<RawMeaning>, Diagnostic> {
        let heap = self.types.heap;
        let member = Some(Member::find(heap, name, span)).filter(Member::exists);
        let objects = |loosely| -> Result<_, Diagnostic> {
            let types = self.types.named(name, loosely).unambiguous(name, span)?;
            Ok((!types.is_empty()).then_some(RawMeaning::Objects(types)))
        };
        let looks_like_member = is_member || !name.starts_with(char::is_uppercase);
        if Member::spelled(heap, name, span).exists() {
            return Ok(member.map(RawMeaning::Member));
        }
        if let Some(meaning) = objects(false)?.or_else(|| constant(self.rules, name)) {
            return Ok(Some(meaning));
        }
        match member.filter(|_| looks_like_member) {
            Some(member) => Ok(Some(RawMeaning::Member(member))),
            None if is_member => Ok(None),
            None => objects(true),
        }
    }

    /// Whether a name that the types lack is a field, although a function has the same name. Nobody means
    /// the integers' `next` after an object, or the function `max` in `this.max`.
    fn is_surely_field(&self, spec: &TypedSpec, name: &str, span: Span) -> bool {
        let text = &spec.sources.file(span.file).text;
        let (before, after) = (&text[..span.start as usize], &text[span.end as usize..]);
        let may_be_key = is_member_position(spec, span) && self.types.heap.strings().find(name).is_some();
        let has_arguments = after.trim_start().starts_with('[');
        matches!(name, "next" | "prev") || !has_arguments && (before.ends_with("this.") || may_be_key)
    }

    fn guess(&mut self, unsure: Unsure) -> Option<NameGuess> {
        let guess = self.guesses.iter().find(|(guessed, _)| *guessed == unsure).map(|&(_, guess)| guess);
        if guess.is_none() {
            self.unguessed.get_or_insert(unsure);
        }
        guess
    }
}

/// Whether the name stands after a `.` or a closure.
fn is_member_position(spec: &TypedSpec, span: Span) -> bool {
    spec.sources.text(Span { start: 0, end: span.start, ..span }).trim_end().ends_with(['.', '^', '*', '~'])
}

impl ForeignNames for NameScope<'_> {
    fn resolve(
        &mut self,
        spec: &mut TypedSpec,
        foreign: ForeignName<'_>,
    ) -> Result<Option<ExprId>, Diagnostic> {
        let ForeignName { name, argument, span } = foreign;
        if let Some(meaning) = self.built_in(foreign) {
            let name = argument.map_or_else(|| name.to_owned(), |argument| format!("{name}[{argument:?}]"));
            return Ok(Some(self.node(spec, &name, meaning, span)));
        }
        if argument.is_some() || name.starts_with("raw/") {
            return Ok(None);
        }
        let is_member = is_member_position(spec, span);
        match (self.context, call_root(self.types.heap, name)) {
            (NameContext::Owner(this), _) if name == "this" => {
                return Ok(Some(spec.add_expr(ExprKind::Var(this), Sort::Relation(1), span)));
            }
            (NameContext::Call, Some(root)) if !is_member => {
                let label = format!("raw/root[{root:?}]");
                return Ok(Some(self.node(spec, &label, RawMeaning::Root(root.to_owned()), span)));
            }
            _ if name == "this" => return Err(Diagnostic::error("there is no `this` here").at(span, "")),
            _ => {}
        }
        let found = self.in_program(name, span, is_member)?;
        let mut is_vouched = found.is_some();
        let unsure = |is_both| Unsure { name: name.to_owned(), is_member, is_both };
        let heap = self.types.heap;
        let field = || RawMeaning::Member(Member::find(heap, name, span));
        let meaning = match found {
            Some(RawMeaning::Member(_))
                if !is_member && self.guess(unsure(true)) == Some(NameGuess::Type) =>
            {
                // With no such type, a program's dictionaries may stand under the field, as JSON's do.
                let types = self.types.named(name, false).types;
                is_vouched = !types.is_empty();
                if is_vouched { RawMeaning::Objects(types) } else { RawMeaning::Records(name.to_owned()) }
            }
            Some(meaning) => meaning,
            None if self.is_surely_field(spec, name, span) => field(),
            None => match self.guess(unsure(false)) {
                Some(NameGuess::Field) => field(),
                Some(NameGuess::Type) => RawMeaning::Records(name.to_owned()),
                Some(NameGuess::Function) | None => return Ok(None),
            },
        };
        let is_field = matches!(meaning, RawMeaning::Member(_));
        let expr = self.node(spec, name, meaning, span);
        let used =
            NameUse { name: name.to_owned(), span, is_field, is_vouched, near: Vec::new(), part: None };
        self.uses.push((expr, used));
        Ok(Some(expr))
    }

    fn known(&self) -> Vec<String> {
        let spec = &self.rules.spec;
        let constants = spec.sigs.iter().filter(|sig| sig.multiplicity == Some(Multiplicity::One));
        let program = [self.types.member_names(), self.types.simple_names()].concat();
        let built_in = [
            "raw/at",
            "raw/keys",
            "raw/elems",
            "raw/pairs",
            "raw/root",
            "raw/field",
            "raw/type",
            "true",
            "false",
        ];
        let all = program.into_iter().chain(constants.map(|sig| sig.name.as_str())).chain(built_in);
        all.filter(|name| names::is_identifier(&name.replace(['/', '#'], ""))).map(str::to_owned).collect()
    }
}

/// The root that a name means in a `bind` line.
pub(crate) fn call_root<'a>(heap: &'a Heap, name: &'a str) -> Option<&'a str> {
    let params = &heap.metadata().params;
    let position = name.strip_prefix("arg").and_then(|digits| digits.parse::<usize>().ok());
    let is_root = matches!(name, "result" | "exception") || heap.root(name).is_some();
    is_root.then_some(name).or_else(|| params.get(position?).map(String::as_str))
}
