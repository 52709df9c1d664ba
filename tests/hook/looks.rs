//! Changes that no watched method makes, and the account of the methods.

use std::sync::LazyLock;

use embee::Spec;

use crate::panic_message;

const STACK: &str =
    "sig Stack { items: seq Int, size: Int }  fact SizeIsCount { all s: Stack | s.size = #s.items }";

static SPEC: LazyLock<Spec> = LazyLock::new(|| Spec::parse(STACK).unwrap());

#[derive(Default, embee::Snapshot)]
#[snapshot(call = "size")]
pub struct Stack {
    pub items: Vec<i64>,
    size: usize,
}

#[embee::invariant(SPEC)]
impl Stack {
    pub fn size(&self) -> usize {
        self.size
    }

    pub fn items(&mut self) -> &mut Vec<i64> {
        &mut self.items
    }

    pub fn clear(&mut self) {
        *self = Self::default();
    }

    pub fn into_items(self) -> Vec<i64> {
        self.items
    }

    #[invariant(skip)]
    pub fn recount(&mut self) {
        self.size += self.items.len() - self.size();
    }

    #[cfg(any())]
    pub fn absent(&mut self) {}
}

fn broken(item: i64) -> Stack {
    let mut stack = Stack::default();
    stack.items().push(item);
    stack
}

#[test]
fn a_change_from_outside_is_found_as_the_next_call_starts() {
    assert!(panic_message(|| broken(1).clear()).contains("SizeIsCount"));
    assert!(panic_message(|| _ = broken(2).into_items()).contains("SizeIsCount"));
    assert!(panic_message(|| _ = Stack { items: vec![3], size: 0 }.size()).contains("SizeIsCount"));
}

#[test]
fn a_skipped_method_or_a_capture_may_call_a_getter_on_a_broken_value() {
    let mut stack = broken(4);
    assert!(!SPEC.check_snapshot(&stack).unwrap().conforms());
    stack.recount();
    assert_eq!(stack.size(), 1);
}

#[embee::invariant(SPEC)]
#[derive(serde::Serialize)]
#[serde(rename = "Stack")]
pub struct Dropped {
    items: Vec<i64>,
    size: usize,
}

#[embee::invariant(SPEC)]
impl Dropped {
    pub fn into_items(mut self) -> Vec<i64> {
        std::mem::take(&mut self.items)
    }
}

#[derive(embee::Snapshot)]
#[snapshot(rename = "Stack")]
pub struct Emptied {
    items: Vec<i64>,
    size: usize,
}

#[embee::invariant(SPEC)]
impl Drop for Emptied {
    fn drop(&mut self) {
        self.items.clear();
    }
}

#[test]
fn a_value_gets_a_last_look_before_it_is_dropped() {
    drop(Emptied { items: vec![5], size: 1 });
    assert!(panic_message(|| drop(Emptied { items: vec![6], size: 0 })).contains("SizeIsCount"));
    assert!(panic_message(|| drop(Dropped { items: vec![7], size: 0 })).contains("SizeIsCount"));
    assert_eq!(Dropped { items: vec![8], size: 1 }.into_items(), [8], "its remains are not looked at");
    let unwinding = || {
        let _broken = Dropped { items: vec![9], size: 0 };
        panic!("{}", String::from("the test's own"));
    };
    assert_eq!(panic_message(unwinding), "the test's own");
}

#[test]
fn a_signature_for_a_type_that_is_written_as_a_value_is_refused() {
    #[derive(serde::Serialize)]
    struct Price(i64);
    #[derive(serde::Serialize, embee::Snapshot)]
    enum Level {
        Low,
    }
    #[derive(serde::Serialize, embee::Snapshot)]
    struct Item<T> {
        part: T,
    }
    let spec = |text| Spec::parse(format!("sig Item {{}} {text}")).unwrap();
    let refusal = |text, item: &dyn Fn(&Spec)| panic_message(|| item(&spec(text)));
    let price = |spec: &Spec| embee::assert_conforms!(spec, &Item { part: Price(-1) });
    let level = |spec: &Spec| embee::assert_conforms!(spec, &Item { part: Level::Low });
    assert!(refusal("sig Price { cents: Int }", &price).contains("plain value"));
    assert!(refusal("sig Level { weight: Int }", &level).contains("plain value"));
    assert!(
        refusal("abstract sig Level {} sig Low extends Level {} fact { no Low }", &level).contains("one sig")
    );
}

pub struct Unbounded<T>(T);

#[embee::invariant(SPEC)]
impl<T> Unbounded<T> {
    pub fn get(&self) -> &T {
        &self.0
    }

    pub fn into_inner(self) -> T {
        self.0
    }
}

#[test]
fn a_block_without_the_bounds_for_a_capture_compiles() {
    assert_eq!(*Unbounded(1).get(), Unbounded(1).into_inner());
}

static COUNTED: LazyLock<Spec> = LazyLock::new(|| Spec::parse("sig Counter { count: Int }").unwrap());

#[derive(Default, embee::Snapshot)]
pub struct Counter {
    count: i64,
}

#[embee::invariant(COUNTED)]
impl Counter {
    pub fn add(&mut self) {
        self.count += 1;
    }

    pub fn add_two(&mut self) {
        self.add();
        self.add();
    }
}

#[test]
fn the_review_lists_the_methods_that_were_never_called_from_outside() {
    let mut counter = Counter::default();
    counter.add_two();
    assert_eq!(COUNTED.review().never_hit(), ["Counter.add"]);
    counter.add();
    assert_eq!(COUNTED.review().never_hit(), [""; 0]);
}

#[test]
fn a_remembered_verdict_serves_only_an_equal_value() {
    let (spec, mut stack) = (Spec::parse(STACK).unwrap(), Stack::default());
    (0..3).for_each(|_| embee::assert_conforms!(spec, &stack));
    stack.size = 1;
    for _ in 0..2 {
        assert!(panic_message(|| embee::assert_conforms!(spec, &stack)).contains("SizeIsCount"));
    }
}
