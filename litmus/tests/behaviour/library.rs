use std::collections::BTreeSet;
use std::thread::{self, ThreadId};
use std::time::Duration;

use jmm::Volatile;
use jmm_litmus::{Failure, Litmus, Options, Part, catalogue, spin_hint};

use crate::support::{QUICK, constant, run, stuck};

#[test]
fn an_outcome_is_what_each_actor_and_then_the_final_check_returned() {
    let test = Litmus::new("order", || Volatile::new(0))
        .actor(|sum| (sum.fetch_add(1) < 0, -2))
        .actor(|sum| _ = sum.fetch_add(10))
        .actor(|sum| [3_u8, 4 + u8::from(sum.fetch_add(100) < 0)])
        .actor(|sum| _ = sum.fetch_add(1000))
        .finally(|sum| sum.load())
        .acceptable([[0, -2, 3, 4, 1111]], "each ran once, on a fresh state");
    let report = run(test);
    assert!(report.passed(), "{report}");
}

#[test]
fn every_sample_is_counted_once() {
    static BUILT: Volatile<u64> = Volatile::new(0);
    let test = Litmus::new("count", || BUILT.fetch_add(1))
        .actor(|number| number % 2)
        .actor(|number| number % 2)
        .acceptable([[0, 0], [1, 1]], "both had the same state");
    let report = run(test);
    assert!(report.passed(), "{report}");
    assert_eq!(report.samples(), BUILT.load());
    assert_eq!(report.counts[1].1, BUILT.load() / 2);
}

#[test]
fn the_state_is_built_on_the_first_actors_thread() {
    let built_here = |builder: &ThreadId| *builder == thread::current().id();
    let test =
        Litmus::new("threads", || thread::current().id()).actor(built_here).actor(built_here);
    assert!(run(test.acceptable([[true, false]], "")).passed());
}

#[test]
fn actors_can_wait_for_each_other() {
    let meet = |arrived: &Volatile<i32>| {
        arrived.fetch_add(1);
        while arrived.load() < 3 {
            spin_hint();
        }
        true
    };
    let test = Litmus::new("meet", Volatile::default).actor(meet).actor(meet).actor(meet);
    assert!(run(test.acceptable([[true; 3]], "")).passed());
}

#[cfg(target_os = "linux")]
#[test]
fn each_actor_is_pinned_to_one_core() {
    let cores = |(): &()| core_affinity::get_core_ids().unwrap().len();
    let test = Litmus::new("pinned", || ()).actor(cores).actor(cores).acceptable([[1, 1]], "");
    assert!(run(test).passed());
}

#[cfg(target_os = "linux")]
#[test]
fn fewer_cores_than_actors_is_said_beside_the_result() {
    assert!(core_affinity::set_for_current(core_affinity::get_core_ids().unwrap()[0]));
    let table = run(constant("crowded").acceptable([[1, 2]], "")).to_string();
    let headline = table.lines().next().unwrap();
    assert!(headline.starts_with("crowded: passed"), "{table}");
    assert!(headline.contains("fewer cores than actors, 1 for 2"), "{table}");
}

#[test]
fn an_interesting_outcome_passes_whether_seen_or_not() {
    assert!(run(constant("t").interesting([[1, 2], [2, 1]], "")).passed());
}

#[test]
fn a_forbidden_outcome_fails() {
    let report = run(constant("t").forbidden([[1, 2]], ""));
    assert_eq!(report.failure(), Some(Failure::Forbidden(vec![1, 2])));
}

#[test]
fn an_unlisted_outcome_fails() {
    let report = run(constant("t").acceptable([[1, 1]], ""));
    assert_eq!(report.failure(), Some(Failure::Unlisted(vec![1, 2])));
}

#[test]
fn endless_unlisted_outcomes_end_the_run() {
    static NEXT: Volatile<u64> = Volatile::new(0);
    let test = Litmus::new("t", || ()).actor(|()| NEXT.fetch_add(1)).actor(|()| ()).build();
    assert_eq!(test.run(Options { time: Duration::MAX, ..QUICK }).counts.len(), 32);
}

#[test]
fn a_test_that_took_no_samples_fails() {
    let test = constant("t").acceptable([[1, 2]], "").build();
    let report = test.run(Options { time: Duration::ZERO, ..QUICK });
    assert_eq!(report.failure(), Some(Failure::NoSamples));
}

#[test]
fn a_stuck_actor_is_named_and_later_tests_still_run() {
    let report = stuck().run(Options { patience: Duration::from_secs(1), ..QUICK });
    assert_eq!(report.failure(), Some(Failure::Stuck(vec![Part::Actor(1)])));
    assert!(run(constant("next").acceptable([[1, 2]], "")).passed());
}

#[test]
fn a_panic_is_a_failure_of_the_part_that_panicked() {
    fn fail() {
        panic!("oh no");
    }
    let state = Litmus::new("t", fail).actor(|()| ()).actor(|()| ());
    let actor = constant("t").actor(|()| fail());
    let finally = constant("t").finally(|()| fail());
    for (test, part) in [(state, Part::State), (actor, Part::Actor(2)), (finally, Part::Finally)] {
        assert_eq!(run(test).failure(), Some(Failure::Panicked(part, "oh no".to_owned())));
    }
}

#[test]
#[should_panic = "t: FAILED, saw the forbidden outcome [1, 2]"]
fn check_panics_with_the_report() {
    constant("t").forbidden([[1, 2]], "").check();
}

#[test]
#[should_panic = "needs two to four actors, not 1"]
fn one_actor_is_refused() {
    Litmus::new("t", || ()).actor(|()| ()).check();
}

#[test]
#[should_panic = "needs two to four actors, not 5"]
fn five_actors_are_refused() {
    constant("t").actor(|()| ()).actor(|()| ()).actor(|()| ()).check();
}

#[test]
#[should_panic = "returns 2 values in all, but lists the outcome [1]"]
fn an_outcome_of_the_wrong_length_is_refused() {
    constant("t").acceptable([1, 2], "").check();
}

#[test]
#[should_panic = "lists the outcome [1, 2] twice"]
fn an_outcome_with_two_verdicts_is_refused() {
    constant("t").acceptable([[1, 2]], "").forbidden([[1, 2]], "").check();
}

#[test]
fn the_catalogue_has_at_least_fifty_tests_with_distinct_names() {
    let tests = catalogue();
    let names: BTreeSet<_> = tests.iter().map(|test| test.name()).collect();
    assert!(names.len() == tests.len() && tests.len() >= 50, "{names:?}");
}

#[test]
fn the_whole_catalogue_passes() {
    for test in catalogue() {
        let report = test.run(QUICK);
        assert!(report.passed(), "{report}");
    }
}
