//! Facts as people write them about heaps, which are the shapes that a planner has rules for.
//!
//! In a template, `x`, `y` and `z` are nodes and `o` is an owner. Each `$` word is filled at random.

use crate::generator::ColumnType::{Node, Owner};
use crate::generator::{FormulaGenerator, TypedName};

const TEMPLATES: &[&str] = &[
    // Closures.
    "$Q x: $NODES | x !in x.^$VIEW",
    "$Q x: $NODES | $M o: Owner | x in o.root.$REACH",
    "$Q o: Owner | $NODES $SETOP o.root.$REACH",
    "$Q o: Owner, x: o.root.$REACH | $P(ox)",
    "$Q o: Owner | no x: $NODES | x in x.^(o.edges)",
    "$Q o: Owner, x: o.nodes | $M x.*(o.edges) & $NODES",
    "$Q x, y: $NODES | x in y.$REACH $OP y in x.$REACH",
    "$Q x: $NODES | $M y: x.$REACH | $P(y)",
    "$Q x: $NODES | $M y: $REACH.x | $P(xy)",
    "$Q x: $NODES | $M root.$REACH.x",
    "$Q x: $NODES | $M x.$REACH.$FIELD",
    "$Q x: $NODES | no x.left.$REACH & x.right.$REACH",
    "$Q x: $NODES, y: x.$VIEW.$REACH | y.$NUMBER $CMP x.$NUMBER",
    "$Q x: $NODES | $M y: x.$REACH | y != x and y.$SAME = x.$SAME",
    // Counts and sums.
    "$Q o: Owner | #(o.root.$REACH) $CMP o.size",
    "$Q x: $NODES | #(x.$REACH & $NODES) $CMP x.$NUMBER",
    "$Q x, y: $NODES | #(x.$REACH & color.Black) $CMP #(y.$REACH & color.Black)",
    "$Q x: $NODES | (sum y: x.$REACH | y.$NUMBER) $CMP $N",
    "$Q x: $NODES | x.$REACH.$NUMBER $CMP $N",
    "$Q x: $NODES | #{y: x.$REACH | $P(y)} $CMP $N",
    "$Q x: $NODES | integer/max[x.$REACH.$NUMBER] $CMP integer/min[x.$REACH.$NUMBER]",
    "$Q o: Owner | (sum x: o.nodes | mul[x.key, o.weight[x]]) $CMP o.size",
    "$Q x: $NODES | (sum y: {z: $NODES | x in z.$VIEW and $P(z)} | y.$NUMBER) $CMP x.$NUMBER",
    "$Q o: Owner | #(owner.o) $CMP #(o.nodes)",
    "$Q o: Owner | #(o.edges) $CMP #(o.slots)",
    // Keys and comparisons.
    "$Q disj x, y: $NODES | x.$SAME != y.$SAME",
    "$Q x, y: $NODES | x.$SAME = y.$SAME implies x = y",
    "$Q disj x, y: $NODES | x.$SAME = y.$SAME $OP x.$NUMBER $CMP y.$NUMBER",
    "$Q disj x, y: $NODES | x.$SAME = y.$SAME and x.color = y.color $OP $P(xy)",
    "$Q disj x, y: $NODES | no x.$SAME & y.$SAME",
    "$Q o: Owner | $Q disj x, y: o.root.$REACH | x.$SAME != y.$SAME",
    "$Q o: Owner, disj x, y: o.nodes | x.$SAME != y.$SAME",
    "$Q x: $NODES | $M y: $NODES | y.$SAME = x.$SAME and y.$NUMBER $CMP x.$NUMBER",
    "$Q x: $NODES, y: $NODES | x.$NUMBER $CMP y.$NUMBER",
    "$Q disj x, y: $NODES | x.key $CMP y.marks $OP y.key $CMP x.marks",
    "$Q x, y: $NODES | plus[x.$NUMBER, $N] $CMP y.$NUMBER $OP $P(xy)",
    "$Q x: $NODES | $M $SAME.(x.$SAME)",
    // Joins.
    "$Q x, y: $NODES | x.$VIEW = y iff y.$VIEW = x",
    "$Q x: $NODES | $M $VIEW.x",
    "$Q x, y, z: $NODES | y in x.$VIEW and z in y.$VIEW $OP z in x.$VIEW",
    "$Q o: Owner, x: $NODES | x in o.nodes iff x.owner = o",
    "$Q o: Owner, i: o.slots.Node, x: o.slots[i].$REACH | rem[x.key, o.size] $CMP i",
    "$VIEW $SETOP ~$VIEW",
    "$VIEW.$VIEW $SETOP ^$VIEW",
    "no ^$VIEW & iden",
    "$SAME.~$SAME in iden",
];

const FIELDS: [&str; 8] = ["key", "key", "marks", "name", "color", "rank", "owner", "left"];

impl FormulaGenerator {
    pub fn idiom(&mut self, depth: usize) -> String {
        let template = self.pick(TEMPLATES);
        let same = self.pick(&FIELDS);
        let mut pieces = template.split('$');
        let mut text = pieces.next().unwrap_or_default().to_owned();
        for piece in pieces {
            let (hole, mut rest) =
                piece.split_at(piece.find(|c: char| !c.is_ascii_uppercase()).unwrap_or(piece.len()));
            text += &match hole {
                "SAME" => same.to_owned(),
                "P" => {
                    let (variables, after) = rest[1..].split_once(')').expect("`$P` lists its variables");
                    rest = after;
                    self.formula_over(variables, depth.saturating_sub(2))
                }
                _ => self.fill(hole, depth),
            };
            text += rest;
        }
        text
    }

    fn formula_over(&mut self, variables: &str, depth: usize) -> String {
        self.scoped(|this| {
            for variable in variables.chars() {
                let column = if variable == 'o' { Owner } else { Node };
                this.variables.push(TypedName { text: variable.into(), columns: vec![column] });
            }
            this.formula(depth)
        })
    }

    fn fill(&mut self, hole: &str, depth: usize) -> String {
        let choices: &[&str] = match hole {
            "Q" => &["all", "all", "all", "some", "no", "one", "lone"],
            "M" => &["some", "no", "one", "lone"],
            "NODES" => &["Node", "Node", "Node", "Node", "Inner", "Marked", "(Node - Leaf)", "(Owner.nodes)"],
            "VIEW" if self.one_in(4) => return self.relation(&[Node, Node], 1),
            "VIEW" => &["left", "right", "links", "(left + right)", "(~links)", "(~left)"],
            "FIELD" => &FIELDS,
            "NUMBER" => &["key", "key", "key", "marks", "left.key"],
            "OP" => &["and", "or", "implies", "implies"],
            "SETOP" => &["in", "in", "="],
            "CMP" => return self.comparison().to_owned(),
            "REACH" => return self.reach(depth),
            "N" => return self.literal(),
            _ => unreachable!("no template has ${hole}"),
        };
        self.pick(choices).to_owned()
    }
}
