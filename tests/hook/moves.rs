//! Contracts on objects that move in memory, and on calls that panic.

use std::sync::LazyLock;

use embee::Spec;

use crate::panic_message;

#[derive(embee::Snapshot)]
pub struct Order {
    id: i64,
    total: i64,
}

#[derive(embee::Snapshot)]
pub struct Book {
    orders: Vec<Order>,
}

#[embee::invariant("fixtures/rust/orders.als")]
impl Book {
    /// The bugs: 13 goes to the front, and 14 is stored although it is refused.
    #[invariant(contract)]
    pub fn add(&mut self, order: Order) {
        let id = order.id;
        assert!(id < 100, "{}", "full");
        self.orders.insert(if id == 13 { 0 } else { self.orders.len() }, order);
        assert!(id != 14, "{}", "full");
    }

    #[invariant(contract)]
    pub fn take(&mut self) -> Order {
        self.orders.remove(0)
    }

    #[invariant(contract)]
    pub fn discount(&mut self, amount: i64) {
        self.orders =
            self.orders.iter().map(|order| Order { total: order.total - amount, ..*order }).collect();
    }

    #[invariant(contract)]
    pub fn swap(&mut self) {
        self.orders.swap(0, 1);
    }
}

static KEYED: LazyLock<Spec> = LazyLock::new(|| {
    let folder = tempfile::tempdir().unwrap();
    let mapping = folder.path().join("keyed.toml");
    let contract = "[[contract]]\nat = \"Keyed.discount\"\npred = \"neverLower\"";
    std::fs::write(&mapping, format!("[key]\nOrder = \"id\"\n{contract}")).unwrap();
    Spec::from_file("fixtures/rust/orders.als").mapping(mapping).load().unwrap()
});

#[derive(embee::Snapshot)]
#[snapshot(rename = "Book")]
pub struct Keyed {
    orders: Vec<Order>,
}

#[embee::invariant(KEYED)]
impl Keyed {
    #[invariant(contract)]
    pub fn discount(&mut self, amount: i64) {
        self.orders =
            self.orders.iter().rev().map(|order| Order { total: order.total - amount, ..*order }).collect();
    }
}

fn order(id: i64) -> Order {
    Order { id, total: 10 * id }
}

fn book(size: i64) -> Book {
    Book { orders: (1..=size).map(order).collect() }
}

#[test]
fn an_object_that_only_moves_is_still_the_same() {
    let mut grown = book(0);
    (1..=9).for_each(|id| grown.add(order(id)));
    (1..=9).for_each(|id| assert_eq!(grown.take().id, id));
    assert!(panic_message(|| book(2).add(order(13))).contains("contract add is false"));
    assert!(panic_message(|| book(2).swap()).contains("contract unchanged is false"));
}

#[test]
fn an_object_that_moves_and_changes_needs_a_key() {
    assert!(panic_message(|| book(2).discount(1)).contains("under [key]"));
    assert!(panic_message(|| book(1).add(order(1))).contains("under [key]"), "twins cannot be told apart");
    let keyed = || Keyed { orders: book(2).orders };
    keyed().discount(-1);
    assert!(panic_message(|| keyed().discount(1)).contains("contract neverLower is false"));
}

#[test]
fn a_panic_is_checked_against_throws_and_then_goes_on() {
    assert_eq!(panic_message(|| book(1).add(order(100))), "full");
    assert!(panic_message(|| book(1).add(order(14))).contains("contract refused is false"));
    assert!(panic_message(|| _ = book(0).take()).contains("removal index"), "it has no `throws`");
}
