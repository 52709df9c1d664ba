//! Lists the formulas that a caller with a kept state can answer for the monitor.
//!
//! The invariant is that each is closed, and reads only the newest step and the one before it. So of
//! `always (rest or some c: Client | request[c])` both operations are listed, and nothing with `once` is.

use std::sync::Arc;

use embee_spec::{ExprId, ExprKind, Sort, TypedSpec};
use embee_state::Part;
use foldhash::HashMap;

use crate::compile::{MonitorProgram, WindowSource};
use crate::monitor::Monitor;

pub struct StepQuestions {
    /// The original, followed by further signatures and fields. The formulas read only those that are in `copies`.
    pub spec: Arc<TypedSpec>,
    /// As in [`crate::Checklist`].
    pub copies: Vec<(Part, Option<Part>)>,
    /// Each formula, with its negation if it reads no copy.
    pub formulas: HashMap<ExprId, Option<ExprId>>,
    /// The formulas must see the strings of all earlier steps in the set `String`.
    pub remembers_strings: bool,
}

impl Monitor {
    pub fn questions(&self) -> StepQuestions {
        let program = &self.0.program;
        let (mut spec, mut formulas) = (TypedSpec::clone(&program.spec), HashMap::default());
        for formula in program.queries.iter().map(|query| query.expr) {
            if let Some(reads_copy) = reads_copy(program, formula) {
                let span = spec[formula].span;
                formulas.insert(
                    formula,
                    (!reads_copy).then(|| spec.add_expr(ExprKind::Not(formula), Sort::Formula, span)),
                );
            }
        }
        let copies = program.added.iter().filter_map(crate::two_states::copy).collect();
        StepQuestions { spec: Arc::new(spec), copies, formulas, remembers_strings: program.reads_strings }
    }
}

/// `None` if only the monitor can answer the query.
fn reads_copy(program: &MonitorProgram, query: ExprId) -> Option<bool> {
    let (spec, info) = (&*program.spec, &program.exprs[query]);
    (spec[query].sort == Sort::Formula && info.free.is_empty() && !info.reads_table).then_some(())?;
    let mut read = spec.reachable([query]).into_iter().filter_map(|part| program.exprs[part].stored);
    read.try_fold(false, |reads_copy, stored| match stored {
        (WindowSource::Part(_) | WindowSource::Strings, age @ (0 | 1)) => Some(reads_copy || age == 1),
        _ => None,
    })
}
