//! A subset that only a method could fill, and a string that is also an object, do not pass by being unseen.

use crate::jvm::Bench;
use crate::support::{Scratch, has};

const SPEC: &str = "sig Account { debt: Int } sig Open in Account {} fact { all a: Open | a.debt = 0 }";

#[test]
fn a_subset_that_is_named_after_a_method_is_undecided() {
    let python =
        "class Account:\n def __init__(self): self.debt = 1\n def is_open(self): return True\nAccount()";
    let node = "class Account { debt = 1; isOpen() { return true; } }\nnew Account();";
    for (runtime, file, program) in [("python3", "main.py", python), ("node", "main.js", node)] {
        if has(runtime) {
            let scratch = Scratch::with(&[("s.als", SPEC), (file, program)]);
            scratch.embee(&["run", "s.als", "--break", "Account.*", "--", runtime, file]).exits(3);
        }
    }
    let Some(bench) = Bench::first() else { return };
    let java = "class Account { int debt = 1; boolean open() { return true; }
        public static void main(String[] arguments) { new Account(); } }";
    bench.scratch.write("Account.java", java);
    bench.scratch.write("s.als", SPEC);
    bench.sh("embee run s.als --break 'Account.*' -- java Account.java").exits(3);
}

#[test]
fn equal_strings_are_one_value_although_they_have_attributes() {
    if !has("python3") {
        return;
    }
    let program = "import sys\nclass Email(str):\n def __init__(self, text): self.domain = 'b'\n\
        class User:\n def __init__(self, text): self.email = Email(text)\n\
        def look(users): pass\nlook([User('ann'), User(sys.argv[1])])";
    let spec = "sig Email {} sig User { email: disj Email }";
    let scratch = Scratch::with(&[("s.als", spec), ("main.py", program)]);
    for (second, code) in [("ann", 1), ("bob", 0)] {
        scratch.embee(&["run", "s.als", "--break", "look", "--", "python3", "main.py", second]).exits(code);
    }
}

#[test]
fn a_string_whose_methods_set_attributes_keeps_its_identity() {
    if !has("python3") {
        return;
    }
    let program = "class Text(str):\n def attach(self, parent): self.parent = parent\n\
        class Line:\n def __init__(self):\n  self.text = Text('a')\n  self.text.attach(None)\n\
        def look(lines): pass\nlook([Line(), Line()])";
    let scratch =
        Scratch::with(&[("s.als", "sig Text {} sig Line { text: disj Text }"), ("main.py", program)]);
    scratch.embee(&["run", "s.als", "--break", "look", "--", "python3", "main.py"]).exits(0);
}
