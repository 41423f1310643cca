//! Noting what the user's code does, for the report of a failure.

use std::any::type_name;

use bytemuck::NoUninit;

use super::live;
use super::place::{Bytes, Codec};
use crate::basics::{Line, Object};
use crate::engine;
use crate::execution::{Here, Row, Value};

/// The user's line, for the call that is about to begin.
#[inline]
pub fn note_line(line: Line) {
    if let Some(Here { thread, .. }) = live() {
        thread.line.set(Some(line));
        thread.is_line_new.set(true);
        thread.last_access.set(None);
    }
}

/// A row for `call`, at the thread's last line.
pub(crate) fn row(here: &Here, call: &'static str, object: Option<Object>) -> Row {
    let (thread, step, line) = (here.index(), engine::step_index(), here.thread.line.get());
    Row { thread, step, line, call, mode: "", object, read: None, written: None, found: None }
}

pub(crate) fn push(here: &Here, row: Row) {
    here.execution.trace.borrow_mut().push(row);
    if here.execution.trace.borrow().len().is_multiple_of(LONGEST_UNWINDING) {
        cut_unwinding_short(here);
    }
}

/// In rows of the trace.
const LONGEST_UNWINDING: usize = 1 << 20;

/// What has made a thread panic may also send a destructor over billions of slots. The report must not wait for that.
#[cold]
fn cut_unwinding_short(here: &Here) {
    let rows = here.execution.trace.borrow().len();
    let began = here.execution.panic.borrow().as_ref().map_or(rows, |panic| panic.rows);
    if here.is_panicking() && rows - began >= LONGEST_UNWINDING {
        here.execution.advise(
            "the panic was still unwinding after a million accesses, so it is taken as the failure",
        );
        super::blocking::give_up(here);
    }
}

/// The user's call has just been made, unless it is part of another.
pub fn note(call: &'static str) {
    note_with(call, None);
}

/// As [`note`], for a call that reads `value`.
pub fn note_result<T: NoUninit>(call: &'static str, value: T) -> T {
    note_with(call, Some(value_of::<T>(Bytes::encode(value))));
    value
}

fn note_with(call: &'static str, read: Option<Value>) {
    if let Some(here) = live().filter(|here| here.thread.call_depth.get() == 0) {
        let (object, found) = here.thread.last_access.take().unzip();
        push(&here, Row { read, found, ..row(&here, call, object) });
    }
}

pub(crate) fn value_of<T>(bits: u64) -> Value {
    Value { bits, show: show::<T> }
}

/// A volatile's type need not be `Debug`, so any but a primitive is shown as its bits.
fn show<T>(bits: u64) -> Option<String> {
    let unused = u64::BITS - 8 * size_of::<T>() as u32;
    Some(match type_name::<T>() {
        "bool" => (bits != 0).to_string(),
        "u8" | "u16" | "u32" | "u64" | "usize" => bits.to_string(),
        "i8" | "i16" | "i32" | "i64" | "isize" => {
            ((bits << unused).cast_signed() >> unused).to_string()
        }
        "f32" => format!("{:?}", f32::from_bits(bits as u32)),
        "f64" => format!("{:?}", f64::from_bits(bits)),
        "char" => format!("{:?}", char::from_u32(bits as u32).unwrap_or_default()),
        name if name.starts_with('*') => return None,
        _ => format!("{bits:#x}"),
    })
}
