//! The four laws, against a search that tries every state and asks the reference evaluator.
//!
//! A repair conforms; one is found whenever one exists; a conforming state is left untouched; and
//! no smaller change exists. Each method must keep them alone.

use std::sync::Arc;

use embee_reference::Reference;
use embee_repair::{Method, RepairOptions, RepairOutcome};
use embee_spec::TypedSpec;
use embee_state::{Deadline, Evaluator, Integers, Part, Relation, State, StateValue, Trace, Universe};
use fastrand::Rng;

/// A kind of small world: its declarations, the atoms of each signature, and facts to draw from.
struct World {
    declarations: &'static str,
    /// By signature: the atoms that it may have.
    atoms: &'static [&'static [u32]],
    /// Whether objects come and go. A state then starts without the last atom of the first signature.
    objects_vary: bool,
    fact: fn(&mut Rng) -> String,
}

/// Facts keep the integers of a repair within these.
const INTEGERS: std::ops::RangeInclusive<i64> = 0..=2;

fn pick(rng: &mut Rng, choices: &[&str]) -> String {
    choices[rng.usize(..choices.len())].to_owned()
}

fn link(rng: &mut Rng, depth: usize) -> String {
    let mut inner = || link(rng, depth.saturating_sub(1));
    if depth == 0 {
        return pick(rng, &["f", "g"]);
    }
    let (a, b) = (inner(), inner());
    let forms = [
        "^@",
        "~@",
        "(@ + %)",
        "(@ & %)",
        "(@ - %)",
        "(@).(%)",
        "(@ ++ %)",
        "(S <: @)",
        "(@ :> S)",
        "(S -> N - @)",
        "{p, q: N | p in q.(@)}",
        "@",
    ];
    format!("({})", pick(rng, &forms).replace('@', &a).replace('%', &b))
}

fn set(rng: &mut Rng, var: &str) -> String {
    let depth = rng.usize(..3);
    let (start, link) = (pick(rng, &[var, var, "S", "N"]), link(rng, depth));
    let forms = [
        "@.%",
        "%.@",
        "@.*%",
        "@",
        "(@.% - S)",
        "(@.% & S)",
        "{z: N | some z.% & @}",
        "(some S => @ else @.%)",
    ];
    pick(rng, &forms).replace('@', &start).replace('%', &link)
}

fn formula(rng: &mut Rng, var: &str, depth: usize) -> String {
    if depth == 0 {
        let (a, b) = (set(rng, var), set(rng, var));
        let forms =
            ["@ in %", "@ = %", "@ != %", "no @", "some @", "lone @", "one @", "#(@) < #(%)", "#(@) = 2"];
        return pick(rng, &forms).replace('@', &a).replace('%', &b);
    }
    let inner = format!("x{depth}");
    let (a, b) = (formula(rng, var, depth - 1), formula(rng, var, 0));
    let (quantifier, domain) =
        (pick(rng, &["all", "all", "some", "no", "one", "lone"]), pick(rng, &["N", "N", "S", "N.f"]));
    match rng.u8(..7) {
        0 => format!("({a}) {} ({b})", pick(rng, &["and", "or", "implies", "iff"])),
        1 => format!("{} {} {}", link(rng, 1), pick(rng, &["in", "=", "!in"]), link(rng, 1)),
        _ => format!("{quantifier} {inner}: {domain} | {}", formula(rng, &inner, depth - 1)),
    }
}

fn relational_fact(rng: &mut Rng) -> String {
    let depth = rng.usize(1..3);
    formula(rng, "S", depth)
}

fn numeric_fact(rng: &mut Rng) -> String {
    let facts = [
        "all disj a, b: N | a.k != b.k",
        "all a: N, b: a.f | a.k < b.k",
        "all a: N | a.k = #a.^f",
        "(sum a: N | a.k) = 3",
        "all a: N | rem[a.k, 2] = 0 iff some a.f",
        "some a, b: N | mul[a.k, b.k] = 4 and a != b",
        "one k.1",
        "#N.k = 2",
        "all i: N.k | i > 0",
        "all a: N | a.f.k in a.k",
        "N.k = 0 + 2",
        "all a: N | plus[a.k, a.f.k] >= 2",
        "no a: N | a in a.^f",
        "lone {a: N | a.k = 0}",
    ];
    pick(rng, &facts)
}

const WORLDS: [World; 4] = [
    World {
        declarations: "sig N { f: lone N, g: set N } sig S in N {}",
        atoms: &[&[0, 1], &[0, 1]],
        objects_vary: false,
        fact: relational_fact,
    },
    World {
        declarations: "sig N { f: one N, g: lone N } sig S extends N {}",
        atoms: &[&[0, 1, 2], &[2]],
        objects_vary: false,
        fact: relational_fact,
    },
    World {
        declarations: "sig N { f: one N, g: lone N } sig S in N {}",
        atoms: &[&[0, 1], &[0, 1]],
        objects_vary: true,
        fact: relational_fact,
    },
    World {
        declarations: "sig N { f: lone N, k: one Int } fact { all a: N | a.k >= 0 and a.k <= 2 }",
        atoms: &[&[0, 1, 2]],
        objects_vary: false,
        fact: numeric_fact,
    },
];

/// A tuple that a state may have.
type Cell = (Part, Vec<StateValue>);

struct Case {
    text: String,
    spec: Arc<TypedSpec>,
    /// With the tuples that no repair may change.
    base: State,
    /// Each owner's field, or each membership, with the sets of tuples that its declaration allows.
    choices: Vec<Vec<Vec<Cell>>>,
    start: Vec<Cell>,
    options: RepairOptions,
}

impl Case {
    fn generate(world: &World, rng: &mut Rng) -> Self {
        let facts: String =
            (0..rng.usize(1..4)).map(|_| format!("fact {{ {} }}\n", (world.fact)(rng))).collect();
        let text = format!("{}\n{facts}", world.declarations);
        let spec = Arc::new(embee_testkit::spec(&text));
        let atoms =
            |sig: usize| world.atoms[sig].iter().map(|&atom| StateValue::atom(atom)).collect::<Vec<_>>();
        let existing = world.atoms[0].len() - usize::from(world.objects_vary);
        let universe = Universe::named((0..world.atoms[0].len()).map(|atom| format!("N{atom}")).collect());
        let mut base = State::empty(&spec, universe.into(), Integers::Exact);
        let mut choices = Vec::new();
        for sig in spec.sig_ids() {
            if world.objects_vary || matches!(spec[sig].kind, embee_spec::SigKind::Subset { .. }) {
                choices.extend(
                    atoms(sig.index())
                        .into_iter()
                        .map(|atom| vec![vec![], vec![(Part::Sig(sig), vec![atom])]]),
                );
            } else {
                base.sigs[sig.index()] = Relation::from_cells(1, atoms(sig.index()));
            }
        }
        for (field, owner) in
            spec.field_ids().flat_map(|field| atoms(0).into_iter().map(move |owner| (field, owner)))
        {
            let values = if spec[field].name == "k" {
                INTEGERS.filter_map(StateValue::small).collect()
            } else {
                atoms(0)
            };
            let cells: Vec<Cell> =
                values.into_iter().map(|value| (Part::Field(field), vec![owner, value])).collect();
            let most = if spec[field].columns[0].multiplicity.is_some() { 1 } else { cells.len() };
            let subsets = (0..1_usize << cells.len()).filter(|bits| bits.count_ones() as usize <= most);
            choices.push(
                subsets
                    .map(|bits| {
                        (0..cells.len())
                            .filter(|at| bits >> at & 1 == 1)
                            .map(|at| cells[at].clone())
                            .collect()
                    })
                    .collect(),
            );
        }
        let mut start: Vec<Cell> =
            choices.iter().flat_map(|sets| sets[rng.usize(..sets.len())].clone()).collect();
        let objects = Part::Sig(spec.sig_ids().next().unwrap());
        start.retain(|(part, tuple)| {
            *part != objects
                && tuple.iter().all(|value| value.as_atom().is_none_or(|atom| (atom as usize) < existing))
        });
        start.extend(
            atoms(0)[..existing].iter().filter(|_| world.objects_vary).map(|&atom| (objects, vec![atom])),
        );
        let fixed = spec.field_ids().map(Part::Field).filter(|_| rng.u8(..5) == 0).collect();
        let options = RepairOptions {
            fixed,
            objects_vary: world.objects_vary,
            most_new: Some(1),
            ..RepairOptions::default()
        };
        Self { text, spec, base, choices, start, options }
    }

    fn state(&self, cells: &[Cell]) -> State {
        let mut state = self.base.clone();
        let tuples =
            |part: Part| cells.iter().filter(move |(of, _)| *of == part).map(|(_, tuple)| tuple.clone());
        for sig in self.spec.sig_ids() {
            state.sigs[sig.index()] =
                Relation::from_tuples(1, tuples(Part::Sig(sig)).chain(self.base[sig].tuples()));
        }
        self.spec.field_ids().for_each(|field| {
            state.fields[field.index()] = Relation::from_tuples(2, tuples(Part::Field(field)))
        });
        state
    }

    fn conforms(&self, state: &State) -> bool {
        let trace = Trace::from(state.clone());
        let reference = Reference::new(&self.spec, &trace, 0, Deadline::NONE);
        self.spec.constraints.iter().all(|constraint| reference.holds(constraint.formula, &[]).unwrap())
    }

    /// The least cost of a repair, and the repairs that have it.
    fn brute_force(&self) -> Option<(usize, Vec<Vec<Cell>>)> {
        let mut picks: Vec<(usize, Vec<u8>)> = vec![(0, Vec::new())];
        for sets in &self.choices {
            let cost = |set: &Vec<Cell>| {
                let dropped =
                    self.start.iter().filter(|cell| sets.concat().contains(cell) && !set.contains(cell));
                dropped.count() + set.iter().filter(|cell| !self.start.contains(cell)).count()
            };
            let is_fixed = self.options.fixed.contains(&sets[1][0].0);
            let allowed: Vec<_> =
                (0..).zip(sets.iter().map(cost)).filter(|&(_, cost)| !is_fixed || cost == 0).collect();
            picks = picks
                .iter()
                .flat_map(|(sum, so_far)| {
                    allowed.iter().map(move |&(at, cost)| (sum + cost, [&so_far[..], &[at]].concat()))
                })
                .collect();
        }
        picks.sort();
        picks.chunk_by(|a, b| a.0 == b.0).find_map(|level| {
            let cells = |(_, picks): &(usize, Vec<u8>)| {
                picks
                    .iter()
                    .zip(&self.choices)
                    .flat_map(|(&at, sets)| sets[at as usize].clone())
                    .collect::<Vec<_>>()
            };
            let repairs: Vec<_> =
                level.iter().map(cells).filter(|cells| self.conforms(&self.state(cells))).collect();
            (!repairs.is_empty()).then(|| (level[0].0, repairs))
        })
    }

    fn repair(&self, method: Method, all: bool) -> RepairOutcome {
        let options = RepairOptions { method, all, ..self.options.clone() };
        embee_repair::repair_state(self.spec.clone(), &self.state(&self.start), &options, &|_| ())
    }
}

fn distance(before: &State, after: &State) -> usize {
    let missing = |a: &Relation, b: &Relation| a.tuples().iter().filter(|tuple| !b.contains(tuple)).count();
    let parts = before.sigs.iter().zip(&after.sigs).chain(before.fields.iter().zip(&after.fields));
    parts.map(|(a, b)| missing(a, b) + missing(b, a)).sum()
}

fn check_laws(world: &World, count: usize) {
    for seed in embee_testkit::seeds(count) {
        let case = Case::generate(world, &mut Rng::with_seed(seed));
        let (start, least) = (case.state(&case.start), case.brute_force());
        let shown = embee_testkit::show_state(&case.spec, &start);
        for method in [Method::Clauses, Method::Formula] {
            let context =
                format!("EMBEE_TEST_SEED={seed} {method:?} {:?}\n{}{shown}", case.options.fixed, case.text);
            let outcome = case.repair(method, false);
            assert_eq!(outcome.unfinished, None, "{context}");
            assert_eq!(
                outcome.repairs.is_empty(),
                least.is_none(),
                "one is found whenever one exists: {context}"
            );
            let (Some(repair), Some((cost, _))) = (outcome.repairs.first(), &least) else { continue };
            assert!(case.conforms(&repair.state), "the result conforms: {context}");
            assert_eq!(
                repair.changes.is_empty(),
                case.conforms(&start),
                "a conforming state is untouched: {context}"
            );
            assert_eq!(
                (repair.cost, distance(&start, &repair.state)),
                (*cost, *cost),
                "none is smaller: {context}"
            );
            assert!(outcome.is_minimal(), "{context}");
        }
        if let Some((_, ties)) = least.filter(|_| !case.text.contains("Int")) {
            let listed = case.repair(Method::Both, true).repairs.len();
            assert_eq!(
                listed,
                ties.len(),
                "every tie is listed once: EMBEE_TEST_SEED={seed}\n{}{shown}",
                case.text
            );
        }
    }
}

#[test]
fn the_laws_hold_with_sets_and_subsets() {
    check_laws(&WORLDS[0], 60);
}

#[test]
fn the_laws_hold_with_mandatory_fields() {
    check_laws(&WORLDS[1], 20);
}

#[test]
fn the_laws_hold_when_objects_come_and_go() {
    check_laws(&WORLDS[2], 60);
}

#[test]
fn the_laws_hold_with_integers() {
    check_laws(&WORLDS[3], 11);
}
