//! Several heaps of one run.

use embee_mapping::align;

use crate::support::{dump, dump_with, mapping, tuples};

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
    mapping.map(dump_with(r#""seq": 1,"#, "")).unwrap();
    assert!(mapping.review().to_string().contains("no signature matches"));
    mapping.map(dump_with(r#""seq": 2,"#, "Node {}")).unwrap();
    assert!(mapping.review().items.is_empty());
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
