//! The header's encoding: after each call, its bits, read by `raw::layout`, and its accessors must
//! both show what plain fields say.

use std::collections::BTreeSet;
use std::time::Duration;

use arbitrary::{Arbitrary, Unstructured};
use jmm::LockState;
use jmm::raw::{Context, Forward, Header, layout};

/// More locks than a new thread takes before it may bias.
const WARM_UP: usize = 20_000;

/// The flag picks one of two threads.
#[derive(Arbitrary, Debug)]
enum Call {
    Enter(bool, u8),
    Exit(bool, u8),
    Relock(bool),
    TimedWait(bool),
    Hash(bool),
    SetAge(bool, u8),
    SetAgeMut(u8),
    SetBits(bool, u8),
    SetBitsMut(u8),
    Forward(usize),
    Reclaim,
}

#[derive(Default)]
struct Expected {
    hash: Option<u32>,
    age: u8,
    bits: u8,
    /// The thread that holds the lock, and how deep.
    held: Option<(bool, u32)>,
}

#[derive(Default)]
struct Subject {
    header: Header,
    threads: [Context; 2],
    expected: Expected,
}

/// Returns the states that the lock went through.
pub fn run(input: &[u8]) -> BTreeSet<LockState> {
    let (mut bytes, mut subject) = (Unstructured::new(input), Subject::default());
    // It takes a thousand times as long as a call, so few inputs get it.
    if bytes.ratio(1, 16).unwrap_or(false) {
        relock(&Header::new(), &subject.threads[0], WARM_UP);
    }
    let step = |call| {
        subject.apply(call);
        subject.check()
    };
    crate::items(bytes).map(step).collect()
}

fn relock(header: &Header, cx: &Context, times: usize) {
    for _ in 0..times {
        if header.try_enter(cx) {
            header.exit(cx).unwrap();
        }
    }
}

/// Checks that a setter accepted `value` exactly if it fits, and if so expects it in `field`.
fn set(field: &mut u8, value: u8, max: u64, accepted: bool) {
    assert_eq!(accepted, u64::from(value) <= max);
    if accepted {
        *field = value;
    }
}

impl Subject {
    fn apply(&mut self, call: Call) {
        let Self { header, threads, expected } = self;
        let cx = |who: bool| &threads[usize::from(who)];
        let lock_bits = header.to_bits() & layout::LOCK_MASK;
        match call {
            Call::Enter(who, times) => return (0..=times % 20).for_each(|_| self.enter(who)),
            Call::Exit(who, times) => return (0..=times % 20).for_each(|_| self.exit(who)),
            Call::Relock(who) => return relock(header, cx(who), 10),
            Call::TimedWait(who) => {
                let waited = header.wait(cx(who), Some(Duration::from_nanos(1))).is_ok();
                return assert_eq!(waited, expected.held.is_some_and(|(owner, _)| owner == who));
            }
            Call::Reclaim => {
                header.reclaim();
                *expected = Expected::default();
                return assert_eq!(header.to_bits(), 0);
            }
            Call::Hash(who) => {
                let hash = header.identity_hash(cx(who));
                assert!(hash != 0 && hash == *expected.hash.get_or_insert(hash));
            }
            // Folded, so that about half of the values fit.
            Call::SetAge(who, age) => {
                let accepted = header.set_age(age % 32, cx(who)).is_ok();
                set(&mut expected.age, age % 32, layout::AGE_MAX, accepted);
            }
            Call::SetAgeMut(age) => {
                set(&mut expected.age, age, layout::AGE_MAX, header.set_age_mut(age).is_ok());
            }
            Call::SetBits(who, bits) => {
                let old = header.update_collector_bits(cx(who), |_| bits % 8).ok();
                assert!(old.is_none_or(|old| old == expected.bits));
                set(&mut expected.bits, bits % 8, layout::COLLECTOR_MAX, old.is_some());
            }
            Call::SetBitsMut(bits) => {
                let accepted = header.set_collector_bits_mut(bits).is_ok();
                set(&mut expected.bits, bits, layout::COLLECTOR_MAX, accepted);
            }
            Call::Forward(address) => forward(header, address),
        }
        assert_eq!(self.header.to_bits() & layout::LOCK_MASK, lock_bits, "the lock changed");
    }

    fn enter(&mut self, who: bool) {
        let (owner, depth) = self.expected.held.unwrap_or((who, 0));
        assert_eq!(self.header.try_enter(&self.threads[usize::from(who)]), owner == who);
        self.expected.held = Some((owner, depth + u32::from(owner == who)));
    }

    fn exit(&mut self, who: bool) {
        let mine = self.expected.held.filter(|&(owner, _)| owner == who);
        assert_eq!(self.header.exit(&self.threads[usize::from(who)]).is_ok(), mine.is_some());
        if let Some((_, depth)) = mine {
            self.expected.held = (depth > 1).then(|| (who, depth - 1));
        }
    }

    fn check(&self) -> LockState {
        let Self { header, threads, expected } = self;
        let field = |shift: u32, max: u64| header.to_bits() >> shift & max;
        assert_eq!(
            field(layout::HASH_SHIFT, layout::HASH_MAX),
            u64::from(expected.hash.unwrap_or(0))
        );
        assert_eq!(field(layout::AGE_SHIFT, layout::AGE_MAX), u64::from(expected.age));
        assert_eq!(field(layout::COLLECTOR_SHIFT, layout::COLLECTOR_MAX), u64::from(expected.bits));
        assert_eq!((header.age(), header.collector_bits()), (expected.age, expected.bits));
        assert_eq!(header.forwarded(), None);

        let owner = expected.held.map(|(owner, _)| owner);
        let holds = threads.each_ref().map(|cx| header.is_held_by(cx));
        assert_eq!(holds, [owner == Some(false), owner == Some(true)]);
        let state = match (field(layout::TAG_SHIFT, layout::TAG_MAX), owner) {
            (layout::TAG_THIN, None) => LockState::Unlocked,
            (layout::TAG_THIN, Some(_)) => LockState::Thin,
            (layout::TAG_BIASED, _) => LockState::Biased,
            (layout::TAG_FAT, Some(_)) => LockState::Fat,
            (tag, _) => panic!("tag {tag}, with owner {owner:?}"),
        };
        assert_eq!(header.state(), state);
        state
    }
}

/// Moves the header by a claim, which must keep every bit of the address and of the header.
fn forward(header: &mut Header, address: usize) {
    let bits = header.to_bits();
    // SAFETY: no other thread has the header.
    let claim = |address| unsafe { header.forward(address) };
    match claim(address) {
        Err(_) => assert!(!address.is_multiple_of(4)),
        Ok(Forward::Lost(_)) => panic!("the only claim lost"),
        Ok(Forward::Won(moved)) => {
            assert_eq!(
                header.to_bits() >> layout::TAG_SHIFT & layout::TAG_MAX,
                layout::TAG_FORWARDED
            );
            assert_eq!(header.forwarded(), Some(address));
            assert!(matches!(claim(address ^ 4), Ok(Forward::Lost(first)) if first == address));
            *header = moved;
        }
    }
    assert_eq!(header.to_bits(), bits);
}
