//! Windows kills a process's other threads wherever they are, and only then runs the thread-local
//! destructors of the one that exits. So those must not wait for a lock inside jmm.
//!
//! Wine runs them only in a DLL, so the test's jmm is in `library.rs`. Build that first, with
//! `cargo build -p probes --example exit_library`.

#![cfg(windows)]

use std::env;
use std::process::{Command, Stdio};
use std::time::Duration;

const TEST: &str = "the_process_exits_wherever_another_thread_is_killed";
/// Tells a child at which of its allocations the other thread stops.
const STOP_AT: &str = "JMM_TEST_STOP_AT";
/// A child's exit statuses.
const STOPPED: i32 = 10;
const FINISHED: i32 = 11;

fn child(stop_at: usize) -> ! {
    let path = env::current_exe().unwrap().with_file_name(r"..\examples\exit_library.dll");
    // SAFETY: loading the library runs none of its code, and the function has this signature.
    let has_finished = unsafe {
        let library = std::mem::ManuallyDrop::new(libloading::Library::new(path).unwrap());
        library.get::<extern "C" fn(usize) -> bool>(b"stop_a_thread").unwrap()(stop_at)
    };
    std::process::exit(if has_finished { FINISHED } else { STOPPED })
}

/// Returns the child's exit status, or `None` if it has not exited after half a minute of naps.
fn run_child(stop_at: usize) -> Option<i32> {
    let mut child = Command::new(env::current_exe().unwrap())
        .arg(TEST)
        .env(STOP_AT, stop_at.to_string())
        .stdout(Stdio::null())
        .spawn()
        .unwrap();
    let status = (0..3000).find_map(|_| {
        std::thread::sleep(Duration::from_millis(10));
        child.try_wait().unwrap()
    });
    child.kill().unwrap();
    child.wait().unwrap();
    status?.code()
}

#[test]
fn the_process_exits_wherever_another_thread_is_killed() {
    if let Ok(stop_at) = env::var(STOP_AT) {
        child(stop_at.parse().unwrap());
    }
    let mut stop_at = 0;
    loop {
        match run_child(stop_at) {
            Some(STOPPED) => stop_at += 1,
            Some(FINISHED) => break,
            status => panic!("with a thread stopped at allocation {stop_at}: {status:?}"),
        }
    }
    assert!(stop_at > 0, "no thread was stopped");
}
