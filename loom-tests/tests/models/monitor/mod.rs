//! Models of the gate and the monitors.
//!
//! Most are rows of a table: see [`script`] for how to read one, [`actor`] and [`ticket_steps`]
//! for the steps, and [`start`] for the states that a race starts from.

mod actor;
mod object;
#[macro_use]
mod script;
mod start;
mod ticket_steps;

mod collector;
mod conditions;
mod ending;
mod entering;
mod failures;
mod gate;
mod reuse;
mod three_threads;
mod tickets;
mod typed;
mod waiting;
