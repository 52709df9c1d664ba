//! The verdict on one call, and its explanation.

use embee_engine::{Findings, Violation, show};
use embee_mapping::{Argument, Clause, Contract, Mapped, Unknown};
use embee_spec::{Constraint, ConstraintKind, Diagnostic, Spec};
use embee_state::{Answer, Binding, Evaluator, Part, Relation, Stop, Trace, Value};

use crate::engine::Engine;
use crate::scene::{Change, EXIT, Scene, Style};
use crate::{call, expectation};

pub struct Judge<'a> {
    pub engine: &'a Engine,
    pub contract: &'a Contract,
    /// The dump that the findings are reported under.
    pub dump: &'a Mapped,
}

/// A predicate with everything that it is evaluated on.
struct Case<'a> {
    clause: &'a Clause,
    trace: &'a Trace,
    arguments: Vec<&'a Argument>,
    bindings: Vec<Binding>,
    unknown: Vec<&'a Unknown>,
}

impl Judge<'_> {
    fn spec(&self) -> &Spec {
        self.engine.checker.spec()
    }

    fn constraint(&self, clause: &Clause) -> Constraint {
        let func = &self.spec()[clause.func];
        let name = func.name.clone();
        Constraint {
            name,
            kind: ConstraintKind::Contract,
            formula: func.body,
            every_step: false,
            span: func.span,
        }
    }

    pub fn undecided(&self, clause: &Clause, reason: &str) -> Findings {
        let mut findings = Findings::default();
        findings.add_stop(&self.constraint(clause), Stop::Undecided(Box::new(Diagnostic::warning(reason))));
        findings
    }

    /// Checks `requires`.
    pub fn entry(&self, clause: &Clause, entry: &Mapped) -> Findings {
        let arguments = arguments(clause, [entry, entry]);
        let bindings = self.bind(clause, arguments.iter().map(|argument| argument.value.clone()));
        let trace = entry.state.clone().into();
        let case =
            Case { clause, trace: &trace, arguments, bindings, unknown: entry.unknown.iter().collect() };
        let mut findings = self.decide(&case);
        for violation in &mut findings.violations {
            let caller = entry.heap.metadata().caller.as_deref().map(|caller| format!(", {caller},"));
            let caller = caller.unwrap_or_default();
            violation.message = format!("the caller{caller} broke the precondition: {}", violation.message);
            self.add_call(violation, entry, None, |value| entry.object(value.as_atom()?));
        }
        findings
    }

    /// Checks `pred` or `throws`.
    pub fn call(&self, clause: &Clause, entry: &Mapped, exit: &Mapped) -> Findings {
        let scene = Scene::new(self.spec(), clause, entry, exit);
        let arguments = arguments(clause, [entry, exit]);
        let steps = clause.parameters.iter().map(|parameter| usize::from(parameter.at_exit));
        let values =
            steps.zip(&arguments).map(|(step, argument)| scene.aligned.translate(step, &argument.value));
        let bindings = self.bind(clause, values);
        let unknown = entry.unknown.iter().chain(&exit.unknown).chain(&scene.aligned.unknown).collect();
        let case = Case { clause, trace: &scene.trace, arguments, bindings, unknown };
        let mut findings = self.object_to_changes(&case, &scene);
        if findings.errors.is_empty() {
            findings.absorb(self.decide(&case));
        }
        let object = |value: Value| exit.object(scene.aligned.origin(EXIT, value.as_atom()?)?);
        findings
            .violations
            .iter_mut()
            .for_each(|violation| self.add_call(violation, entry, Some(exit), object));
        findings
    }

    fn bind(&self, clause: &Clause, values: impl Iterator<Item = Relation>) -> Vec<Binding> {
        let vars = self.spec()[clause.func].params.iter().map(|param| param.decl.var);
        vars.zip(values.map(Answer::Relation)).collect()
    }

    fn reads(&self, clause: &Clause, part: Part) -> bool {
        let func = &self.spec()[clause.func];
        let formulas = func.params.iter().map(|param| param.conforms).chain([func.body]);
        formulas.map(|formula| self.spec().reads(formula)).any(|reads| match part {
            Part::Sig(sig) => reads.universe || reads.sigs.contains(&sig),
            Part::Field(field) => reads.fields.contains(&field),
        })
    }

    /// Why the predicate cannot be trusted to give the right answer.
    fn doubt(&self, case: &Case<'_>) -> Option<String> {
        let open = case
            .trace
            .states
            .iter()
            .flat_map(|state| &state.open)
            .find(|&&part| self.reads(case.clause, part));
        let open =
            open.map(|_| "it reads a free field or an order that the mapping does not give".to_owned());
        let unknown = case.unknown.iter().find(|unknown| self.reads(case.clause, unknown.part));
        let argument = case.arguments.iter().find_map(|argument| argument.unknown.clone());
        unknown.map(|unknown| unknown.reason.clone()).or(argument).or(open)
    }

    fn decide(&self, case: &Case<'_>) -> Findings {
        if let Some(reason) = self.doubt(case) {
            return self.undecided(case.clause, &reason);
        }
        let mut findings = Findings::default();
        match self.violation(case) {
            Ok(violation) => findings.violations.extend(violation),
            Err(stop) => findings.add_stop(&self.constraint(case.clause), stop),
        }
        findings
    }

    fn violation(&self, case: &Case<'_>) -> Result<Option<Violation>, Stop> {
        let Case { clause, trace, bindings, .. } = case;
        let mut violation = self.unfit_argument(case)?;
        if violation.is_none() {
            violation = self.engine.violation(trace, &self.constraint(clause), bindings)?;
        }
        let Some(mut violation) = violation else { return Ok(None) };
        let notes = expectation::notes(&self.engine.checker, clause, trace, bindings, &violation);
        violation.explanation.notes.splice(0..0, notes.into_iter().flatten());
        let parameters = bindings.iter().map(|binding| self.shown(case, binding));
        let parameters: Vec<_> = parameters.filter(|pair| !violation.witness.contains(pair)).collect();
        violation.witness.splice(0..0, parameters);
        Ok(Some(violation))
    }

    fn shown(&self, case: &Case<'_>, (var, value): &Binding) -> (String, String) {
        (self.spec()[*var].name.clone(), show::answer(&case.trace.states[0].universe, value))
    }

    /// A value must fit its parameter's declaration, in the state that it was taken from.
    fn unfit_argument(&self, case: &Case<'_>) -> Result<Option<Violation>, Stop> {
        let (checker, func) = (&self.engine.checker, &self.spec()[case.clause.func]);
        let evaluators = [0, case.trace.states.len() - 1]
            .map(|step| checker.evaluator(case.trace, step, checker.deadline()));
        for (place, param) in func.params.iter().enumerate() {
            let evaluator = &evaluators[usize::from(case.clause.parameters[place].at_exit)];
            let message = match &case.arguments[place].defect {
                Some(defect) => defect.clone(),
                None if evaluator.holds(param.conforms, &case.bindings)? => continue,
                None => {
                    let (name, value) = self.shown(case, &case.bindings[place]);
                    format!("`{name}` is {value}, which its declaration does not allow")
                }
            };
            let span = self.spec()[param.decl.var].span;
            let mut violation = Violation::new(&func.name, ConstraintKind::Contract, span, &message);
            violation.explanation.marks.push((span, message));
            return Ok(Some(violation));
        }
        Ok(None)
    }

    /// With primes, what is not `var` must not change. With two atoms, only the split objects may.
    fn object_to_changes(&self, case: &Case<'_>, scene: &Scene) -> Findings {
        let (spec, mut findings) = (self.spec(), Findings::default());
        let is_known = |change: &&Change| case.unknown.iter().all(|unknown| unknown.part != change.part);
        for change in scene.changes.iter().filter(is_known) {
            let (name, span) = (change.part.name(spec), change.part.span(spec));
            let kind = change.part.declaration();
            let what = describe_change(spec, scene, change);
            match scene.style {
                Style::Primes => {
                    let mut violation =
                        Violation::new(name, kind, span, format!("{what}, but it is not `var`"));
                    violation
                        .explanation
                        .marks
                        .push((span, "only what is `var` may change in a call".to_owned()));
                    violation.explanation.atoms.push(change.owner);
                    findings.violations.push(violation);
                }
                Style::TwoAtoms if self.reads(case.clause, change.part) => {
                    let error =
                        Diagnostic::error(format!("{what}, but only the primed objects have two atoms"));
                    findings.errors.push(
                        error.at(span, "").help("declare it `var`, and write the predicate with primes"),
                    );
                }
                Style::TwoAtoms | Style::Postcondition => {}
            }
        }
        findings
    }

    /// Puts the call first among the evidence, and carries the atoms over to the reported dump.
    fn add_call(
        &self,
        violation: &mut Violation,
        entry: &Mapped,
        exit: Option<&Mapped>,
        object: impl Fn(Value) -> Option<u32>,
    ) {
        let call = [("call", call::describe(&self.contract.at, entry))]
            .into_iter()
            .chain(exit.and_then(call::outcome));
        let explanation = &mut violation.explanation;
        explanation.notes.splice(0..0, call.map(|(heading, text)| (heading.to_owned(), text)));
        let carry = |value: Value| self.dump.atom(object(value)?).map(Value::atom);
        explanation.atoms = explanation.atoms.iter().filter_map(|&value| carry(value)).collect();
        explanation.edges =
            explanation.edges.iter().filter_map(|&(from, to)| carry(from).zip(carry(to))).collect();
    }
}

/// `dumps` are the entry and the exit.
fn arguments<'a>(clause: &Clause, dumps: [&'a Mapped; 2]) -> Vec<&'a Argument> {
    let argument = |parameter: &embee_mapping::Parameter| {
        let argument = dumps[usize::from(parameter.at_exit)].arguments[parameter.slot].as_ref();
        argument.expect("only an outcome is missing, and only at entry")
    };
    clause.parameters.iter().map(argument).collect()
}

fn describe_change(spec: &Spec, scene: &Scene, change: &Change) -> String {
    let universe = &scene.trace.states[0].universe;
    let owner = universe.name(change.owner);
    match change.part {
        Part::Sig(sig) => {
            format!("{owner} {} {}", if change.after.is_empty() { "left" } else { "joined" }, spec[sig].name)
        }
        Part::Field(field) => {
            let show = |rows: &[Vec<Value>]| {
                show::relation(universe, &Relation::from_tuples(spec[field].columns.len(), rows))
            };
            format!(
                "{owner}.{} changed from {} to {}",
                spec[field].name,
                show(&change.before),
                show(&change.after)
            )
        }
    }
}
