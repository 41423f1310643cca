//! One set of calls for both kinds of raw lock.

use std::sync::Arc;

use jmm::LockState;
use jmm::raw::{
    Context, EnterTicket, Header, MonitorId, MonitorTable, NotOwner, WaitError, WaitTicket,
};

/// An object's lock.
#[derive(Debug)]
pub enum Lock {
    /// In the object.
    Header(Header),
    /// In a table, under this key.
    Keyed(Arc<MonitorTable<usize>>, usize),
}

macro_rules! forward {
    ($(fn $name:ident$(<$life:lifetime>)?($($cx:ident: $type:ty)?) -> $result:ty;)*) => {$(
        /// As the call of this name on a header or a table.
        pub fn $name$(<$life>)?(&$($life)? self, $($cx: $type)?) -> $result {
            match self {
                Self::Header(header) => header.$name($($cx)?),
                Self::Keyed(table, key) => table.$name(*key, $($cx)?),
            }
        }
    )*};
}

impl Lock {
    forward! {
        fn enter(cx: &Context) -> ();
        fn try_enter(cx: &Context) -> bool;
        fn begin_enter<'a>(cx: &'a mut Context) -> Option<EnterTicket<'a>>;
        fn exit(cx: &Context) -> Result<(), NotOwner>;
        fn is_held_by(cx: &Context) -> bool;
        fn begin_wait<'a>(cx: &'a mut Context) -> Result<WaitTicket<'a>, WaitError>;
        fn notify(cx: &Context) -> Result<(), NotOwner>;
        fn notify_all(cx: &Context) -> Result<(), NotOwner>;
        fn state() -> LockState;
        fn monitor_id() -> Option<MonitorId>;
    }

    /// The header, unless the lock is in a table.
    pub fn header(&self) -> Option<&Header> {
        match self {
            Self::Header(header) => Some(header),
            Self::Keyed(..) => None,
        }
    }

    /// Gives up `ticket`, and leaves no idle fat monitor. For a table, dropping it does that.
    pub fn cancel_enter(&self, ticket: EnterTicket<'_>) {
        if let Some(header) = self.header() {
            ticket.cancel(header);
        }
    }

    /// As [`cancel_enter`](Self::cancel_enter).
    pub fn cancel_wait(&self, ticket: WaitTicket<'_>) {
        if let Some(header) = self.header() {
            ticket.cancel(header);
        }
    }
}
