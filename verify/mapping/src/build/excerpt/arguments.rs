//! The values of a contract's parameters, found on an excerpt that has the roots of the call.
//!
//! Invariant: they are those that the whole mapping gives, in the atoms of the kept state. For `remove(node)`,
//! the excerpt has the node hollow, and the parameter gets the atom that the node already has.

use std::sync::Arc;

use embee_heap::Heap;
use embee_state::{Relation, StateValue, Universe};

use super::Teller;
use crate::build::convert::Converter;
use crate::build::fetch::Given;
use crate::build::notes::Notes;
use crate::build::unfold::{Arrival, UnfoldedRow, Unfolder};
use crate::build::{ArgumentSink, Census, MappingRequest, Surroundings};
use crate::lost::Lost;
use crate::reader::Item;
use crate::relations::HeapStrings;
use crate::target::ColumnTarget;

/// The heap must have in full whatever the mapping reads for the parameters. The result is by
/// [`crate::ContractParameter::slot`], in the sink's values.
pub(crate) fn map_arguments(
    request: &MappingRequest<'_>,
    heap: Heap,
    surroundings: &Surroundings<'_>,
    sink: &mut impl ArgumentSink,
) -> Result<Vec<Option<Relation>>, Lost> {
    let heap = Arc::new(heap);
    let (reader, instance) = request.open_excerpt(&heap, surroundings.shape, true);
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
    let argument = |given: &Given<'_>| given.rows.as_ref().map(|_| teller.argument(given)).transpose();
    given.iter().map(argument).collect()
}

impl<S: ArgumentSink> Teller<'_, S> {
    /// In lasting values.
    fn argument(&mut self, given: &Given<'_>) -> Result<Relation, Lost> {
        Lost::UNFIT.unless(given.doubt.is_none())?;
        let targets = &given.parameter.targets;
        let mut unfolder = Unfolder::new(self.converter.census, targets);
        let (mut cells, mut outcome) = (Vec::new(), Ok(()));
        let mut push = |row: UnfoldedRow<'_>| {
            let row = outcome.and(row.map_err(|_| Lost::UNFIT));
            outcome = row.and_then(|row| self.push_row(row, targets, &mut cells));
        };
        given.rows.iter().flatten().for_each(|row| unfolder.unfold(row, Arrival::Whole, &mut push));
        outcome.map(|()| Relation::from_cells(targets.len(), cells))
    }

    /// A row with a null adds nothing, but its other cells must still fit.
    fn push_row(
        &mut self,
        row: &[Item],
        targets: &[ColumnTarget],
        cells: &mut Vec<StateValue>,
    ) -> Result<(), Lost> {
        let start = cells.len();
        for (&item, target) in row.iter().zip(targets).filter(|(item, _)| !item.is_nothing()) {
            cells.push(self.argument_cell(item, target)?);
        }
        if cells.len() - start < targets.len() {
            cells.truncate(start);
        }
        Ok(())
    }

    fn argument_cell(&mut self, item: Item, target: &ColumnTarget) -> Result<StateValue, Lost> {
        if !target.keys.is_empty() && self.converter.census.find(item, target).is_none() {
            let keys = self.possible_keys(item, target)?;
            return keys.iter().find_map(|key| self.sink.atom_with(key)).ok_or(Lost::UNFIT);
        }
        let cell = self.converter.cell(item, target).map_err(|_| Lost::UNFIT)?;
        let Some(atom) = cell.as_atom() else { return Ok(self.sink.scalar(self.converter.universe, cell)) };
        let (value, is_adopted) = self.lasting(atom)?;
        if is_adopted {
            self.adopted(None, atom, value)?;
        }
        Ok(value)
    }
}
