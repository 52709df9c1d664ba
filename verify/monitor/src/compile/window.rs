//! Shows several steps of a run as one state, so that an engine that knows nothing of time can read them.
//!
//! A step's age is how long before the newest one it was. The specification's own signatures and fields stand for
//! the newest step, and each older one that is read gets copies of them. The invariant is that an aged expression
//! has no temporal operator, and has the value that the original has at the step of that age.
//!
//! So `n' > n`, read one step late, is `n > 1/n`. An operator that looks back without bound becomes a call that
//! reads its table.

use std::cmp::Ordering;

use embee_spec::{
    BinaryOp, Constant, Decl, Expr, ExprId, ExprKind, FieldId, Func, FuncId, Kind, Multiplicity, Param,
    with_stack,
};
use embee_spec::{Sig, SigId, SigKind, Sort, Span, TemporalOp, TypedSpec, UnaryOp, VarId};
use embee_state::Part;
use foldhash::HashMap;

use super::reach::{Reaches, TemporalReach};
use super::shapes::{Claim, PastRead, TestShapes, alternatives, is_dual, is_same};

const SET: Sort = Sort::Relation(1);
const PAIRS: Sort = Sort::Relation(2);

/// What an added signature or field holds of a step.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum WindowSource {
    Part(Part),
    Strings,
    /// Not empty, unless the step lies before the start of the run.
    Exists,
    /// The objects that no earlier step had.
    Arrived,
    /// The strings that this step has, whether or not an earlier one had them.
    OwnStrings,
    /// The atoms in a table's entry. A table without a variable has them all, or none.
    Entry(usize),
}

/// The bindings that a step adds to a table, or removes from it: those that make a claim over the window true.
pub struct TableChange {
    pub whole: Claim,
    /// The same claim as a disjunction of conjunctions.
    pub alternatives: Vec<Vec<Claim>>,
}

impl TableChange {
    pub fn new(spec: &TypedSpec, whole: Claim) -> Self {
        Self { whole, alternatives: alternatives(spec, whole) }
    }
}

/// A past operator as `meanwhile since goal`: at each step, the bindings for which that holds.
pub struct PastTable {
    /// In ascending order.
    pub vars: Vec<VarId>,
    /// Where `meanwhile` fails.
    pub removals: Option<TableChange>,
    /// Where `goal` holds.
    pub additions: TableChange,
    /// An entry is of the step of this age, at which the operands have just become readable.
    pub age: usize,
    /// A variable of which only the greatest value, or the least, matters for each binding of the others.
    pub best: Option<(VarId, Ordering)>,
    pub span: Span,
}

pub struct Window {
    pub spec: TypedSpec,
    /// The added signatures and fields, in order, each with its age.
    pub added: Vec<(Part, WindowSource, usize)>,
    /// One for each `once`, `historically`, `since` or `triggered`, the inner ones first.
    pub tables: Vec<PastTable>,
    /// The predicates that stand for past operators.
    pub past_reads: HashMap<FuncId, PastRead>,
    /// Those whose bodies are placeholders, since only the window evaluator can read their tables.
    pub unreadable: Vec<FuncId>,
    /// The earlier variables are those of the formulas as written, which are never evaluated here.
    pub first_var: VarId,
    /// By past operator, what is to be its table's [`PastTable::best`].
    pub best_values: HashMap<ExprId, (VarId, Ordering)>,
    pub reaches: Reaches,
    /// The operator of each table, in their order.
    operators: Vec<ExprId>,
    aged: HashMap<(ExprId, usize), ExprId>,
    aged_funcs: HashMap<(FuncId, usize), FuncId>,
}

impl Window {
    /// `spec` is the original with some of its formulas inlined.
    pub fn new(original: &TypedSpec, spec: TypedSpec) -> Self {
        Self {
            first_var: VarId(original.vars.len() as u32),
            reaches: Reaches::new(&spec),
            spec,
            added: Vec::new(),
            tables: Vec::new(),
            past_reads: HashMap::default(),
            unreadable: Vec::new(),
            best_values: HashMap::default(),
            operators: Vec::new(),
            aged: HashMap::default(),
            aged_funcs: HashMap::default(),
        }
    }

    pub fn shapes(&self) -> TestShapes<'_> {
        TestShapes { spec: &self.spec, domains: &self.reaches.domains, past_reads: &self.past_reads }
    }

    pub fn reach(&mut self, expr: ExprId) -> TemporalReach {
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
                let parts = vec![self.flag(WindowSource::Exists, age + 1, span), self.aged(operand, age + 1)];
                return self.past_read(expr, PastRead::Before, ExprKind::And(parts));
            }
            ExprKind::Temporal(..) | ExprKind::TemporalPair(..) => return self.read_table(expr, age),
            kind if age == 0 => return kind.map_children(|child| self.aged(child, 0)),
            ExprKind::Sig(sig) => self.source(WindowSource::Part(Part::Sig(sig)), age, span),
            ExprKind::Field(field) => self.source(WindowSource::Part(Part::Field(field)), age, span),
            ExprKind::Constant(Constant::String) => self.source(WindowSource::Strings, age, span),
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

    pub fn source(&mut self, source: WindowSource, age: usize, span: Span) -> ExprId {
        let known = self.added.iter().find(|added| (added.1, added.2) == (source, age)).map(|added| added.0);
        match known.unwrap_or_else(|| self.add_part(source, age, span)) {
            Part::Sig(sig) => self.spec.add_expr(ExprKind::Sig(sig), SET, span),
            Part::Field(field) => {
                let sort = Sort::Relation(self.spec[field].columns.len() + 1);
                self.spec.add_expr(ExprKind::Field(field), sort, span)
            }
        }
    }

    fn add_part(&mut self, source: WindowSource, age: usize, span: Span) -> Part {
        let part = if let WindowSource::Part(Part::Field(field)) = source {
            self.spec.fields.push(embee_spec::Field { definition: None, ..self.spec[field].clone() });
            Part::Field(FieldId(self.spec.fields.len() as u32 - 1))
        } else {
            // The multiplicity tells the planner to see whether the set is one value.
            let (name, multiplicity) = match source {
                WindowSource::Part(Part::Sig(sig)) => {
                    (self.spec[sig].name.clone(), self.spec[sig].multiplicity)
                }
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

    fn flag(&mut self, source: WindowSource, age: usize, span: Span) -> ExprId {
        let set = self.source(source, age, span);
        self.formula(ExprKind::Test(Multiplicity::Some, set), span)
    }

    pub fn is_in(&mut self, var: VarId, source: WindowSource, age: usize, span: Span) -> ExprId {
        let kind =
            ExprKind::In(self.spec.add_expr(ExprKind::Var(var), SET, span), self.source(source, age, span));
        self.formula(kind, span)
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
        let strings = self.source(WindowSource::Strings, age, span);
        top_level.into_iter().fold(strings, |all, sig| {
            let members = self.source(WindowSource::Part(Part::Sig(sig)), age, span);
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

    /// An operator that looks back without bound, read from its table.
    fn read_table(&mut self, formula: ExprId, age: usize) -> ExprKind {
        let Expr { kind, span, .. } = self.spec[formula].clone();
        let (truth, ahead) = (!is_dual(&kind), self.reach(formula).ahead.unwrap_or(0));
        let vars = self.spec.free_vars(formula);
        let (table, age) = (self.table_of(formula, ahead), age - ahead);
        let entry = match vars.first() {
            _ if !self.shapes().is_for_engines(formula) => {
                self.unreadable.push(FuncId(self.spec.funcs.len() as u32));
                self.formula(ExprKind::Bool(true), span)
            }
            Some(&var) => self.is_in(var, WindowSource::Entry(table), age, span),
            None => self.flag(WindowSource::Entry(table), age, span),
        };
        let body = if truth { ExprKind::And(vec![entry]) } else { ExprKind::Not(entry) };
        self.past_read(formula, PastRead::Entry { table, age, truth }, body)
    }

    /// Operators that are written alike share a table.
    fn table_of(&mut self, formula: ExprId, age: usize) -> usize {
        let best = self.best_values.get(&formula).copied();
        let is_alike = |(&other, table): (&ExprId, &PastTable)| {
            table.best == best && is_same(&self.spec, other, formula)
        };
        if let Some(known) = self.operators.iter().zip(&self.tables).position(is_alike) {
            return known;
        }
        let Expr { kind, span, .. } = self.spec[formula].clone();
        let truth = !is_dual(&kind);
        let mut operands: Vec<_> =
            kind.children().into_iter().map(|operand| self.aged(operand, age)).collect();
        let goal = operands.pop().expect("an operator has an operand");
        let removals = operands.pop().map(|meanwhile| TableChange::new(&self.spec, (meanwhile, !truth)));
        let (vars, additions) = (self.spec.free_vars(formula), TableChange::new(&self.spec, (goal, truth)));
        self.operators.push(formula);
        self.tables.push(PastTable { vars, removals, additions, age, best, span });
        self.tables.len() - 1
    }

    /// A call of a new predicate with this body, so that an explanation can stop at the operator.
    fn past_read(&mut self, formula: ExprId, meaning: PastRead, body: ExprKind) -> ExprKind {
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
        self.past_reads.insert(func, meaning);
        ExprKind::Call { func, args }
    }
}
