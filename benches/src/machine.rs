//! The facts about the processor that a reader of the figures needs.

use std::hint::black_box;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::{env, fs};

use crate::crew;

/// The nanoseconds that one locked instruction takes: a `fetch_add` to a line that the core owns.
pub static LOCKED_NS: LazyLock<f64> = LazyLock::new(|| {
    const COUNT: u64 = 200_000;
    crew::alone(|| {
        let word = AtomicU64::new(0);
        let word = black_box(&word);
        let once = |_| crew::time(COUNT, || _ = word.fetch_add(1, SeqCst));
        (0..15).map(once).min().expect("it ran").as_secs_f64() * 1e9 / COUNT as f64
    })
});

/// The processor's name. A virtual machine's is vague, so the family and model follow it.
pub fn processor() -> String {
    let info = fs::read_to_string("/proc/cpuinfo").unwrap_or_default();
    let field = |name: &str| {
        let mut fields = info.lines().filter_map(|line| line.split_once(':'));
        fields.find(|(key, _)| key.trim() == name).map(|(_, value)| value.trim())
    };
    match ["model name", "cpu family", "model", "CPU implementer", "CPU part"].map(field) {
        [Some(name), Some(family), Some(model), ..] => {
            format!("{name} (family {family}, model {model})")
        }
        [.., Some(maker), Some(part)] => format!("Arm (implementer {maker}, part {part})"),
        _ => env::consts::ARCH.to_owned(),
    }
}
