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
    for (name, bytes) in files {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, bytes).unwrap();
    }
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
fn subfolders_are_read_in_the_place_of_their_names() {
    let dump = dump(1);
    let files = ["c.json", "b/10/1.json", "b/2/1.json", "a.json"].map(|name| (name, dump.as_bytes()));
    assert_eq!(
        in_folder(&files),
        ["a.json Some(1)", "b/2/1.json Some(1)", "b/10/1.json Some(1)", "c.json Some(1)"]
    );
}

#[cfg(unix)]
#[test]
fn links_are_followed_to_each_folder_once() {
    let [folder, elsewhere] = [(); 2].map(|()| tempfile::tempdir().unwrap());
    fs::write(elsewhere.path().join("1.json"), dump(1)).unwrap();
    for (target, link) in [
        (elsewhere.path(), "a"),
        (folder.path(), "b"),
        (Path::new("gone"), "c"),
        (Path::new("gone"), ".#lock"),
    ] {
        std::os::unix::fs::symlink(target, folder.path().join(link)).unwrap();
    }
    let found = listed(inputs(&[folder.path().into()], Limits::default()), folder.path());
    assert_eq!(
        found[..3],
        [
            ".#lock passed over: it is hidden",
            "a/1.json Some(1)",
            "b passed over: it is a link to a folder that was read already"
        ]
    );
    assert!(found[3].starts_with("error c: cannot read it"), "{found:?}");
}

#[test]
fn a_file_that_may_be_a_state_is_refused_if_it_cannot_be_read() {
    let dump = dump(1);
    let tar = [&[b'a'; 257][..], b"ustar\0", &[0; 249]].concat();
    let wide: Vec<_> = dump.encode_utf16().flat_map(u16::to_be_bytes).collect();
    for (name, bytes, expected) in [
        ("old", &b"\xFD7zXZ\0\0\x04"[..], "it is compressed with xz"),
        ("all.zip", b"PK\x03\x04", "it is a ZIP archive"),
        ("all.tar.gz", &gzip(&tar), "it is a tar archive"),
        ("last.json.br", b"\x1B\x03", "it is compressed with Brotli"),
        ("last.json.snappy", b"\xFF\x06\0\0sNaPpY", "it is not a dump"),
        ("state-2.yaml", b"embee: 1", "it is YAML"),
        ("state-2.pickle", b"\x80\x04", "it is not a dump"),
        ("wide", &wide, "it is not a dump"),
        (".2.json", dump.as_bytes(), "it is a hidden dump"),
        (".old/2.json", dump.as_bytes(), "it is a hidden dump"),
    ] {
        let found =
            in_folder(&[("state-1.json", dump.as_bytes()), ("state-1.log", b"started"), (name, bytes)]);
        let errors: Vec<_> = found.iter().filter(|line| line.starts_with("error")).collect();
        assert!(
            errors.len() == 1 && errors[0].starts_with(&format!("error {name}: {expected}")),
            "{found:?}"
        );
    }
}

#[test]
fn other_formats_are_refused_by_name_with_a_command() {
    for (name, text, expected) in [
        ("a.yml", "jobs: []", "it is YAML, which Embee does not read: convert it to JSON, as with `yq"),
        (
            "a.toml",
            "[jobs]\nx = {}\n[more]",
            "it is TOML, which Embee does not read: convert it to JSON, as with `python3",
        ),
        ("a.CSV", "id,total\n1,2", "it is CSV, which Embee does not read: convert it to JSON, as with `mlr"),
        (
            "a.db",
            "SQLite format 3\0",
            "it is an SQLite database, which Embee does not read: convert it to JSON",
        ),
        ("a.yaml", "{\"jobs\": []}", "a.yaml None"),
    ] {
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join(name), text).unwrap();
        let found = listed(inputs(&[folder.path().join(name)], Limits::default()), folder.path());
        assert!(found.len() == 1 && found[0].contains(expected), "{found:?}");
    }
}

#[test]
fn utf16_needs_its_mark_and_whole_characters() {
    let wide = |text: &str| text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>();
    let unmarked = in_stream(wide(&dump(1)), Limits::default());
    assert!(unmarked[0].contains("if the file is UTF-16 or UTF-32, save it as UTF-8"), "{unmarked:?}");
    let halved =
        in_stream([wide("\u{feff}{\n\""), vec![0x3C, 0xD8], wide("\":1}")].concat(), Limits::default());
    assert!(halved[0].contains("line 2 is not valid UTF-16LE"), "{halved:?}");
}

#[test]
fn stray_files_are_passed_over() {
    let strays: [(&str, &[u8]); 12] = [
        (".cache/settings.json", b"{}"),
        ("app.jar", b"PK\x03\x04"),
        ("build.log", b"[INFO] started"),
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
