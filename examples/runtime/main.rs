//! A small runtime on jmm's public API, whose collector moves objects in every lock state.
//!
//! ```text
//! cargo run --release --example runtime
//! ```
//!
//! | File | Its job |
//! |---|---|
//! | `heap.rs` | Objects, roots and allocation |
//! | `collector.rs` | Copying, ageing and promoting |
//! | `census.rs` | Counting what moved |
//! | `class.rs` | Classes and their statics |
//! | `thread.rs` | A language thread: what its bytecodes call |
//! | `bank.rs`, `deadlock.rs` | Two programs for it |

mod bank;
mod census;
mod class;
mod collector;
mod deadlock;
mod heap;
mod thread;

use heap::HEAP;
use thread::JavaThread;

const MIN_DAYS: u32 = 5;
/// What a collection meets is up to the scheduler, so the bank goes on until it has met everything.
const MAX_DAYS: u32 = 200;

fn main() {
    // A thread that failed a check would keep its locks, and the others would wait for ever.
    std::panic::set_hook(Box::new(|failure| {
        eprintln!("{failure}");
        std::process::exit(1);
    }));
    let mut main = JavaThread::start("main");
    let mut days = 0;
    while days < MIN_DAYS || !HEAP.census().has_every_state() {
        assert!(days < MAX_DAYS, "some lock state never moved:\n{}", HEAP.census());
        bank::run_day(&mut main);
        days += 1;
    }
    println!("{} transfers: every balance and identity hash survived.", days * bank::TRANSFERS);

    assert!(class::ALL.iter().all(|class| class.initializations.load() == 1));
    println!("{} classes were each initialised once.\n", class::ALL.len());
    println!("{}", HEAP.census());

    let stats = jmm::stats();
    assert_eq!(stats.live_monitors, 0, "a fat monitor leaked");
    println!("{} locks were inflated, and no fat monitor leaked.\n", stats.inflations);

    print!("{}", deadlock::plant(&mut main));
}
