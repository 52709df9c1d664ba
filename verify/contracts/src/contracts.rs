//! Pairs the entry of each call with its exit, and has the call judged.
//!
//! Only the entries of the calls in progress are kept.

use std::sync::Arc;

use embee_engine::{Checker, Findings};
use embee_heap::{Event, Heap, Metadata};
use embee_mapping::{Contract, Evidence, Mapped, Mapping};
use embee_spec::{Diagnostic, Diagnostics};
use embee_state::Deadline;
use foldhash::HashMap;

use crate::call::{self, CallKey};
use crate::evaluation::ContractEvaluation;
use crate::judge::CallJudge;
use crate::moves;
use crate::scene::Ends;

/// Checks the contracts of a mapping against the dumps of a run, which must come in order.
pub struct Contracts {
    mapping: Arc<Mapping>,
    evaluation: ContractEvaluation,
    /// `None` stands for a call whose exit is not to be judged.
    in_progress: HashMap<CallKey, Vec<Option<Mapped>>>,
    counts: Vec<CallCounts>,
}

/// What the contracts have to say of the run as a whole.
#[derive(Debug, Default)]
pub struct ContractTally {
    /// Their places are in the mapping's sources.
    pub errors: Vec<Diagnostic>,
    pub notes: Vec<String>,
}

#[derive(Clone, Default)]
struct CallCounts {
    entered: u64,
    ended: u64,
    /// Calls to which some predicate was applied, or which had an error.
    judged: u64,
    threw_unjudged: u64,
}

impl CallCounts {
    fn note_entry(&mut self, contract: &Contract, has_error: bool) {
        self.entered += 1;
        self.judged += u64::from(contract.requires.is_some() || has_error);
    }

    /// `was_allowed` is `None` if the entry was never seen. Otherwise it says whether the exit is to be judged.
    fn note_end(&mut self, contract: &Contract, end: &Metadata, was_allowed: Option<bool>) {
        let has_clause = call::clause_at_end(contract, end).is_some();
        self.ended += u64::from(was_allowed.is_some());
        // A call with `requires` was counted at its entry.
        self.judged += u64::from(has_clause && was_allowed == Some(true) && contract.requires.is_none());
        self.threw_unjudged += u64::from(end.event == Some(Event::Throw) && !has_clause);
    }
}

impl Contracts {
    pub fn new(mapping: Arc<Mapping>, checker: Arc<Checker>) -> Self {
        let counts = vec![CallCounts::default(); mapping.contracts().len()];
        Self {
            evaluation: ContractEvaluation::new(checker, mapping.contracts()),
            mapping,
            in_progress: HashMap::default(),
            counts,
        }
    }

    /// Passes over a dump that no contract is about. The atoms in the findings are those of `dump`.
    /// `evidence` is told what the parameters have shown.
    pub fn accept(
        &mut self,
        dump: &Mapped,
        evidence: &Evidence,
        deadline: Deadline,
    ) -> Result<Findings, Diagnostics> {
        self.evaluation.deadline = deadline;
        let mut findings = Findings::default();
        for contract in call::contracts_of(self.mapping.contracts(), dump.heap.metadata()) {
            findings.absorb(match dump.heap.metadata().event {
                Some(Event::Entry) => self.enter(contract, dump, evidence)?,
                Some(Event::Exit | Event::Throw) => self.leave(contract, dump, evidence)?,
                _ => continue,
            });
        }
        Ok(findings)
    }

    /// Counts a hit that [`crate::KeptCalls`] has passed, in place of [`Self::accept`].
    pub fn count(&mut self, metadata: &Metadata) {
        for index in call::contracts_of(self.mapping.contracts(), metadata) {
            let (contract, counts) = (&self.mapping.contracts()[index], &mut self.counts[index]);
            match metadata.event {
                Some(Event::Entry) => counts.note_entry(contract, false),
                Some(Event::Exit | Event::Throw) => counts.note_end(contract, metadata, Some(true)),
                _ => {}
            }
        }
    }

    /// Takes the dump of an entry that was only counted, because its exit is to be accepted.
    /// If it cannot be mapped, that exit is undecided.
    pub fn restore(&mut self, entry: &Arc<Heap>, evidence: &Evidence) {
        for index in call::contracts_of(self.mapping.contracts(), entry.metadata()) {
            if let Ok(mapped) =
                self.mapping.map_call(Arc::clone(entry), index, self.evaluation.checker.deadline())
            {
                evidence.note(&mapped);
                self.in_progress.entry(CallKey::new(index, entry)).or_default().push(Some(mapped));
            }
        }
    }

    fn enter(&mut self, index: usize, dump: &Mapped, evidence: &Evidence) -> Result<Findings, Diagnostics> {
        let contract = &self.mapping.contracts()[index];
        let calls = self.in_progress.entry(CallKey::new(index, &dump.heap)).or_default();
        let entry = self.mapping.map_call(dump.heap.clone(), index, self.evaluation.deadline);
        self.counts[index].note_entry(contract, entry.is_err());
        let entry = entry.inspect_err(|_| calls.push(None))?;
        evidence.note(&entry);
        let judge = CallJudge { evaluation: &self.evaluation, contract, dump };
        let mut findings =
            contract.requires.as_ref().map(|clause| judge.entry(clause, &entry)).unwrap_or_default();
        let is_allowed = findings.is_empty();
        findings.absorb(judge.declarations(&entry));
        calls.push(is_allowed.then_some(entry));
        Ok(findings)
    }

    fn leave(&mut self, index: usize, dump: &Mapped, evidence: &Evidence) -> Result<Findings, Diagnostics> {
        let contract = &self.mapping.contracts()[index];
        let key = CallKey::new(index, &dump.heap);
        let entry = self.in_progress.get_mut(&key).and_then(Vec::pop);
        if self.in_progress.get(&key).is_some_and(Vec::is_empty) {
            self.in_progress.remove(&key);
        }
        self.counts[index].note_end(contract, dump.heap.metadata(), entry.as_ref().map(Option::is_some));
        let Some(clause) = call::clause_at_end(contract, dump.heap.metadata()) else {
            return Ok(Findings::default());
        };
        let judge = CallJudge { evaluation: &self.evaluation, contract, dump };
        match entry {
            None => Ok(judge.undecided(clause, "the entry of this call is not among the dumps")),
            Some(None) => Ok(Findings::default()),
            Some(Some(entry)) => {
                let map = |heap| self.mapping.map_call(heap, index, self.evaluation.deadline);
                let exit = map(dump.heap.clone())?;
                evidence.note(&exit);
                let moved = entry.heap.moves_until(&exit.heap);
                let renumbered = entry.heap.renumbered(&moved, &exit.heap);
                let entry = renumbered.map(|heap| map(Arc::new(heap))).transpose()?.unwrap_or(entry);
                if let Some(reason) = moves::doubt(self.evaluation.checker.spec(), clause, &entry, &moved) {
                    return Ok(judge.undecided(clause, &reason));
                }
                let with_detached =
                    dump.heap.has_detached().then(|| map(dump.heap.with_detached())).transpose()?;
                let mut findings = judge.declarations(&exit);
                findings.absorb(judge.call(
                    clause,
                    Ends { entry: &entry, exit: &exit, with_detached: with_detached.as_ref() },
                ));
                Ok(findings)
            }
        }
    }

    pub fn finish(self) -> ContractTally {
        let mut tally = ContractTally::default();
        for (contract, counts) in self.mapping.contracts().iter().zip(&self.counts) {
            let CallCounts { entered, ended, judged, threw_unjudged } = *counts;
            let parts = [
                (judged, "checked"),
                (threw_unjudged, "ended by an exception, for which the contract has no `throws`"),
                (entered - ended, "never ended"),
            ];
            let parts =
                parts.iter().filter(|&&(count, _)| count > 0).map(|(count, what)| format!("{count} {what}"));
            let (at, parts) = (&contract.at, parts.collect::<Vec<_>>().join("; "));
            let error = |message: String| Diagnostic::error(message).at(contract.span, "");
            match (entered, judged) {
                (0, _) => tally.errors.push(error(format!("no dump is the entry of a call of {at}"))),
                (_, 0) => tally.errors.push(error(format!("no call of {at} could be checked: {parts}"))),
                _ => tally.notes.push(format!("calls of {at}: {parts}")),
            }
        }
        tally
    }
}
