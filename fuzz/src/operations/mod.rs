//! Any sequence of calls, by several contexts on several locks, does what a plain monitor does.
//!
//! One OS thread makes all the calls, and blocks only for a lock that nobody holds, so shuttle
//! reports a deadlock if that depends on another ticket. Otherwise a thread keeps a ticket, and its
//! next turn goes to that. After each call, every thread and every lock is compared.

mod actor;
mod calls;
mod reference;
mod tickets;

use std::collections::BTreeSet;
use std::sync::Arc;

use arbitrary::{Arbitrary, Unstructured};
use jmm::LockState;
use jmm::raw::{Header, MonitorTable};
use jmm::thread::State;
use loom_tests::Lock;
use loom_tests::crowd::Machine;

use crate::scheduler;
use actor::Actor;
use calls::Call;
use reference::Reference;
use tickets::Redeem;

const ACTORS: usize = 5;
const HEADERS: usize = 3;
const KEYS: usize = 2;

/// An actor makes `call` on an object or, if it has a ticket, does `redeem` with that.
#[derive(Arbitrary, Clone, Copy, Debug)]
struct Turn {
    actor: u8,
    object: u8,
    call: Call,
    redeem: Redeem,
}

struct Object {
    lock: Lock,
    /// The number of its reference monitor.
    monitor: usize,
    hash: Option<u32>,
    /// A ticket was dropped and not cancelled, which may leave the header fat and idle.
    may_linger: bool,
}

/// The actors come first, so that their tickets are dropped before the table.
struct World {
    actors: Vec<Actor>,
    objects: Vec<Object>,
    table: Arc<MonitorTable<usize>>,
    /// One for each object, living or dead.
    monitors: Vec<Reference>,
    hands_off: bool,
}

/// Returns the states that the locks went through.
pub fn run(input: &[u8]) -> BTreeSet<LockState> {
    let mut bytes = Unstructured::new(input);
    let (machine, (first, spread)): (Machine, (u8, u8)) =
        bytes.arbitrary().expect("missing bytes count as zeroes");
    let turns: Vec<Turn> = crate::items(bytes).collect();
    scheduler::run(&[], move || {
        machine.configure();
        // The reference knows only turns that end at once or never.
        jmm::model::configure(|settings| settings.tuning.turn = std::time::Duration::MAX);
        let (mut world, mut states) = (World::new(machine.hands_off), BTreeSet::new());
        for turn in &turns {
            // Calls on few objects meet more often.
            let object = usize::from(first) + usize::from(turn.object % (spread % 5 + 1));
            let (actor, object) = (usize::from(turn.actor) % ACTORS, object % (HEADERS + KEYS));
            match world.actors[actor].awaits {
                Some(monitor) => world.redeem(actor, monitor, turn.redeem),
                None => world.call(actor, object, turn.call),
            }
            world.check_threads();
            states.extend(world.check_locks());
        }
        drop(world);
        assert_eq!(jmm::stats().live_monitors, 0, "a fat monitor outlived its object and tickets");
        states
    })
}

impl World {
    fn new(hands_off: bool) -> Self {
        let table = Arc::new(MonitorTable::new());
        let headers = (0..HEADERS).map(|_| Lock::Header(Header::new()));
        let locks = headers.chain((0..KEYS).map(|key| Lock::Keyed(Arc::clone(&table), key)));
        let object = |(monitor, lock)| Object { lock, monitor, hash: None, may_linger: false };
        Self {
            actors: (0..ACTORS).map(|_| Actor::new()).collect(),
            objects: locks.enumerate().map(object).collect(),
            monitors: (0..HEADERS + KEYS).map(|_| Reference::default()).collect(),
            table,
            hands_off,
        }
    }

    fn check_threads(&self) {
        for actor in &self.actors {
            let id = actor.thread.id();
            let monitor = actor.awaits.map(|monitor| &self.monitors[monitor]);
            let (state, has_reason_to_run) = match monitor {
                None => (State::Runnable, true),
                Some(monitor) if monitor.is_waiting(id) => (State::Waiting, actor.interrupted),
                Some(_) => (State::Blocked, false),
            };
            assert_eq!(actor.thread.state(), state, "thread {id}, at {monitor:?}");
            assert_eq!(actor.thread.is_interrupted(), actor.interrupted, "thread {id}'s flag");
            assert!(
                !(has_reason_to_run && actor.is_asleep()),
                "thread {id} is stranded: {monitor:?}"
            );
        }
        let is_awake = |id| self.actors.iter().any(|it| it.thread.id() == id && !it.is_asleep());
        for monitor in self.actors.iter().filter_map(|actor| actor.awaits) {
            let monitor = &self.monitors[monitor];
            let tasks = monitor.tasks_behind_free_lock();
            assert!(tasks.is_empty() || tasks.into_iter().any(is_awake), "all asleep: {monitor:?}");
        }
    }

    fn check_locks(&mut self) -> Vec<LockState> {
        let mut entries = 0;
        let check = |object: &mut Object| {
            let (monitor, state) = (&self.monitors[object.monitor], object.lock.calls().state());
            let is_possible = match state {
                _ if monitor.has_tickets() => state == LockState::Fat,
                LockState::Unlocked => monitor.owner.is_none(),
                LockState::Biased => object.lock.header().is_some(),
                LockState::Thin => monitor.owner.is_some(),
                LockState::Fat => monitor.owner.is_some() || object.may_linger,
            };
            assert!(is_possible, "{state:?}, for {monitor:?}");
            object.may_linger &= state == LockState::Fat && monitor.owner.is_none();
            entries += usize::from(object.lock.header().is_none() && state != LockState::Unlocked);
            state
        };
        let states = self.objects.iter_mut().map(check).collect();
        assert_eq!(self.table.len(), entries, "the table kept an idle entry");
        states
    }
}
