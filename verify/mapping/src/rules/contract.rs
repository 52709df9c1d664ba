//! Reads the `[[contract]]` tables: a method, its predicates, and where each parameter gets its value.
//!
//! Invariant: a parameter is read in one state, either the entry or the exit of the call. The parameter
//! `result` is read at the exit, and so is one bound to `this.size'`. A `requires` predicate may read only
//! the entry.

use embee_spec::{Diagnostic, FuncId, Sort, Span};

use super::entry::TomlEntry;
use super::{Line, MappingRules};
use crate::target::ColumnTarget;

const KEYS: [&str; 5] = ["at", "pred", "requires", "throws", "bind"];
const OUTCOMES: [&str; 2] = ["result", "exception"];

/// Predicates bound to the calls of a method.
#[derive(Clone, Debug)]
pub struct Contract {
    /// The method, as a breakpoint names it.
    pub at: String,
    /// Of `at`, in [`crate::Mapping::sources`].
    pub span: Span,
    /// Holds of the entry and the exit of a call that returns.
    pub pred: Option<ContractClause>,
    /// Holds at entry, or the caller is at fault.
    pub requires: Option<ContractClause>,
    /// Holds of the entry and the exit of a call that ends by an exception.
    pub throws: Option<ContractClause>,
}

#[derive(Clone, Debug)]
pub struct ContractClause {
    pub func: FuncId,
    /// One for each parameter of the predicate.
    pub parameters: Vec<ContractParameter>,
}

#[derive(Clone, Debug)]
pub struct ContractParameter {
    /// Its value is the one at the end of the call.
    pub at_exit: bool,
    /// It has a value only at the end of the call.
    pub is_outcome: bool,
    /// Its place in [`crate::Mapped::arguments`].
    pub slot: usize,
    pub(crate) name: String,
    pub(crate) span: Span,
    pub(crate) origin: ParameterOrigin,
    pub(crate) targets: Vec<ColumnTarget>,
}

#[derive(Clone, Debug)]
pub(crate) enum ParameterOrigin {
    /// Counts the receiver and the arguments, less those that `taken` mentions.
    Position {
        place: usize,
        /// The predicate's parameters that have no line and are no outcome, this one among them.
        names: Vec<String>,
        taken: Vec<Line>,
    },
    /// `result` or `exception`.
    Root(String),
    Line(Line),
}

impl Contract {
    pub(crate) fn parameters(&self) -> impl Iterator<Item = &ContractParameter> {
        [&self.pred, &self.requires, &self.throws].into_iter().flatten().flat_map(|clause| &clause.parameters)
    }
}

impl MappingRules {
    pub(super) fn read_contract(&mut self, entry: &TomlEntry<'_>) -> Result<(), Diagnostic> {
        let table = entry.table().ok_or_else(|| entry.expected("a table"))?;
        if let Some(stray) = table.iter().find(|entry| !KEYS.contains(&entry.key.as_str())) {
            return Err(stray.unknown("contract key", &KEYS));
        }
        let find = |key: &str| table.iter().find(|entry| entry.key == key);
        let place = table.first().unwrap_or(entry).key_span;
        let lacks = |what: &str| Diagnostic::error(format!("the contract has no {what}")).at(place, "");
        let at = find("at").ok_or_else(|| lacks("`at` to name its method"))?.line(&mut self.sources)?;
        let bound = find("bind").map(|bind| bind.table().ok_or_else(|| bind.expected("a table")));
        let bound = bound.transpose()?.unwrap_or_default();
        let binds = bound.iter().map(|bind| Ok((bind.key.clone(), bind.line(&mut self.sources)?)));
        let binds = binds.collect::<Result<Vec<_>, Diagnostic>>()?;

        let mut slots = 0;
        let mut clause = |key| find(key).map(|entry| self.read_clause(entry, &binds, &mut slots)).transpose();
        let (pred, requires, throws) = (clause("pred")?, clause("requires")?, clause("throws")?);
        if pred.is_none() && requires.is_none() && throws.is_none() {
            return Err(lacks("`pred`, `requires` or `throws`"));
        }
        let contract = Contract { at: at.text, span: at.span, pred, requires, throws };
        let names: Vec<_> = contract.parameters().map(|parameter| parameter.name.as_str()).collect();
        if let Some(stray) = bound.iter().find(|bind| !names.contains(&bind.key.as_str())) {
            return Err(stray.unknown("parameter", &names));
        }
        self.contracts.push(contract);
        Ok(())
    }

    fn read_clause(
        &mut self,
        entry: &TomlEntry<'_>,
        binds: &[(String, Line)],
        slots: &mut usize,
    ) -> Result<ContractClause, Diagnostic> {
        let line = entry.line(&mut self.sources)?;
        let spec = &self.spec;
        let func = spec.find_func(&line.text).map_err(|errors| {
            let first = errors.items.into_iter().next();
            let error = first.unwrap_or_else(|| Diagnostic::error(format!("there is no `{}`", line.text)));
            Diagnostic { labels: Vec::new(), ..error }.at(line.span, "")
        })?;
        if spec[spec[func].body].sort != Sort::Formula {
            let error = Diagnostic::error(format!("`{}` is a function, not a predicate", line.text));
            return Err(error.at(line.span, ""));
        }
        let bind_of =
            |name: &str| binds.iter().find(|(bound, _)| bound == name).map(|(_, line)| line.clone());
        let params = &spec[func].params;
        let taken: Vec<_> = params.iter().filter_map(|param| bind_of(&spec[param.decl.var].name)).collect();
        let names = params.iter().map(|param| spec[param.decl.var].name.clone());
        let names: Vec<_> =
            names.filter(|name| bind_of(name).is_none() && !OUTCOMES.contains(&name.as_str())).collect();
        let (mut parameters, mut places) = (Vec::new(), 0..);
        for param in params {
            let var = &spec[param.decl.var];
            let origin = match bind_of(&var.name) {
                Some(line) => ParameterOrigin::Line(line),
                None if OUTCOMES.contains(&var.name.as_str()) => ParameterOrigin::Root(var.name.clone()),
                None => ParameterOrigin::Position {
                    place: places.next().unwrap_or(0),
                    names: names.clone(),
                    taken: taken.clone(),
                },
            };
            let (is_outcome, is_primed) = timing(&origin)?;
            parameters.push(ContractParameter {
                at_exit: is_outcome || is_primed,
                is_outcome,
                slot: *slots,
                name: var.name.clone(),
                span: var.span,
                origin,
                targets: self.aim(&param.columns),
            });
            *slots += 1;
        }
        let looks_ahead = spec.is_temporal(spec[func].body) || parameters.iter().any(|p| p.at_exit);
        if entry.key == "requires" && looks_ahead {
            let message =
                format!("`{}` reads the end of the call, but `requires` sees only its entry", line.text);
            return Err(Diagnostic::error(message).at(line.span, ""));
        }
        Ok(ContractClause { func, parameters })
    }
}

/// Whether it reads the call's outcome, and whether it has a prime.
fn timing(origin: &ParameterOrigin) -> Result<(bool, bool), Diagnostic> {
    let line = match origin {
        ParameterOrigin::Position { .. } => return Ok((false, false)),
        ParameterOrigin::Root(_) => return Ok((true, false)),
        ParameterOrigin::Line(line) => line,
    };
    let code: String = line.text.split('"').step_by(2).collect();
    let is_primed = code.contains('\'');
    let terms = code.split(|c: char| !(c.is_alphanumeric() || matches!(c, '_' | '.' | '/' | '\'')));
    let mut unprimed = terms.filter(|term| term.starts_with("this.") && !term.contains('\''));
    if is_primed && !code.ends_with(")'") && unprimed.next().is_some() {
        let error =
            Diagnostic::error("a `bind` line reads one state, but this one reads the entry and the exit");
        return Err(error.at(line.span, "").help("bind two parameters, and combine them in the predicate"));
    }
    Ok((OUTCOMES.iter().any(|name| line.mentions(name)), is_primed))
}
