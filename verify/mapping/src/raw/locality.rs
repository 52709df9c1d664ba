//! Tells whether an expression reads only what lies a few steps from its owner.
//!
//! `this.header.size` does, and `this.~next` and `#Node` do not. Only the value of the first kind can be
//! found, and known to stay the same, without the whole heap.

use embee_heap::TypeIndex;
use embee_spec::{BinaryOp, Constant, ExprId, ExprKind, Sort, UnaryOp};

use super::Meaning;
use super::compile::QueryCompiler;
use crate::plan::Member;

/// The expression reads no object but those that so many steps through these members lead to.
#[derive(Clone, Debug, Default)]
pub(crate) struct Locality {
    pub members: Vec<Member>,
    /// A step may also lead from a container to its keys and items.
    pub reads_items: bool,
    pub steps: usize,
    /// The types that each of its tests of a type admits.
    pub tests: Vec<Vec<TypeIndex>>,
    /// For a `bind` line, the roots from which the steps start.
    pub roots: Vec<String>,
}

struct LocalityFinder<'c, 'a> {
    compiler: &'c QueryCompiler<'a>,
    found: Locality,
    /// The most steps that lead to the value of any variable so far.
    bound: usize,
    starts_at_roots: bool,
}

impl QueryCompiler<'_> {
    pub(super) fn locality(&self, expr: ExprId) -> Option<Locality> {
        self.find_locality(expr, false)
    }

    /// As [`Self::locality`], where the roots of a call take the place of the owner.
    pub(super) fn locality_of_argument(&self, expr: ExprId) -> Option<Locality> {
        self.find_locality(expr, true)
    }

    fn find_locality(&self, expr: ExprId, starts_at_roots: bool) -> Option<Locality> {
        let mut finder =
            LocalityFinder { compiler: self, found: Locality::default(), bound: 0, starts_at_roots };
        let steps = finder.steps(expr)?;
        Some(Locality { steps, ..finder.found })
    }
}

impl LocalityFinder<'_, '_> {
    /// The most steps that the expression takes from the owner. The parser limits this recursion.
    fn steps(&mut self, expr: ExprId) -> Option<usize> {
        let spec = &self.compiler.spec;
        let is_univ = |expr: ExprId| spec[expr].kind == ExprKind::Constant(Constant::Univ);
        match spec[expr].kind {
            ExprKind::Var(_) => Some(self.bound),
            ExprKind::Binary(BinaryOp::Join, left, right) if is_univ(left) => self.steps(right),
            ExprKind::Binary(BinaryOp::Join, left, right) if is_univ(right) => self.steps(left),
            ExprKind::Binary(BinaryOp::Join, left, right) => {
                let start = self.steps(left)?;
                self.onward(right).map(|more| start + more).or_else(|| Some(start.max(self.steps(right)?)))
            }
            ExprKind::In(value, set)
            | ExprKind::Binary(BinaryOp::Intersection | BinaryOp::Difference, value, set)
                if self.is_test(set) =>
            {
                self.steps(value)
            }
            ExprKind::Sig(_) => match self.compiler.meaning(expr)? {
                Meaning::Bool(_) => Some(0),
                Meaning::Root(name) if self.starts_at_roots => {
                    self.found.roots.push(name.clone());
                    Some(0)
                }
                Meaning::Constant(_, name) if name != "Root" => Some(0),
                _ => None,
            },
            ExprKind::Constant(Constant::None) => Some(0),
            ExprKind::Field(_) | ExprKind::Constant(_) | ExprKind::Unary(UnaryOp::ReflexiveClosure, _) => {
                None
            }
            ExprKind::Call { func, .. } if self.is_open_ended(spec[func].body) => None,
            ExprKind::Let { value, body, .. } => self.binding([value], body),
            ExprKind::Quantified { ref decls, body, .. }
            | ExprKind::Comprehension { ref decls, body }
            | ExprKind::Sum { ref decls, body } => self.binding(decls.iter().map(|decl| decl.domain), body),
            ref kind => {
                kind.children().into_iter().try_fold(0, |most, child| Some(most.max(self.steps(child)?)))
            }
        }
    }

    fn binding(&mut self, values: impl IntoIterator<Item = ExprId>, body: ExprId) -> Option<usize> {
        for value in values {
            self.bound = self.steps(value)?.max(self.bound);
        }
        Some(self.steps(body)?.max(self.bound))
    }

    /// The steps of a relation such as `left + right`, for whatever is joined to it from the left.
    fn onward(&mut self, relation: ExprId) -> Option<usize> {
        let spec = &self.compiler.spec;
        match (&spec[relation].kind, self.compiler.meaning(relation)) {
            (&ExprKind::Binary(BinaryOp::Union, a, b), _) => Some(self.onward(a)?.max(self.onward(b)?)),
            (&ExprKind::Binary(BinaryOp::Join, a, b), _) if spec[a].sort == Sort::Relation(2) => {
                Some(self.onward(a)? + self.onward(b)?)
            }
            (_, Some(Meaning::Member(member))) => {
                self.found.members.push(member.clone());
                Some(1)
            }
            (_, Some(meaning @ (Meaning::At | Meaning::Keys | Meaning::Elems | Meaning::Pairs))) => {
                self.found.reads_items = true;
                Some(1 + usize::from(matches!(meaning, Meaning::Pairs)))
            }
            _ => None,
        }
    }

    fn is_test(&mut self, set: ExprId) -> bool {
        let Some(Meaning::Objects(types)) = self.compiler.meaning(set) else { return false };
        self.found.tests.push(types.clone());
        true
    }

    /// Whether a library's function looks at more than its arguments.
    fn is_open_ended(&self, body: ExprId) -> bool {
        let spec = &self.compiler.spec;
        spec.reachable([body]).into_iter().any(|node| match spec[node].kind {
            ExprKind::Constant(constant) => constant != Constant::None,
            ExprKind::Sig(_) | ExprKind::Field(_) | ExprKind::Unary(UnaryOp::ReflexiveClosure, _) => true,
            _ => false,
        })
    }
}
