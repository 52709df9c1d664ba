//! Totals over a region, from a k-d tree of the rows. `plan/region.rs` says what the axes are.
//!
//! A row's coordinates are its ranks on the axes, or its labels in a graph. The rows of a group form a
//! balanced tree. The invariant is that the middle row of each range holds the range's total, and the
//! least box around its points. A search takes the total of a box that lies inside the region, skips
//! one that lies outside, and opens only those that the border cuts.
//!
//! To count the keys from 3 to 14 among 1 to 15, a probe tests fifteen rows. A search never opens the
//! box of 5 to 7 or that of 9 to 11, and in general opens two boxes on each level.

use std::cmp::Ordering;
use std::ops::Range;
use std::sync::Arc;

use embee_state::{Deadline, StateValue};

use super::Worker;
use super::sets::is_one;
use super::shared::ArgValues;
use super::worker::{EvalResult, timed_out};
use crate::form::{Origin, PathLength};
use crate::graph::{Graph, IntervalLabel};
use crate::integers::Numbers;
use crate::numbering::Numbering;
use crate::plan::{Axis, AxisBound, Bulk, ParameterRegion, PositionTest, RegionCondition};
use crate::reducer::{Reducer, Total, TotalsColumn};

/// What turns the values on one axis into coordinates.
enum AxisEncoding {
    /// The rows' values in ascending order. A value's rank is its first position.
    Ranks(Vec<StateValue>),
    Labels {
        graph: Arc<Graph>,
        isolated: Numbering,
        values: Vec<StateValue>,
    },
}

pub struct Boxes {
    keys: Numbering,
    starts: Vec<usize>,
    /// The rows by group, and within a group as a tree.
    order: Vec<u32>,
    /// For each axis, the position of its first coordinate in a point, and how its values are encoded.
    encodings: Vec<(usize, AxisEncoding)>,
    width: usize,
    points: Vec<u32>,
    lows: Vec<u32>,
    highs: Vec<u32>,
    /// By row: its own total, and that of the subtree whose middle it is.
    singles: TotalsColumn,
    totals: TotalsColumn,
}

/// A bound of the region, for one value of the parameters.
enum RegionLimit {
    Known(bool),
    Within(usize, Range<u32>),
    Joined { axis: usize, value: StateValue, label: IntervalLabel },
}

/// The least and the greatest value of each coordinate.
type Corners<'a> = (&'a [u32], &'a [u32]);

fn order_on(axis: &Axis, a: StateValue, b: StateValue, numbers: Numbers) -> Ordering {
    if matches!(axis, Axis::Ordered) { numbers.compare(a, b) } else { a.cmp(&b) }
}

/// Whether the coordinate lies in the range, if that is the same throughout the box.
fn within((lows, highs): Corners, at: usize, range: Range<u32>) -> Option<bool> {
    let misses = range.is_empty() || highs[at] < range.start || lows[at] >= range.end;
    if misses { Some(false) } else { (range.start <= lows[at] && highs[at] < range.end).then_some(true) }
}

/// Three-valued `or` if `decisive` is true, and else `and`.
fn connect(decisive: bool, parts: impl IntoIterator<Item = Option<bool>>) -> Option<bool> {
    let mut is_sure = true;
    for part in parts {
        if part == Some(decisive) {
            return part;
        }
        is_sure &= part.is_some();
    }
    is_sure.then_some(!decisive)
}

/// The region for one value of the parameters.
struct RegionLimits<'r> {
    region: &'r ParameterRegion,
    /// One for each of the region's bounds. Then, for each member of each quantifier, one for each of its bounds.
    all: Vec<RegionLimit>,
    /// For each quantifier, its part of `all`.
    quantified: Vec<Range<usize>>,
}

impl RegionLimits<'_> {
    /// The region's condition in three-valued logic, given the truth of the limit at each position.
    fn verdict(&self, truth: &impl Fn(usize) -> Option<bool>) -> Option<bool> {
        self.judge(&self.region.condition, 0, truth)
    }

    /// `first` is the position of the limit for the condition's bound number 0.
    fn judge(
        &self,
        condition: &RegionCondition,
        first: usize,
        truth: &impl Fn(usize) -> Option<bool>,
    ) -> Option<bool> {
        let judge = |part: &RegionCondition| self.judge(part, first, truth);
        match condition {
            RegionCondition::Bound(at) => truth(first + at),
            RegionCondition::Not(inner) => judge(inner).map(|holds| !holds),
            RegionCondition::All(parts) => connect(false, parts.iter().map(judge)),
            RegionCondition::Any(parts) => connect(true, parts.iter().map(judge)),
            RegionCondition::Choice(parts) => match judge(&parts[0]) {
                Some(holds) => judge(&parts[if holds { 1 } else { 2 }]),
                None => judge(&parts[1]).filter(|&then| judge(&parts[2]) == Some(then)),
            },
            RegionCondition::ForSome(at) => {
                let quantifier = &self.region.quantifiers[*at];
                let members = self.quantified[*at].clone().step_by(quantifier.bounds.len());
                connect(true, members.map(|first| self.judge(&quantifier.condition, first, truth)))
            }
            RegionCondition::Opaque => None,
        }
    }
}

impl Boxes {
    pub(super) fn words(&self) -> usize {
        self.points.len() * 2 + self.order.len() * (self.encodings.len() + 4)
    }

    fn cells(&self, row: u32) -> Range<usize> {
        row as usize * self.width..(row as usize + 1) * self.width
    }

    /// Whether every point of the box is within the limit, or none, if the corners tell.
    fn meets(&self, region: &ParameterRegion, limit: &RegionLimit, corners: Corners) -> Option<bool> {
        let (axis, label) = match limit {
            RegionLimit::Known(truth) => return Some(*truth),
            RegionLimit::Within(at, range) => return within(corners, *at, range.clone()),
            RegionLimit::Joined { axis, label, .. } => (*axis, label),
        };
        let (&Axis::Path { is_source, .. }, (at, AxisEncoding::Labels { graph, .. })) =
            (&region.axes[axis], &self.encodings[axis])
        else {
            return None;
        };
        let has = |coordinate: usize, range: Range<u32>| within(corners, at + coordinate, range);
        let in_forest = if graph.is_upward() == is_source {
            has(0, label.start..label.end)
        } else {
            connect(false, [has(0, 0..label.point + 1), has(1, label.point + 1..u32::MAX)])
        };
        let nodes = graph.len() as u32;
        if graph.is_forest() || label.point >= nodes || in_forest == Some(true) {
            return in_forest;
        }
        let (possible, beyond, linked) = match is_source {
            true => (0..label.position + 1, 0..label.position, 0..label.exit),
            false => {
                (label.position..nodes, label.position + 1..nodes, label.entry.saturating_add(1)..u32::MAX)
            }
        };
        let by_backbone = connect(false, [has(2, beyond), has(3, linked)]).filter(|&reaches| reaches);
        by_backbone.or_else(|| has(2, possible).filter(|&may_reach| !may_reach))
    }

    /// Makes a tree of the range, split each time on the coordinate that varies most. Gives its total.
    fn arrange(
        &mut self,
        range: Range<usize>,
        splits: &[usize],
        reducer: Reducer,
        worker: &mut Worker,
    ) -> EvalResult<Total> {
        if range.is_empty() {
            return Ok(reducer.nothing());
        }
        worker.tick(range.len() / 4)?;
        let (width, points) = (self.width, &self.points);
        let point = |row: u32| &points[row as usize * width..][..width];
        let rows = &mut self.order[range.clone()];
        let mut lows = smallvec::SmallVec::<[u32; 16]>::from_slice(point(rows[0]));
        let mut highs = lows.clone();
        for &row in &rows[1..] {
            for ((low, high), &coordinate) in lows.iter_mut().zip(&mut highs).zip(point(row)) {
                (*low, *high) = ((*low).min(coordinate), (*high).max(coordinate));
            }
        }
        let widest = splits.iter().copied().max_by_key(|&at| highs[at] - lows[at]).unwrap_or(0);
        let half = rows.len() / 2;
        let row = *rows.select_nth_unstable_by_key(half, |&row| (point(row)[widest], point(row))).1;
        let cells = self.cells(row);
        self.lows[cells.clone()].copy_from_slice(&lows);
        self.highs[cells].copy_from_slice(&highs);
        let mut total = reducer.load(self.singles.get(row));
        for part in [range.start..range.start + half, range.start + half + 1..range.end] {
            let part = self.arrange(part, splits, reducer, worker)?;
            reducer.merge(&mut total, &part, worker.numbers);
        }
        self.totals.get_mut(row).copy_from_slice(&total[..reducer.width()]);
        Ok(total)
    }
}

impl Worker<'_> {
    pub(super) fn boxes(
        &mut self,
        reducer: Reducer,
        bulk: &Bulk,
        region: &ParameterRegion,
        fixed: &[StateValue],
    ) -> EvalResult<Boxes> {
        let (numbers, limit) = (self.numbers, self.shared.max_words() / (4 + region.axes.len() * 2));
        let (mut keys, mut groups) = (Numbering::new(bulk.keys.len()), Vec::new());
        let (mut columns, mut singles) = (vec![Vec::new(); region.axes.len()], TotalsColumn::new(reducer, 0));
        self.rows(&bulk.join, fixed, &mut |row| {
            let (key, row) = row.split_at(bulk.keys.len());
            columns.iter_mut().zip(row).for_each(|(column, &value)| column.push(value));
            let mut total = reducer.nothing();
            reducer.add(&mut total, &row[region.axes.len()..], numbers);
            singles.push(&total);
            groups.push(keys.intern(key).0);
            groups.len() <= limit
        })?;
        if groups.len() > limit {
            return Err(self.too_large(Origin::Planner));
        }
        let (mut coordinates, mut splits, mut encodings) = (Vec::new(), Vec::new(), Vec::new());
        for (axis, values) in region.axes.iter().zip(columns) {
            self.tick(values.len())?;
            let at = coordinates.len();
            let encoding = match axis {
                Axis::Path { view, span, is_source } => {
                    let graph = Arc::clone(&*self.graph_for(view, fixed)?);
                    splits.extend(if graph.is_forest() { at..at + 2 } else { at + 2..at + 3 });
                    self.labels(graph, (*span, *is_source), values, &mut coordinates)
                }
                _ => {
                    splits.extend((!matches!(axis, Axis::Named { splits: false })).then_some(at));
                    ranks(axis, &values, numbers, self.shared.deadline, &mut coordinates)?
                }
            };
            encodings.push((at, encoding));
        }
        let rows = 0..groups.len();
        let points: Vec<_> =
            rows.clone().flat_map(|row| coordinates.iter().map(move |all| all[row])).collect();
        let mut order: Vec<_> = rows.map(|row| row as u32).collect();
        order.sort_by_key(|&row| groups[row as usize]);
        let mut starts = vec![0];
        for group in order.chunk_by(|&a, &b| groups[a as usize] == groups[b as usize]) {
            starts.push(starts[starts.len() - 1] + group.len());
        }
        let (lows, highs, totals) = (points.clone(), points.clone(), TotalsColumn::new(reducer, order.len()));
        let width = coordinates.len();
        let mut boxes = Boxes { keys, starts, order, encodings, width, points, lows, highs, singles, totals };
        for group in 1..boxes.starts.len() {
            boxes.arrange(boxes.starts[group - 1]..boxes.starts[group], &splits, reducer, self)?;
        }
        Ok(boxes)
    }

    /// Adds the coordinates that [`Boxes::meets`] reads: two for the forest, then two for other graphs.
    fn labels(
        &self,
        graph: Arc<Graph>,
        (span, is_source): (PathLength, bool),
        values: Vec<StateValue>,
        coordinates: &mut Vec<Vec<u32>>,
    ) -> AxisEncoding {
        let (mut isolated, mut columns) = (Numbering::new(1), [const { Vec::new() }; 4]);
        for &value in &values {
            let place = graph.node(value).ok_or_else(|| isolated.intern(&[value]).0);
            let label = graph.label(place, self.has_empty_path(span, value));
            let is_below = graph.is_upward() == is_source;
            let [low, high] = if is_below { [label.point; 2] } else { [label.start, label.end] };
            let point = [low, high, label.position, if is_source { label.entry } else { label.exit }];
            columns.iter_mut().zip(point).for_each(|(column, coordinate)| column.push(coordinate));
        }
        coordinates.extend(columns.into_iter().take(if graph.is_forest() { 2 } else { 4 }));
        AxisEncoding::Labels { graph, isolated, values }
    }

    /// The total of the rows in the region, or `None` where only a probe can tell.
    pub(super) fn total_in(
        &mut self,
        boxes: &Boxes,
        reducer: Reducer,
        (bulk, region): (&Bulk, &ParameterRegion),
        args: &[StateValue],
    ) -> EvalResult<Option<Total>> {
        let Some(limits) = self.limits(boxes, region, args)? else { return Ok(None) };
        let steps_per_box = 1 + (limits.all.len() - region.bounds.len()) / 4;
        let select = |params: &[usize]| params.iter().map(|&param| args[param]).collect::<ArgValues>();
        let (mut total, fixed) = (reducer.nothing(), select(&bulk.fixed));
        let group = boxes.keys.find(&select(&bulk.keys)).map(|group| group as usize);
        let mut waiting = smallvec::SmallVec::<[_; 32]>::new();
        waiting.extend(group.map(|group| boxes.starts[group]..boxes.starts[group + 1]));
        while let Some(range) = waiting.pop().filter(|_| !reducer.is_full(&total)) {
            self.tick(steps_per_box)?;
            let middle = range.start + range.len() / 2;
            let row = boxes.order[middle];
            let corners = (&boxes.lows[boxes.cells(row)], &boxes.highs[boxes.cells(row)]);
            let verdict = limits.verdict(&|at| boxes.meets(region, &limits.all[at], corners));
            if verdict == Some(false) {
                continue;
            }
            let mut with_all = total;
            reducer.merge(&mut with_all, boxes.totals.get(row), self.numbers);
            // A box whose rows together would change no extreme need not be opened.
            if verdict == Some(true) || (reducer.is_idempotent() && with_all == total) {
                total = with_all;
                continue;
            }
            match self.row_is_in(boxes, &limits, row, &fixed)? {
                Some(true) => reducer.merge(&mut total, boxes.singles.get(row), self.numbers),
                Some(false) => {}
                None => return Ok(None),
            }
            waiting.extend(
                [middle + 1..range.end, range.start..middle].into_iter().filter(|part| !part.is_empty()),
            );
        }
        Ok(Some(total))
    }

    /// `None` where only a probe can tell.
    fn limits<'r>(
        &mut self,
        boxes: &Boxes,
        region: &'r ParameterRegion,
        args: &[StateValue],
    ) -> EvalResult<Option<RegionLimits<'r>>> {
        let mut limits =
            RegionLimits { region, all: Vec::with_capacity(region.bounds.len()), quantified: Vec::new() };
        if !self.add_limits(&mut limits, boxes, &region.bounds, args)? {
            return Ok(None);
        }
        for quantifier in &region.quantifiers {
            let (first, width) = (limits.all.len(), quantifier.members.query.node.args.len() - 1);
            for member in self.tuples_of(&quantifier.members, args)?.chunks_exact(width) {
                self.tick(1)?;
                let registers: ArgValues = args.iter().chain(member).copied().collect();
                if !self.add_limits(&mut limits, boxes, &quantifier.bounds, &registers)? {
                    return Ok(None);
                }
            }
            debug_assert!(!quantifier.bounds.is_empty(), "members are told apart by their limits");
            limits.quantified.push(first..limits.all.len());
        }
        Ok(Some(limits))
    }

    /// Gives whether each of the bounds had a limit.
    fn add_limits(
        &mut self,
        limits: &mut RegionLimits,
        boxes: &Boxes,
        bounds: &[AxisBound],
        registers: &[StateValue],
    ) -> EvalResult<bool> {
        for (comparison, axis, term) in bounds {
            let value = self.term(term, registers)?;
            match self.limit(boxes, limits.region, (*comparison, *axis), value) {
                Some(limit) => limits.all.push(limit),
                None => return Ok(false),
            }
        }
        Ok(true)
    }

    fn limit(
        &self,
        boxes: &Boxes,
        region: &ParameterRegion,
        (comparison, axis): (PositionTest, usize),
        value: StateValue,
    ) -> Option<RegionLimit> {
        match comparison {
            PositionTest::Given => return Some(RegionLimit::Known(value == StateValue::index(1))),
            PositionTest::Is | PositionTest::Joined if !is_one(value) => {
                return Some(RegionLimit::Known(false));
            }
            _ => {}
        }
        Some(match (&boxes.encodings[axis], &region.axes[axis]) {
            ((at, AxisEncoding::Ranks(sorted)), axis) => {
                let count = |passes: fn(Ordering) -> bool| {
                    sorted.partition_point(|&row| passes(order_on(axis, row, value, self.numbers))) as u32
                };
                let range = match comparison {
                    PositionTest::Below => 0..count(Ordering::is_lt),
                    PositionTest::Above => count(Ordering::is_le)..u32::MAX,
                    _ => count(Ordering::is_lt)..count(Ordering::is_le),
                };
                RegionLimit::Within(*at, range)
            }
            ((_, AxisEncoding::Labels { graph, isolated, .. }), &Axis::Path { span, .. }) => {
                let has_empty_path = self.has_empty_path(span, value);
                let place = match (graph.node(value), isolated.find(&[value])) {
                    (Some(node), _) => Ok(node),
                    _ if region.is_partial && has_empty_path => return None,
                    (None, Some(number)) => Err(number),
                    (None, None) => return Some(RegionLimit::Known(false)),
                };
                RegionLimit::Joined { axis, value, label: graph.label(place, has_empty_path) }
            }
            _ => return None,
        })
    }

    /// Whether one row is in the region. Where the labels cannot tell if a path exists, it is searched for.
    fn row_is_in(
        &mut self,
        boxes: &Boxes,
        limits: &RegionLimits,
        row: u32,
        fixed: &[StateValue],
    ) -> EvalResult<Option<bool>> {
        let (region, point) = (limits.region, &boxes.points[boxes.cells(row)]);
        let by_labels = |at: usize| boxes.meets(region, &limits.all[at], (point, point));
        if let Some(verdict) = limits.verdict(&by_labels) {
            return Ok(Some(verdict));
        }
        let mut truths: Vec<_> = (0..limits.all.len()).map(by_labels).collect();
        for (truth, limit) in truths.iter_mut().zip(&limits.all).filter(|(truth, _)| truth.is_none()) {
            if let &RegionLimit::Joined { axis, value, .. } = limit
                && let Axis::Path { view, span, is_source } = &region.axes[axis]
                && let (_, AxisEncoding::Labels { values, .. }) = &boxes.encodings[axis]
            {
                let own = values[row as usize];
                let (from, to) = if *is_source { (own, value) } else { (value, own) };
                *truth = Some(
                    (from == to && self.has_empty_path(*span, from))
                        || self.reaches(view, from, to, fixed)?,
                );
            }
        }
        Ok(limits.verdict(&|at| truths[at]))
    }
}

/// Adds the coordinate of an axis that is not a path.
fn ranks(
    axis: &Axis,
    values: &[StateValue],
    numbers: Numbers,
    deadline: Deadline,
    coordinates: &mut Vec<Vec<u32>>,
) -> EvalResult<AxisEncoding> {
    let mut sorted: Vec<_> = values.iter().copied().zip(0..values.len()).collect();
    deadline.sort_by(&mut sorted, &|a, b| order_on(axis, a.0, b.0, numbers)).map_err(timed_out)?;
    let (mut ranks, mut rank) = (vec![0; values.len()], 0);
    for ties in sorted.chunk_by(|a, b| order_on(axis, a.0, b.0, numbers).is_eq()) {
        ties.iter().for_each(|&(_, row)| ranks[row] = rank);
        rank += ties.len() as u32;
    }
    coordinates.push(ranks);
    Ok(AxisEncoding::Ranks(sorted.into_iter().map(|(value, _)| value).collect()))
}
