//! What the calls of one execution have done, and whether one order of them explains that.

use super::scenario::Scenario;
use super::subject::Outcome;

/// A set of calls, with a bit for each.
type Calls = u64;

/// The set of the calls whose numbers are below `count`.
fn first_calls(count: usize) -> Calls {
    let mut set = 0;
    for call in 0..count {
        set |= 1 << call;
    }
    set
}

#[derive(Clone, Copy)]
pub(super) struct RecordedCall {
    pub(super) operation: usize,
    /// Its place in [`Scenario::parts`].
    pub(super) part: usize,
    /// The calls that must come before it.
    follows: Calls,
    /// When it began and ended, on a count of those events.
    pub(super) begin: Option<usize>,
    pub(super) end: Option<usize>,
    /// [`Outcome::Blocks`] until it has returned.
    pub(super) outcome: Outcome,
}

#[derive(Clone)]
pub(super) struct History {
    pub(super) calls: Vec<RecordedCall>,
    ended: Calls,
    time: usize,
}

/// Says whether these operations can have these outcomes on one thread.
pub(super) type Allows<'a, E> = dyn FnMut(&[usize], &[Outcome]) -> Result<bool, E> + 'a;

impl History {
    /// With no call begun.
    pub(super) fn new(scenario: &Scenario) -> Self {
        let mut calls = Vec::with_capacity(scenario.len());
        for (part, operations) in scenario.parts().enumerate() {
            // A thread's calls follow those that the main thread makes first. The main thread's own calls follow
            // all that have been listed so far.
            let is_thread = (1..=scenario.threads.len()).contains(&part);
            let mut follows =
                first_calls(if is_thread { scenario.before.len() } else { calls.len() });
            for &operation in operations {
                calls.push(RecordedCall {
                    operation,
                    part,
                    follows,
                    begin: None,
                    end: None,
                    outcome: Outcome::Blocks,
                });
                follows |= 1 << (calls.len() - 1);
            }
        }
        Self { calls, ended: 0, time: 0 }
    }

    /// If `is_timed`, the call follows all that have ended.
    pub(super) fn begin(&mut self, call: usize, is_timed: bool) {
        self.calls[call].begin = Some(self.tick());
        if is_timed {
            self.calls[call].follows |= self.ended;
        }
    }

    pub(super) fn end(&mut self, call: usize, outcome: Outcome) {
        self.calls[call].end = Some(self.tick());
        self.calls[call].outcome = outcome;
        self.ended |= 1 << call;
    }

    fn tick(&mut self) -> usize {
        self.time += 1;
        self.time
    }

    /// The calls that have begun and not ended.
    pub(super) fn pending(&self) -> impl Iterator<Item = &RecordedCall> {
        self.calls.iter().filter(|call| call.begin.is_some() && call.end.is_none())
    }

    /// The outcome of each call that has begun.
    pub(super) fn outcomes(&self) -> Vec<Outcome> {
        self.calls.iter().filter(|call| call.begin.is_some()).map(|call| call.outcome).collect()
    }

    /// As if the pending calls had never begun.
    pub(super) fn without_pending(&self) -> Self {
        let mut history = self.clone();
        for call in history.calls.iter_mut().filter(|call| call.end.is_none()) {
            call.begin = None;
        }
        history
    }

    /// Whether the calls that have ended give their results in some order, after which each pending one would block.
    pub(super) fn is_explained<E>(&self, allows: &mut Allows<'_, E>) -> Result<bool, E> {
        let room = self.calls.len();
        let (operations, outcomes) = (Vec::with_capacity(room), Vec::with_capacity(room));
        OrderPrefix { history: self, allows, operations, outcomes }.places(self.ended)
    }
}

/// The start of an order.
struct OrderPrefix<'a, 'b, E> {
    history: &'a History,
    allows: &'a mut Allows<'b, E>,
    operations: Vec<usize>,
    outcomes: Vec<Outcome>,
}

impl<E> OrderPrefix<'_, '_, E> {
    /// Whether it can go on with the calls that are `left`.
    fn places(&mut self, left: Calls) -> Result<bool, E> {
        if left == 0 {
            for call in self.history.pending() {
                if !self.with(call, |_| Ok(true))? {
                    return Ok(false);
                }
            }
            return Ok(true);
        }
        for (index, call) in self.history.calls.iter().enumerate() {
            let can_be_next = left & (1 << index) != 0 && left & call.follows == 0;
            if can_be_next && self.with(call, |it| it.places(left & !(1 << index)))? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Whether `call` can come next, and `rest` holds after that.
    fn with(
        &mut self,
        call: &RecordedCall,
        rest: impl FnOnce(&mut Self) -> Result<bool, E>,
    ) -> Result<bool, E> {
        self.operations.push(call.operation);
        self.outcomes.push(call.outcome);
        let fits = (self.allows)(&self.operations, &self.outcomes)? && rest(self)?;
        self.operations.pop();
        self.outcomes.pop();
        Ok(fits)
    }
}
