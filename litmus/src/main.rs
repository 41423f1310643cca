//! Runs jmm's catalogue of litmus tests on this machine.

use std::process::ExitCode;

#[cfg(not(any(loom, shuttle)))]
fn main() -> ExitCode {
    if !jmm::barrier::prepare_heavy() {
        eprintln!("note: this process has no heavy fence, so the tests of bias are left out");
    }
    jmm_litmus::command::main(&jmm_litmus::catalogue())
}

#[cfg(any(loom, shuttle))]
fn main() -> ExitCode {
    eprintln!("error: this command runs on hardware; build it without --cfg loom or --cfg shuttle");
    ExitCode::FAILURE
}
