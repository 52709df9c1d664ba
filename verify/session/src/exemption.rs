//! Tests and methods that break the specification on purpose.

use crate::DumpOrigin;

/// A name in which `*` stands for any text. It may leave out what qualifies it: `test_drain` matches
/// `tests/test_queue.py::test_drain[3]`, and `Queue.load` matches `app.Queue.load`.
#[derive(Clone, Debug)]
pub struct Exemption {
    pub text: String,
    pattern: regex::Regex,
}

impl std::str::FromStr for Exemption {
    type Err = regex::Error;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let name = text.split('*').map(regex::escape).collect::<Vec<_>>().join(".*");
        // A name may be followed by a method's parameter types, or by a test's arguments.
        let pattern = regex::Regex::new(&format!(r"(?s)(^|[.:/$]|> ){name}($|[(\[])"))?;
        Ok(Self { text: text.to_owned(), pattern })
    }
}

impl Exemption {
    pub(crate) fn covers(&self, origin: &DumpOrigin) -> bool {
        [&origin.test, &origin.at].into_iter().flatten().any(|name| self.pattern.is_match(name))
    }
}
