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
use std::sync::Arc;

use jmm::{Interrupted, Monitor, thread};

struct BoundedBuffer<T> {
    items: Monitor<RefCell<VecDeque<T>>>,
    capacity: usize,
}

impl<T: Send + Sync> BoundedBuffer<T> {
    fn new(capacity: usize) -> Self {
        Self { items: Monitor::default(), capacity }
    }

    fn put(&self, item: T) -> Result<(), Interrupted> {
        let items = self.items.lock();
        items.wait_while(|items| items.borrow().len() == self.capacity)?;
        items.borrow_mut().push_back(item);
        items.notify_all();
        Ok(())
    }

    fn take(&self) -> Result<T, Interrupted> {
        let items = self.items.lock();
        items.wait_while(|items| items.borrow().is_empty())?;
        items.notify_all();
        Ok(items.borrow_mut().pop_front().expect("the wait ended with an item there"))
    }
}

const PRODUCERS: u32 = 3;
const ITEMS_EACH: u32 = 1_000;

fn main() -> Result<(), Box<dyn Error>> {
    let buffer = Arc::new(BoundedBuffer::new(4));
    let producers: Vec<_> = (0..PRODUCERS)
        .map(|producer| {
            let buffer = Arc::clone(&buffer);
            thread::spawn(move || (0..ITEMS_EACH).try_for_each(|n| buffer.put((producer, n))))
        })
        .collect();

    let mut taken = [0; PRODUCERS as usize];
    for _ in 0..PRODUCERS * ITEMS_EACH {
        let (producer, n) = buffer.take()?;
        assert_eq!(n, taken[producer as usize], "an item was lost, repeated or overtaken");
        taken[producer as usize] += 1;
    }
    for producer in producers {
        producer.join()??;
    }
    println!("took {taken:?} items from {PRODUCERS} producers, each in order");

    let starved = thread::spawn(move || buffer.take());
    starved.thread().interrupt();
    assert_eq!(starved.join()?, Err(Interrupted));
    println!("an interrupt ended a take from the empty buffer");
    Ok(())
}

#[test]
fn buffer_passes_each_item_once_and_in_order() {
    main().unwrap();
}
