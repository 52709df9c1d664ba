//! Alloy expressions over a program's own types and fields.
//!
//! The heap is an untyped instance: each type is a set, and each field name one binary relation.
//! Only the relations that some expression names are built. An expression about `this` is evaluated
//! for all its owners in one query.

mod compile;
mod guard;
mod instance;
mod scope;

use std::sync::Arc;

use embee_heap::TypeIndex;
use embee_planner::Planner;
use embee_spec::{ExprId, Span, Spec, VarId};
use embee_state::Part;

pub(crate) use compile::Compiler;
pub(crate) use instance::Instance;

use crate::plan::Member;

/// What a signature or field of the raw specification holds.
#[derive(Clone, Debug)]
enum Meaning {
    Everything,
    Objects(Vec<TypeIndex>),
    Member(Member),
    Static(Member, Vec<TypeIndex>),
    Root(String),
    Bool(bool),
    /// A constant of the specification, and the name of the value that it takes.
    Constant(embee_spec::SigId, String),
    At,
    Keys,
    Elems,
}

/// A mapping's expressions, for one shape of heap.
pub(crate) struct Program {
    pub spec: Arc<Spec>,
    pub planner: Planner,
    /// Bound to the set of owners that a query is asked about.
    pub owners: VarId,
    /// Every type and field name that the expressions use.
    pub uses: Vec<Use>,
    meanings: Vec<(Part, Meaning)>,
}

#[derive(Clone, Debug)]
pub(crate) struct Use {
    pub name: String,
    pub span: Span,
    pub is_field: bool,
    /// False if the heap lacks it, and no guard watches over it.
    pub is_vouched: bool,
    /// The names in the heap of which it may be a misspelling.
    pub near: Vec<String>,
}

#[derive(Debug)]
pub(crate) struct Query {
    /// A relation. If the expression has an owner, that is its first column.
    pub expr: ExprId,
    pub reads: Vec<Part>,
    pub guards: Vec<Guard>,
    /// Fields that some owner must have.
    pub asks: Vec<Member>,
}

/// A field that the heap lacks is empty as long as nothing is asked for it.
#[derive(Debug)]
pub(crate) struct Guard {
    /// True if some object is asked.
    pub is_asked: ExprId,
    pub error: embee_spec::Diagnostic,
}
