//! Compiles terms and tests, and adds up what they are estimated to cost.
//!
//! The invariant is that a node is compiled only in a scope that binds all its free variables. The effort
//! of planning is bounded: past a limit, the first plan that is found is taken.
//!
//! Before: `n.next.key`, where `n` is the first variable in scope.
//! After: `Follow(key, Follow(next, Register(0)))`.

use std::sync::{Arc, Mutex, PoisonError};

use embee_spec::{FuncId, with_stack};
use foldhash::HashMap;

use super::scope::PlanScope;
use super::{Function, JoinTable, PlanTerm, PlanTest, Program, Query, Subquery, ViewCall, ViewPlan};
use crate::Rule;
use crate::form::{Cardinality, Env, FormBuilder, FormVar, Lowering, Node, Op, Origin, Unknowable, close};
use crate::shape::{Measurement, RoundedSize, rounded, unrounded};
use crate::stored::StoredPart;

/// After trying this many loops, planning turns greedy; after four times as many, it tries no bulk forms.
const THOROUGH_EFFORT: usize = 6_000;
/// A speculative plan is one that may not be chosen. They nest at most this deep.
pub(super) const MAX_SPECULATION: usize = 4;
const REACH_TEST_COST: f64 = 4.0;
const CALL_COST: f64 = 50.0;

/// Gives an id to each result that sessions cache. It is named by a closed node and the roles of its parameters.
#[derive(Default)]
pub struct Identities(Mutex<HashMap<(Node, Vec<u8>), u32>>);

impl Identities {
    pub(super) fn of(&self, node: &Node, roles: &[u8]) -> u32 {
        let mut ids = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let next = ids.len() as u32;
        *ids.entry((node.clone(), roles.to_vec())).or_insert(next)
    }
}

/// How often a closed node is needed, and how many values each parameter takes, rounded.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Demand {
    calls: RoundedSize,
    distinct: Vec<RoundedSize>,
}

impl Demand {
    pub fn calls(&self) -> f64 {
        unrounded(self.calls)
    }

    /// The scope in which just these parameters of the closed node are bound.
    pub fn scope(&self, node: &Node, params: &[usize]) -> PlanScope {
        let distinct = |param: usize| unrounded(self.distinct[param]);
        let calls = params.iter().map(|&param| distinct(param)).product::<f64>().min(self.calls());
        PlanScope::new(params.iter().map(|&param| (node.free[param], distinct(param))), calls)
    }
}

/// A closed node, the parameters that are its keys, and its demand.
type JoinTableKey = (Node, Vec<usize>, Option<Demand>);

pub struct PlanCompiler<'a> {
    pub(super) form: &'a FormBuilder<'a>,
    pub(super) identities: &'a Identities,
    pub(super) effort: usize,
    /// The closed nodes being planned, which must not be offered as parts of themselves.
    pub(super) under_way: Vec<Node>,
    /// How many of them are speculative.
    pub(super) speculation: usize,
    /// Inside a function, a call may rely on the guards before it to end the recursion.
    pub(super) is_in_function: bool,
    pub(super) queries: HashMap<(Node, Option<Demand>, bool), Arc<Query>>,
    pub(super) tables: HashMap<JoinTableKey, Option<Arc<JoinTable>>>,
    views: HashMap<(Node, Option<Demand>), Arc<ViewPlan>>,
    view_slots: HashMap<Node, usize>,
    functions: Vec<(FuncId, Vec<Cardinality>)>,
    literals: usize,
    pub(super) slots: usize,
    pub(super) counters: usize,
    /// The size of the largest set that the question binds.
    pub(super) bound_set_size: f64,
}

impl<'a> PlanCompiler<'a> {
    pub fn new(form: &'a FormBuilder<'a>, identities: &'a Identities, bound_set_size: f64) -> Self {
        Self {
            form,
            identities,
            effort: 0,
            under_way: Vec::new(),
            speculation: 0,
            is_in_function: false,
            queries: HashMap::default(),
            tables: HashMap::default(),
            views: HashMap::default(),
            view_slots: HashMap::default(),
            functions: Vec::new(),
            literals: 0,
            slots: 0,
            counters: 0,
            bound_set_size,
        }
    }

    pub fn program(mut self, params: &[FormVar], root: Node) -> Program {
        let mut cost = 0.0;
        let term = self.term(&root, &PlanScope::new(params.iter().map(|&var| (var, 1.0)), 1.0), &mut cost);
        self.is_in_function = true;
        self.queries.clear();
        self.tables.clear();
        let mut functions = Vec::new();
        while let Some((func, cardinality)) = self.functions.get(functions.len()).cloned() {
            functions.push(self.function(func, &cardinality));
        }
        Program { root: term, normal_form: root, functions, measurements: self.form.shape.record(), cost }
    }

    fn function(&mut self, func: FuncId, cardinality: &[Cardinality]) -> Function {
        let callee = &self.form.spec[func];
        let declared = callee.params.iter().map(|param| param.decl.var);
        let params: Vec<_> = declared
            .zip(cardinality)
            .map(|(var, &cardinality)| (var, self.form.fresh(cardinality, Origin::Declared(var))))
            .collect();
        let env = params.iter().fold(Env::default(), |env, &(name, var)| env.with(name, Node::var(var)));
        let body = Lowering::attempt(self.form, |lowering| lowering.term(callee.body, &env))
            .unwrap_or_else(|| self.form.unknown_term(Unknowable::TooLarge, callee.body, Vec::new()));
        let calls = self.largest();
        let scope = PlanScope::new(params.iter().map(|&(_, var)| (var, calls)), calls);
        Function { func, body: self.term(&body, &scope, &mut 0.0) }
    }

    pub(super) fn is_thorough(&self) -> bool {
        self.effort < THOROUGH_EFFORT && self.form.uses(Rule::Order) && !self.form.shape.is_tiny()
    }

    /// Whether to plan an alternative that the answer does not need.
    pub(super) fn may_speculate(&self) -> bool {
        self.effort < THOROUGH_EFFORT * 4 && self.speculation < MAX_SPECULATION && !self.form.shape.is_tiny()
    }

    /// Whether the node may be evaluated for rows that its guards would have kept from it.
    pub(super) fn may_run_unguarded(&self, node: &Node) -> bool {
        !(node.has_unknown || (node.has_call && self.is_in_function))
    }

    pub(super) fn speculate<T>(&mut self, plan: impl FnOnce(&mut Self) -> T) -> T {
        self.speculation += 1;
        let planned = plan(self);
        self.speculation -= 1;
        planned
    }

    /// Once planning is greedy, any plan of a node serves for every demand.
    pub(super) fn memo_key(&self, demand: &Demand) -> Option<Demand> {
        (self.effort < THOROUGH_EFFORT && !self.form.shape.is_tiny()).then(|| demand.clone())
    }

    pub(super) fn next_slot(&mut self) -> usize {
        self.slots += 1;
        self.slots - 1
    }

    pub(super) fn size(&self, source: StoredPart) -> f64 {
        self.form.shape.size(Measurement::Size(source))
    }

    pub(super) fn largest(&self) -> f64 {
        self.form.shape.size(Measurement::Largest)
    }

    /// How many tuples share their values in these columns.
    pub(super) fn fan(&self, source: StoredPart, columns: std::ops::Range<usize>) -> f64 {
        self.form.shape.size(Measurement::Fan(source, columns.start as u8, columns.end as u8))
    }

    /// How many values the term takes.
    pub(super) fn distinct(&self, term: &Node, scope: &PlanScope) -> f64 {
        let by_variables = scope.combinations(|var| term.reads(var));
        match term.op {
            Op::AsInt | Op::Operand(..) => self.distinct(&term.args[0], scope),
            Op::Lookup(source) if by_variables > 4.0 => {
                let last = term.args.len();
                by_variables.min(self.size(source) / self.fan(source, last..last + 1)).max(1.0)
            }
            _ => by_variables,
        }
    }

    pub(super) fn demand(&self, args: &[Node], scope: &PlanScope) -> Demand {
        let distinct: Vec<_> = args.iter().map(|arg| self.distinct(arg, scope)).collect();
        let calls = scope.combinations_in(args).min(distinct.iter().product());
        Demand { calls: rounded(calls), distinct: distinct.into_iter().map(rounded).collect() }
    }

    pub(super) fn terms(&mut self, nodes: &[Node], scope: &PlanScope, cost: &mut f64) -> Vec<PlanTerm> {
        nodes.iter().map(|node| self.term(node, scope, cost)).collect()
    }

    pub(super) fn term(&mut self, node: &Node, scope: &PlanScope, cost: &mut f64) -> PlanTerm {
        if !node.args.is_empty() {
            *cost += scope.rows * 0.25;
        }
        with_stack(|| {
            let mut operand = |at: usize| self.term(&node.args[at], scope, cost);
            match &node.op {
                Op::Var(var) => {
                    PlanTerm::Register(scope.register(*var).expect("a term is compiled once it is bound"))
                }
                Op::Value(value) => PlanTerm::Value(*value),
                Op::Literal(literal) => {
                    self.literals += 1;
                    PlanTerm::Literal(self.literals - 1, literal.clone())
                }
                Op::Lookup(source) if node.args.is_empty() => PlanTerm::Only(*source),
                Op::Lookup(source) if node.args.len() == 1 => PlanTerm::Follow(*source, Box::new(operand(0))),
                Op::Lookup(source) => PlanTerm::Lookup(*source, self.terms(&node.args, scope, cost)),
                Op::AsInt => PlanTerm::AsInt(Box::new(operand(0))),
                Op::Arithmetic(op, site) => {
                    PlanTerm::Arithmetic(*op, *site, Box::new([operand(0), operand(1)]))
                }
                Op::Operand(kind, site) => PlanTerm::Operand(*kind, *site, Box::new(operand(0))),
                Op::Builtin(builtin, site) => {
                    PlanTerm::Builtin(*builtin, *site, self.terms(&node.args, scope, cost))
                }
                Op::If => {
                    let (then, otherwise) = (operand(1), operand(2));
                    PlanTerm::If(Box::new((self.test(&node.args[0], scope, cost), then, otherwise)))
                }
                Op::Call(func, site) => self.call(*func, *site, &node.args, scope, cost),
                Op::Rank(edges, absent) => {
                    let of = Box::new(operand(0));
                    PlanTerm::Rank(self.view(edges, &[], scope, cost).plan, of, *absent)
                }
                _ => self.aggregate(node, scope, cost),
            }
        })
    }

    fn call(
        &mut self,
        func: FuncId,
        site: Origin,
        args: &[Node],
        scope: &PlanScope,
        cost: &mut f64,
    ) -> PlanTerm {
        let callee = (func, args.iter().map(|arg| arg.cardinality().max(Cardinality::Lone)).collect());
        let index = self.functions.iter().position(|known| *known == callee).unwrap_or_else(|| {
            self.functions.push(callee);
            self.functions.len() - 1
        });
        *cost += scope.rows * CALL_COST;
        PlanTerm::Call(index, site, self.terms(args, scope, cost))
    }

    pub(super) fn test(&mut self, node: &Node, scope: &PlanScope, cost: &mut f64) -> PlanTest {
        *cost += scope.rows * 0.25;
        with_stack(|| {
            let mut term = |at: usize| self.term(&node.args[at], scope, cost);
            match &node.op {
                Op::And => PlanTest::All(self.cheapest_first(&node.args, scope, cost)),
                Op::Or => PlanTest::Any(self.cheapest_first(&node.args, scope, cost)),
                Op::Not => PlanTest::Not(Box::new(self.test(&node.args[0], scope, cost))),
                Op::Iff => PlanTest::Iff(Box::new([0, 1].map(|at| self.test(&node.args[at], scope, cost)))),
                Op::Defined => PlanTest::Defined(term(0)),
                Op::Is => PlanTest::Is(term(0), term(1)),
                Op::Equal => PlanTest::Equal(term(0), term(1)),
                Op::Less => PlanTest::Less(term(0), term(1)),
                Op::Truth => PlanTest::Truth(term(0)),
                Op::IsInt => PlanTest::IsInt(term(0)),
                Op::InKind(kind) => PlanTest::InKind(*kind, term(0)),
                Op::InUniv => PlanTest::InUniv(term(0)),
                Op::Stored(set) if node.args.len() == 1 => PlanTest::In(*set, term(0)),
                Op::Stored(source) => PlanTest::Stored(*source, self.terms(&node.args, scope, cost)),
                Op::Member => PlanTest::Member(term(0), self.terms(&node.args[1..], scope, cost)),
                Op::Reach(edges, span) => {
                    let ends = [term(0), term(1)];
                    *cost += scope.rows * REACH_TEST_COST;
                    PlanTest::Reach(Box::new((self.view(edges, &node.args[2..], scope, cost), *span, ends)))
                }
                Op::OnGraph(edges) => {
                    let value = term(0);
                    PlanTest::OnGraph(self.view(edges, &node.args[1..], scope, cost), value)
                }
                Op::Unknown(reason, site, _) => PlanTest::Unknown(*reason, *site),
                _ => self.exists(node, scope, cost),
            }
        })
    }

    fn cheapest_first(&mut self, operands: &[Node], scope: &PlanScope, cost: &mut f64) -> Vec<PlanTest> {
        let mut operands: Vec<_> = operands.iter().collect();
        operands.sort_by_key(|operand| weight(operand));
        operands.into_iter().map(|operand| self.test(operand, scope, cost)).collect()
    }

    pub(super) fn close(&self, node: &Node) -> (Node, Vec<Node>) {
        close(node, !self.is_in_function)
    }

    pub(super) fn subquery(&mut self, node: &Node, scope: &PlanScope, cost: &mut f64) -> Subquery {
        let (closed, args) = self.close(node);
        let query = self.query(&closed, &self.demand(&args, scope));
        *cost += query.cost + scope.rows * 2.0;
        Subquery { query, args: self.terms(&args, scope, cost) }
    }

    /// Plans the graph of a view. A cheap one without parameters adds no cost, since every plan builds it once.
    pub(super) fn view(
        &mut self,
        edges: &Node,
        args: &[Node],
        scope: &PlanScope,
        cost: &mut f64,
    ) -> ViewCall {
        let demand = self.demand(args, scope);
        let key = (edges.clone(), self.memo_key(&demand));
        let plan = self.views.get(&key).cloned().unwrap_or_else(|| {
            let params: Vec<_> = (0..args.len()).collect();
            let speculation = std::mem::take(&mut self.speculation);
            let join = self.join(edges, &[], demand.scope(edges, &params));
            self.speculation = speculation;
            let next_slot = self.view_slots.len();
            let slot = *self.view_slots.entry(edges.clone()).or_insert(next_slot);
            let plan =
                Arc::new(ViewPlan { slot, id: self.identities.of(edges, &[]), edges: edges.clone(), join });
            self.views.insert(key, plan.clone());
            plan
        });
        if !args.is_empty() || !self.is_cheap(&plan) {
            *cost += plan.join.cost;
        }
        ViewCall { args: self.terms(args, scope, cost), plan }
    }

    /// Whether the graph can be built and measured before the plan is chosen.
    pub(super) fn is_cheap(&self, view: &ViewPlan) -> bool {
        view.edges.free.is_empty() && !view.edges.has_call && view.join.cost <= self.largest() * 256.0
    }
}

/// Orders tests by their likely cost. Calls come last and keep their order, behind their guards.
pub(super) fn weight(literal: &Node) -> u8 {
    if literal.has_call {
        4
    } else if literal.has_unknown {
        3
    } else if literal.has_aggregate {
        2
    } else {
        literal.has_reach.into()
    }
}
