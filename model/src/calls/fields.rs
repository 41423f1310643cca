//! The hooks for the parts of a header that are not its lock.
//!
//! The header's word is hidden. So that these parts can be stale, and can publish a moved object, a
//! variable that the engine sees holds the word as each change of them has left it.

use std::cell::OnceCell;
use std::sync::atomic::Ordering::{self, Acquire, Relaxed};

use super::frame::{Call, hooked};
use crate::basics::Effect;
use crate::machine::Fresh;
use crate::machine::variable::Variable;

pub struct Fields(Fresh<OnceCell<Box<Variable>>>);

crate::basics::shared_by_threads!(Fields);

impl Fields {
    #[allow(clippy::new_without_default, reason = "as the real one")]
    pub const fn new() -> Self {
        Self(Fresh::new(OnceCell::new()))
    }

    fn variable(&self, load: impl Fn() -> u64) -> &Variable {
        // This comes first, since it refuses a header from another execution.
        let word = load();
        self.0.get_or_init(|| Box::new(Variable::reachable(word)))
    }

    /// What `load` gives, or the word as an earlier change left it.
    pub fn read(&self, load: impl Fn() -> u64) -> u64 {
        if hooked().is_some() {
            let found = self.variable(&load).access(Effect::Load, Acquire);
            if found.is_stale {
                return found.value;
            }
        }
        load()
    }

    /// Runs `change` as one step. It returns whether it has written the word, which `load` gives.
    pub fn change(
        &self,
        order: Ordering,
        load: impl Fn() -> u64,
        change: impl FnOnce() -> bool,
    ) -> bool {
        let Some(here) = hooked() else { return change() };
        let variable = self.variable(&load);
        let _call = Call::brief_on(&here, variable.object);
        let has_written = change();
        let word = load();
        if has_written {
            variable.access(Effect::Update(&|_| word), order)
        } else {
            variable.access(Effect::Load, Relaxed)
        };
        has_written
    }
}
