//! Redaction changes a verdict only to undecided.

use crate::support::{Seen, dump_with, map};

fn user(spec: &str, toml: &str, spared: &str) -> Seen {
    let more = format!(r#""redacted": true, "spared": {{{spared}}}, "roots": {{"user": @1}},"#);
    map(spec, toml, dump_with(&more, r#"User {"role": "redacted:01", "name": "redacted:02"}"#))
}

#[test]
fn a_token_is_unknown_against_a_string_that_was_not_spared() {
    let spec = r#"sig User { role, name: String } fact { User.role != "admin" } fact { lone User.name }"#;
    user(spec, "", "").doubts(&["User.role"]);
    user(spec, "", r#""strings": ["admin"]"#).doubts(&[]);
    let toml = r#"sig.Admin = '{ u: User | u.role = "admin" }'"#;
    user("sig User {} sig Admin in User {}", toml, "").doubts(&["Admin"]);
    user("sig User {} sig Admin in User {}", toml, r#""strings": ["admin"]"#).doubts(&[]);
    user("sig User {} sig Admin in User {}", "sig.Admin = { role = 'admin' }", "").doubts(&["Admin"]);
}

#[test]
fn a_token_is_unknown_against_a_string_that_is_computed() {
    let spec = r#"open embee/string sig User { role: String } fact { User.role != concat["ad", "min"] }"#;
    user(spec, "", r#""strings": ["ad", "min"]"#).doubts(&["User.role"]);
}

#[test]
fn a_token_may_be_a_constant_that_was_not_spared() {
    let spec = "enum Role { Admin } sig User { role: Role }";
    user(spec, "", "").doubts(&["User.role"]).has_defects(&[]);
    assert_eq!(user(spec, "", r#""names": ["Admin"]"#).doubts(&[]).mapped.defects.len(), 1);
}

#[test]
fn a_member_may_hide_behind_a_redacted_key() {
    for object in [r#"Object {"redacted:01": 1}"#, r#"dict = {"map": [["redacted:01", 1]]}"#] {
        let heap = dump_with(r#""redacted": true, "roots": {"it": @1},"#, object);
        map("sig Root { age: lone Int }", "", heap).doubts(&["Root.age"]).is_accepted();
    }
}
