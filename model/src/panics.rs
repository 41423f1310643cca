//! The panic hook, which notes what failed, and questions that an engine answers only by panicking.

use std::backtrace::{Backtrace, BacktraceStatus};
use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe, PanicHookInfo};
use std::sync::Once;

use crate::execution::{self, Panic};

std::thread_local! {
    static LATEST: Cell<Option<Panic>> = const { Cell::new(None) };
    static IS_PROBING: Cell<bool> = const { Cell::new(false) };
    /// Under the search, shuttle's hook would tell users to replay a schedule of its own.
    static SKIPS_OTHER_HOOKS: Cell<bool> = const { Cell::new(false) };
}

/// Whether an engine says with this that no thread can run.
pub(crate) fn is_deadlock(message: &str) -> bool {
    let starts = ["deadlock; threads", "thread not terminated", "deadlock! blocked tasks"];
    starts.iter().any(|start| message.starts_with(start))
}

pub(crate) fn install_hook() {
    static HOOK: Once = Once::new();
    // A panicking thread may not change the hook.
    if !HOOK.is_completed() && !std::thread::panicking() {
        HOOK.call_once(|| {
            let print = panic::take_hook();
            panic::set_hook(Box::new(move |panic| {
                if !IS_PROBING.get() {
                    note(panic);
                    if skips_other_hooks() { print_plainly(panic) } else { print(panic) }
                }
            }));
        });
    }
}

/// For the search's OS thread, before it runs shuttle.
///
/// shuttle's hook acts on the `Config` of the first run in the process, whichever run is failing.
/// The search's would silence all later runs, so an empty run with the default goes first.
#[cfg(engine = "search")]
pub(crate) fn bypass_shuttles_hook() {
    use shuttle_engine::runtime::execution::{ExecutionState, ExecutionStateBorrowError};

    static FIRST_RUN: Once = Once::new();
    FIRST_RUN.call_once(|| {
        let plain: std::sync::Arc<dyn Fn(&PanicHookInfo<'_>) + Send + Sync> =
            panic::take_hook().into();
        let beneath = std::sync::Arc::clone(&plain);
        panic::set_hook(Box::new(move |panic| beneath(panic)));
        shuttle::check_dfs(|| (), Some(1));
        // It would also speak of a schedule at a panic in a test that is no model.
        let shuttles = panic::take_hook();
        panic::set_hook(Box::new(move |panic| match ExecutionState::try_with(|_| ()) {
            Err(ExecutionStateBorrowError::NotSet) => plain(panic),
            _ => shuttles(panic),
        }));
    });
    SKIPS_OTHER_HOOKS.set(true);
}

fn skips_other_hooks() -> bool {
    // A run that does not want its schedule printed deals with that itself as it fails, unless
    // shuttle's hook has printed it by then.
    #[cfg(engine = "search")]
    if shuttle_engine::runtime::execution::ExecutionState::try_with(|state| {
        !state.in_cleanup()
            && state.config.failure_persistence != shuttle::FailurePersistence::Print
    }) == Ok(true)
    {
        return true;
    }
    SKIPS_OTHER_HOOKS.get()
}

fn print_plainly(panic: &PanicHookInfo<'_>) {
    eprintln!("\n{panic}");
    let backtrace = Backtrace::capture();
    if backtrace.status() == BacktraceStatus::Captured {
        eprintln!("{backtrace}");
    }
}

/// The first panic stays the failure, whatever follows from it.
fn note(panic: &PanicHookInfo<'_>) {
    // With these loom's coroutines end, or are cancelled.
    #[cfg(engine = "loom")]
    if panic.payload().is::<generator::Error>() {
        return;
    }
    let message = text_of(panic.payload());
    if is_deadlock(message) {
        return;
    }
    let location = panic.location().map(ToString::to_string);
    let new = |rows: usize| Panic {
        message: message.to_owned(),
        location: location.clone(),
        thread: None,
        rows,
    };
    _ = LATEST.try_with(|latest| latest.set(Some(new(0))));
    let Some(execution) = execution::last() else { return };
    if message.starts_with("Model exceeded maximum number of branches") {
        execution.advise(
            "loom allows 1,000 steps unless LOOM_MAX_BRANCHES says more. `jmm::model::check` allows \
             more, and under `--cfg shuttle` is far faster.",
        );
    }
    let (Ok(mut noted), Ok(trace)) =
        (execution.panic.try_borrow_mut(), execution.trace.try_borrow())
    else {
        return;
    };
    noted.get_or_insert_with(|| new(trace.len()));
}

/// For an execution whose first call of jmm comes from a destructor, while a panic unwinds.
#[cfg(engine = "search")]
pub(crate) fn adopt_latest(execution: &execution::Execution) {
    execution.panic.replace(LATEST.take().filter(|_| std::thread::panicking()));
}

/// `None` if `question` panics. That panic is not printed, since it would pass for a failure, or
/// bury the report of a real one.
pub(crate) fn probe<R>(question: impl FnOnce() -> R) -> Option<R> {
    install_hook();
    let outer = IS_PROBING.replace(true);
    let answer = panic::catch_unwind(AssertUnwindSafe(question)).ok();
    IS_PROBING.set(outer);
    answer
}

pub(crate) fn text_of(payload: &(dyn std::any::Any + Send)) -> &str {
    let text = payload.downcast_ref::<String>().map(String::as_str);
    text.or(payload.downcast_ref::<&str>().copied()).unwrap_or("a panic with no message")
}
