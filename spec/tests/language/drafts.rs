//! A text with errors still gives its other faults, its lints and its names.

use embee_spec::{FileId, SpecDraft, Symbols};

fn draft(text: &str) -> SpecDraft {
    SpecDraft::of_text("model.als", text, &|_| None)
}

/// What each error and each lint underlines.
fn underlined(text: &str) -> Vec<String> {
    let draft = draft(text);
    let lints = draft.lints(&Symbols::new(&draft.spec), Some(&[]), Vec::new());
    draft
        .errors
        .iter()
        .chain(&lints)
        .map(|fault| draft.spec.sources.text(fault.span().unwrap()).to_owned())
        .collect()
}

#[test]
fn a_syntax_error_hides_nothing_in_other_paragraphs() {
    let rest = "fact { all n: N | n.k < 1 and p[n] }\nfact { some N.kk }";
    assert_eq!(
        underlined(&format!("sig N {{ k: lone Int }}\npred p[n: N] {{ n. }}\n{rest}")),
        ["}", "kk", "n.k"]
    );
    assert_eq!(
        underlined(&format!("sig N {{ k: lone Int }}\npred p[n: N] {{ no n\n{rest}")),
        ["fact", "kk", "n.k"]
    );
}

#[test]
fn what_a_broken_paragraph_declares_or_uses_is_not_blamed() {
    assert_eq!(underlined("one sig N { k: Int j: Int }\nsig M extends N {}\nfact { N.k = M.j }"), ["j"]);
    assert_eq!(underlined("sig N {}\nfun f: N { N + }\npred p { no f }\nfact { p and }"), ["}", "}"]);
}

#[test]
fn a_syntax_error_in_an_opened_module_hides_nothing_in_the_root() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("parts.als"), "").unwrap();
    let root = folder.path().join("model.als").display().to_string();
    let unsaved = |_: &std::path::Path| Some("sig N { k: Int }\npred p { N. }".to_owned());
    let draft = SpecDraft::of_text(&root, "open parts fact { p and some N.kk }", &unsaved);
    let places = draft.errors.iter().map(|error| draft.spec.sources.text(error.span().unwrap()));
    assert_eq!(places.collect::<Vec<_>>(), ["}", "kk"]);
}

#[test]
fn each_name_leads_to_its_declaration() {
    let text = "open util/ordering[B] as o
        sig A { f: B } sig B { f: A } { f = this.@f } sig C extends A {}
        let m[x] = x pred p[a: A] { some a.f and let b = m[o/first] | some b.f } run p for 3 but 2 C";
    let draft = draft(text);
    let symbols = Symbols::new(&draft.spec);
    let meaning = |context: &str| {
        let (_, symbol) =
            symbols.at(FileId(0), (text.find(context).unwrap() + context.len()) as u32).unwrap();
        format!("{} / {}", symbol.heading, symbol.type_text.as_deref().unwrap_or_default())
    };
    assert_eq!(meaning("some a.f"), "A.f: B / a relation `A -> B`");
    assert_eq!(meaning("some b.f"), "B.f: A / a relation `B -> A`");
    assert_eq!(meaning("this.@f"), meaning("some b.f"));
    assert_eq!(meaning("} { f"), meaning("some b.f"));
    assert_eq!(meaning("some b"), "b / a set of `B`");
    assert_eq!(meaning("o/first"), "fun first: one elem / a set of `B`");
    assert_eq!(meaning("ordering[B"), "sig B / a set of `B`");
    assert_eq!(meaning("2 C"), "sig C extends A / a set of `C`");
    assert_eq!(meaning("b = m"), "let m[x] / ");
    assert_eq!(meaning("run p"), "pred p[a: A] / ");
}
