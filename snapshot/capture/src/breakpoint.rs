//! Where dumps are taken. The syntax is the same in every language; each agent resolves the names.

use std::fmt;
use std::str::FromStr;

use serde::Serialize;

use crate::CaptureError;

/// A place in the program, and the moment at which its state is wanted.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Breakpoint {
    /// The place as it was typed, without `:entry`, `:exit` or `:call`.
    pub text: String,
    #[serde(flatten)]
    pub place: CodePlace,
    pub when: CallMoment,
}

/// The code that a breakpoint watches.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
pub enum CodePlace {
    /// `function` or `Class.method`; `params` holds the types that choose one overload.
    Function { name: String, params: Option<Vec<String>> },
    /// `Class.*`: the outermost calls of the class's public methods.
    Class { name: String },
    /// `File.ext:LINE`, before the line runs.
    Line { file: String, line: u32 },
}

/// The moment of a call at which a dump is taken.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum CallMoment {
    /// On entering the function, or on reaching the line.
    Entry,
    /// On leaving the function, by a return or an exception.
    Exit,
    /// At both, as two dumps with one call number. Contracts need this.
    Call,
}

impl Breakpoint {
    /// The breakpoint that a contract on the function or `Class.*` named by `text` needs.
    pub fn call(text: &str) -> Result<Self, CaptureError> {
        format!("{text}:call").parse()
    }
}

impl FromStr for Breakpoint {
    type Err = CaptureError;

    fn from_str(typed: &str) -> Result<Self, CaptureError> {
        let refuse = |reason| CaptureError::BadBreakpoint { text: typed.to_owned(), reason };
        let (text, when) = match split_suffix(typed.trim()) {
            Some((text, "entry")) => (text, Some(CallMoment::Entry)),
            Some((text, "exit")) => (text, Some(CallMoment::Exit)),
            Some((text, "call")) => (text, Some(CallMoment::Call)),
            _ => (typed.trim(), None),
        };
        let place = parse_place(text).map_err(refuse)?;
        let when = match (&place, when) {
            (CodePlace::Line { .. }, Some(_)) => return Err(refuse("a line has no entry or exit")),
            (CodePlace::Line { .. }, None) => CallMoment::Entry,
            (_, when) => when.unwrap_or(CallMoment::Exit),
        };
        Ok(Self { text: text.to_owned(), place, when })
    }
}

impl fmt::Display for Breakpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.place, self.when) {
            (CodePlace::Line { .. }, _) | (_, CallMoment::Exit | CallMoment::Call) => f.write_str(&self.text),
            (_, CallMoment::Entry) => write!(f, "{}:entry", self.text),
        }
    }
}

/// Splits at the last colon, unless that is half of a `::`.
fn split_suffix(text: &str) -> Option<(&str, &str)> {
    text.rsplit_once(':').filter(|(before, _)| !before.ends_with(':'))
}

fn parse_place(text: &str) -> Result<CodePlace, &'static str> {
    if let Some((file, line)) = split_suffix(text) {
        return match line.parse() {
            Ok(0) => Err("lines count from 1"),
            Ok(_) if file.is_empty() => Err("the file's name is missing"),
            Ok(line) => Ok(CodePlace::Line { file: file.to_owned(), line }),
            Err(_) => Err("only a line number, `entry`, `exit` or `call` may follow the colon"),
        };
    }
    if let Some(class) = text.strip_suffix(".*").or_else(|| text.strip_suffix("::*")) {
        return Ok(CodePlace::Class { name: checked_name(class)? });
    }
    let Some((name, rest)) = text.split_once('(') else {
        return Ok(CodePlace::Function { name: checked_name(text)?, params: None });
    };
    let list = rest.strip_suffix(')').ok_or("the list of parameter types must end with `)`")?;
    Ok(CodePlace::Function { name: checked_name(name)?, params: Some(split_params(list)) })
}

fn checked_name(name: &str) -> Result<String, &'static str> {
    let name = name.trim();
    if name.is_empty() || name.ends_with(['.', ':']) {
        Err("a name is missing")
    } else if name.contains('*') && !name.contains(['<', ' ']) && !name.contains("operator") {
        Err("`*` can only stand for all the methods of one class")
    } else {
        Ok(name.to_owned())
    }
}

/// Splits at the commas that no bracket encloses.
fn split_params(list: &str) -> Vec<String> {
    let mut depth = 0;
    let at_top_comma = |c| {
        match c {
            '<' | '(' | '[' => depth += 1,
            '>' | ')' | ']' => depth -= 1,
            _ => {}
        }
        c == ',' && depth == 0
    };
    list.split(at_top_comma).map(str::trim).filter(|param| !param.is_empty()).map(str::to_owned).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn parsed(text: &str) -> Value {
        let mut value = json!(text.parse::<Breakpoint>().unwrap());
        value.as_object_mut().unwrap().remove("text");
        value
    }

    #[test]
    fn every_form_parses() {
        let function = |name, params: Value, when| json!({"kind": "function", "name": name, "params": params, "when": when});
        assert_eq!(parsed("a.B.c"), function("a.B.c", Value::Null, "exit"));
        assert_eq!(parsed("main::entry"), function("main::entry", Value::Null, "exit"));
        assert_eq!(parsed("f():entry"), function("f", json!([]), "entry"));
        assert_eq!(parsed("f(Map<K, V>, int):call"), function("f", json!(["Map<K, V>", "int"]), "call"));
        assert_eq!(parsed("B.*"), json!({"kind": "class", "name": "B", "when": "exit"}));
        assert_eq!(parsed("a b.c:7"), json!({"kind": "line", "file": "a b.c", "line": 7, "when": "entry"}));
    }

    #[test]
    fn mistakes_are_refused() {
        for text in ["", "A.", ".*", "A.ad*", "A.java:0", ":3", "A.f:enter", "A.f(int", "A.java:3:entry"] {
            assert!(text.parse::<Breakpoint>().is_err(), "{text}");
        }
    }
}
