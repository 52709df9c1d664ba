//! Instance XML to a trace.

use std::sync::Arc;

use embee_spec::{FieldId, Kind, Ordering, SigId, SigKind, TypedSpec};
use foldhash::HashMap;

use super::document::{self, Element};
use super::matching::ElementMatching;
use super::{AtomLabel, MAX_BIT_WIDTH, XmlError, XmlFault};
use crate::{Atom, Integers, Part, Relation, State, StateValue, Trace, Universe};

/// Signatures and fields that the specification lacks are ignored. An ordering or a defined field
/// that the file lacks is left open; anything else that it lacks is an error.
pub fn read(spec: &TypedSpec, text: &str) -> Result<Trace, XmlError> {
    document::parse(text).and_then(|root| read_trace(spec, &root)).map_err(|fault| fault.placed(text))
}

fn read_trace(spec: &TypedSpec, root: &Element) -> Result<Trace, XmlFault> {
    let instances: Vec<_> = match &*root.name {
        "alloy" => root.children("instance").collect(),
        "instance" => vec![root],
        other => {
            return Err(root.fault(format!("Alloy's instance XML starts with `<alloy>`, not `<{other}>`")));
        }
    };
    let Some(&first) = instances.first() else {
        let reason =
            root.get("error").map(|error| format!("; it records the error {error:?}")).unwrap_or_default();
        return Err(root.fault(format!("the file has no `<instance>`{reason}")));
    };
    let (length, loop_start) = shape(first, instances.len())?;
    let reader = XmlReader::new(spec, &instances)?;
    let mut trace = Trace { states: Vec::new(), loop_start };
    for (step, &instance) in instances.iter().enumerate() {
        let state = reader.state(instance)?;
        if step >= length {
            // The Analyzer may write further laps of the loop.
            if (&state.sigs, &state.fields) != (&trace.at(step).sigs, &trace.at(step).fields) {
                return Err(
                    instance.fault("this step lies beyond `tracelength`, and does not repeat the loop")
                );
            }
            continue;
        }
        if let Some(name) = trace.states.first().and_then(|start| changed_static_part(spec, start, &state)) {
            return Err(instance.fault(format!("`{name}` changes at step {step}, but is not declared `var`")));
        }
        trace.states.push(state);
    }
    Ok(trace)
}

/// The number of steps, and where the loop starts.
fn shape(first: &Element, instances: usize) -> Result<(usize, usize), XmlFault> {
    let length = match first.number::<usize>("tracelength")? {
        None if instances > 1 => return Err(first.lacks("tracelength")),
        length => length.unwrap_or(1),
    };
    if !(1..=instances).contains(&length) {
        return Err(
            first.fault(format!("`tracelength` is {length}, but the file has {instances} `<instance>`"))
        );
    }
    let start = match (first.number::<usize>("looplength")?, first.number("backloop")?) {
        (Some(lap), stated) => {
            length.checked_sub(lap).filter(|&start| stated.is_none_or(|stated| stated == start))
        }
        (None, None) if length > 1 => return Err(first.lacks("looplength")),
        (None, stated) => Some(stated.unwrap_or(0)),
    };
    let start = start.filter(|&start| start < length);
    Ok((
        length,
        start.ok_or_else(|| first.fault(format!("the loop does not fit a trace of {length} steps")))?,
    ))
}

fn integers(instance: &Element) -> Result<Integers, XmlFault> {
    let bit_width = instance.number("bitwidth")?.ok_or_else(|| instance.lacks("bitwidth"))?;
    if bit_width > MAX_BIT_WIDTH {
        return Err(instance.fault(format!("`bitwidth` may be at most {MAX_BIT_WIDTH}")));
    }
    let max_seq = instance.number("maxseq")?.ok_or_else(|| instance.lacks("maxseq"))?;
    Ok(Integers::Wrapping { bit_width, max_seq })
}

fn changed_static_part(spec: &TypedSpec, before: &State, after: &State) -> Option<String> {
    let mut fields =
        spec.field_ids().filter(|&field| !spec[field].is_var && spec[field].definition.is_none());
    let mut sigs = spec.sig_ids().filter(|&sig| !spec[sig].is_var && !is_union(spec, sig));
    (sigs.find(|&sig| before[sig] != after[sig]).map(|sig| spec[sig].name.clone()))
        .or_else(|| fields.find(|&field| before[field] != after[field]).map(|field| spec.field_name(field)))
}

fn is_union(spec: &TypedSpec, sig: SigId) -> bool {
    matches!(spec[sig].kind, SigKind::Subset { exact: true, .. })
}

struct XmlReader<'a> {
    spec: &'a TypedSpec,
    universe: Arc<Universe>,
    integers: Integers,
    atoms: HashMap<&'a str, Atom>,
    /// The atoms that stand in for orderings' holders where the file has none, in their order.
    spare_holders: Vec<StateValue>,
}

impl<'a> XmlReader<'a> {
    fn new(spec: &'a TypedSpec, instances: &[&'a Element]) -> Result<Self, XmlFault> {
        let mut names = Vec::new();
        let mut atoms = HashMap::default();
        let sigs = instances.iter().flat_map(|instance| instance.children("sig"));
        for atom in
            sigs.filter(|sig| sig.children("type").next().is_none()).flat_map(|sig| sig.children("atom"))
        {
            let label = atom.require("label")?;
            if matches!(AtomLabel::of(label), AtomLabel::Atom) {
                atoms.entry(label).or_insert_with(|| {
                    names.push(label.to_owned());
                    names.len() as Atom - 1
                });
            }
        }
        let matching = ElementMatching::new(spec, instances[0])?;
        let mut spare_holders = Vec::new();
        for ordering in &spec.orderings {
            spare_holders.push(StateValue::atom(names.len() as Atom));
            if matching.sig(ordering.holder).is_none() {
                let mut candidates = (0..).map(|number| format!("{}${number}", spec[ordering.holder].label));
                names.extend(candidates.find(|name| !atoms.contains_key(name.as_str())));
            }
        }
        let universe = Arc::new(Universe::named(names));
        let reader = Self { spec, universe, integers: integers(instances[0])?, atoms, spare_holders };
        for &instance in &instances[1..] {
            let later = ElementMatching::new(spec, instance)?;
            let same_sigs = spec.sig_ids().all(|sig| later.sig(sig).is_some() == matching.sig(sig).is_some());
            if !same_sigs || integers(instance)? != reader.integers {
                return Err(instance.fault("this step has other signatures or integers than the first"));
            }
        }
        Ok(reader)
    }

    fn state(&self, instance: &'a Element) -> Result<State, XmlFault> {
        let spec = self.spec;
        let matching = ElementMatching::new(spec, instance)?;
        let mut state = State::empty(spec, self.universe.clone(), self.integers);
        for sig in spec.sig_ids() {
            state.sigs[sig.index()] = match matching.sig(sig) {
                Some(element) => self.members(&matching.family(element))?,
                None => {
                    self.absent_sig(sig, &state).ok_or_else(|| self.lacks_sig(sig, instance, &matching))?
                }
            };
        }
        self.check_top_level(&state, &matching)?;
        for field in spec.field_ids() {
            match matching.field(spec, field) {
                Some(element) => state.fields[field.index()] = self.tuples(field, element)?,
                None if self.fill_absent_field(field, &mut state) => {}
                None => {
                    let place = matching.sig(spec[field].owner).unwrap_or(instance);
                    return Err(
                        place.fault(format!("the instance has no field `{}`", spec.field_name(field)))
                    );
                }
            }
        }
        let mut strings = self.members(matching.strings().as_slice())?.cells();
        for relation in state.sigs.iter().chain(&state.fields) {
            relation.for_each(|tuple| strings.extend(tuple));
        }
        strings.retain(|value| value.as_atom().is_none() && !value.is_integer());
        state.strings = Relation::from_cells(1, strings);
        Ok(state)
    }

    fn value(&self, atom: &Element) -> Result<StateValue, XmlFault> {
        let label = atom.require("label")?;
        match (AtomLabel::of(label), self.integers) {
            (AtomLabel::Text(text), _) => Ok(self.universe.string(text)),
            (AtomLabel::Integer, Integers::Wrapping { bit_width, .. }) => {
                let half = (1_i64 << bit_width) / 2;
                let number = label.parse().ok().filter(|number| (-half..half).contains(number));
                let misfit = || atom.fault(format!("{label:.40} does not fit the bit width of {bit_width}"));
                number.and_then(StateValue::small).ok_or_else(misfit)
            }
            _ => match self.atoms.get(label) {
                Some(&atom) => Ok(StateValue::atom(atom)),
                None => Err(atom.fault(format!("no signature has the atom {label:?}"))),
            },
        }
    }

    fn members(&self, sigs: &[&Element]) -> Result<Relation, XmlFault> {
        let atoms = sigs.iter().flat_map(|sig| sig.children("atom"));
        Ok(Relation::from_cells(1, atoms.map(|atom| self.value(atom)).collect::<Result<_, _>>()?))
    }

    fn tuples(&self, field: FieldId, element: &Element) -> Result<Relation, XmlFault> {
        let arity = self.spec[field].columns.len() + 1;
        let mut cells = Vec::new();
        for tuple in element.children("tuple") {
            tuple.allow_only(&["atom"])?;
            let length = tuple.children("atom").count();
            if length != arity {
                let name = self.spec.field_name(field);
                return Err(tuple.fault(format!("`{name}` has {arity} columns, but this tuple has {length}")));
            }
            for atom in tuple.children("atom") {
                cells.push(self.value(atom)?);
            }
        }
        Ok(Relation::from_cells(arity, cells))
    }

    fn absent_sig(&self, sig: SigId, state: &State) -> Option<Relation> {
        if let Some(index) = self.spec.orderings.iter().position(|ordering| ordering.holder == sig) {
            return Some(Relation::singleton(self.spare_holders[index]));
        }
        let SigKind::Subset { parents, exact: true } = &self.spec[sig].kind else { return None };
        let members =
            |parent: &Kind| if let Kind::Sig(parent) = *parent { Some(state[parent].cells()) } else { None };
        Some(Relation::from_cells(1, parents.iter().map(members).collect::<Option<Vec<_>>>()?.concat()))
    }

    fn lacks_sig(&self, sig: SigId, instance: &Element, matching: &ElementMatching) -> XmlFault {
        let label = &self.spec[sig].label;
        let near = embee_spec::nearest(label, matching.labels());
        let hint = near.first().map(|near| format!("; it has {near:?}")).unwrap_or_default();
        instance.fault(format!("the instance has no signature `{label}`{hint}"))
    }

    /// Whether the field may be absent.
    fn fill_absent_field(&self, field: FieldId, state: &mut State) -> bool {
        let ordering =
            self.spec.orderings.iter().find(|ordering| [ordering.first, ordering.next].contains(&field));
        match ordering.and_then(|ordering| self.declared_order(ordering, state)) {
            Some([first, next]) => {
                state.fields[field.index()] =
                    if state[field].arity() == first.arity() { first } else { next };
            }
            None if ordering.is_some() || self.spec[field].definition.is_some() => {
                state.open.push(Part::Field(field))
            }
            None => return false,
        }
        true
    }

    /// `First` and `Next` of an enum, whose order is that of its declaration.
    fn declared_order(&self, ordering: &Ordering, state: &State) -> Option<[Relation; 2]> {
        let Kind::Sig(parent) = ordering.elements else { return None };
        let holder = *state[ordering.holder].cells().first().filter(|_| self.spec[parent].is_enum)?;
        let order: Vec<_> =
            self.spec.extensions(parent).flat_map(|constant| state[constant].cells()).collect();
        Some([
            Relation::from_tuples(2, order.first().map(|&first| [holder, first])),
            Relation::from_tuples(3, order.windows(2).map(|pair| [holder, pair[0], pair[1]])),
        ])
    }

    /// Top-level signatures must be disjoint. No constraint states that, so a check would not report it.
    fn check_top_level(&self, state: &State, matching: &ElementMatching) -> Result<(), XmlFault> {
        let mut owners = HashMap::default();
        for sig in self.spec.top_level_sigs() {
            let Some(element) = matching.sig(sig) else { continue };
            for member in state[sig].cells() {
                let other = match member.as_atom() {
                    Some(atom) => owners.insert(atom, self.spec[sig].name.as_str()),
                    None => Some(if member.is_integer() { "Int" } else { "String" }),
                };
                if let Some(other) = other {
                    let (atom, name) = (self.universe.name(member), &self.spec[sig].name);
                    return Err(element
                        .fault(format!("{atom:?} is in both `{other}` and `{name}`, which are disjoint")));
                }
            }
        }
        Ok(())
    }
}
