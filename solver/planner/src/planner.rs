//! Plans, kept by question and by the measurements that they rest on.

use std::sync::{Arc, PoisonError, RwLock};

use embee_spec::{Decl, ExprId, Spec, VarId};
use embee_state::{Deadline, Integers, Part, State};
use foldhash::HashMap;
use smallvec::SmallVec;

use crate::form::{Aggregate, Builder, Env, Holds, Lowering, Node, Origin, Unknowable};
use crate::plan::{Compiler, Identities, Program};
use crate::run::Shared;
use crate::shape::{Reading, Survey, is_tiny, unrounded};
use crate::{Options, Session};

/// A question keeps its latest plans, one for each shape of state.
const MAX_VARIANTS: usize = 32;

#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) enum Question {
    Value(ExprId),
    /// Values of the first variable for which the others can make the body `wanted`.
    First {
        decls: SmallVec<[Decl; 2]>,
        body: ExprId,
        wanted: bool,
    },
}

/// A bound variable, with its rounded size if it is not one value.
pub(crate) type Parameter = (VarId, Option<Reading>);

#[derive(Clone, PartialEq, Eq, Hash)]
struct Key {
    question: Question,
    parameters: SmallVec<[Parameter; 4]>,
    integers: Integers,
    binds_strays: bool,
    meets_incomparables: bool,
    is_tiny: bool,
    open: Vec<Part>,
}

/// The normal forms and plans of one specification, reused from state to state.
pub struct Planner {
    spec: Arc<Spec>,
    options: Options,
    identities: Identities,
    programs: RwLock<HashMap<Key, Arc<[Arc<Program>]>>>,
}

impl Planner {
    /// The specification must already hold every expression that will be asked about.
    pub fn new(spec: Arc<Spec>) -> Self {
        Self::with_options(spec, Options::default())
    }

    pub fn with_options(spec: Arc<Spec>, options: Options) -> Self {
        Self { spec, options, identities: Identities::default(), programs: RwLock::default() }
    }

    pub fn spec(&self) -> &Arc<Spec> {
        &self.spec
    }

    pub fn session<'a>(&'a self, state: &'a State, deadline: Deadline) -> Session<'a> {
        Session::new(self, Shared::new(&self.spec, self.options, state, deadline))
    }

    pub(crate) fn program(
        &self,
        question: Question,
        parameters: SmallVec<[Parameter; 4]>,
        binds_strays: bool,
        shared: &Shared,
    ) -> Arc<Program> {
        let state = shared.stored.state;
        let key = Key {
            question,
            parameters,
            integers: state.integers,
            binds_strays,
            meets_incomparables: shared.has_met_incomparables(),
            is_tiny: is_tiny(&shared.stored),
            open: state.open.clone(),
        };
        // Measuring can take long, so no lock is held meanwhile.
        let variants = self.programs.read().unwrap_or_else(PoisonError::into_inner).get(&key).cloned();
        let fits = |program: &&Arc<Program>| {
            program.facts.iter().all(|(fact, reading)| shared.reading(fact) == *reading)
        };
        if let Some(program) = variants.iter().flat_map(|variants| variants.iter()).find(fits) {
            return program.clone();
        }
        let program = Arc::new(self.compile(&key, shared));
        let mut programs = self.programs.write().unwrap_or_else(PoisonError::into_inner);
        let variants = programs.entry(key).or_default();
        *variants = [&program].into_iter().chain(variants.iter().take(MAX_VARIANTS - 1)).cloned().collect();
        program
    }

    fn compile(&self, key: &Key, shared: &Shared) -> Program {
        let mut form =
            Builder::new(&self.spec, self.options, key.integers, Survey::new(shared), key.binds_strays);
        form.meets_incomparables = key.meets_incomparables;
        let holds = |size: Option<Reading>| if size.is_some() { Holds::Set } else { Holds::One };
        let params: Vec<_> = key
            .parameters
            .iter()
            .map(|&(var, size)| form.fresh(holds(size), Origin::Declared(var)))
            .collect();
        let env = (key.parameters.iter().zip(&params))
            .fold(Env::default(), |env, (&(name, _), &var)| env.with(name, Node::var(var)));
        let root = match key.question {
            Question::Value(expr) => Lowering::attempt(&form, |lowering| lowering.term(expr, &env))
                .unwrap_or_else(|| form.unknown_term(Unknowable::TooLarge, expr, Vec::new())),
            Question::First { ref decls, body, wanted } => first_values(&form, decls, body, wanted, &env),
        };
        let largest_set = key.parameters.iter().filter_map(|&(_, size)| size).max().map_or(1.0, unrounded);
        Compiler::new(&form, &self.identities, largest_set).program(&params, root)
    }
}

fn first_values(form: &Builder, decls: &[Decl], body: ExprId, wanted: bool, env: &Env) -> Node {
    let var = form.fresh(Holds::One, Origin::Declared(decls[0].var));
    let first = [Node::var(var)];
    let formula = Lowering::attempt(form, |lowering| {
        let domain = lowering.member(decls[0].domain, env, &first);
        let (others, mut literals, inner) =
            lowering.declare(&decls[1..], &env.with(decls[0].var, first[0].clone()));
        let body = lowering.formula(body, &inner);
        literals.push(if wanted { body } else { lowering.not(&body) });
        lowering.and([domain, lowering.exists(others, lowering.and(literals))])
    });
    let formula = formula.unwrap_or_else(|| form.unknown(Unknowable::TooLarge, body, first.to_vec()));
    Node::aggregate(Aggregate::First, &[var], formula.conjuncts(), &first)
}
