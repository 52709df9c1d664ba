//! Refuses a state in which `=` could meet a time that has a zone and one that has none.

use embee_spec::{Diagnostic, Spec, TimeEquality, TimeSource};
use foldhash::HashMap;

use crate::State;
use crate::builtins::ZONE_ADVICE;

/// An error for each of the equalities whose two sides hold different kinds of time in these states.
pub fn mixed_zones(spec: &Spec, equalities: &[TimeEquality], states: &[&State]) -> Vec<Diagnostic> {
    // For each source, whether it holds a time without a zone, and whether one with.
    let mut known: HashMap<TimeSource, [bool; 2]> = HashMap::default();
    let mut holds = |source: &TimeSource, has_zone: bool| {
        known.entry(*source).or_insert_with(|| kinds_in(*source, states))[usize::from(has_zone)]
    };
    let name = |source: &TimeSource| match *source {
        TimeSource::Column(field, _) => format!("`{}`", spec.field_name(field)),
        TimeSource::Literal { .. } => "the literal".to_owned(),
    };
    let mut errors = Vec::new();
    for TimeEquality { span, sides: [left, right] } in equalities {
        let mixed = [(left, right), (right, left)].into_iter().find_map(|(zoned, zoneless)| {
            Some((zoned.iter().find(|it| holds(it, true))?, zoneless.iter().find(|it| holds(it, false))?))
        });
        errors.extend(mixed.map(|(zoned, zoneless)| {
            Diagnostic::error("a time with a zone cannot be compared with one that has none")
                .at(
                    *span,
                    format!("{} has a time with a zone, and {} one without", name(zoned), name(zoneless)),
                )
                .help(ZONE_ADVICE)
        }));
    }
    errors.dedup_by_key(|error| error.labels[0].span);
    errors
}

fn kinds_in(source: TimeSource, states: &[&State]) -> [bool; 2] {
    let mut found = [false; 2];
    match source {
        TimeSource::Literal { has_zone } => found[usize::from(has_zone)] = true,
        TimeSource::Column(field, column) => {
            for state in states {
                state[field].for_each(|tuple| {
                    if let Some(has_zone) = tuple[column].has_zone() {
                        found[usize::from(has_zone)] = true;
                    }
                });
            }
        }
    }
    found
}
