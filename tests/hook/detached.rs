//! Contracts on the objects that a call leaves outside its receiver.

use std::sync::{Arc, Mutex, Weak};
use std::task::{Context, Waker};

use crate::panic_message;

#[derive(Default, embee::Snapshot)]
pub struct Node {
    name: u8,
    parent: Mutex<Weak<Node>>,
}

#[derive(Default, embee::Snapshot)]
pub struct Family {
    head: Arc<Node>,
    children: Vec<Arc<Node>>,
}

#[embee::invariant("fixtures/rust/family.als")]
impl Family {
    #[invariant(contract)]
    pub fn clear(&mut self, is_tidy: bool) {
        for child in self.children.drain(..).filter(|_| is_tidy) {
            *child.parent.lock().unwrap() = Weak::new();
        }
    }

    #[invariant(contract)]
    pub async fn clear_later(&mut self) {
        self.children.clear();
    }

    #[invariant(contract)]
    pub fn adopt(&mut self, other: &mut Self, is_tidy: bool) {
        let from = other;
        self.children.extend(from.children.iter().cloned());
        from.children.retain(|_| !is_tidy);
    }

    #[invariant(contract)]
    pub fn rename(&mut self, name: &u8) {
        Arc::get_mut(&mut self.children[0]).expect("the contract holds no pointer to it").name = *name;
    }
}

fn family() -> Family {
    let head = Arc::new(Node::default());
    let child = Arc::new(Node { name: 1, parent: Mutex::new(Arc::downgrade(&head)) });
    Family { head, children: vec![child] }
}

#[test]
fn a_removed_object_that_is_still_alive_keeps_its_fields() {
    let (mut tidy, mut untidy) = (family(), family());
    let _held = [&tidy, &untidy].map(|family| Arc::clone(&family.children[0]));
    tidy.clear(true);
    assert!(panic_message(|| untidy.clear(false)).contains("contract clear is false"));
    // Nothing else holds this child, so it is gone.
    family().clear(false);
}

#[test]
fn a_borrowed_argument_is_read_again_at_the_exit() {
    family().adopt(&mut family(), true);
    assert!(panic_message(|| family().adopt(&mut family(), false)).contains("contract adopt is false"));
}

#[test]
fn a_pointer_with_one_owner_still_has_one() {
    family().rename(&2);
}

#[test]
fn an_async_method_refuses_what_it_cannot_follow() {
    fn run(future: impl Future + Send) {
        assert!(std::pin::pin!(future).poll(&mut Context::from_waker(Waker::noop())).is_ready());
    }
    run(family().clear_later());
    let mut shared = family();
    let _held = Arc::clone(&shared.children[0]);
    assert!(panic_message(|| run(shared.clear_later())).contains("not `async`"));
}
