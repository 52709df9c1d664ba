//! Markdown tables that also line up in a terminal.
//!
//! Half of the 20 lines below escape cells and write Markdown's alignment marks, which a table crate would leave
//! to its caller. `report/src/tools/map/text.rs` has what such a crate costs.

pub fn markdown(headings: &[impl AsRef<str>], rows: impl IntoIterator<Item = Vec<String>>) -> String {
    let headings: Vec<_> = headings.iter().map(|heading| heading.as_ref().to_owned()).collect();
    let as_text =
        |cell: &String| cell.replace(char::is_control, " ").replace('|', "\\|").replace('<', "&lt;");
    let mut rows: Vec<Vec<_>> =
        [headings].into_iter().chain(rows).map(|row| row.iter().map(as_text).collect()).collect();
    let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).fold(3, usize::max);
    let widths: Vec<_> = (0..rows[0].len()).map(width).collect();
    let rule = widths
        .iter()
        .enumerate()
        .map(|(column, width)| "-".repeat(width - 1) + if column == 0 { "-" } else { ":" });
    rows.insert(1, rule.collect());
    let line = |row: &Vec<String>| {
        let cells = row.iter().zip(&widths).enumerate().map(|(column, (cell, &width))| {
            if column == 0 { format!("{cell:width$}") } else { format!("{cell:>width$}") }
        });
        format!("| {} |\n", cells.collect::<Vec<_>>().join(" | "))
    };
    rows.iter().map(line).collect()
}

/// Three significant digits, or a dash for what was not measured.
pub fn figure(number: Option<f64>) -> String {
    let decimals = |number: f64| (2.0 - number.max(0.001).log10().floor()).clamp(0.0, 3.0) as usize;
    number.map_or_else(|| "-".to_owned(), |number| format!("{number:.*}", decimals(number)))
}
