use std::time::Duration;

use embee_reference::Reference;
use embee_spec::FieldId;
use embee_state::{Deadline, Evaluator, Part, Stop};

use crate::{LIST, THREE_NODES, World};

#[test]
fn relational_operators() {
    World::new(LIST, THREE_NODES).expect(
        "link.link                       ==> {a->c}
         ^link                           ==> {a->b a->c b->c}
         ~link                           ==> {b->a c->b}
         link ++ link.link               ==> {a->c b->c}
         (Node - Node.link) <: link      ==> {a->b}
         link :> (Node - key.3)          ==> {b->c}
         {x: Node, y: x.^link | x.key = y.key} ==> {a->b}
         one x, y: Node | x.link = y     ==> false
         one x: Node | one y: Node | x.link.link = y ==> true
         pred/totalOrder[Node, Node - Node.link, link]  ==> true
         pred/totalOrder[Node, Node - link.Node, link]  ==> false
         pred/totalOrder[Node, Node - Node.link, ^link] ==> false",
    );
}

#[test]
fn a_set_sums_each_value_once() {
    World::new(LIST, THREE_NODES).expect(
        "int[Node.key]            ==> -37
         sum n: Node | n.key      ==> -34
         (Node - Node).key =< 0   ==> true
         (Node - Node).key = 0    ==> false",
    );
}

#[test]
fn exact_arithmetic() {
    World::new(LIST, "").expect(
        "int[mul[4294967296, 4294967296]] ==> 18446744073709551616
         int[div[-7, 2]] ==> -3
         int[rem[-7, 2]] ==> -1
         int[div[5, 0]]  ==> -1
         int[div[-5, 0]] ==> 1
         int[rem[5, 0]]  ==> 5
         1 << 70         ==> 1180591620717411303424
         -7 >> 1         ==> -4
         -7 >> 99999999999999999999999 ==> -1
         -7 >>> 1        ==> undecided
         1 << -1         ==> undecided",
    );
}

#[test]
fn arithmetic_at_a_bit_width() {
    World::new(LIST, "Node = a b c; Int = 4 3").expect(
        "int[plus[7, 1]]  ==> -8
         int[div[-8, -1]] ==> -8
         #(Node -> Node)  ==> -7
         1 << 4           ==> 1
         1 << -1          ==> -8
         -7 >>> 1         ==> 4
         seq/Int          ==> {0 1 2}
         7.next           ==> {}
         max              ==> {7}",
    );
}

#[test]
fn a_long_chain_of_variables_is_not_a_product() {
    let nodes: Vec<_> = (0..12).map(|n| format!("n{n}")).collect();
    let links: Vec<_> = (0..12).map(|n| format!("n{n}->n{}", (n + 1) % 12)).collect();
    let chain: Vec<_> = (1..12).map(|n| format!("v{n} = v{}.link", n - 1)).collect();
    let variables = nodes.join(", ").replace('n', "v");
    let mut world = World::new(LIST, &format!("Node = {}; link = {}", nodes.join(" "), links.join(" ")));
    let fact = format!("all {variables}: Node | ({}) implies v11.link = v0", chain.join(" and "));
    assert_eq!(world.value(&fact), "true");
    assert_eq!(world.value(&fact.replace("v11.link", "v11")), "false");
}

#[test]
fn only_small_sets_are_enumerated() {
    World::new(LIST, THREE_NODES).expect(
        "some s: set Node | all x: Node, y: x.link | x in s iff y !in s ==> true
         all s: some Node | some s.link                     ==> false
         some r: Node -> Node -> Node | some r              ==> solver
         no Node and (some r: Node -> Node -> Node | some r) ==> false
         (some r: Node -> Node -> Node | some r) or some Node ==> true",
    );
}

#[test]
fn an_open_part_is_left_to_the_solver() {
    let mut world = World::new(LIST, THREE_NODES);
    world.trace.states[0].open.push(Part::Field(FieldId(0)));
    world.expect("no link ==> solver\n no link and no Node ==> false");
}

#[test]
fn a_passed_deadline_stops_it() {
    let World { spec, trace } = World::new(LIST, THREE_NODES);
    let reference = Reference::new(&spec, &trace, 0, Deadline::after(Some(Duration::ZERO)));
    assert_eq!(reference.holds(spec.constraints[0].formula, &[]), Err(Stop::Timeout));
}
