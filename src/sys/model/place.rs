//! Atomics of any small type, and of pointers, over the checker's [`Variable`].
//!
//! A variable starts at zero and holds the value *exclusive-or* its first value. So it can be made
//! before that first value is known, which `get_mut` and borrowed memory both need.

use std::marker::PhantomData;
use std::panic::RefUnwindSafe;
use std::ptr::{self, NonNull};

use bytemuck::NoUninit;

use super::borrowed::{self, Location};
use super::checker::Variable;
use super::{controls, execution};
use crate::sys::value::assert_lock_free;
use crate::sys::{Operator, Ordering};

/// How a `T` goes into a variable.
pub(crate) trait Codec<T> {
    fn encode(value: T) -> u64;

    /// # Safety
    /// The low bytes of `bits` are those of a valid `T`.
    unsafe fn decode(bits: u64) -> T;
}

pub(crate) struct Bytes;

impl Bytes {
    /// Where the low bytes of a `u64` start.
    const fn offset<T>() -> usize {
        const { assert_lock_free::<T>() };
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

pub(crate) struct Address;

impl<T> Codec<*mut T> for Address {
    fn encode(pointer: *mut T) -> u64 {
        pointer.expose_provenance() as u64
    }

    unsafe fn decode(bits: u64) -> *mut T {
        ptr::with_exposed_provenance_mut(bits as usize)
    }
}

pub(crate) type AtomicPtr<T> = Atomic<*mut T, Address>;
pub(crate) type PtrPlace<'a, T> = Place<'a, *mut T, Address>;

pub(crate) struct Atomic<T, C = Bytes> {
    first: T,
    variable: Variable,
    /// What the variable held when the value was `first`.
    origin: u64,
    /// Invariant in `T`, as a real cell is.
    marker: PhantomData<fn(T, C) -> T>,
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
    pub(crate) fn new(first: T) -> Self {
        // Refuses, at compile time, what the real type refuses.
        C::encode(first);
        // Makes the spares for views, if this is the execution's first call.
        execution::current();
        Self { first, variable: Variable::new(0), origin: 0, marker: PhantomData }
    }

    pub(crate) fn get_mut(&mut self) -> &mut T {
        let newest = self.place().decode(self.variable.latest());
        // A new variable has no older values to read. A destructor can't make one once the model has failed.
        if !super::abandoned() {
            self.variable = Variable::new(0);
        }
        (self.first, self.origin) = (newest, self.variable.latest());
        &mut self.first
    }

    pub(crate) fn place(&self) -> Place<'_, T, C> {
        let first = C::encode(self.first) ^ self.origin;
        Place { variable: &self.variable, first, home: None, codec: PhantomData }
    }
}

pub(crate) struct Place<'a, T, C = Bytes> {
    variable: &'a Variable,
    first: u64,
    /// Borrowed memory, which each write also goes to.
    home: Option<(NonNull<T>, &'a Location)>,
    codec: PhantomData<C>,
}

impl<T: Copy, C: Codec<T>> Place<'_, T, C> {
    /// # Safety
    /// While the place lives, `address` holds a `T` and may be written.
    pub(crate) unsafe fn at(address: NonNull<T>) -> Self {
        // SAFETY: the caller's promise. All of a model's threads run on one OS thread.
        let bits = C::encode(unsafe { address.read() });
        let location = borrowed::locate(address.addr().get(), size_of::<T>(), bits);
        let (variable, first) = (&location.variable, location.first);
        Self { variable, first, home: Some((address, location)), codec: PhantomData }
    }

    pub(crate) fn load(&self, order: Ordering) -> T {
        self.decode(self.variable.load(order))
    }

    /// The caller is about to make a plain access.
    #[track_caller]
    pub(crate) fn check_plain(&self, write: bool) {
        if controls::settings().data_races {
            self.variable.check_plain_access(write, std::panic::Location::caller());
        }
    }

    /// No checker tracks dependencies, so this orders every later access.
    pub(crate) fn load_consume(&self) -> T {
        self.load(Ordering::Acquire)
    }

    pub(crate) fn store(&self, value: T, order: Ordering) {
        self.variable.store(self.encode(value), order);
        self.write_through();
    }

    pub(crate) fn swap(&self, value: T, order: Ordering) -> T {
        self.update(order, |_| value)
    }

    pub(crate) fn compare_exchange(
        &self,
        current: T,
        new: T,
        success: Ordering,
        failure: Ordering,
    ) -> Result<T, T> {
        let old = self.variable.compare_exchange(
            self.encode(current),
            self.encode(new),
            success,
            failure,
        );
        old.inspect(|_| self.write_through())
            .map(|old| self.decode(old))
            .map_err(|old| self.decode(old))
    }

    pub(crate) fn compare_exchange_weak(
        &self,
        current: T,
        new: T,
        success: Ordering,
        failure: Ordering,
    ) -> Result<T, T> {
        if controls::spend(|settings| &mut settings.weak_cas_failures) {
            return Err(self.load(failure));
        }
        self.compare_exchange(current, new, success, failure)
    }

    /// Applies `operator` to the bits, and returns the old value.
    ///
    /// # Safety
    /// On the bits of any two values of `T`, `operator` gives a valid `T`.
    pub(crate) unsafe fn modify(&self, operator: Operator, operand: T, order: Ordering) -> T {
        let operand = C::encode(operand);
        self.update(order, |old| {
            let bits = match operator {
                Operator::Add => C::encode(old).wrapping_add(operand),
                Operator::And => C::encode(old) & operand,
                Operator::Or => C::encode(old) | operand,
                Operator::Xor => C::encode(old) ^ operand,
            };
            // SAFETY: the caller's promise.
            unsafe { C::decode(bits) }
        })
    }

    fn update(&self, order: Ordering, new: impl Fn(T) -> T) -> T {
        let old = self.variable.update(order, |old| self.encode(new(self.decode(old))));
        self.write_through();
        self.decode(old)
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
        // SAFETY: the variable holds only its origin and results of `encode`.
        unsafe { C::decode(held ^ self.first) }
    }
}
