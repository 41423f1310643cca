//! Calls on threads, and calls that look at threads, locks and the clock.

use arbitrary::Arbitrary;
use jmm::runtime::ThreadDump;
use jmm::thread::{self, State};

use super::{Length, TICK, done, made, success};
use crate::play::Player;

/// A `bool` chooses among the other threads.
#[derive(Clone, Copy, Debug, Arbitrary)]
pub enum ThreadCall {
    Interrupt(bool),
    /// Listed twice, since most other calls heed it.
    InterruptAgain(bool),
    Unpark(bool),
    Interrupted,
    IsInterrupted(bool),
    Park,
    ParkTimeout(Length),
    Sleep(Length),
    Join(bool),
    JoinTimeout(bool, Length),
    HasEnded(bool),
    Yield,
}

impl ThreadCall {
    #[track_caller]
    pub fn make(self, player: &Player<'_>) -> i64 {
        match self {
            Self::Interrupt(who) | Self::InterruptAgain(who) => done(player.other(who).interrupt()),
            Self::Unpark(who) => done(player.other(who).unpark()),
            Self::Interrupted => thread::interrupted().into(),
            Self::IsInterrupted(who) => player.other(who).is_interrupted().into(),
            Self::Park => done(thread::park()),
            Self::ParkTimeout(length) => done(thread::park_timeout(length.duration())),
            Self::Sleep(length) => success(thread::sleep(length.duration()).map(|()| true)),
            Self::Join(who) => success(thread::join(&player.other(who)).map(|()| true)),
            Self::JoinTimeout(who, length) => {
                success(thread::join_timeout(&player.other(who), length.duration()))
            }
            Self::HasEnded(who) => (!player.other(who).is_alive()).into(),
            Self::Yield => done(thread::yield_now()),
        }
    }
}

#[derive(Clone, Copy, Debug, Arbitrary)]
pub enum ObserverCall {
    State(bool),
    StateTwice(bool),
    IsTerminated(bool),
    Status(bool),
    /// Only whether it has ever, since a loop may wait any number of times.
    HasBeenBlocked(bool),
    HasWaited(bool),
    Rename(bool),
    IsRenamed,
    SetBlocker(bool),
    HasBlocker,
    Dump(bool),
    HasTickPassed,
}

impl ObserverCall {
    #[track_caller]
    pub fn make(self, player: &Player<'_>) -> i64 {
        match self {
            Self::State(who) => player.other(who).state() as i64,
            Self::StateTwice(who) => {
                let other = player.other(who);
                10 * other.state() as i64 + other.state() as i64
            }
            Self::IsTerminated(who) => (player.other(who).state() == State::Terminated).into(),
            Self::Status(who) => player.other(who).status().into(),
            Self::HasBeenBlocked(who) => (player.other(who).blocked_count() > 0).into(),
            Self::HasWaited(who) => (player.other(who).waited_count() > 0).into(),
            Self::Rename(who) => done(player.other(who).set_name("renamed")),
            Self::IsRenamed => (thread::current().name() == "renamed").into(),
            Self::SetBlocker(who) => done(player.other(who).set_blocker(Some("a job".into()))),
            Self::HasBlocker => thread::current().blocker().is_some().into(),
            Self::Dump(who) => {
                let dump = ThreadDump::capture();
                // A dump may list a thread that has only just ended.
                let state = dump.get(&player.other(who)).map(|info| info.state);
                let state =
                    state.filter(|&state| state != State::Terminated).unwrap_or(State::Runnable);
                let troubles = dump.deadlocks().len() + dump.late_members().len();
                10 * troubles as i64 + state as i64
            }
            Self::HasTickPassed => (made(&player.objects.start).elapsed() >= TICK).into(),
        }
    }
}
