//! What `MonitorTable` adds to a header: keys, and entries that come and go.

use std::hash::{Hash, Hasher};
use std::sync::Arc;

use jmm::LockState;
use jmm::raw::{Context, Lock as _, MonitorTable, NotOwner};

#[test]
fn each_key_has_its_own_lock_and_an_entry_only_while_held() {
    const KEYS: usize = 2000;
    let (table, owners) = (MonitorTable::default(), [Context::new(), Context::new()]);
    (0..KEYS).for_each(|key| assert!(table.try_enter(key, &owners[key % 2])));
    assert!(!table.is_empty());
    for key in 0..KEYS {
        assert_eq!(table.len(), KEYS - key);
        assert_eq!(table.exit(key, &owners[(key + 1) % 2]), Err(NotOwner));
        table.exit(key, &owners[key % 2]).unwrap();
    }
    assert!(table.is_empty());
}

#[test]
fn keys_with_the_same_hash_are_still_different_locks() {
    #[derive(Clone, PartialEq, Eq)]
    struct Colliding(&'static str);
    impl Hash for Colliding {
        fn hash<H: Hasher>(&self, _: &mut H) {}
    }

    let (table, a, b) = (MonitorTable::new(), Context::new(), Context::new());
    table.enter(Colliding("a"), &a);
    assert!(table.try_enter(Colliding("b"), &b));
    table.exit(Colliding("a"), &a).unwrap();
    assert!(table.is_held_by(Colliding("b"), &b) && !table.is_held_by(Colliding("a"), &b));
}

#[test]
fn asking_about_a_key_or_misusing_it_makes_no_entry() {
    let (table, cx) = (MonitorTable::new(), Context::new());
    assert_eq!((table.at(7).state(), table.at(7).monitor_id()), (LockState::Unlocked, None));
    assert!(!table.is_held_by(7, &cx) && table.exit(7, &cx).is_err());
    assert!(table.notify(7, &cx).is_err() && table.wait(7, &cx, None).is_err());
    assert!(table.is_empty());
}

#[test]
fn table_lets_go_of_a_key_with_its_lock() {
    let (table, key, mut cx) = (MonitorTable::new(), Arc::new("object"), Context::new());
    table.enter(key.clone(), &cx);
    let ticket = table.at(key.clone()).begin_wait(&mut cx).unwrap();
    assert_eq!(table.len(), 1);
    drop(ticket);
    assert_eq!(Arc::strong_count(&key), 1);
}

#[test]
fn entry_never_biases() {
    let (table, cx) = (MonitorTable::new(), Context::new());
    for _ in 0..20_000 {
        table.enter(7, &cx);
        assert_eq!(table.at(7).state(), LockState::Thin);
        table.exit(7, &cx).unwrap();
    }
}
