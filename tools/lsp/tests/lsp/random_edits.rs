//! Seeded random edits of the fixtures, each followed by every request. `EMBEE_TEST_SCALE` multiplies them.

use std::path::Path;

use fastrand::Rng;
use lsp_server::ErrorCode;
use serde_json::json;

use crate::client::{Client, position};

const METHODS: [&str; 8] = [
    "hover",
    "definition",
    "references",
    "completion",
    "codeAction",
    "documentSymbol",
    "prepareRename",
    "rename",
];
const PIECES: &str = "{~}~[~]~(~)~.~'~\"~/*~//~\n~\r~\u{1F600}~é~$~@~;~|~,~:~=~ sig ~ var ~ open ~ let ~ all x: ~ -> ~ + \
    ~ enum E { e } ~open util/ordering[~ seq ~ none ~ univ ~ this ~ 0.5 ~ extends ~// embee: allow(~[field]~[[contract]]";

fn somewhere(rng: &mut Rng, text: &str) -> usize {
    (0..=rng.usize(..=text.len())).rfind(|&at| text.is_char_boundary(at)).unwrap()
}

/// Gives the place of the edit. Putting one word for another often leaves a text that still parses.
fn mutate(rng: &mut Rng, text: &mut String) -> usize {
    let start = somewhere(rng, text);
    let end = text[start..].char_indices().nth(rng.usize(..12)).map_or(text.len(), |(at, _)| start + at);
    let is_word = |c: char| c.is_alphanumeric();
    let words: Vec<_> = text.split(|c| !is_word(c)).filter(|word| !word.is_empty()).collect();
    let word = rng.choice(words).unwrap_or_default().to_owned();
    let whole = text[..start].trim_end_matches(is_word).len()
        ..text.len() - text[start..].trim_start_matches(is_word).len();
    let (range, new) = match rng.u8(..6) {
        0 => (start..end, ""),
        1 => (start..start, rng.choice(PIECES.split('~').collect::<Vec<_>>()).unwrap()),
        2 => (start..text.len(), ""),
        _ => (whole, word.as_str()),
    };
    text.replace_range(range.clone(), new);
    range.start
}

#[test]
fn no_edit_crashes_the_server() {
    let scale: u64 = std::env::var("EMBEE_TEST_SCALE").map_or(1, |scale| scale.parse().unwrap());
    let fixtures = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../fixtures");
    let files = walkdir::WalkDir::new(fixtures)
        .sort_by_file_name()
        .into_iter()
        .map(|entry| entry.unwrap().into_path());
    let specs: Vec<_> = files.filter(|path| path.extension().is_some_and(|ending| ending == "als")).collect();
    assert!(specs.len() > 20);
    for seed in 0..scale * specs.len() as u64 {
        let (mut rng, spec) = (Rng::with_seed(seed), &specs[seed as usize % specs.len()]);
        let [alloy, mapping] = ["als", "toml"]
            .map(|ending| std::fs::read_to_string(spec.with_extension(ending)).unwrap_or_default());
        let files = [("a.als", alloy.as_str()), ("a.toml", mapping.as_str())];
        let mut client = Client::start(&files);
        for _ in 0..4 {
            let (name, original) = files[usize::from(!mapping.is_empty() && rng.bool())];
            let mut text = if rng.bool() { original.to_owned() } else { client.text(name) };
            let edited = mutate(&mut rng, &mut text);
            client.set(name, &text);
            for method in METHODS {
                let at = match rng.u8(..8) {
                    0 => json!({ "line": rng.u32(..40), "character": rng.u32(..200) }),
                    1..4 => position(&text, edited),
                    _ => position(&text, somewhere(&mut rng, &text)),
                };
                if let Err(error) = client.ask_at(method, name, at.clone(), "next") {
                    assert_eq!(
                        error.code,
                        ErrorCode::RequestFailed as i32,
                        "seed {seed}: {method} at {at} in\n{text}"
                    );
                }
            }
        }
        client.finish();
    }
}
