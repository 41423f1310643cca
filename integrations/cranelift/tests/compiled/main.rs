//! Runs what the emitter emits, on this machine's processor.

mod access;
mod checks;
mod compiler;
mod contention;
mod litmus;
mod merging;
mod monitor;
mod rewrite;

use std::process::{Command, Output};

/// Runs one ignored test in a process of its own. Under an emulator, that is cargo's runner.
fn run_apart(test: &str) -> Output {
    let arch = std::env::consts::ARCH.to_uppercase();
    let runner = std::env::var_os(format!("CARGO_TARGET_{arch}_UNKNOWN_LINUX_GNU_RUNNER"));
    let mut words = runner.into_iter().chain([std::env::current_exe().unwrap().into()]);
    let mut command = Command::new(words.next().unwrap());
    command.args(words).args(["--exact", test, "--ignored", "--nocapture"]).output().unwrap()
}
