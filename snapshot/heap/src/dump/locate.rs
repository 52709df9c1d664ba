//! Finds the place of a bad id, by a second pass that only a faulty dump pays for.

use super::values::ValueReader;
use crate::data::{BLOCK, ByteWindow, Data};
use crate::error::{ReadFault, Scanned};
use crate::resolve::spell;
use crate::{BuildError, Id, Limits};

/// Inside the dump, its `objects` and one of them.
const OBJECT_DEPTH: usize = 3;

pub(super) fn locate(error: BuildError, data: Data<'_>, limits: &Limits) -> Box<ReadFault> {
    let mut fault = Box::<ReadFault>::from(error.clone());
    match &error {
        BuildError::DuplicateId { id } => {
            if let Ok([first, second]) = find(data, "id", id, limits) {
                (fault.earlier, fault.offset) = (Some(first), Some(second));
            }
        }
        BuildError::DanglingReference { id, .. } => {
            fault.offset = find(data, "ref", id, limits).ok().map(|[at]| at)
        }
        BuildError::TooManyObjects => {}
    }
    fault
}

pub(super) fn at_object(id: Id<'_>, message: String, data: Data<'_>, limits: &Limits) -> Box<ReadFault> {
    let mut fault = ReadFault::new(message);
    fault.offset = find(data, "id", &spell(id), limits).ok().map(|[at]| at);
    fault
}

/// The first places where `id` is the value of `key`. The text is known to be JSON.
fn find<const N: usize>(data: Data<'_>, key: &str, id: &str, limits: &Limits) -> Scanned<[u64; N]> {
    let mut values = ValueReader::new(limits);
    let (mut places, mut found, mut depth) = ([0; N], 0, 0);
    ByteWindow::new(data, 0, BLOCK).scan(|scanner| {
        while found < N {
            scanner.mark = scanner.at;
            match scanner.peek() {
                0 => return Err(scanner.expected("the id")),
                b'{' | b'[' => depth += 1,
                b'}' | b']' => depth -= 1,
                b'"' => {
                    let wanted = scanner.string("a key")? == key && (key == "ref" || depth == OBJECT_DEPTH);
                    let is_key = scanner.eat(b':');
                    let (next, offset) = (scanner.peek(), scanner.offset());
                    let is_id = wanted && is_key && matches!(next, b'"' | b'-' | b'0'..=b'9');
                    let word = is_id.then(|| values.id(scanner).ok()).flatten();
                    if scanner.rest().len() < 2 {
                        return Err(scanner.expected("more"));
                    }
                    if word.is_some_and(|word| spell(values.store.id_of(word)) == id) {
                        (places[found], found) = (offset, found + 1);
                    }
                    continue;
                }
                _ => {}
            }
            scanner.at += 1;
        }
        Ok(places)
    })
}
