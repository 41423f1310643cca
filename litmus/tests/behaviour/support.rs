use std::time::Duration;

use jmm_litmus::{Litmus, Options, Report, Test};

pub const QUICK: Options =
    Options { time: Duration::from_millis(10), patience: Duration::from_secs(120) };

/// Its outcome is always `[1, 2]`.
pub fn constant(name: &str) -> Litmus<()> {
    Litmus::new(name, || ()).actor(|()| 1).actor(|()| 2)
}

/// Its second actor never returns.
pub fn stuck() -> Test {
    let forever = |(): &()| loop {
        std::thread::park();
    };
    Litmus::new("stuck", || ()).actor(|()| ()).actor::<()>(forever).build()
}

pub fn run<S: Send + Sync + 'static>(test: Litmus<S>) -> Report {
    test.build().run(QUICK)
}
