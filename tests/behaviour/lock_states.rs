//! How a lock moves between unlocked, thin, biased and fat.

use jmm::LockState;
use jmm::raw::Context;

use crate::support::{held_in, held_states};

#[test]
fn last_exit_leaves_a_lock_unlocked_unless_it_is_biased() {
    for state in held_states() {
        let cx = Context::new();
        let header = held_in(state, &cx);
        header.exit(&cx).unwrap();
        let expected = if state == LockState::Biased { state } else { LockState::Unlocked };
        assert_eq!(header.state(), expected);
    }
}
