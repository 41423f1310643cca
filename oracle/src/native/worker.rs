//! One thread of a script. It waits for its steps on std's channel, which jmm knows nothing of.

use std::sync::mpsc::{self, Sender};
use std::sync::{Arc, Mutex};

use jmm::thread::{State, Thread};

use super::read_write::ReadWrite;
use super::{Api, Calls, Locks, Objects, Synchronisers};
use crate::script::{Action, Kind, RELOCKS, Step, Timeout};
use crate::view::{self, Answer};

/// When this is dropped the thread releases its monitors and ends, once its step is over.
pub struct Worker {
    pub thread: Thread,
    steps: Sender<(Step, Arc<[Thread]>)>,
    progress: Arc<Mutex<Progress>>,
}

enum Progress {
    Begun(usize),
    /// What the thread saw of itself at the end of its step.
    Finished(String),
}

impl Worker {
    pub fn spawn<A: Api>(objects: &Arc<Objects<A::Monitor>>) -> Self {
        let (objects, count) = (Arc::clone(objects), objects.monitors.len());
        let fresh = view::finished(0, State::Runnable, Answer::Ok, (0..count).map(|_| false));
        let progress = Arc::new(Mutex::new(Progress::Finished(fresh)));
        let shared = Arc::clone(&progress);
        let report = move |progress| *shared.lock().expect("nothing panics under it") = progress;
        let (steps, inbox) = mpsc::channel::<(Step, Arc<[Thread]>)>();
        let thread = A::spawn(Arc::clone(&objects), move |calls| {
            let mut me = Player::new(&objects, calls);
            for (Step { number, action, .. }, threads) in inbox {
                report(Progress::Begun(number));
                if action == Action::End {
                    return;
                }
                let (Ok(answer) | Err(answer)) = me.act(action, &threads);
                let state: State = me.calls.thread().state();
                let holds = (0..count).map(|monitor| me.locks().holds(monitor));
                report(Progress::Finished(view::finished(number, state, answer, holds)));
            }
            (0..count).for_each(|monitor| while me.locks().exit(monitor).is_ok() {});
        });
        Self { thread, steps, progress }
    }

    pub fn begin(&self, step: Step, threads: Arc<[Thread]>) {
        // If the thread has panicked, its view shows that it never began.
        let _ = self.steps.send((step, threads));
    }

    pub fn view(&self, kind: Kind) -> (String, bool) {
        // In a script with no park, only a writer that waits for readers has this bit of the status.
        const PARKED: i32 = 0x200;
        let view = match &*self.progress.lock().expect("nothing panics under it") {
            Progress::Begun(step)
                if kind == Kind::ReadWrite && self.thread.status() & PARKED != 0 =>
            {
                view::next_writer(*step)
            }
            Progress::Begun(step) => view::unfinished(*step, self.thread.state()),
            Progress::Finished(view) => view.clone(),
        };
        (view, self.thread.is_interrupted())
    }
}

/// The thread's own side of a [`Worker`].
pub struct Player<'a> {
    kind: Kind,
    calls: &'a mut dyn Calls,
    read_write: ReadWrite<'a>,
    synchronisers: &'a Arc<Synchronisers>,
}

impl<'a> Player<'a> {
    pub fn new<M>(objects: &'a Objects<M>, calls: &'a mut dyn Calls) -> Self {
        let read_write = ReadWrite::new(&objects.read_write, &objects.conditions);
        Self { kind: objects.kind, calls, read_write, synchronisers: &objects.synchronisers }
    }

    pub fn locks(&mut self) -> &mut dyn Locks {
        if self.kind == Kind::ReadWrite { &mut self.read_write } else { self.calls }
    }

    fn act(&mut self, action: Action, threads: &[Thread]) -> Result<Answer, Answer> {
        match action {
            Action::Enter(monitor) => self.locks().enter(monitor),
            Action::TryEnter(monitor) => return Ok(Answer::Bool(self.locks().try_enter(monitor))),
            Action::EnterInterruptibly(monitor, timeout) => {
                return self
                    .locks()
                    .enter_interruptibly(monitor, timeout.duration())
                    .map(Answer::Bool);
            }
            Action::Exit(monitor) => self.locks().exit(monitor)?,
            Action::Downgrade => self.read_write.downgrade(),
            Action::Relock(monitor) => (0..RELOCKS).try_for_each(|_| {
                self.locks().enter(monitor);
                self.locks().exit(monitor)
            })?,
            Action::Wait(set, timeout) => {
                let notified: bool = self.locks().wait(set, timeout.duration())?;
                if self.kind != Kind::Monitors {
                    return Ok(Answer::Bool(notified));
                }
            }
            Action::WaitUninterruptibly(set) => {
                return self.locks().wait_uninterruptibly(set).map(|()| Answer::Bool(true));
            }
            Action::Notify(set) => self.locks().notify(set)?,
            Action::NotifyAll(set) => self.locks().notify_all(set)?,
            Action::Interrupt(thread) => threads[thread].interrupt(),
            Action::Interrupted => return Ok(Answer::Bool(self.calls.interrupted())),
            Action::Park(timeout) => self.calls.park(timeout.duration()),
            Action::Unpark(thread) => threads[thread].unpark(),
            Action::Sleep(timeout) => self.sleep(timeout)?,
            Action::Join(thread, timeout) => {
                return self.calls.join(&threads[thread], timeout.duration()).map(Answer::Bool);
            }
            Action::Meet(call) => return self.synchronisers.call(call),
            Action::End => unreachable!("the thread has returned"),
        }
        Ok(Answer::Ok)
    }

    fn sleep(&self, timeout: Timeout) -> Result<(), Answer> {
        let waits = || self.calls.thread().waited_count();
        let before = waits();
        let slept = self.calls.sleep(timeout.duration().unwrap_or_default());
        slept.map_err(|error| if waits() == before { Answer::Prevented } else { error })
    }
}

impl From<jmm::Interrupted> for Answer {
    fn from(_: jmm::Interrupted) -> Self {
        Self::Interrupted
    }
}
