//! Wait against notify, interrupt and timeout.

races! {
    /// The waiter runs only after the notifier's exit, which `Actor::exit` checks.
    wait_beside_notify {
        given [A.enter] race [A.wait] [B.enter B.notify B.exit] then [] gives ["A notified 2, B 1"];
        quick [fresh gated shared table impatient conditional] reach [Inflate];
        search [spinning spurious] reach [Inflate];
        quick [biased closed big_rival] reach [Revoke Inflate];
        quick [deflating big_ids] reach [];
    }
    guarded_wait_beside_notify {
        given [] race [A.enter A.wait_if_first] [B.enter B.notify_all B.exit] then []
        gives ["A 1 notified 3, B 2", "A 2, B 1"];
        quick [table] reach [Inflate];
        long [fresh] reach [Inflate];
        long [biased] reach [Revoke Inflate];
    }
    wait_releases_and_restores_every_level {
        given [A.enter A.enter] race [A.begin_wait] [B.try_enter]
        then [B.release A.block_timed A.exit A.holds]
        gives ["A timeout 1 holds, B busy", "A timeout 2 holds, B 1"];
        quick [fresh gated shared biased closed table] reach [Inflate];
        quick [fat deflating] reach [];
    }
    /// It is an exit and an enter, unless `B` has queued first.
    wait_of_no_time_beside_enter {
        given [A.enter] race [A.wait_no_time A.exit] [B.enter B.exit] then []
        gives ["A timeout 1, B 2", "A timeout 2, B 1"];
        search [fresh] reach [Inflate Deflate];
    }
    wait_releases_no_other_lock {
        given [A.enter X.enter] race [A.wait_timed] [Y.try_enter] then []
        gives ["A timeout 1, Y busy"];
        quick [fresh] reach [Inflate];
    }
    wait_beside_interrupt {
        given [A.enter A.enter] race [A.wait] [B.interrupt_a] then [] gives ["A interrupted 1"];
        quick [fresh gated biased table spinning spurious conditional] reach [Inflate];
        quick [fat] reach [];
    }
    /// If the wait fails at once, `B` cannot have got in.
    pending_interrupt_keeps_the_lock {
        given [A.enter B.interrupt_a] race [A.wait] [B.try_enter] then []
        gives ["A interrupted 1, B busy"];
        quick [fresh biased fat table] reach [];
    }
    ownership_is_checked_before_the_interrupt {
        given [] race [A.wait] [B.interrupt_a B.enter] then [] gives ["A refused flagged, B 1"];
        quick [fresh fat] reach [];
    }
    timeout_beside_interrupt {
        given [A.enter] race [A.wait_timed] [B.interrupt_a] then []
        gives ["A interrupted 1", "A timeout 1 flagged"];
        quick [fresh biased conditional] reach [Inflate];
    }
    timeout_beside_notify {
        given [A.enter A.begin_wait] race [A.block_timed] [B.try_enter B.notify B.release] then []
        gives ["A notified 2, B 1", "A timeout 1, B busy refused", "A timeout 2, B 1"];
        quick [fresh table] reach [];
    }
    /// `C` waits behind `A`, and is notified exactly when `A` is not.
    notification_survives_a_timeout {
        given [A.enter A.begin_wait C.enter C.begin_wait B.enter]
        race [A.block_timed A.exit] [B.notify B.exit] then [C.try_ticket]
        gives ["A notified 1", "A timeout 1, C notified 2"];
        quick [fresh table spinning impatient conditional] reach [];
    }
    notification_survives_an_interrupt {
        given [A.enter A.begin_wait C.enter C.begin_wait B.enter]
        race [A.block A.exit] [B.interrupt_a B.notify B.exit] then [C.try_ticket]
        gives ["A notified 1 flagged", "A interrupted 1, C notified 2"];
        quick [fresh table conditional] reach [];
    }
    notification_is_not_saved {
        given [A.enter] race [A.notify A.exit] [B.enter B.wait_timed] then []
        gives ["B 1 timeout 2"];
        quick [fresh] reach [Inflate];
    }
    /// `B` notifies `A` and then waits itself.
    late_waiter_cannot_take_a_notification {
        given [A.enter A.begin_wait B.enter] race [A.block A.exit] [B.notify B.wait_timed B.exit]
        then [] gives ["A notified 1, B timeout 2", "A notified 2, B timeout 1"];
        quick [fresh] reach [Deflate];
    }
    uninterruptible_wait_beside_interrupt_and_notify {
        given [A.enter] race [A.wait_uninterruptibly] [B.interrupt_a B.enter B.notify B.exit] then []
        gives ["A notified 2 flagged, B 1"];
        search [fresh] reach [Inflate];
    }
    notify_all_wakes_each_waiter {
        given [A.enter A.begin_wait C.enter C.begin_wait B.enter]
        race [A.block A.exit] [B.notify_all B.exit C.block C.exit] then []
        gives ["A notified 1, C notified 2", "A notified 2, C notified 1"];
        long [fresh table] reach [Deflate];
    }
    wait_keeps_the_permit {
        given [A.enter A.begin_wait B.enter] race [A.block] [B.unpark_a B.notify B.exit]
        then [A.take_permit] gives ["A notified 1 permit"];
        quick [fresh] reach [];
    }
    waiter_is_waiting_then_blocked_and_gets_no_permit {
        given [A.enter] race [A.wait] [B.enter B.show_a B.notify B.show_a B.exit]
        then [A.show_a A.take_permit] gives ["A notified 2 RUNNABLE, B 1 WAITING BLOCKED"];
        quick [fresh] reach [Inflate];
    }
    /// Adding a timeout to a ticket must not hide a notification that came first.
    notified_timed_waiter_is_blocked {
        given [A.enter A.begin_wait B.enter] race [A.block_timed] [B.notify B.show_a B.exit] then []
        gives ["A notified 1, B BLOCKED", "A timeout 1, B BLOCKED"];
        quick [fresh] reach [];
    }
}
