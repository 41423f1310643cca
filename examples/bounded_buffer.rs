//! Java's bounded buffer, ported line by line.
//!
//! ```java
//! class BoundedBuffer<T> {
//!     private final ArrayDeque<T> items = new ArrayDeque<>();
//!     private final int capacity;
//!
//!     synchronized void put(T item) throws InterruptedException {
//!         while (items.size() == capacity) wait();
//!         items.addLast(item);
//!         notifyAll();
//!     }
//!
//!     synchronized T take() throws InterruptedException {
//!         while (items.isEmpty()) wait();
//!         notifyAll();
//!         return items.removeFirst();
//!     }
//! }
//! ```

use std::cell::RefCell;
use std::collections::VecDeque;
use std::error::Error;

use jmm::{Interrupted, Monitor, thread};

struct BoundedBuffer<T> {
    items: Monitor<RefCell<VecDeque<T>>>,
    capacity: usize,
}

impl<T> BoundedBuffer<T> {
    fn new(capacity: usize) -> Self {
        Self { items: Monitor::default(), capacity }
    }

    fn put(&self, item: T) -> Result<(), Interrupted> {
        let mut items = self.items.lock_mut();
        items.wait_while(|items| items.len() == self.capacity)?;
        items.push_back(item);
        items.notify_all();
        Ok(())
    }

    fn take(&self) -> Result<T, Interrupted> {
        let mut items = self.items.lock_mut();
        items.wait_while(|items| items.is_empty())?;
        items.notify_all();
        Ok(items.pop_front().expect("the wait ended with an item there"))
    }
}

const PRODUCERS: usize = 3;
const ITEMS_EACH: usize = 1_000;

fn main() -> Result<(), Box<dyn Error>> {
    let buffer = &BoundedBuffer::new(4);
    thread::scope(|scope| {
        for producer in 0..PRODUCERS {
            scope.spawn(move || (0..ITEMS_EACH).try_for_each(|n| buffer.put((producer, n))));
        }
        let mut taken = [0; PRODUCERS];
        for _ in 0..PRODUCERS * ITEMS_EACH {
            let (producer, n) = buffer.take()?;
            assert_eq!(n, taken[producer], "an item was lost, repeated or overtaken");
            taken[producer] += 1;
        }
        println!("took {taken:?} items from {PRODUCERS} producers, each in order");

        let starved = scope.spawn(|| buffer.take());
        starved.thread().interrupt();
        assert_eq!(starved.join()?, Err(Interrupted));
        println!("an interrupt ended a take from the empty buffer");
        Ok(())
    })
}

#[test]
fn buffer_passes_each_item_once_and_in_order() {
    main().unwrap();
}
