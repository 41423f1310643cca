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
         Time SB+volatile {seconds:.2}\nHash=824f3eeb08e178a59ee6d7c56ffa2169"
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
    for success in ["relaxed", "acquire", "release", "acq_rel", "seq_cst"] {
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

const STALE: &str = r"exists (1:r=1 /\ 1:s=0)";

fn is_reachable(log: &Log) -> bool {
    log.states.iter().any(|state| state.satisfies)
}

#[test]
fn store_buffering_shows_unless_a_full_fence_parts_the_accesses() {
    assert!(is_reachable(&search(include_str!("../samples/sb.litmus"))));
    for (order, shows) in [("acq_rel", true), ("seq_cst", false)] {
        let thread = |mine, other| {
            format!(
                "atomic_store_explicit({mine}, 1, @relaxed); atomic_thread_fence(@{order});
                 int r = atomic_load_explicit({other}, @relaxed);"
            )
        };
        let log = c(&[&thread("x", "y"), &thread("y", "x")], r"exists (0:r=0 /\ 1:r=0)");
        assert_eq!(is_reachable(&log), shows, "{order}");
    }
}

#[test]
fn each_c_order_passes_a_message_only_if_it_should() {
    let (release, acquire) = ("atomic_store_explicit(y, 1, @release);", "r = atomic_load(y);");
    let cas = "atomic_compare_exchange_strong_explicit(y, &r, 1";
    for (send, receive, is_stale) in [
        (release, "r = atomic_load_explicit(y, @acquire);", false),
        (release, "r = atomic_load_explicit(y, @relaxed);", true),
        (release, "r = atomic_load_explicit(y, @consume);", true),
        (release, "r = atomic_load_explicit(y, @relaxed); atomic_thread_fence(@consume);", false),
        (release, "r = atomic_fetch_or_explicit(y, 0, @acquire);", false),
        (release, "r = atomic_fetch_or_explicit(y, 0, @acq_rel);", false),
        (release, &format!("r = 9; {cas}, @relaxed, @acquire);"), false),
        (release, &format!("r = 1; {cas}, @relaxed, @acquire);"), true),
        ("atomic_exchange_explicit(y, 1, @acq_rel);", acquire, false),
        (release, "r = atomic_fetch_or_explicit(y, 0, @release);", true),
        (release, "r = atomic_fetch_or_explicit(y, 0, @relaxed);", true),
        (release, &format!("r = 9; {cas}, @acquire, @acquire);"), false),
        (release, &format!("r = 9; {cas}, @acquire, @relaxed);"), true),
        ("atomic_store_explicit(y, 1, @relaxed);", acquire, true),
        ("atomic_exchange_explicit(y, 1, @release);", acquire, false),
        ("atomic_exchange_explicit(y, 1, @acquire);", acquire, true),
        (&format!("{cas}, @release, @relaxed);"), acquire, false),
        (&format!("{cas}, @relaxed, @relaxed);"), acquire, true),
    ] {
        let sender = format!("int r; atomic_store_explicit(x, 1, @relaxed); {send}");
        let receiver = format!("int r; {receive} int s = atomic_load_explicit(x, @relaxed);");
        assert_eq!(is_reachable(&c(&[&sender, &receiver], STALE)), is_stale, "{send} {receive}");
    }
}

#[test]
fn a_plain_access_that_races_is_reported_unless_it_is_filtered_out() {
    let threads = ["*x = 1; atomic_store(y, 1);", "int r = atomic_load(y); int s = *x;"];
    assert_eq!(c(&threads, "").raced, Some(true));
    assert_eq!(c(&threads, "filter 1:r=1").raced, Some(false));
}

#[test]
fn a_later_store_by_the_same_thread_continues_a_release_only_in_c() {
    let sender =
        "*x = 1; atomic_store_explicit(y, 2, @release); atomic_store_explicit(y, 1, @relaxed);";
    let receiver = "int s; int r = atomic_load_explicit(y, @acquire); if (r) s = *x;";
    assert_eq!(c(&[sender, receiver], STALE).raced, Some(false));
    let java = search(
        "Java t { 0:X=x; 0:Y=y; 1:X=x; 1:Y=y }
         Thread0 { X.set(1); Y.setRelease(2); Y.setOpaque(1); }
         Thread1 { if (Y.getAcquire()) X.get(); }",
    );
    assert_eq!(java.raced, Some(true));
}

#[test]
fn fences_do_not_synchronise_through_a_plain_access_in_c() {
    let (store, load) =
        ("atomic_store_explicit(y, 1, @relaxed)", "atomic_load_explicit(y, @relaxed)");
    for (send, receive, is_stale) in
        [(store, load, false), ("*y = 1", load, true), (store, "*y", true), ("*y = 1", "*y", true)]
    {
        let sender = format!("*x = 1; atomic_thread_fence(@release); {send};");
        let receiver = format!("int r = {receive}; atomic_thread_fence(@acquire); int s = *x;");
        assert_eq!(is_reachable(&c(&[&sender, &receiver], STALE)), is_stale, "{send} {receive}");
    }
}

fn java(threads: [&str; 2], condition: &str) -> Log {
    let [first, second] = threads;
    search(&format!(
        "Java t {{ 0:X=x; 0:Y=y; 1:X=x; 1:Y=y }}
         Thread0 {{ {first} }} Thread1 {{ {second} }} {condition}"
    ))
}

#[test]
fn javas_fences_order_plain_accesses_too() {
    let sender = "X.set(1); releaseFence(); Y.set(1);";
    let receiver = "int r = Y.get(); acquireFence(); int s = X.get();";
    assert!(!is_reachable(&java([sender, receiver], STALE)));
}

/// A swap in its place would read the release that it overwrites, and so acquire it.
#[test]
fn a_seq_cst_or_volatile_store_does_not_acquire() {
    let missed = r"exists (y=2 /\ 1:s=0)";
    let sender = "atomic_store_explicit(x, 1, @relaxed); atomic_store_explicit(y, 1, @release);";
    for (write, is_missed) in [("atomic_store(y, 2)", true), ("atomic_exchange(y, 2)", false)] {
        let receiver = format!("{write}; int s = atomic_load_explicit(x, @relaxed);");
        assert_eq!(is_reachable(&c(&[sender, &receiver], missed)), is_missed, "{write}");
    }
    for (write, is_missed) in [("Y.setVolatile(2)", true), ("Y.getAndSet(2)", false)] {
        let receiver = format!("{write}; int s = X.getOpaque();");
        let log = java(["X.setOpaque(1); Y.setRelease(1);", &receiver], missed);
        assert_eq!(is_reachable(&log), is_missed, "{write}");
    }
}

#[test]
fn a_seq_cst_store_ends_another_threads_release_sequence() {
    let sender = "*x = 1; atomic_store_explicit(y, 1, @release);";
    let receiver = "if (atomic_load_explicit(y, @acquire) == 2) *x;";
    for (write, races) in [("atomic_store(y, 2)", true), ("atomic_exchange(y, 2)", false)] {
        let relay = format!("if (atomic_load_explicit(y, @relaxed)) {write};");
        assert_eq!(c(&[sender, &relay, receiver], "").raced, Some(races), "{write}");
    }
}

#[test]
fn only_a_seq_cst_update_joins_the_total_order() {
    let cas = "int e; atomic_compare_exchange_strong_explicit(#, &e, 1";
    for (update, shows) in [
        ("atomic_exchange_explicit(#, 1, @acq_rel)", true),
        ("atomic_fetch_add_explicit(#, 1, @seq_cst)", false),
        (&format!("{cas}, @acq_rel, @acquire)"), true),
        (&format!("{cas}, @release, @seq_cst)"), true),
        (&format!("{cas}, @seq_cst, @relaxed)"), false),
    ] {
        let thread =
            |mine, other| format!("{}; int r = atomic_load({other});", update.replace('#', mine));
        let log = c(&[&thread("x", "y"), &thread("y", "x")], r"exists (0:r=0 /\ 1:r=0)");
        assert_eq!(is_reachable(&log), shows, "{update}");
    }
}

#[test]
fn every_weak_compare_exchange_may_fail_for_no_reason() {
    let both = "locations [0:r; 0:s; x; y]";
    let all = [[0, 0, 0, 0], [0, 1, 0, 1], [1, 0, 1, 0], [1, 1, 1, 1]];
    let code = "int e; int r = atomic_compare_exchange_weak(x, &e, 1);
                int s = atomic_compare_exchange_weak_explicit(y, &e, 1, @relaxed, @relaxed);";
    assert_eq!(states(&c(&[code], both)), all);
    let code = "int r = X.weakCompareAndSet(0, 1); int s = Y.weakCompareAndSetPlain(0, 1);";
    assert_eq!(states(&java([code, ""], both)), all);
}

/// On the newest value it fails, and so only reads. The search must still try it before the reader.
#[test]
fn a_compare_exchange_that_succeeds_on_an_old_value_can_be_read() {
    let reader = "int r = atomic_load_explicit(x, @relaxed);";
    let writer = "atomic_store_explicit(x, 1, @relaxed); atomic_store_explicit(y, 1, @relaxed);";
    let late = "int e; int r = atomic_load_explicit(y, @relaxed);
                atomic_compare_exchange_strong_explicit(x, &e, 2, @relaxed, @relaxed);";
    assert!(is_reachable(&c(&[reader, writer, late], r"exists (0:r=2 /\ 2:r=1)")));
}

#[test]
fn cs_operands_run_in_each_order_and_javas_from_left_to_right() {
    let digits = "int r = atomic_fetch_add(x, 1) * 100 + atomic_fetch_add(x, 1) * 10 + *x;";
    let all = [[10], [11], [12], [100], [101], [102]];
    assert_eq!(states(&c(&[digits], "locations [0:r]")), all);
    let digits = "int r = X.getAndAdd(1) * 100 + X.getAndAdd(1) * 10 + X.get();";
    assert_eq!(states(&java([digits, ""], "locations [0:r]")), [[12]]);
}

#[test]
fn operands_are_unordered_wherever_an_expression_stands() {
    let difference = "( *x - *x)";
    for code in [
        format!("*y = {difference};"),
        format!("atomic_store(y, {difference});"),
        format!("atomic_exchange(y, {difference});"),
        format!("if ({difference} == 1) *y = 1;"),
        format!("if (1) {{ int r = {difference}; *y = r; }}"),
    ] {
        assert!(is_reachable(&c(&["*x = 1;", &code], "exists y=1")), "{code}");
    }
}

#[test]
fn an_acquire_orders_no_other_operand() {
    let sender = "*x = 1; atomic_store_explicit(y, 1, @release);";
    let receiver = "int r = atomic_load_explicit(y, @acquire) * 2 + *x;";
    let log = c(&[sender, receiver], "filter 1:r=2 exists true");
    assert!(is_reachable(&log) && log.raced == Some(true), "{log}");
}

#[test]
fn an_access_follows_those_that_compute_its_operands() {
    let code = "int r = atomic_fetch_add(x, atomic_fetch_add(x, 1) + 5);";
    assert_eq!(states(&c(&[code], "locations [0:r; x]")), [[1, 6]]);
}

#[test]
fn a_sum_of_relaxed_loads_is_tried_in_one_order() {
    let sum: Vec<String> = (0..8).map(|index| format!("y[{index}]")).collect();
    let code = format!("*x = {};", sum.join(" + "));
    let log = search(&format!("C t {{ int y[8] }} P0 (int* x, int* y) {{ {code} }}"));
    assert_eq!(log.samples(), 1);
}

#[test]
fn an_address_dependency_orders_nothing_in_rc11() {
    let sender = "atomic_store_explicit(x, 1, @relaxed); atomic_store_explicit(y, 1, @release);";
    let receiver = "int r = atomic_load_explicit(y, @relaxed);
                    int s = atomic_load_explicit(x + (r & 128), @relaxed);";
    let log = c(&[sender, receiver], STALE);
    assert!(is_reachable(&log) && log.left_out == 0, "{log}");
}

#[test]
fn an_execution_that_is_left_out_has_no_state_and_no_race() {
    let threads = ["atomic_store(x, 1); *y = 1;", "int r = atomic_load(x); if (r) *(y + r);"];
    let log = c(&threads, "locations [1:r]");
    assert_eq!((states(&log), log.raced), (vec![&[0][..]], Some(false)));
    assert!(log.left_out > 0);
}
