//! Which steps of one execution must stay in the order in which they ran.
//!
//! Two steps *conflict* if they touch one object and one of them writes it, or both acquire it. A
//! step also follows its thread's last step and its *causes*, such as the step that woke it. The
//! *past* of a step is all that it follows by those rules, directly or not. Swapping neighbours that
//! are not in each other's past gives the same execution.

use std::hash::{DefaultHasher, Hash, Hasher};

use smallvec::SmallVec;

use crate::basics::{Clock, Object, entry};

/// Steps are numbered as they run.
pub(crate) type StepIndex = usize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Touch {
    Read,
    Write,
    /// Of a lock. It follows the last release, and could have come before the last acquire.
    Acquire,
    Release,
}

/// A footprint lists a touch again, which does no harm, if it has had this many others since.
const RECENT: usize = 64;

/// What a step has touched.
#[derive(Clone, Debug, Default)]
pub(super) struct Footprint {
    touches: SmallVec<[(Object, Touch); 4]>,
    /// It conflicts with every step.
    pub(super) is_global: bool,
    /// It could not begin until the lock that it acquires was free.
    pub(super) has_waited: bool,
    /// What it touches depends on what it finds.
    pub(super) may_vary: bool,
    /// It is many rounds of a loop.
    pub(super) is_run: bool,
    /// It is part of a round that has only repeated the round before.
    pub(super) is_repeat: bool,
    /// It has changed something, and is not in a wait.
    pub(super) has_news: bool,
    /// A digest of its choices.
    choices: u64,
}

impl Footprint {
    pub(super) fn note_choice(&mut self, choice: usize) {
        self.choices = self.choices.rotate_left(17) ^ (choice as u64 + 1);
    }

    pub(super) fn add(&mut self, object: Object, touch: Touch) {
        // The step began with that lock held, so no rival could go in its place.
        let mut recent = self.touches.iter().rev().take(RECENT);
        if touch == Touch::Acquire && recent.any(|&known| known == (object, Touch::Release)) {
            return;
        }
        // A run may make objects by the thousand, but touches each again only soon after.
        if !self.touches.iter().rev().take(RECENT).any(|&known| known == (object, touch)) {
            self.touches.push((object, touch));
        }
    }

    pub(super) fn merge(&mut self, other: &Self) {
        self.is_global |= other.is_global;
        self.touches.extend_from_slice(&other.touches);
        if self.touches.len() > other.touches.len() {
            self.touches.sort_unstable();
            self.touches.dedup();
        }
    }

    pub(super) fn conflicts_with(&self, other: &Self) -> bool {
        use Touch::{Acquire, Read, Write};
        let conflict = |a: &(Object, Touch), b: &(Object, Touch)| {
            a.0 == b.0
                && matches!((a.1, b.1), (Write, Read | Write) | (Read, Write) | (Acquire, Acquire))
        };
        self.is_global
            || other.is_global
            || self.touches.iter().any(|a| other.touches.iter().any(|b| conflict(a, b)))
    }
}

pub(super) struct Step {
    pub(super) thread: usize,
    /// For each thread, one more than the index of its last step in this one's past, or of this one.
    clock: Clock,
    /// As in its footprint.
    choices: u64,
    is_repeat: bool,
    has_news: bool,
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
    /// Whether the later step may find something else if it goes first.
    pub(super) affects_later: bool,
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
    /// Those that have ended.
    pub(super) steps: Vec<Step>,
    objects: Vec<Touched>,
    /// What each thread's next step follows: its last one, and its causes.
    follows: Vec<SmallVec<[StepIndex; 2]>>,
    last_steps: Vec<Option<StepIndex>>,
    last_global: Option<StepIndex>,
    /// What the latest step follows whatever it touches.
    fixed: SmallVec<[StepIndex; 2]>,
}

impl Order {
    pub(super) fn clear(&mut self) {
        self.steps.clear();
        self.objects.clear();
        self.follows.clear();
        self.last_steps.clear();
        self.last_global = None;
    }

    /// Makes the next step of `thread` that ends follow `cause`.
    pub(super) fn add_cause(&mut self, thread: usize, cause: StepIndex) {
        entry(&mut self.follows, thread).push(cause);
    }

    pub(super) fn last_step(&self, thread: usize) -> Option<StepIndex> {
        *self.last_steps.get(thread)?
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
        let is_current = |step: StepIndex| step == self.steps.len();
        is_current(step)
            || followed.into_iter().any(|&it| !is_current(it) && self.reaches(step, it))
    }

    /// Adds the step that `thread` has just ended, and returns its races.
    pub(super) fn push(&mut self, thread: usize, footprint: &Footprint) -> SmallVec<[Race; 4]> {
        let index = self.steps.len();
        let shortened = footprint.is_run.then(|| self.without_repeats(thread, footprint));
        let footprint = shortened.as_ref().unwrap_or(footprint);
        let mut fixed = std::mem::take(entry(&mut self.follows, thread));
        fixed.retain(|step| *step != index);
        let Earlier { writes, reads, rivals, releases } = self.earlier(footprint);

        // With another conflict in between, that one must be reversed first.
        let awaited: &[StepIndex] = if footprint.has_waited { &releases } else { &[] };
        let is_direct = |step: StepIndex| {
            !writes
                .iter()
                .chain(&reads)
                .chain(awaited)
                .any(|&it| it != step && self.reaches(step, it))
        };
        let mut races = SmallVec::new();
        for (steps, is_for_lock, affects_later) in
            [(&writes, false, true), (&reads, false, false), (&rivals, true, true)]
        {
            for &earlier in steps {
                let is_fixed = fixed.iter().any(|&it| self.reaches(earlier, it));
                if !is_fixed && (is_for_lock || is_direct(earlier)) {
                    races.push(Race { earlier, is_for_lock, affects_later });
                }
            }
        }

        let mut clock = Clock::default();
        for &step in fixed.iter().chain(&writes).chain(&reads).chain(&rivals).chain(&releases) {
            clock.join(&self.steps[step].clock);
        }
        clock.set(thread, index as u32 + 1);
        let Footprint { choices, is_repeat, has_news, .. } = *footprint;
        self.steps.push(Step { thread, clock, choices, is_repeat, has_news });
        self.fixed = fixed;
        self.note_touches(index, footprint);
        races
    }

    fn earlier(&self, footprint: &Footprint) -> Earlier {
        let mut earlier = Earlier::default();
        earlier.writes.extend(self.last_global);
        if footprint.is_global {
            earlier.writes.extend(self.last_steps());
        }
        for &(object, touch) in &footprint.touches {
            let Some(touched) = self.objects.get(object.index()) else { continue };
            match touch {
                Touch::Read => earlier.writes.extend(touched.write),
                Touch::Write => {
                    earlier.writes.extend(touched.write);
                    earlier.reads.extend_from_slice(&touched.reads);
                }
                Touch::Acquire => {
                    earlier.rivals.extend(touched.acquire);
                    earlier.releases.extend(touched.release);
                }
                Touch::Release => {}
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
                Touch::Write | Touch::Release => true,
            })
        });
        shortened
    }

    /// A digest of the past of the step that `thread` is taking, which has `footprint` so far. It leaves out
    /// the steps that only repeat a round of a loop, unless another thread has changed something in one.
    pub(super) fn hash_of_past(&self, thread: usize, footprint: &Footprint) -> u64 {
        // For each step, the digest of its thread's last step with news.
        let mut digests: Vec<u64> = Vec::with_capacity(self.steps.len());
        let mut last_digests = vec![0; self.last_steps.len()];
        let digest = |digests: &[u64], clock: &Clock, (thread, own): (usize, u64), news: u64| {
            let mut hasher = DefaultHasher::new();
            (thread, own, news).hash(&mut hasher);
            for (_, time) in clock.iter().filter(|&(other, time)| other != thread && time > 0) {
                digests[time as usize - 1].hash(&mut hasher);
            }
            hasher.finish()
        };
        for step in &self.steps {
            let own = &mut last_digests[step.thread];
            if !step.is_repeat || (step.has_news && step.thread != thread) {
                *own = digest(&digests, &step.clock, (step.thread, *own), step.choices);
            }
            digests.push(*own);
        }

        let Earlier { writes, releases, .. } = self.earlier(footprint);
        let mut clock = Clock::default();
        for &step in self.follows[thread].iter().chain(&writes).chain(&releases) {
            self.steps.get(step).inspect(|step| clock.join(&step.clock));
        }
        digest(&digests, &clock, (thread, last_digests[thread]), 0)
    }

    fn note_touches(&mut self, index: StepIndex, footprint: &Footprint) {
        let thread: usize = self.steps[index].thread;
        self.follows[thread].push(index);
        *entry(&mut self.last_steps, thread) = Some(index);
        if footprint.is_global {
            self.last_global = Some(index);
        }
        for &(object, touch) in &footprint.touches {
            let touched: &mut Touched = entry(&mut self.objects, object.index());
            match touch {
                Touch::Read => {
                    touched.reads.retain(|read| self.steps[*read].thread != thread);
                    touched.reads.push(index);
                }
                Touch::Write => (touched.write, touched.reads) = (Some(index), SmallVec::new()),
                Touch::Acquire => touched.acquire = Some(index),
                Touch::Release => touched.release = Some(index),
            }
        }
    }

    /// The threads that could go first, in place of `earlier`, on the way to running the latest step
    /// before it. Those that the latest step depends on come last.
    ///
    /// That way is every later step that does not follow `earlier`, and then the latest one. A thread
    /// can go first if its first step there has no other in its past. With `only_needed`, that first step
    /// must also be one that the latest step follows whatever it touches.
    pub(super) fn initials(&self, earlier: StepIndex, only_needed: bool) -> SmallVec<[usize; 4]> {
        let latest: StepIndex = self.steps.len() - 1;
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
        if only_needed {
            initials.retain(|&mut step| self.fixed.iter().any(|&it| self.reaches(step, it)));
        }
        initials.sort_by_key(|&step| self.reaches(step, latest));
        initials.into_iter().map(|step| self.steps[step].thread).collect()
    }

    /// The steps in an order that gives the same execution with few switches, and ends as this does.
    pub(super) fn with_few_switches(&self) -> Vec<StepIndex> {
        let Some(latest) = self.steps.len().checked_sub(1) else { return Vec::new() };
        let mut left: Vec<Vec<StepIndex>> = vec![Vec::new(); self.last_steps.len()];
        (0..latest).rev().for_each(|step| left[self.steps[step].thread].push(step));
        let mut order: Vec<StepIndex> = Vec::new();
        loop {
            let is_ready = |step: &&StepIndex| {
                let Step { thread, clock, .. } = &self.steps[**step];
                let is_done = |(other, time): (usize, u32)| {
                    other == *thread || left[other].last().is_none_or(|&next| next >= time as usize)
                };
                clock.iter().all(is_done)
            };
            let run = |thread: usize| left[thread].iter().rev().take_while(is_ready).count();
            // A thread that can finish goes first, unless it is needed again for the latest step.
            let finishes = |thread: usize| {
                run(thread) == left[thread].len() && thread != self.steps[latest].thread
            };
            let ready = (0..left.len()).rev().filter(|&thread| run(thread) > 0);
            let Some(thread) = ready.max_by_key(|&it| (finishes(it), run(it))) else { break };
            let rest: usize = left[thread].len() - run(thread);
            order.extend(left[thread].drain(rest..).rev());
        }
        order.push(latest);
        order
    }
}
