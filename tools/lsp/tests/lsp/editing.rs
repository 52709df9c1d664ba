//! Diagnostics, quick fixes and completion while the text changes.

use serde_json::json;

use crate::client::Client;

const LIST: &str =
    "sig List { head: lone Node }\nsig Node { next: lone Node, key: lone Int }\nfact { some head }\n";

fn fix(client: &mut Client, name: &str, around: &str, title: &str) {
    let actions = client.at("codeAction", name, around);
    let action = actions.as_array().unwrap().iter().find(|action| action["title"] == title);
    client.apply(&action.unwrap_or_else(|| panic!("no {title} in {actions:#}"))["edit"]);
}

fn offers(client: &mut Client, name: &str, text: &str) -> Vec<String> {
    client.set(name, &text.replace('‸', ""));
    let items = client.at("completion", name, text);
    items.as_array().unwrap().iter().map(|item| item["label"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn a_syntax_error_hides_neither_lints_nor_fixes() {
    let mut client = Client::start(&[("a.als", LIST)]);
    assert_eq!(client.underlined("a.als"), [""; 0]);
    let more = "fact { Node. }\n/* \u{1F600} */ fact { some Node.nxt }\n  fact { all n: Node | n.key < 9 }";
    client.set("a.als", &format!("{LIST}{more}"));
    assert_eq!(client.underlined("a.als"), ["}", "nxt", "n.key"]);
    fix(&mut client, "a.als", "n‸xt", "Write `next`");
    fix(&mut client, "a.als", "‸n.key", "Allow `absent-number` here");
    assert!(client.text("a.als").contains("Node.next }\n  // embee: allow(absent-number)\n  fact"));
    assert_eq!(client.underlined("a.als"), ["}"]);
    client.close("a.als");
    assert_eq!(client.underlined("a.als"), [""; 0]);
    client.finish();
}

#[test]
fn an_unsaved_module_counts_until_it_is_closed() {
    let mut client =
        Client::start(&[("a.als", "open parts fact { few }"), ("parts.als", "sig A {} pred few { lone A }")]);
    client.set("parts.als", "sig A {} pred few { no A }");
    assert_eq!(client.underlined("parts.als"), [""; 0]);
    client.set("parts.als", "sig A {} fact { no A }");
    assert_eq!(client.underlined("a.als"), ["few"]);
    client.close("parts.als");
    assert_eq!(client.underlined("a.als"), [""; 0]);
}

#[test]
fn a_mapping_follows_its_specification() {
    let mapping = "[sig]\nNod = 'Cell'\n[field]\nNode.nxt = 'link'\nList.head = 'first'";
    let mut client = Client::start(&[("a.toml", mapping), ("a.als", LIST)]);
    assert_eq!(client.underlined("a.toml"), ["Nod", "nxt"]);
    fix(&mut client, "a.toml", "N‸od", "Write `Node`");
    client.set("a.als", &LIST.replace("lone Node }", "lone }"));
    assert_eq!(client.underlined("a.toml"), ["nxt"]);
    fix(&mut client, "a.toml", "‸nxt", "Write `next`");
    client.set("a.als", &LIST.replace("head", "top"));
    assert_eq!(client.underlined("a.toml"), ["head"]);
}

#[test]
fn of_other_toml_files_only_the_project_is_read() {
    let mut client = Client::start(&[("Cargo.toml", "[package"), ("embee.toml", "[[chek]]")]);
    assert_eq!(client.underlined("Cargo.toml"), [""; 0]);
    client.set("embee.toml", "[[chek]]");
    assert_eq!(client.underlined("embee.toml"), ["chek"]);
}

#[test]
fn completion_knows_the_type_before_a_dot_in_an_unfinished_formula() {
    let mut client = Client::start(&[("a.als", LIST)]);
    let mut after = |text: &str| offers(&mut client, "a.als", &format!("{LIST}{text}"));
    assert_eq!(after("fact { all l: List | l.‸ }"), ["head"]);
    assert_eq!(after("fact { all l: List | some (l.head.^n‸\nfact { no Node }"), ["next", "key"]);
    assert_eq!(after("pred p[n: Node] { some n }\nfact { all n: Node | n.‸"), ["next", "key", "p"]);
    assert_eq!(after("pred p[a: Node] { all b: List | some ‸ }")[..3], ["a", "b", "List"]);
    assert!(after("open util/ord‸").contains(&"util/ordering".to_owned()));
    assert!(after("// embee: allow(abs‸").contains(&"absent-number".to_owned()));
    assert_eq!(offers(&mut client, "a.toml", "[field]\nNode.‸"), ["List.head", "Node.next", "Node.key"]);
    assert_eq!(offers(&mut client, "a.toml", "[key]\n‸"), ["List", "Node"]);
}

#[test]
fn a_buffer_needs_no_file_and_a_bad_request_gets_an_error() {
    let mut client = Client::start(&[("a.als", LIST)]);
    let document = json!({ "uri": "untitled:Untitled-1", "version": 1, "languageId": "alloy", "text": "sig A { f: B }" });
    client.tell("textDocument/didOpen", json!({ "textDocument": document }));
    client.await_message("untitled:Untitled-1", "`B`");
    assert_eq!(client.ask("textDocument/hover", json!({})).unwrap_err().code, -32602);
    assert_eq!(client.ask("textDocument/formatting", json!({})).unwrap_err().code, -32601);
    client.finish();
}
