//! Chooses the engine, for this package and for jmm.

use std::env;

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    let has_feature = |name: &str| env::var_os(format!("CARGO_FEATURE_{name}")).is_some();
    let has_cfg = |name: &str| env::var_os(format!("CARGO_CFG_{name}")).is_some();
    // Features add up over a whole build. Whoever asks for the search by name has types that need it.
    let engine = if has_feature("SEARCH") || (has_feature("SHUTTLE") && has_cfg("SHUTTLE")) {
        "search"
    } else if has_feature("LOOM") && has_cfg("LOOM") {
        "loom"
    } else {
        return;
    };
    println!("cargo::rustc-cfg=engine=\"{engine}\"");
    println!("cargo::metadata=engine={engine}");
}
