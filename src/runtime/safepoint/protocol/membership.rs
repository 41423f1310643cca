//! A member's side of the protocol.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use super::report::Identity;
use super::{AnyData, Entry, Member, MemberId, Purpose, Request, Shared, State, Target, Wakeups};
use crate::barrier;
use crate::monitor::AwaitedTicket;
use crate::sys::Ordering::{Acquire, Relaxed, Release};
use crate::sys::{self, Deadline, hooks};
use crate::thread::signal::NO_TIMER;

/// How long, in one stop, cancelled tasks wait on the OS thread that made it. See rule 7.
const CANCEL_TIMEOUT: Duration = Duration::from_secs(3);

/// One thread's membership of a world. It starts out not running, and detaches when dropped.
#[repr(C)]
pub(crate) struct Membership {
    /// Of the member's `wanted` flag. It comes first, where compiled code finds it.
    poll_address: usize,
    pub(crate) world: Arc<Shared>,
    pub(super) member: Arc<Member>,
    id: MemberId,
    has_run: bool,
}

impl Membership {
    /// The caller keeps a clone of `data` until after this is dropped, so that the runtime's
    /// destructor never runs under the lock.
    pub(crate) fn new(world: &Arc<Shared>, data: AnyData) -> Self {
        let member = Member::new(Identity::default());
        let mut state = world.state.lock();
        state.last_member.0 += 1;
        let id = state.last_member;
        if !state.requesters.is_empty() {
            member.want();
        }
        let entry = Entry {
            member: Arc::clone(&member),
            data,
            handshakes: BTreeSet::new(),
            suspensions: BTreeSet::new(),
            is_cancelled: false,
        };
        state.members.insert(id, entry);
        let poll_address = std::ptr::from_ref(&member.flags.wanted).expose_provenance();
        Self { poll_address, world: Arc::clone(world), member, id, has_run: false }
    }

    pub(crate) fn target(&self) -> Target {
        Target { world: Arc::clone(&self.world), member: Arc::clone(&self.member), id: self.id }
    }

    pub(crate) fn poll_address(&self) -> *const u8 {
        std::ptr::with_exposed_provenance(self.poll_address)
    }

    /// Until it is told otherwise, a dump takes a member for the OS thread that first ran as it.
    #[inline(always)]
    pub(crate) fn note_os_thread(&mut self) {
        if !self.has_run {
            self.has_run = true;
            self.member.guess_identity();
        }
    }

    #[inline(always)]
    pub(crate) fn is_wanted(&self) -> bool {
        // Relaxed: a thread that sees the flag takes the lock, and one that doesn't runs on.
        self.member.flags.wanted.load(Relaxed)
    }

    #[inline(always)]
    pub(crate) fn stop_running(&self) {
        // Release: pairs with the acquire in `is_running`.
        self.member.flags.running.store(false, Release);
        barrier::light();
        if self.is_wanted() {
            self.acknowledge();
        }
    }

    #[cold]
    fn acknowledge(&self) {
        self.world.update(|state, wakeups| state.acknowledge(self.id, wakeups));
    }

    /// If this returns false, the member must [`pause`](Self::pause) before it touches the heap.
    #[inline(always)]
    pub(crate) fn start_running(&self) -> bool {
        // Relaxed: the light fence keeps this before the read of `wanted`.
        self.member.flags.running.store(true, Relaxed);
        barrier::light();
        // Acquire: pairs with the release in `unwant_unless_held`.
        !self.member.flags.wanted.load(Acquire)
    }

    /// For a member that is marked running: if it is wanted, blocks until it is resumed.
    #[cold]
    pub(crate) fn pause(&self) {
        self.begin_pause();
        self.block_until_resumed();
    }

    /// For a task that is not running: ready when it is. See [`resumed`](Self::resumed).
    pub(crate) async fn start_running_async(&self, ticket: Option<AwaitedTicket>) {
        if !self.start_running() {
            self.begin_pause();
            self.resumed(ticket).await;
        }
    }

    fn begin_pause(&self) {
        self.world.update(|state, wakeups| {
            if !state.requesters.is_empty() || state.members[&self.id].is_held() {
                state.paused.insert(self.id);
                self.stop_under_lock(state, wakeups);
            }
        });
    }

    fn stop_under_lock(&self, state: &mut State, wakeups: &mut Wakeups) {
        // Relaxed: others act on this only under the lock.
        self.member.flags.running.store(false, Relaxed);
        state.acknowledge(self.id, wakeups);
    }

    /// For a task that is cancelled, whatever it was waiting for. Returns false if it has given up,
    /// and so is not running. See rules 6 and 7.
    pub(crate) fn start_running_out_of_turn(&self) -> bool {
        let mut deadline = Deadline::NEVER;
        self.world.update(|state, _| {
            state.awaiting_collection.remove(&self.id);
            if !state.is_stopped && !state.is_in_handshake(&state.members[&self.id]) {
                state.paused.remove(&self.id);
                state.mark_running(self.id);
                return;
            }
            self.set_cancelled(state, true);
            if self.world.own_handshake().is_some() {
                deadline = Deadline::after(Some(Duration::ZERO));
            } else if self.world.stopping_thread.is_mine() {
                deadline = *state
                    .cancel_deadline
                    .get_or_insert_with(|| Deadline::after(Some(CANCEL_TIMEOUT)));
            }
        });
        let _call = hooks::awaiting("the end of a stop of the world");
        self.member.signal.block_on(deadline, |timed_out| {
            let gives_up = timed_out && self.set_cancelled(&mut self.world.state.lock(), false);
            if gives_up {
                return Some(false);
            }
            self.member.is_running().then_some(true)
        })
    }

    /// Pauses a cancelled task, or takes that back. Returns whether that has changed anything.
    fn set_cancelled(&self, state: &mut State, is_cancelled: bool) -> bool {
        state.members.get_mut(&self.id).expect("it is attached").is_cancelled = is_cancelled;
        if is_cancelled { state.paused.insert(self.id) } else { state.paused.remove(&self.id) }
    }

    /// For a task whose own request has stopped all: it runs from now on, and so goes straight on when it
    /// ends the stop. Returns false if it is suspended, and must not.
    pub(crate) fn start_running_in_own_stop(&self) -> bool {
        self.world.update(|state, _| {
            let is_free = state.members[&self.id].suspensions.is_empty();
            if is_free {
                state.mark_running(self.id);
            }
            is_free
        })
    }

    /// For a running member: it runs again when the next collection has ended. None can be in progress
    /// while the member runs, so the next one to end does all its work after this call began.
    pub(crate) fn begin_wait_for_collection(&self) {
        self.world.update(|state, wakeups| self.join_collections_waiters(state, wakeups));
    }

    fn join_collections_waiters(&self, state: &mut State, wakeups: &mut Wakeups) {
        state.awaiting_collection.insert(self.id);
        self.stop_under_lock(state, wakeups);
    }

    /// Other tasks run on while a hold keeps this one, so they must not wait behind its `ticket` then.
    pub(crate) async fn resumed(&self, mut ticket: Option<AwaitedTicket>) {
        let check = |_| {
            if self.member.is_running() {
                return Some(());
            }
            if let Some(ticket) = ticket.take_if(|_| self.is_held()) {
                ticket.step_away();
            }
            None
        };
        self.member.signal.await_on(NO_TIMER, check).await;
    }

    fn is_held(&self) -> bool {
        self.world.state.lock().members[&self.id].is_held()
    }

    pub(crate) fn block_until_resumed(&self) {
        let _call = hooks::awaiting("the end of a stop of the world");
        self.member.signal.block_on(Deadline::NEVER, |_| self.member.is_running().then_some(()));
    }

    /// The request waits for this member too, if it is running.
    pub(crate) fn request(&self) -> Request {
        let state = self.world.state.lock();
        Request::new(&self.world, state, Arc::clone(&self.member), Purpose::Other)
    }

    /// For a running member: requests a collection, which waits for this member to stop running. If one
    /// is requested already, this begins to wait for that instead, and returns `None`.
    pub(crate) fn request_or_join_collection(&self) -> Option<Request> {
        let mut wakeups = Wakeups::NONE;
        let mut state = self.world.state.lock();
        if state.collections.is_empty() {
            let requester = Arc::clone(&self.member);
            return Some(Request::new(&self.world, state, requester, Purpose::Collection));
        }
        self.join_collections_waiters(&mut state, &mut wakeups);
        None
    }
}

impl Drop for Membership {
    fn drop(&mut self) {
        if !sys::others_are_gone() {
            self.world.update(|state, wakeups| state.detach(self.id, wakeups));
        }
    }
}
