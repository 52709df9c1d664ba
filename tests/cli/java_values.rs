//! How the Java agent writes the data of a service. The hook's tests cover Guava and Hibernate.

use serde_json::{Value, json};

use crate::jvm::{Bench, each, objects};

/// The arguments of the one call of a method of `Data`.
fn arguments<'a>(dumps: &'a [Value], method: &str) -> &'a [Value] {
    objects(dump(dumps, method))[0]["value"].as_array().unwrap()
}

fn dump<'a>(dumps: &'a [Value], method: &str) -> &'a Value {
    dumps.iter().find(|dump| dump["at"] == format!("Data.{method}")).unwrap()
}

#[test]
fn numbers_times_and_texts_are_written_exactly() {
    for bench in Bench::all() {
        let dumps = bench.captured("--break numbers --break times --break texts", "Data");
        // The text is read, since a JSON parser would round these.
        let floats = json!([2e23, 5e-324, 0.30000000000000004, 1.1, 5.684341886080802e-14]);
        let text = bench.sh("cat dumps/0001.json").stdout;
        let written = text.split_once("1.000000000000000001,").unwrap().1.split(',').take(5);
        let digits = |text: &str| {
            text.to_lowercase().split('e').next().unwrap().replace('.', "").trim_matches('0').to_owned()
        };
        let shortest = floats.as_array().unwrap().iter().map(|float| digits(&float.to_string()));
        assert_eq!(written.map(digits).collect::<Vec<_>>(), shortest.collect::<Vec<_>>());
        let numbers = &arguments(&dumps, "numbers")[6..];
        assert_eq!(each(numbers, "/number"), json!([-1.5, 2026, -3599.5]));
        assert_eq!(numbers[0]["plain"], json!({"tuple": [-2, 500_000_000]}));

        let times = arguments(&dumps, "times");
        let (nine, just_after, day) =
            ("2026-03-01T09:00:00Z", "2026-03-01T09:00:00.000000001Z", "2026-03-01");
        let instants = json!([just_after, nine, nine, "2026-03-01T10:00:00+01:00", "2026-03-01T09:00:00", day,
            nine, just_after, day, nine, day, "1900-03-01T09:50:39Z", {"unknown": true}]);
        assert_eq!(each(times, "/instant"), instants);
        let plain = json!([{"tuple": [1_772_355_600, 1]}, 1_772_355_600_000_u64, "2026-03-01T09:00Z"]);
        assert_eq!(each(&times[..3], "/plain"), plain);
        assert!(times[6]["plain"]["ref"].is_u64());

        let texts = json!([
            "/a/b",
            "/a/b",
            "10.0.0.1",
            "10.0.0.1:80",
            "http://example.invalid/a?b#c",
            "en-GB",
            "EUR",
            "Europe/Paris",
            "09:00:30"
        ]);
        assert_eq!(each(arguments(&dumps, "texts"), "/text"), texts);
    }
}

#[test]
fn constants_value_types_and_what_is_not_stored_are_marked() {
    for bench in Bench::all() {
        let dumps = bench.captured("--break constants --break objects --break collections", "Data");
        let constants = json!([{"enum": "LOW", "value": 10, "object": {"ref": 2}},
            {"enum": "A_MINUS", "value": "A-", "object": {"ref": 3}}, {"enum": "OPEN", "object": {"ref": 4}},
            {"enum": "TUESDAY", "value": 2}]);
        assert_eq!(json!(arguments(&dumps, "constants")), constants);

        let types = &dump(&dumps, "objects")["types"];
        let compared =
            ["Id", "Name", "Sku", "Token", "Tally", "Order"].map(|name| &types[format!("Data${name}")]);
        assert_eq!(each(compared, "/equality"), json!(["value", "value", "value", null, null, null]));
        assert_eq!(types["Data$Order"]["computed"], json!(["double", "large", "price"]));
        assert_eq!(
            objects(dump(&dumps, "objects"))[5]["fields"],
            json!({"id": 1, "notes": {"unknown": true}})
        );

        let contents = json!([[1, 2], [1, 2], [1, 2], [1, 2], [1, 2], {"set": [1, 2]}, {"unknown": true}]);
        assert_eq!(each(&objects(dump(&dumps, "collections"))[1..8], "/value"), contents);
    }
}

#[test]
fn a_getter_runs_only_if_the_mapping_asks() {
    let Some(bench) = Bench::first() else { return };
    bench.scratch.write("order.als", "sig Order { price: Int, large: univ, twice: lone Order }");
    let lines = ["price = { call = 'price' }", "large = { call = 'large' }", "twice = { call = 'double' }"];
    bench.scratch.write("order.toml", format!("[field]\nOrder.{}", lines.join("\nOrder.")));
    let dumps = bench.captured("--break objects --spec order.als", "Data");
    let orders = &objects(&dumps[0])[3..5];
    assert_eq!(each(orders, "/fields/price()"), json!([20, {"unknown": true}]));
    assert_eq!(each(orders, "/fields/large()"), json!([true, false]));
    // Each order makes another, so the walk must stop by itself.
    assert_eq!(objects(&dumps[0]).last().unwrap()["fields"]["double()"], json!({"unknown": true}));
}
