//! Compiles the Python agent's accelerator, which the launcher embeds.
//!
//! Cargo cannot depend on a shared library, so this calls the compiler. Where that gives none, as for musl, the
//! embedded file is empty and the agent sends whole dumps.

use std::path::PathBuf;
use std::process::Command;
use std::{env, fs};

const SOURCES: &str = "agents/python/accelerator";

fn main() {
    println!("cargo::rerun-if-changed={SOURCES}");
    let variable = |name| env::var(name).unwrap_or_default();
    let library = PathBuf::from(variable("OUT_DIR")).join("accelerator.so");
    let mut rustc = Command::new(variable("RUSTC"));
    rustc.arg(format!("{SOURCES}/lib.rs")).arg("-o").arg(&library).args(["--target", &variable("TARGET")]);
    rustc.args(["--edition=2024", "--crate-type=cdylib", "--crate-name=accelerator", "-Cstrip=symbols"]);
    if variable("OPT_LEVEL") != "0" {
        rustc.args(["-Copt-level=3", "-Clto", "-Ccodegen-units=1"]);
    }
    if let Ok(linker) = env::var("RUSTC_LINKER") {
        rustc.arg(format!("-Clinker={linker}"));
    }
    if variable("CARGO_CFG_TARGET_VENDOR") == "apple" {
        // The interpreter that loads the library supplies Python's symbols.
        rustc.arg("-Clink-arg=-Wl,-undefined,dynamic_lookup");
    }
    let _ = fs::remove_file(&library);
    let output = rustc.output().expect("Cargo names a compiler that runs");
    if !library.exists() {
        println!("cargo::warning=the Python agent will have no accelerator, and so send every dump whole");
        String::from_utf8_lossy(&output.stderr).lines().for_each(|line| println!("cargo::warning={line}"));
        fs::write(&library, []).expect("the build folder can be written");
    }
}
