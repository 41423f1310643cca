//! A program: tellers move money between accounts, post notices, and ring for an auditor.

use std::thread::scope;

use jmm::thread::Thread;

use crate::methods::Methods;
use crate::scenes;
use crate::thread::{JavaThread, Root};

const ACCOUNTS: usize = 6;
const BALANCE: i64 = 1000;
const TELLERS: u64 = 4;
/// New tellers start each day, so threads attach and detach beside collections.
const DAYS: u64 = 5;
const ROUNDS: u64 = 20_000;
/// How many rounds a teller keeps an object locked before it lets that object die.
const ABANDON_PERIOD: u64 = 4000;
pub const TRANSFERS: u64 = DAYS * TELLERS * ROUNDS;
pub const ABANDONED: u64 = TRANSFERS / ABANDON_PERIOD;

/// The accounts are the statics before these.
const BELL: Root = Root::Static(ACCOUNTS);
const BOARD: Root = Root::Static(ACCOUNTS + 1);
const TALLY: Root = Root::Local(1);
const DOOMED: Root = Root::Local(2);
/// Each notice is a multiple of this, and is not zero. A reader that missed the freeze would see zero.
const NOTICE: i64 = 1_000_003;

struct Bank<'a> {
    methods: &'a Methods,
    /// The accounts' identity hashes when they were new.
    hashes: [u32; ACCOUNTS],
}

/// Runs the bank, and checks its books.
pub fn run(main: &mut JavaThread, methods: &Methods) {
    let hashes = std::array::from_fn(|index| {
        main.alloc(Root::Static(index), BALANCE);
        methods.hash(main, Root::Static(index))
    });
    main.alloc(BELL, 0);
    main.alloc(BOARD, 0);
    methods.publish(main, BOARD, NOTICE);
    let bank = Bank { methods, hashes };
    let days = || (0..DAYS).flat_map(|day| bank.run_day(day)).collect();
    let books: Vec<[i64; ACCOUNTS]> = main.mutator.safe_region(days);
    for index in 0..ACCOUNTS {
        let change: i64 = books.iter().map(|changes| changes[index]).sum();
        assert_eq!(main.get(Root::Static(index)).value(), BALANCE + change, "an update was lost");
    }
}

impl Bank<'_> {
    /// Returns what each teller has added to each account.
    fn run_day(&self, day: u64) -> Vec<[i64; ACCOUNTS]> {
        let auditor = &Thread::unstarted("auditor");
        scope(|scope| {
            let mut thread = JavaThread::run(auditor);
            scope.spawn(move || self.audit_when_rung(&mut thread));
            let teller = |index| scope.spawn(move || self.serve(day * TELLERS + index));
            let tellers: Vec<_> = (0..TELLERS).map(teller).collect();
            let books = tellers.into_iter().map(|teller| teller.join().expect("its checks pass"));
            let books = books.collect();
            auditor.interrupt();
            books
        })
    }

    fn serve(&self, seed: u64) -> [i64; ACCOUNTS] {
        let (methods, thread) = (self.methods, &mut JavaThread::run(&Thread::unstarted("teller")));
        let (mut random, mut changes) = (fastrand::Rng::with_seed(seed), [0; ACCOUNTS]);
        // No other thread locks the tally, so it becomes biased.
        thread.alloc(TALLY, 0);
        let tally_hash = methods.hash(thread, TALLY);
        for _ in 0..ROUNDS / ABANDON_PERIOD {
            thread.alloc(DOOMED, 0);
            scenes::lock_for_good(thread, DOOMED, random.bool());
            // Only the tally keeps this new object alive, and the tally is soon old.
            methods.publish(thread, TALLY, -NOTICE);
            for _ in 0..ABANDON_PERIOD {
                let low = random.usize(..ACCOUNTS - 1);
                let (high, amount) = (random.usize(low + 1..ACCOUNTS), random.i64(-50..=50));
                methods.transfer(thread, Root::Static(low), Root::Static(high), amount);
                changes[low] -= amount;
                changes[high] += amount;
                methods.count(thread, TALLY, 2);
                methods.publish(thread, BOARD, NOTICE * random.i64(1..1000));
                let notice = methods.read_published(thread, BOARD);
                assert!(notice > 0 && notice % NOTICE == 0, "a final field read as {notice}");
                if random.u32(..1000) == 0 {
                    methods.ring(thread, BELL);
                }
            }
            assert_eq!(methods.read_published(thread, TALLY), -NOTICE, "a live object was freed");
            let is_held = thread.get(DOOMED).header.is_held_by(&thread.cx);
            assert!(is_held, "a live object's lock was released");
        }
        assert_eq!(thread.get(TALLY).value(), 2 * ROUNDS as i64, "a count was lost");
        assert_eq!(methods.hash(thread, TALLY), tally_hash, "an identity hash changed");
        // The thread's end would release the locks, so their objects must die first.
        thread.set(DOOMED, None);
        thread.collect_garbage();
        changes
    }

    /// Ends when it is interrupted, after one last audit.
    fn audit_when_rung(&self, thread: &mut JavaThread) {
        loop {
            let rung = self.methods.await_ring(thread, BELL);
            assert_eq!(self.sum(thread, 0), BALANCE * ACCOUNTS as i64, "money was lost or made");
            if !rung {
                return;
            }
        }
    }

    /// Adds up the balances from `first` on with all their locks held, and checks the hashes.
    fn sum(&self, thread: &mut JavaThread, first: usize) -> i64 {
        let Some(&hash) = self.hashes.get(first) else { return 0 };
        let account = Root::Static(first);
        thread.synchronized(account, |thread| {
            assert_eq!(self.methods.hash(thread, account), hash, "an identity hash changed");
            self.sum(thread, first + 1) + thread.get(account).value()
        })
    }
}
