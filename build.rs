//! Decides whether jmm is built for a model, and on which engine.
//!
//! A checker's `cfg` without a feature is refused here. A `compile_error!` in the crate would be buried under an
//! error for each use of the checker.

use std::env;
use std::process::ExitCode;

fn main() -> ExitCode {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rustc-check-cfg=cfg(model)");
    let has_cfg = |name: &str| env::var_os(format!("CARGO_CFG_{}", name.to_uppercase())).is_some();
    let Some(checker) = ["loom", "shuttle"].into_iter().find(|checker| has_cfg(checker)) else {
        return ExitCode::SUCCESS;
    };
    if has_cfg("jmm_real") {
        return ExitCode::SUCCESS;
    }
    let Ok(engine) = env::var("DEP_JMM_MODEL_ENGINE") else {
        eprintln!(
            "`--cfg {checker}` needs jmm's `{checker}` feature. Add this to Cargo.toml, \
             with the `git` or `path` that you use for jmm:\n\n\
             [target.'cfg({checker})'.dependencies]\n\
             jmm = {{ git = \"...\", features = [\"{checker}\"] }}\n\n\
             If your models do not use jmm, build the real crate instead:\n\n\
             RUSTFLAGS=\"--cfg {checker} --cfg jmm_real\""
        );
        return ExitCode::FAILURE;
    };
    println!("cargo::rustc-cfg=model");
    println!("cargo::rustc-cfg=engine=\"{engine}\"");
    ExitCode::SUCCESS
}
