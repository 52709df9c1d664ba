use std::sync::Mutex;

use crate::panic_message;

#[derive(Default, embee::Snapshot)]
pub struct Stack {
    items: Vec<i64>,
    size: usize,
}

#[embee::invariant("fixtures/rust/stack.als")]
impl Stack {
    /// The bug: 13 goes to the bottom.
    #[invariant(contract)]
    pub fn push(&mut self, item: i64) {
        self.items.insert(if item == 13 { 0 } else { self.size }, item);
        self.size += 1;
    }

    pub fn pop(&mut self) -> Option<i64> {
        let item = self.items.pop()?;
        self.shrink();
        Some(item)
    }

    /// Called by `pop` while the invariant is broken.
    pub fn shrink(&mut self) {
        self.touch();
        self.size -= 1;
    }

    pub fn touch(&mut self) {}

    pub fn of(items: Vec<i64>, size: usize) -> Result<Self, String> {
        let mut stack = Self { items, size: usize::MAX };
        stack.touch();
        stack.size = size;
        Ok(stack)
    }

    pub fn sized(mut self, size: usize) -> Self {
        self.size = size;
        self
    }

    pub fn resize(&mut self, size: usize) -> &mut Self {
        self.size = size;
        self
    }

    /// The bug: only one item is taken off the other stack's size.
    pub fn drain(&mut self, other: &mut Self) {
        self.items.append(&mut other.items);
        self.size = self.items.len();
        other.touch();
        other.size -= 1;
    }

    /// The bug: it counts a copy of 13 twice.
    pub fn duplicate(&mut self) -> Option<&i64> {
        let top = *self.items.last()?;
        self.items.push(top);
        self.touch();
        self.size += 1 + usize::from(top == 13);
        self.items.last()
    }

    pub fn iter(&self) -> impl Iterator<Item = &i64> {
        self.items.iter()
    }

    pub fn items(&mut self) -> &mut Vec<i64> {
        &mut self.items
    }

    #[invariant(skip)]
    pub fn forget(&mut self) {
        self.size = 0;
    }

    #[invariant(contract)]
    pub fn peek(&self) -> Option<i64> {
        self.items.last().copied()
    }
}

#[derive(Default, embee::Snapshot)]
#[snapshot(rename = "Stack")]
pub struct SharedStack {
    items: Mutex<Vec<i64>>,
    size: Mutex<usize>,
}

#[embee::invariant("fixtures/rust/stack.als")]
impl SharedStack {
    /// The bug: 13 is not counted.
    pub fn add(&self, item: i64, halfway: impl FnOnce()) {
        self.items.lock().unwrap().push(item);
        halfway();
        *self.size.lock().unwrap() += usize::from(item != 13);
    }

    pub fn size(&self) -> usize {
        *self.size.lock().unwrap()
    }
}

#[test]
fn constructors_and_builders_are_checked_once_they_are_done() {
    let mut stack = Stack::of(vec![1], 1).unwrap().sized(1);
    assert!(panic_message(|| _ = stack.resize(1).resize(2)).contains("SizeIsCount"));
    assert!(panic_message(|| _ = Stack::of(vec![1], 2)).contains("SizeIsCount"));
    assert!(panic_message(|| _ = Stack::default().sized(1)).contains("SizeIsCount"));
}

#[test]
fn another_instance_is_checked_when_the_outermost_call_ends() {
    let mut stack = Stack::default();
    stack.drain(&mut Stack::of(vec![1], 1).unwrap());
    assert!(panic_message(|| stack.drain(&mut Stack::of(vec![1, 2], 2).unwrap())).contains("SizeIsCount"));
}

#[test]
fn after_a_shared_borrow_the_check_waits_for_the_next_call() {
    let (mut right, mut wrong) = (Stack::of(vec![1], 1).unwrap(), Stack::of(vec![13], 1).unwrap());
    assert_eq!((right.duplicate(), wrong.duplicate()), (Some(&1), Some(&13)));
    assert_eq!(right.iter().count(), 2);
    assert!(panic_message(|| _ = wrong.iter()).contains("SizeIsCount"));
}

#[test]
fn a_change_through_a_shared_reference_is_checked_unless_another_call_overlaps_it() {
    let stack = SharedStack::default();
    stack.add(1, || std::thread::scope(|scope| _ = scope.spawn(|| stack.add(2, || {}))));
    let guard = stack.items.lock().unwrap();
    assert_eq!(stack.size(), 2);
    drop(guard);
    assert!(panic_message(|| stack.add(13, || {})).contains("SizeIsCount"));
    assert_eq!(stack.size(), 2, "a call that changes nothing is not blamed");
}

#[test]
fn only_the_outermost_public_call_is_checked() {
    let mut stack = Stack::default();
    assert_eq!(stack.pop(), None);
    [1, 2].into_iter().for_each(|item| stack.push(item));
    assert_eq!(stack.pop(), Some(2));
    assert!(panic_message(|| stack.shrink()).contains("SizeIsCount"));
}

#[test]
fn skipped_and_mutably_borrowing_methods_are_left_alone() {
    let mut stack = Stack::default();
    stack.items().push(1);
    stack.forget();
    assert!(panic_message(|| stack.touch()).contains("SizeIsCount"));
}

#[test]
fn a_contract_catches_a_well_formed_but_wrong_state() {
    let mut stack = Stack::default();
    stack.push(1);
    assert!(panic_message(|| stack.push(13)).contains("contract push is false"));
    assert!(panic_message(|| _ = stack.peek()).contains("no [[contract]]"));
}
