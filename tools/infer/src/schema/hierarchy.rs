//! A signature for each type, under its supertypes or under a parent that its uses suggest.

use std::collections::BTreeSet;

use embee_mapping::is_alike;

use super::{InferredSig, Schema, SigIndex};
use crate::names;
use crate::survey::DumpSurvey;

const LIBRARY_PREFIXES: [&str; 13] = [
    "java.",
    "javax.",
    "jdk.",
    "sun.",
    "builtins.",
    "abc.",
    "collections.abc.",
    "typing.",
    "_thread.",
    "threading.",
    "core::",
    "alloc::",
    "std::",
];
const LIBRARY_TYPES: [&str; 11] =
    ["object", "Object", "type", "module", "method", "function", "Function", "dict", "list", "tuple", "str"];

fn is_library(type_name: &str) -> bool {
    LIBRARY_TYPES.contains(&type_name) || LIBRARY_PREFIXES.iter().any(|prefix| type_name.starts_with(prefix))
}

impl Schema {
    pub(super) fn add_hierarchy(&mut self, survey: &DumpSurvey) {
        let has_own_types = survey.types.keys().any(|name| !is_library(name));
        let types: BTreeSet<_> = survey
            .types
            .keys()
            .map(String::as_str)
            .filter(|name| !has_own_types || !is_library(name))
            .collect();
        let named: Vec<_> = types.iter().copied().chain(shared_supertypes(survey, &types)).collect();
        for &type_name in &named {
            let own = names::last_part(type_name);
            let is_unique = survey
                .types
                .keys()
                .map(String::as_str)
                .chain(named.iter().copied())
                .all(|other| other == type_name || !is_alike(names::last_part(other), own));
            match names::spelled(&names::capitalised(own)).filter(|_| is_unique) {
                Some(name) => self.add_sig(name, Some(type_name), false),
                None => self
                    .left_out
                    .push(format!("{type_name}: its name is not unique, or not one that Alloy allows")),
            }
        }
        for (type_name, found) in &survey.types {
            self.taken.claim(names::last_part(type_name));
            found.supers.iter().for_each(|name| _ = self.taken.claim(names::last_part(name)));
        }
        self.link_parents(survey);
        for contents in survey
            .types
            .values()
            .flat_map(|found| &found.fields)
            .flat_map(|(_, field)| [&field.keys, &field.values])
        {
            self.unite(&contents.types);
        }
        self.mark_singletons(survey);
    }

    pub(super) fn add_sig(&mut self, name: String, type_name: Option<&str>, is_abstract: bool) {
        self.sigs.push(InferredSig {
            name,
            parent: None,
            type_name: type_name.map(str::to_owned),
            is_abstract,
            is_one: false,
            line: None,
            is_dropped: false,
        });
    }

    pub(super) fn sig_of(&self, type_name: &str) -> Option<SigIndex> {
        self.sigs.iter().position(|sig| sig.type_name.as_deref() == Some(type_name))
    }

    /// Along each type's supertypes, the one with fewer subtypes is the child.
    fn link_parents(&mut self, survey: &DumpSurvey) {
        for (type_name, found) in &survey.types {
            let mut supers: Vec<_> = found.supers.iter().filter(|&name| name != type_name).collect();
            supers.sort_by_key(|name| subtypes(survey, name).len());
            let chain: Vec<_> =
                [type_name].into_iter().chain(supers).filter_map(|name| self.sig_of(name)).collect();
            for pair in chain.windows(2) {
                if self.sigs[pair[0]].parent.is_none() && self.ancestry(pair[1]).all(|sig| sig != pair[0]) {
                    self.sigs[pair[0]].parent = Some(pair[1]);
                }
            }
        }
    }

    /// Types that meet in one field get a common parent.
    fn unite(&mut self, types: &BTreeSet<String>) {
        let families: BTreeSet<_> =
            types.iter().filter_map(|name| self.sig_of(name)).map(|sig| self.family(sig)).collect();
        if families.len() > 1 {
            let names: Vec<_> = families.iter().map(|&sig| self.sigs[sig].name.as_str()).collect();
            let name = self.taken.fresh(&if names.len() == 2 { names.join("Or") } else { "Item".to_owned() });
            self.add_sig(name, None, true);
            families.into_iter().for_each(|sig| self.sigs[sig].parent = Some(self.sigs.len() - 1));
        }
    }

    /// One object in every dump, which nothing refers to, is the structure's owner.
    fn mark_singletons(&mut self, survey: &DumpSurvey) {
        let fields = || survey.types.values().flat_map(|found| &found.fields);
        for (type_name, found) in
            survey.types.iter().filter(|(_, found)| found.dumps_with_one == survey.dumps)
        {
            let is_referred_to = fields().any(|(_, field)| {
                field.values.types.contains(type_name) || field.keys.types.contains(type_name)
            });
            let is_leaf = |&sig: &SigIndex| self.sigs.iter().all(|other| other.parent != Some(sig));
            if let Some(sig) = self.sig_of(type_name).filter(is_leaf) {
                self.sigs[sig].is_one = !is_referred_to && !found.fields.is_empty();
            }
        }
    }
}

fn subtypes<'a>(survey: &'a DumpSurvey, name: &str) -> BTreeSet<&'a str> {
    let below = survey
        .types
        .iter()
        .filter(|(own, found)| *own == name || found.supers.iter().any(|other| other == name));
    below.map(|(own, _)| own.as_str()).collect()
}

/// Supertypes without objects that group several types. They are not abstract, since another run may have a
/// subtype that these dumps lack. Signatures form a tree, so one that cuts
/// across another, as an interface may, is passed over.
fn shared_supertypes<'a>(survey: &'a DumpSurvey, types: &BTreeSet<&'a str>) -> Vec<&'a str> {
    let mut groups: Vec<_> = types.iter().map(|name| subtypes(survey, name)).collect();
    let mut chosen = Vec::new();
    for name in types.iter().flat_map(|&name| &survey.types[name].supers).filter(|name| !is_library(name)) {
        let group = subtypes(survey, name);
        let nests = |other: &BTreeSet<&str>| {
            *other != group
                && (other.is_disjoint(&group) || other.is_subset(&group) || other.is_superset(&group))
        };
        if group.len() > 1 && groups.iter().all(nests) {
            groups.push(group);
            chosen.push(name.as_str());
        }
    }
    chosen
}
