//! Telling loom which steps do not commute.

use crate::sys::model::checker::{self, CHANNELS, Token, same_step};

/// Stands for some hidden state. loom tries both orders of a step that writes it and any other
/// that reads or writes it, but only one order of two that read it. No memory is ordered.
#[derive(Default)]
pub(in crate::sys::model) struct Point([Token; CHANNELS]);

impl Point {
    /// Starts a step, which reads the point.
    pub(in crate::sys::model) fn step(&self) {
        self.0[checker::thread_index().min(self.0.len() - 1)].touch();
    }

    /// Part of the step just taken.
    pub(in crate::sys::model) fn read(&self) {
        same_step(|| self.step());
    }

    /// Part of the step just taken.
    pub(in crate::sys::model) fn write(&self) {
        same_step(|| self.0.iter().for_each(Token::touch));
    }
}
