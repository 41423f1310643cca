//! The reader of `.litmus` files.

#![cfg_attr(fuzzing, no_main)]

jmm_fuzz::target!(jmm_fuzz::litmus::run);
