//! A handshake has its target's data to itself, and a suspended member does not run. The checker
//! reports any two uses of a member's data that nothing orders.

// loom does not finish these.
#[cfg(shuttle)]
mod cancels;
#[cfg(shuttle)]
mod turns;

use jmm::runtime::{MemberHandle, Mutator, World};
use loom_tests::{Model, thread};

const MUTATE: u32 = 1;
const SHAKE: u32 = 5;

/// A member's data is a number. Each step appends a digit, so the number is the order of the steps.
fn step(steps: &mut u32, digit: u32) -> u32 {
    *steps = *steps * 10 + digit;
    *steps
}

fn shake(handle: &MemberHandle<u32>) -> Option<u32> {
    handle.handshake(|steps| step(steps, SHAKE))
}

/// What another thread does, given the world and the mutator's handle.
type Other = fn(&World<u32>, &MemberHandle<u32>);

/// Two steps of a mutator with `safepoint` between them, beside `others`. Then it stays in a safe region.
fn round(safepoint: fn(&mut Mutator<u32>), others: &[Other]) -> u32 {
    let world = World::with_member_data();
    let mut mutator = world.attach_with(0).leave();
    let handle = mutator.handle();
    let start = |&other: &Other| {
        let (world, handle) = (world.clone(), handle.clone());
        thread::spawn(move || other(&world, &handle))
    };
    let others: Vec<_> = others.iter().map(start).collect();
    step(mutator.data_mut(), MUTATE);
    safepoint(&mut mutator);
    step(mutator.data_mut(), MUTATE);
    mutator.safe_region(|| others.into_iter().for_each(|other| other.join().unwrap()));
    assert!(!mutator.is_stop_requested());
    *mutator.data_mut()
}

#[test]
fn a_handshake_comes_at_the_poll_or_afterwards() {
    Model::threads(2).expect([151, 115], || round(Mutator::poll, &[|_, it| _ = shake(it)]));
}

#[test]
fn a_handshake_beside_a_detach_runs_before_it_or_not_at_all() {
    Model::threads(2).expect([None, Some(15)], || {
        let mut mutator = World::with_member_data().attach_with(0).leave();
        let handle = mutator.handle();
        let sampler = thread::spawn(move || shake(&handle));
        step(mutator.data_mut(), MUTATE);
        drop(mutator.enter_safe_region());
        sampler.join().unwrap()
    });
}
