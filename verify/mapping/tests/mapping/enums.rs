//! An enum constant is a name, which may have fields. No signature stays empty because a value is no object.

use std::sync::Arc;

use embee_heap::Heap;
use embee_mapping::Extent;

use crate::support::{dump, dump_with, json, map, refuses, review};

/// A shop on `EARTH`, with more objects after it.
fn shop(more: &str) -> Arc<Heap> {
    dump_with(
        r#""types": {"Planet": {"inline": true, "supers": ["Body"]}, "Moon": {"inline": true}},"#,
        &format!(
            r#"Shop {{"home": {{"enum": "EARTH", "object": @2}}}};
            Planet {{"mass": 6, "rocky": true, "$constant": {{"enum": "EARTH"}}}};
            Planet {{"mass": 1898, "rocky": false, "$constant": {{"enum": "JUPITER"}}}};{more}"#
        ),
    )
}

const MASSES: &str = r#"Planet$"EARTH">6 Planet$"JUPITER">1898"#;
const NAMESAKE: &str = r#"Moon {"mass": 7, "$constant": {"enum": "EARTH"}}"#;

#[test]
fn a_signature_with_fields_takes_all_the_constants_of_its_enum() {
    let spec = "sig Planet { mass: Int } sig Rocky in Planet {} sig Shop { home: Planet }";
    map(spec, "", shop(NAMESAKE))
        .has("Planet.mass", MASSES)
        .has("Rocky", r#"Planet$"EARTH""#)
        .has("Shop.home", r#"Shop#1>Planet$"EARTH""#)
        .is_accepted();
    map("sig Planet { mass: Int }", "", shop("")).has("Planet.mass", MASSES);
    map("sig Star { mass: Int }", "sig.Star = 'Planet'", shop(""))
        .has("Star", r#"Star$"EARTH" Star$"JUPITER""#);
    map("sig Body { mass: Int }", "", shop(r#"Body {"mass": 1}"#))
        .has("Body", r#"Body#4 Body$"EARTH" Body$"JUPITER""#);
}

#[test]
fn the_base_that_a_language_gives_its_enums_matches_no_signature() {
    let heap = dump_with(
        r#""types": {"app.Right": {"inline": true, "supers": ["enum.Flag", "enum.Enum"]}},"#,
        r#"Shop {}; app.Right {"$constant": {"enum": "READ"}}"#,
    );
    map("sig Shop {} sig Flag { on: Int }", "", heap).has("Flag", "").is_accepted();
}

#[test]
fn an_extension_takes_the_constant_of_its_name() {
    map("abstract sig Planet { mass: Int } one sig Earth, Jupiter extends Planet {}", "", shop(""))
        .has("Earth", r#"Planet$"EARTH""#)
        .has("Planet.mass", MASSES);
}

#[test]
fn names_alone_match_as_they_do_without_objects() {
    map("enum Planet { Earth, Venus } sig Shop { home: Planet }", "", shop(""))
        .has("Planet", "Earth Venus")
        .has("Shop.home", "Shop#1>Earth");
    map("sig Planet {} sig Shop { home: Planet }", "", shop("")).has("Planet", r#"Planet$"EARTH""#);
}

#[test]
fn an_open_signature_and_an_expression_read_the_fields_of_a_constant() {
    let open = "sig Place { mass: Int } sig Shop { home: Place }";
    map(open, "", shop("")).has("Place.mass", r#"Place$"EARTH">6"#);
    let (spec, line) = ("sig Shop { weight: Int }", "field.Shop.weight = 'this.home.mass'");
    map(spec, line, shop("")).has("Shop.weight", "Shop#1>6").doubts(&[]);
    map(spec, "field.Shop.weight = 'sum p: Planet | p.mass'", shop("")).has("Shop.weight", "Shop#1>1904");
    // Two enums have an `EARTH`, and its name does not say which is meant.
    map(spec, line, shop(NAMESAKE)).doubts(&["Shop.weight"]);
    map(open, "", shop(NAMESAKE)).doubts(&["Place.mass"]);
}

#[test]
fn a_signature_that_means_a_value_is_refused() {
    refuses("sig Shop {} sig Planets { moons: Int }", "", shop(""), &["did you mean `Planet`"]);
    refuses("sig Shop {} sig World { mass: Int }", "", shop(""), &["which has its fields"]);
    let mail = || dump_with(r#""types": {"app.Email": {"inline": true}},"#, r#"User {"email": "ann"}"#);
    refuses("sig User {} sig Email { domain: String }", "", mail(), &["plain value"]);
    map("sig User { email: Email } sig Email {}", "", mail()).has("Email", r#"Email$"ann""#).is_accepted();
}

#[test]
fn an_extension_that_is_named_like_a_constant_is_refused() {
    let failed = || dump(r#"Job {"state": {"enum": "FAILED"}}"#);
    let states = "sig Job {} abstract sig State {} sig Failed, Done extends State {}";
    assert!(review(states, "", [failed()]).contains("one sig Failed"));
    // Once a sibling has matched a class, the constant is only a namesake.
    let beside_class = review(states, "", [failed(), dump("Job {}; Done {}")]);
    assert!(!beside_class.contains("error: "), "{beside_class}");
    assert!(!map(states, "", failed()).review(Extent::Part).contains("error: "));
    let open = "sig Root { state: State } sig State {} sig Failed extends State {}";
    refuses(open, "", json(r#"{"state": "failed"}"#), &["one sig Failed"]);
    map(open, "", json(r#"{"state": "done"}"#)).is_accepted();
}
