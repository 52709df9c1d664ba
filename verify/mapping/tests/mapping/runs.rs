//! Several heaps of one run.

use embee_mapping::{Evidence, Extent, Identity, Mapped, align};

use crate::support::{dump, dump_with, json, mapping, tuples};

#[test]
fn atoms_are_matched_by_id_or_value_and_ordered_together() {
    let mapping = mapping("open util/ordering[Key] sig Key {} sig Set { keys: set Key, name: String }", "");
    let before = mapping.map(dump(r#"Set {"keys": ["c", "a"], "name": "x"}"#)).unwrap();
    let after =
        mapping.map(dump(r#"Set {"name": "x", "keys": ["b", "c"]}; Set {"keys": [], "name": "y"}"#)).unwrap();
    let (spec, aligned) = (mapping.spec(), align(mapping.spec(), &[&before, &after]));
    let [first, second] = &aligned.states[..] else { panic!("two states") };
    assert_eq!(first.universe.atom_count(), 6);
    assert_eq!(tuples(spec, second, "Set.keys"), r#"Set#1>Key$"b" Set#1>Key$"c""#);
    assert!(second.fields[1].contains(&first.fields[1].tuples()[0]));
    assert_eq!(tuples(spec, first, "Ord.Next"), r#"Ord>Key$"a">Key$"b" Ord>Key$"b">Key$"c""#);
}

#[test]
fn one_step_may_be_empty_but_not_the_whole_run() {
    let mapping = mapping("sig Node {}", "");
    let (all, later) = (Evidence::new(&mapping), Evidence::new(&mapping));
    all.note(&mapping.map(dump_with(r#""seq": 1,"#, "")).unwrap());
    assert!(all.review(Extent::Part).to_string().contains("no signature matches"));
    later.note(&mapping.map(dump_with(r#""seq": 2,"#, "Node {}")).unwrap());
    all.absorb(&later);
    assert!(all.review(Extent::Whole).items.is_empty());
}

#[test]
fn a_review_does_not_depend_on_what_was_mapped_before() {
    let mapping = mapping("sig Order {} sig Line {}", "");
    let passes = ["Order {}; Lines {}", "Order {}; Line {}", "Order {}; Lines {}"].map(|objects| {
        let evidence = Evidence::new(&mapping);
        evidence.note(&mapping.map(dump(objects)).unwrap());
        !evidence.review(Extent::Part).to_string().contains("error")
    });
    assert_eq!(passes, [false, true, false]);
}

#[test]
fn a_json_object_is_known_by_its_key_or_its_path_and_never_by_its_position() {
    let mapping = mapping("sig Root, shop, orders, address, notes {}", "[key]\norders = 'id'");
    let [before, after] = [
        r#"{"notes": [{}], "shop": {"orders": [{"id": 7, "address": {}}, {"id": 8, "address": {}}]}}"#,
        r#"{"shop": {"orders": [{"id": 8, "address": {}}]}}"#,
    ]
    .map(|text| mapping.map(json(text)).unwrap());
    let of = |mapped: &Mapped, name: &str| mapped.identity(mapped.state.universe.find_atom(name).unwrap());
    for (old, new) in
        [("Root#1", "Root#1"), ("shop#3", "shop#2"), ("orders#6", "orders#3"), ("address#7", "address#4")]
    {
        assert_eq!(of(&before, old), of(&after, new));
        assert!(matches!(of(&before, old), Identity::Object(_)));
    }
    assert_ne!(of(&before, "address#5"), of(&after, "address#4"));
    assert!(matches!(of(&before, "notes#2"), Identity::Position(_)));
}

#[test]
fn heaps_of_many_shapes_are_mapped_from_several_threads() {
    let mapping = mapping("sig Node { size: Int }", "");
    let work = || {
        for extra in 0..100 {
            let mapped = mapping.map(dump(&format!(r#"Node {{"f{extra}": 0, "size": {extra}}}"#))).unwrap();
            assert_eq!(tuples(mapping.spec(), &mapped.state, "Node.size"), format!("Node#1>{extra}"));
        }
    };
    std::thread::scope(|scope| drop([scope.spawn(work), scope.spawn(work)]));
}
