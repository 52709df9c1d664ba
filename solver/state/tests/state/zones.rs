//! Equality between times with and without a zone.

use std::sync::Arc;

use embee_spec::{Instant, time_equalities};
use embee_state::{Integers, Relation, State, StateValue, Universe, Zones};

#[test]
fn only_equalities_between_the_two_kinds_are_refused() {
    let model = "open embee/time sig S { zoned, also, local: Instant }
        pred same[a, b: Instant] { a = b }
        fun later[t: Instant]: Instant { shift[t, 1] }";
    for (text, place) in [
        ("all s: S | s.zoned != s.local", Some("s.zoned != s.local")),
        ("no S.zoned & S.local", Some("S.zoned & S.local")),
        ("all s: S | no zoned.(s.local)", Some("zoned.(s.local)")),
        ("all s: S | same[later[s.local], max[S.also]]", Some("a = b")),
        ("all t: S.zoned | t in instant[\"2026-01-01\"]", Some("t in instant[\"2026-01-01\"]")),
        ("#(S.zoned + S.local) = 2", Some("#(S.zoned + S.local)")),
        ("all s: S | same[s.zoned, s.also] and same[s.local, later[s.local]]", None),
        ("all s: S | s.local != instant[\"2026-01-01\"] and s.zoned in Instant", None),
        ("{ s: S | some s.local }.zoned = S.also", None),
    ] {
        let mut spec = embee_testkit::spec(model);
        let formula = spec.parse_expr("query", text, &[]).unwrap();
        let mut state = State::empty(&spec, Arc::new(Universe::named(vec!["S$0".into()])), Integers::Exact);
        for (relation, has_zone) in state.fields.iter_mut().zip([true, true, false]) {
            let time = state.universe.instant(Instant { has_zone, nanos: 0 });
            *relation = Relation::from_tuples(2, [[StateValue::atom(0), time]]);
        }
        let error = Zones::default().admit(&spec, &time_equalities(&spec, &[formula]), &[state], &[]).err();
        assert_eq!(error.map(|error| spec.sources.text(error.labels[0].span)), place, "{text}");
    }
}
