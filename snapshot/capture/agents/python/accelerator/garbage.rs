//! The search of `garbage.py`, which explains it and does it itself without this.

use std::ffi::{c_int, c_void};

use crate::cpython::ffi::{self, Raw};
use crate::cpython::{AddressMap, CollectorPause, PyAddress, PyResult, Raised, Strong};
use crate::hold::ShadowHold;
use crate::kept::KeptTable;

struct SearchedObject {
    object: Strong,
    is_alive: bool,
}

pub fn among([found, holders, dead, most]: &[Strong; 4]) -> PyResult<Strong> {
    let _pause = CollectorPause::start();
    let (mut objects, mut places) = (Vec::new(), AddressMap::<PyAddress, usize>::default());
    found.all_entries(|_, object| {
        places.insert(object.address(), objects.len());
        objects.push(SearchedObject { object: object.clone(), is_alive: false });
        true
    });
    found.named(c"clear")?.call(&[])?;
    let (most, spec) = (most.to_int()? as usize, Strong::name(c"__spec__")?);
    // Each object's references that are accounted for, starting with the one in `objects`.
    let (mut explained, mut referents, mut next) = (vec![1; objects.len()], Vec::new(), 0);
    while next < objects.len() && objects.len() < most {
        list_referents(&objects[next].object, &mut referents);
        next += 1;
        for referent in referents.drain(..) {
            if let Some(&place) = places.get(&referent.address()) {
                explained[place] += 1;
            } else if !is_lasting(&referent, &spec)? {
                places.insert(referent.address(), objects.len());
                objects.push(SearchedObject { object: referent, is_alive: false });
                explained.push(2);
            }
        }
    }
    let counts = objects.iter().zip(&mut explained);
    counts.for_each(|(searched, count)| *count += ShadowHold::count(searched.object.address()));
    for holder in holders.to_vec()? {
        if let Ok(kept) = holder.exported::<KeptTable>().map_err(Raised::clear) {
            let counts = objects.iter().zip(&mut explained);
            counts.for_each(|(searched, count)| *count += u32::from(kept.has(searched.object.address())));
            continue;
        }
        for key in holder.to_vec()?.iter().filter(|key| key.has_class(&raw const ffi::PyLong_Type)) {
            places.get(&key.to_address()?).into_iter().for_each(|&place| explained[place] += 1);
        }
    }
    for key in dead.to_vec()? {
        places.get(&key.to_address()?).into_iter().for_each(|&place| explained[place] = u32::MAX);
    }

    let mut alive: Vec<_> =
        (0..objects.len()).filter(|&it| objects[it].object.count() > explained[it]).collect();
    alive.iter().for_each(|&place| objects[place].is_alive = true);
    while let Some(place) = alive.pop() {
        list_referents(&objects[place].object, &mut referents);
        for &place in referents.drain(..).filter_map(|referent| places.get(&referent.address())) {
            alive.extend((!std::mem::replace(&mut objects[place].is_alive, true)).then_some(place));
        }
    }
    let mut garbage = objects.iter().filter(|searched| !searched.is_alive);
    garbage
        .try_for_each(|searched| found.set_item(&searched.object.address().to_python()?, &searched.object))?;
    Strong::int(objects.len() as u64)
}

fn is_lasting(object: &Strong, spec: &Strong) -> PyResult<bool> {
    if object.has_class(&raw const ffi::PyDict_Type) {
        return Ok(object.dict_length() > 0 && object.with_entry(spec, |_| ())?.is_some());
    }
    Ok(object.is_class_or_module())
}

/// Those that the collector tracks.
fn list_referents(object: &Strong, referents: &mut Vec<Strong>) {
    type Visit = unsafe extern "C" fn(Raw, *mut c_void) -> c_int;
    unsafe extern "C" fn visit(referent: Raw, referents: *mut c_void) -> c_int {
        // SAFETY: The object holds its referent, and the vector is the one that is passed below.
        unsafe {
            if ffi::PyObject_GC_IsTracked(referent) != 0 {
                (*referents.cast::<Vec<Strong>>()).push(Strong::share(referent));
            }
        }
        0
    }
    // SAFETY: This is the type of the slot, and the call is the one that `gc.get_referents` makes.
    unsafe {
        let slot = ffi::PyType_GetSlot(object.class_address().0 as Raw, ffi::TP_TRAVERSE);
        let traverse: Option<unsafe extern "C" fn(Raw, Visit, *mut c_void) -> c_int> =
            std::mem::transmute(slot);
        if let Some(traverse) = traverse.filter(|_| ffi::PyObject_IS_GC(object.raw()) != 0) {
            traverse(object.raw(), visit, std::ptr::from_mut(referents).cast());
        }
    }
}
