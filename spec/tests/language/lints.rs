//! Each lint with its place and its fix, the sound idioms that draw none, and the comments that silence them.

use embee_spec::{Diagnostic, Lint, SpecDraft, Symbols};

fn lints(text: &str) -> Vec<Diagnostic> {
    let draft = SpecDraft::of_text("model.als", text, &|_| None);
    assert_eq!(draft.errors, [], "{text}");
    draft.lints(&Symbols::new(&draft.spec), Some(&[]), Vec::new())
}

fn names(text: &str) -> Vec<&'static str> {
    lints(text).iter().map(|warning| warning.lint.unwrap().name()).collect()
}

const ORDERS: &str = "open embee/string open embee/decimal
    sig O { total: lone Int, rate: lone Decimal, net, tax: Int, sizes: set Int, name: String, tags: set String, next: lone O }\n";
const ACCOUNT: &str = "one sig A { var cash, frozen: Int } pred freeze { A.frozen' = 1 and cash' = cash }\n";

/// The declarations, the text, the lint, what it underlines, and the text after its first fix.
const TRAPS: &[(&str, &str, Lint, &str, &str)] = &[
    (
        ORDERS,
        "fact { all o: O | o.total <= 9 }",
        Lint::AbsentNumber,
        "o.total",
        "(some o.total and o.total <= 9)",
    ),
    (
        ORDERS,
        "fact { all o: O | o.rate < 0.5 }",
        Lint::AbsentNumber,
        "o.rate",
        "(some o.rate and o.rate < 0.5)",
    ),
    (
        ORDERS,
        "fact { all o: O | gte[o.total, 0] }",
        Lint::AbsentNumber,
        "o.total",
        "(some o.total and gte[o.total, 0])",
    ),
    (
        ORDERS,
        "fact { all o: O | o.next.net < o.net }",
        Lint::AbsentNumber,
        "o.next.net",
        "(some o.next.net and",
    ),
    (ORDERS, "fact { all o: O | let t = o.total | t >= 0 }", Lint::AbsentNumber, "t", "(some t and t >= 0)"),
    (
        ORDERS,
        "fact { all o: O | o.net = plus[o.total, 1] }",
        Lint::AbsentNumber,
        "o.total",
        "plus[sum[o.total], 1]",
    ),
    ("", "sig P { age: lone Int } { age < 9 }", Lint::AbsentNumber, "age", "{ (some age and age < 9) }"),
    (
        ORDERS,
        "fact { all o: O | o.total = o.net + o.tax }",
        Lint::UnionOfNumbers,
        "o.net + o.tax",
        "= plus[o.net, o.tax]",
    ),
    (
        ORDERS,
        "fact { all o: O | #O - 1 + o.tax != o.net }",
        Lint::UnionOfNumbers,
        "#O - 1 + o.tax",
        "plus[minus[#O, 1], o.tax]",
    ),
    (ORDERS, "fact { all o: O | #o.name > 3 }", Lint::CountOfString, "#o.name", "length[o.name] > 3"),
    (
        ORDERS,
        "pred sound[o: O] { o.net > 0 }",
        Lint::UnusedPredicate,
        "sound",
        "}\nfact { all o: O | sound[o] }",
    ),
    (ORDERS, "pred deep[o: O] { deep[o.next] }", Lint::UnusedPredicate, "deep", "| deep[o] }"),
    (ORDERS, "fact { some O;\n no next }", Lint::StraySemicolon, ";", "some O\n no next"),
    (ORDERS, "fact { some O; no next }", Lint::StraySemicolon, ";", "some O and no next"),
    ("var sig V {}", "fact { always { some V;\n lone V } }", Lint::StraySemicolon, ";", "some V\n lone V"),
    (
        ACCOUNT,
        "pred pay { A.cash' = 1 } fact { always (pay or freeze) }",
        Lint::UnconstrainedVar,
        "pay",
        "1  frozen' = frozen }",
    ),
    (
        ACCOUNT,
        "pred pay[n: Int] {\n  A.cash' = n\n} pred step { freeze or some n: Int | pay[n] } fact { always step }",
        Lint::UnconstrainedVar,
        "pay",
        "n\n  frozen' = frozen\n}",
    ),
    ("", "// embee: allow(absent-numbr)", Lint::UnknownLint, "absent-numbr", "allow(absent-number)"),
];

#[test]
fn each_trap_is_underlined_and_its_fix_removes_it() {
    for &(declarations, text, lint, underlined, fixed) in TRAPS {
        let mut text = format!("{declarations}{text}");
        let found = lints(&text);
        assert_eq!(found.iter().map(|warning| warning.lint).collect::<Vec<_>>(), [Some(lint)], "{text}");
        let (span, fix) = (found[0].span().unwrap(), &found[0].fixes[0]);
        assert_eq!(&text[span.start as usize..span.end as usize], underlined);
        text.replace_range(fix.span.start as usize..fix.span.end as usize, &fix.text);
        assert!(text.contains(fixed), "{text}");
        assert_eq!(names(&text), [""; 0], "{text}");
    }
}

#[test]
fn sound_idioms_draw_nothing() {
    for formula in [
        "all o: O | some o.total implies o.total <= 9",
        "all o: O | no o.next or o.net < o.next.net",
        "all o: O, t: o.total | t <= 9",
        "all o: next.O | o.net < o.next.net",
        "all o: O | o.net = plus[o.next.net, 1]",
        "all o: O | (some o.total => o.total else 1) > 0",
        "all o: O | some o.total } fact { all o: O | o.total > 0",
        "all o: O | some o.total implies small[o] } pred small[o: O] { o.total < 9",
        "all o: O | o.sizes = o.net + o.tax and o.net in 1 + 2",
        "all o: O | #o.tags < 3 and #O.name = #O",
    ] {
        assert_eq!(names(&format!("{ORDERS} fact {{ {formula} }}")), [""; 0], "{formula}");
    }
    let pay = "pred pay { A.cash' = 1 }";
    for text in [
        "pred pay { A.cash' = 1 and same[frozen] } pred same[r: A -> Int] { r' = r } fact { always (pay or freeze) }".to_owned(),
        format!("{pay} fact {{ always (freeze or pay and frozen' = frozen) }}"),
        format!("{pay} fact {{ always (pay or freeze) }} fact {{ always A.frozen' >= A.frozen }}"),
        format!("{pay} fact {{ always (pay or freeze) }} fact {{ always A.frozen = mul[A.cash, 2] }}"),
        format!("{pay} fact {{ always pay }} run {{ freeze; freeze }}"),
        "run { A.cash = 0;\n A.cash = 1;\n freeze }".to_owned(),
    ] {
        assert_eq!(names(&format!("{ACCOUNT} {text}")), [""; 0], "{text}");
    }
    assert_eq!(names("module shapes sig S {} pred empty { no S }"), [""; 0]);
}

#[test]
fn a_comment_silences_a_line_a_block_or_a_file() {
    let lines = |text: &str| -> Vec<usize> {
        let text = format!("sig O {{ n: lone Int }}\n{}", text.replace('F', "all o: O | o.n < 9"));
        lints(&text)
            .iter()
            .map(|warning| text[..warning.span().unwrap().start as usize].lines().count())
            .collect()
    };
    let allow = "// embee: allow(unused-variable, absent-number)";
    assert_eq!(lines(&format!("fact {{ F }} {allow}\nfact {{ F }}")), [3]);
    assert_eq!(lines(&format!("{allow}\n\nfact {{\n F\n F\n}}\nfact {{ F }}")), [8]);
    assert_eq!(lines(&format!("fact {{\n{allow}\n F\n F }}")), [5]);
    assert_eq!(lines("fact { F }\n-- embee: allow-file(absent-number)"), [0; 0]);
    assert_eq!(lines("fact { F } // embee: allow(unused-variable)"), [2]);
    assert_eq!(lines("fact { F and some \"embee: allow(absent-number)\" }"), [2]);
    assert_eq!(crate::spec(&format!("sig A {{}} fact {{ all a: A | no A }} {allow}")).warnings, []);
}

#[test]
fn each_lint_has_its_own_name() {
    assert!(Lint::all().enumerate().all(|(index, lint)| lint as usize == index));
}
