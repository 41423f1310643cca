//! Locks found by key.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use dashmap::DashMap;
use jmm::raw::{Context, MonitorTable};

use crate::crew::{self, Quota};
use crate::work;

const KEYS: usize = 1024;

pub trait Table: Default + Sync {
    const NAME: &str;
    fn enter_and_exit(&self, key: u64, cx: &Context);
}

impl Table for MonitorTable<u64> {
    const NAME: &str = "MonitorTable";

    #[inline(always)]
    fn enter_and_exit(&self, key: u64, cx: &Context) {
        self.enter(key, cx);
        self.exit(key, cx).expect("it was entered");
    }
}

/// At its fastest: it never frees an entry, and keeps a guard where a runtime would look again.
pub type Map = DashMap<u64, Arc<Mutex<()>>>;

impl Table for Map {
    const NAME: &str = "DashMap";

    #[inline(always)]
    fn enter_and_exit(&self, key: u64, _: &Context) {
        let known = self.get(&key).map(|mutex| Arc::clone(&mutex));
        drop(known.unwrap_or_else(|| Arc::clone(&self.entry(key).or_default())).lock());
    }
}

pub fn by_key<T: Table>(threads: usize, operations: u64) -> Duration {
    let (table, quota) = (T::default(), Quota::new(operations));
    let serve = |me: usize| {
        let (cx, mut state) = (Context::new(), work::seed(me));
        quota.spend(|| {
            state = work::next(state);
            table.enter_and_exit(work::pick(state, KEYS) as u64, &cx);
        });
    };
    crew::run(threads, serve).1
}
