//! A process that loses `membarrier`.

#[cfg(target_os = "linux")]
mod refusal;
#[path = "../behaviour/support.rs"]
mod support;
