//! The classes on a class path, read without running anything.

use std::collections::{BTreeMap, BTreeSet};
use std::env;
use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{BufReader, Read};
use std::path::{Path, PathBuf};

use zip::ZipArchive;

use super::classfile::{self, JavaClass};
use crate::CaptureError;

/// A class's fields come before its code, so a real class file needs far less of it read.
const MOST_BYTES: u64 = 64 << 20;

/// Reads folders, jars and `folder/*`, as `java -cp` does: of two classes with one name, the first counts.
///
/// The classes come in the order of their names.
pub fn read_classpath(classpath: &OsStr) -> Result<Vec<JavaClass>, CaptureError> {
    let mut found = Vec::new();
    for entry in env::split_paths(classpath) {
        let here = |path: &Path| if path.as_os_str().is_empty() { ".".into() } else { path.to_owned() };
        let entry: PathBuf = here(&entry);
        if entry.ends_with("*") {
            for jar in children(&here(entry.parent().unwrap_or(&entry)))? {
                if jar.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("jar")) {
                    read_jar(&jar, &mut found)?;
                }
            }
        } else if entry.is_dir() {
            for path in class_files(&entry)? {
                found.push(read_class(File::open(&path).map_err(CaptureError::io("read", &path))?, path)?);
            }
        } else {
            read_jar(&entry, &mut found)?;
        }
    }
    let by_name: BTreeMap<_, _> = found.into_iter().rev().map(|class| (class.name.clone(), class)).collect();
    Ok(by_name.into_values().filter(|class| !class.name.ends_with("-info")).collect())
}

/// The class files under a folder. Links are followed, but each folder is entered once.
pub(super) fn class_files(root: &Path) -> Result<Vec<PathBuf>, CaptureError> {
    let (mut files, mut entered, mut pending) = (Vec::new(), BTreeSet::new(), vec![root.to_owned()]);
    while let Some(path) = pending.pop() {
        if path.is_dir() {
            if entered.insert(fs::canonicalize(&path).map_err(CaptureError::io("read", &path))?) {
                pending.extend(children(&path)?.into_iter().rev());
            }
        } else if path.is_file() && is_class(&path.strip_prefix(root).unwrap_or(&path).to_string_lossy()) {
            files.push(path);
        }
    }
    Ok(files)
}

/// Leaves out a jar's classes for other versions, and the `._` companions that macOS writes.
fn is_class(relative: &str) -> bool {
    relative.ends_with(".class")
        && !relative.starts_with("META-INF/")
        && !relative.rsplit('/').next().is_some_and(|name| name.starts_with('.'))
}

fn children(folder: &Path) -> Result<Vec<PathBuf>, CaptureError> {
    let entries = fs::read_dir(folder).and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
    let mut paths: Vec<_> = entries.map_err(CaptureError::io("read", folder))?;
    paths.sort();
    Ok(paths)
}

fn read_jar(path: &Path, found: &mut Vec<JavaClass>) -> Result<(), CaptureError> {
    let damaged = |cause| CaptureError::BadClassFile {
        path: path.to_owned(),
        reason: format!("this is not a folder or a readable jar ({cause})"),
    };
    let file = File::open(path).map_err(CaptureError::io("read", path))?;
    let mut jar = ZipArchive::new(BufReader::new(file)).map_err(damaged)?;
    for index in 0..jar.len() {
        let entry = jar.by_index(index).map_err(damaged)?;
        let name = String::from_utf8_lossy(entry.name_raw()).into_owned();
        if is_class(&name) {
            found.push(read_class(entry, format!("{}!/{name}", path.display()).into())?);
        }
    }
    Ok(())
}

fn read_class(file: impl Read, path: PathBuf) -> Result<JavaClass, CaptureError> {
    let mut bytes = Vec::new();
    file.take(MOST_BYTES).read_to_end(&mut bytes).map_err(CaptureError::io("read", &path))?;
    classfile::parse(&bytes).map_err(|reason| CaptureError::BadClassFile { path, reason: reason.to_owned() })
}
