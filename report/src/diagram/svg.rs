//! Draws a picture. Colours come from a style sheet, so one drawing serves light and dark.

use std::fmt::Write;

use super::picture::{History, Picture, PictureEdge, PictureNode};
use embee_engine::show::shortened;
use quick_xml::escape::escape;

use super::layout::{DiagramLayout, Point, layout};
use crate::words::{count, printable};

pub const STYLE: &str = include_str!("diagram.css");

/// Of the monospace font at 12 pixels.
const CHAR_WIDTH: f64 = 7.3;
const LINE_HEIGHT: f64 = 16.0;
const PADDING: f64 = 8.0;
const MARGIN: f64 = 14.0;
const MAX_LINE_CHARS: usize = 28;
const ARROW: f64 = 8.0;
/// How far along its edge a label may stand, the best first.
const LABEL_PLACES: [f64; 9] = [0.5, 0.6, 0.4, 0.7, 0.3, 0.8, 0.2, 0.88, 0.12];

/// A file of its own.
pub fn svg(picture: &Picture) -> String {
    draw(picture, &format!("<style>{STYLE}</style>"))
}

/// For a page that has [`STYLE`].
pub fn svg_element(picture: &Picture) -> String {
    draw(picture, "")
}

struct Canvas {
    body: String,
    /// The centre and size of each box, and of each label so far.
    taken: Vec<(Point, Point)>,
    least: Point,
    greatest: Point,
}

fn draw(picture: &Picture, style: &str) -> String {
    let lines: Vec<_> = picture.nodes.iter().map(lines).collect();
    let sizes: Vec<_> = lines.iter().map(|lines| size(lines)).collect();
    let layout = layout(picture, &sizes);
    let far = Point { x: f64::INFINITY, y: f64::INFINITY };
    let taken = layout.centres.iter().copied().zip(sizes.iter().copied()).collect();
    let mut canvas = Canvas { body: String::new(), taken, least: far, greatest: far * -1.0 };
    (0..picture.edges.len()).for_each(|edge| canvas.edge(picture, edge, &layout, &sizes));
    for (position, node) in picture.nodes.iter().enumerate() {
        canvas.node(position, node, &lines[position], layout.centres[position], sizes[position]);
    }
    if picture.nodes.is_empty() {
        canvas.text(Point::default(), "caption", "no objects");
    } else if picture.omitted > 0 {
        let below =
            Point { x: canvas.least.x.midpoint(canvas.greatest.x), y: canvas.greatest.y + 1.5 * LINE_HEIGHT };
        canvas.text(
            below,
            "caption",
            &format!("{} not shown; dashed boxes link to them", count(picture.omitted, "more object")),
        );
    }
    let margin = Point { x: MARGIN, y: MARGIN };
    let (Point { x, y }, Point { x: width, y: height }) =
        (canvas.least - margin, canvas.greatest - canvas.least + margin * 2.0);
    format!(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" class=\"diagram\" width=\"{width:.0}\" height=\"{height:.0}\" viewBox=\"{x:.0} {y:.0} {width:.0} {height:.0}\">{style}\n\
         <rect class=\"paper\" x=\"{x:.0}\" y=\"{y:.0}\" width=\"{width:.0}\" height=\"{height:.0}\"/>\n{}</svg>\n",
        canvas.body
    )
}

fn lines(node: &PictureNode) -> Vec<String> {
    [&node.name]
        .into_iter()
        .chain(&node.attributes)
        .map(|line| shortened(&printable(line), MAX_LINE_CHARS))
        .collect()
}

/// East Asian letters and emoji take two cells.
fn width(text: &str) -> f64 {
    text.chars().map(|letter| if letter >= '\u{2e80}' { 2.0 * CHAR_WIDTH } else { CHAR_WIDTH }).sum()
}

fn size(lines: &[String]) -> Point {
    let widest = lines.iter().map(|line| width(line)).fold(0.0, f64::max);
    Point { x: widest + 2.0 * PADDING, y: lines.len() as f64 * LINE_HEIGHT + 1.5 * PADDING }
}

fn classes(base: &str, flags: &[(bool, &str)]) -> String {
    flags.iter().filter(|(is_set, _)| *is_set).fold(base.to_owned(), |all, (_, name)| format!("{all} {name}"))
}

/// Where the line from a box's centre towards `target` leaves the box.
fn border(centre: Point, size: Point, target: Point) -> Point {
    let way = target - centre;
    centre + way * (size.x / 2.0 / way.x.abs()).min(size.y / 2.0 / way.y.abs()).min(1.0)
}

fn is_inside(point: Point, centre: Point, size: Point) -> bool {
    let offset = point - centre;
    offset.x.abs() < size.x / 2.0 + PADDING && offset.y.abs() < size.y / 2.0 + PADDING
}

/// Of a cubic Bézier curve, `share` of the way along.
fn on_curve(start: Point, [first, second]: [Point; 2], end: Point, share: f64) -> Point {
    let rest = 1.0 - share;
    start * rest.powi(3) + (first * rest + second * share) * (3.0 * rest * share) + end * share.powi(3)
}

impl Canvas {
    fn include(&mut self, centre: Point, size: Point) {
        let (low, high) = (centre - size * 0.5, centre + size * 0.5);
        self.least = Point { x: self.least.x.min(low.x), y: self.least.y.min(low.y) };
        self.greatest = Point { x: self.greatest.x.max(high.x), y: self.greatest.y.max(high.y) };
    }

    fn text(&mut self, at: Point, class: &str, text: &str) {
        self.include(at, Point { x: width(text), y: LINE_HEIGHT });
        let _ = write!(
            self.body,
            "<text class=\"{class}\" x=\"{:.1}\" y=\"{:.1}\">{}</text>",
            at.x,
            at.y + 4.0,
            escape(text)
        );
    }

    fn node(&mut self, position: usize, node: &PictureNode, lines: &[String], centre: Point, size: Point) {
        self.include(centre, size);
        let class =
            classes("node", &[(node.changed, "changed"), (node.at_fault, "fault"), (node.has_more, "more")]);
        let corner = centre - size * 0.5;
        let _ = write!(
            self.body,
            "<g class=\"{class}\" data-node=\"{position}\" tabindex=\"0\"><rect x=\"{:.1}\" y=\"{:.1}\" width=\"{:.1}\" height=\"{:.1}\" rx=\"6\"/>",
            corner.x, corner.y, size.x, size.y
        );
        for (row, line) in lines.iter().enumerate() {
            let at = Point {
                x: centre.x,
                y: centre.y + (row as f64 - (lines.len() - 1) as f64 / 2.0) * LINE_HEIGHT,
            };
            self.text(at, if row == 0 { "name" } else { "attribute" }, line);
        }
        self.body += "</g>\n";
    }

    fn edge(&mut self, picture: &Picture, index: usize, layout: &DiagramLayout, sizes: &[Point]) {
        let PictureEdge { from, to, ref label, at_fault, history } = picture.edges[index];
        let is_parallel = |other: usize| {
            !layout.in_forest[other] && (picture.edges[other].from, picture.edges[other].to) == (from, to)
        };
        let rank = (0..index).filter(|&other| is_parallel(other)).count() as f64;
        let (start, end) = (layout.centres[from], layout.centres[to]);
        let [first, second] = if from == to {
            let lift = sizes[from].y / 2.0 + 44.0 + 24.0 * rank;
            [-28.0, 28.0].map(|x| start + Point { x, y: -lift })
        } else {
            let way = end - start;
            let bend = if layout.in_forest[index] {
                0.0
            } else {
                22.0 + 2.0 * way.length().powf(0.6).min(45.0) * f64::from(way.length() > 190.0) + 26.0 * rank
            };
            let aside = Point { x: way.y, y: -way.x } * (bend / way.length());
            let controls = |side: f64| [0.3, 0.7].map(|share| start + way * share + aside * side);
            let others = || (0..sizes.len()).filter(|&node| node != from && node != to);
            let boxes_crossed = |side: f64| {
                let points =
                    (1..10).map(|tenth| on_curve(start, controls(side), end, f64::from(tenth) / 10.0));
                points
                    .filter(|&point| others().any(|node| is_inside(point, layout.centres[node], sizes[node])))
                    .count()
            };
            // An edge that passes behind a box seems to end there.
            controls(
                [1.0, -1.0, 2.0, -2.0].into_iter().min_by_key(|&side| boxes_crossed(side)).unwrap_or(1.0),
            )
        };
        let (start, tip) = (border(start, sizes[from], first), border(end, sizes[to], second));
        // A control point inside a wide box would turn the arrow round.
        let second = if (second - tip).length() < ARROW { tip + (tip - end) * 0.3 } else { second };
        let back = (second - tip) * (ARROW / (second - tip).length());
        let (base, wing) = (tip + back, Point { x: back.y, y: -back.x } * 0.45);
        let at = |point: Point| format!("{:.1},{:.1}", point.x, point.y);
        let class = classes(
            "edge",
            &[
                (history == History::Added, "changed"),
                (history == History::Removed, "removed"),
                (at_fault, "fault"),
            ],
        );
        let _ = write!(
            self.body,
            "<g class=\"{class}\"><path d=\"M{} C{} {} {}\"/><polygon points=\"{} {} {}\"/>",
            at(start),
            at(first),
            at(second),
            at(base),
            at(tip),
            at(base + wing),
            at(base - wing)
        );
        let past = if history == History::Removed { "was " } else { "" };
        let label = format!("{past}{}", shortened(&printable(label), MAX_LINE_CHARS));
        self.label(&label, |share| on_curve(start, [first, second], base, share));
        self.body += "</g>\n";
    }

    /// Writes an edge's label as near to its middle as it can stand clear of the boxes and the other labels.
    fn label(&mut self, label: &str, on_edge: impl Fn(f64) -> Point) {
        let size = Point { x: width(label), y: LINE_HEIGHT };
        let overlap = |at: &Point| -> f64 {
            let shared = |&(centre, other): &(Point, Point)| {
                let (reach, offset) = ((size + other) * 0.5, *at - centre);
                (reach.x - offset.x.abs()).max(0.0) * (reach.y - offset.y.abs()).max(0.0)
            };
            self.taken.iter().map(shared).sum()
        };
        let places = LABEL_PLACES.into_iter().map(&on_edge);
        let at = places.min_by(|a, b| overlap(a).total_cmp(&overlap(b))).unwrap_or_default();
        self.taken.push((at, size));
        self.text(at, "label", label);
    }
}
