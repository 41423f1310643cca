//! Taking the threads that the child of a `fork` does not have out of every world.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Weak};

use super::{Member, MemberId, Shared};
use crate::runtime::{Mutator, SafeRegion, SharedMutator, Stopped};
use crate::sys::UntrackedMutex;
use crate::thread::waiters::{Place, Wakeups};

/// Every world, by its address.
static WORLDS: UntrackedMutex<BTreeMap<usize, Weak<Shared>>> = UntrackedMutex::new(BTreeMap::new());

pub(super) fn list(world: &Arc<Shared>) {
    WORLDS.lock().insert(Arc::as_ptr(world).addr(), Arc::downgrade(world));
}

impl Drop for Shared {
    fn drop(&mut self) {
        WORLDS.lock().remove(&std::ptr::from_mut(self).addr());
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

/// For the only thread of a new child. Every other member detaches, and withdraws its request.
pub(in crate::runtime) fn detach_all_but(survivors: &[Survivor]) {
    let kept: BTreeSet<*const Member> = survivors.iter().map(|it| Arc::as_ptr(&it.0)).collect();
    let is_gone = |member: &Arc<Member>| !kept.contains(&Arc::as_ptr(member));
    let worlds: Vec<Arc<Shared>> = WORLDS.lock().values().filter_map(Weak::upgrade).collect();
    for world in worlds {
        let state = &mut *world.state.lock();
        let members: Vec<MemberId> =
            state.members.iter().filter(|(_, it)| is_gone(&it.0)).map(|(&id, _)| id).collect();
        let requests: Vec<Place> =
            state.requesters.iter().filter(|(_, it)| is_gone(it)).map(|(id, _)| id).collect();
        // No wake-up is delivered, as it may be for a thread that vanished inside its signal.
        members.into_iter().for_each(|id| state.detach(id).0.clear());
        requests.into_iter().for_each(|id| world.withdraw(state, id).0.clear());
    }
    drop(Wakeups(survivors.iter().map(|it| Arc::clone(&it.0)).collect()));
}
