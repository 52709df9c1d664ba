//! Random relations of a given type, and random integers.

use crate::generator::ColumnType::{Color, Int, Node, Owner, Rank, Text};
use crate::generator::{ColumnType, FormulaGenerator, TypedName};

impl FormulaGenerator {
    pub fn relation(&mut self, columns: &[ColumnType], depth: usize) -> String {
        let Some(depth) = depth.checked_sub(1) else { return self.leaf(columns) };
        let is_square = matches!(columns, [a, b] if a == b);
        match self.rng.u8(..32) {
            0..=7 => self.join(columns, depth),
            8..=13 => {
                let op = self.pick(&["+", "+", "&", "-", "-", "++"]);
                format!("({} {op} {})", self.relation(columns, depth), self.relation(columns, depth))
            }
            14 => format!("({} <: {})", self.relation(&columns[..1], depth), self.relation(columns, depth)),
            15 => format!(
                "({} :> {})",
                self.relation(columns, depth),
                self.relation(&columns[columns.len() - 1..], depth)
            ),
            16 | 17 if columns.len() <= 2 => self.comprehension(columns, depth),
            18 => format!(
                "({} => {} else {})",
                self.formula(depth),
                self.relation(columns, depth),
                self.relation(columns, depth)
            ),
            19 => self.with_let(depth, |this| this.relation(columns, depth)),
            20 | 21 if self.options.temporal => format!("({})'", self.relation(columns, depth)),
            22 if self.use_unbounded() => self.infinite(columns, depth),
            23..=26 if is_square => format!("(^{})", self.relation(columns, depth)),
            27 | 28 if columns.len() == 2 => {
                format!("(~{})", self.relation(&[columns[1], columns[0]], depth))
            }
            29 if columns.len() > 1 => self.product(columns, depth),
            23..=30 if columns.len() == 1 => self.special_set(columns[0], depth),
            _ => self.leaf(columns),
        }
    }

    fn leaf(&mut self, columns: &[ColumnType]) -> String {
        let fitting = |names: &[TypedName]| -> Vec<String> {
            names.iter().filter(|name| name.columns == columns).map(|name| name.text.clone()).collect()
        };
        let (variables, declared) = (fitting(&self.variables), fitting(&self.declared));
        if !variables.is_empty() && self.rng.u8(..5) < 3 {
            return self.pick(&variables);
        }
        if !self.one_in(3)
            && let Some(navigation) = self.navigation(columns)
        {
            return navigation;
        }
        match columns {
            [Int] if self.one_in(2) => self.literal(),
            [Int] => self.pick(&["(Node.key)", "(Marked.marks)", "(Owner.size)"]).to_owned(),
            [Text] if !self.one_in(3) => self.pick(&["\"a\"", "\"b\"", "\"z\""]).to_owned(),
            [Color] if self.one_in(3) => "Black".to_owned(),
            [Rank, Rank] if self.has_ordering => self.pick(&["(order/next)", "(order/prev)"]).to_owned(),
            _ if !declared.is_empty() => self.pick(&declared),
            _ => self.product(columns, 0),
        }
    }

    /// One field forward or backward from a variable.
    fn navigation(&mut self, columns: &[ColumnType]) -> Option<String> {
        let mut choices = Vec::new();
        for variable in self.variables.iter().filter(|variable| variable.columns.len() == 1) {
            for field in &self.declared {
                if field.columns.split_first() == Some((&variable.columns[0], columns)) {
                    choices.extend(std::iter::repeat_n(format!("({}.{})", variable.text, field.text), 3));
                }
                if field.columns.split_last() == Some((&variable.columns[0], columns)) {
                    choices.push(format!("({}.{})", field.text, variable.text));
                }
            }
        }
        self.rng.choice(choices)
    }

    fn product(&mut self, columns: &[ColumnType], depth: usize) -> String {
        let (front, back) = columns.split_at(self.rng.usize(1..columns.len()));
        format!("({} -> {})", self.relation(front, depth), self.relation(back, depth))
    }

    fn join(&mut self, columns: &[ColumnType], depth: usize) -> String {
        let seam = if self.rng.bool() { Node } else { self.column() };
        let split = if columns.len() > 2 {
            self.rng.usize(1..columns.len())
        } else {
            self.rng.usize(..=columns.len() * 2) / 2
        };
        let left = self.relation(&[&columns[..split], &[seam]].concat(), depth);
        let right = self.relation(&[&[seam], &columns[split..]].concat(), depth);
        if self.one_in(6) { format!("({right}[{left}])") } else { format!("({left}.{right})") }
    }

    fn comprehension(&mut self, columns: &[ColumnType], depth: usize) -> String {
        self.scoped(|this| {
            let decls: Vec<_> = columns.iter().map(|&column| this.decl(column, depth)).collect();
            format!("{{{} | {}}}", decls.join(", "), this.formula(depth))
        })
    }

    /// `v: domain`, with the variable brought into scope.
    pub fn decl(&mut self, column: ColumnType, depth: usize) -> String {
        let domain = self.domain(column, depth);
        format!("{}: {domain}", self.declare(&[column]))
    }

    pub fn domain(&mut self, column: ColumnType, depth: usize) -> String {
        let is_plain = self.rng.bool();
        match column {
            Node if is_plain => "Node".to_owned(),
            Owner if is_plain => "Owner".to_owned(),
            Int if is_plain && self.use_unbounded() => "Int".to_owned(),
            _ => self.relation(&[column], depth.min(1)),
        }
    }

    pub fn with_let(&mut self, depth: usize, body: impl FnOnce(&mut Self) -> String) -> String {
        let columns = self.columns();
        let value = self.relation(&columns, depth);
        self.scoped(|this| format!("(let {} = {value} | {})", this.declare(&columns), body(this)))
    }

    fn special_set(&mut self, column: ColumnType, depth: usize) -> String {
        match (column, self.rng.u8(..8)) {
            (Node, 0) if !self.functions.is_empty() => {
                let function = self.pick(&self.functions.clone());
                format!("({function}[{}])", self.relation(&[Node], depth))
            }
            (Node, 1) => format!("(none + {})", self.relation(&[Node], depth)),
            (Node, 2) => format!("({}.{})", self.reach(depth), self.relation(&[Node], depth)),
            (Node, _) => format!("({}.{})", self.relation(&[Node], depth), self.reach(depth)),
            (Int, 0 | 1) => {
                format!("(integer/{}[{}])", self.pick(&["min", "max"]), self.relation(&[Int], depth))
            }
            (Int, _) => format!("(plus[{}, 0])", self.integer(depth)),
            (Rank, 0) if self.has_ordering => self.pick(&["(order/first)", "(order/last)"]).to_owned(),
            (Rank, _) if self.has_ordering => {
                format!(
                    "(order/{}[{}])",
                    self.pick(&["nexts", "prevs", "min", "max"]),
                    self.relation(&[Rank], depth)
                )
            }
            _ => self.join(&[column], depth),
        }
    }

    /// A closure over nodes, to be joined with a set.
    pub fn reach(&mut self, depth: usize) -> String {
        let view = if self.rng.bool() {
            self.pick(&["left", "links", "(left + right)", "(~left)", "(~links)"]).to_owned()
        } else {
            self.relation(&[Node, Node], depth.min(1))
        };
        format!("({}{view})", self.pick(&["*", "^"]))
    }

    /// Something that holds every integer, alone or cut down again.
    fn infinite(&mut self, columns: &[ColumnType], depth: usize) -> String {
        let everything = match columns {
            [Int] => self.pick(&["Int", "Int", "(seq/Int)", "univ"]).to_owned(),
            [Int, Int] => {
                self.pick(&["iden", "(integer/next)", "(integer/prev)", "(^(integer/next))"]).to_owned()
            }
            [a, b] if a == b && self.rng.bool() => format!("(*{})", self.relation(columns, depth)),
            [a, b] if a == b => "iden".to_owned(),
            [_] | [_, _] if self.rng.bool() => {
                let seam = self.pick(&[("Int", Int), ("univ", Node), ("univ", Owner)]);
                return format!("({}.{})", seam.0, self.relation(&[&[seam.1], columns].concat(), depth));
            }
            _ => format!("({})", vec!["univ"; columns.len()].join(" -> ")),
        };
        match self.rng.u8(..4) {
            0 => format!("({everything} - {})", self.relation(columns, depth)),
            1 => format!("({everything} & {})", self.relation(columns, depth)),
            _ => everything,
        }
    }

    pub fn literal(&mut self) -> String {
        format!("({})", if self.one_in(8) { self.rng.i32(-8..=9) } else { self.rng.i32(0..=3) })
    }

    pub fn integer(&mut self, depth: usize) -> String {
        let Some(depth) = depth.checked_sub(1) else {
            return if self.one_in(3) { self.literal() } else { self.leaf(&[Int]) };
        };
        match self.rng.u8(..20) {
            0..=4 => {
                let columns = self.columns();
                format!("(#{})", self.relation(&columns, depth))
            }
            5..=8 => {
                let op = self.pick(&["plus", "plus", "minus", "minus", "mul", "div", "rem"]);
                format!("({op}[{}, {}])", self.integer(depth), self.integer(depth))
            }
            9..=11 => self.scoped(|this| {
                let columns = [this.column(), this.column()];
                let count = if this.one_in(5) { 2 } else { 1 };
                let decls: Vec<_> = columns[..count].iter().map(|&column| this.decl(column, depth)).collect();
                format!("(sum {} | {})", decls.join(", "), this.integer(depth))
            }),
            12 | 13 => format!("(int[{}])", self.relation(&[Int], depth)),
            14 => format!(
                "({} => int[{}] else int[{}])",
                self.formula(depth),
                self.integer(depth),
                self.integer(depth)
            ),
            15 if self.one_in(2) && self.use_unbounded() => {
                format!(
                    "({} {} rem[{}, 9])",
                    self.integer(depth),
                    self.pick(&["<<", ">>", ">>>"]),
                    self.integer(depth)
                )
            }
            15 => format!("({} {} {})", self.integer(depth), self.pick(&["<<", ">>"]), self.rng.u8(..4)),
            _ => self.integer(0),
        }
    }
}
