//! Compiled Java fixtures, and captures of them.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;
use std::{env, fs};

use serde_json::Value;

use crate::support::{Ran, Scratch, has, root, sh_in};

fn workshop() -> PathBuf {
    Path::new(env!("CARGO_TARGET_TMPDIR")).join("java")
}

/// The classes of `fixtures/java`; `None` without a JDK.
pub fn classes() -> Option<&'static Path> {
    static CLASSES: OnceLock<PathBuf> = OnceLock::new();
    let compile = || {
        let classes = workshop().join("classes");
        // Test processes may compile at the same time, so each file is moved into place whole.
        let script = format!(
            "set -e; mkdir -p '{0}'; new=$(mktemp -d '{0}.XXXXXX')
            javac -g --release 17 -implicit:none -sourcepath snapshot/capture/agents/java -d \"$new\" \
                fixtures/{{java,list,graph,tree}}/*.java
            mv -f \"$new\"/*.class '{0}'; rmdir \"$new\"",
            classes.display()
        );
        sh_in(root(), &script).exits(0);
        classes
    };
    has("javac").then(|| CLASSES.get_or_init(compile).as_path())
}

/// `java`, and that of each JDK whose home `EMBEE_TEST_JDKS` lists.
pub fn launchers() -> Vec<String> {
    let homes = env::var_os("EMBEE_TEST_JDKS").filter(|homes| !homes.is_empty());
    let others =
        homes.iter().flat_map(env::split_paths).map(|home| home.join("bin/java").display().to_string());
    ["java".to_owned()].into_iter().chain(others).collect()
}

/// A folder in which scripts find the fixtures' classes, and `$JAVA` to run them with.
pub struct Bench {
    pub scratch: Scratch,
    setup: String,
}

impl Bench {
    /// One for each JDK under test.
    pub fn all() -> Vec<Self> {
        let Some(classes) = classes() else { return Vec::new() };
        let bench = |java| {
            let (classes, cache) = (classes.display(), workshop().join("cache").display().to_string());
            let setup = format!(
                "export CLASSPATH='{classes}' XDG_CACHE_HOME='{cache}' JAVA='{java}' TMPDIR=\"$PWD/tmp\"; mkdir -p tmp
                until_there() {{ for _ in $(seq 6000); do [ -s \"$1\" ] && return; sleep 0.01; done; exit 98; }}"
            );
            Self { scratch: Scratch::with(&[]), setup }
        };
        launchers().into_iter().map(bench).collect()
    }

    pub fn first() -> Option<Self> {
        Self::all().into_iter().next()
    }

    pub fn sh(&self, script: &str) -> Ran {
        self.scratch.sh(&format!("{}\n{script}", self.setup))
    }

    pub fn command(&self, script: &str) -> Command {
        let mut command = Command::new("bash");
        command.args(["-c", &format!("{}\n{script}", self.setup)]).current_dir(self.scratch.path(""));
        command
    }

    /// Captures into an empty folder `dumps`.
    pub fn capture(&self, options: &str, program: &str) -> Ran {
        self.sh(&format!("rm -rf dumps; embee capture -o dumps {options} -- \"$JAVA\" {program}"))
    }

    /// The dumps of a capture that must succeed.
    #[track_caller]
    pub fn captured(&self, options: &str, program: &str) -> Vec<Value> {
        self.capture(options, program).exits(0);
        self.dumps()
    }

    /// Every file in `dumps`, hidden ones too, must be a whole dump.
    pub fn dumps(&self) -> Vec<Value> {
        let entries = fs::read_dir(self.scratch.path("dumps")).unwrap();
        let mut paths: Vec<_> = entries.map(|entry| entry.unwrap().path()).collect();
        paths.sort();
        paths.iter().map(|path| serde_json::from_slice(&fs::read(path).unwrap()).unwrap()).collect()
    }
}

/// What a JSON pointer finds in each of some values, as an array.
pub fn each<'a>(values: impl IntoIterator<Item = &'a Value>, pointer: &str) -> Value {
    values.into_iter().map(|value| value.pointer(pointer).cloned().unwrap_or_default()).collect()
}

pub fn objects(dump: &Value) -> &[Value] {
    dump["objects"].as_array().unwrap()
}
