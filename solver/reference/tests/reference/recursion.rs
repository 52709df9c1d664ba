use crate::World;

const SPEC: &str = "
    sig Node { link: lone Node }
    fun length[n: lone Node]: Int { no n => 0 else plus[1, length[n.link]] }
    fun fibonacci[i: Int]: Int { i < 2 => i else plus[fibonacci[minus[i, 1]], fibonacci[minus[i, 2]]] }
    pred climbs[i: Int] { climbs[plus[i, 1]] }
    pred even[n: lone Node] { some n implies odd[n.link] }
    pred odd[n: lone Node] { some n and even[n.link] }";

#[test]
fn recursion_goes_to_any_depth() {
    let mut world = World::new(SPEC, "Node = a b c; link = a->b b->c");
    world.expect(
        "length[Node - Node.link] ==> {3}
         {n: Node | even[n]}      ==> {b}
         fibonacci[100]           ==> {354224848179261915075}
         #{i: Int | i >= 0 and i < length[Node - Node.link]} ==> 3
         fibonacci[5000] > 0      ==> true",
    );
}

#[test]
fn coming_back_to_the_same_arguments_shows_the_chain() {
    let mut world = World::new(SPEC, "Node = a b c; link = a->b b->c c->b");
    assert_eq!(
        world.value("length[Node - Node.link]"),
        "`length` calls itself with the same arguments, and would never end; \
         the chain of calls: length[b] -> length[c] -> length[b]"
    );
    assert_eq!(world.value("no Node and some length[Node]"), "false");
}

#[test]
fn recursion_on_ever_new_arguments_is_stopped() {
    let message = World::new(SPEC, "").value("climbs[0]");
    assert!(message.starts_with("calls of `climbs` nest more than 50000 deep"), "{message}");
}
