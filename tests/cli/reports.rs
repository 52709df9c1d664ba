//! The formats beside text and JSON, and what a program's strings can do to each.

use serde_json::Value;

use crate::check::chain;
use crate::support::{Scratch, embee, fixture, has};

const HOSTILE: [&str; 3] = ["check", "fixtures/hostile/spec.als", "fixtures/hostile/dumps"];

fn hostile(format: &str) -> String {
    embee(&[&HOSTILE[..], &["--format", format]].concat()).exits(1).stdout
}

fn drawing(format: &str) -> String {
    embee(&["show", HOSTILE[1], "fixtures/hostile/dumps/2.json", "--format", format]).exits(0).stdout
}

#[test]
fn no_format_passes_control_characters_on() {
    for report in
        ["text", "json", "html", "junit", "sarif"].map(hostile).into_iter().chain(["svg", "dot"].map(drawing))
    {
        assert!(!report.contains(|c: char| c.is_control() && c != '\n'), "{report:?}");
    }
    assert!(!hostile("text").contains('\u{202e}'));
}

#[test]
fn errors_do_not_pass_control_characters_on() {
    let dump = r#"{"embee": 1, "objects": [{"id": 1, "type": "A\u001b[2J", "fields": {"next": {"ref": "\u001b]0;x\u0007"}}}]}"#;
    let scratch = Scratch::with(&[
        ("spec.als", "sig Node {}"),
        ("1.json", dump),
        ("2.json", &dump.replace("\"ref\"", "\"enum\"")),
    ]);
    let ran = scratch.sh("NO_COLOR= CLICOLOR_FORCE=1 embee check spec.als 1.json 2.json").exits(2);
    assert!(!ran.stderr.contains("\u{1b}[2J") && !ran.stderr.contains("\u{1b}]"), "{:?}", ran.stderr);
}

#[test]
fn markup_stays_text() {
    for report in [hostile("html"), hostile("junit"), drawing("svg")] {
        assert!(!report.contains("<img"), "{report}");
    }
    assert_eq!(hostile("html").matches("</script>").count(), 2);
}

#[test]
fn junit_has_a_case_for_each_constraint() {
    let xml = embee(&["check", "fixtures/tree/spec.als", "fixtures/tree/buggy-dumps", "--format=junit"])
        .exits(1)
        .stdout;
    assert!(xml.contains(r#"<testcase name="fact NoCycle" classname="fixtures/tree/spec.als"/>"#), "{xml}");
    assert_eq!(
        (xml.matches("<failure ").count(), xml.matches(r#"failures="1" errors="0""#).count()),
        (1, 2),
        "{xml}"
    );
    embee(&["check", "fixtures/tree/spec.als", "no-such-dump.json", "--format=junit"])
        .exits(2)
        .says(r#"failures="0" errors="1""#);
}

#[test]
fn sarif_has_what_code_scanning_requires() {
    let spec = "sig Stack { n: Int }\nfact NotNegative { all s: Stack | s.n >= 0 }";
    let scratch = Scratch::with(&[(".git/HEAD", ""), ("app/d.json", r#"{"Stack": [{"n": -1}]}"#)]);
    let logged = |spec: &str| {
        scratch.write("app/specs/s.als", spec);
        scratch.sh("cd app && embee check specs/s.als d.json --format sarif").exits(1).json()["runs"][0]
            .take()
    };
    let (run, moved) = (logged(spec), logged(&format!("\n\n{spec}")));
    let (rule, result) = (&run["tool"]["driver"]["rules"][0], &run["results"][0]);
    assert!(rule["fullDescription"]["text"].as_str().unwrap().contains("NotNegative"), "{rule}");
    assert!(rule["shortDescription"]["text"].is_string() && rule["help"]["text"].is_string());
    assert_eq!(result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"], "app/specs/s.als");
    assert!(result["partialFingerprints"].is_object());
    assert_eq!(result["partialFingerprints"], moved["results"][0]["partialFingerprints"]);
}

#[test]
fn sarif_points_into_the_specification() {
    let log: Value = serde_json::from_str(&hostile("sarif")).unwrap();
    let result = &log["runs"][0]["results"][0];
    let location = &result["locations"][0]["physicalLocation"];
    assert_eq!((&result["ruleId"], &result["level"]), (&"Distinct".into(), &"error".into()));
    assert_eq!(
        (&location["artifactLocation"]["uri"], &location["region"]["startLine"]),
        (&HOSTILE[1].into(), &4.into())
    );
}

#[test]
fn a_large_state_is_drawn_around_its_fault() {
    let scratch = Scratch::with(&[
        ("spec.als", "sig Node { next: lone Node }\nfact { no n: Node | n in n.^next }"),
        ("ring.json", &chain(500, Some(498))),
    ]);
    scratch.embee(&["show", "spec.als", "ring.json", "--max-objects=6", "-o", "ring.dot"]).exits(0);
    let dot = scratch.read("ring.dot");
    assert_eq!((dot.matches("[label=\"Node#").count(), dot.matches("penwidth").count()), (6, 6), "{dot}");
    assert!(dot.contains("Node#500") && dot.contains("Node#497"), "{dot}");
    scratch.embee(&["show", "spec.als", "ring.json", "--max-objects=6"]).says("494 more objects not shown");
}

/// Loads the page in Chromium, runs `script` after the page's own, and gives what that returns.
fn in_browser(page: &str, script: &str) -> Value {
    let probe = format!(
        "<script>const text = (id) => document.getElementById(id).textContent;
         const press = (key) => document.dispatchEvent(new KeyboardEvent('keydown', {{ key }}));
         document.documentElement.textContent = 'RESULT' + encodeURIComponent(JSON.stringify((() => {{ {script} }})())) + ' ';</script></body>"
    );
    let scratch = Scratch::with(&[("report.html", &page.replace("</body>", &probe))]);
    let flags = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-component-update --disable-sync";
    let ran = scratch.sh(&format!("chromium {flags} $([ $(id -u) = 0 ] && echo --no-sandbox) --user-data-dir=profile --dump-dom report.html"));
    let encoded = ran
        .stdout
        .strip_prefix("<!DOCTYPE html>\n<html lang=\"en\">RESULT")
        .unwrap_or_else(|| panic!("the script failed: {}", ran.stderr));
    let mut pieces = encoded.split(' ').next().unwrap().split('%');
    let mut bytes = pieces.next().unwrap().as_bytes().to_vec();
    pieces.for_each(|piece| {
        bytes.extend([u8::from_str_radix(&piece[..2], 16).unwrap()].into_iter().chain(piece[2..].bytes()))
    });
    serde_json::from_slice(&bytes).unwrap()
}

#[test]
fn the_page_steps_between_dumps_and_shows_objects() {
    if !has("chromium") {
        return;
    }
    let page =
        embee(&["check", &fixture("list/spec.als"), &fixture("list/buggy-dumps"), "--format=html"]).stdout;
    let seen = in_browser(
        &page,
        "const count = (selector) => document.querySelectorAll(selector).length;
         const opened = [text('dump-verdict'), count('.line.failing'), count('.node.fault') > 0, count('.edge.changed') > 0];
         document.querySelector('.node.fault').dispatchEvent(new MouseEvent('click', { bubbles: true }));
         const object = text('object');
         press('ArrowLeft');
         const before = [text('dump-verdict'), count('.line.failing'), count('.node.fault')];
         press('n');
         return { opened, object, before, again: text('dump-verdict') };",
    );
    assert_eq!(seen["opened"], serde_json::json!(["violation", 1, true, true]));
    assert!(seen["object"].as_str().unwrap().contains("prev"), "{seen}");
    assert_eq!(
        (&seen["before"], &seen["again"]),
        (&serde_json::json!(["conforms", 0, 0]), &"violation".into())
    );
}

#[test]
fn the_page_runs_nothing_from_a_dump() {
    if !has("chromium") {
        return;
    }
    let script = "document.querySelector('.node').dispatchEvent(new MouseEvent('click', { bubbles: true }));
        return [window.injected ?? 0, document.images.length, document.scripts.length, text('findings').includes('/script><img'), text('object').includes('/script><img')];";
    assert_eq!(in_browser(&hostile("html"), script), serde_json::json!([0, 0, 3, true, true]));
}
