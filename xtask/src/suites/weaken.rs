//! Weakening each ordering of a published crate in turn: does jmm-loom catch all that loom does?
//!
//! The copy gets the switches of `cargo xtask mutate`, so one build for each checker serves all mutants.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use anyhow::{Result, ensure};
use xshell::Shell;

use super::catalogue::Suite;
use super::process::{Test, Verdict};
use super::{FOLDER, Side, build};
use crate::mutate::{scratch, sites};

/// A test that passes with no mutant, and the mutants whose site it runs.
struct Witness {
    test: Test,
    reaches: BTreeSet<usize>,
}

pub fn run(sh: &Shell, suite: &Suite, limit: u32) -> Result<()> {
    let published = build::fetch(sh, suite)?;
    let mutants = sites::in_crate(&published)?;
    let folder = sh.create_dir(Path::new(FOLDER).join("weakened").join(suite.name))?;
    let switched = scratch::write(&published, &folder, &mutants)?;
    let survey = |side| witnesses(build::tests(sh, suite, side, &switched, &folder)?, suite, limit);
    let (on_loom, on_ours) = (survey(Side::Loom)?, survey(Side::Ours)?);

    let (mut by_loom, mut by_ours, mut by_loom_alone) = (0, 0, 0);
    for mutant in &mutants {
        let loom = catcher(&on_loom, mutant.id, suite, limit)?;
        let ours = catcher(&on_ours, mutant.id, suite, limit)?;
        by_loom += usize::from(loom.is_some());
        by_ours += usize::from(ours.is_some());
        by_loom_alone += usize::from(loom.is_some() && ours.is_none());
        println!("{} (line {})", mutant.name, mutant.line);
        println!("        loom: {}", loom.unwrap_or("not caught"));
        println!("    jmm-loom: {}", ours.unwrap_or("not caught"));
    }
    println!(
        "\n{}: of {} mutants loom catches {by_loom}, jmm-loom {by_ours}, and loom alone {by_loom_alone}",
        suite.name,
        mutants.len()
    );
    ensure!(by_loom_alone == 0, "jmm-loom misses what loom catches");
    Ok(())
}

/// The quickest come first.
fn witnesses(tests: Vec<Test>, suite: &Suite, limit: u32) -> Result<Vec<Witness>> {
    let mut timed = Vec::new();
    for test in tests {
        let run = test.run(suite, limit, None)?;
        if run.verdict == Verdict::Passed {
            let reaches = scratch::reached(&fs::read_to_string(&test.log)?);
            timed.push((run.time, Witness { test, reaches }));
        }
    }
    timed.sort_by_key(|&(time, _)| time);
    Ok(timed.into_iter().map(|(_, witness)| witness).collect())
}

/// The first test that fails on the mutant. To go over the limit is not to catch it.
fn catcher<'a>(
    witnesses: &'a [Witness],
    mutant: usize,
    suite: &Suite,
    limit: u32,
) -> Result<Option<&'a str>> {
    for Witness { test, .. } in witnesses.iter().filter(|it| it.reaches.contains(&mutant)) {
        if test.run(suite, limit, Some(mutant))?.verdict == Verdict::Failed {
            return Ok(Some(&test.name));
        }
    }
    Ok(None)
}
