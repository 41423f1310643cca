//! One thread of a script. It waits for its steps on std's channel, which jmm knows nothing of.

use std::sync::mpsc::{self, Sender};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use jmm::thread::{State, Thread};

use super::{Api, Calls};
use crate::script::{Action, RELOCKS, Step, Timeout};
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
    pub fn spawn<A: Api>(monitors: &Arc<[A::Monitor]>) -> Self {
        let count = monitors.len();
        let fresh = view::finished(0, State::Runnable, Answer::Ok, (0..count).map(|_| false));
        let progress = Arc::new(Mutex::new(Progress::Finished(fresh)));
        let shared = Arc::clone(&progress);
        let report = move |progress| *shared.lock().expect("nothing panics under it") = progress;
        let (steps, inbox) = mpsc::channel::<(Step, Arc<[Thread]>)>();
        let thread = A::spawn(Arc::clone(monitors), move |me| {
            for (Step { number, action, .. }, threads) in inbox {
                report(Progress::Begun(number));
                if action == Action::End {
                    return;
                }
                let (Ok(answer) | Err(answer)) = act(me, action, &threads);
                let holds = (0..count).map(|monitor| me.holds(monitor));
                report(Progress::Finished(view::finished(
                    number,
                    me.thread().state(),
                    answer,
                    holds,
                )));
            }
            (0..count).for_each(|monitor| while me.exit(monitor).is_ok() {});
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

fn act(me: &mut dyn Calls, action: Action, threads: &[Thread]) -> Result<Answer, Answer> {
    let duration = |timeout: Timeout| timeout.millis().map(Duration::from_millis);
    match action {
        Action::Enter(monitor) => me.enter(monitor),
        Action::Exit(monitor) => me.exit(monitor)?,
        Action::Relock(monitor) => (0..RELOCKS).try_for_each(|_| {
            me.enter(monitor);
            me.exit(monitor)
        })?,
        Action::Wait(monitor, timeout) => me.wait(monitor, duration(timeout))?,
        Action::Notify(monitor) => me.notify(monitor)?,
        Action::NotifyAll(monitor) => me.notify_all(monitor)?,
        Action::Interrupt(thread) => threads[thread].interrupt(),
        Action::Interrupted => return Ok(Answer::Bool(me.interrupted())),
        Action::Park(timeout) => me.park(duration(timeout)),
        Action::Unpark(thread) => threads[thread].unpark(),
        Action::Sleep(timeout) => me.sleep(duration(timeout).unwrap_or_default())?,
        Action::Join(thread, timeout) => {
            return me.join(&threads[thread], duration(timeout)).map(Answer::Bool);
        }
        Action::End => unreachable!("the thread has returned"),
    }
    Ok(Answer::Ok)
}

impl From<jmm::Interrupted> for Answer {
    fn from(_: jmm::Interrupted) -> Self {
        Self::Interrupted
    }
}
