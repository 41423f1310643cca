//! The gate's own handshake: alone, then guarding a word, then with whole monitor operations.
//!
//! loom reports any plain store and visit that are not ordered, since both touch the gate's ghost
//! cell. A change of age that overlapped a plain store to the same word would also be lost.

use jmm::model::configure;
use jmm::raw::{Context, Header};
use loom_tests::{Model, thread};

races! {
    alone_beside_two_passes {
        given [] race [A.enter A.exit] [B.visit] then [] gives ["A 1"];
        quick [real_biased real_reopening] reach [Fence];
    }
    /// `A` holds the word that is visited, so the gate closes to exits too.
    alone_closing_fully_beside_two_passes {
        given [A.enter_spare] race [A.enter A.exit] [B.visit] then [] gives ["A 1"];
        quick [real_biased real_half_closed] reach [Fence];
    }
    /// Two unbiased enters open a gate that has been closed once, and the exit passes it again.
    alone_closing_and_reopening {
        given [A.enter_spare A.try_opening_at_each_enter] race [A.enter A.enter A.exit] [B.visit] then [B.visit]
        gives ["A 1 2"];
        quick [real_biased] reach [Fence];
    }
    alone_closing_again_after_reopening {
        given [A.try_opening_at_each_enter] race [A.enter A.enter A.exit] [B.visit B.visit] then []
        gives ["A 1 2"];
        long [real_biased] reach [Fence SecondFence];
    }
    /// The second visit finds the gate closed, and relies on the first one's fence.
    alone_with_two_visitors {
        given [] race [A.enter] [B.visit] [C.visit] then [] gives ["A 1"];
        long [real_biased] reach [Fence];
    }
    alone_beside_thread_end {
        given [A.enter] race [A.exit A.end] [B.visit] then [] gives [""];
        quick [real_biased] reach [Fence];
    }
    age_beside_enter {
        given [] race [A.enter] [B.set_age] then [B.show_age] gives ["A 1, B age=7"];
        quick [real_biased real_reopening] reach [Fence SecondFence];
        quick [real_half_closed] reach [Fence];
        quick [real_closed] reach [];
    }
    /// The word is the same before and after the gate opens, so only the visit protects the CAS.
    age_beside_reopening_and_enter {
        given [] race [A.enter_spare A.enter] [B.set_age] then [B.show_age] gives ["A 1, B age=7"];
        long [real_reopening] reach [Fence SecondFence];
    }
    age_beside_exit {
        given [A.enter] race [A.exit] [B.set_age] then [B.show_age] gives ["B age=7"];
        quick [real_biased real_half_closed real_gated] reach [Fence];
    }
    age_beside_enter_and_exit {
        given [] race [A.enter A.exit] [B.set_age] then [B.show_age] gives ["A 1, B age=7"];
        search [real_biased real_reopening] reach [Fence SecondFence];
        long [real_gated] reach [Fence];
        long [real_biasing] reach [Bias Fence];
    }
    revocation_beside_enter {
        given [] race [A.try_enter] [B.try_enter] then [] gives ["A 1, B busy", "A busy, B 1"];
        quick [real_biased real_reopening] reach [Fence Revoke];
    }
    revocation_beside_exit {
        given [A.enter] race [A.exit] [B.try_enter] then [] gives ["B busy", "B 1"];
        quick [real_biased] reach [Fence Revoke];
        quick [real_gated] reach [];
    }
    revocation_beside_enter_and_exit {
        given [] race [A.try_enter A.release] [B.try_enter] then []
        gives ["A 1, B busy", "A 1, B 2", "A busy, B 1"];
        search [real_biased real_reopening] reach [Fence Revoke];
    }
    inflation_beside_exit {
        given [A.enter] race [A.exit] [B.enter] then [] gives ["B 1"];
        search [real_biased] reach [Fence Revoke Inflate];
        search [real_gated] reach [Fence Inflate];
    }
    with_enter_beside_enter {
        given [] race [A.enter A.exit] [B.enter B.exit] then [] gives ["A 1, B 2", "A 2, B 1"];
        search [real_biased real_reopening] reach [Fence SecondFence Revoke Inflate Deflate];
    }
    with_wait_beside_notify {
        given [A.enter] race [A.wait A.exit] [B.enter B.notify B.exit] then []
        gives ["A notified 2, B 1"];
        search [real_biased] reach [Fence Revoke Inflate Deflate];
    }
}

#[test]
fn no_fence_follows_disable_bias_beside_an_opening() {
    Model::threads(2).expect([(1, 0), (2, 0)], || {
        let (owner, header) = (Context::new(), Header::new());
        configure(|settings| {
            (settings.tuning.review_period, settings.tuning.first_reviews) = (1, 0)
        });
        let switch = thread::spawn(jmm::disable_bias);
        header.enter(&owner);
        switch.join().unwrap();
        let before = jmm::stats().heavy_fences;
        header.set_age(1, &Context::new()).unwrap();
        (before, jmm::stats().heavy_fences - before)
    });
}
