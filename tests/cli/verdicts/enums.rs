//! The fields of a program's enum constants are checked, and a value's type never leaves a signature empty.

use crate::jvm::Bench;
use crate::support::{Ran, Scratch, has};

const SPEC: &str = "sig Tier { fee: Int } sig Shop {} fact Fees { all t: Tier | t.fee >= 0 }";
const NAMES: &str = "enum Tier { Basic, Gold } sig Shop { tier: Tier } fact { Shop.tier = Basic }";
const THROUGH: &str = "sig Shop { fee: Int } fact Fees { Shop.fee >= 0 }";

/// The shop is large enough to get a shadow. Its fee goes wrong at the hit that the argument names.
const JAVA: &str = r#"
enum Tier { BASIC(1) { }, GOLD(2); int fee; String secret = "s3cret"; Tier(int fee) { this.fee = fee; } }
class Shop {
    Tier tier = Tier.BASIC;
    int[] stock = new int[200];
    java.time.LocalDate opened = java.time.LocalDate.EPOCH;
    void sell(int hit, int bad) { stock[hit]++; tier.fee = hit == bad ? -1 : hit; }
    public static void main(String[] arguments) throws Exception {
        Shop shop = new Shop();
        for (int hit = 0; hit < 30; hit++) shop.sell(hit, Integer.parseInt(arguments[0]));
        if (arguments.length > 1) java.lang.management.ManagementFactory
            .getPlatformMXBean(com.sun.management.HotSpotDiagnosticMXBean.class).dumpHeap(arguments[1], true);
    }
}"#;

const PYTHON: &str = r#"
import datetime, enum, sys
class Tier(enum.Enum):
    BASIC = 1
    GOLD = 2
    def __init__(self, fee):
        self.fee, self.secret = fee, "s3cret"
class Shop:
    def __init__(self):
        self.tier, self.stock = Tier.BASIC, [[n] for n in range(200)]
        self.opened = datetime.date(2026, 1, 1)
    def sell(self, hit, bad):
        self.stock[hit][0] += 1
        self.tier.fee = -1 if hit == bad else hit
shop = Shop()
for hit in range(30):
    shop.sell(hit, int(sys.argv[1]))
"#;

fn checks_constants(scratch: &Scratch, sh: impl Fn(&str) -> Ran, program: &str, date: &str) {
    let run = |spec: &str, options: &str, bad: u32| {
        scratch.write("s.als", spec);
        sh(&format!("EMBEE_CHANGES=audit embee run s.als --break Shop.sell {options} -- {program} {bad}"))
    };
    run(SPEC, "--redact --keep kept", 25).exits(1).says("1 change since").says("1 with a violation");
    let kept = scratch.read("kept/0001.json");
    assert!(!["s3cret", "BASIC", "GOLD"].iter().any(|text| kept.contains(text)), "{kept}");
    run(NAMES, "", 25).exits(0);
    scratch.write("through.toml", "field.Shop.fee = 'this.tier.fee'");
    run(THROUGH, "--mapping through.toml", 25).exits(1).says("1 with a violation");
    run(&format!("sig Shop {{}} sig {date} {{ year: Int }}"), "", 25).exits(2).says("plain value");
}

#[test]
fn java_constants_have_their_fields() {
    let Some(bench) = Bench::first() else { return };
    bench.scratch.write("Shop.java", JAVA);
    bench.sh("javac -g Shop.java").exits(0);
    checks_constants(&bench.scratch, |script| bench.sh(script), "java -cp . Shop", "LocalDate");
    bench.scratch.write("s.als", SPEC);
    bench.sh("java -cp . Shop 29 bad.hprof && embee check s.als bad.hprof").exits(1).says("BASIC");
}

#[test]
fn python_members_have_their_attributes_and_value() {
    if !has("python3") {
        return;
    }
    let scratch = Scratch::with(&[("shop.py", PYTHON), ("v.als", "sig Tier { value: Int } { value < 2 }")]);
    checks_constants(&scratch, |script| scratch.sh(script), "python3 shop.py", "Date");
    scratch.sh("embee capture --break Shop.sell --max-hits 1 -o dumps -- python3 shop.py 0").exits(0);
    scratch.embee(&["check", "v.als", "dumps"]).exits(1).says("GOLD");
}

#[test]
fn a_constant_that_is_first_reached_is_not_reported_as_new() {
    if !has("python3") {
        return;
    }
    let program = "import enum\nTier = enum.Enum('Tier', 'GOLD')\nclass Shop:\n \
        def sell(self, cash, tier): self.cash, self.tier = cash, tier\n\
        shop = Shop()\nshop.sell(1, None)\nshop.sell(0, Tier.GOLD)";
    let scratch = Scratch::with(&[("shop.py", program), ("s.als", "sig Shop { cash: Int } { cash > 0 }")]);
    scratch.sh("embee run s.als --break Shop.sell -- python3 shop.py").exits(1).says("1 change since");
}

#[test]
fn a_javascript_class_that_is_written_as_a_number_is_refused() {
    if !has("node") {
        return;
    }
    let program = "class Money extends Number { cents = -1; }\nclass Shop { sell() { this.till = new Money(1); } }\n\
        new Shop().sell();";
    let scratch = Scratch::with(&[("shop.js", program), ("s.als", "sig Shop {} sig Money { cents: Int }")]);
    scratch.sh("embee run s.als --break Shop.sell -- node shop.js").exits(2).says("plain value");
}
