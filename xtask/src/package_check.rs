//! `cargo xtask package-check`: uses jmm as someone without the checkout would.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use xshell::{Shell, cmd};

use crate::checker::Checker;

const VERSION: &str = env!("CARGO_PKG_VERSION");
const NOT_FOR_USERS: [&str; 5] = ["jmm-model", "loom", "shuttle", "criterion", "clap"];
/// The most packages in the lockfile of a user of jmm alone, the user's own included.
const MAX_PACKAGES: usize = 19;

/// A user's program that is right only on the real machine: a model's types work only in a model.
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

/// A loom user's model, in which jmm's types and loom's are mixed.
const MIXED: &str = "use loom::sync::atomic::{AtomicUsize, Ordering::Relaxed};
static LIST: jmm::Monitor<std::cell::RefCell<Vec<usize>>> = jmm::Monitor::new(std::cell::RefCell::new(Vec::new()));
loom::lazy_static! { static ref NEXT: AtomicUsize = AtomicUsize::new(0); }
fn main() {
    let orders = std::sync::Arc::new(std::sync::Mutex::new(std::collections::BTreeSet::new()));
    let seen = orders.clone();
    loom::model(move || {
        let push = || { let number = NEXT.fetch_add(1, Relaxed); LIST.lock_mut().push(number) };
        let (first, second) = (loom::thread::spawn(push), jmm::thread::spawn(push));
        loom::future::block_on(async { (first.join().unwrap(), second.join().unwrap()) });
        let order = LIST.lock_mut().clone();
        seen.lock().unwrap().insert(order);
    });
    assert_eq!(Vec::from_iter(orders.lock().unwrap().clone()), [[0, 1], [1, 0]]);
}";

pub fn run(sh: &Shell) -> Result<()> {
    let checkout = PathBuf::from(cmd!(sh, "git rev-parse --show-toplevel").quiet().read()?);
    let built = checkout.join("target/package-check");
    let _shared = sh.push_env("CARGO_TARGET_DIR", &built);
    // This also builds each package from its archive.
    cmd!(sh, "cargo package --allow-dirty -p jmm-model -p jmm -p jmm-litmus -p jmm-loom").run()?;

    let outside = sh.create_temp_dir()?;
    let _outside = sh.push_dir(outside.path());
    for package in ["jmm", "jmm-model", "jmm-loom"] {
        // With the archive's fixed times, cargo would take an earlier run's build as up to date.
        cmd!(sh, "tar -xmzf {built}/package/{package}-{VERSION}.crate").run()?;
    }
    let unpacked: PathBuf = outside.path().join(format!("jmm-{VERSION}"));
    let unpacked_loom: PathBuf = outside.path().join(format!("jmm-loom-{VERSION}"));
    // No registry has the checker's package, so its archive stands in.
    let beside: String = format!("jmm-model]\npath = \"../jmm-model-{VERSION}\"");
    for manifest in [&unpacked, &unpacked_loom].map(|package| package.join("Cargo.toml")) {
        sh.write_file(&manifest, sh.read_file(&manifest)?.replace("jmm-model]", &beside))?;
    }
    cmd!(sh, "cargo test --quiet --manifest-path {unpacked}/Cargo.toml").run()?;

    let tour = unpacked.join("examples/tour");
    run_tour(sh, &tour, "from-package", ["--path", &unpacked.to_string_lossy()])?;
    let url: String = format!("file://{}", checkout.display());
    run_tour(sh, &tour, "from-git", ["--git", &url])?;
    println!(
        "the tour and a model under each checker ran against the package and against the last commit"
    );

    let (jmm, git) = (format!("path = {unpacked:?}"), format!("git = {url:?}"));
    let renamed = |source: &str| format!(r#"package = "jmm-loom", {source}"#);
    run_mixed(sh, "loom-from-package", &jmm, &renamed(&format!("path = {unpacked_loom:?}")), "")?;
    run_mixed(sh, "loom-from-git", &git, &renamed(&git), "")?;
    run_mixed(sh, "loom-by-patch", &git, r#"version = "0.7""#, &format!("loom = {{ {git} }}"))?;
    println!("jmm-loom ran from the package, from the last commit, and as a patch");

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

/// Runs [`MIXED`] in a new project, given the parts of its manifest that say where each crate is from.
fn run_mixed(sh: &Shell, project: &str, jmm: &str, loom: &str, patch: &str) -> Result<()> {
    cmd!(sh, "cargo new --quiet --vcs none {project}").run()?;
    let _inside = sh.push_dir(project);
    let manifest: String = sh.read_file("Cargo.toml")?;
    let jmm: String = format!(r#"jmm = {{ {jmm}, features = ["search"] }}"#);
    let loom: String = format!(r#"loom = {{ {loom}, features = ["futures"] }}"#);
    sh.write_file("Cargo.toml", format!("{manifest}{jmm}\n{loom}\n[patch.crates-io]\n{patch}"))?;
    sh.write_file("src/main.rs", MIXED)?;
    Ok(cmd!(sh, "cargo run --quiet").env("RUSTFLAGS", "--cfg loom").run()?)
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

    if package == "jmm" {
        let flags: String = format!("--cfg {cfg} --cfg jmm_real");
        ensure!(
            errors.contains(&flags),
            "the error must name the way to the real crate:\n{errors}"
        );
        sh.write_file("src/main.rs", REAL)?;
        cmd!(sh, "cargo run --quiet").env("RUSTFLAGS", flags).run()?;
        sh.write_file("src/main.rs", MODEL)?;
    }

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
