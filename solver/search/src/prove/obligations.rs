//! The formulas whose instances refute each case of an induction.

use std::collections::BTreeSet;

use embee_spec::{
    Comparison, Constant, Decl, Diagnostic, ExprId, ExprKind, Func, FuncId, Multiplicity, Quantifier, SigId,
    Sort, Span, TypedSpec,
};

use super::Induction;
use super::cases::{FormulaPiece, Joint, pieces};
use super::premises::lookahead;

/// One way to start or to take a step.
pub(super) struct ProofObligation {
    pub label: String,
    pub span: Span,
    /// The formula that this start or step is possible.
    pub enabled: ExprId,
    /// One formula for each claim. It says that the start or step happens and that the claim fails.
    pub failures: Vec<FormulaPiece>,
}

/// Arguments for the invariant before a step and after it. Both are empty where states are the steps of a trace.
struct StateArguments {
    before: Vec<ExprId>,
    after: Vec<ExprId>,
}

pub(super) struct Obligations<'a> {
    spec: &'a mut TypedSpec,
    induction: &'a Induction,
    pub is_temporal: bool,
    span: Span,
}

fn fault(func: &Func, complaint: &str) -> Diagnostic {
    Diagnostic::error(format!("`{}` {complaint}", func.name)).at(func.span, "")
}

impl<'a> Obligations<'a> {
    pub fn new(spec: &'a mut TypedSpec, induction: &'a Induction) -> Result<Self, Diagnostic> {
        let of_one_state = [Some(induction.invariant), induction.init, induction.variant];
        for func in of_one_state.into_iter().flatten().map(|func| &spec[func]) {
            if lookahead(spec, func.body) != Some(0) {
                return Err(fault(func, "must speak of one state, without primes or temporal operators"));
            }
        }
        for &func in induction.steps.iter().chain(&induction.init).chain([&induction.invariant]) {
            if spec[spec[func].body].sort != Sort::Formula {
                return Err(fault(&spec[func], "is a function, and a predicate is needed"));
            }
            if lookahead(spec, spec[func].body).is_none() {
                return Err(fault(&spec[func], "must speak only of this state and the next"));
            }
        }
        if let Some(variant) = induction.variant.filter(|&func| spec[spec[func].body].sort == Sort::Formula) {
            return Err(fault(
                &spec[variant],
                "is a predicate, and a measure is a function that gives an integer or a set",
            ));
        }
        let (is_temporal, span) = (spec.has_var(), spec[induction.invariant].span);
        if !is_temporal && spec[induction.invariant].params.is_empty() {
            let complaint = "must take the state as a parameter, since nothing in the specification is `var`";
            return Err(fault(&spec[induction.invariant], complaint));
        }
        Ok(Self { spec, induction, is_temporal, span })
    }

    /// The signatures that the invariant's parameters range over.
    pub fn state_sigs(&self) -> BTreeSet<SigId> {
        self.spec[self.induction.invariant]
            .params
            .iter()
            .flat_map(|param| self.spec.reads(param.decl.domain).sigs)
            .collect()
    }

    pub fn start(&mut self, init: FuncId) -> Result<ProofObligation, Diagnostic> {
        let state = self.states(init, false)?.before;
        let whole = FormulaPiece {
            label: self.spec[init].name.clone(),
            span: self.spec[init].span,
            formula: self.spec[init].body,
        };
        let failures = self.invariant_pieces(&state);
        Ok(self.obligation(init, &whole, &[], failures))
    }

    pub fn steps(&mut self, step: FuncId) -> Result<Vec<ProofObligation>, Diagnostic> {
        let StateArguments { before, after } = self.states(step, true)?;
        let assumed = self.invariant_at(self.spec[self.induction.invariant].body, &before);
        let mut ensured = self.invariant_pieces(&after);
        if self.is_temporal {
            ensured.iter_mut().for_each(|piece| piece.formula = self.formula(ExprKind::Next(piece.formula)));
        }
        if let Some(variant) = self.induction.variant {
            let label = format!("{} falls", self.spec[variant].name);
            ensured.push(FormulaPiece {
                label,
                span: self.spec[variant].span,
                formula: self.falls(variant, &before, &after)?,
            });
        }
        let operations = self.named_pieces(step, Joint::Or);
        Ok(operations
            .iter()
            .map(|operation| self.obligation(step, operation, &[assumed], ensured.clone()))
            .collect())
    }

    fn named_pieces(&mut self, func: FuncId, joint: Joint) -> Vec<FormulaPiece> {
        let Func { name, span, body, .. } = self.spec[func].clone();
        let found = pieces(self.spec, body, joint);
        if found.len() > 1 { found } else { vec![FormulaPiece { label: name, span, formula: body }] }
    }

    fn obligation(
        &mut self,
        func: FuncId,
        operation: &FormulaPiece,
        assumed: &[ExprId],
        mut failures: Vec<FormulaPiece>,
    ) -> ProofObligation {
        let happens = [assumed, &[operation.formula]].concat();
        for piece in &mut failures {
            let fails = self.formula(ExprKind::Not(piece.formula));
            piece.formula = self.for_some_arguments(func, [&happens[..], &[fails]].concat());
        }
        let enabled = self.for_some_arguments(func, happens);
        ProofObligation { label: operation.label.clone(), span: operation.span, enabled, failures }
    }

    fn for_some_arguments(&mut self, func: FuncId, conjuncts: Vec<ExprId>) -> ExprId {
        let params = &self.spec[func].params;
        let decls: Vec<Decl> = params.iter().map(|param| param.decl).collect();
        let body = ExprKind::And(params.iter().map(|param| param.conforms).chain(conjuncts).collect());
        let body = self.formula(body);
        if decls.is_empty() {
            body
        } else {
            self.formula(ExprKind::Quantified { quantifier: Quantifier::Some, decls, body })
        }
    }

    fn invariant_pieces(&mut self, state: &[ExprId]) -> Vec<FormulaPiece> {
        let pieces = self.named_pieces(self.induction.invariant, Joint::And).into_iter();
        pieces
            .map(|piece| FormulaPiece { formula: self.invariant_at(piece.formula, state), ..piece })
            .collect()
    }

    /// A part of the invariant's body, of the given state; in a trace, for all its arguments.
    fn invariant_at(&mut self, formula: ExprId, state: &[ExprId]) -> ExprId {
        let invariant = self.induction.invariant;
        if self.is_temporal {
            let fails = self.formula(ExprKind::Not(formula));
            let fails = self.for_some_arguments(invariant, vec![fails]);
            return self.formula(ExprKind::Not(fails));
        }
        // A function of its own keeps these parameters apart from those of the predicate that it is used in.
        self.spec.funcs.push(Func { body: formula, ..self.spec[invariant].clone() });
        self.formula(ExprKind::Call { func: FuncId(self.spec.funcs.len() as u32 - 1), args: state.to_vec() })
    }

    /// Pairs each parameter of the invariant with the first one or two of `func` that have its type.
    fn states(&mut self, func: FuncId, changes: bool) -> Result<StateArguments, Diagnostic> {
        let mut states = StateArguments { before: Vec::new(), after: Vec::new() };
        if self.is_temporal {
            return Ok(states);
        }
        let mut unused: Vec<Decl> = self.spec[func].params.iter().map(|param| param.decl).collect();
        for wanted in self.spec[self.induction.invariant].params.clone() {
            let mut take = |this: &mut Self| {
                let position =
                    unused.iter().position(|decl| this.same_type(decl.domain, wanted.decl.domain))?;
                let var = unused.remove(position).var;
                Some(this.spec.add_expr(ExprKind::Var(var), this.spec[var].sort, this.span))
            };
            let Some(before) = take(self) else {
                let name = &self.spec[wanted.decl.var].name;
                return Err(fault(
                    &self.spec[func],
                    &format!("needs a parameter of the same type as the invariant's `{name}`"),
                ));
            };
            states.before.push(before);
            states.after.push(if changes { take(self).unwrap_or(before) } else { before });
        }
        if changes && states.before == states.after {
            return Err(fault(
                &self.spec[func],
                "needs two parameters for states: the one before, then the one after",
            ));
        }
        Ok(states)
    }

    fn same_type(&self, a: ExprId, b: ExprId) -> bool {
        self.spec[a].sort == self.spec[b].sort && self.spec.reads(a) == self.spec.reads(b)
    }

    /// An integer gets smaller and was not negative. Any other value loses tuples and gains none.
    fn falls(&mut self, variant: FuncId, before: &[ExprId], after: &[ExprId]) -> Result<ExprId, Diagnostic> {
        if self.spec[variant].params.len() != before.len() {
            let complaint = if self.is_temporal {
                "must take no parameters"
            } else {
                "must take the same parameters as the invariant"
            };
            return Err(fault(&self.spec[variant], complaint));
        }
        let (sort, span) = (self.spec[self.spec[variant].body].sort, self.span);
        let [old, mut new] = [before, after].map(|args| {
            self.spec.add_expr(ExprKind::Call { func: variant, args: args.to_vec() }, sort, span)
        });
        if self.is_temporal {
            new = self.spec.add_expr(ExprKind::Next(new), sort, span);
        }
        let same = self.formula(ExprKind::Equal(new, old));
        let shrinks = self.all([ExprKind::In(new, old), ExprKind::Not(same)]);
        if sort != Sort::Relation(1) {
            return Ok(shrinks);
        }
        let integers = self.spec.add_expr(ExprKind::Constant(Constant::Int), sort, span);
        let is_number = |set| [ExprKind::Test(Multiplicity::One, set), ExprKind::In(set, integers)];
        let are_numbers = self.all([old, new].into_iter().flat_map(is_number));
        let [old, new, zero] = [ExprKind::SumOfSet(old), ExprKind::SumOfSet(new), ExprKind::Number(0.into())]
            .map(|kind| self.spec.add_expr(kind, Sort::Int, span));
        let decreases = self.all([
            ExprKind::Compare(Comparison::Less, new, old),
            ExprKind::Compare(Comparison::GreaterOrEqual, old, zero),
        ]);
        Ok(self.formula(ExprKind::If { condition: are_numbers, then: decreases, otherwise: shrinks }))
    }

    fn all(&mut self, kinds: impl IntoIterator<Item = ExprKind>) -> ExprId {
        let parts = kinds.into_iter().map(|kind| self.formula(kind)).collect();
        self.formula(ExprKind::And(parts))
    }

    fn formula(&mut self, kind: ExprKind) -> ExprId {
        self.spec.add_expr(kind, Sort::Formula, self.span)
    }
}
