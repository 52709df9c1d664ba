//! A random module. Its names are always the same; their declarations vary.

use crate::generator::ColumnType::{Color, Int, Node, Owner, Rank, Text};
use crate::generator::{ColumnType, FormulaGenerator, TypedName};

/// A field: its name, its columns with the owner first, and the bounds that it may be given.
type FieldTemplate = (&'static str, &'static [ColumnType], &'static [&'static str]);

const FIELDS: [FieldTemplate; 15] = [
    ("left", &[Node, Node], &["lone Node", "lone Node", "one Node", "disj lone Node"]),
    ("right", &[Node, Node], &["lone Node", "lone Node", "lone Node - this"]),
    ("links", &[Node, Node], &["set Node", "set Node", "disj set Node"]),
    ("key", &[Node, Int], &["one Int", "one Int", "lone Int"]),
    ("marks", &[Node, Int], &["set Int", "lone Int"]),
    ("name", &[Node, Text], &["one String", "lone String"]),
    ("color", &[Node, Color], &["one Color", "lone Color"]),
    ("rank", &[Node, Rank], &["one Rank", "lone Rank", "set Rank"]),
    ("owner", &[Node, Owner], &["one Owner", "lone Owner"]),
    ("root", &[Owner, Node], &["lone Node", "one Node", "lone Inner"]),
    ("nodes", &[Owner, Node], &["set Node", "some Node"]),
    ("size", &[Owner, Int], &["one Int"]),
    (
        "edges",
        &[Owner, Node, Node],
        &["Node -> Node", "Node -> lone Node", "Node lone -> lone Node", "nodes -> nodes"],
    ),
    ("slots", &[Owner, Int, Node], &["seq Node", "Int -> lone Node", "Int -> Node"]),
    ("weight", &[Owner, Node, Int], &["Node -> lone Int", "Node -> Int", "nodes -> one Int"]),
];

const SIGS: [(&str, ColumnType); 11] = [
    ("Node", Node),
    ("Node", Node),
    ("Node", Node),
    ("Inner", Node),
    ("Leaf", Node),
    ("Marked", Node),
    ("Owner", Owner),
    ("Rank", Rank),
    ("Color", Color),
    ("Red", Color),
    ("String", Text),
];

/// Each passes on what it has seen, so it ends on a cycle too.
const RECURSIVE: &str = "\
fun walk[from, seen: set Node]: set Node { no from - seen => seen else walk[(from - seen).links, seen + from] }
fun depth[n, seen: set Node]: Int { no n - seen => 0 else plus[1, depth[(n - seen).left, seen + n]] }
pred rises[n, seen: set Node] { all c: n.right - seen | c.key > n.key and rises[c, seen + c] }
fun walked[from: set Node]: set Node { walk[from, none] }
fun deep[from: set Node]: set Node { {n: from | depth[n, none] > 1} }
";

impl FormulaGenerator {
    pub fn module(&mut self) -> String {
        self.declared = SIGS
            .iter()
            .map(|&(text, column)| TypedName { text: text.into(), columns: vec![column] })
            .collect();
        self.declared.extend(
            FIELDS.iter().map(|&(text, columns, _)| TypedName { text: text.into(), columns: columns.into() }),
        );
        self.has_ordering = self.one_in(3);
        let mut lines = Vec::new();
        if self.has_ordering {
            lines.push("open util/ordering[Rank] as order".to_owned());
        }
        lines.extend(self.signatures());
        // Constraints and calls count as bounded, so what they hold must be.
        let options = self.options;
        (self.options.unbounded, self.options.higher_order) = (false, false);
        lines.extend(self.paragraphs());
        self.options = options;
        lines.join("\n") + "\n"
    }

    fn signatures(&mut self) -> Vec<String> {
        let nodes_vary = self.varies(3);
        let var = |varies: bool| if varies { "var " } else { "" };
        let is_abstract = if self.one_in(3) { "abstract " } else { "" };
        vec![
            format!("{}{is_abstract}sig Node {{ {} }}", var(nodes_vary), self.fields(Node, nodes_vary)),
            format!("{}sig Inner, Leaf extends Node {{}}", var(nodes_vary)),
            format!("{}sig Marked in Node {{}}", var(self.options.temporal)),
            format!(
                "{}sig Owner {{ {} }}",
                self.pick(&["", "", "some ", "one "]),
                self.fields(Owner, nodes_vary)
            ),
            "sig Rank {}".to_owned(),
            "enum Color { Red, Black }".to_owned(),
        ]
    }

    fn varies(&mut self, chances: u8) -> bool {
        self.options.temporal && self.one_in(chances)
    }

    fn fields(&mut self, owner: ColumnType, all_vary: bool) -> String {
        let fields = FIELDS.iter().filter(|(_, columns, _)| columns[0] == owner).map(|(name, _, bounds)| {
            let var = if all_vary || self.varies(2) { "var " } else { "" };
            format!("{var}{name}: {}", self.pick(bounds))
        });
        fields.collect::<Vec<_>>().join(", ")
    }

    fn paragraphs(&mut self) -> Vec<String> {
        let mut lines = Vec::new();
        if self.options.recursion && self.one_in(4) {
            lines.push(RECURSIVE.trim_end().to_owned());
            self.functions.extend(["walked", "deep"]);
            self.predicates.push("rises");
        }
        lines.push(self.scoped(|this| {
            format!(
                "fun near[{}: set Node]: set Node {{ {} }}",
                this.declare(&[Node]),
                this.relation(&[Node], 2)
            )
        }));
        self.functions.push("near");
        lines.push(self.scoped(|this| {
            let (a, b) = (this.declare(&[Node]), this.declare(&[Node]));
            format!("pred related[{a}, {b}: set Node] {{ {} }}", this.formula(2))
        }));
        self.predicates.push("related");
        lines.push(format!("fact First {{ {} }}", self.idiom(2)));
        lines.push(format!("fact Second {{ {} }}", self.formula(self.options.depth)));
        lines
    }
}
