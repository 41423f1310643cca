//! `cargo xtask compare`: the search beside its reference, on many seeded programs.

use std::num::NonZero;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use indicatif::HumanCount;
use xshell::Shell;

use crate::checker::Checker;

/// A program that fails leaks its threads' stacks, so each process runs only this many.
const BATCH: u64 = 500;

#[derive(clap::Args)]
pub struct Options {
    /// Start no batch after this long.
    #[arg(long, default_value_t = 60)]
    minutes: u64,
    /// Stop sooner, once this many programs have been compared.
    #[arg(long)]
    programs: Option<u64>,
    /// The first program's seed.
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// Run each search on this many cores.
    #[arg(long, default_value = "1")]
    cores: NonZero<usize>,
}

#[derive(Default)]
struct Totals {
    next_seed: u64,
    with_whole_reference: u64,
    with_sample: u64,
    too_large: u64,
    failed_batches: u64,
}

pub fn run(sh: &Shell, options: &Options) -> Result<()> {
    Checker::Shuttle.cargo(sh).args(ARGUMENTS).arg("--no-run").run()?;
    let deadline = Instant::now() + Duration::from_secs(60 * options.minutes);
    let totals = Mutex::new(Totals { next_seed: options.seed, ..Totals::default() });
    let next_batch = || {
        let mut totals = totals.lock().expect("no worker panics");
        let compared = totals.with_whole_reference + totals.with_sample;
        let goes_on = Instant::now() < deadline && options.programs.is_none_or(|it| compared < it);
        totals.next_seed += BATCH;
        goes_on.then_some(totals.next_seed - BATCH)
    };
    std::thread::scope(|scope| {
        let work = |sh: Shell| {
            while let Some(first) = next_batch() {
                let counts = compare(&sh, first);
                totals.lock().expect("no worker panics").add(first, counts);
            }
        };
        for _ in 0..std::thread::available_parallelism().map_or(1, NonZero::get) {
            let sh = sh.clone();
            sh.set_var("JMM_CORES", options.cores.to_string());
            scope.spawn(move || work(sh));
        }
    });
    let failed_batches = totals.into_inner()?.failed_batches;
    anyhow::ensure!(failed_batches == 0, "{failed_batches} batches have failed");
    Ok(())
}

const ARGUMENTS: [&str; 6] = ["test", "--release", "-p", "loom-tests", "--test", "compare"];

/// The test prints each mismatch itself.
fn compare(sh: &Shell, first: u64) -> Result<[u64; 3]> {
    let output = Checker::Shuttle
        .cargo(sh)
        .args(ARGUMENTS)
        .args(["--quiet", "--", "--ignored", "--show-output"])
        .env("JMM_SEEDS", format!("{first}..{}", first + BATCH))
        .env("RUST_BACKTRACE", "0")
        .quiet()
        .read()?;
    let line = output.lines().rev().find_map(|line| line.strip_prefix("compared "));
    let counts = line.context("the test has printed no counts")?.split(' ').map(str::parse);
    counts.collect::<Result<Vec<u64>, _>>()?.try_into().ok().context("there are not three counts")
}

impl Totals {
    fn add(&mut self, first: u64, counts: Result<[u64; 3]>) {
        match counts {
            Ok([with_whole_reference, with_sample, too_large]) => {
                self.with_whole_reference += with_whole_reference;
                self.with_sample += with_sample;
                self.too_large += too_large;
            }
            Err(error) => {
                self.failed_batches += 1;
                println!("the batch from seed {first} has failed: {error:#}");
            }
        }
        println!(
            "no mismatch in {} programs beside the whole reference, and {} beside random schedules; {} were too large",
            HumanCount(self.with_whole_reference),
            HumanCount(self.with_sample),
            HumanCount(self.too_large),
        );
    }
}
