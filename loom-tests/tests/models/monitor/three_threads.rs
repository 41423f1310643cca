//! Races that need three threads or more.

races! {
    exit_beside_two_try_enters {
        given [A.enter] race [A.exit] [B.try_enter] [C.try_enter] then []
        gives ["B 1, C busy", "B busy, C 1", "B busy, C busy"];
        quick [fresh gated fat] reach [];
        quick [biased] reach [Revoke];
        search [deflating] reach [Deflate];
    }
    exit_beside_two_inflations {
        given [A.enter] race [A.exit] [B.begin_enter] [C.begin_enter]
        then [B.release C.release B.try_ticket B.release C.try_ticket C.release B.block]
        gives ["B 1, C 2", "B 2, C 1"];
        search [fresh] reach [Inflate];
        search [biased] reach [Revoke Inflate];
    }
    queue_of_two_drains {
        given [A.enter B.begin_enter C.begin_enter] race [A.exit] [B.block B.exit] [C.block C.exit]
        then [] gives ["B 1, C 2", "B 2, C 1"];
        search [fresh] reach [Deflate];
    }
    /// `B` stops for good once it is ready, as at a safepoint, perhaps with `C` asleep behind it.
    ready_ticket_passes_the_wake_up_on {
        given [A.enter B.begin_enter C.begin_enter] race [A.exit] [B.block_until_ready] [C.block C.exit]
        then [] gives ["C 1"];
        search [fresh] reach [];
    }
    /// The same, when the lock has been handed to `B`.
    ready_heir_passes_the_wake_up_on {
        given [A.enter B.begin_enter B.try_ticket C.begin_enter]
        race [A.exit] [B.block_until_ready] [C.block C.exit] then [] gives ["C 1"];
        search [impatient] reach [];
    }
    /// The exit wakes both waiters at once, if they are asleep by then.
    notify_all_beside_two_sleepers {
        given [A.enter A.begin_wait C.enter C.begin_wait B.enter]
        race [A.block A.exit] [B.notify_all B.exit] [C.block C.exit] then []
        gives ["A notified 1, C notified 2", "A notified 2, C notified 1"];
        search [fresh conditional impatient] reach [Deflate];
    }
    /// The oldest waiter is the heir, and the other is woken with it.
    fair_exit_after_notify_all {
        given [A.enter A.begin_wait C.enter C.begin_wait B.enter]
        race [A.block A.exit] [B.notify_all B.exit_fair] [C.block C.exit] then []
        gives ["A notified 1, C notified 2", "A notified 2, C notified 1"];
        search [fresh] reach [Deflate];
    }
    /// `A` is still queued when `C` is notified. Where threads spin, one that is not asleep yet is woken at once.
    notify_behind_an_earlier_notification {
        given [A.enter A.begin_wait C.enter C.begin_wait B.enter]
        race [A.block A.exit] [C.block C.exit] [B.notify B.notify_all B.exit] then []
        gives ["A notified 1, C notified 2", "A notified 2, C notified 1"];
        search [fresh spinning] reach [Deflate];
    }
    /// `A` and `C` sleep in a crowd. Waking `A` disturbs `C`, who must still get its own notification.
    interrupt_in_a_crowd_leaves_the_other_waiter_reachable {
        given [B.enter B.begin_wait A.enter A.begin_wait C.enter C.begin_wait]
        race [A.block A.notify_all A.exit] [D.interrupt_a] [C.block] then []
        gives ["A interrupted 1, C notified 2"];
        search [fresh] reach [];
    }
    barging_beside_the_successor {
        given [A.enter B.begin_enter] race [A.exit] [B.block] [C.try_enter C.release] then []
        gives ["B 1, C busy", "B 2, C 1"];
        search [fresh impatient] reach [];
    }
    fair_exit_beside_its_heir_and_a_rival {
        given [A.enter B.begin_enter B.poll_ticket] race [A.exit_fair] [B.try_ticket] [C.try_enter]
        then [B.block] gives ["B 1, C busy"];
        search [fresh] reach [];
    }
    three_enters {
        given [] race [A.enter A.exit] [B.enter B.exit] [C.enter C.exit] then []
        gives [
            "A 1, B 2, C 3", "A 1, B 3, C 2", "A 2, B 1, C 3",
            "A 2, B 3, C 1", "A 3, B 1, C 2", "A 3, B 2, C 1",
        ];
        search [table] reach [Inflate Deflate];
    }
    exit_beside_two_enters {
        given [A.enter] race [A.exit] [B.enter B.exit] [C.enter C.exit] then []
        gives ["B 1, C 2", "B 2, C 1"];
        search [fresh] reach [Inflate Deflate];
        search [fat] reach [];
    }
    hash_beside_exit_and_inflation {
        given [A.enter] race [A.exit] [B.begin_enter] [C.hash] then [B.block C.hash] gives ["B 1"];
        search [gated] reach [Inflate];
        search [biased] reach [Revoke Inflate];
    }
    deflation_by_a_third_thread_orders_exit_before_enter {
        given [C.enter C.begin_wait A.enter] race [A.exit] [B.try_enter] [C.cancel] then []
        gives ["B 1", "B busy"];
        search [fresh] reach [Deflate];
    }
    cancelled_hand_off_orders_exit_before_enter {
        given [A.enter B.begin_enter A.exit A.enter B.try_ticket]
        race [A.exit] [B.drop_ticket] [C.try_enter] then [C.release C.enter] gives ["C 1 2", "C busy 1"];
        quick [impatient] reach [Deflate];
    }
    /// `C` waits behind `A`, and is notified exactly when `A` is not.
    notify_beside_interrupt {
        given [A.enter A.begin_wait C.enter C.begin_wait B.enter]
        race [A.block A.exit] [B.notify B.exit] [D.interrupt_a] then [C.try_ticket]
        gives ["A notified 1 flagged", "A interrupted 1, C notified 2"];
        long [fresh] reach [];
    }
    notify_beside_a_timeout_and_a_second_waiter {
        given [A.enter A.begin_wait C.enter C.begin_wait B.enter]
        race [A.block_timed A.notify A.exit] [B.notify B.exit] [C.block C.exit] then []
        gives ["A notified 1, C notified 2", "A timeout 1, C notified 2", "A timeout 2, C notified 1"];
        search [fresh] reach [Deflate];
    }
    slot_reuse_beside_exit_and_try_enter {
        given [A.enter] race [A.exit] [B.try_enter] [X.enter] then [] gives ["B 1, X 1", "B busy, X 1"];
        long [recycling_big_ids] reach [Inflate Deflate];
    }
    slot_reuse_beside_two_enters {
        given [A.enter] race [A.exit X.enter X.begin_wait] [B.enter B.exit] [C.try_enter C.release] then []
        gives ["B 1, C 2, X 1", "B 1, C busy, X 1", "B 2, C 1, X 1"];
        search [recycling] reach [Inflate Deflate];
    }
    record_reuse_beside_two_enters {
        given [A.enter] race [A.exit A.end] [B.enter B.exit] [C.restart C.enter C.exit] then []
        gives ["B 1, C 2", "B 2, C 1"];
        search [recycling] reach [Inflate Deflate];
        search [recycling_biased] reach [Revoke Inflate Deflate];
    }
    exit_beside_two_spinners {
        given [A.enter B.allow_spins] race [A.exit] [B.enter B.exit] [C.enter C.exit] then []
        gives ["B 1, C 2", "B 2, C 1"];
        search [fresh] reach [Inflate Deflate];
    }
    revocation_beside_inflation_and_a_wait {
        given [A.enter] race [A.wait A.exit] [B.enter B.notify B.exit] [C.enter C.exit] then []
        gives ["A notified 2, B 1, C 3", "A notified 3, B 1, C 2", "A notified 3, B 2, C 1"];
        large [biased] reach [Revoke Inflate Deflate];
    }
    /// Two are queued already, and a third comes.
    four_threads_and_a_queue {
        given [A.enter B.begin_enter C.begin_enter]
        race [A.exit] [B.block B.exit] [C.block C.exit] [D.enter D.exit] then []
        gives [
            "B 1, C 2, D 3", "B 1, C 3, D 2", "B 2, C 1, D 3",
            "B 2, C 3, D 1", "B 3, C 1, D 2", "B 3, C 2, D 1",
        ];
        large [fresh] reach [Deflate];
    }
    four_threads_on_one_lock {
        given [A.enter] race [A.exit] [B.enter B.exit] [C.enter C.exit] [D.enter D.exit] then []
        gives [
            "B 1, C 2, D 3", "B 1, C 3, D 2", "B 2, C 1, D 3",
            "B 2, C 3, D 1", "B 3, C 1, D 2", "B 3, C 2, D 1",
        ];
        huge [fat] reach [];
    }
}
