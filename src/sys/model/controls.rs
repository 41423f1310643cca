//! Reading and changing the running execution's settings.

use super::execution;
use crate::sys::settings::Settings;

pub(crate) fn configure(change: impl FnOnce(&mut Settings)) {
    let state = execution::current();
    let mut settings = state.settings.get();
    change(&mut settings);
    assert!(
        settings.step_by_step == state.settings.get().step_by_step || !state.is_mode_fixed.get(),
        "jmm: set `step_by_step` before the execution makes its first lock or thread"
    );
    state.settings.set(settings);
}

pub(super) fn settings() -> Settings {
    execution::current().settings.get()
}

/// Whether each call is one step. That cannot change once it has been asked.
pub(super) fn by_call() -> bool {
    let state = execution::current();
    state.is_mode_fixed.set(true);
    !state.settings.get().step_by_step
}

/// Takes one from a budget of injected faults, if any is left.
pub(super) fn spend(budget: fn(&mut Settings) -> &mut u32) -> bool {
    let mut spent = false;
    configure(|settings| {
        let left = budget(settings);
        spent = *left > 0;
        *left = left.saturating_sub(1);
    });
    spent
}
