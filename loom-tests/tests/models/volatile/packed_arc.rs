//! That the `VolatileArc` which ships refines the stand-in of users' models: the same calls have
//! the same outcomes, each object is seen whole, and is dropped once, after its last use.

use std::collections::BTreeSet;
use std::num::NonZero;
use std::sync::atomic::{AtomicU8, Ordering::Relaxed};
use std::sync::{Arc, Mutex, Weak};

use jmm::VolatileArc;
use jmm::model::configure;
use loom_tests::{Data, Model, beside};

use Call::*;

/// No checker sees std's atomics and locks, so this bookkeeping orders nothing.
struct Object {
    name: Data<u8>,
    drops: Arc<AtomicU8>,
}

impl Drop for Object {
    fn drop(&mut self) {
        self.drops.fetch_add(1, Relaxed);
    }
}

#[derive(Default)]
struct Heap {
    cell: VolatileArc<Object>,
    /// The `Weak` keeps the memory, so that a use after the drop fails an assertion.
    objects: Mutex<Vec<(Weak<Object>, Arc<AtomicU8>)>>,
}

#[derive(Clone, Copy)]
enum Call {
    Load,
    Swap,
    Clear,
    /// Takes the object out, and stores it again.
    Reinsert,
    /// A load, and a compare-and-set from what it found.
    Exchange,
    /// A compare-and-set from null.
    Offer,
}

impl Heap {
    fn make(&self, name: u8) -> Option<Arc<Object>> {
        let object = Arc::new(Object { name: Data::new(0), drops: Arc::default() });
        object.name.set(name);
        self.objects.lock().unwrap().push((Arc::downgrade(&object), object.drops.clone()));
        Some(object)
    }

    /// The names of the objects that the call found. Any that it makes is called `name`.
    fn call(&self, call: Call, name: u8) -> Vec<u8> {
        let cell = &self.cell;
        let exchange = |current: Option<&Arc<Object>>| {
            name_of(&cell.compare_exchange(current, self.make(name)).unwrap_or_else(|found| found))
        };
        match call {
            Load => vec![name_of(&cell.load())],
            Swap => vec![name_of(&cell.swap(self.make(name)))],
            Clear => vec![name_of(&cell.swap(None))],
            Reinsert => {
                let taken = cell.swap(None);
                vec![name_of(&taken), name_of(&cell.swap(taken))]
            }
            Exchange => {
                let seen = cell.load();
                vec![name_of(&seen), exchange(seen.as_ref())]
            }
            Offer => vec![exchange(None)],
        }
    }
}

/// Null is 0.
fn name_of(object: &Option<Arc<Object>>) -> u8 {
    object.as_ref().map_or(0, |object| {
        assert_eq!(object.drops.load(Relaxed), 0, "an object was used after its drop");
        object.name.get()
    })
}

/// What each call found, on a thread of its own, and then what was left.
fn run(calls: &[Call]) -> Vec<Vec<u8>> {
    let heap = Arc::new(Heap::default());
    heap.cell.store(heap.make(9));
    let spawn = |(&call, name)| beside(&heap, move |heap| heap.call(call, name));
    let others = Vec::from_iter(calls[1..].iter().zip(2..).map(spawn));
    let mut found = vec![heap.call(calls[0], 1)];
    found.extend(others.into_iter().map(|other| other.join().unwrap()));
    found.push(heap.call(Clear, 0));
    for (object, drops) in heap.objects.lock().unwrap().iter() {
        assert_eq!((object.strong_count(), drops.load(Relaxed)), (0, 1), "references, and drops");
    }
    found
}

fn refines(model: Model, calls: &'static [Call], max_borrowers: u8) {
    let allowed: BTreeSet<_> = Model::threads(calls.len()).outcomes(|| run(calls));
    model.expect(allowed, move || {
        configure(|settings| {
            settings.shipped_volatile_arc = true;
            settings.tuning.max_arc_borrowers = NonZero::new(max_borrowers).unwrap();
        });
        run(calls)
    });
}

macro_rules! pairs {
    ($($name:ident: $calls:expr, $max_borrowers:expr;)*) => {$(
        #[test]
        fn $name() {
            refines(Model::threads(2).only_step_by_step(), &$calls, $max_borrowers);
        }
    )*};
}

pairs! {
    load_beside_load: [Load, Load], 255;
    load_beside_swap: [Load, Swap], 255;
    load_beside_clear: [Load, Clear], 255;
    load_beside_reinsert: [Load, Reinsert], 255;
    load_beside_exchange: [Load, Exchange], 255;
    swap_beside_reinsert: [Swap, Reinsert], 255;
    offer_beside_clear: [Offer, Clear], 255;
    offer_beside_reinsert: [Offer, Reinsert], 255;
    load_pays_for_a_crowd: [Load, Load], 2;
    load_pays_beside_swap: [Load, Swap], 1;
    load_waits_for_room_in_the_count: [Load, Load], 1;
}

#[cfg(shuttle)]
#[test]
fn exchange_beside_each_write() {
    for calls in [&[Exchange, Swap], &[Exchange, Reinsert], &[Exchange, Exchange]] {
        refines(Model::threads(2).only_step_by_step(), calls, 255);
    }
}

#[cfg(shuttle)]
#[test]
#[ignore = "long"]
fn swap_pays_for_two_loads() {
    refines(Model::threads(3).only_step_by_step(), &[Swap, Load, Load], 255);
}

#[cfg(shuttle)]
#[test]
#[ignore = "long"]
fn load_that_was_paid_for_takes_anothers_borrow() {
    refines(Model::threads(3).only_step_by_step(), &[Reinsert, Load, Load], 255);
}

#[cfg(shuttle)]
#[test]
#[ignore = "long"]
fn two_swaps_pay_for_one_load() {
    refines(Model::threads(3).only_step_by_step(), &[Load, Swap, Swap], 255);
}
