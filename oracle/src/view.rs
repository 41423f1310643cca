//! What can be seen of a script's threads, in the notation that `Driver.java` also writes.
//!
//! | Thread | Means |
//! |---|---|
//! | `7:WAITING` | It is still in step 7, in this state |
//! | `7:RUNNABLE:ok:10` | It finished step 7 with this result, and holds monitor 0 but not monitor 1 |
//! | `7:BLOCKED!` | Its interrupt flag is set |

use jmm::thread::State;

/// How a step ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Answer {
    Ok,
    /// `IllegalMonitorStateException`.
    NotOwner,
    /// `InterruptedException`.
    Interrupted,
    /// The flag was set, or the joined thread has ended.
    Bool(bool),
}

pub fn unfinished(step: usize, state: State) -> String {
    format!("{step}:{state}")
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
    };
    let holds: String = holds.map(|held| if held { '1' } else { '0' }).collect();
    format!("{step}:{state}:{answer}:{holds}")
}

/// Joins the threads, each with its interrupt flag. Java leaves open the flag of one that has ended.
pub fn of(threads: impl Iterator<Item = (String, bool)>) -> String {
    let flagged = |(thread, interrupted): (String, bool)| {
        if interrupted && !thread.ends_with("TERMINATED") { thread + "!" } else { thread }
    };
    threads.map(flagged).collect::<Vec<_>>().join(" ")
}
