//! Generating a script from a seed.

use fastrand::Rng;

use crate::rules::World;
use crate::script::{Action, Deed, Index, Kind, Meeting, READ, Script, Step, Timeout, WRITE};

const STEPS: usize = 40;
/// Seeds take these in turn.
const KINDS: [Kind; 4] = [Kind::Monitors, Kind::Conditions, Kind::ReadWrite, Kind::Synchronisers];

impl Script {
    /// It plays the script as it grows, so that each step goes to a thread that can take it.
    pub fn generate(seed: u64) -> Self {
        let mut random = Rng::with_seed(seed);
        let kind: Kind = KINDS[(seed % KINDS.len() as u64) as usize];
        let (threads, monitors): (usize, usize) = match kind {
            Kind::Monitors => (random.usize(2..=4), random.usize(1..=2)),
            Kind::Conditions => (random.usize(3..=5), random.usize(1..=2)),
            Kind::ReadWrite => (random.usize(3..=5), 2),
            Kind::Synchronisers => (random.usize(4..=5), 0),
        };
        let mut script = Self { kind, threads, monitors, steps: Vec::new() };
        let mut world = World::new(&script);
        for number in 1..=STEPS {
            let Some((step, next)) = script.draw_step(number, &world, &mut random) else { break };
            script.steps.push(step);
            world = next;
        }
        script
    }

    fn draw_step(&self, number: usize, world: &World, random: &mut Rng) -> Option<(Step, World)> {
        const DRAWS: usize = 1000;
        (0..DRAWS).find_map(|_| {
            let thread = random.usize(..self.threads);
            let action = self.draw_action(random);
            let step = Step { number, thread, action };
            let next = random.choice(world.after(step))?;
            let odds = match action {
                // With no thread left to take a step, the script would be over.
                _ if !next.has_idle_thread() => 0.0,
                _ if next.was_refused(thread) => 0.08,
                Action::Notify(set) | Action::NotifyAll(set) if world.waiters(set).is_empty() => {
                    0.3
                }
                Action::End if number < STEPS / 2 => 0.2,
                _ => 1.0,
            };
            (random.f32() < odds).then_some((step, next))
        })
    }

    fn draw_action(&self, random: &mut Rng) -> Action {
        let (monitor, thread) =
            (random.usize(..self.monitors.max(1)), random.usize(..self.threads));
        let timeout =
            [Timeout::None, Timeout::None, Timeout::Long, Timeout::Short][random.usize(..4)];
        let or_zero = if random.u8(..5) == 0 { Timeout::Zero } else { timeout };
        let set: Index = random.usize(..self.kind.wait_sets(self.monitors).max(1));
        let of_threads: &[(usize, Action)] = &[
            (9, Action::Interrupt(thread)),
            (3, Action::Interrupted),
            (3, Action::Sleep(timeout)),
            (4, Action::Join(thread, timeout)),
            (3, Action::End),
        ];
        let of_kind: &[(usize, Action)] = match self.kind {
            Kind::Monitors => &[
                (14, Action::Enter(monitor)),
                (24, Action::Exit(monitor)),
                (1, Action::Relock(monitor)),
                (30, Action::Wait(set, timeout)),
                (14, Action::Notify(set)),
                (7, Action::NotifyAll(set)),
                (5, Action::Park(timeout)),
                (5, Action::Unpark(thread)),
            ],
            // These locks use the park permit, so Java does not say what a park beside them does.
            Kind::Conditions => &[
                (12, Action::Enter(monitor)),
                (4, Action::TryEnter(monitor)),
                (8, Action::EnterInterruptibly(monitor, or_zero)),
                (30, Action::Exit(monitor)),
                (1, Action::Relock(monitor)),
                (36, Action::Wait(set, timeout)),
                (10, Action::WaitUninterruptibly(set)),
                (28, Action::Notify(set)),
                (12, Action::NotifyAll(set)),
            ],
            Kind::ReadWrite => &[
                (24, Action::Enter(monitor)),
                (12, Action::TryEnter(monitor)),
                (28, Action::EnterInterruptibly(monitor, or_zero)),
                (50, Action::Exit(READ)),
                (16, Action::Exit(WRITE)),
                (12, Action::Downgrade),
                (1, Action::Relock(READ)),
                (14, Action::Wait(set, timeout)),
                (4, Action::WaitUninterruptibly(set)),
                (20, Action::Notify(set)),
                (10, Action::NotifyAll(set)),
            ],
            Kind::Synchronisers => &[(130, Action::Meet(draw_meeting(or_zero, random)))],
        };
        draw(&[of_threads, of_kind].concat(), random)
    }
}

fn draw_meeting(timeout: Timeout, random: &mut Rng) -> Meeting {
    let count = draw(&[(3, 1), (2, 2), (1, 3)], random);
    let [takes_permit, resets, fails] = [2, 4, 4].map(|odds| random.u8(..odds) == 0);
    let weighted = [
        (12, Meeting::Acquire(count, timeout)),
        (3, Meeting::AcquireUninterruptibly(count)),
        (8, Meeting::TryAcquire(count)),
        (14, Meeting::Release(count)),
        (2, Meeting::AvailablePermits),
        (2, Meeting::DrainPermits),
        (2, Meeting::QueueLength),
        (6, Meeting::CountDown),
        (1, Meeting::Count),
        (5, Meeting::AwaitLatch(timeout)),
        (28, Meeting::AwaitBarrier(timeout, Deed { takes_permit, resets, fails })),
        (12, Meeting::Reset),
        (4, Meeting::IsBroken),
        (2, Meeting::NumberWaiting),
    ];
    draw(&weighted, random)
}

fn draw<T: Copy>(weighted: &[(usize, T)], random: &mut Rng) -> T {
    let urn = weighted.iter().flat_map(|&(weight, item)| std::iter::repeat_n(item, weight));
    random.choice(urn.collect::<Vec<_>>()).expect("something has weight")
}
