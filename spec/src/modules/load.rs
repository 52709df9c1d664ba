//! Finds, reads and parses the modules that the root opens. Each file is parsed once.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use foldhash::HashMap;

use super::{INTEGER, Module, ModuleId, Modules, OpenedModule, ROOT, bare, library, link};
use crate::syntax::ast;
use crate::{Diagnostic, FileId, SourceFile, Sources, Span, decode_text, limits};

#[derive(Clone, PartialEq, Eq, Hash)]
enum ModuleOrigin {
    Library(&'static str, &'static str),
    Disk(PathBuf),
}

/// Gives the text of a file that an editor has open, which counts in place of what is on disk.
pub type Unsaved<'a> = &'a dyn Fn(&Path) -> Option<String>;

/// Parses an opened module. A draft's parser keeps what it can of a faulty one.
pub type Parser<'a> = &'a mut dyn FnMut(&Sources, FileId) -> Result<ast::Module, Vec<Diagnostic>>;

struct ModuleLoader<'a> {
    sources: &'a mut Sources,
    unsaved: Unsaved<'a>,
    parse: Parser<'a>,
    modules: Vec<Module>,
    /// The first module made from each file; `None` if the file is faulty.
    first_use: HashMap<ModuleOrigin, Option<ModuleId>>,
    /// The files that are being opened, the root first.
    opening: Vec<FileId>,
    errors: Vec<Diagnostic>,
}

pub fn read_source(path: &Path) -> Result<SourceFile, Diagnostic> {
    let name = path.display().to_string();
    let refuse = |cause: &dyn std::fmt::Display| Diagnostic::error(format!("cannot read {name}: {cause}"));
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(limits::FILE_BYTES + 1).read_to_end(&mut bytes))
        .map_err(|error| refuse(&error))?;
    if bytes.len() as u64 > limits::FILE_BYTES {
        return Err(refuse(&format!("a specification is limited to {} MiB", limits::FILE_BYTES >> 20)));
    }
    let text = decode_text(&bytes).map_err(|error| refuse(&error))?;
    Ok(SourceFile { name, text, builtin: false })
}

/// Loads every module that the root opens, directly or not. `syntax` is the parsed root.
pub fn load_modules(
    sources: &mut Sources,
    root: FileId,
    mut syntax: ast::Module,
    unsaved: Unsaved<'_>,
    parse: Parser<'_>,
) -> Result<Modules, Vec<Diagnostic>> {
    params_as_sigs(&mut syntax);
    let origin = on_disk(Path::new(&sources.file(root).name));
    let first_use = HashMap::from_iter([(origin, Some(ROOT))]);
    let mut loader = ModuleLoader {
        sources,
        unsaved,
        parse,
        modules: Vec::new(),
        first_use,
        opening: Vec::new(),
        errors: Vec::new(),
    };
    loader.instantiate(Arc::new(syntax), root, None);
    loader.modules[ROOT].args = Some(Vec::new());
    if loader.errors.is_empty() { link::link(Modules { all: loader.modules }) } else { Err(loader.errors) }
}

/// Nothing passes arguments to the root, so its parameters are signatures of its own.
fn params_as_sigs(root: &mut ast::Module) {
    let sigs = root.params.iter().map(|param| ast::Sig {
        name: param.name.clone(),
        parents: ast::Parents::None,
        qualifiers: ast::Qualifiers::default(),
        fields: Vec::new(),
        fact: None,
    });
    root.sigs.splice(0..0, sigs);
}

fn on_disk(path: &Path) -> ModuleOrigin {
    ModuleOrigin::Disk(path.canonicalize().unwrap_or_else(|_| path.to_owned()))
}

impl ModuleLoader<'_> {
    fn instantiate(
        &mut self,
        syntax: Arc<ast::Module>,
        file: FileId,
        library: Option<&'static str>,
    ) -> ModuleId {
        let id = self.modules.len();
        let args = syntax.params.is_empty().then(Vec::new);
        let path = String::new();
        self.modules.push(Module { syntax: syntax.clone(), file, library, path, args, opens: Vec::new() });
        let path = ast::Name { text: INTEGER.into(), span: Span { file, start: 0, end: 0 } };
        let implicit = ast::Open { path, args: Vec::new(), alias: None, is_private: false };
        let implicit = (library != Some(INTEGER)).then_some(&implicit);
        self.opening.push(file);
        for open in implicit.into_iter().chain(&syntax.opens) {
            if let Err(error) = self.open(id, open) {
                self.errors.push(error);
            }
        }
        self.opening.pop();
        name_by_file(&mut self.modules[id].opens);
        id
    }

    fn open(&mut self, opener: ModuleId, open: &ast::Open) -> Result<(), Diagnostic> {
        let opens = &self.modules[opener].opens;
        let alias = match &open.alias {
            Some(alias) => alias.text.clone(),
            None if open.args.is_empty() && !open.path.text.contains('/') => open.path.text.clone(),
            None => format!("open${}", opens.len() + 1),
        };
        if let Some(earlier) = opens.iter().find(|earlier| earlier.alias == alias) {
            let texts = |open: &ast::Open| {
                open.args.iter().chain([&open.path]).map(|name| name.text.clone()).collect::<Vec<_>>()
            };
            if texts(&earlier.syntax) == texts(open) {
                return Ok(());
            }
            let name = ast::Name { text: alias, span: open.path.span };
            return Err(super::declared_twice("alias", &name, earlier.syntax.path.span));
        }
        let Some(target) = self.target(opener, &open.path)? else { return Ok(()) };
        let (wanted, given) = (self.modules[target].syntax.params.len(), open.args.len());
        if wanted != given {
            let plural = if wanted == 1 { "" } else { "s" };
            return Err(Diagnostic::error(format!(
                "`{}` takes {wanted} signature{plural}, not {given}",
                open.path.text
            ))
            .at(open.path.span, ""));
        }
        self.modules[opener].opens.push(OpenedModule { alias, target, syntax: open.clone() });
        Ok(())
    }

    /// `None` if the file has faults, which are then reported.
    fn target(&mut self, opener: ModuleId, name: &ast::Name) -> Result<Option<ModuleId>, Diagnostic> {
        let refuse = |message: String| Err(Diagnostic::error(message).at(name.span, ""));
        if self.opening.len() > limits::MODULE_DEPTH {
            return refuse(format!(
                "modules are opened more than {} deep, which is the limit",
                limits::MODULE_DEPTH
            ));
        }
        let (origin, path) = self.locate(opener, name)?;
        let is_shared = matches!(self.first_use.get(&origin), Some(&Some(first)) if self.modules[first].syntax.params.is_empty());
        if !is_shared && self.modules.len() >= limits::MODULES {
            return refuse(format!("more than {} modules are opened, which is the limit", limits::MODULES));
        }
        let first = match self.first_use.get(&origin) {
            None => {
                return self.first_load(origin, &path).map_err(|error| error.at(name.span, "opened here"));
            }
            Some(None) => return Ok(None),
            Some(&Some(first)) => first,
        };
        let Module { syntax, file, library, .. } = &self.modules[first];
        if self.opening.contains(file) {
            return refuse(format!("`{}` opens itself, directly or through other modules", name.text));
        }
        Ok(Some(if syntax.params.is_empty() {
            first
        } else {
            self.instantiate(syntax.clone(), *file, *library)
        }))
    }

    fn first_load(&mut self, origin: ModuleOrigin, path: &Path) -> Result<Option<ModuleId>, Diagnostic> {
        let (source, library) = match origin {
            ModuleOrigin::Library(name, text) => {
                (SourceFile { name: format!("{name}.als"), text: text.into(), builtin: true }, Some(name))
            }
            ModuleOrigin::Disk(_) => match (self.unsaved)(path) {
                Some(text) => (SourceFile { name: path.display().to_string(), text, builtin: false }, None),
                None => (read_source(path)?, None),
            },
        };
        let file = self.sources.add(source);
        let syntax = (self.parse)(self.sources, file).map_err(|errors| self.errors.extend(errors)).ok();
        self.first_use.insert(origin, syntax.is_some().then_some(self.modules.len()));
        Ok(syntax.map(|syntax| self.instantiate(Arc::new(syntax), file, library)))
    }

    fn locate(&self, opener: ModuleId, name: &ast::Name) -> Result<(ModuleOrigin, PathBuf), Diagnostic> {
        let embedded = library::find(&name.text);
        let may_be_file = self.modules[opener].library.is_none() && !library::is_fixed(&name.text);
        let places = if may_be_file { self.places(opener, &name.text) } else { Vec::new() };
        let mut files =
            places.iter().flat_map(|place| ["als", "md"].map(|extension| place.with_extension(extension)));
        if let Some(path) = files.find(|path| path.is_file()) {
            return Ok((on_disk(&path), path));
        }
        if let Some((name, text)) = embedded {
            return Ok((ModuleOrigin::Library(name, text), PathBuf::new()));
        }
        let error = Diagnostic::error(format!("cannot find the module `{}`", name.text)).at(name.span, "");
        let error = places
            .iter()
            .fold(error, |error, place| error.help(format!("there is no {}.als", place.display())));
        Err(error.suggest(&name.text, library::names()))
    }

    /// Where a module may lie, without its extension: as Alloy has it, then beside the opener and the root.
    fn places(&self, opener: ModuleId, name: &str) -> Vec<PathBuf> {
        let folder = |module: ModuleId| {
            let file = Path::new(&self.sources.file(self.modules[module].file).name);
            file.parent().unwrap_or(Path::new("")).to_owned()
        };
        let by_header = |module: ModuleId| {
            let header = self.modules[module].syntax.name.as_ref().map_or("", |name| &name.text);
            folder(module).join(relative_path(header, name))
        };
        let mut places = Vec::new();
        for place in [by_header(opener), folder(opener).join(name), by_header(ROOT), folder(ROOT).join(name)]
        {
            if !places.contains(&place) {
                places.push(place);
            }
        }
        places
    }
}

/// The way from the folder of the module named `from` to the module named `to`.
fn relative_path(from: &str, to: &str) -> PathBuf {
    let from: Vec<_> = from.split('/').collect();
    let to: Vec<_> = to.split('/').collect();
    let (from_folders, to_folders) = (&from[..from.len() - 1], &to[..to.len() - 1]);
    let shared = from_folders.iter().zip(to_folders).take_while(|(a, b)| a == b).count();
    std::iter::repeat_n("..", from_folders.len() - shared).chain(to[shared..].iter().copied()).collect()
}

/// An `open` without an alias takes its file's name, if that is free.
fn name_by_file(opens: &mut [OpenedModule]) {
    for index in 0..opens.len() {
        let name = bare(&opens[index].syntax.path.text).to_owned();
        if opens[index].alias.contains('$') && opens.iter().all(|open| open.alias != name) {
            opens[index].alias = name;
        }
    }
}
