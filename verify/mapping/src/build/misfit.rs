//! Words the complaint about a value that does not fit its column, and decides whose fault it is.
//!
//! A fault of the program is a defect, which counts against the state. A fault of the specification or the
//! mapping is an error, and gives no verdict.
//!
//! ```text
//! next: lone Node    holds a Leaf        a defect
//! size: Int          holds "large"       an error
//! tags: set Tag      holds a map         an error if Tag is open: it may mean the keys or the values
//! ```
//!
//! Invariant: every misfit becomes one of the two, or else makes its part unknown.

use embee_heap::WordKind;
use embee_spec::{Diagnostic, Instant, Span};

use super::unfold::Misshapen;
use crate::datum::Datum;
use crate::reader::{HeapReader, Item};
use crate::target::ColumnTarget;

#[derive(Clone, Copy)]
pub(super) enum Misfit<'t> {
    NotCaptured,
    Outside(Item, &'t ColumnTarget),
    Misshapen(Misshapen),
}

impl Misfit<'_> {
    /// What is wrong with the value that `holder` has. Bad input is an error, and the rest a defect.
    pub fn complaint(self, reader: &HeapReader, holder: &str, span: Span) -> Result<String, Diagnostic> {
        let holds = |item| format!("{holder} holds {}", reader.describe(item));
        let name = holder.rsplit('.').next().unwrap_or(holder).trim_matches('`');
        match self {
            Self::NotCaptured => Ok(format!("{holder} was not captured")),
            Self::Outside(item, _) | Self::Misshapen(Misshapen::Flat(item)) if item.is_invalid() => {
                Ok(holds(item))
            }
            Self::Misshapen(Misshapen::Flat(item)) => {
                Ok(format!("{}, where a map or an array is expected", holds(item)))
            }
            Self::Misshapen(Misshapen::MapAsSet(item)) => {
                Err(Diagnostic::error(format!("{}, which is a map, where a set is expected", holds(item)))
                    .at(span, "")
                    .help(format!("under [field] in the mapping, \"this.{name}.raw/keys\" gives its keys"))
                    .help(format!("\"this.{name}.raw/elems\" gives its values")))
            }
            Self::Misshapen(Misshapen::RowsOrIndexed(item)) => Err(Diagnostic::error(format!(
                "{}, whose arrays may be rows of the relation, or the items at each index",
                holds(item)
            ))
            .at(span, "")
            .help(format!(
                "under [field] in the mapping, \"this.{name}.raw/pairs\" reads each array as a pair"
            ))
            .help(format!("\"this.{name}.raw/at\" reads each index with its items"))),
            Self::Outside(item, target) if target.decimal && item.kind() == Some(WordKind::NonFinite) => {
                Ok(format!("{holder} holds {}, which is not in `{}`", reader.datum(item), target.label))
            }
            Self::Outside(item, target) if target.is_only_numeric() => {
                let (noun, plural) = match target {
                    ColumnTarget { instant: true, .. } => ("a time in ISO 8601", "times"),
                    ColumnTarget { decimal: true, .. } => ("a number", "numbers"),
                    _ => ("an integer", "integers"),
                };
                let otherwise = "a signature of its own, such as `sig Value {}`, takes values of any kind";
                Err(Diagnostic::error(format!("{}, which is not {noun}", holds(item)))
                    .at(span, format!("declared to hold {plural}"))
                    .help(module_for(reader, item).unwrap_or(otherwise)))
            }
            Self::Outside(item, target) if !target.keys.is_empty() && item.as_object().is_none() => {
                Ok(format!("{}, which is the key of no `{}`", holds(item), target.label))
            }
            Self::Outside(item, target) => {
                let advice = module_for(reader, item).filter(|_| target.tops.is_empty());
                let advice = advice.map_or(String::new(), |advice| format!("; {advice}"));
                Ok(format!("{}, which is not in `{}`{advice}", holds(item), target.label))
            }
        }
    }
}

fn module_for(reader: &HeapReader, item: Item) -> Option<&'static str> {
    const DECIMAL: &str = "for exact fractions, add `open embee/decimal` and declare the field as `Decimal`";
    const TIME: &str = "for dates and times, add `open embee/time` and declare the field as `Instant`";
    match reader.datum(item) {
        Datum::Number(number) if number.as_integer().is_none() => Some(DECIMAL),
        Datum::Instant(_) => Some(TIME),
        Datum::Text(text) if embee_spec::Decimal::parse(&text).is_some() => Some(DECIMAL),
        Datum::Text(text) if Instant::parse(&text).is_some() => Some(TIME),
        _ => None,
    }
}
