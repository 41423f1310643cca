//! Forwarding, marking, moving and reclaiming headers.

use std::sync::Arc;
use std::time::Duration;

use jmm::LockState::{self, Biased, Fat, Thin};
use jmm::raw::{Context, Forward, Header};
use jmm::runtime::World;
use loom_tests::{Data, Model};

use super::race;

/// A header that `cx` holds once, in `state`.
fn held(state: LockState, cx: &Context) -> Header {
    let header = Header::new();
    if state == Biased {
        jmm::model::configure(|settings| {
            let tuning = &mut settings.tuning;
            (tuning.review_period, tuning.first_reviews, tuning.bias_streak) = (1, 0, 1);
        });
        header.enter(cx);
        header.exit(cx).unwrap();
    }
    header.enter(cx);
    if state == Fat {
        header.wait(cx, Some(Duration::from_nanos(1))).unwrap();
    }
    assert_eq!(header.state(), state);
    header
}

/// Moves a header that no other thread is calling.
fn move_away(old: &Header) -> Header {
    // SAFETY: each caller's other thread has only a ticket, or is stopped.
    let Ok(Forward::Won(new)) = (unsafe { old.forward(8) }) else { panic!("the claim was lost") };
    new
}

fn no_monitor_is_left() -> bool {
    jmm::stats().live_monitors == 0
}

/// An object, and each of two collector threads' copy of its field.
struct Evacuation {
    old: Header,
    copies: [Data<u32>; 2],
}

impl Evacuation {
    /// Returns the copy that the thread ends up using, and the header if it won.
    fn evacuate(&self, mine: usize) -> (usize, Option<Header>) {
        self.copies[mine].set(7);
        // SAFETY: the other thread only forwards.
        let (copy, header) = match unsafe { self.old.forward(mine * 8) }.unwrap() {
            Forward::Won(header) => (mine, Some(header)),
            Forward::Lost(address) => (address / 8, None),
        };
        assert_eq!(self.copies[copy].get(), 7);
        (copy, header)
    }
}

fn claims_race_for(state: LockState) {
    Model::threads(2).expect([(0, 0), (1, 1)], move || {
        let cx = Context::new();
        let old = held(state, &cx);
        let hash = old.identity_hash(&cx);
        let object = Arc::new(Evacuation { old, copies: Default::default() });
        let (first, second) = race(&object, |it| it.evacuate(0), |it| it.evacuate(1));
        let new = first.1.xor(second.1).expect("exactly one winner");
        assert_eq!((new.state(), new.identity_hash(&cx)), (state, hash));
        new.exit(&cx).unwrap();
        assert!(no_monitor_is_left());
        (first.0, second.0)
    });
}

fn moves_under_its_stopped_owner(state: LockState) {
    struct Object {
        old: Header,
        new: Data<Option<&'static Header>>,
    }
    Model::threads(2).expect([false, true], move || {
        let (world, cx) = (World::new(), Context::new());
        let (mut mutator, mut collector) = (world.attach().leave(), world.attach());
        let object = Arc::new(Object { old: held(state, &cx), new: Data::new(None) });
        let relock = |object: &Object| {
            object.old.enter(&cx);
            mutator.poll();
            let moved = object.new.get();
            moved.unwrap_or(&object.old).exit(&cx).unwrap();
            drop(mutator);
            moved.is_some()
        };
        let (moved_early, new) = race(&object, relock, move |object| {
            let _stopped = collector.stop_world();
            let new: &Header = Box::leak(Box::new(move_away(&object.old)));
            object.new.set(Some(new));
            new
        });
        assert_eq!(new.state(), state);
        new.exit(&cx).unwrap();
        assert!(!new.is_held_by(&cx) && no_monitor_is_left());
        moved_early
    });
}

macro_rules! in_each_lock_state {
    ($($module:ident: $state:expr),*) => {$(
        mod $module {
            use super::*;

            #[test]
            fn one_claim_wins_and_publishes_its_copy() {
                claims_race_for($state);
            }

            #[test]
            fn an_object_moves_under_its_stopped_owner() {
                moves_under_its_stopped_owner($state);
            }
        }
    )*};
}

in_each_lock_state!(thin: Thin, biased: Biased, fat: Fat);

#[test]
fn of_two_markers_one_finds_the_mark_clear() {
    Model::threads(2).expect([(0, 1), (1, 0)], || {
        let (owner, one, two) = (Context::new(), Context::new(), Context::new());
        let mark = |header: &Header, cx: &Context| header.update_collector_bits(cx, |_| 1).unwrap();
        let header = Arc::new(held(Biased, &owner));
        let (first, (second, _two)) =
            race(&header, |header| mark(header, &one), move |header| (mark(header, &two), two));
        header.exit(&owner).unwrap();
        (first, second)
    });
}

#[test]
fn a_biased_exit_does_not_erase_a_new_age() {
    Model::threads(2).expect([(3, false)], || {
        let (owner, collector) = (Context::new(), Context::new());
        let header = Arc::new(held(Biased, &owner));
        let age = |header: &Header| header.set_age(3, &collector).unwrap();
        let ((), owner) = race(&header, age, |header| header.exit(&owner).map(|()| owner).unwrap());
        (header.age(), header.is_held_by(&owner))
    });
}

#[test]
fn an_object_moves_while_a_thread_is_blocked_on_it() {
    Model::threads(2).expect([1], || {
        let (owner, mut cx) = (Context::new(), Context::new());
        let object = Arc::new((held(Thin, &owner), Data::new(0)));
        let ticket = object.0.begin_enter(&mut cx).unwrap();
        let (value, (new, _owner)) = race(
            &object,
            |(_, field)| {
                ticket.block();
                field.get()
            },
            |(old, field)| {
                let new = move_away(old);
                field.set(1);
                new.exit(&owner).unwrap();
                (new, owner)
            },
        );
        new.exit(&cx).unwrap();
        assert!(no_monitor_is_left());
        value
    });
}

#[test]
fn an_object_moves_while_a_thread_waits_on_it() {
    // Whether the wait timed out, and whether the notifier got the lock.
    Model::threads(2).expect([(false, true), (true, true), (true, false)], || {
        let (notifier, mut cx) = (Context::new(), Context::new());
        let old = Arc::new(held(Thin, &cx));
        let ticket = old.begin_wait(&mut cx).unwrap();
        let (outcome, (new, entered, _notifier)) = race(
            &old,
            |_| ticket.block(Some(Duration::from_secs(1))).unwrap(),
            |old| {
                let new = move_away(old);
                let entered = new.try_enter(&notifier);
                assert_eq!(new.notify(&notifier).and(new.exit(&notifier)).is_ok(), entered);
                (new, entered, notifier)
            },
        );
        new.exit(&cx).unwrap();
        assert!(no_monitor_is_left());
        (outcome.timed_out(), entered)
    });
}

/// An object dies held, while `finish` deals with a ticket for it.
fn reclaim_beside(finish: fn(jmm::raw::EnterTicket<'_>)) -> bool {
    let (owner, mut cx) = (Context::new(), Context::new());
    let mut header = held(Thin, &owner);
    let ticket = header.begin_enter(&mut cx).unwrap();
    let sweep = move |(): &()| {
        header.reclaim();
        header
    };
    let ((), header) = race(&Arc::new(()), |()| finish(ticket), sweep);
    header.to_bits() == 0 && no_monitor_is_left()
}

#[test]
fn reclaiming_releases_a_blocked_thread_and_the_monitor() {
    Model::threads(2).expect([true], || reclaim_beside(|ticket| ticket.block()));
}

#[test]
fn reclaiming_beside_a_dropped_ticket_frees_the_monitor_once() {
    Model::threads(2).expect([true], || reclaim_beside(|ticket| drop(ticket)));
}

#[test]
fn reclaiming_beside_the_owners_end_frees_its_id_once() {
    Model::threads(2).expect([[true, false]], || {
        jmm::model::configure(|settings| settings.tuning.recycle = true);
        let owner = Context::new();
        let mut header = held(Thin, &owner);
        let held_by_owner = header.to_bits();
        race(&Arc::new(()), |()| header.reclaim(), |()| drop(owner));
        let heirs = [Context::new(), Context::new()];
        heirs.each_ref().map(|heir| held(Thin, heir).to_bits() == held_by_owner)
    });
}
