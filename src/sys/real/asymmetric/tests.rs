//! Registering and fencing, on a stand-in for systems that the tests can't run on.

use std::io::{self, ErrorKind};
use std::sync::{Mutex, MutexGuard};
use std::thread;

use super::platform::{Platform, Release, fence_all_threads};
use super::registration::Registration;

#[derive(Default)]
struct Kernel {
    calls: Vec<&'static str>,
    registered: bool,
    /// What the next fences fail with.
    errors: Vec<ErrorKind>,
    release: Option<Release>,
    single_threaded: bool,
    out_of_threads: bool,
    /// Threads that are spawned and have yet to run.
    spawned: Vec<Box<dyn FnOnce() + Send>>,
    /// This process's calls to register don't return.
    stalled: Option<u32>,
    process: u32,
    /// How often the process id was asked for, which a waiting thread does at each look.
    looks: u32,
}

impl Platform for Mutex<Kernel> {
    fn register(&self) -> io::Result<()> {
        let caller = self.process_id();
        self.lock().unwrap().calls.push("register");
        until(|| self.lock().unwrap().stalled != Some(caller));
        self.lock().unwrap().registered = true;
        Ok(())
    }

    fn fence(&self) -> io::Result<()> {
        let mut kernel = self.lock().unwrap();
        kernel.calls.push("fence");
        let unregistered = (!kernel.registered).then_some(ErrorKind::PermissionDenied);
        kernel.errors.pop().or(unregistered).map_or(Ok(()), |kind| Err(kind.into()))
    }

    fn release(&self) -> Release {
        self.lock().unwrap().release.clone().unwrap_or(Release::Other)
    }

    fn registers_slowly(&self) -> bool {
        !self.lock().unwrap().single_threaded
    }

    fn process_id(&self) -> u32 {
        let mut kernel = self.lock().unwrap();
        kernel.looks += 1;
        kernel.process
    }

    fn spawn(&self, job: impl FnOnce() + Send + 'static) -> io::Result<()> {
        let mut kernel = self.lock().unwrap();
        if kernel.out_of_threads {
            return Err(ErrorKind::WouldBlock.into());
        }
        kernel.spawned.push(Box::new(job));
        Ok(())
    }
}

type Process = &'static Registration<Mutex<Kernel>>;

/// `None` if the environment has switched the fence off.
fn process_on(kernel: Kernel) -> Option<Process> {
    (!super::is_switched_off()).then(|| &*Box::leak(Box::new(Registration::new(kernel.into()))))
}

fn kernel(process: Process) -> MutexGuard<'static, Kernel> {
    process.platform.lock().unwrap()
}

fn until(mut condition: impl FnMut() -> bool) {
    while !condition() {
        thread::yield_now();
    }
}

fn run_spawned(process: Process) {
    let job = kernel(process).spawned.pop().expect("a thread was spawned");
    job();
}

/// Returns once a background thread is stuck in the call that registers.
fn stall_in_background(process: Process) -> thread::JoinHandle<()> {
    kernel(process).stalled = Some(0);
    assert!(!process.prepare_in_background());
    let background = thread::spawn(move || run_spawned(process));
    until(|| kernel(process).calls == ["register"]);
    background
}

#[test]
fn a_lost_registration_is_made_again() {
    let kernel = Mutex::new(Kernel::default());
    fence_all_threads(&kernel).unwrap();
    assert_eq!(kernel.lock().unwrap().calls, ["fence", "register", "fence"]);
}

#[test]
fn a_second_refusal_is_final_and_a_lack_of_memory_is_not() {
    let (refused, no_memory) = (ErrorKind::PermissionDenied, ErrorKind::OutOfMemory);
    let errors = vec![refused, no_memory, no_memory, refused];
    let kernel = Mutex::new(Kernel { errors, ..Kernel::default() });
    assert_eq!(fence_all_threads(&kernel).unwrap_err().kind(), refused);
    assert_eq!(kernel.lock().unwrap().calls, ["fence", "register", "fence", "fence", "fence"]);
}

#[test]
fn old_android_and_any_wine_are_never_asked_for_the_fence() {
    let android = [("", false), ("9", false), ("28", false), ("29", true), ("100", true)];
    let android = android.map(|(level, sound)| (Release::Android(level.into()), sound));
    for (release, sound) in android.into_iter().chain([(Release::Wine, false)]) {
        for prepare in [|p: Process| p.prepare(), |p: Process| p.prepare_in_background()] {
            let release = Some(release.clone());
            let system = Kernel { release, single_threaded: true, ..Kernel::default() };
            let Some(process) = process_on(system) else { return };
            assert_eq!((prepare(process), process.prepared()), (sound, Some(sound)));
            assert_eq!(kernel(process).calls.is_empty(), !sound);
        }
    }
}

#[test]
fn one_background_thread_registers_and_no_caller_waits_for_it() {
    let Some(process) = process_on(Kernel::default()) else { return };
    assert!(!process.prepare_in_background());
    let background = stall_in_background(process);
    assert_eq!((process.prepare_in_background(), process.prepared()), (false, None));
    kernel(process).stalled = None;
    background.join().unwrap();
    assert!(process.prepare_in_background() && kernel(process).spawned.is_empty());
}

#[test]
fn a_failure_to_spawn_blocks_nobody_and_is_tried_again() {
    let Some(process) = process_on(Kernel::default()) else { return };
    kernel(process).out_of_threads = true;
    assert!(!process.prepare_in_background() && kernel(process).calls.is_empty());
    kernel(process).out_of_threads = false;
    assert!(!process.prepare_in_background());
    run_spawned(process);
    assert_eq!(process.prepared(), Some(true));
}

#[test]
fn a_thread_that_starts_after_the_fence_is_forgone_makes_no_call() {
    let Some(process) = process_on(Kernel::default()) else { return };
    assert!(!process.prepare_in_background() && !process.forgo());
    run_spawned(process);
    assert!(!process.prepare() && kernel(process).calls.is_empty());
}

#[test]
fn forgoing_the_fence_waits_for_a_registration_under_way() {
    let Some(process) = process_on(Kernel::default()) else { return };
    let background = stall_in_background(process);
    let forgoing = thread::spawn(move || (process.forgo(), kernel(process).calls.clone()));
    until(|| kernel(process).looks > 20 || forgoing.is_finished());
    kernel(process).stalled = None;
    assert_eq!(forgoing.join().unwrap(), (true, vec!["register", "fence"]));
    background.join().unwrap();
    assert_eq!(process.prepared(), Some(false));
}

#[test]
fn the_child_of_a_fork_does_not_wait_for_its_parents_thread() {
    let in_child: [fn(Process) -> bool; 3] =
        [|child| child.prepare(), |child| child.prepare_in_background(), |child| !child.forgo()];
    for succeeds in in_child {
        for has_begun in [false, true] {
            let Some(process) = process_on(Kernel::default()) else { return };
            assert!(!process.prepare_in_background());
            let parents = has_begun.then(|| stall_in_background(process));
            kernel(process).process = 1;
            kernel(process).single_threaded = true;
            assert!(succeeds(process));
            kernel(process).stalled = None;
            if let Some(thread) = parents {
                thread.join().unwrap();
            }
        }
    }
}

#[test]
fn this_system_registers_in_the_background() {
    until(|| super::prepare_in_background() || super::prepared().is_some());
    let is_sound = super::Os.release().has_sound_fence();
    let allowed = !super::is_switched_off() && is_sound && super::Os.register().is_ok();
    assert_eq!(super::prepared(), Some(allowed));
}
