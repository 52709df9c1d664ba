//! Alloy over the program's own types.

use embee_mapping::Extent;

use crate::support::{Seen, dump, dump_with, map, mapping, refuses};

const TREE: &str = r#"Tree {"root": @2, "cache": [@3, null, @2], "index": {"map": [["k", @2]]}};
    Entry {"left": @3, "key": 5, "black": true, "kind": {"enum": "INNER"}};
    Entry {"left": null, "key": 4, "black": false, "kind": {"enum": "LEAF"}}"#;

fn tree_field(declaration: &str, line: &str) -> Seen {
    let spec = format!("enum Kind {{ Leaf, Inner }} sig Entry {{}} sig Tree {{ f: {declaration} }}");
    map(&spec, &format!("[field]\nTree.f = '{line}'"), dump(TREE))
}

#[test]
fn an_expression_gives_a_field_of_any_sort_and_arity() {
    for (declaration, line, expected) in [
        ("set Int", "this.root.*left.key", "Tree#1>4 Tree#1>5"),
        ("Int", "#this.cache.raw/keys", "Tree#1>3"),
        ("Int", "plus[this.root.key, 1]", "Tree#1>6"),
        ("set Entry", "this.cache.raw/elems - this.root", "Tree#1>Entry#3"),
        ("String -> Entry", "this.index.raw/at", r#"Tree#1>"k">Entry#2"#),
        ("seq Entry", "this.cache + none", "Tree#1>0>Entry#3 Tree#1>2>Entry#2"),
        ("Kind", "this.root.black = true => Inner else Leaf", "Tree#1>Inner"),
        ("set Entry", "{ e: Entry | e.kind = Leaf }", "Tree#1>Entry#3"),
        ("set Entry", r#"kind."INNER""#, "Tree#1>Entry#2"),
        ("set Entry", "root.left", "Tree#1>Entry#3"),
        ("set Entry", "Entry", "Tree#1>Entry#2 Tree#1>Entry#3"),
        ("lone Entry", r#"this.(raw/field["gone"])"#, ""),
        ("String", r#""made up""#, r#"Tree#1>"made up""#),
    ] {
        tree_field(declaration, line).has("Tree.f", expected).has_defects(&[]).doubts(&[]).is_accepted();
    }
}

#[test]
fn an_expression_gives_a_signature() {
    let spec = "sig Slot {} sig Node {} sig Dark in Node {} one sig Top extends Node {}";
    let toml = "[sig]\nSlot = 'Tree.cache.raw/keys'\nNode = 'Entry'\nDark = 'black.true'\nTop = 'Tree.root'";
    map(spec, toml, dump(TREE))
        .has("Slot", "Slot$0 Slot$1 Slot$2")
        .has("Dark", "Entry#2")
        .has("Top", "Entry#2");
}

#[test]
fn roots_and_statics_can_be_named() {
    let more = r#""roots": {"mine": @2}, "types": {"Pool": {"statics": {"shared": @1}}},"#;
    let toml = "[sig]\nMine = 'raw/root[\"mine\"]'\nShared = 'Pool.shared'";
    map("sig Mine, Shared {}", toml, dump_with(more, "A {}; A {}")).has("Mine", "A#2").has("Shared", "A#1");
}

#[test]
fn an_index_can_be_a_key() {
    let heap = dump(r#"Graph {"vertices": [@2, @3]}; Vertex {"edges": [1]}; Vertex {"edges": [0, 2]}"#);
    let seen = map("sig Vertex { edges: set Vertex }", "[key]\nVertex = 'Graph.vertices.raw/at.this'", heap);
    seen.has("Vertex.edges", "Vertex#2>Vertex#3 Vertex#3>Vertex#2");
    seen.has_defects(&["Vertex#3.edges holds 2, which is the key of no `Vertex`"]);
}

#[test]
fn an_open_signature_grows_along_an_expression() {
    let cells = (0..40)
        .map(|n| format!(r#"Cell {{"link": @{}}}; Link {{"to": @{}}}"#, 2 * n + 3, (2 * n + 4).min(80)));
    let heap = dump(&format!(r#"List {{"first": @2}};{}"#, cells.collect::<Vec<_>>().join(";")));
    let seen =
        map("sig Node { next: Node } sig List { first: Node }", "[field]\nNode.next = 'this.link.to'", heap);
    assert_eq!((seen.mapped.state.sigs[0].len(), seen.mapped.state.fields[0].len()), (40, 40));
}

#[test]
fn a_container_can_be_an_owner() {
    let heap = dump(r#"Table {"rows": [@2]}; list = [7, 8]"#);
    map("sig Row { cells: seq Int } sig Table { rows: set Row }", "[field]\nRow.cells = 'this'", heap)
        .has("Row.cells", "list#2>0>7 list#2>1>8");
}

const KEYS: &str = "sig Tree { keys: set Int }";

#[test]
fn an_empty_structure_may_lack_names_but_an_object_may_not() {
    let toml = "[field]\nTree.keys = '(this.root.*(left + next) & Entry).key'";
    map(KEYS, toml, dump(r#"Tree {"root": null}"#)).has("Tree.keys", "");
    refuses(KEYS, toml, dump(TREE), &["`next`", "map.toml:2:34"]);
    refuses(KEYS, "[field]\nTree.keys = '{ e: Entry | some e.lfet }.key'", dump(TREE), &["`lfet`", "`left`"]);
    refuses(KEYS, "[field]\nTree.keys = 'Entyr.key'", dump(TREE), &["`Entyr`", "`Entry`"]);
}

#[test]
fn a_field_of_another_type_is_not_the_owners() {
    refuses(KEYS, "[field]\nTree.keys = 'this.left.key'", dump(TREE), &["has a field `left`", "`Tree`"]);
    map(KEYS, "[field]\nTree.keys = 'some this.root => 1 else this.spare'", dump(TREE))
        .has("Tree.keys", "Tree#1>1");
}

#[test]
fn a_misspelled_type_fails_the_review_and_an_absent_one_does_not() {
    let review = |line: &str| map("sig Tree, Node {}", line, dump(TREE)).review(Extent::Part);
    assert!(review("sig.Node = 'Entyr'").starts_with("error: no dump has a type `Entyr`"));
    assert!(!review("sig.Node = 'Branch'").contains("error"));
}

#[test]
fn a_pass_needs_every_named_type() {
    let review = |line: &str| map("sig Tree, Node {}", line, dump(TREE)).review(Extent::Whole);
    assert!(review("sig.Node = 'Branch'").starts_with("error: no dump has a type `Branch`"));
    assert!(!review("sig.Node = 'raw/type[\"Branch\"]'").contains("error"));
}

#[test]
fn a_field_that_no_dump_has_fails_the_review() {
    let seen = map("sig Entry {} sig Dark in Entry {}", "[sig]\nDark = 'painted.true'", dump(TREE));
    let review = seen.review(Extent::Part);
    assert!(review.contains("error: no dump has a field `painted`"), "{review}");
    assert!(review.contains("warning: `Dark` was empty in every dump"), "{review}");
}

#[test]
fn an_expression_over_a_cut_value_is_unknown() {
    map(KEYS, "[field]\nTree.keys = '#this.root'", dump(r#"Tree {"root": {"cut": true}}"#))
        .doubts(&["Tree.keys"]);
}

#[test]
fn errors_point_into_the_line() {
    refuses(KEYS, "[field]\nTree.keys = 'this -> this'", dump(TREE), &["2 columns", "map.toml:2:14"]);
    refuses(KEYS, "[field]\nTree.keys = \"\\\"a\\\" + + 1\"", dump(TREE), &["map.toml:2:"]);
    refuses(KEYS, "[sig]\nTree = 'this.root + none'", dump(TREE), &["no `this`"]);
}

#[test]
fn a_raw_expression_comes_with_its_state() {
    use embee_state::{Answer, Deadline, Evaluator};
    let mapping = mapping(KEYS, "");
    let raw = mapping.raw(dump(TREE), "--expr", "#Tree.root.*left").unwrap();
    let planner = embee_planner::Planner::new(raw.spec);
    assert_eq!(
        planner.session(&raw.state, Deadline::NONE).evaluate(raw.expr, &[]),
        Ok(Answer::Int(2.into()))
    );
    assert!(mapping.raw(dump(TREE), "--expr", "Tree.rot").err().unwrap().to_string().contains("root"));
}
