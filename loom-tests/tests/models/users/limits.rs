//! Each limit that `docs/model-checking.md` states, and how it shows.

use std::sync::{LazyLock, Mutex};

use jmm::raw::{Context, Header};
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

#[test]
fn a_context_that_outlives_its_execution_is_refused() {
    static KEPT: Mutex<Option<Context>> = Mutex::new(None);
    super::model(|| _ = KEPT.lock().unwrap().get_or_insert_with(Context::new));
    assert_reported(STALE, || {
        let cx = KEPT.lock().unwrap().take().unwrap();
        Header::new().enter(&cx);
    });
}

#[test]
fn a_value_from_another_test_is_refused() {
    static COUNT: LazyLock<Volatile<u8>> = LazyLock::new(Volatile::default);
    let first_execution = || {
        #[cfg(loom)]
        loom::model(|| COUNT.store(1));
        #[cfg(shuttle)]
        shuttle::check_random(|| COUNT.store(1), 1);
    };
    let passed = [(); 2].map(|()| std::thread::spawn(first_execution).join().is_ok());
    assert_eq!(passed, [true, false]);
}

#[test]
fn an_access_from_a_thread_of_stds_is_refused() {
    fn on_os_thread(access: impl FnOnce() + Send) {
        std::thread::scope(|scope| scope.spawn(access).join())
            .unwrap_or_else(|panic| std::panic::resume_unwind(panic));
    }
    let refusal = if cfg!(loom) { "outside a Loom model" } else { "not the model's" };
    assert_reported(refusal, || {
        let count = Volatile::new(0);
        on_os_thread(|| count.store(1));
    });
    assert_reported(refusal, || {
        let count = loom_tests::Data::new(0);
        on_os_thread(|| count.set(1));
    });
}

#[cfg(loom)]
mod under_loom {
    use super::*;

    #[test]
    fn a_context_from_a_thread_local_destructor_is_refused_later() {
        static KEPT: Mutex<Option<Context>> = Mutex::new(None);
        struct Maker;
        impl Drop for Maker {
            fn drop(&mut self) {
                KEPT.lock().unwrap().get_or_insert_with(Context::new);
            }
        }
        loom::thread_local!(static MAKER: Maker = Maker);
        loom::model(|| MAKER.with(|_| drop(Header::new())));
        assert_reported(STALE, || {
            let cx = KEPT.lock().unwrap().take().unwrap();
            Header::new().enter(&cx);
        });
    }

    #[test]
    fn a_header_in_zeroed_memory_is_refused() {
        assert_reported(STALE, || {
            // SAFETY: in a model, zeroes are a valid header that belongs to no execution.
            unsafe { std::mem::zeroed::<Header>() }.enter(&Context::new());
        });
    }
}
