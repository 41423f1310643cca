//! Handshakes beside safe regions, stops and one another.

use super::*;

pub const COLLECT: u32 = 9;

pub fn collect(world: &World<u32>) {
    world.stop().members().for_each(|steps| _ = step(steps, COLLECT));
}

pub fn history(handle: &MemberHandle<u32>) -> u32 {
    handle.handshake(|steps| *steps).unwrap()
}

/// The requester may find its target paused, and then issues no fence.
#[test]
fn a_handshake_that_spins_first_needs_no_fence_for_a_paused_target() {
    for safepoint in [Mutator::poll, |it: &mut Mutator<u32>| it.safe_region(|| ())] {
        Model::threads(2).expect([151, 115], move || {
            jmm::model::configure(|settings| settings.spins = 1);
            round(safepoint, &[|_, it| _ = shake(it)])
        });
    }
}

#[test]
fn a_handshake_comes_in_the_safe_region_or_afterwards() {
    for heavy_fence in [true, false] {
        Model::threads(2).expect([151, 115], move || {
            jmm::model::configure(|settings| settings.heavy_fence = heavy_fence);
            round(|it| it.safe_region(|| ()), &[|_, it| _ = shake(it)])
        });
    }
}

/// 1551 is missing: a mutator that was held at its poll runs before the next handshake.
#[test]
fn a_mutator_gets_on_between_two_handshakes() {
    Model::threads(2)
        .expect([1515, 1155], || round(Mutator::poll, &[|_, it| _ = (shake(it), shake(it))]));
}

/// The other member never polls, so the stop hangs until the handshake is over.
#[test]
fn a_handshake_waits_for_no_other_member_even_in_a_hung_stop() {
    Model::threads(2).expect([59], || {
        let world = World::with_member_data();
        let (target, other) = (world.attach_with(0), world.attach_with(0).leave());
        let collector = thread::spawn(move || collect(&world));
        shake(&target.handle());
        drop(other);
        collector.join().unwrap();
        history(&target.handle())
    });
}

#[test]
fn a_handshake_and_a_stop_or_another_handshake_take_turns() {
    let others: [(Other, _); 2] =
        [(|it, _| collect(it), [59, 95]), (|_, it| _ = it.handshake(|it| step(it, 2)), [52, 25])];
    for (other, expected) in others {
        Model::threads(2).expect(expected, move || {
            let world = World::with_member_data();
            let target = world.attach_with(0);
            let handle = target.handle();
            let other = thread::spawn(move || other(&world, &handle));
            shake(&target.handle());
            other.join().unwrap();
            history(&target.handle())
        });
    }
}

#[test]
fn two_mutators_shake_each_other() {
    Model::threads(2).expect([(15, 15)], || {
        let world = World::with_member_data();
        let [one, two] = [0, 0].map(|data| world.attach_with(data).leave());
        let [to_one, to_two] = [one.handle(), two.handle()];
        let run = |mut me: Mutator<u32>, other: MemberHandle<u32>| {
            step(me.data_mut(), MUTATE);
            let region = me.enter_safe_region();
            (shake(&other).unwrap(), region)
        };
        let other = thread::spawn(move || run(two, to_one));
        let (here, _attached) = run(one, to_two);
        (here, other.join().unwrap().0)
    });
}

/// 1915 is missing: the end of the stop does not let it run.
#[test]
fn a_suspended_member_stays_so_through_a_stop_and_a_handshake() {
    Model::threads(2).expect([1951, 1195], || {
        let debug = |world: &World<u32>, handle: &MemberHandle<u32>| {
            let _suspended = handle.suspend().unwrap();
            collect(world);
            shake(handle);
        };
        round(Mutator::poll, &[debug])
    });
}

#[test]
fn a_stop_that_times_out_names_the_member_and_lets_it_go() {
    Model::threads(2).expect([11, 191, 119], || {
        let try_to_stop = |world: &World<u32>, handle: &MemberHandle<u32>| match world
            .stop_timeout(std::time::Duration::from_secs(1))
        {
            Ok(mut stopped) => stopped.members().for_each(|steps| _ = step(steps, COLLECT)),
            Err(error) => assert_eq!(error.late_members(), [handle.info()]),
        };
        round(Mutator::poll, &[try_to_stop])
    });
}

#[test]
#[ignore = "long"]
fn a_mutator_a_handshake_and_a_stop_never_overlap() {
    Model::threads(3).only_step_by_step().expect([1159, 1195, 1519, 1591, 1915], || {
        round(Mutator::poll, &[|_, it| _ = shake(it), |it, _| collect(it)])
    });
}

#[test]
#[ignore = "long"]
fn a_mutator_and_two_handshakes_never_overlap() {
    Model::threads(3).only_step_by_step().expect([1155, 1515], || {
        round(Mutator::poll, &[|_, it| _ = shake(it), |_, it| _ = shake(it)])
    });
}
