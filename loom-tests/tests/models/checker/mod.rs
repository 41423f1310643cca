//! Checking the checker: what it finds through jmm, against what must be found.

#[cfg(shuttle)]
mod blocking;
#[cfg(loom)]
mod canaries;
#[cfg(shuttle)]
mod loops;
mod program;
mod random;
mod rc11;
mod shapes;
mod store_buffer;
