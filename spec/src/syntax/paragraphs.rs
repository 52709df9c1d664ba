//! Reads a module's paragraphs, and expands `enum`, receivers and the functions of 2003.

use pest::iterators::Pairs;

use super::ast::{
    Command, CommandTarget, Decl, Expr, Func, Infix, Macro, Module, ModuleParameter, Name, Open, Paragraph,
    Parents, Qualifiers, Scope, ScopeEntry, Sig, SyntaxNode,
};
use super::operands::multiplicity;
use super::{Pair, Parsed, Rule, TreeReader, has, meta, optional, parts, required};
use crate::{CommandKind, Diagnostic, Multiplicity, Span};

impl TreeReader<'_> {
    /// Reads the paragraphs that have no fault into a module. For each of the others it gives the span and the
    /// error.
    pub(super) fn module(&mut self, paragraphs: Pairs<Rule>) -> (Module, Vec<(Span, Diagnostic)>) {
        let mut module = Module::default();
        let mut errors = Vec::new();
        for pair in paragraphs {
            errors.extend(self.paragraph(&pair, &mut module).err().map(|error| (self.span(&pair), error)));
        }
        if let Some(span) = self.first_seq {
            let name = |text: &str| Name { text: text.into(), span };
            let open = Open {
                path: name("util/sequniv"),
                args: Vec::new(),
                alias: Some(name("seq")),
                is_private: false,
            };
            module.opens.push(open);
            module.opens.sort_by_key(|open| open.path.span);
        }
        (module, errors)
    }

    fn paragraph(&mut self, pair: &Pair, module: &mut Module) -> Parsed<()> {
        match pair.as_rule() {
            Rule::header => {
                module.name = Some(self.name(&required(pair, Rule::name)));
                for param in parts(pair, Rule::parameter) {
                    let name = self.declared(&required(&param, Rule::name))?;
                    module.params.push(ModuleParameter { name, exact: has(&param, Rule::exactly) });
                }
            }
            Rule::open => module.opens.push(self.open(pair)?),
            Rule::sig => module.sigs.extend(self.sigs(pair)?),
            Rule::enumeration => self.enumeration(pair, module)?,
            Rule::function => match self.function(pair)? {
                func if meta::takes_meta_atoms(&func) => module.macros.push(meta::as_macro(func)),
                func => module.funcs.push(func),
            },
            Rule::macro_def => module.macros.push(self.macro_def(pair)?),
            Rule::fact => module.facts.push(self.named_block(pair, module.facts.len())?),
            Rule::assertion => module.assertions.push(self.named_block(pair, module.assertions.len())?),
            Rule::chain => module.commands.push(self.chain(pair, module.commands.len())?),
            _ => {}
        }
        Ok(())
    }

    fn sig_refs(&self, pair: &Pair) -> Vec<Name> {
        let refs =
            pair.clone().into_inner().filter(|part| matches!(part.as_rule(), Rule::name | Rule::constant));
        refs.map(|part| self.name(&part)).collect()
    }

    fn open(&self, pair: &Pair) -> Parsed<Open> {
        let mut args = self.sig_refs(pair);
        let path = args.remove(0);
        let alias = optional(pair, Rule::alias).map(|alias| self.declared(&required(&alias, Rule::name)));
        Ok(Open { path, args, alias: alias.transpose()?, is_private: has(pair, Rule::private) })
    }

    fn sigs(&mut self, pair: &Pair) -> Parsed<Vec<Sig>> {
        let qualifiers = self.qualifiers(pair)?;
        let parents = match (optional(pair, Rule::extends), optional(pair, Rule::subset)) {
            (Some(extends), _) => Parents::Extends(self.sig_refs(&extends).remove(0)),
            (_, Some(subset)) => {
                Parents::Subset { names: self.sig_refs(&subset), exact: has(&subset, Rule::equals) }
            }
            _ => Parents::None,
        };
        let fields = self.decls(pair)?;
        let fact = optional(pair, Rule::block).map(|block| self.block(&block)).transpose()?;
        let sig = |name| Sig {
            name,
            parents: parents.clone(),
            qualifiers,
            fields: fields.clone(),
            fact: fact.clone(),
        };
        Ok(self.declared_names(&required(pair, Rule::names))?.into_iter().map(sig).collect())
    }

    fn qualifiers(&self, pair: &Pair) -> Parsed<Qualifiers> {
        let mut all = Qualifiers::default();
        for word in parts(pair, Rule::qualifier) {
            let repeated = match word.as_str() {
                "abstract" => std::mem::replace(&mut all.is_abstract, true),
                "private" => std::mem::replace(&mut all.is_private, true),
                "var" => std::mem::replace(&mut all.is_var, true),
                other => std::mem::replace(&mut all.multiplicity, multiplicity(other)).is_some(),
            };
            if repeated {
                let what = multiplicity(word.as_str())
                    .map_or(format!("`{}`", word.as_str()), |_| "a multiplicity".into());
                return Err(
                    Diagnostic::error(format!("this signature already has {what}")).at(self.span(&word), "")
                );
            }
        }
        Ok(all)
    }

    fn enumeration(&self, pair: &Pair, module: &mut Module) -> Parsed<()> {
        let name = self.declared(&required(pair, Rule::name))?;
        let shared = Qualifiers { is_private: has(pair, Rule::private), ..Qualifiers::default() };
        let sig =
            |name, parents, qualifiers| Sig { name, parents, qualifiers, fields: Vec::new(), fact: None };
        module.sigs.push(sig(
            name.clone(),
            Parents::None,
            Qualifiers { is_abstract: true, is_enum: true, ..shared },
        ));
        let member = Qualifiers { multiplicity: Some(Multiplicity::One), ..shared };
        for constant in self.declared_names(&required(pair, Rule::names))? {
            module.sigs.push(sig(constant, Parents::Extends(name.clone()), member));
        }
        let path = Name { text: "util/ordering".into(), span: name.span };
        module.opens.push(Open { path, args: vec![name], alias: None, is_private: false });
        Ok(())
    }

    fn function(&mut self, pair: &Pair) -> Parsed<Func> {
        let name = self.declared(&required(pair, Rule::name))?;
        let receiver =
            optional(pair, Rule::receiver).map(|receiver| this_param(self.sig_refs(&receiver).remove(0)));
        let params = receiver.into_iter().chain(self.decls(pair)?).collect();
        let result = optional(pair, Rule::bound).map(|bound| self.expr(bound)).transpose()?;
        let mut body = self.block(&required(pair, Rule::block))?;
        match (&result, has(pair, Rule::kw_pred)) {
            (Some(result), true) => {
                return Err(Diagnostic::error("a predicate has no result type")
                    .at(result.span, "")
                    .help("write `fun` for something that gives a value"));
            }
            (None, false) if !self.is_2003 => {
                return Err(Diagnostic::error(format!("the function `{}` needs a result type", name.text))
                    .at(name.span, "")
                    .help("write one before the body, as in `: set Node`, or write `pred` for a formula"));
            }
            (Some(_), false) if self.is_2003 && body.mentions("result") => body = result_of(body)?,
            _ => {}
        }
        Ok(Func { name, params, result, body, is_private: has(pair, Rule::private) })
    }

    fn macro_def(&mut self, pair: &Pair) -> Parsed<Macro> {
        let params = optional(pair, Rule::names).map(|names| self.declared_names(&names)).transpose()?;
        Ok(Macro {
            name: self.declared(&required(pair, Rule::name))?,
            params: params.unwrap_or_default(),
            body: match optional(pair, Rule::block) {
                Some(block) => self.block(&block)?,
                None => self.expr(required(pair, Rule::expr))?,
            },
            is_private: has(pair, Rule::private),
        })
    }

    /// Reads a fact or an assertion. One without a name is numbered, by the count of `earlier` ones of its kind.
    fn named_block(&mut self, pair: &Pair, earlier: usize) -> Parsed<Paragraph> {
        let keyword = optional(pair, Rule::kw_fact).unwrap_or_else(|| required(pair, Rule::kw_assert));
        let name = match (optional(pair, Rule::name), optional(pair, Rule::string)) {
            (Some(name), _) => self.name(&name),
            (_, Some(string)) => Name { text: self.string(&string)?, span: self.span(&string) },
            _ => Name { text: format!("{}${}", keyword.as_str(), earlier + 1), span: self.span(&keyword) },
        };
        Ok(Paragraph { name, body: self.block(&required(pair, Rule::block))? })
    }

    /// As in Alloy, a chain counts as one command: its last.
    fn chain(&mut self, pair: &Pair, earlier: usize) -> Parsed<Command> {
        let links = parts(pair, Rule::command).enumerate();
        let mut links: Vec<Command> =
            links.map(|(index, link)| self.command(&link, earlier + index.min(1))).collect::<Parsed<_>>()?;
        let last = links.pop().expect("a chain has a command");
        Ok(Command { earlier: links, ..last })
    }

    fn command(&mut self, pair: &Pair, earlier: usize) -> Parsed<Command> {
        let verb = required(pair, Rule::verb);
        let mut names: Vec<Name> = parts(pair, Rule::name).map(|name| self.name(&name)).collect();
        let label =
            names.first().map_or(format!("{}${}", verb.as_str(), earlier + 1), |name| name.text.clone());
        let target = match optional(pair, Rule::block) {
            Some(block) => CommandTarget::Block(self.block(&block)?),
            None => CommandTarget::Named(names.pop().expect("a command has a block or a name")),
        };
        let span = self.span(pair);
        // As in Alloy, `expect -1` is the same as no `expect`.
        let expect = optional(pair, Rule::expect).and_then(|expect| optional(&expect, Rule::number));
        let expect = expect.map(|number| self.count(&number));
        Ok(Command {
            label,
            kind: if verb.as_str() == "run" { CommandKind::Run } else { CommandKind::Check },
            target,
            scope: optional(pair, Rule::scope)
                .map_or(Ok(Scope { span, ..Scope::default() }), |scope| self.scope(scope))?,
            expect: expect.transpose()?.map(|count| count > 0),
            earlier: Vec::new(),
            span,
        })
    }

    pub(super) fn scope(&self, pair: Pair) -> Parsed<Scope> {
        Ok(Scope {
            overall: optional(&pair, Rule::number).map(|number| self.count(&number)).transpose()?,
            entries: parts(&pair, Rule::type_scope)
                .map(|entry| self.scope_entry(&entry))
                .collect::<Parsed<_>>()?,
            span: self.span(&pair),
        })
    }

    fn scope_entry(&self, pair: &Pair) -> Parsed<ScopeEntry> {
        let name = optional(pair, Rule::scoped).unwrap_or_else(|| required(pair, Rule::name));
        let number_in = |rule| {
            let number = optional(pair, rule).and_then(|part| optional(&part, Rule::number));
            number.map(|number| self.count(&number)).transpose()
        };
        let (end, increment) = (number_in(Rule::range)?, number_in(Rule::increment)?);
        let is_range = has(pair, Rule::range) || increment.is_some();
        Ok(ScopeEntry {
            name: self.name(&name),
            exact: has(pair, Rule::exactly),
            count: self.count(&required(pair, Rule::number))?,
            end: is_range.then(|| end.unwrap_or(u32::MAX)),
            increment: increment.unwrap_or(1),
            span: self.span(pair),
        })
    }

    fn count(&self, number: &Pair) -> Parsed<u32> {
        i32::try_from(self.number(number)?)
            .map(i32::unsigned_abs)
            .map_err(|_| Diagnostic::error("this number is too large for a scope").at(self.span(number), ""))
    }
}

fn this_param(receiver: Name) -> Decl {
    let span: Span = receiver.span;
    Decl {
        names: vec![Name { text: "this".into(), span }],
        bound: Expr::new(SyntaxNode::Name(receiver.text), span),
        is_defined: false,
        is_var: false,
        is_private: false,
        disjoint_names: None,
        disjoint_owners: None,
        span,
    }
}

/// A function of 2003 constrains `result`. Only an equation for it is a function in today's sense.
fn result_of(body: Expr) -> Parsed<Expr> {
    if let SyntaxNode::Infix { op: Infix::Equal, left, right, .. } = *body.node {
        match (left.as_name(), right.as_name()) {
            (Some("result"), _) if !right.mentions("result") => return Ok(right),
            (_, Some("result")) if !left.mentions("result") => return Ok(left),
            _ => {}
        }
    }
    Err(Diagnostic::error("an implicit function is a form of the 2003 dialect that is not supported")
        .at(body.span, "")
        .help("write the body as `result = expression`"))
}
