//! Recognises a file by what it holds.
//!
//! Whatever has the `embee` key or the objects of a dump is a dump, however damaged, unless it is a
//! whole report. So a broken dump is neither passed over nor read as plain JSON.

use memchr::memmem;

use crate::error::Scanned;
use crate::json::{Scanner, is_space};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum FileContent {
    Dump,
    PlainJson,
    /// JSON that is faulty, or of which too little was seen to say more.
    UnfinishedJson,
    Itf,
    HeapSnapshot,
    Hprof,
    AlloyXml,
    /// One of Embee's own reports, in JSON or SARIF.
    Report,
    /// HTML, SVG, or XML of another kind.
    Markup,
    Empty,
    Other,
}

const REPORT_KEYS: [&str; 8] =
    ["verdict", "dumps", "results", "commands", "changes", "signatures", "sigs", "count"];
const ITF_KEYS: [&str; 2] = ["vars", "states"];

pub(super) fn first_token(bytes: &[u8]) -> Option<u8> {
    bytes.iter().copied().find(|&byte| !is_space(byte))
}

/// Whether the text starts as a JSON object does, or an array of them.
pub(super) fn starts_with_object(bytes: &[u8]) -> bool {
    bytes.iter().find(|&&byte| !is_space(byte) && byte != b'[') == Some(&b'{')
}

/// `bytes` may be only the start of the file.
pub(super) fn recognise(bytes: &[u8]) -> FileContent {
    match first_token(bytes) {
        None => FileContent::Empty,
        Some(b'{') => object_content(bytes),
        Some(b'[') => match &bytes.trim_ascii_start()[1..] {
            first if first.trim_ascii_start().starts_with(b"{\"embee\"") => FileContent::Dump,
            first if first_token(first) == Some(b'{') && object_content(first) == FileContent::Dump => {
                FileContent::Dump
            }
            _ => FileContent::PlainJson,
        },
        Some(b'<') => match root_element(bytes) {
            Some(b"alloy" | b"instance") | None => FileContent::AlloyXml,
            Some(_) => FileContent::Markup,
        },
        _ if bytes.starts_with(b"JAVA PROFILE ") => FileContent::Hprof,
        _ => FileContent::Other,
    }
}

fn root_element(mut xml: &[u8]) -> Option<&[u8]> {
    loop {
        xml = &xml[memchr::memchr(b'<', xml)? + 1..];
        if xml.starts_with(b"!--") {
            xml = &xml[memmem::find(xml, b"-->")?..];
        } else if !matches!(xml.first()?, b'?' | b'!') {
            return Some(&xml[..xml.iter().position(|byte| b" \t\r\n/>".contains(byte))?]);
        }
    }
}

/// What the outermost keys have shown so far.
#[derive(Default)]
struct Signs {
    version: bool,
    objects: bool,
    report: bool,
    sarif: bool,
    itf_keys: usize,
}

fn object_content(bytes: &[u8]) -> FileContent {
    let mut signs = Signs::default();
    match signs.scan(&mut Scanner::new(bytes)) {
        Ok(Some(content)) => content,
        Ok(None) if signs.version && signs.report && !signs.objects || signs.sarif => FileContent::Report,
        _ if signs.version => FileContent::Dump,
        Ok(None) if signs.itf_keys == ITF_KEYS.len() => FileContent::Itf,
        Ok(None) => FileContent::PlainJson,
        Err(_) => FileContent::UnfinishedJson,
    }
}

impl Signs {
    /// Stops as soon as the content is certain.
    fn scan(&mut self, scanner: &mut Scanner<'_>) -> Scanned<Option<FileContent>> {
        let mut more = scanner.open(b'{', "an object")?;
        while more {
            let key = scanner.key()?;
            let is_array = scanner.peek() == b'[';
            let start = &scanner.rest()[..scanner.rest().len().min(1024)];
            match &*key {
                "embee" => self.version = true,
                "objects" if is_array && (self.version || starts_like_objects(scanner.rest())) => {
                    return Ok(Some(FileContent::Dump));
                }
                "objects" => self.objects |= is_array,
                "snapshot" if memmem::find(start, b"\"node_fields\"").is_some() && !self.version => {
                    return Ok(Some(FileContent::HeapSnapshot));
                }
                "runs" => self.sarif = is_sarif_of_embee(scanner.rest()),
                key if ITF_KEYS.contains(&key) => self.itf_keys += usize::from(is_array),
                key => self.report |= REPORT_KEYS.contains(&key),
            }
            scanner.skip_value()?;
            more = scanner.more(b'}')?;
        }
        Ok(None)
    }
}

fn starts_like_objects(array: &[u8]) -> bool {
    let mut scanner = Scanner::new(&array[1..]);
    let mut seen = [false; 3];
    let _faults_are_for_the_reader = scanner.members("an object", |scanner, key, _| {
        let known =
            [&["id"][..], &["type"], &["fields", "value"]].iter().position(|keys| keys.contains(&&*key));
        known.into_iter().for_each(|known| seen[known] = true);
        scanner.skip_value().map(drop)
    });
    seen == [true; 3]
}

fn is_sarif_of_embee(runs: &[u8]) -> bool {
    #[derive(serde::Deserialize)]
    struct SarifRun {
        tool: serde_json::Value,
    }
    let runs = serde_json::Deserializer::from_slice(runs).into_iter::<[SarifRun; 1]>().next();
    let is_embee = |name: &str| name.eq_ignore_ascii_case("embee");
    matches!(runs, Some(Ok([run])) if run.tool["driver"]["name"].as_str().is_some_and(is_embee))
}
