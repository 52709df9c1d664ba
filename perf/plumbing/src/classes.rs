//! The class-file reader of `snapshot/capture` against cafebabe, on the class files under a folder.

#[path = "../../../snapshot/capture/src/java/classfile.rs"]
mod classfile;

use std::path::Path;
use std::{fs, io};

use cafebabe::{ParseOptions, parse_class_with_options};

use crate::time;

pub fn compare(folder: &Path) -> io::Result<()> {
    let mut files = Vec::new();
    read_classes(folder, &mut files)?;
    let mut options = ParseOptions::default();
    options.parse_bytecode(false);
    let ours = || files.iter().filter(|bytes| classfile::parse(bytes).is_err()).count();
    let theirs = || files.iter().filter(|bytes| parse_class_with_options(bytes, &options).is_err()).count();
    println!("Of {} class files, Embee refuses {} and cafebabe {}.", files.len(), ours(), theirs());
    time("Embee", ours);
    time("cafebabe, without the bytecode", theirs);
    Ok(())
}

fn read_classes(folder: &Path, files: &mut Vec<Vec<u8>>) -> io::Result<()> {
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        if path.is_dir() {
            read_classes(&path, files)?;
        } else if path.extension().is_some_and(|ending| ending == "class") {
            files.push(fs::read(path)?);
        }
    }
    Ok(())
}
