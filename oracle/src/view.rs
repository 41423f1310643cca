//! What can be seen of a script's threads, in the notation that `Driver.java` also writes.
//!
//! | Thread | Means |
//! |---|---|
//! | `7:WAITING` | It is still in step 7, in this state |
//! | `7:RUNNABLE:ok:10` | It finished step 7 with this result, and holds monitor 0 but not monitor 1 |
//! | `7:NEXT_WRITER` | It is the writer that is first in line, and waits for readers to leave |
//! | `7:BLOCKED!` | Its interrupt flag is set |
//!
//! Any other thread that is queued for a lock is `BLOCKED`, as it is in jmm, although Java parks it.

use jmm::thread::State;

use crate::script::Kind;

/// How a step ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Answer {
    Ok,
    /// `IllegalMonitorStateException`.
    NotOwner,
    /// `InterruptedException`.
    Interrupted,
    /// The flag was set, the joined thread has ended, the lock was taken, or a condition notified.
    Bool(bool),
    /// `InterruptedException` from a sleep that has not been counted as a wait.
    Prevented,
    /// A count, or a party's index.
    Number(usize),
    /// `BrokenBarrierException`.
    Broken,
    /// `TimeoutException`.
    TimedOut,
    /// The exception of a barrier's action.
    ActionFailed,
}

pub fn unfinished(step: usize, state: State) -> String {
    format!("{step}:{state}")
}

pub fn next_writer(step: usize) -> String {
    format!("{step}:NEXT_WRITER")
}

pub fn finished(
    step: usize,
    state: State,
    answer: Answer,
    holds: impl Iterator<Item = bool>,
) -> String {
    let answer = match answer {
        Answer::Ok => "ok",
        Answer::NotOwner => "not-owner",
        Answer::Interrupted => "interrupted",
        Answer::Bool(true) => "true",
        Answer::Bool(false) => "false",
        Answer::Prevented => "prevented",
        Answer::Number(number) => &number.to_string(),
        Answer::Broken => "broken",
        Answer::TimedOut => "timed-out",
        Answer::ActionFailed => "action-failed",
    };
    let holds: String = holds.map(|held| if held { '1' } else { '0' }).collect();
    format!("{step}:{state}:{answer}:{holds}")
}

/// Joins the threads, each with its interrupt flag. Java leaves open the flag of one that has ended,
/// and of one inside a call of `java.util.concurrent`, which clears it until the call returns.
pub fn of(kind: Kind, threads: impl Iterator<Item = (String, bool)>) -> String {
    let flagged = |(thread, interrupted): (String, bool)| {
        let is_shown: bool = match kind {
            Kind::Monitors => !thread.ends_with("TERMINATED"),
            _ => thread.contains("RUNNABLE"),
        };
        if interrupted && is_shown { thread + "!" } else { thread }
    };
    threads.map(flagged).collect::<Vec<_>>().join(" ")
}
