//! A shuttle scheduler that does what bytes say.

use shuttle::scheduler::{Schedule, Scheduler, Task, TaskId};
use shuttle::{Config, FailurePersistence, Runner};

/// Each pair of bytes picks a thread, and says for how many steps it runs. When they run out,
/// threads take turns whenever one blocks or yields, so every right program ends.
struct ByteScheduler {
    bytes: std::vec::IntoIter<u8>,
    steps_left: u8,
    started: bool,
}

/// Runs one execution of `body`, on the schedule that `bytes` spell, and returns its result.
pub(crate) fn run<R: Send + 'static>(
    bytes: &[u8],
    body: impl Fn() -> R + Send + Sync + 'static,
) -> R {
    let mut config = Config::new();
    // The input is the replay.
    config.failure_persistence = FailurePersistence::None;
    config.stack_size = 256 << 10;
    let scheduler =
        ByteScheduler { bytes: Vec::from(bytes).into_iter(), steps_left: 0, started: false };
    let (send, receive) = std::sync::mpsc::channel();
    Runner::new(scheduler, config).run(move || send.send(body()).expect("the receiver waits"));
    receive.recv().expect("the execution has finished")
}

impl Scheduler for ByteScheduler {
    fn new_execution(&mut self) -> Option<Schedule> {
        (!std::mem::replace(&mut self.started, true)).then(|| Schedule::new(0))
    }

    fn next_task(
        &mut self,
        runnable: &[&Task],
        current: Option<TaskId>,
        yielding: bool,
    ) -> Option<TaskId> {
        let ids = || runnable.iter().map(|task| task.id());
        self.steps_left = self.steps_left.saturating_sub(1);
        let has_turn = self.steps_left > 0 || self.bytes.len() == 0;
        if has_turn && !yielding && ids().any(|id| Some(id) == current) {
            return current;
        }
        let Some(choice) = self.bytes.next() else {
            return ids().filter(|&id| Some(id) > current).min().or(ids().min());
        };
        // Short turns find races, and long ones get deep into a script.
        self.steps_left = self.bytes.next().map_or(0, |byte| byte >> (byte % 8));
        ids().nth(usize::from(choice) % runnable.len())
    }

    fn next_u64(&mut self) -> u64 {
        self.bytes.next().unwrap_or(0).into()
    }
}
