//! Places nodes as a spanning forest, with children in the order of their fields.
//!
//! General layered layouts reorder siblings to avoid crossings, and so draw `left` on the right.

use std::collections::BTreeMap;
use std::ops::{Add, Mul, Sub};

use super::picture::{History, Picture, PictureEdge};

const BETWEEN_SIBLINGS: f64 = 60.0;
const BETWEEN_LEVELS: f64 = 70.0;
/// A forest with no more leaves than this is made of chains, and reads best from left to right.
const CHAIN_LEAVES: usize = 2;

#[derive(Clone, Copy, Debug, Default)]
pub struct Point {
    pub x: f64,
    pub y: f64,
}

impl Point {
    pub fn length(self) -> f64 {
        self.x.hypot(self.y)
    }

    fn transposed(self) -> Self {
        Self { x: self.y, y: self.x }
    }
}

impl Add for Point {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self { x: self.x + other.x, y: self.y + other.y }
    }
}

impl Sub for Point {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        self + other * -1.0
    }
}

impl Mul<f64> for Point {
    type Output = Self;

    fn mul(self, factor: f64) -> Self {
        Self { x: self.x * factor, y: self.y * factor }
    }
}

pub struct DiagramLayout {
    pub centres: Vec<Point>,
    /// By edge: whether it belongs to the forest, and so can be straight.
    pub in_forest: Vec<bool>,
}

struct SpanningForest {
    /// Parents before their children.
    order: Vec<usize>,
    parents: Vec<Option<usize>>,
    depths: Vec<usize>,
    in_forest: Vec<bool>,
}

impl SpanningForest {
    /// Depth first, so that a list with a `last` link is still drawn as a chain.
    fn new(picture: &Picture) -> Self {
        let count = picture.nodes.len();
        let mut outgoing = vec![Vec::new(); count];
        let mut incoming = vec![0; count];
        for index in forward_edges(picture) {
            outgoing[picture.edges[index].from].push(index);
            incoming[picture.edges[index].to] += 1;
        }
        let mut starts: Vec<_> = (0..count).collect();
        // With no source, begin where the picture is cut off.
        starts.sort_by_key(|&node| {
            (incoming[node] > 0, outgoing[node].is_empty(), !picture.nodes[node].has_more)
        });
        let (parents, depths) = (vec![None; count], vec![usize::MAX; count]);
        let mut forest =
            Self { order: Vec::new(), parents, depths, in_forest: vec![false; picture.edges.len()] };
        let mut pending: Vec<_> = starts.into_iter().rev().map(|start| (start, None)).collect();
        while let Some((node, by)) = pending.pop() {
            if forest.depths[node] == usize::MAX {
                let parent = by.map(|edge: usize| picture.edges[edge].from);
                forest.depths[node] = parent.map_or(0, |parent| forest.depths[parent] + 1);
                forest.parents[node] = parent;
                by.into_iter().for_each(|edge| forest.in_forest[edge] = true);
                forest.order.push(node);
                pending.extend(outgoing[node].iter().rev().map(|&edge| (picture.edges[edge].to, Some(edge))));
            }
        }
        forest
    }
}

/// The edges that are not back links. Where two fields mirror each other, the back link is the one in which
/// several edges share a target, as with `parent`. Failing that, it is the later field.
fn forward_edges(picture: &Picture) -> Vec<usize> {
    let present = || {
        picture
            .edges
            .iter()
            .enumerate()
            .filter(|(_, edge)| edge.history != History::Removed && edge.from != edge.to)
    };
    let mut meetings = BTreeMap::new();
    let mut ranks = BTreeMap::new();
    for (index, edge) in present() {
        let meeting = meetings.entry((&edge.label, edge.to)).and_modify(|count| *count += 1).or_insert(1);
        let (most, _first) = ranks.entry(&edge.label).or_insert((0, index));
        *most = (*meeting).max(*most);
    }
    let mut best = BTreeMap::new();
    for (_, edge) in present() {
        let rank = ranks[&edge.label];
        best.entry((edge.from, edge.to)).and_modify(|known| *known = rank.min(*known)).or_insert(rank);
    }
    let is_back = |edge: &PictureEdge| {
        best.get(&(edge.to, edge.from)).is_some_and(|mirror| *mirror < ranks[&edge.label])
    };
    let back_labels: Vec<_> =
        present().filter(|(_, edge)| is_back(edge)).map(|(_, edge)| &edge.label).collect();
    present().filter(|(_, edge)| !back_labels.contains(&&edge.label)).map(|(index, _)| index).collect()
}

/// `sizes` are the nodes' widths and heights.
pub fn layout(picture: &Picture, sizes: &[Point]) -> DiagramLayout {
    let SpanningForest { order, parents, depths, in_forest } = SpanningForest::new(picture);
    let leaves = (0..sizes.len()).filter(|&node| !parents.contains(&Some(node))).count();
    let turn = |point: Point| if leaves <= CHAIN_LEAVES { point.transposed() } else { point };
    // From here on, levels go down and siblings across.
    let sizes: Vec<_> = sizes.iter().map(|&size| turn(size)).collect();
    let mut below = vec![0.0_f64; sizes.len()];
    let breadth = |node: usize, below: &[f64]| below[node].max(sizes[node].x + BETWEEN_SIBLINGS);
    for &node in order.iter().rev() {
        parents[node].into_iter().for_each(|parent| below[parent] += breadth(node, &below));
    }
    let mut heights = vec![0.0_f64; depths.iter().max().map_or(0, |deepest| deepest + 1)];
    order.iter().for_each(|&node| heights[depths[node]] = heights[depths[node]].max(sizes[node].y));
    let level = |depth: usize| {
        heights[..depth].iter().map(|height| height + BETWEEN_LEVELS).sum::<f64>() + heights[depth] / 2.0
    };
    let (mut centres, mut next_child, mut next_root) =
        (vec![Point::default(); sizes.len()], vec![0.0; sizes.len()], 0.0);
    for &node in &order {
        let (own, cursor) =
            (breadth(node, &below), parents[node].map_or(&mut next_root, |parent| &mut next_child[parent]));
        let middle = *cursor + own / 2.0;
        *cursor += own;
        next_child[node] = middle - below[node] / 2.0;
        centres[node] = turn(Point { x: middle, y: level(depths[node]) });
    }
    DiagramLayout { centres, in_forest }
}
