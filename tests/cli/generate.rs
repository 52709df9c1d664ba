//! `embee generate`, and generated states as Rust values.

use std::collections::BTreeMap;

use embee::{Spec, Verdict};
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::support::{Scratch, embee, fixture};

const TREES: &str = "fixtures/generate/binary-tree.als";

#[test]
fn counts_follow_the_options() {
    let count =
        |more: &[&str]| embee(&[&["generate", TREES, "--scope=exactly 5 Node", "--count"], more].concat());
    assert_eq!(count(&[]).exits(0).stdout, "42\n");
    assert_eq!(count(&["--pred=Full"]).exits(0).stdout, "2\n");
    assert_eq!(
        count(&["--limit=7", "--format=json"]).exits(0).json(),
        json!({"embee": 1, "count": 7, "complete": false, "reason": null})
    );
    count(&["--timeout=0.000001"]).exits(3).says("at least 0");
    embee(&["generate", "fixtures/solve/jobs.als"]).exits(2).says("jobs.als:3:");
}

#[test]
fn generated_states_conform() {
    let (scratch, spec) = (Scratch::with(&[]), fixture("generate/binary-tree.als"));
    scratch.embee(&["generate", &spec, "--scope=4", "--output=all.jsonl"]).exits(0);
    scratch.embee(&["generate", &spec, "--scope=4", "--sample=5", "--seed=3", "-o", "some"]).exits(0);
    for (dumps, count) in [("all.jsonl", 22), ("some", 5)] {
        let report = scratch.embee(&["check", &spec, dumps, "--format=json"]).exits(0).json();
        assert_eq!(report["dumps"].as_array().unwrap().len(), count);
    }
    scratch.embee(&["generate", &spec, "-o", "some"]).exits(2).says("not empty");
}

#[test]
fn a_closed_pipe_ends_a_vast_search() {
    let script = format!(
        "embee generate '{}' --scope 'exactly 18 Node' | head -n 2 | wc -l",
        fixture("generate/binary-tree.als")
    );
    assert_eq!(Scratch::with(&[]).sh(&script).exits(0).stdout.trim(), "2");
}

#[test]
fn states_become_enums_maps_and_sequences() {
    #[derive(Debug, Deserialize, PartialEq)]
    enum Shape {
        Dot,
        Line { length: u8 },
    }
    #[derive(Debug, Deserialize, PartialEq)]
    struct Page {
        shapes: Vec<Shape>,
        ink_used: BTreeMap<u8, String>,
    }
    let source = r#"open util/ordering[Pen] sig Pen {}
        abstract sig Shape {} one sig Dot extends Shape {} one sig Line extends Shape { length: Int } { length = 5 }
        one sig Page { shapes: seq Shape, inkUsed: Pen -> String } { shapes = 0 -> Line + 1 -> Dot and inkUsed = ordering/last -> "blue" }"#;
    let spec = Spec::parse(source).unwrap();
    let expected = Page {
        shapes: vec![Shape::Line { length: 5 }, Shape::Dot],
        ink_used: [(2, "blue".to_owned())].into(),
    };
    assert_eq!(spec.generate::<Page>("3").unwrap(), [expected]);
    assert!(spec.generate::<Page>("1").unwrap_err().to_string().contains("no state conforms"));
    assert!(spec.generate::<Tree>("3").unwrap_err().to_string().contains("no signature is called `Tree`"));
}

// As the manual shows them.
#[rustfmt::skip]
#[derive(Clone, Debug, Deserialize, Serialize)]
struct Tree { root: Option<Box<Node>> }
#[rustfmt::skip]
#[derive(Clone, Debug, Deserialize, Serialize)]
struct Node { key: i8, red: bool, left: Option<Box<Node>>, right: Option<Box<Node>> }

type Link = Option<Box<Node>>;

impl Tree {
    fn remove(&mut self, key: i8) {
        remove(&mut self.root, key, false);
    }
}

impl Node {
    fn child(&mut self, right: bool) -> &mut Link {
        if right { &mut self.right } else { &mut self.left }
    }

    fn has_red(&mut self, right: bool) -> bool {
        self.child(right).as_ref().is_some_and(|child| child.red)
    }

    /// Lifts the child on that side into this node's place and colour, and makes this node red.
    fn lift(&mut self, right: bool) {
        let mut other = self.child(right).take().unwrap();
        *self.child(right) = other.child(!right).take();
        (other.red, self.red) = (self.red, true);
        std::mem::swap(self, &mut other);
        *self.child(!right) = Some(other);
    }

    /// Mends the loss of a black node on one side. Returns whether the whole subtree is now short of one.
    fn mend(&mut self, short: bool, buggy: bool) -> bool {
        if self.has_red(!short) {
            self.lift(!short);
            return self.child(short).as_mut().unwrap().mend(short, buggy);
        }
        let sibling = self.child(!short).as_mut().unwrap();
        if !sibling.has_red(!short) {
            // The planted bug overlooks a red nephew on the near side.
            if buggy || !sibling.has_red(short) {
                sibling.red = true;
                return !std::mem::take(&mut self.red);
            }
            sibling.lift(short);
        }
        self.lift(!short);
        self.left.iter_mut().chain(&mut self.right).for_each(|child| child.red = false);
        false
    }
}

/// Returns whether the subtree has lost a black node.
fn remove(link: &mut Link, mut key: i8, buggy: bool) -> bool {
    let Some(node) = link else { return false };
    if node.key == key {
        let (Some(_), Some(right)) = (&node.left, &node.right) else {
            let was_red = node.red;
            *link = node.left.take().or(node.right.take());
            return !was_red && !link.as_mut().is_some_and(|child| std::mem::take(&mut child.red));
        };
        key = std::iter::successors(Some(right), |next| next.left.as_ref()).last().unwrap().key;
        node.key = key;
    }
    let side = key >= node.key;
    remove(node.child(side), key, buggy) && node.mend(side, buggy)
}

#[test]
fn every_small_tree_finds_a_planted_bug_in_removal() {
    let path = fixture("generate/red-black.als");
    let trees: Vec<Tree> = Spec::from_file(&path).pred("DenseKeys").load().unwrap().generate("6").unwrap();
    assert_eq!(trees.len(), 1 + 1 + 2 + 2 + 4 + 8 + 16);
    let spec = Spec::load(path).unwrap();
    let violations = |buggy| {
        let removals = trees.iter().flat_map(|tree| (0..6).map(move |key| (tree.clone(), key)));
        let reports = removals.map(|(mut tree, key)| {
            remove(&mut tree.root, key, buggy);
            spec.check(&tree).unwrap()
        });
        let failed = reports.filter(|report| report.verdict() != Verdict::Conforms);
        failed.map(|report| report.violations()[0].constraint.clone()).collect::<Vec<_>>()
    };
    assert_eq!(violations(false), [""; 0]);
    assert_eq!(violations(true).first().map(String::as_str), Some("Colours"));
}

#[test]
fn the_manuals_loop_passes_without_the_bug() -> Result<(), embee::Error> {
    let inputs = embee::Spec::from_file("fixtures/generate/red-black.als").pred("DenseKeys").load()?;
    for tree in inputs.generate::<Tree>("6")? {
        for key in 0..6 {
            let mut tree = tree.clone();
            tree.remove(key);
            embee::assert_conforms!("fixtures/generate/red-black.als", &tree);
        }
    }
    Ok(())
}
