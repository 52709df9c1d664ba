//! Signatures: their order, their parents, and the constraints that their declarations make.

use foldhash::HashMap;

use super::{NamespaceItem, TypeChecker};
use crate::modules::{ModuleId, ORDERING, ROOT, SigRef};
use crate::syntax::ast::{self, Parents};
use crate::{
    BinaryOp, ConstraintKind, Decl, Diagnostic, ExprId, ExprKind, FieldId, Kind, Multiplicity, Ordering, Sig,
    SigId, SigKind, Sort, Span, TemporalOp, TypedSpec, limits, with_stack,
};

/// A signature's place in the source: its module, and its position there.
pub type SigPosition = (ModuleId, usize);

#[derive(Clone, Copy)]
enum DeclarationState {
    Started,
    /// The number is the length of its longest chain of parents.
    Declared(SigId, usize),
    Faulty,
}

/// Whether some chain of parents from `sig` passes `ancestor`.
pub fn descends_from(spec: &TypedSpec, sig: SigId, ancestor: SigId) -> bool {
    let mut pending = vec![Kind::Sig(sig)];
    let mut seen = foldhash::HashSet::default();
    while let Some(kind) = pending.pop() {
        match kind {
            Kind::Sig(sig) if sig == ancestor => return true,
            Kind::Sig(sig) if seen.insert(sig) => pending.extend(spec[sig].parents()),
            _ => {}
        }
    }
    false
}

impl TypeChecker<'_> {
    pub(super) fn declare_sigs(&mut self) {
        let mut progress = HashMap::default();
        for module in self.names.modules.ids() {
            let syntax = self.names.modules[module].syntax.clone();
            let params = syntax.params.iter().map(|param| &param.name).filter(|_| module != ROOT);
            self.refuse_repeats("signature", params.chain(syntax.sigs.iter().map(|sig| &sig.name)));
            let sigs = (0..syntax.sigs.len())
                .filter_map(|index| self.declare_sig((module, index), &mut progress, 0));
            let sigs = sigs.map(|(sig, _)| sig).collect();
            self.names.sigs.push(sigs);
        }
        if self.errors.is_empty() {
            self.mark_exact();
        }
    }

    /// Declares the parents first. `descendants` counts the signatures that wait for this one.
    fn declare_sig(
        &mut self,
        place: SigPosition,
        progress: &mut HashMap<SigPosition, DeclarationState>,
        descendants: usize,
    ) -> Option<(SigId, usize)> {
        let syntax = self.names.modules[place.0].syntax.clone();
        let sig = &syntax.sigs[place.1];
        let fault = |message: String| Some(Diagnostic::error(message).at(sig.name.span, ""));
        let too_deep = || {
            fault(format!(
                "signatures are nested more than {} deep, which is the limit",
                limits::HIERARCHY_DEPTH
            ))
        };
        let outcome = match progress.get(&place) {
            Some(&DeclarationState::Declared(id, depth)) => return Some((id, depth)),
            Some(DeclarationState::Faulty) => return None,
            Some(DeclarationState::Started) => {
                Err(fault(format!("`{}` is among its own parents", sig.name.text)))
            }
            None if descendants > limits::HIERARCHY_DEPTH => Err(too_deep()),
            None => {
                progress.insert(place, DeclarationState::Started);
                with_stack(|| self.sig_parents(place.0, sig, progress, descendants)).and_then(
                    |(kind, depth)| {
                        if depth > limits::HIERARCHY_DEPTH { Err(too_deep()) } else { Ok((kind, depth)) }
                    },
                )
            }
        };
        let declared = outcome.map(|(kind, depth)| (self.add_sig(place.0, sig, kind), depth));
        let declared = declared.map_err(|error| self.errors.extend(error)).ok();
        progress.insert(
            place,
            declared.map_or(DeclarationState::Faulty, |(id, depth)| DeclarationState::Declared(id, depth)),
        );
        declared
    }

    /// The error is `None` if it lies in a parent, and has been reported there.
    fn sig_parents(
        &mut self,
        module: ModuleId,
        sig: &ast::Sig,
        progress: &mut HashMap<SigPosition, DeclarationState>,
        descendants: usize,
    ) -> Result<(SigKind, usize), Option<Diagnostic>> {
        let mut depth = 0;
        let mut parent =
            |this: &mut Self, name: &ast::Name| match this.names.modules.find_sig(module, name)? {
                SigRef::Builtin(kind) => Ok::<_, Option<Diagnostic>>(kind),
                SigRef::Declared(module, index) => {
                    let (id, above) =
                        this.declare_sig((module, index), progress, descendants + 1).ok_or(None)?;
                    depth = depth.max(above + 1);
                    Ok(Kind::Sig(id))
                }
            };
        let kind = match &sig.parents {
            Parents::None => SigKind::TopLevel,
            Parents::Extends(name) => {
                let parent = parent(self, name)?;
                self.extension(sig, parent, name)?
            }
            Parents::Subset { .. } if sig.qualifiers.is_abstract => {
                return Err(Some(
                    Diagnostic::error("a subset signature cannot be abstract").at(sig.name.span, ""),
                ));
            }
            Parents::Subset { names, exact } => {
                let parents = names.iter().map(|name| parent(self, name)).collect::<Result<_, _>>()?;
                SigKind::Subset { parents, exact: *exact }
            }
        };
        Ok((kind, depth))
    }

    fn extension(&self, sig: &ast::Sig, parent: Kind, name: &ast::Name) -> Result<SigKind, Diagnostic> {
        let what = match parent {
            Kind::Univ => return Ok(SigKind::TopLevel),
            Kind::Sig(id) if self.spec[id].is_subset() => "a subset signature",
            Kind::Sig(id)
                if self.spec[id].is_enum && sig.qualifiers.multiplicity != Some(Multiplicity::One) =>
            {
                let message = format!("`{}` is an enum, so only a `one sig` can extend it", name.text);
                return Err(Diagnostic::error(message).at(name.span, ""));
            }
            Kind::Sig(id) => return Ok(SigKind::Extends(id)),
            _ => "built in",
        };
        Err(Diagnostic::error(format!("`{}` is {what}, so it cannot be extended", name.text))
            .at(name.span, "")
            .help(format!("a subset can be declared with `in {}`", name.text)))
    }

    fn add_sig(&mut self, module: ModuleId, sig: &ast::Sig, kind: SigKind) -> SigId {
        let ast::Qualifiers { multiplicity, is_abstract, is_var, is_private, is_enum } = sig.qualifiers;
        let (name, span) = (sig.name.text.clone(), sig.name.span);
        let label = format!("{}/{name}", self.names.modules[module].path);
        let id = SigId(self.spec.sigs.len() as u32);
        self.declare(module, &name, NamespaceItem::Sig(id), is_private);
        let is_exact = false;
        self.spec.sigs.push(Sig {
            name,
            label,
            kind,
            multiplicity,
            is_abstract,
            is_var,
            is_private,
            is_enum,
            is_exact,
            span,
        });
        id
    }

    fn mark_exact(&mut self) {
        for module in self.names.modules.ids() {
            let declared = &self.names.modules[module];
            for (index, _) in declared.syntax.params.iter().enumerate().filter(|(_, param)| param.exact) {
                let arg = declared
                    .args
                    .iter()
                    .flatten()
                    .nth(index)
                    .copied()
                    .unwrap_or(SigRef::Declared(module, index));
                if let Kind::Sig(sig) = self.sig_kind(arg) {
                    self.spec.sigs[sig.index()].is_exact = true;
                }
            }
        }
    }

    /// Each signature with its place, parents first.
    pub(super) fn sig_places(&self) -> Vec<(SigId, SigPosition)> {
        let modules = self.names.sigs.iter().enumerate();
        let mut places: Vec<_> = modules
            .flat_map(|(module, sigs)| {
                sigs.iter().enumerate().map(move |(index, &sig)| (sig, (module, index)))
            })
            .collect();
        places.sort_unstable();
        places
    }

    pub(super) fn constrain_sigs(&mut self) {
        let sigs: Vec<SigId> = self.sig_places().into_iter().map(|(sig, _)| sig).collect();
        let mut extensions: HashMap<SigId, Vec<SigId>> = HashMap::default();
        for &sig in &sigs {
            if let SigKind::Extends(parent) = self.spec[sig].kind {
                extensions.entry(parent).or_default().push(sig);
            }
        }
        let mut apart_from_siblings: HashMap<SigId, Option<ExprId>> = HashMap::default();
        for sig in sigs {
            let span = self.spec[sig].span;
            let this = self.kind(Kind::Sig(sig), span);
            let children = extensions.remove(&sig).unwrap_or_default();
            let spans: Vec<Span> = children.iter().map(|&child| self.spec[child].span).collect();
            let sets: Vec<ExprId> = children
                .iter()
                .zip(&spans)
                .map(|(&child, &span)| self.kind(Kind::Sig(child), span))
                .collect();
            apart_from_siblings.extend(children.into_iter().zip(self.disjoint_from_earlier(&sets, &spans)));

            let mut parts =
                Vec::from_iter(self.spec[sig].multiplicity.map(|count| self.test(count, this, span)));
            parts.extend(self.within_parents(sig, this));
            parts.extend(apart_from_siblings.remove(&sig).flatten());
            if self.spec[sig].is_abstract && !sets.is_empty() {
                let covered = self.union(&sets, span);
                parts.push(self.logic(ExprKind::In(this, covered), span));
            }
            if let (SigKind::Extends(parent), true) = (&self.spec[sig].kind, self.spec[sig].is_var) {
                parts.extend(self.never_moves(this, *parent, span));
            }
            self.constrain(self.spec[sig].name.clone(), ConstraintKind::SigDeclaration(sig), parts, span);
        }
    }

    fn within_parents(&mut self, sig: SigId, this: ExprId) -> Option<ExprId> {
        let (kind, span) = (self.spec[sig].kind.clone(), self.spec[sig].span);
        let parents: Vec<ExprId> =
            self.spec[sig].parents().into_iter().map(|parent| self.kind(parent, span)).collect();
        let relate = match kind {
            SigKind::TopLevel => return None,
            SigKind::Subset { exact: true, .. } => ExprKind::Equal,
            _ => ExprKind::In,
        };
        let all = self.union(&parents, span);
        Some(self.logic(relate(this, all), span))
    }

    /// An atom may come and go, but it never passes between a `var` extension and the rest of its parent.
    fn never_moves(&mut self, extension: ExprId, parent: SigId, span: Span) -> [ExprId; 2] {
        let parent = self.kind(Kind::Sig(parent), span);
        let rest = self.relational(BinaryOp::Difference, parent, extension, span);
        [(extension, rest), (rest, extension)].map(|(domain, other)| {
            let var = self.written_var("this", Sort::Relation(1), span);
            let atom = self.var(var, span);
            let moved = self.logic(ExprKind::In(atom, other), span);
            let stays = self.logic(ExprKind::Not(moved), span);
            let body = self.logic(ExprKind::Temporal(TemporalOp::Always, stays), span);
            self.for_all(vec![Decl { var, domain, higher_order: false }], body, span)
        })
    }

    pub(super) fn record_orderings(&mut self) {
        for module in self.names.modules.ids() {
            let Some(elements) = self.names.modules.argument(module, "elem") else { continue };
            if self.names.modules[module].library != Some(ORDERING) {
                continue;
            }
            let field = |name: &str| match self.names.declared[module][name][0].item {
                NamespaceItem::Field(field) => field,
                _ => unreachable!("util/ordering declares the field {name}"),
            };
            let (elements, holder) = (self.sig_kind(elements), self.names.sigs[module][0]);
            let ordering = Ordering { elements, holder, first: field("First"), next: field("Next") };
            self.spec.orderings.push(ordering);
            match elements {
                Kind::Sig(sig) if self.spec[sig].is_enum => {
                    self.order_as_written(sig, ordering.holder, ordering.next)
                }
                _ => {}
            }
        }
    }

    fn order_as_written(&mut self, sig: SigId, holder: SigId, next: FieldId) {
        let span = self.spec[sig].span;
        let members: Vec<SigId> = self.spec.extensions(sig).collect();
        let members: Vec<ExprId> =
            members.into_iter().map(|member| self.kind(Kind::Sig(member), span)).collect();
        let steps: Vec<ExprId> = members
            .windows(2)
            .map(|pair| self.relational(BinaryOp::Product, pair[0], pair[1], span))
            .collect();
        if steps.is_empty() {
            return;
        }
        let owner = self.kind(Kind::Sig(holder), span);
        let field = self.spec.add_expr(ExprKind::Field(next), Sort::Relation(3), span);
        let (found, written) =
            (self.relational(BinaryOp::Join, owner, field, span), self.union(&steps, span));
        let formula = self.logic(ExprKind::Equal(found, written), span);
        self.constrain(
            self.spec[sig].name.clone(),
            ConstraintKind::SigDeclaration(holder),
            vec![formula],
            span,
        );
    }
}
