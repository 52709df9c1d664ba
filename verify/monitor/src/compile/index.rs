//! Works out once what the window evaluator needs to know of each expression.
//!
//! This includes the order in which diagrams test variables. The invariant is that all diagrams use the same one.
//! An operation is cheap if the variables whose values it knows come first. So in
//! `all l: Root.lock | no t: Int | holds[t, l]`, `l` comes before `t`, and the holders of one lock are found without
//! a look at the others.

use std::sync::OnceLock;

use embee_spec::{Constant, Decl, ExprId, ExprKind, FuncId, Sort, TypedSpec, VarId};
use embee_state::{Part, StateValue, Universe};
use foldhash::{HashMap, HashSet};

use super::extremes::{MonotoneSearch, monotone_search, sought};
use super::shapes::{Claim, PastRead, TestShapes, VarUse, is_endless};
use super::window::{PastTable, TableChange, Window, WindowSource};
use crate::diagram::Rank;

pub struct ExprInfo {
    /// In the order of their ranks.
    pub free: Vec<VarId>,
    /// It reads a table, which may tell one absent object from another.
    pub reads_table: bool,
    /// It reads a table that the engines cannot.
    pub reads_data_table: bool,
    /// For a literal; otherwise empty.
    pub value: StateValue,
    pub past_read: Option<PastRead>,
    /// For a signature or a field: what it holds, and of the step of which age.
    pub stored: Option<(WindowSource, usize)>,
    /// For each free variable, once it has been asked.
    uses: OnceLock<Vec<VarUse>>,
}

/// How to say that a variable is in its domain, without listing the domain.
#[derive(Clone, Copy)]
pub enum Range {
    /// All the values that the variable admits.
    Endless,
    /// The entry of this table at the step of this age.
    Strings { table: usize, age: usize },
    /// A formula that says so.
    Member(ExprId),
}

pub struct ExprIndex {
    infos: Vec<ExprInfo>,
    ranges: HashMap<Decl, Range>,
    /// By variable.
    ranks: Vec<Rank>,
    endless: Vec<Option<Constant>>,
    domains: HashMap<VarId, ExprId>,
    /// By table: the ranks of its variables, in ascending order.
    table_ranks: Vec<Vec<Rank>>,
    searches: HashMap<(VarId, Claim), MonotoneSearch>,
    pub past_reads: HashMap<FuncId, PastRead>,
}

impl std::ops::Index<ExprId> for ExprIndex {
    type Output = ExprInfo;

    fn index(&self, expr: ExprId) -> &ExprInfo {
        &self.infos[expr.index()]
    }
}

fn decls_of(kind: &ExprKind) -> &[Decl] {
    match kind {
        ExprKind::Quantified { decls, .. }
        | ExprKind::Comprehension { decls, .. }
        | ExprKind::Sum { decls, .. } => decls,
        _ => &[],
    }
}

impl ExprIndex {
    /// `wakers` has each formula that wakes obligations, with the variables of those obligations.
    pub(super) fn new(window: &mut Window, wakers: &[(ExprId, &[VarId])], universe: &Universe) -> Self {
        let ranges = ranges(window);
        let (window, spec) = (&*window, &window.spec);
        let mut endless = vec![None; spec.vars.len()];
        for (var, &domain) in window.reaches.domains.iter().filter(|(_, it)| is_endless(&spec[**it].kind)) {
            if let ExprKind::Constant(constant) = spec[domain].kind {
                endless[var.index()] = Some(constant);
            }
        }
        let ranks = ranks(window, wakers, &endless);
        let ranks_of = |table: &PastTable| {
            let mut own: Vec<_> = table.vars.iter().map(|var| ranks[var.index()]).collect();
            own.sort_unstable();
            own
        };
        let searches = spec.exprs.iter().filter_map(|expr| {
            let (decls, body) = sought(&expr.kind)?;
            let last = decls.last().filter(|last| last.var >= window.first_var)?;
            Some(((last.var, body), monotone_search(spec, last, body)?))
        });
        let mut index = Self {
            table_ranks: window.tables.iter().map(ranks_of).collect(),
            searches: searches.collect(),
            infos: Vec::with_capacity(spec.exprs.len()),
            ranges,
            ranks,
            endless,
            domains: window.reaches.domains.clone(),
            past_reads: window.past_reads.clone(),
        };
        for expr in spec.expr_ids() {
            index.infos.push(index.info(window, expr, universe));
        }
        index
    }

    /// The operands of an expression have lower ids, and so have theirs already.
    fn info(&self, window: &Window, expr: ExprId, universe: &Universe) -> ExprInfo {
        let (spec, kind) = (&window.spec, &window.spec[expr].kind);
        let stored = |part: Part| {
            let added = window.added.iter().find(|added| added.0 == part);
            added.map_or((WindowSource::Part(part), 0), |&(_, source, age)| (source, age))
        };
        let (mut parts, mut info) = (
            kind.children(),
            ExprInfo {
                free: Vec::new(),
                reads_table: false,
                reads_data_table: false,
                value: StateValue::EMPTY,
                past_read: None,
                stored: None,
                uses: OnceLock::new(),
            },
        );
        match *kind {
            ExprKind::Var(var) => info.free.push(var),
            ExprKind::Text(ref text) => info.value = universe.string(text),
            ExprKind::Literal(ref literal) => info.value = universe.literal(literal),
            ExprKind::Number(ref number) => info.value = universe.integer(number),
            ExprKind::Singleton(number) => info.value = self[number].value,
            ExprKind::Sig(sig) => info.stored = Some(stored(Part::Sig(sig))),
            ExprKind::Field(field) => info.stored = Some(stored(Part::Field(field))),
            ExprKind::Call { func, .. } => {
                info.past_read = self.past_reads.get(&func).copied();
                info.reads_table = matches!(info.past_read, Some(PastRead::Entry { .. }));
                info.reads_data_table = window.unreadable.contains(&func);
                parts.extend(info.past_read.map(|_| spec[func].body));
            }
            _ => {}
        }
        for part in parts {
            info.free.extend(&self[part].free);
            info.reads_table |= self[part].reads_table;
            info.reads_data_table |= self[part].reads_data_table;
        }
        let is_bound = |var: &VarId| {
            decls_of(kind).iter().any(|decl| decl.var == *var)
                || matches!(kind, ExprKind::Let { var: own, .. } if own == var)
        };
        info.free.retain(|var| !is_bound(var));
        info.free.sort_unstable_by_key(|&var| self.rank(var));
        info.free.dedup();
        info
    }

    pub fn rank(&self, var: VarId) -> Rank {
        self.ranks[var.index()]
    }

    /// The ranks below this are left free, so that an index can move any variable to the front.
    pub fn first_rank(&self) -> Rank {
        self.ranks.len() as Rank
    }

    pub fn table_ranks(&self, table: usize) -> &[Rank] {
        &self.table_ranks[table]
    }

    /// For the last variable of a quantifier, and the claim that it is to make true.
    pub fn monotone_search(&self, var: VarId, body: Claim) -> Option<&MonotoneSearch> {
        self.searches.get(&(var, body))
    }

    pub fn range(&self, decl: &Decl) -> Option<Range> {
        self.ranges.get(decl).copied()
    }

    /// Whether the variable's domain is too large to go through.
    pub fn is_endless(&self, var: VarId) -> bool {
        self.endless[var.index()].is_some()
    }

    /// False for a value that is of another kind than the variable's endless domain.
    pub fn admits(&self, var: VarId, value: StateValue) -> bool {
        match self.endless[var.index()] {
            Some(Constant::Int) => value.is_integer(),
            Some(Constant::Decimal) => value.is_number(),
            Some(Constant::Instant) => value.is_instant(),
            Some(_) => value.is_string(),
            None => true,
        }
    }

    /// How a test uses each of its free variables.
    pub fn uses(&self, spec: &TypedSpec, test: ExprId) -> &[VarUse] {
        self[test].uses.get_or_init(|| {
            let shapes = TestShapes { spec, domains: &self.domains, past_reads: &self.past_reads };
            self[test].free.iter().map(|&var| shapes.use_of(test, var)).collect()
        })
    }

    pub(super) fn entry_ages(&self) -> impl Iterator<Item = usize> {
        self.past_reads.values().filter_map(|past_read| match *past_read {
            PastRead::Entry { age, .. } => Some(age),
            PastRead::Before => None,
        })
    }
}

fn ranges(window: &mut Window) -> HashMap<Decl, Range> {
    let decls = window.spec.exprs.iter().flat_map(|expr| decls_of(&expr.kind));
    let decls: Vec<_> =
        decls.filter(|decl| !decl.higher_order && decl.var >= window.first_var).copied().collect();
    let (mut ranges, mut tables) = (HashMap::default(), HashMap::default());
    for decl in decls {
        let (kind, span) = (window.spec[decl.domain].kind.clone(), window.spec[decl.domain].span);
        let is_copy = |added: &&(Part, WindowSource, usize)| {
            added.1 == WindowSource::Strings
                && matches!(kind, ExprKind::Sig(sig) if added.0 == Part::Sig(sig))
        };
        let copy = window.added.iter().find(is_copy).map(|added| added.2);
        let range = if let Some(age) = copy.or((kind == ExprKind::Constant(Constant::String)).then_some(0)) {
            let table = *tables.entry(decl.var).or_insert_with(|| {
                let is_new = window.is_in(decl.var, WindowSource::OwnStrings, 0, span);
                let (vars, additions) = (vec![decl.var], TableChange::new(&window.spec, (is_new, true)));
                window.tables.push(PastTable { vars, removals: None, additions, age: 0, best: None, span });
                window.tables.len() - 1
            });
            Range::Strings { table, age }
        } else if is_endless(&kind) {
            Range::Endless
        } else {
            let member = window.spec.add_expr(ExprKind::Var(decl.var), Sort::Relation(1), span);
            Range::Member(window.formula(ExprKind::In(member, decl.domain), span))
        };
        ranges.insert(decl, range);
    }
    ranges
}

/// First come the variables that a table's operands bind, and then those by which alone an event picks rows
/// out of a table or wakes obligations. Then come those whose values are never known, and last those of
/// which a table keeps only the best value.
fn ranks(window: &Window, wakers: &[(ExprId, &[VarId])], endless: &[Option<Constant>]) -> Vec<Rank> {
    let spec = &window.spec;
    let (mut inner, mut selectors) = (HashSet::default(), HashSet::default());
    let mut select = |by: ExprId, among: &[VarId]| {
        for part in spec.reachable([by]).into_iter().filter(|&part| spec[part].sort == Sort::Formula) {
            // Each branch of a choice picks rows by itself.
            let mut branches = spec[part].kind.children();
            branches.retain(|_| matches!(spec[part].kind, ExprKind::Or(_)));
            branches.extend((part == by).then_some(by));
            let vars = branches.into_iter().map(|branch| spec.free_vars(branch));
            selectors.extend(vars.filter(|vars| vars.len() < among.len()).flatten());
        }
    };
    for table in &window.tables {
        let operands = table.removals.iter().chain([&table.additions]).map(|change| change.whole.0);
        let parts = spec.reachable(operands).into_iter();
        inner.extend(parts.flat_map(|part| decls_of(&spec[part].kind)).map(|decl| decl.var));
        table.removals.iter().for_each(|change| select(change.whole.0, &table.vars));
    }
    wakers.iter().for_each(|&(formula, vars)| select(formula, vars));
    let best: HashSet<_> = window.tables.iter().filter_map(|table| Some(table.best?.0)).collect();
    let mut vars: Vec<_> = (0..spec.vars.len() as u32).map(VarId).collect();
    vars.sort_by_key(|var| {
        (best.contains(var), endless[var.index()].is_some(), !inner.contains(var), !selectors.contains(var))
    });
    let mut ranks = vec![0; vars.len()];
    (vars.len() as Rank..).zip(vars).for_each(|(rank, var)| ranks[var.index()] = rank);
    ranks
}
