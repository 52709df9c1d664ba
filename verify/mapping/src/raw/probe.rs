//! Finds the steps of an expression, so that one which can never give anything does not pass as empty.
//!
//! In `this.spec.securityContext` the second step asks the objects `this.spec` for a `securityContext`.
//! A probe is the query for such *subjects*. If there are some and none has the member, the step is a
//! mistake, unless another dump shows otherwise. With no subjects nothing is known: an empty tree has no
//! node to ask for its `left`.
//!
//! Invariant: a probe never changes the value of its expression. It can only refuse it, or put it in doubt.

use embee_spec::{
    BinaryOp, Builtin, Constant, Decl, ExprId, ExprKind, Multiplicity, Sort, Span, UnaryOp, VarId,
};
use embee_state::Part;

use super::RawMeaning;
use super::compile::QueryCompiler;
use crate::member::Member;

#[derive(Debug)]
pub(crate) struct StepProbe {
    pub step: PathStep,
    /// The name's node, its place and its relation.
    pub node: ExprId,
    pub span: Span,
    pub part: Part,
    /// The set of all the values that the step is taken from.
    pub subjects: ExprId,
    /// Some of them, which are found without following a closure.
    pub sample: ExprId,
    /// It was written with `raw/field`, so it may be absent.
    pub is_optional: bool,
    /// It looks into the items of its subjects too, as `raw/pairs` does.
    pub reads_items: bool,
}

#[derive(Clone, Debug)]
pub(crate) enum PathStep {
    Member(Member),
    /// `raw/at`, `raw/keys`, `raw/elems` or `raw/pairs`.
    Contents,
    /// A field that is not read from the subjects, as in `this.~next`. Any object may have it.
    Anywhere(Member),
    /// `x in this.items`. The subjects are the values on the right, and the sample those on the left.
    Within,
    /// `a = b`, `a in b`, `a & b`, `a - b`, or a look-up such as `m.raw/at[a]`. The subjects are the values on the
    /// right, and the sample those on the left.
    Equal,
    /// A sum over `raw/elems` of the subjects, which would count equal items once.
    Sum,
    /// `#` of a field's values, which are the subjects. With `is_single`, there is at most one.
    Count {
        is_single: bool,
    },
}

/// What lies around a part of an expression.
#[derive(Clone, Copy)]
enum Enclosure {
    Each(Decl),
    Let(VarId, ExprId),
    When(ExprId),
}

struct StepProbeFinder<'c, 'a> {
    compiler: &'c mut QueryCompiler<'a>,
    frames: Vec<Enclosure>,
    probes: Vec<StepProbe>,
}

impl QueryCompiler<'_> {
    pub(super) fn probes(&mut self, expr: ExprId, owner: Option<Decl>) -> Vec<StepProbe> {
        let frames = owner.map(Enclosure::Each).into_iter().collect();
        let mut finder = StepProbeFinder { compiler: self, frames, probes: Vec::new() };
        finder.visit(expr);
        finder.probes
    }

    /// Whether it has `this.field`, and no condition.
    pub(super) fn asks(&self, this: VarId, expr: ExprId) -> bool {
        let kinds = || self.spec.reachable([expr]).into_iter().map(|node| &self.spec[node].kind);
        let is_asked = |kind: &ExprKind| {
            matches!(*kind, ExprKind::Binary(BinaryOp::Join, left, right)
                if self.spec[left].kind == ExprKind::Var(this)
                    && matches!(self.meaning(right), Some(RawMeaning::Member(..))))
        };
        kinds().any(is_asked) && !kinds().any(|kind| matches!(kind, ExprKind::If { .. }))
    }
}

impl StepProbeFinder<'_, '_> {
    fn kind(&self, expr: ExprId) -> ExprKind {
        self.compiler.spec[expr].kind.clone()
    }

    /// The parser limits the depth of this recursion, and of the others here.
    fn visit(&mut self, expr: ExprId) {
        let (depth, span) = (self.frames.len(), self.compiler.spec[expr].span);
        match self.kind(expr) {
            ExprKind::SumOfSet(set) => self.sum(set),
            ExprKind::Builtin(Builtin::Sum, operands) => self.sum(operands[0]),
            ExprKind::Sum { decls, .. } => self.sum(decls[0].domain),
            ExprKind::Equal(left, right)
            | ExprKind::In(left, right)
            | ExprKind::Binary(BinaryOp::Intersection | BinaryOp::Difference, left, right) => {
                self.equality(expr, left, right)
            }
            ExprKind::Binary(BinaryOp::Join, left, right) => self.look_up(expr, left, right),
            _ => {}
        }
        match self.kind(expr) {
            ExprKind::Binary(BinaryOp::Join, left, right) => {
                self.visit(left);
                self.visit(right);
                self.steps(left, right, None);
                self.others(left, right);
            }
            ExprKind::Count(set) => {
                self.visit(set);
                self.count(set, span);
            }
            ExprKind::In(element, set) => {
                self.visit(element);
                self.visit(set);
                if let (ExprKind::Binary(BinaryOp::Join, _, last), true) = (self.kind(set), self.is_path(set))
                {
                    self.add(PathStep::Within, last, set, element);
                }
            }
            ExprKind::Let { var, value, body } => {
                self.visit(value);
                self.frames.push(Enclosure::Let(var, value));
                self.visit(body);
            }
            ExprKind::If { condition, then, otherwise } => {
                self.visit(condition);
                let unless = self.compiler.add(ExprKind::Not(condition), Sort::Formula, span);
                for (condition, branch) in [(condition, then), (unless, otherwise)] {
                    self.frames.push(Enclosure::When(condition));
                    self.visit(branch);
                    self.frames.pop();
                }
            }
            ExprKind::Quantified { decls, body, .. }
            | ExprKind::Comprehension { decls, body }
            | ExprKind::Sum { decls, body } => {
                for decl in decls {
                    self.visit(decl.domain);
                    if decl.higher_order {
                        return self.frames.truncate(depth);
                    }
                    self.frames.push(Enclosure::Each(decl));
                }
                self.visit(body);
            }
            kind => kind.children().into_iter().for_each(|child| self.visit(child)),
        }
        self.frames.truncate(depth);
    }

    /// The names with which `left.right` begins. `closure` is the closure that `right` lies in.
    fn steps(&mut self, left: ExprId, right: ExprId, closure: Option<ExprId>) {
        match self.kind(right) {
            ExprKind::Binary(BinaryOp::Union, a, b) => {
                self.steps(left, a, closure);
                self.steps(left, b, closure);
            }
            ExprKind::Binary(BinaryOp::Join, first, _) if self.compiler.arity(first) > 1 => {
                self.steps(left, first, closure);
            }
            ExprKind::Unary(UnaryOp::Closure | UnaryOp::ReflexiveClosure, inner) => {
                self.steps(left, inner, closure.or(Some(right)));
            }
            _ => {
                let step = match self.compiler.meaning(right) {
                    Some(RawMeaning::Member(member)) => PathStep::Member(member.clone()),
                    Some(RawMeaning::At | RawMeaning::Keys | RawMeaning::Elems | RawMeaning::Pairs) => {
                        PathStep::Contents
                    }
                    _ => return,
                };
                let start = self.last_column(left);
                let subjects = closure.map_or(start, |closure| {
                    let (reached, span) = (self.compiler.join(start, closure), self.compiler.spec[left].span);
                    self.compiler.add(
                        ExprKind::Binary(BinaryOp::Union, start, reached),
                        Sort::Relation(1),
                        span,
                    )
                });
                self.add(step, right, subjects, start);
            }
        }
    }

    /// The fields on the right of a join that are no step.
    fn others(&mut self, left: ExprId, right: ExprId) {
        for node in self.compiler.spec.reachable([right]) {
            if let Some(RawMeaning::Member(member)) = self.compiler.meaning(node)
                && self.probes.iter().all(|probe| probe.node != node || matches!(probe.step, PathStep::Equal))
            {
                let step = PathStep::Anywhere(member.clone());
                let subjects = self.last_column(left);
                self.add(step, node, subjects, subjects);
            }
        }
    }

    fn equality(&mut self, expr: ExprId, left: ExprId, right: ExprId) {
        let compiler = &*self.compiler;
        let read = |side: ExprId| {
            let is_read = |node: &ExprId| {
                matches!(
                    compiler.meaning(*node),
                    Some(RawMeaning::Member(_) | RawMeaning::Elems | RawMeaning::Keys | RawMeaning::At)
                )
            };
            compiler
                .spec
                .reachable([side])
                .into_iter()
                .find(is_read)
                .filter(|_| compiler.spec[side].sort == Sort::Relation(1))
        };
        if let (Some(node), Some(_)) = (read(left), read(right)) {
            let span = compiler.spec[expr].span;
            self.add(PathStep::Equal, node, right, left);
            self.probes.last_mut().into_iter().for_each(|probe| probe.span = span);
        }
    }

    /// A join matches values with values, unless it reads the fields or the items of its left side.
    fn look_up(&mut self, join: ExprId, left: ExprId, right: ExprId) {
        if !self.starts_at_owners(right) {
            let (ends, starts) = (self.last_column(left), self.first_column(right));
            self.equality(join, ends, starts);
        }
    }

    /// Whether the first column holds the objects that a field or an item is read from.
    fn starts_at_owners(&self, relation: ExprId) -> bool {
        match self.kind(relation) {
            ExprKind::Binary(BinaryOp::Union, a, b) => self.starts_at_owners(a) && self.starts_at_owners(b),
            ExprKind::Binary(BinaryOp::Join, first, _) => {
                self.compiler.arity(first) > 1 && self.starts_at_owners(first)
            }
            ExprKind::Unary(UnaryOp::Closure | UnaryOp::ReflexiveClosure, step) => {
                self.starts_at_owners(step)
            }
            _ => self.compiler.meaning(relation).is_some(),
        }
    }

    fn sum(&mut self, set: ExprId) {
        if let ExprKind::Binary(BinaryOp::Join, containers, last) = self.kind(set)
            && matches!(self.compiler.meaning(last), Some(RawMeaning::Elems))
            && self.compiler.arity(containers) == 1
        {
            self.add(PathStep::Sum, last, containers, containers);
        }
    }

    /// `#this.items` counts one list, where its items were meant.
    fn count(&mut self, set: ExprId, span: Span) {
        let last = match self.kind(set) {
            ExprKind::Binary(BinaryOp::Join, _, right) => right,
            _ => set,
        };
        let is_stored = matches!(
            self.compiler.meaning(last),
            Some(RawMeaning::Member(..) | RawMeaning::Root(..) | RawMeaning::Static(..))
        );
        if self.compiler.arity(set) == 1 && is_stored {
            self.add(PathStep::Count { is_single: self.is_path(set) }, last, set, set);
            self.probes.last_mut().into_iter().for_each(|probe| probe.span = span);
        }
    }

    /// Whether it is one atom followed by fields, and so has at most one value.
    fn is_path(&self, expr: ExprId) -> bool {
        match self.kind(expr) {
            ExprKind::Binary(BinaryOp::Join, left, right) => {
                matches!(self.compiler.meaning(right), Some(RawMeaning::Member(..))) && self.is_path(left)
            }
            ExprKind::Var(var) => {
                self.frames.iter().any(|frame| matches!(frame, Enclosure::Each(decl) if decl.var == var))
            }
            _ => matches!(self.compiler.meaning(expr), Some(RawMeaning::Root(..))),
        }
    }

    fn add(&mut self, step: PathStep, node: ExprId, subjects: ExprId, start: ExprId) {
        let Some(part) = self.compiler.part(node) else { return };
        let span = self.compiler.spec[node].span;
        let is_optional = part.name(&self.compiler.spec).contains("raw/field[");
        let reads_items = matches!(self.compiler.meaning(node), Some(RawMeaning::Pairs));
        let sample = self.shallow(start);
        let [subjects, sample] = [subjects, sample].map(|set| self.gather(set));
        self.probes.push(StepProbe { step, node, span, part, subjects, sample, is_optional, reads_items });
    }

    fn last_column(&mut self, mut expr: ExprId) -> ExprId {
        while self.compiler.arity(expr) > 1 {
            let span = self.compiler.spec[expr].span;
            let univ = self.compiler.add(ExprKind::Constant(Constant::Univ), Sort::Relation(1), span);
            expr = self.compiler.join(univ, expr);
        }
        expr
    }

    fn first_column(&mut self, mut expr: ExprId) -> ExprId {
        while self.compiler.arity(expr) > 1 {
            let span = self.compiler.spec[expr].span;
            let univ = self.compiler.add(ExprKind::Constant(Constant::Univ), Sort::Relation(1), span);
            expr = self.compiler.join(expr, univ);
        }
        expr
    }

    /// A subset that follows each closure for the fewest steps: `a.b.value` for `a.*next.^b.value`.
    fn shallow(&mut self, set: ExprId) -> ExprId {
        let ExprKind::Binary(BinaryOp::Join, left, right) = self.kind(set) else { return set };
        let left = self.shallow(left);
        match self.kind(right) {
            ExprKind::Unary(UnaryOp::ReflexiveClosure, _) => left,
            ExprKind::Unary(UnaryOp::Closure, step) => self.compiler.join(left, step),
            _ => self.compiler.join(left, right),
        }
    }

    /// The union of the set's values over all bindings of the variables around it.
    fn gather(&mut self, mut set: ExprId) -> ExprId {
        let compiler = &mut *self.compiler;
        let (span, sort) = (compiler.spec[set].span, Sort::Relation(1));
        for &frame in self.frames.iter().rev() {
            let condition = match frame {
                Enclosure::Let(var, value) => {
                    set = compiler.add(ExprKind::Let { var, value, body: set }, sort, span);
                    continue;
                }
                Enclosure::Each(decl) if compiler.spec.free_vars(set).contains(&decl.var) => {
                    let pairs = compiler.for_all(decl, set);
                    set = compiler.join(decl.domain, pairs);
                    continue;
                }
                Enclosure::Each(decl) => {
                    compiler.add(ExprKind::Test(Multiplicity::Some, decl.domain), Sort::Formula, span)
                }
                Enclosure::When(condition) => condition,
            };
            let otherwise = compiler.add(ExprKind::Constant(Constant::None), sort, span);
            set = compiler.add(ExprKind::If { condition, then: set, otherwise }, sort, span);
        }
        set
    }
}
