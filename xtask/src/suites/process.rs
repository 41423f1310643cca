//! Running one test in a process of its own, and measuring its processor time.

use std::fmt;
use std::fs::{self, File};
use std::io;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::PathBuf;
use std::process::Command;
use std::time::Duration;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::catalogue::Suite;

/// A test that blocks uses no processor time. It is ended after this many times the limit by the clock.
const PATIENCE: u32 = 10;

pub struct Test {
    /// Unique in its suite.
    pub name: String,
    pub binary: PathBuf,
    /// What the binary calls it.
    pub path: String,
    /// Has the output of its last run.
    pub log: PathBuf,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Verdict {
    Passed,
    Failed,
    OverLimit,
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Passed => "passes",
            Self::Failed => "fails",
            Self::OverLimit => "is over the limit",
        })
    }
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Run {
    pub verdict: Verdict,
    /// User and system time, over all threads. For a test that is over the limit, the limit.
    pub time: Duration,
}

impl Test {
    /// `limit` is in seconds of processor time. `mutant` is for a copy that has switches.
    pub fn run(&self, suite: &Suite, limit: u32, mutant: Option<usize>) -> Result<Run> {
        self.log.parent().map(fs::create_dir_all).transpose()?;
        let log = File::create(&self.log)?;
        let mut command = Command::new(&self.binary);
        command.args(["--exact", &self.path, "--nocapture"]).stdout(log.try_clone()?).stderr(log);
        // None of the caller's settings may reach either checker.
        command.env_clear();
        command.envs(suite.bound.map(|it| ("LOOM_MAX_PREEMPTIONS", it.to_string())));
        command.envs(suite.branches.map(|it| ("LOOM_MAX_BRANCHES", it.to_string())));
        command.envs(mutant.map(|it| ("JMM_MUTANT", it.to_string())));
        // SAFETY: between fork and exec, `limit_self` only makes system calls.
        unsafe { command.pre_exec(move || limit_self(limit)) };

        let before = time_of_children();
        let status = command.status()?;
        let time = time_of_children() - before;
        Ok(match status.signal() {
            Some(libc::SIGXCPU | libc::SIGALRM) => {
                Run { verdict: Verdict::OverLimit, time: Duration::from_secs(limit.into()) }
            }
            _ if status.success() => Run { verdict: Verdict::Passed, time },
            _ => Run { verdict: Verdict::Failed, time },
        })
    }
}

fn limit_self(seconds: u32) -> io::Result<()> {
    // The soft limit sends `SIGXCPU`. The hard one sends `SIGKILL`, which would read as a failure.
    let soft = libc::rlim_t::from(seconds);
    let limit = libc::rlimit { rlim_cur: soft, rlim_max: soft + 1 };
    // SAFETY: the pointer is to a live `rlimit`.
    if unsafe { libc::setrlimit(libc::RLIMIT_CPU, &limit) } != 0 {
        return Err(io::Error::last_os_error());
    }
    // SAFETY: it has no preconditions. The alarm outlasts `exec`.
    unsafe { libc::alarm(seconds.saturating_mul(PATIENCE)) };
    Ok(())
}

/// The processor time of all the children that this process has waited for.
fn time_of_children() -> Duration {
    // SAFETY: `rusage` is all integers, and the pointer is to a live one.
    let usage = unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        libc::getrusage(libc::RUSAGE_CHILDREN, &mut usage);
        usage
    };
    let duration = |time: libc::timeval| {
        Duration::from_secs(time.tv_sec as u64) + Duration::from_micros(time.tv_usec as u64)
    };
    duration(usage.ru_utime) + duration(usage.ru_stime)
}
