//! Calls under the mappings in which an argument, or a detached object, is more than its own fields.
//!
//! Each predicate rules out a remainder of some counts, so that a wrong atom or tuple soon gives a wrong verdict.

use fastrand::Rng;
use serde_json::{Value, json};

use crate::agent::{Program, to};
use crate::mappings::{fields, put, some};
use crate::methods::Scenario;
use crate::related::{assert_at_least, shares_in};
use crate::worlds::{edit, pick};

const USERS: u64 = 2;
const ORDERS: u64 = 3;
const RECENT: u64 = 4;
const INDEX: u64 = 5;

fn start(program: &mut Program) {
    let lists = json!({"users": to(USERS), "orders": to(ORDERS), "recent": to(RECENT), "index": to(INDEX), "used": 1});
    program.add("Graph", fields(lists));
    for value in [json!([]), json!([]), json!([1, 2, 3, 4]), json!({"map": []})] {
        program.add("Container", json!({"value": value}));
    }
    let mut rng = Rng::with_seed(0);
    for id in 0..4 {
        let user = program.add("User", fields(json!({"id": id, "age": id})));
        program.items(USERS).push(to(user));
        let (order, pair) = (new_order(program, &mut rng), new_pair(program, &mut rng));
        program.items(ORDERS).push(to(order));
        program.items(INDEX).push(json!([id, to(pair)]));
    }
}

fn sku(program: &mut Program, rng: &mut Rng) -> Value {
    let fresh = fields(json!({"code": rng.u8(..12), "weight": rng.u8(..3)}));
    to(some(program, rng, "Product", fresh))
}

fn new_order(program: &mut Program, rng: &mut Rng) -> u64 {
    let sku = sku(program, rng);
    program.add("Order", fields(json!({"buyer": rng.u8(..4), "sku": sku, "total": rng.u8(..9)})))
}

fn new_pair(program: &mut Program, rng: &mut Rng) -> u64 {
    program.add("Pair", json!({"value": [rng.u8(..3), 0]}))
}

fn stray_write(program: &mut Program, rng: &mut Rng) {
    let (at, number) = (rng.usize(..4), json!(rng.u8(..9)));
    match rng.u8(..12) {
        0..=2 => program.items(ORDERS)[at] = to(new_order(program, rng)),
        3 => {
            let order = program.any(rng, "Order").unwrap();
            *program.field(order, "total") = number;
            edit(program.items(ORDERS), to(order), rng);
            program.items(ORDERS).resize(4, to(order));
        }
        4..=5 => program.items(USERS)[at] = to(program.add("User", fields(json!({"id": at, "age": number})))),
        6 => *program.field(1, "used") = at.into(),
        7 => program.items(RECENT)[at] = number,
        8 => {
            let sku = sku(program, rng)["ref"].as_u64().unwrap();
            *program.field(sku, if rng.bool() { "code" } else { "weight" }) = number;
        }
        9 => {
            // An order leaves together with the user whom its key named.
            program.items(ORDERS)[at] = to(new_order(program, rng));
            program.items(USERS)[at] = to(program.add("User", fields(json!({"id": at, "age": number}))));
        }
        _ => {
            let pair = new_pair(program, rng);
            put(program.items(INDEX), at.into(), to(pair), rng);
        }
    }
}

fn nothing(_: &mut Program, _: &Value) -> Value {
    Value::Null
}

const SHOP: Scenario = Scenario {
    start,
    methods: &[
        (
            "user",
            |program, rng| pick(rng, json!([0, 1, 2, 3, 0, 1, 2, 9, null, program.items(USERS)[0]])),
            nothing,
        ),
        ("sku", sku, nothing),
        ("order", |program, rng| to(program.any(rng, "Order").unwrap()), nothing),
        ("recent", |_, rng| pick(rng, json!([to(RECENT), to(RECENT), [1, 2]])), nothing),
        ("link", |program, rng| program.any(rng, "Pair").map_or(Value::Null, to), nothing),
    ],
    stray_write,
    rarity: 1,
};

/// The predicate of the method `at` takes an `x` of this type, and rules out some values of `number`.
fn follows(sigs: &str, mapping: &str, (at, ty): (&str, &str), number: &str) {
    let spec = format!(
        "{sigs}
        pred own[g: Graph, x: {ty}] {{ rem[{number}, 5] != 1 }}
        pred other[g: Graph] {{ g' = g }}"
    );
    let contract = |(name, ..): &(&str, _, _)| {
        format!("[[contract]]\nat = 'Graph.{name}'\npred = '{}'\n", if *name == at { "own" } else { "other" })
    };
    let contracts: String = SHOP.methods.iter().map(contract).collect();
    assert_at_least(shares_in(&SHOP, &spec, &format!("{mapping}\n{contracts}"), 24), [0.3, 0.1]);
}

#[test]
fn an_argument_or_a_detached_object_names_an_atom_by_its_key() {
    let sigs =
        "one sig Graph { var users: set User } sig User { var age: Int } sig Order { var buyer: User }";
    follows(
        sigs,
        "[key]\nUser = 'id'",
        ("user", "lone User"),
        "plus[x.age', (sum o: Order | o.buyer'.age')]",
    );
}

#[test]
fn equal_objects_are_one_argument() {
    let closed = "one sig Graph {} sig Product { var weight: set Int } sig Order { var sku: Product }";
    follows(closed, "[equal]\nProduct = 'code'", ("sku", "Product"), "plus[#sku'.x, #weight']");
    let open = "one sig Graph {} sig Sku {} sig Order { var sku: Sku }";
    follows(open, "[equal]\nSku = 'code'", ("sku", "Sku"), "plus[#sku'.x, #Sku]");
}

#[test]
fn an_argument_has_the_length_that_its_holder_gives_it() {
    let sigs = "one sig Graph { var recent: seq Int } sig Order { var total: Int }";
    follows(sigs, "[length]\nGraph.recent = 'used'", ("recent", "seq Int"), "plus[#x, #g.recent']");
}

#[test]
fn expressions_give_arguments_and_detached_objects_to_signatures() {
    let sigs = "one sig Graph {} sig Link { var key: Int } sig Order { var total: Int }
        var sig Big in Order { var cost: Int }";
    let mapping = "[sig]\nLink = 'Graph.index.raw/elems'\nBig = '{ o: Order | o.total > 4 }'
        [field]\nLink.key = 'this.raw/at[0]'\nBig.cost = 'this.total'";
    follows(sigs, mapping, ("link", "lone Link"), "plus[x.key, #key']");
    follows(sigs, mapping, ("order", "Order"), "plus[x.total, #cost']");
}

#[test]
fn an_argument_may_be_in_an_open_signature_with_fields() {
    let sigs = "one sig Graph {} sig Sku { var weight: Int } sig Order { var sku: Sku }";
    follows(sigs, "", ("sku", "Sku"), "plus[x.weight', #sku'.x]");
}
