//! Chooses what to draw: the atoms at fault and their neighbourhood, found in a few scans of the state.

use std::sync::Arc;

use super::picture::{History, Picture, PictureEdge, PictureNode};
use embee_engine::{FoundViolation, show};
use embee_heap::Heap;
use embee_mapping::{Mapped, Mapping};
use embee_session::{DumpOutcome, LoadedState, ReadMembers, Speller};
use embee_spec::{SigKind, TypedSpec};
use embee_state::{Atom, State, StateValue};
use foldhash::{HashMap, HashSet};

/// A state this small is drawn whole; of a larger one, about half as much.
const SMALL_STATE: usize = 24;
const NEIGHBOURHOOD: usize = 14;
/// How many links away from the fault a neighbour may be.
const REACH: usize = 3;
const MAX_ATTRIBUTES: usize = 5;
const MAX_FIELDS: usize = 40;
/// At most this many conforming dumps get a picture, and as many failing ones. A new kind of violation always
/// gets one.
const PICTURES_KEPT: usize = 200;

#[derive(Default)]
pub(crate) struct Album {
    /// The previous dump's objects, its state, and which atom each object was.
    previous: Option<(Arc<Heap>, State, Vec<Option<Atom>>)>,
    counts: [usize; 2],
    illustrated: HashSet<String>,
}

impl Album {
    /// The next dump's picture, if the page has room for it.
    pub fn illustrate(&mut self, mapping: &Mapping, outcome: &DumpOutcome) -> Option<Picture> {
        let loaded = outcome.state.as_ref()?;
        let violations = &outcome.findings.violations;
        let is_novel =
            violations.iter().filter(|found| self.illustrated.insert(found.constraint.clone())).count() > 0;
        let count = &mut self.counts[usize::from(!violations.is_empty())];
        let has_room = is_novel || *count < PICTURES_KEPT;
        *count += usize::from(has_room);
        let picture = has_room.then(|| {
            let scene = DiagramScene::new(
                mapping.spec(),
                &loaded.observation.trace.states[0],
                loaded.mapped.as_ref(),
            );
            let atoms = scene.choose(violations, SMALL_STATE, NEIGHBOURHOOD);
            let mut picture = scene.draw(mapping, &atoms, violations);
            self.mark_changes(&scene, &atoms, &mut picture);
            picture
        });
        self.previous = loaded.mapped.as_ref().map(|mapped| {
            let atoms = (0..mapped.heap.object_count()).map(|object| mapped.atom(object)).collect();
            (Arc::clone(&mapped.heap), mapped.state.clone(), atoms)
        });
        picture
    }

    fn mark_changes(&self, scene: &DiagramScene<'_>, atoms: &[Atom], picture: &mut Picture) -> Option<()> {
        let ((heap, state, old_atoms), mapped) = (self.previous.as_ref()?, scene.mapped?);
        let earlier = |atom: Atom| old_atoms[heap.find(mapped.heap.id(mapped.object(atom)?))? as usize];
        let positions: HashMap<_, _> = atoms
            .iter()
            .enumerate()
            .filter_map(|(position, &atom)| Some((earlier(atom)?, position)))
            .collect();
        let mut is_object = vec![false; state.universe.atom_count() as usize];
        old_atoms.iter().flatten().for_each(|&atom| is_object[atom as usize] = true);
        let before = DiagramScene { spec: scene.spec, state, mapped: None, is_node: is_object }
            .contents(&positions, atoms.len());
        for (position, node) in picture.nodes.iter_mut().enumerate() {
            node.changed = !positions.values().any(|&kept| kept == position)
                || node.attributes != before.nodes[position].attributes;
        }
        let same = |a: &PictureEdge, b: &PictureEdge| (a.from, a.to, &a.label) == (b.from, b.to, &b.label);
        let removed: Vec<_> = before
            .edges
            .iter()
            .filter(|old| !picture.edges.iter().any(|edge| same(old, edge)))
            .cloned()
            .collect();
        for edge in picture.edges.iter_mut().filter(|edge| !before.edges.iter().any(|old| same(old, edge))) {
            edge.history = History::Added;
        }
        picture
            .edges
            .extend(removed.into_iter().map(|edge| PictureEdge { history: History::Removed, ..edge }));
        Some(())
    }
}

/// One step of a trace: all of it if it has at most `limit` atoms, and otherwise that many around the violations.
pub fn picture(
    mapping: &Mapping,
    loaded: &LoadedState,
    step: usize,
    violations: &[FoundViolation],
    limit: usize,
) -> Picture {
    let scene = DiagramScene::new(mapping.spec(), loaded.observation.trace.at(step), loaded.mapped.as_ref());
    scene.draw(mapping, &scene.choose(violations, limit, limit), violations)
}

struct DiagramScene<'a> {
    spec: &'a TypedSpec,
    state: &'a State,
    mapped: Option<&'a Mapped>,
    /// By atom. Constants and plain values are written inside the nodes that hold them.
    is_node: Vec<bool>,
}

/// A tuple as it is drawn: an arrow, or a line of text in its owner.
enum Drawn<'a> {
    Link { from: Atom, to: Atom, keys: &'a [StateValue] },
    Attribute { owner: Atom, rest: &'a [StateValue] },
}

impl<'a> DiagramScene<'a> {
    fn new(spec: &'a TypedSpec, state: &'a State, mapped: Option<&'a Mapped>) -> Self {
        let mut is_node = vec![false; state.universe.atom_count() as usize];
        for sig in spec.sig_ids().filter(|&sig| spec[sig].kind == SigKind::TopLevel) {
            let is_scaffolding = spec[sig].is_enum
                || spec.orderings.iter().any(|ordering| ordering.holder == sig)
                || spec[sig].label.ends_with("boolean/Bool");
            state[sig].for_each(|member| {
                if let Some(atom) = member[0].as_atom() {
                    is_node[atom as usize] =
                        mapped.map_or(!is_scaffolding, |mapped| mapped.object(atom).is_some());
                }
            });
        }
        Self { spec, state, mapped, is_node }
    }

    fn node(&self, value: StateValue) -> Option<Atom> {
        value.as_atom().filter(|&atom| self.is_node.get(atom as usize) == Some(&true))
    }

    fn for_each_drawn(&self, mut visit: impl FnMut(&str, Drawn<'_>)) {
        for field in self.spec.field_ids() {
            let name = &self.spec[field].name;
            self.state[field].for_each(|tuple| {
                let Some(owner) = self.node(tuple[0]) else { return };
                let (middle, last) = (&tuple[1..tuple.len() - 1], tuple[tuple.len() - 1]);
                let inner = if let [only] = middle { self.node(*only) } else { None };
                visit(
                    name,
                    match (inner, self.node(last)) {
                        // A graph's own edges join its nodes, not the graph.
                        (Some(from), Some(to)) => Drawn::Link { from, to, keys: &[] },
                        (None, Some(to)) => Drawn::Link { from: owner, to, keys: middle },
                        _ => Drawn::Attribute { owner, rest: &tuple[1..] },
                    },
                );
            });
        }
    }

    fn choose(&self, violations: &[FoundViolation], whole_up_to: usize, limit: usize) -> Vec<Atom> {
        let nodes = (0..).zip(&self.is_node).filter_map(|(atom, &is_node)| is_node.then_some(atom));
        if nodes.clone().nth(whole_up_to).is_none() {
            return nodes.collect();
        }
        let mut chosen = Vec::new();
        let blamed = violations
            .iter()
            .flat_map(|found| &found.explanation.atoms)
            .filter_map(|&value| self.node(value));
        blamed.for_each(|atom| {
            if chosen.len() < limit && !chosen.contains(&atom) {
                chosen.push(atom);
            }
        });
        let reach = if chosen.is_empty() { limit } else { REACH };
        if chosen.is_empty() {
            chosen.extend(self.starting_point());
        }
        let mut rounds = vec![usize::MAX; self.is_node.len()];
        chosen.iter().for_each(|&atom| rounds[atom as usize] = 0);
        for round in 0..reach {
            let before = chosen.len();
            self.for_each_drawn(|_, drawn| {
                let Drawn::Link { from, to, .. } = drawn else { return };
                for (near, far) in [(from, to), (to, from)] {
                    if chosen.len() < limit
                        && rounds[near as usize] == round
                        && rounds[far as usize] == usize::MAX
                    {
                        rounds[far as usize] = round + 1;
                        chosen.push(far);
                    }
                }
            });
            if chosen.len() == before || chosen.len() == limit {
                break;
            }
        }
        chosen.sort_unstable();
        chosen
    }

    /// A root of the dump, or else an atom of the rarest signature, which is likely to own the rest.
    fn starting_point(&self) -> Option<Atom> {
        let root = self.mapped.and_then(|mapped| {
            mapped.heap.roots().iter().find_map(|(_, word)| mapped.atom(word.as_object()?))
        });
        let mut sigs: Vec<_> = self.state.sigs.iter().collect();
        sigs.sort_by_key(|sig| sig.len());
        root.or_else(|| {
            sigs.into_iter().find_map(|sig| sig.cells().into_iter().find_map(|value| self.node(value)))
        })
    }

    /// The attributes of the atoms at these positions, and the links among them.
    fn contents(&self, positions: &HashMap<Atom, usize>, count: usize) -> Picture {
        let universe = &self.state.universe;
        let mut picture = Picture { nodes: vec![PictureNode::default(); count], ..Picture::default() };
        for sig in self.spec.sig_ids().filter(|&sig| matches!(self.spec[sig].kind, SigKind::Subset { .. })) {
            let members =
                positions.iter().filter(|&(&atom, _)| self.state[sig].contains(&[StateValue::atom(atom)]));
            members.for_each(|(_, &position)| {
                picture.nodes[position].attributes.push(self.spec[sig].name.clone())
            });
        }
        self.for_each_drawn(|name, drawn| match drawn {
            Drawn::Attribute { owner, rest } => {
                let Some(attributes) =
                    positions.get(&owner).map(|&position| &mut picture.nodes[position].attributes)
                else {
                    return;
                };
                match attributes.len().cmp(&MAX_ATTRIBUTES) {
                    std::cmp::Ordering::Less => {
                        attributes.push(format!("{name}: {}", show::tuple(universe, rest)))
                    }
                    std::cmp::Ordering::Equal => attributes.push("...".to_owned()),
                    std::cmp::Ordering::Greater => {}
                }
            }
            Drawn::Link { from, to, keys } => match (positions.get(&from), positions.get(&to)) {
                (Some(&from), Some(&to)) => {
                    let label = if keys.is_empty() {
                        name.to_owned()
                    } else {
                        format!("{name}[{}]", show::tuple(universe, keys))
                    };
                    let parallel =
                        picture.edges.iter().filter(|edge| (edge.from, edge.to) == (from, to)).count();
                    if parallel < MAX_ATTRIBUTES {
                        picture.edges.push(PictureEdge {
                            from,
                            to,
                            label,
                            at_fault: false,
                            history: History::Unchanged,
                        });
                    }
                }
                (Some(&shown), None) | (None, Some(&shown)) => picture.nodes[shown].has_more = true,
                (None, None) => {}
            },
        });
        picture
    }

    fn draw(&self, mapping: &Mapping, atoms: &[Atom], violations: &[FoundViolation]) -> Picture {
        let mut picture = self.contents(&atoms.iter().copied().zip(0..).collect(), atoms.len());
        picture.omitted = self.is_node.iter().filter(|&&is_node| is_node).count() - atoms.len();
        let explanations = || violations.iter().map(|found| &found.explanation);
        for (node, &atom) in picture.nodes.iter_mut().zip(atoms) {
            node.name = self.state.universe.label(StateValue::atom(atom));
            node.at_fault =
                explanations().any(|explanation| explanation.atoms.contains(&StateValue::atom(atom)));
            if let Some((mapped, object)) =
                self.mapped.and_then(|mapped| Some((mapped, mapped.object(atom)?)))
            {
                mapped.heap.type_of(object).name().clone_into(&mut node.type_name);
                node.fields = ReadMembers::new(mapping, mapped)
                    .fields(object)
                    .take(MAX_FIELDS)
                    .map(|(name, word)| (name.to_owned(), Speller::new(mapped).word(word)))
                    .collect();
            }
        }
        for edge in &mut picture.edges {
            let ends = (StateValue::atom(atoms[edge.from]), StateValue::atom(atoms[edge.to]));
            // An explanation that names no link blames those between its atoms.
            edge.at_fault = explanations().any(|explanation| match &explanation.edges[..] {
                [] => explanation.atoms.contains(&ends.0) && explanation.atoms.contains(&ends.1),
                edges => edges.contains(&ends),
            });
        }
        picture
    }
}
