//! Repairs a small state by encoding all of it as one SAT problem.
//!
//! Each tuple that may come or go is a variable. The constraints are asserted, and a cardinality constraint
//! limits how many variables differ from the original state.
//!
//! Invariant: the answer is [`SolverReply::None`] only if the encoding had room for every repair within the
//! limit. Otherwise an unsatisfiable problem gives [`SolverReply::Unsure`].
//!
//! ```text
//! original    next = {a->a}, over the nodes a and b
//! changes     not aa, ab, ba, bb
//! problem     the constraints hold, and at most `most` of the changes are true
//! ```

use embee_sat::{Bounds, Lit, Problem, Satisfiability};
use embee_spec::{Constant, ConstraintKind, ExprKind};
use embee_state::{Integers, Part, Relation, State, StateValue, Stop};
use foldhash::HashMap;

use crate::Edit;
use crate::integers::width_for;
use crate::state::{Domain, RepairSpace, TableId, TableRole};

/// The most tuples that may come or go.
const MOST_TUPLES: usize = 6_000;
/// The spares and new integers for each column, in a search with no bound on its cost.
const ROOM_WITHOUT_BOUND: usize = 8;
const UNROLLING: usize = 8;

pub(super) enum SolverReply {
    Repair(Vec<Edit>),
    None,
    /// None was found, but the formula left some states out.
    Unsure,
}

/// Whether the formula can say all that the constraints mean. It takes the set `String` as constant.
pub(super) fn applies(space: &RepairSpace) -> bool {
    let spec = &space.spec;
    let facts =
        spec.constraints.iter().filter(|rule| !matches!(rule.kind, ConstraintKind::FieldDeclaration(_)));
    let nodes = spec.reachable(facts.map(|constraint| constraint.formula));
    let sees_strings = nodes.into_iter().any(|node| spec[node].kind == ExprKind::Constant(Constant::String));
    !(sees_strings && space.original.integers == Integers::Exact)
        && SpareBounds::new(space, Some(1)).bounds().is_ok()
}

/// A repair of at most `most` changes.
pub(super) fn solve(
    space: &RepairSpace,
    most: Option<usize>,
    limits: embee_sat::SatOptions,
) -> Result<SolverReply, Stop> {
    let room = SpareBounds::new(space, most);
    let mut problem = Problem::new(&space.spec, &room.bounds()?, limits)?;
    problem.unroll_recursion(UNROLLING);
    for constraint in &space.spec.constraints {
        let holds = problem.constraint(constraint)?;
        problem.add_clause(&[holds]);
    }
    let changes: Vec<Lit> =
        (0..space.tables.len()).flat_map(|table| room.changes(&mut problem, table)).collect();
    room.tie_values_to_fields(&mut problem);
    if let Some(most) = most {
        let is_within = problem.circuit().at_most(&changes, most);
        problem.add_clause(&[is_within]);
    }
    Ok(match problem.solve(&[])? {
        Satisfiability::Satisfiable => SolverReply::Repair(edits(space, &problem.trace().states[0])),
        Satisfiability::Unsatisfiable(_) if most.is_some() || room.holds_everything() => SolverReply::None,
        Satisfiability::Unsatisfiable(_) => SolverReply::Unsure,
    })
}

/// As many spares and new integers as a repair within the bound can use.
struct SpareBounds<'a> {
    space: &'a RepairSpace,
    /// By supply.
    spares: Vec<Vec<StateValue>>,
    /// Each stands for an integer that the solver chooses.
    placeholders: Vec<StateValue>,
}

impl<'a> SpareBounds<'a> {
    fn new(space: &'a RepairSpace, most: Option<usize>) -> Self {
        let widest = space.tables.iter().map(|layout| layout.columns.len() - 1).max().unwrap_or(0);
        let spares = space.supplies.iter().enumerate().map(|(index, supply)| {
            let count = |most: usize| {
                if supply.is_object { most / space.creation_cost(index) } else { most * widest }
            };
            (0..supply.len)
                .take(most.map_or(ROOM_WITHOUT_BOUND, count))
                .map(|place| supply.nth(place))
                .collect()
        });
        let placeholders =
            (space.original.universe.atom_count()..).take(most.unwrap_or(ROOM_WITHOUT_BOUND).max(1));
        Self { space, spares: spares.collect(), placeholders: placeholders.map(StateValue::atom).collect() }
    }

    fn holds_everything(&self) -> bool {
        let is_finite = |table: TableId| {
            let layout = &self.space.tables[table];
            let listed = &layout.columns[..layout.columns.len() - usize::from(layout.is_functional)];
            !self.varies(table) || listed.iter().all(|domain| !domain.has_integers)
        };
        self.spares
            .iter()
            .zip(&self.space.supplies)
            .all(|(spares, supply)| spares.len() == supply.len as usize)
            && (0..self.space.tables.len()).all(is_finite)
    }

    fn varies(&self, table: TableId) -> bool {
        let layout = &self.space.tables[table];
        !layout.is_fixed
            || layout.role == TableRole::Open
            || (matches!(layout.part, Part::Sig(_))
                && layout.role != TableRole::Tuples
                && layout.role != TableRole::Objects)
    }

    /// What may be added to the table. All the integers of one added tuple share a placeholder, of
    /// which each use is a number of its own.
    fn additions(&self, table: TableId) -> Result<Relation, Stop> {
        let layout = &self.space.tables[table];
        let keys = &layout.columns[..layout.columns.len() - usize::from(layout.is_functional)];
        let copies = if keys.iter().any(|domain| domain.has_integers) { self.placeholders.len() } else { 1 };
        let product = |&placeholder: &StateValue| {
            let column = |domain: &Domain| {
                let spares = domain.supplies.iter().flat_map(|&supply| &self.spares[supply]);
                domain
                    .values
                    .iter()
                    .chain(spares)
                    .copied()
                    .chain(domain.has_integers.then_some(placeholder))
                    .collect()
            };
            layout.columns.iter().map(column).collect()
        };
        let products: Vec<_> =
            self.placeholders[..copies].iter().filter(|_| self.varies(table)).map(product).collect();
        embee_sat::products(layout.columns.len(), &products, MOST_TUPLES)
    }

    fn bounds(&self) -> Result<Bounds, Stop> {
        let space = self.space;
        let (mut lower, mut upper) = (space.original.clone(), space.original.clone());
        let mut budget = MOST_TUPLES;
        for (table, layout) in space.tables.iter().enumerate() {
            let sources = match layout.part {
                Part::Sig(sig) => space.tables_of(sig).collect(),
                Part::Field(_) => vec![table],
            };
            let (mut kept, mut possible) = (Vec::new(), space.original[layout.part].cells());
            for source in sources {
                let is_kept = |tuple: &[StateValue]| {
                    !self.varies(source)
                        || (!space.tables[source].is_fixed && !space.may_remove(source, tuple))
                };
                space
                    .initial(source)
                    .for_each(|tuple| kept.extend_from_slice(if is_kept(tuple) { tuple } else { &[] }));
                possible.extend(self.additions(source)?.cells());
            }
            let [kept, possible] =
                [kept, possible].map(|cells| Relation::from_cells(layout.columns.len(), cells));
            budget = budget.checked_sub(possible.len() - kept.len()).ok_or_else(too_large)?;
            (lower[layout.part], upper[layout.part]) = (kept, possible);
        }
        let texts = space.supplies.iter().zip(&self.spares).filter(|(supply, _)| supply.sig.is_none());
        upper.strings = Relation::from_cells(
            1,
            texts.flat_map(|(_, spares)| spares.clone()).chain(upper.strings.cells()).collect(),
        );
        lower.strings = upper.strings.clone();
        lower.open.clear();
        upper.open.clear();
        Ok(Bounds::between(lower, upper).with_unknown_integers(self.placeholders.clone(), self.width()))
    }

    fn width(&self) -> usize {
        let (state, spec) = (&self.space.original, &self.space.spec);
        let held = state
            .fields
            .iter()
            .flat_map(Relation::cells)
            .filter_map(|value| state.universe.as_integer(value));
        let written = spec.reachable(spec.constraints.iter().map(|constraint| constraint.formula));
        let written = written.into_iter().filter_map(|node| {
            if let ExprKind::Number(n) = &spec[node].kind { Some(n.clone()) } else { None }
        });
        width_for(
            held.chain(written)
                .chain([state.scope(spec).into()])
                .map(|number| number.bits())
                .max()
                .unwrap_or(0),
        )
    }

    /// A literal for each change to the table. An object stays in the signature that it has.
    fn changes(&self, problem: &mut Problem<'_>, table: TableId) -> Vec<Lit> {
        let (space, layout) = (self.space, &self.space.tables[table]);
        if layout.is_fixed {
            return Vec::new();
        }
        let initial = space.initial(table).tuples();
        let kept: Vec<Lit> = initial.iter().map(|tuple| problem.tuple(layout.part, 0, tuple)).collect();
        let added: Vec<Lit> = match (layout.part, layout.role) {
            (Part::Sig(sig), TableRole::Objects) => {
                let spares = layout.columns[0].supplies.iter().flat_map(|&supply| &self.spares[supply]);
                let created: Vec<Lit> =
                    spares.clone().map(|&spare| problem.tuple(layout.part, 0, &[spare])).collect();
                created.windows(2).for_each(|pair| problem.add_clause(&[pair[0], !pair[1]]));
                for &atom in spares.chain(initial.iter().flatten()) {
                    for upper in space.spec.ancestry(sig).skip(1) {
                        let [own, inherited] =
                            [sig, upper].map(|sig| problem.tuple(Part::Sig(sig), 0, &[atom]));
                        problem.add_clause(&[own, !inherited]);
                        problem.add_clause(&[!own, inherited]);
                    }
                }
                created
            }
            _ => problem
                .tuples(layout.part, 0)
                .into_iter()
                .map(|(_, lit)| lit)
                .filter(|lit| !kept.contains(lit))
                .collect(),
        };
        kept.into_iter().map(|lit| !lit).chain(added).collect()
    }

    /// A plain value is in its signature exactly if some field holds it.
    fn tie_values_to_fields(&self, problem: &mut Problem<'_>) {
        let space = self.space;
        let mut holders: HashMap<StateValue, Vec<Lit>> = HashMap::default();
        for table in space.field_tables().filter(|&table| space.tables[table].role == TableRole::Tuples) {
            for (tuple, lit) in problem.tuples(space.tables[table].part, 0) {
                tuple.iter().skip(1).for_each(|&value| holders.entry(value).or_default().push(lit));
            }
        }
        for layout in space.tables.iter().filter(|layout| layout.role == TableRole::Mentioned) {
            for (value, is_member) in problem.tuples(layout.part, 0) {
                let is_held = problem.circuit().any(holders.remove(&value[0]).unwrap_or_default());
                problem.add_clause(&[is_member, !is_held]);
                problem.add_clause(&[!is_member, is_held]);
            }
        }
    }
}

fn too_large() -> Stop {
    Stop::undecided("the state is too large for one formula")
}

fn edits(space: &RepairSpace, repaired: &State) -> Vec<Edit> {
    let mut edits = Vec::new();
    for (table, layout) in space.tables.iter().enumerate().filter(|(_, layout)| !layout.is_fixed) {
        let (part, before, after) = (layout.part, space.initial(table), &repaired[layout.part]);
        let is_own = |tuple: &[StateValue]| {
            layout.role != TableRole::Objects
                || space
                    .spare(tuple[0])
                    .is_some_and(|(supply, _)| layout.columns[0].supplies.contains(&supply))
        };
        let removed = before.tuples().into_iter().filter(|tuple| !after.contains(tuple));
        let added = after.tuples().into_iter().filter(|tuple| !before.contains(tuple) && is_own(tuple));
        edits.extend(removed.map(|tuple| Edit { part, tuple, is_added: false }));
        edits.extend(added.map(|tuple| Edit { part, tuple, is_added: true }));
    }
    edits.sort_unstable();
    edits
}
