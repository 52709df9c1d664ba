//! What the first kept states of a program work out, and the later ones start from.

use std::sync::Arc;

use embee_engine::Checker;
use embee_incremental::RecheckOptions;
use embee_mapping::KnownShapes;
use embee_spec::TypedSpec;

use super::recheck::Approval;
use crate::Verifier;

#[derive(Default)]
pub(super) struct Groundwork {
    pub options: RecheckOptions,
    pub shapes: KnownShapes,
    /// The latest that was made, with the parts that it forbids.
    checker: Option<(Vec<usize>, Arc<Checker>)>,
    /// Some state has been kept, so the next costs less to start.
    pub is_laid: bool,
}

impl Groundwork {
    /// It has the constraints that one state decides, and demands that no part which is `unreached` is reached.
    pub fn checker(&mut self, approval: &Approval<'_>, unreached: &[usize]) -> Arc<Checker> {
        let &Approval { verifier, coverage, .. } = approval;
        if unreached.is_empty() && verifier.run_rules.is_none() {
            return Arc::clone(&verifier.checker);
        }
        self.checker.take_if(|(forbidden, _)| forbidden != unreached);
        let (_, checker) = self.checker.get_or_insert_with(|| {
            let spec = without_monitored(verifier, coverage.forbidding(unreached));
            (unreached.to_vec(), Arc::new(Checker::new(Arc::new(spec), verifier.settings.check.clone())))
        });
        Arc::clone(checker)
    }
}

/// `spec` has the verifier's constraints first.
fn without_monitored(verifier: &Verifier, mut spec: TypedSpec) -> TypedSpec {
    let mut is_monitored = verifier.run_rules.iter().flat_map(|rules| &rules.is_monitored);
    spec.constraints.retain(|_| is_monitored.next() != Some(&true));
    spec
}
