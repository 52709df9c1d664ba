//! Counts the mentions of each atom and string.
//!
//! The counts give the set `String`, and say whether some tuple holds a *stray*, which is a value outside `univ`.
//! For example, with `Node = a` and `next = a->b`, a field mentions `b` but no top-level signature has it.
//!
//! Invariant: each count is the number of cells of new rows that hold the value.

use embee_state::StateValue;
use foldhash::HashMap;

#[derive(Clone, Copy, Default)]
struct AtomCounts {
    /// In top-level signatures.
    homes: u32,
    /// Everywhere else.
    mentions: u32,
}

impl AtomCounts {
    fn is_stray(self) -> bool {
        self.mentions > 0 && self.homes == 0
    }
}

#[derive(Default)]
pub struct ValueCounts {
    /// With an `embee/` module, `univ` holds every decimal and instant.
    has_value_modules: bool,
    atoms: Vec<AtomCounts>,
    strings: HashMap<StateValue, u32>,
    strays: u32,
}

impl ValueCounts {
    pub fn new(has_value_modules: bool) -> Self {
        Self { has_value_modules, ..Self::default() }
    }

    /// Adds 1 or -1 to a count of the value. Says whether it is a string that thereby came or went.
    #[inline]
    pub fn count(&mut self, value: StateValue, is_home: bool, by: i32) -> bool {
        if let Some(atom) = value.as_atom() {
            if self.atoms.len() <= atom as usize {
                self.atoms.resize(atom as usize + 1, AtomCounts::default());
            }
            let counts = &mut self.atoms[atom as usize];
            self.strays -= u32::from(counts.is_stray());
            let count = if is_home { &mut counts.homes } else { &mut counts.mentions };
            debug_assert!(*count > 0 || by > 0, "a mention is taken back that was never counted");
            *count = count.wrapping_add_signed(by);
            self.strays += u32::from(counts.is_stray());
        } else if value.is_string() {
            let count = self.strings.entry(value).or_default();
            *count = count.wrapping_add_signed(by);
            return if *count == 0 { self.strings.remove(&value).is_some() } else { *count == 1 && by > 0 };
        } else if !value.is_integer() && !self.has_value_modules {
            self.strays = self.strays.wrapping_add_signed(by);
        }
        false
    }

    pub fn has_strays(&self) -> bool {
        self.strays > 0
    }

    /// Whether it is an atom that no field holds.
    pub fn is_unmentioned(&self, value: StateValue) -> bool {
        value.as_atom().is_some_and(|atom| self.atoms.get(atom as usize).is_none_or(|it| it.mentions == 0))
    }

    pub fn strings(&self) -> Vec<StateValue> {
        self.strings.keys().copied().collect()
    }
}
