//! The verdict on one call, and its explanation.

use embee_engine::{Findings, FoundViolation, show};
use embee_heap::{HeapValue, Word};
use embee_mapping::{Contract, ContractArgument, ContractClause, Mapped};
use embee_spec::{Constraint, ConstraintKind, Diagnostic, TypedSpec};
use embee_state::{Answer, Binding, Evaluator, Observation, Part, Relation, StateValue, Stop, Unknown};

use crate::evaluation::ContractEvaluation;
use crate::scene::{CallScene, EXIT, Ends, OwnerChange, Style};
use crate::{call, expectation};

pub struct CallJudge<'a> {
    pub evaluation: &'a ContractEvaluation,
    pub contract: &'a Contract,
    /// The dump that the findings are reported under.
    pub dump: &'a Mapped,
}

/// A predicate with everything that it is evaluated on.
struct ClauseCase<'a> {
    clause: &'a ContractClause,
    states: &'a Observation,
    arguments: Vec<&'a ContractArgument>,
    bindings: Vec<Binding>,
}

impl CallJudge<'_> {
    fn spec(&self) -> &TypedSpec {
        self.evaluation.checker.spec()
    }

    fn constraint(&self, clause: &ContractClause) -> Constraint {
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

    pub fn undecided(&self, clause: &ContractClause, reason: &str) -> Findings {
        let mut findings = Findings::default();
        findings.add_stop(&self.constraint(clause), Stop::Undecided(Box::new(Diagnostic::warning(reason))));
        findings
    }

    /// Checks the declarations of the objects that only the contract's parameters bring into the state.
    pub fn declarations(&self, end: &Mapped) -> Findings {
        if end.state.universe.atom_count() == self.dump.state.universe.atom_count() {
            return Findings::default();
        }
        let constraints = &self.spec().constraints;
        let is_declaration =
            |index: usize| matches!(constraints[index].kind, ConstraintKind::FieldDeclaration(_));
        let mut findings =
            self.evaluation.checker.check_until(&end.observation(), self.evaluation.deadline, is_declaration);
        for violation in &mut findings.violations {
            violation
                .explanation
                .renumber(|value| self.dump.atom(end.object(value.as_atom()?)?).map(StateValue::atom));
        }
        Findings { costs: Vec::new(), ..findings }
    }

    /// Checks `requires`.
    pub fn entry(&self, clause: &ContractClause, entry: &Mapped) -> Findings {
        let arguments = arguments(clause, [entry, entry]);
        let bindings = self.bind(clause, arguments.iter().map(|argument| argument.value.clone()));
        let mut states = entry.observation();
        states.unknown.extend(Unknown::of_open_parts(self.spec(), &entry.state));
        let case = ClauseCase { clause, states: &states, arguments, bindings };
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
    pub fn call(&self, clause: &ContractClause, ends: Ends<'_>) -> Findings {
        let (scene, Ends { entry, exit, .. }) = (CallScene::new(self.spec(), clause, ends), ends);
        let arguments = arguments(clause, [entry, exit]);
        let steps = clause.parameters.iter().map(|parameter| usize::from(parameter.at_exit));
        let values =
            steps.zip(&arguments).map(|(step, argument)| scene.aligned.translate(step, &argument.value));
        let bindings = self.bind(clause, values);
        let case = ClauseCase { clause, states: &scene.states, arguments, bindings };
        let mut findings = self.object_to_changes(&case, &scene);
        if findings.errors.is_empty() {
            let mut decided = self.decide(&case);
            if scene.style == Style::Postcondition && self.spec().has_var() {
                let note = ("read at".to_owned(), "the exit, since the predicate has no prime".to_owned());
                decided.violations.iter_mut().for_each(|found| found.explanation.notes.push(note.clone()));
            }
            findings.absorb(decided);
        }
        let object = |value: StateValue| exit.object(scene.aligned.origin(EXIT, value.as_atom()?)?);
        findings
            .violations
            .iter_mut()
            .for_each(|violation| self.add_call(violation, entry, Some(exit), object));
        findings
    }

    fn bind(&self, clause: &ContractClause, values: impl Iterator<Item = Relation>) -> Vec<Binding> {
        let vars = self.spec()[clause.func].params.iter().map(|param| param.decl.var);
        vars.zip(values.map(Answer::Relation)).collect()
    }

    fn reads(&self, clause: &ContractClause, part: Part) -> bool {
        let (spec, func) = (self.spec(), &self.spec()[clause.func]);
        let mut formulas = func.params.iter().map(|param| param.conforms).chain([func.body]);
        formulas.any(|formula| part.is_read(spec, &spec.reads(formula)))
    }

    fn decide(&self, case: &ClauseCase<'_>) -> Findings {
        if let Some(reason) = case.arguments.iter().find_map(|argument| argument.unknown.as_ref()) {
            return self.undecided(case.clause, reason);
        }
        let mut findings = Findings::default();
        match self.violation(case) {
            Ok(violation) => findings.violations.extend(violation),
            Err(stop) => findings.add_stop(&self.constraint(case.clause), stop),
        }
        findings
    }

    fn violation(&self, case: &ClauseCase<'_>) -> Result<Option<FoundViolation>, Stop> {
        let ClauseCase { clause, states, bindings, .. } = case;
        let mut violation = self.unfit_argument(case)?;
        if violation.is_none() {
            violation = self.evaluation.violation(states, &self.constraint(clause), bindings)?;
        }
        let Some(mut violation) = violation else { return Ok(None) };
        let notes = expectation::notes(&self.evaluation.checker, clause, states, bindings, &violation);
        violation.explanation.notes.splice(0..0, notes.into_iter().flatten());
        let parameters = bindings.iter().map(|binding| self.shown(case, binding));
        let parameters: Vec<_> = parameters.filter(|pair| !violation.witness.contains(pair)).collect();
        violation.witness.splice(0..0, parameters);
        Ok(Some(violation))
    }

    fn shown(&self, case: &ClauseCase<'_>, (var, value): &Binding) -> (String, String) {
        (self.spec()[*var].name.clone(), show::answer(&case.states.trace.states[0].universe, value))
    }

    /// A value must fit its parameter's declaration, in the state that it was taken from.
    fn unfit_argument(&self, case: &ClauseCase<'_>) -> Result<Option<FoundViolation>, Stop> {
        let (checker, func) = (&self.evaluation.checker, &self.spec()[case.clause.func]);
        let evaluators = [0, case.states.trace.states.len() - 1]
            .map(|step| checker.evaluator(case.states, step, self.evaluation.deadline));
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
            let mut violation = FoundViolation::new(&func.name, ConstraintKind::Contract, span, &message);
            violation.explanation.marks.push((span, message));
            return Ok(Some(violation));
        }
        Ok(None)
    }

    /// Once the specification has `var`, what is not `var` must not change. With two atoms, only the split objects may.
    fn object_to_changes(&self, case: &ClauseCase<'_>, scene: &CallScene) -> Findings {
        let (spec, mut findings) = (self.spec(), Findings::default());
        let is_known =
            |change: &&OwnerChange| case.states.unknown.iter().all(|unknown| unknown.part != change.part);
        for change in scene.changes.iter().filter(is_known) {
            let (name, span) = (change.part.name(spec), change.part.span(spec));
            let kind = change.part.declaration();
            let what = describe_change(spec, scene, change);
            match scene.style {
                Style::Primes | Style::Postcondition if scene.style == Style::Primes || spec.has_var() => {
                    let mut violation =
                        FoundViolation::new(name, kind, span, format!("{what}, but it is not `var`"));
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
                _ => {}
            }
        }
        findings
    }

    /// Puts the call first among the evidence, and carries the atoms over to the reported dump.
    fn add_call(
        &self,
        violation: &mut FoundViolation,
        entry: &Mapped,
        exit: Option<&Mapped>,
        object: impl Fn(StateValue) -> Option<u32>,
    ) {
        let described = call::describe(&self.contract.at, entry, |word| is_read(entry, word));
        let outcome = exit.and_then(|exit| call::outcome(exit, |word| is_read(exit, word)));
        let call = [("call", described)].into_iter().chain(outcome);
        let explanation = &mut violation.explanation;
        explanation.notes.splice(0..0, call.map(|(heading, text)| (heading.to_owned(), text)));
        explanation.renumber(|value| self.dump.atom(object(value)?).map(StateValue::atom));
    }
}

/// Whether a report may print an argument or a result. One that no parameter takes may be a secret.
fn is_read(end: &Mapped, word: Word) -> bool {
    let heap = &end.heap;
    let names_no_data = match heap.value(word) {
        HeapValue::Null | HeapValue::Absent => true,
        HeapValue::Ref(object) => heap.contents(object).is_nothing(),
        _ => false,
    };
    let is_value_of = |argument: &ContractArgument| {
        let is_it = |value| show::value(&end.state.universe, value).ends_with(&end.describe(word));
        argument.defect.is_some() || argument.value.cells().into_iter().any(is_it)
    };
    // A dictionary may have more in it than its parameter reads.
    let is_key = end.spell(word).is_some() && end.is_taken_by_parameter(word);
    names_no_data || is_key || end.arguments.iter().flatten().any(is_value_of)
}

/// `dumps` are the entry and the exit.
fn arguments<'a>(clause: &ContractClause, dumps: [&'a Mapped; 2]) -> Vec<&'a ContractArgument> {
    let argument = |parameter: &embee_mapping::ContractParameter| {
        let argument = dumps[usize::from(parameter.at_exit)].arguments[parameter.slot].as_ref();
        argument.expect("only an outcome is missing, and only at entry")
    };
    clause.parameters.iter().map(argument).collect()
}

fn describe_change(spec: &TypedSpec, scene: &CallScene, change: &OwnerChange) -> String {
    let universe = &scene.states.trace.states[0].universe;
    let owner = universe.name(change.owner);
    match change.part {
        Part::Sig(sig) => {
            format!("{owner} {} {}", if change.after.is_empty() { "left" } else { "joined" }, spec[sig].name)
        }
        Part::Field(field) => {
            let show = |rows: &[Vec<StateValue>]| {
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
