//! Runs that ask the same of every step, and remember nothing but their latest state.
//!
//! `always lone phase.Holding` and `always (rest or some c: Client | request[c])` are of this kind. A step that
//! keeps them leaves each obligation as it was, one step later. So a caller may check such steps by other means and
//! keep them from the monitor, provided that it calls [`Monitor::resume`] before the next step that it passes on.
//!
//! Invariant: if a step meets the whole [`Checklist`] and changes nothing that [`Routine::watches`], the monitor
//! would find nothing there, and would have the same routine afterwards.

use std::collections::BTreeSet;
use std::sync::Arc;

use embee_mapping::Mapped;
use embee_spec::{ExprId, ExprKind, Multiplicity, Sort, TypedSpec};
use embee_state::{Part, Relation, StateValue};

use crate::compile::{FormulaKind, MonitorProgram, NodeId, RequiredCount, TemporalScan};
use crate::monitor::Monitor;
use crate::results::Ending;
use crate::run::MonitorRun;
use crate::statics::Statics;
use crate::term::{Obligation, Residual};

/// What the monitor asks of a step, and all that it must remember to go on from another state.
#[derive(Clone)]
pub struct Routine {
    spec: Arc<TypedSpec>,
    copies: Vec<(Part, Option<Part>)>,
    duties: RoutineDuties,
    /// `None` for the first step of a run.
    past: Option<Past>,
}

#[derive(Clone)]
struct Past {
    /// The number and the name of the latest step.
    step: usize,
    name: Arc<str>,
    terms: Vec<Residual>,
    statics: Statics,
    reads_strings: bool,
}

#[derive(Clone, Default, PartialEq, Eq)]
struct RoutineDuties {
    of_states: Vec<Expected>,
    of_steps: Vec<Expected>,
    operations: Vec<Vec<(String, ExprId)>>,
}

/// A formula with the truth that it must have, or a relation that must be empty.
type Expected = (ExprId, bool);

/// The formulas of a routine. They are closed, and have no temporal operator.
pub struct Checklist {
    /// The original, followed by copies of the signatures and fields that are read before the step.
    pub spec: Arc<TypedSpec>,
    /// Each copy with its original, which is `None` for the set `String`.
    pub copies: Vec<(Part, Option<Part>)>,
    /// These must hold, and read no copy.
    pub invariants: Vec<ExprId>,
    /// These must hold.
    pub steps: Vec<ExprId>,
    /// In each of these lists, some formula must hold. The step is reported with the names of all that do.
    pub operations: Vec<Vec<(String, ExprId)>>,
}

impl Routine {
    fn new(program: &MonitorProgram, duties: RoutineDuties, past: Option<Past>) -> Option<Self> {
        let has_memory = !program.tables.is_empty() || !program.clocks.is_empty() || program.memory.is_none();
        let copies = crate::two_states::copies(&program.added).filter(|_| !has_memory)?;
        Some(Self { spec: Arc::clone(&program.spec), copies, duties, past })
    }

    pub fn checklist(&self) -> Checklist {
        let mut spec = TypedSpec::clone(&self.spec);
        let mut formula = |&(expr, truth): &Expected| {
            let kind = match spec[expr].sort {
                Sort::Formula if truth => return expr,
                Sort::Formula => ExprKind::Not(expr),
                _ => ExprKind::Test(Multiplicity::No, expr),
            };
            let span = spec[expr].span;
            spec.add_expr(kind, Sort::Formula, span)
        };
        Checklist {
            invariants: self.duties.of_states.iter().map(&mut formula).collect(),
            steps: self.duties.of_steps.iter().map(&mut formula).collect(),
            operations: self.duties.operations.clone(),
            copies: self.copies.clone(),
            spec: Arc::new(spec),
        }
    }

    /// Whether the two, which must be of one specification, have the same checklist.
    pub fn asks_the_same_as(&self, other: &Self) -> bool {
        self.duties == other.duties
    }

    /// Whether the monitor would report that a tuple has joined or left this part, which is then not `var`.
    /// `is_lasting` says that the tuple's first atom is in both states.
    pub fn watches(&self, part: Part, is_lasting: bool) -> bool {
        self.past.as_ref().is_some_and(|past| past.statics.watches(part, is_lasting))
    }

    /// Whether the checklist must see the strings of all earlier steps in the set `String`.
    pub fn remembers_strings(&self) -> bool {
        self.past.as_ref().is_some_and(|past| past.reads_strings)
    }

    /// The name of the step after which it was taken.
    pub fn latest_name(&self) -> &str {
        self.past.as_ref().map_or("", |past| &past.name)
    }
}

impl Monitor {
    /// What is asked of each further step, if that is always the same.
    pub fn routine(&self) -> Option<Routine> {
        let (run, program) = (&self.0, &self.0.program);
        let latest = run.frames.last().filter(|frame| frame.unknown.is_empty())?;
        let step = run.frames.len() - 1;
        // These debts come and go, and each would end the routine.
        let is_debt =
            |kind: &FormulaKind| matches!(kind, FormulaKind::Scan(TemporalScan { strong: true, .. }));
        if run.sleepers.count() > 0
            || matches!(run.ending, Ending::Complete | Ending::Loop(_))
            || program.nodes.iter().any(|node| is_debt(&node.kind) && !node.free.is_empty())
        {
            return None;
        }
        let (mut duties, mut owed, mut renewed) =
            (RoutineDuties::default(), BTreeSet::new(), BTreeSet::new());
        for conjunct in run.terms.iter().filter(|term| term.truth().is_none()).flat_map(Residual::conjuncts) {
            let Residual::Owed(obligation) = conjunct else { return None };
            let node = &program[obligation.node];
            if !obligation.values.is_empty() || obligation.step + node.delay != step + 1 {
                return None;
            }
            owed.insert(obligation.node);
            match &node.kind {
                FormulaKind::Scan(_) => duties.add_for_new_state(program, obligation.node, &mut renewed)?,
                FormulaKind::Leaf(leaf) if leaf.operations.is_empty() => {
                    duties.of_steps.push((program[leaf.query].expr, node.truth));
                }
                FormulaKind::Leaf(leaf) => {
                    let named = leaf.operations.iter().map(|it| (it.name.clone(), program[it.fits].expr));
                    duties.operations.push(named.collect());
                }
                &FormulaKind::Quantifier { rows, .. } => duties.of_steps.push((program[rows].expr, false)),
                _ => return None,
            }
        }
        if owed != renewed {
            return None;
        }
        let (name, terms, statics) = (Arc::clone(&latest.name), run.terms.clone(), run.statics.clone());
        let past = Past { step, name, terms, statics, reads_strings: program.reads_strings };
        Routine::new(program, duties, Some(past))
    }

    /// What is enough for a run of just one state to have no finding.
    pub fn routine_of_first_step(&self) -> Option<Routine> {
        let (program, mut duties) = (&self.0.program, RoutineDuties::default());
        for &(_, root) in &program.properties {
            duties.add_for_new_state(program, root, &mut BTreeSet::new())?;
        }
        Routine::new(program, duties, None).filter(|_| self.0.ending == Ending::Open)
    }

    /// The strings of the steps up to that of the routine, if it [remembers them](Routine::remembers_strings).
    pub fn strings(&self, routine: &Routine) -> Vec<String> {
        let Some(past) = routine.past.as_ref().filter(|past| past.reads_strings) else { return Vec::new() };
        self.strings_at(past.step)
    }

    /// The strings of all the steps, if some property can see them.
    pub fn strings_so_far(&self) -> Vec<String> {
        self.strings_at(self.0.frames.len())
    }

    fn strings_at(&self, step: usize) -> Vec<String> {
        let text = |value: StateValue| Some(self.universe().as_string(value)?.into_owned());
        self.0.frames.strings_at(step).cells().into_iter().filter_map(text).collect()
    }

    /// Goes back to the routine, and takes this dump for the latest step without checking it. `strings` are those
    /// of the steps in between, and `spec` is the one that the monitor was made with.
    ///
    /// The atoms are numbered afresh. So the witness that a later violation shows depends on this dump and those
    /// after it, and not on which steps were kept from the monitor.
    pub fn resume(
        &mut self,
        spec: &TypedSpec,
        routine: &Routine,
        name: &str,
        mapped: &Mapped,
        strings: &[String],
    ) {
        let past = routine.past.as_ref().expect("a run resumes only after its first step");
        let mut run = MonitorRun::new(spec, self.0.checker.options().clone(), self.0.ending);
        let mut renumber = |it: Obligation| Residual::Owed(Obligation { step: it.step - past.step, ..it });
        run.terms = past.terms.iter().map(|term| term.clone().map_obligations(&mut renumber)).collect();
        run.statics = past.statics.clone();
        let texts: BTreeSet<_> = self.strings(routine).into_iter().chain(strings.iter().cloned()).collect();
        let strings = texts.iter().map(|text| run.atoms.universe().string(text)).collect();
        run.frames.note_strings(&Relation::from_cells(1, strings));
        let frame = run.frame(name, &mapped.state, |atom| mapped.run_key(atom, 0), &mapped.unknown);
        run.record(frame, run.checker.deadline());
        self.0 = run;
    }
}

impl RoutineDuties {
    /// Adds what the node asks of the state at which it is expanded. `owed` gets the nodes that it then leaves owed.
    /// Gives `None` if those depend on the state.
    fn add_for_new_state(
        &mut self,
        program: &MonitorProgram,
        id: NodeId,
        owed: &mut BTreeSet<NodeId>,
    ) -> Option<()> {
        let node = &program[id];
        match (&node.kind, node.delay) {
            (FormulaKind::Constant, _) if node.truth => {}
            (FormulaKind::Junction { all: true, parts }, _) => {
                parts.iter().try_for_each(|&part| self.add_for_new_state(program, part, owed))?;
            }
            (&FormulaKind::Scan(scan), _) if program.is_always(scan) => {
                owed.insert(id);
                self.add_for_new_state(program, scan.goal, owed)?;
            }
            (FormulaKind::Leaf(leaf), 0) => self.of_states.push((program[leaf.query].expr, node.truth)),
            (FormulaKind::Leaf(leaf), 1) => {
                owed.insert(id);
                self.of_states.extend(leaf.early[0].map(|needed| (program[needed].expr, true)));
            }
            (&FormulaKind::Quantifier { demand: RequiredCount::All, rows, .. }, 0) => {
                self.of_states.push((program[rows].expr, false));
            }
            (FormulaKind::Quantifier { demand: RequiredCount::All, .. }, 1) => drop(owed.insert(id)),
            _ => return None,
        }
        Some(())
    }
}
