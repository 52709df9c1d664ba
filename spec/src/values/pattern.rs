//! The regular expressions of `matches`.

use regex::Regex;

/// A regular expression that must match a whole string. Matching takes linear time.
#[derive(Clone, Debug)]
pub struct Pattern(Regex);

impl Pattern {
    /// The error says what is wrong with the text, on one line.
    pub fn new(text: &str) -> Result<Self, String> {
        let compile = |text: &str| {
            Regex::new(text).map_err(|error| {
                let message = error.to_string();
                message.rsplit_once("error: ").map_or(&*message, |(_, cause)| cause).to_owned()
            })
        };
        // By itself first, or else `a)|(b` would escape the anchors.
        compile(text)?;
        compile(&format!(r"\A(?:{text})\z")).map(Self)
    }

    pub fn matches(&self, text: &str) -> bool {
        self.0.is_match(text)
    }
}
