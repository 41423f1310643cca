//! Runs jmm's catalogue of litmus tests, or `.litmus` files.

use std::process::ExitCode;

#[cfg(not(any(loom, shuttle)))]
fn main() -> ExitCode {
    if !jmm::barrier::prepare_heavy() {
        eprintln!("note: this process has no heavy fence, so the tests of bias are left out");
    }
    jmm_litmus::command::main(&jmm_litmus::catalogue())
}

#[cfg(shuttle)]
fn main() -> ExitCode {
    jmm_litmus::command::main(&[])
}

#[cfg(loom)]
fn main() -> ExitCode {
    eprintln!("error: this command runs on hardware or under shuttle; build it without --cfg loom");
    ExitCode::FAILURE
}
