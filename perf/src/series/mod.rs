//! The experiment of the 2003 report: three families of specification, with more and more facts, at each scope.

mod analysis;
mod states;
mod whole_runs;

pub use self::states::dump;
use crate::contestant::RaceProblem;
use crate::race::Race;
use crate::{ExperimentAnalysis, PerfError};

pub struct SeriesFamily {
    name: &'static str,
    spec: &'static str,
    first_scope: usize,
    class: &'static str,
    program: &'static str,
}

const FAMILIES: [SeriesFamily; 3] = [
    SeriesFamily {
        name: "list",
        spec: include_str!("../../series/list.als"),
        first_scope: 1,
        class: "List",
        program: include_str!("../../series/List.java"),
    },
    SeriesFamily {
        name: "graph",
        spec: include_str!("../../series/graph.als"),
        first_scope: 2,
        class: "Graph",
        program: include_str!("../../series/Graph.java"),
    },
    SeriesFamily {
        name: "tree",
        spec: include_str!("../../series/tree.als"),
        first_scope: 1,
        class: "Tree",
        program: include_str!("../../series/Tree.java"),
    },
];

impl SeriesFamily {
    fn facts(&self) -> usize {
        self.spec.matches("\nfact ").count()
    }

    fn series(&self, facts: usize) -> String {
        format!("{}{facts}", self.name)
    }

    fn spec_with(&self, facts: usize) -> &'static str {
        self.spec.match_indices("\nfact ").nth(facts).map_or(self.spec, |(end, _)| &self.spec[..end])
    }
}

/// Each family's fullest specification is also given a faulty state, or "conforms" would always be right.
pub(crate) fn run(race: &mut Race<'_>, max_scope: usize) -> Result<ExperimentAnalysis, PerfError> {
    let mut problems = Vec::new();
    for family in &FAMILIES {
        for facts in 0..=family.facts() {
            let clean = (family.first_scope..=max_scope).map(|scope| (scope, false));
            let faulty = (2..=max_scope).filter(|_| facts == family.facts()).map(|scope| (scope, true));
            problems.extend(clean.chain(faulty).map(|(scope, is_faulty)| (family, facts, scope, is_faulty)));
        }
    }
    race.problems = problems.len();
    for (family, facts, scope, is_faulty) in problems {
        let (spec, dump) = (
            race.write("series.als", family.spec_with(facts))?,
            race.write("state.json", &dump(family.name, scope, is_faulty))?,
        );
        let fault = is_faulty.then(|| "planted".to_owned());
        race.enter(&RaceProblem {
            workload: family.series(facts),
            size: scope,
            fault,
            spec,
            dump,
            options: Vec::new(),
            expected: Some(!is_faulty),
        })?;
    }
    let whole_runs = whole_runs::table(race, max_scope)?;
    analysis::analyse(&race.records, max_scope, &whole_runs)
}
