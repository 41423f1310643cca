//! Plays seeded scripts of lock and thread calls on jmm and on a JVM, and compares them.

mod compare;
mod generate;
mod jvm;
mod native;
mod play;
mod rules;
mod script;
#[cfg(test)]
mod tests;
mod view;

use std::num::{NonZeroU64, NonZeroUsize};
use std::path::PathBuf;
use std::sync::Mutex;

use anyhow::Result;
use clap::Parser;
use compare::{Totals, compare};
use jmm::Volatile;
use jvm::Jvm;

/// Plays seeded scripts of lock and thread calls on jmm and on a JVM, and compares them.
#[derive(Parser)]
#[command(bin_name = "cargo xtask oracle")]
struct Options {
    /// How many scripts to play.
    #[arg(long, default_value = "300")]
    scripts: NonZeroU64,
    /// The first script's seed. The others count up from it.
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// How many scripts to play at once, each on its own JVM.
    #[arg(long, default_value = "1")]
    jobs: NonZeroUsize,
    /// The launcher of a JDK, version 17 or later.
    #[arg(long, default_value = "java")]
    java: PathBuf,
}

fn main() -> Result<()> {
    let options = Options::parse();
    let (totals, next) = (Mutex::new(Totals::default()), Volatile::new(0));
    std::thread::scope(|scope| {
        // After one job has failed, the others take no new script.
        let job =
            || work(&options, &next, &totals).inspect_err(|_| next.store(options.scripts.get()));
        let jobs: Vec<_> = (0..options.jobs.get()).map(|_| scope.spawn(job)).collect();
        jobs.into_iter().try_for_each(|job| job.join().expect("a job does not panic"))
    })?;
    println!("{}", totals.into_inner()?);
    Ok(())
}

fn work(options: &Options, next: &Volatile<u64>, totals: &Mutex<Totals>) -> Result<()> {
    let mut jvm = Jvm::launch(&options.java)?;
    totals.lock().expect("nothing panics under it").jvm.clone_from(&jvm.name);
    std::iter::repeat_with(|| next.fetch_add(1))
        .take_while(|&number| number < options.scripts.get())
        .try_for_each(|number| compare(options.seed.wrapping_add(number), &mut jvm, totals))
}
