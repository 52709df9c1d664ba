use std::collections::{BTreeMap, BTreeSet};

use embee::Spec;
use serde::Serialize;

use crate::{broken, panic_message};

#[derive(Serialize)]
enum Shape {
    Circle { radius: u128 },
    Square(i8),
}

#[derive(Serialize)]
enum Color {
    Red,
}

#[derive(Serialize)]
struct Id(u32);

#[derive(Serialize)]
struct Drawing {
    id: Id,
    shapes: Vec<Shape>,
    color: Option<Color>,
    slots: [Option<char>; 3],
    tags: BTreeSet<&'static str>,
    grid: BTreeMap<(u8, u8), bool>,
}

#[test]
fn each_kind_of_serde_value_has_its_meaning() {
    let spec = r#"open util/boolean
        enum Color { Red, Blue }
        sig Cell {}
        abstract sig Shape {}
        sig Circle extends Shape { radius: Int }
        sig Square extends Shape {}
        one sig Drawing { id: Int, shapes: seq Shape, color: lone Color, slots: Int -> lone String, tags: set String, grid: Cell -> one Bool }
        fact { Drawing.id = 4  Drawing.shapes[1] = Square  Drawing.color = Red  Drawing.slots = 2 -> "x"  Drawing.tags = "a" + "b"  #Cell = 2 }
        fact Exact { Circle.radius = 340282366920938463463374607431768211455 }"#;
    let drawing = |radius| Drawing {
        id: Id(4),
        shapes: vec![Shape::Circle { radius }, Shape::Square(1)],
        color: Some(Color::Red),
        slots: [None, None, Some('x')],
        tags: ["a", "b"].into(),
        grid: [((0, 1), true), ((1, 0), false)].into(),
    };
    let spec = Spec::parse(spec).unwrap();
    assert!(broken(spec.check(&drawing(u128::MAX))).is_empty());
    assert_eq!(broken(spec.check(&drawing(u128::MAX - 1))), ["Exact"]);
}

#[test]
fn a_failure_explains_itself_and_saves_the_dump() {
    let spec =
        Spec::parse("sig Circle { radius: Int }  fact Small { all c: Circle | c.radius < 9 }").unwrap();
    let message = panic_message(|| embee::assert_conforms!(spec, &[Shape::Circle { radius: 12 }]));
    assert!(
        message.contains("`c.radius` is 12")
            && message.contains("at value[0]")
            && message.contains("embee check "),
        "{message}"
    );
    let saved = message.split("the dump is ").nth(1).unwrap().split(';').next().unwrap();
    assert_eq!(broken(Ok(spec.check_path(saved))), ["Small"]);
}
