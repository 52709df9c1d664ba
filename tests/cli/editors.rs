//! The language server under a real client, with the settings that the manual gives.

use crate::support::{Scratch, has, root};

#[test]
fn neovim_edits_a_specification() {
    if !has("nvim") {
        return;
    }
    let project = "[[check]]\nspec = 'list/spec.als'\ndumps = ['list/buggy-dumps']";
    let script = format!(
        "cp -R '{0}/fixtures/list' . && XDG_STATE_HOME=$PWD/state nvim --clean --headless \
         --cmd 'set runtimepath+={0}/editors/neovim' -c 'luafile {0}/tests/cli/neovim.lua' </dev/null",
        root().display()
    );
    Scratch::with(&[("embee.toml", project)]).sh(&script).exits(0).says("every step passed");
}

#[test]
fn the_server_ends_when_its_input_does() {
    Scratch::with(&[]).sh("embee lsp --stdio </dev/null").exits(2).says("Language Server Protocol");
}

#[test]
fn the_timing_script_runs() {
    if has("python3") {
        let script = format!(
            "python3 '{0}/perf/typing_delay.py' '{0}/fixtures/list/spec.als' --edits 3",
            root().display()
        );
        Scratch::with(&[]).sh(&script).exits(0).says("3 edits");
    }
}
