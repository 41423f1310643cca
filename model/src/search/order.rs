//! Which steps of one execution must stay in the order in which they ran.
//!
//! Two steps *conflict* if they touch one object and one of them writes it, or both acquire it. A
//! step also follows its thread's last step and its *causes*, such as the step that woke it. The
//! *past* of a step is all that it follows by those rules, directly or not. Swapping neighbours that
//! are not in each other's past gives the same execution.

use std::hash::{DefaultHasher, Hash, Hasher};

use smallvec::SmallVec;

use super::footprint::{Footprint, Touch};
use super::loads::Variables;
use crate::basics::{VectorClock, entry};

/// Steps are numbered as they run.
pub(crate) type StepIndex = usize;

struct Step {
    thread: usize,
    /// For each thread, one more than the index of its last step in this one's past, or of this one.
    clock: VectorClock,
    /// As in its footprint.
    choices: u64,
    repeats_round: bool,
    has_new_change: bool,
}

#[derive(Default)]
struct Touched {
    write: Option<StepIndex>,
    /// Each thread's last read since that write.
    reads: SmallVec<[StepIndex; 4]>,
    acquire: Option<StepIndex>,
    release: Option<StepIndex>,
}

/// An earlier step that conflicts with the latest one, and might have run after it.
#[derive(Clone, Copy)]
pub(super) struct Race {
    pub(super) earlier: StepIndex,
    pub(super) is_for_lock: bool,
}

/// The steps that a new one follows because of what it touches.
#[derive(Default)]
struct Earlier {
    /// With those that conflict with every step.
    writes: SmallVec<[StepIndex; 4]>,
    reads: SmallVec<[StepIndex; 4]>,
    /// The last to acquire and to release each lock that it acquires.
    rivals: SmallVec<[StepIndex; 4]>,
    releases: SmallVec<[StepIndex; 4]>,
}

#[derive(Default)]
pub(super) struct Order {
    /// Those that have ended. In the known prefix, the last execution's later ones are still here.
    steps: Vec<Step>,
    /// How many have ended.
    len: usize,
    objects: Vec<Touched>,
    variables: Variables,
    /// The indices of the objects that have been touched.
    touched: Vec<usize>,
    /// What each thread's next step follows: its last one, and its causes.
    follows: Vec<SmallVec<[StepIndex; 2]>>,
    last_steps: Vec<Option<StepIndex>>,
    last_global: Option<StepIndex>,
    /// What the latest step follows whatever it touches.
    fixed: SmallVec<[StepIndex; 2]>,
}

/// A thread that could go first on the way to reversing a race.
pub(super) struct Initial {
    pub(super) thread: usize,
    /// Whether the later step of the race is that thread's first one there, or follows it whatever it touches.
    pub(super) is_needed: bool,
}

impl Order {
    pub(super) fn len(&self) -> usize {
        self.len
    }

    /// For the next execution, which starts as this one did.
    pub(super) fn rewind(&mut self) {
        self.len = 0;
        self.variables.clear();
        for index in self.touched.drain(..) {
            self.objects[index] = Touched::default();
        }
        self.follows.clear();
        self.last_steps.clear();
        self.last_global = None;
    }

    /// The next execution starts as another core's did.
    pub(super) fn forget(&mut self) {
        self.steps.clear();
    }

    /// Makes the next step of `thread` that ends follow `cause`.
    pub(super) fn add_cause(&mut self, thread: usize, cause: StepIndex) {
        entry(&mut self.follows, thread).push(cause);
    }

    pub(super) fn last_step(&self, thread: usize) -> Option<StepIndex> {
        *self.last_steps.get(thread)?
    }

    pub(super) fn last_acquire(&self, lock: crate::basics::Object) -> Option<StepIndex> {
        self.objects.get(lock.index())?.acquire
    }

    pub(super) fn last_steps(&self) -> impl Iterator<Item = StepIndex> {
        self.last_steps.iter().copied().flatten()
    }

    /// Whether `earlier` is `later`, or is in its past.
    fn reaches(&self, earlier: StepIndex, later: StepIndex) -> bool {
        self.steps[later].clock.get(self.steps[earlier].thread) as usize > earlier
    }

    /// Whether `step` is the one that `thread` is taking, or is in its past whatever that touches.
    pub(super) fn is_past(&self, step: StepIndex, thread: usize) -> bool {
        let followed = self.follows.get(thread).into_iter().flatten().chain(&self.last_global);
        let is_current = |step: StepIndex| step == self.len;
        is_current(step)
            || followed.into_iter().any(|&it| !is_current(it) && self.reaches(step, it))
    }

    /// As [`push`](Self::push) in the known prefix, where the step's past is known and its races have been dealt with.
    pub(super) fn push_again(&mut self, thread: usize, footprint: &Footprint) {
        if self.steps.get(self.len).is_none_or(|step| step.thread != thread) {
            self.push(thread, footprint);
            return;
        }
        entry(&mut self.follows, thread).clear();
        self.variables.add(self.len, thread, &self.steps[self.len].clock, footprint);
        if footprint.is_run {
            self.note_touches(&self.without_repeats(thread, footprint));
        } else {
            self.note_touches(footprint);
        }
    }

    /// Adds the step that `thread` has just ended, and returns its races.
    pub(super) fn push(&mut self, thread: usize, footprint: &Footprint) -> SmallVec<[Race; 4]> {
        let index = self.len;
        self.steps.truncate(index);
        let whole = footprint;
        let shortened = footprint.is_run.then(|| self.without_repeats(thread, footprint));
        let footprint = shortened.as_ref().unwrap_or(footprint);
        let mut fixed = std::mem::take(entry(&mut self.follows, thread));
        fixed.retain(|step| *step != index);
        let mut clock = VectorClock::default();
        for &step in &fixed {
            clock.join(&self.steps[step].clock);
        }

        let earlier = self.earlier(footprint, &clock);
        let mut races = self.races(&earlier, footprint);
        for earlier in self.variables.add(index, thread, &clock, whole) {
            races.push(Race { earlier, is_for_lock: false });
        }
        for &source in footprint.sources.iter().filter(|&&source| source < index) {
            clock.join(&self.steps[source].clock);
        }
        for list in [&earlier.writes, &earlier.reads, &earlier.rivals, &earlier.releases] {
            for &step in list {
                clock.join(&self.steps[step].clock);
            }
        }
        clock.set(thread, index as u32 + 1);
        let Footprint { choices, repeats_round, has_new_change, .. } = *footprint;
        self.steps.push(Step { thread, clock, choices, repeats_round, has_new_change });
        self.fixed = fixed;
        self.note_touches(footprint);
        races
    }

    fn races(&self, earlier: &Earlier, footprint: &Footprint) -> SmallVec<[Race; 4]> {
        // With another conflict in between, that one must be reversed first.
        let awaited: &[StepIndex] =
            if footprint.was_blocked_on_lock { &earlier.releases } else { &[] };
        let is_direct = |step: StepIndex| {
            let mut others = earlier.writes.iter().chain(&earlier.reads).chain(awaited);
            !others.any(|&other| other != step && self.reaches(step, other))
        };
        let mut races = SmallVec::new();
        for &step in earlier.writes.iter().chain(&earlier.reads) {
            if is_direct(step) {
                races.push(Race { earlier: step, is_for_lock: false });
            }
        }
        for &step in &earlier.rivals {
            races.push(Race { earlier: step, is_for_lock: true });
        }
        races
    }

    /// Leaves out those that `known` has in its past.
    fn earlier(&self, footprint: &Footprint, known: &VectorClock) -> Earlier {
        let add = |list: &mut SmallVec<[StepIndex; 4]>, step: Option<StepIndex>| {
            if let Some(step) = step.filter(|&it| known.get(self.steps[it].thread) as usize <= it) {
                list.push(step);
            }
        };
        let mut earlier = Earlier::default();
        add(&mut earlier.writes, self.last_global);
        if footprint.is_global {
            for &step in &self.last_steps {
                add(&mut earlier.writes, step);
            }
        }
        for &(object, touch) in &footprint.touches {
            let Some(touched) = self.objects.get(object.index()) else { continue };
            match touch {
                Touch::Read => add(&mut earlier.writes, touched.write),
                Touch::Write => {
                    add(&mut earlier.writes, touched.write);
                    for &read in &touched.reads {
                        add(&mut earlier.reads, Some(read));
                    }
                }
                Touch::Acquire => {
                    add(&mut earlier.rivals, touched.acquire);
                    add(&mut earlier.releases, touched.release);
                }
                Touch::Release | Touch::Load | Touch::Store | Touch::Newest => {}
            }
        }
        earlier
    }

    /// A run's footprint, less each read and each lock that the thread has made already, with no other's in
    /// between. A later step then races with that earlier round. So the search tries it before an ordinary
    /// round, and not before the run, where the thread may hold the lock or nothing would be new.
    fn without_repeats(&self, thread: usize, footprint: &Footprint) -> Footprint {
        let is_own = |step: &StepIndex| self.steps[*step].thread == thread;
        let mut shortened = footprint.clone();
        shortened.touches.retain(|&mut (object, touch)| {
            self.objects.get(object.index()).is_none_or(|touched| match touch {
                Touch::Read => !touched.reads.iter().any(is_own),
                Touch::Acquire => !touched.acquire.iter().any(is_own),
                _ => true,
            })
        });
        shortened
    }

    /// A digest of the past of the step that `thread` is taking, which has `footprint` so far. It leaves out
    /// the steps that only repeat a round of a loop, unless another thread has changed something in one.
    pub(super) fn hash_of_past(&self, thread: usize, footprint: &Footprint) -> u64 {
        // For each step, the digest of its thread's last step that counts.
        let mut digests: Vec<u64> = Vec::with_capacity(self.len);
        let mut last_digests = vec![0; self.last_steps.len()];
        for step in &self.steps[..self.len] {
            let own = &mut last_digests[step.thread];
            if !step.repeats_round || (step.has_new_change && step.thread != thread) {
                *own = digest_of_step(step.thread, *own, step.choices, &step.clock, &digests);
            }
            digests.push(*own);
        }

        let Earlier { writes, releases, .. } = self.earlier(footprint, &VectorClock::default());
        let mut clock = VectorClock::default();
        for &step in
            self.follows[thread].iter().chain(&writes).chain(&releases).chain(&footprint.sources)
        {
            // The step in progress may be listed too, and has no clock yet.
            if step < self.len {
                clock.join(&self.steps[step].clock);
            }
        }
        digest_of_step(thread, last_digests[thread], 0, &clock, &digests)
    }

    fn note_touches(&mut self, footprint: &Footprint) {
        let index = self.len;
        let thread = self.steps[index].thread;
        self.len += 1;
        self.follows[thread].push(index);
        *entry(&mut self.last_steps, thread) = Some(index);
        if footprint.is_global {
            self.last_global = Some(index);
        }
        for &(object, touch) in &footprint.touches {
            self.touched.push(object.index());
            let touched = entry(&mut self.objects, object.index());
            match touch {
                Touch::Read => {
                    match touched.reads.iter_mut().find(|read| self.steps[**read].thread == thread)
                    {
                        Some(read) => *read = index,
                        None => touched.reads.push(index),
                    }
                }
                Touch::Write => {
                    touched.write = Some(index);
                    touched.reads.clear();
                }
                Touch::Acquire => touched.acquire = Some(index),
                Touch::Release => touched.release = Some(index),
                Touch::Load | Touch::Store | Touch::Newest => {}
            }
        }
    }

    /// The threads that could go first, in place of `earlier`, on the way to running the latest step
    /// before it. Those that the latest step depends on come last.
    ///
    /// That way is every later step that does not follow `earlier`, and then the latest one. A thread
    /// can go first if its first step there has no other in its past. With `only_needed`, that first step
    /// must also be one that the latest step follows whatever it touches.
    pub(super) fn initials(&self, earlier: StepIndex, only_needed: bool) -> SmallVec<[Initial; 4]> {
        let latest = self.len - 1;
        let mut firsts: SmallVec<[StepIndex; 8]> = SmallVec::new();
        let mut initials: SmallVec<[StepIndex; 4]> = SmallVec::new();
        for step in earlier + 1..=latest {
            let is_new = firsts.iter().all(|&it| self.steps[it].thread != self.steps[step].thread);
            if is_new && (step == latest || !self.reaches(earlier, step)) {
                if !firsts.iter().any(|&first| self.reaches(first, step)) {
                    initials.push(step);
                }
                firsts.push(step);
            }
        }
        let is_always_followed =
            |step: StepIndex| self.fixed.iter().any(|&it| self.reaches(step, it));
        if only_needed {
            initials.retain(|&mut step| is_always_followed(step));
        }
        let initial = |step: StepIndex| Initial {
            thread: self.steps[step].thread,
            is_needed: step == latest || is_always_followed(step),
        };
        let mut initials: SmallVec<[Initial; 4]> = initials.into_iter().map(initial).collect();
        initials.sort_by_key(|initial| initial.is_needed);
        initials
    }

    /// The steps in an order that gives the same execution with few switches, and ends as this does.
    pub(super) fn with_few_switches(&self) -> Vec<StepIndex> {
        let Some(latest) = self.len.checked_sub(1) else { return Vec::new() };
        let mut left: Vec<Vec<StepIndex>> = vec![Vec::new(); self.last_steps.len()];
        for step in (0..latest).rev() {
            left[self.steps[step].thread].push(step);
        }
        let mut order = Vec::new();
        while let Some(thread) = self.next_to_show(&left, self.steps[latest].thread) {
            let rest = left[thread].len() - self.count_ready(&left, thread);
            order.extend(left[thread].drain(rest..).rev());
        }
        order.push(latest);
        order
    }

    /// `left` has each thread's steps that are still to be shown, last first. A thread that can finish goes
    /// first, unless it is needed again for the latest step. Otherwise it is the one that can go furthest.
    fn next_to_show(&self, left: &[Vec<StepIndex>], latest_thread: usize) -> Option<usize> {
        let mut best = None;
        let mut best_score = (false, 0);
        for thread in 0..left.len() {
            let ready = self.count_ready(left, thread);
            let finishes = ready == left[thread].len() && thread != latest_thread;
            if ready > 0 && (finishes, ready) > best_score {
                best = Some(thread);
                best_score = (finishes, ready);
            }
        }
        best
    }

    /// How many of the thread's next steps follow no step of another thread that is `left`.
    fn count_ready(&self, left: &[Vec<StepIndex>], thread: usize) -> usize {
        let must_wait_for = |(other, time): (usize, u32)| {
            other != thread
                && time > 0
                && left[other].last().is_some_and(|&next| next < time as usize)
        };
        let next_steps = left[thread].iter().rev();
        next_steps.take_while(|&&step| !self.steps[step].clock.iter().any(must_wait_for)).count()
    }
}

/// A digest of one step of `thread`: of the digest of that thread's `previous` step, of its own choices, and
/// of each other thread's last step in its `clock`. `digests` has those of all earlier steps.
fn digest_of_step(
    thread: usize,
    previous: u64,
    choices: u64,
    clock: &VectorClock,
    digests: &[u64],
) -> u64 {
    let mut hasher = DefaultHasher::new();
    (thread, previous, choices).hash(&mut hasher);
    for (other, time) in clock.iter() {
        if other != thread && time > 0 {
            digests[time as usize - 1].hash(&mut hasher);
        }
    }
    hasher.finish()
}
