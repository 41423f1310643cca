//! Handing parts of a search to the cores that have none.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Condvar, Mutex, MutexGuard};
use std::time::Instant;

use super::{Ending, Team};
use crate::search::{Search, Share};

/// A core tells how far it has got once in this many executions.
const PROGRESS: usize = 256;
/// It also does so after each of the first few, which may be slow.
const FIRST_FEW: usize = 16;

/// Each atomic here is relaxed: it is a count or a hint, and the mutex orders all else.
pub(crate) struct WorkQueue {
    start: Instant,
    executions: AtomicUsize,
    is_over: AtomicBool,
    /// Whether more cores are idle than there are shares.
    wants_work: AtomicBool,
    list: Mutex<WorkList>,
    has_changed: Condvar,
}

#[derive(Default)]
struct WorkList {
    shares: Vec<Share>,
    idle: usize,
}

impl WorkQueue {
    pub(super) fn new() -> Self {
        Self {
            start: Instant::now(),
            executions: AtomicUsize::new(0),
            is_over: AtomicBool::new(false),
            wants_work: AtomicBool::new(false),
            list: Mutex::default(),
            has_changed: Condvar::new(),
        }
    }

    fn list(&self) -> MutexGuard<'_, WorkList> {
        self.list.lock().expect("no panic while it is held")
    }

    pub(super) fn stop(&self) {
        let _list = self.list();
        self.is_over.store(true, Relaxed);
        self.has_changed.notify_all();
    }

    fn offer(&self, share: Share) {
        let mut list = self.list();
        list.shares.push(share);
        self.wants_work.store(list.idle > list.shares.len(), Relaxed);
        self.has_changed.notify_one();
    }

    /// `None` once all `cores` are idle, or the search has been stopped.
    fn await_share(&self, cores: usize) -> Option<Share> {
        let mut list = self.list();
        list.idle += 1;
        while !self.is_over.load(Relaxed) {
            let share = list.shares.pop();
            if share.is_some() {
                list.idle -= 1;
            }
            self.wants_work.store(list.idle > list.shares.len(), Relaxed);
            if share.is_some() {
                return share;
            }
            if list.idle == cores {
                self.has_changed.notify_all();
                break;
            }
            list = self.has_changed.wait(list).expect("no panic while it is held");
        }
        None
    }
}

impl Team {
    /// Gives `search` some part of the tree. Returns false if none is left.
    pub(crate) fn find_work(&self, search: &mut Search) -> bool {
        while let Some(share) = self.queue.await_share(self.cores()) {
            if search.adopt(share) {
                return true;
            }
        }
        false
    }

    /// After each execution. Returns false if this core is to run no more.
    pub(crate) fn advance(&self, core: usize, search: &mut Search) -> bool {
        let queue = &self.queue;
        let executions = queue.executions.fetch_add(1, Relaxed) + 1;
        if !search.advance() {
            self.note_progress(core, None, 0.0);
            if !self.find_work(search) {
                return false;
            }
        }
        let is_at_limit = self.options.most_executions.is_some_and(|most| executions >= most)
            || self.options.most_time.is_some_and(|most| queue.start.elapsed() >= most);
        if is_at_limit || executions < FIRST_FEW || executions.is_multiple_of(PROGRESS) {
            self.note_progress(core, Some(search.part_done()), search.estimate());
        }
        if is_at_limit {
            self.end(Ending::Limit);
        }
        if queue.wants_work.load(Relaxed)
            && let Some(share) = search.share()
        {
            queue.offer(share);
        }
        !queue.is_over.load(Relaxed)
    }
}
