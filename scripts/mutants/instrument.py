"""Writes every mutant of a Rust source into that source, each behind a switch (switch.rs)."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import tree_sitter  # type: ignore[import-not-found]
import tree_sitter_rust  # type: ignore[import-not-found]

TAKES_PREDICATE = re.compile(
    r"\.(all|any|filter|find|rfind|r?position|retain|partition|is_some_and|is_none_or|(take|skip)_while)$"
)
NAMES_TRUTH = re.compile(r"(is|has|may|are)_\w+")
ASKS = re.compile(r"\.(all|any|contains|reads\w*|is_\w+)$")

Node = Any


@dataclass(frozen=True)
class Mutant:
    number: int
    # It has no line in it, so that it outlasts edits.
    name: str
    line: int


def text(node: Node) -> str:
    return " ".join(node.text.decode().split())


def field(node: Node, name: str) -> Node:
    return node.child_by_field_name(name)


def operator(node: Node) -> str:
    return text(field(node, "operator")) if field(node, "operator") else ""


def function_around(node: Node) -> str:
    while node.type != "function_item":
        node = node.parent
    return text(field(node, "name"))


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
        case "compound_assignment_expr" if operator(node) == "&=" and NAMES_TRUTH.match(text(node)):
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
    seen: Counter[str] = Counter()

    def add(node: Node, change: str) -> int:
        description = f"{name} {function_around(node)}: {change} `{text(node)[:70]}`"
        seen[description] += 1
        repeat = f" #{seen[description]}" if seen[description] > 1 else ""
        mutants.append(Mutant(len(mutants), description + repeat, node.start_point[0] + 1))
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
