//! Expressions over one state, for `embee eval`.

use std::sync::Arc;

use embee_engine::{Checker, reason_or_error};
use embee_heap::{Heap, Source};
use embee_spec::{Diagnostic, Diagnostics, ExprId, ExprKind, Kind, SigKind, TypedSpec};
use embee_state::{Answer, Binding, Observation, StateValue, Trace, Universe};

use crate::input::{InputContent, message, read};
use crate::{LoadedState, Verifier};

/// What messages call the text of an expression.
const SOURCE_NAME: &str = "expression";
const DEFECTS_SHOWN: usize = 3;

pub struct Explorer<'a> {
    verifier: &'a Verifier,
    subject: ExploredSubject,
}

enum ExploredSubject {
    /// In the specification's terms.
    State { loaded: Box<LoadedState>, step: usize },
    /// In the program's own terms, as a mapping file has them.
    Raw(Arc<Heap>),
}

pub struct Evaluation {
    /// The value, or why it is undecided.
    pub answer: Result<Answer, Diagnostic>,
    pub universe: Arc<Universe>,
    /// Its sources are also those of the reason for no answer.
    pub warnings: Diagnostics,
}

impl<'a> Explorer<'a> {
    /// Also gives the warnings about the state, among them the values that it has no place for.
    pub fn new(
        verifier: &'a Verifier,
        source: &Source,
        step: usize,
    ) -> Result<(Self, Diagnostics), Diagnostics> {
        let (loaded, mut warnings) = verifier.only_state(source)?;
        let Observation { trace, defects, .. } = &loaded.observation;
        let last = trace.states.len() - 1;
        if step > last {
            return Err(message(format!("{} has no step {step}; its last is {last}", source.name())));
        }
        warnings
            .items
            .extend(defects.iter().take(DEFECTS_SHOWN).map(|defect| Diagnostic::warning(&defect.message)));
        Ok((Self { verifier, subject: ExploredSubject::State { loaded: Box::new(loaded), step } }, warnings))
    }

    pub fn raw(verifier: &'a Verifier, source: &Source) -> Result<Self, Diagnostics> {
        match read(source)? {
            InputContent::Heap(heap) => Ok(Self { verifier, subject: ExploredSubject::Raw(heap) }),
            _ => Err(message(format!("--raw needs a program's dump, which {} is not", source.name()))),
        }
    }

    /// The names that an expression can use, but for those of atoms.
    pub fn names(&self) -> Vec<String> {
        match &self.subject {
            ExploredSubject::State { .. } => {
                self.verifier.spec().visible_names().into_iter().map(str::to_owned).collect()
            }
            ExploredSubject::Raw(heap) => raw_names(heap),
        }
    }

    pub fn atom_names(&self) -> impl Iterator<Item = String> {
        let universe = match &self.subject {
            ExploredSubject::State { loaded, .. } => Some(&loaded.observation.trace.states[0].universe),
            ExploredSubject::Raw(_) => None,
        };
        universe
            .into_iter()
            .flat_map(|universe| (0..universe.atom_count()).map(|atom| universe.name(StateValue::atom(atom))))
    }

    pub fn evaluate(&self, text: &str) -> Result<Evaluation, Diagnostics> {
        let (loaded, step) = match &self.subject {
            ExploredSubject::State { loaded, step } => (loaded, *step),
            ExploredSubject::Raw(heap) => {
                let raw = self.verifier.mapping.raw(Arc::clone(heap), SOURCE_NAME, text)?;
                return self.run(raw.spec, &raw.state.into(), raw.expr, &[]);
            }
        };
        let (spec, trace) = (self.verifier.checker_of(loaded).spec(), &loaded.observation.trace);
        let mut spec = TypedSpec::clone(spec);
        spec.warnings.clear();
        let (mut names, mut bindings) = (Vec::new(), Vec::new());
        for name in embee_spec::atom_names(text) {
            if let Some(atom) = trace.states[0].universe.find_atom(name.trim_matches('`')) {
                let kind = kind_of(&spec, trace, StateValue::atom(atom));
                let var = spec.add_atom_var(&name, kind);
                bindings.push(Answer::bind(var, StateValue::atom(atom)));
                names.push((name, var));
            }
        }
        let now = spec.parse_expr(SOURCE_NAME, text, &names)?;
        if let Some(mapped) = &loaded.mapped {
            let if_several = embee_spec::mistakes_if_several(&spec, &[now]).into_iter();
            let mut items = embee_spec::number_mistakes(&spec, &[now]);
            items.extend(
                if_several.filter(|&(sig, _)| mapped.state[sig].len() > 1).map(|(_, mistake)| mistake),
            );
            if !items.is_empty() {
                return Err(Diagnostics { sources: spec.sources, items });
            }
        }
        let (sort, span) = (spec[now].sort, spec[now].span);
        let expr = (0..step).fold(now, |expr, _| spec.add_expr(ExprKind::Next(expr), sort, span));
        self.run(Arc::new(spec), &loaded.observation, expr, &bindings)
    }

    fn run(
        &self,
        spec: Arc<TypedSpec>,
        observation: &Observation,
        expr: ExprId,
        bindings: &[Binding],
    ) -> Result<Evaluation, Diagnostics> {
        let checker = Checker::new(Arc::clone(&spec), self.verifier.settings.check.clone());
        let sources = spec.sources.clone();
        let answer = match checker.evaluate(observation, expr, bindings).map_err(reason_or_error) {
            Ok(answer) => Ok(answer),
            Err(Ok(reason)) => Err(reason),
            Err(Err(error)) => return Err(Diagnostics { sources, items: vec![error] }),
        };
        let warnings = Diagnostics { sources, items: spec.warnings.clone() };
        Ok(Evaluation { answer, universe: Arc::clone(&observation.trace.states[0].universe), warnings })
    }
}

fn raw_names(heap: &Heap) -> Vec<String> {
    let types =
        heap.types().iter().filter_map(|ty| ty.name().split('<').next()?.rsplit(['.', '$', ':', ' ']).next());
    let fields = heap.types().iter().flat_map(|ty| ty.fields().map(|(name, _)| name));
    let built_in = ["raw/at", "raw/keys", "raw/elems", "raw/root", "raw/field", "raw/type"];
    types.chain(fields).chain(built_in).map(str::to_owned).collect()
}

/// The narrowest signature that has the atom.
fn kind_of(spec: &TypedSpec, trace: &Trace, atom: StateValue) -> Kind {
    let mut narrowest_first =
        spec.sig_ids().rev().filter(|&sig| !matches!(spec[sig].kind, SigKind::Subset { .. }));
    narrowest_first
        .find(|sig| trace.states.iter().any(|state| state.sigs[sig.index()].contains(&[atom])))
        .map_or(Kind::Univ, Kind::Sig)
}
