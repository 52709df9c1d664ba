//! What runs each command of the manual that is not in a `console` block.

pub enum Runner {
    /// This file has this text, which runs the command or its like. `.ci/run` leads to every such file.
    In(&'static str, &'static str),
    /// A test runs it after `setup`, with `changes` that fill in its blanks or make it small.
    Here {
        needs: &'static [&'static str],
        setup: &'static str,
        changes: &'static [(&'static str, &'static str)],
        prints: &'static str,
    },
    /// Another project's tool, which takes too long to install or to run in a test.
    OnDemand,
}

use Runner::{Here, In, OnDemand};

/// Tests that hold the lines of the manual's blocks of code.
pub const CODE: [&str; 7] = [
    "tests/hook/readme.rs",
    "tests/cli/generate.rs",
    "hooks/java/src/test/java/ReadmeTest.java",
    "hooks/java/src/test/java/PlaylistTest.java",
    "hooks/java/src/test/java/AdapterTest.java",
    "hooks/python/tests/test_assert.py",
    "hooks/python/tests/test_generate.py",
];

const ALL_TESTS: Runner = In(".ci/run", "cargo test --workspace");
const INSTALL: Runner = In("scripts/package", "cargo install --quiet --locked --profile $profile --path .");
const PACKAGE: Runner = In(".ci/run", "scripts/package --debug");
const HEAP_DUMP: Runner = In("fixtures/heap/Holder.java", r#"jcmd, pid, "GC.heap_dump""#);

const ORDERS: &str = r#"
printf '%s\n' '{"id": 1}' '{"id": 1}' >orders.jsonl
echo 'sig Root { id: Int } fact Unique { all disj a, b: Root | a.id != b.id }' >orders.als"#;

/// The JVM ends when its input closes, which is when the script does.
const WAITING_JVM: &str = r#"
echo 'sig Tree { left: lone Tree } fact NoCycle { no t: Tree | t in t.^left }' >tree.als
echo 'class Tree { static Tree root = new Tree(); Tree left = this;
    public static void main(String[] args) throws Exception { System.out.println(); System.in.read(); } }' >Tree.java
coproc { exec java Tree.java; }
read -r -u "${COPROC[0]}""#;

/// The hand-written checker takes long to build, so its set-up fails and it is left out.
const UNBUILT_CONTESTANTS: &str = r#"sed 's/"cargo"/"false"/' perf/contestants/contestants.toml >unbuilt.toml
ln -s perf/contestants/sql ."#;

pub const RUNNERS: &[(&str, Runner)] = &[
    (
        "cargo run --release -- check fixtures/list/spec.als fixtures/list/buggy-dumps",
        Here {
            needs: &[],
            setup: "",
            changes: &[("cargo run --release --", "embee")],
            prints: "fact LinksMirror is false",
        },
    ),
    (
        "embee check orders.als orders.jsonl --together",
        Here { needs: &[], setup: ORDERS, changes: &[], prints: "fact Unique is false" },
    ),
    (
        "jcmd PID GC.heap_dump \"'$PWD/app.hprof'\"\nembee check tree.als app.hprof",
        Here {
            needs: &["javac"],
            setup: WAITING_JVM,
            changes: &[("PID", "$COPROC_PID")],
            prints: "fact NoCycle is false",
        },
    ),
    (
        "yq --output-format=json . ci.yml | embee check ci.als -\n\
         mlr --icsv --ojson cat orders.csv | embee check orders.als -\n\
         sqlite3 -json shop.db 'select * from orders' | embee check orders.als -",
        OnDemand,
    ),
    ("jcmd PID GC.heap_dump FILE", HEAP_DUMP),
    (
        r#"v8.writeHeapSnapshot("app.heapsnapshot", { exposeNumericValues: true });"#,
        In("fixtures/heap/holder.mjs", "writeHeapSnapshot(process.argv[2], { exposeNumericValues:"),
    ),
    (
        "java -agentlib:jdwp=transport=dt_socket,server=y,suspend=n,address=127.0.0.1:5005 -jar server.jar\n\
         embee run cache.als --break Cache.put --max-hits 100 --attach 127.0.0.1:5005",
        In("tests/cli/java.rs", "-agentlib:jdwp=transport=dt_socket,server=y,suspend={suspend},address="),
    ),
    ("cargo run", In("tests/cli/agents/native.rs", "cargo run")),
    ("cargo test", In("tests/cli/agents/native.rs", "cargo test")),
    // Tests.
    (".ci/run", ALL_TESTS),
    ("cargo test --workspace", ALL_TESTS),
    ("cargo test -p embee-planner", ALL_TESTS),
    ("EMBEE_TEST_SCALE=100 cargo test --release --workspace", ALL_TESTS),
    (
        "EMBEE_TEST_SCALE=100 cargo test --release -p embee-planner agreement",
        In("solver/planner/tests/planner/main.rs", "mod agreement;"),
    ),
    (
        "EMBEE_TEST_PLAN=Sorted cargo test -p embee-planner one_list",
        In("solver/planner/tests/planner/growth.rs", "one_list"),
    ),
    ("scripts/test-runtimes", In(".ci/run", "scripts/test-runtimes --quick")),
    ("scripts/check-python-libraries", OnDemand),
    ("hooks/java/test", In(".ci/run", "hooks/java/test")),
    // Packages.
    ("cargo install --path .", INSTALL),
    ("cargo install --locked --path .", INSTALL),
    ("cargo install --locked --git URL embee", In("scripts/package", r#"--git "file://$root""#)),
    ("scripts/package", PACKAGE),
    ("scripts/package --debug", PACKAGE),
    ("hooks/java/build", In("scripts/package", "hooks/java/build")),
    ("pip install FILE", In("scripts/package", "install dist/*.whl")),
    ("pip install ./hooks/python", In("hooks/python/test", r#"-e "$here""#)),
    ("npm install --save-dev FILE", In("scripts/package", "npm install")),
    (
        "mvn install:install-file -Dfile=embee.jar -DpomFile=pom.xml",
        In("scripts/package", "mvn install:install-file -Dfile=embee.jar -DpomFile=pom.xml"),
    ),
    ("npm ci", OnDemand),
    ("npm run package", OnDemand),
    // Benchmarks.
    ("perf/typing_delay.py SPEC", In("tests/cli/editors.rs", "perf/typing_delay.py")),
    (
        "embee perf --large --sizes 100000,1000000 --repeats 3 --contestants perf/contestants/contestants.toml",
        Here {
            needs: &["python3"],
            setup: UNBUILT_CONTESTANTS,
            changes: &[
                ("100000,1000000", "50 --workloads list"),
                ("perf/contestants/contestants", "unbuilt"),
            ],
            prints: "2 of 2",
        },
    ),
    (
        "embee perf --live",
        Here {
            needs: &["python3", "javac", "node"],
            setup: "",
            changes: &[("--live", "--live --objects 50 --duration 0.02")],
            prints: "times as long as a hand-written check",
        },
    ),
    (
        "perf/recheck.py 1000000",
        Here {
            needs: &["python3"],
            setup: "",
            changes: &[("1000000", "50 dlist"), ("perf", "python3 perf")],
            prints: "| dlist | `Node.value` |",
        },
    ),
    (
        "perf/steps/measure.py 10000 2000",
        Here {
            needs: &["python3"],
            setup: "",
            changes: &[("10000 2000", "50 5 stack-contract"), ("perf", "python3 perf")],
            prints: "| stack-contract |",
        },
    ),
    (
        "perf/churn.py 1000000",
        Here {
            needs: &["python3"],
            setup: "",
            changes: &[("1000000", "300"), ("perf", "python3 -B perf")],
            prints: "| 300 |",
        },
    ),
    ("cargo bench -p embee-perf", In("perf/Cargo.toml", "harness = false\ntest = true")),
    ("cargo bench -p embee-incremental", In("solver/incremental/Cargo.toml", "harness = false\ntest = true")),
    ("hooks/java/test speed", In("hooks/java/test", "\njava -cp \"$classpath:$classes\" Speed")),
    ("perf/capture/hook.py", In("hooks/python/tests/test_assert.py", "perf/capture/hook.py")),
    ("perf/capture/hook.cjs", In("hooks/node/tests/hook.test.mjs", "perf/capture/hook.cjs")),
    ("perf/workloads/make_dump.py NAME SIZE -o FILE", In("tests/cli/explanations.rs", "make_dump.py")),
    (
        "fixtures/locks/long_run.py 100000",
        Here {
            needs: &["python3"],
            setup: "",
            changes: &[
                ("100000", "20 | embee check fixtures/locks/locks.als -"),
                ("fixtures/locks/long", "python3 fixtures/locks/long"),
            ],
            prints: "conforms: ",
        },
    ),
    (
        "perf/orders.py 1000000",
        Here {
            needs: &["python3"],
            setup: "",
            changes: &[("1000000", "20"), ("perf", "python3 perf")],
            prints: "| Dump |",
        },
    ),
    (
        "perf/tenfold.py 100000",
        Here {
            needs: &["python3", "javac", "node"],
            setup: "",
            changes: &[("100000", "100"), ("perf", "python3 perf")],
            prints: "| `--format html` | 1 failing",
        },
    ),
    (
        "perf/capture/tree.py 200000",
        Here {
            needs: &["python3"],
            setup: "",
            changes: &[
                ("200000", "20"),
                ("perf", "embee capture --break checkpoint -o dumps -- python3 perf"),
            ],
            prints: "wrote 1 dump",
        },
    ),
    (
        "perf/capture/tree.cjs 200000",
        Here {
            needs: &["node"],
            setup: "",
            changes: &[("200000", "20"), ("perf", "embee capture --break checkpoint -o dumps -- node perf")],
            prints: "wrote 1 dump",
        },
    ),
    (
        "perf/capture/tree.c",
        Here {
            needs: &["gcc", "gdb"],
            setup: "",
            changes: &[
                ("perf", "gcc -g perf"),
                (".c", ".c; embee capture --break checkpoint -o dumps -- ./a.out 20"),
            ],
            prints: "wrote 1 dump",
        },
    ),
    ("cargo doc --open --no-deps", In(".ci/run", "cargo doc --open --no-deps")),
    ("cargo install --locked cargo-mutants", OnDemand),
    ("cargo mutants --package embee-planner --file solver/planner/src/reducer.rs", OnDemand),
];
