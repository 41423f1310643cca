//! Deciding whether this process has a heavy fence.
//!
//! Linux takes milliseconds to register a process that has several threads, so a caller that must
//! not block leaves it to a short-lived thread. The program does not know of that thread, and may
//! fork while it runs. So there is no lock here for a child to inherit. The state is one word,
//! which names the process that is at work, and any other process treats that work as not begun.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};

use super::platform::{self, Platform};
use crate::sys::Snooze;

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    Undecided,
    /// The process with this id has spawned a thread to register, which has not begun.
    Delegated(u32),
    /// A thread of the process with this id is making the system calls. Only it changes the state.
    Registering(u32),
    Ready,
    /// For good.
    Off,
}

impl State {
    #[inline(always)]
    const fn to_bits(self) -> u64 {
        match self {
            Self::Undecided => 0,
            Self::Ready => 1,
            Self::Off => 2,
            Self::Delegated(process) => (process as u64) << 32 | 3,
            Self::Registering(process) => (process as u64) << 32 | 4,
        }
    }

    fn from_bits(bits: u64) -> Self {
        let process = (bits >> 32) as u32;
        match bits as u32 {
            0 => Self::Undecided,
            1 => Self::Ready,
            2 => Self::Off,
            3 => Self::Delegated(process),
            _ => Self::Registering(process),
        }
    }
}

pub(super) struct Registration<P> {
    state: AtomicU64,
    pub(super) platform: P,
}

impl<P: Platform> Registration<P> {
    pub(super) const fn new(platform: P) -> Self {
        Self { state: AtomicU64::new(State::Undecided.to_bits()), platform }
    }

    #[inline]
    pub(super) fn prepared(&self) -> Option<bool> {
        // Relaxed: the answer guards no memory. See `barrier::light` for a stale `Ready`.
        let bits = self.state.load(Relaxed);
        if bits == State::Ready.to_bits() {
            Some(true)
        } else {
            (bits == State::Off.to_bits()).then_some(false)
        }
    }

    pub(super) fn prepare(&self) -> bool {
        loop {
            match self.state_after_registering() {
                State::Ready => return true,
                State::Off => return false,
                seen if self.is_allowed() => self.register(seen),
                seen => _ = self.replace(seen, State::Off),
            }
        }
    }

    pub(super) fn prepare_in_background(&'static self) -> bool {
        match self.state() {
            State::Ready | State::Off => {}
            State::Delegated(process) | State::Registering(process) if self.is_here(process) => {}
            seen if !self.is_allowed() => _ = self.replace(seen, State::Off),
            seen if self.platform.registers_slowly() => self.delegate(seen),
            seen => self.register(seen),
        }
        self.state() == State::Ready
    }

    pub(super) fn forgo(&self) -> bool {
        loop {
            let seen = self.state_after_registering();
            if self.replace(seen, State::Off) {
                return seen == State::Ready;
            }
        }
    }

    fn is_allowed(&self) -> bool {
        !super::is_switched_off() && self.platform.release().has_sound_fence()
    }

    /// Has a new thread register, unless the state is no longer `seen`.
    fn delegate(&'static self, seen: State) {
        let delegated = State::Delegated(self.platform.process_id());
        if self.replace(seen, delegated)
            && self.platform.spawn(move || self.register(delegated)).is_err()
        {
            // The system may have a thread to spare at the next call.
            self.replace(delegated, State::Undecided);
        }
    }

    /// Registers, unless the state is no longer `seen`.
    fn register(&self, seen: State) {
        if self.replace(seen, State::Registering(self.platform.process_id())) {
            // A sandbox may allow the one call and refuse the other.
            let works = self.platform.register().is_ok()
                && platform::fence_all_threads(&self.platform).is_ok();
            self.state.store(if works { State::Ready } else { State::Off }.to_bits(), SeqCst);
        }
    }

    /// The state, once no thread of this process is registering.
    fn state_after_registering(&self) -> State {
        let mut snooze = Snooze::new();
        loop {
            match self.state() {
                State::Registering(process) if self.is_here(process) => snooze.snooze(),
                state => return state,
            }
        }
    }

    fn is_here(&self, process: u32) -> bool {
        process == self.platform.process_id()
    }

    fn state(&self) -> State {
        State::from_bits(self.state.load(SeqCst))
    }

    fn replace(&self, seen: State, new: State) -> bool {
        self.state.compare_exchange(seen.to_bits(), new.to_bits(), SeqCst, SeqCst).is_ok()
    }
}
