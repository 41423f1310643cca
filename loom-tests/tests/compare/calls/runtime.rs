//! The runtime kit: class initialisation, safepoints, allocation and finalization.

use std::alloc::Layout;
use std::cell::Cell;

use arbitrary::Arbitrary;
use jmm::runtime::{Buffer, ClassInit, Finalization, Region, SharedMutator, World};
use shuttle::future::block_on;

use super::{Body, Length, REFUSED, SKIPPED, done, made};
use crate::play::Player;

const WORD: Layout = Layout::new::<u64>();

pub struct Runtime {
    class: ClassInit,
    world: World,
    region: Region,
    finalization: Finalization,
}

impl Default for Runtime {
    fn default() -> Self {
        Self {
            class: ClassInit::new(),
            world: World::new(),
            region: Region::new(2 * WORD.size()).unwrap(),
            finalization: Finalization::new(),
        }
    }
}

#[derive(Default)]
pub struct Holdings {
    is_in_world: Cell<bool>,
}

#[derive(Clone, Copy, Debug, Arbitrary)]
pub enum ClassCall {
    Initialize(ClassSection),
    IsInitialized,
}

impl ClassCall {
    #[track_caller]
    pub fn make(self, player: &Player<'_>) -> i64 {
        match self {
            Self::Initialize(section) => section.hold(player, &|| 2),
            Self::IsInitialized => made(&player.objects.runtime).class.is_initialized().into(),
        }
    }
}

/// The statements are the initialiser.
#[derive(Clone, Copy, Debug, Arbitrary)]
pub enum ClassSection {
    Finish,
    Fail,
    Await,
}

impl ClassSection {
    #[track_caller]
    pub fn hold(self, player: &Player<'_>, body: Body<'_>) -> i64 {
        let class = &made(&player.objects.runtime).class;
        let begun = match self {
            Self::Await => block_on(class.begin_async(&mut player.context())),
            _ => class.begin(&player.context()),
        };
        let Ok(initializer) = begun else { return REFUSED };
        let Some(initializer) = initializer else { return 1 };
        let result = body();
        if matches!(self, Self::Fail) {
            initializer.fail()
        } else {
            initializer.finish()
        }
        10 + result
    }
}

#[derive(Clone, Copy, Debug, Arbitrary)]
pub struct SafepointCall(SafepointSection);

impl SafepointCall {
    #[track_caller]
    pub fn make(self, player: &Player<'_>) -> i64 {
        self.0.hold(player, &|| 1)
    }
}

/// Each of those from `RunThenPoll` on attaches to the world for as long as it takes.
#[derive(Clone, Copy, Debug, Arbitrary)]
pub enum SafepointSection {
    StopFromOutside,
    StopTimeout(Length),
    HandshakeEach,
    SuspendFirst,
    RunThenPoll,
    IsStopRequested,
    SafeRegion,
    Stop,
    Collect,
    AwaitStop,
    RunAsTask,
}

impl SafepointSection {
    #[track_caller]
    pub fn hold(self, player: &Player<'_>, body: Body<'_>) -> i64 {
        let world = &made(&player.objects.runtime).world;
        let is_in_world = &player.holdings.runtime.is_in_world;
        if is_in_world.replace(true) {
            return SKIPPED;
        }
        let mutator = || world.attach().leave();
        let result = match self {
            Self::StopFromOutside => {
                let _stopped = world.stop();
                body()
            }
            Self::StopTimeout(length) => {
                world.stop_timeout(length.duration()).map_or(REFUSED, |_stopped| body())
            }
            Self::HandshakeEach => {
                let mut results = 0;
                world.handshake_each(|_, ()| results += body());
                results
            }
            Self::SuspendFirst => {
                let suspended = world.members().first().and_then(|member| member.suspend());
                suspended.map_or(REFUSED, |_suspended| body())
            }
            Self::RunThenPoll => {
                let mut mutator = mutator();
                let result = body();
                mutator.poll();
                result
            }
            Self::IsStopRequested => mutator().is_stop_requested().into(),
            Self::SafeRegion => mutator().safe_region(body),
            Self::Stop => mutator().stop_world(body),
            Self::Collect => mutator().collect(|_| body()).unwrap_or(REFUSED),
            Self::AwaitStop => block_on(world.attach().stop_world_async(|_| body())),
            Self::RunAsTask => {
                let mutator = SharedMutator::new(world.attach());
                block_on(mutator.run(mutator.poll()));
                body()
            }
        };
        is_in_world.set(false);
        result
    }
}

#[derive(Clone, Copy, Debug, Arbitrary)]
pub enum HeapCall {
    Allocate,
    AllocateInBuffer,
    Used,
    EndConstructor,
    ClaimFinalizer,
}

impl HeapCall {
    #[track_caller]
    pub fn make(self, player: &Player<'_>) -> i64 {
        let Runtime { region, finalization, .. } = made(&player.objects.runtime);
        match self {
            Self::Allocate => region.alloc(WORD).is_ok().into(),
            Self::AllocateInBuffer => Buffer::new(region, WORD.size()).alloc(WORD).is_ok().into(),
            Self::Used => region.used() as i64,
            Self::EndConstructor => done(finalization.end_constructor()),
            Self::ClaimFinalizer => finalization.claim().into(),
        }
    }
}
