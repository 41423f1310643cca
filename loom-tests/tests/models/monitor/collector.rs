//! The hash, the age and the collector bits through every change of state; moving; dying.

use jmm::raw::{Claim, Context, Forward, Header};
use loom_tests::{Data, Model, race, thread};

races! {
    hash_beside_enter_and_exit {
        given [] race [A.enter A.exit] [B.hash] then [A.hash B.hash] gives ["A 1"];
        quick [fresh gated shared closed fat] reach [];
        long [biased] reach [];
        quick [biasing rebiasing] reach [Bias];
        quick [deflating] reach [Deflate];
        quick [big_ids] reach [Inflate Deflate];
    }
    hash_beside_hash {
        given [A.enter] race [A.hash] [B.hash] then [A.hash] gives [""];
        quick [fresh gated biased fat] reach [];
    }
    hash_beside_inflation {
        given [A.enter] race [B.begin_enter] [C.hash] then [C.hash A.exit B.block] gives ["B 1"];
        quick [fresh gated] reach [Inflate];
        quick [biased] reach [Revoke Inflate];
    }
    hash_beside_revocation {
        given [] race [A.hash] [B.enter] then [B.hash] gives ["B 1"];
        quick [biased closed] reach [Revoke];
        quick [big_rival] reach [Revoke Inflate];
    }
    hash_beside_wait {
        given [A.enter] race [A.wait_timed A.exit] [B.hash] then [A.hash] gives ["A timeout 1"];
        quick [fresh gated biased] reach [Inflate Deflate];
    }
    age_beside_enter_and_exit {
        given [] race [A.enter A.exit] [B.set_age] then [B.show_age] gives ["A 1, B age=7"];
        quick [fresh gated biased] reach [];
        quick [big_ids] reach [Inflate Deflate];
    }
    /// A change of a field between an exit and an enter must not cut the order between them.
    age_between_exit_and_enter {
        given [A.enter] race [A.exit] [C.set_age B.try_enter] then [C.show_age]
        gives ["B 1, C age=7", "B busy, C age=7"];
        quick [fresh gated] reach [];
        quick [biased] reach [Revoke];
        quick [deflating] reach [Deflate];
    }
    exactly_one_thread_marks {
        given [A.enter] race [A.mark A.exit] [B.mark] then [A.mark] gives ["A marked", "B marked"];
        quick [fresh gated biased] reach [];
        quick [deflating] reach [Deflate];
    }
}

/// The outcome is what the loser finds in the winner's copy.
#[test]
fn one_collector_forwards_and_the_other_sees_its_copy() {
    Model::threads(2).expect([(None, Some(4)), (Some(8), None)], || {
        let heap = (Header::new(), [Data::new(0), Data::new(0)]);
        let evacuate = |(header, copies): &(Header, [Data<usize>; 2]), address: usize| {
            copies[address / 8].set(address);
            // SAFETY: the only other call on the header is `forward`.
            match unsafe { header.forward(address) }.unwrap() {
                Forward::Won(_) => None,
                Forward::Lost(winner) => Some(copies[winner / 8].get()),
            }
        };
        race(heap, |heap| evacuate(heap, 4), move |heap| evacuate(heap, 8))
    });
}

/// An object's header, and room for two copies of the header and of the payload.
struct Heap(Header, [Data<Option<&'static Header>>; 2], [Data<usize>; 2]);

/// Copies the object to `address`, or returns what the winner's copy holds and its age.
fn copy_to(Heap(old, headers, payloads): &Heap, address: usize) -> Option<(usize, u8)> {
    // SAFETY: the only other call on the header is `claim`.
    match unsafe { old.claim() } {
        Claim::Won(claimed) => {
            payloads[address / 8].set(address);
            let install = |header| headers[address / 8].set(Some(Box::leak(Box::new(header))));
            claimed.publish(address, install).unwrap();
            None
        }
        Claim::Lost(winner) => {
            Some((payloads[winner / 8].get(), headers[winner / 8].get().unwrap().age()))
        }
    }
}

fn heap() -> Heap {
    let mut old = Header::new();
    old.set_age_mut(7).unwrap();
    Heap(old, [Data::new(None), Data::new(None)], [Data::new(0), Data::new(0)])
}

#[test]
fn one_collector_claims_and_the_other_sees_its_copy_and_header() {
    Model::threads(2).expect([(None, Some((4, 7))), (Some((8, 7)), None)], || {
        race(heap(), |heap| copy_to(heap, 4), |heap| copy_to(heap, 8))
    });
}

#[test]
fn claim_that_is_given_up_passes_to_the_other_collector() {
    Model::threads(2).expect([(true, None), (false, None)], || {
        let give_up = |heap: &Heap| {
            // SAFETY: as in `copy_to`.
            let claim = unsafe { heap.0.claim() };
            matches!(claim, Claim::Won(_)).then(|| heap.2[1].set(1)).is_some()
        };
        race(heap(), give_up, |heap| copy_to(heap, 8))
    });
}

/// Races `use_ticket` against `use_header`, for a lock that a third context holds. The outcome
/// is the number of fat monitors that are left once the header has gone.
fn ticket_beside(use_ticket: fn(jmm::raw::EnterTicket), use_header: fn(Header, &Context)) {
    Model::threads(2).expect([(1, 0)], move || {
        let (header, owner, mut queued) = (Header::new(), Context::new(), Context::new());
        header.enter(&owner);
        let ticket = header.begin_enter(&mut queued).expect("the lock is held");
        let other = thread::spawn(move || use_header(header, &owner));
        use_ticket(ticket);
        other.join().unwrap();
        (jmm::stats().inflations, jmm::stats().live_monitors)
    });
}

fn move_exit_and_die(header: Header, owner: &Context) {
    let moved = Box::new(header);
    moved.exit(owner).unwrap();
}

#[test]
fn ticket_is_served_when_its_object_dies_locked() {
    ticket_beside(|ticket| ticket.block(), |header, _| drop(header));
}

#[test]
fn ticket_is_served_when_its_object_moves_and_dies() {
    ticket_beside(|ticket| ticket.block(), move_exit_and_die);
}

#[test]
fn dropped_ticket_or_dying_object_frees_the_monitor() {
    ticket_beside(|ticket| drop(ticket), move_exit_and_die);
}
