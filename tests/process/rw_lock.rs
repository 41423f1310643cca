//! What a read-write lock's failed calls cost.

use std::time::Duration;

use jmm::stats;
use jmm::sync::RwLock;

use crate::support::{READS_TO_EACH_TIER, alone, race};

#[test]
fn writes_that_fail_do_not_each_issue_heavy_fences() {
    let _alone = alone();
    jmm::barrier::prepare_heavy();
    for reads in READS_TO_EACH_TIER {
        let lock = RwLock::new(());
        (0..reads).for_each(|_| drop(lock.read()));
        let _reading = lock.read();
        let before = stats().heavy_fences;
        race(1, |_| {
            for micros in 0..200 {
                assert!(lock.try_write_for(Duration::from_micros(micros)).unwrap().is_none());
                drop(lock.read());
            }
        });
        let fences = stats().heavy_fences - before;
        assert!(fences <= 2, "{fences} heavy fences, after {reads} reads");
    }
}

/// With more threads than cores, others lose their cores at every point of their calls.
#[cfg(target_os = "linux")]
#[test]
fn tries_never_sleep() {
    use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

    fn sleeps() -> libc::c_long {
        // SAFETY: zeroes are a valid `rusage`, and the call only fills it in.
        unsafe {
            let mut usage = std::mem::zeroed();
            assert_eq!(libc::getrusage(libc::RUSAGE_THREAD, &raw mut usage), 0);
            usage.ru_nvcsw
        }
    }

    /// The guard is dropped afterwards, since an unlock may have threads to wake.
    fn sleeps_in<Guard>(attempt: impl Fn() -> Guard) -> libc::c_long {
        let before = sleeps();
        let _guard = attempt();
        sleeps() - before
    }

    let _alone = alone();
    let (lock, trying) = (RwLock::new(0_u64), AtomicUsize::new(2));
    let slept = race(8, |index| {
        if index < 2 {
            let both = |_| sleeps_in(|| lock.try_write()) + sleeps_in(|| lock.try_read());
            let slept = (0..20_000).map(both).sum();
            trying.fetch_sub(1, SeqCst);
            return slept;
        }
        while trying.load(SeqCst) > 0 {
            *lock.write() += 1;
            drop(lock.read());
        }
        0
    });
    // The system may put a thread to sleep for reasons of its own, as may its first call.
    assert!(slept.iter().sum::<libc::c_long>() < 10, "{slept:?}");
}
