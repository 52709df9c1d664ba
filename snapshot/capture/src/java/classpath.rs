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

#[cfg(test)]
mod tests {
    use std::process::Command;

    use super::*;
    use crate::launch::find_program;

    const SOURCE: &str = "package p; class A extends Thread implements Cloneable {
        static final long BIG = 1L << 40; int[][] gr\\u00f6\\ud835\\udc00; enum E { RED } }";

    /// A folder with `classes` and `lib/a.jar`.
    fn compiled() -> Option<tempfile::TempDir> {
        if find_program("javac").is_none() {
            assert!(env::var_os("CI").is_none(), "javac is needed in CI");
            eprintln!("skipped: no javac");
            return None;
        }
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join("A.java"), SOURCE).unwrap();
        let script = "javac -d classes A.java && mkdir lib && jar cf lib/a.jar -C classes .";
        assert!(Command::new("sh").args(["-c", script]).current_dir(&folder).status().unwrap().success());
        Some(folder)
    }

    #[test]
    fn folders_and_jars_give_the_same_classes() {
        let Some(folder) = compiled() else { return };
        let read = |entries: &[&str]| {
            read_classpath(&env::join_paths(entries.iter().map(|entry| folder.path().join(entry))).unwrap())
        };
        let classes = read(&["classes"]).unwrap();
        let [class, nested] = classes.as_slice() else { panic!("{classes:?}") };
        assert_eq!((&*class.name, class.superclass.as_deref()), ("p.A", Some("java.lang.Thread")));
        assert_eq!(class.interfaces, ["java.lang.Cloneable"]);
        let fields: Vec<_> = class.fields.iter().map(|f| (&*f.name, &*f.type_name, f.is_static)).collect();
        assert_eq!(fields, [("BIG", "long", true), ("grö𝐀", "int[][]", false)]);
        assert!(nested.name == "p.A$E" && nested.is_enum && nested.fields[0].is_enum_constant);
        assert_eq!(read(&["lib/*"]).unwrap(), classes);
        assert_eq!(read(&["lib/a.jar", "classes"]).unwrap(), classes);
        assert!(read(&["absent"]).unwrap_err().to_string().contains("absent"));
        assert!(read(&["A.java"]).unwrap_err().to_string().contains("readable jar"));
    }

    #[test]
    fn damaged_class_files_never_panic() {
        let Some(folder) = compiled() else { return };
        let whole = fs::read(folder.path().join("classes/p/A.class")).unwrap();
        let scale: usize = env::var("EMBEE_TEST_SCALE").map_or(1, |scale| scale.parse().unwrap());
        let mut random = fastrand::Rng::with_seed(1);
        let mut refused = 0;
        for _ in 0..5000 * scale {
            let mut bytes = whole[..random.usize(whole.len() / 2..=whole.len())].to_vec();
            for _ in 0..random.usize(1..4) {
                *random.choice(&mut bytes).unwrap() = random.u8(..);
            }
            refused += usize::from(classfile::parse(&bytes).is_err());
        }
        assert!((1..5000 * scale).contains(&refused));
    }
}
