//! Tables that are derived from others, and kept up to date by their changes.
//!
//! A view is built on a committed state, and reads only tables made before it. So one pass in order of
//! creation updates them all, after which each has exact old and new rows, as a stored table does. A view
//! whose update gives up is broken for good, and so is every view that reads it.
//!
//! Invariant: a view that is not broken has, at each time, the rows that building it anew would justify. For
//! example, a view of `left + right` gains `a->b` when `left` does, unless `right` had it already.

mod circuits;
mod folds;
mod forest;
mod ranks;
mod rooted;
mod rows;
mod totals;

use foldhash::HashMap;

use crate::form::{Fold, LiveNode, LiveOp, LiveVar, and, is, nodes};
use crate::query::{DirectedEdges, QueryHalt, QueryResult, QueryRun, Scratch};
use crate::store::{KeptTable, KeptTableId, MAX_ARITY, TableStore};

/// Building a view may take so many steps for each row that it reads. What takes more is not linear.
const STEPS_PER_ROW: usize = 24;
const FREE_STEPS: usize = 1000;

/// How one kind of view is computed. While it runs, its table is out of the store.
trait ViewRule: Send {
    fn fill(&mut self, table: &mut KeptTable, run: &mut QueryRun) -> QueryResult<()>;
    fn update(&mut self, table: &mut KeptTable, run: &mut QueryRun) -> QueryResult<()>;
}

/// Equal definitions share a view. Their nodes are canonical.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Definition {
    Rows(usize, LiveNode),
    Function(usize, LiveNode),
    Totals(Fold, usize, usize, LiveNode),
    Ranks(KeptTableId, bool),
    Circuits(KeptTableId),
    Rooted(DirectedEdges, KeptTableId),
    Folds(DirectedEdges, Fold, LiveNode),
}

struct View {
    table: KeptTableId,
    inputs: Vec<KeptTableId>,
    rule: Box<dyn ViewRule>,
    /// Some constraint needs it.
    is_kept: bool,
}

#[derive(Default)]
pub struct Views {
    views: Vec<View>,
    /// Failures are remembered too, since they cost as much as successes.
    known: HashMap<Definition, QueryResult<KeptTableId>>,
    broken: Vec<KeptTableId>,
}

impl Views {
    /// Marks these tables, and all that they are made from, as needed.
    pub fn keep(&mut self, tables: &[KeptTableId]) {
        let mut needed = tables.to_vec();
        for view in self.views.iter_mut().rev() {
            if needed.contains(&view.table) {
                view.is_kept = true;
                needed.extend(&view.inputs);
            }
        }
    }

    /// Drops the views that were only tried.
    pub fn sweep(&mut self, store: &mut TableStore) {
        for view in self.views.extract_if(.., |view| !view.is_kept) {
            store[view.table] = KeptTable::default();
            self.known.retain(|_, table| *table != Ok(view.table));
        }
    }

    pub fn is_empty(&self) -> bool {
        self.views.is_empty()
    }

    pub fn has_broken(&self) -> bool {
        !self.broken.is_empty()
    }

    pub fn is_any_broken(&self, tables: &[KeptTableId]) -> bool {
        self.broken.iter().any(|table| tables.contains(table))
    }

    /// Brings each view up to date with the sealed stored tables, in at most `steps` steps.
    pub fn update(&mut self, store: &mut TableStore, scratch: &mut Scratch, steps: usize) {
        for View { table, inputs, rule, .. } in &mut self.views {
            if self.broken.contains(table) {
                continue;
            } else if self.broken.iter().any(|broken| inputs.contains(broken)) {
                self.broken.push(*table);
            } else if inputs.iter().any(|&input| store[input].is_changed()) {
                scratch.meter.allow(steps);
                let mut own = std::mem::take(&mut store[*table]);
                if let Err(halt) = rule.update(&mut own, &mut QueryRun::new(store, scratch)) {
                    tracing::debug!("view {} is broken: {halt:?}", table.0);
                    self.broken.push(*table);
                }
                own.seal();
                store[*table] = own;
            }
        }
    }
}

/// Makes views, or finds those that exist.
pub struct ViewFactory<'a> {
    pub store: &'a mut TableStore,
    pub scratch: &'a mut Scratch,
    pub views: &'a mut Views,
}

impl ViewFactory<'_> {
    /// The values of `head` for which `body` holds.
    pub fn rows(&mut self, head: &[LiveVar], body: &LiveNode) -> QueryResult<KeptTableId> {
        if let LiveOp::Row(table, _) = body.op
            && body.args == nodes(head)
        {
            return Ok(table);
        }
        let definition = Definition::Rows(head.len(), body.canonical(head));
        self.view(definition, body.tables(), head.len(), KeptTable::set, |scratch| {
            rows::Differences::new(head, body, &scratch.fresh)
        })
    }

    /// As [`Self::rows`], where the other variables of `head` determine the last.
    pub fn function(&mut self, head: &[LiveVar], body: &LiveNode) -> QueryResult<KeptTableId> {
        let definition = Definition::Function(head.len(), body.canonical(head));
        self.view(definition, body.tables(), head.len(), KeptTable::function, |scratch| {
            rows::Differences::new(head, body, &scratch.fresh)
        })
    }

    /// For each value of `group`, the fold of `value` over the bindings of `vars` for which `body` holds.
    /// A group whose fold is that of no values has no row.
    pub fn totals(
        &mut self,
        fold: Fold,
        group: &[LiveVar],
        vars: &[LiveVar],
        body: &LiveNode,
        value: &LiveNode,
    ) -> QueryResult<KeptTableId> {
        let last = self.scratch.fresh.var();
        let (head, body) = ([group, vars, &[last]].concat(), and([body.clone(), is(&last.into(), value)]));
        let definition = Definition::Totals(fold, group.len(), vars.len(), body.canonical(&head));
        self.view(definition, body.tables(), group.len() + 1, KeptTable::function, |scratch| {
            Ok(totals::TotalsView::new(fold, rows::Differences::new(&head, &body, &scratch.fresh)?))
        })
    }

    /// A number for each node, which rises along every edge. It breaks on a cycle, and with `is_path` also
    /// unless the edges form one path.
    pub fn ranks(&mut self, edges: KeptTableId, is_path: bool) -> QueryResult<KeptTableId> {
        let (definition, arity) = (Definition::Ranks(edges, is_path), self.store[edges].arity());
        self.view(definition, vec![edges], arity, KeptTable::function, |_| {
            Ok(ranks::Ranks { edges, is_path })
        })
    }

    /// An empty table, which breaks unless every edge is seen to lie on a cycle.
    pub fn circuits(&mut self, edges: KeptTableId) -> QueryResult<KeptTableId> {
        self.view(Definition::Circuits(edges), vec![edges], 1, KeptTable::set, |_| {
            Ok(circuits::Circuits { edges })
        })
    }

    /// The rows of `seeds`, and those that differ from one by a path from its last value. They start with
    /// the graph's parameters. It fails unless there are few enough to keep.
    pub fn rooted(&mut self, graph: DirectedEdges, seeds: KeptTableId) -> QueryResult<KeptTableId> {
        let (definition, arity) = (Definition::Rooted(graph, seeds), self.store[seeds].arity());
        self.view(definition, vec![graph.edges, seeds], arity, KeptTable::set, |_| {
            Ok(rooted::Rooted::new(graph, seeds))
        })
    }

    /// For each node, the fold of `own` over the values of `node` that lie one or more steps after it.
    pub fn folds(
        &mut self,
        graph: DirectedEdges,
        fold: Fold,
        node: LiveVar,
        own: &LiveNode,
    ) -> QueryResult<KeptTableId> {
        let ranks = self.ranks(graph.edges, false)?;
        let inputs = [own.tables(), vec![graph.edges, ranks]].concat();
        self.view(
            Definition::Folds(graph, fold, own.canonical(&[node])),
            inputs,
            2,
            KeptTable::function,
            |scratch| folds::Folds::new(graph, ranks, fold, node, own, &scratch.fresh),
        )
    }

    fn view<R: ViewRule + 'static>(
        &mut self,
        definition: Definition,
        inputs: Vec<KeptTableId>,
        arity: usize,
        table: fn(usize) -> KeptTable,
        rule: impl FnOnce(&Scratch) -> QueryResult<R>,
    ) -> QueryResult<KeptTableId> {
        if self.views.is_any_broken(&inputs) || arity > MAX_ARITY {
            return Err(QueryHalt::Misshapen);
        }
        let outcome = self.views.known.get(&definition).copied().unwrap_or_else(|| {
            let (mut rule, mut table) = (rule(self.scratch)?, table(arity));
            let size: usize = inputs.iter().map(|&input| self.store[input].len()).sum();
            self.scratch.meter.allow(FREE_STEPS + STEPS_PER_ROW * size);
            rule.fill(&mut table, &mut QueryRun::new(self.store, self.scratch))?;
            table.commit();
            let table = self.store.add_view(table);
            self.views.views.push(View { table, inputs, rule: Box::new(rule), is_kept: false });
            Ok(table)
        });
        if let Definition::Rows(_, node)
        | Definition::Function(_, node)
        | Definition::Totals(.., node)
        | Definition::Folds(.., node) = &definition
        {
            tracing::debug!("a view of {node}: {outcome:?}");
        }
        self.views.known.insert(definition, outcome);
        outcome.and_then(|table| {
            if self.views.is_any_broken(&[table]) { Err(QueryHalt::Misshapen) } else { Ok(table) }
        })
    }
}
