//! Each limit that `docs/model-checking.md` states, and how it shows.

use std::sync::LazyLock;

use jmm::{Monitor, Volatile};

use super::wrong::assert_reported;
use super::{Arc, spawn};

const STALE: &str = "not made in this execution";

#[test]
fn a_monitor_that_outlives_its_execution_is_refused() {
    static MONITOR: LazyLock<Monitor<()>> = LazyLock::new(Monitor::default);
    assert_reported(STALE, || {
        LazyLock::force(&MONITOR);
        let other = super::thread::spawn(|| drop(MONITOR.lock()));
        drop(MONITOR.lock());
        other.join().unwrap();
    });
}

#[test]
fn a_volatile_that_outlives_its_execution_is_refused() {
    static COUNT: LazyLock<Volatile<u8>> = LazyLock::new(Volatile::default);
    assert_reported(STALE, || {
        let count = Arc::new(&*COUNT);
        let other = spawn(&count, |count| count.store(1));
        count.store(2);
        other.join().unwrap();
    });
}

#[cfg(loom)]
mod under_loom {
    use jmm::raw::{Context, Header};

    use super::*;

    #[test]
    fn a_header_in_zeroed_memory_is_refused() {
        assert_reported(STALE, || {
            // SAFETY: under loom a header is a number, a flag and an optional box.
            unsafe { std::mem::zeroed::<Header>() }.enter(&Context::new());
        });
    }
}
