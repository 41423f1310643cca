//! One thread of a script. It waits for its steps on std's channel, which jmm knows nothing of.

use std::sync::mpsc::{self, Sender};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use jmm::thread::{State, Thread};

use super::read_write::ReadWrite;
use super::{Api, Calls, Locks, Objects};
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
            let read_write: ReadWrite<'_> = ReadWrite::new(&objects.read_write);
            let mut me: Player<'_> = Player { kind: objects.kind, calls, read_write };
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

    pub fn view(&self) -> (String, bool) {
        let view = match &*self.progress.lock().expect("nothing panics under it") {
            Progress::Begun(step) => view::unfinished(*step, self.thread.state()),
            Progress::Finished(view) => view.clone(),
        };
        (view, self.thread.is_interrupted())
    }
}

/// The thread's own side of a [`Worker`].
struct Player<'a> {
    kind: Kind,
    calls: &'a mut dyn Calls,
    read_write: ReadWrite<'a>,
}

impl Player<'_> {
    fn locks(&mut self) -> &mut dyn Locks {
        if self.kind == Kind::ReadWrite { &mut self.read_write } else { self.calls }
    }

    fn act(&mut self, action: Action, threads: &[Thread]) -> Result<Answer, Answer> {
        let duration = |timeout: Timeout| timeout.millis().map(Duration::from_millis);
        match action {
            Action::Enter(monitor) => self.locks().enter(monitor),
            Action::TryEnter(monitor) => return Ok(Answer::Bool(self.locks().try_enter(monitor))),
            Action::EnterInterruptibly(monitor, timeout) => {
                return self
                    .locks()
                    .enter_interruptibly(monitor, duration(timeout))
                    .map(Answer::Bool);
            }
            Action::Exit(monitor) => self.locks().exit(monitor)?,
            Action::Downgrade => self.read_write.downgrade(),
            Action::Relock(monitor) => (0..RELOCKS).try_for_each(|_| {
                self.locks().enter(monitor);
                self.locks().exit(monitor)
            })?,
            Action::Wait(set, timeout) => {
                let notified: bool = self.calls.wait(set, duration(timeout))?;
                if self.kind == Kind::Conditions {
                    return Ok(Answer::Bool(notified));
                }
            }
            Action::WaitUninterruptibly(set) => {
                return self.calls.wait_uninterruptibly(set).map(|()| Answer::Bool(true));
            }
            Action::Notify(set) => self.calls.notify(set)?,
            Action::NotifyAll(set) => self.calls.notify_all(set)?,
            Action::Interrupt(thread) => threads[thread].interrupt(),
            Action::Interrupted => return Ok(Answer::Bool(self.calls.interrupted())),
            Action::Park(timeout) => self.calls.park(duration(timeout)),
            Action::Unpark(thread) => threads[thread].unpark(),
            Action::Sleep(timeout) => self.calls.sleep(duration(timeout).unwrap_or_default())?,
            Action::Join(thread, timeout) => {
                return self.calls.join(&threads[thread], duration(timeout)).map(Answer::Bool);
            }
            Action::End => unreachable!("the thread has returned"),
        }
        Ok(Answer::Ok)
    }
}

impl From<jmm::Interrupted> for Answer {
    fn from(_: jmm::Interrupted) -> Self {
        Self::Interrupted
    }
}
