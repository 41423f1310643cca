//! The bodies of the fuzz targets. Each takes any bytes, and panics if jmm goes wrong.
//!
//! `header` and `litmus` run on the real machine. The other two need `--cfg shuttle`, which gives them low
//! thresholds, a fresh process state for each input, and no clock.

#[cfg(not(shuttle))]
pub mod header;
#[cfg(not(shuttle))]
pub mod litmus;
#[cfg(shuttle)]
pub mod operations;
#[cfg(shuttle)]
mod scheduler;
#[cfg(shuttle)]
pub mod schedules;

#[cfg(shuttle)]
pub use {wrong_build as header, wrong_build as litmus};
#[cfg(not(shuttle))]
pub use {wrong_build as operations, wrong_build as schedules};

/// Stands for a target that this build cannot run.
pub mod wrong_build {
    /// Says what to do, and ends the process.
    pub fn run(_input: &[u8]) {
        eprintln!(
            "`operations` and `schedules` need RUSTFLAGS=\"--cfg shuttle\", and the others none"
        );
        std::process::exit(2);
    }
}

/// The values that `bytes` spell, until they run out.
fn items<'a, T: arbitrary::Arbitrary<'a>>(
    mut bytes: arbitrary::Unstructured<'a>,
) -> impl Iterator<Item = T> {
    std::iter::from_fn(move || if bytes.is_empty() { None } else { bytes.arbitrary().ok() })
}

/// Makes a binary of `$run`. Outside `cargo fuzz` it runs the files that its arguments name.
#[macro_export]
macro_rules! target {
    ($run:path) => {
        #[cfg(fuzzing)]
        libfuzzer_sys::fuzz_target!(|input: &[u8]| {
            $run(input);
        });

        #[cfg(not(fuzzing))]
        fn main() -> std::io::Result<()> {
            for path in std::env::args_os().skip(1) {
                $run(&std::fs::read(path)?);
            }
            Ok(())
        }
    };
}
