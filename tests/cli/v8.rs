//! Verdicts on heap snapshots that Node writes.

use crate::support::{Scratch, has};

/// The last item of each collection of `Shelf` but `books` leaves no trace in the file.
const PROGRAM: &str = r#"
class Book {}
class Shelf {
  books = [new Book()];
  strays = new Set([new Book(), 7]);
  labels = new Set(["a", 7]);
  prices = new Map([["a", "b"], [1, 2]]);
  log = [];
}
globalThis.shelf = new Shelf();
shelf.log.push("a");
shelf.log.push(7);
require("v8").writeHeapSnapshot("plain.heapsnapshot");
require("v8").writeHeapSnapshot("numbers.heapsnapshot", { exposeNumericValues: true });
"#;

#[test]
fn a_collection_that_may_hide_an_item_is_undecided() {
    if !has("node") {
        return;
    }
    let scratch = Scratch::with(&[("shelf.cjs", PROGRAM)]);
    scratch.sh("node shelf.cjs").exits(0);
    for (field, file, code) in [
        ("books: set Book", "plain", 0),
        ("strays: set Book", "plain", 3),
        ("labels: set Label", "plain", 3),
        ("prices: Label -> Label", "plain", 3),
        ("log: seq Label", "plain", 3),
        ("log: seq Label", "numbers", 1),
    ] {
        let name = field.split(':').next().unwrap();
        let spec = format!("sig Book {{}} sig Label {{}} sig Shelf {{ {field} }} fact {{ one {name} }}");
        scratch.write("shelf.als", spec);
        scratch.embee(&["check", "shelf.als", &format!("{file}.heapsnapshot")]).exits(code);
    }
}
