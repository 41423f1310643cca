//! A tour of jmm: `cargo run --release --example tour`. Each stop checks its own result.

mod cost;
mod header;
mod work;

fn main() {
    println!("Real work, on several threads");
    work::bank_transfers();
    work::bounded_buffer();
    work::double_checked_publication();
    work::shared_counter();

    println!("\nOne object's header");
    header::show_each_state();

    println!("\nOne thread locks, adds one and unlocks");
    cost::compare_with_std();
}
