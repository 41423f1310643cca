use std::process::{Command, Output};

use jmm_litmus::{Test, catalogue, command};
use serde_json::{Value, json};

use crate::support::{constant, stuck};

/// The exit status, standard output and standard error.
pub type Ran = (i32, String, String);

pub fn binary(arguments: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_jmm-litmus"));
    command.args(arguments.split_whitespace());
    command
}

fn text(bytes: Vec<u8>) -> String {
    String::from_utf8(bytes).unwrap()
}

pub fn ran(output: Output) -> Ran {
    (output.status.code().unwrap(), text(output.stdout), text(output.stderr))
}

fn run_binary(arguments: &str) -> Ran {
    ran(binary(arguments).output().unwrap())
}

fn run_on(tests: &[Test], arguments: &str) -> Ran {
    let (mut out, mut err) = (Vec::new(), Vec::new());
    let arguments = ["litmus"].into_iter().chain(arguments.split_whitespace());
    let status = command::run(tests, arguments, &mut out, &mut err).unwrap();
    (status.into(), text(out), text(err))
}

fn good() -> Test {
    constant("good").interesting([[1, 2]], "as ever").forbidden([[0, 0]], "never").build()
}

#[test]
fn list_prints_every_name() {
    let (status, out, _) = run_binary("list");
    assert_eq!(status, 0);
    assert!(out.lines().eq(catalogue().iter().map(Test::name)), "{out}");
}

#[test]
fn filters_select_by_part_of_a_name() {
    assert_eq!(run_binary("list sb.vol final.no").1, "sb.volatile\nfinal.no-freeze\n");
}

#[test]
fn misuse_gets_a_message_and_runs_nothing() {
    for (arguments, message) in [
        ("sb.volatile nonesuch", "no test's name contains `nonesuch`"),
        ("list nonesuch", "no test's name contains `nonesuch`"),
        ("--nonesuch", "unexpected argument '--nonesuch'"),
        ("--time soon", "expected a number of seconds"),
        ("--time -1", "expected a number of seconds"),
        ("--time inf", "expected a number of seconds"),
        ("--cores 99999", "expected some of the cores that this process may use"),
        ("sb.volatile some.litmus", "`sb.volatile` names built-in tests"),
    ] {
        let (status, out, err) = run_binary(arguments);
        assert_eq!((status, &*out), (2, ""), "{arguments}");
        assert!(err.contains(message), "{arguments}: {err}");
    }
}

#[test]
fn json_is_one_line_for_each_test_and_nothing_else() {
    let (status, out, _) = run_binary("--json --time 0.01 cas.strong wrc.volatile");
    let name = |line| serde_json::from_str::<Value>(line).unwrap()["name"].take();
    assert_eq!(status, 0);
    assert_eq!(out.lines().map(name).collect::<Vec<_>>(), ["wrc.volatile", "cas.strong"]);
}

#[test]
fn json_has_the_documented_shape() {
    let line: Value = serde_json::from_str(&run_on(&[good()], "--json --time 0.01").1).unwrap();
    let samples = line["samples"].as_u64().filter(|&samples| samples > 0).unwrap();
    let outcomes = json!([
        { "values": [0, 0], "count": 0, "verdict": "forbidden" },
        { "values": [1, 2], "count": samples, "verdict": "interesting" },
    ]);
    assert_eq!(line, json!({ "name": "good", "samples": samples, "outcomes": outcomes }));
}

#[test]
fn the_table_has_outcome_count_share_verdict_and_meaning() {
    let (status, out, err) = run_on(&[good()], "--time 0.01");
    let rows: Vec<Vec<_>> = out.lines().map(|line| line.split_whitespace().collect()).collect();
    let samples = &rows[0][2][1..];
    assert_eq!((status, &*err), (0, ""));
    assert_eq!(rows[1], ["outcome", "count", "share", "verdict", "meaning"]);
    assert_eq!(rows[2], ["0,", "0", "0", "0.00%", "forbidden", "never"]);
    assert_eq!(rows[3], ["1,", "2", samples, "100.00%", "interesting", "as", "ever"]);
}

#[test]
fn any_failure_gives_status_one_after_the_other_tests_have_run() {
    for (bad, message) in [
        (constant("bad").forbidden([[1, 2]], "").build(), "saw the forbidden outcome [1, 2]"),
        (constant("bad").build(), "saw the unlisted outcome [1, 2]"),
    ] {
        let (status, out, _) = run_on(&[bad, good()], "--time 0.01");
        assert_eq!(status, 1);
        assert!(out.contains(message) && out.contains("1 passed, 1 failed"), "{out}");
    }
}

#[test]
fn a_stuck_actor_is_reported_beside_the_json() {
    let (status, _, err) = run_on(&[stuck()], "--json --patience 1");
    assert_eq!(status, 1);
    assert!(err.contains("FAILED, stuck in actor 2"), "{err}");
}

#[test]
fn no_samples_is_no_pass() {
    let (status, out, _) = run_binary("--time 0 sb.volatile");
    assert_eq!(status, 1);
    assert!(out.contains("sb.volatile: FAILED, took no samples"), "{out}");
}

#[test]
fn the_tests_of_bias_are_left_out_with_a_note_where_nothing_is_biased() {
    let (_, out, err) = ran(binary("list exclusion").env("JMM_NO_BIAS", "1").output().unwrap());
    assert!(out.contains("exclusion.thin") && !out.contains("biased"), "{out}");
    assert!(err.contains("the tests of bias are left out"), "{err}");
}

#[cfg(unix)]
#[test]
fn a_suspended_process_has_no_stuck_actor() {
    use std::io::{BufRead, BufReader};
    use std::process::Stdio;

    let mut child = binary("--json --time 0.3 --patience 2 sb.volatile sb.opaque");
    let mut child = child.stdout(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();
    // The first test is over, so the second is starting.
    lines.next().unwrap().unwrap();
    let suspend = format!("sleep 0.1; kill -STOP {0}; sleep 3; kill -CONT {0}", child.id());
    assert!(Command::new("sh").args(["-c", &suspend]).status().unwrap().success());
    assert!(child.wait().unwrap().success());
}
