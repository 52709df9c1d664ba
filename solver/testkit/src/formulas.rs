//! Random formulas.

use crate::generator::ColumnType::{Color, Int, Node, Rank};
use crate::generator::FormulaGenerator;

/// Deeper nests of quantifiers cost the reference evaluator too much.
const MAX_VARIABLES: usize = 5;

impl FormulaGenerator {
    pub fn formula(&mut self, depth: usize) -> String {
        let Some(inner) = depth.checked_sub(1) else { return self.elementary(0) };
        if self.options.temporal && self.one_in(3) {
            return self.temporal(inner);
        }
        match self.rng.u8(..24) {
            0..=4 => {
                let op = self.pick(&["and", "and", "or", "or", "implies", "implies", "iff"]);
                format!("({} {op} {})", self.formula(inner), self.formula(inner))
            }
            5 | 6 => format!("(not {})", self.formula(inner)),
            7..=11 if self.variables.len() < MAX_VARIABLES => self.quantified(depth),
            12 => format!(
                "({} implies {} else {})",
                self.formula(inner),
                self.formula(inner),
                self.formula(inner)
            ),
            13 => self.with_let(inner, |this| this.formula(inner)),
            14 if !self.predicates.is_empty() => {
                let predicate = self.pick(&self.predicates.clone());
                format!("{predicate}[{}, {}]", self.relation(&[Node], inner), self.relation(&[Node], inner))
            }
            15 | 16 if self.options.higher_order && self.variables.len() < 2 => self.over_sets(inner),
            _ => self.elementary(depth),
        }
    }

    fn elementary(&mut self, depth: usize) -> String {
        let columns = self.columns();
        match self.rng.u8(..20) {
            0..=5 => format!(
                "({} {})",
                self.pick(&["no", "some", "some", "lone", "one"]),
                self.relation(&columns, depth)
            ),
            6..=13 => {
                let op = self.pick(&["in", "in", "!in", "=", "!="]);
                format!("({} {op} {})", self.relation(&columns, depth), self.relation(&columns, depth))
            }
            14 => self.rare(depth),
            _ => format!("({} {} {})", self.integer(depth), self.comparison(), self.integer(depth)),
        }
    }

    pub fn comparison(&mut self) -> &'static str {
        self.pick(&["<", "=<", ">", ">=", "=", "!="])
    }

    fn rare(&mut self, depth: usize) -> String {
        let depth = depth.min(1);
        let [a, b, c] = [(); 3].map(|()| self.relation(&[Node], depth));
        match self.rng.u8(..5) {
            3 => self.pick(&["{}", "(not {})"]).to_owned(),
            0 => format!("disj[{a}, {b}, {c}]"),
            1 if self.has_ordering => {
                let op = self.pick(&["lt", "lte", "gt", "gte"]);
                format!("order/{op}[{}, {}]", self.relation(&[Rank], depth), self.relation(&[Rank], depth))
            }
            2 => format!("pred/totalOrder[{a}, {b}, {}]", self.relation(&[Node, Node], depth)),
            _ => {
                let [from, to] = [(); 2].map(|()| self.pick(&["", "lone", "one", "some"]));
                format!("({} in {a} {from} -> {to} {b})", self.relation(&[Node, Node], depth))
            }
        }
    }

    pub fn quantifier(&mut self) -> &'static str {
        self.pick(&["all", "all", "all", "some", "some", "no", "lone", "one"])
    }

    pub fn quantified(&mut self, depth: usize) -> String {
        let inner = depth.saturating_sub(1);
        let quantifier = self.quantifier();
        self.scoped(|this| {
            let column = this.column();
            let decls = match this.rng.u8(..12) {
                0 | 1 => {
                    let domain = this.domain(column, inner);
                    let disj = this.pick(&["disj ", ""]);
                    format!("{disj}{}, {}: {domain}", this.declare(&[column]), this.declare(&[column]))
                }
                2..=4 => {
                    let second = this.column();
                    format!("{}, {}", this.decl(column, inner), this.decl(second, inner))
                }
                5 if this.use_unbounded() => return this.over_integers(quantifier, inner),
                _ => this.decl(column, inner),
            };
            format!("({quantifier} {decls} | {})", this.formula(inner))
        })
    }

    /// Over `Int`, with a guard that bounds the variable.
    fn over_integers(&mut self, quantifier: &str, depth: usize) -> String {
        let (low, high) = (self.literal(), self.relation(&[Node], 0));
        let listed = self.relation(&[Int], depth.min(1));
        let i = self.declare(&[Int]);
        let guard = match self.rng.u8(..5) {
            0 => format!("{i} in {listed}"),
            1 => format!("some {i}.(Owner.slots)"),
            2 => format!("{i} > {low} and plus[{i}, 1] < #{high}"),
            _ => format!("{i} >= {low} and {i} < #{high}"),
        };
        let link = if quantifier == "all" { "implies" } else { "and" };
        format!("({quantifier} {i}: Int | ({guard}) {link} {})", self.formula(depth))
    }

    fn over_sets(&mut self, depth: usize) -> String {
        self.is_unbounded = true;
        let (bound, columns) = if self.one_in(4) {
            (format!("Marked -> {} Color", self.pick(&["", "lone", "one"])), vec![Node, Color])
        } else {
            (
                format!("{} {}", self.pick(&["set", "set", "some", "lone"]), self.domain(Node, depth)),
                vec![Node],
            )
        };
        let quantifier = self.pick(&["some", "some", "all", "no"]);
        self.scoped(|this| {
            format!("({quantifier} {}: {bound} | {})", this.declare(&columns), this.formula(depth))
        })
    }

    fn temporal(&mut self, depth: usize) -> String {
        if self.one_in(3) {
            let op = self.pick(&["until", "releases", "since", "triggered", ";"]);
            return format!("({} {op} {})", self.formula(depth), self.formula(depth));
        }
        let op = self.pick(&[
            "always",
            "always",
            "eventually",
            "eventually",
            "after",
            "before",
            "once",
            "historically",
        ]);
        format!("({op} {})", self.formula(depth))
    }
}
