//! Keeps a column to one spelling of its constants.
//!
//! A program writes its strings in one style. So beside "Always", neither "always" nor "never" is a
//! constant of `enum Pull { Always, Never }`: they are the misspellings that such an enum is there to find.
//!
//! Invariant: each string that a column takes for a constant is either noted as a spelling in the column's
//! style, or reported.

use embee_spec::Diagnostic;
use embee_state::{AtomNames, Part, StateValue};

use super::Census;
use super::notes::{Notes, Spelled};
use crate::rules::MappingRule;
use crate::spelling::{self, Styles};

impl Census {
    /// Notes the spellings of one column: those that are in its style, and a defect for each other.
    pub(super) fn judge_spellings(&self, column: &[Spelled], notes: &mut Notes) -> Result<(), Diagnostic> {
        let styles = |spelled: &Spelled| match &self.rules.sigs[spelled.constant.index()] {
            MappingRule::ByName => spelling::styles(&spelled.text, &self.rules.spec[spelled.constant].name),
            _ => None,
        };
        let style = Styles::commonest(&column.iter().filter_map(styles).collect::<Vec<_>>());
        let fits = |spelled: &Spelled| styles(spelled).is_none_or(|styles| styles.has(style));
        for spelled in column {
            let first = column.iter().find(|other| other.has_same_place(spelled) && fits(other));
            let Some(model) = first.or_else(|| column.iter().find(|other| fits(other))) else { continue };
            if model.text == spelled.text {
                notes.spellings.push(spelled.clone());
                continue;
            }
            let (spec, top) = (&self.rules.spec, self.rules.tops[spelled.constant.index()][0]);
            let (field, name) = (&spec[spelled.field], &spec[spelled.constant].name);
            let message = format!(
                "{}.{} holds the string {:?}, which is not `{name}`: other values are written like {:?}",
                self.name(spelled.owner),
                field.name,
                spelled.text,
                model.text
            );
            // An open signature could hold the string as an atom of its own, so the data is not at fault.
            if self.plan.families[top.index()].is_open {
                return Err(Diagnostic::error(message).at(field.span, "").help(exact_spelling(name)));
            }
            notes.defect(Part::Field(spelled.field), Some(StateValue::atom(spelled.owner)), || message);
        }
        Ok(())
    }
}

pub(crate) fn exact_spelling(name: &str) -> String {
    format!("to take only one string, write it under [sig] in the mapping, as in {name} = '\"{name}\"'")
}
