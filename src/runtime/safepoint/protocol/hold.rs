//! A hold's side of the protocol: a handshake or a suspension.

use std::collections::BTreeSet;
use std::ptr;
use std::sync::Arc;
use std::time::Duration;

use super::report::Identity;
use super::{AnyData, Entry, Member, MemberId, Order, Shared, State, Wakeups};
use crate::barrier;
use crate::sys::Ordering::Relaxed;
use crate::sys::{self, Deadline, OnDrop, hooks, local_cell};
use crate::thread::signal::NO_TIMER;

/// How long a hold looks for a running target to pause, before it issues the heavy fence and sleeps.
/// That is about what those two cost.
const SPIN: Duration = Duration::from_micros(5);
const SPIN_GAP: Duration = Duration::from_nanos(50);

local_cell! {
    /// The innermost handshake whose work the calling OS thread is running, and the address of its world.
    static INSIDE: Option<(usize, Order)> = None;
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    Handshake,
    Suspension,
}

/// A member as others know it. It may have detached.
#[derive(Clone)]
pub(crate) struct Target {
    pub(crate) world: Arc<Shared>,
    pub(super) member: Arc<Member>,
    pub(super) id: MemberId,
}

impl Target {
    /// Every member of `world`, in the order in which they attached.
    pub(crate) fn all(world: &Arc<Shared>) -> Vec<Self> {
        let target = |(&id, entry): (&MemberId, &Entry)| Self {
            world: Arc::clone(world),
            member: Arc::clone(&entry.member),
            id,
        };
        world.state.lock().members.iter().map(target).collect()
    }

    pub(crate) fn is(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.member, &other.member)
    }

    pub(crate) fn address(&self) -> usize {
        Arc::as_ptr(&self.member).addr()
    }

    /// For a member that is not running, and never will be.
    pub(crate) fn detach(&self) {
        self.world.update(|state, wakeups| state.detach(self.id, wakeups));
    }
}

/// A handshake or a suspension, from when it is asked for. Dropping it ends it, granted or not.
pub(crate) struct Hold {
    world: Arc<Shared>,
    target: MemberId,
    order: Order,
    kind: Kind,
}

/// Why a hold will never be granted: its target is no longer a member.
struct Detached;

impl Hold {
    /// `None` if the target has detached.
    pub(crate) fn new(target: &Target, kind: Kind) -> Option<Self> {
        let Target { world, member, id } = target;
        let order = world.update(|state, wakeups| {
            let order = state.next_order();
            state.members.get_mut(id)?.holds(kind).insert(order);
            state.waiting_holds.insert(order, (*id, None));
            if kind == Kind::Handshake {
                state.waiting_handshakes.insert(order);
            }
            member.want();
            world.refresh_wants_any(state);
            if state.paused.contains(id) || state.awaiting_collection.contains(id) {
                // A task must learn that it is held: see `Membership::resumed`.
                wakeups.0.push(Arc::clone(member));
            }
            Some(order)
        })?;
        // Relaxed: it only says when to look under the lock.
        let looks_stopped = || !member.flags.running.load(Relaxed);
        // A paused member starts to run only under the lock, so it needs no fence, which would interrupt
        // every running thread.
        let has_paused = sys::may_spin()
            && !looks_stopped()
            && sys::spin(SPIN, SPIN_GAP, looks_stopped)
            && world.state.lock().paused.contains(id);
        if !has_paused {
            barrier::heavy();
        }
        Some(Self { world: Arc::clone(world), target: *id, order, kind })
    }

    /// Blocks until the hold is granted, and returns the target's data. `None` if that has detached.
    pub(crate) fn block(&self) -> Option<AnyData> {
        if let Some(result) = self.try_grant(None) {
            return result.ok();
        }
        let sleeper = Member::new(Identity::of_caller());
        let _call = hooks::awaiting("a safepoint in one mutator");
        sleeper.signal.block_on(Deadline::NEVER, |_| self.try_grant(Some(&sleeper))).ok()
    }

    pub(crate) async fn granted(&self) -> Option<AnyData> {
        // The OS thread that polls a task is not the one that waits.
        let sleeper = Member::new(Identity::Unknown);
        sleeper.signal.await_on(NO_TIMER, |_| self.try_grant(Some(&sleeper))).await.ok()
    }

    /// `None` if it must wait. Then `sleeper` is woken when it is worth trying again.
    fn try_grant(&self, sleeper: Option<&Arc<Member>>) -> Option<Result<AnyData, Detached>> {
        let state = &mut *self.world.state.lock();
        let entry = state.members.get(&self.target);
        // The child of a fork has ended the hold.
        let Some(entry) = entry.filter(|_| state.waiting_holds.contains_key(&self.order)) else {
            return Some(Err(Detached));
        };
        let is_next = self.kind == Kind::Suspension || state.has_turn(entry, self.order);
        if !is_next || entry.member.is_running() {
            state.waiting_holds.insert(self.order, (self.target, sleeper.cloned()));
            return None;
        }
        let data = Arc::clone(&entry.data);
        state.waiting_holds.remove(&self.order);
        if state.waiting_handshakes.remove(&self.order) {
            state.granted_handshakes.insert(self.order);
        }
        self.world.refresh_wants_any(state);
        Some(Ok(data))
    }

    /// For a handshake that has been granted: runs `work`, and ends the handshake.
    pub(crate) fn run<R>(self, work: impl FnOnce() -> R) -> R {
        let outer = INSIDE.get();
        INSIDE.set(Some((self.world.address(), self.order)));
        let _restored = OnDrop(|| INSIDE.set(outer));
        work()
    }
}

impl Drop for Hold {
    fn drop(&mut self) {
        self.world
            .update(|state, wakeups| self.world.end_hold(state, self.target, self.order, wakeups));
    }
}

impl Entry {
    fn holds(&mut self, kind: Kind) -> &mut BTreeSet<Order> {
        match kind {
            Kind::Handshake => &mut self.handshakes,
            Kind::Suspension => &mut self.suspensions,
        }
    }
}

impl State {
    /// Whether rule 8 lets a handshake with `target` begin.
    fn has_turn(&self, target: &Entry, handshake: Order) -> bool {
        let is_behind_a_stop = self.awaited.as_ref().is_some_and(BTreeSet::is_empty)
            && self.requesters.keys().next().is_some_and(|&first| first < handshake);
        target.handshakes.first() == Some(&handshake) && !self.is_stopped && !is_behind_a_stop
    }
}

impl Shared {
    pub(crate) fn address(&self) -> usize {
        ptr::from_ref(self).addr()
    }

    /// The handshake of this world whose work the calling OS thread is running.
    pub(super) fn own_handshake(&self) -> Option<Order> {
        INSIDE.get().filter(|&(world, _)| world == self.address()).map(|(_, order)| order)
    }

    pub(super) fn end_hold(
        &self,
        state: &mut State,
        id: MemberId,
        hold: Order,
        wakeups: &mut Wakeups,
    ) {
        if state.waiting_holds.remove(&hold).is_some() {
            self.refresh_wants_any(state);
        }
        if state.waiting_handshakes.remove(&hold) || state.granted_handshakes.remove(&hold) {
            state.wake_requester(wakeups);
        }
        let Some(entry) = state.members.get_mut(&id) else { return };
        entry.handshakes.remove(&hold);
        entry.suspensions.remove(&hold);
        let next = entry.handshakes.first().copied();
        let is_cancelled = entry.is_cancelled;
        if state.requesters.is_empty() {
            entry.unwant_unless_held();
        }
        if state.requesters.is_empty() || (is_cancelled && !state.is_stopped) {
            state.resume(id, wakeups);
        }
        state.wake_holds(&next, wakeups);
    }
}
