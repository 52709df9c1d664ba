//! Several steps of a run as one state, so that an engine that knows nothing of time can read them.
//!
//! A step's age is how long before the newest one it was. The specification's own signatures and
//! fields stand for the newest step; each older one that is read gets copies of them.

use embee_spec::{
    BinaryOp, Constant, Decl, Expr, ExprId, ExprKind, FieldId, Func, FuncId, Kind, Multiplicity, Param,
    with_stack,
};
use embee_spec::{Sig, SigId, SigKind, Sort, Span, Spec, TemporalOp, TemporalPairOp, UnaryOp, VarId};
use embee_state::Part;
use foldhash::HashMap;

use super::reach::{Reach, Reaches};

const SET: Sort = Sort::Relation(1);
const PAIRS: Sort = Sort::Relation(2);

/// What an added signature or field holds of a step.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Source {
    Part(Part),
    Strings,
    /// Not empty, unless the step lies before the start of the run.
    Exists,
    /// The objects that no earlier step had.
    Arrived,
    /// Every atom in use.
    Atoms,
    /// Not empty if the table's formula is true of an object that was never seen.
    Usual(usize),
    /// The objects for which the table's formula is otherwise.
    Unusual(usize),
}

pub struct Window {
    pub spec: Spec,
    /// The added signatures and fields, in order, each with its age.
    pub added: Vec<(Part, Source, usize)>,
    /// For each `once`, `historically`, `since` or `triggered`: what to record at each step. That is
    /// a set of objects, or a formula if it has no variable.
    pub tables: Vec<ExprId>,
    /// The predicates that stand for those operators.
    pub recollections: Vec<FuncId>,
    reaches: Reaches,
    table_of: HashMap<ExprId, usize>,
    aged: HashMap<(ExprId, usize), ExprId>,
    aged_funcs: HashMap<(FuncId, usize), FuncId>,
}

impl Window {
    pub fn new(spec: Spec) -> Self {
        Self {
            reaches: Reaches::new(&spec),
            spec,
            added: Vec::new(),
            tables: Vec::new(),
            recollections: Vec::new(),
            table_of: HashMap::default(),
            aged: HashMap::default(),
            aged_funcs: HashMap::default(),
        }
    }

    pub fn reach(&mut self, expr: ExprId) -> Reach {
        self.reaches.of(&self.spec, expr)
    }

    /// Whether all that `expr` reads at a step of this age is in the window.
    pub fn can_read(&mut self, expr: ExprId, age: usize) -> bool {
        self.reach(expr).delay().is_some_and(|delay| delay <= age)
    }

    /// `expr` as read at the step of this age, without any temporal operator. It must be readable.
    pub fn aged(&mut self, expr: ExprId, age: usize) -> ExprId {
        if let Some(&known) = self.aged.get(&(expr, age)) {
            return known;
        }
        let kind = with_stack(|| self.aged_kind(expr, age));
        let aged = if kind == self.spec[expr].kind { expr } else { self.in_place_of(expr, kind) };
        self.aged.insert((expr, age), aged);
        aged
    }

    /// A node that explanations quote by the text of the original.
    pub fn in_place_of(&mut self, original: ExprId, kind: ExprKind) -> ExprId {
        self.spec.exprs.push(Expr { kind, ..self.spec[original] });
        ExprId(self.spec.exprs.len() as u32 - 1)
    }

    fn aged_kind(&mut self, expr: ExprId, age: usize) -> ExprKind {
        let span = self.spec[expr].span;
        let whole = match self.spec[expr].kind.clone() {
            ExprKind::Next(operand) => self.aged(operand, age - 1),
            ExprKind::Temporal(TemporalOp::Before, operand) => {
                let parts = vec![self.flag(Source::Exists, age + 1, span), self.aged(operand, age + 1)];
                return self.recollection(expr, ExprKind::And(parts));
            }
            ExprKind::Temporal(..) | ExprKind::TemporalPair(..) => return self.recall(expr, age),
            kind if age == 0 => return kind.map_children(|child| self.aged(child, 0)),
            ExprKind::Sig(sig) => self.source(Source::Part(Part::Sig(sig)), age, span),
            ExprKind::Field(field) => self.source(Source::Part(Part::Field(field)), age, span),
            ExprKind::Constant(Constant::String) => self.source(Source::Strings, age, span),
            ExprKind::Constant(Constant::Univ) => {
                return ExprKind::Binary(
                    BinaryOp::Union,
                    self.all_but_integers(age, span),
                    self.timeless(span),
                );
            }
            ExprKind::Constant(Constant::Iden) => self.identity(age, span),
            ExprKind::Unary(UnaryOp::ReflexiveClosure, operand) => {
                let closure = ExprKind::Unary(UnaryOp::Closure, self.aged(operand, age));
                let closure = self.spec.add_expr(closure, PAIRS, span);
                return ExprKind::Binary(BinaryOp::Union, closure, self.identity(age, span));
            }
            ExprKind::Call { func, args } => {
                let args = args.into_iter().map(|arg| self.aged(arg, age)).collect();
                return ExprKind::Call { func: self.aged_func(func, age), args };
            }
            kind => return kind.map_children(|child| self.aged(child, age)),
        };
        self.spec[whole].kind.clone()
    }

    fn aged_func(&mut self, func: FuncId, age: usize) -> FuncId {
        if let Some(&known) = self.aged_funcs.get(&(func, age)) {
            return known;
        }
        let copy = FuncId(self.spec.funcs.len() as u32);
        self.spec.funcs.push(self.spec[func].clone());
        self.aged_funcs.insert((func, age), copy);
        self.spec.funcs[copy.index()].body = self.aged(self.spec[func].body, age);
        copy
    }

    pub fn formula(&mut self, kind: ExprKind, span: Span) -> ExprId {
        self.spec.add_expr(kind, Sort::Formula, span)
    }

    pub fn source(&mut self, source: Source, age: usize, span: Span) -> ExprId {
        let known = self.added.iter().find(|added| (added.1, added.2) == (source, age)).map(|added| added.0);
        match known.unwrap_or_else(|| self.add_part(source, age, span)) {
            Part::Sig(sig) => self.spec.add_expr(ExprKind::Sig(sig), SET, span),
            Part::Field(field) => {
                let sort = Sort::Relation(self.spec[field].columns.len() + 1);
                self.spec.add_expr(ExprKind::Field(field), sort, span)
            }
        }
    }

    fn add_part(&mut self, source: Source, age: usize, span: Span) -> Part {
        let part = if let Source::Part(Part::Field(field)) = source {
            self.spec.fields.push(embee_spec::Field { definition: None, ..self.spec[field].clone() });
            Part::Field(FieldId(self.spec.fields.len() as u32 - 1))
        } else {
            // The multiplicity tells the planner to see whether the set is one value.
            let (name, multiplicity) = match source {
                Source::Part(Part::Sig(sig)) => (self.spec[sig].name.clone(), self.spec[sig].multiplicity),
                _ => (format!("{source:?}"), None),
            };
            self.spec.sigs.push(Sig {
                label: format!("{age}/{name}"),
                name,
                // No subset signature adds to `univ`, which must stay that of the newest step.
                kind: SigKind::Subset { parents: vec![Kind::Univ], exact: false },
                multiplicity,
                is_abstract: false,
                is_var: true,
                is_private: true,
                is_enum: false,
                is_exact: false,
                span,
            });
            Part::Sig(SigId(self.spec.sigs.len() as u32 - 1))
        };
        self.added.push((part, source, age));
        part
    }

    fn flag(&mut self, source: Source, age: usize, span: Span) -> ExprId {
        let set = self.source(source, age, span);
        self.formula(ExprKind::Test(Multiplicity::Some, set), span)
    }

    pub fn is_in(&mut self, var: VarId, source: Source, age: usize, span: Span) -> ExprId {
        let kind =
            ExprKind::In(self.spec.add_expr(ExprKind::Var(var), SET, span), self.source(source, age, span));
        self.formula(kind, span)
    }

    /// The atoms in use that make `formula` true as `var`.
    pub fn satisfying(&mut self, var: VarId, formula: ExprId) -> ExprId {
        let span = self.spec[formula].span;
        let decls = vec![Decl { var, domain: self.source(Source::Atoms, 0, span), higher_order: false }];
        self.spec.add_expr(ExprKind::Comprehension { decls, body: formula }, SET, span)
    }

    /// What `univ` holds at every step: the integers, and the decimals and instants if there are any.
    fn timeless(&mut self, span: Span) -> ExprId {
        let mut all = self.spec.add_expr(ExprKind::Constant(Constant::Int), SET, span);
        for kind in [Kind::Decimal, Kind::Instant] {
            if self.spec.opens_module_of(kind) {
                let more = self.spec.add_expr(kind.into(), SET, span);
                all = self.spec.add_expr(ExprKind::Binary(BinaryOp::Union, all, more), SET, span);
            }
        }
        all
    }

    fn all_but_integers(&mut self, age: usize, span: Span) -> ExprId {
        let top_level: Vec<_> =
            self.spec.sig_ids().filter(|&sig| self.spec[sig].kind == SigKind::TopLevel).collect();
        let strings = self.source(Source::Strings, age, span);
        top_level.into_iter().fold(strings, |all, sig| {
            let members = self.source(Source::Part(Part::Sig(sig)), age, span);
            self.spec.add_expr(ExprKind::Binary(BinaryOp::Union, all, members), SET, span)
        })
    }

    fn identity(&mut self, age: usize, span: Span) -> ExprId {
        let [left, right] = ["left", "right"].map(|name| self.spec.add_var(name, SET, span));
        let domains = [self.all_but_integers(age, span), self.spec.add_expr(ExprKind::Var(left), SET, span)];
        let decls = [left, right].into_iter().zip(domains).map(|(var, domain)| Decl {
            var,
            domain,
            higher_order: false,
        });
        let pairs = ExprKind::Comprehension {
            decls: decls.collect(),
            body: self.formula(ExprKind::Bool(true), span),
        };
        let pairs = self.spec.add_expr(pairs, PAIRS, span);
        let integers = self.timeless(span);
        let newest = self.spec.add_expr(ExprKind::Constant(Constant::Iden), PAIRS, span);
        let of_integers =
            self.spec.add_expr(ExprKind::Binary(BinaryOp::DomainRestriction, integers, newest), PAIRS, span);
        self.spec.add_expr(ExprKind::Binary(BinaryOp::Union, pairs, of_integers), PAIRS, span)
    }

    /// An operator that looks back without bound, read from its table. A table records `once` or
    /// `since`, for the step at which the operands have just become readable.
    fn recall(&mut self, formula: ExprId, age: usize) -> ExprKind {
        let next = self.tables.len();
        let table = *self.table_of.entry(formula).or_insert(next);
        if table == next {
            self.tables.push(formula);
            let newest = self.newest_entry(formula, table);
            self.tables[table] = self.variable_of(formula).map_or(newest, |var| self.satisfying(var, newest));
        }
        let entry = match age - self.reach(formula).ahead.unwrap_or(0) {
            0 => self.newest_entry(formula, table),
            entry_age => self.stored_entry(formula, table, entry_age),
        };
        let kind =
            if is_dual(&self.spec[formula].kind) { ExprKind::Not(entry) } else { ExprKind::And(vec![entry]) };
        self.recollection(formula, kind)
    }

    fn variable_of(&self, formula: ExprId) -> Option<VarId> {
        self.spec.free_vars(formula).first().copied()
    }

    fn newest_entry(&mut self, formula: ExprId, table: usize) -> ExprId {
        let Expr { kind, span, .. } = self.spec[formula].clone();
        let age = self.reach(formula).ahead.unwrap_or(0);
        let mut operands = kind.children();
        for operand in &mut operands {
            *operand = self.aged(*operand, age);
            if is_dual(&kind) {
                *operand = self.formula(ExprKind::Not(*operand), span);
            }
        }
        let event = operands.pop().expect("an operator has an operand");
        operands.insert(0, self.stored_entry(formula, table, 1));
        let continued = self.formula(ExprKind::And(operands), span);
        let entry = self.formula(ExprKind::Or(vec![continued, event]), span);
        let parts = vec![self.flag(Source::Exists, age, span), entry];
        self.formula(ExprKind::And(parts), span)
    }

    fn stored_entry(&mut self, formula: ExprId, table: usize, age: usize) -> ExprId {
        let span = self.spec[formula].span;
        let usual = self.flag(Source::Usual(table), age, span);
        let Some(var) = self.variable_of(formula) else { return usual };
        let is_unusual = self.is_in(var, Source::Unusual(table), age, span);
        let then = self.formula(ExprKind::Not(is_unusual), span);
        self.formula(ExprKind::If { condition: usual, then, otherwise: is_unusual }, span)
    }

    /// A call of a new predicate with this body, so that an explanation can stop at the operator.
    fn recollection(&mut self, formula: ExprId, body: ExprKind) -> ExprKind {
        let span = self.spec[formula].span;
        let vars = self.spec.free_vars(formula);
        let args: Vec<_> = vars
            .iter()
            .map(|&var| self.spec.add_expr(ExprKind::Var(var), self.spec[var].sort, span))
            .collect();
        let conforms = self.formula(ExprKind::Bool(true), span);
        let domain = self.spec.add_expr(ExprKind::Constant(Constant::Univ), SET, span);
        let param =
            |var| Param { decl: Decl { var, domain, higher_order: false }, conforms, columns: Vec::new() };
        let func = FuncId(self.spec.funcs.len() as u32);
        let (name, body) = (format!("past${}", func.0), self.formula(body, span));
        let params = vars.into_iter().map(param).collect();
        self.spec.funcs.push(Func { label: name.clone(), name, params, body, is_recursive: false, span });
        self.recollections.push(func);
        ExprKind::Call { func, args }
    }
}

/// It is the negation of `once` or `since` of its negated operands.
fn is_dual(kind: &ExprKind) -> bool {
    matches!(
        kind,
        ExprKind::Temporal(TemporalOp::Historically, _)
            | ExprKind::TemporalPair(TemporalPairOp::Triggered, ..)
    )
}
