//! The catalogue of `jmm-litmus`. A checker must show every allowed outcome that it can, and no other.

use jmm::Volatile;
use jmm_litmus::{Failure, Litmus, Options, Test, Verdict, catalogue};
use loom_tests::Model;

/// The shapes whose interesting outcome does not show. No load reads a store that has not run yet, and
/// loom orders each variable's stores as they ran.
const HIDDEN: &[&str] = if cfg!(loom) { &["lb", "2+2w"] } else { &["lb"] };

fn shape_of(test: &Test) -> &str {
    test.name().split_once('.').expect("a shape and a variant").0
}

fn check(test: Test) {
    let shown = |verdict| match verdict {
        Verdict::Interesting => !HIDDEN.contains(&shape_of(&test)),
        verdict => verdict.is_allowed(),
    };
    let expected = test.outcomes().iter().filter(|outcome| shown(outcome.verdict));
    let expected: Vec<_> = expected.map(|outcome| outcome.values.clone()).collect();
    let model = Model::threads(test.actors());
    let model = if test.preemption_bound().is_some() { model.beyond_loom() } else { model };
    // Only a lock runs differently by call, but that is where loom runs what it does not finish.
    let model = if ["exclusion", "peterson", "dekker"].contains(&shape_of(&test)) {
        model
    } else {
        model.only_step_by_step()
    };
    model.expect(expected, move || test.execute());
}

/// Each variant gets a thread, since the table of models and a panic both go by the thread's name.
fn check_shape(shape: &str) {
    let mut failed = Vec::new();
    for test in catalogue().into_iter().filter(|test| shape_of(test) == shape) {
        let name = format!("litmus::{}", test.name());
        let thread = std::thread::Builder::new().name(name.clone()).spawn(|| check(test));
        if thread.expect("a thread starts").join().is_err() {
            failed.push(name);
        }
    }
    assert!(failed.is_empty(), "failed: {failed:?}");
}

macro_rules! shapes {
    ($($(#[$meta:meta])* $test:ident: $shape:literal,)*) => {
        const SHAPES: &[&str] = &[$($shape),*];
        $(
            #[test]
            $(#[$meta])*
            fn $test() {
                check_shape($shape);
            }
        )*
    };
}

shapes! {
    message_passing: "mp",
    store_buffering: "sb",
    asymmetric_store_buffering: "asymmetric",
    load_buffering: "lb",
    read_coherence: "corr",
    write_to_read_causality: "wrc",
    #[cfg_attr(loom, ignore = "long")]
    independent_reads: "iriw",
    two_plus_two_writes: "2+2w",
    lost_update: "lost-update",
    compare_and_set: "cas",
    tearing: "tearing",
    word_tearing: "word-tearing",
    final_fields: "final",
    singletons: "singleton",
    #[cfg_attr(loom, ignore = "long")]
    double_checked_locking: "double-checked",
    stop_flag: "stop-flag",
    #[cfg_attr(loom, ignore = "long")]
    peterson: "peterson",
    dekker: "dekker",
    #[cfg_attr(loom, ignore = "long")]
    exclusion: "exclusion",
}

#[test]
fn every_shape_in_the_catalogue_is_modelled() {
    let tests = catalogue();
    let mut shapes: Vec<_> = tests.iter().map(shape_of).collect();
    let mut modelled = SHAPES.to_vec();
    shapes.sort_unstable();
    shapes.dedup();
    modelled.sort_unstable();
    assert_eq!(shapes, modelled);
}

fn increments(increment: fn(&Volatile<i32>)) -> Litmus<Volatile<i32>> {
    Litmus::new("increments", Volatile::default)
        .actor(increment)
        .actor(increment)
        .finally(Volatile::load)
        .acceptable([2], "both counted")
}

#[test]
fn a_users_right_test_passes_with_no_model_round_it() {
    increments(|count| _ = count.fetch_add(1)).check();
}

#[test]
fn a_users_wrong_test_fails() {
    let report = increments(|count| count.store(count.load() + 1)).build().run(Options::default());
    assert_eq!(report.failure(), Some(Failure::Unlisted(vec![1])));
}
