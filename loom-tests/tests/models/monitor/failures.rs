//! A race that goes wrong fails its test under either checker, and does not abort the process,
//! although it unwinds through tickets, contexts and locked headers.

races! {
    a_wait_that_nobody_ends {
        given [A.enter C.begin_enter] race [A.wait] [C.block C.exit B.enter] then [] gives [];
        deadlocks [fresh real_biased table] reach [];
    }
    a_spawned_thread_that_is_never_let_in {
        given [A.enter C.begin_enter] race [A.hash] [B.enter] then [] gives [];
        deadlocks [fresh] reach [];
    }
    /// `notify_all` expects to own the lock.
    a_panic_beside_a_blocked_thread {
        given [A.enter A.begin_wait] race [A.block] [B.notify_all] then [] gives [];
        panics [fresh real_biased table] reach [];
    }
    a_panic_of_the_main_thread {
        given [A.enter A.begin_wait C.enter D.begin_enter] race [B.notify_all] [A.block] then []
        gives [];
        panics [fresh] reach [];
    }
}
