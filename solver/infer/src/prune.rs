use crate::Fact;
pub fn without_implied(_d: &str, facts: Vec<Fact>) -> Vec<Fact> {
    crate::trial::with_distinct_names(facts)
}
