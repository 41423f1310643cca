//! The runtime's own names for monitors and classes.

use std::fmt::Display;

use super::{ThreadDump, ThreadInfo};
use crate::monitor::{MonitorId, MonitorTable};
use crate::runtime::ClassInit;

/// No monitor knows its object and no class its name, so the runtime adds those to a dump that it has
/// taken. The text of the dump quotes and escapes them.
///
/// ```
/// use jmm::raw::{Context, Lock, MonitorTable};
/// use jmm::runtime::ThreadDump;
///
/// let (table, owner, mut cx) = (MonitorTable::new(), Context::new(), Context::new());
/// table.enter(7, &owner);
/// let _queued = table.at(7).begin_enter(&mut cx);
/// let mut dump = ThreadDump::capture();
/// dump.label_keys(&table, |key| format!("account {key}"));
/// assert!(dump.to_string().contains(r#"> "account 7", held by"#));
/// ```
impl ThreadDump {
    /// Names a monitor. `id` is the [`monitor_id`](crate::raw::Header::monitor_id) of a header or a
    /// `Monitor`, such as each in the threads' frames. With `None` this does nothing.
    pub fn label_monitor(&mut self, id: Option<MonitorId>, label: impl Display) {
        if let Some(id) = id {
            self.monitor_labels.insert(id, label.to_string());
        }
    }

    /// Names each monitor of `table` that threads are blocked or waiting on, by its key.
    pub fn label_keys<K: Clone, L: Display>(
        &mut self,
        table: &MonitorTable<K>,
        mut label: impl FnMut(&K) -> L,
    ) {
        for (key, id) in table.fat_monitors() {
            self.label_monitor(Some(id), label(&key));
        }
    }

    /// Names a class.
    pub fn label_class(&mut self, class: &ClassInit, label: impl Display) {
        if let Some(id) = class.attempt_id() {
            self.class_labels.insert(id, label.to_string());
        }
    }

    /// The name that a monitor has been given.
    #[must_use]
    pub fn monitor_label(&self, id: MonitorId) -> Option<&str> {
        self.monitor_labels.get(&id).map(String::as_str)
    }

    /// The name of the monitor or class that a thread awaits or, if it is parked, its
    /// [blocker](crate::thread::Thread::set_blocker).
    #[must_use]
    #[doc(alias = "getLockName")]
    pub fn awaited_label<'a>(&'a self, info: &'a ThreadInfo) -> Option<&'a str> {
        match (info.monitor, info.class) {
            (Some(monitor), _) => self.monitor_label(monitor),
            (_, Some(class)) => self.class_labels.get(&class).map(String::as_str),
            _ => info.blocker.as_deref(),
        }
    }
}
