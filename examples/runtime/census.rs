//! How many objects the collector has moved in each lock state.

use std::collections::BTreeMap;
use std::fmt;

use jmm::LockState;
use jmm::raw::Header;
use jmm::runtime::ThreadDump;
use jmm::thread::State;

const UNLOCKED: &str = "unlocked";
const BIASED: &str = "biased";
const HELD: &str = "thin, held";
const CONTENDED: &str = "fat, contended";
const WAITED_ON: &str = "fat, waited on";
const UNWANTED: &str = "fat, with no queue";

#[derive(Clone, Default)]
pub struct Census {
    pub collections: u64,
    pub promoted: u64,
    moved: BTreeMap<&'static str, u64>,
}

impl Census {
    pub fn count(&mut self, header: &Header, threads: &ThreadDump) {
        let monitor = header.monitor_id();
        let has = |state| {
            threads.threads().iter().any(|info| info.monitor == monitor && info.state == state)
        };
        let kind = match header.state() {
            LockState::Unlocked => UNLOCKED,
            LockState::Biased => BIASED,
            LockState::Thin => HELD,
            LockState::Fat if has(State::Blocked) => CONTENDED,
            LockState::Fat if has(State::Waiting) => WAITED_ON,
            LockState::Fat => UNWANTED,
        };
        *self.moved.entry(kind).or_default() += 1;
    }

    /// No lock is biased on a system without a heavy fence.
    pub fn has_every_state(&self) -> bool {
        let seen = |kind| self.moved.contains_key(kind);
        [UNLOCKED, HELD, CONTENDED, WAITED_ON].into_iter().all(seen)
            && (seen(BIASED) || !jmm::barrier::prepare_heavy())
    }
}

impl fmt::Display for Census {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { collections, promoted, moved } = self;
        writeln!(f, "{collections} collections promoted {promoted} objects, and moved:")?;
        for kind in [UNLOCKED, BIASED, HELD, CONTENDED, WAITED_ON, UNWANTED] {
            writeln!(f, "{:>8} {kind}", moved.get(kind).unwrap_or(&0))?;
        }
        Ok(())
    }
}
