//! Each fuzz target's body, on seeded random input.

use std::collections::BTreeSet;
use std::fmt::Debug;
use std::panic::catch_unwind;

use jmm::LockState::{Biased, Fat, Thin, Unlocked};

/// Runs `target` on `inputs` inputs, and checks that between them they reach all of `expected`.
fn reach<T: Ord + Debug>(target: fn(&[u8]) -> BTreeSet<T>, inputs: u64, expected: &[T]) {
    let mut reached = target(&[]);
    for seed in 0..inputs {
        let mut rng = fastrand::Rng::with_seed(seed);
        let mut input = vec![0; rng.usize(..2048)];
        rng.fill(&mut input);
        reached.extend(catch_unwind(|| target(&input)).unwrap_or_else(|_| panic!("seed {seed}")));
    }
    let missed = Vec::from_iter(expected.iter().filter(|path| !reached.contains(path)));
    assert!(missed.is_empty(), "no input reached {missed:?}");
}

#[cfg(not(shuttle))]
#[test]
fn a_header_keeps_its_fields_through_every_state() {
    let can_bias = jmm::barrier::prepare_heavy();
    reach(jmm_fuzz::header::run, 500, &[Unlocked, Thin, Fat, Biased][..3 + usize::from(can_bias)]);
}

#[cfg(not(shuttle))]
#[test]
fn any_litmus_file_runs_or_is_refused_with_its_line() {
    use jmm_fuzz::litmus::Fate::{Ran, Refused};
    reach(jmm_fuzz::litmus::run, 1000, &[Ran, Refused]);
}

#[cfg(shuttle)]
#[test]
fn any_calls_do_what_the_reference_monitor_does() {
    reach(jmm_fuzz::operations::run, 1000, &[Unlocked, Thin, Biased, Fat]);
}

#[cfg(shuttle)]
#[test]
fn a_crowd_finishes_on_any_schedule() {
    use loom_tests::crowd::Path::{Held, Interrupted, MonitorReuse, Notified, Revocation};
    let expected = [Held(Biased), Held(Fat), Revocation, MonitorReuse, Notified, Interrupted];
    reach(jmm_fuzz::schedules::run, 1500, &expected);
}
