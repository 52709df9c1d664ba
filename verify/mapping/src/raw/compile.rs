//! Reads the expressions of a mapping, and turns each into one query.
//!
//! A name that the heap lacks is read as an empty type or field, whichever fits the expression.

use std::sync::Arc;

use embee_planner::Planner;
use embee_spec::{
    BinaryOp, Constant, Decl, Diagnostic, ExprId, ExprKind, ForeignNames, Sort, Sources, Span, Spec, VarId,
};
use embee_state::Part;

use super::guard::lacking;
use super::scope::{self, Context, Guess, Scope};
use super::{Meaning, Program, Query, Use};
use crate::plan::Types;
use crate::rules::{Line, Rules};

/// How many readings of the names that a heap lacks are tried for one expression.
const MOST_ATTEMPTS: usize = 400;

pub(crate) struct Compiler<'a> {
    rules: &'a Rules,
    types: &'a Types<'a>,
    pub(super) spec: Spec,
    owners: VarId,
    meanings: Vec<(Part, Meaning)>,
    pub(super) uses: Vec<Use>,
}

/// An expression that was read, before it is made a query.
pub(super) struct Parsed {
    pub expr: ExprId,
    pub uses: Vec<(ExprId, Use)>,
    pub known: Vec<String>,
}

impl<'a> Compiler<'a> {
    pub fn new(rules: &'a Rules, types: &'a Types<'a>, sources: Sources) -> Self {
        let mut spec = Spec::default();
        spec.sources = sources;
        let (everything, _) = scope::declare(&mut spec, "raw/Object", 1, Span::default());
        let owners = spec.add_var("owners", Sort::Relation(1), Span::default());
        Self {
            rules,
            types,
            spec,
            owners,
            meanings: vec![(everything, Meaning::Everything)],
            uses: Vec::new(),
        }
    }

    pub fn finish(self) -> Program {
        let spec = Arc::new(self.spec);
        let Self { owners, uses, meanings, .. } = self;
        Program { planner: Planner::new(spec.clone()), spec, owners, uses, meanings }
    }

    /// Whether the name is a type or a constant.
    pub fn knows_set(&self, name: &str) -> bool {
        let is_sig = self.rules.spec.sigs.iter().any(|sig| sig.name == name);
        is_sig || !self.types.named(name, false).types.is_empty()
    }

    /// An expression of any sort, in which every name must exist.
    pub fn exactly(&mut self, span: Span) -> Result<ExprId, Diagnostic> {
        self.attempt(span, Context::Plain, &[], None).map(|parsed| parsed.expr).map_err(|(error, _)| error)
    }

    /// A line of `[sig]`.
    pub fn set(&mut self, line: &Line) -> Result<Query, Diagnostic> {
        let parsed = self.parse(line.span, Context::Plain, 1)?;
        self.query(parsed, None, line.span)
    }

    /// A line of `bind`. Its primes have already chosen the heap.
    pub fn argument(&mut self, line: &Line, columns: usize) -> Result<Query, Diagnostic> {
        let parsed = self.parse(line.span, Context::Call, columns)?;
        self.query(parsed, None, line.span)
    }

    /// An owner's value for a field or a key. Without `this`, it may also be the whole relation.
    pub fn for_owner(&mut self, line: &Line, columns: usize) -> Result<Query, Diagnostic> {
        let this = self.spec.add_var("this", Sort::Relation(1), line.span);
        let widest = if line.mentions("this") { columns } else { columns + 1 };
        let mut parsed = self.parse(line.span, Context::Owner(this), widest)?;
        if self.arity(parsed.expr) > columns {
            let owner = self.add(ExprKind::Var(this), Sort::Relation(1), line.span);
            parsed.expr = self.join(owner, parsed.expr);
        }
        self.query(parsed, Some(this), line.span)
    }

    /// Searches, depth first, for a reading of the missing names under which the expression fits.
    fn parse(&mut self, span: Span, context: Context, widest: usize) -> Result<Parsed, Diagnostic> {
        let (mut pending, mut first_error) = (vec![Vec::new()], None);
        for _ in 0..MOST_ATTEMPTS {
            let Some(guesses) = pending.pop() else { break };
            let (error, unguessed) = match self.attempt(span, context, &guesses, Some(widest)) {
                Ok(parsed) => return Ok(parsed),
                Err(failure) => failure,
            };
            if let Some((name, place)) = unguessed {
                let options = guesses_for(&name, scope::is_member_position(&self.spec, place));
                let extended = |guess| [&guesses[..], &[(name.clone(), guess)]].concat();
                pending.extend(options.into_iter().rev().map(extended));
            }
            first_error.get_or_insert(error);
        }
        Err(first_error.unwrap_or_else(|| Diagnostic::error("the expression cannot be read").at(span, "")))
    }

    /// A failed attempt changes nothing, and tells the first name that needs a guess.
    fn attempt(
        &mut self,
        span: Span,
        context: Context,
        guesses: &[(String, Guess)],
        widest: Option<usize>,
    ) -> Result<Parsed, (Diagnostic, Option<(String, Span)>)> {
        let mut spec = self.spec.clone();
        let mut scope = self.scope(context, guesses);
        let result = spec.parse_foreign(span, &mut scope).map_err(|errors| {
            errors.items.into_iter().next().unwrap_or_else(|| Diagnostic::error("not an expression"))
        });
        let result = result.and_then(|expr| match (spec[expr].sort, widest) {
            (Sort::Relation(arity), Some(widest)) if arity > widest => {
                let message = format!("this has {arity} columns, but at most {widest} can be used here");
                Err(Diagnostic::error(message).at(span, ""))
            }
            _ => Ok(expr),
        });
        // The integer library has a `next` and a `prev` too, which nobody means after an object.
        let is_hijacked = scope.unguessed.as_ref().is_some_and(|(name, _)| is_link(name));
        match result {
            Ok(expr) if !is_hijacked => {
                let (known, uses) = (scope.known(), std::mem::take(&mut scope.uses));
                self.meanings.extend(scope.meanings);
                self.spec = spec;
                self.read_statics(expr);
                Ok(Parsed { expr, uses, known })
            }
            Ok(_) => {
                let (name, place) = scope.unguessed.clone().unwrap_or_default();
                Err((lacking(&name, place, &scope.known()), scope.unguessed))
            }
            Err(error) => Err((error, scope.unguessed)),
        }
    }

    fn scope<'s>(&self, context: Context, guesses: &'s [(String, Guess)]) -> Scope<'s>
    where
        'a: 's,
    {
        let Self { rules, types, .. } = *self;
        Scope { rules, types, context, guesses, meanings: Vec::new(), uses: Vec::new(), unguessed: None }
    }

    /// `Type.name` reads a static field, even where the type has no object.
    fn read_statics(&mut self, root: ExprId) {
        for node in self.spec.reachable([root]) {
            let ExprKind::Binary(BinaryOp::Join, left, right) = self.spec[node].kind else { continue };
            let (Some(Meaning::Objects(types)), Some(Meaning::Member(member))) =
                (self.meaning(left), self.meaning(right))
            else {
                continue;
            };
            if types.iter().any(|&ty| member.is_static(ty)) {
                let meaning = Meaning::Static(member.clone(), types.clone());
                let span = self.spec[node].span;
                let (part, expr) = scope::declare(&mut self.spec, "raw/static", 1, span);
                self.spec.exprs[node.index()].kind = self.spec[expr].kind.clone();
                self.meanings.push((part, meaning));
            }
        }
    }

    pub(super) fn meaning(&self, expr: ExprId) -> Option<&Meaning> {
        let part = match self.spec[expr].kind {
            ExprKind::Sig(sig) => Part::Sig(sig),
            ExprKind::Field(field) => Part::Field(field),
            _ => return None,
        };
        self.meanings.iter().find(|(known, _)| *known == part).map(|(_, meaning)| meaning)
    }

    fn query(&mut self, parsed: Parsed, this: Option<VarId>, span: Span) -> Result<Query, Diagnostic> {
        self.drop_primes(parsed.expr);
        let owner = this.map(|var| {
            let domain = self.add(ExprKind::Var(self.owners), Sort::Relation(1), span);
            Decl { var, domain, higher_order: false }
        });
        let guards = self.guards(&parsed, owner)?;
        let asks = this.map(|this| self.asked_of(this, &parsed)).unwrap_or_default();
        let value = self.as_relation(parsed.expr);
        let expr = owner.map_or(value, |owner| self.for_all(owner, value));
        let reads = self.spec.reads(expr);
        let sigs = reads.sigs.into_iter().map(Part::Sig);
        let reads = sigs.chain(reads.fields.into_iter().map(Part::Field)).collect();
        Ok(Query { expr, reads, guards, asks })
    }

    fn drop_primes(&mut self, root: ExprId) {
        let mut nodes = self.spec.reachable([root]);
        nodes.sort_unstable();
        for node in nodes {
            if let ExprKind::Next(operand) = self.spec[node].kind {
                self.spec.exprs[node.index()].kind = self.spec[operand].kind.clone();
            }
        }
    }

    fn as_relation(&mut self, expr: ExprId) -> ExprId {
        let span = self.spec[expr].span;
        let kind = match self.spec[expr].sort {
            Sort::Relation(_) => return expr,
            Sort::Int => ExprKind::Singleton(expr),
            Sort::Formula => {
                let mut scope = self.scope(Context::Plain, &[]);
                let [then, otherwise] = [true, false]
                    .map(|value| scope.node(&mut self.spec, &value.to_string(), Meaning::Bool(value), span));
                self.meanings.extend(scope.meanings);
                ExprKind::If { condition: expr, then, otherwise }
            }
        };
        self.add(kind, Sort::Relation(1), span)
    }

    /// `{ this: owners, x: value.univ, y: x.value }`, with a variable for each column of the value.
    fn for_all(&mut self, owner: Decl, mut value: ExprId) -> ExprId {
        let span = self.spec[value].span;
        let mut decls = vec![owner];
        loop {
            let mut domain = value;
            while self.arity(domain) > 1 {
                let univ = self.add(ExprKind::Constant(Constant::Univ), Sort::Relation(1), span);
                domain = self.join(domain, univ);
            }
            let var = self.spec.add_var("value", Sort::Relation(1), span);
            decls.push(Decl { var, domain, higher_order: false });
            if self.arity(value) == 1 {
                break;
            }
            let column = self.add(ExprKind::Var(var), Sort::Relation(1), span);
            value = self.join(column, value);
        }
        let (body, sort) = (self.add(ExprKind::Bool(true), Sort::Formula, span), Sort::Relation(decls.len()));
        self.add(ExprKind::Comprehension { decls, body }, sort, span)
    }

    fn join(&mut self, left: ExprId, right: ExprId) -> ExprId {
        let sort = Sort::Relation(self.arity(left) + self.arity(right) - 2);
        self.add(ExprKind::Binary(BinaryOp::Join, left, right), sort, self.spec[right].span)
    }

    pub(super) fn add(&mut self, kind: ExprKind, sort: Sort, span: Span) -> ExprId {
        self.spec.add_expr(kind, sort, span)
    }

    fn arity(&self, expr: ExprId) -> usize {
        if let Sort::Relation(arity) = self.spec[expr].sort { arity } else { 1 }
    }
}

fn is_link(name: &str) -> bool {
    matches!(name, "next" | "prev")
}

/// The likeliest first.
fn guesses_for(name: &str, is_member: bool) -> Vec<Guess> {
    if is_link(name) {
        vec![Guess::Field]
    } else if is_member || !name.starts_with(char::is_uppercase) {
        vec![Guess::Function, Guess::Field, Guess::Type]
    } else {
        vec![Guess::Type, Guess::Field]
    }
}
