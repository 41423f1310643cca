//! `.litmus` files under the exhaustive search.

#![cfg(all(shuttle, feature = "files"))]

use jmm_litmus::Options;
use jmm_litmus::file::{File, Log};

fn search(text: &str) -> Log {
    File::parse(text.as_bytes()).unwrap().run(Options::default()).unwrap()
}

fn states(log: &Log) -> Vec<&[i64]> {
    log.states.iter().map(|state| &*state.values).collect()
}

/// A C test with a thread for each of `threads`, in which `@acquire` is `memory_order_acquire`.
fn c(threads: &[&str], condition: &str) -> Log {
    let thread = |(n, code)| format!("P{n} (atomic_int* x, atomic_int* y) {{ {code} }}\n");
    let threads: String = threads.iter().enumerate().map(thread).collect();
    search(&format!("C t\n{{}}\n{threads}{condition}").replace('@', "memory_order_"))
}

#[test]
fn the_log_is_herds() {
    let log = search(include_str!("../samples/sb-volatile.litmus"));
    let (executions, seconds) = (log.samples(), log.elapsed.as_secs_f64());
    let expected = format!(
        "Test SB+volatile Forbidden\nStates 3\n0:r0=0; 1:r0=1;\n0:r0=1; 1:r0=0;\n0:r0=1; 1:r0=1;\n\
         Ok\nWitnesses\nPositive: {executions} Negative: 0\n\
         Condition ~exists (0:r0=0 /\\ 1:r0=0)\nObservation SB+volatile Never 0 {executions}\n\
         Time SB+volatile {seconds:.2}"
    );
    assert_eq!(log.to_string(), expected);
}

#[test]
fn the_ordered_samples_have_exactly_their_states_and_no_race() {
    let lock = search(include_str!("../samples/try-lock.litmus"));
    assert_eq!(states(&lock), [[0, 1, 12], [1, 0, 11], [1, 1, 13]]);
    let relay = search(include_str!("../samples/relay.litmus"));
    assert_eq!(states(&relay), [[0], [42]]);
    assert_eq!([lock.raced, relay.raced], [Some(false); 2]);
}

#[test]
fn a_relaxed_update_is_atomic() {
    let add = "int r = atomic_fetch_add_explicit(x, 1, @relaxed);";
    assert_eq!(states(&c(&[add; 2], "locations [0:r; 1:r; x]")), [[0, 1, 2], [1, 0, 2]]);
}

#[test]
fn exactly_one_of_two_compare_exchanges_wins() {
    for success in ["relaxed", "acquire", "release", "seq_cst"] {
        let cas = format!(
            "int e; int r = atomic_compare_exchange_strong_explicit(x, &e, 7, @{success}, @relaxed);"
        );
        let log = c(&[&cas, &cas], "locations [0:e; 0:r; 1:e; 1:r]");
        assert_eq!(states(&log), [[0, 1, 7, 0], [7, 0, 0, 1]], "{success}");
    }
}

#[test]
fn a_filter_drops_executions_and_shows_nothing_of_its_own() {
    let reader = "int r = atomic_load(x); int s = atomic_load(x);";
    let threads = ["atomic_store(x, 1); atomic_store(x, 2);", reader];
    let log = c(&threads, "filter 1:r != 0 exists 1:s=1");
    assert_eq!((states(&log), &log.locations[..]), (vec![&[1][..], &[2]], &["1:s".to_owned()][..]));
    assert!(log.to_string().contains("Observation t Sometimes"), "{log}");
}
