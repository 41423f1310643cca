//! Building the scratch copy's models, and running one at a time under the search.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use indicatif::ProgressIterator;
use serde::{Deserialize, Serialize};
use xshell::Shell;

use super::scratch;
use crate::checker::Checker;

/// Time is counted in naps of this length, so that a suspended machine does not look like a hang.
const TICK: Duration = Duration::from_millis(2);
/// A model hangs if a mutant makes it take this many times as long, and `GRACE` more.
const SLOWDOWN: u32 = 10;
const GRACE: Duration = Duration::from_secs(30);

/// A model, as it runs with no mutant.
#[derive(Clone, Serialize, Deserialize)]
pub struct Model {
    pub name: String,
    pub cost: Duration,
    /// The ids of the mutants whose site it runs.
    pub reaches: BTreeSet<usize>,
}

pub enum Run {
    Passed,
    /// With the first line of the first panic.
    Failed(String),
    Hung,
}

/// The test binary of the models.
pub struct Suite {
    binary: PathBuf,
    tree: PathBuf,
}

/// `status` is `None` if the model ran out of time.
struct Finished {
    status: Option<ExitStatus>,
    took: Duration,
    output: String,
}

impl Suite {
    pub fn build(sh: &Shell, tree: &Path) -> Result<Self> {
        eprintln!("Building the models with a switch at each site");
        let _inside = sh.push_dir(tree);
        let messages = Checker::Shuttle
            .cargo(sh)
            .args(["test", "--profile", "model", "-p", "loom-tests", "--test", "models"])
            .args(["--no-run", "--message-format", "json-render-diagnostics"])
            .read()?;
        let executable = |line: &str| {
            let message: serde_json::Value = serde_json::from_str(line).ok()?;
            message["executable"].as_str().map(PathBuf::from)
        };
        let binary = messages.lines().rev().find_map(executable).context("cargo built no test")?;
        Ok(Self { binary, tree: tree.to_owned() })
    }

    /// Runs each model with no mutant, unless this build has already done so.
    pub fn survey(&self, filter: &str, long: bool) -> Result<Vec<Model>> {
        let cache = self.tree.with_file_name("models.json");
        let modified = |path: &Path| fs::metadata(path).and_then(|file| file.modified()).ok();
        let mut known: BTreeMap<String, Model> = BTreeMap::new();
        if modified(&cache) > modified(&self.binary) {
            known = serde_json::from_slice(&fs::read(&cache)?)?;
        }
        let skipped = if long { BTreeSet::new() } else { self.list(&["--ignored"])? };
        let names = &self.list(&[filter])? - &skipped;
        ensure!(!names.is_empty(), "no model's name contains `{filter}`");
        eprintln!("Running {} models with no mutant", names.len());
        for name in names.iter().progress() {
            if !known.contains_key(name) {
                known.insert(name.clone(), self.measure(name)?);
                fs::write(&cache, serde_json::to_vec(&known)?)?;
            }
        }
        Ok(known.into_values().filter(|model| names.contains(&model.name)).collect())
    }

    pub fn try_mutant(&self, model: &Model, mutant: usize) -> Result<Run> {
        let run = self.run(&model.name, Some(mutant), model.cost * SLOWDOWN + GRACE)?;
        Ok(match run.status {
            None => Run::Hung,
            Some(status) if status.success() => Run::Passed,
            Some(status) => Run::Failed(first_panic(&run.output).unwrap_or(status.to_string())),
        })
    }

    fn list(&self, arguments: &[&str]) -> Result<BTreeSet<String>> {
        let listing = Command::new(&self.binary).arg("--list").args(arguments).output()?.stdout;
        let listing = String::from_utf8(listing)?;
        Ok(listing.lines().filter_map(|line| line.strip_suffix(": test")).map(Into::into).collect())
    }

    fn measure(&self, name: &str) -> Result<Model> {
        let Finished { status, took, output } = self.run(name, None, Duration::MAX)?;
        if !status.is_some_and(|status| status.success()) {
            bail!("{output}\n{name} fails with no mutant");
        }
        Ok(Model { name: name.to_owned(), cost: took, reaches: scratch::reached(&output) })
    }

    fn run(&self, name: &str, mutant: Option<usize>, limit: Duration) -> Result<Finished> {
        let log = self.tree.with_file_name("last-run.log");
        let file = File::create(&log)?;
        let mut child = Command::new(&self.binary)
            .args(["--exact", name, "--include-ignored", "--nocapture"])
            .current_dir(self.tree.join("loom-tests"))
            .env("JMM_MUTANT", mutant.map(|id| id.to_string()).unwrap_or_default())
            .env("RUST_BACKTRACE", "0")
            .env_remove("JMM_MODEL_LOG")
            .stdout(file.try_clone()?)
            .stderr(file)
            .spawn()?;
        let (mut status, mut took) = (None, Duration::ZERO);
        while status.is_none() && took < limit {
            std::thread::sleep(TICK);
            (status, took) = (child.try_wait()?, took + TICK);
        }
        if status.is_none() {
            child.kill()?;
            child.wait()?;
        }
        Ok(Finished { status, took, output: String::from_utf8_lossy(&fs::read(log)?).into() })
    }
}

fn first_panic(output: &str) -> Option<String> {
    let is_start = |line: &str| line.contains("panicked at ");
    let is_ours =
        |line: &&str| ["deadlock", "livelock", "data race"].iter().any(|it| line.starts_with(it));
    let deadlock = || output.lines().find(is_ours);
    let message: &str = output.lines().skip_while(|it| !is_start(it)).nth(1).or_else(deadlock)?;
    Some(message.chars().take(100).collect())
}
