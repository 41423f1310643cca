//! jmm leaves the checkers' own features as it found them.

#[cfg(loom)]
mod under_loom {
    use std::sync::Arc;

    use jmm::{Monitor, thread};

    /// `call` must not use up an unpark of loom's that comes before it or during it.
    fn assert_keeps_an_unpark(call: fn(Box<dyn FnOnce() + Send>)) {
        loom::model(move || {
            let main = loom::thread::current();
            call(Box::new(move || main.unpark()));
            loom::thread::park();
        });
        loom::model(move || {
            loom::thread::current().unpark();
            call(Box::new(|| ()));
            loom::thread::park();
        });
    }

    #[test]
    fn a_join_keeps_looms_unpark() {
        assert_keeps_an_unpark(|unpark| thread::spawn(unpark).join().unwrap());
    }

    #[test]
    fn a_scope_keeps_looms_unpark() {
        assert_keeps_an_unpark(|unpark| thread::scope(|scope| _ = scope.spawn(unpark)));
        assert_keeps_an_unpark(|unpark| thread::scope(|scope| scope.spawn(unpark).join().unwrap()));
    }

    #[test]
    fn a_lock_and_a_wait_keep_looms_unpark() {
        assert_keeps_an_unpark(|unpark| {
            let is_done = Arc::new(Monitor::new(std::cell::Cell::new(false)));
            let shared = is_done.clone();
            thread::spawn(move || {
                let is_done = shared.lock();
                unpark();
                is_done.set(true);
                is_done.notify();
            });
            is_done.lock().wait_while(|is_done| !is_done.get()).unwrap();
        });
    }

    #[test]
    fn a_park_keeps_looms_unpark() {
        assert_keeps_an_unpark(|unpark| {
            let main = thread::current();
            thread::spawn(move || (unpark(), main.unpark()));
            thread::park();
        });
    }
}

#[cfg(shuttle)]
mod under_shuttle {
    use std::process::Command;

    use shuttle::scheduler::RandomScheduler;
    use shuttle::{Config, FailurePersistence, Runner};

    /// What the calling test prints, in a process of its own, if a run of shuttle's fails after a `check`.
    fn printed_after_a_check(persistence: FailurePersistence) -> String {
        const CHILD: &str = "JMM_TEST_CHILD";
        if std::env::var_os(CHILD).is_some() {
            jmm::model::check(|| ());
            let mut config = Config::new();
            config.failure_persistence = persistence;
            Runner::new(RandomScheduler::new_from_seed(1, 1), config).run(|| panic!("a bug"));
        }
        let mut child = Command::new(std::env::current_exe().unwrap());
        child.env(CHILD, "1").args(["--exact", std::thread::current().name().unwrap()]);
        let output = child.output().unwrap();
        let printed = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        assert!(printed.contains("a bug"), "{printed}");
        printed
    }

    #[test]
    fn shuttle_prints_its_failing_schedule_after_a_check() {
        let printed = printed_after_a_check(FailurePersistence::Print);
        assert!(printed.contains("pass that string to `shuttle::replay`"), "{printed}");
    }

    #[test]
    fn shuttle_saves_its_failing_schedule_after_a_check() {
        let folder = env!("CARGO_TARGET_TMPDIR");
        let printed = printed_after_a_check(FailurePersistence::File(Some(folder.into())));
        let file =
            printed.lines().find_map(|it| it.strip_prefix("failing schedule persisted to file: "));
        std::fs::remove_file(file.expect(&printed)).unwrap();
    }

    #[test]
    fn shuttle_can_keep_quiet_after_a_check() {
        let printed = printed_after_a_check(FailurePersistence::None);
        assert!(!printed.contains("failing schedule"), "{printed}");
    }
}
