//! Finds the types of a heap that a name selects.
//!
//! Invariant: a name that selects a type selects its subtypes too. `Node` selects `demo.Node` and its
//! subclass `demo.Leaf`. If an unrelated `other.Node` also has objects, the name is ambiguous, and the
//! mapping must say `demo/Node`.

use embee_heap::{Heap, HeapFormat, TypeIndex};

use crate::names;

pub(crate) struct TypeLineages<'a> {
    pub heap: &'a Heap,
    /// By type: its name, then those of all its supertypes.
    lineages: Vec<Vec<&'a str>>,
}

/// The types that a name selects, with their subtypes.
#[derive(Clone, Debug, Default)]
pub(crate) struct Selection {
    pub types: Vec<TypeIndex>,
    /// The full names that fit, if they belong to unrelated types.
    pub rivals: Vec<String>,
    /// Those of the types whose objects are enum constants, each with the full name that fits.
    pub enums: Vec<(TypeIndex, String)>,
}

impl<'a> TypeLineages<'a> {
    pub fn new(heap: &'a Heap) -> Self {
        let lineage = |ty: &'a embee_heap::HeapType| [vec![ty.name()], heap.supertypes(ty)].concat();
        Self { heap, lineages: heap.types().iter().map(lineage).collect() }
    }

    /// What a name in the mapping selects.
    pub fn named(&self, pattern: &str, loosely: bool) -> Selection {
        self.select(pattern, loosely, |_, _| true)
    }

    pub fn named_at_best(&self, pattern: &str) -> Selection {
        at_best(|loosely| self.named(pattern, loosely))
    }

    pub fn spelled(&self, name: &str) -> Vec<TypeIndex> {
        let exact: Vec<_> =
            (0..self.lineages.len()).filter(|&ty| self.lineages[ty].contains(&name)).collect();
        if exact.is_empty() { self.named(name, false).types } else { exact }
    }

    /// What the full name of a type selects.
    pub fn exactly(&self, name: &str) -> Selection {
        let types = self.spelled(name);
        let enums = types.iter().filter(|&&ty| self.heap.types()[ty].constants().is_some());
        Selection { enums: enums.map(|&ty| (ty, name.to_owned())).collect(), types, rivals: Vec::new() }
    }

    /// What a signature's own name selects. `opened` are the types that the mapping names.
    pub fn by_default(&self, name: &str, opened: &[&str]) -> Selection {
        let is_opened = |ty: TypeIndex| {
            self.lineages[ty].iter().any(|name| {
                let outer = name.split('$').next().unwrap_or(name);
                opened.iter().any(|pattern| names::type_fits(outer, pattern, false))
            })
        };
        // A dump of a whole process has the runtime's own objects, which a capture leaves closed.
        let whole_process = self.heap.metadata().format == HeapFormat::Hprof;
        let admits = |ty: TypeIndex, fitting: &str| {
            let described = &self.heap.types()[ty];
            let is_bare = described.contents().is_some() && described.fields().next().is_none();
            if is_bare {
                !names::is_standard(fitting) && names::segments(fitting).len() > 1
            } else if described.constants().is_some() {
                // `sig Flag` does not mean every enum that extends Python's `Flag`.
                !names::is_standard(fitting) && !fitting.starts_with("enum.")
            } else {
                !whole_process || !names::is_standard(fitting) || is_opened(ty)
            }
        };
        at_best(|loosely| self.select(name, loosely, admits))
    }

    fn select(&self, pattern: &str, loosely: bool, admits: impl Fn(TypeIndex, &str) -> bool) -> Selection {
        let mut selection = Selection::default();
        let mut families: Vec<&str> = Vec::new();
        for (ty, lineage) in self.lineages.iter().enumerate() {
            // The most general name that fits, so that a subclass of the same simple name is no rival.
            let fits = |name: &&&str| names::type_fits(name, pattern, loosely) && admits(ty, name);
            let Some(&family) = lineage.iter().rev().find(fits) else { continue };
            selection.types.push(ty);
            let is_known = families.iter().any(|known| names::segments(known) == names::segments(family));
            let described = &self.heap.types()[ty];
            if described.constants().is_some() {
                selection.enums.push((ty, family.to_owned()));
            } else if !is_known && !described.objects().is_empty() {
                families.push(family);
            }
        }
        // A class goes before an unrelated enum of its name.
        selection.enums.retain(|(_, family)| families.is_empty() || families.contains(&family.as_str()));
        if families.len() > 1 {
            selection.rivals = families.into_iter().map(str::to_owned).collect();
        }
        selection
    }

    pub fn simple_names(&self) -> Vec<&'a str> {
        let mut simple: Vec<_> =
            self.lineages.iter().flatten().map(|name| names::simple_name(name)).collect();
        simple.sort_unstable();
        simple.dedup();
        simple
    }

    pub fn member_names(&self) -> Vec<&'a str> {
        let types = self.heap.types().iter();
        let mut members: Vec<_> = types.flat_map(|ty| ty.fields().map(|(name, _)| name)).collect();
        members.sort_unstable();
        members.dedup();
        members
    }
}

fn at_best(select: impl Fn(bool) -> Selection) -> Selection {
    Some(select(false)).filter(|exact| !exact.types.is_empty()).unwrap_or_else(|| select(true))
}

impl Selection {
    pub fn unambiguous(
        self,
        name: &str,
        span: embee_spec::Span,
    ) -> Result<Vec<TypeIndex>, embee_spec::Diagnostic> {
        let Some(first) = self.rivals.first() else { return Ok(self.types) };
        let message = format!("`{name}` names unrelated types: {}", names::listing(&self.rivals));
        let help = format!(
            "say which one in the mapping, with more of its name: \"{}\"",
            names::segments(first).join("/")
        );
        Err(embee_spec::Diagnostic::error(message).at(span, "").help(help))
    }
}
