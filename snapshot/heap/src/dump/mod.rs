//! The reader of Embee's own dump format.
//!
//! It accepts exactly JSON, in any key order and spacing. The result is the same wherever the blocks
//! of a file end, and however many threads read it.

mod keys;
mod locate;
mod objects;
mod parallel;
mod shapes;
#[cfg(test)]
mod tests;
mod values;

use objects::Objects;
pub(crate) use values::ValueReader;

use crate::data::{BLOCK, ByteWindow, Data};
use crate::error::{ReadFault, Scanned};
use crate::json::Scanner;
use crate::{Computed, Event, FORMAT_VERSION, Heap, HeapBuilder, Limits, StringTable, Word};

/// How the work is cut up.
#[derive(Clone, Copy)]
pub(crate) struct Tuning {
    pub block: usize,
    /// The fewest bytes that are worth a thread.
    pub least_part: u64,
    /// By default, as many as rayon has.
    pub threads: Option<u64>,
}

impl Default for Tuning {
    fn default() -> Self {
        Self { block: BLOCK, least_part: 1 << 20, threads: None }
    }
}

pub(crate) fn read(data: Data<'_>, limits: &Limits, tuning: Tuning) -> Scanned<Heap> {
    let mut window = ByteWindow::new(data, 0, tuning.block);
    let mut dump = DumpReader { objects: Objects::new(limits), keys: StringTable::default() };
    dump.objects.values.store.strings.defer_times();
    let (mut later, mut detached) = (Vec::new(), None);
    let mut more = window.scan(|scanner| match scanner.peek() {
        b'[' => {
            Err(scanner.fault("this is an array of dumps: write one dump a line, with no brackets or commas"))
        }
        _ => open(scanner, b'{', "a dump"),
    })?;
    while more {
        more = match window.scan(|scanner| dump.member(scanner))? {
            After::Member { more } => more,
            After::Objects { filled } => {
                if filled {
                    later = parallel::read(data, &mut window, &mut dump.objects, limits, tuning)?;
                }
                window.scan(|scanner| scanner.more(b'}'))?
            }
            After::Detached { filled } => {
                if filled {
                    let objects = detached.insert(Objects::new(limits));
                    window.scan(|scanner| objects.read(scanner, u64::MAX))?;
                }
                window.scan(|scanner| scanner.more(b'}'))?
            }
        };
    }
    if !window.is_finished()? {
        window.scan(|scanner| Err(scanner.expected("nothing after the dump")))?;
    }
    dump.check_keys()?;
    let mut builder = dump.objects.into_builder();
    later.into_iter().for_each(|part| builder.absorb(part));
    detached.into_iter().for_each(|objects| builder.absorb_detached(objects.into_builder()));
    let heap = builder.finish().map_err(|error| locate::locate(error, data, limits))?;
    let whole = heap.with_detached.as_deref().unwrap_or(&heap);
    match keys::misplaced_field(whole) {
        Some((object, message)) => Err(locate::at_object(whole.id(object), message, data, limits)),
        None => Ok(heap),
    }
}

/// As [`Scanner::open`], but the end of the bytes at hand is not taken for an item.
fn open(scanner: &mut Scanner<'_>, bracket: u8, what: &str) -> Scanned<bool> {
    let filled = scanner.open(bracket, what)?;
    if filled && scanner.rest().is_empty() { Err(scanner.expected("more")) } else { Ok(filled) }
}

enum After {
    Member {
        more: bool,
    },
    /// Only the bracket of `objects` has been read.
    Objects {
        filled: bool,
    },
    /// Likewise of `detached`.
    Detached {
        filled: bool,
    },
}

struct DumpReader {
    objects: Objects,
    keys: StringTable,
}

impl DumpReader {
    /// Reading a member a second time does no harm, since each replaces what it sets.
    fn member(&mut self, scanner: &mut Scanner<'_>) -> Scanned<After> {
        let offset = scanner.token_offset();
        let key = scanner.key()?;
        if self.keys.find(&key).is_some() {
            return Err(ReadFault::repeated_key(offset, &key));
        }
        let after = if key == "objects" {
            After::Objects { filled: open(scanner, b'[', "an array of objects")? }
        } else if key == "detached" {
            After::Detached { filled: open(scanner, b'[', "an array of objects")? }
        } else {
            let other = self.value(scanner, &key)?;
            if other.is_some() {
                keys::refuse_near_miss(&key, offset, &keys::OF_DUMP)?;
            }
            let more = scanner.more(b'}')?;
            let other = other.map(|text| (key.to_string(), String::from_utf8_lossy(text).into_owned()));
            self.builder().metadata_mut().other.extend(other);
            After::Member { more }
        };
        self.keys.intern(&key);
        Ok(after)
    }

    /// Gives the value's text if the format does not define the key.
    fn value<'a>(&mut self, scanner: &mut Scanner<'a>, key: &str) -> Scanned<Option<&'a [u8]>> {
        let metadata = self.objects.builder.metadata_mut();
        match key {
            "embee" => check_version(scanner)?,
            "roots" => self.builder().heap.roots = self.named_values(scanner, "an object of roots")?,
            "types" => self.types(scanner)?,
            "at" => metadata.at = scanner.parse(key, "a string")?,
            "thread" => metadata.thread = scanner.parse(key, "a string")?,
            "caller" => metadata.caller = scanner.parse(key, "a string")?,
            // Format 1 did not always define this key, so a value that is not a string is not an error.
            "test" => {
                metadata.test =
                    scanner.parse::<serde_json::Value>(key, "a value")?.as_str().map(str::to_owned)
            }
            "event" => {
                metadata.event =
                    scanner.parse::<Option<String>>(key, "a string")?.as_deref().map(Event::named)
            }
            "seq" => metadata.seq = count(scanner, key)?,
            "hit" => metadata.hit = count(scanner, key)?,
            "break" => metadata.breakpoint = scanner.parse(key, "a string")?,
            "process" => metadata.process = scanner.parse(key, "a whole number or a string")?,
            "sampled" => metadata.sampled = flag(scanner, key)?,
            "stale_ids" => metadata.stale_ids = flag(scanner, key)?,
            "spared" => {
                metadata.spared = scanner.parse(key, "an object with the arrays `strings` and `names`")?
            }
            "redacted" => metadata.redacted = flag(scanner, key)?,
            "call" => metadata.call = count(scanner, key)?,
            "params" => {
                metadata.params = scanner.parse::<Option<_>>(key, "an array of names")?.unwrap_or_default()
            }
            "truncated" => metadata.truncated = flag(scanner, key)?,
            _ => return scanner.skip_value().map(Some),
        }
        Ok(None)
    }

    fn types(&mut self, scanner: &mut Scanner<'_>) -> Scanned<()> {
        distinct_members(scanner, "an object of types", |scanner, name, _| {
            let ty = self.builder().type_named(name);
            distinct_members(scanner, "an object with `supers` or `statics`", |scanner, key, offset| {
                match key {
                    "supers" => self.builder().set_supers(ty, scanner.parse(key, "an array of type names")?),
                    "statics" => {
                        self.builder().heap.types[ty].statics = self.named_values(scanner, "an object")?
                    }
                    "pointers" => {
                        self.builder().heap.types[ty].pointers =
                            scanner.parse(key, "an array of field names")?
                    }
                    "inline" => self.builder().heap.types[ty].is_inline = flag(scanner, key)?,
                    "movable" => self.builder().heap.types[ty].is_movable = flag(scanner, key)?,
                    "equality" => self
                        .builder()
                        .set_equality(ty, scanner.parse(key, r#""value", "identity" or "copy""#)?),
                    "computed" => self.builder().set_computed(ty, computed(scanner)?),
                    _ => {
                        keys::refuse_near_miss(key, offset, &keys::OF_TYPE)?;
                        scanner.skip_value()?;
                    }
                }
                Ok(())
            })
        })
    }

    fn named_values(&mut self, scanner: &mut Scanner<'_>, what: &str) -> Scanned<Vec<(String, Word)>> {
        let mut named = Vec::new();
        distinct_members(scanner, what, |scanner, name, _| {
            named.push((name.to_owned(), self.objects.values.read(scanner)?));
            Ok(())
        })?;
        Ok(named)
    }

    fn builder(&mut self) -> &mut HeapBuilder {
        &mut self.objects.builder
    }

    fn check_keys(&self) -> Scanned<()> {
        if self.keys.find("embee").is_none() {
            return Err(ReadFault::at(
                0,
                format!("this looks like a dump, but lacks `\"embee\": {FORMAT_VERSION}`"),
            ));
        }
        self.keys.find("objects").map(drop).ok_or_else(|| ReadFault::at(0, "this dump has no `objects`"))
    }
}

fn distinct_members<'a>(
    scanner: &mut Scanner<'a>,
    what: &str,
    mut member: impl FnMut(&mut Scanner<'a>, &str, u64) -> Scanned<()>,
) -> Scanned<()> {
    let mut keys = StringTable::default();
    scanner.members(what, |scanner, key, offset| {
        let count = keys.count();
        if keys.intern(&key) < count {
            Err(ReadFault::repeated_key(offset, &key))
        } else {
            member(scanner, &key, offset)
        }
    })
}

fn flag(scanner: &mut Scanner<'_>, key: &str) -> Scanned<bool> {
    Ok(scanner.parse::<Option<_>>(key, "true or false")?.unwrap_or_default())
}

fn computed(scanner: &mut Scanner<'_>) -> Scanned<Computed> {
    const WHAT: &str = "an array of names, or true for any name";
    Ok(match scanner.peek() {
        b'[' => Computed::Names(scanner.parse("computed", WHAT)?),
        _ if scanner.parse("computed", WHAT)? => Computed::Any,
        _ => Computed::default(),
    })
}

/// As everywhere in a dump, `7.0` is `7`.
fn count(scanner: &mut Scanner<'_>, key: &str) -> Scanned<Option<u64>> {
    const WHAT: &str = "a whole number that is not negative";
    const EXACT_FLOATS: std::ops::Range<f64> = 0.0..(1_u64 << 53) as f64;
    let offset = scanner.token_offset();
    let whole = |number: serde_json::Number| {
        let float = number.as_f64().filter(|float| float.fract() == 0.0 && EXACT_FLOATS.contains(float));
        let whole = number.as_u64().or(float.map(|float| float as u64));
        whole.ok_or_else(|| ReadFault::at(offset, format!("`{key}` must be {WHAT}")))
    };
    scanner.parse::<Option<serde_json::Number>>(key, WHAT)?.map(whole).transpose()
}

fn check_version(scanner: &mut Scanner<'_>) -> Scanned<()> {
    let offset = scanner.token_offset();
    let version: f64 = scanner.parse("embee", "the format's version, which is the number 1")?;
    if version == FORMAT_VERSION as f64 {
        return Ok(());
    }
    let advice = if version > FORMAT_VERSION as f64 { ": use a newer Embee" } else { "" };
    let message =
        format!("this dump is in format version {version}, but only version {FORMAT_VERSION} can be read");
    Err(ReadFault::at(offset, message + advice))
}
