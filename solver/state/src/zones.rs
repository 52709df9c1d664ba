//! Refuses states in which `=` could meet a time that has a zone and one that has none.

use embee_spec::{Diagnostic, TimeEquality, TimeSource, TypedSpec};
use foldhash::HashMap;

use crate::builtins::ZONE_ADVICE;
use crate::{Answer, Binding, State};

/// The kinds of time that some states have held, in the columns that a formula tests for equality.
#[derive(Default)]
pub struct Zones {
    /// For each source, whether it has held a time without a zone, and whether one with.
    held: HashMap<TimeSource, [bool; 2]>,
}

impl Zones {
    /// Adds the times of these states and arguments to the earlier ones. Fails at the first equality whose
    /// two sides have then held different kinds.
    pub fn admit(
        &mut self,
        spec: &TypedSpec,
        equalities: &[TimeEquality],
        states: &[State],
        arguments: &[Binding],
    ) -> Result<(), Box<Diagnostic>> {
        let sides = equalities.iter().flat_map(|equality| &equality.sides);
        let sources: std::collections::BTreeSet<_> = sides.flatten().copied().collect();
        for source in sources {
            note_kinds(source, states, arguments, self.held.entry(source).or_default());
        }
        let holds = |source: &TimeSource, has_zone: bool| self.held[source][usize::from(has_zone)];
        let name = |source: &TimeSource| match *source {
            TimeSource::Column(field, _) => format!("`{}`", spec.field_name(field)),
            TimeSource::Argument(var, _) => format!("`{}`", spec[var].name),
            TimeSource::Literal { .. } => "the literal".to_owned(),
        };
        for TimeEquality { span, sides: [left, right] } in equalities {
            let mixed = [(left, right), (right, left)].into_iter().find_map(|(zoned, zoneless)| {
                Some((zoned.iter().find(|it| holds(it, true))?, zoneless.iter().find(|it| holds(it, false))?))
            });
            if let Some((zoned, zoneless)) = mixed {
                let label =
                    format!("{} has a time with a zone, and {} one without", name(zoned), name(zoneless));
                let error = Diagnostic::error("a time with a zone cannot be compared with one that has none");
                return Err(Box::new(error.at(*span, label).help(ZONE_ADVICE)));
            }
        }
        Ok(())
    }
}

fn note_kinds(source: TimeSource, states: &[State], arguments: &[Binding], held: &mut [bool; 2]) {
    let mut note = |has_zone: Option<bool>| has_zone.into_iter().for_each(|it| held[usize::from(it)] = true);
    match source {
        TimeSource::Literal { has_zone } => note(Some(has_zone)),
        TimeSource::Column(field, column) => {
            states.iter().for_each(|state| state[field].for_each(|tuple| note(tuple[column].has_zone())));
        }
        TimeSource::Argument(var, column) => {
            if let Some((_, Answer::Relation(value))) = arguments.iter().find(|(bound, _)| *bound == var) {
                value.for_each(|tuple| note(tuple[column].has_zone()));
            }
        }
    }
}
