//! `cargo xtask package-check`: uses jmm as someone without the checkout would.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use xshell::{Shell, cmd};

const VERSION: &str = env!("CARGO_PKG_VERSION");
const NOT_FOR_USERS: [&str; 3] = ["loom", "shuttle", "criterion"];

pub fn run(sh: &Shell) -> Result<()> {
    let checkout = PathBuf::from(cmd!(sh, "git rev-parse --show-toplevel").quiet().read()?);
    let built = checkout.join("target/package-check");
    let _shared = sh.push_env("CARGO_TARGET_DIR", &built);
    // This also builds each package from its archive.
    cmd!(sh, "cargo package --allow-dirty -p jmm -p jmm-litmus").run()?;

    let outside = sh.create_temp_dir()?;
    let _outside = sh.push_dir(outside.path());
    let archive = built.join(format!("package/jmm-{VERSION}.crate"));
    // With the archive's fixed times, cargo would take an earlier run's build as up to date.
    cmd!(sh, "tar -xmzf {archive}").run()?;
    let unpacked = outside.path().join(format!("jmm-{VERSION}"));
    cmd!(sh, "cargo test --quiet --manifest-path {unpacked}/Cargo.toml").run()?;

    let tour = unpacked.join("examples/tour");
    run_tour(sh, &tour, "from-package", ["--path", &unpacked.to_string_lossy()])?;
    run_tour(sh, &tour, "from-git", ["--git", &format!("file://{}", checkout.display())])?;
    println!("the tour ran against the package and against the last commit");
    Ok(())
}

/// Makes the tour a new project, whose one dependency is jmm from `source`.
fn run_tour(sh: &Shell, tour: &Path, project: &str, source: [&str; 2]) -> Result<()> {
    cmd!(sh, "cargo new --quiet --vcs none {project}").run()?;
    let _inside = sh.push_dir(project);
    for file in sh.read_dir(tour)? {
        sh.copy_file(file, "src")?;
    }
    cmd!(sh, "cargo add --quiet jmm {source...}").run()?;
    cmd!(sh, "cargo run --quiet --release").run()?;

    let tree = cmd!(sh, "cargo tree").read()?;
    println!("{tree}");
    for name in NOT_FOR_USERS {
        ensure!(!tree.contains(&format!(" {name} v")), "a user's build depends on {name}");
    }
    Ok(())
}
