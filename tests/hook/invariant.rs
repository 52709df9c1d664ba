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

#[test]
fn only_the_outermost_public_call_is_checked() {
    let mut stack = Stack::default();
    assert_eq!(stack.pop(), None);
    [1, 2].into_iter().for_each(|item| stack.push(item));
    assert_eq!(stack.pop(), Some(2));
    assert!(panic_message(|| stack.shrink()).contains("SizeIsCount"));
}

#[test]
fn skipped_and_borrowing_methods_are_left_alone() {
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
