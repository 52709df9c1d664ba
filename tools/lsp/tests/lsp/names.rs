//! Definition, references, hover, symbols and rename, across modules and mappings.

use crate::client::Client;

const MAIN: &str = "open parts
open util/ordering[Node]
sig Tree { next: lone Tree }
pred grow[n: Node] { some n.link }
fact { all n: Node | n not in n.^link and lone nexts[n] }";
const PARTS: &str =
    "// A cell of a list.\nsig Node { link: lone Node, color: Color }\nenum Color { Red, Black }";
const MAPPING: &str = r#"[sig]
Node = "Cell"
[field]
Node.link = "link"
Node.color = "this.Red = true => Red else Black"
"Tree.next" = "right"
[[contract]]
at = "grow"
pred = "grow"
bind = { n = "this" }"#;
const PROJECT: &str = "[[check]]\nspec = 'main.als'\npred = ['grow']\ndumps = 'dumps'";

fn start() -> Client {
    let closed = ("other.als", "open parts\nfact { some link }");
    Client::start(&[
        ("main.als", MAIN),
        ("parts.als", PARTS),
        ("main.toml", MAPPING),
        ("embee.toml", PROJECT),
        closed,
    ])
}

fn rename(client: &mut Client, name: &str, around: &str, new: &str) -> Result<(), String> {
    let edit =
        client.ask_at("rename", name, client.place(name, around), new).map_err(|error| error.message)?;
    client.apply(&edit);
    Ok(())
}

#[test]
fn names_lead_to_their_declarations_despite_a_syntax_error() {
    let mut client = start();
    client.set("main.als", &format!("{MAIN}\nfact {{ ("));
    client.set("main.toml", &format!("{MAPPING}\nthrows ="));
    for (file, around, declared) in [
        ("main.als", "n.^‸link", "parts.als:1 link"),
        ("main.als", "open ‸parts", "parts.als:0 "),
        ("main.als", "| ‸n not", "main.als:4 n"),
        ("main.toml", "‸Node.color", "parts.als:1 Node"),
        ("main.toml", "Tree.‸next", "main.als:2 next"),
        ("main.toml", "pred = \"‸grow", "main.als:3 grow"),
        ("main.toml", "{ ‸n =", "main.als:3 n"),
    ] {
        let location = client.at("definition", file, around);
        assert_eq!(client.show(&location), declared);
    }
    let hover = client.hover("main.als", "all n: ‸Node");
    assert_eq!(hover, "```alloy\nsig Node\n```\n\nType: a set of `Node`\n\nA cell of a list.");
    let outline = client.at("documentSymbol", "main.als", "‸open");
    assert_eq!(
        [&outline[0]["name"], &outline[0]["children"][0]["name"], &outline[1]["name"]],
        ["Tree", "next", "grow"]
    );
}

#[test]
fn references_reach_mappings_and_files_that_are_not_open() {
    let mut client = start();
    let found = client.at("references", "main.als", "n.‸link");
    let found: Vec<_> = found.as_array().unwrap().iter().map(|location| client.show(location)).collect();
    assert_eq!(
        found,
        ["main.als:3 link", "main.als:4 link", "main.toml:3 link", "other.als:1 link", "parts.als:1 link"]
    );
}

#[test]
fn a_rename_changes_our_names_and_leaves_the_programs() {
    let mut client = start();
    rename(&mut client, "main.als", "n.‸link", "succ").unwrap();
    rename(&mut client, "main.toml", "‸Node =", "Zelle_ä").unwrap();
    rename(&mut client, "parts.als", "‸Red", "Rot").unwrap();
    rename(&mut client, "main.als", "‸grow", "add").unwrap();
    let expected =
        MAPPING.replace("Node.link", "Node.succ").replace("Node", "'Zelle_ä'").replace("> Red", "> Rot");
    assert_eq!(client.text("main.toml"), expected.replace("pred = \"grow", "pred = \"add"));
    assert_eq!(
        client.text("main.als"),
        MAIN.replace("link", "succ").replace("Node", "Zelle_ä").replace("grow", "add")
    );
    assert_eq!(client.text("other.als"), "open parts\nfact { some succ }");
    assert_eq!(client.text("embee.toml"), PROJECT.replace("grow", "add"));
}

#[test]
fn a_rename_that_could_change_the_meaning_is_refused() {
    let mut client = start();
    for (around, new, words) in [
        ("| ‸n not", "link", "change what a name means"),
        ("n.‸link", "color", "clash"),
        ("n.‸link", "sig", "not a name"),
        ("‸nexts", "start", "built-in"),
        ("‸fact", "x", "no name here"),
    ] {
        let refusal = rename(&mut client, "main.als", around, new).unwrap_err();
        assert!(refusal.contains(words), "{refusal}");
    }
    client.set("main.als", &format!("{MAIN}\nfact {{ link. }}"));
    assert!(rename(&mut client, "main.als", "n.‸link", "succ").unwrap_err().contains("has errors"));
}
