//! Finding the statics that have a tag, and copying them.

use std::alloc::{self, Layout};
use std::cell::RefCell;
use std::collections::BTreeMap;
use std::mem::{self, MaybeUninit};
use std::ops::Range;
use std::ptr::{self, NonNull};
use std::sync::OnceLock;
use std::sync::atomic::AtomicU8;

use findshlibs::{Segment, SharedLibrary, TargetSharedLibrary};
use hashbrown::HashMap;

use super::{Fresh, MAGIC, Tag};
use crate::execution::{self, Execution};
use crate::heap;

struct Originals {
    /// It covers all of them.
    addresses: Range<usize>,
    /// By address.
    bytes: BTreeMap<usize, Box<[MaybeUninit<u8>]>>,
}

static ORIGINALS: OnceLock<Originals> = OnceLock::new();

ctor::declarative::ctor! {
    #[ctor(unsafe)]
    fn find_originals() {
        ORIGINALS.get_or_init(Originals::find);
    }
}

/// The addresses of the program's statics that can change.
fn data_segment() -> Range<usize> {
    static ANY: AtomicU8 = AtomicU8::new(1);
    let mut found = 0..0;
    TargetSharedLibrary::each(|library| {
        for segment in library.segments().filter(Segment::is_load) {
            let start = segment.actual_virtual_memory_address(library).0;
            if (start..start + segment.len()).contains(&ANY.as_ptr().addr()) {
                found = start..start + segment.len();
            }
        }
    });
    found
}

impl Originals {
    fn find() -> Self {
        let segment = data_segment();
        let mut bytes = BTreeMap::new();
        let mut addresses = Range { start: usize::MAX, end: 0 };
        let first = segment.start.next_multiple_of(align_of::<Tag>());
        for address in
            (first..segment.end.saturating_sub(size_of::<Tag>())).step_by(align_of::<Tag>())
        {
            let pointer = ptr::with_exposed_provenance::<[u64; 2]>(address);
            // SAFETY: the segment is mapped, the loader has given each byte a value, and no other thread runs yet.
            let [magic, size] = unsafe { pointer.read_volatile() };
            if magic == MAGIC
                && (size_of::<Tag>() as u64..=(segment.end - address) as u64).contains(&size)
            {
                // SAFETY: as above.
                let original = unsafe { std::slice::from_raw_parts(pointer.cast(), size as usize) };
                bytes.insert(address, Box::from(original));
                addresses = addresses.start.min(address)..address + 1;
            }
        }
        Self { addresses, bytes }
    }
}

/// One execution's copy of a static. Its memory outlasts its value, for any destructor that comes later.
struct Duplicate {
    memory: NonNull<u8>,
    layout: Layout,
    is_dropped: bool,
}

impl Drop for Duplicate {
    fn drop(&mut self) {
        // SAFETY: it is from `alloc`, with this layout.
        unsafe { alloc::dealloc(self.memory.as_ptr(), self.layout) };
    }
}

#[derive(Default)]
struct Duplicates {
    /// By the original's address.
    current: HashMap<usize, Duplicate>,
    /// Those that were dropped, and then needed again.
    replaced: Vec<Duplicate>,
}

fn duplicates(execution: &Execution) -> &RefCell<Duplicates> {
    execution.statics.get_or_insert(&ORIGINALS, RefCell::default)
}

/// This execution's copy, if `value` is a static. One that `is_lasting` is dropped after all that are not.
#[inline]
pub(super) fn copy_of<T: ?Sized>(value: &Fresh<T>, is_lasting: bool) -> Option<*mut Fresh<T>> {
    let address = ptr::from_ref(value).addr();
    let originals = ORIGINALS.get().filter(|originals| originals.addresses.contains(&address))?;
    find_or_make(value, originals.bytes.get(&address)?, is_lasting)
}

#[cold]
fn find_or_make<T: ?Sized>(
    value: &Fresh<T>,
    original: &[MaybeUninit<u8>],
    is_lasting: bool,
) -> Option<*mut Fresh<T>> {
    // SAFETY: the original starts with a tag, and this field of that is as large as an address.
    let name = unsafe {
        original.as_ptr().byte_add(mem::offset_of!(Tag, name)).cast::<usize>().read_unaligned()
    };
    // One of several variants of an enum may have come to lie where another was.
    let layout = Layout::for_value(value);
    if Some(name) != value.tag.name.map(|name| name as usize) || layout.size() != original.len() {
        return None;
    }
    let address = ptr::from_ref(value).addr();
    let execution = crate::machine::here().execution;
    let Duplicates { current, replaced } = &mut *duplicates(&execution).borrow_mut();
    let known = current.get(&address).filter(|it| !it.is_dropped).map(|it| it.memory);
    let memory = known.unwrap_or_else(|| {
        // SAFETY: the layout has a tag, and so is not empty.
        let memory = NonNull::new(heap::unowned(|| unsafe { alloc::alloc(layout) }));
        let memory = memory.unwrap_or_else(|| alloc::handle_alloc_error(layout));
        // SAFETY: the memory is new, and of that length.
        unsafe {
            memory.cast().copy_from_nonoverlapping(
                NonNull::from(original).cast::<MaybeUninit<u8>>(),
                original.len(),
            )
        };
        let duplicate = Duplicate { memory, layout, is_dropped: false };
        if let Some(dropped) = current.insert(address, duplicate) {
            replaced.push(dropped);
        }
        drop_at_end(&execution, address, at(value, memory), is_lasting);
        memory
    });
    Some(at(value, memory))
}

/// A pointer of the same kind as `value`, which may have a length or a table of methods.
fn at<T: ?Sized>(value: &T, memory: NonNull<u8>) -> *mut T {
    let mut pointer = ptr::from_ref(value).cast_mut();
    // SAFETY: each kind of pointer starts with its address.
    unsafe { ptr::from_mut(&mut pointer).cast::<*mut u8>().write(memory.as_ptr()) };
    debug_assert_eq!(pointer.addr(), memory.addr().get());
    pointer
}

fn drop_at_end<T: ?Sized>(
    execution: &Execution,
    address: usize,
    copy: *mut Fresh<T>,
    is_lasting: bool,
) {
    if !mem::needs_drop::<T>() {
        return;
    }
    let drop_copy: Box<dyn FnOnce() + '_> = Box::new(move || {
        // A destructor that uses this static gets a new copy.
        if let Some(execution) = execution::last()
            && let Some(duplicate) = duplicates(&execution).borrow_mut().current.get_mut(&address)
        {
            duplicate.is_dropped = true;
        }
        // SAFETY: this runs once, when all the execution's threads have ended, and while that has the memory.
        unsafe { copy.drop_in_place() };
    });
    // SAFETY: only the lifetime changes, and the type of a static has none but `'static`.
    let drop_copy =
        unsafe { mem::transmute::<Box<dyn FnOnce() + '_>, Box<dyn FnOnce()>>(drop_copy) };
    let mut at_end = execution.at_end.borrow_mut();
    let place = if is_lasting { 0 } else { at_end.len() };
    at_end.insert(place, mem::ManuallyDrop::new(drop_copy));
}
