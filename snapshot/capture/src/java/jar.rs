//! Builds the agent's jar. It is compiled for Java 17, so that one jar serves every JDK.

use std::fs::{self, File};
use std::io::{self, Cursor, Write};
use std::path::{Path, PathBuf};
use std::thread::sleep;
use std::time::Duration;

use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipArchive, ZipWriter};

use super::classpath::class_files;
use super::jdk;
use super::sources::SOURCES;
use crate::launch::Launch;
use crate::{CaptureError, cache};

/// The jar puts itself on the boot class path, where the JDK's own classes can see it.
const MANIFEST: &str = "Manifest-Version: 1.0\nPremain-Class: embee.agent.Agent\n\
    Launcher-Agent-Class: embee.attach.Session\nBoot-Class-Path: agent.jar\nCan-Retransform-Classes: true\n";

/// Puts the jar into the run's folder, where it stays whatever happens to the cache.
pub(super) fn install(java: Option<&Path>, launch: &Launch) -> Result<PathBuf, CaptureError> {
    let jar = cache::cached(launch, "agent.jar", SOURCES, |jar| verify(jar).is_ok(), || build(java, launch))?;
    let path = launch.folder.join("agent.jar");
    launch.stop.unless_stopped(|| fs::write(&path, jar).map_err(CaptureError::io("write", &path)))?;
    Ok(path)
}

/// Reading an entry to its end compares its checksum.
fn verify(jar: &[u8]) -> io::Result<()> {
    let mut archive = ZipArchive::new(Cursor::new(jar))?;
    (0..archive.len())
        .try_for_each(|index| io::copy(&mut archive.by_index(index)?, &mut io::sink()).map(drop))
}

fn build(java: Option<&Path>, launch: &Launch) -> Result<Vec<u8>, CaptureError> {
    let mut javac = jdk::tool("javac", java)?;
    tracing::info!("compiling the Java agent with {}", javac.get_program().display());
    let root = launch.unpack("java", SOURCES)?;
    let log_path = root.join("javac.log");
    let log = File::create(&log_path).map_err(CaptureError::io("write", &log_path))?;
    javac.stdout(log.try_clone().map_err(CaptureError::io("write", &log_path))?).stderr(log);
    // Inline concatenation spares each run the start-up of method handles.
    javac.args(["-J-XX:TieredStopAtLevel=1", "-XDstringConcat=inline", "--release", "17", "-proc:none"]);
    javac.arg("-d").arg(root.join("classes")).args(SOURCES.iter().map(|(path, _)| root.join(path)));
    launch.stop.spawn(&mut javac, launch.folder)?;
    let status = loop {
        match launch.stop.child_status() {
            Some(status) => break status,
            None => launch.stop.unless_stopped(|| Ok(()))?,
        }
        sleep(Duration::from_millis(10));
    };
    launch.stop.unless_stopped(|| {
        if !status.success() {
            let log = fs::read_to_string(&log_path).unwrap_or_default();
            return Err(CaptureError::no_jdk(format!(
                "javac could not compile the agent ({status})\n{}",
                log.trim_end()
            )));
        }
        let classes = root.join("classes");
        pack(&classes, &class_files(&classes)?).map_err(CaptureError::io("pack", &classes))
    })
}

fn pack(root: &Path, classes: &[PathBuf]) -> io::Result<Vec<u8>> {
    let options = SimpleFileOptions::default().compression_method(CompressionMethod::Stored);
    let mut jar = ZipWriter::new(Cursor::new(Vec::new()));
    jar.start_file("META-INF/MANIFEST.MF", options)?;
    jar.write_all(MANIFEST.as_bytes())?;
    for class in classes {
        jar.start_file(class.strip_prefix(root).unwrap_or(class).to_string_lossy(), options)?;
        jar.write_all(&fs::read(class)?)?;
    }
    Ok(jar.finish()?.into_inner())
}
