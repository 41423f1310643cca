//! What a check prints.

use std::fmt;
use std::process::Command;

use jmm::Volatile;
use jmm::model::{Linearizability, linearizable};
use jmm::volatile::WriteMode;

use crate::{HANG, NOT_CONSISTENT, NOT_IN_TIME, assert_fails};

/// All that `body` prints, when the calling test runs it in another process.
fn printed_by<R>(body: impl FnOnce() -> R) -> String {
    const CHILD: &str = "JMM_TEST_CHILD";
    if std::env::var_os(CHILD).is_some() {
        body();
        std::process::exit(0);
    }
    let mut child = Command::new(std::env::current_exe().unwrap());
    child.env(CHILD, "1").args(["--no-capture", "--exact", std::thread::current().name().unwrap()]);
    String::from_utf8(child.output().unwrap().stderr).unwrap()
}

/// Returns the report, once its last line has been seen to work.
fn report<Op, R>(expected: &str, check: &Linearizability<Op, R>) -> String
where
    Op: Clone + fmt::Debug + Send + Sync + 'static,
    R: PartialEq + fmt::Debug + Send + 'static,
{
    let printed = printed_by(|| check.check());
    assert_eq!(printed.matches("the steps that led").count(), 1, "{printed}");
    let failure = printed.split(".replay(\"").nth(1).unwrap().split('"').next().unwrap();
    assert_fails(expected, || check.replay(failure));
    printed
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Op {
    Add,
    Get,
}
use Op::{Add, Get};

fn counter(add: fn(&Volatile<u8>)) -> Linearizability<Op, Option<u8>> {
    Linearizability::new(&[Add, Get], Volatile::default, move |count, op| match op {
        Add => {
            add(count);
            None
        }
        Get => Some(count.load()),
    })
}

#[test]
fn a_failure_has_a_smallest_scenario_and_then_the_trace() {
    let printed = report(NOT_CONSISTENT, &counter(|count| count.store(count.load() + 1)));
    let table = "
the scenario that has failed
  thread       call  result
  thread 1     Add   None
  thread 2     Add   None
  main, after  Get   Some(1)

the steps that led to the failure
";
    assert!(printed.contains(table) && printed.contains("Get returns"), "{printed}");
}

#[test]
fn a_failure_in_real_time_has_the_times() {
    let check = counter(|count| count.store_with(1, WriteMode::Release));
    let printed = report(NOT_IN_TIME, &check);
    let table = "
  thread    call  result   from  to
  thread 1  Add   None     1     2
  thread 2  Get   Some(0)  3     4
";
    assert!(printed.contains(table), "{printed}");
    assert!(printed.contains("ask for `sequential_consistency()`"), "{printed}");
}

#[test]
fn a_bounded_failure_replays() {
    report(NOT_CONSISTENT, &counter(|count| count.store(count.load() + 1)).preemptions(Some(1)));
}

#[test]
fn a_hang_says_who_awaits_what() {
    let check = counter(|_| jmm::thread::park()).specification(|| (), |(), _| Some(None));
    let printed = report(HANG, &check);
    assert!(printed.contains("main    Add   (has not returned)"), "{printed}");
    assert!(printed.contains("awaits"), "{printed}");
}

#[test]
fn a_panic_in_a_call_has_the_table_too() {
    let printed = report("overflow", &counter(|count| assert!(count.fetch_add(1) < 1, "overflow")));
    assert!(
        printed.contains("  main    Add   None\n  main    Add   (has not returned)"),
        "{printed}"
    );
}

#[test]
fn a_panic_in_the_specification_is_blamed_on_that() {
    let check = counter(|_| ()).specification(|| (), |(), _| panic!("a wrong model"));
    let printed = report("a wrong model", &check);
    assert!(printed.contains("the specification has failed"), "{printed}");
    assert!(!printed.contains("the scenario that has failed"), "{printed}");
}

#[test]
fn the_text_of_an_operation_stays_on_its_line() {
    #[derive(Clone)]
    struct Odd;
    impl fmt::Debug for Odd {
        fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            f.write_str("a\n\u{1b}[2J\"{}\"")
        }
    }
    let check = Linearizability::new(&[Odd], || (), |(), Odd| 1);
    let printed = report(NOT_CONSISTENT, &check.specification(|| (), |(), Odd| Some(2)));
    assert!(printed.contains(r#"main    a\n\u{1b}[2J"{}"  1"#), "{printed}");
    assert!(!printed.contains('\u{1b}'), "{printed}");
}

#[test]
fn a_pass_says_what_was_covered() {
    let printed = printed_by(|| {
        linearizable(&[Add], Volatile::<u8>::default, |count, _| count.fetch_add(1));
        counter(|_| ()).sizes(&[(2, 1)]).sequential_consistency().preemptions(Some(1)).check()
    });
    let [first, second] = Vec::from_iter(printed.lines())[..] else { panic!("{printed}") };
    let sizes = "(up to 2 threads of 2 calls or 3 threads of 1 call, with 1 before and 1 after)";
    assert!(first.contains("is linearizable in 20 scenarios") && first.contains(sizes), "{first}");
    assert!(second.contains("is sequentially consistent in 41 scenarios"), "{second}");
    assert!(second.ends_with("preemptions were bounded at 1"), "{second}");
}

#[test]
fn a_replay_of_something_else_is_refused() {
    for text in ["", "0x3.1", "|0|7|:t:0", "|0|1|:x:0"] {
        assert_fails("is not from the report", || counter(|_| ()).replay(text));
    }
}
