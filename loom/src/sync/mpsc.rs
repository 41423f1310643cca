//! As [`std::sync::mpsc`], for channels with no bound.

use std::cell::Cell;
use std::collections::VecDeque;
use std::marker::PhantomData;
use std::panic::{Location, RefUnwindSafe};
#[doc(no_inline)]
pub use std::sync::mpsc::{RecvError, RecvTimeoutError, SendError, TryRecvError};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use jmm_model::machine::note_line;
use jmm_model::primitives::{Channel, Received, Tracked, note_caller};

struct Shared<T> {
    raw: Channel,
    messages: Mutex<VecDeque<(T, Tracked)>>,
}

impl<T> Shared<T> {
    fn messages(&self) -> MutexGuard<'_, VecDeque<(T, Tracked)>> {
        self.messages.lock().expect("no panic while it is held")
    }

    fn pop(&self) -> Option<T> {
        let (message, tracked) = self.messages().pop_front()?;
        tracked.release();
        Some(message)
    }
}

/// A new channel. Each send happens-before its message is received.
pub fn channel<T>() -> (Sender<T>, Receiver<T>) {
    let shared = Arc::new(Shared { raw: Channel::new(), messages: Mutex::default() });
    (Sender(Arc::clone(&shared)), Receiver(shared, PhantomData))
}

/// As [`std::sync::mpsc::Sender`].
pub struct Sender<T>(Arc<Shared<T>>);

impl<T> Sender<T> {
    /// Sends `message`, or gives it back if the receiver has gone.
    #[track_caller]
    pub fn send(&self, message: T) -> Result<(), SendError<T>> {
        note_caller();
        let mut unsent = Some(message);
        self.0.raw.send(|| {
            self.0.messages().extend(unsent.take().zip(Some(Tracked::new("Messages"))));
        });
        unsent.map_or(Ok(()), |message| Err(SendError(message)))
    }
}

impl<T> Clone for Sender<T> {
    fn clone(&self) -> Self {
        self.0.raw.add_sender();
        Self(Arc::clone(&self.0))
    }
}

impl<T> Drop for Sender<T> {
    fn drop(&mut self) {
        self.0.raw.drop_sender();
    }
}

/// As [`std::sync::mpsc::Receiver`], and like that not `Sync`.
pub struct Receiver<T>(Arc<Shared<T>>, PhantomData<Cell<()>>);

impl<T> RefUnwindSafe for Receiver<T> {}

impl<T> Receiver<T> {
    /// Blocks until there is a message, or no sender.
    #[track_caller]
    pub fn recv(&self) -> Result<T, RecvError> {
        self.receive(Location::caller(), None).map_err(|_| RecvError)
    }

    /// As [`recv`](Self::recv), but it may time out.
    #[track_caller]
    pub fn recv_timeout(&self, timeout: Duration) -> Result<T, RecvTimeoutError> {
        self.receive(Location::caller(), Some(timeout)).map_err(|error| match error {
            TryRecvError::Empty => RecvTimeoutError::Timeout,
            TryRecvError::Disconnected => RecvTimeoutError::Disconnected,
        })
    }

    /// A message, if one is there.
    #[track_caller]
    pub fn try_recv(&self) -> Result<T, TryRecvError> {
        self.receive(Location::caller(), Some(Duration::ZERO))
    }

    /// Each message, until there is no sender.
    #[track_caller]
    pub fn iter(&self) -> Iter<'_, T> {
        Iter(self, Location::caller())
    }

    /// Each message, until none is there.
    #[track_caller]
    pub fn try_iter(&self) -> TryIter<'_, T> {
        TryIter(self, Location::caller())
    }

    fn receive(&self, line: Line, timeout: Option<Duration>) -> Result<T, TryRecvError> {
        note_line(line);
        match self.0.raw.receive(timeout) {
            Received::Message => Ok(self.0.pop().expect("each send has left its message")),
            Received::Nothing => Err(TryRecvError::Empty),
            Received::Disconnected => Err(TryRecvError::Disconnected),
        }
    }
}

impl<T> Drop for Receiver<T> {
    fn drop(&mut self) {
        self.0.raw.drop_receiver();
        while self.0.pop().is_some() {}
    }
}

/// Where an iterator was made. That is the line of its steps, since the caller of `next` is often one of std's adapters.
type Line = &'static Location<'static>;

/// From [`Receiver::iter`].
pub struct Iter<'a, T>(&'a Receiver<T>, Line);

/// From [`Receiver::try_iter`].
pub struct TryIter<'a, T>(&'a Receiver<T>, Line);

/// As [`Iter`], but it owns the receiver.
pub struct IntoIter<T>(Receiver<T>, Line);

impl<T> Iterator for Iter<'_, T> {
    type Item = T;

    fn next(&mut self) -> Option<T> {
        self.0.receive(self.1, None).ok()
    }
}

impl<T> Iterator for TryIter<'_, T> {
    type Item = T;

    fn next(&mut self) -> Option<T> {
        self.0.receive(self.1, Some(Duration::ZERO)).ok()
    }
}

impl<T> Iterator for IntoIter<T> {
    type Item = T;

    fn next(&mut self) -> Option<T> {
        self.0.receive(self.1, None).ok()
    }
}

impl<'a, T> IntoIterator for &'a Receiver<T> {
    type Item = T;
    type IntoIter = Iter<'a, T>;

    #[track_caller]
    fn into_iter(self) -> Iter<'a, T> {
        self.iter()
    }
}

impl<T> IntoIterator for Receiver<T> {
    type Item = T;
    type IntoIter = IntoIter<T>;

    #[track_caller]
    fn into_iter(self) -> IntoIter<T> {
        IntoIter(self, Location::caller())
    }
}

crate::opaque_debug!(Sender<T>, Receiver<T>, Iter<'a, T>, TryIter<'a, T>, IntoIter<T>);
