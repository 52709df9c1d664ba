//! For a field that must have a value, the atoms of its signature that have none.
//!
//! A formula must allow for them: `p.account in a` holds of a `p` without an account. They are almost always
//! absent, and this table lets a query see that without visiting every atom.
//!
//! Invariant: the table has exactly the atoms of the signature that the field gives no value. For example, a
//! new `p` enters it, and leaves it within the same change once `p.account` is inserted.

use embee_state::StateValue;

use super::{Delta, KeptTable, KeptTableId, Time};

#[derive(Clone, Copy)]
pub struct Gaps {
    pub field: KeptTableId,
    pub owner: KeptTableId,
    pub table: KeptTableId,
}

impl Gaps {
    fn is_gap(self, atom: StateValue, parts: &[KeptTable]) -> bool {
        parts[self.field.0].get(&[atom], Time::New).is_empty()
            && parts[self.owner.0].find(&[atom], Time::New).is_some()
    }

    pub fn find_all(self, parts: &[KeptTable]) -> KeptTable {
        let (owner, mut table) = (&parts[self.owner.0], KeptTable::set(1));
        for tuple in owner.all(Time::New).map(|row| owner.tuple(row)).filter(|it| self.is_gap(it[0], parts)) {
            table.insert(tuple);
        }
        table.commit();
        table
    }

    /// `parts` must be sealed.
    pub fn update(self, table: &mut KeptTable, parts: &[KeptTable]) {
        for changed in [&parts[self.field.0], &parts[self.owner.0]] {
            for atom in changed.delta(Delta::Keys).iter().map(|&row| changed.tuple(row)[0]) {
                if self.is_gap(atom, parts) {
                    table.insert(&[atom]);
                } else {
                    table.remove(&[atom]);
                }
            }
        }
    }
}
