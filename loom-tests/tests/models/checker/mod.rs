//! Checking the checker: what loom finds through jmm, against what must be found.

mod program;
mod random;
mod rc11;
