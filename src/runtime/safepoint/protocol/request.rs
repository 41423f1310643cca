//! A requester's side of the protocol.

use std::mem;
use std::sync::Arc;

use super::report::Identity;
use super::{AnyData, Member, MemberInfo, Order, Shared, State, Wakeups};
use crate::barrier;
use crate::internal::MutexGuard;
use crate::sys::{Deadline, hooks};
use crate::thread::signal::NO_TIMER;

/// What a stop is for. Only a collection ends the wait of a thread that found the heap full.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Purpose {
    Collection,
    Other,
}

/// A place in the queue of requesters. Dropping it withdraws the request.
pub(crate) struct Request {
    world: Arc<Shared>,
    pub(super) requester: Arc<Member>,
    order: Order,
}

impl Request {
    /// A request by a thread that is not attached.
    #[track_caller]
    pub(crate) fn from_outside(world: &Arc<Shared>, purpose: Purpose) -> Self {
        world.refuse_own_stop();
        let requester = Member::new(Identity::of_caller());
        Self::new(world, world.state.lock(), requester, purpose)
    }

    pub(super) fn new(
        world: &Arc<Shared>,
        mut state: MutexGuard<'_, State>,
        requester: Arc<Member>,
        purpose: Purpose,
    ) -> Self {
        let order = state.next_order();
        state.requesters.insert(order, Arc::clone(&requester));
        if purpose == Purpose::Collection {
            state.collections.insert(order);
        }
        if state.requesters.len() == 1 {
            world.refresh_wants_any(&state);
            for entry in state.members.values() {
                entry.member.want();
            }
        }
        if state.awaited.is_none() {
            drop(state);
            barrier::heavy();
        }
        Self { world: Arc::clone(world), requester, order }
    }

    /// If `deadline` passes first, returns the members that the first requester still waits for.
    pub(crate) fn block_until_all_stop(&self, deadline: Deadline) -> Result<(), Vec<MemberInfo>> {
        let call = hooks::awaiting("a safepoint in each mutator");
        let stopped = self.requester.signal.block_on(deadline, |timed_out| {
            let state = &mut *self.world.state.lock();
            if self.has_stopped_all(state) {
                return Some(Ok(()));
            }
            timed_out.then(|| Err(state.described(state.awaited_by_a_stop())))
        });
        drop(call);
        stopped.map_err(|late| late.iter().map(|(id, member)| member.describe(*id)).collect())
    }

    pub(crate) async fn all_stopped(&self) {
        let check = |_| self.has_stopped_all(&mut self.world.state.lock()).then_some(());
        self.requester.signal.await_on(NO_TIMER, check).await;
    }

    fn has_stopped_all(&self, state: &mut State) -> bool {
        if state.requesters.keys().next() != Some(&self.order) {
            return false;
        }
        let running = state.members.iter().filter(|(_, entry)| entry.member.is_running());
        let awaited = state.awaited.get_or_insert_with(|| running.map(|(&id, _)| id).collect());
        // Rule 8.
        state.is_stopped = awaited.is_empty()
            && state.granted_handshakes.is_empty()
            && state.waiting_handshakes.first().is_none_or(|&first| first > self.order);
        if state.is_stopped {
            self.world.stopping_thread.set();
        }
        state.is_stopped
    }

    /// For a request that has stopped all: notes that the calling OS thread will withdraw it.
    pub(crate) fn stay_on_this_thread(&self) {
        self.world.resuming_thread.set();
    }

    /// The data of each member, in the order in which they attached.
    pub(crate) fn members(&self) -> Vec<AnyData> {
        self.world.state.lock().members.values().map(|entry| Arc::clone(&entry.data)).collect()
    }
}

impl Drop for Request {
    fn drop(&mut self) {
        self.world.update(|state, wakeups| self.world.withdraw(state, self.order, wakeups));
    }
}

impl Shared {
    pub(super) fn withdraw(&self, state: &mut State, request: Order, wakeups: &mut Wakeups) {
        let had_turn = state.requesters.keys().next() == Some(&request);
        state.requesters.remove(&request);
        if state.collections.remove(&request) {
            // Even if its task was cancelled before it collected: no other may come.
            state.paused.extend(mem::take(&mut state.awaiting_collection));
        }
        if !had_turn {
            return;
        }
        self.resuming_thread.clear();
        self.stopping_thread.clear();
        state.is_stopped = false;
        state.cancel_deadline = None;
        if state.requesters.is_empty() {
            state.awaited = None;
            self.refresh_wants_any(state);
            for entry in state.members.values() {
                entry.unwant_unless_held();
            }
        }
        let paused = state.paused.clone();
        for id in paused {
            state.resume(id, wakeups);
        }
        state.wake_holds(&state.waiting_handshakes, wakeups);
        state.wake_requester(wakeups);
    }
}
