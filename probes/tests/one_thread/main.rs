//! All that jmm can do with one OS thread that never blocks and has no clock, as on bare
//! WebAssembly. It runs on the host too.

#[allow(dead_code)]
#[path = "../../../tests/behaviour/by_hand.rs"]
mod by_hand;
mod immediate;
mod tasks;

/// Runs each of the functions, under its name.
macro_rules! run {
    ($($test:ident),* $(,)?) => {$(
        $test();
        crate::print(concat!("test ", stringify!($test), " ... ok"));
    )*};
}
use run;

fn main() {
    std::panic::set_hook(Box::new(|panic| print(&panic.to_string())));
    immediate::run();
    tasks::run();
}

#[cfg(not(target_family = "wasm"))]
fn print(line: &str) {
    println!("{line}");
}

#[cfg(target_family = "wasm")]
fn print(line: &str) {
    #[link(wasm_import_module = "host")]
    unsafe extern "C" {
        fn print(address: *const u8, length: usize);
    }
    // SAFETY: `run.mjs` only reads these bytes.
    unsafe { print(line.as_ptr(), line.len()) };
}
