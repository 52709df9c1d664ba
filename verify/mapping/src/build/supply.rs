//! Asks some objects of an excerpt what they supply to the signatures that an expression gives.
//!
//! Invariant: a value is told once for each supplier that gives it, or for each way to it along a route.
//! With `Link = "Cache.index.raw/elems"` and a cache whose index has `a` under two keys, `a` is told twice.

use std::sync::Arc;

use embee_heap::{Heap, ObjectIndex, TypeIndex};
use embee_spec::SigId;
use embee_state::Part;

use super::MappingRequest;
use super::expressions::Purpose;
use super::surroundings::Surroundings;
use crate::datum::Datum;
use crate::lookup::Lookup;
use crate::lost::Lost;
use crate::reader::Item;

#[derive(Default)]
pub(crate) struct Supplied {
    pub values: Vec<(SigId, Item)>,
    /// A digest of each object that was asked and is of one of the `listed` types.
    pub likenesses: Vec<(ObjectIndex, Datum<'static>)>,
    pub lookups: Vec<Lookup>,
}

/// The heap must have in full whatever the suppliers read for these objects.
pub(crate) fn ask_suppliers(
    request: &MappingRequest<'_>,
    heap: Heap,
    surroundings: &Surroundings<'_>,
    objects: &[ObjectIndex],
    listed: &[TypeIndex],
) -> Result<Supplied, Lost> {
    let heap = Arc::new(heap);
    let (reader, instance) =
        request.open_excerpt(&heap, surroundings.shape, surroundings.shape.suppliers_need_planner);
    let (job, mut supplied) =
        (request.job(&reader, instance.as_ref(), Some(surroundings)), Supplied::default());
    let of_types = |types: &[TypeIndex]| -> Vec<Item> {
        objects
            .iter()
            .filter(|&&it| types.contains(&heap.type_index(it)))
            .map(|&it| Item::object(it))
            .collect()
    };
    for (sig, supplier) in job.plan.suppliers() {
        let (owners, purpose) = (of_types(&supplier.types), Purpose::Value(Some(Part::Sig(sig))));
        let mut fetch =
            job.fetch_query(&supplier.query, purpose, owners.iter().copied()).map_err(|_| Lost::UNFIT)?;
        Lost::UNFIT.unless(fetch.doubt().is_none())?;
        owners.iter().for_each(|&owner| fetch.rows(owner, |row| supplied.values.push((sig, row[0]))));
    }
    for object in of_types(listed) {
        let likeness = reader.value_datum(object);
        Lost::UNFIT.unless(!likeness.is_unknown())?;
        supplied.likenesses.extend(object.as_object().map(|object| (object, likeness.digest())));
    }
    supplied.lookups = job.take_lookups();
    Ok(supplied)
}
