//! A small runtime whose threads are tokio's tasks, passed around as `Arc<JavaThread>`. They lock,
//! wait, are interrupted and cancelled, and stop the world.
//!
//! ```text
//! cargo run --example async_runtime
//! ```

use std::sync::Arc;
use std::time::Duration;

use jmm::raw::{Context, Lock, MonitorTable, NotOwner, WaitError};
use jmm::runtime::{HasMonitor, SharedContext, SharedMutator, Synchronized, ThreadDump, World};
use jmm::thread::{State, Thread};
use jmm::volatile::{ReadMode, WriteMode};
use jmm::{Interrupted, Volatile};
use tokio::task::{JoinHandle, yield_now};
use tokio::time::sleep;

/// An object is its index in the heap, and has one field.
type Object = usize;

const COUNTER: Object = 0;
const BELL: Object = 1;
const AN_HOUR: Duration = Duration::from_secs(3600);

struct Vm {
    /// Each thread carries a count of what it has allocated since the last collection.
    world: World<u64>,
    monitors: MonitorTable<Object>,
    fields: [Volatile<u64>; 2],
    collected: Volatile<u64>,
}

struct JavaThread {
    vm: Arc<Vm>,
    cx: SharedContext,
    mutator: SharedMutator<u64>,
    /// The field `Thread.interrupted`.
    interrupted: Arc<Volatile<bool>>,
}

/// What a frame keeps of an object that it has locked.
struct Reference(Arc<Vm>, Object);

impl HasMonitor for Reference {
    fn monitor(&self) -> impl Lock {
        self.0.monitors.at(self.1)
    }
}

impl JavaThread {
    /// `new Thread(name, run).start()`.
    fn start<F: Future<Output: Send> + Send + 'static>(
        vm: &Arc<Vm>,
        name: &str,
        run: impl FnOnce(Arc<Self>) -> F,
    ) -> (Arc<Self>, JoinHandle<F::Output>) {
        let mut cx = Context::start(&Thread::unstarted(name)).expect("it is new");
        let interrupted = Arc::new(Volatile::new(false));
        let (read, taken) = (Arc::clone(&interrupted), Arc::clone(&interrupted));
        cx.set_interrupt_field(move || read.load(), move || taken.swap(false));
        let cx = SharedContext::new(cx);
        let mutator = SharedMutator::for_thread(vm.world.attach_with(0), &cx);
        let thread = Arc::new(Self { vm: Arc::clone(vm), cx, mutator, interrupted });
        let (me, body) = (Arc::clone(&thread), run(Arc::clone(&thread)));
        let task = tokio::spawn(thread.cx.end_after(async move { me.mutator.run(body).await }));
        (thread, task)
    }

    async fn synchronized(&self, object: Object) -> Synchronized<Reference> {
        self.cx.synchronized(Reference(Arc::clone(&self.vm), object)).await
    }

    /// `Object.wait(millis)`.
    async fn object_wait(&self, object: Object, millis: u64) -> Result<(), WaitError> {
        let timer = (millis != 0).then(|| sleep(Duration::from_millis(millis)));
        self.cx.wait(self.vm.monitors.at(object), timer).await.map(drop)
    }

    fn notify_all(&self, object: Object) -> Result<(), NotOwner> {
        self.vm.monitors.at(object).notify_all(&self.cx.lend())
    }

    /// `Thread.interrupt`.
    fn interrupt(&self) {
        self.interrupted.store(true);
        self.cx.thread().interrupt();
    }

    /// `new`, which finds the heap full now and then.
    async fn allocate(&self) {
        while self.mutator.with_data(|allocated| *allocated >= 100) {
            self.collect_garbage().await;
        }
        self.mutator.with_data(|allocated| *allocated += 1);
    }

    async fn collect_garbage(&self) {
        let free = |allocated: &mut u64| _ = self.vm.collected.fetch_add(std::mem::take(allocated));
        self.mutator.collect(|stopped| stopped.members().for_each(free)).await;
    }

    async fn until(&self, state: State) {
        while self.cx.thread().state() != state {
            yield_now().await;
        }
    }
}

/// `for (..) synchronized (counter) { new Object(); counter.value++; }`
async fn count(me: Arc<JavaThread>, times: u64) {
    for _ in 0..times {
        let block = me.synchronized(COUNTER).await;
        let old = me.vm.fields[COUNTER].load_with(ReadMode::Plain);
        me.allocate().await;
        me.vm.fields[COUNTER].store_with(old + 1, WriteMode::Plain);
        drop(block);
        me.mutator.poll().await;
    }
    // A thread that has ended is no member, so no later collection would find its count.
    me.vm.collected.fetch_add(me.mutator.with_data(std::mem::take));
}

/// `synchronized (bell) { while (bell.value == 0) bell.wait(); }`
async fn await_bell(me: Arc<JavaThread>) -> Result<(), WaitError> {
    let _block = me.synchronized(BELL).await;
    while me.vm.fields[BELL].load_with(ReadMode::Plain) == 0 {
        me.object_wait(BELL, 0).await?;
    }
    Ok(())
}

async fn program(main: Arc<JavaThread>) {
    let vm = &main.vm;

    // It enters as JNI does, with no guard, and then awaits something that jmm knows nothing of.
    let (hog, hog_task) = JavaThread::start(vm, "hog", async |me| {
        me.cx.enter(me.vm.monitors.at(COUNTER)).await;
        sleep(AN_HOUR).await;
    });
    while vm.monitors.at(COUNTER).owner().is_none() {
        yield_now().await;
    }
    let counters = ["left", "right"].map(|name| JavaThread::start(vm, name, |me| count(me, 5000)));
    let (waiter, waiter_task) = JavaThread::start(vm, "waiter", await_bell);
    let (sleeper, sleeper_task) =
        JavaThread::start(vm, "sleeper", async |me| me.cx.sleep(sleep(AN_HOUR)).await);
    let (reader, reader_task) = JavaThread::start(vm, "reader", async |me| {
        me.cx.interruptible(std::future::pending::<u8>()).await
    });
    for (counter, _) in &counters {
        counter.until(State::Blocked).await;
    }
    waiter.until(State::Waiting).await;
    sleeper.until(State::TimedWaiting).await;

    let mut dump = main.mutator.stop_world(|_| ThreadDump::capture()).await;
    dump.label_keys(&vm.monitors, |&object| ["counter", "bell"][object]);
    println!("No await held up the stop. {dump}");

    let allocated = main.mutator.handshake(&hog.mutator.handle(), |allocated| *allocated).await;
    assert_eq!(allocated, Some(0));

    [&sleeper, &reader].iter().for_each(|thread| thread.interrupt());
    assert_eq!(sleeper_task.await.unwrap(), Err(Interrupted));
    assert_eq!(reader_task.await.unwrap(), Err(Interrupted));
    println!("A sleep and a read were interrupted.");

    hog_task.abort();
    for thread in [&hog, &counters[0].0, &counters[1].0] {
        assert_eq!(main.cx.join(thread.cx.thread(), SharedContext::NO_TIMER).await, Ok(true));
    }
    assert_eq!((vm.fields[COUNTER].load(), vm.collected.load()), (10_000, 10_000));
    println!("A cancelled thread gave up its lock, and two others counted to 10,000 under it.");

    let block = main.synchronized(BELL).await;
    vm.fields[BELL].store_with(1, WriteMode::Plain);
    main.notify_all(BELL).unwrap();
    drop(block);
    assert_eq!(waiter_task.await.unwrap(), Ok(()));
    assert!(vm.monitors.is_empty());
}

#[tokio::main]
async fn main() {
    let vm = Arc::new(Vm {
        world: World::with_member_data(),
        monitors: MonitorTable::new(),
        fields: Default::default(),
        collected: Volatile::new(0),
    });
    JavaThread::start(&vm, "main", program).1.await.unwrap();
}

#[test]
fn it_checks_its_own_results() {
    main();
}
