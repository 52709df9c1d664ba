//! Expressions over one state, for `embee eval`.

use std::sync::Arc;

use embee_engine::{Checker, Options};
use embee_heap::{Heap, Source};
use embee_mapping::{Mapped, Mapping};
use embee_spec::{Diagnostic, Diagnostics, ExprId, ExprKind, Kind, SigKind, Spec};
use embee_state::{Answer, Binding, Part, Stop, Trace, Universe, Value};

use crate::load::{Content, Loaded, load_trace, message, read};

/// What messages call the text of an expression.
const SOURCE_NAME: &str = "expression";

pub struct Explorer {
    subject: Subject,
    options: Options,
}

enum Subject {
    /// In the specification's terms.
    State { spec: Arc<Spec>, loaded: Box<Loaded>, step: usize },
    /// In the program's own terms, as a mapping file has them.
    Raw { mapping: Box<Mapping>, heap: Arc<Heap> },
}

pub struct Evaluation {
    /// The value, or why it is undecided.
    pub answer: Result<Answer, Diagnostic>,
    pub universe: Arc<Universe>,
    /// Its sources are also those of the reason for no answer.
    pub warnings: Diagnostics,
}

impl Explorer {
    pub fn new(
        spec: Arc<Spec>,
        mapping: &Mapping,
        source: &Source,
        step: usize,
        options: Options,
    ) -> Result<Self, Diagnostics> {
        let loaded = Box::new(load_trace(&spec, mapping, source)?);
        let last = loaded.trace.states.len() - 1;
        if step > last {
            return Err(message(format!("{} has no step {step}; its last is {last}", source.name())));
        }
        Ok(Self { subject: Subject::State { spec, loaded, step }, options })
    }

    pub fn raw(mapping: Mapping, source: &Source, options: Options) -> Result<Self, Diagnostics> {
        match read(source)? {
            Content::Heap(heap) => {
                Ok(Self { subject: Subject::Raw { mapping: Box::new(mapping), heap }, options })
            }
            _ => Err(message(format!("--raw needs a program's dump, which {} is not", source.name()))),
        }
    }

    /// What the dump holds that the state cannot show.
    pub fn defects(&self) -> Vec<&str> {
        let Subject::State { loaded, .. } = &self.subject else { return Vec::new() };
        loaded
            .mapped
            .iter()
            .flat_map(|mapped| &mapped.defects)
            .map(|defect| defect.message.as_str())
            .collect()
    }

    /// Up to `limit` of the names that start so, in order.
    pub fn completions(&self, start: &str, limit: usize) -> Vec<String> {
        let mut names: Vec<String> = match &self.subject {
            Subject::State { spec, loaded, .. } => {
                let universe = &loaded.trace.states[0].universe;
                // Atoms are many, so they are offered once the name can be nothing else.
                let atom_count = if start.contains(['#', '$']) { universe.atom_count() } else { 0 };
                let atoms = (0..atom_count).map(|atom| universe.name(Value::atom(atom)));
                let declared = spec.visible_names().into_iter().map(str::to_owned);
                declared.chain(atoms).filter(|name| name.starts_with(start)).take(limit).collect()
            }
            Subject::Raw { heap, .. } => raw_names(heap),
        };
        names.retain(|name| name.starts_with(start));
        names.sort();
        names.dedup();
        names.truncate(limit);
        names
    }

    pub fn evaluate(&self, text: &str) -> Result<Evaluation, Diagnostics> {
        let (spec, loaded, step) = match &self.subject {
            Subject::State { spec, loaded, step } => (spec, loaded, *step),
            Subject::Raw { mapping, heap } => {
                let raw = mapping.raw(Arc::clone(heap), SOURCE_NAME, text)?;
                return self.run(raw.spec, &raw.state.into(), raw.expr, &[], None);
            }
        };
        let mut spec = Spec::clone(spec);
        spec.warnings.clear();
        let (mut names, mut bindings) = (Vec::new(), Vec::new());
        for name in embee_spec::atom_names(text) {
            if let Some(atom) = loaded.trace.states[0].universe.find_atom(name.trim_matches('`')) {
                let kind = kind_of(&spec, &loaded.trace, Value::atom(atom));
                let var = spec.add_atom_var(&name, kind);
                bindings.push(Answer::bind(var, Value::atom(atom)));
                names.push((name, var));
            }
        }
        let now = spec.parse_expr(SOURCE_NAME, text, &names)?;
        let (sort, span) = (spec[now].sort, spec[now].span);
        let expr = (0..step).fold(now, |expr, _| spec.add_expr(ExprKind::Next(expr), sort, span));
        self.run(Arc::new(spec), &loaded.trace, expr, &bindings, loaded.mapped.as_ref())
    }

    fn run(
        &self,
        spec: Arc<Spec>,
        trace: &Trace,
        expr: ExprId,
        bindings: &[Binding],
        mapped: Option<&Mapped>,
    ) -> Result<Evaluation, Diagnostics> {
        let outcome = match mapped.and_then(|mapped| doubt(&spec, expr, mapped)) {
            Some(reason) => Err(Stop::Undecided(Box::new(reason))),
            None => Checker::new(Arc::clone(&spec), self.options.clone()).evaluate(trace, expr, bindings),
        };
        let sources = spec.sources.clone();
        let answer = match outcome {
            Ok(answer) => Ok(answer),
            Err(Stop::Error(error)) => return Err(Diagnostics { sources, items: vec![*error] }),
            Err(Stop::Undecided(reason) | Stop::NeedsSolver(reason)) => Err(*reason),
            Err(Stop::Timeout) => {
                Err(Diagnostic::warning("the time limit passed").help("raise it with --timeout SECONDS"))
            }
        };
        let warnings = Diagnostics { sources, items: spec.warnings.clone() };
        Ok(Evaluation { answer, universe: Arc::clone(&trace.states[0].universe), warnings })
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
fn kind_of(spec: &Spec, trace: &Trace, atom: Value) -> Kind {
    let mut narrowest_first =
        spec.sig_ids().rev().filter(|&sig| !matches!(spec[sig].kind, SigKind::Subset { .. }));
    narrowest_first
        .find(|sig| trace.states.iter().any(|state| state.sigs[sig.index()].contains(&[atom])))
        .map_or(Kind::Univ, Kind::Sig)
}

/// Why the state may be wrong about something that the expression reads.
fn doubt(spec: &Spec, expr: ExprId, mapped: &Mapped) -> Option<Diagnostic> {
    let reads = spec.reads(expr);
    let unknown = mapped.unknown.iter().find(|unknown| match unknown.part {
        Part::Sig(sig) => reads.universe || reads.sigs.contains(&sig),
        Part::Field(field) => reads.fields.contains(&field),
    })?;
    Some(Diagnostic::warning(&unknown.reason).at(spec[expr].span, ""))
}
