//! Tells from where, and how far, an expression reads the heap for one owner.
//!
//! Invariant: on a heap that has those objects in full, and any others hollow or not at all, the expression has
//! the value that it has on the whole heap.
//!
//! ```text
//! this.header.size    two steps from the owner, through `header` and `size`
//! this.*next          any number of steps from the owner, through `next`
//! this.~next          the objects whose `next` is the owner
//! Cache.head          one step from each object of the type Cache
//! this.key.~key       none: any object may have that key
//! ```

use embee_heap::TypeIndex;
use embee_spec::{BinaryOp, Constant, ExprId, ExprKind, Sort, UnaryOp, VarId};

use super::RawMeaning;
use super::compile::QueryCompiler;
use crate::member::Member;

/// The expression reads no object but those that so many steps through these members lead to, from its
/// owner and from the further starts.
#[derive(Clone, Debug, Default)]
pub(crate) struct Locality {
    pub members: Vec<Member>,
    /// A step may also lead from a container to its keys and items.
    pub reads_items: bool,
    pub steps: usize,
    /// The types that each of its tests of a type admits.
    pub tests: Vec<Vec<TypeIndex>>,
    /// It also starts from all the objects of these types,
    pub whole_types: Vec<TypeIndex>,
    /// from the values of these static fields,
    pub statics: Vec<(Member, TypeIndex)>,
    /// and from the objects that have the owner in one of these members.
    pub backward: Vec<Member>,
    /// For a `bind` line, the roots that take the place of the owner.
    pub roots: Vec<String>,
    /// The names of types that the heap lacks. All this holds only while no member has such a name.
    pub absent: Vec<String>,
    /// Its value is a set or a relation, and so may have objects in it.
    pub gives_objects: bool,
}

struct LocalityFinder<'c, 'a> {
    compiler: &'c QueryCompiler<'a>,
    /// `None` in a `bind` line.
    this: Option<VarId>,
    found: Locality,
    /// The most steps that lead to the value of any variable so far.
    bound: usize,
}

impl QueryCompiler<'_> {
    pub(super) fn locality(&self, expr: ExprId, this: Option<VarId>) -> Option<Locality> {
        let mut finder = LocalityFinder { compiler: self, this, found: Locality::default(), bound: 0 };
        let steps = finder.steps(expr)?;
        let gives_objects = matches!(self.spec[expr].sort, Sort::Relation(_))
            && !matches!(self.spec[expr].kind, ExprKind::Singleton(_));
        Some(Locality { steps, gives_objects, ..finder.found })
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
            ExprKind::Binary(BinaryOp::Join, left, right) => self.join(left, right),
            ExprKind::In(value, set)
            | ExprKind::Binary(BinaryOp::Intersection | BinaryOp::Difference, value, set) => {
                let start = self.steps(value)?;
                match self.test(set) {
                    Some(more) => Some(start.saturating_add(more)),
                    None => Some(start.max(self.steps(set)?)),
                }
            }
            ExprKind::Sig(_) => self.start(self.compiler.meaning(expr)?).then_some(0),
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

    fn join(&mut self, left: ExprId, right: ExprId) -> Option<usize> {
        let spec = &self.compiler.spec;
        let is_this = |expr: ExprId| self.this.is_some_and(|this| spec[expr].kind == ExprKind::Var(this));
        let backward = match spec[right].kind {
            ExprKind::Unary(UnaryOp::Transpose, relation) if is_this(left) => Some(relation),
            _ => is_this(right).then_some(left),
        };
        if let Some(members) = backward.and_then(|relation| self.members_in(relation)) {
            self.found.backward.extend(members);
            return Some(0);
        }
        let start = self.steps(left)?;
        match self.onward(right) {
            Some(more) => Some(start.saturating_add(more)),
            None => Some(start.max(self.steps(right)?)),
        }
    }

    /// `None` unless the relation is a member or a union of members.
    fn members_in(&self, relation: ExprId) -> Option<Vec<Member>> {
        match (&self.compiler.spec[relation].kind, self.compiler.meaning(relation)) {
            (&ExprKind::Binary(BinaryOp::Union, a, b), _) => {
                Some([self.members_in(a)?, self.members_in(b)?].concat())
            }
            (_, Some(RawMeaning::Member(member))) => Some(vec![member.clone()]),
            _ => None,
        }
    }

    /// Notes a set that does not depend on the owner, and says whether an excerpt can have it.
    fn start(&mut self, set: &RawMeaning) -> bool {
        match set {
            RawMeaning::Bool(_) => {}
            RawMeaning::Root(name) if self.this.is_none() => self.found.roots.push(name.clone()),
            RawMeaning::Constant(_, name) if name != "Root" => {}
            RawMeaning::Objects(types) => self.found.whole_types.extend(types),
            RawMeaning::Records(name) => self.found.absent.push(name.clone()),
            RawMeaning::Static(member, types) => {
                let holders = types.iter().filter(|&&ty| member.is_static(ty));
                self.found.statics.extend(holders.map(|&ty| (member.clone(), ty)));
            }
            _ => return false,
        }
        true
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
                Some(self.onward(a)?.saturating_add(self.onward(b)?))
            }
            (&ExprKind::Unary(UnaryOp::Closure | UnaryOp::ReflexiveClosure, step), _) => {
                self.onward(step).map(|_| usize::MAX)
            }
            (_, Some(RawMeaning::Member(member))) => {
                self.found.members.push(member.clone());
                Some(1)
            }
            (
                _,
                Some(meaning @ (RawMeaning::At | RawMeaning::Keys | RawMeaning::Elems | RawMeaning::Pairs)),
            ) => {
                self.found.reads_items = true;
                Some(1 + usize::from(matches!(meaning, RawMeaning::Pairs)))
            }
            _ => None,
        }
    }

    /// The steps from a value that tell whether it is in the set: none for `Node`, and one for `next.Node`.
    fn test(&mut self, set: ExprId) -> Option<usize> {
        let spec = &self.compiler.spec;
        match (&spec[set].kind, self.compiler.meaning(set)) {
            (_, Some(RawMeaning::Objects(types))) => self.found.tests.push(types.clone()),
            (_, Some(RawMeaning::Records(name))) => self.found.absent.push(name.clone()),
            (&ExprKind::Binary(BinaryOp::Union, a, b), _) => return Some(self.test(a)?.max(self.test(b)?)),
            (&ExprKind::Binary(BinaryOp::Join, relation, range), _) => {
                let members = self.members_in(relation)?;
                let is_any = spec[range].kind == ExprKind::Constant(Constant::Univ);
                let further = if is_any { 0 } else { self.test(range)? };
                self.found.members.extend(members);
                return Some(further + 1);
            }
            _ => return None,
        }
        Some(0)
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
