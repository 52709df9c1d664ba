//! What a redacted dump can still decide.
//!
//! Its strings are tokens, but for those that it lists as spared. A token surely differs from each spared
//! string and from each other token. Compared with anything else, or put to any other use, it is unknown.
//!
//! ```text
//! name = "open"    is decided if "open" was spared, and unknown otherwise
//! ```

use embee_heap::Heap;
use embee_spec::{BinaryOp, ExprId, ExprKind, Kind, Sort, TypedSpec};
use embee_state::{Part, State};

use crate::names;

const TOKEN_PREFIX: &str = "redacted:";

pub(crate) const ADVICE: &str = "capture with --spec, so that the strings that it names are spared";

pub(crate) struct Redaction {
    strings: Vec<String>,
    /// A string was spared if it is like one of these.
    names: Vec<String>,
}

impl Redaction {
    /// `None` unless the heap is redacted.
    pub fn of(heap: &Heap) -> Option<Self> {
        let metadata = Some(heap.metadata()).filter(|metadata| metadata.redacted)?;
        Some(Self { strings: metadata.spared.strings.clone(), names: metadata.spared.names.clone() })
    }

    pub fn spares_name(&self, name: &str) -> bool {
        self.names.iter().any(|spared| names::is_alike(spared, name))
    }

    pub fn spares_string(&self, text: &str) -> bool {
        text.is_empty() || self.strings.iter().any(|spared| spared == text) || self.spares_name(text)
    }

    /// Whether the expression could have another value if its tokens were the strings that they hide.
    pub fn spoils(&self, spec: &TypedSpec, expr: ExprId, has_token: &dyn Fn(Part) -> bool) -> bool {
        spec.reachable([expr]).into_iter().any(|node| match &spec[node].kind {
            ExprKind::Text(text) => !self.spares_string(text),
            // A string that is computed was not spared, so a token may well stand for it.
            ExprKind::Builtin(builtin, _) if builtin.result() == Some(Kind::String) => true,
            ExprKind::Builtin(_, operands) => operands.iter().any(|&it| may_be_token(spec, it, has_token)),
            _ => false,
        })
    }
}

/// `order.total` is no token if the field `total` has none. The parser limits the depth of this recursion.
fn may_be_token(spec: &TypedSpec, expr: ExprId, has_token: &dyn Fn(Part) -> bool) -> bool {
    match spec[expr].kind {
        ExprKind::Field(field) => has_token(Part::Field(field)),
        ExprKind::Binary(BinaryOp::Join, _, right) if spec[right].sort != Sort::Relation(1) => {
            may_be_token(spec, right, has_token)
        }
        ExprKind::Text(_) | ExprKind::Literal(..) | ExprKind::Singleton(_) => false,
        ExprKind::Builtin(..) | ExprKind::Sum { .. } => false,
        _ => true,
    }
}

pub(crate) fn is_token(text: &str) -> bool {
    text.starts_with(TOKEN_PREFIX)
}

pub(crate) fn has_token(state: &State, part: Part) -> bool {
    let is_token = |cell| state.universe.as_string(cell).is_some_and(|text| is_token(&text));
    state[part].cells().into_iter().any(is_token)
}
