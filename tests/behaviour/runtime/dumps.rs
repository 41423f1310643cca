//! Thread dumps. Other tests' threads are in them too, so each test looks only at its own.

use std::thread::scope;
use std::time::Duration;

use jmm::Volatile;
use jmm::raw::{Context, EnterTicket, Header, Lock, MonitorTable};
use jmm::runtime::{ClassInit, ThreadDump};
use jmm::thread::{self, State, Thread};
use tokio_test::task;

use crate::support::{held_in, held_states, pin, until_state};

fn named(name: &str) -> Context {
    Context::start(&Thread::unstarted(name)).unwrap()
}

fn handles(contexts: &[Context]) -> Vec<Thread> {
    contexts.iter().map(|cx| cx.thread().clone()).collect()
}

/// The cycles that any of `threads` is in.
fn cycles_among(threads: &[Thread]) -> Vec<Vec<Thread>> {
    let dump = ThreadDump::capture();
    dump.deadlocks().iter().filter(|cycle| threads.contains(&cycle[0])).cloned().collect()
}

/// Has each context hold a lock of its own, and queue for that of the one that `wants` names.
fn tangle(
    contexts: &mut [Context],
    wants: impl Fn(usize) -> Option<usize>,
) -> (Vec<EnterTicket<'_>>, Vec<Header>) {
    let locks: Vec<_> = contexts.iter().map(|_| Header::new()).collect();
    locks.iter().zip(&*contexts).for_each(|(lock, cx)| lock.enter(cx));
    let queue = |(index, cx)| locks[wants(index)?].begin_enter(cx);
    (contexts.iter_mut().enumerate().filter_map(queue).collect(), locks)
}

#[test]
fn runnable_sleeping_and_parked_threads_are_listed_and_ended_ones_are_not() {
    let (runnable, ended) = (named("runnable"), named("ended").thread().clone());
    let sleeper = thread::spawn(|| thread::sleep(Duration::MAX));
    let parked = thread::spawn(thread::park);
    until_state(sleeper.thread(), State::TimedWaiting);
    until_state(parked.thread(), State::Waiting);
    let dump = ThreadDump::capture();
    sleeper.thread().interrupt();
    parked.thread().interrupt();
    let state = |thread| dump.get(thread).map(|info| (info.state, info.monitor));
    assert_eq!(state(runnable.thread()), Some((State::Runnable, None)));
    assert_eq!(state(sleeper.thread()), Some((State::TimedWaiting, None)));
    assert_eq!(state(parked.thread()), Some((State::Waiting, None)));
    assert_eq!(state(&ended), None);
    assert!(dump.threads().is_sorted_by_key(|info| info.thread.id()));
}

#[test]
fn blocked_and_waiting_threads_show_their_monitor_and_its_owner() {
    let mut contexts = ["owner", "blocked", "wait\n\"er"].map(named);
    let [o, b, w] = contexts.each_ref().map(|cx| cx.thread().id());
    let ([owner, blocked, waiter], table) = (&mut contexts, MonitorTable::<u8>::new());
    table.enter(7, waiter);
    let _waiting = table.at(7).begin_wait(waiter).unwrap();
    table.enter(7, owner);
    let _entering = table.at(7).begin_enter(blocked).unwrap();
    let (text, id) = (ThreadDump::capture().to_string(), table.at(7).monitor_id().unwrap());
    for entry in [
        format!("\"owner\" #{o} RUNNABLE\n    - locked <{id}>\n"),
        format!("\"blocked\" #{b} BLOCKED\n    - waiting to lock <{id}>, held by \"owner\" #{o}\n"),
        format!(
            "\"wait\\n\\\"er\" #{w} WAITING\n    - waiting on <{id}>, held by \"owner\" #{o}\n"
        ),
    ] {
        assert!(text.contains(&entry), "no {entry} in {text}");
    }
}

#[test]
fn a_thread_that_ended_holding_a_wanted_lock_is_listed() {
    static LOCK: jmm::Monitor<()> = jmm::Monitor::new(());
    let owner = jmm::thread::spawn(|| std::mem::forget(LOCK.lock()));
    let ended = owner.thread().clone();
    owner.join().unwrap();
    let blocked = jmm::thread::spawn(|| drop(LOCK.lock_interruptibly())).thread().clone();
    crate::support::until_state(&blocked, State::Blocked);
    let dump = ThreadDump::capture();
    blocked.interrupt();
    assert_eq!(dump.get(&blocked).unwrap().owner.as_ref(), Some(&ended));
    assert_eq!(dump.get(&ended).unwrap().state, State::Terminated);
}

#[test]
fn each_cycle_is_reported_once_without_the_threads_behind_it() {
    let mut contexts = [(); 8].map(|()| Context::new());
    let threads = handles(&contexts);
    let wants = [Some(3), Some(2), Some(3), Some(1), Some(5), Some(4), Some(7), None];
    let _tangle = tangle(&mut contexts, |index| wants[index]);
    assert_eq!(cycles_among(&threads), [&threads[1..4], &threads[4..6]]);
    assert!(ThreadDump::capture().to_string().contains("Found a deadlock of 3 threads:"));
}

#[test]
fn a_cycle_of_thousands_is_found_and_goes_when_one_ticket_does() {
    const THREADS: usize = 3000;
    let mut contexts: Vec<_> = (0..THREADS).map(|_| Context::new()).collect();
    let threads = handles(&contexts);
    let (mut tickets, _locks) = tangle(&mut contexts, |index| Some((index + 1) % THREADS));
    assert!(cycles_among(&threads) == [&threads[..]]);
    tickets.pop();
    assert!(cycles_among(&threads).is_empty());
}

#[test]
fn a_waiter_whose_monitor_can_never_be_free_is_deadlocked() {
    let (outer, inner) = (Header::new(), Header::new());
    let mut contexts = [Context::new(), Context::new()];
    let threads = handles(&contexts);
    let [waiter, other] = &mut contexts;
    outer.enter(waiter);
    inner.enter(waiter);
    let _waiting = inner.begin_wait(waiter).unwrap();
    inner.enter(other);
    let _entering = outer.begin_enter(other);
    assert_eq!(cycles_among(&threads), [&threads[..]]);
}

/// Each thread takes the two locks in either order, but a third lock keeps the orders apart.
#[test]
fn threads_that_cannot_deadlock_are_never_reported() {
    let (locks, done) = (&[(); 2].map(|()| Header::new()), &Volatile::new(false));
    let (phase, contexts) = (&std::sync::RwLock::new(0), [(); 4].map(|()| Context::new()));
    let threads = handles(&contexts);
    let nest = |core, cx: Context| {
        pin(core);
        while !done.load() {
            let first = phase.read().unwrap();
            let order = [&locks[*first], &locks[1 - *first]];
            order.iter().for_each(|lock| lock.enter(&cx));
            // Long enough for another thread to give up spinning, unless all are held up elsewhere.
            let nobody_queues = |_: &u32| threads.iter().all(|it| it.state() != State::Blocked);
            (0..200).take_while(nobody_queues).for_each(|_| std::thread::yield_now());
            std::thread::yield_now();
            order.iter().for_each(|lock| lock.exit(&cx).unwrap());
            drop(first);
            *phase.write().unwrap() ^= 1;
        }
    };
    scope(|scope| {
        for (core, cx) in contexts.into_iter().enumerate() {
            scope.spawn(move || nest(core, cx));
        }
        let mut sound = true;
        let mut blocked = 0;
        while sound && blocked < 20 {
            let dump = ThreadDump::capture();
            for info in threads.iter().filter_map(|thread| dump.get(thread)) {
                sound &= (info.state == State::Blocked) == info.monitor.is_some();
                sound &= dump.deadlocks().iter().all(|cycle| !cycle.contains(&info.thread));
                blocked += usize::from(info.monitor.is_some());
            }
        }
        done.store(true);
        assert!(sound);
    });
}

#[test]
fn a_lock_tells_its_owner_and_depth_in_every_state_and_stays_in_it() {
    let (cx, table) = (Context::new(), MonitorTable::new());
    let depth = |lock: &dyn Lock| lock.owner().map(|owner| (owner.thread, owner.depth));
    for state in held_states() {
        let header = held_in(state, &cx);
        header.enter(&cx);
        assert_eq!((depth(&header), header.state()), (Some((cx.thread().clone(), 2)), state));
        (0..2).for_each(|_| header.exit(&cx).unwrap());
        assert_eq!(header.owner(), None);
    }
    assert_eq!(depth(&table.at(7)), None);
    (0..100).for_each(|_| table.enter(7, &cx));
    assert_eq!(depth(&table.at(7)), Some((cx.thread().clone(), 100)));
}

#[test]
fn a_cycle_through_a_class_a_join_and_a_monitor_is_found_and_labelled() {
    let mut contexts = ["user", "clinit", "worker"].map(named);
    let (threads, class, lock) = (handles(&contexts), ClassInit::new(), Header::new());
    let [u, c, w] = contexts.each_ref().map(|cx| cx.thread().id());
    let [user, clinit, worker] = &mut contexts;
    lock.enter(user);
    let initializer = class.begin(clinit).unwrap().unwrap();
    let mut waiting = task::spawn(class.begin_async(user));
    let mut joining = task::spawn(clinit.join_async(&threads[2]));
    assert!(waiting.poll().is_pending() && joining.poll().is_pending());
    let _entering = lock.begin_enter(worker);
    assert_eq!(cycles_among(&threads), [&threads[..]]);

    let (mut dump, id) = (ThreadDump::capture(), lock.monitor_id().unwrap());
    dump.label_class(&class, "Main");
    dump.label_monitor(Some(id), "a\n\"b\" #1");
    let text = dump.to_string();
    for line in [
        format!("#{u} is waiting for a class \"Main\", being initialised by \"clinit\" #{c}\n"),
        format!("#{c} is joining \"worker\" #{w}\n"),
        format!("#{w} is waiting to lock <{id}> \"a\\n\\\"b\\\" #1\", held by \"user\" #{u}\n"),
        format!("- locked <{id}> \"a\\n"),
    ] {
        assert!(text.contains(&line), "no {line} in {text}");
    }

    // The waiter has not run since, but it will.
    initializer.finish();
    assert!(cycles_among(&threads).is_empty());
}

#[test]
fn a_join_that_will_give_up_makes_no_cycle() {
    let mut contexts = [Context::new(), Context::new()];
    let threads = handles(&contexts);
    let [one, two] = &mut contexts;
    let mut first = task::spawn(one.join_async(&threads[1]));
    let mut timed = task::spawn(two.join_until(&threads[0], std::future::pending::<()>()));
    assert!(first.poll().is_pending() && timed.poll().is_pending());
    assert_eq!(ThreadDump::capture().get(&threads[1]).unwrap().needs.as_ref(), Some(&threads[0]));
    assert!(cycles_among(&threads).is_empty());
    drop(timed);
    let mut second = task::spawn(two.join_async(&threads[0]));
    assert!(second.poll().is_pending());
    assert_eq!(cycles_among(&threads), [&threads[..]]);
    threads[0].interrupt();
    assert!(cycles_among(&threads).is_empty());
}

#[test]
fn a_parked_thread_shows_its_blocker_and_a_table_its_keys() {
    let mut contexts = ["parked", "owner", "blocked"].map(named);
    let (threads, table) = (handles(&contexts), MonitorTable::new());
    let [parked, owner, blocked] = &mut contexts;
    threads[0].set_blocker(Some("queue\n".into()));
    assert!(!ThreadDump::capture().to_string().contains("queue"));
    let mut parking = task::spawn(parked.park_async());
    assert!(parking.poll().is_pending());
    (0..1000).for_each(|key| table.enter(key, owner));
    let _entering = table.at(777).begin_enter(blocked);
    let mut dump = ThreadDump::capture();
    dump.label_keys(&table, |&key| key);
    let label = |index: usize| dump.awaited_label(dump.get(&threads[index]).unwrap());
    assert_eq!([0, 1, 2].map(label), [Some("queue\n"), None, Some("777")]);
    assert!(dump.to_string().contains(" WAITING\n    - parked for \"queue\\n\"\n"));
}

#[test]
fn only_a_cycle_of_blocked_threads_is_a_monitor_deadlock() {
    let (left, right) = (Header::new(), Header::new());
    let (mut one, mut two) = (Context::new(), Context::new());
    let both = [one.thread().clone(), two.thread().clone()];
    let found = || {
        let dump = ThreadDump::capture();
        (dump.deadlocks().contains(&both.to_vec()), dump.monitor_deadlocks().any(|it| it == both))
    };
    left.enter(&one);
    right.enter(&one);
    let _waiting = right.begin_wait(&mut one).unwrap();
    right.enter(&two);
    let entering = left.begin_enter(&mut two);
    assert_eq!(found(), (true, false));
    drop(entering);
    right.notify(&two).unwrap();
    let _entering = left.begin_enter(&mut two);
    assert_eq!(found(), (true, true));
}
