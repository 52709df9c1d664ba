//! Random formulas against every state of a small scope, as the reference evaluator judges them.

use std::sync::Arc;

use embee_reference::Reference;
use embee_search::{SearchSettings, SolveRequest, Strength, compare, solve};
use embee_spec::{ExprId, Scope, TypedSpec};
use embee_state::{Deadline, Evaluator, Integers, Relation, State, StateValue, Trace, Universe};
use embee_testkit::{seeds, spec};
use fastrand::Rng;

struct Writer {
    random: Rng,
    temporal: bool,
    vars: usize,
}

impl Writer {
    fn pick<'a>(&mut self, choices: &[&'a str]) -> &'a str {
        choices[self.random.usize(..choices.len())]
    }

    fn set(&mut self, depth: usize) -> String {
        match self.random.usize(..if depth == 0 { 2 } else { 5 }) {
            0 if self.vars > 0 => format!("x{}", self.random.usize(..self.vars)),
            0 | 1 if self.temporal => self.pick(&["N", "S", "S'"]).to_owned(),
            0 | 1 => self.pick(&["N", "S"]).to_owned(),
            2 | 3 if !self.temporal => {
                format!("({}.{})", self.set(depth - 1), self.pick(&["r", "~r", "^r", "*r"]))
            }
            _ => format!("({} {} {})", self.set(depth - 1), self.pick(&["+", "-", "&"]), self.set(depth - 1)),
        }
    }

    fn formula(&mut self, depth: usize) -> String {
        let deeper = depth.saturating_sub(1);
        match self.random.usize(if depth == 0 { 0..2 } else { 1..if self.temporal { 10 } else { 6 } }) {
            0 => format!("({} {})", self.pick(&["no", "some", "one", "lone"]), self.set(2)),
            1 => format!("({} {} {})", self.set(2), self.pick(&["in", "=", "!in", "!="]), self.set(1)),
            2 | 3 => format!(
                "({} {} {})",
                self.formula(deeper),
                self.pick(&["and", "and", "or", "iff", "=>"]),
                self.formula(deeper)
            ),
            4 | 5 => {
                let var = self.vars;
                let head = format!("{} x{var}: {}", self.pick(&["all", "some", "no", "one"]), self.set(1));
                self.vars += 1;
                let body = self.formula(deeper);
                self.vars -= 1;
                format!("({head} | {body})")
            }
            6 => format!(
                "({} {} {})",
                self.formula(deeper),
                self.pick(&["until", "releases", "since", "triggered"]),
                self.formula(deeper)
            ),
            _ => format!(
                "({} {})",
                self.pick(&["always", "eventually", "after", "before", "once", "historically"]),
                self.formula(deeper)
            ),
        }
    }
}

/// Every state of `N`, `S` and perhaps `r` with this many atoms in `N`.
fn states(spec: &TypedSpec, size: u32) -> Vec<State> {
    let universe = Arc::new(Universe::named((0..size).map(|atom| format!("n{atom}")).collect()));
    let pairs = size * size * spec.fields.len() as u32;
    let state = |mask: u32| {
        let mut state =
            State::empty(spec, Arc::clone(&universe), Integers::Wrapping { bit_width: 1, max_seq: 0 });
        let members = (0..size).filter(|atom| mask >> atom & 1 == 1).map(StateValue::atom);
        state.sigs = vec![Relation::range(0..size), Relation::from_cells(1, members.collect())];
        let edges = (0..pairs)
            .filter(|pair| mask >> (size + pair) & 1 == 1)
            .map(|pair| [pair / size, pair % size].map(StateValue::atom));
        state.fields.fill(Relation::from_tuples(2, edges));
        state
    };
    (0..1 << (size + pairs)).map(state).collect()
}

fn holds(spec: &TypedSpec, trace: &Trace, formula: ExprId) -> bool {
    Reference::new(spec, trace, 0, Deadline::NONE).holds(formula, &[]).unwrap()
}

const STATIC: &str = "sig N { r: set N } sig S in N {}";

#[test]
fn an_instance_is_found_exactly_when_there_is_one() {
    for seed in seeds(80) {
        let mut writer = Writer { random: Rng::with_seed(seed), temporal: false, vars: 0 };
        let source = format!(
            "{STATIC} run {{ {} {} {} }} for 2",
            writer.formula(3),
            writer.formula(3),
            writer.formula(2)
        );
        let spec = spec(&source);
        let expected = (0..=2)
            .flat_map(|size| states(&spec, size))
            .any(|state| holds(&spec, &state.into(), spec.commands[0].goal));
        let found = solve(&spec, &spec.commands[0], SolveRequest::default(), SearchSettings::default())
            .unwrap()
            .instance;
        assert_eq!(found.map(|instance| instance.is_some()), Ok(expected), "{source}");
    }
}

#[test]
fn the_shortest_lasso_is_found() {
    for seed in seeds(60) {
        let mut writer = Writer { random: Rng::with_seed(seed), temporal: true, vars: 0 };
        let goal =
            format!("{} eventually {} always {}", writer.formula(3), writer.formula(2), writer.formula(2));
        let source = format!("sig N {{}} var sig S in N {{}} run {{ {goal} }} for exactly 2 N, 3 steps");
        let spec = spec(&source);
        let states = states(&spec, 2);
        let has_instance = |&length: &usize| {
            (0..length << (2 * length)).any(|code| {
                let states = (0..length).map(|step| states[code >> (2 * step) & 3].clone()).collect();
                holds(&spec, &Trace { states, loop_start: code >> (2 * length) }, spec.commands[0].goal)
            })
        };
        let found = solve(&spec, &spec.commands[0], SolveRequest::default(), SearchSettings::default())
            .unwrap()
            .instance;
        let length = found.map(|instance| instance.map(|instance| instance.trace.states.len()));
        assert_eq!(length, Ok((1..=3).find(has_instance)), "{source}");
    }
}

#[test]
fn a_separating_state_is_a_smallest_one() {
    let size = |state: &State| (state.sigs[0].len(), state.sigs[1].len() + state.fields[0].len());
    for seed in seeds(40) {
        let mut writer = Writer { random: Rng::with_seed(seed), temporal: false, vars: 0 };
        let sources = [3, 2].map(|depth| format!("{STATIC} fact {{ {} }}", writer.formula(depth)));
        let [first, second] = [0, 1].map(|index| spec(&sources[index]));
        let accepts = |spec: &TypedSpec, state: &State| {
            spec.constraints.iter().all(|rule| holds(spec, &state.clone().into(), rule.formula))
        };
        let all: Vec<State> = (0..=2).flat_map(|size| states(&first, size)).collect();
        let smallest = |yes: &TypedSpec, no: &TypedSpec| {
            all.iter().filter(|state| accepts(yes, state) && !accepts(no, state)).map(size).min()
        };
        let expected = [smallest(&first, &second), smallest(&second, &first)];
        let scope = Scope { overall: Some(2), ..Scope::default() };
        let comparison = compare(first, &second, &scope, SearchSettings::default()).unwrap();
        assert_eq!(comparison.strength() == Some(Strength::Equivalent), expected == [None, None]);
        let found = [comparison.only_first, comparison.only_second]
            .map(|only| only.unwrap().map(|found| size(&found.instance.trace.states[0])));
        assert_eq!(found, expected, "{sources:#?}");
    }
}

#[test]
fn symmetry_breaking_keeps_a_member_of_every_class() {
    let mut spec = spec(STATIC);
    let all = states(&spec, 3);
    for seed in seeds(40) {
        let state = &all[Rng::with_seed(seed).usize(..all.len())];
        let name = |value: StateValue| format!("x{}", value.as_atom().unwrap());
        let listed = |relation: &Relation, empty: &str| {
            let tuples = relation
                .tuples()
                .into_iter()
                .map(|tuple| tuple.into_iter().map(name).collect::<Vec<_>>().join("->"));
            tuples.chain([empty.to_owned()]).collect::<Vec<_>>().join(" + ")
        };
        let (members, edges) = (listed(&state.sigs[1], "none"), listed(&state.fields[0], "none->none"));
        for quantifier in ["some", "some y: N | all z: y | some"] {
            let text = format!("{quantifier} disj x0, x1, x2: N | S = {members} and r = {edges}");
            let goal = spec.parse_expr("goal", &text, &[]).unwrap();
            let (kind, span) = (embee_spec::CommandKind::Run, spec[goal].span);
            let command =
                embee_spec::Command { label: text, kind, goal, scope: Scope::default(), expect: None, span };
            assert!(
                matches!(
                    solve(&spec, &command, SolveRequest::default(), SearchSettings::default())
                        .unwrap()
                        .instance,
                    Ok(Some(_))
                ),
                "{}",
                command.label
            );
        }
    }
}
