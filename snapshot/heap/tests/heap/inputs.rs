use std::fs;
use std::io::{Cursor, Read, Write};
use std::path::Path;

use embee_heap::{Document, Input, Inputs, Limits, inputs};
use flate2::{Compression, write::GzEncoder};

use crate::{damage, seeds};

fn dump(seq: u64) -> String {
    format!(r#"{{"embee":1,"seq":{seq},"objects":[{{"id":1,"type":"T","fields":{{"s":"}}{{é🌳\""}}}}]}}"#)
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

fn describe(input: Input) -> String {
    match input {
        Input::PassedOver { name, reason } => format!("{name} passed over: {reason}"),
        Input::Source(source) => match source.load() {
            Ok(Document::Heap(heap)) => format!("{} {:?}", source.name(), heap.metadata().seq),
            Ok(Document::AlloyXml(_)) => format!("{} XML", source.name()),
            Ok(Document::Trace(_)) => format!("{} ITF", source.name()),
            Err(error) => format!("error {error}"),
        },
    }
}

fn listed(inputs: Inputs, folder: &Path) -> Vec<String> {
    inputs.map(|input| describe(input).replace(&format!("{}/", folder.display()), "")).collect()
}

fn in_folder(files: &[(&str, &[u8])]) -> Vec<String> {
    let folder = tempfile::Builder::new().prefix("two words").tempdir().unwrap();
    files.iter().for_each(|(name, bytes)| fs::write(folder.path().join(name), bytes).unwrap());
    listed(inputs(&[folder.path().into()], Limits::default()), folder.path())
}

fn in_stream(bytes: Vec<u8>, limits: Limits) -> Vec<String> {
    Inputs::from_reader("pipe", Cursor::new(bytes), limits).map(describe).collect()
}

#[test]
fn a_folder_is_read_in_natural_order() {
    let dump = dump(1);
    let files = ["d10.json", "d2.json", "d02a.json", "d1"].map(|name| (name, dump.as_bytes()));
    assert_eq!(in_folder(&files), ["d1 Some(1)", "d2.json Some(1)", "d02a.json Some(1)", "d10.json Some(1)"]);
}

#[test]
fn stray_files_are_passed_over() {
    let strays: [(&str, &[u8]); 9] = [
        (".DS_Store", b"\0\0\0\x01Bud1"),
        (".0002.json.tmp", b"{\"embee\":1,"),
        ("README.md", b"Each has `\"embee\"`."),
        ("notes", b""),
        ("junit.xml", b"<?xml version=\"1.0\"?><testsuites/>"),
        ("report.html", b"<!DOCTYPE html><html>\"embee\"</html>"),
        ("report.json", br#"{"embee":1,"verdict":"conforms","dumps":[{"objects":8}]}"#),
        ("report.sarif", br#"{"version":"2.1.0","runs":[{"tool":{"driver":{"name":"Embee"}}}]}"#),
        ("spec.toml", b"[sig]\nA = \"B\""),
    ];
    let found = in_folder(&strays);
    let (last, passed) = found.split_last().unwrap();
    assert_eq!(
        passed.iter().filter(|line| line.contains(" passed over: ")).count(),
        strays.len(),
        "{found:?}"
    );
    assert!(last.ends_with("this folder holds no dumps"), "{last}");
}

#[test]
fn a_damaged_dump_is_never_passed_over() {
    let whole = dump(1);
    let (zipped, whole) = (gzip(whole.as_bytes()), whole.as_bytes());
    let mut damaged =
        vec![("1.json", &[0; 64][..]), ("1.json", &whole[1..]), ("1", &whole[1..]), ("1.json", b"")];
    damaged.extend((1..whole.len()).flat_map(|len| [("1.json", &whole[..len]), ("1", &whole[..len])]));
    damaged.extend((0..zipped.len()).map(|len| ("1.json.gz", &zipped[..len])));
    for file in damaged {
        let found = in_folder(&[file]);
        assert!(found[0].starts_with("error 1") && found.len() == 1, "{file:?}: {found:?}");
    }
}

#[test]
fn every_encoding_gives_the_same_dumps() {
    let text = format!("{}\r\n{}\r\n", dump(1), dump(2));
    let marked = format!("\u{feff}{text}");
    let utf16 = |text: &str, unit: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(unit).collect::<Vec<_>>();
    for bytes in [
        marked.clone().into_bytes(),
        marked.replace("\n{", "\n\u{feff}{").into_bytes(),
        utf16(&marked, u16::to_le_bytes),
        utf16(&marked, u16::to_be_bytes),
        utf16(&text, u16::to_le_bytes),
        gzip(&utf16(&marked, u16::to_le_bytes)),
        [gzip(&text.as_bytes()[..9]), gzip(&text.as_bytes()[9..])].concat(),
    ] {
        assert_eq!(in_folder(&[("d", &bytes)]), ["d:1 Some(1)", "d:2 Some(2)"]);
        assert_eq!(in_stream(bytes, Limits::default()), ["pipe Some(1)", "pipe:2 Some(2)"]);
    }
}

#[test]
fn a_bad_dump_does_not_stop_later_ones() {
    let text = format!("{}\n{}\nlog line\n{}{}", &dump(1)[..36], dump(2), dump(3), dump(4));
    let found = in_folder(&[("d.jsonl", text.as_bytes())]);
    assert!(
        found[0].starts_with("error d.jsonl:2:1: ") && found[2].starts_with("error d.jsonl:3:1: "),
        "{found:?}"
    );
    assert_eq!(
        [&found[1], &found[3], &found[4]],
        ["d.jsonl:2 Some(2)", "d.jsonl:4 Some(3)", "d.jsonl:4:76 Some(4)"]
    );
}

#[test]
fn large_dumps_are_found_alone_and_in_a_row() {
    let objects: Vec<_> =
        (0..40_000).map(|id| format!(r#"{{"id":{id},"type":"demo.Node","fields":{{}}}}"#)).collect();
    let large = format!("{{\"embee\":1,\"seq\":1,\"objects\":[\n{}]}}\n", objects.join(",\n"));
    let dangling = large.replace("{}}]", r#"{"f":{"ref":-1}}}]"#);
    let found = in_folder(&[("a", large.as_bytes()), ("b", (large.clone() + &dangling).as_bytes())]);
    assert_eq!(found[..2], ["a Some(1)", "b:1 Some(1)"]);
    assert!(found[2].starts_with("error b:80002:53: `f` of demo.Node#39999"), "{found:?}");
}

#[test]
fn a_dump_is_given_before_the_next_is_written() {
    struct Silent;
    impl Read for Silent {
        fn read(&mut self, _: &mut [u8]) -> std::io::Result<usize> {
            panic!("the reader waited for more");
        }
    }
    let mut inputs = Inputs::from_reader("pipe", Cursor::new(dump(1)).chain(Silent), Limits::default());
    assert_eq!(describe(inputs.next().unwrap()), "pipe Some(1)");
}

#[test]
fn instances_and_traces_are_told_from_heaps() {
    let xml = b"<?xml version=\"1.0\"?><!-- <b> -->\n<alloy builddate=\"x\"></alloy>";
    let found = in_folder(&[("a", xml), ("b.json", br##"{"#meta":{},"vars":[],"states":[{}]}"##)]);
    assert_eq!(found, ["a XML", "b.json ITF"]);
}

#[test]
fn nothing_to_read_is_an_error() {
    assert_eq!(in_stream(b" \n".to_vec(), Limits::default()), ["error pipe: it is empty"]);
    let found: Vec<_> = inputs(&["no such file".into()], Limits::default()).map(describe).collect();
    assert!(found[0].starts_with("error no such file: cannot read it"), "{found:?}");
}

#[test]
fn decompression_stops_at_the_limit() {
    let limits = Limits { max_bytes: 10_000, ..Limits::default() };
    for start in ["", "{\"embee\":1,", "<alloy>"] {
        let bomb = gzip(format!("{start}{}", " ".repeat(1 << 20)).as_bytes());
        assert_eq!(in_stream(bomb, limits), ["error pipe: it is larger than the limit of 10000 bytes"]);
    }
}

#[test]
fn damage_to_one_line_costs_no_other_dump() {
    for seed in seeds(2000) {
        let middle = damage(dump(2).as_bytes(), &mut fastrand::Rng::with_seed(seed));
        let bytes = [dump(1).as_bytes(), &middle, dump(3).as_bytes()].join(&b'\n');
        let found = in_stream(bytes, Limits::default());
        assert!(
            found[0] == "pipe Some(1)" && found[found.len() - 1].ends_with(" Some(3)"),
            "seed {seed}: {found:?}"
        );
        assert!(found.len() > 2 || middle.is_empty(), "seed {seed}: {found:?}");
    }
}
