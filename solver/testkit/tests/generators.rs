//! The generators are only as good as what they cover.

use std::collections::BTreeSet;

use embee_spec::ExprKind;
use embee_testkit::{Case, CaseOptions, cases, show_state, state};

#[test]
fn every_operator_is_generated() {
    let mut seen = BTreeSet::new();
    for case in cases(60, &CaseOptions { temporal: true, higher_order: true, ..CaseOptions::default() }) {
        for node in case.spec.reachable(case.probes.iter().map(|probe| probe.expr)) {
            seen.insert(match &case.spec[node].kind {
                ExprKind::Binary(op, ..) => format!("{op:?}"),
                ExprKind::Unary(op, _) => format!("{op:?}"),
                ExprKind::Arithmetic(op, ..) => format!("{op:?}"),
                ExprKind::Temporal(op, _) => format!("{op:?}"),
                ExprKind::TemporalPair(op, ..) => format!("{op:?}"),
                other => format!("{other:?}").chars().take_while(char::is_ascii_alphabetic).collect(),
            });
        }
    }
    // 8 binary, 3 unary, 8 arithmetic and 9 temporal operators, and 27 other kinds of node.
    assert_eq!(seen.len(), 55, "{seen:?}");
}

#[test]
fn a_seed_gives_one_case_whose_print_reads_back() {
    for case in cases(10, &CaseOptions::default()) {
        assert_eq!(case.to_string(), Case::generate(case.seed, &CaseOptions::default()).to_string());
        let read = state(&case.spec, &show_state(&case.spec, case.state()));
        let sizes = |state: &embee_state::State| {
            state.sigs.iter().map(embee_state::Relation::len).collect::<Vec<_>>()
        };
        assert_eq!(sizes(&read), sizes(case.state()), "{case}");
    }
}
