use embee_reference::Reference;
use embee_spec::{Constant, ExprKind};
use embee_state::{Deadline, Evaluator, Integers};
use embee_testkit::aimed::{self, OracleFn};
use embee_testkit::{CaseOptions, cases, show_answer};

use crate::{LIST, THREE_NODES, World};

#[test]
fn relations_that_hold_every_integer() {
    World::new(LIST, THREE_NODES).expect(
        "Table.slots[Int]              ==> {a c}
         Node.key in Int               ==> true
         Node.key in seq/Int           ==> false
         *link in Node -> Node         ==> false
         *link - iden                  ==> {a->b a->c b->c}
         *link.*link = *link           ==> true
         ^(*link) = *link              ==> true
         univ - Int                    ==> {a b c t}
         Node <: iden                  ==> {a->a b->b c->c}
         link in univ -> univ - iden   ==> true
         (Int -> Int - iden) & 1 -> (1 + 2) ==> {1->2}
         99.next                       ==> {100}
         nexts[3] & prevs[6]           ==> {4 5}
         max[Node.key]                 ==> {3}
         min[seq/Int - 0 - 1]          ==> {2}
         (Int - 3) ++ 3 = Int          ==> true
         lone Int                      ==> false
         #Int                          ==> undecided
         iden                          ==> undecided",
    );
}

#[test]
fn quantifiers_that_their_bodies_bound() {
    World::new(LIST, THREE_NODES).expect(
        "all i: Int | i >= 2 and i =< 3 implies i in Node.key      ==> false
         all i: Int | rem[i, 2] = 0 or i < 4 or i > 4              ==> true
         all i: Int | lone Table.slots[i]                          ==> true
         all i: Int | one Table.slots[i]                           ==> false
         all disj i, j: Int | no Table.slots[i] & Table.slots[j]   ==> true
         {i: Int | mul[i, i] = 49}                                 ==> {-7 7}
         {i, j: Int | 0 =< i and i < j and plus[j, 1] < 4}         ==> {0->1 0->2 1->2}
         sum i: Int | i > 0 and i < 101 => i else 0                ==> 5050
         sum i: Int | #Table.slots[i]                              ==> 2
         one i: Int | i > 99999999999999999999 and i < 100000000000000000001 ==> true
         Node.key & {i: Int | i < 0}                               ==> {-40}
         all x: univ | lone x.link                                 ==> true
         all n: Node | some i: Int | i > n.key                     ==> true
         lone i: Int | i > 0                                       ==> false",
    );
}

#[test]
fn what_is_unbounded_is_undecided_unless_something_else_decides() {
    World::new(LIST, THREE_NODES).expect(
        "all i: Int | some j: Int | j > i       ==> undecided
         all i: Int | mul[i, i] != mul[2, i] or i < 5 ==> undecided
         #Int > 0 and no Node                   ==> false
         #Int > 0 or some Node                  ==> true
         #Int > 0 implies some Node             ==> true
         #Int > 0 iff some Node                 ==> undecided
         all n: Node | some n.link and #Int > 0 ==> false",
    );
}

/// Above 8 bits, integers are handled as intervals. Renaming `Int` to a listed set takes that away.
#[test]
fn intervals_agree_with_listed_integers() {
    let options = CaseOptions {
        integers: Some(Integers::Wrapping { bit_width: 9, max_seq: 5 }),
        atoms: 3,
        depth: 2,
        ..CaseOptions::default()
    };
    let mut compared = 0;
    for case in cases(60, &options) {
        let listed = with_listed_integers(&case);
        let deadline = || Deadline::after(Some(std::time::Duration::from_millis(100)));
        for probe in &case.probes {
            let nodes = case.spec.reachable([probe.expr]);
            if !nodes.iter().any(|&node| {
                matches!(case.spec[node].kind, ExprKind::Constant(Constant::Int | Constant::IntNext))
            }) {
                continue;
            }
            let expected = Reference::new(&listed.0, &listed.1, 0, deadline()).evaluate(probe.expr, &[]);
            let actual = Reference::new(&case.spec, &case.trace, 0, deadline()).evaluate(probe.expr, &[]);
            if let (Ok(expected), Ok(actual)) = (expected, actual) {
                let show = |answer| show_answer(&case.state().universe, answer);
                assert!(expected == actual, "{case}\n{}\n{}\n{}", probe.text, show(&expected), show(&actual));
                compared += 1;
            }
        }
    }
    assert!(compared > 20, "only {compared} were compared");
}

/// `Int` and `next` become fields that list their tuples.
fn with_listed_integers(case: &embee_testkit::Case) -> (embee_spec::TypedSpec, embee_state::Trace) {
    let (mut spec, mut trace) = (case.spec.clone(), case.trace.clone());
    let integers: Vec<_> = (-256..256).filter_map(embee_state::StateValue::small).collect();
    let fields = &mut trace.states[0].fields;
    let first = fields.len() as u32;
    fields.push(embee_state::Relation::from_cells(1, integers.clone()));
    fields.push(embee_state::Relation::from_tuples(2, integers.windows(2)));
    for expr in &mut spec.exprs {
        match expr.kind {
            ExprKind::Constant(Constant::Int) => expr.kind = ExprKind::Field(embee_spec::FieldId(first)),
            ExprKind::Constant(Constant::IntNext) => {
                expr.kind = ExprKind::Field(embee_spec::FieldId(first + 1))
            }
            _ => {}
        }
    }
    (spec, trace)
}

#[test]
fn all_the_integers_behave_as_a_wide_range_does() {
    let evaluate: OracleFn =
        |spec, trace, expr| Reference::new(spec, trace, 0, Deadline::NONE).evaluate(expr, &[]);
    aimed::agree(40, aimed::at_unbounded_integers, evaluate, |question, _| {
        question.ask(|trace| evaluate(&question.spec, trace, question.expr), false)
    });
}
