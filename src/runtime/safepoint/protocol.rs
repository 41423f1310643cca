//! How threads stop and resume. The public types add only rules on who may call what.
//!
//! A *member* is an attached thread. A *requester* wants the world stopped. Requesters queue, and
//! the *turn* of each lasts from when it is first in the queue until it withdraws its request.
//!
//! ```text
//! a member, entering or leaving a safe region     a requester
//!   running = false, or true                        requested = true
//!   light fence                                     heavy fence
//!   if requested: take the lock, and say so         wait for each member that is running
//! ```
//!
//! The fences pair, so the requester sees the member's store, or the member sees the request and
//! takes the lock on [`State`]. Under that lock these rules hold:
//!
//! 1. `requested` is set exactly while there is a requester.
//! 2. A member that the requester waits for removes itself from `awaited` when it stops running.
//! 3. A member that wants to run during a turn is *paused*. The end of the turn marks it running,
//!    before the next turn begins. So it runs at least as far as its next poll, however many
//!    requesters there are.
//! 4. The first requester reads every member's `running` flag once, to fill `awaited`. Until the
//!    queue is empty, a member can start to run only by rule 3 or 6, which add it to that set. So later
//!    requesters in the queue need no fence and read no flag.
//! 5. A member that waits for a collection stays stopped through other turns. When a collection
//!    ends or is cancelled, it is resumed with the paused members. A member that finds a collection
//!    requested starts to wait for it under the same hold of the lock, so it can't miss a cancel.
//! 6. A task that is cancelled must run its destructors, and can't await its turn. As the exception to
//!    rule 3 it starts at once, and joins `awaited`, unless a requester has been told that all have
//!    stopped. So it never blocks for a requester that its own executor would have to poll.
//! 7. After that it must block until the stop ends. If the stop was made on its own OS thread, the
//!    holder may be a task which that thread has to poll. So there it gives up after [`PATIENCE`].

pub(super) mod fork;

use std::any::Any;
use std::collections::{BTreeMap, BTreeSet};
use std::mem;
use std::sync::Arc;
use std::time::Duration;

use crossbeam_utils::CachePadded;

use crate::barrier;
use crate::sys::Ordering::{Acquire, Relaxed, Release};
use crate::sys::{self, AtomicBool, Deadline, Mutex, MutexGuard};
use crate::thread::mark::ThreadMark;
use crate::thread::signal::{NO_TIMER, Signal};
use crate::thread::waiters::{self, Place, Queue, Wake};

/// How long, in one stop, cancelled tasks wait on the OS thread that made it. See rule 7.
const PATIENCE: Duration = Duration::from_secs(3);

/// The runtime's own data for one member. The public types know its type.
pub(super) type AnyData = Arc<dyn Any + Send + Sync>;

/// What all the handles of one world share.
pub(super) struct Shared {
    /// Every poll reads this, so nothing else is on its cache line.
    pub(super) requested: CachePadded<AtomicBool>,
    state: Mutex<State>,
    /// The OS thread that will end the present stop, if that is known.
    stopper: ThreadMark,
    /// The OS thread that has made the present stop, and may have handed it on since.
    maker: ThreadMark,
}

/// Members are numbered as they attach.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct MemberId(u64);

/// What a stop is for. Only a collection ends the wait of a thread that found the heap full.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Purpose {
    Collection,
    Other,
}

#[derive(Default)]
struct State {
    last_member: MemberId,
    members: BTreeMap<MemberId, (Arc<Member>, AnyData)>,
    requesters: Queue<Arc<Member>>,
    /// The requests that are for collections.
    collections: BTreeSet<Place>,
    /// The members that may still be running. `None` until the first requester has read their flags.
    awaited: Option<BTreeSet<MemberId>>,
    /// The members that will run when this turn ends.
    paused: BTreeSet<MemberId>,
    /// The members that will run when a collection ends.
    awaiting_collection: BTreeSet<MemberId>,
    /// The requester whose turn it is has found `awaited` empty.
    is_stopped: bool,
    /// When cancelled tasks give up on this stop, once one has waited on its maker's thread.
    patience: Option<Deadline>,
}

/// The part of a member that other threads reach. A requester that is not attached has one too.
struct Member {
    /// Written by the member, except that the end of a turn sets it for a paused one.
    running: CachePadded<AtomicBool>,
    signal: Signal,
}

impl Member {
    fn new() -> Arc<Self> {
        Arc::new(Self { running: CachePadded::new(AtomicBool::new(false)), signal: Signal::new() })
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
        let requested = CachePadded::new(AtomicBool::new(false));
        let world = Arc::new(Self {
            requested,
            state: Mutex::new(State::default()),
            stopper: ThreadMark::new(),
            maker: ThreadMark::new(),
        });
        fork::list(&world);
        world
    }

    /// Before a call that blocks until the present stop is over.
    #[track_caller]
    pub(super) fn refuse_own_stop(&self) {
        assert!(
            !self.stopper.is_mine(),
            "jmm: this thread is inside `collect` or `stop_world`, and would wait for its own stop"
        );
    }

    fn withdraw(&self, state: &mut State, request: Place) -> Wakeups {
        let had_turn = state.requesters.is_first(request);
        state.requesters.remove(request);
        if state.collections.remove(&request) {
            // Even if its task was cancelled before it collected: no other may come.
            state.paused.extend(mem::take(&mut state.awaiting_collection));
        }
        if !had_turn {
            return Wakeups::NONE;
        }
        self.stopper.clear();
        self.maker.clear();
        (state.is_stopped, state.patience) = (false, None);
        let mut wakeups = state.resume_paused();
        if let Some(next) = state.requesters.first() {
            wakeups.0.push(Arc::clone(next));
        } else {
            state.awaited = None;
            // Release: pairs with the acquire in `start_running`.
            self.requested.store(false, Release);
        }
        wakeups
    }

    fn update(&self, change: impl FnOnce(&mut State) -> Wakeups) {
        if !sys::abandoned() {
            let wakeups = change(&mut self.state.lock());
            drop(wakeups);
        }
    }
}

impl State {
    /// Notes that a member no longer runs. If it was the last one awaited, wakes the requester.
    fn acknowledge(&mut self, id: MemberId) -> Wakeups {
        let last = self.awaited.as_mut().is_some_and(|set| set.remove(&id) && set.is_empty());
        waiters::Wakeups(self.requesters.first().filter(|_| last).into_iter().cloned().collect())
    }

    fn detach(&mut self, id: MemberId) -> Wakeups {
        self.members.remove(&id);
        self.acknowledge(id)
    }

    /// Marks each paused member running (rule 3), and returns them to be woken.
    fn resume_paused(&mut self) -> Wakeups {
        let paused: BTreeSet<MemberId> = mem::take(&mut self.paused);
        waiters::Wakeups(paused.into_iter().filter_map(|id| self.mark_running(id)).collect())
    }

    /// `None` if the member has detached, as a paused task does if it is cancelled.
    fn mark_running(&mut self, id: MemberId) -> Option<Arc<Member>> {
        let (member, _) = self.members.get(&id)?;
        // Release: pairs with the acquire in `is_running`.
        member.running.store(true, Release);
        if let Some(awaited) = &mut self.awaited {
            awaited.insert(id);
        }
        Some(Arc::clone(member))
    }
}

/// One thread's membership of a world. It starts out not running, and detaches when dropped.
pub(super) struct Membership {
    pub(super) world: Arc<Shared>,
    member: Arc<Member>,
    id: MemberId,
}

impl Membership {
    /// The caller keeps a clone of `data` until after this is dropped, so that the runtime's
    /// destructor never runs under the lock.
    pub(super) fn new(world: &Arc<Shared>, data: AnyData) -> Self {
        let member = Member::new();
        let mut state = world.state.lock();
        state.last_member.0 += 1;
        let id = state.last_member;
        state.members.insert(id, (Arc::clone(&member), data));
        Self { world: Arc::clone(world), member, id }
    }

    #[inline(always)]
    pub(super) fn is_stop_requested(&self) -> bool {
        // Relaxed: a thread that sees a request takes the lock, and one that doesn't runs on.
        self.world.requested.load(Relaxed)
    }

    #[inline(always)]
    pub(super) fn stop_running(&self) {
        // Release: pairs with the acquire in `Request::has_stopped_all`.
        self.member.running.store(false, Release);
        barrier::light();
        if self.is_stop_requested() {
            self.acknowledge();
        }
    }

    #[cold]
    fn acknowledge(&self) {
        self.world.update(|state| state.acknowledge(self.id));
    }

    /// If this returns false, the member must [`pause`](Self::pause) before it touches the heap.
    #[inline(always)]
    pub(super) fn start_running(&self) -> bool {
        // Relaxed: the light fence keeps this before the read of the request.
        self.member.running.store(true, Relaxed);
        barrier::light();
        // Acquire: pairs with the release when the last `Request` is dropped.
        !self.world.requested.load(Acquire)
    }

    /// For a member that is marked running: blocks until the present turn, if any, has ended.
    #[cold]
    pub(super) fn pause(&self) {
        self.begin_pause();
        self.block_until_resumed();
    }

    /// For a task that is not running: ready when it is.
    pub(super) async fn start_running_async(&self) {
        if !self.start_running() {
            self.begin_pause();
            self.resumed().await;
        }
    }

    /// For a task that is cancelled, whatever it was waiting for. Returns false if it has given up,
    /// and so is not running. See rules 6 and 7.
    pub(super) fn start_running_out_of_turn(&self) -> bool {
        let mut deadline = Deadline::NEVER;
        self.world.update(|state| {
            state.awaiting_collection.remove(&self.id);
            if !state.is_stopped {
                state.paused.remove(&self.id);
                state.mark_running(self.id);
                return Wakeups::NONE;
            }
            state.paused.insert(self.id);
            if self.world.maker.is_mine() {
                deadline = *state.patience.get_or_insert_with(|| Deadline::after(Some(PATIENCE)));
            }
            Wakeups::NONE
        });
        let _call = crate::sys::hooks::awaiting("the end of a stop of the world");
        self.member.signal.block_on(deadline, |timed_out| {
            let gives_up = timed_out && self.world.state.lock().paused.remove(&self.id);
            (gives_up || self.is_running()).then_some(!gives_up)
        })
    }

    /// The member runs again when the present turn ends.
    pub(super) fn begin_pause(&self) {
        self.world.update(|state| {
            if state.requesters.first().is_some() {
                // Relaxed: a requester reads this under the lock.
                self.member.running.store(false, Relaxed);
                state.paused.insert(self.id);
            }
            state.acknowledge(self.id)
        });
    }

    /// For a running member: it runs again when the next collection has ended. None can be in progress
    /// while the member runs, so the next one to end does all its work after this call began.
    pub(super) fn begin_wait_for_collection(&self) {
        self.world.update(|state| self.join_collections_waiters(state));
    }

    fn join_collections_waiters(&self, state: &mut State) -> Wakeups {
        // Relaxed: a requester reads this under the lock.
        self.member.running.store(false, Relaxed);
        state.awaiting_collection.insert(self.id);
        state.acknowledge(self.id)
    }

    pub(super) async fn resumed(&self) {
        let check = |_| self.is_running().then_some(());
        self.member.signal.await_on(NO_TIMER, check).await;
    }

    pub(super) fn block_until_resumed(&self) {
        let _call = crate::sys::hooks::awaiting("the end of a stop of the world");
        self.member.signal.block_on(Deadline::NEVER, |_| self.is_running().then_some(()));
    }

    fn is_running(&self) -> bool {
        // Acquire: pairs with the release in `resume_paused`.
        self.member.running.load(Acquire)
    }

    /// The request waits for this member too, if it is running.
    pub(super) fn request(&self) -> Request {
        let state = self.world.state.lock();
        Request::new(&self.world, state, Arc::clone(&self.member), Purpose::Other)
    }

    /// For a running member: requests a collection, which waits for this member to stop running. If one
    /// is requested already, this begins to wait for that instead, and returns `None`.
    pub(super) fn request_or_join_collection(&self) -> Option<Request> {
        let mut state = self.world.state.lock();
        if state.collections.is_empty() {
            let requester = Arc::clone(&self.member);
            return Some(Request::new(&self.world, state, requester, Purpose::Collection));
        }
        let wakeups = self.join_collections_waiters(&mut state);
        drop((state, wakeups));
        None
    }
}

impl Drop for Membership {
    fn drop(&mut self) {
        if !sys::others_are_gone() {
            self.world.update(|state| state.detach(self.id));
        }
    }
}

/// A place in the queue of requesters. Dropping it withdraws the request.
pub(super) struct Request {
    world: Arc<Shared>,
    requester: Arc<Member>,
    id: Place,
}

impl Request {
    /// A request by a thread that is not attached.
    #[track_caller]
    pub(super) fn from_outside(world: &Arc<Shared>, purpose: Purpose) -> Self {
        world.refuse_own_stop();
        let requester = Member::new();
        Self::new(world, world.state.lock(), requester, purpose)
    }

    fn new(
        world: &Arc<Shared>,
        mut state: MutexGuard<'_, State>,
        requester: Arc<Member>,
        purpose: Purpose,
    ) -> Self {
        let id: Place = state.requesters.push(Arc::clone(&requester));
        state.collections.extend((purpose == Purpose::Collection).then_some(id));
        if state.awaited.is_none() {
            // Relaxed: the heavy fence keeps this before the reads of `running`.
            world.requested.store(true, Relaxed);
            drop(state);
            barrier::heavy();
        }
        Self { world: Arc::clone(world), requester, id }
    }

    pub(super) fn block_until_all_stop(&self) {
        let _call = crate::sys::hooks::awaiting("a safepoint in each mutator");
        self.requester.signal.block_on(Deadline::NEVER, |_| self.has_stopped_all().then_some(()));
    }

    pub(super) async fn all_stopped(&self) {
        let check = |_| self.has_stopped_all().then_some(());
        self.requester.signal.await_on(NO_TIMER, check).await;
    }

    fn has_stopped_all(&self) -> bool {
        let state = &mut *self.world.state.lock();
        // Acquire: pairs with the release in `stop_running`.
        let running = state.members.iter().filter(|(_, (member, _))| member.running.load(Acquire));
        let has_stopped_all: bool = state.requesters.is_first(self.id)
            && state.awaited.get_or_insert_with(|| running.map(|(&id, _)| id).collect()).is_empty();
        if has_stopped_all {
            state.is_stopped = true;
            self.world.maker.set();
        }
        has_stopped_all
    }

    /// For a request that has stopped all: notes that the calling OS thread will withdraw it.
    pub(super) fn stay_on_this_thread(&self) {
        self.world.stopper.set();
    }

    /// The data of each member, in the order in which they attached.
    pub(super) fn members(&self) -> Vec<AnyData> {
        self.world.state.lock().members.values().map(|(_, data)| Arc::clone(data)).collect()
    }
}

impl Drop for Request {
    fn drop(&mut self) {
        self.world.update(|state| self.world.withdraw(state, self.id));
    }
}
