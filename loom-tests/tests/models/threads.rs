//! Start, interrupt, park, sleep, join and termination.

use std::sync::Arc;
use std::time::Duration;

use jmm::model::configure;
use jmm::raw::{Context, Starting};
use jmm::thread::{JoinError, State, Thread};
use jmm::{Interrupted, Volatile};
use loom_tests::executor::cancel;
use loom_tests::{Data, Model, thread};

/// A model has no clock: any timeout can fire whenever the thread would block.
const TIMEOUT: Duration = Duration::from_secs(1);

/// Two threads, each with its context, and plain data that the other one writes first of all.
struct Pair {
    me: Context,
    other: Thread,
    data: Arc<Data<u8>>,
}

impl Pair {
    /// The data, if `ordered` says that the write happens-before now. loom checks that it does.
    fn read_if(&self, ordered: bool) -> Option<u8> {
        ordered.then(|| self.data.get())
    }

    fn has_permit(&mut self) -> bool {
        cancel(self.me.park_async()).is_some()
    }
}

/// Races `mine` against a thread that writes 1, calls `other` with my handle, and ends.
/// `after` sees the result once both have finished.
fn race_then<R, O>(
    other: fn(&Thread),
    mine: fn(&mut Pair) -> R,
    after: fn(R, &mut Pair) -> O,
) -> O {
    let (me, cx, data) = (Context::new(), Context::new(), Arc::new(Data::new(0)));
    let (handle, written) = (me.thread().clone(), Arc::clone(&data));
    let mut pair = Pair { me, other: cx.thread().clone(), data };
    let racer = thread::spawn(move || {
        written.set(1);
        other(&handle);
        drop(cx);
    });
    let result = mine(&mut pair);
    racer.join().unwrap();
    after(result, &mut pair)
}

fn race<R>(other: fn(&Thread), mine: fn(&mut Pair) -> R) -> R {
    race_then(other, mine, |result, _| result)
}

/// As [`race`], and adds whether the interrupt flag is set at the end.
fn race_for_flag<R>(other: fn(&Thread), mine: fn(&mut Pair) -> R) -> (R, bool) {
    race_then(other, mine, |result, pair| (result, pair.me.interrupted()))
}

/// As [`race`], and adds whether there is a permit at the end.
fn race_for_permit<R>(other: fn(&Thread), mine: fn(&mut Pair) -> R) -> (R, bool) {
    race_then(other, mine, |result, pair| {
        pair.me.interrupted();
        (result, pair.has_permit())
    })
}

fn just_end(_: &Thread) {}

fn park_and_read(pair: &mut Pair) -> u8 {
    pair.me.park(None);
    pair.data.get()
}

fn sleep_and_read(pair: &mut Pair) -> Option<u8> {
    pair.read_if(pair.me.sleep(TIMEOUT).is_err())
}

fn join_and_read(pair: &mut Pair) -> Option<u8> {
    pair.read_if(pair.me.join(&pair.other, None).unwrap())
}

/// Declares a two-thread model for each `name: expected => body`.
macro_rules! models {
    ($($(#[$doc:meta])* $name:ident: $expected:expr => $body:expr;)*) => {$(
        $(#[$doc])*
        #[test]
        fn $name() {
            Model::threads(2).expect($expected, || $body);
        }
    )*};
}

models! {
    interrupt_happens_before_is_interrupted: [(None, true), (Some(1), true)] =>
        race_for_flag(Thread::interrupt, |pair| pair.read_if(pair.me.thread().is_interrupted()));
    interrupt_happens_before_test_and_clear: [(None, true), (Some(1), false)] =>
        race_for_flag(Thread::interrupt, |pair| pair.read_if(pair.me.interrupted()));
    interrupt_happens_before_sleep_fails_and_clears_it: [(None, true), (Some(1), false)] =>
        race_for_flag(Thread::interrupt, sleep_and_read);
    interrupt_ends_a_park_and_stays_set: [(1, true)] => race_for_flag(Thread::interrupt, park_and_read);
    interrupt_ends_a_join_and_is_cleared: [(Some(1), false)] => race_for_flag(Thread::interrupt, |pair| {
        pair.read_if(pair.me.join(Context::new().thread(), None) == Err(Interrupted))
    });
    /// Two interrupts that both come before the clearing count as one. A later one is never lost.
    test_and_clear_is_one_step: [((), false), ((), true)] => race_for_flag(Thread::interrupt, |pair| {
        pair.me.thread().interrupt();
        assert!(pair.me.interrupted());
    });

    unpark_happens_before_park_returns: [(1, false)] => race_for_permit(Thread::unpark, park_and_read);
    park_outlasts_a_spurious_wake_up: [(1, false)] => {
        configure(|settings| settings.spurious_wakeups = settings.step_by_step.into());
        race_for_permit(Thread::unpark, park_and_read)
    };
    /// A permit is left only if the park came between the two.
    permits_do_not_add_up: [(1, false, false), (1, true, false)] => race_then(
        |me| (0..2).for_each(|_| me.unpark()),
        park_and_read,
        |seen, pair| (seen, pair.has_permit(), pair.has_permit()),
    );
    timed_park_takes_the_permit_or_leaves_it: [((), false), ((), true)] =>
        race_for_permit(Thread::unpark, |pair| pair.me.park(Some(TIMEOUT)));
    sleep_keeps_the_permit: [(None, true)] => race_for_permit(Thread::unpark, sleep_and_read);
    join_keeps_the_permit: [(Some(1), true)] => race_for_permit(Thread::unpark, join_and_read);
    interrupted_sleep_grants_no_permit: [(None, false), (Some(1), false)] =>
        race_for_permit(Thread::interrupt, sleep_and_read);

    end_happens_before_join_which_grants_no_permit: [(Some(1), false)] =>
        race_for_permit(just_end, join_and_read);
    end_happens_before_a_timed_join_succeeds: [None, Some(1)] =>
        race(just_end, |pair| pair.read_if(pair.me.join(&pair.other, Some(TIMEOUT)).unwrap()));
    end_happens_before_is_alive_is_false: [None, Some(1)] =>
        race(just_end, |pair| pair.read_if(!pair.other.is_alive()));
    end_happens_before_the_state_is_terminated: [None, Some(1)] =>
        race(just_end, |pair| pair.read_if(pair.other.state() == State::Terminated));
    join_beside_interrupt_and_end_loses_neither: [(true, true), (false, false)] =>
        race_for_flag(Thread::interrupt, |pair| pair.me.join(&pair.other, None).is_ok());

    spawn_happens_before_the_body_and_the_body_before_join: [2] => {
        let data = Arc::new(Data::new(0));
        let shared = Arc::clone(&data);
        data.set(1);
        let child = jmm::thread::spawn(move || shared.set(shared.get() + 1));
        jmm::thread::join(child.thread()).unwrap();
        data.get()
    };
    interrupted_join_returns_the_handle: [(false, true), (true, false)] => {
        let me = jmm::thread::current();
        let failed = match jmm::thread::spawn(move || me.interrupt()).join() {
            Err(JoinError::Interrupted(child)) => child.join().is_ok(),
            joined => joined.map(|()| false).unwrap(),
        };
        (failed, jmm::thread::interrupted())
    };
    /// The winner's writes happen-before the refusal of the loser.
    only_one_start_succeeds: [(None, Some(0)), (Some(1), None)] => {
        let (unstarted, data) = (Thread::unstarted("t"), Arc::new([Data::new(9), Data::new(9)]));
        let start = move |me: usize| {
            data[me].set(me);
            let cx = Context::start(&unstarted);
            (cx.is_err().then(|| data[1 - me].get()), cx)
        };
        let again = start.clone();
        let other = thread::spawn(move || again(1));
        let (mine, theirs) = (start(0), other.join().unwrap());
        (mine.0, theirs.0)
    };
}

const NEVER_BOTH_MISS: [(bool, bool); 3] = [(false, true), (true, false), (true, true)];

/// A thread's flag and its life are volatile in Java. So if one thread does `change` and reads a
/// volatile, while another writes that and looks for the change, they cannot both miss.
fn falls_in_the_one_order<S: 'static>(
    set_up: fn() -> (S, Thread),
    change: fn(S, &Thread) -> Option<Context>,
    changed: fn(&Thread) -> bool,
) {
    Model::threads(2).expect(NEVER_BOTH_MISS, move || {
        let (state, handle) = set_up();
        let ((seen, _still_running), noticed) = loom_tests::race(
            (handle, Volatile::new(false)),
            |(handle, flag)| {
                let cx = change(state, handle);
                (flag.load(), cx)
            },
            move |(handle, flag)| {
                flag.store(true);
                changed(handle)
            },
        );
        (seen, noticed)
    });
}

fn running() -> (Context, Thread) {
    let cx = Context::new();
    let handle = cx.thread().clone();
    (cx, handle)
}

#[test]
fn an_interrupt_is_a_volatile_write() {
    let interrupt = |cx, handle: &Thread| {
        handle.interrupt();
        Some(cx)
    };
    falls_in_the_one_order(running, interrupt, Thread::is_interrupted);
}

#[test]
fn clearing_an_interrupt_is_a_volatile_write() {
    let interrupted = || {
        let (cx, handle) = running();
        handle.interrupt();
        (cx, handle)
    };
    let clear = |cx: Context, _: &Thread| cx.interrupted().then_some(cx);
    falls_in_the_one_order(interrupted, clear, |handle| !handle.is_interrupted());
}

#[test]
fn testing_and_clearing_an_interrupt_is_a_volatile_read() {
    Model::threads(2).expect(NEVER_BOTH_MISS, || {
        let (cx, handle) = running();
        let look = |flag: &Volatile<bool>| (flag.store(true), cx.interrupted()).1;
        loom_tests::race(Volatile::new(false), look, move |flag| {
            (handle.interrupt(), flag.load()).1
        })
    });
}

#[test]
fn an_unpark_is_a_volatile_write() {
    Model::threads(2).expect(NEVER_BOTH_MISS, || {
        let (mut cx, handle) = running();
        let look = |flag: &Volatile<bool>| {
            flag.store(true);
            cancel(cx.park_async()).is_some()
        };
        loom_tests::race(Volatile::new(false), look, move |flag| {
            handle.unpark();
            flag.load()
        })
    });
}

#[test]
fn a_start_is_a_volatile_write() {
    let start = |(), handle: &Thread| Context::start(handle).ok();
    falls_in_the_one_order(|| ((), Thread::unstarted("t")), start, Thread::is_alive);
}

#[test]
fn undoing_a_start_is_a_volatile_write() {
    let starting = || {
        let handle = Thread::unstarted("t");
        (Starting::new(&handle).unwrap(), handle)
    };
    falls_in_the_one_order(starting, |_, _| None, |handle| !handle.is_alive());
}

#[test]
fn an_end_is_a_volatile_write() {
    falls_in_the_one_order(running, |_, _| None, |handle| !handle.is_alive());
}

#[test]
fn interrupt_happens_before_a_third_thread_sees_it() {
    Model::threads(3).expect([None, Some(1)], || {
        race(Thread::interrupt, |pair| {
            let (me, data) = (pair.me.thread().clone(), Arc::clone(&pair.data));
            thread::spawn(move || me.is_interrupted().then(|| data.get())).join().unwrap()
        })
    });
}

#[test]
fn end_wakes_every_joiner() {
    Model::threads(3).beyond_loom().expect([[1, 1]], || {
        let (ending, data) = (Context::new(), Arc::new(Data::new(0)));
        let joiners = [(); 2].map(|()| {
            let (cx, target, data) = (Context::new(), ending.thread().clone(), Arc::clone(&data));
            thread::spawn(move || (cx.join(&target, None).map(|_| data.get()), cx))
        });
        data.set(1);
        drop(ending);
        joiners.map(|joiner| joiner.join().unwrap().0.unwrap())
    });
}
