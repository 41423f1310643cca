//! `cargo xtask models`: run the models under both checkers, and sum up what each explored.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;
use std::path::PathBuf;

use anyhow::{Context, Result};
use indicatif::HumanCount;
use xshell::Shell;

use crate::checker::Checker;

/// The harness appends a line to this file for each model that passes step by step.
const LOG: &str = "target/models.log";
const PAGE: &str = "docs/models.md";

#[derive(clap::Args)]
pub struct Options {
    /// Also run the models that are too long for CI.
    #[arg(long)]
    full: bool,
    /// Rewrite docs/models.md from this run.
    #[arg(long, conflicts_with = "full")]
    table: bool,
}

pub fn run(sh: &Shell, options: &Options) -> Result<()> {
    let log: PathBuf = sh.current_dir().join(LOG);
    sh.write_file(&log, "")?;
    for checker in Checker::ALL {
        let test = || {
            let cargo =
                checker.cargo(sh).args(["test", "--profile", "model"]).args(checker.packages());
            cargo.env("JMM_MODEL_LOG", &log).env_remove("LOOM_MAX_PREEMPTIONS")
        };
        test().run()?;
        if options.full {
            // A few of these take most of the time, so each search gets every core. loom has only one.
            let cores = std::thread::available_parallelism()?.to_string();
            let one_by_one = (checker == Checker::Shuttle).then_some("--test-threads=1");
            test().args(["--", "--ignored"]).args(one_by_one).env("JMM_CORES", cores).run()?;
        }
    }
    if options.table {
        sh.write_file(PAGE, page(&sh.read_file(&log)?)?)?;
    }
    Ok(())
}

/// What one checker ran of one module.
#[derive(Default)]
struct Totals<'a> {
    /// A test that runs several alike counts as one.
    models: BTreeSet<&'a str>,
    threads: u32,
    executions: u64,
}

fn page(log: &str) -> Result<String> {
    let mut modules: BTreeMap<&str, [Totals<'_>; 2]> = BTreeMap::new();
    for line in log.lines() {
        let fields: Vec<&str> = line.split('\t').collect();
        let [name, threads, checker, executions] =
            fields.try_into().ok().with_context(|| format!("{LOG} has a bad line: {line}"))?;
        let module: &str = name.split("::").next().unwrap_or(name);
        let totals: &mut Totals<'_> =
            &mut modules.entry(module).or_default()[usize::from(checker == "loom")];
        totals.models.insert(name);
        totals.threads = totals.threads.max(threads.parse()?);
        totals.executions += executions.parse::<u64>()?;
    }
    let mut page: String = "# The models\n\n\
        `cargo xtask models --table` writes this table. It counts the models of jmm's own code that CI runs\n\
        to their end, with no bound, and with each atomic access inside jmm as a step of its own. [SAFETY.md](../SAFETY.md) says what they show.\n\n\
        | Module | Most threads | Models | Executions under the search | Models that loom ran too | Executions under loom |\n\
        |---|--:|--:|--:|--:|--:|\n"
        .to_owned();
    for (module, totals) in modules.iter().filter(|(module, _)| **module != "checker") {
        write!(page, "| `{module}` | {} |", totals[0].threads)?;
        for Totals { models, executions, .. } in totals {
            write!(page, " {} | {} |", models.len(), HumanCount(*executions))?;
        }
        page.push('\n');
    }
    Ok(page)
}

#[cfg(test)]
mod tests {
    #[test]
    fn each_module_has_one_row() {
        let log = "a::b\t2\tsearch\t900\na::c\t3\tsearch\t7\na::b\t2\tsearch\t300\n\
            a::b\t2\tloom\t5000\nchecker::d\t2\tloom\t1\ne::f\t4\tsearch\t1\n";
        let page = super::page(log).unwrap();
        let rows = Vec::from_iter(page.lines().filter(|line| line.starts_with("| `")));
        assert_eq!(rows, ["| `a` | 3 | 2 | 1,207 | 1 | 5,000 |", "| `e` | 4 | 1 | 1 | 0 | 0 |"]);
    }
}
