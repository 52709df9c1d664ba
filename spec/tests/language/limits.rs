//! Past a limit the refusal names it. Below, even a small stack is enough.

use crate::files::load_files;
use crate::{refusal, spec};

fn fact(formula: &str) -> String {
    format!("sig A {{ r: set A }} fact {{ {formula} }}")
}

fn nested(open: &str, core: &str, close: &str, depth: usize) -> String {
    format!("{}{core}{}", open.repeat(depth), close.repeat(depth))
}

#[test]
fn each_limit_is_named() {
    let deep = 3000;
    let chain: String = (1..300).map(|level| format!("sig S{level} extends S{} {{}}", level - 1)).collect();
    let doubling: String = (1..60).map(|level| format!("let m{level} = m{0} + m{0} ", level - 1)).collect();
    for (text, limit) in [
        (fact(&nested("(", "no A", ")", deep)), "200 levels"),
        (fact(&nested("{", "no A", "}", deep)), "200 levels"),
        (fact(&nested("let a = ", "A", " | a", deep)), "200 levels"),
        (fact(&nested("not ", "no A", "", deep)), "500 operators"),
        (fact(&nested("all a: A | ", "no a", "", deep)), "500 operators"),
        (fact(&nested("", "no A", ".r", deep)), "500 operators"),
        (fact(&nested("", "no A", " -> A", 40)), "30 columns"),
        (fact(&nested("", "0 < 1", "0", deep)), "1000 digits"),
        (format!("sig S0 {{}} {chain}"), "200 deep"),
        (format!("let m0 = A {doubling} {}", fact("no m59")), "500000 steps"),
        (
            format!("let d[x] = x + x {}", fact(&format!("no {}", nested("d[", "A", "]", 40)))),
            "5000000 operators",
        ),
    ] {
        let errors = refusal(&text);
        assert!(errors.items[0].message.contains(limit), "{limit}: {}", errors.items[0].message);
    }
}

#[test]
fn modules_nest_only_so_deep() {
    let files: Vec<_> =
        (0..80).map(|level| (format!("m{level}.als"), format!("open m{}", level + 1))).collect();
    assert!(load_files(&files).unwrap_err().to_string().contains("64 deep"));
}

#[test]
fn only_so_many_modules_are_opened() {
    let load = |count: usize| {
        let opens: String = (0..count).map(|index| format!("open m[A] as m{index} ")).collect();
        load_files(&[("root.als", opens + "sig A {}"), ("m.als", "module m[T]".to_owned())])
    };
    // The root and `util/integer` count too.
    assert_eq!(load(998).err().map(|errors| errors.to_string()), None);
    assert!(load(999).unwrap_err().to_string().contains("more than 1000 modules"));
}

#[test]
fn a_file_is_only_so_large() {
    let text = " ".repeat((16 << 20) + 1);
    let as_root = load_files(&[("big.als", &text)]).unwrap_err();
    let as_module = load_files(&[("root.als", "open big"), ("big.als", &text)]).unwrap_err();
    for errors in [as_root, as_module, refusal(&text)] {
        let message = &errors.items[0].message;
        assert!(message.contains(".als") && message.contains("16 MiB"), "{message}");
    }
}

#[test]
fn a_fault_deep_inside_brackets_is_found_at_once() {
    for (open, close) in
        [("(", ")"), ("{ a: A | ", "}"), ("{ some a: A {", "}}"), ("r[", "]"), ("A - (", ")")]
    {
        assert_eq!(refusal(&fact(&nested(open, "A +", close, 60))).items.len(), 1);
    }
}

#[test]
fn large_but_ordinary_text_loads_on_a_small_stack() {
    let members: Vec<_> = (0..1200).map(|index| format!("C{index}")).collect();
    let table = format!("enum E {{ {} }} fact {{ E = {} }}", members.join(", "), members.join(" + "));
    let texts =
        [table, fact(&nested("(", "no A", ")", 190)), fact(&nested("no A => no r else ", "no A", "", 400))];
    let load = move || texts.map(|text| spec(&text).constraints.len());
    let counts = std::thread::Builder::new().stack_size(512 << 10).spawn(load).unwrap().join().unwrap();
    assert_eq!(counts[1..], [2, 2]);
}
