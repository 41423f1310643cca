//! A program: tellers move money between accounts, and now and then ring for an auditor.

use std::thread::scope;

use jmm::raw::WaitError;
use jmm::thread::Thread;

use crate::class::{ACCOUNT, RECEIPT};
use crate::heap::Handle;
use crate::thread::JavaThread;

const ACCOUNTS: usize = 6;
const TELLERS: u32 = 4;
/// In one day, by all tellers.
pub const TRANSFERS: u32 = 60_000;

struct Bank {
    /// Each with the identity hash that it had when it was new.
    accounts: Vec<(Handle, u32)>,
    total: i64,
    bell: Handle,
}

/// Opens new accounts, works on them with new threads, and checks the books.
pub fn run_day(main: &mut JavaThread) {
    let (bank, auditor) = (&Bank::open(main), &Thread::unstarted("auditor"));
    let expected = main.native(|| {
        scope(|scope| {
            scope.spawn(|| bank.audit_when_rung(&mut JavaThread::run(auditor)));
            let teller =
                |seed| scope.spawn(move || bank.serve(&mut JavaThread::start("teller"), seed));
            let tellers: Vec<_> = (0..TELLERS).map(teller).collect();
            let books: Vec<_> = tellers.into_iter().map(|teller| teller.join()).collect();
            auditor.interrupt();
            books.into_iter().collect::<Result<Vec<_>, _>>().expect("every teller's checks pass")
        })
    });
    for (index, (account, _)) in bank.accounts.iter().enumerate() {
        let change: i64 = expected.iter().map(|changes| changes[index]).sum();
        assert_eq!(main.get(account).value(), main.get_static(&ACCOUNT) + change);
    }
}

impl Bank {
    fn open(thread: &mut JavaThread) -> Self {
        let balance = thread.get_static(&ACCOUNT);
        let open = |_| {
            let account = Handle::new(thread.alloc(balance, None));
            let hash = thread.hash(&account);
            (account, hash)
        };
        let accounts = (0..ACCOUNTS).map(open).collect();
        let bell = Handle::new(thread.alloc(0, None));
        Self { accounts, total: balance * ACCOUNTS as i64, bell }
    }

    /// One teller's day. Returns what it has added to each account.
    fn serve(&self, thread: &mut JavaThread, seed: u32) -> [i64; ACCOUNTS] {
        let (mut random, mut changes) = (fastrand::Rng::with_seed(seed.into()), [0; ACCOUNTS]);
        // No other thread locks the tally, so it becomes biased.
        let tally = Handle::new(thread.alloc(0, Some(&self.bell)));
        let tally_hash = thread.hash(&tally);
        for _ in 0..TRANSFERS / TELLERS {
            let low = random.usize(..ACCOUNTS - 1);
            let high = random.usize(low + 1..ACCOUNTS);
            let limit = thread.get_static(&RECEIPT);
            let amount = random.i64(-limit..=limit);
            self.transfer(thread, [low, high], amount);
            changes[low] -= amount;
            changes[high] += amount;
            thread.synchronized(&tally, |thread| thread.get(&tally).add(1));
            if random.u32(..1000) == 0 {
                thread.synchronized(&self.bell, |thread| thread.notify(&self.bell));
            }
            thread.poll();
        }
        assert_eq!(thread.get(&tally).value(), (TRANSFERS / TELLERS).into());
        assert_eq!(thread.hash(&tally), tally_hash);
        assert!(std::ptr::eq(thread.get(&tally).link, thread.get(&self.bell)));
        changes
    }

    /// The receipt is allocated with the money in the air, so collections happen there.
    fn transfer(&self, thread: &mut JavaThread, accounts: [usize; 2], amount: i64) {
        let [(from, _), (to, _)] = accounts.map(|index| &self.accounts[index]);
        thread.synchronized(from, |thread| {
            thread.synchronized(to, |thread| {
                thread.get(from).add(-amount);
                thread.alloc(amount, Some(from));
                thread.get(to).add(amount);
            });
        });
    }

    /// Ends when it is interrupted, after one last audit.
    fn audit_when_rung(&self, thread: &mut JavaThread) {
        loop {
            let rung = thread.synchronized(&self.bell, |thread| thread.wait(&self.bell));
            assert_eq!(Self::sum(thread, &self.accounts), self.total, "money was lost or made");
            if rung == Err(WaitError::Interrupted) {
                return;
            }
        }
    }

    /// Adds the balances up with all their locks held, and checks the hashes.
    fn sum(thread: &mut JavaThread, accounts: &[(Handle, u32)]) -> i64 {
        let Some(((account, hash), rest)) = accounts.split_first() else { return 0 };
        thread.synchronized(account, |thread| {
            assert_eq!(thread.hash(account), *hash, "an identity hash changed");
            Self::sum(thread, rest) + thread.get(account).value()
        })
    }
}
