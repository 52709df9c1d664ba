//! Notices the values that an expression takes into account wherever in the heap they stand.
//!
//! Those are a value that was not captured, and a string that spells one of the expression's names. Invariant:
//! a name is dropped from `names` only once a whole heap with that string was read as the excerpts are. So
//! the first dictionary with the key "qty" makes `this.qty` be checked whole, and the later ones do not.
//!
//! A container that is wholly unknown, such as the iterator that a getter returns, raises no alarm. Its layout says
//! that it is unknown, so the first of its kind gives the state a new profile and is checked whole for that reason.

use embee_heap::kept::{Base, ReachChange, WantedItems, When};
use embee_spec::Multiplicity;

use super::roots::has_name;
use crate::Mapped;
use crate::rules::MappingRules;

pub(super) struct Alarm {
    names: Vec<String>,
}

impl Alarm {
    pub fn new(rules: &MappingRules) -> Self {
        Self { names: rules.line_names.clone() }
    }

    /// The plan of `whole` must agree with that of the excerpts.
    pub fn approve(&mut self, whole: &Mapped) {
        // A constant stands for whichever value of its name the heap has.
        let constants =
            whole.census.rules.spec.sigs.iter().filter(|sig| sig.multiplicity == Some(Multiplicity::One));
        let constants: Vec<_> = constants.map(|sig| &sig.name).collect();
        self.names.retain(|name| whole.heap.strings().find(name).is_none() || constants.contains(&name));
    }

    pub fn is_raised_by(&self, base: &Base, step: &ReachChange) -> bool {
        let is_name = |word: &[u8]| self.names.iter().any(|name| name.as_bytes() == word);
        let alarms = |text: &[u8]| {
            text.split(|&byte| byte == b'"').any(|word| word == b"unknown" || word == b"cut" || is_name(word))
        };
        let changed =
            step.changed.iter().chain(&step.changed_statics).map(|&record| (record, WantedItems::Edited));
        let mut records = changed.chain(step.entered.iter().map(|&object| (object, WantedItems::All)));
        has_name(&self.names, base.roots(When::After))
            || records.any(|(record, items)| {
                let mut is_raised = alarms(base.fields(record, When::After));
                if !base.is_unread(record, When::After) {
                    base.each_item(record, When::After, &items.into(), |item| is_raised |= alarms(item.text));
                }
                is_raised
            })
    }
}
