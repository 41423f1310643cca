//! Stopping one member: handshakes and suspensions. And who is to blame when a stop hangs.

use std::cell::Cell;
use std::future::pending;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicU8, Ordering::Relaxed};
use std::task::Poll::Ready;
use std::thread::scope;
use std::time::Duration;

use jmm::Volatile;
use jmm::raw::{Context, Header, jit};
use jmm::runtime::{
    Awaited, MemberHandle, Mutator, SharedContext, SharedMutator, StopTimeout, Suspended,
    ThreadDump, World,
};
use jmm::thread::{State, Thread};
use static_assertions::assert_impl_all;
use tokio_test::task::spawn;

use crate::support::{pin, until, until_state};

assert_impl_all!(MemberHandle<Cell<u8>>: Send, Sync, Clone);
assert_impl_all!(Suspended: Send, Sync);
assert_impl_all!(StopTimeout: std::error::Error, Send, Sync);

fn is_set(byte: *const u8) -> bool {
    // SAFETY: each caller passes the address of an atomic flag that is still there.
    unsafe { AtomicU8::from_ptr(byte.cast_mut()) }.load(Relaxed) != 0
}

#[test]
fn a_handshake_waits_for_its_targets_poll_and_wants_nobody_else() {
    let world = World::with_member_data();
    let [mut target, other] = [1, 2].map(|data| world.attach_with(data).leave());
    let handle = target.handle();
    let mut handshake = spawn(handle.handshake_async(|data| std::mem::replace(data, 7)));
    assert!(handshake.poll().is_pending());
    assert!(target.is_stop_requested() && is_set(target.poll_address()));
    assert!(!other.is_stop_requested() && !is_set(other.poll_address()));
    assert!(is_set(world.poll_address()), "code that polls the world's byte must come too");
    scope(|scope| {
        scope.spawn(|| target.poll());
        until("the target has stopped", || handshake.is_woken());
        assert_eq!(handshake.poll(), Ready(Some(1)));
    });
    assert!(!target.is_stop_requested() && !is_set(world.poll_address()));
    assert_eq!(*target.data(), 7);
}

#[test]
fn compiled_code_finds_the_polls_address_in_the_mutator() {
    let mutator = World::with_member_data().attach_with([0_u128; 3]).leave();
    let place = std::ptr::from_ref(&mutator).cast::<usize>();
    // SAFETY: the layout says that a pointer is there.
    let address = unsafe { *place.byte_offset(jit::LAYOUT.poll_address_offset as isize) };
    assert_eq!(address, mutator.poll_address().addr());
}

#[test]
fn a_target_may_detach_before_during_or_instead_of_its_handshake() {
    let (world, data) = (World::with_member_data(), Arc::new(()));
    let region = world.attach_with(Arc::clone(&data));
    let handle = region.handle();
    assert_eq!(handle.handshake(|it| (drop(region), Arc::strong_count(it)).1), Some(2));
    assert_eq!((Arc::strong_count(&data), handle.handshake(|_| ())), (1, None));
    assert!(handle.suspend().is_none());

    let mutator = world.attach_with(data).leave();
    let handle = mutator.handle();
    let mut handshake = spawn(handle.handshake_async(|_| ()));
    assert!(handshake.poll().is_pending());
    drop(mutator);
    assert!(handshake.is_woken());
    assert_eq!(handshake.poll(), Ready(None));
    drop(world.stop());
}

#[test]
fn a_thread_that_is_blocked_is_shaken_and_stays_blocked() {
    let (header, owner, mut cx) = (Header::new(), Context::new(), Context::new());
    let mut mutator = World::with_member_data().attach_with(3).leave();
    let (handle, thread) = (mutator.handle(), cx.thread().clone());
    header.enter(&owner);
    scope(|scope| {
        scope.spawn(|| mutator.enter(&mut cx, &header));
        until_state(&thread, State::Blocked);
        assert_eq!(handle.handshake(|data| (*data, thread.state())), Some((3, State::Blocked)));

        let suspended = handle.suspend();
        header.exit(&owner).unwrap();
        header.enter(&owner);
        header.exit(&owner).unwrap();
        assert!(header.owner().is_none(), "a suspended thread has taken a lock");
        drop(suspended);
    });
    assert!(header.is_held_by(&cx));
}

#[test]
fn suspensions_add_up_and_outlast_stops() {
    let world = World::new();
    let region = world.attach();
    let handle = region.handle();
    let stopped = world.stop();
    let mut suspensions = vec![handle.suspend(), handle.suspend()];
    drop(stopped);
    assert!(!is_set(world.poll_address()), "a suspension slows nobody down");
    let mut leaving = spawn(region.leave_async());
    while let Some(suspended) = suspensions.pop() {
        drop(world.stop());
        handle.handshake(|()| ()).unwrap();
        assert!(leaving.poll().is_pending());
        drop(suspended);
    }
    assert!(leaving.is_woken() && leaving.poll().is_ready());
}

#[test]
fn each_member_is_shaken_in_turn_while_the_others_can_run() {
    let world = World::with_member_data();
    let mut regions = Vec::from([1, 2, 3].map(|data| world.attach_with(data)));
    let (handles, mut seen) = (world.members(), Vec::new());
    world.handshake_each(|member, &mut data| {
        seen.push((member.clone(), data));
        if data == 1 {
            assert!(!regions.remove(1).leave().is_stop_requested());
        }
    });
    assert_eq!(seen, [(handles[0].clone(), 1), (handles[2].clone(), 3)]);
}

#[test]
fn a_call_that_would_wait_for_its_own_handshake_or_stop_panics_and_changes_nothing() {
    let world = World::new();
    let (target, other) = (world.attach(), world.attach());
    let refusal = |call: &dyn Fn()| {
        *catch_unwind(AssertUnwindSafe(call)).unwrap_err().downcast::<&str>().unwrap()
    };
    let calls: [&dyn Fn(); 4] = [
        &|| drop(world.stop()),
        &|| _ = target.handle().handshake(|()| ()),
        &|| _ = other.handle().handshake(|()| ()),
        &|| _ = world.attach().leave().collect(|_| ()),
    ];
    for call in calls {
        let message = target.handle().handshake(|()| refusal(call)).unwrap();
        assert!(message.contains("inside a handshake"));
        call();
    }
    assert!(world.attach().leave().stop_world(|| refusal(calls[1])).contains("its own stop"));
    let task = SharedMutator::new(world.attach());
    let message = tokio_test::block_on(task.run(async { refusal(calls[1]) }));
    assert!(message.contains("SharedMutator::handshake"));
    refusal(&|| _ = target.handle().handshake(|()| panic!("on purpose")));
    assert!(!target.leave().is_stop_requested());
}

#[test]
fn handshakes_stops_and_mutators_share_the_data_and_none_starves() {
    let (world, done) = (World::with_member_data(), Volatile::new(false));
    let counts: [Volatile<u64>; 6] = Default::default();
    let taken = Volatile::new(0);
    let take = |data: &mut u64| _ = taken.fetch_add(std::mem::take(data));
    let mutators = [0, 0].map(|data| world.attach_with(data));
    let handle = mutators[0].handle();
    let repeat = |index: usize, step: &mut dyn FnMut()| {
        pin(index);
        while !done.load() {
            step();
            counts[index].fetch_add(1);
        }
    };
    scope(|scope| {
        for (index, region) in mutators.into_iter().enumerate() {
            scope.spawn(move || {
                let mut mutator: Mutator<u64> = region.leave();
                repeat(index, &mut || {
                    *mutator.data_mut() += 1;
                    if index == 0 { mutator.poll() } else { mutator.safe_region(|| ()) }
                });
                take(mutator.data_mut());
            });
        }
        scope.spawn(|| repeat(2, &mut || _ = handle.handshake(take)));
        scope.spawn(|| repeat(3, &mut || world.handshake_each(|_, data| take(data))));
        scope.spawn(|| repeat(4, &mut || world.stop().members().for_each(take)));
        scope.spawn(|| repeat(5, &mut || drop(handle.suspend())));
        until("each has had its turns", || counts.iter().all(|count| count.load() > 100));
        done.store(true);
    });
    assert_eq!(taken.load(), counts[0].load() + counts[1].load());
}

/// On one OS thread, any call that blocked would hang.
#[tokio::test]
async fn tasks_shake_and_suspend_one_another_on_a_single_thread() {
    let world = World::with_member_data();
    let mutators = Arc::new([0; 8].map(|data| SharedMutator::new(world.attach_with(data))));
    let start = |me: usize| {
        let mutators = Arc::clone(&mutators);
        tokio::spawn(async move {
            let body = async {
                for other in mutators.iter() {
                    mutators[me].handshake(&other.handle(), |data| *data += 1).await.unwrap();
                    mutators[me].stop_world(|_| ()).await;
                }
            };
            mutators[me].run(body).await;
        })
    };
    let suspended = mutators[0].handle().suspend_async().await;
    let mut tasks: Vec<_> = (0..8).map(start).collect();
    for task in tasks.split_off(1) {
        task.await.unwrap();
    }
    assert!(world.stop().members().all(|data| *data == 7));
    drop(suspended);
    tasks.remove(0).await.unwrap();
    assert!(world.stop().members().all(|data| *data == 8));
}

/// It would never be polled again, so nobody would get the result that resumes it.
#[test]
fn a_task_that_suspends_itself_panics_and_stays_free() {
    let world = World::new();
    let (mutator, other) = (SharedMutator::new(world.attach()), world.attach());
    let me = mutator.handle();
    let refuses = |body: Pin<&mut dyn Future<Output = ()>>| {
        let mut task = spawn(mutator.run(body));
        let panic = catch_unwind(AssertUnwindSafe(|| (0..2).for_each(|_| _ = task.poll())));
        assert!(panic.unwrap_err().downcast::<&str>().unwrap().contains("can't suspend itself"));
    };
    refuses(std::pin::pin!(async { drop(me.suspend_async().await) }));
    refuses(std::pin::pin!(mutator.stop_world(|_| drop(me.suspend()))));
    let suspends_another = async { other.handle().suspend_async().await.is_some() };
    assert_eq!(spawn(mutator.run(suspends_another)).poll(), Ready(true));
}

#[test]
fn a_suspended_task_can_be_cancelled_on_the_thread_that_holds_the_suspension() {
    let mutator = SharedMutator::new(World::new().attach());
    let mut task = spawn(mutator.run(pending::<()>()));
    assert!(task.poll().is_pending());
    let suspended = mutator.handle().suspend();
    drop(task);
    let mut next = spawn(mutator.run(async {}));
    assert!(next.poll().is_pending());
    drop(suspended);
    assert!(next.poll().is_ready());
}

/// Tasks wait for the task ahead of them, whose turn has come. It is woken before or after it is suspended.
#[test]
fn a_suspended_task_keeps_no_other_from_a_free_lock() {
    for is_paused_first in [false, true] {
        let (world, header, owner) = (World::new(), Header::new(), Context::new());
        let [first, second] = [(); 2].map(|()| SharedContext::new(Context::new()));
        let mutator = SharedMutator::new(world.attach());
        header.enter(&owner);
        let mut ahead = spawn(mutator.run(first.enter(&header)));
        let mut behind = spawn(second.enter(&header));
        assert!(ahead.poll().is_pending() && behind.poll().is_pending());

        let stopped = is_paused_first.then(|| world.stop());
        header.exit(&owner).unwrap();
        assert!(!is_paused_first || ahead.poll().is_pending());
        let suspended = mutator.handle().suspend();
        drop(stopped);
        while !(behind.is_woken() && behind.poll().is_ready()) {
            assert!(ahead.is_woken() || behind.is_woken(), "it sleeps behind a free lock");
            assert!(!ahead.is_woken() || ahead.poll().is_pending());
        }
        second.exit(&header).unwrap();
        drop(suspended);
        assert!(ahead.is_woken() && ahead.poll().is_ready());
    }
}

#[test]
fn a_thousand_threads_that_have_ended_are_no_members() {
    let world = World::new();
    let start = |index: usize| {
        let cx = SharedContext::new(Context::new());
        let mutator = SharedMutator::for_thread(world.attach(), &cx);
        let mut task = spawn(cx.end_after(mutator.run(pending::<()>())));
        assert!(index.is_multiple_of(2) || task.poll().is_pending());
        assert_eq!(world.members()[0].info().thread.as_ref(), Some(cx.thread()));
        drop(task);
        (cx, mutator)
    };
    let _kept: Vec<_> = (0..1000).map(start).collect();
    assert_eq!(world.stop().members().len(), 0);
}

#[test]
fn a_stop_that_times_out_lists_those_that_never_came_and_lets_the_rest_go() {
    let world = World::new();
    let (_resting, nameless, named) = (world.attach(), world.attach(), world.attach());
    let named = std::thread::Builder::new().name("a\nb".into()).spawn(|| named.leave()).unwrap();
    let late = [std::thread::spawn(|| nameless.leave()), named].map(|it| it.join().unwrap());
    let error = world.stop_timeout(Duration::from_millis(1)).unwrap_err();
    assert_eq!(error.late_members(), late.each_ref().map(|it| it.handle().info()));
    assert!(error.to_string().ends_with(r#"reached by member 2; member 3, "a\nb""#), "{error}");
    assert!(!late[0].is_stop_requested());

    drop(late);
    let _stopped = world.stop_timeout(Duration::ZERO).unwrap();
    let error = world.stop_timeout(Duration::ZERO).unwrap_err();
    assert!(error.late_members().is_empty() && error.to_string().contains("an earlier stop"));
}

#[test]
fn a_dump_of_a_hung_stop_names_the_culprit() {
    let world = World::new();
    let cx = Context::start(&Thread::unstarted("culprit")).unwrap();
    let (culprit, region) = (world.attach().leave(), world.attach());
    culprit.handle().set_thread(cx.thread());
    let requester = jmm::thread::spawn(move || drop(world.stop()));
    until("the stop is requested", || culprit.is_stop_requested());
    let stopped = jmm::thread::spawn(move || drop(region.leave()));

    let awaits = |thread: &Thread| ThreadDump::capture().get(thread).unwrap().awaits;
    until("it has stopped", || awaits(stopped.thread()) == Some(Awaited::Resumption));
    let member = culprit.handle().info();
    until("it is found late", || ThreadDump::capture().late_members().contains(&member));
    assert_eq!(
        (awaits(requester.thread()), awaits(cx.thread())),
        (Some(Awaited::Safepoints), None)
    );
    let (text, id) = (ThreadDump::capture().to_string(), cx.thread().id());
    assert!(
        text.contains(&format!("\"culprit\" #{id} RUNNABLE\n    - has not reached a safepoint\n"))
    );
    assert!(text.contains(&format!("\n    member 1, \"culprit\" #{id}\n")), "{text}");

    drop(culprit);
    requester.join().and(stopped.join()).unwrap();
    assert!(!ThreadDump::capture().late_members().contains(&member));
}
