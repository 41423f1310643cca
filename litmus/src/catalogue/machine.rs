//! Settings that let a checker reach what hardware reaches by itself: biased locks, and weak compare-and-sets
//! that fail.

#[cfg(any(loom, shuttle))]
pub(super) use checker::*;
#[cfg(not(any(loom, shuttle)))]
pub(super) use hardware::*;

#[cfg(not(any(loom, shuttle)))]
mod hardware {
    pub(crate) fn can_bias() -> bool {
        jmm::barrier::prepare_heavy()
    }

    pub(crate) fn with_quick_bias(body: impl FnOnce()) {
        body();
    }

    pub(crate) fn let_weak_cas_fail() {}
}

#[cfg(any(loom, shuttle))]
mod checker {
    use std::sync::Arc;

    use jmm::Volatile;
    use jmm::model::{Settings, configure};

    use crate::checker::thread;

    pub(crate) fn can_bias() -> bool {
        true
    }

    /// Runs `body` with thresholds at which a few enters bias a lock.
    pub(crate) fn with_quick_bias(body: impl FnOnce()) {
        configure(|Settings { tuning, .. }| {
            (tuning.review_period, tuning.first_reviews, tuning.bias_streak) = (1, 0, 1);
        });
        body();
        configure(|settings| settings.tuning = Settings::default().tuning);
    }

    /// Makes the next zero, one or two weak compare-and-sets fail. A race has the checker try each.
    pub(crate) fn let_weak_cas_fail() {
        let count = Arc::new(Volatile::new(0));
        let shared = Arc::clone(&count);
        let counter = thread::spawn(move || (1..=2).for_each(|count| shared.store(count)));
        let failures = count.load();
        counter.join().expect("counting does not panic");
        configure(|settings| settings.weak_cas_failures = failures);
    }
}
