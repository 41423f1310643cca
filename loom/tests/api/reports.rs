//! What a run prints. Each test runs this program again, for one of the ignored tests.

use std::env;
use std::process::Command;

use loom::sync::atomic::Ordering::{Acquire, Relaxed};
use loom::sync::atomic::{AtomicI8, AtomicPtr};
use loom::sync::{Arc, Mutex, mpsc};
use loom::thread;

/// Whether it has passed, and what it has printed.
fn run(test: &str, variables: &[(&str, &str)]) -> (bool, String) {
    let mut command = Command::new(env::current_exe().unwrap());
    command.args(["--ignored", "--exact", "--nocapture", &format!("reports::{test}")]);
    for (name, _) in env::vars().filter(|it| it.0.starts_with("LOOM_") || it.0.starts_with("JMM_"))
    {
        command.env_remove(name);
    }
    let output =
        command.env("RUST_BACKTRACE", "0").envs(variables.iter().copied()).output().unwrap();
    (output.status.success(), String::from_utf8(output.stderr).unwrap())
}

#[test]
#[ignore = "another test runs it"]
fn right() {
    loom::model(|| _ = crate::settings::interleaving());
}

#[test]
#[ignore = "another test runs it"]
fn wrong() {
    let body = || {
        let shared = Arc::new((AtomicI8::new(0), AtomicPtr::new(Box::leak(Box::new(0)))));
        let (theirs, (sender, receiver)) = (shared.clone(), mpsc::channel());
        thread::spawn(move || {
            drop(Mutex::new(()).lock());
            sender.send(()).unwrap();
            drop(sender);
            theirs.0.store(-1, Relaxed);
            theirs.1.swap(std::ptr::null_mut(), Relaxed);
        });
        assert_eq!(receiver.iter().count(), 1);
        assert!(!shared.1.load(Acquire).is_null() || shared.0.load(Relaxed) == -1);
    };
    match env::var("SCHEDULE") {
        Ok(schedule) => loom::model::replay(&schedule, body),
        Err(_) => loom::model(body),
    }
}

#[test]
#[ignore = "another test runs it"]
fn right_and_then_a_panic() {
    right();
    panic!("on purpose");
}

#[test]
fn a_panic_outside_a_model_is_reported_as_usual() {
    let (_, text) = run("right_and_then_a_panic", &[]);
    assert!(text.trim_start().starts_with("thread 'reports::right_and_then_a_panic'"), "{text}");
}

#[test]
fn only_a_run_that_leaves_something_out_says_so() {
    assert_eq!(run("right", &[]), (true, String::new()));
    for (name, words) in
        [("LOOM_MAX_PREEMPTIONS", "bounded at 1"), ("LOOM_MAX_PERMUTATIONS", "cut short")]
    {
        let (has_passed, text) = run("right", &[(name, "1")]);
        assert!(has_passed && text.lines().count() == 1 && text.contains(words), "{text}");
    }
}

#[test]
fn a_setting_that_is_no_number_is_refused() {
    let (has_passed, text) = run("right", &[("LOOM_MAX_PREEMPTIONS", "two")]);
    assert!(!has_passed && text.contains("LOOM_MAX_PREEMPTIONS"), "{text}");
}

#[test]
fn a_trace_has_stds_words_and_only_the_users_lines() {
    let (has_passed, text) = run("wrong", &[]);
    assert!(!has_passed);
    for words in ["(Relaxed): writes -1", "reads pointer 1, writes null", "(Acquire)", "STALE"] {
        assert!(text.contains(words), "{words:?} is not in {text}");
    }
    assert!(!text.contains(" 0x"), "{text}");
    assert_eq!(text.matches(".rs:").count(), text.matches(file!()).count(), "{text}");
}

#[test]
fn a_failures_schedule_gives_the_same_steps_again() {
    let (_, first) = run("wrong", &[]);
    let (_, after) = first.split_once("loom::model::replay(\"").expect(&first);
    let (has_passed, again) = run("wrong", &[("SCHEDULE", after.split('"').next().unwrap())]);
    let steps = |text: &str| text.lines().filter(|line| line.starts_with("  ")).collect::<String>();
    assert!(!has_passed && steps(&first).contains("STALE"), "{first}");
    assert_eq!(steps(&first), steps(&again));
}
