//! Takes the models out of the README and the pages on model checking, so that tests run them.

use std::path::Path;
use std::{env, fs};

fn main() {
    extract("../docs/model-checking.md", "rust\n", "manual.rs");
    extract("../docs/linearizability.md", "rust\n", "linearizability.rs");
    extract("../README.md", "rust,ignore\n", "readme.rs");
}

/// Writes the blocks of `page` that start with `tag` to `file`.
fn extract(page: &str, tag: &str, file: &str) {
    println!("cargo::rerun-if-changed={page}");
    let text = fs::read_to_string(page).expect("the page is readable");
    let blocks = text.split("```").skip(1).step_by(2);
    let code: String = blocks.filter_map(|block| block.strip_prefix(tag)).collect();
    assert!(code.contains("check("), "{page} has lost its example");
    let out = env::var_os("OUT_DIR").expect("cargo sets this");
    fs::write(Path::new(&out).join(file), code).expect("cargo's folder is writable");
}
