//! Handing parts of a search to the cores that have none.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Condvar, Mutex, MutexGuard};
use std::time::Instant;

use super::{Ending, Team};
use crate::search::{Search, Share};

/// A core tells how far it has got once in this many executions.
const PROGRESS: usize = 256;

/// Each atomic here is relaxed: it is a count or a hint, and the mutex orders all else.
pub(crate) struct Crew {
    start: Instant,
    runs: AtomicUsize,
    is_over: AtomicBool,
    /// Whether more cores are idle than there are shares.
    is_hungry: AtomicBool,
    board: Mutex<Board>,
    has_changed: Condvar,
}

#[derive(Default)]
struct Board {
    shares: Vec<Share>,
    idle: usize,
}

impl Crew {
    pub(super) fn new() -> Self {
        Self {
            start: Instant::now(),
            runs: AtomicUsize::new(0),
            is_over: AtomicBool::new(false),
            is_hungry: AtomicBool::new(false),
            board: Mutex::default(),
            has_changed: Condvar::new(),
        }
    }

    fn board(&self) -> MutexGuard<'_, Board> {
        self.board.lock().expect("no panic while it is held")
    }

    pub(super) fn stop(&self) {
        let _board = self.board();
        self.is_over.store(true, Relaxed);
        self.has_changed.notify_all();
    }

    fn offer(&self, share: Share) {
        let mut board = self.board();
        board.shares.push(share);
        self.is_hungry.store(board.idle > board.shares.len(), Relaxed);
        self.has_changed.notify_one();
    }

    /// `None` once all `cores` are idle, or the search has been stopped.
    fn await_share(&self, cores: usize) -> Option<Share> {
        let mut board = self.board();
        board.idle += 1;
        while !self.is_over.load(Relaxed) {
            let share = board.shares.pop();
            board.idle -= usize::from(share.is_some());
            self.is_hungry.store(board.idle > board.shares.len(), Relaxed);
            if share.is_some() {
                return share;
            }
            if board.idle == cores {
                self.has_changed.notify_all();
                break;
            }
            board = self.has_changed.wait(board).expect("no panic while it is held");
        }
        None
    }
}

impl Team {
    /// Gives `search` some part of the tree. Returns false if none is left.
    pub(crate) fn find_work(&self, search: &mut Search) -> bool {
        while let Some(share) = self.crew.await_share(self.cores()) {
            if search.adopt(share) {
                return true;
            }
        }
        false
    }

    /// After each execution. Returns false if this core is to run no more.
    pub(crate) fn advance(&self, core: usize, search: &mut Search) -> bool {
        let crew = &self.crew;
        let runs = crew.runs.fetch_add(1, Relaxed) + 1;
        if !search.advance() {
            self.note_progress(core, None, 0.0);
            if !self.find_work(search) {
                return false;
            }
        }
        let is_at_limit = self.options.most_executions.is_some_and(|most| runs >= most)
            || self.options.most_time.is_some_and(|most| crew.start.elapsed() >= most);
        if is_at_limit || runs < PROGRESS.isqrt() || runs.is_multiple_of(PROGRESS) {
            self.note_progress(core, Some(search.part_done()), search.estimate());
        }
        if is_at_limit {
            self.end(Ending::Limit);
        }
        if crew.is_hungry.load(Relaxed)
            && let Some(share) = search.share()
        {
            crew.offer(share);
        }
        !crew.is_over.load(Relaxed)
    }
}
