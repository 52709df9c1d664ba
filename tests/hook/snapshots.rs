use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::sync::{Arc, Mutex, Weak};

use embee::{Snapshot, Spec, Verdict, Walker};

use crate::broken;

fn nodes(fact: &str) -> Spec {
    Spec::parse(format!("sig Node {{ next: set Node }}  fact F {{ {fact} }}")).unwrap()
}

#[test]
fn shared_objects_are_one_and_equal_objects_are_two() {
    #[derive(Snapshot)]
    struct Node {
        next: Vec<Rc<Node>>,
    }
    let leaf = || Rc::new(Node { next: Vec::new() });
    let shared = leaf();
    assert!(
        broken(nodes("#Node = 2").check_snapshot(&Node { next: vec![shared.clone(), shared] })).is_empty()
    );
    assert!(broken(nodes("#Node = 3").check_snapshot(&Node { next: vec![leaf(), leaf()] })).is_empty());
}

#[test]
fn a_cycle_through_locks_and_weak_links_is_seen() {
    #[derive(Snapshot)]
    struct Node {
        next: Weak<Mutex<Node>>,
    }
    let first = Arc::new(Mutex::new(Node { next: Weak::new() }));
    let second = Arc::new(Mutex::new(Node { next: Arc::downgrade(&first) }));
    let spec = nodes("no iden & ^next");
    assert!(broken(spec.check_snapshot(&second)).is_empty());
    first.lock().unwrap().next = Arc::downgrade(&second);
    assert_eq!(broken(spec.check_snapshot(&second)), ["F"]);
    let _held = first.lock().unwrap();
    assert_eq!(spec.check_snapshot(&second).unwrap().verdict(), Verdict::Undecided);
}

#[test]
fn an_arena_of_references_keeps_its_cycles() {
    #[derive(Snapshot, Default)]
    struct Node<'a> {
        next: Cell<Option<&'a Node<'a>>>,
    }
    let arena: [Node<'_>; 3] = Default::default();
    (0..3).for_each(|index| arena[index].next.set(Some(&arena[(index + 1) % 3])));
    assert!(broken(nodes("#Node = 3 and all n: Node | n.^next = Node").check_snapshot(&arena)).is_empty());
}

#[test]
fn copies_and_empty_structs_are_distinct_objects() {
    #[derive(Snapshot, Clone, Copy)]
    struct Point(i32);
    #[derive(Snapshot)]
    struct Unit;
    let spec = Spec::parse("sig Point {} sig Unit {} fact { #Point = 2 and #Unit = 2 }").unwrap();
    assert!(
        broken(spec.check_snapshot(&([Cell::new(Point(1)), Cell::new(Point(1))], [Unit, Unit]))).is_empty()
    );
}

#[test]
fn a_borrowed_cell_is_undecided() {
    #[derive(Snapshot)]
    struct Node {
        next: RefCell<Vec<Node>>,
    }
    let node = Node { next: RefCell::default() };
    let _borrowed = node.next.borrow_mut();
    assert_eq!(nodes("no next").check_snapshot(&node).unwrap().verdict(), Verdict::Undecided);
}

#[test]
fn attributes_skip_and_rename_and_enums_form_a_hierarchy() {
    struct Opaque;
    struct Email(&'static str);
    impl Snapshot for Email {
        fn snapshot(&self, walker: &mut Walker) -> embee::Value {
            self.0.to_lowercase().snapshot(walker)
        }
    }
    #[derive(Snapshot)]
    #[snapshot(rename = "Expr")]
    enum Term<T, S> {
        #[snapshot(rename = "Leaf")]
        Value(#[snapshot(rename = "text")] T, #[snapshot(skip)] S),
        Sum {
            r#left: Box<Term<T, S>>,
            right: Box<Term<T, S>>,
        },
        Zero,
    }
    let term = Term::Sum { left: Box::new(Term::Value(Email("A@b"), Opaque)), right: Box::new(Term::Zero) };
    let spec = "abstract sig Expr {}  one sig Zero extends Expr {}  sig Leaf extends Expr { text: String }  sig Sum extends Expr { left, right: Expr }
        fact { Sum.left.text = \"a@b\" and Sum.right = Zero }";
    assert!(broken(Spec::parse(spec).unwrap().check_snapshot(&term)).is_empty());
}

#[test]
fn a_long_list_does_not_overflow_the_stack() {
    #[derive(Snapshot, serde::Serialize)]
    struct Node {
        next: Option<Box<Node>>,
    }
    let mut list = (1..50_000).fold(Node { next: None }, |rest, _| Node { next: Some(Box::new(rest)) });
    let spec = nodes("#Node = 50000");
    assert!(broken(spec.check_snapshot(&list)).is_empty() && broken(spec.check(&list)).is_empty());
    while let Some(rest) = list.next {
        list = *rest;
    }
}
