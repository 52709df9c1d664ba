//! Proptest finds a sequence of operations that breaks a list's specification, and shrinks it.
//!
//! Run it with `cargo run --example shrinking`.

use std::cell::RefCell;
use std::rc::{Rc, Weak};

use proptest::prelude::*;
use proptest::test_runner::{TestError, TestRunner};

#[derive(embee::Snapshot)]
struct Node {
    value: u8,
    next: Option<Rc<RefCell<Node>>>,
    prev: Weak<RefCell<Node>>,
}

#[derive(Default, embee::Snapshot)]
struct List {
    head: Option<Rc<RefCell<Node>>>,
    len: usize,
}

#[derive(Clone, Debug, PartialEq)]
enum Operation {
    Push(u8),
    RemoveSecond,
}

impl List {
    fn push(&mut self, value: u8) {
        let node = Rc::new(RefCell::new(Node { value, next: self.head.take(), prev: Weak::new() }));
        if let Some(next) = &node.borrow().next {
            next.borrow_mut().prev = Rc::downgrade(&node);
        }
        self.head = Some(node);
        self.len += 1;
    }

    /// The bug: the third node's `prev` is left as it was.
    fn remove_second(&mut self) {
        let Some(mut first) = self.head.as_ref().map(|head| head.borrow_mut()) else { return };
        if let Some(second) = first.next.take() {
            first.next = second.borrow_mut().next.take();
            self.len -= 1;
        }
    }
}

fn smallest_failure() -> Option<(String, Vec<Operation>)> {
    let spec = embee::Spec::parse(include_str!("../fixtures/rust/list.als")).unwrap();
    let operation = prop_oneof![any::<u8>().prop_map(Operation::Push), Just(Operation::RemoveSecond)];
    let outcome = TestRunner::deterministic().run(&prop::collection::vec(operation, 0..30), |operations| {
        let mut list = List::default();
        for operation in operations {
            match operation {
                Operation::Push(value) => list.push(value),
                Operation::RemoveSecond => list.remove_second(),
            }
            let report = spec.check_snapshot(&list)?;
            prop_assert!(report.conforms(), "{report}");
        }
        Ok(())
    });
    match outcome {
        Err(TestError::Fail(reason, operations)) => Some((reason.to_string(), operations)),
        _ => None,
    }
}

fn main() {
    if let Some((reason, operations)) = smallest_failure() {
        println!("after {operations:?}:\n{reason}");
    }
}

#[test]
fn the_bug_shrinks_to_three_pushes_and_a_removal() {
    let (reason, operations) = smallest_failure().unwrap();
    assert_eq!(
        operations,
        [Operation::Push(0), Operation::Push(0), Operation::Push(0), Operation::RemoveSecond]
    );
    assert!(reason.contains("LinksMirror"), "{reason}");
}
