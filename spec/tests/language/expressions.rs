//! Precedence, casts, calls, macros and overloading.

use embee_spec::{
    Diagnostic, ExprId, ExprKind, ForeignName, ForeignNames, Kind, Sort, SourceFile, Span, TypedSpec,
};

use crate::{constraint, spec};

const MODEL: &str = "
    sig A { r, s: set A, n: lone Int }
    pred p {} pred q {} pred t {}
    fun A.reach[via: A -> A]: set A { this.^via }
    let twice[x] = x.x
    let every[all_of, test] { all x: all_of | test[x] }
    pred leaf[a: A] { no a.r }";

#[track_caller]
fn lowered(model: &str, text: &str) -> String {
    let mut spec = spec(model);
    let expr = spec.parse_expr("expr", text, &[]).unwrap_or_else(|errors| panic!("{errors}"));
    spec.display(expr)
}

#[test]
fn operators_group_as_in_alloy() {
    for (bare, grouped) in [
        ("p or q and t", "p or (q and t)"),
        ("p iff q implies t", "p iff (q implies t)"),
        ("p => q => t", "p => (q => t)"),
        ("p => q => t else p", "p => (q => t else p)"),
        ("not p until q and t", "((not p) until q) and t"),
        ("p and all a: A | no a or q", "p and (all a: A | ((no a) or q))"),
        ("all a: A | no a ; q", "(all a: A | no a) and after q"),
        ("r - s + r", "(r - s) + r"),
        ("r + s ++ r & s", "r + (s ++ (r & s))"),
        ("A <: r :> A -> A", "(A <: (r :> A)) -> A"),
        ("A.r[s]", "s.(A.r)"),
        ("r[A].s", "(A.r).s"),
        ("~r.s'", "(~r).(s')"),
        ("#r & s + 1", "(#(r & s)) + 1"),
        ("A ! in A", "not (A in A)"),
        ("1 << 2 + 3 =< -4", "(1 << (2 + 3)) <= (-4)"),
    ] {
        assert_eq!(lowered(MODEL, bare), lowered(MODEL, grouped), "{bare}");
    }
    assert_ne!(lowered(MODEL, "r - s + r"), lowered(MODEL, "r - (s + r)"));
}

#[test]
fn sugar_is_lowered() {
    for (text, expected) in [
        ("A.reach[s]", "reach[A, s]"),
        ("reach[A][s].r", "reach[A, s].r"),
        ("twice[r + s]", "(r + s).(r + s)"),
        ("every[A, leaf]", "all x: A | leaf[x]"),
        ("all disj a, b: A | a in b.r", "all a: A, b: A | a != b implies a in b.r"),
        ("some x: lone A | no x", "some x: set A | lone x and no x"),
        ("sum disj a, b: A | #(a + b)", "sum a: A, b: A | a != b => #(a + b) else 0"),
        ("disj[A, A.r, A.s]", "no A.r & A and no A.s & (A + A.r)"),
        ("A.n.sum.add[0x10]", "plus[int[A.n], 16]"),
        ("r in A -> one A", "(all key: A | one key.r) and r in A -> A"),
        ("r in A lone -> A", "(all value: univ.r | lone r.value) and r in A -> A"),
    ] {
        assert_eq!(lowered(MODEL, text), expected);
    }
}

#[test]
fn equality_compares_sets_unless_both_sides_are_integers() {
    let mut spec = spec(MODEL);
    let mut kind = |text| {
        let expr = spec.parse_expr("expr", text, &[]).unwrap();
        spec[expr].kind.clone()
    };
    assert!(matches!(kind("A.n = 0"), ExprKind::Equal(..)));
    assert!(matches!(kind("1 + 2 = 3"), ExprKind::Equal(..)));
    assert!(matches!(kind("plus[A.n, 0] = #A"), ExprKind::Compare(..)));
}

#[test]
fn types_choose_among_fields_of_one_name() {
    let mut spec =
        spec("sig Key {} sig Door { id: Key, next: lone Door } sig Room { id: set Door, next: lone Room }");
    for (text, expected) in [
        ("Room.id.id", vec!["Door.id", "Room.id"]),
        ("id.Key", vec!["Door.id"]),
        ("id in Room -> Door", vec!["Room.id"]),
        ("Room <: id", vec!["Room.id"]),
        ("~id.Door", vec!["Door.id"]),
        ("#Door.*next", vec!["Door.next"]),
        ("3.next", vec![]),
    ] {
        let expr = spec.parse_expr("expr", text, &[]).unwrap_or_else(|errors| panic!("{errors}"));
        let fields: Vec<_> =
            spec.reads(expr).fields.into_iter().map(|field| spec.field_name(field)).collect();
        assert_eq!(fields, expected, "{text}");
    }
}

#[test]
fn a_field_wins_over_a_library_function() {
    let spec = spec("open util/ordering[N] sig N { next: lone N } fact F { some N.next and some N.prev }");
    assert_eq!(spec.reads(spec.constraints.last().unwrap().formula).fields.len(), 2);
}

#[test]
fn a_result_takes_its_type_from_the_arguments() {
    let model = "sig A { f: seq B, x: A } sig B { x: B } fact F { some A.f.first.x }";
    let spec = spec(model);
    assert_eq!(constraint(&spec, "F"), "some first[A.f].x");
    let reads = spec.reads(spec.constraints.last().unwrap().formula);
    assert_eq!(
        reads.fields.into_iter().map(|field| spec.field_name(field)).collect::<Vec<_>>(),
        ["A.f", "B.x"]
    );
}

#[test]
fn analyses_look_through_calls() {
    let mut spec = spec(
        r#"sig A { var s: String } pred odd { some A and even } pred even { no A or odd }
           pred moves { A.s' = "x" } pred top { odd and moves }"#,
    );
    let recursive = spec.funcs.iter().filter(|func| func.is_recursive).map(|func| func.name.as_str());
    assert_eq!(recursive.collect::<Vec<_>>(), ["odd", "even"]);
    let atom = spec.add_atom_var("A#1", Kind::Univ);
    let expr = spec.parse_expr("expr", "top and all a: A | a = A#1", &[("A#1".into(), atom)]).unwrap();
    assert!(spec.is_temporal(expr));
    assert_eq!(spec.free_vars(expr), [atom]);
    assert_eq!(Vec::from_iter(spec.string_literals([expr])), ["x"]);
}

#[test]
fn atom_names_are_found_outside_strings_and_comments() {
    let text = r#"#Node#3.next + T$0.5 + Key$"a b" + `Vec<u8>#1` + "A#1" + S$-1.f -- B#2"#;
    assert_eq!(embee_spec::atom_names(text), [r#"Key$"a b""#, "Node#3", "S$-1", "T$0.5", "`Vec<u8>#1`"]);
}

struct Program;

impl ForeignNames for Program {
    fn resolve(&mut self, spec: &mut TypedSpec, name: ForeignName) -> Result<Option<ExprId>, Diagnostic> {
        let (text, arity) = match (name.name, name.argument) {
            ("this", None) => ("this", 1),
            ("raw/field", Some(field)) => (field, 2),
            _ => return Ok(None),
        };
        let var = spec.add_var(text, Sort::Relation(arity), name.span);
        Ok(Some(spec.add_expr(ExprKind::Var(var), Sort::Relation(arity), name.span)))
    }

    fn known(&self) -> Vec<String> {
        vec!["this".into()]
    }
}

#[test]
fn a_caller_can_resolve_the_names() {
    let mut spec = TypedSpec::default();
    let text = r#"x = 'rem[this.(raw/field["after"]), 2]' y = 'thys'"#;
    let file = spec.sources.add(SourceFile { name: "map.toml".into(), text: text.into(), builtin: false });
    let expr = spec.parse_foreign(Span { file, start: 5, end: 38 }, &mut Program).unwrap();
    assert_eq!(spec.display(expr), "rem[this.after, 2]");
    let error = spec.parse_foreign(Span { file, start: 45, end: 49 }, &mut Program).unwrap_err().to_string();
    assert!(error.contains("map.toml:1:46") && error.contains("did you mean `this`?"), "{error}");
}

#[test]
fn a_slash_in_a_name_may_have_spaces_and_comments_around_it() {
    let model = "open util / ordering[A] as o sig A { s: seq A }";
    for (spaced, plain) in [
        ("o / first in this / A", "o/first in this/A"),
        ("o /* x/y $ */ / -- z\n last", "o/last"),
        ("seq / Int", "seq/Int"),
        ("1 fun / add fun / max", "1 fun/add fun/max"),
        ("A // o\n + A /* o */", "A + A"),
        ("this / A$s.value", "s"),
    ] {
        assert_eq!(lowered(model, spaced), lowered(model, plain));
    }
}

#[test]
fn a_conditional_sums_its_second_branch_only_after_a_bare_integer() {
    for (first, sort) in [
        ("#A", Sort::Int),
        ("(sum a: A | 1)", Sort::Int),
        ("1 << 2", Sort::Int),
        ("(q => #A else 0)", Sort::Int),
        ("(let k = #A | k)", Sort::Int),
        ("0", Sort::Relation(1)),
        ("plus[#A, 1]", Sort::Relation(1)),
        ("int[A.n]", Sort::Relation(1)),
        ("(q => 0 else #A)", Sort::Relation(1)),
        ("(let k = 1 | k)", Sort::Relation(1)),
    ] {
        let mut spec = spec(MODEL);
        let expr = spec.parse_expr("expr", &format!("p => {first} else A.n"), &[]).unwrap();
        assert_eq!(spec[expr].sort, sort, "{first}");
    }
}
