//! How `embee/decimal`, `embee/time` and `embee/string` are typed.

use embee_spec::{ExprKind, Instant};

use crate::{constraint, refusal, spec};

const MODEL: &str = "open embee/time open embee/string
sig S { n: Int, price: Decimal, at: Instant, name: String, days: Int, length: Int }\n";

#[test]
fn arithmetic_on_integers_stays_alloys() {
    let mut spec = spec(MODEL);
    for (text, is_builtin) in [
        ("div[plus[S.n, 1], 2] < max[S.n]", false),
        ("S.days < S.length", false),
        ("plus[S.price, 1] < 2", true),
        ("S.n < 0.5", true),
        ("S.at < max[S.at]", true),
        ("S.name < min[S.name]", true),
    ] {
        let expr = spec.parse_expr("query", text, &[]).unwrap_or_else(|errors| panic!("{errors}"));
        assert_eq!(matches!(spec[expr].kind, ExprKind::Builtin(..)), is_builtin, "{text}");
    }
}

#[test]
fn literals_are_read_and_shown_exactly() {
    let text = "all s: S | s.price =< -0.050 and s.at > instant[\"2026-03-01T10:00:00.50+02:00\"]";
    let shown = "all s: S | s.price =< -0.05 and s.at > instant[\"2026-03-01T08:00:00.5Z\"]";
    assert_eq!(constraint(&spec(&format!("{MODEL} fact F {{ {text} }}")), "F"), shown);
}

#[test]
fn without_the_modules_their_names_are_free() {
    let plain = spec("sig Decimal {} sig Instant { m: Int -> Int -> Decimal } fact F { some m.Decimal.1.2 }");
    assert_eq!(constraint(&plain, "F"), "some m.Decimal.1.2");
    let own = spec("open embee/time sig Instant {} sig S { at: Instant } fact F { S.at in Instant }");
    assert_eq!(own.fields[0].columns[0].kinds, [embee_spec::Kind::Sig(embee_spec::SigId(0))]);
}

#[test]
fn what_would_lose_a_fraction_or_has_no_order_is_refused() {
    for (text, words) in [
        ("fact { div[S.price, 2] = 1 }", "quot[a, b, places]"),
        ("fact { S.price << 1 = 1 }", "expected an integer"),
        ("pred p[n: Int] { n > 0 } fact { p[S.price] }", "the parameter `n`"),
        ("fun f: Int { S.price }", "declare the result as `Decimal`"),
        ("fact { round[S.price, 0.5] = 1 }", "the parameter `places`"),
        ("fact { S.at < 5 }", "expected an instant"),
        ("fact { S.at < \"2026-01-01\" }", "instant["),
        ("fact { minus[S.at, S.at] = 0 }", "elapsed[from, to]"),
        ("fact { S.name < 0.5 }", "expected a string"),
        ("fact { S.at < instant[\"2026-02-30\"] }", "not a time in ISO 8601"),
        ("fact { matches[S.name, \"a)|(b\"] }", "not a regular expression"),
        ("open util/ordering[Instant]", "only a declared signature"),
        ("fact { builtin/less[1, 2] }", "unknown name"),
    ] {
        let rendered = refusal(&format!("{MODEL}{text}")).to_string();
        assert!(rendered.contains(words), "{rendered}");
    }
}

#[test]
fn an_error_names_the_module_to_open() {
    for (text, module) in [
        ("sig S { price: Decimal }", "open embee/decimal"),
        ("sig S { n: Int } fact { S.n < 0.5 }", "open embee/decimal"),
        ("sig S { at: Instant }", "open embee/time"),
        ("sig S { name: String } fact { contains[S.name, \"@\"] }", "open embee/string"),
        ("sig S { name: String } fact { S.name < S.name }", "open embee/string"),
    ] {
        let rendered = refusal(text).to_string();
        assert!(rendered.contains(module), "{rendered}");
    }
}

#[test]
fn iso_8601_is_read_exactly_or_not_at_all() {
    for (text, shown) in [
        ("2026-03-01T00:30:00+01:00", Some("2026-02-28T23:30:00Z")),
        ("2026-03-01 08:00:00.000000001-00:00", Some("2026-03-01T08:00:00.000000001Z")),
        ("2026-03-01T08:00+01:00[Europe/Paris]", Some("2026-03-01T07:00:00Z")),
        ("2026-03-01T08:00", Some("2026-03-01T08:00:00")),
        ("0001-01-01", Some("0001-01-01T00:00:00")),
        ("9999-12-31T23:59:59.999999Z", Some("9999-12-31T23:59:59.999999Z")),
        ("2026-03-01T08:00[Europe/Paris]", None),
        ("2016-12-31T23:59:60Z", None),
        ("2026-03-01T08:00:00.0000000001Z", None),
        ("08:00:00", None),
    ] {
        assert_eq!(Instant::parse(text).map(|instant| instant.to_string()).as_deref(), shown, "{text}");
    }
}

#[test]
fn a_pattern_is_no_member_of_string() {
    let spec = spec(&format!("{MODEL} fact {{ all s: String | matches[s, \"[a-z]+\"] or s = \"?\" }}"));
    let literals = spec.string_literals(spec.constraints.iter().map(|constraint| constraint.formula));
    assert_eq!(Vec::from_iter(literals), ["?"]);
}
