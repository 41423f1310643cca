//! Threads that end, and records and fat monitors that pass to new users while others still have
//! their numbers.

races! {
    thread_end_beside_enter {
        given [A.enter] race [A.exit A.end] [B.enter] then [] gives ["B 1"];
        quick [fresh gated recycling] reach [Inflate];
        quick [biased closed recycling_biased] reach [Revoke Inflate];
        quick [fat] reach [];
    }
    /// The new thread takes over the record, and with it the bias.
    record_reuse_beside_revocation {
        given [] race [A.restart A.try_enter] [B.try_enter] then []
        gives ["A 1, B busy", "A busy, B 1"];
        quick [recycling_biased] reach [Revoke];
    }
    /// If `B` gets the record, only the pool orders it after `A`'s plain exit.
    next_user_of_a_record_sees_the_last_ones_writes {
        given [A.enter] race [A.exit A.end] [B.restart B.try_enter B.show_lock] then []
        gives ["B 1 biased", "B 1 thin", "B busy biased"];
        steps [recycling_biased] reach [Revoke];
    }
    no_later_thread_inherits_a_held_lock {
        given [A.enter] race [A.end] [B.restart B.holds B.exit] then []
        gives ["B lacks refused"];
        quick [recycling recycling_biased] reach [];
        quick [recycling_big_ids] reach [Deflate];
    }
    /// `B` may get the id that `A` has just used, and must neither own `A`'s lock nor miss its writes.
    borrowed_id_beside_try_enter {
        given [A.enter] race [A.exit A.holds] [B.try_enter] then []
        gives ["A lacks, B 1", "A lacks, B busy"];
        quick [borrowing] reach [];
    }
    borrowed_id_beside_a_dropped_ticket {
        given [A.enter B.begin_enter] race [B.drop_ticket B.holds] [C.begin_enter] then [A.exit C.block]
        gives ["B lacks, C 1"];
        quick [borrowing] reach [];
    }
    /// The slot passes to the second object, where it is free, while `B` is on its way there.
    slot_reuse_beside_try_enter {
        given [A.enter] race [A.exit X.enter X.begin_wait] [B.try_enter] then [Y.try_enter]
        gives ["B 1, X 1, Y 2", "B busy, X 1, Y 2"];
        quick [recycling_big_ids] reach [Inflate Deflate];
    }
    slot_reuse_beside_enter {
        given [A.enter] race [A.exit X.enter] [B.enter] then [] gives ["B 1, X 1"];
        long [recycling_big_ids] reach [Inflate Deflate];
    }
    slot_reuse_beside_cancel {
        given [A.enter B.begin_enter] race [A.exit X.enter X.begin_wait X.drop_ticket] [B.cancel]
        then [X.show_lock] gives ["X 1 fat"];
        quick [recycling] reach [Inflate Deflate];
    }
    /// The slot comes from the second object, and `A` must not see its old owner there.
    owners_try_enter_beside_inflation_into_a_used_slot {
        given [X.enter Y.begin_enter Y.cancel A.enter] race [A.try_enter] [X.exit B.begin_enter]
        then [] gives ["A 1"];
        quick [recycling] reach [Inflate Deflate];
    }
    /// The slot is free before and after it passes to the second object. Only its generation differs.
    slot_reuse_between_load_and_swap {
        given [A.enter A.begin_wait] race [A.cancel X.enter X.begin_wait] [B.try_enter]
        then [Y.try_enter] gives ["B 1, X 1, Y 2"];
        search [recycling] reach [Inflate Deflate];
    }
}
