//! Modules, encodings, Markdown and the dialect of 2003.

use embee_spec::{Diagnostics, TypedSpec, load};

use crate::{constraint, refusal, spec};

/// Loads the first of the files.
pub fn load_files(files: &[(impl AsRef<str>, impl AsRef<[u8]>)]) -> Result<TypedSpec, Diagnostics> {
    let folder = tempfile::Builder::new().prefix("embee spec ").tempdir().unwrap();
    for (name, content) in files {
        let path = folder.path().join(name.as_ref());
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, content).unwrap();
    }
    load(&folder.path().join(files[0].0.as_ref()))
}

fn labels(spec: &TypedSpec) -> Vec<&str> {
    spec.sigs.iter().map(|sig| sig.label.as_str()).collect()
}

#[test]
fn a_module_is_copied_only_for_different_arguments() {
    let spec = load_files(&[
        ("main.als", "open lib/box[A] as a open lib/box[B] as b open lib/shelf[A] sig A, B {} fact { a/Box = shelf/Box }"),
        ("lib/box.als", "module lib/box[T] sig Box { item: T } fact Few { lone Box }"),
        ("lib/shelf.md", "```alloy\nmodule lib/shelf[T] open lib/box[T]\n```"),
    ])
    .unwrap();
    assert_eq!(labels(&spec), ["this/A", "this/B", "a/Box", "b/Box"]);
    assert_eq!(constraint(&spec, "b/Few"), "lone Box");
}

#[test]
fn a_path_is_relative_to_the_name_in_the_header() {
    let spec =
        load_files(&[("a/b/main.als", "module a/b/main open a/c/other"), ("a/c/other.als", "sig X {}")]);
    assert_eq!(labels(&spec.unwrap()), ["other/X"]);
}

#[test]
fn a_cycle_of_modules_is_refused() {
    let errors = load_files(&[("a.als", "open b"), ("b.als", "open a")]).unwrap_err();
    assert!(errors.to_string().contains("`a` opens itself"), "{errors}");
}

#[test]
fn orderings_are_labelled_as_in_instance_xml() {
    let spec = spec("open util/ordering[A] sig A { s: seq A } enum E { X }");
    let holders: Vec<_> =
        spec.orderings.iter().map(|ordering| spec[ordering.holder].label.as_str()).collect();
    assert_eq!(holders, ["ordering/Ord", "open$4/Ord"]);
}

#[test]
fn every_library_module_loads_without_a_warning() {
    let plain = ["boolean", "integer", "natural", "relation", "sequniv", "ternary", "time"];
    for module in plain.into_iter().chain(["graph[A]", "ordering[A]", "seqrel[A]", "sequence[A]"]) {
        assert_eq!(spec(&format!("open util/{module} sig A {{}}")).warnings, []);
    }
}

#[test]
fn the_encoding_changes_nothing() {
    let text = "sig Größe {} -- 大\r\nfact F { some Größe }\r\n";
    let utf16 =
        |text: &str, bytes: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(bytes).collect::<Vec<u8>>();
    let marked = format!("\u{FEFF}{text}");
    for bytes in [
        marked.clone().into_bytes(),
        text.replace("\r\n", "\r").into_bytes(),
        utf16(&marked, u16::to_le_bytes),
        utf16(&marked, u16::to_be_bytes),
    ] {
        assert_eq!(constraint(&load_files(&[("a.als", bytes)]).unwrap(), "F"), "some Größe");
    }
    let errors = load_files(&[("a.als", b"sig A {}\nsig Gr\xF6\xDFe {}")]).unwrap_err();
    assert!(errors.to_string().contains("line 2 is not valid UTF-8"), "{errors}");
}

#[test]
fn only_the_alloy_fences_of_markdown_count() {
    let text = "---\ntitle: é\n---\n```alloy\nsig A {}\n```\n````text\n```alloy\nsig B {}\n```\n````\n~~~ Alloy\nsig C {}\n~~~";
    let spec = spec(text);
    assert_eq!(labels(&spec), ["this/A", "this/C"]);
    assert_eq!(spec.sources.position(spec.sigs[1].span).line, 13);
    assert!(load_files(&[("a.md", "sig A {}")]).unwrap_err().to_string().contains("no Alloy in it"));
    let quoted = load_files(&[("a.md", "```alloy\nsig A {}\n```\n> ```alloy\n> fact { no A }\n> ```")]);
    assert!(quoted.unwrap_err().to_string().contains("a.md:4:1"));
}

#[test]
fn three_dashes_may_be_a_comment() {
    assert_eq!(labels(&spec("---\nsig A {}\n---\n")), ["this/A"]);
}

#[test]
fn the_dialect_of_2003_means_what_it_did() {
    let spec = spec(
        "sig Cell { rest: option Cell }
         fun later (c: Cell): set Cell { result = c.^rest }
         fun Ends() { all c, c': Cell | sole (rest.c) && c' ! in later(c') }
         fact F { Ends() && #Cell = #rest + 1 }",
    );
    assert!(constraint(&spec, "Cell.rest").contains("lone this.rest"));
    assert_eq!(constraint(&spec, "F"), "Ends and #Cell = plus[#rest, 1]");
    let body = |name| spec.display(spec[spec.find_func(name).unwrap()].body);
    assert_eq!(body("later"), "c.^rest");
    assert_eq!(body("Ends"), "all c: Cell, c': Cell | lone rest.c and c' not in later[c']");
}

#[test]
fn other_forms_of_2003_are_refused_by_name() {
    for (text, form) in [
        ("static sig A {}", "`static sig`"),
        ("sig A { f: A ->? A } fun p() {}", "a multiplicity mark"),
        ("sig A {} fun f(): A { result in A } fun p() {}", "an implicit function"),
        ("open std/ord fun p() {}", "the `std/` library"),
    ] {
        let rendered = refusal(text).to_string();
        assert!(rendered.contains(form) && rendered.contains("2003"), "{rendered}");
    }
}

#[test]
fn the_words_of_2003_are_ordinary_names_today() {
    let spec = spec(
        "sig option {} sig Shoe { sole: option, result: option } { result = sole } fact F { some sole }",
    );
    assert_eq!(constraint(&spec, "F"), "some sole");
}
