//! Running the binary, and files to run it on.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use tempfile::TempDir;

pub const EMBEE: &str = env!("CARGO_BIN_EXE_embee");

pub fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

pub fn fixture(path: &str) -> String {
    root().join("fixtures").join(path).display().to_string()
}

#[derive(Debug)]
pub struct Ran {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Ran {
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, code, "stdout:\n{}\nstderr:\n{}", self.stdout, self.stderr);
        self
    }

    /// On either stream.
    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        let said = self.stdout.contains(text) || self.stderr.contains(text);
        assert!(said, "no {text:?} in stdout:\n{}\nstderr:\n{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub fn json(&self) -> serde_json::Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error} in {self:#?}"))
    }
}

pub fn run(command: &mut Command) -> Ran {
    let output = command.env_remove("CLICOLOR_FORCE").output().expect("the command starts");
    let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
    Ran {
        code: output.status.code().unwrap_or(-1),
        stdout: text(&output.stdout),
        stderr: text(&output.stderr),
    }
}

pub fn embee_in(folder: &Path, args: &[impl AsRef<OsStr>]) -> Ran {
    run(Command::new(EMBEE).args(args).current_dir(folder))
}

/// From the root of the repository.
pub fn embee(args: &[impl AsRef<OsStr>]) -> Ran {
    embee_in(root(), args)
}

/// A temporary folder, with a space in its path.
pub struct Scratch(TempDir);

impl Scratch {
    pub fn with(files: &[(&str, &str)]) -> Self {
        let scratch = Self(tempfile::Builder::new().prefix("embee test ").tempdir().unwrap());
        for (name, content) in files {
            scratch.write(name, content);
        }
        scratch
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), content).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn embee(&self, args: &[impl AsRef<OsStr>]) -> Ran {
        embee_in(self.0.path(), args)
    }

    /// Runs a shell script here, with the built `embee` on the path.
    pub fn sh(&self, script: &str) -> Ran {
        sh_in(self.0.path(), script)
    }
}

pub fn sh_in(folder: &Path, script: &str) -> Ran {
    let built = Path::new(EMBEE).parent().unwrap().to_path_buf();
    let inherited = std::env::var_os("PATH").unwrap_or_default();
    let path = std::env::join_paths([built].into_iter().chain(std::env::split_paths(&inherited))).unwrap();
    run(Command::new("bash").args(["-c", script]).env("PATH", path).current_dir(folder))
}

/// Whether a runtime is installed. A test returns early without it, except in CI, where it fails.
pub fn has(program: &str) -> bool {
    let probe = Command::new(program).arg("--version").stdin(Stdio::null()).output();
    is_present(program, probe.is_ok_and(|output| output.status.success()))
}

/// Hands back `found`. If that is false, the test says that it skipped, or fails in CI.
pub fn is_present(program: &str, found: bool) -> bool {
    if !found {
        assert!(std::env::var_os("CI").is_none(), "{program} is needed in CI");
        // Straight to the stream, because the test harness hides `eprintln!` of passing tests.
        let test = std::thread::current().name().unwrap_or("a test").to_owned();
        let _ = std::io::Write::write_all(
            &mut std::io::stderr(),
            format!("skipped {test}: no {program}\n").as_bytes(),
        );
    }
    found
}
