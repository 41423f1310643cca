//! Each test runs again in a child process, which alone is filtered.

#[path = "filter.rs"]
mod filter;

use std::os::unix::process::ExitStatusExt;
use std::process::{Command, Output};

use jmm::raw::{Context, Header};
use jmm::runtime::World;
use jmm::{LockState, Volatile, barrier};
use seccompiler::{SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompRule};

use crate::support::{bias, has_bias, held_in, until};

const IS_CHILD: &str = "JMM_SANDBOX_CHILD";

/// Runs `body` in a child process, with a function that refuses it the calls that match `rules`
/// from then on. `None` in the child itself, and where the test cannot run.
fn in_a_child(rules: Vec<SeccompRule>, body: fn(refuse: &dyn Fn())) -> Option<Output> {
    let Some(filter) = filter::refusing_membarrier(rules).filter(|_| has_bias()) else {
        println!("skipped: this process has no seccomp, or no heavy fence to lose");
        return None;
    };
    if std::env::var_os(IS_CHILD).is_some() {
        // SAFETY: the request takes no pointer. It keeps an abort from leaving a core file.
        unsafe { libc::prctl(libc::PR_SET_DUMPABLE, libc::c_ulong::MIN) };
        body(&|| seccompiler::apply_filter_all_threads(&filter).unwrap());
        return None;
    }
    let test = std::thread::current().name().expect("the harness names each thread").to_owned();
    let mut child = Command::new(std::env::current_exe().unwrap());
    Some(child.args(["--exact", &test]).env(IS_CHILD, "1").output().unwrap())
}

#[track_caller]
fn assert_passed(child: Option<Output>) {
    if let Some(child) = child {
        let report = String::from_utf8_lossy(&child.stdout);
        assert!(child.status.success() && report.contains(" 1 passed"), "{child:?}");
    }
}

/// Uses a lock for long enough to earn a bias, and takes it away from its owner.
fn assert_locks_work_unbiased() {
    let (header, owner, mut other) = (Header::new(), Context::new(), Context::new());
    let fences = jmm::stats().heavy_fences;
    for _ in 0..100_000 {
        header.enter(&owner);
        header.exit(&owner).unwrap();
    }
    header.enter(&owner);
    assert_eq!(header.state(), LockState::Thin);
    let ticket = header.begin_enter(&mut other).unwrap();
    header.exit(&owner).unwrap();
    ticket.block();
    assert_eq!(jmm::stats().heavy_fences, fences);
}

#[test]
fn refusal_from_the_start_leaves_locks_thin_and_fat() {
    assert_passed(in_a_child(Vec::new(), |refuse| {
        refuse();
        assert_locks_work_unbiased();
    }));
}

#[test]
fn refusal_of_the_fence_but_not_of_registering_leaves_locks_thin_and_fat() {
    let fence = libc::MEMBARRIER_CMD_PRIVATE_EXPEDITED.cast_unsigned().into();
    let is_fence = SeccompCondition::new(0, SeccompCmpArgLen::Dword, SeccompCmpOp::Eq, fence);
    assert_passed(in_a_child(vec![SeccompRule::new(vec![is_fence.unwrap()]).unwrap()], |refuse| {
        refuse();
        assert_locks_work_unbiased();
    }));
}

#[test]
fn refusal_after_a_bias_aborts_and_names_the_switch() {
    let child = in_a_child(Vec::new(), |refuse| {
        let (header, owner) = (Header::new(), Context::new());
        bias(&header, &owner);
        refuse();
        header.enter(&Context::new());
    });
    if let Some(child) = child {
        assert_eq!(child.status.signal(), Some(libc::SIGABRT), "{child:?}");
        let message = String::from_utf8_lossy(&child.stderr);
        assert!(message.contains("JMM_NO_BIAS=1") && message.contains("jmm::disable_bias()"));
    }
}

#[test]
fn refusal_after_disable_bias_is_safe_even_for_locks_that_are_biased() {
    assert_passed(in_a_child(Vec::new(), |refuse| {
        let (free, [one, other, mut late]) = (Header::new(), [(); 3].map(|()| Context::new()));
        bias(&free, &one);
        let held = held_in(LockState::Biased, &other);
        jmm::disable_bias();
        refuse();
        assert!(free.try_enter(&other));
        let ticket = held.begin_enter(&mut late).unwrap();
        held.exit(&other).unwrap();
        ticket.block();
        assert_locks_work_unbiased();
    }));
}

#[test]
fn refusal_after_disable_bias_is_safe_for_a_world_that_exists_already() {
    assert_passed(in_a_child(Vec::new(), |refuse| {
        let world = World::new();
        jmm::disable_bias();
        refuse();
        assert_eq!(world.attach().leave().stop_world(|| "stopped"), "stopped");
        assert!(!barrier::prepare_heavy());
    }));
}

#[test]
fn refusal_after_disable_bias_is_safe_while_other_threads_use_the_fence() {
    assert_passed(in_a_child(Vec::new(), |refuse| {
        let (world, done) = (World::new(), Volatile::new(false));
        let rounds = [(); 2].map(|()| Volatile::new(0_u64));
        let let_both_run = || {
            for count in &rounds {
                let goal = count.load() + 20;
                until("a thread has gone on", || count.load() >= goal);
            }
        };
        std::thread::scope(|scope| {
            for count in &rounds {
                scope.spawn(|| {
                    let mut mutator = world.attach().leave();
                    while !done.load() {
                        mutator.safe_region(barrier::heavy);
                        mutator.stop_world(|| count.fetch_add(1));
                    }
                });
            }
            let_both_run();
            jmm::disable_bias();
            refuse();
            let_both_run();
            done.store(true);
        });
    }));
}
