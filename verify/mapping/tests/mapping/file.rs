//! Reading the mapping file.

use embee_mapping::{LengthHint, Mapping};

use crate::support::{dump, mapping, refuses, spec};

const SPEC: &str = "sig Node { next: lone Node, all2 = Node } sig Leaf extends Node {}
    pred step[n: Node, result: Int] {} fun depth: Int { 0 }";

const WHOLE: &str = "[sig]\nNode = 'a/Cell'\n[field]\nNode.next = 'this.link.next & Pool.live'\n\
    [key]\nNode = 'id'\n[equal]\nNode = ['id', 'x']\n[length]\ncell.items = 'used'\n\
    [[contract]]\nat = 'Cell.step'\npred = 'step'\nbind = { n = \"this'\" }\n";

#[test]
fn every_mistake_is_refused_at_its_place() {
    for (toml, mentions) in [
        ("[sig\n", &["not valid TOML", "map.toml:1:"][..]),
        ("[feild]\n", &["no table `feild`", "`field`", "map.toml:1:2"]),
        ("sig = 1", &["must be a table"]),
        ("[sig]\nNdoe = 'A'", &["no signature `Ndoe`", "`Node`", "map.toml:2:1"]),
        ("[sig]\nNode = 3", &["must be a string", "map.toml:2:8"]),
        ("[sig]\nNode = ''", &["is empty"]),
        ("[sig]\nNode = { free = true }", &["cannot be free"]),
        ("[field]\nnext = 'a'", &["`Node.next`"]),
        ("[field]\nNode.nxet = 'a'", &["`next`"]),
        ("[field]\nLeaf.next = 'a'", &["inherited", "`Node.next`"]),
        ("[field]\nNode.all2 = 'a'", &["defined by the specification"]),
        ("[field]\nNode.next = 'a'\n'Node.next' = 'b'", &["mapped twice"]),
        ("[order]\nNode = 'a'", &["does not order"]),
        ("[equal]\nNode = []", &["one or more"]),
        ("[length]\nA.b = 'c + 1'", &["name of a field"]),
        ("[contract]\nat = 'f'", &["[[contract]]"]),
        ("[[contract]]\npred = 'step'", &["no `at`"]),
        ("[[contract]]\nat = 'f'", &["no `pred`"]),
        ("[[contract]]\nat = 'f'\npred = 'stpe'", &["stpe", "map.toml:3:9"]),
        ("[[contract]]\nat = 'f'\npred = 'depth'", &["not a predicate"]),
        ("[[contract]]\nat = 'f'\nrequire = 'step'", &["`requires`"]),
        ("[[contract]]\nat = 'f'\nrequires = 'step'", &["only its entry"]),
        ("[[contract]]\nat = 'f'\npred = 'step'\nbind = { m = 'this' }", &["no parameter `m`"]),
        ("[[contract]]\nat = 'f'\npred = 'step'\nbind = { n = \"this.a' + this.b\" }", &["reads one state"]),
    ] {
        refuses(SPEC, toml, dump(""), mentions);
    }
}

#[test]
fn several_mistakes_are_reported_together() {
    refuses(SPEC, "[sig]\nA = 'a'\nB = 'b'", dump(""), &["`A`", "`B`"]);
}

#[test]
fn hints_tell_a_capture_what_the_mapping_needs() {
    let hints = mapping(SPEC, WHOLE).hints();
    assert_eq!(hints.internals, ["Pool", "a/Cell", "cell"]);
    assert_eq!(hints.statics, ["Pool.live"]);
    assert_eq!(
        hints.lengths,
        [LengthHint { owner: "cell".into(), field: "items".into(), length: "used".into() }]
    );
}

#[test]
fn a_file_reads_the_same_however_it_was_saved() {
    let text = WHOLE.replace("Cell", "Zelle\u{e4}");
    let utf16: Vec<u8> = format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let folder = tempfile::Builder::new().prefix("with space").tempdir().unwrap();
    let path = folder.path().join("map.toml");
    for bytes in [format!("\u{feff}{text}").into_bytes(), text.replace('\n', "\r\n").into_bytes(), utf16] {
        std::fs::write(&path, bytes).unwrap();
        assert_eq!(Mapping::load(spec(SPEC), Some(&path)).unwrap().hints(), mapping(SPEC, &text).hints());
    }
}

#[test]
fn damaged_files_never_panic() {
    let scale: u64 = std::env::var("EMBEE_TEST_SCALE").map_or(1, |scale| scale.parse().unwrap());
    let pieces =
        ["'", "\"", ".", "\n", "[", "]", "=", "this", "raw/at", "#", "\\", "\u{e9}", "{", "}", "Node", "->"];
    let spec = spec(SPEC);
    let heap = dump(r#"a.Cell {"link": @2, "id": 1, "x": [1], "items": [1], "used": 1}; Link {"next": @1}"#);
    for seed in 0..400 * scale {
        let (mut random, mut text) = (fastrand::Rng::with_seed(seed), WHOLE.chars().collect::<Vec<_>>());
        for _ in 0..random.usize(1..3) {
            let start = random.usize(..text.len());
            let end = (start + random.usize(..4)).min(text.len());
            text.splice(start..end, random.choice(pieces).unwrap().chars());
        }
        let mapped = Mapping::parse(spec.clone(), "map.toml", &String::from_iter(text)).and_then(|mapping| {
            mapping.hints();
            mapping.map(heap.clone())
        });
        assert!(mapped.err().is_none_or(|error| error.to_string().starts_with("error")), "seed {seed}");
    }
}
