//! Getting a crate through cargo, and building a copy of its tests on one checker.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use serde_json::Value;
use walkdir::WalkDir;
use xshell::{Shell, cmd};

use super::catalogue::{CFGS, Suite};
use super::process::Test;
use super::{FOLDER, Side, manifest};
use crate::mutate::scratch::write_if_changed;

/// The folder in which cargo keeps the published crate.
pub fn fetch(sh: &Shell, suite: &Suite) -> Result<PathBuf> {
    let Suite { name, version, .. } = *suite;
    let manifest = Path::new(FOLDER).join("fetch").join(name).join("Cargo.toml");
    let package =
        "[workspace]\n[package]\nname = 'fetch'\nedition = '2024'\n[lib]\npath = 'none.rs'";
    sh.write_file(&manifest, format!("{package}\n[dependencies]\n{name} = '={version}'\n"))?;
    let metadata = cmd!(sh, "cargo metadata --quiet --format-version 1 --manifest-path {manifest}")
        .args(["--filter-platform", "host-tuple"])
        .read()?;
    let metadata: Value = serde_json::from_str(&metadata)?;
    let mut packages = metadata["packages"].as_array().into_iter().flatten();
    let folder = packages
        .find(|package| package["name"] == name)
        .and_then(|package| Path::new(package["manifest_path"].as_str()?).parent());
    Ok(folder.with_context(|| format!("cargo did not fetch {name}"))?.to_owned())
}

/// Copies the crate from `source` to a folder of that side in `folder`, builds it, and lists its loom tests.
pub fn tests(
    sh: &Shell,
    suite: &Suite,
    side: Side,
    source: &Path,
    folder: &Path,
) -> Result<Vec<Test>> {
    eprintln!("Building {} on {side}", suite.name);
    let checkout = sh.current_dir().canonicalize()?;
    let copy = checkout.join(folder).join(side.to_string());
    copy_sources(source, &copy)?;
    let published = sh.read_file(source.join("Cargo.toml"))?;
    let manifest = copy.join("Cargo.toml");
    sh.write_file(&manifest, manifest::rewrite(&published, suite, side, &checkout)?)?;
    if !copy.join("Cargo.lock").exists() {
        // So every suite has the same versions of each checker's dependencies.
        sh.copy_file("Cargo.lock", &copy)?;
    }

    let binaries = compile(sh, suite, &manifest)?;
    let mut tests = Vec::new();
    for (target, binary) in &binaries {
        let filter = suite.filter;
        let all = cmd!(sh, "{binary} --list {filter}").read()?;
        let ignored = cmd!(sh, "{binary} --list --ignored").read()?;
        let lines = all.lines().filter(|line| !ignored.lines().any(|other| other == *line));
        for path in lines.filter_map(|line| line.strip_suffix(": test")) {
            let name = if binaries.len() > 1 { format!("{target}::{path}") } else { path.into() };
            let log = copy.join("logs").join(name.replace("::", ".")).with_added_extension("log");
            tests.push(Test { name, binary: binary.clone(), path: path.to_owned(), log });
        }
    }
    if tests.is_empty() {
        bail!("{} has no tests on {side}", suite.name);
    }
    tests.sort_by(|a, b| a.name.cmp(&b.name));
    Ok(tests)
}

fn copy_sources(source: &Path, copy: &Path) -> Result<()> {
    for entry in WalkDir::new(source) {
        let entry = entry?;
        let file = entry.path().strip_prefix(source)?;
        if entry.file_type().is_file() && file != "Cargo.lock" {
            write_if_changed(&copy.join(file), &fs::read(entry.path())?)?;
        }
    }
    Ok(())
}

/// Returns each test target's name and binary.
fn compile(sh: &Shell, suite: &Suite, manifest: &Path) -> Result<Vec<(String, PathBuf)>> {
    // Some of the crates deny warnings that are newer than they are.
    let output = cmd!(sh, "cargo test --release --no-run --message-format json")
        .arg("--manifest-path")
        .arg(manifest)
        .args(suite.targets)
        .env("RUSTFLAGS", format!("{CFGS} --cap-lints warn"))
        .env("CARGO_TARGET_DIR", Path::new(FOLDER).join("build"))
        .ignore_status()
        .output()?;
    let mut binaries = Vec::new();
    for line in String::from_utf8(output.stdout)?.lines() {
        let message: Value = serde_json::from_str(line)?;
        if message["message"]["level"] == "error" {
            eprint!("{}", message["message"]["rendered"].as_str().unwrap_or_default());
        }
        if let Some(target) = message["target"]["name"].as_str()
            && let Some(binary) = message["executable"].as_str()
        {
            binaries.push((target.to_owned(), binary.into()));
        }
    }
    if !output.status.success() {
        bail!("{}{} does not build", String::from_utf8_lossy(&output.stderr), manifest.display());
    }
    Ok(binaries)
}
