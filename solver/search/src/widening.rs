//! A bit width at which a search can stand for a program's exact integers.
//!
//! `prove` and `equiv` compute exactly, so nothing wraps. That alone is not enough: with 4 bits no
//! state holds 8, so `n' = plus[n, 1]` could never break `n <= 7`. The width is therefore raised twice:
//!
//! 1. to hold every constant and every size of a set of atoms, and the integers next to them. This is
//!    the width that the result is said to cover: 5 bits in the example, because of the 7;
//! 2. to hold every number that the formulas compute from integers of that width and may store. This is
//!    the width that is searched: 6 bits in the example, for `plus[15, 1]`.
//!
//! So each step from a covered state leads to a state that is searched.

use embee_sat::{Arithmetic, Widths};
use embee_spec::{Constant, Constraint, Diagnostic, ExprId, ExprKind, Kind, TypedSpec, UnaryOp};
use embee_state::Stop;

use crate::finder::InstanceFinder;
use crate::{SearchSettings, Sizes};

/// Each further bit doubles the variables of a field that holds an integer.
const WIDEST_SEARCHED: usize = 12;

pub(crate) struct Widening {
    /// The scope that a result without a counterexample covers.
    pub covered: Sizes,
    searched_bits: u32,
    /// Why the search is narrower than it needs to be. A counterexample that it finds is still one.
    shortfall: Option<Stop>,
}

impl Widening {
    pub fn new(
        spec: &TypedSpec,
        sizes: Sizes,
        constraints: &[&Constraint],
        goals: &[ExprId],
        settings: SearchSettings<'_>,
    ) -> Self {
        let mut widening = Self { searched_bits: sizes.bit_width(), covered: sizes, shortfall: None };
        let nodes = nodes_of(spec, constraints, goals);
        if depends_on_int(spec, &nodes) {
            let measure = |sizes: &Sizes| {
                InstanceFinder::new(spec, sizes.clone(), goals, settings)?.measure(constraints, goals)
            };
            widening.shortfall = widening.widen(spec, &nodes, measure).err();
        }
        widening
    }

    fn widen(
        &mut self,
        spec: &TypedSpec,
        nodes: &[ExprId],
        measure: impl Fn(&Sizes) -> Result<Widths, Stop>,
    ) -> Result<(), Stop> {
        // The literals come first, since at too few bits a guard such as `n > 100` hides what follows it.
        for &node in nodes {
            if let ExprKind::Number(number) = &spec[node].kind {
                self.cover(Widths::around(number))?;
            }
        }
        let mut widths = measure(&self.covered)?;
        if widths.landmarks > self.covered.bit_width() as usize {
            self.cover(widths.landmarks)?;
            widths = measure(&self.covered)?;
        }
        self.search(widths.storable)
    }

    fn cover(&mut self, bits: usize) -> Result<(), Stop> {
        self.search(bits)?;
        self.covered = self.covered.with_bit_width(self.searched_bits);
        Ok(())
    }

    fn search(&mut self, bits: usize) -> Result<(), Stop> {
        if bits > WIDEST_SEARCHED.max(self.searched_bits as usize) {
            let message = format!(
                "nothing was found, but to rule out wrap-around takes {bits}-bit integers, and at most \
                 {WIDEST_SEARCHED} bits are searched"
            );
            let help = "use smaller constants, or a smaller scope for `Int`";
            return Err(Stop::Undecided(Box::new(Diagnostic::error(message).help(help))));
        }
        self.searched_bits = self.searched_bits.max(bits as u32);
        Ok(())
    }

    /// A search with exact arithmetic. `sizes` is the covered scope, with any number of steps.
    pub fn finder<'a>(
        &self,
        spec: &'a TypedSpec,
        sizes: &Sizes,
        goals: &[ExprId],
        settings: SearchSettings<'a>,
    ) -> Result<InstanceFinder<'a>, Stop> {
        let mut finder =
            InstanceFinder::new(spec, sizes.with_bit_width(self.searched_bits), goals, settings)?;
        (finder.arithmetic, finder.shortfall) = (Arithmetic::Exact, self.shortfall.clone());
        Ok(finder)
    }
}

pub(crate) fn nodes_of(spec: &TypedSpec, constraints: &[&Constraint], goals: &[ExprId]) -> Vec<ExprId> {
    spec.reachable(constraints.iter().map(|constraint| constraint.formula).chain(goals.iter().copied()))
}

/// Whether it matters which integers `Int` has. It does not for `#Node < 1000`.
fn depends_on_int(spec: &TypedSpec, nodes: &[ExprId]) -> bool {
    let mut stored = spec.fields.iter().flat_map(|field| field.products.iter().flatten());
    let kinds = || nodes.iter().map(|&node| &spec[node].kind);
    let reads_int = |kind: &ExprKind| {
        use Constant::{Int, IntMax, IntMin, IntNext, SeqInt};
        matches!(kind, ExprKind::Constant(Int | SeqInt | IntNext | IntMin | IntMax))
    };
    let reads_universe = |kind: &ExprKind| {
        matches!(
            kind,
            ExprKind::Constant(Constant::Univ | Constant::Iden)
                | ExprKind::Unary(UnaryOp::ReflexiveClosure, _)
        )
    };
    stored.any(|kind| matches!(kind, Kind::Int | Kind::SeqInt | Kind::Univ))
        || kinds().any(reads_int)
        || kinds().any(reads_universe) && kinds().any(|kind| matches!(kind, ExprKind::Singleton(_)))
}
