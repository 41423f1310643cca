//! The catalogue under criterion, to follow one workload from change to change.

use criterion::{Criterion, SamplingMode};
use jmm_benches::catalogue;

fn main() {
    let mut criterion = Criterion::default().sample_size(20).configure_from_args();
    for row in catalogue::rows() {
        let mut group = criterion.benchmark_group(row.title);
        // Each sample starts new threads, so none may be short.
        group.sampling_mode(SamplingMode::Flat);
        for race in &row.races {
            for contender in &race.contenders {
                let name = format!("{}/{}", race.call, contender.name);
                group.bench_function(name, |bencher| bencher.iter_custom(&contender.run));
            }
        }
        group.finish();
    }
    criterion.final_summary();
}
