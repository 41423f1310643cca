//! Several conditions on one monitor, and one condition on two. The `conditional` start of other races
//! has one on one.

use std::cell::RefCell;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use jmm::Monitor;
use jmm::raw::{Context, Header, Lock};
use jmm::sync::Condition;
use loom_tests::{Model, beside, race};

/// Room for one item.
#[derive(Default)]
struct Buffer {
    item: Monitor<RefCell<Option<u8>>>,
    not_empty: Condition,
    not_full: Condition,
}

impl Buffer {
    fn put(&self, new: u8) {
        let mut item = self.item.lock_mut();
        self.not_full.wait_while(&mut item, Option::is_some).unwrap();
        *item = Some(new);
        self.not_empty.notify(&item);
    }

    fn take(&self) -> u8 {
        let mut item = self.item.lock_mut();
        self.not_empty.wait_while(&mut item, Option::is_none).unwrap();
        self.not_full.notify(&item);
        item.take().unwrap()
    }
}

#[test]
fn an_item_passes_through_a_buffer() {
    Model::threads(2)
        .beyond_loom()
        .expect([7], || race(Buffer::default(), Buffer::take, |it| it.put(7)).0);
}

/// With one wait set, a `notify` could pick a thread of the wrong kind, and all would sleep.
#[test]
fn single_notifications_serve_two_producers_and_a_consumer() {
    let (outcomes, _) = loom_tests::tally(false, || {
        jmm::model::configure(|settings| settings.notify_any = true);
        let buffer = Arc::new(Buffer::default());
        let producers = [1, 2].map(|item| beside(&buffer, move |it| it.put(item)));
        let taken = [buffer.take(), buffer.take()];
        producers.into_iter().for_each(|producer| producer.join().unwrap());
        taken
    });
    assert_eq!(Vec::from_iter(outcomes), [[1, 2], [2, 1]]);
}

/// Whichever comes second panics, and still holds its lock.
#[test]
fn of_two_waits_on_different_monitors_one_is_refused() {
    Model::threads(2).expect([(true, false), (false, true)], || {
        let begin = |(condition, headers): &(Condition, [Header; 2]), which: usize| {
            let (header, mut cx) = (&headers[which], Context::new());
            header.enter(&cx);
            let wait = || std::mem::forget(condition.on(header).begin_wait(&mut cx).unwrap());
            let waits = catch_unwind(AssertUnwindSafe(wait)).is_ok();
            assert_ne!(waits, header.is_held_by(&cx));
            waits
        };
        let shared = (Condition::new(), [Header::new(), Header::new()]);
        race(shared, move |it| begin(it, 0), move |it| begin(it, 1))
    });
}
