//! Atomics of any small type, and of pointers, over a [`Variable`].
//!
//! A variable starts at zero and holds the value *exclusive-or* its first value. So it can be made
//! before that first value is known, which `get_mut` and borrowed memory both need.

use std::marker::PhantomData;
use std::panic::RefUnwindSafe;
use std::ptr::{self, NonNull};
use std::sync::atomic::Ordering;

use bytemuck::NoUninit;

use super::atomic::{fails_spuriously, mode};
use super::borrowed::{self, Location};
use super::races::{self, AccessHistory, Kind};
use super::variable::Variable;
use super::{Lazy, LazyInit, live, trace};
use crate::basics::{Access, Effect};
use crate::execution::Row;

/// A read-modify-write on a value's bits, taken as an unsigned integer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operator {
    /// Wraps.
    Add,
    And,
    Or,
    Xor,
}

/// How a `T` goes into a variable.
pub trait Codec<T> {
    fn encode(value: T) -> u64;

    /// # Safety
    /// The low bytes of `bits` are those of a valid `T`.
    unsafe fn decode(bits: u64) -> T;
}

pub struct Bytes;

impl Bytes {
    /// Where the low bytes of a `u64` start.
    const fn offset<T>() -> usize {
        if cfg!(target_endian = "big") { size_of::<u64>() - size_of::<T>() } else { 0 }
    }
}

impl<T: NoUninit> Codec<T> for Bytes {
    fn encode(value: T) -> u64 {
        let mut bytes = [0; size_of::<u64>()];
        bytes[Self::offset::<T>()..][..size_of::<T>()].copy_from_slice(bytemuck::bytes_of(&value));
        u64::from_ne_bytes(bytes)
    }

    unsafe fn decode(bits: u64) -> T {
        // SAFETY: the read stays inside `bits`, and the caller promises that it finds a `T`.
        unsafe { ptr::from_ref(&bits).byte_add(Self::offset::<T>()).cast::<T>().read_unaligned() }
    }
}

pub struct Address;

impl<T> Codec<*mut T> for Address {
    fn encode(pointer: *mut T) -> u64 {
        pointer.expose_provenance() as u64
    }

    unsafe fn decode(bits: u64) -> *mut T {
        ptr::with_exposed_provenance_mut(bits as usize)
    }
}

pub type AtomicPtr<T> = Atomic<*mut T, Address>;
pub type PtrPlace<'a, T> = Place<'a, *mut T, Address>;

pub struct Atomic<T, C = Bytes> {
    first: T,
    cell: Lazy<Cell>,
    /// Invariant in `T`, as a real cell is.
    marker: PhantomData<fn(T, C) -> T>,
}

struct Cell {
    variable: Variable,
    accesses: AccessHistory,
}

impl LazyInit for Cell {
    type Args = ();

    fn init((): ()) -> Self {
        Self { variable: Variable::new(0), accesses: AccessHistory::default() }
    }
}

// SAFETY: as for the real type, a shared cell only moves values between threads.
unsafe impl<T: Send> Sync for Atomic<T> {}
// SAFETY: as for std's `AtomicPtr`, the pointer is never followed.
unsafe impl<T> Sync for AtomicPtr<T> {}
// SAFETY: as above.
unsafe impl<T> Send for AtomicPtr<T> {}
// SAFETY: this is what the compiler would infer, were it not for the line above.
unsafe impl<T: Send> Send for Atomic<T> {}
impl<T, C> RefUnwindSafe for Atomic<T, C> {}

impl<T: Copy, C: Codec<T>> Atomic<T, C> {
    crate::const_fn! {
        pub fn new(first: T) -> Self {
            const { assert!(size_of::<T>() <= size_of::<u64>(), "a volatile value must be lock-free") };
            Self { first, cell: Lazy::new(()), marker: PhantomData }
        }
    }

    pub fn get_mut(&mut self) -> &mut T {
        // A new variable has no older values to read.
        if let Ok(cell) = self.cell.get_mut() {
            // SAFETY: as in `Place::decode`.
            *self = Self::new(unsafe { C::decode(cell.variable.latest() ^ C::encode(self.first)) });
        }
        &mut self.first
    }

    #[inline]
    pub fn place(&self) -> Place<'_, T, C> {
        let Cell { variable, accesses } = &*self.cell;
        Place::new(variable, accesses, C::encode(self.first), None)
    }
}

pub struct Place<'a, T, C = Bytes> {
    variable: &'a Variable,
    accesses: &'a AccessHistory,
    first: u64,
    /// Borrowed memory, which each write also goes to.
    home: Option<(NonNull<T>, &'a Location)>,
    /// Whether its accesses are the user's own, and so go into the trace.
    is_traced: bool,
    is_plain: bool,
    codec: PhantomData<C>,
}

impl<'a, T: Copy, C: Codec<T>> Place<'a, T, C> {
    fn new(
        variable: &'a Variable,
        accesses: &'a AccessHistory,
        first: u64,
        home: Option<(NonNull<T>, &'a Location)>,
    ) -> Self {
        Self {
            variable,
            accesses,
            first,
            home,
            is_traced: false,
            is_plain: false,
            codec: PhantomData,
        }
    }

    /// # Safety
    /// While the place lives, `address` holds a `T` and may be written.
    pub unsafe fn at(address: NonNull<T>) -> Self {
        // SAFETY: the caller's promise. All of a model's threads run on one OS thread.
        let bits = C::encode(unsafe { address.read() });
        let location = borrowed::locate(address.addr().get(), size_of::<T>(), bits);
        Self::new(&location.variable, &location.accesses, location.first, Some((address, location)))
    }

    pub fn traced(self) -> Self {
        Self { is_traced: true, ..self }
    }

    pub fn plain_if(self, is_plain: bool) -> Self {
        Self { is_plain, ..self }
    }

    pub fn load(&self, order: Ordering) -> T {
        self.access("load", Effect::Load, order).0
    }

    /// No engine tracks dependencies, so this orders every later access.
    pub fn load_consume(&self) -> T {
        self.load(Ordering::Acquire)
    }

    pub fn store(&self, value: T, order: Ordering) {
        self.access("store", Effect::Store(self.encode(value)), order);
    }

    /// A swap whose result is not used.
    pub fn store_by_swap(&self, value: T, order: Ordering) {
        self.access("store", Effect::Update(&|_| self.encode(value)), order);
    }

    pub fn swap(&self, value: T, order: Ordering) -> T {
        self.access("swap", Effect::Update(&|_| self.encode(value)), order).0
    }

    pub fn compare_exchange(
        &self,
        current: T,
        new: T,
        success: Ordering,
        failure: Ordering,
    ) -> Result<T, T> {
        let effect =
            Effect::Exchange { current: self.encode(current), new: self.encode(new), failure };
        let (found, has_written) = self.access("compare_exchange", effect, success);
        if has_written { Ok(found) } else { Err(found) }
    }

    pub fn compare_exchange_weak(
        &self,
        current: T,
        new: T,
        success: Ordering,
        failure: Ordering,
    ) -> Result<T, T> {
        if fails_spuriously() {
            return Err(self.access("compare_exchange_weak, failing", Effect::Load, failure).0);
        }
        self.compare_exchange(current, new, success, failure)
    }

    /// Applies `operator` to the bits, and returns the old value.
    ///
    /// # Safety
    /// On the bits of any two values of `T`, `operator` gives a valid `T`.
    pub unsafe fn modify(&self, operator: Operator, operand: T, order: Ordering) -> T {
        let (call, apply): (&str, fn(u64, u64) -> u64) = match operator {
            Operator::Add => ("fetch_add", u64::wrapping_add),
            Operator::And => ("fetch_and", std::ops::BitAnd::bitand),
            Operator::Or => ("fetch_or", std::ops::BitOr::bitor),
            Operator::Xor => ("fetch_xor", std::ops::BitXor::bitxor),
        };
        let change = |old: u64| {
            // SAFETY: the caller's promise.
            self.encode(unsafe { C::decode(apply(old ^ self.first, C::encode(operand))) })
        };
        self.access(call, Effect::Update(&change), order).0
    }

    /// Returns the value that it finds, and whether it has written.
    fn access(&self, call: &'static str, effect: Effect<'_>, order: Ordering) -> (T, bool) {
        let here = live();
        let mut checked = None;
        if let Some(here) = &here
            && (here.rules().note_races || (self.is_plain && here.rules().data_races))
        {
            // Its kind is set below, once it is known whether it writes.
            checked =
                Some(races::RecordedAccess::begin(here, here.thread.line.get(), Kind::PlainRead));
        }
        let access = Access { is_plain: self.is_plain, ..Access::new(effect, order) };
        let found = self.variable.access_in(here.as_ref(), &access);
        if found.wrote.is_some() {
            self.write_through();
        }
        if self.is_traced
            && let Some(here) = &here
        {
            let value = |held: u64| trace::value_of::<T>(held ^ self.first);
            let read = (call != "store").then(|| value(found.value));
            let written = found.wrote.map(|(_, new)| value(new));
            let mode = if self.is_plain { "plain" } else { mode(order) };
            let row = trace::row(here, call, Some(self.variable.object));
            trace::push(here, Row { mode, read, written, found: Some(found), ..row });
            here.thread.is_line_new.set(false);
        }
        if let Some((here, mut access)) = here.as_ref().zip(checked) {
            access.kind = Kind::new(self.is_plain, found.wrote.is_some());
            self.accesses.check(here, access, here.rules().note_races);
        }
        if let Some(here) = &here {
            super::owners::after_operation(here);
        }
        (self.decode(found.value), found.wrote.is_some())
    }

    fn write_through(&self) {
        if let Some((address, location)) = self.home {
            let newest = self.decode(self.variable.latest());
            // SAFETY: promised by the caller of `at`.
            unsafe { address.write(newest) };
            location.written.set(C::encode(newest));
        }
    }

    fn encode(&self, value: T) -> u64 {
        C::encode(value) ^ self.first
    }

    fn decode(&self, held: u64) -> T {
        // SAFETY: the variable holds only zero and results of `encode`.
        unsafe { C::decode(held ^ self.first) }
    }
}
