//! Tickets that are cancelled, dropped, timed, interrupted, awaited, and handed the lock.

races! {
    cancel_beside_exit {
        given [A.enter] race [A.exit] [B.begin_enter B.cancel] then [] gives ["", "B 1"];
        quick [fresh gated shared table big_ids] reach [Inflate Deflate];
        quick [biased closed] reach [Revoke Inflate Deflate];
        quick [deflating] reach [Deflate];
        quick [fat] reach [];
    }
    /// A ticket has no header, so the word may stay fat until its next use.
    drop_beside_exit {
        given [A.enter B.begin_enter] race [A.exit] [B.drop_ticket] then [] gives ["", "fat"];
        quick [fresh] reach [Deflate];
    }
    cancel_deflates_beside_enter {
        given [A.enter A.begin_wait] race [A.cancel] [B.enter] then [] gives ["B 1"];
        quick [table] reach [Deflate];
        long [fresh] reach [Deflate];
        long [big_ids] reach [Inflate Deflate];
    }
    /// The last owner's writes reach the next through a deflation that a third thread makes.
    cancel_deflates_between_exit_and_enter {
        given [C.enter C.begin_wait A.enter] race [A.exit] [C.cancel B.try_enter] then []
        gives ["B 1", "B busy"];
        quick [fresh] reach [Deflate];
    }
    cancel_beside_cancel {
        given [A.enter A.begin_wait B.enter B.begin_wait] race [A.cancel] [B.cancel] then []
        gives [""];
        quick [fresh table] reach [Deflate];
    }
    cancel_passes_the_wake_up_on {
        given [A.enter B.begin_enter C.begin_enter] race [A.exit C.block] [B.cancel] then []
        gives ["C 1"];
        quick [fresh table] reach [];
    }
    cancel_passes_the_notification_on {
        given [A.enter A.begin_wait C.enter C.begin_wait B.enter]
        race [A.cancel] [B.notify B.exit C.block] then [] gives ["C notified 1"];
        quick [fresh table conditional] reach [];
    }
    /// `A` and `C` are both notified. Had `A` left first, `C` and `D` would have been.
    cancel_passes_the_notification_past_a_later_one {
        given [A.enter A.begin_wait C.enter C.begin_wait B.enter B.notify B.exit D.enter D.begin_wait B.enter]
        race [A.cancel] [B.notify B.exit C.block C.exit D.block] then []
        gives ["C notified 1, D notified 2"];
        quick [fresh] reach [];
    }
    /// `B` starts to wait after its own notification, so that is not passed on to it.
    cancel_passes_nothing_to_a_late_waiter {
        given [A.enter A.begin_wait B.enter] race [A.cancel] [B.notify B.wait_timed] then []
        gives ["B timeout 1"];
        quick [fresh] reach [];
    }
    cancel_keeps_the_interrupt {
        given [A.enter A.begin_wait] race [A.cancel] [B.interrupt_a] then [] gives ["A flagged"];
        quick [fresh] reach [Deflate];
    }
    timed_enter_beside_exit {
        given [A.enter] race [A.exit] [B.begin_enter B.block_timed] then [] gives ["B 1", "B busy"];
        quick [fresh gated table] reach [Inflate Deflate];
        quick [biased] reach [Revoke Inflate Deflate];
        quick [fat] reach [];
    }
    timed_enter_passes_the_wake_up_on {
        given [A.enter B.begin_enter C.begin_enter] race [A.exit] [B.block_timed B.release]
        then [C.block] gives ["B 1, C 2", "B busy, C 1"];
        quick [fresh spinning] reach [];
    }
    interruptible_enter_beside_exit {
        given [B.enter A.begin_enter] race [A.block_interruptibly] [B.interrupt_a B.exit] then []
        gives ["A 1 flagged", "A interrupted"];
        quick [fresh table] reach [Deflate];
    }
    awaited_enter_beside_exit {
        given [A.enter] race [A.exit] [B.begin_enter B.await_ticket] then [] gives ["B 1"];
        quick [fresh table] reach [Inflate];
    }
    awaited_timed_enter_beside_exit {
        given [A.enter B.begin_enter] race [A.exit] [B.await_timed] then [] gives ["B 1", "B busy"];
        quick [fresh] reach [Deflate];
    }
    /// `B` has been woken, so `A` can leave without the monitor's lock. One of them must deflate.
    successor_gives_up_beside_exit {
        given [A.enter B.begin_enter A.exit A.enter] race [A.exit] [B.await_timed] then []
        gives ["B 1", "B busy"];
        quick [fresh table] reach [Deflate];
    }
    successor_spins_beside_exit {
        given [A.enter B.begin_enter A.exit A.enter A.allow_spins] race [A.exit] [B.block] then []
        gives ["B 1"];
        quick [fresh impatient] reach [];
    }
    awaited_wait_beside_notify {
        given [A.enter A.begin_wait] race [A.await_ticket] [B.enter B.notify B.exit] then []
        gives ["A notified 2, B 1"];
        quick [fresh] reach [];
    }
    awaited_wait_beside_interrupt {
        given [A.enter A.begin_wait] race [A.await_ticket] [B.interrupt_a] then []
        gives ["A interrupted 1"];
        quick [fresh] reach [];
    }
    awaited_timed_wait_beside_notify {
        given [A.enter A.begin_wait B.enter] race [A.await_timed] [B.notify B.exit] then []
        gives ["A notified 1", "A timeout 1"];
        quick [fresh] reach [];
    }
    /// Between waking and acquiring, the owner may come back.
    waking_and_acquiring_apart {
        given [A.enter B.begin_enter] race [A.exit A.try_enter A.release]
        [B.block_until_ready B.try_ticket B.block] then [] gives ["A 1, B 2", "A busy, B 1"];
        long [fresh impatient] reach [];
    }
    waking_from_a_wait_and_acquiring_apart {
        given [A.enter A.begin_wait B.enter] race [A.block_until_ready A.try_ticket] [B.notify B.exit]
        then [] gives ["A notified 1"];
        quick [fresh] reach [];
    }
    /// `B` has lost once, so `A` cannot get back in.
    hand_off_beats_barging {
        given [A.enter B.begin_enter A.exit A.enter B.try_ticket]
        race [A.exit A.try_enter] [B.block] then [] gives ["A busy, B 1"];
        quick [impatient impatient_table] reach [];
    }
    hand_off_beside_cancel {
        given [A.enter B.begin_enter C.begin_enter A.exit A.enter B.try_ticket]
        race [A.exit C.block] [B.cancel] then [] gives ["C 1"];
        quick [impatient impatient_table] reach [];
    }
    /// The lock was handed to `B`, who gives it up unused. `C` still sees what `A` wrote.
    cancelled_hand_off_beside_try_enter {
        given [A.enter B.begin_enter A.exit A.enter B.try_ticket]
        race [A.exit] [B.cancel C.try_enter] then [] gives ["C 1", "C busy"];
        quick [impatient] reach [Deflate];
    }
    hand_off_beside_timeout {
        given [A.enter B.begin_enter A.exit A.enter B.try_ticket]
        race [A.exit] [B.block_timed] then [] gives ["B 1", "B busy"];
        quick [impatient] reach [Deflate];
    }
    /// `B` never uses its ticket, and `C` is a task that is not polled again.
    thread_passes_tickets_whose_holders_are_elsewhere {
        given [A.enter B.begin_enter C.begin_enter C.poll_ticket] race [A.exit] [D.enter] then []
        gives ["D 1"];
        quick [fresh table] reach [];
    }
    task_passes_a_ticket_whose_holder_is_away {
        given [A.enter B.begin_enter B.try_ticket] race [A.exit] [C.begin_enter C.await_ticket] then []
        gives ["C 1"];
        quick [fresh impatient] reach [];
    }
    hand_off_to_a_holder_that_is_away_lapses {
        given [A.enter B.begin_enter B.try_ticket] race [A.exit] [C.enter] then [] gives ["C 1"];
        quick [impatient impatient_table] reach [];
    }
    hand_off_to_a_task_that_is_not_polled_lapses {
        given [A.enter B.begin_enter B.poll_ticket] race [A.exit] [C.enter] then [] gives ["C 1"];
        quick [impatient] reach [];
    }
    /// `C` is served ahead of the older `B`, so `C`'s exit keeps the lock for `B`.
    overtaken_ticket_is_handed_the_lock {
        given [A.enter B.begin_enter C.begin_enter A.exit C.try_ticket B.poll_ticket]
        race [C.exit C.try_enter] [B.await_ticket] then [] gives ["B 1, C busy"];
        quick [impatient] reach [];
    }
    fair_exit_beats_barging {
        given [A.enter B.begin_enter B.poll_ticket] race [A.exit_fair A.try_enter] [B.await_ticket] then []
        gives ["A busy, B 1"];
        quick [fresh table] reach [];
    }
    fair_exit_beside_enter {
        given [A.enter] race [A.exit_fair] [B.enter] then [] gives ["B 1"];
        quick [fresh] reach [Inflate];
    }
    hand_off_lapses_beside_the_heirs_return {
        given [A.enter B.begin_enter B.try_ticket A.exit] race [C.enter C.exit] [B.block B.exit] then []
        gives ["B 1, C 2", "B 2, C 1"];
        long [impatient] reach [Deflate];
    }
    /// `C` sleeps while the lock is reserved for a blocked thread, and is woken by that one's exit.
    task_behind_a_hand_off_to_a_thread {
        given [A.enter B.begin_enter B.try_ticket C.begin_enter]
        race [A.exit C.await_ticket C.exit] [B.block B.exit] then [] gives ["B 1, C 2", "B 2, C 1"];
        long [impatient] reach [Deflate];
    }
    interruptible_call_beside_interrupt_and_exit {
        given [B.enter] race [A.enter_interruptibly] [B.interrupt_a B.exit] then []
        gives ["A 1 flagged", "A interrupted"];
        quick [table] reach [Inflate Deflate];
        long [fresh] reach [Inflate Deflate];
    }
    /// The successor asks for the hand-off just as the owner lets go.
    request_for_hand_off_beside_exit {
        given [A.enter B.begin_enter A.exit A.enter] race [A.exit] [B.block] then [] gives ["B 1"];
        quick [impatient fresh] reach [];
    }
}
