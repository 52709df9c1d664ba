//! A field's owner, type and multiplicity, from what it held.

use std::collections::BTreeSet;

use embee_mapping::{is_alike, simple_name};

use super::{FieldForm, FieldTarget, InferredField, Schema, SigIndex};
use crate::names;
use crate::survey::{CELL, CONTENT, DumpSurvey, FieldSurvey, SeenValues, TypeSurvey, ValueShape};

impl Schema {
    /// A field goes to the highest signature all of whose types have it.
    pub(super) fn add_fields(&mut self, survey: &DumpSurvey) {
        let mut placed: BTreeSet<(SigIndex, &str)> = BTreeSet::new();
        for (type_name, found) in &survey.types {
            let Some(sig) = self.sig_of(type_name) else { continue };
            for (name, _) in &found.fields {
                let field_of =
                    |found: &'_ TypeSurvey| found.fields.iter().position(|(other, _)| other == name);
                let has_it = |&ancestor: &SigIndex| {
                    self.types_under(survey, ancestor).all(|found| field_of(found).is_some())
                };
                let owner = self.ancestry(sig).take_while(has_it).last().unwrap_or(sig);
                if self.ancestry(sig).all(|ancestor| !placed.contains(&(ancestor, name)))
                    && placed.insert((owner, name))
                {
                    let (mut merged, mut owners) = (FieldSurvey::default(), 0);
                    for found in self.types_under(survey, owner) {
                        if let Some(position) = field_of(found) {
                            merged.merge(&found.fields[position].1);
                        }
                        owners += found.objects;
                    }
                    if let Err(reason) = self.add_field(survey, owner, name, merged, owners) {
                        self.leave_out(owner, name, reason);
                    }
                }
            }
        }
    }

    fn types_under<'a>(
        &'a self,
        survey: &'a DumpSurvey,
        ancestor: SigIndex,
    ) -> impl Iterator<Item = &'a TypeSurvey> {
        let is_under = move |name: &str| {
            self.sig_of(name).is_some_and(|sig| self.ancestry(sig).any(|sig| sig == ancestor))
        };
        survey.types.iter().filter(move |(name, _)| is_under(name)).map(|(_, found)| found)
    }

    fn add_field(
        &mut self,
        survey: &DumpSurvey,
        owner: SigIndex,
        program_name: &str,
        mut found: FieldSurvey,
        owners: u64,
    ) -> Result<(), &'static str> {
        let (name, mut line) = name_and_line(program_name).ok_or("Alloy does not allow its name")?;
        if found.shapes.contains(&ValueShape::Unsupported) {
            return Err("some of its values are nested too deeply, or were not captured");
        }
        if let Some(filter) = without_markers(survey, &mut found) {
            line = Some(format!("{} {filter}", expression(program_name)));
        }
        if self.fields.iter().any(|other| self.overlap(other.owner, owner) && is_alike(&other.name, &name)) {
            return Err("its name is too like another field's");
        }
        let target = match self.target(&found.values, &name)? {
            // A node's children were all elements here, but in another run they may be any kind of node.
            FieldTarget::Sig(seen) if self.ancestry(seen).any(|sig| sig == owner) => FieldTarget::Sig(owner),
            target => target,
        };
        let form = match found.shapes.iter().collect::<Vec<_>>()[..] {
            [ValueShape::Single] if found.filled == owners => FieldForm::One,
            [ValueShape::Single] => FieldForm::Lone,
            [ValueShape::List] if found.has_gaps => FieldForm::Map { key: FieldTarget::Int, many: false },
            [ValueShape::List] if found.is_chained == Some(true) => FieldForm::Seq,
            [ValueShape::ListOfLists] => FieldForm::Rows,
            [ValueShape::List] if found.has_repeats || !matches!(target, FieldTarget::Sig(_)) => {
                FieldForm::Seq
            }
            [ValueShape::List | ValueShape::Set] | [ValueShape::List, ValueShape::Set] => FieldForm::Set,
            [ValueShape::Map] => FieldForm::Map { key: self.target(&found.keys, &name)?, many: false },
            [ValueShape::MapOfSets] | [ValueShape::Map, ValueShape::MapOfSets] => {
                FieldForm::Map { key: self.target(&found.keys, &name)?, many: true }
            }
            _ => return Err("its values are nested too deeply, or have no one shape"),
        };
        let integer_range =
            found.values.integers.map_or(0.0, |(least, greatest)| greatest as f64 - least as f64 + 1.0);
        if self.sig_of(CELL).is_some_and(|cell| target == FieldTarget::Sig(cell) && owner != cell) {
            self.add_cell_source(owner, program_name, &form);
        }
        self.fields.push(InferredField { owner, name, form, target, integer_range, line });
        Ok(())
    }

    /// Cells are arrays like any other, so the mapping finds them by the fields that hold them.
    fn add_cell_source(&mut self, owner: SigIndex, program_name: &str, form: &FieldForm) {
        let (Some(cell), Some(holder)) = (self.sig_of(CELL), &self.sigs[owner].type_name) else { return };
        let items = if matches!(form, FieldForm::One | FieldForm::Lone) { "" } else { ".raw/elems" };
        let source = expression(program_name).replacen("this", simple_name(holder), 1) + items;
        let line = &mut self.sigs[cell].line;
        *line = Some(line.take().map_or(source.clone(), |earlier| format!("{earlier} + {source}")));
    }

    fn target(&mut self, contents: &SeenValues, field: &str) -> Result<FieldTarget, &'static str> {
        let SeenValues { types, constants, integers, decimals, instants, strings, booleans, others, .. } =
            contents;
        // Decimals include the integers, and a field of strings may have some that spell a time.
        let (numbers, texts) = (integers.is_some() || *decimals, *instants || *strings);
        let kinds = [!types.is_empty(), !constants.is_empty(), numbers, texts, *booleans, *others];
        match kinds.iter().filter(|&&is_held| is_held).count() {
            0 => Err("it was always empty"),
            1 if !types.is_empty() => self
                .common_ancestor(types)
                .map(FieldTarget::Sig)
                .ok_or("it refers to a type that has no signature"),
            1 if !constants.is_empty() => self
                .enum_of(constants, field)
                .ok_or("its constants' names are taken, or not ones that Alloy allows"),
            1 if *decimals => Ok(FieldTarget::Decimal),
            1 if integers.is_some() => Ok(FieldTarget::Int),
            1 if *strings => Ok(FieldTarget::String),
            1 if *instants => Ok(FieldTarget::Instant),
            1 if *booleans => Ok(FieldTarget::Bool),
            _ if types.is_empty() && constants.is_empty() => {
                // A signature that matches no type takes whatever values reach it.
                if let Some(open) = (0..self.sigs.len()).find(|&sig| self.is_open(sig)) {
                    return Ok(FieldTarget::Sig(open));
                }
                let name = self.taken.fresh("Value");
                self.add_sig(name, None, false);
                Ok(FieldTarget::Sig(self.sigs.len() - 1))
            }
            _ => Err("it holds both objects and plain values"),
        }
    }

    fn common_ancestor(&self, types: &BTreeSet<String>) -> Option<SigIndex> {
        let sigs: Vec<_> = types.iter().map(|name| self.sig_of(name)).collect::<Option<_>>()?;
        self.ancestry(sigs[0])
            .find(|&ancestor| sigs.iter().all(|&sig| self.ancestry(sig).any(|sig| sig == ancestor)))
    }

    /// Fields that share a constant share an enum.
    fn enum_of(&mut self, constants: &BTreeSet<String>, field: &str) -> Option<FieldTarget> {
        let spelled: BTreeSet<_> =
            constants.iter().map(|name| names::spelled(name)).collect::<Option<_>>()?;
        let existing = self.enums.iter().position(|(_, known)| !known.is_disjoint(&spelled));
        let is_known = |name: &String| existing.is_some_and(|index| self.enums[index].1.contains(name));
        let mut taken = self.taken.clone();
        if !spelled.iter().all(|name| is_known(name) || taken.claim(name)) {
            return None;
        }
        self.taken = taken;
        let index = existing.unwrap_or_else(|| {
            self.enums.push((self.taken.fresh(&names::capitalised(field)), BTreeSet::new()));
            self.enums.len() - 1
        });
        self.enums[index].1.extend(spelled);
        Some(FieldTarget::Enum(index))
    }
}

/// The field's name in the specification, and its line in the mapping if the default would not find it.
fn name_and_line(program_name: &str) -> Option<(String, Option<String>)> {
    let renamed = |name: String| Some((name, Some(expression(program_name))));
    match program_name.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')) {
        _ if program_name == CONTENT => renamed("entries".to_owned()),
        Some(index) => renamed(format!("item{index}")),
        None => Some((names::spelled(program_name)?, None)),
    }
}

/// The field as a mapping's expression reads it.
fn expression(program_name: &str) -> String {
    match program_name {
        CONTENT => "this".to_owned(),
        index if index.starts_with('[') => format!("this.raw/at{index}"),
        name if names::spelled(name).is_some_and(|spelled| spelled == name.trim_start_matches('_')) => {
            format!("this.{name}")
        }
        name => format!("this.(raw/field[{name:?}])"),
    }
}

/// Takes out of a single-valued field what only says "nothing here": an invalid pointer beside real ones, or a
/// sentinel object beside plain values. Gives the end of the expression that does the same.
fn without_markers(survey: &DumpSurvey, found: &mut FieldSurvey) -> Option<String> {
    let values = &mut found.values;
    if !found.shapes.iter().eq([&ValueShape::Single]) || values.types.len() != 1 {
        return None;
    }
    let only = values.types.first()?.clone();
    let has_plain_values = values.integers.is_some() || values.decimals || values.strings || values.instants;
    let operator = if values.invalid_pointers && !has_plain_values {
        '&'
    } else if has_plain_values && survey.types.get(&only)?.most_in_a_dump == 1 {
        values.types.clear();
        '-'
    } else {
        return None;
    };
    found.filled = 0;
    Some(format!("{operator} raw/type[{only:?}]"))
}
