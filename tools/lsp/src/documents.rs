//! The buffers that the editor has open, and the addresses of files.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use embee_lint::canonical;
use embee_spec::{Sources, Span};
use lsp_types::{Location, Uri};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

use crate::lines::LineIndex;

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'-').remove(b'.').remove(b'_').remove(b'~');

pub struct OpenBuffer {
    pub uri: Uri,
    pub version: i32,
    pub text: String,
}

/// By canonical path.
#[derive(Default)]
pub struct OpenBuffers(pub BTreeMap<PathBuf, OpenBuffer>);

impl OpenBuffers {
    pub fn get(&self, path: &Path) -> Option<&OpenBuffer> {
        self.0.get(&canonical(path))
    }

    pub fn unsaved(&self, path: &Path) -> Option<String> {
        self.get(path).map(|document| document.text.clone())
    }

    /// From the buffer, or else from the disk.
    pub fn text(&self, path: &Path) -> Option<String> {
        self.unsaved(path).or_else(|| embee_spec::decode_text(&std::fs::read(path).ok()?).ok())
    }

    /// An open file keeps the editor's own spelling.
    pub fn uri(&self, path: &Path) -> Option<Uri> {
        if let Some(document) = self.get(path) {
            return Some(document.uri.clone());
        }
        format!("file://{}", utf8_percent_encode(canonical(path).to_str()?, ESCAPED)).parse().ok()
    }

    /// A built-in module has none.
    pub fn location(&self, sources: &Sources, span: Span) -> Option<Location> {
        let file = Some(sources.file(span.file)).filter(|file| !file.builtin)?;
        Some(Location::new(
            self.uri(Path::new(&file.name))?,
            LineIndex::new(&file.text).range(span.start, span.end),
        ))
    }
}

/// A buffer that was never saved, such as `untitled:Untitled-1`, has its address for a name.
pub fn path_of(uri: &Uri) -> PathBuf {
    match uri.scheme() {
        Some(scheme) if scheme.eq_lowercase("file") => {
            PathBuf::from(&*percent_decode_str(uri.path().as_str()).decode_utf8_lossy())
        }
        _ => PathBuf::from(uri.as_str()),
    }
}

pub fn is_toml(path: &Path) -> bool {
    path.extension().is_some_and(|ending| ending == "toml")
}
