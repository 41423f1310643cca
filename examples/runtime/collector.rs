//! A copying collector. Survivors go back and forth between two regions until they are old.
//!
//! It sweeps nothing. A header needs `reclaim` only if its object dies locked, or just after a
//! ticket was dropped, and this runtime's programs do neither.

use std::ptr;
use std::sync::Arc;

use jmm::VolatilePtr;
use jmm::raw::Forward;
use jmm::runtime::{Region, ThreadDump};

use crate::census::Census;
use crate::heap::Object;

const REGION_BYTES: usize = 1 << 20;
/// An object is promoted when it reaches this age.
const OLD_AGE: u8 = 15;

pub struct Collector {
    survivors: Region,
    spare: Region,
    /// Never collected.
    old: Region,
    pub census: Census,
}

impl Collector {
    pub fn new() -> Self {
        let region = || Region::new(REGION_BYTES).expect("the machine has room for the heap");
        Self { survivors: region(), spare: region(), old: region(), census: Census::default() }
    }

    /// Moves every young object that `roots` reach, and frees the rest.
    ///
    /// # Safety
    /// The world is stopped, and no other reference to a young object is used afterwards.
    pub unsafe fn collect(&mut self, eden: &Region, roots: &[Arc<VolatilePtr<Object>>]) {
        let threads = ThreadDump::capture();
        for root in roots {
            // SAFETY: the caller's promise, and a root points to an object.
            root.store(unsafe { self.evacuate(root.load(), &threads) }.cast_mut());
        }
        // SAFETY: the world is stopped, and all that is still in use has been copied out.
        unsafe {
            eden.reset();
            self.survivors.reset();
        }
        std::mem::swap(&mut self.survivors, &mut self.spare);
        self.census.collections += 1;
    }

    /// Returns the object's new address.
    ///
    /// # Safety
    /// The world is stopped, and `address` is null or where an object was when it stopped.
    unsafe fn evacuate(&mut self, address: *const Object, threads: &ThreadDump) -> *const Object {
        if address.is_null() || self.old.contains(address) {
            return address;
        }
        // SAFETY: the caller's promise.
        let object = unsafe { &*address };
        if let Some(moved) = object.header.forwarded() {
            return ptr::with_exposed_provenance(moved);
        }
        self.census.count(&object.header, threads);
        let age = object.header.age() + 1;
        self.census.promoted += u64::from(age == OLD_AGE);
        let region = if age == OLD_AGE { &self.old } else { &self.spare };
        let copy = region.alloc(Object::LAYOUT).expect("the survivors fit").cast::<Object>();

        // SAFETY: the world is stopped. Blocked threads have only tickets, which allow a move.
        let claim = unsafe { object.header.forward(copy.as_ptr().expose_provenance()) };
        let Ok(Forward::Won(mut header)) = claim else { unreachable!("there is one collector") };
        header.set_age_mut(age).expect("an old object ages no further");
        // SAFETY: the link is null or an object's old address, and `copy` is new and fits an object.
        unsafe {
            let link = self.evacuate(object.link, threads);
            copy.write(Object::new(header, object.value(), link));
        }
        copy.as_ptr()
    }
}
