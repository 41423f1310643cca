//! The project's own commands.

mod assembly;
mod bench;
mod bench_search;
mod checker;
mod compare;
mod forwarded;
mod integrations;
mod lint;
mod litmus;
mod models;
mod mutate;
mod oracle;
mod package_check;
mod platforms;
mod soak;
#[cfg(target_os = "linux")]
mod suites;
mod target;
mod test;
mod tsan;
mod unbiased;
mod verdicts;

use std::path::Path;

use anyhow::Result;
use clap::Parser;
use forwarded::Forwarded;
use xshell::Shell;

/// Builds, checks and measures jmm.
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Run every test and model.
    Test(models::Options),
    /// Run only the models, under loom and shuttle.
    Models(models::Options),
    /// Run the verdict tests in a new crate outside the workspace, in release, with the newest dependencies.
    Verdicts(Forwarded),
    /// Compare the search with a reference that takes no shortcut, on seeded programs, for an hour.
    Compare(compare::Options),
    /// Run the loom tests of published crates on loom and on jmm-loom, and compare verdicts and times.
    #[cfg(target_os = "linux")]
    Suites(suites::Options),
    /// Check the release assembly of the fast paths and the access modes, on x86-64 Linux.
    Assembly,
    /// Test or build on other platforms. docs/platforms.md lists what that needs.
    Platforms(platforms::Options),
    /// Package the crates, and run the tour in a new project against the package and a git URL.
    PackageCheck,
    /// Run rustfmt, clippy under each `cfg`, `cargo check` and rustdoc.
    Lint,
    /// Lint and test the packages in `integrations/`, and run the demo under each MMTk plan.
    Integrations,
    /// Measure jmm beside std, parking_lot and HotSpot.
    Bench(Forwarded),
    /// Measure the checker beside an earlier commit's and loom, on Linux.
    BenchSearch(bench_search::Options),
    /// Run `.litmus` files or the catalogue on hardware. With `--all`, print every outcome of each file.
    Litmus(Forwarded),
    /// Weaken each atomic ordering and remove each fence, and report which model catches it.
    Mutate(mutate::Options),
    /// Play seeded thread scripts on jmm and on a JVM, and compare them. Needs a JDK.
    Oracle(Forwarded),
    /// Lock, wait, interrupt and start threads at length, and check that nothing is lost or leaks.
    Soak(soak::Options),
    /// Run the stress and behaviour tests under ThreadSanitizer. Needs the `rust-src` component.
    Tsan,
}

fn main() -> Result<()> {
    let task = Task::parse();
    let sh = Shell::new()?;
    sh.change_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join(".."));
    match task {
        Task::Test(options) => test::run(&sh, &options).and_then(|()| litmus::test(&sh)),
        Task::Models(options) => models::run(&sh, &options),
        Task::Verdicts(options) => verdicts::run(&sh, &options),
        Task::Compare(options) => compare::run(&sh, &options),
        #[cfg(target_os = "linux")]
        Task::Suites(options) => suites::run(&sh, &options),
        Task::Bench(options) => bench::run(&sh, &options),
        Task::BenchSearch(options) => bench_search::run(&sh, &options),
        Task::Assembly => assembly::run(&sh),
        Task::Platforms(options) => platforms::run(&sh, &options),
        Task::PackageCheck => package_check::run(&sh),
        Task::Integrations => integrations::run(&sh),
        Task::Lint => lint::run(&sh).and_then(|()| litmus::lint(&sh)),
        Task::Litmus(options) => litmus::run(&sh, &options),
        Task::Mutate(options) => mutate::run(&sh, &options),
        Task::Oracle(options) => oracle::run(&sh, &options),
        Task::Soak(options) => soak::run(&sh, &options),
        Task::Tsan => tsan::run(&sh),
    }
}
