//! `cargo xtask models`: run the models under both checkers, and tabulate what loom explored.

use std::collections::BTreeMap;
use std::fmt::Write;

use anyhow::{Context, Result};
use xshell::Shell;

use crate::checker::Checker;

/// The harness appends a line to this file for each model that passes under loom.
const LOG: &str = "target/models.log";
const PAGE: &str = "docs/models.md";
/// The summary replaces what lies between these two lines of `SAFETY.md`.
const MARKS: (&str, &str) = ("<!-- models: generated -->\n", "<!-- models: end -->\n");

#[derive(clap::Args)]
pub struct Options {
    /// Also run the models that are too long for CI, and rewrite the tables of models in
    /// SAFETY.md and docs/models.md.
    #[arg(long)]
    full: bool,
}

pub fn run(sh: &Shell, options: &Options) -> Result<()> {
    let log = sh.current_dir().join(LOG);
    sh.write_file(&log, "")?;
    for checker in Checker::ALL {
        checker
            .cargo(sh)
            .args(["test", "--profile", "model"])
            .args(checker.packages())
            .arg("--")
            .args(options.full.then_some("--include-ignored"))
            .env("JMM_MODEL_LOG", &log)
            .run()?;
    }
    if options.full {
        let runs = parse(&sh.read_file(&log)?)?;
        sh.write_file(PAGE, page(&runs)?)?;
        sh.write_file("SAFETY.md", splice(&sh.read_file("SAFETY.md")?, &summary(&runs)?)?)?;
    }
    Ok(())
}

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Model {
    name: String,
    threads: u32,
    bound: Option<u32>,
}

/// The executions of each model. A test that runs several alike counts as one.
type Runs = BTreeMap<Model, u64>;

fn parse(log: &str) -> Result<Runs> {
    let mut runs = Runs::new();
    for line in log.lines() {
        let fields: Vec<&str> = line.split('\t').collect();
        let [name, threads, bound, executions] =
            fields.try_into().ok().with_context(|| format!("{LOG} has a bad line: {line}"))?;
        let model =
            Model { name: name.into(), threads: threads.parse()?, bound: bound.parse().ok() };
        *runs.entry(model).or_default() += executions.parse::<u64>()?;
    }
    Ok(runs)
}

/// The models under their first `depth` modules.
fn by_module(runs: &Runs, depth: usize) -> BTreeMap<&str, Vec<(&Model, u64)>> {
    let mut modules = BTreeMap::<_, Vec<_>>::new();
    for (model, &executions) in runs {
        let end = model.name.match_indices("::").take(depth).last().map_or(0, |(at, _)| at);
        modules.entry(&model.name[..end]).or_default().push((model, executions));
    }
    modules
}

fn page(runs: &Runs) -> Result<String> {
    let mut page = "# The models\n\n\
        `cargo xtask test --full` writes this page from its run under loom. A model with no bound\n\
        is exhaustive. A bound is the most preemptions that loom tried.\n\
        [SAFETY.md](../SAFETY.md) says what the models show, and what they cannot.\n"
        .to_owned();
    for (module, models) in by_module(runs, 2) {
        writeln!(page, "\n## `{module}`\n\n| Model | Threads | Bound | Executions |")?;
        writeln!(page, "|---|--:|--:|--:|")?;
        for (Model { name, threads, bound }, executions) in models {
            let name = name[module.len()..].trim_start_matches(':');
            let bound = bound.map_or("none".into(), |bound| bound.to_string());
            writeln!(page, "| `{name}` | {threads} | {bound} | {} |", grouped(executions))?;
        }
    }
    Ok(page)
}

fn summary(runs: &Runs) -> Result<String> {
    let mut table =
        "| Module | Threads | Bound | Models | Executions |\n|---|--:|--:|--:|--:|\n".to_owned();
    for (module, models) in by_module(runs, 1) {
        let mut kinds = BTreeMap::<_, (u32, u64)>::new();
        for (model, executions) in models {
            let totals = kinds.entry((model.threads, model.bound)).or_default();
            *totals = (totals.0 + 1, totals.1 + executions);
        }
        for ((threads, bound), (count, executions)) in kinds {
            let bound = bound.map_or("none".into(), |bound| bound.to_string());
            let executions = grouped(executions);
            writeln!(table, "| `{module}` | {threads} | {bound} | {count} | {executions} |")?;
        }
    }
    writeln!(table, "| All | | | {} | {} |", runs.len(), grouped(runs.values().sum()))?;
    Ok(table)
}

fn grouped(number: u64) -> String {
    indicatif::HumanCount(number).to_string()
}

fn splice(page: &str, table: &str) -> Result<String> {
    let (start, end) = MARKS;
    let missing = || format!("SAFETY.md needs the lines {start:?} and {end:?}");
    let (before, rest) = page.split_once(start).with_context(missing)?;
    let (_, after) = rest.split_once(end).with_context(missing)?;
    Ok(format!("{before}{start}\n{table}\n{end}{after}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    const SAMPLE: &str =
        "a::b::race::thin\t2\tnone\t900\na::c\t3\t4\t7\na::b::race::thin\t2\tnone\t300\n";

    #[test]
    fn page_has_a_row_for_each_model_under_its_module() {
        let page = page(&parse(SAMPLE).unwrap()).unwrap();
        let rows: Vec<_> = page.lines().filter(|line| line.contains(" `")).collect();
        let expected =
            ["## `a`", "| `c` | 3 | 4 | 7 |", "## `a::b`", "| `race::thin` | 2 | none | 1,200 |"];
        assert_eq!(rows, expected);
    }

    #[test]
    fn summary_keeps_bounded_models_apart() {
        let summary = summary(&parse(SAMPLE).unwrap()).unwrap();
        let expected = [
            "| `a` | 2 | none | 1 | 1,200 |",
            "| `a` | 3 | 4 | 1 | 7 |",
            "| All | | | 2 | 1,207 |",
        ];
        assert_eq!(Vec::from_iter(summary.lines().skip(2)), expected);
    }

    #[test]
    fn only_the_marked_part_of_the_page_is_replaced() {
        let marked = |table: &str| format!("top\n{}\n{table}\n{}end\n", MARKS.0, MARKS.1);
        assert_eq!(splice(&marked("old\n"), "new\n").unwrap(), marked("new\n"));
        assert!(splice("no marks", "new\n").is_err());
    }
}
