//! The files of a folder and its subfolders, and which of them are no state.
//!
//! A file that was passed over by mistake makes a broken run conform. So a file that may be a state is
//! read or refused, and only what is plainly something else is passed over.

use std::path::{Path, PathBuf};
use std::{fs, io};

use foldhash::HashSet;

use super::content::{FileContent, first_token, starts_with_object};
use super::foreign::{Foreign, ending};
use super::order;
use crate::error::ReadFault;

/// A file with one of these endings is meant as a state, whatever has become of its content.
const STATE_ENDINGS: [&str; 7] = ["json", "jsonl", "ndjson", "hprof", "heapsnapshot", "xml", "dump"];
/// These may quote a dump.
const PROSE_ENDINGS: [&str; 5] = ["md", "als", "toml", "html", "svg"];
/// These are ZIP archives, but not of dumps.
const PACKAGE_ENDINGS: [&str; 6] = ["jar", "whl", "docx", "pptx", "xlsx", "odt"];
const VERSION_CONTROL: [&str; 4] = [".git", ".hg", ".jj", ".svn"];

pub(super) enum FolderEntry {
    File(PathBuf, Clues),
    Stray(PathBuf, &'static str),
    Refused(PathBuf, Box<ReadFault>),
}

/// What a file's place in a folder says about it.
#[derive(Clone, Copy)]
pub(super) struct Clues {
    /// It is hidden, or lies in a hidden folder.
    pub is_hidden: bool,
    /// A file that lies in a hidden folder is passed over with no note of its own.
    pub in_hidden_folder: bool,
    /// Its name continues the numbering of states beside it, as `2.yaml` does that of `1.json`.
    is_numbered: bool,
}

/// In natural order, with the files of a subfolder in the place of its name.
pub(super) fn list(folder: &Path) -> io::Result<Vec<FolderEntry>> {
    let mut listing = FolderListing::default();
    listing.add_folder(folder, false)?;
    Ok(listing.entries)
}

#[derive(Default)]
struct FolderListing {
    entries: Vec<FolderEntry>,
    /// Links can lead to a folder twice, or in a circle.
    visited: HashSet<PathBuf>,
}

impl FolderListing {
    /// The system's limit on the length of a path bounds this recursion.
    fn add_folder(&mut self, folder: &Path, in_hidden_folder: bool) -> io::Result<()> {
        if !self.visited.insert(fs::canonicalize(folder)?) {
            self.entries.push(FolderEntry::Stray(
                folder.to_owned(),
                "it is a link to a folder that was read already",
            ));
            return Ok(());
        }
        let child = |child: fs::DirEntry| (child.file_name(), child.file_type().is_ok_and(|ty| ty.is_file()));
        let mut children =
            fs::read_dir(folder)?.map(|found| found.map(child)).collect::<io::Result<Vec<_>>>()?;
        children.sort_unstable_by(|a, b| order::natural(a.0.as_encoded_bytes(), b.0.as_encoded_bytes()));
        let names: Vec<_> = children.iter().map(|(name, _)| name.to_string_lossy()).collect();
        let stems: HashSet<_> =
            names.iter().filter(|name| is_named_as_state(name)).map(|name| stem(name)).collect();
        let patterns: HashSet<_> = stems.iter().filter_map(|stem| pattern(stem)).collect();
        for ((file_name, is_regular), name) in children.iter().zip(&names) {
            let is_hidden = in_hidden_folder || name.starts_with('.');
            let is_numbered = !stems.contains(stem(name))
                && pattern(stem(name)).is_some_and(|found| patterns.contains(&found));
            let path = folder.join(file_name);
            match (!is_regular).then(|| fs::metadata(&path).ok()).flatten().filter(|found| !found.is_file()) {
                None => self
                    .entries
                    .push(FolderEntry::File(path, Clues { is_hidden, in_hidden_folder, is_numbered })),
                Some(found) if found.is_dir() => self.add_subfolder(path, name, in_hidden_folder),
                Some(_) if is_named_as_state(name) || is_numbered => {
                    let fault = ReadFault::new(
                        "it is a pipe or a device: give it as an argument of its own, or move it",
                    );
                    self.entries.push(FolderEntry::Refused(path, fault));
                }
                Some(_) => self.entries.push(FolderEntry::Stray(path, "it is not a regular file")),
            }
        }
        Ok(())
    }

    fn add_subfolder(&mut self, path: PathBuf, name: &str, in_hidden_folder: bool) {
        if name.starts_with('.') && !in_hidden_folder {
            self.entries.push(FolderEntry::Stray(path.clone(), "it is hidden"));
        }
        if !VERSION_CONTROL.contains(&name)
            && let Err(error) = self.add_folder(&path, in_hidden_folder || name.starts_with('.'))
        {
            self.entries.push(FolderEntry::Refused(path, error.into()));
        }
    }
}

fn is_named_as_state(name: &str) -> bool {
    STATE_ENDINGS.contains(&&*ending(name))
}

fn stem(name: &str) -> &str {
    name.split('.').next().unwrap_or(name)
}

/// A numbered name without its digits: `state-` for `state-12`.
fn pattern(stem: &str) -> Option<String> {
    Some(stem.replace(|c: char| c.is_ascii_digit(), "")).filter(|pattern| pattern.len() < stem.len())
}

impl Clues {
    /// Why the file is no state, if that is certain. `start` is the start of its content.
    pub fn stray_reason(
        self,
        name: &str,
        content: FileContent,
        start: &[u8],
    ) -> Result<Option<&'static str>, Box<ReadFault>> {
        let is_state = matches!(
            content,
            FileContent::Dump | FileContent::Hprof | FileContent::HeapSnapshot | FileContent::Itf
        );
        let ending = &*ending(name);
        if self.is_hidden {
            // It may be an editor's copy or a file in a bin, so it is not read without asking.
            return match is_state && ending != "tmp" {
                true => {
                    Err(ReadFault::new("it is a hidden dump: give it as an argument of its own, or move it"))
                }
                false => Ok(Some("it is hidden")),
            };
        }
        let is_prose = PROSE_ENDINGS.contains(&ending);
        let foreign = Foreign::of(name, start);
        let is_packed = foreign.is_some_and(|format| format.is_archive) && !PACKAGE_ENDINGS.contains(&ending)
            || str::from_utf8(start).is_err_and(|error| error.error_len().is_some())
                && is_named_as_state(without_ending(name));
        Ok(match content {
            FileContent::Report => Some("it is an earlier report"),
            FileContent::Markup if ending != "json" => Some("it is not a state"),
            _ if is_state || is_packed || is_named_as_state(name) => None,
            _ if is_prose && !(self.is_numbered && ending == "toml") => Some("it is not a state"),
            _ if self.is_numbered || memchr::memmem::find(start, b"\"embee\"").is_some() => None,
            FileContent::AlloyXml => None,
            _ if starts_with_object(start) || is_wide_json(start) => None,
            FileContent::Empty => Some("it is empty"),
            _ if foreign.is_some() => Some("Embee does not read its format"),
            _ => Some("it is not a state"),
        })
    }
}

/// `1.json` for `1.json.snappy`.
fn without_ending(name: &str) -> &str {
    name.rsplit_once('.').map_or("", |(rest, _)| rest)
}

/// JSON in UTF-16 or UTF-32 with no byte order mark is not read, but it is still meant as a state.
fn is_wide_json(start: &[u8]) -> bool {
    let narrow: Vec<_> = start.iter().take(64).copied().filter(|&byte| byte != 0).collect();
    first_token(start) == Some(0) && narrow.is_ascii() && starts_with_object(&narrow)
}
