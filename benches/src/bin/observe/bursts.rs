//! Whether a lock or a thread dump costs more during a burst of threads, or after it.

use std::time::Duration;

use jmm::raw::{Context, Header};
use jmm::runtime::ThreadDump;
use jmm_benches::crew;

use crate::{Rows, row};

/// Nanoseconds for each of the next `count` enters and exits of a new header.
fn relock(cx: &Context, count: u32) -> String {
    let header: Header = Header::new();
    let time: Duration = crew::time(count.into(), || {
        header.enter(cx);
        header.exit(cx).expect("it was entered");
    });
    format!("{:.1}", time.as_secs_f64() * 1e9 / f64::from(count))
}

/// The quickest. After a burst, the allocator tidies up in the next hundreds of calls that it gets.
fn dump(times: u32) -> String {
    let time = |_| crew::time(1, || drop(ThreadDump::capture()));
    format!("{:.1?}", (0..times).map(time).min().expect("there was one"))
}

pub fn rows() -> Rows {
    const MANY: u32 = 2_000_000;
    let measure = |threads: usize| -> Vec<String> {
        let mut burst: Vec<Context> = (0..threads).map(|_| Context::new()).collect();
        let newcomer: Context = Context::new();
        let beside_idle: [String; 2] = [relock(&newcomer, 100), relock(&newcomer, MANY)];

        let headers: Vec<Header> = burst.iter().map(|_| Header::new()).collect();
        let tickets: Vec<_> = (headers.iter().zip(&mut burst))
            .map(|(header, cx)| (header.enter(cx), header.begin_wait(cx)).1)
            .collect();
        let (survivor, full_dump): (Context, String) = (Context::new(), dump(2));
        drop(tickets);
        drop((headers, burst));
        row![
            threads,
            beside_idle[0],
            beside_idle[1],
            full_dump,
            relock(&survivor, MANY),
            dump(1000)
        ]
    };
    let headings: Vec<String> = row![
        "Contexts",
        "Idle: a newcomer's first locks, ns",
        "Its later ones",
        "Waiting: a dump",
        "Ended: a survivor's locks, ns",
        "A dump",
    ];
    [headings]
        .into_iter()
        .chain([100_000, 1_000_000].map(|it| crew::alone(|| measure(it))))
        .collect()
}
