//! Which classes hold a structure that is worth a specification.
//!
//! The class whose dumps have the most objects comes first. A class whose instances occur in those dumps is
//! already covered, and is passed over. So of `Shop`, `Order` and `Clock`, where a shop holds orders, the choice
//! is `Shop` and then `Clock`.

use std::collections::BTreeSet;

use embee_heap::Heap;
use embee_mapping::simple_name;

/// One dump shows nothing of what stays true.
const FEWEST_DUMPS: usize = 3;

#[derive(Clone, Debug, Default)]
pub struct RankedClass {
    pub class: String,
    pub dumps: usize,
    pub most_objects: usize,
    /// Some dump was cut off, so the class reaches too much of the program.
    pub is_too_large: bool,
    types: BTreeSet<String>,
}

pub struct ClassRanking(Vec<RankedClass>);

impl ClassRanking {
    pub fn new(classes: &[String]) -> Self {
        Self(
            classes
                .iter()
                .map(|class| RankedClass { class: class.clone(), ..RankedClass::default() })
                .collect(),
        )
    }

    /// Takes a dump of the class at this position.
    pub fn add(&mut self, position: usize, heap: &Heap) {
        let ranked = &mut self.0[position];
        ranked.dumps += 1;
        ranked.most_objects = ranked.most_objects.max(heap.object_count() as usize);
        ranked.is_too_large |= heap.metadata().truncated;
        let present = heap.types().iter().filter(|ty| !ty.objects().is_empty() && ty.constants().is_none());
        let names =
            present.flat_map(|ty| std::iter::once(ty.name()).chain(ty.supers().iter().map(String::as_str)));
        ranked.types.extend(names.map(|name| simple_name(name).to_owned()));
    }

    /// The classes that no other covers, the largest first.
    pub fn choose(mut self) -> Vec<RankedClass> {
        self.0.retain(|ranked| ranked.dumps >= FEWEST_DUMPS && !ranked.is_too_large);
        self.0.sort_by_key(|ranked| std::cmp::Reverse((ranked.most_objects, ranked.dumps)));
        let mut chosen: Vec<RankedClass> = Vec::new();
        for ranked in self.0 {
            if !chosen.iter().any(|earlier| earlier.types.contains(&ranked.class)) {
                chosen.push(ranked);
            }
        }
        chosen
    }
}
