//! Drafts the recipe of a line, by following each thing that the mapping reads to the holes where it ends.
//!
//! The invariant is that a hole which anything reads is either fixed, or is read only by outputs. An output is kept
//! only if it gives, for this line, just what the mapping gave. For `Root.cents = "mul[this.price.total, 100]"`,
//! the hole of `total` feeds one output. For `Root.size = "#this.price.raw/keys"`, all holes in `price` are fixed.

use embee_heap::{Filling, HeapFormat, HoleValue, Id, ObjectIndex, StencilHole, Word, WordKind};
use embee_spec::{FieldId, SigId};
use embee_state::{Atom, StateValue};
use foldhash::HashMap;

use super::{AtomRecipe, Calculation, LineRecipe, LineValues, Output, ScalarColumn};
use crate::member::Member;
use crate::plan::{Merging, SigSource, ValueSource};
use crate::raw::{PathStart, ScalarExpr};
use crate::reader::Item;
use crate::{Identity, Mapped, names};

/// Where a path ends.
#[derive(Clone, Copy)]
enum PathEnd {
    Absent,
    Hole(usize),
    /// An object, or an array that is no hole.
    Compound(Word),
    /// Whatever it may read has been fixed.
    Fixed,
}

struct RecipeDrafter<'a> {
    mapped: &'a Mapped,
    line: &'a [Filling<'a>],
    holes: HashMap<(ObjectIndex, &'a str), usize>,
    is_fixed: Vec<bool>,
    outputs: Vec<Output>,
    /// For each cell that holds a string or a number as an atom: that atom, and its hole.
    value_atoms: Vec<(Atom, usize)>,
    /// Some field may find an object by its key, so no key may change.
    has_lookups: bool,
}

impl Mapped {
    /// For the line that this was mapped from, with the holes of its stencil. Unless `may_vary`, every hole that is
    /// read is fixed. `None` if the mapping may depend on the line in some way that is not followed here.
    pub fn line_recipe(
        &self,
        holes: &[StencilHole],
        line: &[Filling<'_>],
        may_vary: bool,
    ) -> Option<LineRecipe> {
        let (plan, rules) = (&self.census.plan, &self.census.rules);
        let is_plain = self.heap.metadata().format == HeapFormat::PlainJson
            && rules.equals.is_empty()
            && rules.orders.is_empty()
            && rules.lengths.is_empty()
            && !plan.sigs.iter().any(|sig| matches!(sig, SigSource::Expression(_)))
            && self.defects.is_empty()
            && self.unknown.is_empty();
        is_plain.then_some(())?;
        let places = holes.iter().enumerate().map(|(position, hole)| {
            Some(((self.heap.find(Id::Int(hole.object.into()))?, hole.member.as_str()), position))
        });
        let mut drafter = RecipeDrafter {
            mapped: self,
            line,
            holes: places.collect::<Option<_>>()?,
            is_fixed: vec![false; holes.len()],
            outputs: Vec::new(),
            value_atoms: Vec::new(),
            has_lookups: false,
        };
        drafter.read_signatures();
        drafter.read_fields()?;
        drafter.name_value_atoms();
        drafter.read_keys()?;
        // An order of numbers or strings is a relation over those that the state has.
        let orders_values =
            rules.spec.orderings.iter().any(|it| !matches!(it.elements, embee_spec::Kind::Sig(_)));
        let RecipeDrafter { mut is_fixed, mut outputs, .. } = drafter;
        if !may_vary || orders_values {
            outputs.drain(..).flat_map(|output| output.holes()).for_each(|hole| is_fixed[hole] = true);
        }
        Some(LineRecipe { fixed: (0..holes.len()).filter(|&hole| is_fixed[hole]).collect(), outputs })
    }
}

impl<'a> RecipeDrafter<'a> {
    fn atoms(&self, sig: SigId) -> impl Iterator<Item = Atom> + use<> {
        self.mapped.state[sig].cells().into_iter().filter_map(StateValue::as_atom)
    }

    fn expression(&self, source: &ValueSource) -> Option<ScalarExpr> {
        match source {
            ValueSource::Member(member) => Some(ScalarExpr::Path(PathStart::Owner, vec![member.clone()])),
            ValueSource::This => Some(ScalarExpr::Path(PathStart::Owner, Vec::new())),
            ValueSource::Expression(query) => self.mapped.census.plan.program.as_ref()?.scalar_expr(query),
        }
    }

    fn end_of(&self, object: ObjectIndex, name: &'a str, word: Word) -> PathEnd {
        self.holes.get(&(object, name)).map_or(PathEnd::Compound(word), |&hole| PathEnd::Hole(hole))
    }

    /// Fixes the holes at and under the end of a path, except within the `spared` objects. Returns whether it met
    /// anything but those.
    fn fix(&mut self, end: PathEnd, spared: &[ObjectIndex]) -> bool {
        let (mapped, mut has_met) = (self.mapped, false);
        match end {
            PathEnd::Absent => return false,
            PathEnd::Fixed => {}
            PathEnd::Hole(hole) => self.is_fixed[hole] = true,
            PathEnd::Compound(word) => match word.as_object() {
                Some(object) if spared.contains(&object) => return false,
                Some(object) => {
                    for (name, word) in mapped.heap.fields(object) {
                        self.fix(self.end_of(object, name, word), spared);
                    }
                }
                None if word.kind() == WordKind::List => {
                    for &item in mapped.heap.items(word) {
                        has_met |= self.fix(PathEnd::Compound(item), spared);
                    }
                    return has_met;
                }
                None => {}
            },
        }
        true
    }

    /// Fixes each member of the object that the name could mean.
    fn fix_namesakes(&mut self, object: ObjectIndex, member: &Member) -> PathEnd {
        let (heap, mut end) = (&self.mapped.heap, PathEnd::Absent);
        let stored = member.column(heap, heap.type_index(object)).map(|(name, _)| name);
        for (name, word) in heap.fields(object) {
            if stored == Some(name) || names::fits_member(name, &member.name) {
                self.fix(self.end_of(object, name, word), &[]);
                end = PathEnd::Fixed;
            }
        }
        end
    }

    fn follow(&mut self, start: &PathStart, members: &[Member], owner: Option<ObjectIndex>) -> PathEnd {
        let heap = &self.mapped.heap;
        let starts: Vec<_> = match start {
            PathStart::Owner => owner.into_iter().collect(),
            PathStart::Types(types) => types.iter().flat_map(|&ty| heap.types()[ty].objects()).collect(),
        };
        let ends: Vec<_> = starts.into_iter().map(|object| self.follow_from(object, members)).collect();
        match ends[..] {
            [] => PathEnd::Absent,
            [only] => only,
            _ => {
                for end in ends {
                    self.fix(end, &[]);
                }
                PathEnd::Fixed
            }
        }
    }

    fn follow_from(&mut self, object: ObjectIndex, members: &[Member]) -> PathEnd {
        let (heap, mut end) = (&self.mapped.heap, PathEnd::Compound(Word::object(object)));
        for member in members {
            let object = if let PathEnd::Compound(word) = end { word.as_object() } else { None };
            let Some(object) = object else {
                return if self.fix(end, &[]) { PathEnd::Fixed } else { PathEnd::Absent };
            };
            let stored = member
                .column(heap, heap.type_index(object))
                .map(|(name, _)| (name, heap.field(object, name)));
            end = match stored.filter(|&(_, word)| word != Word::ABSENT) {
                Some((name, word)) => self.end_of(object, name, word),
                None => self.fix_namesakes(object, member),
            };
        }
        end
    }

    fn is_absent(&mut self, expr: &ScalarExpr, owner: Option<ObjectIndex>) -> bool {
        matches!(expr, ScalarExpr::Path(start, members) if matches!(self.follow(start, members, owner), PathEnd::Absent))
    }

    fn calculation(&mut self, expr: &ScalarExpr, owner: Option<ObjectIndex>) -> Option<Calculation> {
        match expr {
            ScalarExpr::Path(start, members) => match self.follow(start, members, owner) {
                PathEnd::Hole(hole) => Some(Calculation::Hole(hole)),
                _ => None,
            },
            ScalarExpr::Literal(literal) => Some(Calculation::Literal(literal.clone())),
            ScalarExpr::Builtin(builtin, args) => {
                let args = args.iter().map(|arg| self.calculation(arg, owner)).collect::<Option<_>>()?;
                Some(Calculation::Builtin(*builtin, args))
            }
            ScalarExpr::Union(sides) => {
                let absent = sides.iter().position(|side| self.is_absent(side, owner))?;
                self.calculation(&sides[1 - absent], owner)
            }
            ScalarExpr::Other(_) => None,
        }
    }

    /// Sees to it that the expression has the same value in every line of the recipe.
    fn hold_still(&mut self, expr: &ScalarExpr, owner: Option<ObjectIndex>) {
        if let ScalarExpr::Builtin(builtin, _) = expr
            && builtin.result().is_none()
            && let Some(test) = self.calculation(expr, owner)
            && let Some(outcome) = test.value(self.line, &self.mapped.state.universe)
        {
            return self.outputs.push(Output::Test { test, outcome });
        }
        if let ScalarExpr::Path(start, members) = expr {
            let end = self.follow(start, members, owner);
            self.fix(end, &[]);
        }
        expr.operands().iter().for_each(|operand| self.hold_still(operand, owner));
    }

    /// Fixes what decides which objects are atoms, and of which signatures.
    fn read_signatures(&mut self) {
        let mapped = self.mapped;
        let (plan, spec) = (&mapped.census.plan, &mapped.census.rules.spec);
        for sig in &plan.sigs {
            if let SigSource::Flag(member) | SigSource::Tagged(member, _) = sig {
                for object in 0..mapped.heap.object_count() {
                    self.fix_namesakes(object, member);
                }
            }
        }
        for top in spec.top_level_sigs().filter(|top| plan.families[top.index()].merging != Merging::Never) {
            for object in self.atoms(top).filter_map(|atom| mapped.object(atom)) {
                self.fix(PathEnd::Compound(Word::object(object)), &[]);
            }
        }
    }

    fn read_fields(&mut self) -> Option<()> {
        let mapped = self.mapped;
        let spec = &mapped.census.rules.spec;
        for (field, source) in spec.field_ids().zip(&mapped.census.plan.fields) {
            let Some(source) = source else { continue };
            let (expr, tuples) = (self.expression(source)?, mapped.state[field].tuples());
            for owner in self.atoms(spec[field].owner) {
                let own = tuples.iter().filter(|tuple| tuple[0] == StateValue::atom(owner));
                let cells: Vec<_> = own.flat_map(|tuple| &tuple[1..]).copied().collect();
                if self.let_vary(field, owner, &expr, &cells).is_none() {
                    self.fix_field(field, owner, &expr, &cells);
                }
            }
        }
        Some(())
    }

    /// Adds an output for the owner's cells in the field, if they are just what some holes give.
    fn let_vary(
        &mut self,
        field: FieldId,
        owner: Atom,
        expr: &ScalarExpr,
        cells: &[StateValue],
    ) -> Option<()> {
        let mapped = self.mapped;
        let [target] = &mapped.census.rules.targets[field.index()][..] else { return None };
        let value = self.calculation(expr, mapped.object(owner))?;
        if let (&Calculation::Hole(hole), &[cell], &[top]) = (&value, cells, &target.tops[..]) {
            let takes_only_atoms = !(target.int || target.string || target.instant) && target.keys.is_empty();
            let atom = cell.as_atom().filter(|_| takes_only_atoms && self.has_only_names(top))?;
            self.value_atoms.push((atom, hole));
            return Some(());
        }
        let is_list = |hole: &usize| matches!(self.line[*hole].value, HoleValue::List(_));
        (target.many || !value.holes().iter().any(is_list)).then_some(())?;
        let (column, has_zone) = (ScalarColumn::of(target)?, cells.first()?.has_zone());
        let (output, mut values) =
            (Output::Cells { field, owner, column, has_zone, value }, LineValues::default());
        output.apply(self.line, &mapped.state.universe, &mut values)?;
        values.cells.sort_unstable_by_key(|cell| cell.value);
        values.cells.iter().map(|cell| &cell.value).eq(cells).then(|| self.outputs.push(output))
    }

    fn fix_field(&mut self, field: FieldId, owner: Atom, expr: &ScalarExpr, cells: &[StateValue]) {
        let mapped = self.mapped;
        let has_keys =
            mapped.census.rules.targets[field.index()].iter().any(|target| !target.keys.is_empty());
        let ScalarExpr::Path(start, members) = expr else {
            self.has_lookups |= has_keys;
            return self.hold_still(expr, mapped.object(owner));
        };
        // An object that is itself a cell is not looked into for this field.
        let spared: Vec<_> = cells.iter().filter_map(|cell| mapped.object(cell.as_atom()?)).collect();
        let end = self.follow(start, members, mapped.object(owner));
        self.has_lookups |= self.fix(end, &spared) && has_keys;
    }

    /// Whether the signature is like `sig User {}`: it takes any string or number, and says nothing more of it.
    fn has_only_names(&self, top: SigId) -> bool {
        let (rules, family) = (&self.mapped.census.rules, &self.mapped.census.plan.families[top.index()]);
        family.is_open
            && family.constants.is_empty()
            && rules.spec.sig_ids().all(|sig| sig == top || !rules.tops[sig.index()].contains(&top))
            && rules.spec.fields.iter().all(|field| field.owner != top)
            && rules.spec.orderings.iter().all(|ordering| ordering.elements != embee_spec::Kind::Sig(top))
    }

    /// Lets an atom be whichever these holes name, if that gives the identity and the name that it has here.
    fn let_atom_vary(&mut self, atom: Atom, holes: &[usize], keyed: Option<SigId>) -> Option<()> {
        let (key, name) =
            (self.mapped.run_key(atom, 0), self.mapped.state.universe.label(StateValue::atom(atom)));
        let top = self.mapped.identity(atom).sig();
        let mut recipe = AtomRecipe { atom, holes: holes.to_vec(), top, keyed, front: String::new() };
        let made = recipe.apply(self.line).filter(|made| made.key == key)?;
        recipe.front = name.strip_suffix(&made.name)?.to_owned();
        self.outputs.push(Output::Atom(recipe));
        Some(())
    }

    /// An atom may vary if one hole accounts for every cell that has it.
    fn name_value_atoms(&mut self) {
        let cells: Vec<_> = self.mapped.state.fields.iter().flat_map(|field| field.cells()).collect();
        let mut uses = std::mem::take(&mut self.value_atoms);
        uses.sort_unstable();
        for uses in uses.chunk_by(|a, b| a.0 == b.0) {
            let (atom, hole) = uses[0];
            let is_accounted_for = uses.iter().all(|&(_, other)| other == hole)
                && uses.len() == cells.iter().filter(|&&cell| cell == StateValue::atom(atom)).count();
            if !is_accounted_for || self.let_atom_vary(atom, &[hole], None).is_none() {
                uses.iter().for_each(|&(_, hole)| self.is_fixed[hole] = true);
            }
        }
    }

    fn read_keys(&mut self) -> Option<()> {
        let mapped = self.mapped;
        let rules = &mapped.census.rules;
        for (rule, sources) in rules.keys.iter().zip(&mapped.census.plan.keys) {
            let parts: Vec<_> =
                sources.iter().map(|source| self.expression(source)).collect::<Option<_>>()?;
            let may_vary = !self.has_lookups && rules.tops[rule.sig.index()].len() == 1;
            for atom in self.atoms(rule.sig) {
                if !may_vary || self.let_key_vary(atom, rule.sig, &parts).is_none() {
                    parts.iter().for_each(|part| self.hold_still(part, mapped.object(atom)));
                }
            }
        }
        Some(())
    }

    fn let_key_vary(&mut self, atom: Atom, keyed: SigId, parts: &[ScalarExpr]) -> Option<()> {
        let object = self.mapped.object(atom)?;
        let is_one_atom = self.mapped.census.atoms_of(Item::object(object)).count() == 1;
        (is_one_atom && !self.identifies_others(object)).then_some(())?;
        let hole = |part| {
            if let Calculation::Hole(hole) = self.calculation(part, Some(object))? {
                Some(hole)
            } else {
                None
            }
        };
        let holes: Vec<_> = parts.iter().map(hole).collect::<Option<_>>()?;
        self.let_atom_vary(atom, &holes, Some(keyed))
    }

    /// Whether some atom is known only as a member of this object, and so changes with its key.
    fn identifies_others(&self, object: ObjectIndex) -> bool {
        let mapped = self.mapped;
        mapped.heap.fields(object).filter_map(|(_, word)| word.as_object()).any(|member| {
            let has_key = |atom: Atom| mapped.keys.iter().flatten().any(|&(keyed, _)| keyed == atom);
            let is_known_so =
                |atom: Atom| !has_key(atom) && matches!(mapped.identity(atom), Identity::Object(_));
            mapped.census.atoms_of(Item::object(member)).any(is_known_so) || self.identifies_others(member)
        })
    }
}
