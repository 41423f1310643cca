//! `cargo xtask suites`: the loom tests of published crates, on loom and on jmm-loom.
//!
//! Each crate is copied to `target/suites/CRATE/CHECKER`, where only its manifest is changed. The
//! output of each test is in `logs` there.

mod build;
mod catalogue;
mod manifest;
mod process;
mod report;
mod weaken;

use std::collections::BTreeMap;
use std::fmt;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use xshell::Shell;

use catalogue::Suite;
use process::{Run, Test, Verdict};
use report::Pair;

/// Everything that this command writes goes here.
const FOLDER: &str = "target/suites";

#[derive(clap::Args)]
pub struct Options {
    /// Only these crates.
    #[arg(value_name = "CRATE", value_parser = suite_named)]
    suites: Vec<Suite>,
    /// Only the tests whose name contains this.
    #[arg(long, value_name = "FILTER", default_value = "", hide_default_value = true)]
    tests: String,
    /// The processor time that a test may take.
    #[arg(long, value_name = "SECONDS", default_value_t = 10, value_parser = clap::value_parser!(u32).range(1..))]
    limit: u32,
    /// This preemption bound, in place of each crate's own.
    #[arg(long)]
    bound: Option<u32>,
    /// Run loom again, where its results would be kept from an earlier run.
    #[arg(long)]
    fresh: bool,
    /// Only run loom's own tests, and only on jmm-loom.
    #[arg(long, conflicts_with_all = ["suites", "bound", "fresh", "weaken"])]
    quick: bool,
    /// Weaken each ordering of this crate in turn, and count what each checker catches.
    #[arg(long, value_name = "CRATE", value_parser = suite_named, conflicts_with_all = ["suites", "tests", "fresh"])]
    weaken: Option<Suite>,
}

/// Which checker a copy of a crate has for its `loom`.
#[derive(Clone, Copy)]
enum Side {
    Loom,
    Ours,
}

impl fmt::Display for Side {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Loom => "loom",
            Self::Ours => "jmm-loom",
        })
    }
}

fn suite_named(name: &str) -> Result<Suite, String> {
    let suite = catalogue::ALL.into_iter().find(|suite| suite.name == name);
    suite.ok_or_else(|| format!("the crates are {}", catalogue::ALL.map(|it| it.name).join(", ")))
}

pub fn run(sh: &Shell, options: &Options) -> Result<()> {
    let with_bound = |suite: &Suite| Suite { bound: options.bound.or(suite.bound), ..*suite };
    if options.quick {
        return quick(sh, options);
    }
    if let Some(suite) = &options.weaken {
        return weaken::run(sh, &with_bound(suite), options.limit);
    }
    let suites: &[Suite] =
        if options.suites.is_empty() { &catalogue::ALL } else { &options.suites };
    let mut results = Vec::new();
    for suite in suites.iter().map(with_bound) {
        results.push((suite, compare(sh, &suite, options)?));
    }
    report::print(&results)
}

/// Loom passes all of its own tests, so there is no need to run it.
fn quick(sh: &Shell, options: &Options) -> Result<()> {
    let suite = &catalogue::LOOM;
    let tests = chosen_tests(sh, suite, Side::Ours, options)?;
    let mut unexpected = 0;
    for test in &tests {
        let differs = suite.reason(&test.name).is_some();
        let expected = if differs { Verdict::Failed } else { Verdict::Passed };
        let verdict = test.run(suite, options.limit, None)?.verdict;
        if verdict != expected {
            println!("{}\n`{}` {verdict}", sh.read_file(&test.log)?, test.name);
            unexpected += 1;
        }
    }
    ensure!(unexpected == 0, "{unexpected} verdicts are not as expected");
    println!("{} of loom's own tests have the expected verdict on jmm-loom", tests.len());
    Ok(())
}

fn compare(sh: &Shell, suite: &Suite, options: &Options) -> Result<Vec<Pair>> {
    let mut on_loom = run_on_loom(sh, suite, options)?;
    let mut pairs = Vec::new();
    for test in chosen_tests(sh, suite, Side::Ours, options)? {
        let loom = on_loom.remove(&test.name);
        let loom = loom.with_context(|| format!("loom has no test `{}`", test.name))?;
        let ours = test.run(suite, options.limit, None)?;
        eprintln!(
            "  {}: {} ({:.1?}) on loom, {} ({:.1?}) on jmm-loom",
            test.name, loom.verdict, loom.time, ours.verdict, ours.time
        );
        pairs.push(Pair { test: test.name, loom, ours });
    }
    ensure!(on_loom.is_empty(), "jmm-loom lacks these tests: {:?}", on_loom.keys());
    Ok(pairs)
}

/// By test. Loom's version is fixed, so a result is kept, and used again unless the limit would change it.
fn run_on_loom(sh: &Shell, suite: &Suite, options: &Options) -> Result<BTreeMap<String, Run>> {
    let file = format!("loom-on-{}-with-bound-{}.json", suite.version, suite.bound_in_words());
    let file = Path::new(FOLDER).join(suite.name).join(file);
    let mut kept: BTreeMap<String, Run> = BTreeMap::new();
    if sh.path_exists(&file) {
        kept = serde_json::from_str(&sh.read_file(&file)?)?;
    }
    let limit = Duration::from_secs(options.limit.into());
    let mut runs = BTreeMap::new();
    for test in chosen_tests(sh, suite, Side::Loom, options)? {
        let run = match kept.get(&test.name).filter(|_| !options.fresh) {
            Some(run) if run.time >= limit => Run { verdict: Verdict::OverLimit, time: limit },
            Some(run) if run.verdict != Verdict::OverLimit => *run,
            _ => {
                let run = test.run(suite, options.limit, None)?;
                kept.insert(test.name.clone(), run);
                sh.write_file(&file, serde_json::to_string_pretty(&kept)?)?;
                run
            }
        };
        runs.insert(test.name, run);
    }
    Ok(runs)
}

fn chosen_tests(sh: &Shell, suite: &Suite, side: Side, options: &Options) -> Result<Vec<Test>> {
    let published = build::fetch(sh, suite)?;
    let folder = Path::new(FOLDER).join(suite.name);
    let mut tests = build::tests(sh, suite, side, &published, &folder)?;
    tests.retain(|test| test.name.contains(&options.tests));
    ensure!(!tests.is_empty(), "no test of {} has `{}` in its name", suite.name, options.tests);
    Ok(tests)
}
