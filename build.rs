//! Refuses a model checker's `cfg` without its feature, and sets `cfg(model)` for either checker.
//!
//! A `compile_error!` in the crate would be buried under an error for each use of the checker.

use std::env;
use std::process::ExitCode;

fn main() -> ExitCode {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rustc-check-cfg=cfg(model)");
    for checker in ["loom", "shuttle"] {
        let is_set =
            |kind: &str| env::var_os(format!("CARGO_{kind}_{}", checker.to_uppercase())).is_some();
        if is_set("CFG") && !is_set("FEATURE") {
            eprintln!(
                "`--cfg {checker}` needs jmm's `{checker}` feature. Add this to Cargo.toml, \
                 with the `git` or `path` that you use for jmm:\n\n\
                 [target.'cfg({checker})'.dependencies]\n\
                 jmm = {{ git = \"...\", features = [\"{checker}\"] }}"
            );
            return ExitCode::FAILURE;
        }
        if is_set("CFG") {
            println!("cargo::rustc-cfg=model");
        }
    }
    ExitCode::SUCCESS
}
