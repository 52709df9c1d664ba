//! Reads the expressions of a mapping, and turns each into one query.
//!
//! A name that the heap's types lack is read as a type or a field, whichever fits the expression. So is a
//! name that is both, as `orders` is in `{"orders": [{}]}`.
//!
//! One query serves all the owners of a field. `Book.copies = "this.stock.total"` becomes the relation that pairs
//! each book with its `stock.total`.

use std::collections::BTreeSet;
use std::sync::Arc;

use embee_planner::Planner;
use embee_spec::{
    BinaryOp, Builtin, Constant, Decl, Diagnostic, ExprId, ExprKind, ForeignNames, Literal, Multiplicity,
    Sort, Sources, Span, TypedSpec, VarId,
};
use embee_state::Part;

use super::readings::RawReading;
use super::scope::{self, NameContext, NameGuess, NameScope, Unsure};
use super::{NameUse, PathStep, RawMeaning, RawProgram, RawQuery, StepProbe};
use crate::rules::{Line, MappingRules};
use crate::types::TypeLineages;

/// How many readings of the names that a heap lacks are tried for one expression.
const MOST_ATTEMPTS: usize = 400;

pub(crate) struct QueryCompiler<'a> {
    rules: &'a MappingRules,
    types: &'a TypeLineages<'a>,
    pub(super) spec: TypedSpec,
    owners: VarId,
    pub(super) meanings: Vec<(Part, RawMeaning)>,
    pub(super) uses: Vec<NameUse>,
    pub constant_owners: Vec<embee_spec::SigId>,
}

/// An expression that was read, before it is made a query.
pub(super) struct ParsedExpression {
    pub expr: ExprId,
    pub uses: Vec<(ExprId, NameUse)>,
    pub known: Vec<String>,
}

/// A specification that has only the functions which expressions may call.
pub(crate) fn prelude(sources: Sources) -> TypedSpec {
    let mut spec = TypedSpec::default();
    spec.sources = sources;
    spec.open_value_modules();
    spec
}

impl<'a> QueryCompiler<'a> {
    /// `spec` is the [`prelude`] of the sources that the expressions are in.
    pub fn new(rules: &'a MappingRules, types: &'a TypeLineages<'a>, mut spec: TypedSpec) -> Self {
        let (everything, _) = scope::declare(&mut spec, "raw/Object", 1, Span::default());
        let owners = spec.add_var("owners", Sort::Relation(1), Span::default());
        Self {
            rules,
            types,
            spec,
            owners,
            meanings: vec![(everything, RawMeaning::Everything)],
            uses: Vec::new(),
            constant_owners: Vec::new(),
        }
    }

    pub fn finish(self) -> RawProgram {
        let spec = Arc::new(self.spec);
        let Self { owners, uses, meanings, constant_owners, .. } = self;
        let texts = spec
            .exprs
            .iter()
            .filter_map(|it| if let ExprKind::Text(text) = &it.kind { Some(text.as_str()) } else { None });
        let literals = BTreeSet::from_iter(texts).into_iter().map(str::to_owned).collect();
        RawProgram {
            planner: Planner::new(spec.clone()),
            spec,
            owners,
            uses,
            meanings,
            constant_owners,
            literals,
        }
    }

    /// Whether the name is a type or a constant.
    pub fn knows_set(&self, name: &str) -> bool {
        let is_sig = self.rules.spec.sigs.iter().any(|sig| sig.name == name);
        is_sig || !self.types.named(name, false).types.is_empty()
    }

    /// An expression of any sort.
    pub fn any(&mut self, span: Span) -> Result<ExprId, Diagnostic> {
        let parsed = self.parse(span, NameContext::Plain, usize::MAX)?;
        self.note_uses(&parsed, &[]);
        Ok(self.read_operands(parsed.expr, self.has_times(parsed.expr)))
    }

    /// A line of `[sig]`.
    pub fn set(&mut self, line: &Line) -> Result<RawQuery, Diagnostic> {
        let parsed = self.parse(line.span, NameContext::Plain, 1)?;
        let set = parsed.expr;
        let query = self.query(parsed, None, 0, line.span)?;
        let suppliers = query.if_several.is_empty().then(|| self.suppliers(set, line.span)).flatten();
        Ok(RawQuery { suppliers, ..query })
    }

    /// A line of `bind`. Its primes have already chosen the heap.
    pub fn argument(&mut self, line: &Line, columns: usize) -> Result<RawQuery, Diagnostic> {
        let parsed = self.parse(line.span, NameContext::Call, columns)?;
        let locality = self.locality(parsed.expr, None).map(Box::new);
        Ok(RawQuery { locality, ..self.query(parsed, None, columns, line.span)? })
    }

    /// An owner's value for a field or a key. Without `this`, it may also be the whole relation.
    /// `number` is the multiplicity of a field that holds at most one number.
    pub fn for_owner(
        &mut self,
        line: &Line,
        columns: usize,
        number: Option<Multiplicity>,
    ) -> Result<RawQuery, Diagnostic> {
        let this = self.spec.add_var("this", Sort::Relation(1), line.span);
        let widest = if line.mentions("this") { columns } else { columns + 1 };
        let mut parsed = self.parse(line.span, NameContext::Owner(this), widest)?;
        if self.arity(parsed.expr) > columns {
            let owner = self.add(ExprKind::Var(this), Sort::Relation(1), line.span);
            parsed.expr = self.join(owner, parsed.expr);
        }
        let expr = parsed.expr;
        let query = self.query(parsed, Some(this), columns, line.span)?;
        let set_arithmetic = number.and_then(|number| self.set_arithmetic(expr, this, number));
        // Only the planner looks for that mistake.
        let routes = if set_arithmetic.is_some() { Vec::new() } else { query.routes };
        Ok(RawQuery { set_arithmetic, routes, ..query })
    }

    /// `this.paid - this.refunded` is `this.paid` unless the two are equal. But `this.a + this.b` may mean
    /// whichever is present, and `this.next - (-1)` that -1 stands for none.
    fn set_arithmetic(
        &mut self,
        expr: ExprId,
        this: VarId,
        number: Multiplicity,
    ) -> Option<(ExprId, Diagnostic)> {
        let span = self.spec[expr].span;
        let (message, function, left, right) = match self.spec[expr].kind {
            ExprKind::Binary(BinaryOp::Union, a, b) => {
                ("`+` is the union of two sets, not addition", "plus", a, b)
            }
            ExprKind::Binary(BinaryOp::Difference, _, b)
                if number == Multiplicity::Lone && self.spec.free_vars(b).is_empty() =>
            {
                return None;
            }
            ExprKind::Binary(BinaryOp::Difference, a, b) => {
                ("`-` is the difference of two sets, not subtraction", "minus", a, b)
            }
            _ => return None,
        };
        let [a, b] = [left, right].map(|side| self.spec.sources.text(self.spec[side].span));
        let error = Diagnostic::error(message)
            .at(span, "this is to give one number")
            .help(format!("write `{function}[{a}, {b}]`"));
        let condition = self.add(ExprKind::Test(Multiplicity::Some, right), Sort::Formula, span);
        let otherwise = self.add(ExprKind::Constant(Constant::None), Sort::Relation(1), span);
        let both = self.add(ExprKind::If { condition, then: left, otherwise }, Sort::Relation(1), span);
        let domain = self.add(ExprKind::Var(self.owners), Sort::Relation(1), span);
        Some((self.for_all(Decl { var: this, domain, higher_order: false }, both), error))
    }

    /// Searches, depth first, for a reading of the missing names under which the expression fits.
    fn parse(
        &mut self,
        span: Span,
        context: NameContext,
        widest: usize,
    ) -> Result<ParsedExpression, Diagnostic> {
        let (mut pending, mut first_error) = (vec![Vec::new()], None);
        for _ in 0..MOST_ATTEMPTS {
            let Some(guesses) = pending.pop() else { break };
            let (error, unguessed) = match self.attempt(span, context, &guesses, widest) {
                Ok(parsed) => return Ok(parsed),
                Err(failure) => *failure,
            };
            if let Some(unsure) = unguessed {
                let extended = |guess| [&guesses[..], &[(unsure.clone(), guess)]].concat();
                pending.extend(unsure.guesses().into_iter().rev().map(extended));
            }
            first_error.get_or_insert(error);
        }
        Err(first_error.unwrap_or_else(|| Diagnostic::error("the expression cannot be read").at(span, "")))
    }

    /// A failed attempt changes nothing, and tells the first name that needs a guess.
    fn attempt(
        &mut self,
        span: Span,
        context: NameContext,
        guesses: &[(Unsure, NameGuess)],
        widest: usize,
    ) -> Result<ParsedExpression, Box<(Diagnostic, Option<Unsure>)>> {
        let mut spec = self.spec.clone();
        let mut scope = self.scope(context, guesses);
        let result = spec.parse_foreign(span, &mut scope).map_err(|errors| {
            errors.items.into_iter().next().unwrap_or_else(|| Diagnostic::error("not an expression"))
        });
        let result = result.and_then(|expr| match spec[expr].sort {
            Sort::Relation(arity) if arity > widest => {
                let message = format!("this has {arity} columns, but at most {widest} can be used here");
                Err(Diagnostic::error(message).at(span, ""))
            }
            _ => Ok(expr),
        });
        match result {
            Ok(expr) => {
                let (known, uses) = (scope.known(), std::mem::take(&mut scope.uses));
                self.meanings.extend(scope.meanings);
                self.spec = spec;
                self.read_statics(expr);
                Ok(ParsedExpression { expr, uses, known })
            }
            Err(error) => Err(Box::new((error, scope.unguessed))),
        }
    }

    fn scope<'s>(&self, context: NameContext, guesses: &'s [(Unsure, NameGuess)]) -> NameScope<'s>
    where
        'a: 's,
    {
        let Self { rules, types, .. } = *self;
        NameScope { rules, types, context, guesses, meanings: Vec::new(), uses: Vec::new(), unguessed: None }
    }

    /// `Type.name` reads a static field, even where the type has no object.
    fn read_statics(&mut self, root: ExprId) {
        for node in self.spec.reachable([root]) {
            let ExprKind::Binary(BinaryOp::Join, left, right) = self.spec[node].kind else { continue };
            let (Some(RawMeaning::Objects(types)), Some(RawMeaning::Member(member))) =
                (self.meaning(left), self.meaning(right))
            else {
                continue;
            };
            if types.iter().any(|&ty| member.is_static(ty)) {
                let meaning = RawMeaning::Static(member.clone(), types.clone());
                let span = self.spec[node].span;
                let (part, expr) = scope::declare(&mut self.spec, "raw/static", 1, span);
                self.spec.exprs[node.index()].kind = self.spec[expr].kind.clone();
                self.meanings.push((part, meaning));
            }
        }
    }

    pub(super) fn part(&self, expr: ExprId) -> Option<Part> {
        match self.spec[expr].kind {
            ExprKind::Sig(sig) => Some(Part::Sig(sig)),
            ExprKind::Field(field) => Some(Part::Field(field)),
            _ => None,
        }
    }

    pub(super) fn meaning(&self, expr: ExprId) -> Option<&RawMeaning> {
        let part = self.part(expr)?;
        self.meanings.iter().find(|(known, _)| *known == part).map(|(_, meaning)| meaning)
    }

    /// In the last `columns` columns of its value, a value with two readings keeps both.
    pub(super) fn query(
        &mut self,
        parsed: ParsedExpression,
        this: Option<VarId>,
        columns: usize,
        span: Span,
    ) -> Result<RawQuery, Diagnostic> {
        self.drop_primes(parsed.expr);
        // The modules that were opened for expressions are not among the mapping's sources.
        let files = self.rules.sources.files().count();
        let own = |mut mistake: Diagnostic| {
            mistake.labels.retain(|label| (label.span.file.0 as usize) < files);
            mistake
        };
        if let Some(mistake) = embee_spec::number_mistakes(&self.spec, &[parsed.expr]).into_iter().next() {
            return Err(own(mistake));
        }
        let if_several = embee_spec::mistakes_if_several(&self.spec, &[parsed.expr]);
        let if_several: Vec<_> = if_several.into_iter().map(|(sig, mistake)| (sig, own(mistake))).collect();
        let owner = this.map(|var| {
            let domain = self.add(ExprKind::Var(self.owners), Sort::Relation(1), span);
            Decl { var, domain, higher_order: false }
        });
        let mut probes = self.probes(parsed.expr, owner);
        self.note_uses(&parsed, &probes);
        let nodes = self.spec.reachable([parsed.expr]);
        let is_step = |node: ExprId| {
            let is_exact =
                |probe: &&StepProbe| matches!(probe.step, PathStep::Member(_) | PathStep::Contents);
            probes.iter().filter(is_exact).any(|probe| probe.node == node)
        };
        let reads_freely = nodes.iter().filter(|&&node| !is_step(node)).filter_map(|&node| self.part(node));
        let mut reads_freely: Vec<_> = reads_freely.collect();
        let root = |&node: &ExprId| match self.meaning(node)? {
            // A call that returns has no `exception`, and one that throws no `result`.
            RawMeaning::Root(name) if self.spec.sources.text(self.spec[node].span).starts_with("raw/") => {
                Some((name.clone(), self.spec[node].span))
            }
            _ => None,
        };
        let roots = nodes.iter().filter_map(root).collect();
        let asks_owner = this.is_some_and(|this| self.asks(this, parsed.expr));
        let is_path = nodes.iter().all(|&node| {
            matches!(self.spec[node].kind, ExprKind::Var(_) | ExprKind::Binary(BinaryOp::Join, ..))
                || matches!(self.meaning(node), Some(RawMeaning::Member(_)))
        });
        let gives_keys = self.gives_keys(parsed.expr);
        // An excerpt does not show how many objects there are of a type that is only tested for.
        let locality = this.and_then(|this| self.locality(parsed.expr, Some(this)));
        let locality = locality.filter(|it| if_several.is_empty() || it.tests.is_empty()).map(Box::new);
        let routes = this.map(|this| self.routes(parsed.expr, this, columns > 0)).unwrap_or_default();
        let (as_times, known) = (self.has_times(parsed.expr), self.meanings.len());
        let value = self.read_operands(parsed.expr, as_times);
        reads_freely.extend(self.meanings[known..].iter().map(|&(part, _)| part));
        for probe in &mut probes {
            [probe.subjects, probe.sample] =
                [probe.subjects, probe.sample].map(|it| self.read_operands(it, as_times));
        }
        let value = self.read_result(value, RawReading::Both, columns);
        let value = self.as_relation(value);
        let expr = owner.map_or(value, |owner| self.for_all(owner, value));
        Ok(RawQuery {
            expr,
            probes,
            reads_freely,
            roots,
            asks_owner,
            is_path,
            gives_keys,
            locality,
            routes,
            suppliers: None,
            set_arithmetic: None,
            if_several,
        })
    }

    fn gives_keys(&self, expr: ExprId) -> bool {
        match &self.spec[expr].kind {
            &ExprKind::Binary(BinaryOp::Join, _, last) => {
                matches!(self.meaning(last), Some(RawMeaning::Keys))
            }
            &ExprKind::Binary(BinaryOp::Difference, left, _) => self.gives_keys(left),
            &ExprKind::Binary(BinaryOp::Intersection, a, b) => self.gives_keys(a) || self.gives_keys(b),
            &ExprKind::Binary(BinaryOp::Union, a, b) | &ExprKind::If { then: a, otherwise: b, .. } => {
                self.gives_keys(a) && self.gives_keys(b)
            }
            ExprKind::Comprehension { decls, .. } => {
                decls.last().is_some_and(|it| self.gives_keys(it.domain))
            }
            _ => false,
        }
    }

    fn has_times(&self, expr: ExprId) -> bool {
        self.spec.reachable([expr]).into_iter().any(|node| {
            matches!(
                self.spec[node].kind,
                ExprKind::Builtin(Builtin::Instant | Builtin::Elapsed | Builtin::Shift, _)
                    | ExprKind::Literal(Literal::Instant(_))
            )
        })
    }

    /// A name that has a probe is judged by that. Any other must be in some heap.
    fn note_uses(&mut self, parsed: &ParsedExpression, probes: &[StepProbe]) {
        for (node, used) in &parsed.uses {
            let known = parsed.known.iter().map(String::as_str).filter(|_| !used.is_vouched);
            self.uses.push(NameUse {
                is_vouched: used.is_vouched
                    || probes
                        .iter()
                        .any(|probe| probe.node == *node && !matches!(probe.step, PathStep::Equal)),
                near: embee_spec::nearest(&used.name, known).into_iter().map(str::to_owned).collect(),
                part: self.part(*node),
                ..used.clone()
            });
        }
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
                let mut scope = self.scope(NameContext::Plain, &[]);
                let [then, otherwise] = [true, false].map(|value| {
                    scope.node(&mut self.spec, &value.to_string(), RawMeaning::Bool(value), span)
                });
                self.meanings.extend(scope.meanings);
                ExprKind::If { condition: expr, then, otherwise }
            }
        };
        self.add(kind, Sort::Relation(1), span)
    }

    /// `{ this: owners, x: value.univ, y: x.value }`, with a variable for each column of the value.
    pub(super) fn for_all(&mut self, owner: Decl, mut value: ExprId) -> ExprId {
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

    pub(super) fn join(&mut self, left: ExprId, right: ExprId) -> ExprId {
        let sort = Sort::Relation(self.arity(left) + self.arity(right) - 2);
        self.add(ExprKind::Binary(BinaryOp::Join, left, right), sort, self.spec[right].span)
    }

    pub(super) fn add(&mut self, kind: ExprKind, sort: Sort, span: Span) -> ExprId {
        self.spec.add_expr(kind, sort, span)
    }

    pub(super) fn arity(&self, expr: ExprId) -> usize {
        if let Sort::Relation(arity) = self.spec[expr].sort { arity } else { 1 }
    }
}
