//! The constraints that declarations make, and commands.

use embee_spec::{CommandKind, Multiplicity};

use crate::{constraint, spec};

#[test]
fn a_signature_states_its_place_in_the_hierarchy() {
    let spec =
        spec("one sig B extends A {} abstract sig A {} sig C extends A {} sig S in B + C {} sig T = B {}");
    assert_eq!(constraint(&spec, "A"), "A in B + C");
    assert_eq!(constraint(&spec, "B"), "one B and B in A");
    assert_eq!(constraint(&spec, "C"), "C in A and no C & B");
    assert_eq!(constraint(&spec, "S"), "S in B + C");
    assert_eq!(constraint(&spec, "T"), "T = B");
}

#[test]
fn every_extension_is_apart_from_all_earlier_ones() {
    let spec = spec("sig P {} sig A, B, C, D, E, F, G, H extends P {}");
    for (index, sig) in spec.sigs.iter().enumerate().skip(2) {
        let declaration = spec.constraints.iter().find(|constraint| constraint.name == sig.name).unwrap();
        assert_eq!(spec.reads(declaration.formula).sigs.len(), index + 1, "{}", sig.name);
    }
}

#[test]
fn a_field_is_bounded_for_each_owner() {
    let spec = spec("sig A { f: A, g: set f, disj h, i: lone A, j: disj set A }");
    assert_eq!(constraint(&spec, "A.f"), "(all this: A | one this.f and this.f in A) and f in A <: f");
    assert_eq!(constraint(&spec, "A.g"), "(all this: A | this.g in this.f) and g in A <: g");
    assert!(constraint(&spec, "A.i").ends_with("and no h & i"));
    assert!(constraint(&spec, "A.j").ends_with("and (all value: univ.j | lone j.value)"));
}

#[test]
fn a_sequence_is_checked_over_its_own_indices() {
    let spec = spec("sig A { s: seq A }");
    assert_eq!(
        constraint(&spec, "A.s"),
        "(all this: A | (all key: this.s.univ | lone key.(this.s)) \
         and this.s.univ - this.s.univ.integer/next in 0 and this.s in seq/Int -> A) and s in A <: s"
    );
    let counts: Vec<_> = spec.fields[0].columns.iter().map(|column| column.multiplicity).collect();
    assert_eq!(counts, [None, Some(Multiplicity::Lone)]);
}

#[test]
fn a_multiplicity_covers_all_columns_on_its_side() {
    let spec = spec("sig A {} sig B {} pred p[r: A -> A -> B] { r in (A -> A) -> some B }");
    assert_eq!(
        spec.display(spec[spec.find_func("p").unwrap()].body),
        "(all key: (A -> A).univ, key2: key.(A -> A) | some key2.(key.r)) and r in A -> A -> B"
    );
}

#[test]
fn a_signature_fact_joins_fields_to_this() {
    let spec = spec("sig A { f: set A } { f.@f in f and g = f } fun g[a: A]: set A { a }");
    assert_eq!(constraint(&spec, "A"), "all this: A | this.f.f in this.f and g[this] = this.f");
}

#[test]
fn a_defined_field_stands_for_its_expression() {
    let spec = spec("sig A { f: set A, g = f.@f } fact F { no g }");
    assert_eq!(constraint(&spec, "F"), "no { this: A, key: this.f.f | {} }");
}

#[test]
fn an_enum_is_ordered_as_written() {
    let spec = spec("one sig Z extends E {} enum E { X, Y }");
    assert!(constraint(&spec, "E").ends_with("Ord.Next = Z -> X + X -> Y"));
    assert!(spec.sigs[0].is_exact && spec.orderings.len() == 1);
}

#[test]
fn an_atom_never_moves_between_var_extensions() {
    let spec = spec("var sig A {} var sig B extends A {}");
    assert!(constraint(&spec, "B").contains("all this: B | always this not in A - B"));
}

#[test]
fn commands_have_labels_goals_and_scopes() {
    let spec = spec(
        "sig A {} pred p[disj a, b: A] {} assert none_at_all { no A }
         run p for 3 but exactly 2 A, 5 Int, 4 seq, 2..6 steps expect 1
         mine: check none_at_all for 4 steps
         run {}",
    );
    let labels: Vec<_> = spec.commands.iter().map(|command| command.label.as_str()).collect();
    assert_eq!(labels, ["p", "mine", "run$3"]);
    let [run, check, _] = &spec.commands[..] else { unreachable!() };
    assert_eq!(spec.display(run.goal), "some a: A, b: A | a != b and p[a, b]");
    let scope = &run.scope;
    assert_eq!((scope.overall, scope.bit_width, scope.max_seq), (Some(3), Some(5), Some(4)));
    assert_eq!((scope.steps.clone(), scope.sigs[0].count, scope.sigs[0].exact), (Some(2..=6), 2, true));
    assert_eq!(run.expect, Some(true));
    assert_eq!((check.kind, check.scope.steps.clone()), (CommandKind::Check, Some(1..=4)));
    assert_eq!(spec.display(check.goal), "not no A");
}

#[test]
fn predicates_and_scopes_can_be_asked_for_later() {
    let mut spec = spec("sig Node {} pred sorted[n: Node] { some n } assert few { lone Node }");
    let sorted = spec.pred_constraint("sorted").unwrap();
    assert_eq!(spec.display(sorted.formula), "some n: Node | sorted[n]");
    assert!(spec.pred_constraint("sortd").unwrap_err().to_string().contains("did you mean `sorted`?"));
    assert!(spec.assert_constraint("sorted").unwrap_err().to_string().contains("is a predicate"));
    assert_eq!(spec.parse_scope("5").unwrap().overall, Some(5));
    assert_eq!(spec.parse_scope("exactly 5 Node").unwrap().sigs[0].count, 5);
    assert!(spec.parse_scope("3 Nod").unwrap_err().to_string().contains("did you mean `Node`?"));
}

#[test]
fn in_a_subset_of_a_union_a_field_of_one_parent_is_that_of_this() {
    let spec = spec("sig Cat { toys: set Dog } sig Dog {} sig Grounded in Cat + Dog {} { no toys }");
    assert!(constraint(&spec, "Grounded").ends_with("all this: Grounded | no this.toys"));
}
