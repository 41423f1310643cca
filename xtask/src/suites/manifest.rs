//! A published crate's manifest, changed to run its tests on one checker. Nothing else of the crate is changed.

use std::path::Path;

use anyhow::{Context, Result};
use toml::{Table, Value, toml};

use super::Side;
use super::catalogue::{LOOM, Suite};

/// `checkout` is the root of this project.
pub fn rewrite(published: &str, suite: &Suite, side: Side, checkout: &Path) -> Result<String> {
    let mut manifest: Table = published.parse()?;
    if suite.name == LOOM.name {
        keep_only_tests(&mut manifest)?;
    }
    let loom = source_of_loom(side, checkout);
    edit_dependencies(&mut manifest, suite, &loom);
    if let Some(Value::Table(targets)) = manifest.get_mut("target") {
        for target in targets.iter_mut().filter_map(|(_, target)| target.as_table_mut()) {
            edit_dependencies(target, suite, &loom);
        }
    }
    // These are slow to optimise, and no model spends its time in them.
    let mut profiles = toml! {
        mockall.opt-level = 0
        proptest.opt-level = 0
    };
    let name = manifest["package"]["name"].as_str().context("the package has no name")?;
    let opt_level = suite.opt_level;
    let own = toml! {
        opt-level = opt_level
        debug-assertions = true
    };
    profiles.insert(name.to_owned(), own.into());
    manifest.extend(toml! {
        // The copy lies under this project's folder, but is not in its workspace.
        workspace.resolver = "2"
        profile.release.package = profiles
    });
    Ok(manifest.to_string())
}

fn source_of_loom(side: Side, checkout: &Path) -> Table {
    let version = format!("={}", LOOM.version);
    let path = checkout.join("loom").display().to_string();
    match side {
        Side::Loom => toml! { version = version },
        Side::Ours => toml! {
            package = "jmm-loom"
            path = path
        },
    }
}

/// Turns loom's own package into one that has its tests, and depends on it.
fn keep_only_tests(manifest: &mut Table) -> Result<()> {
    let package = manifest.get_mut("package").and_then(Value::as_table_mut);
    package.context("loom's manifest has no package")?.extend(toml! {
        name = "tests-of-loom"
        autolib = false
    });
    manifest.remove("lib");
    manifest.extend(toml! {
        [dependencies]
        loom = {}

        [features]
        futures = ["loom/futures"]
    });
    Ok(())
}

/// `section` is the manifest, or one of its `[target]` tables.
fn edit_dependencies(section: &mut Table, suite: &Suite, loom: &Table) {
    if let Some(Value::Table(dependencies)) = section.get_mut("dev-dependencies") {
        dependencies.retain(|name, _| name == "loom" || suite.needs.contains(&name));
    }
    for kind in ["dependencies", "dev-dependencies"] {
        let line = section.get_mut(kind).and_then(|dependencies| dependencies.get_mut("loom"));
        if let Some(Value::Table(line)) = line {
            line.remove("version");
            line.extend(loom.clone());
        }
    }
}
