//! Which scenarios are made, and in what order.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::rc::Rc;

use jmm::model::{Linearizability, choose};

use crate::{NOT_CONSISTENT, assert_fails};

fn idle(operations: &[u8]) -> Linearizability<u8, ()> {
    Linearizability::new(operations, || (), |(), _| ()).sequential_consistency()
}

#[test]
fn each_scenario_comes_once_and_the_smallest_first() {
    let seen = Rc::new(RefCell::new(Vec::new()));
    let list = Rc::clone(&seen);
    let note = move |before: &[u8], threads: &[Vec<u8>], after: &[u8]| {
        let mut threads = threads.to_vec();
        threads.sort();
        list.borrow_mut().push((before.to_vec(), threads, after.to_vec()));
        true
    };
    let count = idle(&[0, 1]).limit(note).check();

    let seen = seen.take();
    // 21 pairs of the 6 lists of one or two calls, and 4 triples of single calls. 30 lists for one thread.
    assert_eq!([count, seen.len(), BTreeSet::from_iter(&seen).len()], [3 * (21 + 4) * 3 + 30; 3]);
    assert!(seen.is_sorted_by_key(|it| it.0.len() + it.1.concat().len() + it.2.len()));
}

#[test]
fn a_limit_may_name_the_threads_in_any_order() {
    for wanted in [[vec![1], vec![0, 0]], [vec![0, 0], vec![1]]] {
        let check = idle(&[0, 1]).before(0).after(0).limit(move |_, threads, _| threads == wanted);
        assert_eq!(check.check(), 1);
    }
}

#[test]
fn a_check_of_nothing_is_refused() {
    assert_fails("list of operations is empty", || idle(&[]).check());
    assert_fails("no scenario with two threads", || idle(&[0]).sizes(&[(1, 3)]).check());
    assert_fails("no scenario with two threads", || idle(&[0]).limit(|_, _, _| false).check());
    assert_fails("at most 64 calls", || idle(&[0]).sizes(&[(usize::MAX, 2)]).check());
}

#[test]
fn the_specification_may_allow_several_results() {
    let check = |results: usize| {
        Linearizability::new(&[()], || (), move |(), ()| choose(results)).sizes(&[(2, 1)]).after(0)
    };
    check(2).check();
    check(2).specification(|| (), |(), ()| Some(choose(2))).check();
    assert_fails(NOT_CONSISTENT, || {
        check(3).specification(|| (), |(), ()| Some(choose(2))).check()
    });
}
