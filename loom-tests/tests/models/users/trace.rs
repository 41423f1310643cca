//! What a failure prints of the steps that led to it.

use std::cell::Cell;

use jmm::thread::{self, Builder};
use jmm::volatile::{ReadMode, WriteMode};
use jmm::{Monitor, Volatile};
use loom_tests::Data;

use super::wrong::report_of;
use super::{assert_has, model, printed_by};

#[test]
fn each_step_has_its_thread_line_call_and_value() {
    let first = line!();
    let body = || {
        let (count, monitor) = (Volatile::new(-1_i32), Monitor::new(Cell::new(())));
        thread::scope(|scope| {
            let add = || count.store(count.load() + 10);
            Builder::new().name("a\nb").spawn_scoped(scope, add).unwrap();
            count.fetch_add(2);
            monitor.lock().notify();
        });
        assert_eq!(count.load(), 11);
    };
    let printed = printed_by(|| model(body));
    assert_has(&printed, first, r#""a\nb" @4 load #1: reads -1"#);
    assert_has(&printed, first, r#""main" @6 fetch_add #1: reads -1, writes 1"#);
    assert_has(&printed, first, r#""main" @7 notify #2"#);
    assert_has(&printed, first, r#""a\nb" @4 store #1: writes 9"#);
    assert_has(&printed, first, r#""main" @9 load #1: reads 9 then the panic at @9"#);
    assert_eq!(printed.contains("jmm::model::replay(\""), cfg!(shuttle), "{printed}");
}

#[test]
fn a_stale_read_names_the_write_that_it_saw() {
    let first = line!();
    let body = || {
        let (data, flag) = (Volatile::new(0), Volatile::new(false));
        data.store(7);
        thread::scope(|scope| {
            scope.spawn(|| {
                data.store_with(42, WriteMode::Opaque);
                flag.store_with(true, WriteMode::Opaque);
            });
            assert!(!flag.load_with(ReadMode::Opaque) || data.load_with(ReadMode::Opaque) == 42);
        });
    };
    let printed = printed_by(|| model(body));
    assert_has(&printed, first, r#"1 "main" @3 store #1: writes 7"#);
    assert_has(&printed, first, "@9 load #1 (opaque): reads 7 STALE: it sees the write of step 1");
}

#[test]
fn spins_are_folded_and_a_long_trace_is_shortened() {
    let body = || {
        let cells = Vec::from_iter((0..90).map(Volatile::new));
        for _ in 0..50 {
            _ = cells[0].load();
            thread::yield_now();
        }
        cells.iter().for_each(|cell| _ = cell.load());
        panic!("the end");
    };
    let printed = printed_by(|| model(body));
    let steps = printed.lines().filter(|line| line.contains(r#""main""#)).count();
    assert!(steps < 30 && printed.contains("more steps"), "{printed}");
    assert!(printed.contains("... and 48 more such rounds"), "{printed}");
    assert!(printed.contains("reads 89"), "{printed}");
}

#[test]
fn a_race_names_the_users_two_lines() {
    let first = line!();
    let report = report_of(|| {
        let data = Data::new(0);
        thread::scope(|scope| {
            scope.spawn(|| data.set(1));
            data.get();
        });
    });
    assert_has(&report, first, "a plain write at @4");
    assert_has(&report, first, "a plain read at @5");
    assert!(report.contains(r#"by "main""#), "{report}");
}

#[test]
fn adders_publication_classes_and_async_calls_have_their_lines() {
    let first = line!();
    let body = || {
        let (mut cx, class) = (jmm::raw::Context::new(), jmm::runtime::ClassInit::new());
        let (sum, most) = (jmm::DoubleAdder::new(), jmm::LongAccumulator::new(i64::max, 0));
        _ = (sum.add(1.5), sum.sum(), most.accumulate(-1), most.get());
        jmm::Published::new().get_or_publish(|| 7);
        loom_tests::executor::run(class.begin_async(&mut cx)).unwrap().unwrap().finish();
        cx.thread().unpark();
        loom_tests::executor::run(cx.park_async());
        assert!(!class.is_initialized());
    };
    let printed = printed_by(|| model(body));
    let rows = [
        "@4 add",
        "@4 sum #2: reads 1.5",
        "@4 accumulate",
        "@4 get #4: reads 0",
        "@5 load #5 (acquire): reads null",
        "@5 compare_exchange #5 (release)",
        "@6 begins to initialise a class",
        "@6 finishes a class",
        "@8 park_async",
        "@9 is_initialized",
    ];
    rows.iter().for_each(|row| assert_has(&printed, first, row));
}

#[cfg(shuttle)]
#[test]
fn the_readme_shows_its_examples_real_trace() {
    let printed = printed_by(|| _ = include!(concat!(env!("OUT_DIR"), "/readme.rs")));
    let printed = printed.replace(concat!(env!("OUT_DIR"), "/readme.rs"), "lock.rs");
    let readme = include_str!("../../../../README.md");
    let trace = readme.split("```text").nth(1).unwrap().split("```").next().unwrap();
    assert_has(&printed, 0, &Vec::from_iter(trace.split_whitespace()).join(" "));
}
