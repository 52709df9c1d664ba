//! What dumps add: failing facts, and the program's side of each name.

use serde_json::json;

use crate::client::Client;

const SPEC: &str = "sig orders { qty: Int, note: String }\nfact Positive { all o: orders | o.qty > 0 }";
const MAPPING: &str = "[field]\norders.qty = 'count'";
const BAD: &str = r#"{"orders": [{"count": 3, "note": "`![x](y)"}, {"count": -2, "note": "b"}]}"#;
const PROJECT: &str = "[[check]]\nspec = 'a.als'\ndumps = ['dumps']";

#[test]
fn a_failing_fact_has_its_witness_and_hover_has_the_values() {
    let files = [
        ("a.als", SPEC),
        ("a.toml", MAPPING),
        ("dumps/1.json", BAD),
        ("dumps/2.json", BAD),
        ("embee.toml", PROJECT),
    ];
    let mut client = Client::start(&files);
    let message = client.await_message("a.als", "`Positive` is false in dumps/1.json and 1 more");
    assert!(message.contains("witness: o = orders#") && message.contains("-2"), "{message}");
    assert_eq!(client.underlined("a.als"), ["all o: orders | o.qty > 0"]);
    client.set("a.als", &format!("{SPEC}\nfact {{"));
    let hover = client.hover("a.als", "o.‸qty");
    assert!(hover.contains("In the program: the field `count`") && hover.contains("-> -2"), "{hover}");
    assert!(client.hover("a.als", "‸note").ends_with("} ``"));

    client.set("a.als", &SPEC.replace("> 0", "< 0"));
    client.await_message("a.als", "3");
    client.set("a.toml", "[field]\norders.qty = 'cuont'");
    client.await_message("a.toml", "count");
    assert_eq!(client.at("completion", "a.toml", "'‸cuont")[0]["label"], "orders");
    client.set("a.toml", MAPPING);
    assert!(client.hover("a.toml", "'‸count").contains("orders.count: 3, -2"));
    client.finish();
}

#[test]
fn a_setting_names_dumps_and_new_ones_are_noticed() {
    let mut client = Client::start(&[("a.als", SPEC), ("a.toml", MAPPING)]);
    let settings = json!({ "settings": { "embee": { "dumps": { "a.als": ["out"] } } } });
    client.tell("workspace/didChangeConfiguration", settings);
    client.await_message("a.als", "there are no dumps at");
    for (dump, words) in [("{", "1.json"), (BAD, "`Positive` is false")] {
        client.write("out/1.json", dump);
        let changes = json!([{ "uri": client.uri("out/1.json"), "type": 2 }]);
        client.tell("workspace/didChangeWatchedFiles", json!({ "changes": changes }));
        client.await_message("a.als", words);
    }
}
