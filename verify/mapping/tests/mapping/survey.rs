//! Surveys, and the mapping files that they write.

use embee_mapping::{ClassField, How, MappingSurvey, ProgramClass};

use crate::support::{dump, map, mapping};

const SPEC: &str =
    "enum Color { Red } sig Key {} sig Node { next: lone Node, key: Key } sig List { first: Node }";

fn found(survey: &MappingSurvey<'_>, name: &str) -> (How, String, usize) {
    let found = survey.matches.iter().find(|found| found.name == name).unwrap();
    (found.how, found.program.join(" "), found.count)
}

#[test]
fn a_survey_goes_on_past_a_missing_field() {
    let mapping = mapping(SPEC, "");
    let mut survey = MappingSurvey::new(&mapping);
    survey.add_heap(dump(r#"a.List {"head": null}"#));
    survey.add_heap(dump(r#"a.List {"head": @2}; a.Node {"_next": null, "key": "k"}; Other {}"#));
    assert_eq!(found(&survey, "Node"), (How::Type, "a.Node".into(), 1));
    assert_eq!(found(&survey, "Node.next"), (How::Field, "_next".into(), 0));
    assert_eq!((found(&survey, "Key").0, found(&survey, "List.first").0), (How::Open, How::Failed));
    assert_eq!(survey.errors().items.len(), 1);
    assert_eq!(survey.types["a.List"].fields, [("head".into(), vec!["null".into(), "Node#2".into()])]);
    assert!(survey.types["a.Node"].is_mapped && !survey.types["Other"].is_mapped);
}

#[test]
fn the_written_file_means_the_same() {
    let heap = || dump(r##"a.List {"head": @2}; a.List$Node {"#next": 4, "key": "k", "id": 4}"##);
    let first = mapping(SPEC, "[field]\nList.first = 'head'\n[key]\nNode = 'id'");
    let mut survey = MappingSurvey::new(&first);
    survey.add_heap(heap());
    let file = survey.mapping_file();
    assert!(file.contains("Node = \"a/List/Node\"\n") && file.contains("# Key = "), "{file}");
    let again = map(SPEC, &file, heap()).mapped.state;
    assert_eq!(again.fields, first.map(heap()).unwrap().state.fields);
}

#[test]
fn of_two_classes_with_one_name_the_reachable_one_counts() {
    let class = |name: &str, supers: &[&str], fields: &[(&str, &str)]| ProgramClass {
        name: name.into(),
        supers: supers.iter().map(|&name| name.into()).collect(),
        fields: Vec::from_iter(fields.iter().map(|&(name, ty)| ClassField {
            name: name.into(),
            type_name: ty.into(),
            is_static: false,
        })),
    };
    let mapping = mapping(SPEC, "");
    let mut survey = MappingSurvey::new(&mapping);
    survey.add_classes(&[
        class("a.List", &[], &[("first", "a.Node")]),
        class("a.Node", &["a.Keyed"], &[("next", "a.Node")]),
        class("a.Keyed", &[], &[("key", "int")]),
        class("b.Node", &[], &[]),
    ]);
    assert_eq!(found(&survey, "Node"), (How::Type, "a.Node".into(), 0));
    assert_eq!(found(&survey, "Node.key").0, How::Field);
    assert!(survey.errors().items.is_empty());
}
