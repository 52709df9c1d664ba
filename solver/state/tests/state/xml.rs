use embee_spec::TypedSpec;
use embee_state::{Integers, Part, Relation, StateValue, Trace, xml};
use embee_testkit::{CaseOptions, cases, seeds, show_state, spec, state};

const SPEC: &str = "sig Node { link: lone Node, key: lone Int }  sig Leaf extends Node {}";
const INSTANCE: &str = r#"<alloy>
<instance bitwidth="4" maxseq="3">
<sig label="this/Leaf" ID="5" parentID="4"> <atom label="b"/> </sig>
<sig label="this/Node" ID="4" parentID="2"> <atom label="a"/> </sig>
<field label="link" ID="6" parentID="4"> <tuple> <atom label="a"/> <atom label="b"/> </tuple> </field>
<field label="key" ID="7" parentID="4"> <tuple> <atom label="a"/> <atom label="-8"/> </tuple> </field>
<sig label="univ" ID="2" builtin="yes"/>
</instance>
</alloy>"#;

/// Every tuple by name, so that the numbering of atoms does not matter.
fn named(trace: &Trace) -> Vec<Vec<Vec<String>>> {
    let relations =
        trace.states.iter().flat_map(|state| state.sigs.iter().chain(&state.fields).chain([&state.strings]));
    let names = |tuple: Vec<StateValue>| {
        tuple.into_iter().map(|value| trace.states[0].universe.name(value)).collect()
    };
    let sorted =
        |relation: &Relation| std::collections::BTreeSet::from_iter(relation.tuples().into_iter().map(names));
    relations.map(|relation| sorted(relation).into_iter().collect()).collect()
}

fn written_and_read(spec: &TypedSpec, trace: &Trace) -> Trace {
    xml::read(spec, &xml::write(spec, trace, "Run").unwrap()).unwrap()
}

#[test]
fn a_parent_gets_the_atoms_of_its_extensions() {
    let spec = spec(SPEC);
    for text in
        [INSTANCE.to_owned(), format!("<?xml version=\"1.0\"?>\r\n{}", INSTANCE.replace('\n', "\r\n"))]
    {
        let trace = xml::read(&spec, &text).unwrap();
        assert_eq!(
            show_state(&spec, &trace.states[0]),
            "Node = b a\nLeaf = b\nlink = a->b\nkey = a->-8\nInt = 4 3\n"
        );
    }
}

#[test]
fn faults_are_named_and_placed() {
    let spec = spec(SPEC);
    for (old, new, expected) in [
        ("\"-8\"", "\"8\"", "6:67: 8 does not fit the bit width of 4"),
        ("\"-8\"", "\"z\"", "6:67: no signature has the atom \"z\""),
        ("<atom label=\"-8\"/>", "", "6:41: `Node.key` has 2 columns, but this tuple has 1"),
        ("this/Leaf", "this/Laef", "2:1: the instance has no signature `this/Leaf`; it has \"this/Laef\""),
        ("\"key\"", "\"other\"", "4:1: the instance has no field `Node.key`"),
        ("parentID=\"2\"", "parentID=\"5\"", "2:1: the signatures' `parentID`s form a cycle"),
        ("parentID=\"2\"", "parentID=\"9\"", "4:1: no signature has the ID \"9\""),
        (
            "<atom label=\"b\"/> </sig>",
            "<atm label=\"b\"/> </sig>",
            "3:45: `<atm>` does not belong in `<sig>`",
        ),
        (
            "<atom label=\"b\"/> </sig>",
            "<atom label=\"1\"/><atom label=\"b\"/></sig>",
            "4:1: \"1\" is in both `Int` and `Node`",
        ),
        ("maxseq", "tracelength=\"2\" maxseq", "2:1: `tracelength` is 2, but the file has 1"),
        ("maxseq", "looplength=\"2\" maxseq", "2:1: the loop does not fit"),
        ("\"4\" maxseq", "\"31\" maxseq", "2:1: `bitwidth` may be at most 30"),
        ("</instance>\n</alloy>", "", "2:1: the file ends before this `<instance>` is closed"),
        ("<alloy>", "<!DOCTYPE a [<!ENTITY e \"x\">]><alloy>", "1:1: a DOCTYPE is refused"),
        ("\"-8\"", "\"&e;\"", "6:67: bad escape in `label`"),
        ("<alloy>", &"<alloy>".repeat(99), "1:225: elements may nest at most 32 deep"),
    ] {
        let error = xml::read(&spec, &INSTANCE.replace(old, new)).err().map(|error| error.to_string());
        assert!(error.as_ref().is_some_and(|error| error.starts_with(expected)), "{expected}: {error:?}");
    }
}

#[test]
fn what_is_not_var_must_not_change() {
    let (varying, fixed) = (spec("var sig A {}"), spec("sig A {}"));
    let text = xml::write(&varying, &embee_testkit::trace(&varying, &["A = a", "A ="], 0), "").unwrap();
    assert_eq!(
        xml::read(&fixed, &text).err().unwrap().message,
        "`A` changes at step 1, but is not declared `var`"
    );
}

#[test]
fn an_absent_order_is_open_but_for_an_enum() {
    let plain = spec("sig A {}  abstract sig E {}  one sig Y, X extends E {}");
    let ordered = spec("open util/ordering[A]  sig A {}  enum E { X, Y }");
    let text = xml::write(&plain, &state(&plain, "A = a b").into(), "").unwrap();
    let state = xml::read(&ordered, &text).unwrap().states.remove(0);
    let (open, declared): (Vec<_>, Vec<&embee_spec::Ordering>) =
        ordered.orderings.iter().partition(|ordering| state.open.contains(&Part::Field(ordering.next)));
    assert_eq!((open.len(), state.open.len()), (1, 2));
    let names: Vec<_> =
        state[declared[0].next].cells()[1..].iter().map(|&atom| state.universe.name(atom)).collect();
    assert_eq!(names, ["X", "Y"]);
}

#[test]
fn orderings_are_matched_by_their_elements() {
    let one = spec("open util/ordering[A] as p  open util/ordering[B] as q  sig A, B {}");
    let other = spec("open util/ordering[B] as p  open util/ordering[A] as q  sig A, B {}");
    let text = xml::write(&one, &state(&one, "A = a; B = b").into(), "").unwrap();
    let state = xml::read(&other, &text).unwrap().states.remove(0);
    assert_eq!(state.universe.name(state[other.orderings[0].first].cells()[1]), "b");
}

#[test]
fn exact_integers_get_a_width_that_holds_them() {
    let spec = spec(SPEC);
    let trace = written_and_read(&spec, &state(&spec, "Node = a; key = a->128").into());
    assert_eq!(trace.states[0].integers, Integers::Wrapping { bit_width: 9, max_seq: 255 });
    let error = xml::write(&spec, &state(&spec, "Node = a; key = a->4000000000").into(), "").unwrap_err();
    assert_eq!(error.to_string(), "Alloy's integers have at most 30 bits, and 4000000000 needs more");
}

#[test]
fn strings_stay_text() {
    let spec = spec("sig A { name: String }");
    let mut state = state(&spec, "A = a");
    let text = state.universe.string("</alloy> & \"é\"\r\n\u{1b}");
    state.fields[0] = Relation::from_cells(2, vec![StateValue::atom(0), text]);
    state.strings = Relation::singleton(text);
    let trace = state.into();
    assert_eq!(named(&written_and_read(&spec, &trace)), named(&trace));
}

#[test]
fn random_traces_survive_writing_and_reading() {
    let integers = Some(Integers::Wrapping { bit_width: 4, max_seq: 4 });
    for case in cases(40, &CaseOptions { temporal: true, integers, probes: 0, ..CaseOptions::default() }) {
        let read = written_and_read(&case.spec, &case.trace);
        assert_eq!((named(&read), read.loop_start), (named(&case.trace), case.trace.loop_start), "{case}");
    }
}

#[test]
fn damaged_files_give_errors_with_places() {
    let spec = spec("open util/ordering[A]  sig A { var f: A -> Int }  var sig B in A {}  enum E { X }");
    let trace = embee_testkit::trace(&spec, &["A = a b; f = a->b->1", "B = a"], 1);
    let whole = xml::write(&spec, &trace, "").unwrap();
    let pieces = [
        "<",
        ">",
        "\"",
        "/",
        "&",
        "é",
        "-1",
        "99999999999999999999",
        "0",
        "<sig>",
        "</sig>",
        "<!--",
        "<![CDATA[",
    ];
    let mut refused = 0;
    for seed in seeds(1500) {
        let mut rng = fastrand::Rng::with_seed(seed);
        let mut text: Vec<char> = whole.chars().collect();
        for _ in 0..rng.usize(1..4) {
            let start = rng.usize(..text.len());
            let end = (start + [0, 1, 1, 60][rng.usize(..4)]).min(text.len());
            text.splice(start..end, if rng.bool() { pieces[rng.usize(..pieces.len())] } else { "" }.chars());
        }
        if let Err(error) = xml::read(&spec, &String::from_iter(text)) {
            assert!(error.line > 0 && error.column > 0, "seed {seed}: {error}");
            refused += 1;
        }
    }
    assert!(refused > 0);
}
