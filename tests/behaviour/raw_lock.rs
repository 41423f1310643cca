//! A header and a table's key behind one set of calls, so that a test is written once for both.

// Each binary uses a different part.
#![allow(dead_code)]

use std::sync::Arc;
use std::time::Duration;

use jmm::raw::{
    Context, EnterTicket, Header, MonitorId, MonitorTable, NotOwner, WaitError, WaitTicket,
};
use jmm::{LockState, WaitOutcome};

pub enum RawLock {
    Header(Header),
    Keyed(Arc<MonitorTable<usize>>, usize),
}

macro_rules! forward {
    ($(fn $name:ident<$life:lifetime>($($argument:ident: $type:ty),*) -> $output:ty;)*) => {$(
        pub fn $name<$life>(&$life self, $($argument: $type),*) -> $output {
            match self {
                Self::Header(header) => header.$name($($argument),*),
                Self::Keyed(table, key) => table.$name(*key, $($argument),*),
            }
        }
    )*};
}

impl RawLock {
    forward! {
        fn enter<'a>(cx: &'a Context) -> ();
        fn try_enter<'a>(cx: &'a Context) -> bool;
        fn begin_enter<'a>(cx: &'a mut Context) -> Option<EnterTicket<'a>>;
        fn exit<'a>(cx: &'a Context) -> Result<(), NotOwner>;
        fn is_held_by<'a>(cx: &'a Context) -> bool;
        fn wait<'a>(cx: &'a Context, timeout: Option<Duration>) -> Result<WaitOutcome, WaitError>;
        fn begin_wait<'a>(cx: &'a mut Context) -> Result<WaitTicket<'a>, WaitError>;
        fn notify<'a>(cx: &'a Context) -> Result<(), NotOwner>;
        fn notify_all<'a>(cx: &'a Context) -> Result<(), NotOwner>;
        fn state<'a>() -> LockState;
        fn monitor_id<'a>() -> Option<MonitorId>;
    }

    pub fn cancel_enter(&self, ticket: EnterTicket<'_>) {
        match self {
            Self::Header(header) => ticket.cancel(header),
            Self::Keyed(..) => drop(ticket),
        }
    }

    pub fn cancel_wait(&self, ticket: WaitTicket<'_>) {
        match self {
            Self::Header(header) => ticket.cancel(header),
            Self::Keyed(..) => drop(ticket),
        }
    }
}
