//! The header's encoding.

#![cfg_attr(fuzzing, no_main)]

jmm_fuzz::target!(jmm_fuzz::header::run);
