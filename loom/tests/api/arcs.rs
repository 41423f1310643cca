use loom::sync::atomic::{AtomicBool, Ordering::Relaxed};
use loom::sync::{Arc, Weak};
use loom::thread;

use crate::{Plain, both, fails, outcomes, passes};

static_assertions::assert_impl_all!(Arc<str>: Send, Sync, Unpin, Ord, std::hash::Hash, std::panic::UnwindSafe);
static_assertions::assert_not_impl_any!(Arc<std::cell::Cell<u8>>: Send, Sync);

#[test]
fn any_owner_may_be_the_last_and_sees_what_the_others_did() {
    struct Reporter(Plain, std::sync::mpsc::Sender<Option<String>>);
    impl Drop for Reporter {
        fn drop(&mut self) {
            assert_eq!(self.0.get(), 1);
            self.1.send(thread::current().name().map(String::from)).unwrap();
        }
    }
    let last = outcomes(|| {
        let (sender, dropper) = std::sync::mpsc::channel();
        let shared = Arc::new(Reporter(Plain::default(), sender));
        let handles = [("a", shared.clone()), ("b", shared.clone())].map(|(name, shared)| {
            let own = move || (name == "a").then(|| shared.0.set(1));
            thread::Builder::new().name(name.into()).spawn(own).unwrap()
        });
        drop(shared);
        handles.into_iter().for_each(|handle| _ = handle.join());
        dropper.try_recv().unwrap().unwrap_or_default()
    });
    assert_eq!(last, ["", "a", "b"]);
}

/// Gives `look` one owner, while another thread writes the value and drops the other.
fn beside_a_drop<T>(look: fn(Arc<Plain>) -> T) -> T {
    let mine = Arc::new(Plain::default());
    let theirs = mine.clone();
    both(move || theirs.set(1), || look(mine)).1
}

#[test]
fn becoming_unique_gives_an_edge() {
    let get_mut = |mut arc: Arc<Plain>| Arc::get_mut(&mut arc).map(|data| data.get());
    let try_unwrap = |arc: Arc<Plain>| Arc::try_unwrap(arc).ok().map(|data| data.get());
    let into_inner = |arc: Arc<Plain>| Arc::into_inner(arc).map(|data| data.get());
    for look in [get_mut, try_unwrap, into_inner] {
        assert_eq!(outcomes(move || beside_a_drop(look)), [None, Some(1)]);
    }
}

#[test]
fn a_count_gives_no_edge() {
    fails("data race", || {
        _ = beside_a_drop(|arc| (Arc::strong_count(&arc) == 1).then(|| arc.get()))
    });
}

#[test]
fn a_drop_that_is_not_the_last_gives_no_edge() {
    fails("data race", || {
        let (kept, has_dropped) = (Arc::new(Plain::default()), AtomicBool::new(false));
        let (theirs, mine) = (kept.clone(), kept.clone());
        let first = || {
            theirs.set(1);
            drop(theirs);
            has_dropped.store(true, Relaxed);
        };
        both(first, || {
            if has_dropped.load(Relaxed) {
                drop(mine);
                kept.get();
            }
        });
    });
}

#[test]
fn exactly_one_owner_gets_the_inner_value() {
    let got = outcomes(|| {
        let mine = Arc::new(1);
        let theirs = mine.clone();
        both(|| Arc::into_inner(theirs), || Arc::into_inner(mine))
    });
    assert_eq!(got, [(None, Some(1)), (Some(1), None)]);
}

#[test]
fn an_upgrade_races_with_the_last_drop() {
    let upgraded = outcomes(|| {
        let strong = Arc::new(1);
        let weak = Arc::downgrade(&strong);
        both(|| drop(strong), || weak.upgrade().map(|value| *value)).1
    });
    assert_eq!(upgraded, [None, Some(1)]);
}

#[test]
fn counts_and_copies_are_stds() {
    passes(|| {
        let mut first = Arc::new(1);
        let (second, weak) = (first.clone(), Arc::downgrade(&first));
        assert_eq!((Arc::strong_count(&first), Arc::weak_count(&first)), (2, 1));
        *Arc::make_mut(&mut first) += 1;
        assert_eq!((*first, *second, weak.strong_count()), (2, 1, 1));
        assert!(weak.ptr_eq(&weak.clone()) && !weak.ptr_eq(&Weak::new()));

        let weak = Arc::downgrade(&first);
        assert!(Arc::get_mut(&mut first).is_none());
        *Arc::make_mut(&mut first) += 1;
        assert_eq!((weak.upgrade(), weak.weak_count(), Arc::weak_count(&first)), (None, 0, 0));
        *Arc::make_mut(&mut first) += 1;
        assert_eq!(Arc::unwrap_or_clone(first), 4);
    });
}

#[test]
fn raw_pointers_keep_their_count() {
    passes(|| {
        let pointer = Arc::into_raw(Arc::<str>::from("text"));
        // SAFETY: each owner is taken back once.
        unsafe {
            Arc::increment_strong_count(pointer);
            assert_eq!(Arc::strong_count(&Arc::from_raw(pointer)), 2);
            Arc::decrement_strong_count(pointer);
        }
    });
    fails("use after free", || {
        let pointer = Arc::as_ptr(&Arc::new(1));
        // SAFETY: it is not, but the model fails before it follows the pointer.
        unsafe { Arc::increment_strong_count(pointer) };
    });
}
