//! Enter, try-enter and exit against each other, from every state.

races! {
    try_enter_beside_try_enter {
        given [] race [A.try_enter] [B.try_enter] then [] gives ["A 1, B busy", "A busy, B 1"];
        quick [fresh gated shared deflating fat table] reach [];
        quick [biasing rebiasing] reach [Bias];
        quick [biased closed half_closed reopening] reach [Revoke];
        quick [big_ids] reach [Inflate];
        quick [big_rival] reach [Revoke Inflate];
    }
    exit_beside_try_enter {
        given [A.enter] race [A.exit] [B.try_enter] then [] gives ["B busy", "B 1"];
        quick [fresh gated shared fat table] reach [];
        quick [biased closed half_closed rebiasing] reach [Revoke];
        quick [deflating] reach [Deflate];
        quick [big_ids] reach [Inflate Deflate];
        quick [big_rival] reach [Revoke Inflate];
    }
    /// `A` leaves the word as it found it, so `B` may swap a value that it read before `A` came.
    whole_turn_beside_try_enter {
        given [A.enter A.exit] race [A.try_enter A.release] [B.try_enter] then []
        gives ["A 1, B 2", "A 1, B busy", "A busy, B 1"];
        quick [shared fat] reach [];
        quick [biased closed] reach [Revoke];
        quick [shared_big_rival] reach [Inflate];
    }
    /// The same, when both have entered before. Only then does a thread take the inlined path.
    whole_turn_beside_inlined_try_enter {
        given [B.enter B.exit A.enter A.exit] race [A.try_enter A.release] [B.try_enter] then []
        gives ["A 1, B 2", "A 1, B busy", "A busy, B 1"];
        quick [shared sharing] reach [];
    }
    /// Nobody is stranded behind a free lock.
    exit_beside_enter {
        given [A.enter] race [A.exit] [B.enter] then [] gives ["B 1"];
        quick [fresh gated shared table spinning spinning_table spurious impatient] reach [Inflate];
        quick [biased closed big_rival] reach [Revoke Inflate];
        quick [fat spinning_fat] reach [];
        quick [deflating] reach [Deflate];
        quick [big_ids] reach [Inflate Deflate];
    }
    enter_beside_enter {
        given [] race [A.enter A.exit] [B.enter B.exit] then [] gives ["A 1, B 2", "A 2, B 1"];
        quick [fresh gated table spinning] reach [Inflate Deflate];
        long [shared big_ids] reach [Inflate Deflate];
        long [deflating] reach [Deflate];
        long [biasing rebiasing biased closed big_rival] reach [Revoke Inflate Deflate];
        quick [fat] reach [];
    }
    /// The owner barges in again while the other thread queues, wakes or is handed the lock.
    exit_and_return_beside_enter {
        given [A.enter] race [A.exit A.try_enter] [B.begin_enter B.try_ticket]
        then [A.release B.block] gives ["A 1, B 2", "A busy, B 1"];
        quick [fresh impatient table] reach [Inflate];
        long [biased] reach [Revoke Inflate];
        quick [fat] reach [];
    }
    owners_try_enter_succeeds_beside_inflation {
        given [A.enter] race [A.try_enter] [B.begin_enter] then [A.release B.block]
        gives ["A 1, B 2"];
        quick [fresh gated shared table] reach [Inflate];
        quick [biased closed] reach [Revoke Inflate];
        quick [fat deflating] reach [];
    }
    inner_exit_keeps_the_lock_beside_inflation {
        given [A.enter A.enter] race [A.exit] [B.begin_enter] then [A.holds A.exit B.block]
        gives ["A holds, B 1"];
        quick [fresh gated shared table] reach [Inflate];
        quick [biased closed] reach [Revoke Inflate];
        quick [fat deflating] reach [];
    }
    /// Both threads inflate the same word.
    depth_overflows_beside_inflation {
        given [A.enter_to_the_brim] race [A.enter] [B.begin_enter] then [A.release B.block]
        gives ["A 1, B 2"];
        quick [fresh gated] reach [Inflate];
        quick [biased] reach [Revoke Inflate];
    }
    owner_notifies_and_holds_beside_inflation {
        given [A.enter] race [A.notify A.holds] [B.begin_enter] then [A.exit B.block]
        gives ["A holds, B 1"];
        quick [fresh gated table] reach [Inflate];
        quick [biased] reach [Revoke Inflate];
    }
    strangers_exit_changes_nothing {
        given [] race [A.enter A.exit] [B.exit] then [] gives ["A 1, B refused"];
        quick [fresh gated biased fat table] reach [];
        quick [deflating] reach [Deflate];
        quick [big_ids] reach [Inflate Deflate];
    }
    /// `A` is the last owner, and in some starts still the gatekeeper.
    former_owners_exit_changes_nothing {
        given [A.enter A.exit] race [A.exit] [B.enter] then [] gives ["A refused, B 1"];
        quick [gated fat] reach [];
        quick [biased] reach [Revoke];
    }
    strangers_wait_and_notify_change_nothing {
        given [A.enter] race [A.exit] [B.wait B.notify B.holds] then []
        gives ["B refused refused lacks"];
        quick [fresh biased fat table] reach [];
        quick [deflating] reach [Deflate];
    }
    enter_ignores_an_interrupt {
        given [B.enter] race [B.interrupt_a B.exit] [A.enter] then [] gives ["A 1 flagged"];
        quick [fresh] reach [Inflate];
    }
    enter_keeps_the_permit {
        given [B.enter] race [B.unpark_a B.exit] [A.enter] then [A.take_permit] gives ["A 1 permit"];
        quick [fresh] reach [Inflate];
    }
    enter_grants_no_permit {
        given [B.enter] race [A.enter] [B.exit] then [A.take_permit] gives ["A 1"];
        quick [fresh] reach [Inflate];
    }
}
