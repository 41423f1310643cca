//! One thread of a crowd.

use std::time::Duration;

use jmm::raw::{Context, EnterTicket, WaitError};

use super::object::Object;
use super::scene::{Path, Scene};
use super::step::{Entry, Inside, Step};

const RELOCKS: usize = 4;
const DEEPER_THAN_A_HEADER: usize = 16;
const TIMEOUT: Duration = Duration::from_secs(1);
const HOLDS: &str = "this thread holds the lock";

pub(super) struct Worker<'a> {
    scene: &'a Scene,
    me: usize,
    cx: Context,
}

impl<'a> Worker<'a> {
    pub(super) fn new(scene: &'a Scene, me: usize) -> Self {
        let cx = Context::new();
        scene.contexts_made.set(scene.contexts_made.get() + 1);
        scene.threads[me].store(Some(cx.thread().clone().into()));
        Self { scene, me, cx }
    }

    pub(super) fn run(mut self, script: Vec<(Step, usize)>) {
        for (step, at) in script {
            let object = &self.scene.objects[at];
            match step {
                Step::Lock(entry, inside) => self.lock(at, entry, inside),
                Step::Relock => {
                    (0..RELOCKS).for_each(|_| self.lock(at, Entry::Enter, Inside::Nothing))
                }
                Step::Token if self.me.is_multiple_of(2) => {
                    self.holding(object, Entry::Enter, Self::give)
                }
                Step::Token => self.holding(object, Entry::Enter, Self::take),
                Step::Hash => self.hash(object),
                Step::Mark => self.mark(object),
                Step::Interrupt => self.interrupt_next(),
                Step::Restart => self = Self::new(self.scene, self.me),
            }
        }
    }

    fn lock(&mut self, at: usize, entry: Entry, inside: Inside) {
        let objects = &self.scene.objects;
        self.holding(&objects[at], entry, |me, object| match inside {
            Inside::Nothing => {}
            Inside::Recurse => me.recurse(object),
            // Locks nest in rising order, and nobody waits with two, so there is no deadlock.
            Inside::Nest if at + 1 < objects.len() => me.lock(at + 1, entry, Inside::Nothing),
            Inside::Nest => {}
            Inside::TimedWait => me.wait_two_deep(object),
            Inside::CancelWait => me.cancel_wait(object),
            Inside::NotifyAll => object.lock.calls().notify_all(&me.cx).expect(HOLDS),
        });
    }

    /// Runs `body` with the lock held, if `entry` gets it.
    fn holding(&mut self, object: &Object, entry: Entry, body: impl FnOnce(&mut Self, &Object)) {
        object.claim();
        if self.enter(object, entry) {
            self.observe(object);
            body(self, object);
            object.occupy();
            object.lock.calls().exit(&self.cx).expect(HOLDS);
        }
        object.unclaim();
    }

    fn enter(&mut self, object: &Object, entry: Entry) -> bool {
        match entry {
            Entry::Enter => {
                object.lock.calls().enter(&self.cx);
                true
            }
            Entry::TryEnter if object.lock.calls().try_enter(&self.cx) => true,
            Entry::TryEnter => {
                let (entered, unrivalled) =
                    object.unrivalled(|| object.lock.calls().try_enter(&self.cx));
                let was_reserved = !entered && unrivalled;
                assert!(!was_reserved || self.scene.machine.hands_off, "a free lock was refused");
                self.scene.note(Path::HandOff, was_reserved);
                entered
            }
            _ => {
                let ticket = object.lock.calls().begin_enter(&mut self.cx);
                ticket.is_none_or(|ticket| redeem(self.scene, object, ticket, entry))
            }
        }
    }

    fn observe(&self, object: &Object) {
        self.scene.note(Path::Held(object.lock.calls().state()), true);
        // An id ends in the number of monitors that its slot has served before.
        let is_reused =
            object.lock.calls().monitor_id().is_some_and(|id| !id.to_string().ends_with(".0"));
        self.scene.note(Path::MonitorReuse, is_reused);
    }

    fn recurse(&self, object: &Object) {
        for _ in 0..DEEPER_THAN_A_HEADER {
            assert!(object.lock.calls().try_enter(&self.cx), "the owner was refused");
        }
        for _ in 0..DEEPER_THAN_A_HEADER {
            object.lock.calls().exit(&self.cx).expect(HOLDS);
        }
    }

    /// Returns whether the thread was notified.
    fn wait(&mut self, object: &Object, timeout: Option<Duration>) -> bool {
        let ticket = object.lock.calls().begin_wait(&mut self.cx);
        let path = match ticket.and_then(|ticket| Ok(ticket.block(timeout)?)) {
            Ok(outcome) if outcome.timed_out() => Path::TimedOut,
            Ok(_) => Path::Notified,
            Err(WaitError::Interrupted) => Path::Interrupted,
            Err(WaitError::NotOwner) => unreachable!("{HOLDS}"),
        };
        assert!(path != Path::TimedOut || timeout.is_some(), "a wait with no timeout timed out");
        self.scene.note(path, true);
        path == Path::Notified
    }

    fn wait_two_deep(&mut self, object: &Object) {
        object.lock.calls().enter(&self.cx);
        // A taker may need the notification that this thread got.
        if self.wait(object, Some(TIMEOUT)) {
            object.lock.calls().notify(&self.cx).expect(HOLDS);
        }
        object.lock.calls().exit(&self.cx).expect(HOLDS);
    }

    fn cancel_wait(&mut self, object: &Object) {
        let ticket = object.lock.calls().begin_wait(&mut self.cx);
        if ticket.map(|ticket| object.lock.calls().cancel_wait(ticket)).is_ok() {
            object.lock.calls().enter(&self.cx);
        }
    }

    fn give(&mut self, object: &Object) {
        object.tokens.set(object.tokens.get() + 1);
        object.lock.calls().notify(&self.cx).expect(HOLDS);
    }

    fn take(&mut self, object: &Object) {
        while object.tokens.get() == 0 {
            self.wait(object, None);
        }
        object.tokens.set(object.tokens.get() - 1);
    }

    fn hash(&self, object: &Object) {
        let Some(header) = object.lock.header() else { return };
        let hash = header.identity_hash(&self.cx);
        assert_eq!(hash, object.hash.get().unwrap_or(hash), "the hash changed");
        object.hash.set(Some(hash));
    }

    fn mark(&self, object: &Object) {
        let Some(header) = object.lock.header() else { return };
        header.update_collector_bits(&self.cx, |bits| bits ^ 1).expect("the bit fits");
        object.marked.set(!object.marked.get());
    }

    fn interrupt_next(&self) {
        let threads = &self.scene.threads;
        if let Some(next) = threads[(self.me + 1) % threads.len()].load() {
            next.interrupt();
        }
    }
}

/// Returns whether the ticket got the lock.
fn redeem(scene: &Scene, object: &Object, mut ticket: EnterTicket<'_>, entry: Entry) -> bool {
    match entry {
        Entry::Enter | Entry::TryEnter => unreachable!("{entry:?} takes no ticket"),
        Entry::Await => shuttle::future::block_on(ticket),
        Entry::BlockTimeout => return ticket.block_timeout(TIMEOUT),
        Entry::BlockInterruptibly => return ticket.block_interruptibly(None).is_ok(),
        Entry::Cancel => {
            object.lock.calls().cancel_enter(ticket);
            scene.note(Path::Cancelled, true);
            return false;
        }
        Entry::BlockUntilReady => loop {
            object.unclaim();
            ticket.block_until_ready();
            object.claim();
            let Err(kept) = ticket.try_enter() else { break };
            ticket = kept;
        },
    }
    true
}
