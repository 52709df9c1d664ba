//! The specifications behind the open buffers, each with what is known of it.

use std::collections::{BTreeMap, BTreeSet};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use embee_lint::{SpecAnalysis, Usage, canonical, project_of, usages};
use embee_project::{FILE_NAME, Project};
use embee_spec::{Diagnostics, FileId, Unsaved};

use crate::documents::{OpenBuffers, is_toml, path_of};
use crate::dumps::{CheckHandle, Checks, DumpResults, ProgramSurvey};

#[derive(Default, serde::Deserialize)]
#[serde(default)]
pub struct EditorOptions {
    /// For each specification, its dumps. The paths start at a folder of the workspace.
    pub dumps: BTreeMap<PathBuf, Vec<PathBuf>>,
}

pub struct Root {
    /// As the editor or `embee.toml` spells it, since its mapping and modules are looked for beside it.
    pub path: PathBuf,
    pub analysis: SpecAnalysis,
    /// What the dumps say of the text as it is.
    pub verdicts: Vec<Diagnostics>,
    /// From the last text that could be checked, so that it outlasts a syntax error.
    pub program: Arc<ProgramSurvey>,
    ticket: CheckHandle,
}

pub struct Workspace {
    pub documents: OpenBuffers,
    pub folders: Vec<PathBuf>,
    pub options: EditorOptions,
    /// By canonical path.
    pub roots: BTreeMap<PathBuf, Root>,
    /// The faults of the `embee.toml` files in use.
    pub project_errors: Vec<Diagnostics>,
    pub checks: Checks,
    /// The canonical paths of what has changed since the last refresh.
    changed: BTreeSet<PathBuf>,
}

impl Workspace {
    pub fn new(folders: Vec<PathBuf>, checks: Checks) -> Self {
        let (documents, options, roots, project_errors, changed) = Default::default();
        Self { documents, folders, options, roots, project_errors, checks, changed }
    }

    pub fn touch(&mut self, path: &Path) {
        self.changed.insert(canonical(path));
    }

    pub fn touch_all(&mut self) {
        self.changed.extend(self.roots.keys().cloned());
    }

    pub fn is_stale(&self) -> bool {
        !self.changed.is_empty()
    }

    /// Loads what the changes affect. Gives the specifications that a bug in Embee kept from loading.
    pub fn refresh(&mut self) -> Vec<PathBuf> {
        let changed = std::mem::take(&mut self.changed);
        let (mut old, mut failed) = (std::mem::take(&mut self.roots), Vec::new());
        let unsaved = |path: &Path| self.documents.unsaved(path);
        let open: Vec<_> = self.documents.0.values().map(|document| path_of(&document.uri)).collect();
        let specs: BTreeMap<_, _> =
            open.iter().flat_map(|file| self.specs_of(file)).map(|spec| (canonical(&spec), spec)).collect();
        let projects = open.iter().filter(|file| file.ends_with(FILE_NAME)).chain(specs.values());
        self.project_errors = projects.filter_map(|file| project_of(file, &unsaved).err()).collect();
        for (key, path) in specs {
            let program = match old.remove(&key) {
                Some(root)
                    if !changed.contains(&key) && !changed.iter().any(|file| root.depends_on(file)) =>
                {
                    self.roots.insert(key, root);
                    continue;
                }
                root => root.map(|root| root.program),
            };
            let Ok(analysis) = catch_unwind(AssertUnwindSafe(|| self.analyse(&path, &unsaved))) else {
                failed.push(path);
                continue;
            };
            let has_dumps = analysis.usages.iter().any(|usage| !usage.dumps.is_empty());
            let program = program.filter(|_| has_dumps).unwrap_or_default();
            let ticket = self.checks.request(&analysis);
            self.roots.insert(key, Root { path, analysis, verdicts: Vec::new(), program, ticket });
        }
        failed
    }

    pub fn analyse(&self, spec: &Path, unsaved: Unsaved<'_>) -> SpecAnalysis {
        let mut usages = usages(spec, project_of(spec, unsaved).ok().flatten().as_ref());
        let beside = Some(spec.with_extension("toml")).filter(|file| unsaved(file).is_some());
        let named = self.folders.iter().flat_map(|folder| {
            let entries = self
                .options
                .dumps
                .iter()
                .filter(|(name, _)| canonical(&folder.join(name)) == canonical(spec));
            entries.flat_map(|(_, dumps)| dumps).map(|dump| folder.join(dump))
        });
        let dumps: Vec<_> = named.collect();
        // The setting is the user's own choice, so it replaces the project's dumps.
        if !dumps.is_empty() {
            usages.iter_mut().for_each(|usage| usage.dumps.clear());
            usages[0].dumps = dumps;
        }
        for Usage { settings, .. } in &mut usages {
            settings.mapping = settings.mapping.take().or_else(|| beside.clone());
            Checks::prepare(settings);
        }
        SpecAnalysis::new(spec, usages, unsaved)
    }

    /// The file itself or, for a TOML file, the specifications that it is about. `Cargo.toml` has none.
    fn specs_of(&self, file: &Path) -> Vec<PathBuf> {
        if !is_toml(file) {
            return vec![file.to_owned()];
        }
        let has_alloy = |text: String| text.contains("```alloy") || text.contains("```als");
        let beside = [
            Some(file.with_extension("als"))
                .filter(|spec| spec.is_file() || self.documents.get(spec).is_some()),
            Some(file.with_extension("md")).filter(|spec| self.documents.text(spec).is_some_and(has_alloy)),
        ];
        let mut specs: Vec<_> = beside.into_iter().flatten().collect();
        if let Ok(Some(Project { folder, jobs, .. })) = project_of(file, &|path| self.documents.unsaved(path))
        {
            let is_it = |mapping: &str| canonical(&folder.join(mapping)) == canonical(file);
            let jobs =
                jobs.iter().filter(|job| file.ends_with(FILE_NAME) || job.values("mapping").any(is_it));
            specs.extend(jobs.map(|job| folder.join(&job.spec)));
        }
        specs
    }

    /// The specification in whose terms the file is read: its own, or the one whose mapping it is.
    pub fn root_of(&self, file: &Path) -> Option<&Root> {
        let file = canonical(file);
        let maps = |root: &&Root| root.analysis.mappings().iter().any(|mapping| canonical(mapping) == file);
        self.roots.get(&file).or_else(|| self.roots.values().find(maps))
    }

    /// Tells whether the result was still wanted.
    pub fn accept(&mut self, checked: DumpResults) -> bool {
        let root = self.roots.values_mut().find(|root| checked.answers(&root.ticket));
        root.map(|root| (root.verdicts, root.program) = (checked.verdicts, Arc::new(checked.program)))
            .is_some()
    }
}

impl Root {
    fn depends_on(&self, file: &Path) -> bool {
        let SpecAnalysis { draft, usages, .. } = &self.analysis;
        // A new file may be the module that was missing.
        let may_be_module = file.extension().is_some_and(|ending| ending == "als" || ending == "md");
        is_toml(file)
            || may_be_module && !draft.is_typed
            || file_id(&self.analysis, file).is_some()
            || usages.iter().flat_map(|usage| &usage.dumps).any(|dump| file.starts_with(canonical(dump)))
    }
}

/// `file` is canonical.
pub fn file_id(analysis: &SpecAnalysis, file: &Path) -> Option<FileId> {
    analysis.files.iter().position(|known| known.as_deref() == Some(file)).map(|index| FileId(index as u32))
}
