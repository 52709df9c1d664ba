//! Loads a specification, and reads further text in its root module.

use std::path::Path;

use crate::check::{Namespace, TypeChecker};
use crate::modules::{ROOT, UNTYPED, load_modules, read_source};
use crate::{
    Constraint, ConstraintKind, Diagnostic, Diagnostics, ExprId, ForeignNames, FuncId, Kind, Quantifier,
    Scope, Sort, SourceFile, Sources, Span, TypedSpec, VarId, limits, syntax,
};

/// Loads an `.als` or Markdown file with the modules that it opens.
pub fn load(path: &Path) -> Result<TypedSpec, Diagnostics> {
    let source =
        read_source(path).map_err(|error| Diagnostics { sources: Sources::default(), items: vec![error] })?;
    load_str(&source.name, &source.text)
}

/// Loads text as if it were the file `name`, beside which its modules are looked for.
pub fn load_str(name: &str, text: &str) -> Result<TypedSpec, Diagnostics> {
    let mut spec = TypedSpec::default();
    // `include_str!` keeps a file's byte order mark.
    spec.load_root(name, &text[embee_text::utf8_start(text.as_bytes()).unwrap_or(0)..], false)?;
    Ok(spec)
}

/// Why the text at a span is not an expression, whatever its names mean.
pub fn syntax_error(sources: &Sources, span: Span) -> Option<Diagnostic> {
    syntax::parse_expr(sources, span).err()
}

impl TypedSpec {
    fn load_root(&mut self, name: &str, text: &str, builtin: bool) -> Result<(), Diagnostics> {
        let root = self.add_source(name, text, builtin)?.file;
        let modules = syntax::parse_module(&self.sources, root).and_then(|syntax| {
            load_modules(&mut self.sources, root, syntax, &|_| None, &mut syntax::parse_module)
        });
        self.names.modules = modules.map_err(|errors| self.failure(errors))?;
        self.with_checker(None, |checker| {
            checker.check_modules();
            Ok(())
        })
    }

    /// Gives a specification that is built by hand the `embee/` modules, for [`Self::parse_foreign`].
    /// Arithmetic and `<` on foreign names then go by their values, and nothing else counts as 0.
    pub fn open_value_modules(&mut self) {
        let opened = self.load_root("util/root.als", &format!("open {UNTYPED}"), true);
        opened.expect("the embedded modules are sound");
    }

    pub(crate) fn add_source(&mut self, name: &str, text: &str, builtin: bool) -> Result<Span, Diagnostics> {
        if text.len() as u64 > limits::FILE_BYTES {
            let message = format!("{name} is larger than the limit of {} MiB", limits::FILE_BYTES >> 20);
            return Err(self.failure(vec![Diagnostic::error(message)]));
        }
        let file = self.sources.add(SourceFile { name: name.into(), text: text.into(), builtin });
        Ok(Span { file, start: 0, end: text.len() as u32 })
    }

    pub(crate) fn failure(&self, mut items: Vec<Diagnostic>) -> Diagnostics {
        if items.len() > limits::REPORTED_ERRORS {
            items.truncate(limits::REPORTED_ERRORS);
            items.push(Diagnostic::error(format!(
                "only the first {} errors are shown",
                limits::REPORTED_ERRORS
            )));
        }
        Diagnostics { sources: self.sources.clone(), items }
    }

    /// Runs the checker in the root module. Its warnings are added to the specification's.
    fn with_checker<T>(
        &mut self,
        foreign: Option<&mut dyn ForeignNames>,
        job: impl FnOnce(&mut TypeChecker) -> Result<T, Diagnostic>,
    ) -> Result<T, Diagnostics> {
        // A specification built by hand has no modules, but still has the integer functions.
        if self.names.modules.ids().is_empty() {
            self.load_root("util/root.als", "", true)?;
        }
        let mut names: Namespace = std::mem::take(&mut self.names);
        let mut checker =
            TypeChecker::new(self, &mut names, foreign.map(|names| names as &mut dyn ForeignNames));
        let result = job(&mut checker);
        let (errors, warnings) = checker.finish();
        self.names = names;
        if !errors.is_empty() {
            return Err(self.failure(errors));
        }
        self.warnings.extend(warnings);
        result.map_err(|error| self.failure(vec![error]))
    }

    /// Reads an expression of any sort. `name` is what messages call the text, and `extra` names the
    /// caller's variables. Any warnings are added to [`Self::warnings`].
    pub fn parse_expr(
        &mut self,
        name: &str,
        text: &str,
        extra: &[(String, VarId)],
    ) -> Result<ExprId, Diagnostics> {
        let span = self.add_source(name, text, false)?;
        let expr = syntax::parse_expr(&self.sources, span).map_err(|error| self.failure(vec![error]))?;
        self.with_checker(None, |checker| {
            extra.iter().for_each(|(name, var)| checker.bind_outer(name, *var));
            Ok(checker.any_expr(&expr))
        })
    }

    /// A variable for one atom of a kind, to pass to [`Self::parse_expr`]. The kind settles overloading.
    pub fn add_atom_var(&mut self, name: &str, kind: Kind) -> VarId {
        let var = self.add_var(name, Sort::Relation(1), Span::default());
        self.names.atoms.insert(var, kind);
        var
    }

    /// Reads the expression at a span of one of the sources. Only arities are checked.
    pub fn parse_foreign(&mut self, span: Span, names: &mut dyn ForeignNames) -> Result<ExprId, Diagnostics> {
        let expr = syntax::parse_expr(&self.sources, span).map_err(|error| self.failure(vec![error]))?;
        self.with_checker(Some(names), |checker| Ok(checker.any_expr(&expr)))
    }

    /// Reads a scope as a command has it after `for`.
    pub fn parse_scope(&mut self, text: &str) -> Result<Scope, Diagnostics> {
        let span = self.add_source("--scope", text, false)?;
        let scope = syntax::parse_scope(&self.sources, span).map_err(|error| self.failure(vec![error]))?;
        self.with_checker(None, |checker| Ok(checker.scope(&scope)))
    }

    /// The function or predicate that `run name` would mean.
    pub fn find_func(&self, name: &str) -> Result<FuncId, Diagnostics> {
        self.names.find_func(name).map_err(|error| self.failure(vec![error]))
    }

    /// That the predicate holds for some arguments, as `run` asks.
    pub fn pred_constraint(&mut self, name: &str) -> Result<Constraint, Diagnostics> {
        self.quantified_pred(name, Quantifier::Some)
    }

    /// That the predicate holds for all arguments and, unless it has a temporal operator, at every step.
    pub fn invariant_constraint(&mut self, name: &str) -> Result<Constraint, Diagnostics> {
        let constraint = self.quantified_pred(name, Quantifier::All)?;
        Ok(Constraint { every_step: !self.is_temporal(constraint.formula), ..constraint })
    }

    fn quantified_pred(&mut self, name: &str, quantifier: Quantifier) -> Result<Constraint, Diagnostics> {
        let func = self.find_func(name)?;
        let span = self[func].span;
        if self[self[func].body].sort != Sort::Formula {
            return Err(self.failure(vec![
                Diagnostic::error(format!("`{name}` is a function, not a predicate")).at(span, ""),
            ]));
        }
        let known_warnings = self.warnings.len();
        let formula = self.with_checker(None, |checker| Ok(checker.holds_for(quantifier, func)))?;
        self.warnings.truncate(known_warnings);
        Ok(Constraint { name: name.into(), kind: ConstraintKind::Pred, formula, every_step: false, span })
    }

    pub fn assert_constraint(&self, name: &str) -> Result<Constraint, Diagnostics> {
        let found = &self.assertions
            [self.names.find_assertion(ROOT, name).map_err(|error| self.failure(vec![error]))?];
        let (formula, span) = (found.formula, found.span);
        Ok(Constraint { name: name.into(), kind: ConstraintKind::Assert, formula, every_step: false, span })
    }

    /// The names that an expression in the root module can use without an alias, in order.
    pub fn visible_names(&self) -> Vec<&str> {
        self.names.expression_names()
    }
}
