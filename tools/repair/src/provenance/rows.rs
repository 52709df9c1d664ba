//! Lists the tuples that an expression has within a region of the draft.
//!
//! The region is pushed down to the tables, and a join starts from its cheaper side, so little is listed.
//! Invariant: the rows are sorted and distinct, and listing them adds nothing to the grounds.
//!
//! ```text
//! f.g within {a} x All    looks up a in f, and then only the values found there in g
//! ```

use embee_spec::{BinaryOp, Constant, ExprId, ExprKind, UnaryOp, with_stack};
use embee_state::{Part, StateValue};
use foldhash::HashMap;

use super::{Opaque, Traced, Tracer};
use crate::region::{Region, Tuple, ValueSet, covers, point, with_column};

const ENDLESS: usize = usize::MAX;

/// What a walk from one atom is taken to cost. It is small, since walks are remembered.
const WALK: usize = 8;

/// One operand of a join or a restriction, and the column in which it meets the other.
pub(super) struct JoinSide {
    pub expr: ExprId,
    pub region: Region,
    pub column: usize,
}

impl JoinSide {
    pub fn narrowed(&self, values: ValueSet) -> Region {
        with_column(&self.region, self.column, values)
    }
}

pub(super) fn reversed(region: &[ValueSet]) -> Region {
    region.iter().rev().cloned().collect()
}

fn singles(values: impl IntoIterator<Item = StateValue>) -> Vec<Tuple> {
    values.into_iter().map(|value| Tuple::from_slice(&[value])).collect()
}

impl Tracer<'_> {
    /// Sorted and distinct.
    pub(super) fn rows(&mut self, expr: ExprId, region: &[ValueSet]) -> Traced<Vec<Tuple>> {
        if region.iter().any(ValueSet::is_empty) {
            return Ok(Vec::new());
        }
        let mut rows = with_stack(|| self.unsorted_rows(expr, region))?;
        self.spend(rows.len() + 1)?;
        rows.sort_unstable();
        rows.dedup();
        Ok(rows)
    }

    pub(super) fn contains(&mut self, expr: ExprId, tuple: &[StateValue]) -> Traced<bool> {
        Ok(!self.rows(expr, &point(tuple))?.is_empty())
    }

    /// The values that the expression has in one column.
    pub(super) fn column(&mut self, expr: ExprId, region: &[ValueSet], column: usize) -> Traced<ValueSet> {
        if let Some(reached) = self.closure_column(expr, region, column)? {
            return Ok(reached);
        }
        Ok(ValueSet::only(self.rows(expr, region)?.iter().map(|row| row[column]).collect()))
    }

    fn unsorted_rows(&mut self, expr: ExprId, region: &[ValueSet]) -> Traced<Vec<Tuple>> {
        let single = |value: StateValue| singles(region[0].contains(value).then_some(value));
        match *self.kind(expr) {
            ExprKind::Var(var) => Ok(single(self.values[var.index()])),
            ExprKind::Text(ref text) => Ok(single(self.universe.string(text))),
            ExprKind::Singleton(number) => Ok(single(self.universe.integer(&self.number(number)?))),
            ExprKind::Sig(sig) => self.sig_rows(sig, region),
            ExprKind::Field(field) => {
                let mut rows = Vec::new();
                self.table_rows(self.space.table_of(Part::Field(field)), region, &mut rows).map(|()| rows)
            }
            ExprKind::Constant(constant) => self.constant_rows(constant, region),
            ExprKind::If { condition, then, otherwise } => {
                let branch = if self.holds(condition)? { then } else { otherwise };
                self.rows(branch, region)
            }
            ExprKind::Unary(UnaryOp::Transpose, operand) => {
                let mut rows = self.rows(operand, &reversed(region))?;
                rows.iter_mut().for_each(|row| row.reverse());
                Ok(rows)
            }
            ExprKind::Unary(op, operand) => {
                self.closure_rows(operand, op == UnaryOp::ReflexiveClosure, region)
            }
            ExprKind::Binary(op, a, b) => self.binary_rows(op, a, b, region),
            ExprKind::Comprehension { ref decls, body } => self.find(decls, region, body, true, usize::MAX),
            _ => Err(Opaque),
        }
    }

    fn binary_rows(&mut self, op: BinaryOp, a: ExprId, b: ExprId, region: &[ValueSet]) -> Traced<Vec<Tuple>> {
        match op {
            BinaryOp::Join => self.join_rows(a, b, region),
            BinaryOp::Union => Ok([self.rows(a, region)?, self.rows(b, region)?].concat()),
            BinaryOp::Intersection => {
                let [first, second] = self.cheaper_first([a, b], region);
                let rows = self.rows(first, region)?;
                self.sift(rows, second, true)
            }
            BinaryOp::Difference => {
                let rows = self.rows(a, region)?;
                self.sift(rows, b, false)
            }
            BinaryOp::Product => {
                let (front, back) = region.split_at(self.arity(a));
                let left = self.rows(a, front)?;
                let right = if left.is_empty() { Vec::new() } else { self.rows(b, back)? };
                self.spend(left.len().saturating_mul(right.len()))?;
                Ok(left
                    .iter()
                    .flat_map(|x| right.iter().map(move |y| x.iter().chain(y).copied().collect()))
                    .collect())
            }
            BinaryOp::Override => {
                let mut rows = self.rows(a, region)?;
                let owners = ValueSet::only(rows.iter().map(|row| row[0]).collect());
                let overridden =
                    self.column(b, &with_column(&crate::region::everywhere(region.len()), 0, owners), 0)?;
                rows.retain(|row| !overridden.contains(row[0]));
                Ok([rows, self.rows(b, region)?].concat())
            }
            BinaryOp::DomainRestriction | BinaryOp::RangeRestriction => {
                let [relation, set] = self.sides(op, a, b, region);
                if self.is_cheaper(&set, &relation) {
                    let kept = self.column(set.expr, &set.region, 0)?;
                    return self.rows(relation.expr, &relation.narrowed(kept));
                }
                let mut rows = self.rows(relation.expr, region)?;
                let ends = ValueSet::only(rows.iter().map(|row| row[relation.column]).collect());
                let kept = self.column(set.expr, &[ends], 0)?;
                rows.retain(|row| kept.contains(row[relation.column]));
                Ok(rows)
            }
        }
    }

    /// The rows that are in the expression, or those that are not.
    pub(super) fn sift(&mut self, mut rows: Vec<Tuple>, expr: ExprId, is_wanted: bool) -> Traced<Vec<Tuple>> {
        if self.arity(expr) == 1 {
            let inside = self.column(expr, &[ValueSet::only(rows.iter().map(|row| row[0]).collect())], 0)?;
            rows.retain(|row| inside.contains(row[0]) == is_wanted);
            return Ok(rows);
        }
        let mut kept = Vec::new();
        for row in rows {
            if self.contains(expr, &row)? == is_wanted {
                kept.push(row);
            }
        }
        Ok(kept)
    }

    fn join_rows(&mut self, a: ExprId, b: ExprId, region: &[ValueSet]) -> Traced<Vec<Tuple>> {
        let [left, right] = self.sides(BinaryOp::Join, a, b, region);
        let is_leftward = self.is_cheaper(&right, &left);
        let (first, second) = if is_leftward { (&right, &left) } else { (&left, &right) };
        let near = self.rows(first.expr, &first.region)?;
        let middle = second.narrowed(ValueSet::only(near.iter().map(|row| row[first.column]).collect()));
        if first.region.len() == 1 && second.region.len() == 2 {
            let image = self.column(second.expr, &middle, 1 - second.column)?;
            return Ok(singles(image.listed().unwrap_or_default().iter().copied()));
        }
        let far = self.rows(second.expr, &middle)?;
        let (lefts, rights) = if is_leftward { (&far, &near) } else { (&near, &far) };
        let by_start: HashMap<StateValue, &[Tuple]> =
            rights.chunk_by(|x, y| x[0] == y[0]).map(|rows| (rows[0][0], rows)).collect();
        let mut rows = Vec::new();
        for x in lefts {
            let matches = by_start.get(&x[left.column]).copied().unwrap_or_default();
            self.spend(matches.len())?;
            rows.extend(
                matches.iter().map(|y| x[..left.column].iter().chain(&y[1..]).copied().collect::<Tuple>()),
            );
        }
        debug_assert!(rows.iter().all(|row| covers(region, row)));
        Ok(rows)
    }

    /// The left and right operand of a join, or the relation and the set of a restriction.
    pub(super) fn sides(&self, op: BinaryOp, a: ExprId, b: ExprId, region: &[ValueSet]) -> [JoinSide; 2] {
        if op == BinaryOp::Join {
            let (front, back) = region.split_at(self.arity(a) - 1);
            let left = front.iter().cloned().chain([ValueSet::All]).collect();
            let right = [ValueSet::All].into_iter().chain(back.iter().cloned()).collect();
            return [
                JoinSide { expr: a, region: left, column: front.len() },
                JoinSide { expr: b, region: right, column: 0 },
            ];
        }
        let (relation, set, column) =
            if op == BinaryOp::DomainRestriction { (b, a, 0) } else { (a, b, region.len() - 1) };
        [
            JoinSide { expr: relation, region: region.iter().cloned().collect(), column },
            JoinSide { expr: set, region: [region[column].clone()].into_iter().collect(), column: 0 },
        ]
    }

    pub(super) fn is_cheaper(&mut self, side: &JoinSide, other: &JoinSide) -> bool {
        !matches!(self.kind(other.expr), ExprKind::Var(_))
            && self.estimate(side.expr, &side.region) < self.estimate(other.expr, &other.region)
    }

    pub(super) fn cheaper_first(&mut self, [a, b]: [ExprId; 2], region: &[ValueSet]) -> [ExprId; 2] {
        if self.estimate(b, region) < self.estimate(a, region) { [b, a] } else { [a, b] }
    }

    /// Roughly the work of listing the rows. It only chooses between orders that give the same answer.
    fn estimate(&mut self, expr: ExprId, region: &[ValueSet]) -> usize {
        if self.spend(1).is_err() {
            return ENDLESS;
        }
        let listed = region
            .iter()
            .filter_map(|values| values.listed())
            .map(<[StateValue]>::len)
            .min()
            .unwrap_or(ENDLESS);
        let of_table = |table: usize| self.draft.tables[table].plan(region).0;
        match *self.kind(expr) {
            ExprKind::Sig(sig) => self.space.tables_of(sig).map(of_table).sum(),
            ExprKind::Field(field) => of_table(self.space.table_of(Part::Field(field))),
            ExprKind::Constant(Constant::None) => 0,
            ExprKind::Constant(Constant::String) => listed.min(self.space.original.strings.len()),
            ExprKind::Constant(_) => listed,
            ExprKind::Unary(UnaryOp::Transpose, operand) => self.estimate(operand, &reversed(region)),
            ExprKind::Unary(UnaryOp::Closure, _) => listed.saturating_mul(WALK).min(ENDLESS - 1),
            ExprKind::Unary(UnaryOp::ReflexiveClosure, _) => listed.saturating_mul(WALK),
            ExprKind::Binary(op, a, b) => with_stack(|| self.estimate_binary(op, a, b, region)),
            ExprKind::If { then, otherwise, .. } => {
                self.estimate(then, region).max(self.estimate(otherwise, region))
            }
            ExprKind::Comprehension { ref decls, .. } => {
                let sizes = decls
                    .iter()
                    .zip(region)
                    .map(|(decl, v)| self.estimate(decl.domain, std::slice::from_ref(v)));
                sizes.fold(1, usize::saturating_mul)
            }
            _ => 1,
        }
    }

    fn estimate_binary(&mut self, op: BinaryOp, a: ExprId, b: ExprId, region: &[ValueSet]) -> usize {
        match op {
            BinaryOp::Union | BinaryOp::Override => {
                self.estimate(a, region).saturating_add(self.estimate(b, region))
            }
            BinaryOp::Intersection => self.estimate(a, region).min(self.estimate(b, region)),
            BinaryOp::Difference => self.estimate(a, region),
            BinaryOp::Product => {
                let (front, back) = region.split_at(self.arity(a));
                self.estimate(a, front).saturating_mul(self.estimate(b, back))
            }
            BinaryOp::Join | BinaryOp::DomainRestriction | BinaryOp::RangeRestriction => {
                let [x, y] = self.sides(op, a, b, region);
                match (self.kind(x.expr), self.kind(y.expr)) {
                    (ExprKind::Var(var), _) => {
                        self.estimate(y.expr, &y.narrowed(ValueSet::One(self.values[var.index()])))
                    }
                    (_, ExprKind::Var(var)) => {
                        self.estimate(x.expr, &x.narrowed(ValueSet::One(self.values[var.index()])))
                    }
                    _ => self.estimate(x.expr, &x.region).min(self.estimate(y.expr, &y.region)),
                }
            }
        }
    }
}
