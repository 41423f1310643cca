//! How threads stop and resume. The public types add only rules on who may call what.
//!
//! A *member* is an attached thread. A *requester* wants the world stopped. Requesters queue, and
//! the *turn* of each lasts from when it is first in the queue until it withdraws its request. A *hold*
//! wants one member stopped, its *target*. It is a handshake, which borrows the target's data, or a
//! suspension, which only keeps the target from running.
//!
//! ```text
//! a member, entering or leaving a safe region     a requester, or a hold
//!   running = false, or true                        wanted = true, in each member or in the target
//!   light fence                                     heavy fence
//!   if wanted: take the lock, and say so            wait for each of those that is running
//! ```
//!
//! The fences pair, so the other side sees the member's store, or the member sees that it is wanted and
//! takes the lock on [`State`]. Under that lock these rules hold:
//!
//! 1. A member is `wanted` exactly while there is a requester, or a hold on it.
//! 2. A member that the requester waits for removes itself from `awaited` when it stops running.
//! 3. A member that wants to run while it is wanted is *paused*. The end of a turn marks it running,
//!    before the next turn begins, unless it is suspended or in a handshake. So does the end of a hold, if there is
//!    no requester either. So it runs at least as far as its next poll, however many others want it.
//! 4. The first requester reads every member's `running` flag once, to fill `awaited`. Until the
//!    queue is empty, a member can start to run only by being marked, which adds it to that set. So later
//!    requesters in the queue need no fence and read no flag.
//! 5. A member that waits for a collection stays stopped through other turns. When a collection
//!    ends or is cancelled, it is resumed with the paused members. A member that finds a collection
//!    requested starts to wait for it before it lets go of the lock, so it can't miss a cancel.
//! 6. A task that is cancelled must run its destructors, and can't await its turn. As the exception to
//!    rule 3 it is marked running at once, even if it is suspended, unless the world is stopped or its data
//!    is in a handshake. So it never blocks for a request or a hold that its own executor would have to poll.
//! 7. Otherwise it must block. If the stop was made on its own OS thread, the holder may be a task which
//!    that thread has to poll. So there it gives up after a while.
//! 8. A stop and a handshake never overlap, and neither do two handshakes with one target. They go in the
//!    order in which they were asked for, so none starves. But a handshake passes a requester that still
//!    waits for a member, so it waits for no member but its target.

pub(super) mod fork;
mod hold;
mod membership;
mod report;
mod request;

use std::any::Any;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use crossbeam_utils::CachePadded;
pub(super) use hold::{Hold, Kind, Target};
pub(super) use membership::Membership;
pub use report::MemberInfo;
pub(in crate::runtime) use report::{Stalls, stalls};
pub(super) use request::{Purpose, Request};

use crate::internal::{Mutex, UntrackedMutex};
use crate::sys::Ordering::{Acquire, Relaxed, Release};
use crate::sys::{self, AtomicBool, Deadline, PolledByte};
use crate::thread::mark::ThreadMark;
use crate::thread::signal::Signal;
use crate::thread::waiters::{self, Wake};

/// The runtime's own data for one member. The public types know its type.
pub(super) type AnyData = Arc<dyn Any + Send + Sync>;

/// What all the handles of one world share.
pub(super) struct Shared {
    /// For compiled code that polls one address in all threads: set while there is a requester, or a hold
    /// that waits. Nothing else is on its cache line.
    pub(super) wants_any: CachePadded<PolledByte>,
    state: Mutex<State>,
    /// The OS thread that will end the present stop, if that is known.
    resuming_thread: ThreadMark,
    /// The OS thread that has made the present stop, and may have handed it on since.
    stopping_thread: ThreadMark,
}

/// Members are numbered as they attach.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct MemberId(u64);

/// Requests and holds are numbered together, as they are made.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Order(u64);

#[derive(Default)]
struct State {
    last_member: MemberId,
    last_order: Order,
    members: BTreeMap<MemberId, Entry>,
    requesters: BTreeMap<Order, Arc<Member>>,
    /// The requests that are for collections.
    collections: BTreeSet<Order>,
    /// The members that may still be running. `None` until the first requester has read their flags.
    awaited: Option<BTreeSet<MemberId>>,
    /// The members that want to run.
    paused: BTreeSet<MemberId>,
    /// The members that will want to run when a collection ends.
    awaiting_collection: BTreeSet<MemberId>,
    /// The requester whose turn it is has been told that all have stopped.
    is_stopped: bool,
    /// When cancelled tasks give up on this stop, once one has waited on the thread that made it.
    cancel_deadline: Option<Deadline>,
    /// The holds that have not been granted yet, each with its target and whoever sleeps for it.
    waiting_holds: BTreeMap<Order, (MemberId, Option<Arc<Member>>)>,
    /// The handshakes that have not been granted yet, and those that have.
    waiting_handshakes: BTreeSet<Order>,
    granted_handshakes: BTreeSet<Order>,
}

/// The part of a member that is under the lock.
struct Entry {
    member: Arc<Member>,
    data: AnyData,
    /// The holds on it, granted or not.
    handshakes: BTreeSet<Order>,
    suspensions: BTreeSet<Order>,
    /// It is a cancelled task that blocks until it may run.
    is_cancelled: bool,
}

/// The part of a member that other threads reach without the lock. A hold that must wait has one too, and so
/// does a requester that is not attached.
struct Member {
    flags: CachePadded<Flags>,
    signal: Signal,
    identity: UntrackedMutex<report::Identity>,
}

struct Flags {
    /// Written by the member, except that others mark a paused one.
    running: AtomicBool,
    /// What a poll reads. Written under the lock.
    wanted: AtomicBool,
}

impl Member {
    fn new(identity: report::Identity) -> Arc<Self> {
        let flags = Flags { running: AtomicBool::new(false), wanted: AtomicBool::new(false) };
        let identity = UntrackedMutex::new(identity);
        Arc::new(Self { flags: CachePadded::new(flags), signal: Signal::new(), identity })
    }

    fn is_running(&self) -> bool {
        // Acquire: pairs with the release in `stop_running` or, for the member itself, in `mark_running`.
        self.flags.running.load(Acquire)
    }

    fn want(&self) {
        // Relaxed: the heavy fence, or the lock, keeps this before the read of `running`.
        self.flags.wanted.store(true, Relaxed);
    }
}

impl Wake for Arc<Member> {
    fn wake_signal(&self) -> &Signal {
        &self.signal
    }
}

type Wakeups = waiters::Wakeups<Arc<Member>>;

impl Shared {
    pub(super) fn new() -> Arc<Self> {
        let world = Arc::new(Self {
            wants_any: CachePadded::new(PolledByte::new()),
            state: Mutex::new(State::default()),
            resuming_thread: ThreadMark::new(),
            stopping_thread: ThreadMark::new(),
        });
        fork::list(&world);
        world
    }

    /// Before a call that blocks until the present stop is over, or for one that may come.
    #[track_caller]
    pub(super) fn refuse_own_stop(&self) {
        assert!(
            !self.resuming_thread.is_mine(),
            "jmm: this thread is inside `collect` or `stop_world`, and would wait for its own stop"
        );
        assert!(
            self.own_handshake().is_none(),
            "jmm: this thread is inside a handshake, and would wait for that to end"
        );
    }

    /// Runs `change` under the lock, and then wakes those that it has listed.
    fn update<R: Default>(&self, change: impl FnOnce(&mut State, &mut Wakeups) -> R) -> R {
        let mut wakeups = Wakeups::NONE;
        if sys::abandoned() { R::default() } else { change(&mut self.state.lock(), &mut wakeups) }
    }

    /// After a change to the requesters or the waiting holds.
    fn refresh_wants_any(&self, state: &State) {
        self.wants_any.set(!(state.requesters.is_empty() && state.waiting_holds.is_empty()));
    }
}

impl Entry {
    fn is_held(&self) -> bool {
        !(self.handshakes.is_empty() && self.suspensions.is_empty())
    }

    /// For when there is no requester.
    fn unwant_unless_held(&self) {
        if !self.is_held() {
            // Release: pairs with the acquire in `start_running`.
            self.member.flags.wanted.store(false, Release);
        }
    }
}

impl State {
    fn next_order(&mut self) -> Order {
        self.last_order.0 += 1;
        self.last_order
    }

    fn is_in_handshake(&self, entry: &Entry) -> bool {
        entry.handshakes.first().is_some_and(|first| self.granted_handshakes.contains(first))
    }

    fn wake_requester(&self, wakeups: &mut Wakeups) {
        if let Some(first) = self.requesters.values().next() {
            wakeups.0.push(Arc::clone(first));
        }
    }

    fn wake_holds<'a>(&self, holds: impl IntoIterator<Item = &'a Order>, wakeups: &mut Wakeups) {
        for order in holds {
            if let Some((_, Some(sleeper))) = self.waiting_holds.get(order) {
                wakeups.0.push(Arc::clone(sleeper));
            }
        }
    }

    /// Notes that a member no longer runs, and wakes whoever can go on now.
    fn acknowledge(&mut self, id: MemberId, wakeups: &mut Wakeups) {
        if let Some(awaited) = &mut self.awaited
            && awaited.remove(&id)
            && awaited.is_empty()
        {
            self.wake_requester(wakeups);
        }
        if let Some(entry) = self.members.get(&id) {
            self.wake_holds(
                entry.handshakes.first().into_iter().chain(&entry.suspensions),
                wakeups,
            );
        }
    }

    /// Its holds find it gone, and end themselves.
    fn detach(&mut self, id: MemberId, wakeups: &mut Wakeups) {
        if let Some(entry) = self.members.remove(&id) {
            self.wake_holds(entry.handshakes.iter().chain(&entry.suspensions), wakeups);
            self.paused.remove(&id);
            self.awaiting_collection.remove(&id);
            self.acknowledge(id, wakeups);
        }
    }

    /// Marks a paused member running, unless a hold keeps it (rules 3 and 6). The world is not stopped.
    fn resume(&mut self, id: MemberId, wakeups: &mut Wakeups) {
        let is_free = |it: &Entry| {
            !self.is_in_handshake(it) && (it.is_cancelled || it.suspensions.is_empty())
        };
        if self.members.get(&id).is_some_and(is_free) && self.paused.remove(&id) {
            wakeups.0.push(Arc::clone(self.mark_running(id)));
        }
    }

    fn mark_running(&mut self, id: MemberId) -> &Arc<Member> {
        if let Some(awaited) = &mut self.awaited {
            awaited.insert(id);
        }
        let entry = self.members.get_mut(&id).expect("it is attached");
        entry.is_cancelled = false;
        // Release: pairs with the acquire in `is_running`.
        entry.member.flags.running.store(true, Release);
        &entry.member
    }
}
