//! The files that a command reads and writes. No output may replace an input, or another output.
//!
//! The list is global because every output goes through [`crate::output::Sink`], which consults it. A command
//! may name its inputs and outputs in either order, so each new one is compared with all the earlier ones.

use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use embee_heap::{Input, Inputs, Limits};
use embee_spec::Sources;

use crate::exit::Failure;

struct Files {
    /// All but the dumps.
    inputs: Vec<PathBuf>,
    dump_files: Vec<PathBuf>,
    dump_folders: Vec<PathBuf>,
    /// Each with the name that the user gave it.
    outputs: Vec<(PathBuf, String)>,
}

static FILES: Mutex<Files> = Mutex::new(Files {
    inputs: Vec::new(),
    dump_files: Vec::new(),
    dump_folders: Vec::new(),
    outputs: Vec::new(),
});

fn files() -> MutexGuard<'static, Files> {
    FILES.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A symbolic link stands for its target.
fn resolved(path: &Path) -> PathBuf {
    let in_folder =
        || Some(std::path::absolute(path).ok()?.parent()?.canonicalize().ok()?.join(path.file_name()?));
    path.canonicalize().ok().or_else(in_folder).unwrap_or_else(|| path.to_owned())
}

impl Files {
    fn refuse_overlap(&self) -> Result<(), Failure> {
        match self.outputs.iter().find(|(output, _)| output.is_file() && self.is_input(output)) {
            Some((_, name)) => {
                Err(Failure::new(format!("the output would replace {name}, which is an input")))
            }
            None => Ok(()),
        }
    }

    /// An earlier report in a folder of dumps is no dump, and may be replaced.
    fn is_input(&self, file: &Path) -> bool {
        let is_it = |input| matches!(input, Input::Source(source) if source.size() > 0 && source.path().is_some_and(|path| resolved(path) == file));
        let holds_it =
            |folder: &PathBuf| embee_heap::inputs(std::slice::from_ref(folder), Limits::default()).any(is_it);
        self.inputs.iter().chain(&self.dump_files).any(|input| input == file)
            || self.dump_folders.iter().filter(|folder| file.starts_with(folder)).any(holds_it)
    }
}

pub fn will_read(path: &Path) -> Result<(), Failure> {
    let mut files = files();
    files.inputs.push(resolved(path));
    files.refuse_overlap()
}

/// A specification's files: the root, and the modules that it opens.
pub fn will_read_sources(sources: &Sources) -> Result<(), Failure> {
    sources
        .files()
        .filter(|(_, file)| !file.builtin)
        .try_for_each(|(_, file)| will_read(Path::new(&file.name)))
}

pub fn will_read_dumps(paths: &[PathBuf]) -> Result<(), Failure> {
    // Standard input may have been redirected from a file.
    let paths = paths
        .iter()
        .map(|path| resolved(if path == Path::new("-") { Path::new("/dev/stdin") } else { path }));
    let (folders, single): (Vec<_>, Vec<_>) = paths.partition(|path| path.is_dir());
    let mut files = files();
    files.dump_folders.extend(folders);
    files.dump_files.extend(single);
    files.refuse_overlap()
}

/// Fails now, and not after long work, if [`will_write`] would.
pub fn may_write(path: &Path) -> Result<(), Failure> {
    let allowed = will_write(path);
    files().outputs.pop();
    allowed
}

pub fn will_write(path: &Path) -> Result<(), Failure> {
    let (mut files, target) = (files(), resolved(path));
    let is_taken = files.outputs.iter().any(|(output, _)| *output == target);
    files.outputs.push((target, path.display().to_string()));
    if is_taken {
        return Err(Failure::new(format!("two outputs would both go to {}", path.display())));
    }
    files.refuse_overlap()
}

/// The dumps at these paths. The command's own files may lie among them, and are left out.
pub fn dumps(paths: &[PathBuf], limits: Limits) -> Inputs {
    let files = files();
    let own = files.inputs.iter().chain(files.outputs.iter().map(|(output, _)| output));
    own.fold(embee_heap::inputs(paths, limits), Inputs::ignoring)
}
