//! Sequences of calls, against a reference monitor.

#![cfg_attr(fuzzing, no_main)]

jmm_fuzz::target!(jmm_fuzz::operations::run);
