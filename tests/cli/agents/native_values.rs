//! Numbers, times, addresses and libraries' collections, as the gdb agent reads them.

use serde_json::Value;

use super::native::{Built, build};
use super::{dumps, object, show, story};
use crate::support::{Scratch, fixture, has, root};

/// Compares one reading of each of some fields of the root `values`: a tag's, or the object's `value`.
#[track_caller]
fn assert_readings(dump: &Value, expected: &[(&str, &str, &str)]) {
    let fields = &object(dump, &dump["roots"]["values"])["fields"];
    for &(name, tag, text) in expected {
        let reading = match (tag, &fields[name]) {
            ("", field) => field,
            ("value", field) => &object(dump, field)["value"],
            (_, field) => field.get(tag).unwrap_or(&field["plain"][tag]),
        };
        assert_eq!(show(dump, reading), text, "{name}");
    }
}

/// The dumps of a program whose `Order` has these getters in the mapping.
fn with_getters(built: &Built, breakpoint: &str, getters: &[(&str, &str)]) -> Vec<Value> {
    let fields: Vec<_> = getters.iter().map(|(name, _)| format!("{name}_: set Any")).collect();
    let lines: Vec<_> =
        getters.iter().map(|(name, _)| format!("Order.{name}_ = {{ call = {name:?} }}")).collect();
    built.scratch.write("spec.als", format!("sig Any {{}} sig Order {{ {} }}", fields.join(", ")));
    built.scratch.write("spec.toml", format!("[field]\n{}", lines.join("\n")));
    let spec = built.scratch.path("spec.als").display().to_string();
    let dumps = dumps("native", &["--break", breakpoint, "--spec", &spec], &[&built.path]);
    let objects = dumps[0]["objects"].as_array().unwrap();
    let order = objects.iter().find(|object| object["type"].as_str().unwrap().ends_with("Order")).unwrap();
    for (name, text) in getters {
        let shown = show(&dumps[0], &order["fields"][format!("{name}()")]);
        assert!(shown.starts_with(text), "{name}: {shown}");
    }
    dumps
}

#[test]
fn a_cpp_getter_is_run_on_request_and_one_that_fails_does_no_harm() {
    let Some(built) = build("g++", &["-std=c++17", "-pthread"], "getters.cpp") else { return };
    let getters = [
        ("total", "8"),
        ("share", "0.25"),
        ("label", r#""short""#),
        ("doubled", "vector([8 8])"),
        ("price", "Money{cents=800}"),
        ("self", "Order{"),
        ("crashes", "unknown:true"),
        ("waits", "unknown:true"),
        ("throws", "unknown:true"),
    ];
    let dumps = with_getters(&built, "Order::add", &getters);
    assert_eq!(story(&dumps, &["result"]), ["add exit 1.5", "add exit 1.5"]);
}

#[test]
fn a_rust_getter_is_run_on_request_and_a_newtype_is_equal_by_value() {
    let Some(built) = build("rustc", &["--edition=2021"], "getters.rs") else { return };
    let getters = [
        ("total", "7"),
        ("label", r#""order 7""#),
        ("kind", r#""retail""#),
        ("parts", "Parts{__0=1 __1=2 __2=3 __3=2}"),
        ("panics", "unknown:true"),
    ];
    with_getters(&built, "checkpoint", &getters);
    let spec = "sig OrderId {} sig Order { id: OrderId } fact Unique { all disj a, b: Order | a.id != b.id }";
    built.scratch.write("ids.als", spec);
    built.scratch.sh("embee run ids.als --break checkpoint -- ./program").exits(1).says("Unique");
}

#[test]
fn a_wrapper_that_an_object_points_to_keeps_its_identity() {
    if !has("gdb") || !has("gcc") {
        return;
    }
    let source = "struct id { int n; };\ntypedef struct { struct id id, *alias; } order;
        int total(order *it) {\nreturn it->id.n;\n}
        int main() { order it = {{7}, 0}; total(&it); it.alias = &it.id; total(&it); }";
    let scratch = Scratch::with(&[
        ("ids.c", source),
        ("spec.als", "sig order { total: Int }"),
        ("spec.toml", "[field]\norder.total = { call = \"total\" }"),
    ]);
    scratch.sh("gcc -g ids.c").exits(0);
    let [spec, program] = ["spec.als", "a.out"].map(|name| scratch.path(name).display().to_string());
    let dumps = dumps("native", &["--break", "total", "--spec", &spec], &[&program]);
    let equalities: Vec<_> = dumps.iter().map(|dump| dump["types"]["id"]["equality"].as_str()).collect();
    assert_eq!(equalities, [Some("value"), None]);
    assert_eq!(object(&dumps[0], &dumps[0]["roots"]["it"])["fields"]["total()"], 7);
}

#[test]
fn cpp_numbers_times_and_views() {
    let Some(built) = build("g++", &["-std=c++20"], "readings.cpp") else { return };
    let expected = [
        ("single", "", "0.1"),
        ("pause", "number", "-1.5"),
        ("pause", "plain", "duration{__r=-1500}"),
        ("third", "number", "unknown:true"),
        ("real", "number", "0.0001"),
        ("moment", "instant", r#""2026-03-01T12:00:00.000000005+00:00""#),
        ("local", "instant", r#""1969-12-31T23:59:59""#),
        ("uptime", "number", "2"),
        ("day", "instant", r#""2024-02-29""#),
        ("spec", "number", "1.5"),
        ("value", "instant", r#""1970-01-02T00:00:00.000001+00:00""#),
        ("path", "text", r#""/a/b""#),
        ("address", "text", r#""192.0.2.1""#),
        ("fixed", "value", "[1 2 3]"),
        ("dynamic", "value", "[1 2]"),
        ("bits", "value", "unknown:true"),
        ("bytes", "value", "[115 51]"),
    ];
    built.scratch.sh("embee capture --break checkpoint -o out -- ./program").exits(0);
    let text = built.scratch.read("out/0001.json");
    assert!(text.contains(r#""extended":0.1234567890123456789,"#), "{text}");
    assert_readings(&serde_json::from_str(&text).unwrap(), &expected);

    let redacted = dumps("native", &["--break", "checkpoint", "--redact"], &[&built.path]);
    let expected = [
        ("bytes", "value", "unknown:true"),
        ("wide", "", "unknown:true"),
        ("moment", "instant", "unknown:true"),
        ("address", "plain", "in_addr{s_addr=unknown:true}"),
        ("fixed", "value", "[1 2 3]"),
    ];
    assert_readings(&redacted[0], &expected);
    assert!(["/a/b", "192.0", "1772366400"].iter().all(|secret| !redacted[0].to_string().contains(secret)));
}

#[test]
fn rust_numbers_times_and_crates() {
    if !has("gdb") {
        return;
    }
    let target = root().join("target/native-crates").display().to_string();
    let command = ["cargo", "run", "--quiet", "--locked", "--target-dir", &target];
    let folder = tempfile::tempdir().unwrap();
    let mut embee = std::process::Command::new(crate::support::EMBEE);
    embee.args(["capture", "--break", "checkpoint", "-o"]).arg(folder.path()).arg("--").args(command);
    crate::support::run(embee.current_dir(fixture("native/crates"))).exits(0);
    let text = std::fs::read_to_string(folder.path().join("0001.json")).unwrap();
    assert!(text.contains(r#""price":{"number":-79228162514264337593.543950335,"#), "{text}");
    let expected = [
        ("single", "", "19.99"),
        ("pause", "number", "1.5"),
        ("moment", "instant", r#""1969-12-31T23:59:59.999999999+00:00""#),
        ("zoned", "instant", r#""2026-02-28T23:30:00.25+00:00""#),
        ("naive", "instant", r#""2024-12-31T23:59:00""#),
        ("day", "instant", r#""2024-02-29""#),
        ("delta", "number", "-0.25"),
        ("path", "", r#""/a/b""#),
        ("host", "text", r#""192.0.2.1""#),
        ("socket", "text", r#""[2001:db8::1]:80""#),
        ("id", "text", r#""00000000-0000-0000-0000-0000000000ff""#),
        ("atomics", "tuple", "[true -3]"),
        ("table", "value", "map:[[1 true]]"),
        ("members", "value", "set:[2]"),
        ("ordered", "value", r#"map:[[2 "b"] [1 "a"]]"#),
        ("inline", "value", "[1]"),
        ("spilled", "value", "[1 2 3]"),
        ("unread", "value", "unknown:true"),
    ];
    assert_readings(&serde_json::from_str(&text).unwrap(), &expected);
}
