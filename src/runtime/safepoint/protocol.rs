//! How threads stop and resume. The public types add only rules on who may call what.
//!
//! ```text
//! a member, at either edge of a safe region     a requester
//!   running = false, or true                      requested = true
//!   light fence                                   heavy fence
//!   if requested: tell the roll                   await each member that is running
//! ```
//!
//! The fences pair, so the requester sees the member's store, or the member sees the request and
//! takes the roll's lock. Under that lock these hold:
//!
//! 1. `requested` is set exactly while there is a requester. The first one has the turn.
//! 2. A member that is awaited leaves that set before it stops running, or just after.
//! 3. When a turn ends, each held member is made running before the next turn begins. So every
//!    thread gets from one poll to the next, however many requesters there are.
//! 4. Once a requester has looked at every member, `awaited` holds all that may run, until no
//!    requester is left. So a queue of requesters takes one fence and one look.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::{future, mem};

use crossbeam_utils::CachePadded;

use crate::barrier;
use crate::sys::Ordering::{Acquire, Relaxed, Release};
use crate::sys::{self, AtomicBool, Deadline, Mutex};
use crate::thread::signal::Signal;

pub(super) struct Shared {
    /// Every poll reads this, so nothing else is on its cache line.
    pub(super) requested: CachePadded<AtomicBool>,
    roll: Mutex<Roll>,
}

/// Members are numbered as they attach.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct MemberId(u64);

/// Requests are numbered as they are made.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Request(u64);

#[derive(Default)]
struct Roll {
    newest: MemberId,
    members: BTreeMap<MemberId, Arc<Member>>,
    last_request: Request,
    requesters: BTreeMap<Request, Arc<Member>>,
    /// The members that the first requester has yet to hear from, once it has looked.
    awaited: Option<BTreeSet<MemberId>>,
    /// The members that will run when this turn ends.
    held: Vec<MemberId>,
}

struct Member {
    /// Written by the member, except that the end of a turn sets it for a held one.
    running: CachePadded<AtomicBool>,
    signal: Signal,
}

/// Wakes members when dropped. That may run wakers, so drop it outside the lock.
#[derive(Default)]
struct Wakeups(Vec<Arc<Member>>);

impl Drop for Wakeups {
    fn drop(&mut self) {
        self.0.iter().for_each(|member| member.signal.raise());
    }
}

impl Shared {
    pub(super) fn new() -> Self {
        let requested = CachePadded::new(AtomicBool::new(false));
        Self { requested, roll: Mutex::new(Roll::default()) }
    }

    fn update(&self, change: impl FnOnce(&mut Roll) -> Wakeups) {
        if !sys::abandoned() {
            let wakeups = change(&mut self.roll.lock());
            drop(wakeups);
        }
    }
}

impl Roll {
    /// Notes that a member no longer runs. The last one to be awaited wakes the requester.
    fn report(&mut self, id: MemberId) -> Wakeups {
        let last = self.awaited.as_mut().is_some_and(|set| set.remove(&id) && set.is_empty());
        Wakeups(self.requesters.values().take(last.into()).cloned().collect())
    }

    fn has_turn(&self, request: Request) -> bool {
        self.requesters.keys().next() == Some(&request)
    }
}

/// One thread's membership of a world. It starts out not running.
pub(super) struct Seat {
    world: Arc<Shared>,
    member: Arc<Member>,
    id: MemberId,
}

impl Seat {
    pub(super) fn new(world: &Arc<Shared>) -> Self {
        let running = CachePadded::new(AtomicBool::new(false));
        let member = Arc::new(Member { running, signal: Signal::new() });
        let mut roll = world.roll.lock();
        roll.newest.0 += 1;
        let id = roll.newest;
        roll.members.insert(id, Arc::clone(&member));
        Self { world: Arc::clone(world), member, id }
    }

    #[inline(always)]
    pub(super) fn is_stop_requested(&self) -> bool {
        // Relaxed: a thread that sees a request takes the lock, and one that doesn't runs on.
        self.world.requested.load(Relaxed)
    }

    // A member's side.

    #[inline(always)]
    pub(super) fn stop_running(&self) {
        // Release: pairs with the acquire in `has_stopped_all`.
        self.member.running.store(false, Release);
        barrier::light();
        if self.is_stop_requested() {
            self.report();
        }
    }

    #[cold]
    fn report(&self) {
        self.world.update(|roll| roll.report(self.id));
    }

    /// If this returns false, the member must sit out the turn before it runs.
    #[inline(always)]
    pub(super) fn start_running(&self) -> bool {
        // Relaxed: the light fence keeps this before the read of the request.
        self.member.running.store(true, Relaxed);
        barrier::light();
        // Acquire: pairs with the release in `withdraw`.
        !self.world.requested.load(Acquire)
    }

    /// For a member that is marked running: blocks until the present turn, if any, has ended.
    #[cold]
    pub(super) fn sit_out(&self) {
        self.hold();
        self.member.signal.block_on(Deadline::NEVER, |_| self.is_running().then_some(()));
    }

    pub(super) async fn sit_out_async(&self) {
        self.hold();
        let check = |_| self.is_running().then_some(());
        self.member.signal.await_on(future::pending::<()>(), check).await;
    }

    fn hold(&self) {
        self.world.update(|roll| {
            if !roll.requesters.is_empty() {
                // Relaxed: a requester reads this under the lock.
                self.member.running.store(false, Relaxed);
                roll.held.push(self.id);
            }
            roll.report(self.id)
        });
    }

    fn is_running(&self) -> bool {
        // Acquire: pairs with the release in `withdraw`.
        self.member.running.load(Acquire)
    }

    // A requester's side. It is not running, and withdraws each request that it makes.

    pub(super) fn request(&self) -> Request {
        let mut roll = self.world.roll.lock();
        roll.last_request.0 += 1;
        let request = roll.last_request;
        roll.requesters.insert(request, Arc::clone(&self.member));
        if roll.awaited.is_none() {
            // Relaxed: the heavy fence keeps this before the reads of `running`.
            self.world.requested.store(true, Relaxed);
            drop(roll);
            barrier::heavy();
        }
        request
    }

    pub(super) fn block_until_all_stop(&self, request: Request) {
        let check = |_| self.has_stopped_all(request).then_some(());
        self.member.signal.block_on(Deadline::NEVER, check);
    }

    pub(super) async fn all_stopped(&self, request: Request) {
        let check = |_| self.has_stopped_all(request).then_some(());
        self.member.signal.await_on(future::pending::<()>(), check).await;
    }

    fn has_stopped_all(&self, request: Request) -> bool {
        let roll = &mut *self.world.roll.lock();
        // Acquire: pairs with the release in `stop_running`.
        let running = roll.members.iter().filter(|(_, member)| member.running.load(Acquire));
        roll.has_turn(request)
            && roll.awaited.get_or_insert_with(|| running.map(|(&id, _)| id).collect()).is_empty()
    }

    pub(super) fn withdraw(&self, request: Request) {
        self.world.update(|roll| {
            let had_turn = roll.has_turn(request);
            roll.requesters.remove(&request);
            if !had_turn {
                return Wakeups::default();
            }
            let mut woken = Vec::new();
            for id in mem::take(&mut roll.held) {
                // A held task may have been cancelled.
                let Some(member) = roll.members.get(&id) else { continue };
                // Release: pairs with the acquire in `is_running`.
                member.running.store(true, Release);
                if let Some(awaited) = &mut roll.awaited {
                    awaited.insert(id);
                }
                woken.push(Arc::clone(member));
            }
            if let Some(next) = roll.requesters.values().next() {
                woken.push(Arc::clone(next));
            } else {
                roll.awaited = None;
                // Release: pairs with the acquire in `start_running`.
                self.world.requested.store(false, Release);
            }
            Wakeups(woken)
        });
    }
}

impl Drop for Seat {
    fn drop(&mut self) {
        self.world.update(|roll| {
            roll.members.remove(&self.id);
            roll.report(self.id)
        });
    }
}
