//! Each access orders what its Java name says, and nothing more.
//!
//! What is expected comes from the name alone, so a wrong row in jmm's table of modes fails here.

use jmm::Volatile;
use jmm::volatile::{AccessMode, ReadMode, Returned, WriteMode};
use loom_tests::{Data, Model, race};

/// Every write in these models changes `FIRST`, and gives neither that nor `RELEASED`.
const FIRST: u8 = 1;
const OPERAND: u8 = 2;
const RELEASED: u8 = 5;

#[derive(Clone, Copy)]
struct Access {
    mode: AccessMode,
    /// Goes through the method with no suffix, and not through `access`.
    by_method: bool,
}

impl Access {
    fn all() -> impl Iterator<Item = Self> {
        let by_mode = AccessMode::ALL.into_iter().map(|mode| Self { mode, by_method: false });
        let methods = by_mode.clone().filter(|access| access.is_volatile());
        by_mode.chain(methods.map(|access| Self { by_method: true, ..access }))
    }

    fn is(self, suffix: &str) -> bool {
        self.mode.method_name().ends_with(suffix)
    }

    fn is_volatile(self) -> bool {
        !matches!(self.mode, AccessMode::Get | AccessMode::Set)
            && !["Plain", "Opaque", "Acquire", "Release"].iter().any(|suffix| self.is(suffix))
    }

    fn reads(self) -> bool {
        !self.mode.method_name().starts_with("set")
    }

    fn writes(self) -> bool {
        self.mode.operands() > 0
    }

    /// Makes the access, and returns whether it found `expected`.
    fn finds(self, cell: &Volatile<u8>, expected: u8) -> bool {
        let operands = &[expected, OPERAND][2 - self.mode.operands()..];
        let returned = if self.by_method {
            call_method(cell, self.mode, expected)
        } else {
            cell.access(self.mode, operands).unwrap()
        };
        returned == Returned::Value(expected) || returned == Returned::Success(true)
    }

    /// Checks that `body` can return false, and can return true only if the access is weak.
    fn check(self, is_strong: bool, body: impl Fn() -> bool + Send + Sync + 'static) {
        println!("{:?}, by its method: {}", self.mode, self.by_method);
        Model::threads(2).expect([false, !is_strong], body);
    }
}

fn call_method(cell: &Volatile<u8>, mode: AccessMode, expected: u8) -> Returned<u8> {
    use AccessMode::*;
    use Returned::{Success, Value, Void};
    match mode {
        GetVolatile => Value(cell.load()),
        SetVolatile => {
            cell.store(OPERAND);
            Void
        }
        CompareAndSet | CompareAndExchange => {
            Success(cell.compare_exchange(expected, OPERAND).is_ok())
        }
        WeakCompareAndSet => Success(cell.compare_exchange_weak(expected, OPERAND).is_ok()),
        GetAndSet => Value(cell.swap(OPERAND)),
        GetAndAdd => Value(cell.fetch_add(OPERAND)),
        GetAndBitwiseOr => Value(cell.fetch_or(OPERAND)),
        GetAndBitwiseAnd => Value(cell.fetch_and(OPERAND)),
        GetAndBitwiseXor => Value(cell.fetch_xor(OPERAND)),
        _ => unreachable!("{mode:?} is not volatile"),
    }
}

/// Whether a reader that saw the flag missed the message. Where `ordered` says that it cannot,
/// plain data goes along too, so that loom checks happens-before itself.
fn misses_message(
    ordered: bool,
    raise: impl FnOnce(&Volatile<u8>),
    is_raised: impl FnOnce(&Volatile<u8>) -> bool + Send + 'static,
) -> bool {
    let (_, missed) = race(
        (Volatile::new(FIRST), Volatile::new(false), Data::new(false)),
        |(flag, message, data)| {
            message.store_with(true, WriteMode::Opaque);
            data.set(true);
            raise(flag);
        },
        move |(flag, message, data)| {
            is_raised(flag) && (!message.load_with(ReadMode::Opaque) || (ordered && !data.get()))
        },
    );
    missed
}

#[test]
fn a_write_releases_exactly_if_its_name_says_so() {
    for access in Access::all().filter(|access| access.writes()) {
        let releases = access.is_volatile() || access.is("Release");
        access.check(releases, move || {
            let raise = |flag: &Volatile<u8>| _ = access.finds(flag, FIRST);
            misses_message(releases, raise, |flag| flag.load_with(ReadMode::Acquire) != FIRST)
        });
    }
}

/// A compare-and-set sees the flag by succeeding if it expects `RELEASED`, and otherwise by failing.
fn check_acquires(expected: u8) {
    for access in Access::all().filter(|access| access.reads()) {
        let acquires = access.is_volatile() || access.is("Acquire");
        access.check(acquires, move || {
            let raise = |flag: &Volatile<u8>| flag.store_with(RELEASED, WriteMode::Release);
            let is_raised = move |flag: &_| access.finds(flag, expected) == (expected == RELEASED);
            misses_message(acquires, raise, is_raised)
        });
    }
}

#[test]
fn a_read_acquires_exactly_if_its_name_says_so() {
    check_acquires(RELEASED);
}

#[test]
fn an_exchange_that_fails_acquires_exactly_if_its_name_says_so() {
    check_acquires(FIRST);
}

/// Whether two threads that each write and then read can both miss the other's write.
fn buffers_stores(write: impl Fn(&Volatile<u8>), is_first: impl Fn(&Volatile<u8>) -> bool) -> bool {
    let (here, there) = race(
        [Volatile::new(FIRST), Volatile::new(FIRST)],
        |[x, y]| {
            write(x);
            is_first(y)
        },
        |[x, y]| {
            y.store(OPERAND);
            x.load() == FIRST
        },
    );
    here && there
}

#[test]
fn a_write_is_in_the_one_order_exactly_if_it_is_volatile() {
    for access in Access::all().filter(|access| access.writes()) {
        access.check(access.is_volatile(), move || {
            buffers_stores(|x| _ = access.finds(x, FIRST), |y| y.load() == FIRST)
        });
    }
}

#[test]
fn a_load_is_in_the_one_order_exactly_if_it_is_volatile() {
    for access in Access::all().filter(|access| !access.writes()) {
        access.check(access.is_volatile(), move || {
            buffers_stores(|x| x.store(OPERAND), |y| access.finds(y, FIRST))
        });
    }
}
