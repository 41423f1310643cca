//! The stale view that a `try_` call may have of a lock.
//!
//! A try that fails orders nothing. So it may find a lock held whose release does not happen-before it, even
//! if that release has run. The lock's own words are hidden, and never stale. So each release is also a
//! write to a variable that the engine sees, and a try fails if it reads that stale.

use std::cell::OnceCell;
use std::sync::atomic::Ordering::Relaxed;

use crate::basics::{Effect, Object};
use crate::engine;
use crate::execution::Here;
use crate::machine::looping;
use crate::machine::variable::Variable;

/// For the trace.
pub(crate) const MISSED: &str = "fails, by a STALE view, to lock";

/// It gives no edge, but barriers order it. Empty until it is known to matter.
#[derive(Default)]
pub(crate) struct Releases(OnceCell<Variable>);

impl Releases {
    pub(crate) fn note(&self, here: &Here) {
        let variable =
            if here.execution.facts.has_tries { Some(self.variable()) } else { self.0.get() };
        if let Some(variable) = variable
            && variable.is_reachable()
        {
            variable.access(Effect::Store(0), Relaxed);
        }
    }

    /// For a call that has found the lock held. Barriers can order that before the release that it has missed.
    pub(crate) fn find_held(&self) {
        self.variable().access(Effect::Load, Relaxed);
    }

    /// Before a try. It races with a release only if the answer may be yes.
    pub(crate) fn is_missed(&self, here: &Here) -> bool {
        let Some(variable) = self.0.get() else { return false };
        variable.may_be_stale(here) && variable.access(Effect::Load, Relaxed).is_stale
    }

    fn variable(&self) -> &Variable {
        self.0.get_or_init(|| Variable::reachable(0))
    }
}

/// The calling thread, if it is about to make a try that is not part of another call.
pub(super) fn trying() -> Option<Here> {
    let here = super::frame::hooked()?;
    if cfg!(engine = "loom") || here.thread.call_depth.get() > 0 {
        return None;
    }
    here.execution.note_try();
    // The last step must end, for the search to know what that has followed.
    looping::step_if_due(&here, || engine::step_for_search(&here));
    // With a bound, the search must try a release just before this look, and the lock may have had none yet.
    if here.execution.facts.is_bounded {
        engine::ConflictPoint::new(Object::EVERYTHING).write_for_search(&here);
    }
    Some(here)
}
