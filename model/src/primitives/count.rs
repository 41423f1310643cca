//! The counts of an `Arc`.
//!
//! Were each change of them an access, the search would try all their orders, and nearly always to no purpose. So an
//! `Arc` starts with no steps at all, and gets them when an execution shows that an order matters. That is a
//! [fact](crate::facts) about all `Arc`s from its line.
//!
//! | An execution has shown | Then |
//! |---|---|
//! | nothing | No call is a step. Each look, and the last drop, is ordered with each change by happens-before, so finds the same on any equivalent schedule |
//! | a last drop that races with another drop | Each drop and each clone is a step, and the last two drops conflict with all. So each owner that can be the last is |
//! | a look at the counts that races with a change | The counts are an atomic, with std's orderings |

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::sync::atomic::Ordering::{self, Acquire, Relaxed, Release};

use hashbrown::HashMap;
use smallvec::SmallVec;

use super::{Tracked, drops};
use crate::basics::{Effect, Object};
use crate::engine::{self, ConflictPoint, Moment, Snapshot};
use crate::execution::{Execution, Here};
use crate::facts::Facts;
use crate::machine::variable::Variable;
use crate::machine::{Home, blocking, here, live, looping, trace};

/// The strong count is the low half of one word, and the weak count the high half.
const STRONG: u64 = 1;
const WEAK: u64 = 1 << 32;

#[derive(Clone, Copy, Debug)]
pub struct Count {
    home: Home,
    index: usize,
}

struct State {
    counts: Cell<u64>,
    /// For the third row of the table.
    atomic: Option<Variable>,
    /// For the second.
    drops: Option<Object>,
    line_bit: u64,
    tracked: Tracked,
    uses: RefCell<SmallVec<[Use; 4]>>,
}

/// One thread's last look, change and drop.
struct Use {
    thread: usize,
    look: Option<Moment>,
    change: Option<Moment>,
    drop: Option<(Moment, Snapshot)>,
}

#[derive(Default)]
struct Table {
    all: Vec<Rc<State>>,
    by_address: HashMap<usize, usize>,
}

fn table(execution: &Execution) -> &RefCell<Table> {
    static KEY: u8 = 0;
    execution.statics.get_or_insert(&KEY, RefCell::default)
}

fn strong(counts: u64) -> u64 {
    counts % WEAK
}

impl Count {
    /// With one strong reference, to the value at `address`.
    pub fn new(address: usize) -> Self {
        let here = here();
        let (facts, line_bit) = (&here.execution.facts, Facts::line_bit(here.thread.line.get()));
        let state = State {
            counts: Cell::new(STRONG),
            atomic: (facts.inspected & line_bit != 0).then(|| Variable::reachable(STRONG)),
            drops: (facts.contested & line_bit != 0).then(|| here.execution.new_object()),
            line_bit,
            tracked: Tracked::new("Arc"),
            uses: RefCell::default(),
        };
        let table = &mut *table(&here.execution).borrow_mut();
        table.by_address.insert(address, table.all.len());
        table.all.push(Rc::new(state));
        Self { home: Home::of(&here), index: table.all.len() - 1 }
    }

    /// For a raw pointer that has a reference, which is strong if `is_strong`.
    pub fn at(address: usize, is_strong: bool) -> Self {
        let here = here();
        let table = table(&here.execution).borrow();
        let is_owned = |&index: &usize| !is_strong || strong(table.all[index].counts.get()) > 0;
        let index = table.by_address.get(&address).copied().filter(is_owned);
        drop(table);
        match index {
            Some(index) => Self { home: Home::of(&here), index },
            None if live().is_none() => Self { home: Home::of(&here), index: usize::MAX },
            None => {
                let user = here.describe_call();
                blocking::fail(
                    &here,
                    format!("use after free: {user} has a pointer that is no live `Arc`'s"),
                )
            }
        }
    }

    /// `None` once the model has failed or ended.
    fn with<R>(self, body: impl FnOnce(&Here, &State) -> R) -> Option<R> {
        let here = live()?;
        self.home.check_in(&here);
        let state = Rc::clone(&table(&here.execution).borrow().all[self.index]);
        Some(body(&here, &state))
    }

    pub fn add(self, is_strong: bool) {
        self.with(|here, state| {
            if is_strong {
                state.step(here, false);
            }
            let one = if is_strong { STRONG } else { WEAK };
            let old = state.change(here, Relaxed, &|counts| counts + one);
            if is_strong && strong(old) == 0 {
                let user = here.describe_call();
                blocking::fail(
                    here,
                    format!("use after free: {user} clones an `Arc` whose value has been dropped"),
                );
            }
        });
    }

    pub fn drop_weak(self) {
        self.with(|here, state| state.change(here, Release, &|counts| counts - WEAK));
    }

    /// `give_up` lets go of the real reference, with no step in between.
    pub fn drop_strong<R>(self, give_up: impl FnOnce() -> R) -> R {
        match self.with(|here, state| state.drop_strong(here)) {
            Some(true) => drops::by_models_arc(give_up),
            _ => give_up(),
        }
    }

    /// Before a drop whose caller will be told whether it was the last.
    pub fn will_look(self) {
        self.with(|here, state| state.note_look(here));
    }

    /// The strong and the weak count, which may be stale.
    pub fn look(self, order: Ordering) -> Option<(usize, usize)> {
        let counts = self.with(|here, state| {
            state.note_look(here);
            match &state.atomic {
                Some(atomic) => atomic.access(Effect::Load, order).value,
                None => state.counts.get(),
            }
        })?;
        Some((strong(counts) as usize, (counts / WEAK) as usize))
    }

    /// Adds a strong reference, unless there is none.
    pub fn upgrade(self) {
        self.with(|here, state| {
            state.note_look(here);
            let add_if_alive =
                |counts: u64| if strong(counts) > 0 { counts + STRONG } else { counts };
            let old = state.change(here, Relaxed, &add_if_alive);
            if strong(old) > 0 {
                state.acquire(here);
            }
        });
    }

    /// Gives up the caller's strong reference if that is the only one. Returns false if a first look, which may be stale,
    /// has found others.
    pub fn try_take(self) -> bool {
        if self.look(Relaxed).is_some_and(|(strong, _)| strong > 1) {
            return false;
        }
        self.with(|here, state| {
            state.note_look(here);
            let take_if_only =
                |counts: u64| if strong(counts) == 1 { counts - STRONG } else { counts };
            let old = state.change(here, Relaxed, &take_if_only);
            if strong(old) == 1 {
                state.acquire(here);
                state.tracked.release();
            }
        });
        true
    }
}

impl State {
    fn with_own_use(&self, here: &Here, body: impl FnOnce(&mut Use)) {
        let (mut uses, thread) = (self.uses.borrow_mut(), here.index());
        let index = uses.iter().position(|it| it.thread == thread).unwrap_or_else(|| {
            uses.push(Use { thread, look: None, change: None, drop: None });
            uses.len() - 1
        });
        body(&mut uses[index]);
    }

    fn races_with(&self, here: &Here, moment_of: impl Fn(&Use) -> Option<&Moment>) -> bool {
        self.uses.borrow().iter().filter_map(moment_of).any(|moment| !moment.is_past(here))
    }

    fn note_look(&self, here: &Here) {
        if self.races_with(here, |it| it.change.as_ref()) {
            here.execution.learned.borrow_mut().inspected |= self.line_bit;
        }
        self.with_own_use(here, |own| own.look = Some(Moment::now(here)));
    }

    /// Returns the counts as they were.
    fn change(&self, here: &Here, order: Ordering, change: &dyn Fn(u64) -> u64) -> u64 {
        if let Some(atomic) = &self.atomic {
            atomic.access(Effect::Update(change), order);
        } else {
            if self.races_with(here, |it| it.look.as_ref()) {
                here.execution.learned.borrow_mut().inspected |= self.line_bit;
            }
            self.with_own_use(here, |own| own.change = Some(Moment::now(here)));
        }
        self.counts.replace(change(self.counts.get()))
    }

    /// After a change. All drops so far happen-before the caller.
    fn acquire(&self, here: &Here) {
        if let Some(atomic) = &self.atomic {
            engine::same_step(|| atomic.access(Effect::Load, Acquire));
        }
        for (_, release) in self.uses.borrow().iter().filter_map(|it| it.drop.as_ref()) {
            release.acquire(here);
        }
    }

    /// For the second row of the table.
    fn step(&self, here: &Here, is_drop: bool) {
        if self.atomic.is_none()
            && let Some(object) = self.drops
        {
            looping::begin(here, object);
            looping::step_if_due(here, || engine::step_for_search(here));
            engine::note_may_vary(here);
            let is_one_of_last_two = is_drop && strong(self.counts.get()) <= 2;
            ConflictPoint::new(object).read_in_order(here, is_one_of_last_two);
        }
    }

    /// Returns whether it was the last.
    fn drop_strong(&self, here: &Here) -> bool {
        self.step(here, true);
        let old = self.change(here, Release, &|counts| counts - STRONG);
        if strong(old) > 1 {
            if self.atomic.is_none() {
                self.with_own_use(here, |own| {
                    own.drop = Some((Moment::now(here), Snapshot::take(here)))
                });
            }
            return false;
        }
        if self.races_with(here, |it| Some(&it.drop.as_ref()?.0)) {
            here.execution.learned.borrow_mut().contested |= self.line_bit;
        }
        if self.drops.is_some() || self.atomic.is_some() {
            trace::push(here, trace::row(here, "drops the last Arc of", self.drops));
        }
        self.acquire(here);
        self.tracked.release();
        true
    }
}
