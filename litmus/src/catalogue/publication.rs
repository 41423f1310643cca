//! Handing an object to another thread: final fields, and the singleton idioms.

use std::ptr;

use jmm::raw::Context;
use jmm::runtime::{ClassInit, ErroneousClass};
use jmm::volatile::WriteMode;
use jmm::{Monitor, Published, VolatilePtr, final_field};

use super::variables::Int;
use super::variables::Mode::{self, Plain, ReleaseAcquire, Volatile};
use crate::Verdict::{self, Forbidden, Interesting};
use crate::{Litmus, Test};

pub(super) fn tests() -> Vec<Test> {
    let mut tests = vec![
        final_field("freeze", final_field::freeze, Forbidden),
        final_field("no-freeze", || (), Interesting),
    ];
    tests.extend([Plain, ReleaseAcquire, Volatile].map(|mode| {
        let half_built = mode.forbids_from(ReleaseAcquire);
        let get = move |singleton: &Singleton, me| singleton.double_checked(me, mode);
        singleton(&format!("double-checked.{mode}"), half_built, Forbidden, get)
    }));
    tests.extend([
        singleton("singleton.synchronized", Forbidden, Forbidden, |singleton, me| {
            let _guard = singleton.monitor.lock();
            singleton.check_then_build(me, Plain)
        }),
        singleton("singleton.unlocked-volatile", Forbidden, Interesting, |singleton, me| {
            singleton.check_then_build(me, Volatile)
        }),
        singleton("singleton.cas", Forbidden, Forbidden, |singleton, me| {
            singleton.instance.compare_exchange(NULL, singleton.build(me)).err().unwrap_or(me)
        }),
        singleton("singleton.holder", Forbidden, Forbidden, Singleton::holder),
        singleton("singleton.published", Forbidden, Forbidden, |singleton, me| {
            *singleton.published.get_or_publish(|| singleton.build(me))
        }),
    ]);
    tests
}

fn final_field(variant: &str, end_of_constructor: fn(), verdict: Verdict) -> Test {
    Litmus::new(format!("final.{variant}"), <(Int, VolatilePtr<Int>)>::default)
        .actor(move |(field, reference)| {
            Plain.store(field, 42);
            end_of_constructor();
            reference.store_with(ptr::from_ref(field).cast_mut(), WriteMode::Plain);
        })
        .actor(|(_, reference)| {
            // SAFETY: it is null or points into the state, which stays put while actors run.
            let object = unsafe { reference.load_dependent().as_ref() };
            object.map_or(-1, |field| Plain.load(field))
        })
        .acceptable([-1], "the reference was still null")
        .acceptable([42], "saw what the constructor wrote")
        .list(verdict, [0], "saw the field's default value")
        .build()
}

/// A reference is `NULL`, or the number of the actor that built the object.
type Reference = i32;
const NULL: Reference = 0;

#[derive(Default)]
struct Singleton {
    instance: Int,
    published: Published<Reference>,
    monitor: Monitor<()>,
    class: ClassInit,
    /// The one field of each actor's object. Its constructor writes the actor's number.
    objects: [Int; 2],
}

impl Singleton {
    fn field(&self, object: Reference) -> &Int {
        &self.objects[object as usize - 1]
    }

    fn build(&self, me: Reference) -> Reference {
        Plain.store(self.field(me), me);
        me
    }

    fn check_then_build(&self, me: Reference, mode: Mode) -> Reference {
        match mode.load(&self.instance) {
            NULL => {
                mode.store(&self.instance, self.build(me));
                me
            }
            instance => instance,
        }
    }

    /// The instance is a plain static field, which its class's initialiser sets.
    fn holder(&self, me: Reference) -> Reference {
        let initializer = || {
            Plain.store(&self.instance, self.build(me));
            Ok::<_, ErroneousClass>(())
        };
        self.class.initialize(&Context::new(), initializer).expect("the initialiser succeeds");
        Plain.load(&self.instance)
    }

    fn double_checked(&self, me: Reference, mode: Mode) -> Reference {
        match mode.load(&self.instance) {
            NULL => {
                let _guard = self.monitor.lock();
                self.check_then_build(me, mode)
            }
            instance => instance,
        }
    }
}

/// Each actor gets the instance, and returns its field.
fn singleton(
    name: &str,
    half_built: Verdict,
    two_instances: Verdict,
    get: impl Fn(&Singleton, Reference) -> Reference + Copy + Send + Sync + 'static,
) -> Test {
    let actor = |me| move |singleton: &Singleton| Plain.load(singleton.field(get(singleton, me)));
    Litmus::new(name, Singleton::default)
        .actor(actor(1))
        .actor(actor(2))
        .acceptable([[1, 1], [2, 2]], "both have the same, finished instance")
        .list(half_built, [[0, 2], [1, 0]], "one has a half-built instance")
        .list(two_instances, [[1, 2]], "each has its own instance")
        .build()
}
