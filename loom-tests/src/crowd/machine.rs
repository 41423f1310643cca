//! Thresholds so low that a few steps reach every path of the lock.

use arbitrary::Arbitrary;

/// A choice of jmm's model settings.
#[derive(Arbitrary, Clone, Copy, Debug)]
pub struct Machine {
    /// Whether a ticket may ask for a hand-off at its first loss.
    pub hands_off: bool,
    /// Whether only the first three thread ids fit in a header.
    pub few_ids: bool,
    /// If set, a thread with a larger id has it only while it holds a lock.
    #[arbitrary(with = sometimes_up_to_two)]
    kept_ids: Option<u8>,
    /// Whether a hand-off to a ticket whose holder is elsewhere lapses after one nap.
    short_grace: bool,
    #[arbitrary(with = |bytes: &mut arbitrary::Unstructured| bytes.ratio(7, 8))]
    heavy_fence: bool,
    #[arbitrary(with = up_to_two)]
    patience: u8,
    #[arbitrary(with = up_to_two)]
    spins: u8,
    #[arbitrary(with = up_to_two)]
    faults: u8,
}

fn up_to_two(bytes: &mut arbitrary::Unstructured) -> arbitrary::Result<u8> {
    bytes.int_in_range(0..=2)
}

fn sometimes_up_to_two(bytes: &mut arbitrary::Unstructured) -> arbitrary::Result<Option<u8>> {
    bytes.arbitrary::<bool>()?.then(|| up_to_two(bytes)).transpose()
}

impl Machine {
    /// Sets up the running execution.
    pub fn configure(self) {
        jmm::model::configure(|settings| {
            settings.step_by_step = true;
            settings.heavy_fence = self.heavy_fence;
            settings.time_flies = self.hands_off;
            settings.spins = self.spins.into();
            settings.spurious_wakeups = self.faults.into();
            settings.weak_cas_failures = self.faults.into();
            let tuning = &mut settings.tuning;
            tuning.recycle = true;
            (tuning.review_period, tuning.first_reviews) = (1 + u32::from(self.patience), 0);
            (tuning.bias_streak, tuning.shared_bias_streak) = (self.patience, self.patience + 1);
            tuning.shared_odds_log2 = 0;
            if self.few_ids {
                tuning.max_thin_id = 3;
            }
            if let Some(kept_ids) = self.kept_ids {
                tuning.kept_ids = kept_ids.into();
            }
            if !self.short_grace {
                tuning.grace = std::time::Duration::from_micros(2);
            }
        });
    }
}
