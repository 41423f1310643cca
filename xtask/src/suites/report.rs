//! The table of both checkers' results, and the tests on which they differ.

use std::time::Duration;

use anyhow::{Result, ensure};

use super::catalogue::Suite;
use super::process::{Run, Verdict};

/// One test on both checkers.
pub struct Pair {
    pub test: String,
    pub loom: Run,
    pub ours: Run,
}

/// Fails if the checkers differ on a test for no listed reason.
pub fn print(results: &[(Suite, Vec<Pair>)]) -> Result<()> {
    println!(
        "| Suite | Bound | Tests | Pass on loom | on jmm-loom | Over the limit on loom | on jmm-loom \
         | Time on loom | on jmm-loom | Ratio |\n|---|{}",
        "--:|".repeat(9)
    );
    for (suite, pairs) in results {
        let cells = cells(&Vec::from_iter(pairs));
        println!("| {} {} | {} | {cells} |", suite.name, suite.version, suite.bound_in_words());
    }
    let all: Vec<&Pair> = results.iter().flat_map(|(_, pairs)| pairs).collect();
    println!("| All | | {} |\n", cells(&all));

    let mut unexplained = 0;
    for (suite, pairs) in results {
        for Pair { test, loom, ours } in pairs {
            let (loom, ours) = (loom.verdict, ours.verdict);
            let remark = match judge(loom, ours, suite.reason(test)) {
                Ok(None) => continue,
                Ok(Some(reason)) => reason,
                Err(complaint) => {
                    unexplained += 1;
                    complaint
                }
            };
            println!("- {} `{test}` {loom} on loom and {ours} on jmm-loom: {remark}", suite.name);
        }
    }
    ensure!(unexplained == 0, "{unexplained} verdicts are not as expected");
    Ok(())
}

/// What to say of two verdicts, given the reason that the catalogue has for a difference.
fn judge(loom: Verdict, ours: Verdict, reason: Option<&str>) -> Result<Option<&str>, &str> {
    match (loom, ours, reason) {
        (Verdict::OverLimit, Verdict::OverLimit, _) => Ok(None),
        (_, Verdict::OverLimit, _) => Err("UNEXPECTED"),
        (_, _, Some(_)) if loom == ours => Err("LISTED AS A DIFFERENCE"),
        (_, _, Some(reason)) => Ok(Some(reason)),
        (_, _, None) if loom == ours => Ok(None),
        (Verdict::OverLimit, Verdict::Passed, None) => Ok(Some("loom needs longer")),
        (_, _, None) => Err("UNEXPECTED"),
    }
}

/// A row of the table, from "Tests" on. The times are over the tests that loom has finished.
fn cells(pairs: &[&Pair]) -> String {
    let counts = |verdict: Verdict| {
        let loom = pairs.iter().filter(|pair| pair.loom.verdict == verdict).count();
        let ours = pairs.iter().filter(|pair| pair.ours.verdict == verdict).count();
        format!("{loom} | {ours}")
    };
    let finished = || pairs.iter().filter(|pair| pair.loom.verdict != Verdict::OverLimit);
    let loom: Duration = finished().map(|pair| pair.loom.time).sum();
    let ours: Duration = finished().map(|pair| pair.ours.time).sum();
    let is_cut_short = finished().any(|pair| pair.ours.verdict == Verdict::OverLimit);
    let over = if is_cut_short { "over " } else { "" };
    let ratio = format!("{over}{:.2}", ours.div_duration_f64(loom));
    format!(
        "{} | {} | {} | {:.2} s | {over}{:.2} s | {}",
        pairs.len(),
        counts(Verdict::Passed),
        counts(Verdict::OverLimit),
        loom.as_secs_f64(),
        ours.as_secs_f64(),
        if loom.is_zero() { "" } else { &ratio },
    )
}

#[cfg(test)]
mod tests {
    use super::Verdict::{Failed, OverLimit, Passed};
    use super::*;

    #[test]
    fn a_difference_needs_a_reason_and_a_reason_needs_a_difference() {
        assert_eq!(judge(Passed, Passed, None), Ok(None));
        assert_eq!(judge(Passed, Failed, Some("why")), Ok(Some("why")));
        assert!(judge(OverLimit, Passed, None).is_ok());
        for (loom, ours) in [(Passed, Failed), (Failed, Passed), (OverLimit, Failed)] {
            assert!(judge(loom, ours, None).is_err());
        }
        assert!(judge(Passed, Passed, Some("why")).is_err());
        assert!(judge(Passed, OverLimit, Some("why")).is_err());
    }

    #[test]
    fn times_leave_out_what_loom_did_not_finish_and_show_what_ours_did_not() {
        let run = |(verdict, seconds)| Run { verdict, time: Duration::from_secs(seconds) };
        let pair = |loom, ours| Pair { test: String::new(), loom: run(loom), ours: run(ours) };
        let slow_on_loom = pair((OverLimit, 10), (Passed, 3));
        let slow_on_ours = pair((Passed, 5), (OverLimit, 10));
        let expected = "2 | 1 | 1 | 1 | 1 | 5.00 s | over 10.00 s | over 2.00";
        assert_eq!(cells(&[&slow_on_loom, &slow_on_ours]), expected);
    }
}
