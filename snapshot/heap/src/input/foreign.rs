//! Formats that may hold a state but are not read, each with a command that makes it readable.

use super::content::starts_with_object;
use crate::error::ReadFault;

pub(super) struct Foreign {
    name: &'static str,
    endings: &'static [&'static str],
    /// Bytes that such a file has, and their offset.
    magic: &'static [(usize, &'static [u8])],
    /// `FILE` stands for the file.
    command: &'static str,
    /// Whether it only wraps other files, which may well be dumps.
    pub is_archive: bool,
}

const fn data(
    name: &'static str,
    endings: &'static [&'static str],
    magic: &'static [(usize, &'static [u8])],
    command: &'static str,
) -> Foreign {
    Foreign { name, endings, magic, command, is_archive: false }
}

const fn archive(
    name: &'static str,
    endings: &'static [&'static str],
    magic: &'static [(usize, &'static [u8])],
    command: &'static str,
) -> Foreign {
    Foreign { name, endings, magic, command, is_archive: true }
}

const TOML_TO_JSON: &str = "python3 -c 'import json, sys, tomllib; print(json.dumps(tomllib.load(sys.stdin.buffer), default=str))' < FILE";

static FORMATS: [Foreign; 16] = [
    data(
        "YAML",
        &["yaml", "yml"],
        &[(0, b"%YAML"), (0, b"---\n"), (0, b"---\r")],
        "yq --output-format=json . FILE",
    ),
    data("TOML", &["toml"], &[], TOML_TO_JSON),
    data("CSV", &["csv"], &[], "mlr --icsv --ojson cat FILE"),
    data("TSV", &["tsv"], &[], "mlr --itsv --ojson cat FILE"),
    data("an SQLite database", &[], &[(0, b"SQLite format 3\0")], "sqlite3 -json FILE 'select * from TABLE'"),
    archive("compressed with xz", &["xz", "lzma"], &[(0, b"\xFD7zXZ\0")], "xz -d FILE"),
    archive("compressed with bzip2", &["bz2"], &[(4, b"1AY&SY")], "bzip2 -d FILE"),
    archive("compressed with Zstandard", &["zst"], &[(0, b"\x28\xB5\x2F\xFD")], "zstd -d --rm FILE"),
    archive("compressed with LZ4", &["lz4"], &[(0, b"\x04\x22\x4D\x18")], "lz4 -d --rm FILE"),
    archive("compressed with lzip", &["lz"], &[(0, b"LZIP\x01")], "lzip -d FILE"),
    archive("compressed with Brotli", &["br"], &[], "brotli -d --rm FILE"),
    archive("compressed with compress", &[], &[(0, b"\x1F\x9D")], "gzip -d FILE"),
    archive("a tar archive", &["tar", "tgz"], &[(257, b"ustar\0"), (257, b"ustar  \0")], "tar -xf FILE"),
    archive("a ZIP archive", &["zip"], &[(0, b"PK\x03\x04")], "unzip FILE"),
    archive("a 7z archive", &["7z"], &[(0, b"7z\xBC\xAF\x27\x1C")], "7z x FILE"),
    archive("a RAR archive", &["rar"], &[(0, b"Rar!\x1A\x07")], "unrar x FILE"),
];

/// The last ending of a file's name but `.gz`, in lower case.
pub(super) fn ending(name: &str) -> String {
    let name = name.to_ascii_lowercase();
    let ending = std::path::Path::new(name.trim_end_matches(".gz")).extension();
    ending.and_then(|ending| ending.to_str()).unwrap_or_default().to_owned()
}

impl Foreign {
    /// The name counts only if the content is not plainly JSON, which is also valid YAML.
    pub fn of(name: &str, start: &[u8]) -> Option<&'static Self> {
        let has = |&(offset, magic): &(usize, &[u8])| {
            start.get(offset..).is_some_and(|rest| rest.starts_with(magic))
        };
        let ending = ending(name);
        let by_name = || FORMATS.iter().find(|format| format.endings.contains(&&*ending));
        FORMATS
            .iter()
            .find(|format| format.magic.iter().any(has))
            .or_else(|| by_name().filter(|_| !starts_with_object(start)))
    }

    pub fn refusal(&self, file: &str) -> Box<ReadFault> {
        let is_word = |c: char| c.is_alphanumeric() || "/._-".contains(c);
        let file = if file.chars().all(is_word) {
            file.to_owned()
        } else {
            format!("'{}'", file.replace('\'', r"'\''"))
        };
        let (name, command) = (self.name, self.command.replace("FILE", &file));
        let advice = if self.is_archive { "unpack it" } else { "convert it to JSON" };
        ReadFault::new(format!("it is {name}, which Embee does not read: {advice}, as with `{command}`"))
    }
}

/// The error for a file that no reader takes.
pub(super) fn not_a_state(name: &str, start: &[u8]) -> Box<ReadFault> {
    Foreign::of(name, start).map_or_else(
        || ReadFault::new("it is not a dump, JSON, an HPROF file, a V8 heap snapshot or an Alloy instance"),
        |format| format.refusal(name),
    )
}
