//! jmm-loom under loom's name, for `[patch]`.

pub use jmm_loom::*;
