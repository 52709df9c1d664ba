//! The same faulty inputs for every command and hook. None accepts what `check` refuses.

use serde_json::{Value, json};

use crate::support::{EMBEE, Scratch, has, root};

struct Faulty {
    why: &'static str,
    spec: &'static str,
    mapping: &'static str,
    /// Of the one object of the type `Order`. A second object has the type `Lines`.
    fields: &'static str,
    /// `eval`, `diff` and `map` check no fact, so a specification need have none for them.
    is_about_facts: bool,
}

const SOUND: Faulty = Faulty {
    why: "",
    spec: "sig Order { paid, refunded: Int } fact Positive { all o: Order | o.paid > 0 }",
    mapping: "",
    fields: r#"{"paid": 50, "refunded": 80}"#,
    is_about_facts: false,
};

const FAULTY: [Faulty; 9] = [
    Faulty { why: "no signature matches", spec: "sig Invoice {} fact { no Invoice }", ..SOUND },
    Faulty { why: "a misspelt field", spec: "sig Order { payed: lone Int } fact { no payed }", ..SOUND },
    Faulty {
        why: "a misspelt signature",
        spec: "sig Order {} sig Line { count: Int } fact { all l: Line | l.count > 0 }",
        ..SOUND
    },
    Faulty {
        why: "a set difference of numbers",
        spec: "sig Order { paid, refunded: Int } fact { all o: Order | o.paid - o.refunded >= 0 }",
        ..SOUND
    },
    Faulty {
        why: "a path that skips a level",
        spec: "sig Order { user: lone Int } fact { all o: Order | o.user != 0 }",
        mapping: "[field]\nOrder.user = 'this.lines.paid'",
        fields: r#"{"paid": 0, "lines": {"ref": 2}}"#,
        ..SOUND
    },
    Faulty {
        why: "a type that no dump has",
        spec: "sig Order {} sig Refund {} fact { no Refund }",
        mapping: "[sig]\nRefund = 'Repayment'",
        ..SOUND
    },
    Faulty { why: "a string for a number", fields: r#"{"paid": "50", "refunded": 0}"#, ..SOUND },
    Faulty {
        why: "a predicate that nothing uses",
        spec: "sig Order { paid: Int } pred settled { all o: Order | o.paid = 0 }",
        is_about_facts: true,
        ..SOUND
    },
    Faulty {
        why: "an assertion that nothing checks",
        spec: "sig Order { paid: Int } assert Settled { all o: Order | o.paid = 0 }",
        is_about_facts: true,
        ..SOUND
    },
];

impl Faulty {
    fn dump(&self) -> String {
        let fields: Value = serde_json::from_str(self.fields).unwrap();
        let lines = json!({"id": 2, "type": "Lines", "fields": {"count": -1}});
        json!({"embee": 1, "objects": [{"id": 1, "type": "Order", "fields": fields}, lines]}).to_string()
    }

    /// The same objects in a Python program.
    fn program(&self) -> String {
        format!(
            "class Order: pass\nclass Lines: pass\ndef checkpoint(order, lines): pass\n\
             order, lines = Order(), Lines()\nlines.count = -1\n\
             vars(order).update({{k: lines if isinstance(v, dict) else v for k, v in {}.items()}})\n\
             checkpoint(order, lines)\n",
            self.fields
        )
    }

    /// The commands and hooks that accept the input, and how many were asked.
    fn accepted_by(&self) -> (Vec<&'static str>, usize) {
        let dump = self.dump();
        let (load, review) = (r#"{"op": "load", "spec": "s.als"}"#, r#"{"op": "review", "handle": 0}"#);
        let requests = [load, r#"{"op": "check", "handle": 0, "dumps": 1}"#, &dump, review].join("\n");
        let scratch = Scratch::with(&[
            ("s.als", self.spec),
            ("s.toml", self.mapping),
            ("d.json", &dump),
            ("program.py", &self.program()),
            ("requests", &requests),
        ]);
        let hooks = root().join("hooks").display().to_string();
        let python_hook = format!("PYTHONPATH='{hooks}/python/src' python3 -B -c");
        let node_hook = format!(
            "node -e 'const embee = require(process.argv[1]); process.exitCode = +(new embee.Spec(\"s.als\").check(\"d.json\").verdict !== \"conforms\")' '{hooks}/node'"
        );
        let (has_python, judges) = (has("python3"), !self.is_about_facts);
        let scripts = [
            ("check", true, "embee check s.als d.json".to_owned()),
            ("check --together", true, "embee check s.als d.json --together".to_owned()),
            (
                "merge",
                true,
                "embee check s.als d.json --shard 1/1 --format json >r.json; embee merge r.json".to_owned(),
            ),
            ("show", true, "embee show s.als d.json".to_owned()),
            ("repair", true, "embee repair s.als d.json".to_owned()),
            ("eval", judges, "embee eval s.als d.json -e 'some univ'".to_owned()),
            ("diff", judges, "embee diff s.als d.json d.json".to_owned()),
            ("map", judges, "embee map s.als d.json".to_owned()),
            // The Java hook has no way in but this one.
            (
                "serve",
                true,
                r#"[ "$(embee serve <requests | grep -c '"verdict":"conforms"')" = 2 ]"#.to_owned(),
            ),
            ("run", has_python, "embee run s.als --break checkpoint -- python3 -B program.py".to_owned()),
            (
                "the Python hook",
                has_python,
                format!("{python_hook} 'import embee; assert embee.Spec(\"s.als\").check(\"d.json\")'"),
            ),
            ("the Node hook", has("node"), node_hook),
        ];
        let asked = scripts.iter().filter(|(_, applies, _)| *applies);
        let passes = |script: &str| scratch.sh(&format!("export EMBEE_BIN='{EMBEE}'; {script}")).code == 0;
        let mut accepted: Vec<_> =
            asked.clone().filter(|(_, _, script)| passes(script)).map(|(name, ..)| *name).collect();

        let spec = embee::Spec::load(scratch.path("s.als")).unwrap();
        accepted.extend(spec.check_path(scratch.path("d.json")).conforms().then_some("Spec::check_path"));
        let conforms =
            spec.check_dump(dump).conforms() && spec.review().verdict() == embee::Verdict::Conforms;
        accepted.extend(conforms.then_some("Spec::check_dump"));
        (accepted, asked.count() + 2)
    }
}

#[test]
fn no_command_or_hook_accepts_what_check_refuses() {
    let (accepted, asked) = SOUND.accepted_by();
    assert_eq!(accepted.len(), asked, "only {accepted:?} accept the sound input");
    for faulty in &FAULTY {
        assert_eq!(faulty.accepted_by().0, [""; 0], "{}", faulty.why);
    }
}

#[test]
fn no_output_replaces_an_input() {
    let files = [
        ("s.als", "open orders\npred step { some Order }"),
        ("orders.als", SOUND.spec),
        ("s.toml", "# mine\n"),
        ("dumps/inner/1.json", &SOUND.dump()),
        ("program.py", &SOUND.program()),
        ("report.json", r#"{"embee":1,"dumps":[{}],"verdict":"conforms"}"#),
    ];
    let scratch = Scratch::with(&files);
    scratch.sh("ln -s s.als link.als").exits(0);
    for command in [
        "check s.als dumps --output orders.als",
        "check s.als dumps --output s.toml",
        "check s.als dumps --output link.als",
        "check s.als dumps --output dumps/inner/../inner/1.json",
        "check s.als - --output dumps/inner/1.json <dumps/inner/1.json",
        "run s.als --break checkpoint --output program.py -- python3 program.py",
        "show s.als dumps -o dumps/inner/1.json",
        "eval s.als dumps -e Order --output s.als",
        "repair s.als dumps -o dumps/inner/1.json",
        "diff s.als dumps dumps --output s.toml",
        "map s.als dumps -o s.toml --overwrite",
        "infer dumps -o dumps/inner/1.json --overwrite",
        "merge report.json -o report.json",
        "solve s.als --instance orders.als",
        "solve s.als --dimacs s.als",
        "generate s.als --output s.als",
        "equiv s.als orders.als --output orders.als",
        "prove s.als --invariant step --step step --output s.als",
    ] {
        scratch.sh(&format!("embee {command}")).exits(2).says("which is an input");
        files.iter().for_each(|(name, text)| assert_eq!(scratch.read(name), *text, "after {command}"));
    }
    scratch.sh("embee repair s.als dumps -o out.json --output out.json").exits(2).says("two outputs");
}
