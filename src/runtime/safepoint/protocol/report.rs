//! Who is who in a world, and who waits for whom, for errors and dumps.

use std::collections::BTreeSet;
use std::fmt;
use std::sync::Arc;

use super::{Member, MemberId, State, Target, fork};
use crate::sys;
use crate::thread::{Thread, current};

/// The thread that a member, a requester or a hold stands for.
#[derive(Clone, Default)]
pub(super) enum Identity {
    #[default]
    Unknown,
    Thread(Thread),
    /// An OS thread that has no handle, by its name.
    OsThread(String),
}

impl Identity {
    /// It gives the calling OS thread no handle, which would add that to every dump.
    pub(super) fn of_caller() -> Self {
        let by_name = || sys::os_thread_name().map(Self::OsThread);
        current::peek().map(Self::Thread).or_else(by_name).unwrap_or_default()
    }
}

/// One member of a [`World`](crate::runtime::World), as an error or a dump names it. See
/// [`MemberHandle::set_thread`](crate::runtime::MemberHandle::set_thread).
///
/// ```
/// let member = jmm::runtime::World::new().attach().handle();
/// member.set_thread(&jmm::thread::Thread::unstarted("worker"));
/// assert!(member.info().to_string().starts_with(r#"member 1, "worker" #"#));
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct MemberInfo {
    /// A world numbers its members from 1, as they attach.
    pub id: u64,
    /// Its thread, if that is known.
    pub thread: Option<Thread>,
    /// The name of that or, if it has no handle, of its OS thread.
    pub name: Option<String>,
}

impl fmt::Display for MemberInfo {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "member {}", self.id)?;
        if let Some(name) = &self.name {
            write!(f, ", {name:?}")?;
        }
        if let Some(thread) = &self.thread {
            write!(f, " #{}", thread.id())?;
        }
        Ok(())
    }
}

impl Member {
    #[cold]
    pub(super) fn guess_identity(&self) {
        let guess = Identity::of_caller();
        let mut identity = self.identity.lock();
        if matches!(*identity, Identity::Unknown) {
            *identity = guess;
        }
    }

    fn thread(&self) -> Option<Thread> {
        if let Identity::Thread(thread) = &*self.identity.lock() {
            Some(thread.clone())
        } else {
            None
        }
    }

    pub(super) fn describe(&self, id: MemberId) -> MemberInfo {
        let identity = self.identity.lock().clone();
        let (thread, name) = match identity {
            Identity::Unknown => (None, None),
            Identity::Thread(thread) => (Some(thread.clone()), Some(thread.name())),
            Identity::OsThread(name) => (None, Some(name)),
        };
        MemberInfo { id: id.0, thread, name }
    }
}

impl Target {
    pub(crate) fn set_thread(&self, thread: &Thread) {
        *self.member.identity.lock() = Identity::Thread(thread.context_seat());
    }

    pub(crate) fn describe(&self) -> MemberInfo {
        self.member.describe(self.id)
    }
}

impl State {
    pub(super) fn awaited_by_a_stop(&self) -> impl Iterator<Item = MemberId> {
        self.awaited.iter().flatten().copied().filter(|_| !self.is_stopped)
    }

    /// To describe them after the lock has been released.
    pub(super) fn described(
        &self,
        ids: impl IntoIterator<Item = MemberId>,
    ) -> Vec<(MemberId, Arc<Member>)> {
        let member = |id| Some((id, Arc::clone(&self.members.get(&id)?.member)));
        ids.into_iter().filter_map(member).collect()
    }
}

/// Who waits for whom, in all worlds.
#[derive(Default)]
pub(crate) struct Stalls {
    /// The members that a stop or a hold is waiting for.
    pub(crate) late: Vec<MemberInfo>,
    /// The threads that wait for their stops or holds.
    pub(crate) requesters: Vec<Thread>,
    /// The threads that wait to be resumed.
    pub(crate) stopped: Vec<Thread>,
}

pub(crate) fn stalls() -> Stalls {
    let mut stall = Stalls::default();
    for world in fork::worlds() {
        let state = world.state.lock();
        let is_running =
            |id: &MemberId| state.members.get(id).is_some_and(|it| it.member.is_running());
        let targets = state.waiting_holds.values().map(|(id, _)| *id).filter(is_running);
        let late =
            state.described(state.awaited_by_a_stop().chain(targets).collect::<BTreeSet<_>>());

        // The first requester waits no longer once it has stopped all.
        let requesters = state.requesters.values().skip(if state.is_stopped { 1 } else { 0 });
        let sleepers =
            requesters.chain(state.waiting_holds.values().flat_map(|(_, sleeper)| sleeper));
        stall.requesters.extend(sleepers.filter_map(|sleeper| sleeper.thread()));

        let stopped = state.described(state.paused.union(&state.awaiting_collection).copied());
        drop(state);
        stall.stopped.extend(stopped.iter().filter_map(|(_, member)| member.thread()));
        stall.late.extend(late.iter().map(|(id, member)| member.describe(*id)));
    }
    stall
}
