//! Embee's reports. This crate owns the wire formats and evaluates nothing.
//!
//! A report is written as the dumps arrive, and keeps only what its summary needs. Names and values
//! come from the checked program, so every format escapes them.

mod account;
mod baseline;
pub mod diagram;
mod html;
mod json;
mod junit;
mod merge;
mod sarif;
mod tally;
mod text;
mod timings;
#[cfg(feature = "tools")]
pub mod tools;
mod violation;
mod words;

use std::io::{self, Write};
use std::sync::Arc;

use embee_mapping::Mapping;
use embee_session::{DumpOutcome, Summary};

pub use account::account_lines;
pub use baseline::{read_baseline, write_baseline};
pub use json::{SourcePlace, json_value};
pub use merge::{MergeError, Merged, merge};
pub use tally::error_text;
pub use timings::Timings;
pub use words::{count, digest, printable, printable_lines};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum ReportFormat {
    #[default]
    Text,
    Json,
    Html,
    Junit,
    Sarif,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct RenderOptions {
    pub color: bool,
    /// Explain every distinct violation, not only the first few.
    pub explain_all: bool,
    /// List the methods of a capture's account, and not only their counts.
    pub lists_methods: bool,
}

pub trait ReportWriter: Send {
    /// Dumps come in their order.
    fn dump(&mut self, dump: &DumpOutcome, out: &mut dyn Write) -> io::Result<()>;

    fn finish(&mut self, summary: &Summary, out: &mut dyn Write) -> io::Result<()>;
}

impl ReportFormat {
    pub fn report(self, mapping: &Arc<Mapping>, options: RenderOptions) -> Box<dyn ReportWriter> {
        let spec = Arc::clone(mapping.spec());
        match self {
            Self::Text => Box::new(text::TextReport::new(spec, options)),
            Self::Json => Box::new(json::JsonReport::new(spec)),
            Self::Html => Box::new(html::Html::new(Arc::clone(mapping))),
            Self::Junit => Box::new(tally::AtTheEnd::new(spec, junit::write)),
            Self::Sarif => Box::new(tally::AtTheEnd::new(spec, sarif::write)),
        }
    }
}
