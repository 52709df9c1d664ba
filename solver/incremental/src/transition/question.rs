//! Plans one question about a change.
//!
//! The formula is lowered, and its reads of copies become reads of old rows. Each part of it that reads one time
//! only is then given views, as a constraint is: `#Node' = plus[#Node, 1]` becomes two look-ups in one table of
//! totals. Last, the searches that read both times are focused on the change.

use embee_spec::{ExprId, TypedSpec, VarId};
use embee_state::StateValue;

use super::focus::Focus;
use super::times::{TimesRead, at, with_tables};
use crate::RecheckOptions;
use crate::form::*;
use crate::query::{Code, QueryResult, QueryRun, Triggers};
use crate::rewrite::with_views;
use crate::store::{KeptTableId, Time};
use crate::views::ViewFactory;

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum TransitionQuestion {
    Truth { formula: ExprId, arguments: Vec<(VarId, ArgumentKind)> },
    StillHolds(ExprId),
}

/// What a plan may take for granted about the value of a free variable.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum ArgumentKind {
    Empty,
    /// It is one atom, which this signature has at both times.
    MemberOf(KeptTableId),
    /// It is one value.
    Other,
}

pub(super) struct Planned {
    test: Test,
    /// The answer is right only while none of these is a broken view.
    pub tables: Vec<KeptTableId>,
}

enum Test {
    /// The formula, and a variable for each of its arguments.
    Truth(Code, LiveVars),
    /// The triggers of the formula's violation.
    StillHolds(Triggers),
}

struct Builder<'a> {
    factory: ViewFactory<'a>,
    options: RecheckOptions,
    tables: Vec<KeptTableId>,
}

impl Planned {
    pub fn new(
        spec: &TypedSpec,
        copies: &[(KeptTableId, KeptTableId)],
        question: &TransitionQuestion,
        factory: ViewFactory,
        options: RecheckOptions,
    ) -> Result<Self, Unsupported> {
        let mut builder = Builder { factory, options, tables: Vec::new() };
        let test = match *question {
            TransitionQuestion::Truth { formula, ref arguments } => {
                builder.truth(spec, copies, formula, arguments)?
            }
            TransitionQuestion::StillHolds(formula) => {
                let fails = violation(spec, builder.factory.store, &builder.factory.scratch.fresh, formula)?;
                let fails = builder.with_views(&fails)?;
                let triggers = rises(&fails, Time::New, &[], &builder.factory.scratch.fresh)?;
                Test::StillHolds(Triggers::new(triggers, &[]))
            }
        };
        builder.factory.views.keep(&builder.tables);
        Ok(Self { test, tables: builder.tables })
    }

    pub fn answer(&self, run: &mut QueryRun, arguments: &[StateValue]) -> QueryResult<bool> {
        match &self.test {
            Test::Truth(code, vars) => {
                vars.iter().zip(arguments).for_each(|(&var, &value)| run.set(var, value));
                run.holds(code)
            }
            Test::StillHolds(triggers) => run.any_holds(triggers).map(|fails| !fails),
        }
    }
}

impl Builder<'_> {
    fn truth(
        &mut self,
        spec: &TypedSpec,
        copies: &[(KeptTableId, KeptTableId)],
        formula: ExprId,
        arguments: &[(VarId, ArgumentKind)],
    ) -> Result<Test, Unsupported> {
        let vars = self.factory.scratch.fresh.vars(arguments.len());
        let (mut terms, mut guards) = (Vec::new(), Vec::new());
        for (&(name, kind), &var) in arguments.iter().zip(&vars) {
            terms.push((name, if kind == ArgumentKind::Empty { empty() } else { var.into() }));
            if let ArgumentKind::MemberOf(sig) = kind {
                guards.extend([Time::Old, Time::New].map(|time| row(sig, vec![var.into()]).at(time)));
            }
        }
        let lowered = open_formula(spec, self.factory.store, &self.factory.scratch.fresh, formula, &terms)?;
        let lowered = with_tables(&lowered, &|table, time| {
            let original = copies.iter().find(|(copy, _)| *copy == table);
            original.map_or((table, time), |&(_, original)| (original, Time::Old))
        });
        let kept = self.with_views_at_each_time(&lowered, &guards)?;
        let mut focus = Focus { factory: &mut self.factory, options: self.options, tables: &mut self.tables };
        let focused = focus.focused(&kept);
        Ok(Test::Truth(Code::new(&focused, &self.factory.scratch.fresh), vars))
    }

    fn with_views(&mut self, node: &LiveNode) -> Result<LiveNode, Unsupported> {
        let ViewFactory { store, scratch, views } = &mut self.factory;
        let (node, tables) = with_views(node, ViewFactory { store, scratch, views }, self.options)?;
        self.tables.extend(tables);
        Ok(node)
    }

    /// Each of `guards` says that a variable is in a set, and holds wherever the node matters.
    fn with_views_at_each_time(
        &mut self,
        node: &LiveNode,
        guards: &[LiveNode],
    ) -> Result<LiveNode, Unsupported> {
        if !node.has_loop {
            return Ok(node.clone());
        }
        if let Some(time) = TimesRead::of(node).single() {
            let guards = guards.iter().filter(|guard| TimesRead::of(guard).single() == Some(time));
            let guards: Vec<_> = guards.map(|guard| at(guard, Time::New)).collect();
            return Ok(self.with_views(&guarded(&at(node, Time::New), &guards))?.at(time));
        }
        if let (LiveOp::Closure { .. }, [edge, ends @ ..]) = (&node.op, &node.args[..]) {
            TimesRead::of(edge).single().ok_or(Unsupported("the edges of a closure are of two states"))?;
            // The ends are read at another time than the edges, so variables stand for them in the path.
            let vars = self.factory.scratch.fresh.vars(2);
            let path = LiveNode::new(node.op.clone(), [vec![edge.clone()], nodes(&vars)].concat());
            let body = and([is(&vars[0].into(), &ends[0]), is(&vars[1].into(), &ends[1]), path]);
            return Ok(LiveNode::new(
                LiveOp::Exists(vars),
                vec![self.with_views_at_each_time(&body, guards)?],
            ));
        }
        let is_guard = |it: &&LiveNode| matches!((&it.op, &it.args[..]), (LiveOp::Row(..), [member]) if member.as_var().is_some());
        let guards: Vec<_> = guards.iter().chain(node.conjuncts().iter().filter(is_guard)).cloned().collect();
        let args = node.args.iter().map(|arg| self.with_views_at_each_time(arg, &guards));
        Ok(make(&node.op, args.collect::<Result<_, _>>()?))
    }
}

/// Adds the guards to those alternatives of each aggregate that would leave the guarded variable unbounded.
///
/// The first free index of the sequence `s` is the least `i` with `i = 0 ∨ inds(s, i - 1)` that is no index. A table
/// of that for each `s` can be kept only if the alternative `i = 0` says what `s` ranges over.
fn guarded(node: &LiveNode, guards: &[LiveNode]) -> LiveNode {
    if !node.has_loop || guards.is_empty() {
        return node.clone();
    }
    let mut args: Vec<_> = node.args.iter().map(|arg| guarded(arg, guards)).collect();
    if let LiveOp::Aggregate(..) = node.op {
        let with_guards = |choice: &LiveNode| {
            or(choice.disjuncts().iter().map(|alternative| {
                let is_lacking =
                    |guard: &&LiveNode| choice.reads_any(&guard.free) && !alternative.reads_any(&guard.free);
                and(guards.iter().filter(is_lacking).chain([alternative]).cloned())
            }))
        };
        args[0] = and(args[0].conjuncts().iter().map(with_guards));
    }
    LiveNode::new(node.op.clone(), args)
}
