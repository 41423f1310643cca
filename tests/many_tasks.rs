//! Many tasks on a multi-threaded executor, beside blocking threads.
//!
//! This has a process of its own, since it uses up the thread ids that fit in a header.

use std::future::poll_fn;
use std::pin::pin;
use std::sync::Arc;
use std::task::Poll;
use std::time::Duration;

use jmm::raw::{Context, Header};
use jmm::runtime::ClassInit;
use jmm::thread::Thread;
use jmm::{LockState, Volatile};
use tokio::task::{JoinHandle, yield_now};
use tokio::time::sleep;

const TICK: Duration = Duration::from_millis(1);

#[derive(Default)]
struct Object {
    header: Header,
    /// Changed by a load and then a store, so that only the lock keeps it right.
    count: Volatile<u64>,
    /// Changed atomically.
    expected: Volatile<u64>,
    class: ClassInit,
}

impl Object {
    async fn enter(&self, cx: &mut Context) {
        if let Some(ticket) = self.header.begin_enter(cx) {
            ticket.await;
        }
    }

    fn finish_increment(&self, seen: u64) {
        self.count.store(seen + 1);
        self.expected.fetch_add(1);
    }

    /// For a thread that holds the lock.
    async fn increment_across_an_await(&self) {
        let seen = self.count.load();
        yield_now().await;
        self.finish_increment(seen);
    }
}

/// What a task does besides one increment.
#[derive(Clone, Copy, PartialEq)]
enum Job {
    Sleep,
    Park,
    Join,
    Unpark,
    Interrupt,
    Enter,
    EnterWithTimer,
    Wait,
}

impl Job {
    const ALL: [Self; 8] = [
        Self::Sleep,
        Self::Park,
        Self::Join,
        Self::Unpark,
        Self::Interrupt,
        Self::Enter,
        Self::EnterWithTimer,
        Self::Wait,
    ];
}

/// A Java thread, which unlocks as it unwinds, as a runtime's frames would.
struct Task {
    cx: Context,
    object: Arc<Object>,
}

impl Drop for Task {
    fn drop(&mut self) {
        while self.object.header.exit(&self.cx).is_ok() {}
    }
}

impl Task {
    async fn run(&mut self, job: Job, elder: &Thread) {
        let Self { cx, object } = self;
        if let Some(initializer) = object.class.begin_async(cx).await.unwrap() {
            initializer.finish();
        }
        match job {
            Job::Sleep => drop(cx.sleep_until(sleep(TICK)).await),
            Job::Park => cx.park_until(sleep(TICK)).await,
            Job::Join => drop(cx.join_async(elder).await),
            Job::Unpark => elder.unpark(),
            Job::Interrupt => elder.interrupt(),
            Job::Enter | Job::EnterWithTimer | Job::Wait => {}
        }
        if job != Job::EnterWithTimer {
            object.enter(cx).await;
        } else if let Some(ticket) = object.header.begin_enter(cx)
            && !ticket.until(sleep(TICK)).await
        {
            return;
        }
        if job == Job::Wait
            && let Ok(ticket) = object.header.begin_wait(cx)
        {
            let _ = ticket.until(sleep(TICK)).await;
        }
        object.increment_across_an_await().await;
        object.header.notify(cx).expect("the task holds the lock");
    }
}

/// Drops `future` unpolled at the wake-up after its last poll. Returns whether it had finished.
async fn for_polls(mut polls: u32, future: impl Future) -> bool {
    let mut future = pin!(future);
    poll_fn(|task| {
        let Some(left) = polls.checked_sub(1) else { return Poll::Ready(false) };
        polls = left;
        future.as_mut().poll(task).map(|_| true)
    })
    .await
}

#[tokio::test(flavor = "multi_thread", worker_threads = 4)]
async fn a_hundred_thousand_tasks_cancelled_at_random_lose_nothing() {
    const TASKS: usize = 100_000;
    let objects: Vec<Arc<Object>> = (0..64).map(|_| Arc::default()).collect();
    let mut random = fastrand::Rng::with_seed(5);
    // No task gets a lock until all have been spawned, so they are all alive at once.
    let gatekeeper = Context::new();
    objects.iter().for_each(|object| object.header.enter(&gatekeeper));
    let mut elder = Context::new().thread().clone();
    let mut tasks: Vec<JoinHandle<bool>> = Vec::new();
    for _ in 0..TASKS {
        let object = Arc::clone(&objects[random.usize(..objects.len())]);
        let mut task = Task { cx: Context::new(), object };
        let elder = std::mem::replace(&mut elder, task.cx.thread().clone());
        let (job, polls) =
            (random.choice(Job::ALL).unwrap(), if random.bool() { random.u32(1..4) } else { 1000 });
        tasks.push(tokio::spawn(async move { for_polls(polls, task.run(job, &elder)).await }));
    }
    objects.iter().for_each(|object| object.header.exit(&gatekeeper).unwrap());
    (0..TASKS / 5).for_each(|_| tasks[random.usize(..TASKS)].abort());

    let (mut finished, mut dropped, mut aborted) = (0, 0, 0);
    for task in tasks {
        match task.await {
            Ok(true) => finished += 1,
            Ok(false) => dropped += 1,
            Err(error) if error.is_cancelled() => aborted += 1,
            Err(error) => panic!("{error}"),
        }
    }
    assert!(finished > TASKS / 4 && dropped > TASKS / 10 && aborted > 0);
    for object in objects {
        assert!(object.count.load() > 0);
        assert_eq!(object.count.load(), object.expected.load());
        assert!(object.header.try_enter(&gatekeeper));
        object.header.exit(&gatekeeper).unwrap();
        assert_eq!(object.header.state(), LockState::Unlocked, "a ticket was left behind");
    }
}

/// Tasks and threads pass a turn round by untimed waits, so one lost wake-up would hang them all.
#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn tasks_and_blocking_threads_share_one_monitor() {
    const PLAYERS: u64 = 6;
    const ROUNDS: u64 = 200;
    async fn task(object: Arc<Object>, me: u64) {
        let mut cx = Context::new();
        for round in 0..ROUNDS {
            object.enter(&mut cx).await;
            while object.count.load() != round * PLAYERS + me {
                object.header.begin_wait(&mut cx).unwrap().await.unwrap();
            }
            object.increment_across_an_await().await;
            object.header.notify_all(&cx).and(object.header.exit(&cx)).unwrap();
        }
    }
    fn thread(object: &Object, me: u64) {
        let cx = Context::new();
        for turn in (0..ROUNDS).map(|round| round * PLAYERS + me) {
            object.header.enter(&cx);
            while object.count.load() != turn {
                object.header.wait(&cx, None).unwrap();
            }
            object.finish_increment(turn);
            object.header.notify_all(&cx).and(object.header.exit(&cx)).unwrap();
        }
    }
    let object = Arc::<Object>::default();
    let start = |me| match (me % 2, Arc::clone(&object)) {
        (0, object) => tokio::spawn(task(object, me)),
        (_, object) => tokio::task::spawn_blocking(move || thread(&object, me)),
    };
    for player in (0..PLAYERS).map(start).collect::<Vec<_>>() {
        player.await.unwrap();
    }
    assert_eq!(object.expected.load(), PLAYERS * ROUNDS);
    assert_eq!(object.header.state(), LockState::Unlocked);
}
