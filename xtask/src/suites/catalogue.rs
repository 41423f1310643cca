//! The published crates whose loom tests are run, and the settings that their own CI gives loom.

/// One crate's loom tests.
#[derive(Clone, Copy)]
pub struct Suite {
    pub name: &'static str,
    pub version: &'static str,
    /// Cargo's arguments that choose the test binaries and their features.
    pub targets: &'static [&'static str],
    /// The loom tests are those whose name contains this.
    pub filter: &'static str,
    /// The dev-dependencies, besides loom, without which those binaries don't compile.
    pub needs: &'static [&'static str],
    /// `LOOM_MAX_PREEMPTIONS`.
    pub bound: Option<u32>,
    /// `LOOM_MAX_BRANCHES`.
    pub branches: Option<u32>,
    /// For the crate itself. Its dependencies, and so both checkers, are always at 3.
    pub opt_level: u8,
    /// Each test that rightly fails on jmm-loom and not on loom, or the reverse, with the reason.
    pub differences: &'static [(&'static str, &'static str)],
}

/// Every suite's `cfg`s. No crate heeds another's, and with one set they all share a build of each checker.
pub const CFGS: &str = "--cfg loom --cfg oneshot_loom --cfg st3_loom --cfg tokio_unstable";

const REAL_FAULT: &str = "the failure is a real fault of the crate";
const LOOM_SPINS: &str = "loom goes over its limit on branches in a loop that waits";

const USUAL: Suite = Suite {
    name: "",
    version: "",
    targets: &["--test", "loom"],
    filter: "",
    needs: &[],
    bound: Some(2),
    branches: None,
    opt_level: 3,
    differences: &[],
};

pub const LOOM: Suite = Suite {
    name: "loom",
    version: "0.7.3",
    targets: &["--tests", "--features", "futures"],
    needs: &["futures-util"],
    bound: None,
    differences: &[
        (
            "arc::try_unwrap_multithreaded",
            "it needs `Notify::wait` not to return early, which both allow and loom does not try there",
        ),
        (
            "atomic::lazy_static_arc_shutdown",
            "it expects a panic when a thread uses a static after the main one has ended, which is no fault",
        ),
        (
            "double_panic_in_drop::double_panic_at_branch_max",
            "it expects a right program to go over `max_branches`, which is no limit on steps in jmm-loom",
        ),
    ],
    ..USUAL
};

pub const ALL: [Suite; 8] = [
    LOOM,
    Suite {
        name: "tokio",
        version: "1.55.1",
        targets: &["--lib", "--features", "full,test-util"],
        filter: "sync::tests",
        needs: &["futures", "futures-test", "mockall", "proptest", "tempfile", "tokio-test"],
        branches: Some(10_000),
        // The binary holds all of tokio and its unit tests.
        opt_level: 1,
        ..USUAL
    },
    Suite {
        name: "sharded-slab",
        version: "0.1.7",
        targets: &["--lib"],
        needs: &["proptest"],
        ..USUAL
    },
    Suite {
        name: "st3",
        version: "0.4.1",
        targets: &["--test", "integration"],
        bound: Some(3),
        ..USUAL
    },
    Suite {
        name: "concurrent-queue",
        version: "2.5.0",
        targets: &["--test", "loom", "--features", "loom"],
        // Its CI has a job with a bound of 4 too, with which each test is over the usual limit.
        ..USUAL
    },
    Suite { name: "haphazard", version: "0.1.8", ..USUAL },
    Suite {
        name: "maitake-sync",
        version: "0.2.2",
        targets: &["--lib"],
        needs: &["futures", "futures-util", "tokio-test", "tracing", "tracing-subscriber"],
        differences: &[
            ("semaphore::tests::loom::concurrent_close", REAL_FAULT),
            ("wait_cell::loom::basic", LOOM_SPINS),
            ("wait_cell::loom::subscribe", LOOM_SPINS),
        ],
        ..USUAL
    },
    Suite {
        name: "oneshot",
        version: "0.1.13",
        targets: &["--tests", "--features", "loom"],
        bound: None,
        branches: Some(100_000),
        differences: &[
            ("loom::poll_then_drop_receiver_during_send", REAL_FAULT),
            (
                "loom::send_recv_different_threads",
                "it needs the sender to run within a millisecond by the real clock",
            ),
        ],
        ..USUAL
    },
];

impl Suite {
    /// Why the two checkers are right to differ on this test, if they are.
    pub fn reason(&self, test: &str) -> Option<&'static str> {
        self.differences.iter().find(|(name, _)| *name == test).map(|&(_, reason)| reason)
    }

    pub fn bound_in_words(&self) -> String {
        self.bound.map_or("none".to_owned(), |bound| bound.to_string())
    }
}
