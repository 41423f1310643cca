//! The command, on `.litmus` files.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::command::{Ran, binary, ran};

fn named(name: &str) -> String {
    format!("C {name}\n{{ x=1; 0:r=-2 }}\nP0 () {{}}\nexists (x=1 /\\ 0:r=-2)\n")
}

/// A folder of the test's own, with just these files.
fn folder(test: &str, files: &[(&str, &str)]) -> PathBuf {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join(test);
    _ = fs::remove_dir_all(&folder);
    for (name, text) in files {
        let path = folder.join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    folder
}

fn run_in(folder: &Path, arguments: &str) -> Ran {
    ran(binary(arguments).current_dir(folder).output().unwrap())
}

fn observed(out: &str) -> Vec<&str> {
    out.lines().filter_map(|line| line.strip_prefix("Observation ")?.split(' ').next()).collect()
}

#[test]
fn a_folder_runs_in_order_and_a_condition_that_holds_is_no_failure() {
    let (a, b, c) = (named("a"), named("b"), named("c"));
    let files = [
        ("c.LITMUS", &*c),
        ("b/b.litmus", &b),
        ("a.litmus", &a),
        ("notes", ""),
        ("._a.litmus", ""),
    ];
    let folder = folder("in-order", &files);
    let (status, out, err) = run_in(&folder, "--time 0.001 .");
    assert_eq!((status, observed(&out)), (0, vec!["a", "b", "c"]), "{err}");
    assert!(out.contains("Observation a Always"), "{out}");
    assert_eq!(run_in(&folder, "list ./b c.LITMUS").1, "b\nc\n");
}

#[test]
fn a_refused_file_is_named_with_its_line_and_the_others_still_run() {
    let files = [("arm.litmus", "\nAArch64 MP"), ("good.litmus", &named("good")), ("none/a", "")];
    let arguments = "--time 0.001 arm.litmus missing.litmus none good.litmus";
    let (status, out, err) = run_in(&folder("refused", &files), arguments);
    assert_eq!((status, observed(&out)), (1, vec!["good"]));
    for message in [
        "error: arm.litmus:2: the dialect `AArch64` is not supported",
        "error: missing.litmus: ",
        "error: none: this folder has no `.litmus` file",
    ] {
        assert!(err.contains(message), "{err}");
    }
}

#[test]
fn runs_that_are_left_out_get_a_note() {
    let folder = folder("left-out", &[("a.litmus", "C a { 0:r=1 } P0 (int* x) { x[r] = 1; }")]);
    let (status, _, err) = run_in(&folder, "--time 0.001 a.litmus");
    assert!(status == 0 && err.contains("note: a.litmus: left out "), "{err}");
}

#[test]
fn a_folder_does_not_change_what_a_name_selects() {
    let folder = folder("shadow", &[("sb.volatile/a.litmus", &named("a"))]);
    assert_eq!(run_in(&folder, "list sb.volatile").1, "sb.volatile\n");
}

#[test]
fn json_has_the_documented_shape() {
    let folder = folder("json", &[("a.litmus", &named("a"))]);
    let (_, out, _) = run_in(&folder, "--json --time 0.001 a.litmus");
    let line: Value = serde_json::from_str(&out).unwrap();
    let samples = line["samples"].as_u64().filter(|&samples| samples > 0).unwrap();
    let expected = json!({
        "name": "a", "file": "a.litmus", "locations": ["0:r", "[x]"], "samples": samples,
        "outcomes": [{ "values": [-2, 1], "count": samples, "satisfies": true }],
        "observation": "Always", "raced": null,
    });
    assert_eq!(line, expected);
}

#[test]
fn a_name_stays_text() {
    let name = "é\"\\\u{1b}[2J\u{0}\u{202e}";
    let folder = folder("name", &[("a.litmus", &named(name))]);
    let escaped = r#"é"\\u{1b}[2J\0\u{202e}"#;
    assert_eq!(observed(&run_in(&folder, "--time 0.001 a.litmus").1), [escaped]);
    assert_eq!(run_in(&folder, "list a.litmus").1.trim_end(), escaped);
    let line = run_in(&folder, "--json --time 0.001 a.litmus").1;
    assert_eq!(serde_json::from_str::<Value>(&line).unwrap()["name"], name);
}

#[cfg(target_os = "linux")]
#[test]
fn cores_are_limited_to_those_chosen() {
    let core = core_affinity::get_core_ids().unwrap()[0].id;
    for test in ["samples/sb.litmus", "sb.volatile"] {
        let arguments = format!("--json --time 0.001 --cores {core},{core} {test}");
        let (status, _, err) = run_in(Path::new(env!("CARGO_MANIFEST_DIR")), &arguments);
        assert!(status == 0 && err.contains("fewer cores than actors, 1 for 2"), "{err}");
    }
}
