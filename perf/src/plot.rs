//! Line charts as SVG: panels side by side that share their axes and one legend.

use std::error::Error;

use plotters::coord::Shift;
use plotters::prelude::*;

use crate::PerfError;

const PANEL: (u32, u32) = (330, 290);
const PANELS_IN_A_ROW: usize = 4;
const LEGEND_ROW: u32 = 20;
const LEGEND_ITEM: u32 = 165;
/// Distinct to most readers who confuse red and green.
const COLORS: [RGBColor; 6] = [
    RGBColor(0, 114, 178),
    RGBColor(213, 94, 0),
    RGBColor(0, 158, 115),
    RGBColor(204, 121, 167),
    RGBColor(230, 159, 0),
    RGBColor(60, 60, 60),
];

pub struct Plot<'a> {
    pub x_label: &'a str,
    pub y_label: &'a str,
    pub is_x_logarithmic: bool,
    pub panels: Vec<(String, Vec<PlotLine>)>,
}

pub struct PlotLine {
    pub name: String,
    pub hue: usize,
    /// From 0 to 1: related lines share a hue and differ in this.
    pub strength: f64,
    pub points: Vec<(f64, f64)>,
}

impl PlotLine {
    fn style(&self) -> ShapeStyle {
        COLORS[self.hue % COLORS.len()].mix(0.25 + 0.75 * self.strength).stroke_width(2)
    }
}

impl Plot<'_> {
    /// The vertical axis is logarithmic. `None` if there is no point to draw.
    pub fn svg(&self) -> Result<Option<String>, PerfError> {
        if self.points().next().is_none() {
            return Ok(None);
        }
        let mut svg = String::new();
        self.draw(&mut svg).map_err(PerfError::Plot)?;
        Ok(Some(svg))
    }

    fn lines(&self) -> impl Iterator<Item = &PlotLine> {
        self.panels.iter().flat_map(|(_, lines)| lines)
    }

    fn scaled<'a>(&'a self, line: &'a PlotLine) -> impl Iterator<Item = (f64, f64)> + 'a {
        let scale = |&(x, y): &(f64, f64)| (if self.is_x_logarithmic { x.log10() } else { x }, y.log10());
        line.points.iter().map(scale).filter(|(x, y)| x.is_finite() && y.is_finite())
    }

    fn points(&self) -> impl Iterator<Item = (f64, f64)> {
        self.lines().flat_map(|line| self.scaled(line))
    }

    fn draw(&self, svg: &mut String) -> Result<(), Box<dyn Error>> {
        let mut legend: Vec<&PlotLine> = Vec::new();
        for line in self.lines() {
            if legend.iter().all(|known| known.name != line.name) {
                legend.push(line);
            }
        }
        let columns = self.panels.len().min(PANELS_IN_A_ROW);
        let rows = self.panels.len().div_ceil(columns);
        let (width, height) = (PANEL.0 * columns.max(2) as u32, PANEL.1 * rows as u32);
        let in_a_row = (width / LEGEND_ITEM) as usize;
        let root = SVGBackend::with_string(
            svg,
            (width, height + LEGEND_ROW * (legend.len().div_ceil(in_a_row) as u32 + 1)),
        )
        .into_drawing_area();
        root.fill(&WHITE)?;
        let (charts, key) = root.split_vertically(height);
        for (area, (title, lines)) in charts.split_evenly((rows, columns)).iter().zip(&self.panels) {
            self.draw_panel(area, title, lines)?;
        }
        for (position, line) in legend.into_iter().enumerate() {
            let (x, y) = (
                16 + (position % in_a_row) as i32 * LEGEND_ITEM as i32,
                14 + (position / in_a_row) as i32 * LEGEND_ROW as i32,
            );
            key.draw(&PathElement::new([(x, y), (x + 20, y)], line.style()))?;
            key.draw(&Text::new(
                line.name.replace(char::is_control, " "),
                (x + 26, y - 5),
                ("sans-serif", 14),
            ))?;
        }
        Ok(root.present()?)
    }

    fn draw_panel(
        &self,
        area: &DrawingArea<SVGBackend<'_>, Shift>,
        title: &str,
        lines: &[PlotLine],
    ) -> Result<(), Box<dyn Error>> {
        let range = |coordinate: fn((f64, f64)) -> f64| {
            let (low, high) = self
                .points()
                .map(coordinate)
                .fold((f64::MAX, f64::MIN), |(low, high), value| (low.min(value), high.max(value)));
            low.floor()..high.ceil().max(low.floor() + 1.0)
        };
        let (xs, ys) = (range(|(x, _)| x), range(|(_, y)| y));
        let decades = |range: &std::ops::Range<f64>| (range.end - range.start) as usize + 1;
        let mut chart = ChartBuilder::on(area);
        chart
            .caption(title.replace(char::is_control, " "), ("sans-serif", 18))
            .margin(8)
            .margin_right(26)
            .x_label_area_size(38)
            .y_label_area_size(62);
        let mut chart = chart.build_cartesian_2d(xs.clone(), ys.clone())?;
        let power = |exponent: &f64| format!("{:.*}", (-exponent).max(0.0) as usize, 10_f64.powf(*exponent));
        let along = |x: &f64| if self.is_x_logarithmic { power(x) } else { format!("{x:.0}") };
        let mut mesh = chart.configure_mesh();
        mesh.max_light_lines(0)
            .bold_line_style(BLACK.mix(0.1))
            .label_style(("sans-serif", 14))
            .x_desc(self.x_label)
            .y_desc(self.y_label);
        mesh.x_labels(if self.is_x_logarithmic { decades(&xs) } else { 8 })
            .y_labels(decades(&ys))
            .x_label_formatter(&along)
            .y_label_formatter(&power)
            .draw()?;
        for line in lines {
            let size = if line.points.len() < 10 { 2 } else { 0 };
            chart.draw_series(LineSeries::new(self.scaled(line), line.style().filled()).point_size(size))?;
        }
        Ok(())
    }
}
