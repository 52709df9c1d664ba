//! One specification, one trace, and things to evaluate over them.

use std::fmt;

use embee_spec::{ExprId, TypedSpec};
use embee_state::{Integers, State, Trace};
use fastrand::Rng;

use crate::generator::FormulaGenerator;
use crate::{CaseOptions, random_trace, show_state};

pub struct Case {
    pub seed: u64,
    pub text: String,
    pub spec: TypedSpec,
    /// Of one state, unless the options ask for time.
    pub trace: Trace,
    pub probes: Vec<Probe>,
}

/// A closed formula, relation or integer.
#[derive(Clone, Debug)]
pub struct Probe {
    pub text: String,
    pub expr: ExprId,
    /// It uses nothing that an engine may leave undecided.
    pub bounded: bool,
}

impl Case {
    pub fn generate(seed: u64, options: &CaseOptions) -> Self {
        let mut rng = Rng::with_seed(seed);
        let integers = options.integers.unwrap_or_else(|| match rng.u8(..8) {
            0 => Integers::Wrapping { bit_width: 3, max_seq: 3 },
            1 | 2 => Integers::Wrapping { bit_width: 4, max_seq: 4 },
            _ => Integers::Exact,
        });
        let options = CaseOptions { integers: Some(integers), ..*options };
        let mut generator = FormulaGenerator::new(rng.fork(), options);
        let text = generator.module();
        let mut spec = crate::spec(&text);
        let mut probe = || {
            let (probe, bounded) = generator.probe();
            let parsed = spec.parse_expr("probe", &probe, &[]);
            let expr = parsed.unwrap_or_else(|errors| panic!("seed {seed}: {errors}\n\n{text}"));
            Probe { text: probe, expr, bounded }
        };
        let probes: Vec<_> = (0..options.probes).map(|_| probe()).collect();
        let trace = random_trace(&spec, &mut rng, &options);
        Self { seed, text, spec, trace, probes }
    }

    /// The first state.
    pub fn state(&self) -> &State {
        &self.trace.states[0]
    }
}

/// The states come in the notation that [`crate::state`] reads, so a failure can become a test.
impl fmt::Display for Case {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "EMBEE_TEST_SEED={}\n{}", self.seed, self.text)?;
        for (step, state) in self.trace.states.iter().enumerate() {
            let loops = self.trace.states.len() > 1 && step == self.trace.loop_start;
            writeln!(
                f,
                "step {step}{}:\n{}",
                if loops { " (the loop starts)" } else { "" },
                show_state(&self.spec, state)
            )?;
        }
        Ok(())
    }
}
