//! A seccomp filter that refuses `membarrier`, as some containers' do. `cargo xtask test` uses it too.

use seccompiler::{BpfProgram, SeccompAction, SeccompFilter, SeccompRule};

/// The filter, for calls that match any of `rules` or, with none, for all.
/// `None` where there is no seccomp, as under qemu-user, or none for this processor.
pub fn refusing_membarrier(rules: Vec<SeccompRule>) -> Option<BpfProgram> {
    // SAFETY: this request only reads the calling thread's mode, and takes no pointer.
    if unsafe { libc::prctl(libc::PR_GET_SECCOMP) } < 0 {
        return None;
    }
    let processor = std::env::consts::ARCH.try_into().ok()?;
    #[allow(clippy::useless_conversion, reason = "the number is 32 bits wide on some targets")]
    let calls = [(libc::SYS_membarrier.into(), rules)].into();
    let refuse = SeccompAction::Errno(libc::EPERM.cast_unsigned());
    let filter = SeccompFilter::new(calls, SeccompAction::Allow, refuse, processor);
    Some(filter.and_then(TryInto::try_into).expect("the filter is well formed"))
}
