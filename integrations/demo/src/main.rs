//! A small runtime whose threads run methods that Cranelift has compiled. They allocate, lock, wait,
//! hash and publish objects in MMTk's heap. It checks its own totals, and exits with 1 if one is wrong.
//!
//! ```text
//! cargo run --release -p jmm-demo -- --plan GenImmix
//! ```
//!
//! | File | Its job |
//! |---|---|
//! | `vm.rs`, `object.rs` | The MMTk binding |
//! | `thread.rs` | A language thread: what bytecodes call |
//! | `methods.rs`, `compiler.rs` | The methods that the programs run, and their compiler |
//! | `scenes.rs`, `bank.rs` | The programs |
//! | `census.rs` | Counting what moved |

mod bank;
mod census;
mod compiler;
mod methods;
mod object;
mod scenes;
#[cfg(test)]
mod tests;
mod thread;
mod vm;

use std::process::exit;

use jmm::thread::Thread;
use mmtk::util::options::PlanSelector;

use census::CENSUS;
use methods::Methods;
use thread::JavaThread;

const PLANS: [PlanSelector; 5] = {
    use PlanSelector::{ConcurrentImmix, GenImmix, MarkCompact, MarkSweep, SemiSpace};
    [SemiSpace, MarkSweep, MarkCompact, GenImmix, ConcurrentImmix]
};

fn main() {
    let mut arguments = pico_args::Arguments::from_env();
    let plan = arguments.value_from_str("--plan").ok().filter(|plan| PLANS.contains(plan));
    let (Some(plan), true) = (plan, arguments.finish().is_empty()) else {
        eprintln!("usage: jmm-demo --plan NAME, which is one of {PLANS:?}");
        exit(2);
    };
    // A thread that failed a check would keep its locks, and the others would wait for ever.
    std::panic::set_hook(Box::new(|failure| {
        eprintln!("{failure}");
        exit(1);
    }));
    vm::start(plan);
    run(plan, &Methods::compile());
}

fn run(plan: PlanSelector, methods: &Methods) {
    let main = &mut JavaThread::run(&Thread::unstarted("main"));
    scenes::collect_in_every_lock_state(main, methods);
    scenes::clear_and_finalize(main);
    println!("{plan:?} cleared a weak reference, kept another, and ran a finalizer.");

    let samples = scenes::sample_compiled_code(main, methods);
    println!(
        "{samples} handshakes sampled compiled loops, and one stayed suspended through a collection."
    );

    bank::run(main, methods);
    assert!(compiler::CLASS.is_initialized(), "no method initialised the class");
    println!("{} transfers: every balance, hash and final field was right.", bank::TRANSFERS);
    if plan == PlanSelector::ConcurrentImmix {
        // Only the pause that ends a concurrent marking scans no roots.
        let markings = CENSUS.pauses.load() - CENSUS.root_scans.load();
        assert!(markings > 0, "no marking ran beside the threads");
        println!("{markings} markings ran beside the threads.");
    }

    main.collect_garbage();
    let stats = jmm::stats();
    assert_eq!(CENSUS.died_locked.load(), bank::ABANDONED, "objects that died locked");
    assert_eq!(stats.live_monitors, 0, "a fat monitor was left behind");
    println!(
        "{} locks were inflated and {} objects died locked. No monitor was left behind.",
        stats.inflations,
        bank::ABANDONED
    );
    print!("{CENSUS}");
}
