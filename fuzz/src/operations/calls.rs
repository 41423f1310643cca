//! What a running thread can do.

use std::time::Duration;

use arbitrary::Arbitrary;
use jmm::raw::{Header, NotOwner, WaitError};
use loom_tests::Lock;

use super::actor::Actor;
use super::reference::{Reference, Try};
use super::{ACTORS, World};

/// More than a header can count.
const DEEP: usize = 17;

#[derive(Arbitrary, Clone, Copy, Debug)]
pub(super) enum Call {
    /// Blocks, unless another thread holds the lock.
    Enter,
    TryEnter,
    BeginEnter,
    EnterDeep,
    Exit,
    ExitDeep,
    /// Enters and exits a few times, which may bias the lock.
    Relock,
    BeginWait,
    EnterAndWait,
    EnterNotifyExit {
        all: bool,
    },
    Notify {
        all: bool,
    },
    IsHeld,
    Hash,
    Interrupt(u8),
    Sleep,
    /// The thread ends, which releases whatever it holds, and a new one takes its turns.
    End,
    /// The object dies as it is, and a new one takes its place.
    Reclaim,
}

impl World {
    pub(super) fn call(&mut self, actor: usize, object: usize, call: Call) {
        let mut each =
            |calls: &[Call]| calls.iter().for_each(|&call| self.call(actor, object, call));
        match call {
            Call::EnterDeep => each(&[Call::TryEnter; DEEP]),
            Call::ExitDeep => each(&[Call::Exit; DEEP]),
            Call::Relock => each(&[Call::TryEnter, Call::Exit].repeat(4)),
            Call::EnterAndWait => each(&[Call::TryEnter, Call::BeginWait]),
            Call::EnterNotifyExit { all } => {
                each(&[Call::TryEnter, Call::Notify { all }, Call::Exit])
            }
            Call::Interrupt(whom) => {
                let target = &mut self.actors[usize::from(whom) % ACTORS];
                target.thread.interrupt();
                target.interrupted = true;
            }
            Call::Sleep => {
                let actor = &mut self.actors[actor];
                let failed = actor.cx().sleep(Duration::ZERO).is_err();
                assert_eq!(failed, std::mem::take(&mut actor.interrupted));
            }
            Call::End => {
                let id = std::mem::replace(&mut self.actors[actor], Actor::new()).thread.id();
                for monitor in &mut self.monitors {
                    monitor.owner.take_if(|(owner, _)| *owner == id);
                }
            }
            Call::Reclaim => self.reclaim(object),
            Call::Hash => self.hash(actor, object),
            _ => self.call_lock(actor, object, call),
        }
    }

    fn call_lock(&mut self, actor: usize, object: usize, call: Call) {
        let (actor, object) = (&mut self.actors[actor], &self.objects[object]);
        let (lock, monitor) = (&object.lock, &mut self.monitors[object.monitor]);
        let id = actor.thread.id();
        let owns = if monitor.is_held_by(id) { Ok(()) } else { Err(NotOwner) };
        match call {
            Call::Enter => {
                if monitor.admits(id, Try::Block, self.hands_off) == Some(true) {
                    lock.calls().enter(actor.cx());
                    monitor.enter(id);
                }
            }
            Call::TryEnter => {
                _ = judge_enter(monitor, id, self.hands_off, lock.calls().try_enter(actor.cx()))
            }
            Call::BeginEnter => {
                // SAFETY: the world drops its actors before its table.
                if !judge_enter(monitor, id, self.hands_off, unsafe { actor.begin_enter(lock) }) {
                    monitor.queue(id);
                }
            }
            Call::Exit => {
                assert_eq!(lock.calls().exit(actor.cx()), owns);
                _ = owns.map(|()| monitor.exit());
            }
            Call::Notify { all } => {
                let (lock, cx) = (lock.calls(), actor.cx());
                assert_eq!(if all { lock.notify_all(cx) } else { lock.notify(cx) }, owns);
                _ = owns.map(|()| monitor.notify(all));
            }
            Call::BeginWait => {
                let is_interrupted = owns.is_ok() && std::mem::take(&mut actor.interrupted);
                let expected = if is_interrupted {
                    Err(WaitError::Interrupted)
                } else {
                    owns.map_err(Into::into)
                };
                // SAFETY: as above.
                assert_eq!(unsafe { actor.begin_wait(lock) }, expected);
                _ = expected.map(|()| monitor.wait());
            }
            Call::IsHeld => assert_eq!(lock.calls().is_held_by(actor.cx()), owns.is_ok()),
            _ => unreachable!("{call:?} is not one call on a lock"),
        }
        actor.awaits = actor.ticket().map(|_| object.monitor);
    }

    fn hash(&mut self, actor: usize, object: usize) {
        let object = &mut self.objects[object];
        if let Some(header) = object.lock.header() {
            let hash = header.identity_hash(self.actors[actor].cx());
            assert_eq!(hash, *object.hash.get_or_insert(hash), "the hash changed");
        }
    }

    fn reclaim(&mut self, object: usize) {
        let object = &mut self.objects[object];
        if let Lock::Header(header) = &mut object.lock {
            Header::reclaim(header);
            self.monitors[object.monitor].die();
            (object.monitor, object.hash) = (self.monitors.len(), None);
            self.monitors.push(Reference::default());
        }
    }
}

/// Checks `entered` against the reference, has that follow, and returns it.
fn judge_enter(monitor: &mut Reference, id: u64, hands_off: bool, entered: bool) -> bool {
    assert_ne!(
        monitor.admits(id, Try::Once, hands_off),
        Some(!entered),
        "thread {id}, at {monitor:?}"
    );
    if entered {
        monitor.enter(id);
    }
    entered
}
