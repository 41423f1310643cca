//! `loom::linearizable`, on loom's types.

use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind};

use jmm_loom as loom;
use loom::sync::atomic::{AtomicU8, Ordering};
use loom::sync::{Arc, Condvar, Mutex};

#[derive(Clone, Copy, Debug)]
enum Op {
    Put(u8),
    Take,
}
use Op::{Put, Take};

fn failure(check: impl FnOnce() -> usize) -> String {
    *catch_unwind(AssertUnwindSafe(check)).expect_err("nothing was found").downcast().unwrap()
}

#[test]
fn a_register_must_be_seq_cst() {
    let check = |write: Ordering| {
        loom::linearizable(&[Put(1), Take], AtomicU8::default, move |word, op| match op {
            Put(value) => word.swap(value, write),
            Take => word.load(Ordering::SeqCst),
        })
    };
    assert_eq!(check(Ordering::SeqCst), 255);
    assert!(failure(|| check(Ordering::AcqRel)).starts_with("not linearizable: no order"));
}

#[test]
fn a_queue_must_wake_each_taker_that_has_an_item() {
    type Queue = Arc<(Mutex<VecDeque<u8>>, Condvar)>;
    let check = |most_to_wake: usize| {
        let call = move |queue: &Queue, op| {
            let mut items = queue.0.lock().unwrap();
            let Put(item) = op else {
                return queue.1.wait_while(items, |it| it.is_empty()).unwrap().pop_front();
            };
            items.push_back(item);
            if items.len() <= most_to_wake {
                queue.1.notify_one();
            }
            None
        };
        let check = loom::Linearizability::new(&[Put(1), Take], Queue::default, call);
        check.sizes(&[(3, 2)]).limit(|_, it, _| it.concat().len() <= 4).before(0).after(0).check()
    };
    check(usize::MAX);
    assert!(failure(|| check(1)).contains("a call never returns"));
}
