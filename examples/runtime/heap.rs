//! Objects, the roots that keep them alive, and the memory that they live in.

use std::alloc::Layout;
use std::ptr;
use std::sync::{Arc, LazyLock, Mutex, Weak};

use jmm::raw::Header;
use jmm::runtime::{Buffer, Mutator, Region, World};
use jmm::volatile::{ReadMode, WriteMode};
use jmm::{Volatile, VolatilePtr, final_field};

use crate::census::Census;
use crate::collector::Collector;

const EDEN_BYTES: usize = 64 << 10;
const CHUNK_BYTES: usize = 2 << 10;

pub static HEAP: LazyLock<Heap> = LazyLock::new(|| Heap {
    world: World::new(),
    eden: Region::new(EDEN_BYTES).expect("the machine has room for eden"),
    roots: Mutex::default(),
    collector: Mutex::new(Collector::new()),
});

pub struct Heap {
    /// The program's only world, so any `Mutator` keeps this heap's objects still.
    pub world: World,
    eden: Region,
    roots: Mutex<Vec<Weak<VolatilePtr<Object>>>>,
    collector: Mutex<Collector>,
}

#[repr(C)]
pub struct Object {
    pub header: Header,
    /// An ordinary field: only a lock keeps it right.
    value: Volatile<i64>,
    /// A final field, or null. It can point only to an older object, so promoted objects never
    /// point to young ones, and the heap needs no write barrier.
    pub link: *const Object,
}

impl Object {
    pub const LAYOUT: Layout = Layout::new::<Self>();

    pub fn new(header: Header, value: i64, link: *const Self) -> Self {
        Self { header, value: Volatile::new(value), link }
    }

    pub fn value(&self) -> i64 {
        self.value.load_with(ReadMode::Plain)
    }

    pub fn add(&self, amount: i64) {
        self.value.store_with(self.value() + amount, WriteMode::Plain);
    }
}

/// A root. The collector keeps its object alive, and updates it when the object moves.
#[derive(Clone)]
pub struct Handle(Arc<VolatilePtr<Object>>);

impl Handle {
    pub fn new(object: &Object) -> Self {
        let root = Arc::new(VolatilePtr::new(ptr::from_ref(object).cast_mut()));
        HEAP.roots.lock().unwrap().push(Arc::downgrade(&root));
        Self(root)
    }

    /// The result borrows the mutator, so the compiler keeps it from crossing a safepoint.
    pub fn get<'a>(&self, _running: &'a Mutator) -> &'a Object {
        // SAFETY: a root points to an object, which no collection moves while a mutator runs.
        unsafe { &*self.0.load() }
    }
}

impl Heap {
    pub fn buffer(&self) -> Buffer {
        Buffer::new(&self.eden, CHUNK_BYTES)
    }

    /// Allocates an object. If eden is full, it collects garbage first.
    pub fn alloc<'a>(
        &self,
        mutator: &'a mut Mutator,
        buffer: &mut Buffer,
        value: i64,
        link: Option<&Handle>,
    ) -> &'a Object {
        let place = loop {
            match buffer.alloc(Object::LAYOUT) {
                Ok(place) => break place.cast::<Object>(),
                Err(_) => self.collect(mutator),
            }
        };
        let link = link.map_or(ptr::null(), |link| link.get(mutator));
        // SAFETY: the place is new and fits an object. It stays put while `mutator` is borrowed.
        unsafe {
            place.write(Object::new(Header::new(), value, link));
            // Even a thread that gets the reference by a race must see the header and the fields.
            final_field::freeze();
            place.as_ref()
        }
    }

    /// Threads often find eden full together. One collects, and the others wait for it.
    pub fn collect(&self, mutator: &mut Mutator) {
        // SAFETY: the world is stopped, and every reference that is in use is a root.
        mutator.collect(|_| unsafe {
            self.collector.lock().unwrap().collect(&self.eden, &self.live_roots());
        });
    }

    fn live_roots(&self) -> Vec<Arc<VolatilePtr<Object>>> {
        let mut roots = self.roots.lock().unwrap();
        roots.retain(|root| root.strong_count() > 0);
        roots.iter().filter_map(Weak::upgrade).collect()
    }

    pub fn census(&self) -> Census {
        self.collector.lock().unwrap().census.clone()
    }
}
