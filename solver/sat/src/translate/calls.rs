//! Variables, `let` and calls.
//!
//! Arguments are passed by name: in `let x = f | after some x`, `f` is read in the next state. Where passing
//! by value gives the same result, the argument is translated at once, so that equal arguments share one
//! translation.

use embee_spec::{Diagnostic, Expr, ExprId, FuncId, TypedSpec, VarId};
use embee_state::Stop;
use foldhash::{HashMap, HashSet};
use smallvec::SmallVec;

use super::{CircuitTerm, Doubted, ExprTraits, LassoTime, Translator, WEIGHT_PER_UNIT};
use crate::circuit::Lit;
use crate::relation::{Cell, Matrix, Rel};

const DEEPEST_RECURSION: usize = 50_000;
const CALLS_SHOWN: usize = 8;

/// What a variable stands for. Equal bindings mean equal values.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum VarBinding {
    Nothing,
    Cell(Cell),
    Value(u32),
    Deferred(u32),
}

pub(super) type Bounds = SmallVec<[VarBinding; 3]>;

pub(super) struct Environment {
    vars: Vec<VarBinding>,
    values: Vec<Doubted>,
    /// An expression with the bindings of its free variables.
    deferred: Vec<(ExprId, Bounds, ExprTraits)>,
    known_values: HashMap<Doubted, VarBinding>,
    known_deferred: HashMap<(ExprId, Bounds), VarBinding>,
    weight: usize,
    /// The recursive calls under way, outermost first.
    calls: Vec<(FuncId, Bounds)>,
    active: HashSet<(FuncId, Bounds, LassoTime)>,
    /// How many of them have arguments that are not constant.
    unrolled: usize,
}

impl Environment {
    pub fn new(spec: &TypedSpec) -> Self {
        let (values, deferred, known_values, known_deferred, calls, active) = Default::default();
        let vars = vec![VarBinding::Nothing; spec.vars.len()];
        Self { vars, values, deferred, known_values, known_deferred, weight: 0, calls, active, unrolled: 0 }
    }

    /// Returns the earlier binding.
    pub fn bind(&mut self, var: VarId, bound: VarBinding) -> VarBinding {
        std::mem::replace(&mut self.vars[var.index()], bound)
    }

    pub fn capture(&self, vars: &[VarId]) -> Bounds {
        vars.iter().map(|var| self.vars[var.index()]).collect()
    }

    pub fn traits(&self, var: VarId) -> ExprTraits {
        match self.vars[var.index()] {
            VarBinding::Deferred(index) => self.deferred[index as usize].2,
            _ => ExprTraits::default(),
        }
    }

    fn is_constant(&self, bound: VarBinding) -> bool {
        match bound {
            VarBinding::Cell(cell) => cell.is_plain(),
            VarBinding::Value(index) => {
                matches!(&self.values[index as usize], (CircuitTerm::Relation(Rel::Finite(matrix)), Lit::FALSE) if matrix.is_constant())
            }
            VarBinding::Nothing | VarBinding::Deferred(_) => false,
        }
    }
}

impl Translator<'_> {
    pub(super) fn look_up(&mut self, var: VarId, time: LassoTime) -> Result<CircuitTerm, Stop> {
        match self.environment.vars[var.index()] {
            VarBinding::Cell(cell) => Ok(CircuitTerm::Relation(Matrix::singleton(cell).into())),
            VarBinding::Value(index) => Ok(self.raise_doubt(self.environment.values[index as usize].clone())),
            VarBinding::Deferred(index) => {
                let (expr, bounds, _) = self.environment.deferred[index as usize].clone();
                let vars = self.analysis[expr].free.clone();
                self.with_bindings(&vars, &bounds, |this| this.evaluate(expr, time))
            }
            VarBinding::Nothing => {
                let var = &self.spec[var];
                Err(Stop::Error(Box::new(
                    Diagnostic::error(format!("`{}` has no value", var.name)).at(var.span, ""),
                )))
            }
        }
    }

    pub(super) fn with_bindings<T>(
        &mut self,
        vars: &[VarId],
        bounds: &[VarBinding],
        work: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let earlier: Bounds =
            vars.iter().zip(bounds).map(|(&var, &bound)| self.environment.bind(var, bound)).collect();
        let result = work(self);
        for (&var, bound) in vars.iter().zip(earlier) {
            self.environment.bind(var, bound);
        }
        result
    }

    pub(super) fn with_let<T>(
        &mut self,
        var: VarId,
        value: ExprId,
        body: ExprId,
        time: LassoTime,
        work: impl FnOnce(&mut Self) -> Result<T, Stop>,
    ) -> Result<T, Stop> {
        let bound = self.argument(value, body, false, time)?;
        self.with_bindings(&[var], &[bound], work)
    }

    /// Does the work with the function's parameters bound.
    pub(super) fn with_arguments<T>(
        &mut self,
        func: FuncId,
        args: &[ExprId],
        time: LassoTime,
        work: impl FnOnce(&mut Self, &Bounds) -> Result<T, Stop>,
    ) -> Result<T, Stop> {
        let func = &self.spec[func];
        let bounds = args.iter().map(|&arg| self.argument(arg, func.body, func.is_recursive, time));
        let bounds: Bounds = bounds.collect::<Result<_, _>>()?;
        let vars: SmallVec<[VarId; 4]> = func.params.iter().map(|param| param.decl.var).collect();
        self.with_bindings(&vars, &bounds, |this| work(this, &bounds))
    }

    /// Binds an argument by value where possible. It is deferred if the body may read it at another time. It
    /// is also deferred if it recurses and is not `needed`, since a guard may prevent its use.
    fn argument(
        &mut self,
        value: ExprId,
        body: ExprId,
        needed: bool,
        time: LassoTime,
    ) -> Result<VarBinding, Stop> {
        let traits = self.traits(value);
        let is_read_at_other_times = traits.varies && self.analysis[body].traits.temporal;
        if !is_read_at_other_times && (needed || !traits.recursive) {
            let doubted = self.isolating_doubt(|this| this.evaluate(value, time))?;
            return self.keep(doubted);
        }
        let environment = &mut self.environment;
        let key = (value, environment.capture(&self.analysis[value].free));
        Ok(*environment.known_deferred.entry(key).or_insert_with_key(|(_, bounds)| {
            environment.deferred.push((value, bounds.clone(), traits));
            VarBinding::Deferred(environment.deferred.len() as u32 - 1)
        }))
    }

    pub(super) fn keep(&mut self, doubted: Doubted) -> Result<VarBinding, Stop> {
        if let (CircuitTerm::Relation(Rel::Finite(matrix)), Lit::FALSE) = &doubted
            && let Some(cell) = matrix.as_singleton()
        {
            return Ok(VarBinding::Cell(cell));
        }
        self.algebra.spend(doubted.0.weight() / 8)?;
        let environment = &mut self.environment;
        if environment.weight > WEIGHT_PER_UNIT * self.algebra.circuit.budget() {
            return Err(self.algebra.too_large());
        }
        Ok(*environment.known_values.entry(doubted).or_insert_with_key(|doubted| {
            environment.weight += doubted.0.weight();
            environment.values.push(doubted.clone());
            VarBinding::Value(environment.values.len() as u32 - 1)
        }))
    }

    pub(super) fn call(
        &mut self,
        func: FuncId,
        args: &[ExprId],
        call: &Expr,
        time: LassoTime,
    ) -> Result<CircuitTerm, Stop> {
        let callee = &self.spec[func];
        self.with_arguments(func, args, time, |this, bounds| {
            if callee.is_recursive {
                this.recurse(func, bounds, call, time)
            } else {
                this.evaluate(callee.body, time)
            }
        })
    }

    fn recurse(
        &mut self,
        func: FuncId,
        bounds: &Bounds,
        call: &Expr,
        time: LassoTime,
    ) -> Result<CircuitTerm, Stop> {
        let callee = &self.spec[func];
        let environment = &self.environment;
        let key = (func, bounds.clone(), time);
        let unrolls = !bounds.iter().all(|&bound| environment.is_constant(bound));
        let repeats = environment.active.contains(&key);
        if repeats && !unrolls && self.algebra.circuit.input_count() == 0 {
            return Err(self.endless(func, bounds, call));
        }
        // Recursion can nest past operators to any depth, so no fixed unrolling of the loop is enough.
        let looks_back = self.analysis[callee.body].traits.past;
        let too_deep = environment.calls.len() >= DEEPEST_RECURSION
            || (unrolls && environment.unrolled >= self.unrolling);
        if repeats || looks_back || too_deep {
            let message =
                format!("the recursion of `{}` goes deeper than the SAT translation follows it", callee.name);
            let unknown = self.algebra.circuit.unknown(Diagnostic::error(message).at(callee.span, ""));
            self.algebra.doubt_if(Lit::TRUE, unknown);
            return Ok(CircuitTerm::placeholder(call.sort));
        }
        self.environment.active.insert(key.clone());
        self.environment.calls.push((func, bounds.clone()));
        self.environment.unrolled += usize::from(unrolls);
        let result = self.evaluate(callee.body, time);
        self.environment.unrolled -= usize::from(unrolls);
        self.environment.calls.pop();
        self.environment.active.remove(&key);
        result
    }

    fn endless(&self, func: FuncId, bounds: &Bounds, call: &Expr) -> Stop {
        let calls = &self.environment.calls;
        let start = calls
            .iter()
            .rposition(|(earlier, arguments)| (*earlier, arguments) == (func, bounds))
            .unwrap_or(0);
        let show = |(func, arguments): &(FuncId, Bounds)| {
            let arguments: Vec<String> = arguments.iter().map(|&bound| self.describe(bound)).collect();
            format!("{}[{}]", self.spec[*func].name, arguments.join(", "))
        };
        let mut chain: Vec<String> = calls[start..].iter().take(CALLS_SHOWN).map(show).collect();
        if calls.len() - start > CALLS_SHOWN {
            chain.push("...".to_owned());
        }
        chain.push(show(&calls[start]));
        let message =
            format!("`{}` comes back to the same arguments, so it never ends", self.spec[func].name);
        let help = format!("the calls are {}", chain.join(" -> "));
        Stop::Error(Box::new(Diagnostic::error(message).at(call.span, "this call repeats").help(help)))
    }

    fn describe(&self, bound: VarBinding) -> String {
        let cells = &self.algebra.cells;
        let VarBinding::Cell(cell) = bound else { return "_".to_owned() };
        cells
            .read(cell, |lit| lit == Lit::TRUE)
            .map_or_else(|| "_".to_owned(), |value| cells.universe.name(value))
    }
}
