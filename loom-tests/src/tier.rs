//! Where a `VolatileArc` or an `RwLock` starts a race.

use jmm::model::configure;

/// The fences that readers use at first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tier {
    /// No thread has read, and none has a block to announce in.
    Untouched,
    /// As they enter and as they leave.
    Strict,
    /// Strict, and each read moves it up a tier.
    Rising,
    /// Only as they enter.
    Fenced,
    /// Fenced, and each read moves it up a tier.
    Lightening,
    /// None.
    Light,
    /// Light, and each write forgets who has read.
    Forgetting,
    /// Strict, and only the main thread can keep a block.
    Crowded,
}

impl Tier {
    /// Every start.
    pub const ALL: [Self; 8] = {
        use Tier::*;
        [Untouched, Strict, Rising, Fenced, Lightening, Light, Forgetting, Crowded]
    };

    /// Gets there by calls of `read` on this thread.
    pub fn reach(self, read: impl Fn()) {
        let promote = |at_once: bool| {
            configure(|it| it.tuning.promotion_period = if at_once { 0 } else { u32::MAX });
        };
        let promotions: usize = match self {
            Self::Untouched => return,
            Self::Strict | Self::Rising | Self::Crowded => 0,
            Self::Fenced | Self::Lightening => 1,
            Self::Light | Self::Forgetting => 2,
        };
        promote(promotions > 0);
        (0..promotions.max(1)).for_each(|_| read());
        promote(matches!(self, Self::Rising | Self::Lightening));
        configure(|settings| match self {
            Self::Forgetting => settings.tuning.writes_per_clearing = 1,
            Self::Crowded => settings.tuning.kept_blocks = 1,
            _ => {}
        });
    }
}
