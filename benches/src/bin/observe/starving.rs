//! Waiters that are easy to starve.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::task::{self, Wake, Waker};
use std::time::{Duration, Instant};

use jmm::Monitor;
use jmm::raw::{Context, Header};
use jmm_benches::crew::{self, Quota};
use jmm_benches::workloads::queues::{OwnWaitSet, ParkingLotQueue, Queue, StdQueue};

use crate::{Rows, row};

const MILLISECOND: Duration = Duration::from_millis(1);

pub fn rows() -> Rows {
    let (won, tries) = timed_tries();
    let rounds = |rival| format!("{} rounds", slow_executor(rival));
    vec![
        row!["Waiter", "Beside", "Result"],
        row![
            "`try_lock_for(5 ms)`, again and again",
            "4 threads that hold the lock for 1 ms at a time",
            format!("{won} of {tries} succeed")
        ],
        row![
            "100 tasks that lock once, on an executor whose round takes 10 ms",
            "A thread that keeps entering",
            rounds(|header, cx| (header.enter(cx), true).1)
        ],
        row!["The same", "A thread that keeps trying to", rounds(Header::try_enter)],
        row![
            "A thread at a queue with room for 4",
            "31 others",
            format!(
                "longest call {:.0?}; std {:.0?}, parking_lot {:.0?}",
                longest_call::<OwnWaitSet>(),
                longest_call::<StdQueue<1>>(),
                longest_call::<ParkingLotQueue<1>>()
            )
        ],
    ]
}

fn timed_tries() -> (u32, u32) {
    let (monitor, start) = (Monitor::new(()), Instant::now());
    let (tallies, _) = crew::run(5, |me| {
        let (mut won, mut tries) = (0, 0);
        while start.elapsed() < 1000 * MILLISECOND {
            if me == 0 {
                won += u32::from(matches!(monitor.try_lock_for(5 * MILLISECOND), Ok(Some(_))));
                tries += 1;
                std::thread::sleep(MILLISECOND);
            } else {
                let (_guard, taken) = (monitor.lock(), Instant::now());
                while taken.elapsed() < MILLISECOND {}
            }
        }
        (won, tries)
    });
    tallies[0]
}

/// Half of the threads put a million items between them, and half take them.
fn longest_call<Q: Queue>() -> Duration {
    let (queue, quotas) = (Q::default(), [1_000_000; 2].map(Quota::new));
    let (longest, _) = crew::run(32, |me| {
        let (side, mut longest) = (me / 16, Duration::ZERO);
        quotas[side].spend(|| {
            let asked = Instant::now();
            if side == 0 {
                queue.step(0, |items| items.len() == 4, |items| items.push_back(0));
            } else {
                queue.step(1, VecDeque::is_empty, |items| _ = items.pop_front());
            }
            longest = longest.max(asked.elapsed());
        });
        longest
    });
    longest.into_iter().max().expect("a thread ran")
}

/// `rival` says whether it has entered. It holds the lock for nearly all of the time that it can.
fn slow_executor(rival: fn(&Header, &Context) -> bool) -> u32 {
    let (header, is_over) = (Header::new(), AtomicBool::new(false));
    let lock_once = async || {
        let mut cx = Context::new();
        if let Some(ticket) = header.begin_enter(&mut cx) {
            ticket.await;
        }
        header.exit(&cx).expect("it was entered");
    };
    let (rounds, _) = crew::run(2, |me| {
        let (cx, mut rounds) = (Context::new(), 0);
        while me == 1 && !is_over.load(Relaxed) {
            if rival(&header, &cx) {
                let taken = Instant::now();
                while taken.elapsed() < MILLISECOND / 10 {}
                header.exit(&cx).expect("it was entered");
            }
        }
        let task = |_| (Box::pin(lock_once()), Arc::new(Woken(true.into())), true);
        let mut tasks: Vec<_> = (0..100).map(task).collect();
        while me == 0 && !tasks.is_empty() {
            std::thread::sleep(10 * MILLISECOND);
            // A round polls only the tasks that had been woken when it began.
            tasks.iter_mut().for_each(|(_, woken, is_due)| *is_due = woken.0.swap(false, Relaxed));
            tasks.retain_mut(|(task, woken, is_due)| {
                let waker = Waker::from(Arc::clone(woken));
                !*is_due || task.as_mut().poll(&mut task::Context::from_waker(&waker)).is_pending()
            });
            rounds += 1;
        }
        is_over.store(true, Relaxed);
        rounds
    });
    rounds[0]
}

struct Woken(AtomicBool);

impl Wake for Woken {
    fn wake(self: Arc<Self>) {
        self.0.store(true, Relaxed);
    }
}
