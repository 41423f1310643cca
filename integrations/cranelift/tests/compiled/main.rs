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

/// Whether locks must become biased here. It asks the system, so that a jmm which never biases fails
/// the tests instead of skipping them.
fn has_bias() -> bool {
    #[cfg(target_os = "linux")]
    let has_fence = rustix::thread::membarrier_query()
        .contains_command(rustix::thread::MembarrierCommand::PrivateExpedited);
    #[cfg(not(target_os = "linux"))]
    let has_fence = cfg!(windows);
    let is_on = std::env::var_os("JMM_NO_BIAS").is_none_or(|it| it.is_empty() || it == "0");
    assert_eq!(jmm::barrier::prepare_heavy(), has_fence && is_on, "whether jmm has a heavy fence");
    has_fence && is_on
}

/// Runs one ignored test in a process of its own. Under an emulator, that is cargo's runner.
fn run_apart(test: &str) -> Output {
    let arch = std::env::consts::ARCH.to_uppercase();
    let runner = std::env::var_os(format!("CARGO_TARGET_{arch}_UNKNOWN_LINUX_GNU_RUNNER"));
    let mut words = runner.into_iter().chain([std::env::current_exe().unwrap().into()]);
    let mut command = Command::new(words.next().unwrap());
    command.args(words).args(["--exact", test, "--ignored", "--nocapture"]).output().unwrap()
}
