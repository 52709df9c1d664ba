"""Mutation testing of the planner's rules.

    pip install tree-sitter==0.27.0 tree-sitter-rust==0.24.2
    python3 scripts/mutants/mutate.py [--sample N] [--only REGEX]

All mutants are compiled into one copy of the planner, under target/mutants, and a variable of the
environment chooses one (switch.rs). Each gets a line: killed and by which test, survived, or unreached.
"""

import argparse
import hashlib
import json
import os
import re
import resource
import subprocess
import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import tree_sitter  # type: ignore[import-not-found]
import tree_sitter_rust  # type: ignore[import-not-found]

ROOT = Path(__file__).resolve().parents[2]
COPY = ROOT / "target/mutants"
SOURCES = "solver/planner/src"
RULES = re.compile(
    r"(form/\w+|reducer|run/(bulk|guess|graphs)|graph/intervals"
    r"|plan/(summary|bulk|implied|partial|flatten|index|integer_sources|lookahead))\.rs"
)
TAKES_PREDICATE = re.compile(
    r"\.(all|any|filter|find|rfind|r?position|retain|partition|is_some_and|is_none_or|(take|skip)_while)$"
)
NAMES_TRUTH = re.compile(r"(is|has|may|are)_\w+")
ASKS = re.compile(r"\.(all|any|contains|reads\w*|is_\w+)$")
MAX_MEMORY = 4 << 30

Node = Any


@dataclass(frozen=True)
class Mutant:
    number: int
    place: str
    change: str

    def __str__(self) -> str:
        return f"{self.place}: {self.change}"


@dataclass(frozen=True)
class Test:
    name: str
    seconds: float
    reaches: set[int]


def text(node: Node) -> str:
    return " ".join(node.text.decode().split())


def field(node: Node, name: str) -> Node:
    return node.child_by_field_name(name)


def operator(node: Node) -> str:
    return text(field(node, "operator")) if field(node, "operator") else ""


def is_question(node: Node) -> bool:
    """A name alone does not tell: `is_before` may be a formula of the normal form."""
    if node.type == "call_expression":
        return bool(ASKS.search(text(field(node, "function"))))
    return text(node).startswith(("!", "matches!"))


def conditions(node: Node) -> list[Node]:
    """The parts of the node that the syntax shows to be truth values, or closures that give one."""
    match node.type:
        case "if_expression" | "match_pattern" if field(node, "condition"):
            return [field(node, "condition")]
        case "binary_expression" if operator(node) in ("&&", "||", "==", "!="):
            return [node]
        case "compound_assignment_expr" if operator(node) == "&=":
            return [field(node, "right")]
        case "function_item" if field(node, "return_type"):
            return [field(node, "body")] if text(field(node, "return_type")) == "bool" else []
        case "let_declaration" if NAMES_TRUTH.fullmatch(text(field(node, "pattern"))):
            return [leaf for leaf in leaves(field(node, "value")) if is_question(leaf)]
        case "call_expression" if TAKES_PREDICATE.search(text(field(node, "function"))):
            arguments = field(node, "arguments").named_children
            return [argument for argument in arguments if argument.type == "closure_expression"]
        case "field_expression" if text(field(node, "field")) in ("then", "then_some"):
            return [field(node, "value")] if node.parent.type == "call_expression" else []
    return []


def leaves(node: Node) -> Iterator[Node]:
    """Forcing each operand of `&&` and `||` tells more than swapping the two."""
    match node.type:
        case "binary_expression" if operator(node) in ("&&", "||"):
            parts = [field(node, "left"), field(node, "right")]
        case "let_chain":
            parts = node.named_children
        case "closure_expression":
            parts = [field(node, "body")]
        case "block" | "parenthesized_expression" | "expression_statement":
            parts = [] if text(node).endswith(";") else node.named_children[-1:]
        case "match_expression":
            arms = field(node, "body").named_children
            parts = [field(arm, "value") for arm in arms if arm.type == "match_arm"]
        case "let_condition" | "boolean_literal" | "line_comment":
            parts = []
        case _:
            parts = []
            yield node
    for part in parts:
        yield from leaves(part)


def descendants(node: Node) -> Iterator[Node]:
    if node.type not in ("const_item", "token_tree") and not node.type.endswith("_pattern"):
        yield node
        for child in node.named_children:
            yield from descendants(child)
    elif node.type == "match_pattern" and field(node, "condition"):
        yield node
        yield from descendants(field(node, "condition"))


def is_removable(statement: Node) -> bool:
    effects = ("call_expression", "assignment_expression", "compound_assignment_expr")
    # The grammar takes `return a = b;` for an assignment.
    is_whole = text(statement).endswith(";") and not text(statement).startswith("return ")
    return is_whole and statement.named_children[0].type in effects


def instrument(name: str, source: bytes, mutants: list[Mutant]) -> bytes:
    """The source with every mutant in it. They are added to the list."""
    tree = tree_sitter.Parser(tree_sitter.Language(tree_sitter_rust.language())).parse(source)
    nodes = list(descendants(tree.root_node))
    forced = {leaf.id for node in nodes for part in conditions(node) for leaf in leaves(part)}
    mutable = {node.id for node in nodes}

    def add(node: Node, change: str) -> int:
        row, column = node.start_point
        place = f"{name}:{row + 1}:{column + 1}"
        mutants.append(Mutant(len(mutants), place, f"{change} `{text(node)[:90]}`"))
        return len(mutants) - 1

    def rewrite(node: Node) -> str:
        parts = [rewrite(child) for child in node.children]
        code, end = "", node.start_byte
        for child, part in zip(node.children, parts, strict=True):
            code, end = code + source[end : child.start_byte].decode() + part, child.end_byte
        code += source[end : node.end_byte].decode()
        if node.id not in mutable:
            return code
        sign = operator(node) if node.type == "binary_expression" else ""
        if holds := {"<": "lt", "<=": "le", ">": "gt", ">=": "ge"}.get(sign):
            operands = f"PartialOrd::{holds}, &({parts[0]}), &({parts[2]})"
            code = f"crate::switch::compare({add(node, 'move the tie of')}, {operands})"
        elif sign in ("+", "-") and parts[2] == "1":
            is_on = f"crate::switch::is_on({add(node, 'drop the 1 of')})"
            code = f"{parts[0]} {sign} (if {is_on} {{ 0 }} else {{ 1 }})"
        elif node.type == "boolean_literal" and node.parent.type != "match_pattern":
            code = f"crate::switch::flip({add(node, 'flip')}, {code})"
        elif node.type == "expression_statement" and is_removable(node):
            code = f"if !crate::switch::is_on({add(node, 'skip')}) {{ {code} }}"
        if node.id in forced:
            first, _ = add(node, "make true"), add(node, "make false")
            code = f"crate::switch::force({first}, {code})"
        return code

    return rewrite(tree.root_node).encode()


def copy_workspace() -> list[Mutant]:
    """Writes only the files that differ, so that a second run rebuilds little."""
    mutants: list[Mutant] = []
    listing = ["git", "ls-files", "--cached", "--others", "--exclude-standard", ":!fixtures"]
    paths = sorted(subprocess.check_output(listing, cwd=ROOT, text=True).splitlines())
    files = {path: (ROOT / path).read_bytes() for path in paths if (ROOT / path).is_file()}
    for path, content in files.items():
        if RULES.fullmatch(name := path.removeprefix(f"{SOURCES}/")):
            files[path] = instrument(name, content, mutants)
    files[f"{SOURCES}/switch.rs"] = Path(__file__).with_name("switch.rs").read_bytes()
    files[f"{SOURCES}/lib.rs"] += b"mod switch;\n"
    for path, content in files.items():
        if not (COPY / path).exists() or (COPY / path).read_bytes() != content:
            (COPY / path).parent.mkdir(parents=True, exist_ok=True)
            (COPY / path).write_bytes(content)
    return mutants


def build() -> str:
    command = "cargo test --release -p embee-planner --test planner --no-run"
    arguments = [*command.split(), "--message-format=json-render-diagnostics"]
    messages = subprocess.check_output(arguments, cwd=COPY, text=True).splitlines()
    return str(next(filter(None, (json.loads(line).get("executable") for line in messages))))


def passes(binary: str, test: str, seconds: float | None, **variables: str) -> bool:
    def limit_memory() -> None:
        resource.setrlimit(resource.RLIMIT_AS, (MAX_MEMORY, MAX_MEMORY))
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        if seconds:
            # Time on the processor, so that a busy machine kills no mutant.
            resource.setrlimit(resource.RLIMIT_CPU, (int(seconds), int(seconds)))

    environment = {**os.environ, "INSTA_UPDATE": "no", "INSTA_WORKSPACE_ROOT": str(COPY)}
    run = subprocess.run(
        [binary, "--exact", test],
        cwd=COPY / "solver/planner",
        env=environment | variables,
        preexec_fn=limit_memory,
        capture_output=True,
    )
    return run.returncode == 0


def survey(binary: str) -> list[Test]:
    """Runs each test with no mutant, to learn its time and the mutants that it can tell apart."""
    tests, log = [], COPY / "reached"
    listing = subprocess.check_output([binary, "--list"], text=True)
    for name in re.findall(r"^(\S+): test$", listing, re.MULTILINE):
        log.write_text("")
        started = time.monotonic()
        if not passes(binary, name, None, EMBEE_MUTANT_LOG=str(log)):
            raise SystemExit(f"{name} fails with no mutant")
        tests.append(Test(name, time.monotonic() - started, set(map(int, log.read_text().split()))))
    return tests


def judge(binary: str, mutant: Mutant, tests: list[Test], kills: Counter[str]) -> str:
    reaching = [test for test in tests if mutant.number in test.reaches]
    for test in sorted(reaching, key=lambda test: test.seconds / (1 + kills[test.name])):
        if not passes(binary, test.name, 2 + 4 * test.seconds, EMBEE_MUTANT=str(mutant.number)):
            kills[test.name] += 1
            return f"killed\t{test.name}"
    return "survived\t" if reaching else "unreached\t"


def draw(mutant: Mutant) -> bytes:
    """Leaves out the line, so that the sample outlasts edits."""
    file, _, column = mutant.place.split(":")
    return hashlib.sha256(f"{file} {column} {mutant.change}".encode()).digest()


def main() -> None:
    parser = argparse.ArgumentParser(description="Mutation testing of the planner's rules.")
    parser.add_argument("--sample", type=int, help="try this many, always the same ones")
    parser.add_argument("--only", default="", help="try those whose description matches")
    options = parser.parse_args()
    mutants = [mutant for mutant in copy_workspace() if re.search(options.only, str(mutant))]
    sample = sorted(sorted(mutants, key=draw)[: options.sample], key=lambda mutant: mutant.number)
    binary = build()
    tests = survey(binary)
    kills: Counter[str] = Counter()
    for mutant in sample:
        print(f"{judge(binary, mutant, tests, kills)}\t{mutant.number}\t{mutant}", flush=True)
    print(f"{kills.total()} killed of {len(sample)} tried, out of {len(mutants)}")


if __name__ == "__main__":
    main()
