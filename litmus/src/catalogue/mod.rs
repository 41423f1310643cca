//! jmm's own tests. A name is a shape, a dot, and the variant.

mod atomicity;
mod exclusion;
mod machine;
mod ordering;
mod publication;
mod spinning;
mod tearing;
mod variables;

use crate::Test;

/// The tests of jmm itself: the classic shapes in each mode, tearing, compare-and-set, final
/// fields, the singleton idioms and mutual exclusion.
///
/// The tests of bias are left out of a process that has no heavy fence, where nothing is biased.
#[must_use]
pub fn catalogue() -> Vec<Test> {
    let groups = [
        ordering::tests(),
        atomicity::tests(),
        tearing::tests(),
        publication::tests(),
        spinning::tests(),
        exclusion::tests(),
    ];
    groups.into_iter().flatten().collect()
}
