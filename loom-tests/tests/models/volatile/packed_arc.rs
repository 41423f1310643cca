//! That the `VolatileArc` which ships refines the stand-in of users' models: the same calls have
//! the same outcomes, each object is seen whole, and is dropped once, after its last use. These are
//! beyond loom.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicU8, Ordering::Relaxed};
use std::sync::{Arc, Mutex, Weak};

use jmm::model::configure;
use jmm::volatile::{ReadMode, WriteMode};
use jmm::{Volatile, VolatileArc};
use loom_tests::{Data, Model, Tier, beside};

use Call::*;

/// No checker sees std's atomics and locks, so this bookkeeping orders nothing.
struct Object {
    name: Data<u8>,
    drops: Arc<AtomicU8>,
    /// A guard reads this and the drop writes it, so that the checker tries them in both orders.
    meeting: Volatile<u8>,
}

impl Drop for Object {
    fn drop(&mut self) {
        self.meeting.store_with(1, WriteMode::Opaque);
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
    Read,
    /// Two reads, one after the other, which use the same slot.
    Reread,
    /// Two guards at once, of which the second finds no slot.
    Nest,
    /// A swap by a thread that holds a guard.
    SwapInRead,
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
        let object = Arc::new(Object {
            name: Data::new(0),
            drops: Arc::default(),
            meeting: Volatile::new(0),
        });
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
        let read = |inside: &mut dyn FnMut()| {
            let Some(guard) = cell.read() else { return 0 };
            inside();
            _ = guard.meeting.load_with(ReadMode::Opaque);
            guard.name()
        };
        let mut inner = 0;
        match call {
            Read => vec![read(&mut || ())],
            Reread => vec![read(&mut || ()), read(&mut || ())],
            Nest => vec![read(&mut || inner = read(&mut || ())), inner],
            SwapInRead => vec![read(&mut || inner = name_of(&cell.swap(self.make(name)))), inner],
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

impl Object {
    fn name(&self) -> u8 {
        assert_eq!(self.drops.load(Relaxed), 0, "an object was used after its drop");
        self.name.get()
    }
}

/// Null is 0.
fn name_of(object: &Option<Arc<Object>>) -> u8 {
    object.as_deref().map_or(0, Object::name)
}

/// What each call found, on a thread of its own, and then what was left.
fn run(tier: Tier, calls: &[Call]) -> Vec<Vec<u8>> {
    let heap = Arc::new(Heap::default());
    heap.cell.store(heap.make(9));
    tier.reach(|| drop(heap.cell.read()));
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

fn refines(tier: Tier, calls: &'static [Call]) {
    let model = Model::threads(calls.len()).only_step_by_step();
    let allowed: BTreeSet<_> = model.outcomes(move || run(tier, calls));
    model.expect(allowed, move || {
        configure(|settings| settings.shipped_volatile_arc = true);
        run(tier, calls)
    });
}

/// The first call is that of the main thread, which has brought the variable to its tier.
macro_rules! races {
    ($($name:ident: $tiers:expr, $calls:expr;)*) => {$(
        #[test]
        fn $name() {
            $tiers.into_iter().for_each(|tier| refines(tier, &$calls));
        }
    )*};
}

races! {
    read_beside_swap: Tier::ALL, [Read, Swap];
    first_read_beside_swap: Tier::ALL, [Swap, Read];
    load_beside_clear: Tier::ALL, [Load, Clear];
    read_beside_reinsert: Tier::ALL, [Read, Reinsert];
    reread_beside_swap: [Tier::Strict, Tier::Rising, Tier::Lightening], [Reread, Swap];
    nested_reads_beside_clear: Tier::ALL, [Nest, Clear];
    swap_in_a_read_beside_swap: [Tier::Strict, Tier::Light], [SwapInRead, Swap];
    read_beside_exchange: [Tier::Untouched, Tier::Rising, Tier::Light], [Read, Exchange];
    swap_beside_reinsert: [Tier::Light], [Swap, Reinsert];
    offer_beside_clear: [Tier::Fenced], [Offer, Clear];
    offer_beside_reinsert: [Tier::Fenced], [Offer, Reinsert];
    exchange_beside_exchange: [Tier::Fenced], [Exchange, Exchange];
    write_beside_two_strict_readers: [Tier::Strict, Tier::Rising], [Read, Read, Clear];
    write_beside_two_readers_that_lighten: [Tier::Lightening], [Read, Read, Clear];
    write_beside_two_light_readers: [Tier::Light], [Read, Read, Clear];
    write_beside_two_readers_that_begin_and_end: [Tier::Untouched], [Clear, Read, Read];
    two_writes_beside_a_reader: [Tier::Strict], [Read, Swap, Clear];
    two_writers_of_one_object_pay_a_reader_once: [Tier::Rising, Tier::Light], [Read, Reinsert, Clear];
}

/// Forgotten guards keep their blocks. Two fill the table's first group, so both readers need the next one.
#[test]
fn two_readers_that_grow_the_table_are_both_paid() {
    Model::threads(4).only_step_by_step().expect([5], || {
        configure(|settings| settings.shipped_volatile_arc = true);
        let cell = Arc::new(VolatileArc::from(Arc::new(0)));
        let keep_reading = |cell: &VolatileArc<u8>| std::mem::forget(cell.read());
        keep_reading(&cell);
        beside(&cell, keep_reading).join().unwrap();
        for reader in [(); 2].map(|()| beside(&cell, keep_reading)) {
            reader.join().unwrap();
        }
        Arc::strong_count(&cell.swap(None).unwrap())
    });
}
