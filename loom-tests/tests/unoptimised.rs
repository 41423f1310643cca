//! jmm fits loom's 32 KiB stacks in an unoptimised build, which is how `cargo xtask test` runs this.
//!
//! Each program holds `BALLAST` on its stack, to show that a user's own frames have room too.

#![cfg(loom)]

use std::hint::black_box;
use std::sync::Arc;
use std::time::Duration;

use jmm::raw::{Context, Header, MonitorTable};
use jmm::volatile::View;
use jmm::{LongAdder, Monitor};

const BALLAST: usize = 8 << 10;

fn run_with_ballast(body: fn()) {
    let mut builder = loom::model::Builder::new();
    builder.preemption_bound = Some(1);
    builder.check(move || {
        let ballast = [0_u8; BALLAST];
        body();
        black_box(&ballast);
    });
}

#[test]
fn a_contended_monitor_fits() {
    run_with_ballast(|| {
        let monitor = Arc::new(Monitor::new(()));
        let shared = Arc::clone(&monitor);
        let guard = monitor.lock();
        let notifier = jmm::thread::spawn(move || shared.lock().notify());
        guard.wait().unwrap();
        notifier.join().unwrap();
    });
}

#[test]
fn growing_the_pools_fits() {
    run_with_ballast(|| {
        let table = MonitorTable::new();
        for key in 0..10 {
            let cx = Context::new();
            table.enter(key, &cx);
            assert!(table.wait(key, &cx, Some(Duration::ZERO)).unwrap().timed_out());
        }
    });
}

#[test]
fn a_revocation_fits() {
    run_with_ballast(|| {
        jmm::model::configure(|settings| {
            let tuning = &mut settings.tuning;
            (tuning.review_period, tuning.first_reviews, tuning.bias_streak) = (1, 0, 0);
        });
        let (header, owner, other) = (Header::new(), Context::new(), Context::new());
        for cx in [&owner, &owner, &owner, &other] {
            header.enter(cx);
            header.exit(cx).unwrap();
        }
        assert_eq!(jmm::stats().revocations, 1);
    });
}

#[test]
fn views_and_adders_fit() {
    run_with_ballast(|| {
        let (mut field, adder) = (2_i64, LongAdder::new());
        // SAFETY: the field outlives the view, and nothing else reaches it.
        adder.add(unsafe { View::at(&raw mut field) }.unwrap().fetch_add(1));
        assert_eq!((field, adder.sum()), (3, 2));
    });
}
