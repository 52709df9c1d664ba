//! `embee init` on a project that has tests and nothing else.

use crate::support::{Scratch, fixture, has};

fn service() -> Scratch {
    let scratch = Scratch::with(&[]);
    scratch.sh(&format!("cp '{}'/*.py .", fixture("service"))).exits(0);
    scratch
}

#[test]
fn a_draft_accepts_the_project_and_catches_a_bug_that_its_tests_miss() {
    if has("python3") {
        let scratch = service();
        scratch.write("specs/Shop.als", "mine");
        let ran = scratch.sh("embee init -- python3 -B -m unittest -q").exits(0).says("watching Shop");
        assert!(!ran.stderr.contains("watching Order"), "{ran:?}");
        assert_eq!(scratch.read("specs/Shop.als"), "mine");
        scratch.embee(&["run"]).exits(0);
        scratch.write("shop.py", scratch.read("shop.py").replace("order.total -= line.amount", "pass"));
        scratch.sh("python3 -B -m unittest -q").exits(0);
        scratch.embee(&["run"]).exits(1).says("test_remove");
        scratch.sh("embee init -- python3 -B -m unittest").exits(2).says("replaces no file");
    }
}

#[test]
fn nothing_is_learnt_from_tests_that_fail() {
    if has("python3") {
        let scratch = service();
        scratch.write("shop.py", scratch.read("shop.py").replace("order.total += ", "order.total -= "));
        scratch.sh("embee init -- python3 -B -m unittest -q").exits(2).says("the tests must pass");
        assert!(!scratch.path("embee.toml").exists());
    }
}

#[test]
fn a_node_project_is_set_up_in_the_same_way() {
    if has("node") {
        let queue = "export class Queue { items = []; size = 0;\n\
            push(n) { this.items.push(n); this.size++; }\n shift() { this.items.shift(); this.size--; } }";
        let test = "import { Queue } from './queue.mjs';\nconst queue = new Queue();\n\
            for (let n = 0; n < 40; n++) { queue.push(n * 7 % 11); if (n % 3 === 0) queue.shift(); }";
        let scratch = Scratch::with(&[("queue.mjs", queue), ("queue.test.mjs", test)]);
        scratch.sh("embee init -- node queue.test.mjs && embee run").exits(0);
        scratch.write("queue.mjs", queue.replace("this.size--;", ""));
        scratch.embee(&["run"]).exits(1);
    }
}
