//! tokio tasks that hold one lock across an await.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};

use jmm::raw::{Context, Header};

use crate::crew;

pub trait TaskLock: Default + Send + Sync + 'static {
    const NAME: &str;
    type Local: Default + Send;

    fn with(
        &self,
        local: &mut Self::Local,
        body: impl Future<Output = ()> + Send,
    ) -> impl Future<Output = ()> + Send;
}

impl TaskLock for Header {
    const NAME: &str = "Header";
    type Local = Context;

    async fn with(&self, cx: &mut Context, body: impl Future<Output = ()> + Send) {
        if let Some(ticket) = self.begin_enter(cx) {
            ticket.await;
        }
        body.await;
        self.exit(cx).expect("it was entered");
    }
}

macro_rules! guarded {
    ($type:ty, $name:literal) => {
        impl TaskLock for $type {
            const NAME: &str = $name;
            type Local = ();

            async fn with(&self, (): &mut (), body: impl Future<Output = ()> + Send) {
                let _guard = self.lock().await;
                body.await;
            }
        }
    };
}
guarded!(tokio::sync::Mutex<()>, "tokio");
guarded!(async_lock::Mutex<()>, "async-lock");

/// An operation is one lock, `yield_now` and unlock. Making the tasks is not timed.
pub fn across_a_yield<L: TaskLock>(workers: usize, tasks: usize, operations: u64) -> Duration {
    let started = AtomicUsize::new(0);
    let pin = move || {
        let core: usize = started.fetch_add(1, Relaxed) % crew::CORES.len();
        core_affinity::set_for_current(crew::CORES[core]);
    };
    let mut builder = tokio::runtime::Builder::new_multi_thread();
    let runtime = builder.worker_threads(workers).on_thread_start(pin).build().expect("a runtime");
    let shared = Arc::new((L::default(), AtomicU64::new(0)));
    let locals: Vec<L::Local> = (0..tasks).map(|_| L::Local::default()).collect();
    let start = Instant::now();
    let spawn = |(me, mut local): (usize, L::Local)| {
        let shared = Arc::clone(&shared);
        runtime.spawn(async move {
            for _ in (me as u64..operations).step_by(tasks) {
                let body = async {
                    let count: u64 = shared.1.load(Relaxed);
                    tokio::task::yield_now().await;
                    shared.1.store(count + 1, Relaxed);
                };
                shared.0.with(&mut local, body).await;
            }
        })
    };
    for task in locals.into_iter().enumerate().map(spawn).collect::<Vec<_>>() {
        runtime.block_on(task).expect("no task panics");
    }
    assert_eq!(shared.1.load(Relaxed), operations);
    start.elapsed()
}
