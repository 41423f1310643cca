//! `cargo xtask bench-search`: the checker's speed, beside an earlier commit's and loom's.
//!
//! Each is a user's crate, built for release from `benches/search/programs.rs`. They take turns, pinned to one core.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use indicatif::HumanCount;
use xshell::{Shell, cmd};

use crate::checker::Checker;

const ROUNDS: usize = 5;

#[derive(clap::Args)]
pub struct Options {
    /// The commit to compare with. The default is release 0.3.0.
    #[arg(long, default_value = "aa2c3fc")]
    against: String,
    /// Give up on loom, or on the earlier commit, after this many seconds for each program.
    #[arg(long, default_value_t = 5)]
    limit: u32,
}

#[derive(Clone, Copy)]
struct Timing {
    executions: u64,
    /// With the repeats.
    runs: u64,
    seconds: f64,
}

pub fn run(sh: &Shell, options: &Options) -> Result<()> {
    let checkout = sh.current_dir().canonicalize()?;
    let folder = checkout.join("target/bench-search");
    let (commit, earlier) = (&options.against, folder.join(format!("jmm-{}", options.against)));
    if !earlier.exists() {
        let archive = cmd!(sh, "git archive {commit}").output()?.stdout;
        sh.create_dir(&earlier)?;
        cmd!(sh, "tar -xC {earlier}").stdin(archive).run()?;
    }
    let now = build(sh, &folder.join("now"), &checkout, Checker::Shuttle)?;
    let then = build(sh, &folder.join("then"), &earlier, Checker::Shuttle)?;
    let loom = build(sh, &folder.join("loom"), &checkout, Checker::Loom)?;

    println!(
        "| Program | Executions | Repeats | Each, in µs | Over {commit} | Over loom | Two cores over one |"
    );
    println!("|---|--:|--:|--:|--:|--:|--:|");
    for name in cmd!(sh, "{now}").quiet().read()?.lines() {
        let limit = options.limit.to_string();
        let time_peer = |peer: &Path| {
            time(cmd!(sh, "timeout {limit} taskset -c 0 {peer} {name}").ignore_stderr()).ok()
        };
        let (mut ours, mut theirs, mut on_two) = (Vec::new(), Vec::new(), Vec::new());
        for round in 0..ROUNDS {
            ours.push(time(cmd!(sh, "taskset -c 0 {now} {name}"))?);
            // One run over the limit is enough.
            if theirs.len() == round {
                theirs.extend(time_peer(&then));
            }
            on_two.push(time(cmd!(sh, "taskset -c 0,1 {now} {name}").env("JMM_CORES", "2"))?);
        }
        let [ours, on_two] = [ours, on_two].map(|it| fastest(it).expect("there has been a round"));
        let ratio_to = |peer: Option<Timing>| match peer {
            Some(peer) => format!("{:.3}", ours.seconds / peer.seconds),
            None => "not finished".to_owned(),
        };
        println!(
            "| {name} | {} | {} | {:.0} | {} | {} | {:.2} |",
            HumanCount(ours.executions),
            HumanCount(ours.runs - ours.executions),
            1e6 * ours.seconds / ours.runs as f64,
            ratio_to(fastest(theirs)),
            ratio_to(time_peer(&loom)),
            on_two.seconds / ours.seconds,
        );
    }
    Ok(())
}

/// Returns the program.
fn build(sh: &Shell, project: &Path, jmm: &Path, checker: Checker) -> Result<PathBuf> {
    let source = sh.current_dir().canonicalize()?.join("benches/search/programs.rs");
    let feature = checker.cfg();
    let manifest = format!(
        "[workspace]\n\
         [package]\nname = \"programs\"\nedition = \"2024\"\n\
         [[bin]]\nname = \"programs\"\npath = {source:?}\n\
         [dependencies]\njmm = {{ path = {jmm:?}, features = [{feature:?}] }}\n"
    );
    sh.write_file(project.join("Cargo.toml"), manifest)?;
    let _inside = sh.push_dir(project);
    let built = project.with_file_name(format!("built-for-{feature}"));
    checker
        .cargo(sh)
        .env("CARGO_TARGET_DIR", &built)
        .args(["build", "--release", "--quiet"])
        .run()?;
    sh.copy_file(built.join("release/programs"), project)?;
    Ok(project.join("programs"))
}

fn time(command: xshell::Cmd<'_>) -> Result<Timing> {
    let line = command.env_remove("LOOM_MAX_PREEMPTIONS").quiet().read()?;
    let fields: Vec<&str> = line.split(' ').collect();
    let [executions, runs, seconds] =
        fields.try_into().ok().context("the program has printed no counts")?;
    Ok(Timing { executions: executions.parse()?, runs: runs.parse()?, seconds: seconds.parse()? })
}

fn fastest(timings: Vec<Timing>) -> Option<Timing> {
    timings.into_iter().min_by(|a, b| a.seconds.total_cmp(&b.seconds))
}
