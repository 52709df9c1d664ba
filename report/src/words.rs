//! The vocabulary that all formats share.

use std::borrow::Cow;
use std::time::Duration;

use embee_session::{DumpOrigin, ObjectChange, PropertyStatus, Summary};
use embee_spec::{ConstraintKind, TypedSpec};

pub fn kind(kind: ConstraintKind) -> &'static str {
    match kind {
        ConstraintKind::Fact => "fact",
        ConstraintKind::SignatureFact(_) => "signature-fact",
        ConstraintKind::SigDeclaration(_) | ConstraintKind::FieldDeclaration(_) => "declaration",
        ConstraintKind::Pred => "pred",
        ConstraintKind::Assert => "assert",
        ConstraintKind::Contract => "contract",
    }
}

pub fn status(status: PropertyStatus) -> &'static str {
    match status {
        PropertyStatus::Violated => "violated",
        PropertyStatus::Pending => "pending",
        PropertyStatus::Holding => "holding",
        PropertyStatus::FirstState => "first-state",
        PropertyStatus::Satisfied => "satisfied",
        PropertyStatus::Undecided => "undecided",
    }
}

/// "fact NoCycle", "the declaration of Node.next".
pub fn constraint(name: &str, of_kind: ConstraintKind) -> String {
    match of_kind {
        ConstraintKind::SignatureFact(_) => format!("the signature fact of {name}"),
        ConstraintKind::SigDeclaration(_) | ConstraintKind::FieldDeclaration(_) => {
            format!("the declaration of {name}")
        }
        _ => format!("{} {name}", kind(of_kind)),
    }
}

pub fn spec_name(spec: &TypedSpec) -> &str {
    spec.sources.files().find(|(_, file)| !file.builtin).map_or("", |(_, file)| &file.name)
}

/// "1 dump", "2,048 dumps".
pub fn count(number: usize, noun: &str) -> String {
    format!("{} {noun}{}", grouped(number as u64), if number == 1 { "" } else { "s" })
}

pub fn grouped(number: u64) -> String {
    let digits = number.to_string();
    let groups: Vec<_> = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).collect();
    groups.join(",")
}

pub fn millis(time: Duration) -> f64 {
    time.as_micros() as f64 / 1e3
}

/// "exit of demo.List.add, hit 7, thread main, called from Main.java:14".
pub fn origin(origin: &DumpOrigin) -> Option<String> {
    let place = origin.at.as_ref().map(|at| match origin.event.as_deref() {
        Some(event @ ("entry" | "exit")) => format!("{event} of {at}"),
        Some("throw") => format!("a throw from {at}"),
        _ => at.clone(),
    });
    let hit = origin.hit.map(|hit| format!("hit {hit}"));
    let thread = origin.thread.as_ref().map(|thread| format!("thread {thread}"));
    let caller = origin.caller.as_ref().map(|caller| format!("called from {caller}"));
    let parts: Vec<_> = [place, hit, thread, caller].into_iter().flatten().collect();
    (!parts.is_empty()).then(|| parts.join(", "))
}

pub fn change(ObjectChange { object, field, old, new }: &ObjectChange) -> String {
    match (field, old, new) {
        (None, None, _) => format!("{object} is new"),
        (None, Some(_), _) => format!("{object} is gone"),
        (Some(field), Some(old), Some(new)) => format!("{object}.{field} = {new} (was {old})"),
        (Some(field), None, Some(new)) => format!("{object}.{field} gained {new}"),
        (Some(field), old, None) => format!("{object}.{field} lost {}", old.as_deref().unwrap_or("nothing")),
    }
}

/// Escapes what a terminal would obey, what reorders text, and what XML cannot hold.
pub fn printable(text: &str) -> Cow<'_, str> {
    let is_unsafe = |c: char| {
        c.is_control()
            || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{fffe}' | '\u{ffff}')
    };
    if !text.contains(is_unsafe) {
        return text.into();
    }
    text.chars().map(|c| if is_unsafe(c) { c.escape_default().to_string() } else { c.to_string() }).collect()
}

/// As [`printable`], but for text of several lines.
pub fn printable_lines(text: &str) -> String {
    text.split('\n').map(printable).collect::<Vec<_>>().join("\n")
}

/// FNV-1a, which is the same on every machine and in every release. It is not a cryptographic hash.
pub fn digest(bytes: impl IntoIterator<Item = u8>) -> String {
    let mix = |hash: u64, byte: u8| (hash ^ u64::from(byte)).wrapping_mul(0x0100_0000_01b3);
    format!("{:016x}", bytes.into_iter().fold(0xcbf2_9ce4_8422_2325, mix))
}

pub fn program_failure(summary: &Summary) -> Option<String> {
    summary
        .program_exit
        .filter(|&code| code != 0)
        .map(|code| format!("the program failed with exit status {code}"))
}

/// What went wrong with the run as a whole.
pub fn run_failures(summary: &Summary) -> Vec<String> {
    errors(summary).chain(program_failure(summary)).collect()
}

/// The session's own errors, each as one line with its place and its advice.
pub fn errors(summary: &Summary) -> impl Iterator<Item = String> {
    summary.errors.items.iter().map(|error| {
        let place =
            error.labels.first().map(|label| format!("{}: ", summary.errors.sources.position(label.span)));
        let advice: String = error.help.iter().flat_map(|help| ["; ", help]).collect();
        format!("{}{}{advice}", place.unwrap_or_default(), error.message)
    })
}
