//! Recognises the expressions that only follow fields and containers from their owner.
//!
//! Such a *route* gives, for a container, the union of what it gives for each item. So a kept state can
//! follow it along the items that changed. Invariant: together, an expression's routes give exactly its value.
//!
//! ```text
//! this.head + this.index.raw/elems    [head], [index, Elems]
//! #this.items.raw/keys                [items, Count]
//! this.items.raw/at[0]                none
//! ```

use embee_spec::{BinaryOp, Constant, ExprId, ExprKind, Span, VarId};

use super::RawMeaning;
use super::compile::QueryCompiler;
use crate::member::Member;

#[derive(Clone, Debug)]
pub(crate) struct Route {
    pub hops: Vec<RouteHop>,
    /// In its result, a value with two readings keeps both.
    pub keeps_readings: bool,
}

#[derive(Clone, Debug)]
pub(crate) struct RouteHop {
    pub kind: HopKind,
    /// Where its name is written, unless it may be absent everywhere.
    pub span: Option<Span>,
}

#[derive(Clone, Debug)]
pub(crate) enum HopKind {
    Member(Member),
    Keys,
    Elems,
    /// `raw/at.univ`: the keys whose item is not null.
    FilledKeys,
    /// A key and its item, as two columns. It is the last hop.
    At,
    /// The number of keys. It is the last hop, and only members come before it.
    Count,
}

impl Route {
    pub fn has_only_members(&self) -> bool {
        self.hops.iter().all(|hop| matches!(hop.kind, HopKind::Member(_)))
    }
}

impl QueryCompiler<'_> {
    /// Empty unless the expression is a route or a union of routes.
    pub(super) fn routes(&self, expr: ExprId, this: VarId, keeps_readings: bool) -> Vec<Route> {
        let ways = self.count_hops(expr, this).map(|hops| vec![hops]).or_else(|| self.union_hops(expr, this));
        ways.into_iter().flatten().map(|hops| Route { hops, keeps_readings }).collect()
    }

    fn count_hops(&self, expr: ExprId, this: VarId) -> Option<Vec<RouteHop>> {
        let mut hops = match self.spec[expr].kind {
            ExprKind::Singleton(number) => return self.count_hops(number, this),
            ExprKind::Count(set) => self.hops(set, this)?,
            _ => return None,
        };
        let (last, earlier) = hops.split_last_mut()?;
        let is_single = earlier.iter().all(|hop| matches!(hop.kind, HopKind::Member(_)));
        let was = std::mem::replace(&mut last.kind, HopKind::Count);
        (is_single && matches!(was, HopKind::Keys)).then_some(hops)
    }

    /// The parser limits the depth of this recursion, and of the next.
    fn union_hops(&self, expr: ExprId, this: VarId) -> Option<Vec<Vec<RouteHop>>> {
        match self.spec[expr].kind {
            ExprKind::Binary(BinaryOp::Union, a, b) => {
                Some([self.union_hops(a, this)?, self.union_hops(b, this)?].concat())
            }
            _ => Some(vec![self.hops(expr, this)?]),
        }
    }

    fn hops(&self, expr: ExprId, this: VarId) -> Option<Vec<RouteHop>> {
        let (left, right) = match self.spec[expr].kind {
            ExprKind::Var(var) if var == this => return Some(Vec::new()),
            ExprKind::Binary(BinaryOp::Join, left, right) => (left, right),
            _ => return None,
        };
        let mut hops = self.hops(left, this)?;
        if let Some(last @ RouteHop { kind: HopKind::At, .. }) = hops.last_mut() {
            last.kind = HopKind::FilledKeys;
            return (self.spec[right].kind == ExprKind::Constant(Constant::Univ)).then_some(hops);
        }
        let kind = match self.meaning(right)? {
            RawMeaning::Member(member) => HopKind::Member(member.clone()),
            RawMeaning::Keys => HopKind::Keys,
            RawMeaning::Elems => HopKind::Elems,
            RawMeaning::At => HopKind::At,
            _ => return None,
        };
        let is_optional = self.part(right)?.name(&self.spec).contains("raw/field[");
        hops.push(RouteHop { kind, span: (!is_optional).then_some(self.spec[right].span) });
        Some(hops)
    }
}
