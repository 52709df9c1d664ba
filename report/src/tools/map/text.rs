//! A survey as two tables: the specification's names, then the program's.

use std::io::{self, Write};

use embee_engine::show::shortened;
use embee_mapping::{How, MappingSurvey, Match, TypeSample};

use embee_state::Part;

use super::{MapTimes, word};
use crate::{count, printable};

const MOST_TYPES: usize = 25;
const MOST_FIELDS: usize = 20;
const WIDEST_CELL: usize = 90;

pub fn write_text(
    out: &mut dyn Write,
    survey: &MappingSurvey<'_>,
    has_objects: bool,
    all: bool,
) -> io::Result<()> {
    writeln!(out, "specification")?;
    let row = |found: &Match| match found.part {
        Part::Sig(_) if has_objects => [found.name.clone(), count(found.count, "atom"), source(found)],
        Part::Sig(_) => [found.name.clone(), String::new(), source(found)],
        Part::Field(_) => [format!("  {}", found.name), String::new(), source(found)],
    };
    write_table(out, &survey.matches.iter().map(row).collect::<Vec<_>>())?;

    writeln!(out, "\nprogram")?;
    let mut types: Vec<_> = survey.types.iter().collect();
    types.sort_by_key(|(_, sample)| (!sample.is_mapped, std::cmp::Reverse(sample.objects)));
    let shown = if all { types.len() } else { types.len().min(MOST_TYPES) };
    for (name, sample) in &types[..shown] {
        let objects = has_objects.then(|| count(sample.objects, "object"));
        let remarks: Vec<_> =
            objects.into_iter().chain((!sample.is_mapped).then(|| "in no signature".to_owned())).collect();
        writeln!(
            out,
            "  {}{}{}",
            printable(name),
            if remarks.is_empty() { "" } else { ": " },
            remarks.join(", ")
        )?;
        write_table(out, &field_rows(sample, all))?;
    }
    if shown < types.len() {
        writeln!(out, "  and {} more; --all lists them", count(types.len() - shown, "type"))?;
    }
    Ok(())
}

fn source(found: &Match) -> String {
    let program = found.program.join(", ");
    match found.how {
        How::Unseen if matches!(found.part, Part::Field(_)) => {
            "not matched: its signature is empty".to_owned()
        }
        How::Unseen => "not matched: no type has this name".to_owned(),
        How::Failed => "not matched: see the error".to_owned(),
        How::Open if program.is_empty() => {
            "open: no type has this name, so it takes what reaches it".to_owned()
        }
        How::Open => format!("open: reached by {program}"),
        How::Extensions => "the atoms of its extensions".to_owned(),
        How::Defined => "defined by the specification".to_owned(),
        How::Free => "free: the solver chooses it".to_owned(),
        How::Constant | How::Expression | How::Type | How::Field => format!("{} {program}", word(found.how)),
    }
}

fn field_rows(sample: &TypeSample, all: bool) -> Vec<[String; 2]> {
    let shown = if all { sample.fields.len() } else { sample.fields.len().min(MOST_FIELDS) };
    let fields = sample.fields[..shown].iter().map(|(name, values)| [format!("  {name}"), values.join(", ")]);
    let rest = Some(sample.fields.len() - shown).filter(|&rest| rest > 0);
    let rest =
        rest.map(|rest| ["  ...".to_owned(), format!("{} more; --all lists them", count(rest, "field"))]);
    let contents = (!sample.contents.is_empty()).then(|| ["  raw/at".to_owned(), sample.contents.join(", ")]);
    fields.chain(rest).chain(contents).collect()
}

/// Columns that are empty in every row are left out.
///
/// Two statements here and one in `violation.rs` find widths, which is all that a table crate would take over.
/// comfy-table 8 would add two crates and 0.8 s of processor time to a debug build, and the smaller tabwriter
/// 1.4 neither drops empty columns nor trims its lines.
fn write_table<const N: usize>(out: &mut dyn Write, rows: &[[String; N]]) -> io::Result<()> {
    let rows: Vec<_> =
        rows.iter().map(|row| row.each_ref().map(|cell| shortened(&printable(cell), WIDEST_CELL))).collect();
    let widths: [usize; N] =
        std::array::from_fn(|column| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0));
    for row in &rows {
        let cells = row.iter().zip(widths).filter(|&(_, width)| width > 0);
        let line: String = cells.map(|(cell, width)| format!("  {cell:width$}")).collect();
        writeln!(out, "{}", line.trim_end())?;
    }
    Ok(())
}

pub fn write_times(out: &mut dyn Write, times: &MapTimes) -> io::Result<()> {
    let [parse, read, map] = [times.parse, times.read, times.map].map(|time| time.as_secs_f64() * 1000.0);
    writeln!(out, "\nparse {parse:.1} ms, read {read:.1} ms, map {map:.1} ms")
}
