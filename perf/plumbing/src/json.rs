//! The scanner of `snapshot/heap/src/json` against jiter, on dumps that are already in memory.
//!
//! In the first race both only validate the text. In the second, Embee builds its whole heap, while jiter
//! decodes each token and stores nothing. So jiter's time is a lower bound for any reader built on it.

use std::error::Error;
use std::hint::black_box;

use embee_heap::{Heap, Limits};
use jiter::{Jiter, JiterError, Peek};

use crate::time;

pub fn compare(dumps: &[&str]) -> Result<(), Box<dyn Error>> {
    let read = |text: &[u8]| Heap::from_bytes("dump", text, &Limits::default());
    for path in dumps {
        let text = std::fs::read(path)?;
        // The reader validates and skips the value of a key that it does not know.
        let skipped = [br#"{"embee":1,"objects":[],"roots":{},"skipped":"#, &text[..], b"}"].concat();
        println!("{path}: {} MB, {} objects", text.len() / 1_000_000, read(&text)?.object_count());
        time("validate: Embee", || read(&skipped).expect("the dump was read above"));
        time("validate: jiter", || Jiter::new(&skipped).next_skip().expect("a dump is JSON"));
        time("decode and build the heap: Embee", || read(&text).expect("the dump was read above"));
        time("decode and store nothing: jiter", || decode(&text).expect("a dump is JSON"));
    }
    // A Java, JavaScript or Python string may hold half of a surrogate pair.
    let half = br#"{"embee":1,"objects":[],"roots":{"text":"\ud83d"}}"#;
    println!("Accepts half of a surrogate pair:");
    println!("  Embee: {}", read(half).is_ok());
    println!("  jiter, decoding: {}", decode(half).is_ok());
    println!("  jiter, skipping: {}", Jiter::new(half).next_skip().is_ok());
    println!("  serde_json: {}", serde_json::from_slice::<serde_json::Value>(half).is_ok());
    Ok(())
}

fn decode(text: &[u8]) -> Result<(), JiterError> {
    let mut jiter = Jiter::new(text);
    let first = jiter.peek()?;
    decode_value(&mut jiter, first)?;
    jiter.finish()
}

/// Keys are taken as bytes, which is jiter's fastest way, since a reader only has to compare them.
fn decode_value(jiter: &mut Jiter<'_>, start: Peek) -> Result<(), JiterError> {
    match start {
        Peek::Null => jiter.known_null()?,
        Peek::True | Peek::False => _ = black_box(jiter.known_bool(start)?),
        Peek::String => _ = black_box(jiter.known_str()?),
        Peek::Array => {
            let mut next = jiter.known_array()?;
            while let Some(item) = next {
                decode_value(jiter, item)?;
                next = jiter.array_step()?;
            }
        }
        Peek::Object => {
            let mut has_member = black_box(jiter.next_object_bytes()?).is_some();
            while has_member {
                let value = jiter.peek()?;
                decode_value(jiter, value)?;
                has_member = black_box(jiter.next_key_bytes()?).is_some();
            }
        }
        _ => _ = black_box(jiter.known_number(start)?),
    }
    Ok(())
}
