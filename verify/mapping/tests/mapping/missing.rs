//! Names that some heaps lack, and names that all of them lack.

use crate::support::{dump, dump_with, json, map, refuses, review};

#[test]
fn a_member_that_only_some_dumps_have_is_empty_in_the_others() {
    let spec = "sig Root { amount: lone Int }";
    let [without, with] = [r#"{"type": "created"}"#, r#"{"amount": 5}"#];
    for toml in ["", "field.Root.amount = 'this.amount'", "field.Root.amount = 'plus[this.amount, 0]'"] {
        assert_eq!(review(spec, toml, [without, with, without].map(json)), "", "{toml}");
        assert!(review(spec, toml, [without, without].map(json)).contains("has a field `amount`"), "{toml}");
    }
}

#[test]
fn a_step_that_can_never_give_anything_is_refused_at_any_depth() {
    let heap = || json(r#"{"spec": {"template": {"user": 0, "ports": [{"number": 1}], "note": null}}}"#);
    let line = |line: &str| format!("field.Root.f = '{line}'");
    for (wrong, name) in [
        ("this.spec.user", "`user`"),
        ("this.spec.template.ports.number", "`number`"),
        ("this.max", "`max`"),
        ("this.spec.*(template + number).user", "`number`"),
        ("let t = this.spec | t.user", "`user`"),
        ("{ p: this.spec.template.ports.raw/elems | some p.user }.number", "`user`"),
        ("this.spec.template.user.raw/elems", "container"),
        ("raw/root[\"rot\"].spec.template.user", "`rot`"),
    ] {
        refuses("sig Root { f: set Int }", &line(wrong), heap(), &[name, "map.toml:1:"]);
    }
    for right in
        ["this.spec.template.note.user", "this.spec.*template.user", "this.spec.(raw/field[\"user\"])"]
    {
        map("sig Root { f: set Int }", &line(right), heap()).is_accepted();
    }
}

#[test]
fn a_step_needs_only_one_owner_that_has_it() {
    let heap = dump(r#"A {"to": @3}; A {"to": @4}; B {}; C {"n": 1}"#);
    map("sig A { n: lone Int }", "field.A.n = 'this.to.n'", heap).has("A.n", "A#2>1").is_accepted();
}

#[test]
fn a_container_is_not_counted_as_one() {
    let spec = "sig Root { n: Int }";
    let heap = || json(r#"{"items": [[1], [2], [3]], "labels": {"a": 1, "b": 2}}"#);
    for member in ["items", "labels"] {
        refuses(
            spec,
            &format!("field.Root.n = '#this.{member}'"),
            heap(),
            &[&format!("#this.{member}.raw/keys")],
        );
    }
    map(spec, "field.Root.n = '#this.items.raw/elems'", heap()).has("Root.n", "Root#1>3");
    refuses(spec, "field.Root.n = '1 in this.labels => 1 else 0'", heap(), &["`in`", ".raw/elems"]);
    map(spec, "field.Root.n = '1 in this.labels.raw/elems => 1 else 0'", heap()).has("Root.n", "Root#1>1");
}

#[test]
fn an_unknown_value_spoils_only_the_expressions_that_reach_it() {
    let heap = || dump(r#"A {"xs": [1]}; B {"xs": @3}; Bag = {"unknown": true}"#);
    let toml = "field.A.n = 'this.xs.raw/elems'\nfield.B.n = 'this.xs.raw/elems'";
    map("sig A { n: set Int } sig B { n: set Int }", toml, heap()).has("A.n", "A#1>1").doubts(&["B.n"]);
}

#[test]
fn an_empty_signature_is_refused_if_an_unclaimed_type_could_be_it() {
    let spec = "sig Bank {} sig Entry { amount: Int, note: lone String }";
    for ty in ["entries", "Entyr", "LedgerEntry", "entry_t", "EntryDto"] {
        refuses(spec, "", dump(&format!("Bank {{}}; {ty} {{}}")), &["`Entry` was empty", ty]);
    }
    refuses(spec, "", dump(r#"Bank {}; Posting {"amount": 1}"#), &["`Posting`, which has its fields"]);
    refuses(spec, "", dump(r#"Bank {"entries": [@2]}; dict = {"map": [["sum", 1]]}"#), &["`entries`"]);
    map(spec, "", dump(r#"Bank {}; EntryIterator {"note": "x"}"#)).is_accepted();
    map(spec, "sig.Entry = 'raw/type[\"Entry\"]'", dump("Bank {}; entries {}")).is_accepted();
    assert_eq!(
        review(spec, "", ["Bank {}; entries {}", r#"Entry {"amount": 1, "note": null}"#].map(dump)),
        ""
    );
}

#[test]
fn an_empty_array_is_still_a_type() {
    map("sig Order { id: Int }", "sig.Order = 'orders'", json(r#"{"orders": []}"#)).is_accepted();
    let review = review("sig Root, Order {}", "sig.Order = 'orders'", [json(r#"{"orders": [1]}"#)]);
    assert!(review.contains("error: no dump has a type `orders`"), "{review}");
}

#[test]
fn what_a_getter_would_supply_is_unknown_unless_it_is_stored() {
    let spec = "sig Node { next: lone Node }";
    for computed in [r#"["next"]"#, "true"] {
        let heap =
            |objects| dump_with(&format!(r#""types": {{"Node": {{"computed": {computed}}}}},"#), objects);
        for toml in ["", "field.Node.next = 'this.next'"] {
            map(spec, toml, heap(r#"Node {"next": null}; Node {}"#)).doubts(&["Node.next"]).is_accepted();
            map(spec, toml, heap(r#"Node {"_next": @1}"#)).doubts(&[]).has("Node.next", "Node#1>Node#1");
        }
    }
}

#[test]
fn a_class_reads_its_own_field_where_a_subclass_hides_it() {
    let heap = || {
        let types = r#""types": {"Savings": {"supers": ["Account"]}},"#;
        dump_with(types, r#"Savings {"balance": 0, "Account.balance": -5}"#)
    };
    map("sig Account { balance: Int }", "", heap()).has("Account.balance", "Savings#1>-5");
    map("sig Savings { balance: Int }", "", heap()).has("Savings.balance", "Savings#1>0");
}

#[test]
fn a_kind_that_the_program_keeps_in_a_field_is_refused() {
    let account = || {
        dump(
            r#"Account {"accountType": "savings", "status": {"enum": "ACTIVE"}, "owner": "Joint", "rate": 1}"#,
        )
    };
    let reviewed = |kind: &str, line: &str| {
        crate::support::review(&format!("sig Account {{}} {kind}"), line, [account()])
    };
    assert!(
        reviewed("sig Savings extends Account {}", "").contains(r#"Savings = { accountType = "savings" }"#)
    );
    assert!(reviewed("sig Active in Account {}", "").contains(r#"Active = { status = "ACTIVE" }"#));
    assert!(reviewed("sig Loan extends Account { rate: Int }", "").contains("have its fields"));
    assert_eq!(reviewed("sig Active in Account {}", "sig.Active = { status = 'ACTIVE' }"), "");
    for absent in ["sig Joint extends Account {}", "sig Loan extends Account { rate, term: Int }"] {
        assert!(!reviewed(absent, "").contains("error"), "{absent}");
    }
}
