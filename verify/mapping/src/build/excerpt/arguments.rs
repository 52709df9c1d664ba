//! The values of a contract's parameters, found on an excerpt that has the roots of the call.
//!
//! Invariant: they are those that the whole mapping gives, in the atoms of the kept state. For `remove(node)`,
//! the excerpt has the node hollow, and the parameter gets the atom that the node already has.

use std::sync::Arc;

use embee_heap::Heap;
use embee_state::{Relation, StateValue, Universe};

use super::{ExcerptSink, Teller};
use crate::build::convert::Converter;
use crate::build::notes::Notes;
use crate::build::{Census, MappingRequest, Surroundings};
use crate::lost::Lost;
use crate::relations::HeapStrings;

/// The heap must have in full whatever the mapping reads for the parameters. The result is by
/// [`crate::ContractParameter::slot`], in the sink's values.
pub(crate) fn map_arguments(
    request: &MappingRequest<'_>,
    heap: Heap,
    surroundings: &Surroundings<'_>,
    sink: &mut impl ExcerptSink,
) -> Result<Vec<Option<Relation>>, Lost> {
    let heap = Arc::new(heap);
    let (reader, instance) = request.open_excerpt(&heap, surroundings.shape);
    let job = request.job(&reader, instance.as_ref(), Some(surroundings));
    let given = job.supplies(request.contract).map_err(|_| Lost::UNFIT)?;
    // The census goes on to ask hollow objects, whose answers say nothing.
    job.take_lookups().iter().for_each(|lookup| sink.lookup(lookup));
    let mut census = Census::new(request.rules.clone(), request.plan.clone(), reader.clone());
    job.discover(&mut census, &given, &mut Notes::default()).map_err(|_| Lost::UNFIT)?;

    let census = Arc::new(census);
    let universe = Universe::new(census.clone(), Some(Arc::new(HeapStrings(heap.clone()))));
    let converter = Converter { job: &job, census: &census, universe: &universe, keys: &[] };
    let lasting = vec![(StateValue::EMPTY, false); universe.atom_count() as usize];
    let mut teller = Teller { converter, surroundings, members: &[], lasting, sink };
    let mut arguments = Vec::with_capacity(given.len());
    for given in &given {
        arguments.push(match teller.converter.argument(given).map_err(|_| Lost::UNFIT)? {
            Some(argument) if argument.defect.is_some() || argument.unknown.is_some() => {
                return Err(Lost::UNFIT);
            }
            Some(argument) => Some(teller.relation(&argument.value)?),
            None => None,
        });
    }
    Ok(arguments)
}

impl<S: ExcerptSink> Teller<'_, S> {
    /// A relation of the excerpt, in lasting values.
    fn relation(&mut self, relation: &Relation) -> Result<Relation, Lost> {
        let mut cells = relation.cells();
        for cell in &mut cells {
            let Some(atom) = cell.as_atom() else {
                *cell = self.sink.scalar(self.converter.universe, *cell);
                continue;
            };
            let (value, is_adopted) = self.lasting(atom)?;
            if is_adopted {
                self.adopted(None, atom, value)?;
            }
            *cell = value;
        }
        Ok(Relation::from_cells(relation.arity(), cells))
    }
}
