//! What may and may not be sent, shared or waited on. A line that is wrong fails to compile.

use std::cell::{Cell, RefCell};
use std::error::Error;
use std::fmt::Debug;
use std::hash::Hash;
use std::ops::DerefMut;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::rc::Rc;
use std::sync::atomic::{AtomicPtr, AtomicU8};
use std::sync::{Arc, MutexGuard};
use std::time::Duration;

use jmm::raw::{Context, EnterTicket, Header, MonitorTable, WaitTicket};
use jmm::thread::{AlreadyStarted, JoinError, State, Thread};
use jmm::{Monitor, MonitorGuard, Published, Synced, Volatile, VolatileArc, VolatilePtr, WaitSafe};
use jmm::{raw, runtime, volatile};
use static_assertions::{assert_impl_all, assert_not_impl_any};

type OnlySend = Cell<u8>;
type OnlySync = MutexGuard<'static, u8>;

assert_impl_all!(Header: Send, Sync);
assert_impl_all!(MonitorTable<u64>: Send, Sync);
assert_impl_all!(Thread: Send, Sync, Clone);
assert_impl_all!(Monitor<OnlySend>: Send, Sync);
assert_impl_all!(Volatile<i64>: Send, Sync);
assert_impl_all!(VolatilePtr<u8>: Send, Sync);
assert_impl_all!(JoinError<OnlySend>: Error, Send, Sync);
assert_impl_all!(Context: Send);
assert_impl_all!(EnterTicket<'static>: Send);
assert_impl_all!(WaitTicket<'static>: Send);

assert_not_impl_any!(Header: Clone);
assert_not_impl_any!(Context: Sync, Clone);
assert_not_impl_any!(MonitorGuard<'static, ()>: Send, Sync, Clone, DerefMut);
assert_not_impl_any!(jmm::MonitorGuardMut<'static, ()>: Send, Sync, Clone);
assert_not_impl_any!(Monitor<OnlySync>: Send, Sync);
assert_not_impl_any!(MonitorTable<Rc<u8>>: Send, Sync);
assert_not_impl_any!(VolatileArc<OnlySend>: Send, Sync);
assert_not_impl_any!(VolatileArc<OnlySync>: Send, Sync);
assert_not_impl_any!(Published<OnlySend>: Sync);
assert_not_impl_any!(Published<OnlySync>: Send, Sync);

assert_impl_all!((): WaitSafe);
assert_impl_all!((Cell<OnlySend>, [RefCell<Vec<u8>>; 2], Synced<Thread>): WaitSafe);
assert_impl_all!((Duration, &'static str, Box<str>, Arc<[u8]>, AtomicU8, AtomicPtr<u8>): WaitSafe);
assert_impl_all!((Volatile<State>, VolatileArc<u8>, Monitor<OnlySend>, jmm::LongAdder): WaitSafe);

struct Plain(u8);
jmm::wait_safe!(Plain(number));
struct Unbounded<'a, T>(&'a str, Cell<T>);
jmm::wait_safe!(Unbounded<'a, T>(name, value,));
struct Bounded<'a, 'b: 'a, T: Into<Result<u8, Vec<u8>>>, const N: usize, U: ?Sized> {
    names: [&'a &'b str; N],
    value: Cell<T>,
    tail: Box<U>,
}
jmm::wait_safe!(Bounded<
    'a, 'b: 'a, T: Into<Result<u8, Vec<u8>>> + Send, const N: usize, U: ?Sized + WaitSafe + AsRef<[u8]>
> { names, value, tail });
struct Sent<T>(Cell<T>);
jmm::wait_safe!(Sent<T: Send + From<u8>>(value));

assert_impl_all!((Plain, Unbounded<'static, u8>, Sent<OnlySend>): WaitSafe);
assert_impl_all!(Bounded<'static, 'static, Result<u8, Vec<u8>>, 2, str>: WaitSafe);

assert_not_impl_any!(Unbounded<'static, OnlySend>: WaitSafe);
assert_not_impl_any!(Sent<Rc<u8>>: WaitSafe);
assert_not_impl_any!(&'static OnlySend: WaitSafe);
assert_not_impl_any!(Arc<OnlySend>: WaitSafe);
assert_not_impl_any!(VolatileArc<OnlySend>: WaitSafe);
assert_not_impl_any!(Monitor<OnlySync>: WaitSafe);
assert_not_impl_any!(Cell<OnlySync>: WaitSafe);
assert_not_impl_any!(RefCell<OnlySend>: WaitSafe);
assert_not_impl_any!(RefCell<OnlySync>: WaitSafe);
assert_not_impl_any!(Synced<OnlySend>: WaitSafe);
assert_not_impl_any!((u8, Context): WaitSafe);
assert_not_impl_any!([Context; 1]: WaitSafe);
assert_not_impl_any!(Vec<Context>: WaitSafe);
assert_not_impl_any!(Box<Context>: WaitSafe);
assert_not_impl_any!(Option<Context>: WaitSafe);

macro_rules! assert_each {
    ([$($type:ty),* $(,)?]: $bounds:tt) => { $(assert_each!($type: $bounds);)* };
    ($type:ty: [$($bound:path),*]) => { assert_impl_all!($type: $($bound),*); };
}

// A runtime catches panics at its boundary with these in hand.
assert_each!([
    Context, Header, MonitorTable<u64>, Thread, Monitor<u8>, MonitorGuard<'static, u8>,
    Volatile<i64>, VolatilePtr<u8>, VolatileArc<u8>, Published<u8>,
    volatile::View<'static, u8>, volatile::PtrView<'static, u8>,
    jmm::PaddedCounter, jmm::LongAdder, jmm::DoubleAdder, jmm::LongAccumulator,
    runtime::ClassInit, runtime::Initializer, runtime::Finalization, runtime::ThreadDump,
    runtime::World, runtime::Mutator, runtime::SafeRegion, runtime::Region, runtime::Buffer,
]: [UnwindSafe, RefUnwindSafe, Debug]);
// There is no poisoning, so nothing tells the next thread that a panic left the value half changed.
assert_not_impl_any!(Monitor<Cell<u8>>: RefUnwindSafe);

assert_each!([
    jmm::Interrupted, AlreadyStarted, raw::NotOwner, raw::WaitError, raw::DoesNotFit,
    volatile::AccessError, runtime::ErroneousClass, runtime::OutOfMemory,
]: [Error, Send, Sync, Copy, Eq, Hash]);

assert_each!([
    jmm::LockState, jmm::Stats, jmm::WaitOutcome, State, raw::MonitorId,
    volatile::AccessMode, volatile::Returned<u8>,
]: [Debug, Send, Sync, Copy, Eq, Hash]);
