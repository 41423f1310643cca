//! Taking the threads that the child of a `fork` does not have out of every world.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Weak};

use super::{Member, MemberId, Order, Shared, State, Wakeups};
use crate::internal::UntrackedMutex;
use crate::runtime::{Mutator, SafeRegion, SharedMutator, Stopped};
use crate::sys::{self, global};

global! {
    /// Every world, by its address.
    static WORLDS: UntrackedMutex<BTreeMap<usize, Weak<Shared>>> = UntrackedMutex::new(BTreeMap::new());
}

pub(super) fn list(world: &Arc<Shared>) {
    WORLDS.lock().insert(world.address(), Arc::downgrade(world));
}

pub(super) fn worlds() -> Vec<Arc<Shared>> {
    WORLDS.lock().values().filter_map(Weak::upgrade).collect()
}

impl Drop for Shared {
    fn drop(&mut self) {
        if !sys::others_are_gone() {
            WORLDS.lock().remove(&self.address());
        }
    }
}

/// A member or a requester that goes on in the child.
#[derive(Clone)]
pub(in crate::runtime) struct Survivor(Arc<Member>);

impl Survivor {
    pub(in crate::runtime) fn mutator<T>(mutator: &Mutator<T>) -> Self {
        Self(Arc::clone(&mutator.0.membership.member))
    }

    pub(in crate::runtime) fn safe_region<T>(region: &SafeRegion<T>) -> Self {
        Self(Arc::clone(&region.0.membership.member))
    }

    pub(in crate::runtime) fn shared_mutator<T>(mutator: &SharedMutator<T>) -> Self {
        Self(Arc::clone(&mutator.attached.membership.member))
    }

    pub(in crate::runtime) fn stop<T>(stopped: &Stopped<'_, T>) -> Self {
        Self(Arc::clone(&stopped.request.requester))
    }
}

/// For the only thread of a new child. Every other member detaches, and withdraws its request. Every hold
/// ends, but for a handshake that this thread is inside.
pub(in crate::runtime) fn detach_all_but(survivors: &[Survivor]) {
    let kept: BTreeSet<*const Member> = survivors.iter().map(|it| Arc::as_ptr(&it.0)).collect();
    let is_gone = |member: &Arc<Member>| !kept.contains(&Arc::as_ptr(member));
    for world in worlds() {
        let mut wakeups = Wakeups::NONE;
        let state = &mut world.state.lock();
        let members: Vec<MemberId> =
            state.members.iter().filter(|(_, it)| is_gone(&it.member)).map(|(&id, _)| id).collect();
        let requests: Vec<Order> = state
            .requesters
            .iter()
            .filter(|(_, it)| is_gone(it))
            .map(|(&order, _)| order)
            .collect();
        for id in members {
            state.detach(id, &mut wakeups);
        }
        for (id, hold) in state.holds() {
            if world.own_handshake() != Some(hold) {
                world.end_hold(state, id, hold, &mut wakeups);
            }
        }
        for order in requests {
            world.withdraw(state, order, &mut wakeups);
        }
        // No wake-up is delivered, as it may be for a thread that vanished inside its signal.
        wakeups.0.clear();
    }
    drop(crate::thread::waiters::Wakeups(survivors.iter().map(|it| Arc::clone(&it.0)).collect()));
}

impl State {
    /// Every hold with its target. One whose target has detached comes with an id that no member has.
    fn holds(&self) -> Vec<(MemberId, Order)> {
        let mut holds = Vec::new();
        for (&id, entry) in &self.members {
            holds.extend(entry.handshakes.union(&entry.suspensions).map(|&hold| (id, hold)));
        }
        let listed = self.waiting_holds.keys().chain(&self.granted_handshakes);
        holds.extend(listed.map(|&hold| (MemberId::default(), hold)));
        holds
    }
}
