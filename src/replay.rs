//! Keeps a failing dump, with the command that checks it again.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use embee_heap::{Heap, JsonStyle};

use crate::SpecBuilder;
use crate::spec::SpecSource;

/// Where [`crate::Report::save`] put a dump.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Saved {
    /// The file, which is named by its content.
    pub path: PathBuf,
    /// The shell command that checks it again.
    pub replay: String,
}

pub(crate) enum ReplayDumps {
    Path(PathBuf),
    Texts(Vec<Vec<u8>>),
    Heaps(Vec<Arc<Heap>>),
}

pub(crate) fn save(recipe: &SpecBuilder, dumps: &ReplayDumps, folder: Option<&Path>) -> io::Result<Saved> {
    let lines = |texts: Vec<&[u8]>| {
        texts.into_iter().flat_map(|text| [text.trim_ascii_end(), b"\n"]).collect::<Vec<_>>().concat()
    };
    let path = match dumps {
        ReplayDumps::Path(path) => path.clone(),
        ReplayDumps::Texts(texts) => {
            store(folder, "json", &lines(texts.iter().map(Vec::as_slice).collect()))?
        }
        ReplayDumps::Heaps(heaps) => {
            let texts: Vec<_> = heaps.iter().map(|heap| heap.to_json(JsonStyle::OneLine)).collect();
            store(folder, "json", &lines(texts.iter().map(|text| text.as_ref()).collect()))?
        }
    };
    let spec = match &recipe.source {
        SpecSource::File(path) => path.clone(),
        SpecSource::Text(text) => store(folder, "als", text.as_bytes())?,
    };
    let absolute = |path: &Path| std::path::absolute(path).map(|path| path.to_string_lossy().into_owned());
    let mut words = vec!["embee".to_owned(), "check".to_owned(), absolute(&spec)?, absolute(&path)?];
    if let Some(mapping) = &recipe.mapping {
        words.extend(["--mapping".to_owned(), absolute(mapping)?]);
    }
    words.extend(recipe.preds.iter().flat_map(|name| ["--pred".to_owned(), name.clone()]));
    words.extend(recipe.asserts.iter().flat_map(|name| ["--assert".to_owned(), name.clone()]));
    let replay = shlex::try_join(words.iter().map(String::as_str)).map_err(io::Error::other)?;
    Ok(Saved { path, replay })
}

fn store(folder: Option<&Path>, extension: &str, content: &[u8]) -> io::Result<PathBuf> {
    let folder =
        match folder.map(Path::to_owned).or_else(|| std::env::var_os("EMBEE_FAILURES").map(PathBuf::from)) {
            Some(folder) => fs::create_dir_all(&folder).map(|()| folder)?,
            None => private_folder()?,
        };
    let path = std::path::absolute(
        folder.join(embee_report::digest(content.iter().copied())).with_extension(extension),
    )?;
    let mut file = tempfile::Builder::new()
        .prefix(".embee-")
        .suffix(".tmp")
        .make_in(&folder, |path| File::create_new(path))?;
    file.write_all(content)?;
    file.persist(&path)?;
    Ok(path)
}

/// Dumps may hold secrets, and the temporary folder is shared between users.
#[cfg(unix)]
fn private_folder() -> io::Result<PathBuf> {
    use std::os::unix::fs::{DirBuilderExt, MetadataExt};

    let user = tempfile::tempfile()?.metadata()?.uid();
    let folder = std::env::temp_dir().join(format!("embee-failures-{user}"));
    fs::DirBuilder::new().recursive(true).mode(0o700).create(&folder)?;
    let found = fs::symlink_metadata(&folder)?;
    if found.is_dir() && found.uid() == user && found.mode() & 0o077 == 0 {
        Ok(folder)
    } else {
        Err(io::Error::other(format!("{} is not private to this user; set EMBEE_FAILURES", folder.display())))
    }
}

#[cfg(not(unix))]
fn private_folder() -> io::Result<PathBuf> {
    let folder = std::env::temp_dir().join("embee-failures");
    fs::create_dir_all(&folder).map(|()| folder)
}
