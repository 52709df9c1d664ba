//! Facts about pairs of objects, in documents that each hold just one such object.
//!
//! Each line of a JSON Lines file is a state of its own. So in the lines `{"id": 1}` and `{"id": 1}`, the
//! fact `all disj a, b: Root | a.id != b.id` never sees two objects, and would hold whatever they say.

use embee_engine::Inliner;
use embee_heap::HeapFormat;
use embee_mapping::Mapped;
use embee_spec::{BinaryOp, Constraint, Diagnostic, ExprId, ExprKind, Multiplicity, Quantifier, SigId};
use embee_spec::{Kind, TypedSpec, UnaryOp, with_stack};
use foldhash::HashSet;

/// Watches the signatures whose objects some constraint compares with each other.
pub struct PairWatcher<'a> {
    spec: &'a TypedSpec,
    /// Found at the first plain document, since most sessions have none.
    watched: Option<Vec<WatchedSig<'a>>>,
}

struct WatchedSig<'a> {
    constraint: &'a Constraint,
    sig: SigId,
    states_with_one: usize,
    had_several: bool,
}

impl<'a> PairWatcher<'a> {
    pub fn new(spec: &'a TypedSpec) -> Self {
        Self { spec, watched: None }
    }

    pub fn note(&mut self, mapped: &Mapped) {
        if mapped.heap.metadata().format != HeapFormat::PlainJson {
            return;
        }
        for watched in self.watched.get_or_insert_with(|| watched(self.spec)) {
            match mapped.state[watched.sig].len() {
                0 => {}
                1 => watched.states_with_one += 1,
                _ => watched.had_several = true,
            }
        }
    }

    pub fn refusals(&self) -> impl Iterator<Item = Diagnostic> {
        let untested =
            self.watched.iter().flatten().filter(|found| found.states_with_one > 1 && !found.had_several);
        untested.map(|WatchedSig { constraint, sig, .. }| {
            let (name, sig) = (&constraint.name, &self.spec[*sig].name);
            Diagnostic::error(format!(
                "`{name}` compares the objects of `{sig}`, but no state has more than one"
            ))
            .at(constraint.span, "each line or document is a state of its own, so this cannot fail")
            .help("--together makes all the inputs one state")
        })
    }
}

fn watched(spec: &TypedSpec) -> Vec<WatchedSig<'_>> {
    let written =
        spec.constraints.iter().filter(|constraint| !spec.sources.file(constraint.span.file).builtin);
    let mut inliner = Inliner::new(spec);
    let mut of_constraint = |constraint: &'_ Constraint| {
        let formula = inliner.inline(constraint.formula);
        let mut search = PairSearch { spec: &inliner.spec, seen: HashSet::default(), compared: Vec::new() };
        search.visit(formula, &[]);
        search.compared
    };
    let watch = |constraint, sig| WatchedSig { constraint, sig, states_with_one: 0, had_several: false };
    written
        .flat_map(|constraint| of_constraint(constraint).into_iter().map(move |sig| watch(constraint, sig)))
        .collect()
}

struct PairSearch<'a> {
    spec: &'a TypedSpec,
    seen: HashSet<(ExprId, Vec<SigId>)>,
    compared: Vec<SigId>,
}

impl PairSearch<'_> {
    /// `bound` has the signatures that the enclosing variables range over, at this same step.
    fn visit(&mut self, expr: ExprId, bound: &[SigId]) {
        if !self.seen.insert((expr, bound.to_vec())) {
            return;
        }
        let (spec, mut bound) = (self.spec, bound.to_vec());
        let kind = &spec[expr].kind;
        let mut found = self.compared_without_variables(expr);
        match kind {
            _ if kind.is_temporal() => bound.clear(),
            ExprKind::Quantified { decls, .. } | ExprKind::Comprehension { decls, .. } => {
                for sig in decls.iter().filter_map(|decl| self.ranges_over(decl.domain)) {
                    if bound.contains(&sig) { found = Some(sig) } else { bound.push(sig) }
                }
            }
            ExprKind::Call { func, .. } => with_stack(|| self.visit(spec[*func].body, &bound)),
            _ => {}
        }
        self.compared.extend(found.filter(|sig| !self.compared.contains(sig)));
        kind.children().into_iter().for_each(|child| with_stack(|| self.visit(child, &bound)));
    }

    /// The ways to say "unique" that need no two variables.
    fn compared_without_variables(&self, expr: ExprId) -> Option<SigId> {
        let spec = self.spec;
        // Two documents never share an object, so only a field of values can be equal in both.
        let is_value = |kind: &Kind| !matches!(*kind, Kind::Sig(sig) if !spec[sig].is_enum);
        let owner = |field: ExprId| match spec[field].kind {
            ExprKind::Field(field) if spec[field].columns.last()?.kinds.iter().any(is_value) => {
                Some(spec[field].owner)
            }
            _ => None,
        };
        let counted = |number: ExprId| match spec[number].kind {
            ExprKind::Singleton(inner) => match spec[inner].kind {
                ExprKind::Count(set) => Some(set),
                _ => None,
            },
            ExprKind::Count(set) => Some(set),
            _ => None,
        };
        match spec[expr].kind {
            // lone r: Root | r.id = 7
            ExprKind::Quantified { quantifier: Quantifier::Lone, ref decls, .. } => {
                self.ranges_over(decls[0].domain)
            }
            // lone id.7, which is also what `id: disj Int` says
            ExprKind::Test(Multiplicity::Lone, set) => match spec[set].kind {
                ExprKind::Binary(BinaryOp::Join, field, _) => owner(field),
                _ => None,
            },
            // id.~id, r.id.~id and id.(r.id)
            ExprKind::Binary(BinaryOp::Join, left, right) => {
                let (forth, back) = match spec[right].kind {
                    ExprKind::Unary(UnaryOp::Transpose, back) => (left, back),
                    ExprKind::Binary(BinaryOp::Join, ..) => (right, left),
                    _ => return None,
                };
                let last_step = match spec[forth].kind {
                    ExprKind::Binary(BinaryOp::Join, _, step) => step,
                    _ => forth,
                };
                owner(back).filter(|_| spec[last_step].kind == spec[back].kind)
            }
            // Root - r
            ExprKind::Binary(BinaryOp::Difference, whole, one)
                if matches!(spec[one].kind, ExprKind::Var(_)) =>
            {
                self.ranges_over(whole).filter(|_| !spec[expr].synthetic)
            }
            // #Root = #Root.id
            ExprKind::Equal(left, right) | ExprKind::Compare(_, left, right) => {
                let sets = [counted(left)?, counted(right)?];
                let is_image = |set: ExprId, sig| matches!(spec[set].kind, ExprKind::Binary(BinaryOp::Join, from, _) if self.ranges_over(from) == Some(sig));
                (0..2).find_map(|side| {
                    self.ranges_over(sets[side]).filter(|&sig| is_image(sets[1 - side], sig))
                })
            }
            _ => None,
        }
    }

    /// For `Sig`, `Sig - x` and `Sig & x`.
    fn ranges_over(&self, domain: ExprId) -> Option<SigId> {
        match self.spec[domain].kind {
            ExprKind::Sig(sig) => Some(sig),
            ExprKind::Binary(BinaryOp::Difference | BinaryOp::Intersection, whole, _) => {
                self.ranges_over(whole)
            }
            _ => None,
        }
    }
}
