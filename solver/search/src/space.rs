//! The states within a scope: atoms for each signature, and the bounds over them.

use std::collections::BTreeSet;
use std::sync::Arc;

use embee_sat::{Bounds, Lit, Problem, SatOptions, integers_of_width, products};
use embee_spec::{ExprId, Kind, Ordering, SigId, SigKind, TypedSpec};
use embee_state::{Integers, Part, Relation, State, StateValue, Stop, Universe};

use crate::scope::Sizes;

const MOST_ATOMS: u64 = 1 << 20;

pub struct SearchSpace<'s> {
    spec: &'s TypedSpec,
    sizes: Sizes,
    lower: State,
    upper: State,
}

impl<'s> SearchSpace<'s> {
    /// `String` holds the literals of the specification's constraints and of the `goals`.
    pub fn new(
        spec: &'s TypedSpec,
        sizes: Sizes,
        goals: &[ExprId],
        max_circuit: usize,
    ) -> Result<Self, Stop> {
        let atoms: u64 = spec
            .top_level_sigs()
            .filter_map(|sig| sizes.most[sig.index()])
            .chain([sizes.strings])
            .map(u64::from)
            .sum();
        if atoms > MOST_ATOMS {
            let message = format!("the scope has {atoms} atoms, and the limit is {MOST_ATOMS}");
            return Err(Stop::undecided(message));
        }
        let (names, certain, possible) = allot_atoms(spec, &sizes);
        let mut lower = State::empty(spec, Arc::new(Universe::named(names)), sizes.integers);
        lower.strings = strings(spec, goals, sizes.strings as usize, &lower.universe);
        let mut upper = lower.clone();
        let as_relations =
            |sets: Vec<Vec<StateValue>>| sets.into_iter().map(|set| Relation::from_cells(1, set)).collect();
        (lower.sigs, upper.sigs) = (as_relations(certain), as_relations(possible));
        let mut space = Self { spec, sizes, lower, upper };
        space.bound_the_rest(max_circuit)?;
        space.fix_orders();
        Ok(space)
    }

    pub fn sizes(&self) -> &Sizes {
        &self.sizes
    }

    /// What every state in the scope holds.
    pub fn lower_bound(&self) -> &State {
        &self.lower
    }

    /// A problem whose instances are the traces of this many states within the scope. None of the
    /// specification's constraints is required yet.
    pub fn problem(&self, steps: usize, options: SatOptions) -> Result<Problem<'s>, Stop> {
        let bounds = Bounds::between(self.lower.clone(), self.upper.clone()).over_steps(steps);
        let mut problem = Problem::new(self.spec, &bounds, options)?;
        for sig in self.spec.primary_sigs() {
            self.limit_size(&mut problem, sig, steps);
            if self.spec.extensions(sig).any(|child| self.spec[child].is_var) {
                self.keep_atoms_in_place(&mut problem, sig, steps);
            }
        }
        Ok(problem)
    }

    /// A scope counts the atoms that a signature has at any time, except that a scope of 1 is `lone`.
    fn limit_size(&self, problem: &mut Problem<'_>, sig: SigId, steps: usize) {
        let most = self.sizes.most[sig.index()].unwrap_or(0) as usize;
        let atoms = self.upper[sig].cells();
        let periods = if most == 1 {
            (0..steps).map(|step| step..step + 1).collect()
        } else {
            Vec::from([0..steps; 1])
        };
        for period in periods {
            let members: Vec<Lit> =
                atoms.iter().map(|&atom| ever_in(problem, sig, atom, period.clone())).collect();
            let fits = problem.circuit().at_most(&members, most);
            problem.add_clause(&[fits]);
        }
    }

    /// An atom may come and go, but it never moves between two extensions, or between one and the rest of its parent.
    fn keep_atoms_in_place(&self, problem: &mut Problem<'_>, parent: SigId, steps: usize) {
        let children: Vec<SigId> = self.spec.extensions(parent).collect();
        for atom in self.upper[parent].cells() {
            let mut places: Vec<Lit> =
                children.iter().map(|&child| ever_in(problem, child, atom, 0..steps)).collect();
            let in_the_rest = |step: usize| {
                let outside = children.iter().map(|&child| !problem.tuple(Part::Sig(child), step, &[atom]));
                let lits: Vec<Lit> =
                    outside.chain([problem.tuple(Part::Sig(parent), step, &[atom])]).collect();
                problem.circuit().all(lits)
            };
            let in_the_rest: Vec<Lit> = (0..steps).map(in_the_rest).collect();
            places.push(problem.circuit().any(in_the_rest));
            let stays = problem.circuit().at_most_one(&places);
            problem.add_clause(&[stays]);
        }
    }

    fn bound_the_rest(&mut self, limit: usize) -> Result<(), Stop> {
        let spec = self.spec;
        for sig in spec.sig_ids().filter(|&sig| spec[sig].is_subset()) {
            self.upper.sigs[sig.index()] = Relation::from_cells(1, self.values(Kind::Sig(sig), limit)?);
        }
        // A field declared with `=` is replaced by its definition wherever it is used.
        for field in spec.field_ids().filter(|&field| spec[field].definition.is_none()) {
            let columns = |kinds: &Vec<Kind>| kinds.iter().map(|&kind| self.values(kind, limit)).collect();
            let columns: Vec<Vec<Vec<StateValue>>> =
                spec[field].products.iter().map(columns).collect::<Result<_, _>>()?;
            self.upper.fields[field.index()] = products(spec[field].columns.len() + 1, &columns, limit)?;
        }
        Ok(())
    }

    fn values(&self, kind: Kind, limit: usize) -> Result<Vec<StateValue>, Stop> {
        let Integers::Wrapping { bit_width, max_seq } = self.sizes.integers else { return Ok(Vec::new()) };
        let union = |kinds: &[Kind]| {
            let sets = kinds.iter().map(|&kind| self.values(kind, limit)).collect::<Result<Vec<_>, _>>()?;
            Ok(Relation::from_cells(1, sets.concat()).cells())
        };
        match kind {
            Kind::Sig(sig) => match &self.spec[sig].kind {
                SigKind::Subset { parents, .. } => union(parents),
                _ => Ok(self.upper[sig].cells()),
            },
            Kind::Int => integers_of_width(bit_width, limit),
            Kind::SeqInt => {
                integers_of_width(bit_width, limit).map(|_| (0..max_seq).map(StateValue::index).collect())
            }
            // The translation refuses every formula that reads such a field.
            Kind::Decimal | Kind::Instant => Ok(Vec::new()),
            Kind::String => Ok(self.upper.strings.cells()),
            Kind::Univ => union(
                &self.spec.primary_sigs().map(Kind::Sig).chain([Kind::Int, Kind::String]).collect::<Vec<_>>(),
            ),
        }
    }

    /// An enum has the order of its declaration. Where nothing tells the atoms of an ordered signature
    /// apart, any one order stands for all.
    fn fix_orders(&mut self) {
        let spec = self.spec;
        let mut ordered: BTreeSet<StateValue> = BTreeSet::new();
        for &Ordering { elements, holder, first, next } in &spec.orderings {
            let (Kind::Sig(sig), &[holder]) = (elements, &self.lower[holder].cells()[..]) else { continue };
            let atoms = if spec[sig].is_enum {
                spec.extensions(sig).flat_map(|member| self.lower[member].cells()).collect()
            } else {
                let atoms = self.upper[sig].cells();
                let is_uniform = spec.extensions(sig).all(|child| self.lower[child].is_empty());
                if !is_uniform
                    || self.lower[sig] != self.upper[sig]
                    || atoms.iter().any(|atom| ordered.contains(atom))
                {
                    continue;
                }
                atoms
            };
            ordered.extend(&atoms);
            let firsts = Relation::from_tuples(2, atoms.first().map(|&atom| [holder, atom]));
            let nexts = Relation::from_tuples(3, atoms.windows(2).map(|pair| [holder, pair[0], pair[1]]));
            for state in [&mut self.lower, &mut self.upper] {
                (state.fields[first.index()], state.fields[next.index()]) = (firsts.clone(), nexts.clone());
            }
        }
    }
}

fn ever_in(problem: &mut Problem<'_>, sig: SigId, atom: StateValue, steps: std::ops::Range<usize>) -> Lit {
    let lits: Vec<Lit> = steps.map(|step| problem.tuple(Part::Sig(sig), step, &[atom])).collect();
    problem.circuit().any(lits)
}

/// The atoms' names, and by signature the atoms that it must have and those that it may.
///
/// Exact and top-level signatures own atoms. An extension with room to spare may also take those of
/// its parent that no sibling must have.
fn allot_atoms(spec: &TypedSpec, sizes: &Sizes) -> (Vec<String>, Vec<Vec<StateValue>>, Vec<Vec<StateValue>>) {
    let most = |sig: SigId| sizes.most[sig.index()].unwrap_or(0) as usize;
    let mut names = Vec::new();
    let mut certain: Vec<Vec<StateValue>> = vec![Vec::new(); spec.sigs.len()];
    let mut possible = certain.clone();
    for sig in spec.primary_sigs().rev() {
        let mut atoms: Vec<StateValue> =
            spec.extensions(sig).flat_map(|child| certain[child.index()].clone()).collect();
        certain[sig.index()] = atoms.clone();
        if sizes.exact[sig.index()] || spec[sig].kind == SigKind::TopLevel {
            for number in 0..most(sig).saturating_sub(atoms.len()) {
                atoms.push(StateValue::atom(names.len() as u32));
                names.push(crate::instance::atom_name(spec, sig, number));
            }
        }
        if sizes.exact[sig.index()] {
            certain[sig.index()] = atoms.clone();
        }
        possible[sig.index()] = atoms;
    }
    for parent in spec.primary_sigs() {
        let taken: BTreeSet<StateValue> =
            spec.extensions(parent).flat_map(|child| certain[child.index()].clone()).collect();
        let spare: Vec<StateValue> =
            possible[parent.index()].iter().copied().filter(|atom| !taken.contains(atom)).collect();
        for child in spec.extensions(parent).filter(|&child| most(child) > certain[child.index()].len()) {
            possible[child.index()].extend(&spare);
        }
    }
    (names, certain, possible)
}

fn strings(spec: &TypedSpec, goals: &[ExprId], at_least: usize, universe: &Universe) -> Relation {
    let roots = spec.constraints.iter().map(|constraint| constraint.formula).chain(goals.iter().copied());
    let mut values: BTreeSet<StateValue> =
        spec.string_literals(roots).into_iter().map(|text| universe.string(text)).collect();
    let mut made_up = (0..).map(|number| universe.string(&format!("String{number}")));
    while values.len() < at_least {
        values.extend(made_up.next());
    }
    Relation::from_cells(1, values.into_iter().collect())
}
