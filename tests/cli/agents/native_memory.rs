//! Memory that is freed, reused, unwritten or moved, and what `Struct.*` stands for in C.

use std::fs;

use super::native::build;
use super::{capture, dumps, story};
use crate::support::fixture;

#[test]
fn a_dangling_pointer_is_invalid_and_an_unwritten_value_is_unknown() {
    let Some(built) = build("gcc", &["-pthread", "-w"], "list.c") else { return };
    let source = fs::read_to_string(fixture("native/list.c")).unwrap();
    let line = source.lines().position(|line| line.contains("The watched line")).unwrap() + 1;
    let options = ["--break", "checkpoint", "--break", "borrow_local", "--break", &format!("list.c:{line}")];
    let told = story(&dumps("native", &options, &[&built.path, "faults"]), &["list", "value"]);
    let starts = [
        "checkpoint exit List{head=invalid:",
        "checkpoint exit List{head=node{key=3 next=invalid:",
        "checkpoint exit List{head=invalid:",
        "checkpoint exit List{head=node{key=3 next=invalid:",
        "checkpoint exit List{head=node{key=unknown:true next=unknown:true seen=unknown:true}}",
        "borrow_local exit List{head=invalid:",
        &format!("{line} line unknown:true"),
        &format!("{line} line unknown:true"),
    ];
    assert_eq!(told.len(), starts.len(), "{told:#?}");
    assert!(told.iter().zip(starts).all(|(line, start)| line.starts_with(start)), "{told:#?}");
}

#[test]
fn an_object_in_reused_memory_is_a_new_one() {
    let Some(built) = build("gcc", &["-pthread", "-w"], "list.c") else { return };
    let fact = "fact Rises { always all n: Node | n in Node' implies n.key' >= n.key }";
    built.scratch.write("spec.als", format!("var sig Node {{ var key: Int }}\n{fact}"));
    built.scratch.sh("embee run spec.als --break checkpoint -- ./program").exits(0);
    let script = "embee capture --break checkpoint -o out -- ./program busy && embee check spec.als out";
    built.scratch.sh(script).exits(2).says("stopped noticing freed memory");
}

#[test]
fn a_c_struct_stands_for_the_public_functions_that_take_it() {
    let Some(built) = build("gcc", &["-pthread", "-w"], "list.c") else { return };
    let (ran, dumps) =
        capture("native", &["--break", "List.*", "--account", "--max-hits", "6"], &[&built.path]);
    ran.exits(0).says("borrow_local").says("taken for a destructor");
    let expected = [
        "list_init exit List{head=null}",
        "list_push exit List{head=node{key=7 next=null seen=false}}",
        "checkpoint exit List{head=node{key=7 next=null seen=false}}",
        "list_pop exit List{head=null}",
        "list_push exit List{head=node{key=3 next=null seen=false}}",
        "checkpoint exit List{head=node{key=3 next=null seen=false}}",
    ];
    assert_eq!(story(&dumps, &["this"]), expected);
    capture("native", &["--break", "node.*"], &[&built.path]).0.exits(2).says("except static ones");
}

#[test]
fn the_items_of_a_vector_are_traced_in_a_contract_and_need_a_key_in_a_run() {
    let Some(built) = build("g++", &[], "orders.cpp") else { return };
    let sigs = "sig Order { var id: Int, var total: Int }\nsig Book { var orders: seq Order }\n";
    let preds = "pred add[b: Book] { b.orders'.butlast = b.orders }\npred take[b: Book] { b.orders' = b.orders.rest }";
    built.scratch.write("calls.als", format!("{sigs}{preds}"));
    let contract = |name| format!("[[contract]]\nat = \"Book.{name}\"\npred = \"{name}\"\n");
    built.scratch.write("calls.toml", contract("add") + &contract("take"));
    built.scratch.sh("embee run calls.als -- ./program").exits(0);
    let fact = "fact Fixed { always all o: Order | o in Order' implies o.total' = o.total }";
    built.scratch.write("run.als", format!("var {sigs}{fact}"));
    let script =
        "embee capture --break Book.add --break Book.take -o out -- ./program && embee check run.als out";
    built.scratch.sh(script).exits(2).says("may have moved").says("[key]");
    built.scratch.write("run.toml", "[key]\nOrder = \"id\"");
    built.scratch.sh("embee check run.als out").exits(0);
}

#[test]
fn a_walk_is_used_again_only_while_nothing_has_changed() {
    let Some(built) = build("gcc", &[], "hits.c") else { return };
    let keys = |change| -> Vec<i64> {
        let dumps = dumps("native", &["--break", "checkpoint"], &[&built.path, "2", "3", change, "3"]);
        let objects = dumps.iter().flat_map(|dump| dump["objects"].as_array().unwrap());
        objects.map(|node| node["fields"]["key"].as_i64().unwrap()).collect()
    };
    assert_eq!(keys("0"), [1, 2, 1, 2, 1, 2]);
    assert_eq!(keys("1"), [2, 2, 2, 3, 3, 3]);
}
