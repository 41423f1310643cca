//! What real time means under weak memory.

use std::cell::Cell;

use jmm::model::Linearizability;
use jmm::volatile::{ReadMode as R, WriteMode as W};
use jmm::{Monitor, Volatile, barrier};

use crate::{NOT_CONSISTENT, NOT_IN_TIME, assert_fails};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Op {
    Set(usize),
    Get(usize),
}
use Op::{Get, Set};

type Flags = [Volatile<bool>; 2];

fn flags<T: Default + Send + Sync + 'static>(
    count: usize,
    call: impl Fn(&T, Op) -> bool + Send + Sync + 'static,
) -> Linearizability<Op, bool> {
    let operations = &[Set(0), Get(0), Set(1), Get(1)][..2 * count];
    Linearizability::new(operations, T::default, call).before(0).after(0)
}

fn with_modes(write: W, read: R) -> impl Fn(&Flags, Op) -> bool {
    move |flags, op| match op {
        Set(flag) => {
            flags[flag].store_with(true, write);
            true
        }
        Get(flag) => flags[flag].load_with(read),
    }
}

#[test]
fn volatile_accesses_keep_to_real_time() {
    flags(2, with_modes(W::Volatile, R::Volatile)).check();
}

#[test]
fn locks_keep_to_real_time() {
    let call = |flags: &[Monitor<Cell<bool>>; 2], op| match op {
        Set(flag) => flags[flag].lock().replace(true),
        Get(flag) => flags[flag].lock().get(),
    };
    flags(2, call).sizes(&[(2, 2)]).check();
}

#[test]
fn full_fences_keep_to_real_time() {
    let call = |flags: &Flags, op| {
        barrier::full();
        let result = with_modes(W::Opaque, R::Opaque)(flags, op);
        barrier::full();
        result
    };
    flags(1, call).check();
}

#[test]
fn a_weaker_access_is_late_but_consistent() {
    for (write, read) in [(W::Release, R::Volatile), (W::Volatile, R::Acquire)] {
        assert_fails(NOT_IN_TIME, || flags(1, with_modes(write, read)).check());
        flags(1, with_modes(write, read)).sequential_consistency().check();
    }
}

#[test]
fn two_lazy_sets_are_not_consistent() {
    let check = flags(2, with_modes(W::Release, R::Volatile)).sequential_consistency();
    assert_fails(NOT_CONSISTENT, || check.check());
}

/// The writes are in two calls, and so are the reads. So the first write has always ended before the second read begins.
#[test]
fn real_time_does_not_hide_a_write_that_passes_a_volatile_one() {
    let call = |(flags, last): &(Flags, jmm::model::Cell<bool>), op| {
        match op {
            Set(0) => flags[0].store(true),
            Set(_) => flags[1].store_with(true, W::Opaque),
            Get(1) => last.set(flags[1].load_with(R::Opaque)),
            Get(_) => return last.get() && !flags[0].load(),
        }
        false
    };
    let check = flags(2, call)
        .specification(|| (), |(), _| Some(false))
        .limit(|_, threads, _| threads == [[Set(0), Set(1)], [Get(1), Get(0)]]);
    assert_fails(NOT_CONSISTENT, || check.check());
}
