//! Near names, for a name that was not found.

use crate::Diagnostic;

/// Up to three of the known names that are closest to `name`, if any is close enough to be meant.
pub fn nearest<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> Vec<&'a str> {
    let wanted = name.to_lowercase();
    let allowed = wanted.chars().count().div_ceil(3).min(4);
    let mut near: Vec<(usize, &str)> = known
        .into_iter()
        .filter(|other| {
            *other != name && other.len().abs_diff(name.len()) <= 4 * allowed && other.len() < 200
        })
        .map(|other| (strsim::osa_distance(&wanted, &other.to_lowercase()), other))
        .filter(|&(distance, _)| distance <= allowed && distance < wanted.chars().count())
        .collect();
    near.sort_unstable();
    near.dedup();
    let best = near.first().map(|&(distance, _)| distance);
    near.into_iter().filter(|&(distance, _)| Some(distance) == best).take(3).map(|(_, other)| other).collect()
}

impl Diagnostic {
    /// Adds "did you mean", if one of the known names is near.
    #[must_use]
    pub fn suggest<'a>(mut self, name: &str, known: impl IntoIterator<Item = &'a str>) -> Self {
        let near = nearest(name, known);
        if let Some(span) = self.span().filter(|span| (span.end - span.start) as usize == name.len()) {
            self = near.iter().fold(self, |diagnostic, &other| diagnostic.fix(span, other));
        }
        let near: Vec<String> = near.iter().map(|other| format!("`{other}`")).collect();
        if near.is_empty() { self } else { self.help(format!("did you mean {}?", near.join(" or "))) }
    }
}
