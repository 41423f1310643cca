//! `cargo xtask package-check`: uses jmm as someone without the checkout would.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use xshell::{Shell, cmd};

use crate::checker::Checker;

const VERSION: &str = env!("CARGO_PKG_VERSION");
const NOT_FOR_USERS: [&str; 5] = ["jmm-model", "loom", "shuttle", "criterion", "clap"];
/// The most packages in the lockfile of a user of jmm alone, the user's own included.
const MAX_PACKAGES: usize = 19;

/// A user's program that is right only on the real machine: a model's `new` is not `const`.
const REAL: &str = "static M: jmm::Monitor<()> = jmm::Monitor::new(());
fn main() { drop(M.lock()); }";

/// A user's model, with two distinct executions.
const MODEL: &str = "fn main() {
    let executions = jmm::model::check(|| {
        let monitor = jmm::Monitor::new(());
        jmm::thread::scope(|scope| (0..2).for_each(|_| _ = scope.spawn(|| drop(monitor.lock()))));
    });
    assert!(executions >= 2);
}";

pub fn run(sh: &Shell) -> Result<()> {
    let checkout = PathBuf::from(cmd!(sh, "git rev-parse --show-toplevel").quiet().read()?);
    let built = checkout.join("target/package-check");
    let _shared = sh.push_env("CARGO_TARGET_DIR", &built);
    // This also builds each package from its archive.
    cmd!(sh, "cargo package --allow-dirty -p jmm-model -p jmm -p jmm-litmus").run()?;

    let outside = sh.create_temp_dir()?;
    let _outside = sh.push_dir(outside.path());
    for package in ["jmm", "jmm-model"] {
        // With the archive's fixed times, cargo would take an earlier run's build as up to date.
        cmd!(sh, "tar -xmzf {built}/package/{package}-{VERSION}.crate").run()?;
    }
    let unpacked: PathBuf = outside.path().join(format!("jmm-{VERSION}"));
    // No registry has the checker's package, so the other archive stands in.
    let manifest: String = sh.read_file(unpacked.join("Cargo.toml"))?;
    let beside: String = format!("jmm-model]\npath = \"../jmm-model-{VERSION}\"");
    sh.write_file(unpacked.join("Cargo.toml"), manifest.replace("jmm-model]", &beside))?;
    cmd!(sh, "cargo test --quiet --manifest-path {unpacked}/Cargo.toml").run()?;

    let tour = unpacked.join("examples/tour");
    run_tour(sh, &tour, "from-package", ["--path", &unpacked.to_string_lossy()])?;
    run_tour(sh, &tour, "from-git", ["--git", &format!("file://{}", checkout.display())])?;
    println!(
        "the tour and a model under each checker ran against the package and against the last commit"
    );

    for checker in Checker::ALL {
        set_up(sh, checker, "jmm", &unpacked, &[])?;
        let litmus = checkout.join("litmus");
        set_up(sh, checker, "jmm-litmus", &litmus, &["--dev", "--no-default-features"])?;
    }
    println!("each checker is refused without its feature, and builds with it");
    Ok(())
}

/// Makes the tour a new project, whose one dependency is jmm from `source`. Then runs a model there.
fn run_tour(sh: &Shell, tour: &Path, project: &str, source: [&str; 2]) -> Result<()> {
    cmd!(sh, "cargo new --quiet --vcs none {project}").run()?;
    let _inside = sh.push_dir(project);
    for file in sh.read_dir(tour)? {
        sh.copy_file(file, "src")?;
    }
    cmd!(sh, "cargo add --quiet jmm {source...}").run()?;
    cmd!(sh, "cargo run --quiet --release").run()?;
    ensure!(check_lockfile(sh)? <= MAX_PACKAGES, "a user's lockfile has grown");

    sh.write_file("src/main.rs", MODEL)?;
    for cfg in Checker::ALL.map(Checker::cfg) {
        cmd!(sh, "cargo add --quiet jmm {source...} --target cfg({cfg}) --features {cfg}").run()?;
        cmd!(sh, "cargo run --quiet").env("RUSTFLAGS", format!("--cfg {cfg}")).run()?;
    }
    Ok(())
}

/// Adds `checker` to a new project that depends on `package`, as the manual says to.
fn set_up(sh: &Shell, checker: Checker, package: &str, path: &Path, how: &[&str]) -> Result<()> {
    let cfg = checker.cfg();
    let project = format!("{package}-under-{cfg}");
    cmd!(sh, "cargo new --quiet --vcs none {project}").run()?;
    let _inside = sh.push_dir(project);
    let add = || cmd!(sh, "cargo add --quiet {package} --path {path} {how...}");
    add().run()?;
    cmd!(sh, "cargo generate-lockfile --quiet").run()?;
    check_lockfile(sh)?;

    // jmm-litmus has an error of its own, which shows once jmm has its feature.
    let jmm = if package == "jmm" { path } else { &path.join("..") };
    if package != "jmm" {
        cmd!(sh, "cargo add --quiet jmm --path {jmm} --features {cfg}").run()?;
    }
    let check = || cmd!(sh, "cargo check --quiet --tests").env("RUSTFLAGS", format!("--cfg {cfg}"));
    let errors = check().ignore_status().read_stderr()?;
    let count = errors.lines().filter(|line| line.starts_with("error")).count();
    let advice = format!(r#"{package} = {{ git = "...", features = ["{cfg}"] }}"#);
    ensure!(
        count == 1 && errors.contains(&advice),
        "`--cfg {cfg}` alone must be one error, which shows the lines to add:\n{errors}"
    );

    add().args(["--target", &format!("cfg({cfg})"), "--features", cfg]).run()?;
    check().run()?;

    // The feature without the `cfg` is a real build.
    cmd!(sh, "cargo add --quiet jmm --path {jmm} --features {cfg}").run()?;
    sh.write_file("src/main.rs", REAL)?;
    Ok(cmd!(sh, "cargo run --quiet").run()?)
}

/// Returns the number of packages.
fn check_lockfile(sh: &Shell) -> Result<usize> {
    let lockfile = sh.read_file("Cargo.lock")?;
    let packages: Vec<&str> = lockfile
        .lines()
        .filter_map(|line| line.strip_prefix("name = \"")?.strip_suffix('"'))
        .collect();
    println!("the lockfile has {} packages: {}", packages.len(), packages.join(" "));
    for name in NOT_FOR_USERS {
        ensure!(!packages.contains(&name), "a user's lockfile has {name}");
    }
    Ok(packages.len())
}
