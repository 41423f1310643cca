//! What can be checked without a JVM.

use std::collections::HashSet;
use std::mem::discriminant;

use anyhow::Result;

use crate::native::{Api, Native, Raw, Typed};
use crate::play::{Driver, Fault, play};
use crate::rules::World;
use crate::script::Action::{self, *};
use crate::script::{Index, Kind, Meeting, READ, Script, Step, Timeout, WRITE};

const WAIT: Action = Wait(0, Timeout::None);

fn script(kind: Kind, steps: &[(Index, Action)]) -> Script {
    let step = |(&(thread, action), number)| Step { number, thread, action };
    let monitors = match kind {
        Kind::ReadWrite => 2,
        Kind::Synchronisers => 0,
        _ => 1,
    };
    Script { kind, threads: 3, monitors, steps: steps.iter().zip(1..).map(step).collect() }
}

/// Every view that the rules allow after `steps`.
fn endings(kind: Kind, steps: &[(Index, Action)]) -> Vec<String> {
    let script = script(kind, steps);
    let worlds = script.steps.iter().fold(vec![World::new(&script)], |worlds, &step| {
        worlds.iter().flat_map(|world| world.after(step)).collect()
    });
    worlds.iter().map(World::view).collect()
}

#[test]
fn a_notify_may_pick_either_waiter_but_a_conditions_picks_the_first() {
    let steps = [(0, Enter(0)), (0, WAIT), (1, Enter(0)), (1, WAIT), (2, Enter(0)), (2, Notify(0))];
    let allowed = ["2:BLOCKED 4:WAITING 6:RUNNABLE:ok:1", "2:WAITING 4:BLOCKED 6:RUNNABLE:ok:1"];
    assert_eq!(endings(Kind::Monitors, &steps), allowed);
    assert_eq!(endings(Kind::Conditions, &steps), allowed[..1]);
}

#[test]
fn a_threads_end_releases_every_level_of_its_monitor() {
    let steps = [(0, Enter(0)), (0, Enter(0)), (1, Enter(0)), (0, End)];
    assert_eq!(endings(Kind::Monitors, &steps), ["4:TERMINATED 3:RUNNABLE:ok:1 0:RUNNABLE:ok:0"]);
}

#[test]
fn only_a_nested_read_passes_a_waiting_writer() {
    let steps = [(0, Enter(READ)), (1, Enter(WRITE)), (2, Enter(READ)), (0, Enter(READ))];
    assert_eq!(endings(Kind::ReadWrite, &steps), ["4:RUNNABLE:ok:10 2:NEXT_WRITER 3:BLOCKED"]);
}

#[test]
fn a_downgrade_lets_an_earlier_reader_in_and_may_let_a_later_one() {
    let steps = [(0, Enter(WRITE)), (1, Enter(READ)), (2, Enter(WRITE)), (0, Downgrade)];
    assert_eq!(
        endings(Kind::ReadWrite, &steps),
        ["4:RUNNABLE:ok:10 2:RUNNABLE:ok:10 3:NEXT_WRITER"]
    );
    let steps = [(0, Enter(WRITE)), (2, Enter(WRITE)), (1, Enter(READ)), (0, Downgrade)];
    let allowed = [
        "4:RUNNABLE:ok:10 3:RUNNABLE:ok:10 2:NEXT_WRITER",
        "4:RUNNABLE:ok:10 3:BLOCKED 2:NEXT_WRITER",
    ];
    assert_eq!(endings(Kind::ReadWrite, &steps), allowed);
}

#[test]
fn only_an_untimed_try_takes_a_permit_ahead_of_a_larger_request() {
    let calls = [
        Meeting::Acquire(2, Timeout::None),
        Meeting::Acquire(1, Timeout::Zero),
        Meeting::TryAcquire(1),
    ];
    let steps = Vec::from_iter(calls.map(Meet).into_iter().enumerate());
    assert_eq!(
        endings(Kind::Synchronisers, &steps),
        ["1:WAITING 2:RUNNABLE:false: 3:RUNNABLE:true:"]
    );
}

#[test]
fn either_blocked_thread_may_enter() {
    let steps = [(0, Enter(0)), (1, Enter(0)), (2, Enter(0)), (0, Exit(0))];
    let allowed =
        ["4:RUNNABLE:ok:0 2:RUNNABLE:ok:1 3:BLOCKED", "4:RUNNABLE:ok:0 2:BLOCKED 3:RUNNABLE:ok:1"];
    assert_eq!(endings(Kind::Monitors, &steps), allowed);
}

#[test]
fn a_seed_gives_one_script_and_the_seeds_give_every_action() {
    assert_eq!(Script::generate(7), Script::generate(7));
    let steps = (0..50).flat_map(|seed| Script::generate(seed).steps);
    let kind = |step: Step| match step.action {
        Meet(call) => Err(discriminant(&call)),
        action => Ok(discriminant(&action)),
    };
    assert_eq!(steps.map(kind).collect::<HashSet<_>>().len(), 17 + 14);
}

fn follows_the_rules<A: Api>() {
    for seed in 0..40 {
        let trace = play(&mut Native::<A>::new(), &Script::generate(seed)).unwrap();
        assert!(trace.fault.is_none(), "script {seed}:\n{trace}");
    }
}

#[test]
fn headers_and_contexts_follow_the_rules() {
    follows_the_rules::<Raw>();
}

#[test]
fn typed_monitors_and_threads_follow_the_rules() {
    follows_the_rules::<Typed>();
}

/// jmm with a fault: its notify does nothing.
struct Deaf(Native<Raw>);

impl Driver for Deaf {
    fn start(&mut self, script: &Script) -> Result<()> {
        self.0.start(script)
    }

    fn take(&mut self, step: Step, allowed: &[String]) -> Result<String> {
        let Notify(_) = step.action else { return self.0.take(step, allowed) };
        let looks = std::mem::replace(&mut self.0.looks, 100);
        let seen = self.0.take(Step { action: Sleep(Timeout::None), ..step }, allowed);
        self.0.looks = looks;
        seen
    }

    fn skip(&mut self) -> Result<()> {
        self.0.skip()
    }

    fn finish(&mut self) -> Result<bool> {
        self.0.finish()
    }
}

#[test]
fn a_lost_notification_is_a_fault_and_is_not_excused_as_spurious() {
    let script = script(
        Kind::Monitors,
        &[(0, Enter(0)), (0, WAIT), (1, Enter(0)), (1, Notify(0)), (1, Exit(0))],
    );
    let trace = play(&mut Deaf(Native::new()), &script).unwrap();
    let allowed = vec!["2:BLOCKED 4:RUNNABLE:ok:1 0:RUNNABLE:ok:0".to_owned()];
    assert_eq!(trace.fault, Some(Fault::NotAllowed(allowed)));
    assert!(!trace.may_be_spurious());
}
