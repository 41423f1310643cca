//! What makes each call one step of a user's model, and puts it in a trace. All are empty here.
//! The package `jmm-model` has the ones that work, and says what each means.

use crate::sys::{AtomicU64, Ordering};

/// Lasts until the call has returned.
pub(crate) struct Call;

/// So that callers may drop it early, as they do a model's.
impl Drop for Call {
    #[inline(always)]
    fn drop(&mut self) {}
}

/// Declares functions that do nothing, whatever their arguments.
macro_rules! empty {
    ($(fn $name:ident($($parameters:tt)*) $(-> $type:ty = $result:expr)?;)*) => {$(
        #[inline(always)]
        pub(crate) const fn $name($($parameters)*) $(-> $type)? { $($result)? }
    )*};
}

/// Declares what a shipped type holds for a model.
macro_rules! empty_types {
    ($($name:ident),*) => {$(
        #[derive(Clone, Copy, Default)]
        pub(crate) struct $name {}
    )*};
}

empty_types!(
    Fields,
    Home,
    Life,
    Lock,
    ScopeEnd,
    SecondCell,
    SharedLock,
    SignalEdges,
    Ticket,
    WaitSet
);

empty! {
    fn note(_: &str);
    fn open() -> Call = Call;
    fn brief() -> Call = Call;
    fn observe() -> Call = Call;
    fn awaiting(_: &str) -> Call = Call;
    fn sleeping(_: &impl Sized) -> Call = Call;
    fn parking(_: &impl Sized, _: bool) -> Call = Call;
    fn joining(_: &impl Sized, _: bool, _: &impl Sized) -> Call = Call;
    fn heeds(_: u64, _: bool) -> bool = true;
    fn served();
    fn stop_showing();
    fn release_all(_: &impl Sized) -> Call = Call;
    fn is_one_step() -> bool = false;
    fn chosen_waiter() -> Option<u64> = None;
    fn use_now(_: &impl Sized);
}

#[inline(always)]
pub(crate) fn name_thread(_: impl FnOnce() -> String) {}

#[inline(always)]
pub(crate) fn note_result<T>(_: &str, value: T) -> T {
    value
}

impl ScopeEnd {
    empty!(fn new(_: bool) -> Self = Self {};);

    pub(crate) fn join(self, join_all: impl FnOnce()) {
        super::without_unwinding(join_all);
    }
}

impl SecondCell {
    empty! {
        fn new(_: u64) -> Self = Self {};
        fn get(&self) -> Option<&AtomicU64> = None;
        fn begin_update(&self) -> (Call, Option<&AtomicU64>) = (Call, None);
    }
}

impl Fields {
    empty!(fn new() -> Self = Self {};);

    #[inline(always)]
    pub(crate) fn read(&self, load: impl Fn() -> u64) -> u64 {
        load()
    }

    #[inline(always)]
    pub(crate) fn change(
        &self,
        _: Ordering,
        _: impl Fn() -> u64,
        change: impl FnOnce() -> bool,
    ) -> bool {
        change()
    }
}

impl Home {
    empty! {
        fn new() -> Self = Self {};
        fn check(self);
    }
}

impl Life {
    empty! {
        fn new(_: bool) -> Self = Self {};
        fn may_look_new(&self) -> bool = false;
        fn end(&self) -> Call = Call;
        fn settles_join(&self, _: bool) -> Option<bool> = None;
    }
}

impl Lock {
    empty! {
        fn new() -> Self = Self {};
        fn share(&self) -> Self = Self {};
        fn enter(&self, _: &impl Sized) -> Call = Call;
        fn misses_release(&self) -> bool = false;
        fn attempt(&self, _: &impl Sized, _: impl Fn() -> bool + Copy) -> Call = Call;
        fn exit(&self, _: &impl Sized) -> Call = Call;
        fn wait(&self, _: &impl Sized, _: bool, _: Option<&WaitSet>) -> Call = Call;
        fn begin_wait(&self, _: &impl Sized, _: Option<&WaitSet>) -> Call = Call;
        fn begin_wait_uninterruptibly(&self, _: &impl Sized, _: Option<&WaitSet>) -> Call = Call;
        fn look_at(&self, _: &impl Sized, _: &WaitSet) -> Call = Call;
        fn notify(&self, _: &impl Sized, _: bool, _: Option<&WaitSet>) -> Call = Call;
    }
}

pub(crate) struct Locks<K>(std::marker::PhantomData<fn(K)>);

impl<K> Locks<K> {
    empty! {
        fn new() -> Self = Self(std::marker::PhantomData);
        fn get(&self, _: &K) -> Lock = Lock {};
    }
}

impl SharedLock {
    empty! {
        fn new() -> Self = Self {};
        fn misses_release(&self, _: bool) -> bool = false;
        fn reader_step(&self) -> Call = Call;
        fn writer_step(&self) -> Call = Call;
        fn enter(&self, _: bool);
        fn exit(&self, _: bool);
    }
}

impl SignalEdges {
    empty! {
        fn release(&self);
        fn acquire(&self);
    }
}

impl Ticket {
    empty! {
        fn new() -> Self = Self {};
        fn call(&self) -> Call = Call;
        fn woke_spuriously(&self) -> bool = false;
    }
}

impl WaitSet {
    empty!(fn new() -> Self = Self {};);
}
