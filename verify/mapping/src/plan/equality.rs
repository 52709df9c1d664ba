//! Decides for which signatures equal objects of a value type are one atom.
//!
//! Two `OrderId(7)` in a column `id: OrderId` are the same id. But programs also use value types for
//! things that they count, and one atom for two equal lines of an order would halve its total. So the
//! answer depends on how the specification uses the signature.
//!
//! Invariant: the answer depends on the specification and on the heap's types, and never on its values.

use embee_heap::{HeapFormat, TypeIndex};
use embee_spec::{Multiplicity, SigId};

use super::{Drafter, Family, Merging};
use crate::reader::is_copy;
use crate::target::ColumnTarget;

impl Drafter<'_> {
    /// In ascending order. A line of `[equal]` overrules what the program says of a type.
    pub(super) fn value_types(&self, takes: &[Vec<bool>]) -> Vec<TypeIndex> {
        let overruled = self.rules.equals.iter().map(|equal| equal.sig).chain(self.rules.by_identity.clone());
        let overruled: Vec<_> = overruled.collect();
        let types = self.types.heap.types().iter().enumerate();
        let by_value = types.filter(|(_, ty)| ty.is_equal_by_value() && !ty.objects().is_empty());
        by_value.map(|(ty, _)| ty).filter(|&ty| overruled.iter().all(|sig| !takes[sig.index()][ty])).collect()
    }

    pub(super) fn merging(&self, top: SigId, family: &Family, value_types: &[TypeIndex]) -> Merging {
        let (rules, spec) = (self.rules, &*self.rules.spec);
        let may_have_values = match &family.types[..] {
            [] => !value_types.is_empty(),
            types => types.iter().any(|ty| value_types.contains(ty)),
        };
        let heap = self.types.heap;
        let has_copies = |&ty: &TypeIndex| is_copy(heap, &heap.types()[ty]);
        let may_have_copies = match &family.types[..] {
            [] => family.is_open && (0..heap.types().len()).any(|ty| has_copies(&ty)),
            // Equal objects of JSON that stand under different names may be in different extensions.
            [_, _, ..] if heap.metadata().format == HeapFormat::PlainJson => false,
            types => types.iter().any(has_copies),
        };
        if !may_have_values && !may_have_copies || rules.by_identity.contains(&top) {
            return Merging::Never;
        }
        let fields: Vec<_> =
            spec.fields.iter().filter(|it| rules.tops[it.owner.index()].contains(&top)).collect();
        // What changes is not a value, and the nodes of a structure are places in it.
        if fields.iter().any(|field| field.is_var) || self.leads_to_itself(top) {
            return Merging::Never;
        }
        let parameters = rules.contracts.iter().flat_map(crate::Contract::parameters);
        let uses = rules.targets.iter().chain(parameters.map(|parameter| &parameter.targets));
        let uses: Vec<_> = uses.filter(|columns| columns.iter().any(|it| it.tops.contains(&top))).collect();
        let is_set = |columns: &&Vec<ColumnTarget>| matches!(&columns[..], [column] if column.many);
        let is_single = |columns: &&Vec<ColumnTarget>| matches!(&columns[..], [column] if !column.many);
        // Such a signature can only be compared, and no two copies would ever be equal.
        let is_only_compared = fields.is_empty()
            && spec[top].multiplicity != Some(Multiplicity::One)
            && uses.iter().any(is_single);
        match (fields.is_empty(), uses.is_empty()) {
            _ if may_have_copies && is_only_compared => Merging::WithCopies,
            _ if !may_have_values => Merging::Never,
            (_, true) => Merging::Never,
            (false, _) if uses.iter().all(is_set) => Merging::AcrossLists,
            _ => Merging::Always,
        }
    }

    fn leads_to_itself(&self, top: SigId) -> bool {
        let rules = self.rules;
        let (mut pending, mut reached) = (vec![top], Vec::new());
        while let Some(owner) = pending.pop() {
            let fields = rules.spec.fields.iter().zip(&rules.targets);
            let own = fields.filter(|(field, _)| rules.tops[field.owner.index()].contains(&owner));
            for &next in own.flat_map(|(_, columns)| columns).flat_map(|column| &column.tops) {
                if !reached.contains(&next) {
                    reached.push(next);
                    pending.push(next);
                }
            }
        }
        reached.contains(&top)
    }
}
