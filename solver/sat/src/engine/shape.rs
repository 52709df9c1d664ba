//! Reduces a state to its *shape*, so that states of about one size can share a formula.
//!
//! Every value has a class: its most specific signature, or else strings, integers, or *strays*, which are
//! atoms in no signature. A shape has the size of each class, rounded up. It also lists the combinations of
//! classes that some tuple has although the declarations forbid it. Invariant: the state lies within the
//! bounds that its shape gives.
//!
//! For example, lists of 5, 6, 7 and 8 nodes all get the formula for 8 nodes.

use std::collections::BTreeSet;
use std::sync::Arc;

use embee_spec::{Kind, SigKind, TypedSpec};
use embee_state::{Integers, Part, State, StateValue, Stop, Trace, Universe};
use foldhash::{HashMap, HashSet};
use num_bigint::BigInt;

use crate::bounds::{Bounds, StoredRelation, integers_of_width, products};

/// A signature's class is its index. The three constants below count on from the number of signatures.
type ShapeClass = usize;
const STRAYS: usize = 0;
const STRINGS: usize = 1;
const INTEGERS: usize = 2;

#[derive(Clone, PartialEq, Eq)]
pub(super) struct StateShape {
    /// The size of each class. String literals and wrapping integers are not counted, because they are
    /// constants in the formula.
    sizes: Vec<usize>,
    /// The classes of each tuple that breaks its declared type, with the [`StoredRelation::index`] of its relation.
    undeclared: BTreeSet<(usize, Vec<ShapeClass>)>,
    integers: Integers,
    slot_width: usize,
    steps: usize,
    loop_start: usize,
}

/// A value as a formula knows it.
#[derive(Clone, Copy)]
pub(super) enum FormulaValue {
    /// The atom of this number in the formula's own universe.
    Numbered(u32),
    Literal(usize),
    Itself(StateValue),
}

/// A trace in the terms of its shape.
pub(super) struct Assignment {
    /// By step and [`StoredRelation::index`]: the tuples, laid end to end.
    pub tuples: Vec<Vec<Vec<FormulaValue>>>,
    /// The value of each integer slot. No two are equal.
    pub numbers: Vec<BigInt>,
}

/// What the shapes of one specification have in common.
pub(super) struct ShapeClasses {
    sigs: usize,
    pub literals: Vec<String>,
    /// By [`StoredRelation::index`]: a union of products, whose columns are sets of classes.
    declared: Vec<Vec<Vec<Vec<ShapeClass>>>>,
}

impl ShapeClasses {
    pub fn new(spec: &TypedSpec) -> Self {
        let roots = spec.constraints.iter().map(|constraint| constraint.formula);
        let literals = spec.string_literals(roots).into_iter().map(str::to_owned).collect();
        let product = |kinds: &Vec<Kind>| kinds.iter().map(|&kind| classes_of(spec, kind)).collect();
        let declared = StoredRelation::all(spec).map(|stored| match stored {
            StoredRelation::Part(Part::Sig(sig)) => vec![product(&vec![Kind::Sig(sig)])],
            StoredRelation::Part(Part::Field(field)) => spec[field].products.iter().map(product).collect(),
            StoredRelation::Strings => vec![product(&vec![Kind::String])],
        });
        Self { sigs: spec.sigs.len(), literals, declared: declared.collect() }
    }

    pub fn measure(&self, spec: &TypedSpec, trace: &Trace) -> (StateShape, Assignment) {
        let first = &trace.states[0];
        let census = self.census(spec, trace);
        let mut numbers: Vec<BigInt> =
            census.integers.iter().filter_map(|&value| first.universe.as_integer(value)).collect();
        let sizes: Vec<usize> = census.counts.iter().map(|&count| round_up(count)).collect();
        let taken: HashSet<BigInt> = numbers.iter().cloned().collect();
        let spare = (0_u32..).map(BigInt::from).filter(|number| !taken.contains(number));
        numbers.extend(spare.take(sizes[self.sigs + INTEGERS] - taken.len()));
        let slot_width =
            numbers.iter().map(|number| (number.bits() as usize + 1).next_multiple_of(8)).max().unwrap_or(0);

        let starts = starts(&sizes);
        let mut undeclared = BTreeSet::new();
        let mut convert = |state: &State, stored: StoredRelation| {
            let (index, mut places, mut classes) = (stored.index(spec), Vec::new(), Vec::new());
            stored.of(state).for_each(|tuple| {
                classes.clear();
                for (class, place) in tuple.iter().map(|value| census.places[value]) {
                    classes.push(class);
                    places.push(if let FormulaValue::Numbered(rank) = place {
                        FormulaValue::Numbered(starts[class] + rank)
                    } else {
                        place
                    });
                }
                let covers = |product: &Vec<Vec<ShapeClass>>| {
                    product.iter().zip(&classes).all(|(column, class)| column.contains(class))
                };
                if !self.declared[index].iter().any(covers) {
                    undeclared.insert((index, classes.clone()));
                }
            });
            places
        };
        let tuples = trace
            .states
            .iter()
            .map(|state| StoredRelation::all(spec).map(|stored| convert(state, stored)).collect())
            .collect();
        let (steps, loop_start) = (trace.states.len(), trace.loop_start);
        (
            StateShape { sizes, undeclared, integers: first.integers, slot_width, steps, loop_start },
            Assignment { tuples, numbers },
        )
    }

    fn census(&self, spec: &TypedSpec, trace: &Trace) -> ClassCensus {
        let first = &trace.states[0];
        let mut census =
            ClassCensus { places: HashMap::default(), counts: vec![0; self.sigs + 3], integers: Vec::new() };
        for (index, literal) in self.literals.iter().enumerate() {
            census
                .places
                .insert(first.universe.string(literal), (self.sigs + STRINGS, FormulaValue::Literal(index)));
        }
        // Extensions come after their parents, so in reverse an atom meets its most specific signature first.
        let homes = spec.primary_sigs().rev().map(|sig| (StoredRelation::Part(Part::Sig(sig)), sig.index()));
        for (stored, home) in
            homes.chain(StoredRelation::all(spec).map(|stored| (stored, self.sigs + STRAYS)))
        {
            for value in trace.states.iter().flat_map(|state| stored.of(state).cells()) {
                let class = match value.as_atom() {
                    Some(_) => home,
                    None => self.sigs + if value.is_integer() { INTEGERS } else { STRINGS },
                };
                census.places.entry(value).or_insert_with(|| {
                    if value.is_integer() && first.integers != Integers::Exact {
                        return (class, FormulaValue::Itself(value));
                    }
                    if value.is_integer() {
                        census.integers.push(value);
                    }
                    census.counts[class] += 1;
                    (class, FormulaValue::Numbered(census.counts[class] as u32 - 1))
                });
            }
        }
        census
    }

    /// Empty lower bounds and full upper ones, over a universe of their own.
    pub fn bounds(&self, spec: &TypedSpec, shape: &StateShape, limit: usize) -> Result<Bounds, Stop> {
        let universe = Arc::new(Universe::named(Vec::new()));
        let starts = starts(&shape.sizes);
        let mut members: Vec<Vec<StateValue>> = starts
            .iter()
            .zip(&shape.sizes)
            .map(|(&start, &size)| (start..).take(size).map(StateValue::atom).collect())
            .collect();
        let slots = members[self.sigs + INTEGERS].clone();
        members[self.sigs + STRINGS].extend(self.literals.iter().map(|literal| universe.string(literal)));
        if let Integers::Wrapping { bit_width, .. } = shape.integers {
            members[self.sigs + INTEGERS] = integers_of_width(bit_width, limit)?;
        }
        let lower = State::empty(spec, universe, shape.integers);
        let mut upper = lower.clone();
        let mut room = limit / shape.steps;
        for (index, stored) in StoredRelation::all(spec).enumerate() {
            let column = |classes: &Vec<ShapeClass>| {
                classes.iter().flat_map(|&class| members[class].clone()).collect()
            };
            let declared = self.declared[index].iter().map(|product| product.iter().map(column).collect());
            let undeclared = shape.undeclared.iter().filter(|(holder, _)| *holder == index);
            let undeclared =
                undeclared.map(|(_, classes)| classes.iter().map(|&class| members[class].clone()).collect());
            let all: Vec<Vec<Vec<StateValue>>> = declared.chain(undeclared).collect();
            let bound = products(stored.of(&lower).arity(), &all, room)
                .map_err(|_| crate::circuit::too_large(limit))?;
            room -= bound.len();
            stored.set(&mut upper, bound);
        }
        let bounds = Bounds::of_steps(vec![(lower, upper); shape.steps], Some(shape.loop_start));
        Ok(Bounds { everything_varies: true, slots, slot_width: shape.slot_width, ..bounds })
    }
}

struct ClassCensus {
    /// Each value's class and place. Here a numbered place counts from 0 within its class.
    places: HashMap<StateValue, (ShapeClass, FormulaValue)>,
    counts: Vec<usize>,
    /// In the order of their places.
    integers: Vec<StateValue>,
}

fn classes_of(spec: &TypedSpec, kind: Kind) -> Vec<ShapeClass> {
    let sigs = spec.sigs.len();
    match kind {
        Kind::Int | Kind::SeqInt => vec![sigs + INTEGERS],
        // The translation refuses a field of decimals or instants, so their class does not matter.
        Kind::String | Kind::Decimal | Kind::Instant => vec![sigs + STRINGS],
        Kind::Univ => (0..sigs + 3).collect(),
        Kind::Sig(sig) => match &spec[sig].kind {
            SigKind::Subset { parents, .. } => {
                let classes: BTreeSet<ShapeClass> =
                    parents.iter().flat_map(|&parent| classes_of(spec, parent)).collect();
                classes.into_iter().collect()
            }
            _ => spec.sig_ids().filter(|&other| spec.is_under(other, sig)).map(|sig| sig.index()).collect(),
        },
    }
}

/// The number of each class's first atom.
fn starts(sizes: &[usize]) -> Vec<u32> {
    sizes.iter().scan(0, |next, &size| Some(std::mem::replace(next, *next + size as u32))).collect()
}

/// Powers of two up to 8, multiples of 8 up to 128, and then steps of at most an eighth.
fn round_up(count: usize) -> usize {
    match count {
        0 => 0,
        1..=8 => count.next_power_of_two(),
        _ => count.next_multiple_of((count.next_power_of_two() / 16).max(8)),
    }
}
