//! Why some dumps give no specification.

use embee_spec::Diagnostics;

#[derive(Debug, thiserror::Error)]
pub enum InferError {
    #[error("{dump} is truncated, so it cannot show what holds")]
    Truncated { dump: String },
    #[error("the dumps hold no object of a type that a signature can name")]
    NoTypes,
    /// The inferred declarations or their mapping do not load.
    #[error("{0}")]
    BadDraft(#[from] Diagnostics),
    #[error("no declarations fit {dump}: {cause}")]
    NoFit { dump: String, cause: DeclarationMisfit },
}

/// Why a dump does not fit the inferred declarations.
#[derive(Debug, thiserror::Error)]
pub enum DeclarationMisfit {
    #[error("{0}")]
    BadDraft(Diagnostics),
    #[error("{}", messages(.0))]
    Unmapped(Diagnostics),
    #[error("a declaration does not hold")]
    Violated,
    #[error("the fault lies in no one field")]
    NoFieldToBlame,
}

/// The places would lie in a draft that the user never sees, so only the messages are shown.
fn messages(diagnostics: &Diagnostics) -> String {
    diagnostics.items.iter().map(|item| item.message.as_str()).collect::<Vec<_>>().join("; ")
}
