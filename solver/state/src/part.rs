//! Signatures and fields, where either will do.

use embee_spec::{ConstraintKind, FieldId, Reads, SigId, SigKind, Span, TypedSpec};

/// A signature or a field.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Part {
    Sig(SigId),
    Field(FieldId),
}

impl Part {
    /// The signatures, and then the fields.
    pub fn all(spec: &TypedSpec) -> impl Iterator<Item = Self> + use<> {
        spec.sig_ids().map(Self::Sig).chain(spec.field_ids().map(Self::Field))
    }

    /// Its position in [`Self::all`].
    pub fn index(self, spec: &TypedSpec) -> usize {
        match self {
            Self::Sig(sig) => sig.index(),
            Self::Field(field) => spec.sigs.len() + field.index(),
        }
    }

    /// `Sig`, or `Sig.field`.
    pub fn name(self, spec: &TypedSpec) -> String {
        match self {
            Self::Sig(sig) => spec[sig].name.clone(),
            Self::Field(field) => spec.field_name(field),
        }
    }

    /// The kind of the constraint that declares it.
    pub fn declaration(self) -> ConstraintKind {
        match self {
            Self::Sig(sig) => ConstraintKind::SigDeclaration(sig),
            Self::Field(field) => ConstraintKind::FieldDeclaration(field),
        }
    }

    pub fn span(self, spec: &TypedSpec) -> Span {
        match self {
            Self::Sig(sig) => spec[sig].span,
            Self::Field(field) => spec[field].span,
        }
    }

    /// Whether an expression that has these `reads` can see the part. `univ` sees every top-level signature.
    pub fn is_read(self, spec: &TypedSpec, reads: &Reads) -> bool {
        match self {
            Self::Sig(sig) => {
                reads.sigs.contains(&sig) || reads.universe && spec[sig].kind == SigKind::TopLevel
            }
            Self::Field(field) => reads.fields.contains(&field),
        }
    }

    pub fn is_var(self, spec: &TypedSpec) -> bool {
        match self {
            Self::Sig(sig) => spec[sig].is_var,
            Self::Field(field) => spec[field].is_var,
        }
    }
}
