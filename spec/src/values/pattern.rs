//! The regular expressions of `matches`.

use std::fmt;

use regex::Regex;

/// A regular expression that must match a whole string. Matching takes linear time.
#[derive(Clone, Debug)]
pub struct Pattern(Regex);

/// Why a text is no regular expression.
#[derive(Clone, Debug)]
pub struct PatternError(regex::Error);

impl fmt::Display for PatternError {
    /// Gives only the cause, on one line. The full message also repeats the text and underlines it.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let message = self.0.to_string();
        f.write_str(message.rsplit_once("error: ").map_or(&message, |(_, cause)| cause))
    }
}

impl std::error::Error for PatternError {}

impl Pattern {
    pub fn new(text: &str) -> Result<Self, PatternError> {
        // The text must compile by itself too, or else `a)|(b` would escape the anchors.
        Regex::new(text).map_err(PatternError)?;
        Regex::new(&format!(r"\A(?:{text})\z")).map(Self).map_err(PatternError)
    }

    pub fn matches(&self, text: &str) -> bool {
        self.0.is_match(text)
    }
}
