//! Where later layers keep their values for one execution or one thread.

use std::any::{Any, TypeId};
use std::cell::{OnceCell, RefCell};
use std::mem::MaybeUninit;
use std::rc::Rc;

use smallvec::SmallVec;

/// A value of any type, which stays where it is. It has its type at hand, since asking `dyn Any` takes a call.
struct Stored(TypeId, Rc<dyn Any>);

impl Stored {
    #[cold]
    fn new<T: 'static>(new: impl FnOnce() -> T) -> Self {
        Self(TypeId::of::<T>(), Rc::new(new()))
    }

    #[inline(always)]
    fn pointer<T: 'static>(&self) -> *const T {
        assert!(self.0 == TypeId::of::<T>(), "one type for each place");
        Rc::as_ptr(&self.1).cast()
    }
}

/// Values by the address of a static.
#[derive(Default)]
pub(crate) struct Entries(RefCell<Vec<(usize, Stored)>>);

impl Entries {
    #[inline]
    pub(crate) fn get_or_insert<T: 'static>(
        &self,
        key: &impl Sized,
        new: impl FnOnce() -> T,
    ) -> &T {
        let key = std::ptr::from_ref(key).addr();
        let known = self.0.borrow().iter().find(|it| it.0 == key).map(|it| it.1.pointer());
        let value = known.unwrap_or_else(|| self.insert(key, Stored::new(new)));
        // SAFETY: the type is checked. The list owns the value, and never removes one.
        unsafe { &*value }
    }

    fn insert<T: 'static>(&self, key: usize, stored: Stored) -> *const T {
        let (value, mut entries) = (stored.pointer(), self.0.borrow_mut());
        if entries.is_empty() {
            entries.reserve(16);
        }
        entries.push((key, stored));
        value
    }
}

/// The one value that a later layer keeps here.
#[derive(Default)]
pub(crate) struct Extension(OnceCell<Stored>);

impl Extension {
    #[inline]
    pub(crate) fn get<T: 'static>(&self, new: impl FnOnce() -> T) -> &T {
        // SAFETY: the type is checked, and the cell owns the value.
        unsafe { &*self.0.get_or_init(|| Stored::new(new)).pointer() }
    }

    #[inline]
    pub(crate) fn get_if_made<T: 'static>(&self) -> Option<&T> {
        // SAFETY: as above.
        Some(unsafe { &*self.0.get()?.pointer() })
    }
}

type Words = MaybeUninit<[u64; 3]>;

/// Small values that are copied in and out, by the address of a static of their type.
#[derive(Default)]
pub(crate) struct Cells(RefCell<SmallVec<[(usize, Words); 8]>>);

impl Cells {
    /// `key` itself if it has not been set.
    #[inline]
    pub(crate) fn get<T: Copy>(&self, key: &'static T) -> T {
        let address = std::ptr::from_ref(key).addr();
        let cells = self.0.borrow();
        // SAFETY: `set` has written a `T` for this address.
        cells
            .iter()
            .find(|it| it.0 == address)
            .map_or(*key, |it| unsafe { it.1.as_ptr().cast::<T>().read() })
    }

    /// # Safety
    /// No key of another type has the same address.
    #[inline]
    pub(crate) unsafe fn set<T: Copy>(&self, key: &'static T, value: T) {
        const { assert!(size_of::<T>() <= size_of::<Words>() && align_of::<T>() <= align_of::<Words>()) };
        let (address, mut words) = (std::ptr::from_ref(key).addr(), Words::uninit());
        // SAFETY: it fits.
        unsafe { words.as_mut_ptr().cast::<T>().write(value) };
        let mut cells = self.0.borrow_mut();
        match cells.iter_mut().find(|it| it.0 == address) {
            Some(cell) => cell.1 = words,
            None => cells.push((address, words)),
        }
    }
}
