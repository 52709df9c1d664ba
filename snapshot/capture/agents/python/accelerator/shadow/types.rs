//! The entries of a base's `types`.

use super::text::separate;

#[derive(Default)]
pub struct TypeEntries {
    entries: Vec<TypeEntryText>,
    /// Whether an entry has changed since this was last cleared.
    pub has_changed: bool,
    is_any_unsent: bool,
}

struct TypeEntryText {
    name: Vec<u8>,
    members: Vec<u8>,
    is_unwritten: bool,
    is_unsent: bool,
}

impl TypeEntries {
    pub fn set(&mut self, name: &[u8], members: &[u8]) {
        let entry = || TypeEntryText {
            name: name.to_vec(),
            members: members.to_vec(),
            is_unwritten: true,
            is_unsent: true,
        };
        match self.entries.iter_mut().find(|known| known.name == name) {
            Some(known) if known.members == members => return,
            Some(known) => *known = entry(),
            None => self.entries.push(entry()),
        }
        (self.has_changed, self.is_any_unsent) = (true, true);
    }

    /// Two classes may have one name, and then the first one counts.
    pub fn set_if_new(&mut self, name: &[u8], members: &[u8]) {
        if self.entries.iter().all(|known| known.name != name) {
            self.set(name, members);
        }
    }

    pub fn remove(&mut self, name: &[u8]) {
        self.entries.retain(|known| known.name != name);
    }

    /// Writes the entries that no line has had, or that the launcher may lack if `is_resending`.
    pub fn write(&mut self, is_resending: bool, out: &mut Vec<u8>) {
        for entry in self.entries.iter_mut().take_while(|_| self.is_any_unsent) {
            let is_due = std::mem::take(&mut entry.is_unwritten) || is_resending && entry.is_unsent;
            if is_due && !entry.members.is_empty() {
                separate(out);
                [&entry.name[..], b":{", &entry.members, b"}"]
                    .iter()
                    .for_each(|part| out.extend_from_slice(part));
            }
        }
    }

    pub fn confirm(&mut self) {
        if std::mem::take(&mut self.is_any_unsent) {
            self.entries.iter_mut().for_each(|entry| entry.is_unsent = false);
        }
    }
}
