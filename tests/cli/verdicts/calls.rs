//! A contract sees the right end of its call, and all the objects that were there at its entry.

use serde_json::{Value, json};

use super::check;

fn call(at: &str, roots: &Value, entry: Value, exit: Value, detached: Value) -> Vec<String> {
    let params: Vec<_> = roots.as_object().unwrap().keys().filter(|name| *name != "this").collect();
    let end = |event, objects| json!({"embee": 1, "at": at, "event": event, "call": 1, "params": params, "roots": roots, "objects": objects});
    let mut exit = end("exit", exit);
    exit["detached"] = detached;
    vec![end("entry", entry).to_string(), exit.to_string()]
}

fn contract(at: &str, pred: &str) -> String {
    format!("[[contract]]\nat = '{at}'\npred = '{pred}'\n")
}

#[test]
fn a_predicate_with_no_prime_is_read_at_the_exit() {
    let account = |balance: i64| json!([{"id": 1, "type": "Account", "fields": {"balance": balance}}]);
    let roots = json!({"this": {"ref": 1}, "pin": "s3cret"});
    let withdrawal =
        |before, after| call("Account.withdraw", &roots, account(before), account(after), json!([]));
    for declared in ["", "var"] {
        let spec = format!(
            "sig Account {{ {declared} balance: Int }} pred solvent[a: Account] {{ a.balance >= 0 }}"
        );
        let mapping = contract("Account.withdraw", "solvent");
        let ran = check(&spec, &mapping, &withdrawal(10, -40), &[]).exits(1).says("withdraw(pin = _)");
        assert!(!ran.stdout.contains("s3cret"), "{ran:?}");
        check(&spec, &mapping, &withdrawal(-40, 10), &[]).exits(0);
    }
}

#[test]
fn an_argument_that_is_a_key_is_shown() {
    let users = || json!([{"id": 1, "type": "User", "fields": {"name": "ann", "debt": 1}}]);
    let dumps = call("close", &json!({"user": "ann"}), users(), users(), json!([]));
    let spec = "sig User { debt: Int } pred settled[user: User] { user.debt = 0 }";
    let mapping = format!("key.User = 'name'\n{}", contract("close", "settled"));
    check(spec, &mapping, &dumps, &[]).exits(1).says(r#"close(user = "ann")"#);
}

#[test]
fn a_removed_object_keeps_its_fields_for_the_contract_but_is_gone_for_the_facts() {
    let node = |id: u64, parent: Value, children: Value| json!({"id": id, "type": "Box", "fields": {"parent": parent, "children": children, "size": 3}});
    let clear = |parent_after: Value| {
        let entry = json!([node(1, Value::Null, json!([{"ref": 2}])), node(2, json!({"ref": 1}), json!([]))]);
        let (exit, detached) =
            (json!([node(1, Value::Null, json!([]))]), json!([node(2, parent_after, json!([]))]));
        call("Box.clear", &json!({"this": {"ref": 1}}), entry, exit, detached)
    };
    let spec = "sig Box { var parent: lone Box, var children: set Box, var size: Int }
        fact OneRoot { one b: Box | no b.parent }
        pred orphans[b: Box] { no b.children' and no (b.children).parent' }
        pred frame[b: Box] { all c: b.children | c.size' = c.size }
        pred orphan[child: Box] { no child.parent }";
    check(spec, &contract("Box.clear", "orphans"), &clear(json!({"ref": 1})), &[]).exits(1);
    check(spec, &contract("Box.clear", "orphans"), &clear(Value::Null), &[]).exits(0);
    check(spec, &contract("Box.clear", "frame"), &clear(Value::Null), &[]).exits(0);
    let bound = contract("Box.clear", "orphan") + "bind = { child = 'this.children.raw/elems' }";
    check(spec, &bound, &clear(json!({"ref": 1})), &[]).exits(1);
    check(spec, &bound, &clear(Value::Null), &[]).exits(0);
}

#[test]
fn an_argument_keeps_to_the_declarations_of_its_signature() {
    let spec = "sig Box {} sig Request { box: one Box } pred put[b: Box, r: Request] { r.box in b }";
    let put = |value: Value| {
        let objects = json!([
            {"id": 1, "type": "Box"}, {"id": 2, "type": "Message", "fields": {"box": value}}, {"id": 3, "type": "Junk"}]);
        let roots = json!({"this": {"ref": 1}, "r": {"ref": 2}, "unused": {"ref": 3}});
        check(
            spec,
            &contract("Box.put", "put"),
            &call("Box.put", &roots, objects.clone(), objects, json!([])),
            &[],
        )
    };
    put(json!({"ref": 1})).exits(0);
    put(json!({"ref": 3})).exits(1).says("Request.box");
    put(Value::Null).exits(1).says("Request.box");
}
