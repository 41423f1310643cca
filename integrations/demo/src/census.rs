//! What the collector has done, and in which lock states it has moved objects.

use std::fmt;

use jmm::raw::Header;
use jmm::runtime::ThreadDump;
use jmm::thread::State;
use jmm::{LockState, Volatile};

/// Indexes `Census::moved` and `LABELS`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Moved {
    Unlocked,
    Biased,
    Thin,
    Fat,
    WaitedOn,
}

const LABELS: [&str; 5] = ["unlocked", "biased", "thin", "fat", "fat and waited on"];

pub struct Census {
    pub pauses: Volatile<u64>,
    pub root_scans: Volatile<u64>,
    pub weak_cleared: Volatile<u64>,
    pub died_locked: Volatile<u64>,
    moved: [Volatile<u64>; LABELS.len()],
}

pub static CENSUS: Census = Census {
    pauses: Volatile::new(0),
    root_scans: Volatile::new(0),
    weak_cleared: Volatile::new(0),
    died_locked: Volatile::new(0),
    moved: [const { Volatile::new(0) }; LABELS.len()],
};

pub fn count_move(header: &Header) {
    let is_waited_on = || {
        let (dump, monitor) = (ThreadDump::capture(), header.monitor_id());
        dump.threads().iter().any(|info| info.monitor == monitor && info.state == State::Waiting)
    };
    let state = match header.state() {
        LockState::Unlocked => Moved::Unlocked,
        LockState::Biased => Moved::Biased,
        LockState::Thin => Moved::Thin,
        LockState::Fat if is_waited_on() => Moved::WaitedOn,
        LockState::Fat => Moved::Fat,
    };
    CENSUS.moved[state as usize].fetch_add(1);
}

impl Census {
    pub fn moved(&self, state: Moved) -> u64 {
        self.moved[state as usize].load()
    }
}

impl fmt::Display for Census {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{} pauses moved:", self.pauses.load())?;
        let mut rows = self.moved.iter().zip(LABELS);
        rows.try_for_each(|(count, label)| writeln!(f, "{:>8} {label}", count.load()))
    }
}
