//! The entry point: a specification with its mapping file, ready to map any number of heaps.
//!
//! It caches one plan for each shape of heap, so a thousand dumps with the same types and fields resolve
//! their names once. Invariant: the cache never changes a result, because its key holds all that a plan
//! depends on.

use std::io::{self, Read};
use std::path::Path;
use std::sync::{Arc, OnceLock, PoisonError, RwLock};

use embee_heap::Heap;
use embee_spec::{Diagnostic, Diagnostics, ExprId, SourceFile, Sources, Span, TypedSpec};
use embee_state::{Deadline, State};
use foldhash::HashMap;

use crate::build::{self, MappingRequest};
use crate::plan::{LengthLimits, MappingPlan};
use crate::raw::{QueryCompiler, RawInstance, prelude};
use crate::reader::HeapReader;
use crate::rules::MappingRules;
use crate::types::TypeLineages;
use crate::{CaptureHints, Contract, Mapped, names};

/// Records used as dictionaries give every dump a shape of its own, so the cache must be bounded.
const MOST_PLANS: usize = 256;

/// Far above any real mapping file.
const MOST_BYTES: u64 = 16 << 20;

/// It maps a heap in the same way whatever came before, and can be shared by threads. What only several
/// heaps can show is collected in an [`crate::Evidence`].
pub struct Mapping {
    pub(crate) rules: Arc<MappingRules>,
    /// Whether some line or signature names a root, once that has been asked.
    pub(crate) names_a_root: OnceLock<bool>,
    plans: RwLock<HashMap<Vec<u8>, Arc<MappingPlan>>>,
}

/// An expression over a program's own types and fields, with the state to evaluate it in.
pub struct RawExpression {
    pub spec: Arc<TypedSpec>,
    pub state: State,
    pub expr: ExprId,
}

impl Mapping {
    /// Without a file, everything goes by name.
    pub fn load(spec: Arc<TypedSpec>, file: Option<&Path>) -> Result<Self, Diagnostics> {
        let Some(path) = file else { return Ok(Self::new(MappingRules::defaults(spec))) };
        let text = read_text(path).map_err(|cause| Diagnostics {
            sources: Sources::default(),
            items: vec![Diagnostic::error(format!("cannot read {}: {cause}", path.display()))],
        })?;
        Self::parse(spec, &path.display().to_string(), &text)
    }

    /// `name` is what messages call the text.
    pub fn parse(spec: Arc<TypedSpec>, name: &str, text: &str) -> Result<Self, Diagnostics> {
        MappingRules::parse(spec, name, text).map(Self::new)
    }

    fn new(rules: MappingRules) -> Self {
        Self { plans: RwLock::default(), names_a_root: OnceLock::new(), rules: Arc::new(rules) }
    }

    pub fn spec(&self) -> &Arc<TypedSpec> {
        &self.rules.spec
    }

    /// The specification's sources, followed by the mapping file.
    pub fn sources(&self) -> &Sources {
        &self.rules.sources
    }

    pub fn contracts(&self) -> &[Contract] {
        &self.rules.contracts
    }

    /// The faults that no heap could mend. Other lines may be odd names of the program, such as `max-age`.
    pub fn syntax_errors(&self) -> Vec<Diagnostic> {
        let is_expression = |path: &str| path.starts_with("this.") || path.contains("raw/");
        let expressions = self.rules.lines().filter(|line| line.paths().any(is_expression));
        expressions.filter_map(|line| embee_spec::syntax_error(self.sources(), line.span)).collect()
    }

    pub fn hints(&self) -> CaptureHints {
        CaptureHints::new(&self.rules)
    }

    /// Whether a line of the mapping file could mean the program's member of this name.
    pub fn mentions(&self, member: &str) -> bool {
        let lengths = self.rules.lengths.iter().flat_map(|rule| [&rule.field, &rule.length]);
        let fits = |name: &str| names::fits_member(member, name);
        let mut lines = self.rules.lines().chain(lengths);
        lines.any(|line| line.text == member || line.names().chain(line.literals()).any(fits))
    }

    pub fn map(&self, heap: Arc<Heap>) -> Result<Mapped, Diagnostics> {
        self.map_within(heap, Deadline::NONE)
    }

    /// What an expression has not given by the deadline is unknown.
    pub fn map_within(&self, heap: Arc<Heap>, deadline: Deadline) -> Result<Mapped, Diagnostics> {
        self.run(heap, None, deadline)
    }

    /// Also finds the parameters of the contract of this index. Open signatures take them too.
    pub fn map_call(
        &self,
        heap: Arc<Heap>,
        contract: usize,
        deadline: Deadline,
    ) -> Result<Mapped, Diagnostics> {
        self.run(heap, Some(contract), deadline)
    }

    fn run(
        &self,
        heap: Arc<Heap>,
        contract: Option<usize>,
        deadline: Deadline,
    ) -> Result<Mapped, Diagnostics> {
        let mapped = self.build(heap, contract, deadline).map_err(|error| self.rules.fail(error))?;
        if !mapped.failures.is_empty() {
            let items = mapped.failures.into_iter().map(|(_, error)| error).collect();
            return Err(Diagnostics { sources: self.rules.sources.clone(), items });
        }
        mapped.require_match().map_err(|error| self.rules.fail(error))?;
        Ok(mapped)
    }

    pub(crate) fn build(
        &self,
        heap: Arc<Heap>,
        contract: Option<usize>,
        deadline: Deadline,
    ) -> Result<Mapped, Diagnostic> {
        let request = MappingRequest {
            rules: &self.rules,
            plan: self.plan(&heap, contract)?,
            contract: contract.map(|index| &self.rules.contracts[index]),
            deadline,
        };
        build::build(&request, heap)
    }

    pub(crate) fn plan(&self, heap: &Heap, contract: Option<usize>) -> Result<Arc<MappingPlan>, Diagnostic> {
        let shape = MappingPlan::shape(&self.rules, heap, contract);
        if let Some(plan) = self.plans.read().unwrap_or_else(PoisonError::into_inner).get(&shape) {
            return Ok(plan.clone());
        }
        let plan = Arc::new(MappingPlan::new(
            &self.rules,
            heap,
            contract.map(|index| &self.rules.contracts[index]),
        )?);
        let mut plans = self.plans.write().unwrap_or_else(PoisonError::into_inner);
        if plans.len() == MOST_PLANS {
            // A test suite returns to its shapes, so only one is dropped, and any will do.
            plans.extract_if(|_, _| true).next();
        }
        Ok(plans.entry(shape).or_insert(plan).clone())
    }

    /// Reads `text` as a line of the mapping would be read. `name` is what messages call it.
    pub fn raw(&self, heap: Arc<Heap>, name: &str, text: &str) -> Result<RawExpression, Diagnostics> {
        let mut sources = self.rules.sources.clone();
        let file = sources.add(SourceFile { name: name.to_owned(), text: text.to_owned(), builtin: false });
        let fail = |error| Diagnostics { sources: sources.clone(), items: vec![error] };
        let types = TypeLineages::new(&heap);
        let mut compiler = QueryCompiler::new(&self.rules, &types, prelude(sources.clone()));
        let span = Span { file, start: 0, end: text.len() as u32 };
        let expr = compiler.any(span).map_err(fail)?;
        let program = compiler.finish();
        let lengths = LengthLimits::new(&self.rules, &types).map_err(fail)?.lengths(&heap);
        let instance = RawInstance::new(&program, &Arc::new(HeapReader::new(heap.clone(), lengths)));
        if let Some(used) = program.uses.iter().find(|used| !used.is_vouched && !instance.has(used)) {
            return Err(fail(used.lacking()));
        }
        if !instance.incomplete.is_empty() || instance.is_spoiled(&program, expr) {
            return Err(fail(Diagnostic::error("this reads a value that was not captured").at(span, "")));
        }
        Ok(RawExpression { spec: program.spec, state: instance.state, expr })
    }
}

fn read_text(path: &Path) -> io::Result<String> {
    let mut bytes = Vec::new();
    std::fs::File::open(path)?.take(MOST_BYTES + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > MOST_BYTES {
        let limit = format!("a mapping file may have at most {} MiB", MOST_BYTES >> 20);
        return Err(io::Error::new(io::ErrorKind::FileTooLarge, limit));
    }
    embee_spec::decode_text(&bytes).map_err(|cause| io::Error::new(io::ErrorKind::InvalidData, cause))
}
