//! Alloy expressions over a program's own types and fields.
//!
//! The heap is an untyped instance: each type is a set, and each field name one binary relation.
//! Only the relations that some expression names are built. An expression about `this` is evaluated
//! for all its owners in one query.
//!
//! Invariant: the result of a query about `this` has the owner in its first column.
//!
//! ```text
//! line     Node.size = "this.header.size"
//! query    { this: owners, value: this.header.size }
//! ```

mod atoms;
mod compile;
mod instance;
mod locality;
mod probe;
mod readings;
mod route;
mod scalars;
mod scope;
mod suppliers;

use std::sync::Arc;

use embee_heap::TypeIndex;
use embee_planner::Planner;
use embee_spec::{Diagnostic, ExprId, Span, TypedSpec, VarId};
use embee_state::Part;

pub(crate) use compile::{QueryCompiler, prelude};
pub(crate) use instance::RawInstance;
pub(crate) use locality::Locality;
pub(crate) use probe::{PathStep, StepProbe};
pub(crate) use route::{HopKind, Route, RouteHop};
pub(crate) use scalars::{PathStart, ScalarExpr, ScalarLiteral};
pub(crate) use scope::call_root;
pub(crate) use suppliers::Supplier;

use self::readings::RawReading;
use crate::member::Member;
use crate::names;

/// What a signature or field of the raw specification holds.
#[derive(Clone, Debug)]
enum RawMeaning {
    Everything,
    Objects(Vec<TypeIndex>),
    /// The dictionaries that stand under members of this name.
    Records(String),
    Member(Member),
    Static(Member, Vec<TypeIndex>),
    Root(String),
    Bool(bool),
    /// A constant of the specification, and the name of the value that it takes.
    Constant(embee_spec::SigId, String),
    /// Another relation, with the values that have two readings read otherwise in its last columns.
    Variant {
        of: Part,
        reading: RawReading,
        columns: usize,
    },
    At,
    /// Relates a container to the first and the second item of each pair in it.
    Pairs,
    Keys,
    Elems,
}

/// A mapping's expressions, for one shape of heap.
pub(crate) struct RawProgram {
    pub spec: Arc<TypedSpec>,
    pub planner: Planner,
    /// Bound to the set of owners that a query is asked about.
    pub owners: VarId,
    /// Every type and field name that the expressions use.
    pub uses: Vec<NameUse>,
    meanings: Vec<(Part, RawMeaning)>,
    /// The constants that a query may be asked about.
    constant_owners: Vec<embee_spec::SigId>,
    /// The string literals of the expressions.
    literals: Vec<String>,
}

#[derive(Clone, Debug)]
pub(crate) struct NameUse {
    pub name: String,
    pub span: Span,
    pub is_field: bool,
    /// Whether the name is accounted for: the heap's types have it, or a probe will report it if it is
    /// missing.
    pub is_vouched: bool,
    /// The names in the heap of which it may be a misspelling.
    pub near: Vec<String>,
    /// Its relation, if it is in an expression. Dictionaries may fill that, whatever the types are.
    pub part: Option<Part>,
}

impl NameUse {
    pub fn lacking(&self) -> Diagnostic {
        let error = Diagnostic::error(format!("the program has no field or type `{}`", self.name));
        let error = error.at(self.span, "");
        match &self.near[..] {
            [] => error,
            near => error.help(format!("did you mean {}?", names::listing(near))),
        }
    }
}

#[derive(Debug)]
pub(crate) struct RawQuery {
    /// A relation. If the expression has an owner, that is its first column.
    pub expr: ExprId,
    pub probes: Vec<StepProbe>,
    /// The relations that it reads other than in a step that has a probe.
    pub reads_freely: Vec<Part>,
    /// The roots that it names.
    pub roots: Vec<(String, Span)>,
    /// It reads a field of `this`, with no condition before that.
    pub asks_owner: bool,
    /// It is `this` followed by fields.
    pub is_path: bool,
    /// Each of its values is a key or an index of some container.
    pub gives_keys: bool,
    /// For `a + b` or `a - b` that is to give one number: the owners that have both operands, and the error if any has.
    pub set_arithmetic: Option<(ExprId, Diagnostic)>,
    /// Present if the objects that it reads for an owner can be found without the whole heap.
    pub locality: Option<Box<Locality>>,
    /// Empty unless it is a union of routes, and its repeated rows do no harm.
    pub routes: Vec<Route>,
    /// Present if it gives the atoms of a signature, and single objects can be asked for those.
    pub suppliers: Option<Vec<Supplier>>,
    /// Mistakes with numbers that it makes if the set has several atoms.
    pub if_several: Vec<(embee_spec::SigId, Diagnostic)>,
}
