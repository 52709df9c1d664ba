//! Every lint, with its name and its summary.

/// Declares [`Lint`], with a name and a summary for each variant.
macro_rules! lints {
    ($($variant:ident $name:literal $summary:literal,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        pub enum Lint {
            $(#[doc = $summary] $variant,)*
        }

        const LINTS: &[(Lint, &str, &str)] = &[$((Lint::$variant, $name, $summary),)*];
    };
}

lints! {
    AlwaysEmpty "always-empty" "An expression that its types make always empty",
    DisjointComparison "disjoint-comparison" "A comparison whose sides have no type in common",
    WrongResult "wrong-result" "A function whose body has no type in common with its result",
    UnusedVariable "unused-variable" "A quantified or `let` variable that is never used",
    IgnoredMultiplicity "ignored-multiplicity" "Multiplicities that come out of a macro with arguments",
    AbsentNumber "absent-number" "A `lone` number that counts as 0 when it is absent",
    UnionOfNumbers "union-of-numbers" "`+` or `-` between single numbers under `=`",
    CountOfString "count-of-string" "`#` of a string, which is not its length",
    UnconstrainedVar "unconstrained-var" "An operation that says nothing of something `var`",
    UnusedPredicate "unused-predicate" "A predicate that nothing uses",
    StraySemicolon "stray-semicolon" "A `;` that ends a formula, and so means \"in the next state\"",
    Unchecked "unchecked" "A specification that a check would refuse, since it would check too little",
    UnknownLint "unknown-lint" "A comment that silences a lint that does not exist",
}

impl Lint {
    pub fn all() -> impl Iterator<Item = Self> {
        LINTS.iter().map(|&(lint, ..)| lint)
    }

    pub fn name(self) -> &'static str {
        LINTS[self as usize].1
    }

    pub fn summary(self) -> &'static str {
        LINTS[self as usize].2
    }

    /// The comment that silences it on its own line, or on the next one.
    pub fn silencer(self) -> String {
        format!("// embee: allow({})", self.name())
    }
}
