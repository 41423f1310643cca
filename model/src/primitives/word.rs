//! An atomic of up to 64 bits, with Rust's orderings.

use std::cell::Cell;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::{self, AcqRel, Acquire, Relaxed, Release};

use super::drops;
use crate::basics::{Access, Effect, Found};
use crate::execution::{Here, Row, Value};
use crate::heap::BlockCache;
use crate::machine::races::{self, AccessHistory, Kind};
use crate::machine::variable::Variable;
use crate::machine::{self, Lazy, LazyInit, live, owners, trace};

pub struct Word(Lazy<State>);

struct State {
    variable: Variable,
    /// Boxed to keep a word small, as some models make thousands that they never use.
    accesses: Box<AccessHistory>,
    /// How many threads are at the scheduling point of an access.
    users: Cell<u32>,
    block_cache: BlockCache,
}

crate::basics::shared_by_threads!(State);

/// A `const fn` can't take a pointer's address.
enum First {
    Bits(u64),
    Pointer(AtomicPtr<()>),
}

impl LazyInit for State {
    type Args = First;

    fn init(first: First) -> Self {
        let value = match first {
            First::Bits(bits) => bits,
            First::Pointer(pointer) => pointer.into_inner().expose_provenance() as u64,
        };
        Self {
            variable: Variable::reachable(value),
            accesses: Box::default(),
            users: Cell::new(0),
            block_cache: BlockCache::default(),
        }
    }
}

fn name_of(order: Ordering) -> &'static str {
    match order {
        Relaxed => "Relaxed",
        Acquire => "Acquire",
        Release => "Release",
        AcqRel => "AcqRel",
        _ => "SeqCst",
    }
}

pub fn fence(order: Ordering) {
    assert!(order != Relaxed, "there is no such thing as a relaxed fence");
    machine::fence_as("fence", name_of(order), order);
}

/// `T` is the type that a trace shows the bits as.
impl Word {
    pub const fn new(value: u64) -> Self {
        Self(Lazy::later(First::Bits(value)))
    }

    /// Its bits are the pointer's address, with the provenance exposed.
    pub const fn of_pointer(pointer: *mut ()) -> Self {
        Self(Lazy::later(First::Pointer(AtomicPtr::new(pointer))))
    }

    pub fn load<T>(&self, order: Ordering) -> u64 {
        assert!(!matches!(order, Release | AcqRel), "there is no such thing as a {order:?} load");
        self.access("load", Effect::Load, order, trace::value_of::<T>).value
    }

    pub fn store<T>(&self, value: u64, order: Ordering) {
        assert!(!matches!(order, Acquire | AcqRel), "there is no such thing as a {order:?} store");
        self.access("store", Effect::Store(value), order, trace::value_of::<T>);
    }

    pub fn update<T>(
        &self,
        call: &'static str,
        order: Ordering,
        change: &dyn Fn(u64) -> u64,
    ) -> u64 {
        self.access(call, Effect::Update(change), order, trace::value_of::<T>).value
    }

    pub fn compare_exchange<T>(
        &self,
        [current, new]: [u64; 2],
        [success, failure]: [Ordering; 2],
        is_weak: bool,
    ) -> Result<u64, u64> {
        assert!(
            !matches!(failure, Release | AcqRel),
            "there is no such thing as a {failure:?} failure ordering"
        );
        let show = trace::value_of::<T>;
        if is_weak && machine::fails_spuriously() {
            return Err(self
                .access("compare_exchange_weak, failing", Effect::Load, failure, show)
                .value);
        }
        let found = self.access(
            "compare_exchange",
            Effect::Exchange { current, new, failure },
            success,
            show,
        );
        if found.wrote.is_some() { Ok(found.value) } else { Err(found.value) }
    }

    /// Each write must happen-before this, or after it.
    pub fn read_plainly(&self) -> u64 {
        let state = &*self.0;
        if let Some(here) = &live() {
            state.check(here, Kind::PlainRead);
        }
        state.variable.latest()
    }

    /// Each other access must happen-before this, or after it.
    pub fn write_plainly(&mut self, value: u64) {
        let state = &*self.0;
        if let Some(here) = &live() {
            state.check(here, Kind::PlainWrite);
        }
        if let Ok(state) = self.0.get_mut()
            && state.variable.latest() != value
        {
            state.variable = Variable::reachable(value);
        }
    }

    /// For `Debug`. This is no access.
    pub fn latest(&self) -> u64 {
        self.0.variable.latest()
    }

    fn access(
        &self,
        call: &'static str,
        effect: Effect<'_>,
        order: Ordering,
        show: fn(u64) -> Value,
    ) -> Found {
        let (state, here) = (&*self.0, live());
        let access = Access::new(effect, order);
        let Some(here) = &here else { return state.variable.access_in(None, &access) };
        let is_exchange = matches!(effect, Effect::Exchange { .. });
        let only_reads = is_exchange || matches!(effect, Effect::Load);
        let before =
            state.check(here, if only_reads { Kind::AtomicRead } else { Kind::AtomicWrite });

        state.users.update(|users| users + 1);
        let found = state.variable.access_in(Some(here), &access);
        state.users.update(|users| users - 1);

        let read = (!matches!(effect, Effect::Store(_))).then(|| show(found.value));
        let written = found.wrote.map(|(_, new)| show(new));
        let row = trace::row(here, call, Some(state.variable.object));
        let mode = name_of(access.order_at(found.value));
        trace::push(here, Row { mode, read, written, found: Some(found), ..row });
        races::check_block(here, &state.block_cache, before.kind);
        if is_exchange && found.wrote.is_some() {
            state.accesses.check(
                here,
                races::RecordedAccess { kind: Kind::AtomicWrite, ..before },
                true,
            );
        }
        owners::after_operation(here);
        found
    }
}

impl State {
    fn check(&self, here: &Here, kind: Kind) -> races::RecordedAccess {
        self.variable.home.check_in(here);
        races::check_block(here, &self.block_cache, kind);
        let access = races::RecordedAccess::begin(here, here.thread.line.get(), kind);
        self.accesses.check(here, access.clone(), true);
        access
    }
}

impl Drop for Word {
    fn drop(&mut self) {
        let Some(here) = &live() else { return };
        if let Ok(state) = self.0.get_mut()
            && state.variable.home.is_of(here)
        {
            drops::check(here, &state.accesses, state.users.get() > 0);
        }
        self.0.mark_dropped(here);
    }
}
