//! Checking the checker: what loom finds through jmm, against what must be found.

#[cfg(loom)]
mod canaries;
mod program;
mod random;
mod rc11;
mod shapes;
mod store_buffer;
