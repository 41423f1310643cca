//! A context that ends with a lock held.

races! {
    end_beside_try_enter {
        given [A.enter A.enter] race [A.end] [B.try_enter] then [] gives ["B 1", "B busy"];
        quick [fresh gated biased fat table borrowing] reach [];
        quick [deflating] reach [Deflate];
    }
    end_beside_enter {
        given [A.enter] race [A.end] [B.enter] then [] gives ["B 1"];
        quick [fresh gated table spinning recycling] reach [Inflate];
        quick [biased] reach [Revoke Inflate];
        quick [fat] reach [];
    }
    end_beside_a_task {
        given [A.enter B.begin_enter] race [A.end] [B.await_ticket] then [] gives ["B 1"];
        quick [fresh table impatient] reach [];
    }
    end_beside_a_timeout {
        given [A.enter B.begin_enter] race [A.end] [B.block_timed] then [] gives ["B 1", "B busy"];
        quick [fresh table] reach [Deflate];
    }
    notifier_ends_in_place_of_its_exit {
        given [B.enter B.begin_wait A.enter] race [A.notify A.end] [B.block] then [] gives ["B notified 1"];
        quick [fresh conditional] reach [];
    }
    end_hands_the_lock_to_a_ticket_whose_turn_has_come {
        given [A.enter B.begin_enter B.poll_ticket] race [A.end C.try_enter] [B.await_ticket] then []
        gives ["B 1, C busy"];
        quick [impatient impatient_table] reach [];
    }
    /// Nobody sleeps, so it is the thread that tries to enter that releases the lock.
    release_for_an_ended_owner_hands_the_lock_on {
        given [A.enter B.begin_enter B.try_ticket] race [A.end C.try_enter] [B.block] then []
        gives ["B 1, C busy"];
        quick [impatient impatient_table] reach [];
    }
    /// The sleeper comes to depend on an owner that has never taken the monitor's own lock.
    barger_ends_ahead_of_the_successor {
        given [A.enter B.begin_enter] race [A.exit C.try_enter C.end] [B.block] then []
        gives ["B 1, C busy", "B 2, C 1"];
        search [fresh] reach [];
    }
    /// The monitor's request is still in the record of `A`, whose id `C` may get.
    new_owner_ends_under_the_id_of_an_earlier_one {
        given [A.enter B.begin_enter B.poll_ticket A.exit]
        race [A.end] [C.restart C.try_enter C.end] [B.await_ticket] then []
        gives ["B 1, C busy", "B 2, C 1"];
        search [recycling] reach [];
    }
    /// The same. The lock is free as soon as `C` has ended, however far `A` has got.
    end_releases_at_once_beside_the_end_of_an_earlier_owner {
        given [A.enter B.begin_enter B.poll_ticket A.exit]
        race [A.end] [C.restart C.enter B.poll_ticket C.end B.try_ticket] then []
        gives ["B 2, C 1"];
        quick [recycling] reach [];
    }
    /// The same, where `A` gives its record back at its exit.
    new_owner_ends_under_a_borrowed_id {
        given [A.enter B.begin_enter B.poll_ticket A.exit C.enter] race [C.end] [B.await_ticket] then []
        gives ["B 1"];
        quick [borrowing recycling] reach [];
    }
    /// The id is free once `Y` has released the lock, and `Z` may take the lock under it.
    release_beside_a_try_enter_under_the_same_id {
        given [X.enter X.end] race [Y.ask_for_owner] [Z.restart Z.try_enter] then [] gives ["Z 1"];
        quick [recycling] reach [];
        search [recycling_big_ids] reach [Inflate Deflate];
    }
    release_by_a_third_thread_orders_the_end_before_enter {
        given [A.enter] race [A.end] [B.ask_for_owner] [C.try_enter] then [] gives ["C 1", "C busy"];
        search [fresh] reach [];
    }
    end_beside_two_enters {
        given [A.enter] race [A.end] [B.enter B.end] [C.enter C.exit] then []
        gives ["B 1, C 2", "B 2, C 1"];
        search [fresh] reach [Inflate Deflate];
    }
}
