//! Compiles questions into programs, and caches them from one state to the next.
//!
//! The invariant is that a cached program is used only on a state that repeats every measurement which was
//! taken while it was compiled.
//!
//! For example, a program that was compiled when each node had at most one `next` reads that field as a
//! column. It serves every later list of about that size. A state in which some node has two fails the
//! measurement, and gets a program of its own, which is kept beside the first.

use std::sync::{Arc, PoisonError, RwLock};

use embee_spec::{Decl, ExprId, TypedSpec, VarId};
use embee_state::{Integers, Part};
use foldhash::HashMap;
use smallvec::SmallVec;

use crate::PlannerOptions;
use crate::form::{Aggregate, Cardinality, Env, FormBuilder, Lowering, Node, Origin, Unknowable};
use crate::plan::{Identities, PlanCompiler, Program};
use crate::run::SharedState;
use crate::shape::{RoundedSize, ShapeRecord, is_tiny, unrounded};

/// A question keeps its latest plans, one for each shape of state.
const MAX_VARIANTS: usize = 32;

#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) enum PlanQuestion {
    Value(ExprId),
    /// The values of the first variable for which some values of the others give the body the value `wanted`.
    First {
        decls: SmallVec<[Decl; 2]>,
        body: ExprId,
        wanted: bool,
    },
}

/// A variable that the caller binds. If it holds a set and not one value, this has its rounded size too.
pub(crate) type PlanParameter = (VarId, Option<RoundedSize>);

#[derive(Clone, PartialEq, Eq, Hash)]
struct PlanKey {
    question: PlanQuestion,
    parameters: SmallVec<[PlanParameter; 4]>,
    integers: Integers,
    binds_outside_univ: bool,
    meets_incomparables: bool,
    is_tiny: bool,
    open: Vec<Part>,
}

/// The normal forms and plans of one specification, reused from state to state.
pub struct Planner {
    spec: Arc<TypedSpec>,
    options: PlannerOptions,
    identities: Identities,
    programs: RwLock<HashMap<PlanKey, Arc<[Arc<Program>]>>>,
}

impl Planner {
    /// The specification must already hold every expression that will be asked about.
    pub fn new(spec: Arc<TypedSpec>) -> Self {
        Self::with_options(spec, PlannerOptions::default())
    }

    pub fn with_options(spec: Arc<TypedSpec>, options: PlannerOptions) -> Self {
        Self { spec, options, identities: Identities::default(), programs: RwLock::default() }
    }

    pub fn spec(&self) -> &Arc<TypedSpec> {
        &self.spec
    }

    pub(crate) fn options(&self) -> PlannerOptions {
        self.options
    }

    pub(crate) fn program(
        &self,
        question: PlanQuestion,
        parameters: SmallVec<[PlanParameter; 4]>,
        binds_outside_univ: bool,
        shared: &SharedState,
    ) -> Arc<Program> {
        let state = shared.stored.state;
        let key = PlanKey {
            question,
            parameters,
            integers: state.integers,
            binds_outside_univ,
            meets_incomparables: shared.has_met_incomparables(),
            is_tiny: is_tiny(&shared.stored),
            open: state.open.clone(),
        };
        // Measuring can take long, so no lock is held meanwhile.
        let variants = self.programs.read().unwrap_or_else(PoisonError::into_inner).get(&key).cloned();
        let fits = |program: &&Arc<Program>| {
            program.measurements.iter().all(|(measurement, reading)| shared.reading(measurement) == *reading)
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

    fn compile(&self, key: &PlanKey, shared: &SharedState) -> Program {
        let shape = ShapeRecord::new(&shared.stored, self.options, |measurement| shared.reading(measurement));
        let mut form =
            FormBuilder::new(&self.spec, self.options, key.integers, shape, key.binds_outside_univ);
        form.meets_incomparables = key.meets_incomparables;
        let cardinality =
            |size: Option<RoundedSize>| if size.is_some() { Cardinality::Set } else { Cardinality::One };
        let params: Vec<_> = key
            .parameters
            .iter()
            .map(|&(var, size)| form.fresh(cardinality(size), Origin::Declared(var)))
            .collect();
        let env = (key.parameters.iter().zip(&params))
            .fold(Env::default(), |env, (&(name, _), &var)| env.with(name, Node::var(var)));
        let root = match key.question {
            PlanQuestion::Value(expr) => Lowering::attempt(&form, |lowering| lowering.term(expr, &env))
                .unwrap_or_else(|| form.unknown_term(Unknowable::TooLarge, expr, Vec::new())),
            PlanQuestion::First { ref decls, body, wanted } => first_values(&form, decls, body, wanted, &env),
        };
        let largest_set = key.parameters.iter().filter_map(|&(_, size)| size).max().map_or(1.0, unrounded);
        PlanCompiler::new(&form, &self.identities, largest_set).program(&params, root)
    }
}

fn first_values(form: &FormBuilder, decls: &[Decl], body: ExprId, wanted: bool, env: &Env) -> Node {
    let var = form.fresh(Cardinality::One, Origin::Declared(decls[0].var));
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
