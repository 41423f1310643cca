//! Generating a script from a seed.

use fastrand::Rng;

use crate::rules::World;
use crate::script::{Action, Script, Step, Timeout};

const STEPS: usize = 40;

impl Script {
    /// It plays the script as it grows, so that each step goes to a thread that can take it.
    pub fn generate(seed: u64) -> Self {
        let mut random = Rng::with_seed(seed);
        let mut script =
            Self { threads: random.usize(2..=4), monitors: random.usize(1..=2), steps: Vec::new() };
        let mut world = World::new(script.threads, script.monitors);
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
                Action::End if number < STEPS / 2 => 0.2,
                _ => 1.0,
            };
            (random.f32() < odds).then_some((step, next))
        })
    }

    fn draw_action(&self, random: &mut Rng) -> Action {
        let (monitor, thread) = (random.usize(..self.monitors), random.usize(..self.threads));
        let timeout =
            [Timeout::None, Timeout::None, Timeout::Long, Timeout::Short][random.usize(..4)];
        let weighted = [
            (14, Action::Enter(monitor)),
            (24, Action::Exit(monitor)),
            (1, Action::Relock(monitor)),
            (30, Action::Wait(monitor, timeout)),
            (14, Action::Notify(monitor)),
            (7, Action::NotifyAll(monitor)),
            (9, Action::Interrupt(thread)),
            (3, Action::Interrupted),
            (5, Action::Park(timeout)),
            (5, Action::Unpark(thread)),
            (3, Action::Sleep(timeout)),
            (4, Action::Join(thread, timeout)),
            (2, Action::End),
        ];
        let urn = weighted.iter().flat_map(|&(weight, action)| std::iter::repeat_n(action, weight));
        random.choice(urn.collect::<Vec<_>>()).expect("some action has weight")
    }
}
