//! Why a formula is false: a descent from it to the smallest parts that are at fault.
//!
//! It runs only after a failure and never changes a verdict. Where an evaluation stops, the
//! explanation ends at the part that it has reached.

mod cases;
mod closure;
mod descent;
mod leaves;
mod outline;
mod paths;

use embee_spec::{Constraint, ExprId, ExprKind, Span, TypedSpec};
use embee_state::{Answer, Binding, Deadline, Evaluator, Relation, State, StateValue, Trace};

use self::cases::CaseListing;
pub use self::outline::Outline;
use crate::inline::is_library;
use crate::{Cases, Dispatch, Explanation, FoundViolation, Witness, show};

const MAX_MARKS: usize = 5;
const MAX_ATOMS: usize = 12;
const MAX_QUOTED_CHARS: usize = 48;

pub struct ExplainRequest<'a> {
    pub trace: &'a Trace,
    pub step: usize,
    pub constraint: &'a Constraint,
    pub bindings: &'a [Binding],
    pub witnesses: usize,
    pub deadline: Deadline,
    /// With a baseline, every case is listed, and the explanation is of one that is not among these.
    pub known: Option<&'a Cases>,
    /// A violation whose cases can be listed needs no explanation.
    pub only_lists: bool,
}

struct Explainer<'a> {
    outline: &'a Outline,
    spec: &'a TypedSpec,
    request: &'a ExplainRequest<'a>,
    step: usize,
    evaluator: Dispatch<'a>,
    bindings: Vec<Binding>,
    /// The innermost place in the user's own files, which stands in for places in `util/`.
    user_span: Span,
    /// Whether the part in hand is the fault itself, and not a circumstance such as a premise.
    is_at_fault: bool,
    violation: FoundViolation,
}

pub fn explain(outline: &Outline, request: &ExplainRequest<'_>) -> FoundViolation {
    let ExplainRequest { constraint, step, .. } = *request;
    let mut explainer = Explainer {
        outline,
        spec: outline.spec(),
        request,
        step,
        evaluator: outline.engines.planned(request.trace, step, request.deadline),
        bindings: Vec::new(),
        user_span: constraint.span,
        is_at_fault: true,
        violation: FoundViolation::new(&constraint.name, constraint.kind, constraint.span, ""),
    };
    for binding in request.bindings {
        explainer.bind(binding.clone());
    }
    if request.only_lists
        && let Some(listing) = explainer.list_cases(&Cases::new())
    {
        return FoundViolation { cases: Some(listing.cases), ..explainer.violation };
    }
    let part = explainer.failing_conjunct(outline.formula);
    explainer.violation.span = explainer.place(part);
    match request.known.filter(|_| !request.only_lists).and_then(|known| explainer.list_cases(known)) {
        Some(listing) => explainer.explain_new_case(listing),
        None => explainer.descend(part, false),
    }
    explainer.violation
}

impl Explainer<'_> {
    fn explain_new_case(&mut self, CaseListing { cases, first_new, new, all }: CaseListing) {
        self.violation.cases = Some(cases);
        self.violation.is_known = first_new.is_none();
        let Some(case) = first_new else { return };
        case.bindings.into_iter().for_each(|binding| self.bind(binding));
        self.violation.span = self.place(case.formula);
        self.descend(case.formula, case.is);
        let first = show::shortened(&case.witness.join(", "), 2 * MAX_QUOTED_CHARS);
        self.note("baseline", format!("{new} new, beside {} known; the first new one is {first}", all - new));
    }

    fn state(&self) -> &State {
        &self.request.trace.states[self.step.min(self.request.trace.states.len() - 1)]
    }

    fn evidence(&mut self) -> &mut Explanation {
        &mut self.violation.explanation
    }

    fn truth(&self, formula: ExprId) -> Option<bool> {
        self.evaluator.holds(formula, &self.bindings).ok()
    }

    fn answer(&self, expr: ExprId) -> Option<Answer> {
        self.evaluator.evaluate(expr, &self.bindings).ok()
    }

    fn relation(&self, expr: ExprId) -> Option<Relation> {
        match self.answer(expr)? {
            Answer::Relation(relation) => Some(relation),
            _ => None,
        }
    }

    fn bind(&mut self, binding: Binding) {
        let (var, answer) = &binding;
        let var = &self.spec[*var];
        if let Answer::Relation(relation) = answer {
            self.blame_tuples(relation);
        }
        if self.is_at_fault && !var.synthetic && !is_library(self.spec, var.span) {
            let value = self.show(answer);
            let name = unused_name(&self.violation.witness, &var.name);
            self.violation.witness.push((name, value));
        }
        self.bindings.push(binding);
    }

    /// Adds an atom to those that the report shows.
    fn blame(&mut self, value: StateValue) {
        let atoms = &mut self.evidence().atoms;
        if value.as_atom().is_some() && atoms.len() < MAX_ATOMS && !atoms.contains(&value) {
            atoms.push(value);
        }
    }

    fn blame_tuples(&mut self, relation: &Relation) {
        for tuple in show::first_tuples(relation, 2) {
            if let [.., from, to] = tuple[..] {
                self.evidence().edges.push((from, to));
            }
            tuple.into_iter().for_each(|value| self.blame(value));
        }
    }

    fn place(&self, expr: ExprId) -> Span {
        let span = self.spec[expr].span;
        if is_library(self.spec, span) { self.user_span } else { span }
    }

    /// Underlines `expr` with a remark. The first such remark about the fault itself becomes the violation's message.
    fn conclude(&mut self, expr: ExprId, remark: String) {
        if self.is_at_fault && self.violation.message.is_empty() {
            self.violation.message.clone_from(&remark);
        }
        self.mark(expr, remark);
    }

    fn mark(&mut self, expr: ExprId, remark: String) {
        let span = self.place(expr);
        let marks = &mut self.evidence().marks;
        if let Some((_, earlier)) = marks.iter_mut().find(|(marked, _)| *marked == span) {
            *earlier = if earlier.is_empty() { remark } else { format!("{earlier}; {remark}") };
        } else {
            marks.push((span, remark));
        }
    }

    fn has_room(&self) -> bool {
        self.violation.explanation.marks.len() < MAX_MARKS
    }

    fn note(&mut self, heading: &str, text: String) {
        let note = (heading.to_owned(), text);
        if !self.evidence().notes.contains(&note) {
            self.evidence().notes.push(note);
        }
    }

    /// The expression as the user wrote it, between backquotes.
    fn quote(&self, expr: ExprId) -> String {
        let node = &self.spec[expr];
        let text = match node.kind {
            ExprKind::Singleton(inner) | ExprKind::SumOfSet(inner) if node.synthetic => {
                return self.quote(inner);
            }
            _ if node.synthetic || is_library(self.spec, node.span) => self.spec.display(expr).to_string(),
            _ => self.spec.sources.text(node.span).split_whitespace().collect::<Vec<_>>().join(" "),
        };
        format!("`{}`", show::shortened(&text, MAX_QUOTED_CHARS))
    }

    fn name(&self, value: StateValue) -> String {
        show::value(&self.request.trace.states[0].universe, value)
    }

    fn show(&self, answer: &Answer) -> String {
        show::answer(&self.request.trace.states[0].universe, answer)
    }

    fn show_set(&self, relation: &Relation) -> String {
        show::relation(&self.request.trace.states[0].universe, relation)
    }
}

/// The name, or else `name~2` and so on, since a called predicate may reuse a name of its caller's.
fn unused_name(witness: &Witness, name: &str) -> String {
    let numbered = (2..).map(|number| format!("{name}~{number}"));
    let mut candidates = std::iter::once(name.to_owned()).chain(numbered);
    candidates.find(|candidate| witness.iter().all(|(taken, _)| taken != candidate)).unwrap_or_default()
}
