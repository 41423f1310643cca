//! Threads, scheduled by the input.

#![cfg_attr(fuzzing, no_main)]

jmm_fuzz::target!(jmm_fuzz::schedules::run);
