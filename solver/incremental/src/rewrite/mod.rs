//! Replaces the costly parts of a formula with views.
//!
//! The delta rules are right for any formula, but on a closure or an aggregate they may visit all of it for
//! each change. A view turns such a part into a table, whose rows change only where its value does. The rules
//! go by the structure of a subformula, and by trying a view on the state: one that is too large, or whose
//! graph has the wrong shape, is not used.
//!
//! Invariant: the result is equivalent for as long as its views are unbroken. For example, `#Node = size`
//! becomes a comparison with a table of one row, which an insertion raises by one.

mod aggregates;
mod closures;
mod extremes;
mod keys;

use crate::RecheckOptions;
use crate::form::{LiveNode, Unsupported};
use crate::store::KeptTableId;
use crate::views::ViewFactory;

struct Rewriter<'a> {
    factory: ViewFactory<'a>,
    options: RecheckOptions,
    /// Views that the result does not read, but is right only with.
    assumed: Vec<KeptTableId>,
}

/// The formula without `Closure` nodes, and the tables that it depends on.
pub fn with_views(
    formula: &LiveNode,
    factory: ViewFactory,
    options: RecheckOptions,
) -> Result<(LiveNode, Vec<KeptTableId>), Unsupported> {
    let mut rewriter = Rewriter { factory, options, assumed: Vec::new() };
    let formula = rewriter.keys(formula, &[]);
    let formula = rewriter.closures(&formula, &[])?;
    // A closure that has become a table can now guard the variables of a key.
    let formula = rewriter.keys(&formula, &[]);
    let formula = rewriter.aggregates(&formula);
    let tables = [formula.tables(), rewriter.assumed].concat();
    Ok((formula, tables))
}
