//! The state that belongs to one execution of a model.
//!
//! Neither checker says when an execution starts, so each access compares the execution's
//! identity with the one that the state was built for. Tests on other OS threads have their own.

use std::any::Any;
use std::cell::{Cell, RefCell};
use std::mem::ManuallyDrop;
use std::rc::Rc;

use super::checker::{self, Execution, Spares};
use super::controls::Settings;

pub(super) struct World {
    execution: Execution,
    pub(super) settings: Cell<Settings>,
    pub(super) heavy_fences: Cell<u64>,
    pub(super) spares: Spares,
    /// The value of each static that this execution has used, under the static's address.
    entries: RefCell<Vec<(usize, Rc<dyn Any>)>>,
}

impl World {
    /// This execution's value for the static `key`.
    pub(super) fn entry<T: 'static>(&self, key: &impl Sized, new: fn() -> T) -> Rc<T> {
        let key = std::ptr::from_ref(key).addr();
        let mut entries = self.entries.borrow_mut();
        let index = entries.iter().position(|(known, _)| *known == key).unwrap_or_else(|| {
            entries.push((key, Rc::new(new())));
            entries.len() - 1
        });
        Rc::clone(&entries[index].1).downcast().expect("one type for each static")
    }
}

std::thread_local! {
    /// The last world is leaked: its destructors could not run outside an execution.
    static WORLD: RefCell<Option<ManuallyDrop<Rc<World>>>> = const { RefCell::new(None) };
}

pub(super) fn current() -> Rc<World> {
    let execution = checker::execution();
    let known = WORLD.with_borrow(|world| world.as_deref().cloned());
    if let Some(world) = known.filter(|world| execution.is_none_or(|now| now == world.execution)) {
        return world;
    }
    let world = Rc::new(World {
        execution: execution.unwrap_or_default(),
        settings: Cell::default(),
        heavy_fences: Cell::new(0),
        spares: Spares::new(),
        entries: RefCell::default(),
    });
    let old = WORLD.replace(Some(ManuallyDrop::new(Rc::clone(&world))));
    drop(old.map(ManuallyDrop::into_inner));
    world
}
