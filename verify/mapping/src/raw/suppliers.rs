//! Splits the expression of a signature into what single objects supply.
//!
//! Invariant: the expression's value is the union, over all suppliers and all objects of their types, of the
//! supplier's query about that object. So after a change, only the objects near it need be asked again.
//!
//! ```text
//! Cache.index.raw/elems + Root    each Cache supplies this.index.raw/elems, and each Root supplies this
//! { n: Node | n.red = true }      each Node supplies { n: this | n.red = true }
//! parent.univ                     each object that may have a parent supplies this & parent.univ
//! ```

use embee_heap::TypeIndex;
use embee_spec::{BinaryOp, Decl, ExprId, ExprKind, Sort, Span, VarId};

use super::compile::{ParsedExpression, QueryCompiler};
use super::{RawMeaning, RawQuery};

#[derive(Debug)]
pub(crate) struct Supplier {
    pub types: Vec<TypeIndex>,
    /// It has a locality.
    pub query: RawQuery,
}

type Share = (Vec<TypeIndex>, ExprId);

impl QueryCompiler<'_> {
    pub(super) fn suppliers(&mut self, set: ExprId, span: Span) -> Option<Vec<Supplier>> {
        let this = self.spec.add_var("this", Sort::Relation(1), span);
        let mut suppliers = Vec::new();
        for (types, expr) in self.shares(set, this)? {
            let parsed = ParsedExpression { expr, uses: Vec::new(), known: Vec::new() };
            let query = self.query(parsed, Some(this), 0, span).ok()?;
            query.locality.as_ref()?;
            suppliers.push(Supplier { types, query });
        }
        Some(suppliers)
    }

    /// The parser limits the depth of this recursion.
    fn shares(&mut self, set: ExprId, this: VarId) -> Option<Vec<Share>> {
        let (sort, span) = (self.spec[set].sort, self.spec[set].span);
        if sort != Sort::Relation(1) {
            return None;
        }
        let owner = self.add(ExprKind::Var(this), sort, span);
        let if_in_set = ExprKind::Binary(BinaryOp::Intersection, owner, set);
        match self.spec[set].kind.clone() {
            ExprKind::Sig(_) => match self.meaning(set)? {
                RawMeaning::Objects(types) => Some(vec![(types.clone(), owner)]),
                // No object supplies anything, but the query's locality says which name must stay absent.
                RawMeaning::Records(_) => Some(vec![(Vec::new(), self.add(if_in_set, sort, span))]),
                _ => None,
            },
            ExprKind::Binary(BinaryOp::Union, a, b) => {
                Some([self.shares(a, this)?, self.shares(b, this)?].concat())
            }
            ExprKind::Binary(BinaryOp::Join, left, _) if self.arity(left) == 2 => {
                let RawMeaning::Member(member) = self.meaning(left)? else { return None };
                let types = member.possible_holders();
                Some(vec![(types, self.add(if_in_set, sort, span))])
            }
            ExprKind::Binary(op @ (BinaryOp::Join | BinaryOp::Intersection | BinaryOp::Difference), a, b) => {
                self.wrapped_shares(a, this, span, |share| ExprKind::Binary(op, share, b))
            }
            ExprKind::Comprehension { decls, body } => {
                let [decl] = decls[..] else { return None };
                let wrap = |domain| ExprKind::Comprehension { decls: vec![Decl { domain, ..decl }], body };
                self.wrapped_shares(decl.domain, this, span, wrap)
            }
            _ => None,
        }
    }

    /// `wrap` must be an operation that distributes over union.
    fn wrapped_shares(
        &mut self,
        operand: ExprId,
        this: VarId,
        span: Span,
        wrap: impl Fn(ExprId) -> ExprKind,
    ) -> Option<Vec<Share>> {
        let shares = self.shares(operand, this)?.into_iter();
        Some(shares.map(|(types, share)| (types, self.add(wrap(share), Sort::Relation(1), span))).collect())
    }
}
