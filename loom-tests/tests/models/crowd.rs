//! From 4 to 16 threads under shuttle, on random and PCT schedules.
//!
//! Seeds are fixed, so a failure repeats. shuttle also prints the failing schedule, which holds the
//! plan's seed too. To run only that one, put it in `JMM_REPLAY` and name the test.

use std::cell::RefCell;
use std::collections::{BTreeSet, VecDeque};
use std::sync::{Arc, Mutex};

use arbitrary::Unstructured;
use jmm::{LockState, Monitor};
use loom_tests::crowd::{Entry, Inside, Path, Plan, Step};
use shuttle::rand::{RngCore, thread_rng};
use shuttle::scheduler::{PctScheduler, RandomScheduler};
use shuttle::{Config, Runner};

const SEED: u64 = 17;
const PCT_DEPTH: usize = 6;

#[derive(Clone, Copy)]
enum Schedules {
    Random(usize),
    Pct(usize),
}
use Schedules::{Pct, Random};

impl Schedules {
    fn run(self, body: impl Fn() + Send + Sync + 'static) {
        if let Ok(schedule) = std::env::var("JMM_REPLAY") {
            return shuttle::replay(body, &schedule);
        }
        let scheduler: Box<dyn shuttle::scheduler::Scheduler + Send> = match self {
            Random(count) => Box::new(RandomScheduler::new_from_seed(SEED, count)),
            Pct(count) => Box::new(PctScheduler::new_from_seed(SEED, PCT_DEPTH, count)),
        };
        Runner::new(scheduler, Config::new()).run(body);
    }

    /// Runs a new plan on each schedule, and checks that between them they take every path `expected`.
    fn reach(self, expected: &[Path], plan: impl Fn() -> Plan + Send + Sync + 'static) {
        let reached = Arc::new(Mutex::new(BTreeSet::new()));
        let record = Arc::clone(&reached);
        self.run(move || {
            let paths = plan().run();
            record.lock().unwrap().extend(paths);
        });
        let reached = reached.lock().unwrap();
        let missed = Vec::from_iter(expected.iter().filter(|path| !reached.contains(path)));
        assert!(missed.is_empty(), "no run reached {missed:?}");
    }
}

fn random_plan(threads: usize) -> Plan {
    let mut bytes = [0; 2048];
    fastrand::Rng::with_seed(thread_rng().next_u64()).fill(&mut bytes);
    Plan::read(&mut Unstructured::new(&bytes), threads).unwrap()
}

fn mixed_crowd(threads: usize, schedules: Schedules) {
    let expected = [
        Path::Held(LockState::Thin),
        Path::Held(LockState::Biased),
        Path::Held(LockState::Fat),
        Path::Revocation,
        Path::HeavyFence,
        Path::MonitorReuse,
        Path::IdReuse,
        Path::Notified,
        Path::TimedOut,
        Path::Interrupted,
        Path::Cancelled,
    ];
    schedules.reach(&expected, move || random_plan(threads));
}

#[test]
fn four_threads_mix_every_call_on_random_schedules() {
    mixed_crowd(4, Random(1500));
}

#[test]
fn four_threads_mix_every_call_on_pct_schedules() {
    mixed_crowd(4, Pct(1500));
}

#[test]
fn eight_threads_mix_every_call_on_random_schedules() {
    mixed_crowd(8, Random(400));
}

#[test]
fn eight_threads_mix_every_call_on_pct_schedules() {
    mixed_crowd(8, Pct(400));
}

#[test]
fn sixteen_threads_mix_every_call_on_random_schedules() {
    mixed_crowd(16, Random(150));
}

#[test]
fn sixteen_threads_mix_every_call_on_pct_schedules() {
    mixed_crowd(16, Pct(150));
}

#[test]
#[ignore = "long"]
fn crowds_of_every_size_mix_every_call() {
    for threads in 4..=16 {
        mixed_crowd(threads, Random(1500));
        mixed_crowd(threads, Pct(1500));
    }
}

/// A hand-off shows as a refusal to a barging thread while nobody else could have the lock.
#[test]
fn a_lock_is_handed_past_a_barging_thread_to_one_that_lost() {
    Random(1500).reach(&[Path::HandOff], || {
        let mut plan = random_plan(3);
        plan.machine.hands_off = true;
        for (me, script) in plan.scripts.iter_mut().enumerate() {
            let (entry, times) =
                if me < 1 { (Entry::TryEnter, 24) } else { (Entry::BlockUntilReady, 2) };
            *script = vec![(Step::Lock(entry, Inside::Nothing), 0); times];
        }
        plan
    });
}

/// Through `Monitor<T>` and `jmm::thread`, whose records come and go with the threads.
fn bounded_buffer() {
    const PAIRS: u32 = 6;
    const ITEMS: u32 = 3;
    const CAPACITY: usize = 2;
    type Buffer = Monitor<RefCell<VecDeque<u32>>>;

    fn put(buffer: &Buffer, item: u32) {
        let items = buffer.lock();
        items.wait_while(|items| items.borrow().len() == CAPACITY).unwrap();
        items.borrow_mut().push_back(item);
        items.notify_all();
    }
    fn take(buffer: &Buffer) -> u32 {
        let items = buffer.lock();
        items.wait_while(|items| items.borrow().is_empty()).unwrap();
        items.notify_all();
        items.borrow_mut().pop_front().unwrap()
    }

    random_plan(0).machine.configure();
    let buffer = Arc::new(Buffer::default());
    let start_pair = |pair| {
        let (input, output) = (Arc::clone(&buffer), Arc::clone(&buffer));
        jmm::thread::spawn(move || (0..ITEMS).for_each(|item| put(&input, pair * ITEMS + item)));
        jmm::thread::spawn(move || Vec::from_iter((0..ITEMS).map(|_| take(&output))))
    };
    let consumers = Vec::from_iter((0..PAIRS).map(start_pair));
    let mut taken = Vec::from_iter(consumers.into_iter().flat_map(|thread| thread.join().unwrap()));
    taken.sort_unstable();
    assert_eq!(taken, Vec::from_iter(0..PAIRS * ITEMS));
}

#[test]
fn twelve_threads_pass_each_item_through_a_bounded_buffer_once() {
    Random(100).run(bounded_buffer);
    Pct(100).run(bounded_buffer);
}
