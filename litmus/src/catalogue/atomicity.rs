//! Lost updates, and what a compare-and-set does when it succeeds and when it fails.

use jmm::Monitor;
use jmm::volatile::UpdateMode;

use super::machine;
use super::variables::Mode::{Opaque, Plain, Volatile};
use super::variables::{Int, Pair};
use crate::Verdict::{self, Forbidden, Interesting};
use crate::{Litmus, Test};

pub(super) fn tests() -> Vec<Test> {
    vec![
        lost_update("volatile", Interesting, |(count, _)| Volatile.increment(count)),
        lost_update("fetch-add", Forbidden, |(count, _)| count.fetch_add(1)),
        lost_update("monitor", Forbidden, |(count, monitor)| {
            let _guard = monitor.lock();
            Plain.increment(count)
        }),
        two_cases("strong", Pair::default, Forbidden, |x| x.compare_exchange(0, 1).is_ok()),
        two_cases("weak", fallible_pair, Interesting, |x| x.compare_exchange_weak(0, 1).is_ok()),
        message_by_cas("success-publishes", 1, UpdateMode::Volatile, Forbidden),
        message_by_cas("failure-acquires", NEVER_HELD, UpdateMode::Volatile, Forbidden),
        message_by_cas("release-failure-is-plain", NEVER_HELD, UpdateMode::Release, Interesting),
        success_is_a_volatile_write(),
        failure_writes_nothing(),
    ]
}

/// No variable ever has this value, so a compare-and-set that expects it fails.
const NEVER_HELD: i32 = -1;

type Counter = (Int, Monitor<()>);

fn lost_update(variant: &str, verdict: Verdict, increment: fn(&Counter) -> i32) -> Test {
    let actor = move |counter: &Counter| _ = increment(counter);
    Litmus::new(format!("lost-update.{variant}"), Counter::default)
        .actor(actor)
        .actor(actor)
        .finally(|(count, _)| count.load())
        .acceptable([2], "both increments counted")
        .list(verdict, [1], "one increment overwrote the other")
        .build()
}

fn fallible_pair() -> Pair {
    machine::let_weak_cas_fail();
    Pair::default()
}

fn two_cases(
    variant: &str,
    state: fn() -> Pair,
    both_lose: Verdict,
    cas: fn(&Int) -> bool,
) -> Test {
    Litmus::new(format!("cas.{variant}"), state)
        .actor(move |pair| cas(&pair.x))
        .actor(move |pair| cas(&pair.x))
        .acceptable([[0, 1], [1, 0]], "one won")
        .list(both_lose, [[0, 0]], "both lost")
        .forbidden([[1, 1]], "both won")
        .build()
}

/// The flag is set by a compare-and-set that succeeds, and read by one that expects `expected`.
fn message_by_cas(variant: &str, expected: i32, mode: UpdateMode, verdict: Verdict) -> Test {
    Litmus::new(format!("cas.{variant}"), Pair::default)
        .actor(|Pair { x, y, .. }| {
            Plain.store(x, 1);
            y.compare_exchange(0, 1).expect("nobody else changes a zero");
        })
        .actor(move |Pair { x, y, .. }| {
            let (Ok(flag) | Err(flag)) = y.compare_exchange_with(expected, 2, mode);
            [flag, Plain.load(x)]
        })
        .singling_out([1, 0], verdict, "found the flag, but not the data written before it")
}

fn success_is_a_volatile_write() -> Test {
    let set_then_load = |mine: &Int, theirs: &Int| {
        mine.compare_exchange(0, 1).expect("nobody else writes it");
        theirs.load()
    };
    Litmus::new("cas.success-is-volatile", Pair::default)
        .actor(move |Pair { x, y, .. }| set_then_load(x, y))
        .actor(move |Pair { x, y, .. }| set_then_load(y, x))
        .singling_out([0, 0], Forbidden, "neither saw the other's update")
}

fn failure_writes_nothing() -> Test {
    Litmus::new("cas.failure-writes-nothing", Pair::default)
        .actor(|pair| Opaque.store(&pair.x, 1))
        .actor(|pair| pair.x.compare_exchange(NEVER_HELD, 2).expect_err("it never holds that"))
        .finally(|pair| pair.x.load())
        .acceptable([[0, 1], [1, 1]], "the store stands")
        .forbidden([[0, 0]], "the failure put back the value that it found")
        .build()
}
