//! Takes the Rust code out of the page on model checking, so that the models compile and run it.

use std::path::Path;
use std::{env, fs};

const PAGE: &str = "../docs/model-checking.md";

fn main() {
    println!("cargo::rerun-if-changed={PAGE}");
    let page = fs::read_to_string(PAGE).expect("the page is readable");
    let blocks = page.split("```").skip(1).step_by(2);
    let code: String = blocks.filter_map(|block| block.strip_prefix("rust")).collect();
    assert!(code.contains("#[test]"), "{PAGE} has lost its example");
    let out = env::var_os("OUT_DIR").expect("cargo sets this");
    fs::write(Path::new(&out).join("manual.rs"), code).expect("cargo's folder is writable");
}
